//! What ten times as much costs.

use crate::{best_of, scenario};

/// An undersized pool, with all of its work waiting from the start.
fn backlog(kind: &str, times: u32) -> String {
    let pool = match kind {
        "queue" | "cluster_autoscaler" => "slots = 16, memory = '64Gi'",
        _ => "catalog = 'aws', types = 'm6i.*'",
    };
    format!(
        "pools.p = {{ {pool}, boot = '3m' }}
        autoscalers.a = {{ kind = '{kind}', max_slots = 320{} }}
        workloads.w = {{ tasks = {}, duration = 'lognormal(10m, 1h)', slots = 'uniform(1, 8)', memory = 'lognormal(4GB, 16GB)' }}",
        if pool.starts_with("slots") { ", max = 20" } else { "" },
        2_000 * times
    )
}

fn runners(controller: &str, times: u32) -> String {
    format!(
        "horizon = '2d'
        pools.p = {{ slots = 16, boot = 'uniform(2m, 4m)', preemption = {{ rate = '5%/h', then = 'replace' }} }}
        autoscalers.a = {{ kind = 'cluster_autoscaler', max = {} }}
        runners.r = {{ controller = '{controller}', max = {}, slots = 2 }}
        workloads.w = {{ arrivals = '{}/h', tasks = 10, duration = 'lognormal(10m, 40m)', runners = 'r' }}",
        50 * times,
        400 * times,
        60 * times
    )
}

/// Each with a workload and an autoscaler of its own.
fn pools(times: u32) -> String {
    let one = |index| {
        format!(
            "pools.p{index}.slots = 4
            autoscalers.a{index} = {{ kind = 'queue', pools = 'p{index}', max = 10 }}
            workloads.w{index} = {{ pools = 'p{index}', arrivals = '300/h', duration = 'exponential(5m)' }}\n"
        )
    };
    format!("horizon = '1d'\n{}", (0..10 * times).map(one).collect::<String>())
}

fn backfill(times: u32) -> String {
    format!(
        "scheduler.policy = 'backfill'
        pools.p.nodes = 128
        workloads.w = {{ arrivals = '36/h', count = {}, nodes = 'uniform(1, 32)', duration = 'exponential(10m)' }}",
        20_000 * times
    )
}

/// The same number of tasks, with a thousand times as many running at once.
fn contention(times: u32) -> String {
    format!(
        "pools.p = {{ nodes = 1, slots = 100000 }}
        workloads.w = {{ in_flight = {}, count = 200000, duration = 'exponential(5m)', contention = 0.001 }}",
        10 * times.pow(3)
    )
}

pub(crate) fn ten_times() {
    let print = |name: &str, text: &dyn Fn(u32) -> String| {
        let [small, large] = best_of(2, [1, 10].map(|times| scenario(&text(times))));
        println!("  {name:<32} {small:.4} CPU s, and then {:4.1} times that", large / small);
    };
    for kind in ["queue", "cluster_autoscaler", "karpenter", "aws_batch", "per_task"] {
        print(&format!("the backlog, {kind}"), &|times| backlog(kind, times));
    }
    for controller in ["arc-0.20", "arc-0.22", "arc-0.23", "scale-set"] {
        print(&format!("the runners, {controller}"), &|times| runners(controller, times));
    }
    print("the pools", &pools);
    print("the jobs, under backfill", &backfill);
    print("10 in contention, then 10,000", &contention);
}
