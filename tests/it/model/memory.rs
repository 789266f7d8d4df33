use super::{Scenario, Tweak, example, scenario};

/// The third task to start takes the node past its memory, but is not the one with the largest
/// process.
fn crowded() -> Scenario {
    scenario(
        "pools.p = { nodes = 1, slots = 4, memory = '4GB' }
        workloads.fat = { duration = '10m', processes.main.base = '1.5GB' }
        workloads.many = { duration = '10m', processes = { a.base = '1GB', b.base = '1GB' } }
        workloads.late = { duration = '10m', setup = '2m', processes.main.base = '1GB' }
        workloads.next = { at = '3m', duration = '1m' }",
    )
}

#[test]
fn the_largest_process_dies_and_the_node_lives_on() {
    let figures = crowded().figures();
    figures.are(&[
        ("lost_oom", 1.0),
        ("workloads.fat.lost_oom", 1.0),
        ("workloads.fat.makespan_s", 120.0),
        ("tasks_succeeded", 3.0),
    ]);
}

#[test]
fn a_group_kill_takes_every_task_but_not_the_node() {
    crowded()
        .with("pools.p.oom=all_tasks")
        .figures()
        .are(&[("lost_oom", 3.0), ("workloads.next.makespan_s", 240.0)]);
}

#[test]
fn a_spike_comes_at_a_random_phase() {
    let spiky = scenario(
        "replications = 3000
        pools.p = { nodes = 1, memory = '1GB' }
        workloads.w = { duration = '3m', processes.main = { base = '500MB', spike = '600MB', spike_lasts = '1s', spike_every = '10m' } }",
    );
    spiky.figures().agrees("tasks_failed", 0.3);
}

#[test]
fn a_grown_request_keeps_the_retry_apart_from_its_neighbour() {
    let pair = scenario(
        "pools.p = { nodes = 1, slots = 2, memory = '4GB' }
        workloads.w = { tasks = 2, duration = '10m', memory = '2GB', processes.main.base = '3GB', failure.retries = 1 }",
    );
    // Each retry kills the older of the two, until the first has none left.
    pair.figures().are(&[("lost_oom", 3.0)]);
    pair.with("workloads.w.failure.grow_memory=3")
        .figures()
        .are(&[("lost_oom", 1.0), ("makespan_s", 1200.0)]);
}

#[test]
fn kills_rise_with_concurrency_and_the_small_provider_all_but_ends_them() {
    let kills = |variant| example("provider-oom", variant).figures().mean("lost_oom");
    assert!(
        ["limit-concurrency", "eight-at-once", "base", "group-kill"]
            .map(kills)
            .is_sorted_by(|a, b| a < b)
    );
    assert!(kills("small-provider") < 0.01 * kills("base"));
}
