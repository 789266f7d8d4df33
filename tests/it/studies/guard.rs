//! No command loses a user's file, or lets its text drive a terminal.

use std::fs;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

use super::{BATCH, BUSY, assert_same_files};
use crate::support::Sandbox;

const HISTORY: &str = "task,submit_s,start_s,run_s\na,0,0,60\nb,5,9,90\n";
const PLAN: &str = "plan s.toml --vary pools.p.nodes=10,20 --out out";

const COMMANDS: [&str; 10] = [
    "run SCENARIO --attempts --out DIR",
    "compare SCENARIO SCENARIO --out DIR",
    "sweep SCENARIO --vary pools.p.nodes=1,2 --shard 1/1 --out DIR",
    "plan SCENARIO --vary pools.p.nodes=1,2 --attempts --out DIR",
    "backtest SCENARIO --out DIR",
    "explain SCENARIO --out DIR",
    "explain SCENARIO --perfetto DIR/SCENARIO",
    "explain SCENARIO --perfetto DIR/TRACE",
    "import TRACE --out DIR/TRACE",
    "init --from TRACE --out DIR/TRACE",
];
const SCENARIOS: [&str; 7] = [
    "s.toml",
    "best.toml",
    "scenario.toml",
    "scenario-2.toml",
    "poolsim.json",
    "explain.txt",
    "report.html",
];
const TRACES: [&str; 8] = [
    "timeline.csv",
    "attempts.csv",
    "summary.csv",
    "replications.csv",
    "replications.partial.csv",
    ".poolsim.tmp",
    "cost.svg",
    "sweep.json",
];

proptest! {
    #![proptest_config(Config { cases: 120, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[cfg(unix)]
    #[test]
    fn no_command_changes_an_input(
        command in select(&COMMANDS[..]),
        scenario in select(&SCENARIOS[..]),
        trace in select(&TRACES[..]),
        folder in select(&[".", "new/..", "linked", "soft", "hard"][..]),
        force in proptest::bool::weighted(0.8),
    ) {
        let sandbox = Sandbox::new();
        let text = format!("replications = 2\npools.p.nodes = 1\nworkloads.w.trace = '{trace}'\n");
        let inputs = [(scenario, text.as_str()), (trace, HISTORY)];
        std::os::unix::fs::symlink(".", sandbox.path("linked")).unwrap();
        ["soft", "hard"].iter().for_each(|name| fs::create_dir(sandbox.path(name)).unwrap());
        for (name, text) in inputs {
            sandbox.write(name, text);
            std::os::unix::fs::symlink(sandbox.path(name), sandbox.path("soft").join(name)).unwrap();
            fs::hard_link(sandbox.path(name), sandbox.path("hard").join(name)).unwrap();
        }
        let command = command.replace("SCENARIO", scenario).replace("TRACE", trace).replace("DIR", folder);
        let output = sandbox.poolsim(&format!("{command} {}", if force { "--force" } else { "" }));
        prop_assert!(output.status == 0 || output.stderr.contains("input") || !force, "{command}: {output:?}");
        for (name, text) in inputs {
            prop_assert_eq!(sandbox.read(name), text, "{}", command);
        }
    }
}

#[test]
fn an_edited_result_is_replaced_only_with_force() {
    let sandbox = Sandbox::with(BATCH);
    sandbox.poolsim(PLAN).ok();
    sandbox.poolsim(PLAN).ok();
    for name in ["out/best.toml", "out/scenario.toml", "out/cost.svg", "out/summary.csv"] {
        let written = sandbox.read(name);
        sandbox.write(name, "mine");
        sandbox.poolsim(PLAN).refused(&[name, "edited", "--force"]);
        assert_eq!(sandbox.read(name), "mine");
        sandbox.poolsim(&format!("{PLAN} --force")).ok();
        assert_eq!(sandbox.read(name), written);
    }
}

