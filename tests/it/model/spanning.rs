use super::{Tweak, example, refuses, replaying, scenario};
use crate::support::{Sandbox, shared_data};

#[test]
fn a_task_takes_all_its_nodes_at_once() {
    let pairs = scenario(
        "pools.p = { nodes = 3, slots = 2, price = '1/s' }\nworkloads.w = { tasks = 2, nodes = 2, slots = 2, duration = '10s' }",
    );
    pairs.figures().are(&[("makespan_s", 20.0), ("cost_useful", 40.0), ("cost_idle", 20.0)]);
    pairs.with("workloads.w.nodes=any; workloads.w.slots=3").figures().are(&[("makespan_s", 10.0)]);
    refuses(&pairs, "workloads.w.nodes=4", &["4 nodes at once", "pools.p.nodes"]);
    refuses(&pairs, "workloads.w.nodes=any; workloads.w.slots=7", &["4 nodes at once"]);
    refuses(&pairs, "workloads.w.nodes=all", &["recorded"]);
}

#[test]
fn recorded_nodes_split_the_totals_and_round_up() {
    let sandbox = Sandbox::new();
    let history = replaying(
        &sandbox,
        "run_s,slots,nodes\n10,10,4\n",
        "pools.p = { nodes = 4, slots = 3, price = '3/s' }\nworkloads.w.nodes = 'recorded'",
    );
    history.figures().are(&[("cost_useful", 120.0)]);
    refuses(&history, "workloads.w.nodes=default", &["recorded"]);
}

#[test]
fn the_loss_of_any_node_loses_the_attempt() {
    for nodes in [2.0_f64, 8.0, 32.0] {
        let life = 16.0 * 3600.0 / nodes;
        scenario(&format!(
            "replications = 3000
            pools.p = {{ nodes = {nodes}, preemption.lifetime = 'exponential(16h)' }}
            workloads.w = {{ nodes = {nodes}, duration = '1h' }}"
        ))
        .figures()
        .agrees("makespan_s", life * (3600.0 / life).exp_m1());
    }
}

#[test]
fn an_autoscaler_orders_the_whole_set_and_the_first_nodes_wait_on_the_bill() {
    for kind in ["queue", "cluster_autoscaler"] {
        let figures = scenario(&format!(
            "pools.p = {{ slots = 8, price = '1/s', boot = 'uniform(1m, 5m)' }}
            autoscalers.a = {{ kind = '{kind}', max = 10 }}
            workloads.w = {{ nodes = 4, slots = 2, duration = '10m' }}"
        ))
        .figures();
        figures.are(&[("nodes_peak", 4.0), ("tasks_succeeded", 1.0), ("cost_useful", 600.0)]);
        assert!(figures.mean("cost_idle") > 1800.0);
    }
}

#[test]
fn an_autoscaler_keeps_a_set_together_and_orders_no_part_of_one() {
    let settings = [
        "kind = 'queue', removal = 'requeue'",
        "kind = 'cluster_autoscaler', unneeded_for = '1m', delay_after_add = '0s'",
    ];
    for autoscaler in settings {
        let wide = scenario(&format!(
            "pools = {{ small.slots = 8, large = {{ slots = 8, boot = 'uniform(1m, 12m)' }} }}
            autoscalers.a = {{ {autoscaler}, max = {{ small = 3, large = 10 }} }}
            workloads.w = {{ nodes = 4, slots = 2, duration = '1h' }}"
        ));
        let figures = wide.figures();
        figures.are(&[
            ("pools.small.nodes_peak", 0.0),
            ("pools.large.nodes_peak", 4.0),
            ("attempts", 1.0),
        ]);
        assert!(figures.mean("wait_max_s") <= 12.0 * 60.0);
        let spread =
            wide.with("workloads.w={ nodes = 'any', slots = 30, pools = ['large'] }").figures();
        spread.are(&[("nodes_peak", 4.0), ("attempts", 1.0)]);
    }
}

