//! Azure Batch pools, as `az batch pool create --json-file` takes them.

use serde_json::{Value, json};

use super::vm_size_of;
use crate::platforms::apply::File;
use crate::scenario::Scenario;
use crate::scenario::spec::{Autoscaler, FormulaRule, Placement, Pool, Purchase};

/// With plain pools, whose size of VM is not known, the file is the formula alone.
pub(in crate::platforms) fn scaled_pool(
    scenario: &Scenario,
    autoscaler: &Autoscaler,
    rule: &FormulaRule,
) -> File {
    let name = &autoscaler.name;
    let pools = [rule.spot, rule.dedicated].into_iter().flatten().map(|pool| &scenario.pools[pool]);
    let Some(pool) = pools.into_iter().find(|pool| vm_size_of(pool).is_some()) else {
        return (format!("{name}.formula"), rule.formula.text().to_owned());
    };
    let interval = format!("PT{}S", autoscaler.interval.secs().round());
    let scaling = [
        ("enableAutoScale", json!(true)),
        ("autoScaleFormula", json!(rule.formula.text())),
        ("autoScaleEvaluationInterval", json!(interval)),
    ];
    file(scenario, name, pool, scaling)
}

pub(in crate::platforms) fn fixed_pools(scenario: &Scenario) -> impl Iterator<Item = File> {
    let pools = scenario.pools.iter().enumerate();
    let fixed = pools.filter(|(index, pool)| {
        scenario.autoscaler_of(*index).is_none() && vm_size_of(pool).is_some()
    });
    fixed.map(|(_, pool)| {
        let is_spot = pool.purchases().first() == Some(&Purchase::Spot);
        let target = if is_spot { "targetLowPriorityNodes" } else { "targetDedicatedNodes" };
        file(scenario, &pool.name, pool, [(target, json!(pool.nodes))])
    })
}

fn file<const N: usize>(
    scenario: &Scenario,
    id: &str,
    pool: &Pool,
    scaling: [(&str, Value); N],
) -> File {
    const NOTE: &str = "Add your virtualMachineConfiguration and startTask, then: az batch pool create --json-file";
    let fill = if scenario.scheduler.placement == Placement::Pack { "pack" } else { "spread" };
    let mut document = json!({
        "id": id,
        "vmSize": vm_size_of(pool),
        "taskSlotsPerNode": pool.room().slots.rounded_up(),
        "taskSchedulingPolicy": {"nodeFillType": fill},
    });
    for (key, value) in scaling {
        document[key] = value;
    }
    document["metadata"] = json!([{"name": "note", "value": NOTE}]);
    (format!("{id}-pool.json"), format!("{document:#}\n"))
}
