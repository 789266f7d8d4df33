use super::{Scenario, Tweak, example, scenario};

/// One task of 4 s, which starts at a random phase of a poll every 10 s.
fn short_task() -> Scenario {
    scenario(
        "replications = 2000
        pools.p = { nodes = 1, cold_start = true, boot = 'uniform(10s, 110s)' }
        workloads.w.duration = '4s'
        monitors.m = { workload = 'w', wait_for = ['running'], interval = '10s', timeout = '5m' }",
    )
}

#[test]
fn a_poll_misses_a_short_task_by_the_share_of_the_period_that_it_does_not_run() {
    short_task().figures().agrees("monitor_timeouts", 0.6).agrees("monitor_missed", 0.6);
    short_task().with("workloads.w.duration=10s").figures().are(&[("monitor_timeouts", 0.0)]);
}

#[test]
fn reached_and_counts_never_miss() {
    for method in ["reached", "counts"] {
        short_task()
            .with(&format!("monitors.m.method={method}"))
            .figures()
            .are(&[("monitor_timeouts", 0.0), ("monitor_waits", 1.0)]);
    }
}

#[test]
fn waiting_for_running_after_completed_always_times_out() {
    let figures = short_task().with("monitors.m.wait_for=['completed', 'running']").figures();
    figures.are(&[("monitor_timeouts", 1.0), ("monitor_waits", 2.0), ("tasks_succeeded", 1.0)]);
}

fn two_waves() -> Scenario {
    scenario(
        "pools.p = { nodes = 1, slots = 15 }
        workloads.w = { tasks = 25, duration = '10s' }
        monitors.m = { workload = 'w', interval = '2s', batch = 10, latency = '1s' }",
    )
}

#[test]
fn calls_match_the_count_on_paper() {
    // 15 tasks end at 10 s and 10 at 20 s.
    // Calls return at 1 2 3, 6 7 8, 11 12 13, then 16, 19 and 22.
    two_waves().figures().are(&[("api_calls", 12.0), ("monitor_mean_s", 22.0)]);
    // One call every 3 s: 1, 4, ... 22.
    two_waves()
        .with("monitors.m.method=counts")
        .figures()
        .are(&[("api_calls", 8.0), ("monitor_mean_s", 22.0)]);
}

#[test]
fn a_spent_budget_blinds_a_monitor_until_its_window_resets() {
    let limited = two_waves().with("apis.a.limit=5/m; monitors.m={ method = 'counts', api = 'a' }");
    // Answered at 1 to 13 s, refused at 16 to 58 s, and answered at 61 s.
    limited.figures().are(&[
        ("apis.a.api_calls", 6.0),
        ("api_refused", 15.0),
        ("monitor_mean_s", 61.0),
    ]);
}

#[test]
fn the_example_times_out_though_every_task_succeeds() {
    let reported = example("missed-running-state", "base").figures();
    assert!(reported.are(&[("tasks_succeeded", 200.0)]).mean("monitor_timeouts") > 0.5);
    for remedy in ["wait-for-completed", "reached", "task-counts"] {
        example("missed-running-state", remedy).figures().are(&[("monitor_timeouts", 0.0)]);
    }
}

#[test]
fn misses_count_though_the_horizon_comes_before_the_timeout() {
    let cut_short = two_waves()
        .with("horizon=1m; monitors.m={ wait_for = ['running'], batch = 25, interval = '30s' }");
    cut_short.figures().are(&[("monitor_missed", 10.0), ("monitor_timeouts", 0.0)]);
}
