//! Warnings about tables that are each valid, but together are likely a mistake.

mod traps;

use indexmap::IndexSet;

use super::bounds::most_nodes;
use super::table::Table;
use crate::formats::Replay;
use crate::note::{Code, Note};
use crate::scenario::spec::{Arrivals, Destination, Scenario, Trigger, Workload};
use crate::units::Span;

pub(super) fn give(scenario: &Scenario, top: &Table) {
    let mut warn = |warning| top.context.warn(warning);
    about_empty_pools(scenario, top, &mut warn);
    about_timing(scenario, &mut warn);
    for (workload, table) in scenario.workloads.iter().zip(top.named("workloads")) {
        about_history(workload, &table, &mut warn);
    }
    about_idle_horizon(scenario, &mut warn);
    traps::find(scenario, &mut warn);
}

fn about_empty_pools(scenario: &Scenario, top: &Table, warn: &mut impl FnMut(Note)) {
    let is_empty: Vec<bool> =
        most_nodes(scenario).into_iter().map(|most| most == Some(0)).collect();
    // A pool that a variant made by misspelling another's name has no `nodes` either.
    for (table, _) in top
        .named("pools")
        .iter()
        .zip(&is_empty)
        .filter(|(table, empty)| **empty && !table.has("nodes"))
    {
        warn(
            Note::new(
                Code::PoolEmpty,
                format!(
                    "{} never has a node: give it `nodes` or an autoscaler, or check its name",
                    table.path
                ),
            )
            .about(&table.path),
        );
    }
    for workload in &scenario.workloads {
        let is_stranded = workload.stages.iter().any(|stage| {
            let pools = match &stage.destination {
                Destination::Pools(pools) => pools,
                Destination::Runners(runners) => &scenario.runners[*runners].pools,
            };
            let timed_fallback =
                stage.failure.fallback.iter().filter(|fallback| fallback.after.is_some());
            pools
                .iter()
                .chain(timed_fallback.flat_map(|fallback| &fallback.pools))
                .all(|pool| is_empty[*pool])
        });
        if is_stranded {
            let name = &workload.name;
            warn(Note::new(Code::WorkStranded, format!(
                "workloads.{name} can run only on pools that never have a node: raise their `nodes`"
            )).about(format!("workloads.{name}")));
        }
    }
}

fn about_timing(scenario: &Scenario, warn: &mut impl FnMut(Note)) {
    let is_too_late = |time| scenario.horizon.is_some_and(|horizon| time >= horizon);
    for workload in &scenario.workloads {
        let name = &workload.name;
        let last_arrival = match workload.arrivals {
            Arrivals::AtOnce => Some(workload.at),
            _ => workload.until,
        };
        if is_too_late(workload.at) {
            warn(Note::new(Code::AfterHorizon, format!(
                "workloads.{name} begins when the run is over: lower its `at`, or raise `horizon`"
            )).about(format!("workloads.{name}")));
        } else if last_arrival.is_some_and(|time| time < scenario.warmup) {
            warn(Note::new(Code::WithinWarmup, format!(
                "all of workloads.{name} arrives during the warmup, so none of it counts: lower `warmup`"
            )).about(format!("workloads.{name}")));
        }
    }
    for fault in &scenario.faults {
        if matches!(fault.trigger, Trigger::At { time, .. } if is_too_late(time)) {
            warn(Note::new(Code::AfterHorizon, format!(
                "faults.{} strikes when the run is over: lower its `at`, or raise `horizon`",
                fault.name
            )).about(format!("faults.{}", fault.name)));
        }
    }
}

/// Keys that a replayed history leaves without effect.
fn about_history(workload: &Workload, table: &Table, warn: &mut impl FnMut(Note)) {
    let Arrivals::Trace(trace) = &workload.arrivals else { return };
    let name = &workload.name;
    let rows = &trace.history.rows;
    if let Some(count) = workload.count.filter(|_| trace.repeats.is_none()) {
        let named: IndexSet<_> = rows.iter().filter_map(|row| row.workflow.as_deref()).collect();
        let workflows = named.len() + rows.iter().filter(|row| row.workflow.is_none()).count();
        let most = (workflows as f64 * trace.load).ceil();
        if count as f64 > most {
            warn(Note::new(Code::NoEffect, format!(
                "workloads.{name}.count has no effect, as the replay has at most {most} of the {count} workflows: \
                 for more work, raise `load`"
            )).about(format!("workloads.{name}.count")));
        }
    }
    // A scenario that poolsim saved has every default written out, so only another value counts as
    // set.
    let is_set = |key, defaults: &[&str]| {
        table
            .given(key)
            .is_some_and(|field| !field.node.scalar().is_some_and(|text| defaults.contains(&text)))
    };
    let unused = [
        ("slots", is_set("slots", &["1"]) && rows.iter().all(|row| row.slots.is_some())),
        ("memory", is_set("memory", &["0", "0B"]) && rows.iter().all(|row| row.memory.is_some())),
    ];
    for (key, _) in unused.into_iter().filter(|(_, is_unused)| *is_unused) {
        warn(Note::new(Code::NoEffect, format!(
            "workloads.{name}.{key} has no effect, as every row of the history has its own: \
             remove the key, or the history's column"
        )).about(format!("workloads.{name}.{key}")));
    }
}

/// Idle time after the last history is billed, and thins out every mean over time.
fn about_idle_horizon(scenario: &Scenario, warn: &mut impl FnMut(Note)) {
    let Some(horizon) = scenario.horizon else { return };
    let ends: Option<Vec<Span>> = scenario.workloads.iter().map(recorded_end).collect();
    if let Some(end) =
        ends.into_iter().flatten().max().filter(|end| end.secs() * 2.0 < horizon.secs())
    {
        warn(Note::new(Code::IdleHorizon, format!(
            "the history ends at {}, long before the `horizon` of {horizon}, and idle nodes are billed until then: \
             remove `horizon`, or give a longer history",
            end.rough()
        )).about("horizon"));
    }
}

/// When the history that a workload replays ended, as far as it tells.
fn recorded_end(workload: &Workload) -> Option<Span> {
    let Arrivals::Trace(trace) = &workload.arrivals else { return None };
    let ends = trace
        .history
        .rows
        .iter()
        .filter_map(|row| row.end())
        .chain(trace.history.recorded_makespan);
    ends.max()
        .filter(|_| trace.replay != Replay::Batch && trace.repeats.is_none())
        .map(|end| workload.at + end)
}
