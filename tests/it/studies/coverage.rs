//! The 95% intervals are honest:
//! over 1,000 seeds of 200 replications, they cover known answers as often as they say.

use serde_json::Value;

use super::points;
use crate::support::Sandbox;

/// One task of exponential length, with a mean of 100 s.
/// It ends within 35.667 s with a chance of 0.3.
const ONE_TASK: &str = r#"
replications = 200
pools.p = { nodes = 1, price = "3600/h" }
workloads.w = { duration = "exponential(100s)", deadline = "35.667494s" }
variants.slower.workloads.w.setup = "uniform(0s, 60s)"
"#;

#[track_caller]
fn assert_covers(
    what: &str,
    intervals: impl Iterator<Item = Value>,
    truth: f64,
    of_1000: std::ops::RangeInclusive<usize>,
) {
    let covers = |interval: &Value| {
        (interval["low"].as_f64().unwrap()..=interval["high"].as_f64().unwrap()).contains(&truth)
    };
    let count = intervals.filter(covers).count();
    eprintln!("{what}: {count} of 1000");
    assert!(of_1000.contains(&count), "{what}: {count} of 1000");
}

#[test]
fn intervals_of_one_point_cover_the_truth() {
    let sandbox = Sandbox::with(ONE_TASK);
    let flags = "--vary seed=1..1000 --set workloads.w.error_chance=20% --set 'require=[\"p95(cost) <= 1\"]' --json";
    let failing = sandbox.poolsim(&format!("sweep s.toml {flags}")).ok().json();
    let each = |summary: &Value, pointer: &str| {
        points(summary)
            .iter()
            .map(|point| point.pointer(pointer).unwrap().clone())
            .collect::<Vec<_>>()
            .into_iter()
    };
    // A second costs 1, whether or not the task succeeds at its end.
    assert_covers("a mean", each(&failing, "/metrics/cost"), 100.0, 930..=970);
    assert_covers("a ratio", each(&failing, "/metrics/cost_per_success"), 100.0 / 0.8, 930..=970);
    assert_covers("a bad day", each(&failing, "/requirements/0"), 100.0 * 20_f64.ln(), 930..=1000);
    let plain = sandbox.poolsim("sweep s.toml --vary seed=1..1000 --json").ok().json();
    assert_covers("a chance", each(&plain, "/metrics/deadline_met"), 0.3, 930..=970);
}

#[test]
#[ignore = "slow"]
fn intervals_of_a_paired_difference_cover_the_truth() {
    let sandbox = Sandbox::with(ONE_TASK);
    let delta = |seed| {
        let summary = sandbox.poolsim(&format!("compare s.toml --seed {seed} --json")).ok().json();
        summary["points"][1]["delta"]["makespan_s"].clone()
    };
    assert_covers("a paired difference", (1..=1000).map(delta), 30.0, 930..=970);
}
