use super::{Tweak, replaying, scenario};
use crate::support::Sandbox;

const FOUR: &str = "pools.p = { nodes = 1, slots = 4, price = '4/s' }
    workloads.w = { tasks = 4, duration = '100s', contention = 0.25 }";

#[test]
fn running_attempts_slow_each_other() {
    scenario(FOUR).figures().are(&[("makespan_s", 200.0), ("cost_useful", 800.0)]);
    scenario(FOUR).with("pools.p.slots=2").figures().are(&[("makespan_s", 300.0)]);
}

#[test]
fn the_pace_changes_as_attempts_come_and_go() {
    // Alone at 1/2 for 10 s, the first does 5 of its 10.
    // Both then do 5 at 1/3, and the second its last 5 at 1/2.
    scenario(
        "pools.p.nodes = 2\nworkloads.w = { arrivals = 'every 10s', count = 2, duration = '10s', contention = 1 }",
    )
    .figures()
    .are(&[("makespan_s", 35.0), ("turnaround_mean_s", 25.0)]);
}

#[test]
fn a_timeout_goes_by_the_real_clock_and_a_checkpoint_by_the_work() {
    // By 150 s each has done 75 and saved 60. The other 40 take 80 s.
    scenario(FOUR)
        .with("workloads.w.timeout=150s; workloads.w.checkpoint.every=30s; workloads.w.failure.retries=1")
        .figures()
        .are(&[("lost_timeout", 4.0), ("makespan_s", 230.0), ("cost_lost", 120.0)]);
}

#[test]
fn a_row_holds_the_work_that_it_did_beside_the_others() {
    // Two rows that overlapped for 90 s at 1/3 each held 30 s of work, which alone takes 60 s.
    let sandbox = Sandbox::new();
    let table = "submit_s,start_s,run_s,staging_s\n0,0,60,30\n0,0,60,30\n";
    let history = replaying(&sandbox, table, "pools.p.nodes = 2\nworkloads.w.contention = 1");
    history.figures().are(&[("makespan_s", 90.0)]);
    history.with("pools.p.nodes=1").figures().are(&[("makespan_s", 120.0)]);
}
