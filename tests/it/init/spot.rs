//! Capacity traces, prices and lifetimes.

use super::{Drafted, init_from};
use crate::support::{Sandbox, shared_data};

/// The share of the samples that are lost by each hour.
fn shares_lost<const N: usize>(drafted: &Drafted, hours: [f64; N]) -> [f64; N] {
    let samples = drafted.sandbox.read("s-lifetimes.csv");
    let seconds: Vec<f64> = samples.lines().skip(1).map(|line| line.parse().unwrap()).collect();
    hours.map(|hour| {
        seconds.iter().filter(|life| **life <= hour * 3_600.0).count() as f64 / seconds.len() as f64
    })
}

#[test]
fn a_stopped_vm_counts_as_alive_until_it_was_stopped() {
    // 4/5 survive hour 1. The VM stopped at hour 2 was still at risk then, so 3/4 of those survive
    // it; then 1/2; then 0.
    let drafted = Drafted::from(&[(
        "vms.csv",
        "Lifetime (hours);Preempted\n2;no\n1;yes\n2;yes\n3;yes\n4,5;yes\n",
    )]);
    assert_eq!(shares_lost(&drafted, [0.9, 1.0, 2.0, 3.0, 4.5]), [0.0, 0.2, 0.4, 0.7, 1.0]);
}

#[test]
fn vms_that_outlive_the_data_go_at_its_mean_rate() {
    // One loss in 4 hours watched; half are alive at hour 3, and 1/e of those 4 hours later.
    let drafted = Drafted::from(&[("vms.csv", "lifetime_s,preempted\n3600,1\n10800,0\n")]);
    assert_eq!(shares_lost(&drafted, [3.0, 7.0]), [0.5, 0.8161]);
    drafted.warns(&["50.0% of VMs outlive"]);
}

#[test]
#[ignore = "needs the shared data"]
fn googles_lifetimes_give_the_reference_shares() {
    let sandbox = Sandbox::new();
    let output = sandbox
        .poolsim(&format!("init --from {} --out s.toml", shared_data("spot/gcp-lifetimes.csv")));
    let drafted = Drafted::checked(sandbox, output);
    assert_eq!(shares_lost(&drafted, [1.0, 3.0, 12.0, 23.0]), [0.1493, 0.2323, 0.3175, 0.3822]);
    assert!(drafted.text.contains("1442 VMs, 725 of them censored"));
}

#[test]
fn lifetimes_that_say_nothing_or_have_nowhere_to_go_are_refused() {
    init_from(&[("vms.csv", "lifetime_s,preempted\n60,0\n")])
        .1
        .refused(&["no VM here was preempted"]);
    init_from(&[("vms.csv", "zone,lifetime_s\na,60\n")]).1.refused(&["preempted"]);
    init_from(&[("vms.csv", "lifetime_s,preempted\n60,1\n70,\n")]).1.refused(&["vms.csv:3"]);
    let (sandbox, _) = init_from(&[("vms.csv", "lifetime_s,preempted\n60,1\n")]);
    sandbox.poolsim("init --from vms.csv").refused(&["--out"]);
    std::fs::remove_file(sandbox.path("s.toml")).unwrap();
    sandbox.poolsim("init --from vms.csv --out s.toml").refused(&["s-lifetimes.csv", "--force"]);
}

const TRACE: &str = r#"{"metadata": {"gap_seconds": 3600}, "data": [8, 8, 0, 4]}"#;

#[test]
fn a_trace_sizes_the_pool_and_a_second_one_is_a_variant() {
    // Five nodes on average run 30 tasks an hour.
    Drafted::from(&[("east.json", TRACE), ("west.json", TRACE)]).has(
        "pools.spot = { nodes = 8, preemption.trace = 'east.json' }
         workloads.work.arrivals = '15/h'
         variants.west.pools.spot.preemption.trace = 'west.json'",
    );
}

#[test]
fn a_task_that_spot_could_never_finish_falls_back() {
    let drafted = Drafted::from(&[("trace.json", TRACE), ("jobs.csv", "task,run_s\nlong,36000\n")]);
    drafted.has("workloads.history.failure.fallback.pools = ['dedicated']");
}

#[test]
fn one_series_of_prices_is_picked_and_the_choice_is_stated() {
    let price = |zone, hour| {
        format!(
            r#"{{"Timestamp": "2025-01-06T0{hour}:00:00Z", "AvailabilityZone": "{zone}", "InstanceType": "m5.large",
                 "ProductDescription": "Linux/UNIX", "SpotPrice": "0.04"}}"#
        )
    };
    let prices = format!(r#"{{"SpotPriceHistory": [{}, {}]}}"#, price("b", 1), price("a", 1));
    let drafted = Drafted::from(&[("prices.json", &prices)]);
    drafted
        .has("pools.spot.price = { file = 'prices.json', zone = 'a', type = 'm5.large' }")
        .warns(&["2 series"]);
}

#[test]
fn a_history_gets_no_more_nodes_than_the_trace_offers() {
    // Twenty tasks at once on eight nodes need three slots a node.
    let jobs = format!("run_s\n{}", "60\n".repeat(20));
    let drafted = Drafted::from(&[("trace.json", TRACE), ("jobs.csv", &jobs)]);
    drafted.has("pools.spot = { nodes = 8, slots = 3 }");
    assert!(
        drafted.text.contains("# assumed: so that these nodes hold the history's 20 slots"),
        "{}",
        drafted.text
    );
}

#[test]
fn two_prices_at_one_time_are_reported() {
    let drafted = Drafted::from(&[("p.csv", "time_s,price\n0,0.2\n0,0.5\n600,0.2\n")]);
    assert!(drafted.stderr.contains("two prices or more at one time"), "{}", drafted.stderr);
}
