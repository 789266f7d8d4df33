//! The HorizontalRunnerAutoscaler: how many runners are wanted.

use std::collections::VecDeque;

use super::RetryDelay;
use super::session::{Session, pages};
use crate::control::{Command, Restraint, Retention, WorkflowRun};
use crate::engine::{Key, Purpose};
use crate::scenario::Scenario;
use crate::scenario::spec::{ArcSettings, ArcVersion, FleetSpec, RunnerMetric, ScaleStep};
use crate::units::{Instant, Span, counted, into_week};

const EVENT_LOSS: Purpose = Purpose::new("event loss");
/// Version 0.20 reads only the first page of a run's jobs. Later ones read all, in larger pages.
const FIRST_PAGE: usize = 30;
const LATER_PAGE: u32 = 50;
const RUNS_PAGE: u32 = 100;

/// What the metrics read. None is a call that failed.
trait MetricProbe {
    fn busy_runners(&mut self) -> Option<u32>;
    fn runs(&mut self) -> Option<Vec<WorkflowRun>>;
    /// Says if a run's jobs could be listed, in this many pages.
    fn list_jobs(&mut self, pages: u64) -> bool;
}

/// The metrics' verdict: no suggestion is 0.
#[derive(Clone, Copy, Default)]
struct Suggestion {
    replicas: u32,
    busy: Option<u32>,
    jobs: Option<u32>,
    has_missed_jobs: bool,
}

fn suggest(
    settings: &ArcSettings,
    replicas: u32,
    probe: &mut impl MetricProbe,
) -> Option<Suggestion> {
    let mut suggestion = Suggestion::default();
    if settings.reads_busy() {
        let busy = probe.busy_runners()?;
        suggestion.busy = Some(busy);
        suggestion.replicas = suggest_by_busy(settings, replicas, busy);
    }
    if settings.reads_queue() && suggestion.replicas == 0 {
        let runs = probe.runs()?;
        let jobs = runs.iter().map(|run| count_jobs(settings.version, run, probe)).sum();
        suggestion.jobs = Some(jobs);
        suggestion.replicas = jobs;
        suggestion.has_missed_jobs = jobs < runs.iter().map(|run| run.unfinished).sum();
    }
    Some(suggestion)
}

/// With no replicas the share is not a number, and so the metric cannot leave zero.
fn suggest_by_busy(settings: &ArcSettings, replicas: u32, busy: u32) -> u32 {
    let share = f64::from(busy) / f64::from(replicas);
    if share >= settings.scale_up_threshold.0 {
        match settings.scale_up {
            ScaleStep::Factor(factor) => (f64::from(replicas) * factor).ceil() as u32,
            ScaleStep::Adjustment(step) => replicas + step,
        }
    } else if share < settings.scale_down_threshold.0 {
        match settings.scale_down {
            ScaleStep::Factor(factor) => (f64::from(replicas) * factor) as u32,
            ScaleStep::Adjustment(step) => replicas.saturating_sub(step),
        }
    } else {
        replicas
    }
}

fn count_jobs(version: ArcVersion, run: &WorkflowRun, probe: &mut impl MetricProbe) -> u32 {
    let is_old = version == ArcVersion::V20;
    match probe.list_jobs(if is_old { 1 } else { pages(run.jobs, LATER_PAGE) }) {
        false => u32::from(is_old),
        true if run.jobs == 0 => 1,
        true if is_old => run.unfinished_on_first_page,
        true => run.unfinished,
    }
}

/// What the autoscaler remembers from one pass to the next.
#[derive(Clone, Copy, Default)]
struct ReplicaStatus {
    desired: Option<u32>,
    scaled_out: Option<Instant>,
}

impl ReplicaStatus {
    /// The delay comes after the clamp, and only a rise renews it.
    fn next(
        self,
        now: Instant,
        suggested: u32,
        reserved: u32,
        (min, max): (u32, u32),
        delay: Span,
    ) -> Self {
        let desired =
            if suggested > 0 { suggested } else { min }.saturating_add(reserved).clamp(min, max);
        if desired > self.desired.unwrap_or(1) {
            Self { desired: Some(desired), scaled_out: Some(now) }
        } else if self.scaled_out.is_some_and(|at| now - at < delay) {
            self
        } else {
            Self { desired: Some(desired), ..self }
        }
    }
}

pub(super) struct RunnerAutoscaler<'s> {
    spec: &'s FleetSpec,
    settings: &'s ArcSettings,
    week_at_start: Span,
    key: Key,
    status: ReplicaStatus,
    /// The cached suggestion, and when it was made.
    cached: Option<(Instant, Suggestion)>,
    /// When each reservation lapses, oldest first.
    reservations: VecDeque<Instant>,
    pub(super) reservations_made: u64,
    events: u64,
    resync: Span,
    next_resync: Instant,
    next_retry: Instant,
    backoff: RetryDelay,
}

impl<'s> RunnerAutoscaler<'s> {
    pub(super) fn new(
        scenario: &Scenario,
        spec: &'s FleetSpec,
        settings: &'s ArcSettings,
        resync: Span,
        key: Key,
    ) -> Self {
        Self {
            spec,
            settings,
            week_at_start: into_week(scenario.start_time),
            key,
            status: ReplicaStatus::default(),
            cached: None,
            reservations: VecDeque::new(),
            reservations_made: 0,
            events: 0,
            resync,
            next_resync: Instant::ZERO,
            next_retry: Instant::NEVER,
            backoff: RetryDelay::default(),
        }
    }

    pub(super) fn desired(&self) -> u32 {
        self.status.desired.unwrap_or(0)
    }

    /// No timer fires when a cache, a reservation or the delay runs out.
    pub(super) fn next_pass(&self) -> Instant {
        self.next_resync.min(self.next_retry)
    }

