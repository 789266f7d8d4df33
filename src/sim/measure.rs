//! Reads each metric off a finished replication.

use crate::control::{Calls, ControllerContext, MonitorTally};
use crate::model::World;
use crate::scenario::{Measure, Metric, Scope};
use crate::units::Instant;

pub(super) fn values(
    metrics: &[Metric],
    world: &World<'_>,
    controllers: &ControllerContext,
) -> Vec<Option<f64>> {
    let mut values = Vec::with_capacity(metrics.len());
    for of_scope in metrics.chunk_by(|a, b| a.scope == b.scope) {
        let scope = of_scope[0].scope;
        let totals = world.accounts().totals(scope, world.now());
        values.extend(of_scope.iter().map(|metric| match metric.measure {
            Measure::Makespan if !is_whole(scope, world) => None,
            measure => {
                let elsewhere = || {
                    of_runners(scope, measure, world)
                        .or_else(|| of_controllers(scope, measure, controllers))
                };
                totals.figure(measure).or_else(elsewhere)
            }
        }));
    }
    values
}

/// Whether all of the scope's work arrived, in a run that was not stopped.
fn is_whole(scope: Scope, world: &World<'_>) -> bool {
    let mut workloads = match scope {
        Scope::Workload(workload) => workload..workload + 1,
        _ => 0..world.scenario().workloads.len(),
    };
    world.stopped().is_none() && !workloads.any(|workload| world.has_work_to_come(workload))
}

fn of_runners(scope: Scope, measure: Measure, world: &World<'_>) -> Option<f64> {
    let Scope::Runners(fleet) = scope else { return None };
    let fleet = &world.runners().fleets()[fleet];
    let end = world.now();
    let hours = (end - Instant::at(world.scenario().warmup)).hours();
    match measure {
        Measure::RunnersMean => (hours > 0.0).then(|| fleet.pods().hours(end) / hours),
        Measure::RunnersPeak => Some(fleet.pods().peak(end) as f64),
        Measure::RunnersIdleHours => Some(fleet.idle_pods().hours(end)),
        Measure::LostByRoute(route) => Some(fleet.lost_by(route) as f64),
        _ => None,
    }
}

fn of_controllers(scope: Scope, measure: Measure, controllers: &ControllerContext) -> Option<f64> {
    let monitors = match scope {
        Scope::Monitor(index) => &controllers.monitors[index..=index],
        _ => &controllers.monitors[..],
    };
    let sum = |figure: fn(&MonitorTally) -> f64| {
        monitors.iter().map(figure).fold(0.0, |sum, it| sum + it)
    };
    let waits = sum(|monitor| monitor.waits as f64);
    let calls = |count: fn(&Calls) -> u64| {
        calls_of(scope, controllers).iter().map(count).sum::<u64>() as f64
    };
    match (measure, scope) {
        (Measure::MonitorWaits, _) => Some(waits),
        (Measure::MonitorTimeouts, _) => Some(sum(|monitor| monitor.timeouts as f64)),
        (Measure::MonitorMissed, _) => Some(sum(|monitor| monitor.missed as f64)),
        (Measure::MonitorMean, _) => (waits > 0.0).then(|| sum(|monitor| monitor.waited_s) / waits),
        (Measure::ApiCalls, _) => Some(calls(|calls| calls.answered)),
        (Measure::ApiRefused, _) => Some(calls(|calls| calls.refused)),
        (Measure::Evaluations, Scope::Autoscaler(index)) => {
            Some(controllers.evaluations[index].count as f64)
        }
        (Measure::EvaluationsFailed, Scope::Autoscaler(index)) => {
            Some(controllers.evaluations[index].failed as f64)
        }
        _ => None,
    }
}

fn calls_of(scope: Scope, controllers: &ControllerContext) -> Vec<Calls> {
    let ControllerContext { budgets, monitors, fleet_calls, .. } = controllers;
    match scope {
        Scope::Api(index) => vec![budgets[index].calls],
        Scope::Monitor(index) => vec![monitors[index].calls],
        Scope::Runners(index) => vec![fleet_calls[index]],
        _ => monitors
            .iter()
            .map(|monitor| monitor.calls)
            .chain(fleet_calls.iter().copied())
            .collect(),
    }
}
