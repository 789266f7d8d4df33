//! The autoscale formula that advice writes.

use crate::scenario::spec::{Pool, ScalingRule};
use crate::scenario::{Edit, KeyPath, Scenario};
use crate::units::Span;

/// Azure's samples come about this late.
const USUAL_LAG: Span = Span::MINUTE;

/// The pool that a formula would size. An Azure pool is a spot half and a dedicated one, so a
/// scenario with more has none.
pub(crate) fn pool_to_scale(scenario: &Scenario) -> Option<&Pool> {
    let spot = scenario.spot_pools().count();
    if spot > 1 || scenario.pools.len() - spot > 1 {
        return None;
    }
    scenario.spot_pools().next().or(scenario.pools.first())
}

/// Sizes `pool` by its pending tasks, in the place of any other autoscaler.
pub(crate) fn follow_pending_tasks(
    scenario: &Scenario,
    pool: &Pool,
    tasks_a_node: f64,
    most_nodes: u64,
) -> Vec<Edit> {
    // Azure counts a preempted node towards the target.
    let (half, target, lost) = if pool.is_spot() {
        ("spot", "$TargetLowPriorityNodes", " + max(0, $PreemptedNodeCount.GetSample(1))")
    } else {
        ("dedicated", "$TargetDedicatedNodes", "")
    };
    let formula = format!(
        "tasks = max($PendingTasks.GetSample(1));\n\
         {target} = min(ceil(tasks / {tasks_a_node}){lost}, {most_nodes});\n\
         $NodeDeallocationOption = taskcompletion;\n"
    );
    let own =
        scenario.autoscalers.iter().find(|it| matches!(it.rule, ScalingRule::AzureFormula(_)));
    let table = KeyPath::autoscaler("batch");
    let mut edits = Vec::from_iter(scenario.autoscalers.iter().map(|it| Edit::unset(it.key())));
    edits.extend(scenario.pools.iter().map(|pool| Edit::unset(pool.key().at("nodes"))));
    edits.extend([
        Edit::advise(table.at(half), &pool.name),
        Edit::advise(table.at("formula"), formula),
        Edit::advise(table.at("interval"), "5m"),
        Edit::advise(table.at("kind"), "azure_formula"),
        Edit::advise(table.at("lag"), own.map_or(USUAL_LAG, |own| own.lag)),
    ]);
    edits
}
