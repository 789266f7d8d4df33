//! Prices, preemption, capacity and faults, by offering.

use super::{Case, Scenario, Tweak, example, final_price};

const ZONES: &str = "type,slots,memory,price,spot_price,zone
    m.a,4,16GiB,10,4,east\nm.a,4,16GiB,10,4,west\nc.a,4,8GiB,10,5,east\nc.a,4,8GiB,10,5,west\n";

/// Two nodes in each zone.
fn four_nodes(case: &Case) -> Scenario {
    case.open("horizon = '2h'\npools.p = { catalog = 'c.csv', types = 'm.a', nodes = 4 }")
}

#[test]
fn a_catalog_of_one_type_equals_the_plain_pool() {
    let case = Case::new(ZONES);
    case.folder.write("capacity.csv", "time_s,count\n0,9\n2000,2\n3000,9\n7000,9\n");
    for autoscaler in
        ["queue', max = 6", "cluster_autoscaler', max = 6", "karpenter'", "aws_batch'", "per_task'"]
    {
        // Karpenter hides an interrupted offering, so to it a second zone is more than the plain
        // pool has.
        let zones = if autoscaler == "karpenter'" { "east" } else { "*" };
        let text = |shape: &str| {
            format!(
                "horizon = '8h'
                autoscalers.a = {{ kind = '{autoscaler} }}
                workloads.w = {{ arrivals = '30/h', duration = 'exponential(20m)', memory = '3GiB' }}
                [pools.p]\n{shape}\nnodes = 3\nboot = 'uniform(1m, 3m)'
                preemption = {{ rate = '20%/h', notice = '1m', trace = 'capacity.csv' }}"
            )
        };
        let plain = case.open(&text("slots = 4\nmemory = '16GiB'\nprice = '4/h'")).figures();
        let listed = case
            .open(&text(&format!("catalog = 'c.csv'\ntypes = 'm.a'\nzones = '{zones}'")))
            .figures();
        assert!(plain.mean("lost_preempted") > 0.0);
        listed.are(
            &["cost", "cost_idle", "wait_mean_s", "lost_preempted"]
                .map(|metric| (metric, plain.mean(metric))),
        );
    }
}

#[test]
fn what_is_reserved_is_billed_and_idle() {
    let pool = "pools.p = { nodes = 1, slots = 4, price = '4/h', reserved = { slots = 1 }, boot = '1h', cold_start = true }";
    let figures = Case::new("")
        .open(&format!("{pool}\nworkloads.w = {{ tasks = 6, duration = '1h' }}"))
        .figures();
    figures.are(&[("cost", 12.0), ("cost_boot", 4.0), ("cost_useful", 6.0), ("cost_idle", 2.0)]);
}

#[test]
fn a_shortage_takes_its_zone_and_the_nodes_come_back_in_another() {
    let case = Case::new(ZONES);
    let short =
        four_nodes(&case).with("faults.f={ at = '10m', effect = 'shortage', zones = ['east'] }");
    short.figures().are(&[("preemptions", 2.0), ("nodes_mean", 4.0)]);
    let everywhere = short.with("faults.f.zones=default; faults.f.lasts=1h");
    everywhere.figures().are(&[("preemptions", 4.0), ("nodes_mean", 2.0)]);
    let with_fallback = everywhere.with("pools.p.purchase=spot,on_demand");
    assert_eq!(final_price(&with_fallback), 40.0);
    with_fallback
        .with("faults.again={ every = '20m', effect = 'preempt' }")
        .figures()
        .are(&[("preemptions", 4.0)]);
}

#[test]
fn each_group_is_struck_on_a_schedule_of_its_own() {
    let case = Case::new(ZONES);
    let struck = four_nodes(&case).with(
        "horizon=200h; replications=20; faults.f={ every = 'exponential(1h)', effect = 'shortage', lasts = '1h' }",
    );
    // A group is free if no strike fell in the last hour, which has the chance 1/e.
    let free = (-1.0_f64).exp();
    struck.figures().agrees("nodes_mean", 4.0 * free);
    struck.with("faults.f.per=family").figures().agrees("nodes_mean", 4.0 * free);
    struck
        .with("faults.f.per=zone")
        .figures()
        .agrees("nodes_mean", 4.0 * (1.0 - (1.0 - free).powi(2)));
}

#[test]
fn a_capacity_trace_may_be_by_zone_in_either_layout() {
    let case = Case::new(ZONES);
    case.folder.write("wide.csv", "time_s,east,west\n0,2,2\n3600,0,3\n7200,0,3\n");
    case.folder.write(
        "long.csv",
        "time_s,zone,count\n0,east,2\n0,west,2\n3600,east,0\n3600,west,3\n7200,west,3\n",
    );
    for file in ["wide.csv", "long.csv"] {
        let path = case.folder.path(file).display().to_string();
        let traced = four_nodes(&case)
            .with(&format!("pools.p.preemption={{ trace = '{path}', trace_start = '0s' }}"));
        traced.figures().are(&[("preemptions", 2.0), ("node_hours", 4.0 + 3.0)]);
    }
}

#[test]
fn each_offering_has_its_own_rate_of_preemption() {
    let case = Case::new(
        "type,slots,memory,price,zone,preemption\nm.a,4,16GiB,10,east,50%/h\nm.a,4,16GiB,10,west,0%/h\n",
    );
    four_nodes(&case)
        .with("horizon=200h; replications=10")
        .figures()
        .agrees("preemptions", 2.0 * 200.0 * 2.0_f64.ln());
}

#[test]
fn each_offering_follows_its_own_prices_and_a_launch_takes_the_cheapest_then() {
    let case = Case::new(ZONES);
    case.folder.write(
        "prices.csv",
        "time_s,zone,type,price\n0,east,m.a,1\n1800,east,m.a,3\n0,west,m.a,2\n",
    );
    let priced = format!("pools.p.price.file={}", case.folder.path("prices.csv").display());
    four_nodes(&case)
        .with(&priced)
        .figures()
        .are(&[("cost", 2.0 * (0.5 + 1.5 * 3.0) + 2.0 * 2.0 * 2.0)]);
    let launched_at =
        |at| final_price(&case.karpenter(&[(4, at)]).with(&priced).with("pools.p.purchase=spot"));
    assert_eq!(["at = '0s'", "at = '40m'"].map(launched_at), [3.0, 2.0]);
}

#[test]
fn each_addition_to_the_mix_meets_more_deadlines() {
    let met = |variant| {
        example("instance-mix", variant)
            .with("horizon=7d; replications=4")
            .figures()
            .mean("deadline_met")
    };
    let [base, family, zone, both] = ["base", "second-family", "third-zone", "both"].map(met);
    assert!(
        base < family && base < zone && family.max(zone) < both,
        "{base} {family} {zone} {both}"
    );
}
