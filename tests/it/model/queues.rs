use super::{Scenario, Tweak, scenario};

/// About `tasks` Poisson arrivals in each of 12 replications, after a warm-up.
fn queue(nodes: u32, per_second: f64, duration: &str, tasks: f64) -> Scenario {
    let seconds = (tasks / per_second).round();
    scenario(&format!(
        "replications = 12
        warmup = '{}s'
        pools.p.nodes = {nodes}
        workloads.w = {{ arrivals = '{per_second}/s', until = '{seconds}s', duration = '{duration}' }}",
        seconds / 50.0
    ))
}

#[test]
fn many_servers_agree_with_erlang_c() {
    for (nodes, rate, wait) in [(2, 1.5, 1.285_714), (10, 8.0, 0.204_590), (50, 45.0, 0.072_773)] {
        queue(nodes, rate, "exponential(1s)", 3e5).figures().agrees("wait_mean_s", wait);
    }
}

#[test]
fn a_hundred_servers_agree_with_erlang_c_in_mean_and_tail() {
    // 21.694% of tasks wait, for an exponential time of mean 30 s.
    let p95 = 30.0 * (0.216_940_f64 / 0.05).ln();
    queue(100, 0.3, "exponential(300s)", 1e6)
        .figures()
        .agrees("wait_mean_s", 6.508_21)
        .agrees("wait_p95_s", p95);
}

#[test]
fn one_server_agrees_with_pollaczek_and_khinchine() {
    for (duration, wait) in [("1s", 2.0), ("uniform(0s, 2s)", 2.666_667), ("exponential(1s)", 4.0)]
    {
        queue(1, 0.8, duration, 1e5).figures().agrees("wait_mean_s", wait);
    }
}

#[test]
fn a_server_that_breaks_down_and_resumes_agrees_with_the_closed_form() {
    for (life, outage, turnaround) in [(10, 1, 2.646_465), (20, 4, 4.666_667)] {
        let breakdowns = format!(
            "pools.p.preemption={{ lifetime = 'exponential({life}s)', outage = 'exponential({outage}s)' }}"
        );
        let queue = queue(1, 0.5, "exponential(1s)", 1e5)
            .with(&breakdowns)
            .with("workloads.w.checkpoint.every=0s");
        queue.figures().agrees("turnaround_mean_s", turnaround).are(&[("cost_lost", 0.0)]);
    }
}

#[test]
fn restarts_under_preemption_agree_with_a_simulation_made_apart() {
    let preemption =
        "pools.p.preemption={ lifetime = 'exponential(1h)', outage = 'exponential(5m)' }";
    queue(100, 960.0 / 3600.0, "exponential(300s)", 1e6)
        .with(preemption)
        .figures()
        .agrees("wait_mean_s", 42.4);
}