#[test]
fn in_the_training_example_spot_stops_paying_near_16_nodes_unless_it_saves() {
    let cost = |variant, nodes: u32| {
        let sized = example("distributed-training", variant)
            .with(&format!("workloads.train.nodes={nodes}"));
        sized.with("replications=100").figures().mean("cost")
    };
    // Spot pays while (e^x - 1) / x is under the ratio of the prices, 3.14, where x is 0.12 for
    // each node.
    assert!(cost("base", 12) < cost("dedicated", 12) && cost("base", 20) > cost("dedicated", 20));
    assert!(cost("every-40m", 20) < cost("dedicated", 20) / 2.0);
}

/// On four nodes: `b` cannot start before 100 s, and leaves one node over.
const QUEUE: &str = "task,submit_s,run_s,slots,limit_s
a,0,100,2,100
b,1,10,3,10
c,2,500,1,500
d,3,500,1,500
e,4,50,1,96
";

#[test]
fn backfill_lets_pass_only_what_does_not_delay_the_head() {
    let sandbox = Sandbox::new();
    let total_wait = |table: &str, policy: &str| {
        let history = replaying(&sandbox, table, "pools.p.nodes = 4\nworkloads.w.nodes = 'any'");
        5.0 * history.with(&format!("scheduler.policy={policy}")).figures().mean("wait_mean_s")
    };
    // `c` takes the node that is over, `e` ends in time, and `d` follows `b`.
    assert_eq!(total_wait(QUEUE, "backfill"), 99.0 + 107.0);
    // By its estimate `e` would now end too late, though in truth it would not.
    assert_eq!(total_wait(&QUEUE.replace(",96", ",97"), "backfill"), 99.0 + 107.0 + 106.0);
    assert_eq!(total_wait(QUEUE, "fifo"), 99.0 + 98.0 + 107.0 + 106.0);
    assert_eq!(total_wait(QUEUE, "first_fit"), 501.0 + 96.0);
}

#[test]
fn a_wide_task_that_starves_gets_a_warning_that_names_backfill() {
    let stream = scenario(
        "pools.p.nodes = 4
        workloads.small = { arrivals = 'every 1m', count = 100, duration = '150s' }
        workloads.wide = { at = '5m', nodes = 4, duration = '1h' }",
    );
    assert!(stream.figures().warns("backfill"));
    let cured = stream.with("scheduler.policy=backfill").figures();
    assert!(!cured.warns("backfill") && cured.mean("workloads.wide.wait_max_s") <= 150.0);
}

#[test]
fn a_task_that_fits_no_node_may_stay_in_the_queue() {
    let large = scenario(
        "horizon = '1h'\nscheduler.unfit = 'queue'\npools.p.nodes = 1\nworkloads.w = { slots = 2, duration = '1s' }",
    );
    large.figures().are(&[("tasks_unfinished", 1.0), ("wait_max_s", 3600.0)]);
    refuses(&large, "scheduler.unfit=refuse", &["fits no node"]);
}

#[test]
#[ignore = "reads the shared data"]
fn backfill_gives_the_listed_waits_on_the_nasa_log() {
    let sandbox = Sandbox::new();
    let plain = sandbox
        .poolsim(&format!("import {}", shared_data("swf/NASA-iPSC-1993-3.1-cln.swf.gz")))
        .ok()
        .stdout;
    let submit =
        plain.lines().next().unwrap().split(',').position(|name| name == "submit_s").unwrap();
    let compress = |line: &str| {
        let cell = |(index, cell): (usize, &str)| match cell.parse::<u64>() {
            Ok(time) if index == submit => (2 * time / 3).to_string(),
            _ => cell.to_owned(),
        };
        line.split(',').enumerate().map(cell).collect::<Vec<_>>().join(",") + "\n"
    };
    for (table, total) in
        [(plain.clone(), 73_468.0), (plain.lines().map(compress).collect(), 74_925_916.0)]
    {
        for pool in ["nodes = 128", "nodes = 16, slots = 8"] {
            let rest = format!(
                "scheduler.policy = 'backfill'\npools.p = {{ {pool} }}\nworkloads.w.nodes = 'any'"
            );
            replaying(&sandbox, &table, &rest).figures().are(&[("wait_mean_s", total / 18_066.0)]);
        }
    }
}
