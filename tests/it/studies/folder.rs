//! The result folder: what it holds, and that it comes to no harm.

use std::fs;
use std::process::Stdio;

use super::{BATCH, BUSY, assert_same_files, contents, points};
use crate::support::Sandbox;

const SWEEP: &str = "sweep s.toml --vary pools.p.nodes=7..9";

#[test]
fn it_holds_the_documented_files() {
    let sandbox = Sandbox::with(BATCH);
    let output = sandbox.poolsim("run s.toml --reps 3 --attempts --json --out out").ok();
    assert_eq!(output.stdout, sandbox.read("out/summary.json"));
    assert!(
        sandbox
            .read("out/summary.csv")
            .contains("\nbase,makespan_s,6000,6000,6000,6000,6000,3,,,\n")
    );
    assert_eq!(sandbox.read("out/replications.csv").lines().count(), 1 + 3);
    assert_eq!(sandbox.read("out/attempts.csv").matches(",succeeded,").count(), 100);
    assert!(sandbox.read("out/timeline.csv").lines().nth(1).unwrap().starts_with("0,90,10,10,10,"));
    let files = contents(&sandbox.path("out"));
    assert!(
        ["scenario.toml", "report.html", "timeline.svg", "timeline.png"]
            .iter()
            .all(|name| files.contains_key(*name))
    );
}

#[test]
fn its_scenario_reruns_to_the_same_figures_after_a_move() {
    for (command, flags) in [
        ("run", ""),
        ("compare", ""),
        ("sweep", "--vary workloads.w.slots=1,2 --vary pools.p.nodes=6,7"),
    ] {
        let sandbox = Sandbox::with(&BUSY.replace("exponential(5m)", "samples(times.txt)"));
        sandbox.write("times.txt", "1m\n4m\n9m\n");
        let first = sandbox.poolsim(&format!(
            "{command} s.toml {flags} --set pools.p.slots=2 --seed 3 --reps 4 --json --out out"
        ));
        fs::rename(sandbox.path("out"), sandbox.path("moved")).unwrap();
        fs::remove_file(sandbox.path("times.txt")).unwrap();
        let again = sandbox.poolsim(&format!("{command} moved/scenario.toml {flags} --json"));
        assert!(points(&first.ok().json()) == points(&again.ok().json()), "{command}");
    }
}

#[test]
fn other_results_and_other_files_are_refused() {
    let sandbox = Sandbox::with(&BUSY.replace("exponential(5m)", "samples(times.txt)"));
    sandbox.write("times.txt", "1m\n4m\n");
    sandbox.poolsim("run s.toml --out out").ok();
    let before = contents(&sandbox.path("out"));
    sandbox.poolsim("run s.toml --seed 2 --out out").refused(&["another command", "--force"]);
    sandbox.poolsim("run s.toml --set nonsense=1 --out out --force").refused(&["nonsense"]);
    sandbox.poolsim("run out/scenario.toml --out out --force").refused(&["input"]);
    sandbox.write("times.txt", "1m\n5m\n");
    sandbox.poolsim("run s.toml --out out").refused(&["other data"]);
    assert!(contents(&sandbox.path("out")) == before);

    sandbox.write("mine/notes.txt", "mine");
    sandbox.poolsim("run s.toml --out mine").refused(&["notes.txt"]);
    sandbox.poolsim("run s.toml --out mine/notes.txt --force").refused(&["not a folder"]);
}

#[test]
fn force_leaves_no_stale_file_and_touches_no_other() {
    let sandbox = Sandbox::with(BUSY);
    sandbox.poolsim(&format!("{SWEEP} --attempts --out out")).ok();
    sandbox.write("out/mine.png", "mine");
    sandbox.poolsim("run s.toml --out out --force").ok();
    sandbox.poolsim("run s.toml --out fresh").ok();
    sandbox.write("fresh/mine.png", "mine");
    assert_same_files(&sandbox, "out", "fresh");
}

#[test]
fn a_killed_sweep_resumes_to_the_same_bytes() {
    let sandbox = Sandbox::with(BUSY);
    let sweep = format!("{SWEEP} --reps 1500");
    let mut child = sandbox
        .command(&format!("{sweep} --threads 1 --out killed"))
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let has_rows = || {
        fs::metadata(sandbox.path("killed/replications.partial.csv"))
            .is_ok_and(|file| file.len() > 20_000)
    };
    while !has_rows() && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(sandbox.poolsim(&format!("{sweep} --out killed")).ok().stderr.contains("resumed"));
    sandbox.poolsim(&format!("{sweep} --out plain")).ok();
    assert_same_files(&sandbox, "killed", "plain");
}

#[test]
fn a_table_torn_anywhere_resumes_from_its_whole_rows() {
    let plan = "plan s.toml --vary pools.p.nodes=4..10 --require 'wait_mean_s <= 5m' --stress dear";
    for study in ["sweep s.toml --vary pools.p.nodes=4,9", plan] {
        let sandbox = Sandbox::with(BUSY);
        sandbox.poolsim(&format!("{study} --out plain")).ok();
        let table = sandbox.read("plain/replications.csv");
        for cut in [10, table.len() / 2, table.len() - 1] {
            let folder = format!("torn-{cut}");
            sandbox.write(&format!("{folder}/poolsim.json"), sandbox.read("plain/poolsim.json"));
            sandbox.write(&format!("{folder}/replications.partial.csv"), &table[..cut]);
            sandbox.write(&format!("{folder}/.poolsim.tmp"), "half a file");
            let told = sandbox.poolsim(&format!("{study} --out {folder}")).ok().stderr;
            let whole_rows = table[..cut].matches('\n').count().saturating_sub(1);
            assert_eq!(told.contains(&format!("resumed: {whole_rows} ")), whole_rows > 0, "{told}");
            assert_same_files(&sandbox, &folder, "plain");
        }
    }
}

#[test]
fn a_finished_table_is_reused_unless_it_was_edited() {
    let sandbox = Sandbox::with(BATCH);
    let first = sandbox.poolsim("run s.toml --out out").ok();
    assert!(sandbox.poolsim("run s.toml --out out").ok().stderr.contains("resumed: 100 "));
    sandbox.write(
        "out/replications.csv",
        sandbox.read("out/replications.csv").replace(",6000,", ",7000,"),
    );
    sandbox.poolsim("run s.toml --out out").refused(&["replications.csv", "edited"]);
    assert_eq!(sandbox.poolsim("run s.toml --out out --force").ok().stdout, first.stdout);
}

/// A limit on the size of files fails a write part way, as a full disk does.
#[cfg(unix)]
#[test]
fn a_full_disk_exits_4_and_keeps_whole_rows() {
    let sandbox = Sandbox::with(BUSY);
    let script = format!("trap '' XFSZ; ulimit -f 100; exec \"$0\" {SWEEP} --reps 200 --out full");
    let mut shell = std::process::Command::new("sh");
    let output = shell
        .args(["-c", &script, env!("CARGO_BIN_EXE_poolsim")])
        .current_dir(sandbox.path("."))
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(4), "{output:?}");
    let rows = csv::Reader::from_path(sandbox.path("full/replications.partial.csv"))
        .unwrap()
        .into_records();
    assert!(rows.map(Result::unwrap).count() > 10);
    sandbox.poolsim(&format!("{SWEEP} --reps 200 --out full")).ok();
    sandbox.poolsim(&format!("{SWEEP} --reps 200 --out plain")).ok();
    assert_same_files(&sandbox, "full", "plain");
}
