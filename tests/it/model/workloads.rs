use super::{Scenario, Tweak, scenario};

fn roomy(workload: &str) -> Scenario {
    scenario(&format!(
        "pools.p = {{ nodes = 1, slots = 1000 }}\n[workloads.w]\nduration = '1m'\n{workload}"
    ))
}

#[test]
fn even_arrivals_start_at_once_and_stop_before_until() {
    let even = roomy("arrivals = 'every 10m'\nat = '5m'\nuntil = '65m'");
    even.figures().are(&[("workflows_submitted", 6.0), ("makespan_s", 56.0 * 60.0)]);
}

#[test]
fn scheduled_arrivals_follow_the_calendar() {
    let week = roomy("arrivals = { 'mon-fri 09:00-17:00' = '60/h', otherwise = '5/h' }")
        .with("replications=40");
    week.with("horizon=7d").figures().agrees("workflows_submitted", 40.0 * 60.0 + 128.0 * 5.0);
    week.with("horizon=1d; start_time=2025-01-10T16:00:00Z")
        .figures()
        .agrees("workflows_submitted", 60.0 + 23.0 * 5.0);
}

#[test]
fn in_flight_keeps_that_many_and_nothing_arrives_at_the_horizon() {
    roomy("in_flight = 3")
        .with("horizon=10m")
        .figures()
        .are(&[("tasks_submitted", 30.0), ("tasks_succeeded", 30.0)]);
}

#[test]
fn max_parallel_holds_tasks_back_and_that_counts_as_waiting() {
    roomy("tasks = 6\nmax_parallel = 2")
        .figures()
        .are(&[("makespan_s", 180.0), ("wait_mean_s", 60.0)]);
}

#[test]
fn needs_waits_for_the_whole_stage_and_needs_each_for_one_task() {
    let stages = |needs| {
        roomy(&format!(
            "stages.a = {{ tasks = 2, duration = 'uniform(0s, 60s)' }}\nstages.b = {{ {needs} = ['a'], tasks = 2, duration = 'uniform(0s, 60s)' }}"
        ))
    };
    // The greater of two uniforms has mean 2/3, and the greater of two sums of two has mean 37/30.
    stages("needs").with("replications=4000").figures().agrees("makespan_s", 80.0);
    stages("needs_each").with("replications=4000").figures().agrees("makespan_s", 74.0);
}

#[test]
fn deadlines_count_workflows_that_have_ended_or_are_due() {
    let four = roomy("count = 4\ndeadline = '2m'").with("pools.p.slots=1");
    four.figures().are(&[("deadline_met", 0.5)]);
    four.with("horizon=90s").figures().are(&[("deadline_met", 1.0)]);
    four.with("horizon=150s").figures().are(&[("deadline_met", 0.5)]);
}

#[test]
fn a_task_still_waiting_counts_with_its_wait_so_far() {
    let figures = roomy("tasks = 3").with("pools.p.slots=1; horizon=90s").figures();
    figures.are(&[("wait_mean_s", 50.0), ("tasks_unfinished", 2.0)]);
    assert!(figures.is_null("makespan_s") && figures.is_null("cost_per_success"));
}

#[test]
fn there_is_no_makespan_while_part_of_a_count_is_yet_to_arrive() {
    let ten = roomy("arrivals = 'every 1h'\ncount = 10");
    assert!(ten.with("horizon=210m").figures().is_null("makespan_s"));
    ten.with("horizon=10h").figures().are(&[("makespan_s", 9.0 * 3600.0 + 60.0)]);
}
