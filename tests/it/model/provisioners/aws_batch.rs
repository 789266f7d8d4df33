use super::{Case, SIZES, Scenario, Tweak, final_price};

fn batch(case: &Case, work: &str) -> Scenario {
    case.open(&format!(
        "horizon = '2h'
        pools.p = {{ catalog = 'c.csv', purchase = 'on_demand', boot = '2m' }}
        autoscalers.b.kind = 'aws_batch'
        workloads.w = {{ duration = '9h', {work} }}"
    ))
}

/// An m4.large reports 7,985 MiB, of which Batch holds back 32 (the AWS Batch user guide).
#[test]
fn a_job_of_eight_gibibytes_needs_more_than_a_type_of_eight() {
    let case = Case::new("type,slots,memory,price\nm4.large,2,8GiB,1\nm4.xlarge,4,16GiB,3\n");
    let price = |work, types| {
        final_price(
            &batch(&case, work).with(&format!("pools.p.reserved=ecs; pools.p.types={types}")),
        )
    };
    assert_eq!(price("memory = '8192MiB'", "m4"), 3.0);
    assert_eq!(price("memory = '3900MiB', tasks = 2", "m4.large"), 1.0);
    assert_eq!(price("memory = '4096MiB', tasks = 2", "m4.large"), 2.0);
}

#[test]
fn it_looks_every_minute_and_removes_idle_nodes() {
    let case = Case::new(SIZES);
    // It launches at 1m, the job runs from 3m to 12m30s, and the look at 15m finds 2m of idleness.
    let brief = batch(&case, "at = '20s'").with("workloads.w.duration=570s");
    brief.figures().are(&[("wait_mean_s", 160.0), ("node_hours", 14.0 / 60.0)]);
    assert_eq!(final_price(&brief.with("autoscalers.b.min_slots=3")), 20.0);
}

#[test]
fn one_small_job_keeps_a_large_node() {
    let case = Case::new(SIZES);
    let mixed =
        batch(&case, "evictable = true").with("workloads.big={ slots = 7, duration = '5m' }");
    assert_eq!(final_price(&mixed), 40.0);
}

#[test]
fn best_fit_waits_for_its_type_and_the_others_move_on() {
    let case = Case::new(SIZES);
    let short = batch(&case, "slots = 2")
        .with("faults.f={ at = '0s', effect = 'no_capacity', types = ['S'], lasts = '30m' }");
    short.figures().are(&[("wait_mean_s", 32.0 * 60.0)]);
    let progressive = short.with("autoscalers.b.strategy=best_fit_progressive");
    progressive.figures().are(&[("wait_mean_s", 120.0)]);
    assert_eq!(final_price(&progressive), 20.0);
}

#[test]
fn one_node_may_pass_the_limit_but_under_on_demand_best_fit() {
    let case = Case::new(SIZES);
    let limited = batch(&case, "slots = 4, tasks = 9").with("autoscalers.b.max_slots=10");
    limited.figures().are(&[("attempts", 2.0)]);
    limited.with("autoscalers.b.strategy=best_fit_progressive").figures().are(&[("attempts", 3.0)]);
    limited.with("pools.p.purchase=spot").figures().are(&[("attempts", 3.0)]);
}

#[test]
fn work_spills_to_the_next_environment_at_the_limit_and_not_in_a_shortage() {
    let case = Case::new(SIZES);
    let two = batch(&case, "slots = 8, tasks = 3").with(
        "pools.p.purchase=spot; pools.q={ slots = 8 }; autoscalers.b.strategy=capacity; autoscalers.b.max_slots={ p = 24 }",
    );
    two.with("autoscalers.b.max_slots.p=16")
        .figures()
        .are(&[("pools.p.attempts", 2.0), ("pools.q.attempts", 1.0)]);
    two.with("faults.f={ at = '0s', effect = 'shortage', pools = ['p'] }")
        .figures()
        .are(&[("attempts", 0.0)]);
}
