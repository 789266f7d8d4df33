use super::{Scenario, Tweak, scenario};

/// Money is in node minutes.
fn busy_pool(fault: &str) -> Scenario {
    scenario(&format!(
        "horizon = '1h'
        pools.p = {{ nodes = 4, price = '1/m' }}
        workloads.w = {{ in_flight = 20, duration = '10m' }}
        faults.f = {{ {fault} }}"
    ))
}

#[test]
fn a_wave_takes_its_share_with_the_pools_notice_and_outage() {
    let wave = busy_pool("at = '12m', nodes = '50%', effect = 'preempt'")
        .with("pools.p.preemption={ notice = '3m', outage = '5m' }");
    wave.figures().are(&[("preemptions", 2.0), ("cost_lost", 10.0), ("cost", 230.0)]);
    busy_pool("every = '25m', nodes = 3, effect = 'preempt'")
        .figures()
        .are(&[("preemptions", 6.0)]);
}

#[test]
fn an_unusable_node_loses_its_tasks_and_is_billed_until_it_recovers() {
    let figures = busy_pool("at = '15m', nodes = 1, effect = 'unusable', lasts = '25m'").figures();
    figures.are(&[
        ("lost_node_fault", 1.0),
        ("cost_broken", 25.0),
        ("cost", 240.0),
        ("tasks_succeeded", 21.0),
    ]);
}

#[test]
fn only_new_attempts_hang_and_a_timeout_ends_them() {
    let hanging = busy_pool("at = '5m', nodes = 1, effect = 'hang_tasks'");
    hanging.figures().are(&[("tasks_succeeded", 19.0), ("cost_lost", 50.0)]);
    hanging.with("workloads.w.timeout=20m").figures().are(&[("lost_timeout", 2.0)]);
}

#[test]
fn launches_wait_unbilled_while_there_is_no_capacity() {
    let shortage =
        busy_pool("at = '5m', effect = 'no_capacity', lasts = '25m'").with("pools.p.max_tasks=1");
    shortage.figures().are(&[("cost", 160.0), ("tasks_succeeded", 16.0)]);
}

#[test]
fn a_boot_fault_strikes_nodes_that_start_ready_and_a_return_fault_does_not() {
    let on_boot =
        busy_pool("on = 'boot', chance = '25%', effect = 'unusable'").with("replications=1000");
    on_boot.figures().agrees("cost_broken", 60.0);
    let on_return =
        busy_pool("on = 'return', effect = 'unusable'").with("pools.p.preemption.lifetime=40m");
    on_return.figures().are(&[("cost_broken", 80.0)]);
    on_return.with("pools.p.preemption.then=replace").figures().are(&[("cost_broken", 0.0)]);
}

#[test]
fn each_health_action_does_what_it_says() {
    let sick = busy_pool("at = '10m', nodes = 1, effect = 'fail_tasks', after = '1m'")
        .with("pools.p={ boot = '7m', health.after_failures = 3 }");
    // The third failure is at 13 minutes, by when a fourth attempt has begun.
    let healed = [
        ("lost_node_fault", 3.0),
        ("lost_health_check", 1.0),
        ("cost_boot", 7.0),
        ("tasks_succeeded", 23.0),
    ];
    sick.with("pools.p.billing.minimum=1h").figures().are(&healed).are(&[("cost", 300.0)]);
    sick.with("pools.p={ billing.minimum = '1h', health.action = 'reboot' }")
        .figures()
        .are(&healed)
        .are(&[("cost", 240.0)]);
    sick.with("pools.p.health.action=exclude")
        .figures()
        .are(&[("lost_node_fault", 4.0), ("cost_broken", 46.0)]);
}

#[test]
fn max_share_limits_the_nodes_under_action() {
    let all_dead = busy_pool("at = '0s', effect = 'unusable'")
        .with("pools.p={ boot = '5m', health.unusable_for = '1m' }");
    all_dead.figures().are(&[("cost_broken", 4.0)]);
    all_dead
        .with("pools.p.health.max_share=1%")
        .figures()
        .are(&[("cost_broken", 1.0 + 6.0 + 11.0 + 16.0)]);
}

#[test]
fn tasks_and_money_add_up_when_the_mechanisms_combine() {
    let figures = scenario(
        "horizon = '12h'
        [pools.p]
        nodes = 6
        slots = 4
        memory = '4GB'
        price = '1/h'
        boot = '2m'
        billing.increment = '10m'
        preemption = { rate = '30%/h', outage = '10m', notice = '30s' }
        health.after_failures = 4
        [faults.f]
        on = 'return'
        chance = '50%'
        effect = 'fail_tasks'
        [workloads.w]
        arrivals = '20/h'
        tasks = 6
        duration = 'exponential(8m)'
        setup = '10s'
        failure = { retries = 1, then = 'terminate' }
        processes.main = { base = '800MB', spike = '1GB', spike_lasts = '5s', spike_every = '20m' }
        [monitors.m]
        workload = 'w'
        wait_for = ['running']
        interval = '1m'",
    )
    .figures();
    let sum = |prefix: &str, parts: &[&str]| {
        parts.iter().map(|part| figures.mean(&format!("{prefix}{part}"))).sum()
    };
    for metric in [
        "lost_preempted",
        "lost_node_fault",
        "lost_health_check",
        "lost_oom",
        "lost_cancelled",
        "monitor_missed",
    ] {
        assert!(figures.mean(metric) > 0.0, "{metric}");
    }
    figures.are(&[
        ("tasks_submitted", sum("tasks_", &["succeeded", "failed", "cancelled", "unfinished"])),
        (
            "cost",
            sum("cost_", &["useful", "lost", "overhead", "idle", "boot", "broken", "rounding"]),
        ),
        ("cost", figures.mean("node_hours") + figures.mean("cost_rounding")),
    ]);
}
