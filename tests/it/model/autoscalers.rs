use super::{Scenario, Tweak, example, scenario};

/// Ten tasks of an hour, four to a node. Money is in node minutes.
fn burst() -> Scenario {
    scenario(
        "horizon = '3h'
        pools.p = { slots = 4, price = '1/m', boot = '5m' }
        workloads.w = { tasks = 10, duration = '1h' }
        autoscalers.a = { kind = 'queue', max = 20 }",
    )
}

#[test]
fn it_orders_what_packs_the_tasks_and_gives_it_back() {
    burst().figures().are(&[("nodes_peak", 3.0), ("makespan_s", 3900.0), ("cost", 3.0 * 65.0)]);
    burst().with("autoscalers.a.idle_for=10m").figures().are(&[("cost", 3.0 * 75.0)]);
    burst().with("autoscalers.a.spare=1").figures().are(&[("cost", 3.0 * 65.0 + 180.0)]);
    burst()
        .with("autoscalers.a={ min = 1, max = 2 }; scheduler.placement=pack")
        .figures()
        .are(&[("nodes_peak", 2.0), ("cost", 65.0 + 180.0)]);
}

#[test]
fn it_packs_by_memory_and_by_mixed_slots() {
    burst()
        .with("pools.p.memory=5GB; workloads.w.memory=2GB")
        .figures()
        .are(&[("nodes_peak", 5.0)]);
    burst()
        .with("workloads.big={ tasks = 10, slots = 3, duration = '1h' }")
        .figures()
        .are(&[("nodes_peak", 10.0)]);
}

#[test]
fn a_lag_delays_both_growing_and_shrinking() {
    burst()
        .with("autoscalers.a.lag=150s")
        .figures()
        .are(&[("wait_mean_s", 480.0), ("cost", 3.0 * 68.0)]);
}

#[test]
fn what_passes_max_spills_to_the_next_pool() {
    let two = burst().with("pools.q={ slots = 1 }; autoscalers.a.max={ p = 2, q = 9 }");
    two.figures().are(&[("pools.p.nodes_peak", 2.0), ("pools.q.nodes_peak", 2.0)]);
}

#[test]
fn held_tasks_are_not_seen() {
    burst().with("workloads.w.max_parallel=4").figures().are(&[("nodes_peak", 1.0)]);
}

#[test]
fn each_removal_treats_running_tasks_as_it_says() {
    let blind = |removal| {
        burst()
            .with(&format!("autoscalers.a={{ counts = 'queued', removal = '{removal}' }}"))
            .figures()
    };
    blind("drain").are(&[
        ("tasks_succeeded", 10.0),
        ("lost_scale_down", 0.0),
        ("cost", 3.0 * 65.0),
    ]);
    blind("terminate").are(&[("tasks_failed", 10.0), ("lost_scale_down", 10.0)]);
    // Ordered at 0, 6, 12 ... minutes, and removed 5 minutes later each time.
    blind("requeue").are(&[("tasks_unfinished", 10.0), ("lost_scale_down", 300.0)]);
}

#[test]
fn idle_nodes_leave_before_busy_ones_and_unusable_ones_last() {
    let shrinking = scenario(
        "horizon = '1h'
        pools.p = { nodes = 4, price = '1/m' }
        workloads.w = { tasks = 2, duration = '50m' }
        autoscalers.a = { kind = 'queue', max = 4, removal = 'requeue', idle_for = '10m' }",
    );
    shrinking.figures().are(&[("lost_scale_down", 0.0), ("cost", 140.0)]);
    let one_dead = shrinking.with("faults.f={ at = '0s', nodes = 1, effect = 'unusable' }");
    one_dead.figures().are(&[("lost_scale_down", 1.0), ("cost_broken", 60.0)]);
}

#[test]
fn unusable_nodes_hold_the_pool_down_until_they_are_replaced() {
    let pool = |variant| example("unusable-nodes", variant).with("replications=40");
    let [sound, base, replaced] =
        [pool("base").with("faults=default"), pool("base"), pool("replace-unusable")]
            .map(|it| it.figures());
    base.are(&[("cost", sound.mean("cost"))]);
    assert!(base.mean("tasks_succeeded") < 0.83 * sound.mean("tasks_succeeded"));
    assert!(replaced.mean("tasks_succeeded") > 0.97 * sound.mean("tasks_succeeded"));
}

#[test]
fn replacing_a_bad_image_restores_nothing_and_adds_cost() {
    let bad_image = example("unusable-nodes", "bad-image");
    let (replacing, leaving) =
        (bad_image.figures(), bad_image.with("pools.batch.health=default").figures());
    assert!(replacing.are(&[("tasks_succeeded", 0.0)]).mean("cost") > 1.2 * leaving.mean("cost"));
}
