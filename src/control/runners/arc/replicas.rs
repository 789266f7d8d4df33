//! The HorizontalRunnerAutoscaler: how many runners are wanted.

use std::collections::VecDeque;

use super::Backoff;
use super::session::{Session, pages};
use crate::control::{Command, Run};
use crate::engine::{Key, Purpose};
use crate::scenario::Scenario;
use crate::scenario::spec::{ArcSettings, ArcVersion, RunnerMetric, Runners};
use crate::units::{Instant, Span, counted, into_week};

const EVENT_LOSS: Purpose = Purpose::new("event loss");
/// Version 0.20 reads only the first page of a run's jobs. Later ones read all, in larger pages.
const FIRST_PAGE: usize = 30;
const LATER_PAGE: u32 = 50;
const RUNS_PAGE: u32 = 100;

/// What the metrics read. None is a call that failed.
trait Probe {
    fn busy_runners(&mut self) -> Option<u32>;
    fn runs(&mut self) -> Option<Vec<Run>>;
    /// Says if a run's jobs could be listed, in this many pages.
    fn list_jobs(&mut self, pages: u64) -> bool;
}

/// The metrics' verdict: no suggestion is 0.
#[derive(Clone, Copy, Default)]
struct Suggestion {
    replicas: u32,
    busy: Option<u32>,
    jobs: Option<u32>,
}

fn suggest(settings: &ArcSettings, replicas: u32, probe: &mut impl Probe) -> Option<Suggestion> {
    let mut suggestion = Suggestion::default();
    if matches!(settings.metric, RunnerMetric::Busy | RunnerMetric::BusyThenQueue) {
        let busy = *suggestion.busy.insert(probe.busy_runners()?);
        // With no replicas the share is not a number, and so the metric cannot leave zero.
        suggestion.replicas = match f64::from(busy) / f64::from(replicas) {
            share if share >= settings.scale_up_threshold.0 => {
                (f64::from(replicas) * settings.scale_up_factor).ceil() as u32
            }
            share if share < settings.scale_down_threshold.0 => {
                (f64::from(replicas) * settings.scale_down_factor) as u32
            }
            _ => replicas,
        };
    }
    if matches!(settings.metric, RunnerMetric::Queue | RunnerMetric::BusyThenQueue) && suggestion.replicas == 0 {
        let runs = probe.runs()?;
        suggestion.replicas =
            *suggestion.jobs.insert(runs.iter().map(|run| count_jobs(settings.version, run, probe)).sum());
    }
    Some(suggestion)
}

fn count_jobs(version: ArcVersion, run: &Run, probe: &mut impl Probe) -> u32 {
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
struct Status {
    desired: Option<u32>,
    scaled_out: Option<Instant>,
}

impl Status {
    /// The delay comes after the clamp, and only a rise renews it.
    fn next(self, now: Instant, suggested: u32, reserved: u32, (min, max): (u32, u32), delay: Span) -> Self {
        let desired = if suggested > 0 { suggested } else { min }.saturating_add(reserved).clamp(min, max);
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
    spec: &'s Runners,
    settings: &'s ArcSettings,
    week_at_start: Span,
    key: Key,
    status: Status,
    /// The cached suggestion, and when it was made.
    cached: Option<(Instant, Suggestion)>,
    /// When each reservation lapses, oldest first.
    reservations: VecDeque<Instant>,
    pub(super) reservations_made: u64,
    events: u64,
    resync: Span,
    next_resync: Instant,
    next_retry: Instant,
    backoff: Backoff,
}

impl<'s> RunnerAutoscaler<'s> {
    pub(super) fn new(
        scenario: &Scenario,
        spec: &'s Runners,
        settings: &'s ArcSettings,
        resync: Span,
        key: Key,
    ) -> Self {
        Self {
            spec,
            settings,
            week_at_start: into_week(scenario.start_time),
            key,
            status: Status::default(),
            cached: None,
            reservations: VecDeque::new(),
            reservations_made: 0,
            events: 0,
            resync,
            next_resync: Instant::ZERO,
            next_retry: Instant::NEVER,
            backoff: Backoff::default(),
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

    /// Says if the keeper has news. A pass that fails leaves the number as it was.
    pub(super) fn pass(&mut self, session: &mut Session<'_, '_>) -> bool {
        let now = session.now;
        if now >= self.next_resync {
            self.next_resync = now + self.resync;
        }
        let suggestion = self.suggestion(session);
        self.next_retry = self.backoff.retry_at(now, suggestion.is_some());
        let Some(suggestion) = suggestion else { return false };
        self.drop_lapsed(now);
        let (bounds, before) =
            ((self.spec.min.at(self.week_at_start + now.elapsed()).0, self.spec.max), self.status.desired);
        let reserved = self.reservations.len() as u32;
        self.status = self.status.next(now, suggestion.replicas, reserved, bounds, self.settings.scale_down_delay);
        if self.status.desired != before {
            let command = Command::WantRunners { fleet: session.fleet, count: self.desired() };
            session.order(command, self.age(now), || self.grounds());
        }
        self.status.desired != before || self.settings.reservation.is_some()
    }

    fn suggestion(&mut self, session: &mut Session<'_, '_>) -> Option<Suggestion> {
        if self.cached.is_none_or(|(made, _)| session.now - made >= self.settings.cache) {
            self.cached = Some((session.now, suggest(self.settings, self.status.desired.unwrap_or(1), session)?));
        }
        self.cached.map(|(_, suggestion)| suggestion)
    }

    /// How old the reading behind the wanted number is.
    pub(super) fn age(&self, now: Instant) -> Span {
        self.cached.filter(|_| self.settings.metric != RunnerMetric::Webhook).map_or(Span::ZERO, |(made, _)| now - made)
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
        readings.into_iter().flatten().collect::<Vec<_>>().join(" and ")
    }
}

impl Probe for Session<'_, '_> {
    fn busy_runners(&mut self) -> Option<u32> {
        self.list_runners(1).then(|| self.view.listed_busy(self.fleet))
    }

    /// Queued runs and runs in progress are listed apart.
    fn runs(&mut self) -> Option<Vec<Run>> {
        let runs = self.view.runs(self.fleet, FIRST_PAGE);
        self.call(1 + pages(runs.len() as u32, RUNS_PAGE)).then_some(runs)
    }

    fn list_jobs(&mut self, pages: u64) -> bool {
        self.call(pages)
    }
}

#[cfg(test)]
mod tests;
