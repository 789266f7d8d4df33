//! What Karpenter v1.14 removes and replaces, by the rules of its source.

use super::{Case, SIZES, Tweak, example, final_price};

const BRIEF: &str = "duration = '5m'";

#[test]
fn a_node_is_replaced_by_a_cheaper_one() {
    let case = Case::new(SIZES);
    let oversized = case.karpenter(&[(1, ""), (7, BRIEF)]);
    assert_eq!(final_price(&oversized), 10.0);
    // The new node is up before the old one drains.
    oversized.figures().are(&[("lost_evicted", 1.0), ("nodes_peak", 2.0), ("wait_mean_s", 31.0)]);
    for remedy in [
        "autoscalers.k.consolidation=when_empty",
        "workloads.w0.evictable=false",
        "autoscalers.k.budget=0",
        "autoscalers.k.consolidate_after=3h",
    ] {
        assert_eq!(final_price(&oversized.with(remedy)), 40.0, "{remedy}");
    }
}

#[test]
fn spot_replaces_spot_only_behind_the_gate_and_with_fifteen_cheaper_types() {
    let spot = |case: &Case, gate| {
        let settings = format!("pools.p.purchase=spot; autoscalers.k.spot_to_spot={gate}");
        final_price(&case.karpenter(&[(1, ""), (7, BRIEF)]).with(&settings))
    };
    let with_more = |count| {
        Case::new(
            &(0..count).fold(SIZES.to_owned(), |text, n| text + &format!("s{n},2,8GiB,10,5\n")),
        )
    };
    assert_eq!(spot(&with_more(12), true), 15.0);
    assert_eq!(spot(&with_more(13), true), 4.0);
    assert_eq!(spot(&with_more(13), false), 15.0);
}

#[test]
fn a_node_whose_work_fits_on_the_others_is_deleted() {
    let case = Case::new(SIZES);
    let pair = case.karpenter(&[(5, ""), (3, BRIEF), (3, "at = '1m'")]);
    assert_eq!(final_price(&pair), 40.0);
    pair.figures().are(&[
        ("workloads.w2.lost_evicted", 1.0),
        ("lost_evicted", 1.0),
        ("nodes_peak", 2.0),
    ]);
}

#[test]
fn the_search_for_several_nodes_ends_at_a_prefix_that_fails() {
    let case = Case::new(SIZES);
    let three = case.karpenter(&[
        (3, ""),
        (3, "at = '1m'"),
        (2, "at = '2m'"),
        (2, "at = '2m', duration = '5m'"),
    ]);
    // One L would hold all three for 40.
    assert_eq!(final_price(&three), 20.0 + 20.0 + 10.0);
}

#[test]
fn several_nodes_are_joined_if_the_budget_allows() {
    let case = Case::new(&SIZES.replace("40,15", "35,15"));
    let two = case.karpenter(&[(4, ""), (4, "at = '1m'")]);
    assert_eq!(final_price(&two), 35.0);
    assert_eq!(final_price(&two.with("autoscalers.k.budget=10%")), 40.0);
}

#[test]
fn an_on_demand_node_goes_back_to_spot() {
    let case = Case::new(SIZES);
    let short = case
        .karpenter(&[(4, "")])
        .with("pools.p.purchase=spot,on_demand; faults.f={ at = '0s', effect = 'shortage' }");
    assert_eq!(final_price(&short), 20.0);
    assert_eq!(final_price(&short.with("faults.f.lasts=10m")), 7.0);
}

#[test]
fn the_default_budget_slows_the_removal_of_empty_nodes() {
    let case = Case::new(SIZES);
    let nodes = |count, from, until| {
        let emptied = case.karpenter(&[(8, "duration = '569s'")]).with(
            "autoscalers.k.budget=default; autoscalers.k.consolidation=when_empty; autoscalers.k.consolidate_after=5m",
        );
        emptied
            .with(&format!("workloads.w0.tasks={count}; warmup={from}s; horizon={until}s"))
            .figures()
            .mean("nodes_mean")
            .round()
    };
    assert_eq!([nodes(11, 914, 915), nodes(11, 925, 926), nodes(10, 925, 926)], [11.0, 9.0, 9.0]);
}

#[test]
fn never_keeps_even_empty_nodes() {
    let case = Case::new(SIZES);
    let done = case.karpenter(&[(2, BRIEF)]);
    assert_eq!(final_price(&done), 0.0);
    assert_eq!(final_price(&done.with("autoscalers.k.consolidation=never")), 10.0);
}

#[test]
fn an_expired_node_is_drained_but_protected_work_finishes() {
    let case = Case::new(SIZES);
    let expiring =
        case.karpenter(&[(2, "duration = '50m'")]).with("autoscalers.k.expire_after=45m");
    expiring.figures().are(&[("lost_evicted", 2.0), ("tasks_succeeded", 0.0)]);
    let protected = expiring.with("workloads.w0.evictable=false");
    protected.figures().are(&[("lost_evicted", 0.0), ("tasks_succeeded", 1.0)]);
    assert_eq!(final_price(&protected), 0.0);
}

#[test]
fn a_node_opens_again_if_its_replacement_does_not_come_up() {
    let case = Case::new(SIZES);
    let stuck = case
        .karpenter(&[(1, ""), (7, BRIEF)])
        .with("faults.f={ on = 'boot', effect = 'unusable', types = ['S'] }");
    stuck.figures().are(&[("lost_evicted", 0.0), ("attempts", 2.0)]);
}

#[test]
fn in_the_example_evictions_far_outnumber_preemptions_and_cost_more_than_they_save() {
    let [base, protected] =
        ["base", "do-not-disrupt"].map(|it| example("consolidation-kills-jobs", it).figures());
    assert!(base.mean("lost_evicted") > 4.0 * base.mean("lost_preempted"));
    assert!(protected.are(&[("lost_evicted", 0.0)]).mean("cost") < base.mean("cost"));
}
