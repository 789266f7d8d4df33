//! A folder of advice, less its page and plots, and a scenario of catalog pools, as users stored
//! them. The fixtures are never rewritten.

use serde_json::Value;

use super::{assert_near, list, mean};
use crate::support::Sandbox;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/advised");

fn run(file: &str) -> Value {
    Sandbox::new().poolsim(&format!("run '{FIXTURES}/{file}' --json")).ok().json()["points"][0]
        .take()
}

#[test]
fn stored_advice_still_shows_its_saving() {
    let summary = std::fs::read(format!("{FIXTURES}/results/summary.json")).unwrap();
    let stored: Value = serde_json::from_slice(&summary).unwrap();
    let [today, best] = ["results/baseline.toml", "results/best.toml"].map(run);
    // As the trace records it: 42 minutes of samples, and a report of 90.
    assert_near(mean(&today, "makespan_s"), 7_920.0, 0.001);
    assert_eq!(list(&best["requirements"]).len(), 2);
    // Built-in prices may be brought up to date.
    assert_near(mean(&best, "cost"), mean(&stored["best"], "cost"), 0.25);
}

#[test]
fn a_stored_scenario_of_catalog_pools_gives_its_figures() {
    let point = run("fleet.toml");
    for (metric, expected) in [
        ("workloads.jobs.makespan_s", 5.0 * 3_600.0 + 600.0),
        ("workloads.run.tasks_succeeded", 2.0 * 16.0 + 1.0),
        ("workloads.wide.makespan_s", 2.0 * 3_600.0),
        ("pools.mpi.cost", 4.0 * 12.0),
    ] {
        assert_near(mean(&point, metric), expected, 1e-9);
    }
}
