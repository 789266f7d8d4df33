use super::{Figures, Scenario, Tweak, example, scenario};

const NO_OVERHEADS: &str = "runners.ci={ boot = '0s', register = '0s', stop_delay = '0s', lag = '0s', offline_chance = '0%' }";

fn reported(variant: &str) -> Scenario {
    example("runner-scale-down", variant)
}

/// The metric of the route that the incident's page gives this letter.
fn metric_of(route: char) -> String {
    let names = [
        "restart_race",
        "listed_offline",
        "listed_idle",
        "highest_ordinal",
        "agent_exiting",
        "with_node",
    ];
    format!("runners.ci.lost_{}", names[route as usize - 'a' as usize])
}

/// The routes by which jobs were lost, such as `abf`.
fn routes(figures: &Figures) -> String {
    let lost = |route| figures.mean(&metric_of(route));
    figures.are(&[("lost_scale_down", ('a'..='e').map(lost).sum())]);
    ('a'..='f').filter(|route| lost(*route) > 0.0).collect()
}

#[test]
fn busy_jobs_are_cancelled_by_scale_down_with_no_preemption() {
    let figures = reported("base").with("replications=30").figures();
    assert_eq!(routes(figures.are(&[("preemptions", 0.0)])), "abcef");
    // In the order that the incident's page gives.
    let lost = ['b', 'e', 'a', 'f', 'c'].map(|route| figures.mean(&metric_of(route)));
    assert!(lost.is_sorted_by(|more, fewer| more > fewer), "{lost:?}");
}

#[test]
fn one_cancelled_job_sets_off_more_through_fail_fast() {
    let figures = reported("base").figures();
    assert!(figures.mean("tasks_cancelled") > 10.0 * figures.mean("tasks_failed"));
    reported("no-fail-fast").figures().are(&[("tasks_cancelled", 0.0)]);
}

#[test]
fn a_longer_delay_helps_only_until_it_lapses() {
    let races = |scenario: Scenario| {
        ['a', 'c'].map(metric_of).map(|it| scenario.figures().mean(&it)).iter().sum::<f64>()
    };
    let [short, long, endless] = ["10m", "1h", "2d"]
        .map(|delay| races(reported("base").with(&format!("runners.ci.scale_down_delay={delay}"))));
    assert!(short > long && long > 0.0 && endless == 0.0, "{short} {long} {endless}");
}

#[test]
fn growing_to_130_single_use_runners_exhausts_the_budget() {
    let grown = |max| {
        reported("no-fail-fast")
            .with(&format!(
                "runners.ci.max={max}; workloads.tests.arrivals=12/h; horizon=4h; replications=3"
            ))
            .figures()
    };
    assert!(grown(130).are(&[("runners.ci.peak", 130.0)]).mean("api_refused") > 0.0);
    grown(20).are(&[("api_refused", 0.0)]);
}

#[test]
fn a_stateful_set_on_webhooks_removes_the_wrong_pod() {
    assert!(routes(&reported("stateful-set").figures()).contains('d'));
}

/// A fleet of fixed size with `jobs` jobs of a day.
fn steady(runners: u32, jobs: u32) -> Scenario {
    scenario(&format!(
        "horizon = '1h'
        pools.p = {{ nodes = 1, slots = 200 }}
        runners.ci = {{ controller = 'arc-0.20', min = {runners}, max = {runners}, interval = '5m' }}
        workloads.w = {{ runners = 'ci', tasks = {jobs}, duration = '1d' }}"
    ))
    .with(NO_OVERHEADS)
}

#[test]
fn a_runner_at_work_that_is_listed_as_offline_is_deleted_after_ten_minutes() {
    let shown_offline = steady(1, 1).with("runners.ci.offline_chance=100%");
    let figures = shown_offline.figures();
    assert_eq!(routes(&figures), "b");
    assert!((600.0..=660.0).contains(&figures.mean("makespan_s")));
    assert_eq!(routes(&shown_offline.with("runners.ci.controller=arc-0.21").figures()), "");
}

#[test]
fn each_version_closes_its_routes() {
    for (variant, open) in [("arc-0-21", "acef"), ("arc-0-22", "f"), ("scale-set", "f")] {
        assert_eq!(routes(&reported(variant).with("replications=30").figures()), open, "{variant}");
    }
    for variant in ["arc-0-22", "scale-set"] {
        let pinned = reported(variant).with("runners.ci.evictable=false");
        assert_eq!(routes(&pinned.figures()), "");
        assert_eq!(routes(&pinned.with("pools.nodes.preemption.rate=10%/h").figures()), "f");
    }
}

#[test]
fn with_no_lag_or_delay_only_the_ordinal_and_the_node_still_kill() {
    assert_eq!(routes(&reported("short-delay").with(NO_OVERHEADS).figures()), "f");
    assert_eq!(routes(&reported("stateful-set").with(NO_OVERHEADS).figures()), "df");
}

#[test]
fn a_scale_down_pass_over_130_runners_costs_260_calls() {
    // The minimum falls at 30 minutes, and every runner is busy, so each pass finds none to delete.
    let fleet = steady(130, 130).with("runners.ci={ metric = 'webhook', reservation = '1s', scale_down_delay = '0s' }; apis.github.limit=1000000/h; runners.ci.api=github");
    let shrinking =
        fleet.with("runners.ci.min={ '00:00-00:30' = 130, otherwise = 129 }; horizon=36m");
    let extra = shrinking.figures().mean("api_calls")
        - fleet.with("horizon=36m").figures().mean("api_calls");
    assert!(
        extra == 260.0 || extra == 520.0,
        "one pass when the number falls, and perhaps one on a resync: {extra}"
    );
    let limited = shrinking.with("apis.github.limit=5000/h; horizon=2h; warmup=1h").figures();
    assert!(limited.are(&[("api_calls", 5000.0)]).mean("api_refused") > 0.0);
}

