//! Warnings about tables that are each valid, but together are likely a mistake.

use super::bounds::most_nodes;
use super::table::Table;
use crate::scenario::spec::{Arrivals, Scenario, Trigger, Venue};

pub(super) fn give(scenario: &Scenario, top: &Table) {
    let mut warn = |warning| top.context.warn(warning);
    about_empty_pools(scenario, top, &mut warn);
    about_timing(scenario, &mut warn);
}

fn about_empty_pools(scenario: &Scenario, top: &Table, warn: &mut impl FnMut(String)) {
    let is_empty: Vec<bool> = most_nodes(scenario).into_iter().map(|most| most == Some(0)).collect();
    // A pool that a variant made by misspelling another's name has no `nodes` either.
    for (table, _) in top.named("pools").iter().zip(&is_empty).filter(|(table, empty)| **empty && !table.has("nodes")) {
        warn(format!("{} never has a node: give it `nodes` or an autoscaler, or check its name", table.path));
    }
    for workload in &scenario.workloads {
        let is_stranded = workload.stages.iter().any(|stage| {
            let pools = match &stage.venue {
                Venue::Pools(pools) => pools,
                Venue::Runners(runners) => &scenario.runners[*runners].pools,
            };
            let timed_fallback = stage.failure.fallback.iter().filter(|fallback| fallback.after.is_some());
            pools.iter().chain(timed_fallback.flat_map(|fallback| &fallback.pools)).all(|pool| is_empty[*pool])
        });
        if is_stranded {
            let name = &workload.name;
            warn(format!("workloads.{name} can run only on pools that never have a node: raise their `nodes`"));
        }
    }
}

fn about_timing(scenario: &Scenario, warn: &mut impl FnMut(String)) {
    let is_too_late = |time| scenario.horizon.is_some_and(|horizon| time >= horizon);
    for workload in &scenario.workloads {
        let name = &workload.name;
        let last_arrival = match workload.arrivals {
            Arrivals::AtOnce => Some(workload.at),
            _ => workload.until,
        };
        if is_too_late(workload.at) {
            warn(format!("workloads.{name} begins when the run is over: lower its `at`, or raise `horizon`"));
        } else if last_arrival.is_some_and(|time| time < scenario.warmup) {
            warn(format!("all of workloads.{name} arrives during the warmup, so none of it counts: lower `warmup`"));
        }
    }
    for fault in &scenario.faults {
        if matches!(fault.trigger, Trigger::At { time, .. } if is_too_late(time)) {
            warn(format!("faults.{} strikes when the run is over: lower its `at`, or raise `horizon`", fault.name));
        }
    }
}
