//! Grids.

use serde_json::json;

use super::{BATCH, mean, points};
use crate::support::Sandbox;

#[test]
fn the_last_key_changes_fastest() {
    let flags = "--vary pools.p.nodes=10,25 --vary workloads.w.duration=5m..15m:5m --reps 2 --json";
    let summary = Sandbox::with(BATCH).poolsim(&format!("sweep s.toml {flags}")).ok().json();
    let minutes: Vec<f64> =
        points(&summary).iter().map(|point| mean(point, "makespan_s") / 60.0).collect();
    assert_eq!(minutes, [50.0, 100.0, 150.0, 20.0, 40.0, 60.0]);
    assert_eq!(
        summary["points"][3]["set"],
        json!({"pools.p.nodes": 25, "workloads.w.duration": "5m"})
    );
}

#[test]
fn an_invalid_point_is_reported_and_the_others_run() {
    let output = Sandbox::with(BATCH)
        .poolsim("sweep s.toml --vary workloads.w.slots=2,1 --reps 2 --json --out out")
        .ok();
    assert!(output.stderr.contains("workloads.w.slots=2 is invalid"), "{}", output.stderr);
    let summary = output.json();
    assert!(summary["points"][0]["error"].is_string());
    assert_eq!(mean(&summary["points"][1], "makespan_s"), 6000.0);
}

#[test]
fn a_grid_that_cannot_run_is_refused_before_any_file_is_written() {
    let sandbox = Sandbox::with(BATCH);
    let sweep = |flags: &str| sandbox.poolsim(&format!("sweep s.toml --out out {flags}"));
    sweep("--vary pools.p.nodse=1..9").refused(&["nodes"]);
    sweep("--vary pools.p.nodes=9..1").refused(&["empty"]);
    sweep("--vary pools.p.nodes=1..1000 --vary pools.p.slots=1..1000")
        .refused(&["1000000 points", "100000"]);
    sweep("--vary pools.p.nodes=1..100000 --reps 1000").refused(&["100000000 replications"]);
    sweep("--vary pools.p.nodes=1,2 --vary pools.p.nodes=3").refused(&["twice"]);
    assert!(!sandbox.path("out").exists());
}

#[test]
fn a_value_stays_text_in_a_spreadsheet() {
    let sandbox = Sandbox::with(BATCH);
    sandbox
        .poolsim(r#"sweep s.toml --vary 'description==SUM(1,2),say "hi"' --reps 2 --out out"#)
        .ok();
    for file in ["out/summary.csv", "out/replications.csv"] {
        let rows = csv::Reader::from_path(sandbox.path(file)).unwrap().into_records();
        let mut values: Vec<String> = rows.map(|row| row.unwrap()[1].to_owned()).collect();
        values.dedup();
        assert_eq!(values, ["'=SUM(1,2)", "say \"hi\""]);
    }
}

/// Daly's formula gives 890 s for saves of 60 s and a mean life of 2 hours.
#[test]
fn dalys_checkpoint_interval_is_the_best() {
    let sandbox = Sandbox::with(
        r#"
        pools.p = { nodes = 1, preemption = { lifetime = "exponential(2h)" } }
        workloads.w = { duration = "100h", checkpoint = { every = "1h", save = "60s" } }
        "#,
    );
    let summary = sandbox.poolsim(
        "sweep s.toml --vary workloads.w.checkpoint.every=222.5s,445s,890s,1780s,3560s --json",
    );
    let summary = summary.ok().json();
    let bound = |index: usize, end: &str| {
        summary["points"][index]["metrics"]["makespan_s"][end].as_f64().unwrap()
    };
    for other in [0, 1, 3, 4] {
        assert!(bound(2, "high") < bound(other, "low"), "{other}");
    }
}
