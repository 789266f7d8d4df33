//! What makes a replication's figures doubtful, and the cure for each.

use super::Warning;
use crate::control::Office;
use crate::limits;
use crate::model::{Stop, World};
use crate::scenario::Scenario;
use crate::scenario::spec::Arrivals;
use crate::units::{Instant, Span};

const COUNTS: u64 = 4;

/// The tasks that wait, counted at each quarter of the time during which work arrives.
pub(super) struct Backlog {
    due: Vec<Instant>,
    counts: Vec<u32>,
}

impl Backlog {
    pub(super) fn new(scenario: &Scenario) -> Self {
        let streams =
            scenario.workloads.iter().filter(|it| matches!(it.arrivals, Arrivals::Poisson(_) | Arrivals::Every(_)));
        let end = streams.filter_map(|workload| workload.until.into_iter().chain(scenario.horizon).min()).max();
        let quarter = |end: Span, count| Instant::at(Span::from_micros(end.micros() / COUNTS * count));
        Self {
            due: end.map_or(Vec::new(), |end| (1..=COUNTS).map(|count| quarter(end, count)).collect()),
            counts: Vec::new(),
        }
    }

    pub(super) fn next_count(&self) -> Instant {
        self.due.get(self.counts.len()).copied().unwrap_or(Instant::NEVER)
    }

    pub(super) fn count_if_due(&mut self, world: &World<'_>) {
        if world.now >= self.next_count() {
            self.counts.push(world.waiting_tasks());
        }
    }

    /// When, and how long the queue was, if it grew in every quarter to more than a hundredth of all tasks.
    fn overload(&self, tasks: u64) -> Option<(Instant, u32)> {
        let [first, .., last] = self.counts[..] else { return None };
        let grew = self.counts.len() == self.due.len()
            && self.counts.is_sorted_by(|a, b| a < b)
            && last > first.saturating_mul(2);
        (grew && first > 0 && last >= 20 && u64::from(last) * 100 > tasks).then(|| (self.due[self.due.len() - 1], last))
    }
}

pub(super) fn of(world: &World<'_>, office: &Office, backlog: &Backlog) -> Vec<Warning> {
    let mut warnings = Vec::new();
    let mut warn = |topic: &str, message: String| warnings.push(Warning { topic: topic.to_owned(), message });
    let (scenario, work) = (world.scenario, world.tally.total());
    if let Some(stop) = world.watchdog.stopped {
        warn(
            "stopped",
            format!("stopped at {}, with its tasks counted as unfinished: {}", world.now.elapsed().rough(), why(stop)),
        );
    } else if let Some((at, waiting)) = backlog.overload(work.tasks_submitted) {
        let cure = more_room(scenario);
        let at = at.elapsed().rough();
        warn(
            "overloaded",
            format!(
                "the queue was still growing at {at} ({waiting} tasks), so waits depend on the length of the run: {cure}, or try `poolsim plan`"
            ),
        );
    } else if work.tasks_unfinished * 10 > work.tasks_submitted {
        let (unfinished, all) = (work.tasks_unfinished, work.tasks_submitted);
        warn(
            "too short",
            format!(
                "{unfinished} of {all} tasks were unfinished at the horizon, so the run is too short to judge by: raise `horizon`, or {}",
                more_room(scenario)
            ),
        );
    } else if work.tasks_submitted == 0 && !scenario.warmup.is_zero() && !scenario.workloads.is_empty() {
        warn("all warm-up", "no workflow arrived after the warm-up, so none is measured: lower `warmup`".to_owned());
    }
    for (spec, log) in scenario.autoscalers.iter().zip(&office.evaluations) {
        if let Some((at, message)) = &log.first_failure {
            let (name, failed, count) = (&spec.name, log.failed, log.count);
            warn(
                &format!("formula {name}"),
                format!(
                    "autoscalers.{name}: {failed} of {count} evaluations failed and left the pool alone; the first, at {at}: {message}. `poolsim check` names the cure"
                ),
            );
        }
    }
    for (spec, _) in scenario.apis.iter().zip(&office.budgets).filter(|(_, budget)| budget.calls.refused > 0) {
        let name = &spec.name;
        warn(
            &format!("api {name}"),
            format!(
                "the budget of apis.{name} ran out, and its callers were blind until it reset: raise `apis.{name}.limit`, or call less often"
            ),
        );
    }
    warnings
}

fn why(stop: Stop) -> String {
    match stop {
        Stop::StandsStill => "time stood still, because something that takes no time was repeated without end. \
            Give tasks, boots and a fault's `after` some length, limit `failure.retries`, or set a `failure.delay`"
            .to_owned(),
        Stop::OnlyLosses => format!(
            "over {} attempts in a row were lost and no task ended. Limit `failure.retries`, or add a `health` check",
            limits::LOSSES_IN_A_ROW
        ),
        Stop::Stalled => format!(
            "no task had ended for {} days. See that there are nodes for the work, add a `checkpoint`, `timeout` or \
            `failure.fallback`, or set a `horizon`",
            limits::STALL_DAYS
        ),
        Stop::TooManyTasks => {
            format!("it passed the limit of {} tasks at once. Add nodes, or submit less work", limits::TASKS_AT_ONCE)
        }
        Stop::OutOfTime => format!("it reached the limit of {} days. Set a `horizon`", limits::DAYS),
    }
}

/// The key that most likely limits how much can run.
fn more_room(scenario: &Scenario) -> String {
    match (scenario.runners.first(), scenario.autoscalers.first(), scenario.pools.first()) {
        (Some(fleet), ..) => format!("raise `runners.{}.max` or the nodes under it", fleet.name),
        (_, Some(autoscaler), _) => format!("let `autoscalers.{}` order more nodes", autoscaler.name),
        (.., Some(pool)) => format!("raise `pools.{}.nodes`", pool.name),
        _ => "add a pool".to_owned(),
    }
}
