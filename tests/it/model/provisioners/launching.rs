//! What Karpenter v1.14 launches, by the rules of its source.

use super::{Case, SIZES, Scenario, Tweak, final_price};

fn unconsolidated(case: &Case, slots: &[u32]) -> Scenario {
    let tasks: Vec<_> = slots.iter().map(|slots| (*slots, "")).collect();
    case.karpenter(&tasks).with("autoscalers.k.consolidation=never")
}

#[test]
fn price_plays_no_part_in_packing() {
    assert_eq!(final_price(&unconsolidated(&Case::new(SIZES), &[1; 5])), 40.0);
}

#[test]
fn a_task_joins_the_claim_with_the_fewest() {
    // L{4, 3} and M{2, 1}. First fit would give L{4, 3, 1} and S{2}, at 50.
    assert_eq!(final_price(&unconsolidated(&Case::new(SIZES), &[4, 3, 2, 1])), 60.0);
}

#[test]
fn what_is_reserved_comes_off_each_node() {
    let case = Case::new(SIZES);
    assert_eq!(final_price(&unconsolidated(&case, &[4, 4])), 40.0);
    assert_eq!(
        final_price(&unconsolidated(&case, &[4, 4]).with("pools.p.reserved.slots=0.5")),
        80.0
    );
}

#[test]
fn a_limit_counts_nominal_slots() {
    let case = Case::new(SIZES);
    let limited = unconsolidated(&case, &[3; 4]).with("autoscalers.k.max_slots=10");
    limited.figures().are(&[("nodes_peak", 1.0), ("attempts", 2.0)]);
    assert_eq!(final_price(&limited), 40.0);
}

#[test]
fn what_a_limit_shuts_out_tries_the_next_pool() {
    let case = Case::new(SIZES);
    let catalog = case.folder.path("c.csv").display().to_string();
    let two = unconsolidated(&case, &[2; 3]).with(&format!(
        "pools.a={{ catalog = '{catalog}', boot = '30s' }}; autoscalers.k.pools=a,p; autoscalers.k.max_slots={{ a = 4 }}"
    ));
    assert_eq!(final_price(&two), 7.0 + 10.0);
}

#[test]
fn spot_goes_first_unless_on_demand_is_cheaper() {
    let case = Case::new(SIZES);
    let both = unconsolidated(&case, &[1]).with("pools.p.purchase=spot,on_demand");
    let without = |types| {
        both.with(&format!("faults.f={{ at = '0s', effect = 'shortage', types = {types} }}"))
    };
    assert_eq!(final_price(&both), 4.0);
    assert_eq!(final_price(&without("['S']")), 7.0);
    assert_eq!(final_price(&without("['S', 'M']")), 10.0);
    // One batch fails, and the next orders the on-demand node.
    without("['*']").figures().are(&[("wait_mean_s", 1.0 + 1.0 + 30.0)]);
}

#[test]
fn an_offering_that_was_short_stays_hidden_for_three_minutes() {
    let case = Case::new(SIZES);
    let short = "pools.p.purchase=spot; faults.f={ at = '0s', effect = 'shortage', lasts = '20s' }";
    // It is hidden at 1s. The task asks at 2s and every 10s from then.
    unconsolidated(&case, &[1]).with(short).figures().are(&[("wait_mean_s", 182.0 + 30.0)]);
}

#[test]
fn a_batch_closes_after_a_quiet_second_or_after_ten() {
    let case = Case::new(SIZES);
    let staggered =
        case.karpenter(&[(8, ""), (8, "at = '0.5s'"), (8, "at = '1.2s'"), (8, "at = '5s'")]);
    staggered.with("pools.p.boot=0s").figures().are(&[
        ("workloads.w0.wait_mean_s", 2.2),
        ("workloads.w1.wait_mean_s", 1.7),
        ("workloads.w2.wait_mean_s", 1.0),
        ("workloads.w3.wait_mean_s", 1.0),
    ]);
    let steady = case.karpenter(&[(8, ""), (8, "arrivals = 'every 0.5s', count = 40")]);
    steady.with("pools.p.boot=0s").figures().are(&[("workloads.w0.wait_mean_s", 10.0)]);
}

#[test]
fn booting_nodes_count() {
    let case = Case::new(SIZES);
    case.karpenter(&[(3, ""), (1, "at = '10s'")])
        .figures()
        .are(&[("nodes_peak", 1.0), ("attempts", 2.0)]);
}