#[test]
fn a_users_own_file_is_not_taken_for_a_result() {
    let sandbox = Sandbox::with(BATCH);
    sandbox.poolsim(PLAN).ok();
    sandbox.write("out/attempts.csv", "mine");
    sandbox.poolsim(&format!("{PLAN} --attempts")).refused(&["attempts.csv", "--force"]);
    sandbox.poolsim(PLAN).ok();
    sandbox.write("out/best.toml", "mine too");
    sandbox.poolsim("run s.toml --out out --force").ok();
    assert_eq!(
        [sandbox.read("out/attempts.csv"), sandbox.read("out/best.toml")],
        ["mine", "mine too"]
    );
}

/// Takes from a folder what release 0.1.0 did not write: the hashes, and the table's last column.
fn as_of_the_first_release(sandbox: &Sandbox, folder: &str, table: &str, rows: usize) {
    let whole = sandbox.read(&format!("{folder}/replications.csv"));
    let older: String = whole
        .lines()
        .take(1 + rows)
        .map(|row| format!("{}\n", row.rsplit_once(',').unwrap().0))
        .collect();
    fs::remove_file(sandbox.path(format!("{folder}/replications.csv"))).unwrap();
    sandbox.write(&format!("{folder}/{table}"), &older);
    let mut manifest: Value =
        serde_json::from_str(&sandbox.read(&format!("{folder}/poolsim.json"))).unwrap();
    manifest.as_object_mut().unwrap().remove("hashes");
    let hash = <sha2::Sha256 as sha2::Digest>::digest(older);
    manifest["replications"] =
        hash.iter().map(|byte| format!("{byte:02x}")).collect::<String>().into();
    sandbox.write(&format!("{folder}/poolsim.json"), manifest.to_string());
}

#[test]
fn a_table_with_an_old_header_is_simulated_again() {
    let sandbox = Sandbox::with(BUSY);
    let sweep =
        |flags: &str| sandbox.poolsim(&format!("sweep s.toml --vary pools.p.nodes=8,9 {flags}"));
    for flags in ["--out plain", "--shard 1/2 --out one", "--shard 2/2 --out two"] {
        sweep(flags).ok();
    }
    as_of_the_first_release(&sandbox, "one", "replications.csv", 20);
    sweep("--shard 1/2 --out one").refused(&["--force"]);

    as_of_the_first_release(&sandbox, "two", "replications.partial.csv", 7);
    for name in ["summary.json", "summary.csv", "stages.csv", "offerings.csv", "breakdown.jsonl"] {
        fs::remove_file(sandbox.path("two").join(name)).unwrap();
    }
    assert!(!sweep("--shard 2/2 --out two").ok().stderr.contains("resumed"));
    assert!(!sweep("--shard 1/2 --out one --force").ok().stderr.contains("resumed"));
    sandbox.poolsim("merge one two --out merged").ok();
    for folder in ["merged", "plain"] {
        for name in ["replications.csv", "poolsim.json"] {
            fs::remove_file(sandbox.path(folder).join(name)).unwrap();
        }
    }
    assert_same_files(&sandbox, "merged", "plain");
}

#[cfg(unix)]
#[test]
fn control_characters_of_files_and_their_names_are_not_printed() {
    let sandbox = Sandbox::new();
    let name = "h\u{1b}[2J.csv";
    sandbox.write(name, "task,stage,run_s\na\u{1b}[31m,b\u{9b}\u{7}é\u{202e},60\n");
    for command in ["import", "init --from"] {
        let output = sandbox.poolsim(&format!("{command} '{name}'"));
        let printed = output.stdout + &output.stderr;
        assert!(!printed.contains(['\u{1b}', '\u{9b}', '\u{7}', '\u{202e}']), "{printed:?}");
    }
    // JSON reads the escapes back.
    sandbox.write("s.toml", format!("name = \"é\\u009b\"\n{BATCH}"));
    let output = sandbox.poolsim("run s.toml --json").ok();
    assert!(!output.stdout.contains('\u{9b}') && output.json()["scenario"] == "é\u{9b}");
}
