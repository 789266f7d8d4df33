use super::{Scenario, Tweak, example, scenario};

fn one_bad_node() -> Scenario {
    scenario(
        "replications = 4
        horizon = '12h'
        warmup = '1h'
        pools.p = { nodes = 50, slots = 5 }
        faults.f = { at = '1h', nodes = 1, effect = 'fail_tasks', after = '2s' }
        workloads.w = { in_flight = 500, duration = 'uniform(5m, 10m)' }",
    )
}

#[test]
fn the_share_lost_is_the_bad_nodes_share_of_the_throughput() {
    for retries in [0, 3] {
        let failing = 2.5 / f64::from(retries + 1);
        let share = one_bad_node()
            .with(&format!("workloads.w.failure.retries={retries}"))
            .figures()
            .mean("tasks_failed_share");
        assert!(
            (share - failing / (failing + 245.0 / 450.0)).abs() < 0.02,
            "{retries} retries: {share}"
        );
    }
}

#[test]
fn quarantine_or_avoiding_the_node_removes_nearly_all_losses() {
    let failed = one_bad_node().figures().mean("tasks_failed");
    for remedy in [
        "pools.p.health.after_failures=5",
        "workloads.w.failure={ retries = 1, avoid_node = true }",
    ] {
        assert!(
            one_bad_node().with(remedy).figures().mean("tasks_failed") < 0.05 * failed,
            "{remedy}"
        );
    }
}

#[test]
fn a_task_returns_to_a_node_that_it_avoids_when_there_is_no_other() {
    let lone = "pools.p.nodes = 1\nworkloads.w = { duration = '1m', bug_chance = '100%', failure = { retries = 2, avoid_node = true } }";
    scenario(lone).figures().are(&[("attempts", 3.0), ("makespan_s", 180.0)]);
}

#[test]
fn the_example_shows_the_failure_and_its_remedies() {
    let failed = |variant| example("black-hole-node", variant).figures().mean("tasks_failed");
    let base = failed("base");
    assert!(
        base > 10_000.0 && failed("quarantine") < 0.05 * base && failed("avoid-node") < 0.05 * base
    );
    assert_eq!(failed("dedicated"), 0.0);
}
