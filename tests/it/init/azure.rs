//! Azure Batch pools and formula files.

use serde_json::json;

use super::{Drafted, JOBS, init_from};

const FORMULA: &str = "// \"up to\" '''three'''\r\n$TargetLowPriorityNodes = min(3, ceil($PendingTasks / 4));\r\n";

fn rest_pool() -> serde_json::Value {
    json!({
        "id": "render", "state": "active", "vmSize": "STANDARD_D4_V3", "taskSlotsPerNode": 4,
        "targetDedicatedNodes": 1, "targetLowPriorityNodes": 2, "enableAutoScale": true,
        "autoScaleFormula": FORMULA, "autoScaleEvaluationInterval": "PT5M",
        "taskSchedulingPolicy": {"nodeFillType": "pack"}, "mountConfiguration": null,
        "startTask": {"commandLine": "login --password hunter2"},
    })
}

#[test]
fn every_shape_of_a_pool_gives_the_same_scenario() {
    let mut cli = rest_pool();
    cli["autoScaleEvaluationInterval"] = json!("0:05:00");
    let arm = json!({"type": "Microsoft.Batch/batchAccounts/pools", "name": "account/render", "properties": {
        "vmSize": "Standard_D4_v3", "maxTasksPerNode": 4, "currentDedicatedNodes": 1, "currentLowPriorityNodes": 2,
        "scaleSettings": {"autoScale": {"formula": FORMULA, "evaluationInterval": "PT5M"}},
        "taskSchedulingPolicy": {"nodeFillType": "Pack"}, "startTask": {"commandLine": "hunter2"},
    }});
    let template = json!({"resources": [{"type": "Microsoft.Batch/batchAccounts", "name": "account"}, arm]});
    for shape in [rest_pool(), json!({"value": [rest_pool()]}), json!([cli]), arm, template] {
        let drafted = Drafted::from(&[("pool.json", &shape.to_string())]);
        drafted.has(&format!(
            "scheduler.placement = 'pack'
             pools = {{ dedicated = {{ nodes = 1, slots = 4 }}, spot = {{ nodes = 2, slots = 4 }} }}
             autoscalers.batch = {{ interval = '5m', spot = 'spot', formula = {} }}",
            json!(FORMULA.replace('\r', ""))
        ));
        assert!(drafted.text.ends_with("# - pool.json, pool render: startTask\n") && !drafted.text.contains("hunter2"));
    }
}

#[test]
fn each_pool_of_a_list_gets_its_own_work() {
    let fixed = json!({"id": "small", "vmSize": "a", "targetDedicatedNodes": 2, "enableAutoScale": false});
    Drafted::from(&[("pools.json", &json!([fixed, rest_pool()]).to_string()), ("jobs.csv", JOBS)]).has(
        "pools.small-dedicated = { nodes = 2, slots = 6 }
         workloads.history.pools = ['small-dedicated']
         workloads.render.pools = ['render-dedicated', 'render-spot']",
    );
}

#[test]
fn a_formula_gives_away_its_slots_its_start_and_its_size() {
    let formula = r#"maxTasksPerNode = 8; age = time() - time("2031-05-01T10:00:00Z");
        $TargetDedicatedNodes = age < TimeInterval_Zero ? 0 : min(5, ceil($PendingTasks / maxTasksPerNode))"#;
    // Half of 40 slots, at six tasks an hour each.
    Drafted::from(&[("f.txt", formula)]).has(
        "start_time = '2031-05-01T10:00:00Z'
         pools.dedicated = { nodes = 0, slots = 8 }
         autoscalers.batch.file = 'f.txt'
         workloads.work.arrivals = '120/h'",
    );
}

#[test]
fn a_formula_may_ask_for_more_nodes_than_can_be_counted() {
    let pool =
        json!({"vmSize": "a", "targetDedicatedNodes": 1, "autoScaleFormula": "$TargetDedicatedNodes = 99999999999"});
    let (sandbox, output) = init_from(&[("pool.json", &pool.to_string())]);
    output.ok();
    assert!(sandbox.read("s.toml").contains("\nnodes = 1 "));
}

#[test]
fn a_formula_beside_a_pools_own_is_a_variant() {
    let drafted =
        Drafted::from(&[("pool.json", &rest_pool().to_string()), ("new.formula", "$TargetDedicatedNodes = 9")]);
    let compared = drafted.sandbox.poolsim("compare s.toml --reps 1 --json").ok().json();
    assert_eq!(compared["points"][1]["metrics"]["pools.dedicated.nodes_peak"]["mean"], 9.0);
    assert!(drafted.stderr.contains("preempted nodes still count"));
}

#[test]
fn a_broken_pool_is_refused_with_its_key() {
    for (key, value, words) in [
        ("autoScaleFormula", "a = 1;\n$TargetDedicatedNodes = (", "pool.json, autoScaleFormula:2"),
        ("autoScaleEvaluationInterval", "PT1M", "5 minutes to 168 hours"),
        ("taskSlotsPerNode", "-2", "negative"),
    ] {
        let mut pool = rest_pool();
        pool[key] = json!(value);
        init_from(&[("pool.json", &pool.to_string())]).1.refused(&[key, words]);
    }
    init_from(&[("pool.json", &rest_pool().to_string()[..90])]).1.refused(&["cut off"]);
    init_from(&[("pools.json", &json!(vec![rest_pool(); 101]).to_string())]).1.refused(&["limit of 100"]);
}
