use super::{Scenario, Tweak, scenario};

fn one_task(work: u32, life: u32, outage: u32) -> Scenario {
    scenario(&format!(
        "replications = 6000
        pools.p = {{ nodes = 1, preemption = {{ lifetime = 'exponential({life}s)', outage = '{outage}s' }} }}
        workloads.w.duration = '{work}s'"
    ))
}

#[test]
fn a_task_that_starts_over_takes_the_closed_form() {
    one_task(3600, 3600, 0).figures().agrees("makespan_s", 6_185.815);
    one_task(7200, 14_400, 300).figures().agrees("makespan_s", 9_536.203);
}

#[test]
fn a_checkpointed_task_is_a_sum_of_stretches() {
    let stretch = |seconds: f64| (3600.0 + 300.0) * (seconds / 3600.0).exp_m1();
    let restore = (400.0_f64 / 3600.0).exp();
    // The first of four pieces has nothing to restore, and the last nothing to save.
    let expected = stretch(2000.0) + restore * (2.0 * stretch(2000.0) + stretch(1800.0));
    let task = one_task(7200, 3600, 300)
        .with("workloads.w.checkpoint={ every = '1800s', save = '200s', restore = '400s' }");
    task.figures().agrees("makespan_s", expected);
}

/// Money is in seconds. The node is taken once, at 25 minutes, and is back at once.
fn interrupted() -> Scenario {
    scenario(
        "pools.p = { nodes = 1, price = '1/s' }
        faults.f = { at = '25m', effect = 'preempt' }
        workloads.w = { duration = '30m', setup = '1m', checkpoint = { every = '10m', save = '1m', restore = '2m' } }",
    )
}

#[test]
fn only_the_work_since_the_last_save_is_lost() {
    // Setup 1, work 10, save 1, work 10, save 1, work 2 and lost; then setup 1, restore 2, work 10.
    let expected = [
        ("makespan_s", 2280.0),
        ("cost_useful", 1800.0),
        ("cost_lost", 120.0),
        ("cost_overhead", 360.0),
    ];
    interrupted().figures().are(&expected);
}

#[test]
fn a_save_on_notice_counts_only_if_it_ends_in_time() {
    let warned =
        interrupted().with("workloads.w.checkpoint={ every = 'default', on_notice = true }");
    // 24 minutes of work are saved by 26, when the node goes; then setup 1, restore 2, work 6.
    warned
        .with("pools.p.preemption.notice=1m")
        .figures()
        .are(&[("makespan_s", 2100.0), ("cost_lost", 0.0)]);
    warned
        .with("pools.p.preemption.notice=59s")
        .figures()
        .are(&[("makespan_s", 1559.0 + 1860.0), ("cost_lost", 1440.0)]);
}

#[test]
fn checkpoints_count_work_and_not_time() {
    // At double speed a piece takes 5 minutes: setup 1, three pieces and two saves.
    interrupted()
        .with("pools.p.speed=2")
        .figures()
        .are(&[("makespan_s", 1080.0), ("cost_overhead", 180.0)]);
}
