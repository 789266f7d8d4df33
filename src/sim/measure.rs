//! Reads each metric off a finished replication.

use std::ops::Range;

use crate::control::{Calls, MonitorTally, Office};
use crate::model::{Losses, TaskOutcome, WorkTally, World};
use crate::scenario::{Measure, Metric, Scope};
use crate::units::{Instant, Span};

pub(super) fn values(metrics: &[Metric], world: &World<'_>, office: &Office) -> Vec<Option<f64>> {
    let all_work = world.tally.total();
    let figures = Figures { world, office, all_work: &all_work };
    metrics.iter().map(|metric| figures.value(metric.scope, metric.measure)).collect()
}

struct Figures<'a, 's> {
    world: &'a World<'s>,
    office: &'a Office,
    all_work: &'a WorkTally,
}

/// None where there is nothing to divide by.
fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}

fn count(count: u64) -> Option<f64> {
    Some(count as f64)
}

impl Figures<'_, '_> {
    fn value(&self, scope: Scope, measure: Measure) -> Option<f64> {
        use Measure::*;
        let (world, end) = (self.world, self.world.now);
        let table = match scope {
            Scope::All => None,
            Scope::Pool(i) | Scope::Workload(i) | Scope::Monitor(i) | Scope::Api(i) => Some(i),
            Scope::Autoscaler(i) | Scope::Runners(i) => Some(i),
        };
        let own = |all: usize| -> Range<usize> { table.map_or(0..all, |index| index..index + 1) };
        let work = if let Scope::Workload(index) = scope { world.tally.of_workload(index) } else { self.all_work };
        let pools = || world.pools[own(world.pools.len())].iter();
        let nodes = || table.map_or(&world.billed_nodes, |pool| &world.pools[pool].billed);
        let monitors = |figure: fn(&MonitorTally) -> f64| {
            self.office.monitors[own(self.office.monitors.len())].iter().map(figure).fold(0.0, |sum, it| sum + it)
        };
        let cost = || pools().map(|pool| pool.ledger.cost()).fold(0.0, |sum, it| sum + it);
        let fleet = || &world.fleets[table.unwrap_or_default()];
        let hours = (end - Instant::at(world.scenario.warmup)).hours();
        let ended = |outcome: TaskOutcome| work.tasks_ended[outcome as usize];
        match measure {
            TasksSubmitted => count(work.tasks_submitted),
            TasksSucceeded => count(ended(TaskOutcome::Succeeded)),
            TasksFailed => count(ended(TaskOutcome::Failed)),
            TasksCancelled => count(ended(TaskOutcome::Cancelled)),
            TasksUnfinished => count(work.tasks_unfinished),
            TasksFailedShare => ratio(ended(TaskOutcome::Failed) as f64, work.tasks_ended.iter().sum::<u64>() as f64),
            WorkflowsSubmitted => count(work.workflows_submitted),
            WorkflowsSucceeded => count(work.workflows_succeeded),
            WorkflowsFailed => count(work.workflows_failed),
            WorkflowsUnfinished => count(work.workflows_unfinished),
            WorkflowsSucceededShare => {
                ratio(work.workflows_succeeded as f64, (work.workflows_succeeded + work.workflows_failed) as f64)
            }
            Attempts => count(self.losses(scope, work).attempts),
            Lost(cause) => count(self.losses(scope, work).lost[cause as usize]),
            Preemptions => count(pools().map(|pool| pool.preemptions).sum()),
            RetryDelayHours => Some(work.retry_delay_hours),
            WaitMean => work.waits.mean_secs(),
            WaitPercentile(percent) => work.waits.percentile(percent).map(Span::secs),
            WaitMax => work.waits.max().map(Span::secs),
            TurnaroundMean => work.turnarounds.mean_secs(),
            TurnaroundP95 => work.turnarounds.percentile(95).map(Span::secs),
            Makespan => {
                let is_cut_off = own(world.scenario.workloads.len()).any(|workload| world.has_work_to_come(workload));
                let is_whole = work.workflows_unfinished == 0 && world.watchdog.stopped.is_none() && !is_cut_off;
                work.last_end.filter(|_| is_whole).map(Instant::secs)
            }
            DeadlineMet => ratio(work.deadlines_met as f64, (work.deadlines_met + work.deadlines_missed) as f64),
            NodesMean => ratio(nodes().hours(end), hours),
            NodesPeak => Some(nodes().peak(end).into()),
            NodeHours => Some(nodes().hours(end)),
            Utilization => {
                let (useful, billed): (Vec<_>, Vec<_>) = pools().map(|pool| pool.ledger.useful_and_billed()).unzip();
                ratio(useful.iter().sum::<u128>() as f64, billed.iter().sum::<u128>() as f64)
            }
            Cost => Some(cost()),
            CostOf(part) => Some(pools().map(|pool| pool.ledger.cost_of(part)).fold(0.0, |sum, it| sum + it)),
            CostPerSuccess => ratio(cost(), work.workflows_succeeded as f64),
            MonitorWaits => Some(monitors(|it| it.waits as f64)),
            MonitorTimeouts => Some(monitors(|it| it.timeouts as f64)),
            MonitorMissed => Some(monitors(|it| it.missed as f64)),
            MonitorMean => ratio(monitors(|it| it.waited_s), monitors(|it| it.waits as f64)),
            ApiCalls => count(self.calls(scope).iter().map(|calls| calls.answered).sum()),
            ApiRefused => count(self.calls(scope).iter().map(|calls| calls.refused).sum()),
            Evaluations => count(self.office.evaluations[table?].count),
            EvaluationsFailed => count(self.office.evaluations[table?].failed),
            RunnersMean => ratio(fleet().pods.hours(end), hours),
            RunnersPeak => Some(fleet().pods.peak(end).into()),
            RunnersIdleHours => Some(fleet().idle_pods.hours(end)),
            LostByRoute(route) => count(fleet().lost_by_route[route as usize]),
        }
    }

    fn losses(&self, scope: Scope, work: &WorkTally) -> Losses {
        if let Scope::Pool(pool) = scope { self.world.pools[pool].losses } else { work.losses }
    }

    fn calls(&self, scope: Scope) -> Vec<Calls> {
        let Office { budgets, monitors, fleet_calls, .. } = self.office;
        match scope {
            Scope::Api(index) => vec![budgets[index].calls],
            Scope::Monitor(index) => vec![monitors[index].calls],
            Scope::Runners(index) => vec![fleet_calls[index]],
            _ => monitors.iter().map(|monitor| monitor.calls).chain(fleet_calls.iter().copied()).collect(),
        }
    }
}
