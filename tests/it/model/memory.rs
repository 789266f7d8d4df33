use super::{Scenario, Tweak, example, refuses, replaying, scenario};
use crate::support::Sandbox;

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

/// It asks for 2 GiB and uses 7.
fn growing() -> Scenario {
    scenario(
        "pools.p = { nodes = 1, memory = '16GiB' }
        [workloads.w]
        duration = '10m'
        memory = '2GiB'
        memory_enforced = true
        processes.main.base = '7GiB'
        failure = { retries = 9, error_retries = 1, grow_memory = 2 }",
    )
}

#[test]
fn memory_grows_to_its_cap_and_a_kill_there_counts_as_an_error() {
    let under = |cap: &str| growing().with(&format!("workloads.w.failure.max_memory={cap}"));
    // 2, 4, 7.
    under("7GiB").figures().are(&[("lost_oom", 2.0), ("tasks_succeeded", 1.0)]);
    // 2, 4, 6, and by then the one retry for errors is spent.
    under("6GiB").figures().are(&[("lost_oom", 3.0), ("tasks_failed", 1.0)]);
    // 2, 2.
    under("1GiB").figures().are(&[("lost_oom", 2.0), ("tasks_failed", 1.0)]);
}

#[test]
fn a_cap_that_no_node_holds_is_refused() {
    let words = ["grown to `max_memory`", "1 slot and 17GiB", "`p` has"];
    refuses(&growing(), "workloads.w.failure.max_memory=17GiB", &words);
    let sandbox = Sandbox::new();
    let replay = replaying(
        &sandbox,
        "task,run_s,stage\na,60,ALIGN\n",
        "pools.p = { nodes = 1, memory = '16GiB' }
        workloads.w.rules.r = { stage = 'ALIGN', memory = '2GiB', failure.grow_memory = 2 }",
    );
    refuses(&replay, "workloads.w.rules.r.failure.max_memory=17GiB", &words);
}

#[test]
fn slots_cover_whole_gibibytes_and_follow_growth() {
    // A slot stands for 4 GiB, so 5 GiB take 2 of the 4. By memory alone, three tasks fit.
    let three = scenario(
        "pools.p = { nodes = 1, slots = 4, memory = '16GiB' }
        workloads.w = { tasks = 3, duration = '10m', memory = '5GiB', slots_cover_memory = true }",
    );
    three.figures().are(&[("makespan_s", 1200.0)]);
    three.with("workloads.w.slots_cover_memory=false").figures().are(&[("makespan_s", 600.0)]);
    three.with("workloads.w.memory=4.9GiB").figures().are(&[("makespan_s", 600.0)]);
    // Killed at once on 2.5 GiB, each comes back for 5.
    three
        .with("workloads.w={ memory = '2.5GiB', memory_enforced = true, processes.main.base = '3GiB' }")
        .with("workloads.w.failure={ retries = 1, grow_memory = 2 }")
        .figures()
        .are(&[("lost_oom", 3.0), ("makespan_s", 1200.0)]);
}

#[test]
fn slots_that_cover_memory_do_not_speed_a_task() {
    // It used 4 CPUs and now asks for 1, though its memory takes the whole node.
    replaying(
        &Sandbox::new(),
        "task,run_s,stage,slots,slots_used\na,60,ALIGN,4,4\n",
        "pools.p = { nodes = 1, slots = 4, memory = '16GiB' }
        workloads.w.rules.r = { stage = 'ALIGN', slots = 1, memory = '16GiB', slots_cover_memory = true }",
    )
    .figures()
    .are(&[("makespan_s", 240.0)]);
}
