use super::{Case, SIZES, Scenario, Tweak};

fn per_task(case: &Case) -> Scenario {
    case.open(
        "pools.p = { catalog = 'c.csv', purchase = 'on_demand', boot = '6m' }
        autoscalers.v.kind = 'per_task'
        workloads.w = { tasks = 4, duration = '54m' }",
    )
}

#[test]
fn each_task_pays_for_its_own_node_and_boot() {
    let case = Case::new(SIZES);
    per_task(&case).figures().are(&[("nodes_peak", 4.0), ("cost", 40.0), ("cost_boot", 4.0)]);
    per_task(&case)
        .with("autoscalers.v.delay=30s")
        .figures()
        .are(&[("wait_mean_s", 390.0), ("cost", 40.0)]);
    per_task(&case)
        .with("autoscalers.v.max=2")
        .figures()
        .are(&[("makespan_s", 7_200.0), ("cost", 40.0)]);
    per_task(&case).with("autoscalers.v.max_slots=5").figures().are(&[("makespan_s", 7_200.0)]);
}

#[test]
fn a_small_task_never_takes_the_node_of_a_large_one() {
    let case = Case::new(SIZES);
    let mixed = per_task(&case)
        .with("workloads.big={ slots = 8, duration = '54m' }; pools.p.boot=uniform(1m, 9m)");
    let figures = mixed.with("replications=20").figures();
    figures.are(&[("nodes_peak", 5.0), ("cost", figures.mean("cost_boot") + 0.9 * (40.0 + 40.0))]);
}

#[test]
fn a_reused_node_takes_one_task_at_a_time_until_it_is_idle() {
    let case = Case::new(SIZES);
    let reused = per_task(&case).with("autoscalers.v.reuse=true; autoscalers.v.max=1; horizon=5h");
    reused.figures().are(&[
        ("makespan_s", (6.0 + 4.0 * 54.0) * 60.0),
        ("node_hours", (6.0 + 4.0 * 54.0 + 5.0) / 60.0),
    ]);
}

#[test]
fn a_launch_with_no_capacity_is_tried_again() {
    let case = Case::new(SIZES);
    let short = per_task(&case)
        .with("pools.p.purchase=spot; faults.f={ at = '0s', effect = 'shortage', lasts = '100s' }");
    short.figures().are(&[("wait_mean_s", 120.0 + 360.0)]);
    short
        .with("pools.p.purchase=spot,on_demand")
        .figures()
        .are(&[("wait_mean_s", 360.0), ("cost", 40.0)]);
}
