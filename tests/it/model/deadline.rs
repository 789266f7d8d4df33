use std::collections::HashMap;

use super::{Scenario, Tweak, scenario};
use crate::support::{Sandbox, shared_data};

fn job(trace: &str, policy: &str, work: &str, deadline: &str, boot: &str) -> Scenario {
    scenario(&format!(
        "[pools.spot]
        price = '0.9731/h'
        boot = '{boot}'
        billing.increment = '10m'
        preemption = {{ trace = '{trace}', trace_start = '0s' }}
        [pools.dedicated]
        price = '3.06/h'
        boot = '{boot}'
        billing.increment = '10m'
        [workloads.job]
        duration = '{work}'
        deadline = '{deadline}'
        checkpoint.every = '0s'
        [autoscalers.a]
        kind = 'deadline'
        policy = '{policy}'
        workload = 'job'
        spot = 'spot'
        dedicated = 'dedicated'"
    ))
}

#[test]
fn with_no_spot_greedy_waits_until_the_last_moment_and_uniform_progress_does_not() {
    let sandbox = Sandbox::new();
    sandbox.write("none.json", r#"{"metadata": {"gap_seconds": 600}, "data": [0, 0]}"#);
    let ends = |policy| {
        job(&sandbox.path("none.json").display().to_string(), policy, "1h", "3h", "10m")
            .figures()
            .mean("makespan_s")
            / 60.0
    };
    // Greedy moves with work and two changeovers left, at 100 minutes;
    // the other once it is behind, at 10.
    assert_eq!(["greedy", "uniform_progress"].map(ends), [170.0, 80.0]);
}

#[test]
#[ignore = "needs the shared data"]
fn both_policies_give_the_costs_of_their_authors_simulator() {
    let mut reader = csv::Reader::from_path(shared_data("oracles/deadline-costs.csv")).unwrap();
    let rows: Vec<HashMap<String, String>> = reader.deserialize().map(Result::unwrap).collect();
    assert_eq!(rows.len(), 224);
    for row in rows {
        let (trace, hours) =
            (shared_data(&format!("spot/aws-1-node-2022/{}", row["trace"])), |column: &str| {
                format!("{}h", row[column])
            });
        let job =
            job(&trace, &row["policy"], &hours("work_h"), &hours("deadline_h"), &hours("delay_h"));
        let figures = job
            .with(&format!("pools.spot.preemption.trace_start={}0m", row["start_tick"]))
            .figures();
        let cost = figures.are(&[("deadline_met", 1.0)]).mean("cost");
        assert!(
            (cost - row["cost_usd"].parse::<f64>().unwrap()).abs() < 1e-5,
            "{cost} for {row:?}"
        );
    }
}

#[test]
fn a_slow_dedicated_pool_and_a_setup_are_allowed_for() {
    let sandbox = Sandbox::new();
    sandbox.write("none.json", r#"{"metadata": {"gap_seconds": 600}, "data": [0, 0]}"#);
    let job = job(&sandbox.path("none.json").display().to_string(), "greedy", "2h", "10h", "0s");
    job.with("pools.dedicated.speed=0.5").figures().are(&[("makespan_s", 36_000.0)]);
    job.with("workloads.job.setup=30m").figures().are(&[("makespan_s", 34_200.0)]);
}
