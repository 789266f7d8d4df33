//! Formulas that drive a simulated pool.

use super::{pool_under, real_formulas};
use crate::support::Output;

fn mean(output: &Output, metric: &str) -> f64 {
    output.json()["points"][0]["metrics"][metric]["mean"].as_f64().unwrap()
}

#[test]
fn a_formula_on_active_tasks_kills_its_own_tasks_unless_they_may_finish() {
    let run = |option: &str| {
        let formula = format!(
            "$TargetDedicatedNodes = ceil($ActiveTasks / 4); $NodeDeallocationOption = {option}"
        );
        pool_under(&formula, r#"tasks = 8, duration = "20m""#)
            .poolsim("run s.toml --set horizon=1h --reps 1 --json")
            .ok()
    };
    // Two nodes are ordered at 5m and start the tasks at 7m.
    // The queue is then empty, so they go at 10m; and so on.
    let killing = run("requeue");
    assert_eq!(
        [mean(&killing, "lost_scale_down"), mean(&killing, "tasks_succeeded")],
        [5.0 * 8.0, 0.0]
    );
    let patient = run("taskcompletion");
    assert_eq!([mean(&patient, "lost_scale_down"), mean(&patient, "tasks_succeeded")], [0.0, 8.0]);
}

#[test]
fn cpu_percent_is_the_share_of_slots_that_are_busy() {
    // Two tasks on the eight slots of two nodes. The spot target reports what the formula read.
    let formula = "$TargetDedicatedNodes = 2; busy = $CPUPercent; $TargetLowPriorityNodes = busy == 0.25 ? 7 : 0";
    let flags = "--set horizon=9m --set pools.spot.preemption=default --reps 1 --json";
    let output = pool_under(formula, r#"tasks = 2, duration = "1h""#)
        .poolsim(&format!("run s.toml {flags}"))
        .ok();
    assert_eq!(mean(&output, "pools.spot.nodes_peak"), 7.0);
}

#[test]
fn a_formula_that_lacks_samples_leaves_the_pool_alone_and_then_recovers() {
    // 70% of an hour is 42 minutes, so the look at 45m is the first to pass;
    // the node then boots for 2m.
    let formula = "$TargetDedicatedNodes = max($PendingTasks.GetSample(TimeInterval_Hour))";
    let output =
        pool_under(formula, r#"duration = "1m""#).poolsim("run s.toml --reps 1 --json").ok();
    assert_eq!(mean(&output, "wait_max_s"), 47.0 * 60.0);
    assert!(
        output
            .stderr
            .contains("Insufficient data from data set: $PendingTasks wanted 70%, received 0%")
    );
}

#[test]
#[ignore = "needs the shared data"]
fn every_real_formula_drives_a_pool_through_a_day() {
    for (name, formula) in real_formulas() {
        let sandbox = pool_under(&formula, r#"arrivals = "120/h", duration = "uniform(2m, 8m)""#);
        let output = sandbox
            .poolsim("run s.toml --set horizon=1d --set pools.dedicated.nodes=10 --reps 2 --json")
            .ok();
        let node_hours = mean(&output, "node_hours");
        if name.contains("broken") {
            assert!(output.stderr.contains("Undefined variable `$curTime`"), "{}", output.stderr);
            assert_eq!(node_hours, 240.0);
            continue;
        }
        assert!(
            !output.stderr.contains("Undefined") && node_hours != 240.0,
            "{name}: {}",
            output.stderr
        );
        // Shipyard's workday formula has no nodes for the last six hours.
        assert!(
            mean(&output, "tasks_succeeded") > 0.7 * mean(&output, "tasks_submitted"),
            "{name}"
        );
    }
}
