//! What bounds the work that a scenario can do, as far as its settings alone tell.

use indexmap::IndexSet;

use crate::scenario::Scenario;
use crate::scenario::spec::{Destination, Pool};

/// The most nodes that a pool's capacity trace ever offers.
pub(crate) fn most_offered(pool: &Pool) -> Option<u32> {
    let capacity = pool.preemption.trace.as_ref()?;
    let most = capacity.trace.ticks.iter().map(|tick| tick.1).max()?;
    // Rounded as the model does.
    Some((f64::from(most) * capacity.scale + 1e-9) as u32)
}

/// The table of the autoscaler that sets a pool's target, and the most that it may ask for.
pub(crate) fn autoscaler(scenario: &Scenario, pool: usize) -> Option<(String, Option<u32>)> {
    let (autoscaler, sized) = scenario.autoscaler_of(pool)?;
    Some((format!("autoscalers.{}", autoscaler.name), sized.max))
}

/// The settings that bound how many tasks of these workloads run at once, each as a phrase.
pub(super) fn size_settings(scenario: &Scenario, workloads: &[usize]) -> Vec<String> {
    let mut settings = IndexSet::new();
    for workload in workloads.iter().map(|&index| &scenario.workloads[index]) {
        settings.extend(
            workload.max_parallel.map(|_| format!("`workloads.{}.max_parallel`", workload.name)),
        );
        for stage in &workload.stages {
            match &stage.destination {
                Destination::Pools(pools) => {
                    settings.extend(pools.iter().flat_map(|&pool| of_pool(scenario, pool)))
                }
                Destination::Runners(fleet) => settings.extend(of_fleet(scenario, *fleet)),
            }
        }
    }
    settings.into_iter().collect()
}

/// A fleet's nodes matter only if they have no room for more runners than its `max`.
fn of_fleet(scenario: &Scenario, fleet: usize) -> Vec<String> {
    let fleet = &scenario.runners[fleet];
    let room = |&index: &usize| {
        let pool = &scenario.pools[index];
        let asked = autoscaler(scenario, index).map_or(pool.nodes, |(_, most)| most.unwrap_or(0));
        let pods = u64::from(pool.room().times_it_holds(fleet.pod));
        u64::from(asked.min(most_offered(pool).unwrap_or(asked))) * pods
    };
    let is_cramped = fleet.pools.iter().map(room).sum::<u64>() <= u64::from(fleet.max);
    let nodes = fleet.pools.iter().filter(|_| is_cramped).flat_map(|&pool| of_pool(scenario, pool));
    [format!("`runners.{}.max`", fleet.name)].into_iter().chain(nodes).collect()
}

fn of_pool(scenario: &Scenario, index: usize) -> Vec<String> {
    let pool = &scenario.pools[index];
    let key = |name: &str| format!("`pools.{}.{name}`", pool.name);
    let (count, asked) = match autoscaler(scenario, index) {
        None => (key("nodes"), pool.nodes),
        Some((table, Some(most))) => (format!("`{table}.max`"), most),
        Some((table, None)) => (format!("the targets of `{table}`"), 0),
    };
    let offered = most_offered(pool);
    let count = offered.is_none_or(|offered| asked < offered).then_some(count);
    count
        .into_iter()
        .chain(offered.map(|_| key("preemption.trace_scale")))
        .chain([key("slots")])
        .collect()
}