#[test]
fn strategies_weigh_price_against_interruptions() {
    let case = Case::new(
        "type,slots,memory,price,spot_price,preemption
        risky,2,8GiB,10,1,1%/10000d\ncalm,2,8GiB,10,3,0%/h\nroomy,4,16GiB,20,2,0%/h\n",
    );
    let price = |strategy| {
        final_price(
            &unconsolidated(&case, &[1])
                .with(&format!("pools.p.purchase=spot; autoscalers.k.strategy={strategy}")),
        )
    };
    assert_eq!(["lowest_price", "price_capacity", "capacity"].map(price), [1.0, 2.0, 3.0]);
}

#[test]
fn a_notice_drains_the_node_and_brings_its_replacement() {
    let case = Case::new(SIZES);
    let warned = unconsolidated(&case, &[2])
        .with("pools.p.purchase=spot; pools.p.preemption.notice=2m; faults.f={ at = '10m', effect = 'preempt' }");
    // Evicted at the notice, it waits for a batch and a boot. Spot S is hidden then.
    warned.figures().are(&[
        ("lost_preempted", 1.0),
        ("preemptions", 1.0),
        ("wait_mean_s", 2.0 * 31.0),
    ]);
    assert_eq!(final_price(&warned), 7.0);
    // Protected, it runs until the node is taken, and by then the next is up.
    warned
        .with("workloads.w0.evictable=false")
        .figures()
        .are(&[("lost_preempted", 1.0), ("wait_mean_s", 31.0)]);
}

#[test]
fn a_node_that_never_registers_is_deleted_after_a_quarter_of_an_hour() {
    let case = Case::new(SIZES);
    let broken = unconsolidated(&case, &[2])
        .with("faults.f={ on = 'boot', effect = 'unusable' }; horizon=20m");
    broken.figures().are(&[("nodes_peak", 1.0), ("node_hours", (20.0 * 60.0 - 2.0) / 3_600.0)]);
}

#[test]
fn runner_pods_get_nodes_too() {
    Case::new(SIZES)
        .open(
            "pools.p = { catalog = 'c.csv', purchase = 'on_demand', boot = '30s' }
            autoscalers.k.kind = 'karpenter'
            runners.r = { controller = 'scale-set', max = 9, slots = 2 }
            workloads.w = { tasks = 4, runners = 'r', duration = '10m' }",
        )
        .figures()
        .are(&[("tasks_succeeded", 4.0), ("nodes_peak", 1.0)]);
}

#[test]
fn a_task_that_spans_nodes_gets_its_whole_set_in_one_pool() {
    let case = Case::new(SIZES);
    for kind in ["karpenter", "aws_batch", "per_task"] {
        // The pool `small` may have two nodes, which hold neither task.
        for (shape, nodes) in [("nodes = 4, slots = 2", 4.0), ("nodes = 'any', slots = 24", 3.0)] {
            let figures = case
                .open(&format!(
                    "pools.small = {{ catalog = 'c.csv', types = 'S', purchase = 'on_demand' }}
                    pools.p = {{ catalog = 'c.csv', purchase = 'on_demand', boot = 'uniform(1m, 20m)' }}
                    autoscalers.a = {{ kind = '{kind}', max_slots = {{ small = 4 }} }}
                    workloads.w = {{ {shape}, duration = '1h', evictable = true }}"
                ))
                .figures();
            figures.are(&[
                ("tasks_succeeded", 1.0),
                ("attempts", 1.0),
                ("nodes_peak", nodes),
                ("pools.small.cost", 0.0),
            ]);
        }
    }
}

#[test]
fn when_a_shortage_ends_the_whole_backlog_gets_nodes() {
    let case = Case::new(SIZES);
    let short = case
        .karpenter(&[(8, "tasks = 50")])
        .with("faults.f={ at = '0s', effect = 'no_capacity', lasts = '20s' }");
    short.figures().are(&[("wait_max_s", 183.0 + 30.0), ("nodes_peak", 50.0)]);
    let batch = short.with("autoscalers.k={ kind = 'aws_batch', budget = 'default' }");
    batch.figures().are(&[("wait_max_s", 60.0 + 30.0), ("nodes_peak", 50.0)]);
}