    /// A job was queued, or has ended. Reservations are not tied to jobs: an end drops the oldest.
    pub(super) fn webhook(&mut self, now: Instant, queued: bool) {
        let Some(lasts) = self.settings.reservation else { return };
        self.events += 1;
        if self.key.with(self.events).happens(EVENT_LOSS, self.settings.event_loss) {
            return;
        }
        self.drop_lapsed(now);
        if queued {
            self.reservations.push_back(now + lasts);
            self.reservations_made += 1;
        } else {
            self.reservations.pop_front();
        }
        self.next_retry = now;
    }

    fn drop_lapsed(&mut self, now: Instant) {
        while self.reservations.pop_front_if(|lapses| *lapses <= now).is_some() {}
    }

    /// Says if the reconciler has news. A pass that fails leaves the number as it was.
    pub(super) fn pass(&mut self, session: &mut Session<'_, '_>) -> bool {
        let now = session.now;
        if now >= self.next_resync {
            self.next_resync = now + self.resync;
        }
        let suggestion = self.suggestion(session);
        self.next_retry = self.backoff.retry_at(now, suggestion.is_some());
        let Some(suggestion) = suggestion else {
            session.context.fleet_reasons(session.fleet).restrain(Restraint::Budget);
            return false;
        };
        self.drop_lapsed(now);
        let (min, _) = self.spec.min.at(self.week_at_start + now.elapsed());
        let before = self.status.desired;
        let reserved = self.reservations.len() as u32;
        let bounds = (min, self.spec.max);
        self.status = self.status.next(
            now,
            suggestion.replicas,
            reserved,
            bounds,
            self.settings.scale_down_delay,
        );
        let reasons = session.context.fleet_reasons(session.fleet);
        reasons.restrain(self.restraint(suggestion));
        reasons.retain(self.retention(suggestion, min, reasons.retention()));
        if self.status.desired != before {
            let command = Command::WantRunners { fleet: session.fleet, count: self.desired() };
            session.order(command, self.age(now), || self.grounds());
        }
        self.status.desired != before || self.settings.reservation.is_some()
    }

    /// Why it wants no more.
    fn restraint(&self, suggestion: Suggestion) -> Restraint {
        match self.settings.metric {
            _ if self.desired() >= self.spec.max => Restraint::Cap("max"),
            _ if suggestion.has_missed_jobs && self.settings.version == ArcVersion::V20 => {
                Restraint::FirstPage
            }
            _ if suggestion.has_missed_jobs => Restraint::Budget,
            _ if suggestion.jobs.is_some() => Restraint::Unaware,
            _ if self.settings.reservation.is_some() => Restraint::Reservations,
            RunnerMetric::None => Restraint::NoMetric,
            _ if self.desired() == 0 => Restraint::BusyMetricAtZero,
            _ => Restraint::BusyMetric,
        }
    }

    /// Why it wants no fewer.
    /// What compounding has added stays its doing until the number is back at `min`.
    fn retention(&self, suggestion: Suggestion, min: u32, before: Retention) -> Retention {
        let reserved = self.reservations.len() as u32;
        let is_by_busy = suggestion.busy.is_some() && suggestion.jobs.is_none();
        if self.desired() <= min {
            Retention::Floor("min")
        } else if is_by_busy && (reserved > 0 || before == Retention::Compounding) {
            Retention::Compounding
        } else if self.desired() > suggestion.replicas.max(min) + reserved {
            Retention::Delay("scale_down_delay")
        } else if reserved > 0 {
            Retention::Reservations
        } else if is_by_busy {
            Retention::BusyMetric
        } else {
            Retention::Unaware
        }
    }

    fn suggestion(&mut self, session: &mut Session<'_, '_>) -> Option<Suggestion> {
        if self.cached.is_none_or(|(made, _)| session.now - made >= self.settings.cache) {
            self.cached = Some((
                session.now,
                suggest(self.settings, self.status.desired.unwrap_or(1), session)?,
            ));
        }
        self.cached.map(|(_, suggestion)| suggestion)
    }

    /// How old the reading behind the wanted number is.
    pub(super) fn age(&self, now: Instant) -> Span {
        let has_metric = self.settings.reads_busy() || self.settings.reads_queue();
        self.cached.filter(|_| has_metric).map_or(Span::ZERO, |(made, _)| now - made)
    }

    /// The reading behind the wanted number, in words.
    pub(super) fn grounds(&self) -> String {
        let Suggestion { busy, jobs, .. } = self.cached.unwrap_or_default().1;
        let page = if self.settings.version == ArcVersion::V20 {
            format!(" among the first {FIRST_PAGE} of each run")
        } else {
            String::new()
        };
        let readings = [
            busy.map(|busy| counted(busy, "busy runner")),
            jobs.map(|jobs| counted(jobs, "unfinished job") + &page),
            self.settings.reservation.map(|_| counted(self.reservations.len(), "live reservation")),
        ];
        let readings: Vec<String> = readings.into_iter().flatten().collect();
        if readings.is_empty() { "no metric".to_owned() } else { readings.join(" and ") }
    }
}

impl MetricProbe for Session<'_, '_> {
    fn busy_runners(&mut self) -> Option<u32> {
        self.list_runners(1).then(|| self.view.listed_busy(self.fleet))
    }

    /// Queued runs and runs in progress are listed apart.
    fn runs(&mut self) -> Option<Vec<WorkflowRun>> {
        let runs = self.view.runs(self.fleet, FIRST_PAGE);
        self.call(1 + pages(runs.len() as u32, RUNS_PAGE)).then_some(runs)
    }

    fn list_jobs(&mut self, pages: u64) -> bool {
        self.call(pages)
    }
}

#[cfg(test)]
mod tests;
