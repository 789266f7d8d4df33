use super::{Scenario, Tweak, scenario};

/// Money is in node minutes.
fn cluster() -> Scenario {
    scenario(
        "horizon = '2h'
        pools.p = { slots = 4, price = '1/m', boot = '3m' }
        workloads.w = { tasks = 6, duration = '30m' }
        autoscalers.a = { kind = 'cluster_autoscaler', max = 5 }",
    )
}

#[test]
fn it_adds_nodes_once_for_pending_tasks_and_removes_them_when_unneeded() {
    cluster().figures().are(&[("nodes_peak", 2.0), ("wait_mean_s", 180.0), ("cost", 2.0 * 43.0)]);
    cluster()
        .with("autoscalers.a.lag=1m")
        .figures()
        .are(&[("nodes_peak", 2.0), ("wait_mean_s", 240.0)]);
    cluster().with("autoscalers.a.min=1").figures().are(&[("cost", 43.0 + 120.0)]);
    cluster().with("autoscalers.a.delay_after_add=1h").figures().are(&[("cost", 2.0 * 60.0)]);
}

#[test]
fn with_no_capacity_it_backs_off_and_tries_the_next_pool() {
    let short = cluster().with("faults.f={ at = '0s', effect = 'no_capacity', pools = ['p'] }");
    // It hears of the shortage after 30 s, and orders from the other pool at its next scan.
    short.with("pools.q={ slots = 4, boot = '1m' }").figures().are(&[("wait_mean_s", 100.0)]);
    // An outage is no shortage:
    // the nodes are back after 2 minutes and a boot, and the tasks start over.
    let wave = "faults.f={ at = '10m', effect = 'preempt' }; pools.p.preemption.outage=2m";
    cluster().with(wave).figures().are(&[("makespan_s", 45.0 * 60.0)]);
    let short = short.with("autoscalers.a.shortage_seen_after=never");
    // It gives up at 15 minutes, and orders from the other pool at its next scan.
    short
        .with("pools.q={ slots = 4, boot = '1m' }")
        .figures()
        .are(&[("wait_mean_s", 970.0), ("pools.q.attempts", 6.0)]);
    // Tries begin at 0, 20 and 45 minutes. Capacity returns at 36, during the second back-off.
    short.with("faults.f.lasts=36m").figures().are(&[("wait_mean_s", 48.0 * 60.0)]);
}

#[test]
fn only_evictable_runners_let_a_little_used_node_be_drained() {
    let spread_thin = cluster().with(
        "pools.p.nodes=2; runners.r={ controller = 'scale-set', max = 2 }; workloads.w={ tasks = 2, runners = 'r' }; horizon=25m",
    );
    spread_thin.figures().are(&[("lost_evicted", 0.0), ("nodes_mean", 2.0)]);
    let evictable = spread_thin.with("runners.r.evictable=true").figures();
    evictable.are(&[
        ("lost_evicted", 1.0),
        ("runners.r.lost_with_node", 1.0),
        ("lost_scale_down", 0.0),
    ]);
}

#[test]
fn the_expander_chooses_the_pool() {
    // Six tasks of one slot take 2 nodes of `p` for 2/m, 3 of `snug` for 3/m, or 1 of `cheap` for
    // 1.5/m.
    let choice = cluster().with(
        "pools.snug={ slots = 2, price = '1/m' }; pools.cheap={ slots = 16, price = '1.5/m' }",
    );
    for (expander, pool, nodes) in
        [("order", "p", 2.0), ("least_waste", "snug", 3.0), ("price", "cheap", 1.0)]
    {
        let figures = choice.with(&format!("autoscalers.a.expander={expander}")).figures();
        figures.are(&[(&format!("pools.{pool}.attempts"), 6.0), ("nodes_peak", nodes)]);
    }
}

#[test]
fn max_slots_caps_pools_together_or_each() {
    for kind in ["queue", "cluster_autoscaler"] {
        let peaks = |caps: &str| {
            let figures = scenario(&format!(
                "pools = {{ big.slots = 8, small.slots = 2 }}
                workloads.w = {{ tasks = 100, duration = '30m' }}
                autoscalers.a = {{ kind = '{kind}', {caps} }}"
            ))
            .figures();
            ["big", "small"].map(|pool| figures.mean(&format!("pools.{pool}.nodes_peak")))
        };
        assert_eq!(peaks("max_slots = 21"), [2.0, 2.0]);
        assert_eq!(peaks("max_slots = 21, max = { big = 1 }"), [1.0, 6.0]);
        assert_eq!(peaks("max_slots = 20, min = { small = 3 }"), [1.0, 6.0]);
        assert_eq!(peaks("max_slots = { big = 24, small = 9 }"), [3.0, 4.0]);
    }
}
