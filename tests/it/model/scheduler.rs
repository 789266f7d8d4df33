use super::{Scenario, Tweak, scenario};

/// A small task is running when a whole-node task arrives, and then another small one.
fn big_between_small() -> Scenario {
    scenario(
        "pools.p = { nodes = 1, slots = 4 }
        workloads.first.duration = '100s'
        workloads.big = { at = '10s', duration = '50s', slots = 4 }
        workloads.last = { at = '20s', duration = '30s' }",
    )
}

#[test]
fn a_task_that_fits_overtakes_unless_the_order_is_strict() {
    big_between_small()
        .figures()
        .are(&[("workloads.last.wait_mean_s", 0.0), ("workloads.big.wait_mean_s", 90.0)]);
    big_between_small()
        .with("scheduler.policy=fifo")
        .figures()
        .are(&[("workloads.last.wait_mean_s", 130.0)]);
}

#[test]
fn strict_order_does_not_hold_up_another_pool() {
    let apart = "pools.q={ nodes = 1 }; workloads.last.pools=['q']; workloads.first.pools=['p']; scheduler.policy=fifo";
    big_between_small().with(apart).figures().are(&[("workloads.last.wait_mean_s", 0.0)]);
}

#[test]
fn higher_priority_goes_first() {
    let urgent = big_between_small().with("workloads.first.slots=4; workloads.last.priority=1");
    urgent
        .figures()
        .are(&[("workloads.last.wait_mean_s", 80.0), ("workloads.big.wait_mean_s", 120.0)]);
}

#[test]
fn packing_leaves_a_whole_node_free_and_spreading_does_not() {
    for memory in ["default", "8GB"] {
        let two_nodes = big_between_small().with(&format!(
            "pools.p={{ nodes = 2, memory = '{memory}' }}; workloads.first.tasks=2"
        ));
        two_nodes
            .with("scheduler.placement=pack")
            .figures()
            .are(&[("workloads.big.wait_mean_s", 0.0)]);
        two_nodes.figures().are(&[("workloads.big.wait_mean_s", 90.0)]);
        let at_random = two_nodes.with("scheduler.placement=random; replications=2000");
        at_random.figures().agrees("workloads.big.wait_mean_s", 45.0);
    }
}

#[test]
fn requested_memory_limits_a_node_as_slots_do() {
    let tight = scenario(
        "pools.p = { nodes = 2, slots = 8, memory = '4GB' }\nworkloads.w = { tasks = 8, memory = '1.5GB', duration = '1m' }",
    );
    tight.figures().are(&[("makespan_s", 120.0)]);
}

#[test]
fn pools_are_used_in_order_of_preference() {
    let two = scenario(
        "pools = { a.nodes = 2, b.nodes = 2 }\nworkloads.w = { tasks = 3, duration = '1m', pools = ['b', 'a'] }",
    );
    two.figures().are(&[("pools.b.attempts", 2.0), ("pools.a.attempts", 1.0)]);
}

#[test]
fn a_requeued_task_keeps_its_place() {
    let requeued = big_between_small()
        .with("faults.f={ at = '30s', effect = 'preempt' }; workloads.first.slots=4");
    requeued
        .figures()
        .are(&[("workloads.first.turnaround_mean_s", 130.0), ("workloads.big.wait_mean_s", 120.0)]);
}

#[test]
fn in_strict_order_a_task_may_use_a_pool_that_those_before_it_are_too_large_for() {
    scenario(
        "scheduler.policy = 'fifo'
        pools.small = { nodes = 1, memory = '2GB' }
        pools.large = { nodes = 1, memory = '16GB' }
        workloads.heavy = { tasks = 2, memory = '10GB', duration = '1h' }
        workloads.light = { memory = '1GB', duration = '1m' }",
    )
    .figures()
    .are(&[("workloads.light.wait_max_s", 0.0)]);
}
