use super::{Tweak, scenario};

const FAILING: &str = "pools.p.nodes = 2
    faults.f = { on = 'boot', effect = 'fail_tasks', after = '0s' }
    workloads.w = { tasks = 3, duration = '1m', failure.retries = 'unlimited' }";

#[test]
fn instant_failures_with_unlimited_retries_end_with_a_warning() {
    for (setting, reason) in [
        ("horizon=1h", "stood still"),
        ("horizon=default", "stood still"),
        ("faults.f.after=1ms", "in a row"),
    ] {
        let figures = scenario(FAILING).with(setting).figures();
        assert!(figures.are(&[("tasks_unfinished", 3.0)]).warns(reason), "{setting}");
    }
}

#[test]
fn work_that_never_ends_stops_30_days_past_its_longest_task() {
    let figures = scenario(
        "pools.p = { nodes = 1, preemption.lifetime = '1h' }\nworkloads.w.duration = '1d'",
    )
    .figures();
    assert!(
        figures
            .are(&[("node_hours", 31.0 * 24.0), ("tasks_unfinished", 1.0)])
            .warns("no task had ended")
    );
}

const NO_CAPACITY: &str = "pools.p.slots = 1
    autoscalers.a = { kind = 'cluster_autoscaler', max = 3000 }
    faults.f = { at = '0s', effect = 'no_capacity' }
    workloads.w = { tasks = 3000, duration = '10m' }";

#[test]
fn a_large_pool_that_only_orders_and_gives_up_stops_early() {
    let figures = scenario(NO_CAPACITY).figures();
    assert!(figures.are(&[("tasks_unfinished", 3000.0)]).warns("came and went"));
}

/// It orders 3,000 nodes every half hour, so in twelve days it has passed the limit twice over.
#[test]
fn it_is_waited_for_if_the_shortage_is_due_to_end() {
    let figures = scenario(NO_CAPACITY).with("faults.f.lasts=12d").figures();
    assert!(!figures.are(&[("tasks_succeeded", 3000.0)]).warns("stopped"));
}

#[test]
fn a_long_quiet_gap_is_no_stall() {
    let figures = scenario(
        "pools.p.nodes = 1\nworkloads.w = { arrivals = 'every 100d', count = 2, duration = '1h' }",
    )
    .figures();
    assert!(!figures.are(&[("tasks_succeeded", 2.0)]).warns("stopped"));
}

#[test]
fn an_overloaded_or_too_short_run_gets_a_warning_and_a_sound_one_does_not() {
    let stream = scenario(
        "replications = 20\nhorizon = '24h'\npools.p.nodes = 10\nworkloads.w = { arrivals = '48/h', duration = 'exponential(10m)' }",
    );
    assert_eq!(stream.figures().0.warnings(), [""; 0]);
    assert!(stream.with("pools.p.nodes=7").figures().warns("raise `pools.p.nodes`"));
    for period in ["horizon=default; workloads.w.count=1000", "workloads.w.at=8h"] {
        assert!(
            stream.with("pools.p.nodes=2").with(period).figures().warns("still growing"),
            "{period}"
        );
    }
    assert!(stream.with("horizon=20m").figures().warns("too short"));
}