#[test]
fn scale_down_freezes_while_the_budget_is_spent() {
    let fleet = steady(20, 1)
        .with("runners.ci={ min = { '00:00-00:30' = 20, otherwise = 1 }, api = 'github' }; horizon=55m; warmup=45m");
    fleet.with("apis.github.limit=5000/h").figures().are(&[("runners.ci.mean", 1.0)]);
    fleet.with("apis.github.limit=60/h").figures().are(&[("runners.ci.mean", 20.0)]);
}

#[test]
fn a_fixed_fleet_with_no_overheads_agrees_with_erlang_c() {
    for controller in ["arc-0.20", "arc-0.21", "arc-0.22", "scale-set"] {
        let stream = "workloads.w={ arrivals = '90/h', duration = 'exponential(1m)' }; horizon=15d; warmup=2h; replications=10";
        steady(2, 1)
            .with(stream)
            .with(&format!("runners.ci.controller={controller}"))
            .figures()
            .agrees("wait_mean_s", 60.0 * 1.285_714);
    }
}

#[test]
fn a_scale_sets_minimum_is_a_buffer_and_follows_its_schedule() {
    let set = steady(3, 2).with("runners.ci={ controller = 'scale-set', max = 10 }");
    set.figures().are(&[("runners.ci.mean", 5.0), ("runners.ci.idle_hours", 3.0)]);
    let later = set.with("runners.ci.min={ '00:30-02:00' = 3, otherwise = 0 }");
    later.figures().are(&[("runners.ci.peak", 5.0), ("runners.ci.idle_hours", 1.5)]);
}

#[test]
fn the_busy_metric_grows_by_its_factor_and_cannot_leave_zero() {
    let busy = steady(1, 100).with(
        "runners.ci={ max = 100, metric = 'busy', cache = '0s', interval = '10m' }; horizon=44m",
    );
    // Four passes fall within 44 minutes at any jitter: 1, 2, 3, 4, 6.
    busy.figures().are(&[("runners.ci.peak", 6.0)]);
    busy.with("runners.ci.min=0").figures().are(&[("attempts", 0.0)]);
    assert!(
        busy.with("runners.ci={ min = 0, metric = 'busy_then_queue' }").figures().mean("attempts")
            >= 30.0
    );
}

#[test]
fn runners_take_no_job_on_a_node_that_is_excluded_avoided_or_warned() {
    let stream = "pools.p={ nodes = 2, slots = 2 }; runners.ci.single_use=false; workloads.w={ arrivals = 'every 5m', duration = '4m' }";
    let one_bad =
        steady(4, 1).with(stream).with("faults.f={ at = '0s', nodes = 1, effect = 'fail_tasks' }");
    one_bad.figures().are(&[("tasks_failed", 6.0)]);
    one_bad
        .with("pools.p.health={ after_failures = 1, action = 'exclude' }")
        .figures()
        .are(&[("tasks_failed", 1.0)]);
    one_bad
        .with("workloads.w.failure={ retries = 1, avoid_node = true }")
        .figures()
        .are(&[("tasks_failed", 0.0)]);
    let warned = steady(1, 1)
        .with("pools.p.preemption={ lifetime = '10m', notice = '2m' }; workloads.w={ at = '9m', duration = '3m' }");
    warned.figures().are(&[("lost_preempted", 0.0), ("wait_mean_s", 60.0)]);
}

#[test]
fn the_queue_metric_does_not_see_held_runs() {
    let held =
        steady(1, 1).with("runners.ci.max=100; workloads.w={ count = 100, max_parallel = 2 }");
    held.figures().are(&[("runners.ci.peak", 2.0)]);
}

#[test]
fn adjustments_move_the_busy_metric_by_whole_runners() {
    // Each resync finds all runners busy, so 1 becomes 9 and then 17, of which 16 are at work.
    let fleet = scenario(
        "horizon = '1h'
        pools.p = { nodes = 1, slots = 64 }
        workloads.w = { runners = 'ci', tasks = 16, duration = '4h' }
        [runners.ci]
        controller = 'arc-0.22'
        metric = 'busy'
        max = 40
        scale_up_threshold = '95%'
        scale_up_adjustment = 8
        scale_down_adjustment = 2",
    );
    let figures = fleet.figures();
    figures.are(&[("runners.ci.peak", 17.0)]);
    assert!((18.0..23.0).contains(&(figures.mean("wait_max_s") / 60.0)));
    // With no job, 17 falls by 2 at each resync, which takes 8 of them; by 8 it takes 2.
    let idle_hours = |step: &str| {
        let emptied = fleet.with("horizon=5h; workloads.w.duration=40m");
        emptied.with(step).figures().mean("runners.ci.idle_hours")
    };
    assert!(
        idle_hours("runners.ci.scale_down_adjustment=2")
            > idle_hours("runners.ci.scale_down_adjustment=8") + 5.0
    );
}

#[test]
fn from_0_23_a_fleet_with_no_metric_stays_at_its_minimum() {
    let fleet = scenario(
        "pools.p = { nodes = 1, slots = 64 }
        workloads.w = { runners = 'ci', tasks = 8, duration = '10m', at = '5m' }
        runners.ci = { controller = 'arc-0.23', min = 2, max = 20 }",
    );
    assert!(fleet.figures().are(&[("runners.ci.peak", 2.0)]).mean("wait_max_s") > 30.0 * 60.0);
    assert!(
        fleet
            .with("runners.ci.metric=queue")
            .figures()
            .are(&[("runners.ci.peak", 8.0)])
            .mean("wait_max_s")
            < 180.0
    );
}
