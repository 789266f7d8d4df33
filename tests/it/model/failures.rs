use super::{Scenario, Tweak, example, scenario};

/// Five tasks that each fail an attempt with chance 0.2.
fn flaky(failure: &str) -> Scenario {
    scenario(&format!(
        "replications = 20
        pools.p = {{ nodes = 1, slots = 10 }}
        workloads.w = {{ count = 500, tasks = 5, duration = 'uniform(1m, 2m)', error_chance = '20%', failure = {{ {failure} }} }}"
    ))
}

#[test]
fn a_fatal_error_overrides_retries_and_ignore() {
    for strategy in ["retries = 3", "then = 'ignore'"] {
        flaky(&format!("fatal = ['error'], {strategy}"))
            .figures()
            .agrees("workflows_succeeded_share", 0.8_f64.powi(5));
    }
}

#[test]
fn retries_and_ignore_work_when_nothing_is_fatal() {
    flaky("retries = 1")
        .figures()
        .agrees("workflows_succeeded_share", (1.0 - 0.2_f64.powi(2)).powi(5));
    flaky("then = 'ignore'")
        .figures()
        .are(&[("workflows_succeeded_share", 1.0)])
        .agrees("tasks_failed_share", 0.2);
}

#[test]
fn a_bug_fails_every_attempt() {
    let buggy =
        flaky("retries = 2").with("workloads.w={ error_chance = '0%', bug_chance = '20%' }");
    buggy.figures().agrees("tasks_failed_share", 0.2).agrees("lost_error", 3.0 * 500.0);
}

#[test]
fn each_strategy_cancels_what_it_says() {
    // At 1 minute `bad` fails, while `slow` runs, `queued` waits for a slot, and `after` needs
    // `bad`.
    let workflow = scenario(
        "pools.p = { nodes = 1, slots = 2 }
        [workloads.w.stages]
        bad = { duration = '1m', bug_chance = '100%' }
        slow.duration = '10m'
        queued.duration = '20m'
        after = { duration = '1m', needs = ['bad'] }",
    );
    for (failure, succeeded, cancelled, minutes, workflows) in [
        ("then = 'continue'", 2.0, 1.0, 21.0, 0.0),
        ("then = 'ignore'", 2.0, 1.0, 21.0, 1.0),
        ("then = 'finish'", 1.0, 2.0, 10.0, 0.0),
        ("then = 'finish', fatal = ['error']", 1.0, 2.0, 10.0, 0.0),
        ("then = 'terminate'", 0.0, 3.0, 1.0, 0.0),
    ] {
        let figures = workflow.with(&format!("workloads.w.failure={{ {failure} }}")).figures();
        figures.are(&[
            ("tasks_succeeded", succeeded),
            ("tasks_cancelled", cancelled),
            ("tasks_failed", 1.0),
        ]);
        figures.are(&[("makespan_s", minutes * 60.0), ("workflows_succeeded", workflows)]);
    }
}

#[test]
fn a_timeout_uses_a_retry_and_the_delay_is_not_a_wait() {
    let slow = scenario(
        "pools.p.nodes = 1\nworkloads.w = { duration = '1h', timeout = '10m', failure = { retries = 2, delay = '30m' } }",
    );
    slow.figures().are(&[
        ("lost_timeout", 3.0),
        ("retry_delay_hours", 1.0),
        ("wait_max_s", 0.0),
        ("makespan_s", 5400.0),
    ]);
}

#[test]
fn a_task_falls_back_after_lost_attempts_or_after_a_time() {
    let doomed = scenario(
        "pools = { spot = { nodes = 1, preemption = { lifetime = '10m', outage = '5m' } }, safe.nodes = 1 }
        workloads.w = { duration = '1h', pools = ['spot'], failure.fallback.pools = ['safe'] }",
    );
    for (trigger, moves_at) in
        [("after_attempts=2", 25.0), ("after=12m", 12.0), ("after=20m", 25.0)]
    {
        let figures = doomed.with(&format!("workloads.w.failure.fallback.{trigger}")).figures();
        figures.are(&[("makespan_s", (moves_at + 60.0) * 60.0), ("pools.safe.attempts", 1.0)]);
    }
}

#[test]
fn the_reported_workflow_completes_only_once_errors_are_not_fatal() {
    let share =
        |variant| example("ignored-error-strategy", variant).with("replications=6000").figures();
    share("base").agrees("workflows_succeeded_share", 0.96_f64.powi(48));
    share("fixed-retry").agrees("workflows_succeeded_share", (1.0 - 0.04_f64.powi(3)).powi(48));
    share("fixed-ignore").are(&[("workflows_succeeded_share", 1.0), ("nodes_peak", 4.0)]);
}

/// One node that lives for 10 minutes, and is back 5 minutes later.
fn short_lived(keys: &str) -> Scenario {
    scenario(&format!(
        "pools.p = {{ nodes = 1, preemption = {{ lifetime = '10m', outage = '5m' }} }}
        workloads.w = {{ {keys} }}"
    ))
}

#[test]
fn a_loss_past_the_free_limit_uses_a_retry_and_starts_the_count_anew() {
    // Free, free, the retry; free, free, and none is left. The sixth life ends at 85 minutes.
    short_lived("duration = '1h', failure = { free_limit = 2, retries = 1 }").figures().are(&[
        ("lost_preempted", 6.0),
        ("tasks_failed", 1.0),
        ("makespan_s", 85.0 * 60.0),
    ]);
}

#[test]
fn errors_stop_at_their_own_limit_on_the_count_that_losses_share() {
    let policy = "failure = { free = [], retries = 5, error_retries = 1 }";
    let buggy = short_lived(&format!("duration = '4m', bug_chance = '100%', {policy}"));
    buggy.figures().are(&[("lost_error", 2.0), ("makespan_s", 480.0)]);
    // Begun at 8 minutes, it spends a retry on the loss at 10, so the error at 19 is its end.
    buggy.with("workloads.w.at=8m").figures().are(&[("lost_preempted", 1.0), ("lost_error", 1.0)]);
    short_lived(&format!("duration = '1h', {policy}")).figures().are(&[("lost_preempted", 6.0)]);
    short_lived(&format!("duration = '1h', timeout = '1m', {policy}"))
        .figures()
        .are(&[("lost_timeout", 2.0)]);
}
