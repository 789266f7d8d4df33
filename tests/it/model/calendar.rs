use super::{Scenario, Tweak, refuses, scenario};
use crate::support::Sandbox;

/// One job at 09:00 on a Wednesday, and one at 23:00.
fn day_and_night(sandbox: &Sandbox) -> Scenario {
    sandbox.write("day.csv", "submit,run_s\n2025-03-05T09:00:00Z,600\n");
    sandbox.write("night.csv", "submit,run_s\n2025-03-05T23:00:00Z,600\n");
    let [day, night] = ["day.csv", "night.csv"].map(|name| sandbox.path(name));
    scenario(&format!(
        "pools.p.nodes = 1\nworkloads.day.trace = {day:?}\nworkloads.night.trace = {night:?}"
    ))
}

const ALIGNED: &str = "workloads.day.align=calendar; workloads.night.align=calendar";

#[test]
fn aligned_histories_keep_their_dates() {
    let sandbox = Sandbox::new();
    let both = day_and_night(&sandbox);
    assert!(both.figures().are(&[("wait_max_s", 600.0)]).warns("align"));
    let aligned = both.with(ALIGNED);
    assert!(
        !aligned.figures().are(&[("wait_max_s", 0.0), ("makespan_s", 51_000.0)]).warns("align")
    );
    aligned.with("start_time=2025-03-05T08:00:00Z").figures().are(&[("makespan_s", 54_600.0)]);
    refuses(&aligned, "start_time=2025-03-05T10:00:00Z", &["workloads.day", "earlier"]);
    refuses(&aligned, "workloads.day.at=1h", &["own dates"]);
}

#[test]
fn a_schedule_meets_an_aligned_history_on_its_own_weekday() {
    let sandbox = Sandbox::new();
    sandbox.write("jobs.csv", "submit,run_s\n2025-03-05T07:00:00Z,60\n2025-03-05T09:00:00Z,60\n");
    let warm = scenario(&format!(
        "pools.p.nodes = 1
        runners.r = {{ controller = 'scale-set', max = 1, min = {{ 'wed 08:00-18:00' = 1, otherwise = 0 }} }}
        workloads.w.runners = 'r'
        workloads.w.trace = {:?}",
        sandbox.path("jobs.csv")
    ));
    let shifted = warm.figures();
    let aligned = warm.with("workloads.w.align=calendar").figures();
    assert!(shifted.warns("Wed 2025-03-05") && !aligned.warns("align"));
    assert!(shifted.mean("wait_p50_s") > 0.0);
    aligned.are(&[("wait_p50_s", 0.0)]);
}

#[test]
fn a_history_with_no_dates_cannot_be_aligned() {
    let sandbox = Sandbox::new();
    refuses(
        &super::replaying(&sandbox, "run_s\n1\n", "pools.p.nodes = 1"),
        "workloads.w.align=calendar",
        &["no dates"],
    );
}
