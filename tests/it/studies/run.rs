//! One point: its summary, its verdicts and its exit status.

use std::process::Stdio;

use serde_json::json;

use super::{BATCH, BUSY, assert_same_files, mean};
use crate::support::Sandbox;

#[test]
fn the_summary_has_the_documented_shape() {
    let summary = Sandbox::with(BATCH)
        .poolsim("run s.toml --reps 7 --seed 5 --require 'cost <= 51' --json")
        .ok()
        .json();
    assert_eq!(
        (&summary["format"], &summary["scenario"], &summary["seed"]),
        (&json!(1), &json!("s"), &json!(5))
    );
    assert_eq!((&summary["best"], &summary["warnings"]), (&json!(null), &json!([])));
    let point = &summary["points"][0];
    assert_eq!(
        (&point["name"], &point["set"], &point["delta"]),
        (&json!("base"), &json!({}), &json!(null))
    );
    let exact = json!({"mean": 6000.0, "low": 6000.0, "high": 6000.0, "p05": 6000.0, "p95": 6000.0, "n": 7});
    assert_eq!(point["metrics"]["makespan_s"], exact);
    assert_eq!(point["metrics"]["deadline_met"]["mean"], json!(null));
    assert_eq!(point["requirements"][0]["condition"], "cost <= 51");
    assert_eq!(point["requirements"][0]["verdict"], "holds");
}

#[test]
fn one_thread_and_several_write_the_same_bytes() {
    let sandbox = Sandbox::with(BUSY);
    let one = sandbox.poolsim("run s.toml --reps 300 --attempts --threads 1 --out one").ok();
    let three = sandbox.poolsim("run s.toml --reps 300 --attempts --threads 3 --out three").ok();
    assert_eq!(one.stdout, three.stdout);
    assert_same_files(&sandbox, "one", "three");
}

#[test]
fn the_exit_status_follows_the_worst_verdict() {
    let sandbox = Sandbox::with(BUSY);
    let wait = mean(&sandbox.poolsim("run s.toml --json").json()["points"][0], "wait_mean_s");
    let status = |flags: &str| sandbox.poolsim(&format!("run s.toml {flags}")).status;
    assert_eq!(status("--require 'wait_mean_s <= 1d'"), 0);
    assert_eq!(status(&format!("--require 'wait_mean_s <= {wait}'")), 3);
    assert_eq!(
        status(&format!("--require 'wait_mean_s <= {wait}' --require 'preemptions == 0'")),
        1
    );
    assert_eq!(status("--require 'deadline_met >= 0%'"), 1, "a null metric fails");
    sandbox.poolsim("run s.toml --require 'wait_men_s < 1'").refused(&["wait_mean_s"]);
}

#[test]
fn a_failure_prints_a_command_that_explains_it() {
    let sandbox = Sandbox::new();
    sandbox.write("it's here.toml", BUSY);
    let flags = "--variant large --set 'workloads.w.duration=uniform(1m, 9m)' --seed 4";
    let output = sandbox
        .poolsim(&format!("run \"it's here.toml\" {flags} --require 'preemptions == 0' --out out"));
    let command =
        output.stdout.lines().find_map(|line| line.trim().strip_prefix("poolsim ")).unwrap();
    let (start, number) = command.rsplit_once(" --rep ").unwrap();
    assert_eq!(shlex::split(start), shlex::split(&format!("explain \"it's here.toml\" {flags}")));

    let mut table = csv::Reader::from_path(sandbox.path("out/replications.csv")).unwrap();
    let column = table.headers().unwrap().iter().position(|name| name == "preemptions").unwrap();
    let counts: Vec<u32> =
        table.records().map(|row| row.unwrap()[column].parse().unwrap()).collect();
    assert_eq!(counts.get(number.parse::<usize>().unwrap()), counts.iter().max());
}

#[test]
fn a_bad_day_has_no_upper_bound_below_72_replications() {
    let sandbox = Sandbox::with(&BATCH.replace("10m", "uniform(9m, 10m)"));
    let few = sandbox.poolsim("run s.toml --reps 71 --require 'p95(makespan_s) <= 2h'");
    assert!(
        few.status == 3 && few.stdout.contains("no upper bound below 72 replications"),
        "{few:?}"
    );
    sandbox.poolsim("run s.toml --reps 72 --require 'p95(makespan_s) <= 2h'").ok();
}

#[test]
fn a_stopped_replication_lets_nothing_hold() {
    let sandbox =
        Sandbox::with(&format!("{BATCH}\n[faults.hang]\non = 'boot'\neffect = 'hang_tasks'"));
    let output = sandbox.poolsim("run s.toml --reps 3 --require 'tasks_failed == 0'");
    assert!(
        output.status == 1 && output.stdout.contains("3 of 3 replications were stopped"),
        "{output:?}"
    );
    assert_eq!(output.stderr.matches("stopped at").count(), 1, "{}", output.stderr);
}

#[test]
fn flags_past_their_limits_are_refused() {
    let sandbox = Sandbox::with(BATCH);
    sandbox.poolsim("run s.toml --reps 0").refused(&["replications"]);
    sandbox.poolsim("run s.toml --reps 1000001").refused(&["replications"]);
    sandbox.poolsim("run s.toml --threads 5000").refused(&["1024"]);
    sandbox.poolsim("run s.toml --set pools.p.nodes").refused(&["`=`"]);
}

#[test]
fn a_closed_pipe_ends_the_program_quietly() {
    let sandbox = Sandbox::with(BATCH);
    for arguments in ["run s.toml", "sweep s.toml --vary pools.p.nodes=1..30 --reps 2 --json"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output =
            sandbox.command(arguments).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
}
