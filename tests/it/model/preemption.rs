use super::{Scenario, Tweak, scenario};
use crate::support::Sandbox;

#[test]
fn a_rate_is_the_chance_of_a_loss_within_its_period() {
    let pool = scenario(
        "replications = 40\nhorizon = '1h'\npools.p = { nodes = 1000, preemption = { rate = '10%/h', outage = '2h' } }\nworkloads.w.duration = '1s'",
    );
    pool.figures().agrees("preemptions", 100.0);
    pool.with("pools.p.preemption.max_lifetime=59m").figures().are(&[("preemptions", 1000.0)]);
}

#[test]
fn a_warned_node_takes_no_new_task() {
    let warned = scenario(
        "pools.p = { nodes = 1, boot = '1m', preemption = { lifetime = '10m', notice = '2m', outage = '3m' } }
        workloads.w = { at = '9m', duration = '30s' }",
    );
    for then in ["return", "replace"] {
        warned
            .with(&format!("pools.p.preemption.then={then}"))
            .figures()
            .are(&[("wait_mean_s", 300.0), ("lost_preempted", 0.0)]);
    }
}

/// Three nodes, under a trace with ticks of 10 minutes.
fn traced(sandbox: &Sandbox, ticks: &str) -> Scenario {
    sandbox
        .write("trace.json", format!(r#"{{"metadata": {{"gap_seconds": 600}}, "data": {ticks}}}"#));
    scenario(&format!(
        "horizon = '1h'
        pools.p = {{ nodes = 3, preemption = {{ trace = '{}', trace_start = '0s' }} }}
        workloads.w.duration = '55m'",
        sandbox.path("trace.json").display()
    ))
}

#[test]
fn a_trace_caps_the_pool_wraps_round_and_takes_the_newest() {
    let sandbox = Sandbox::new();
    let pool = traced(&sandbox, "[1, 5, 2]");
    // Twice over 1, 3 and 2 nodes. The task is on the oldest, which is never taken.
    let expected = [("nodes_mean", 2.0), ("preemptions", 3.0), ("lost_preempted", 0.0)];
    pool.figures().are(&expected);
    pool.with("pools.p.preemption.notice=2m").figures().are(&expected);
    pool.with("pools.p.preemption.trace_scale=2").figures().are(&[("nodes_mean", 8.0 / 3.0)]);
    pool.with("pools.p.preemption.trace_start=15m; horizon=10m")
        .figures()
        .are(&[("nodes_mean", 2.5)]);
}

#[test]
fn a_trace_is_entered_at_any_tick_with_equal_chance() {
    let sandbox = Sandbox::new();
    let pool = traced(&sandbox, "[0, 0, 1, 3]")
        .with("pools.p.preemption.trace_start=random; horizon=5m; replications=3000");
    pool.figures().agrees("nodes_mean", 1.0);
}

#[test]
fn a_drop_in_a_trace_gives_its_notice_beforehand() {
    let sandbox = Sandbox::new();
    let pool = traced(&sandbox, "[1, 0, 1, 1, 1, 1, 1, 1]")
        .with("pools.p={ price = '1/m', preemption.notice = '2m' }; horizon=2h");
    // Warned at 8 minutes, it saves by 9 and works until 10. The other 47 minutes start at 20.
    let saving = pool.with("workloads.w.checkpoint={ on_notice = true, save = '1m' }");
    saving.figures().are(&[("makespan_s", 67.0 * 60.0), ("cost_lost", 1.0)]);
}
