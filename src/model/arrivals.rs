//! When workflows arrive. Each arrival is made as the clock reaches the one before.

use std::collections::VecDeque;

use rand_distr::{Distribution, Exp1};

use super::event::{Event, Phase};
use super::replay::{ReplayPlan, Replayer};
use super::{TaskId, World};
use crate::engine::{Key, Purpose};
use crate::scenario::spec::{self, Arrivals, Autoscaler, ScalingRule};
use crate::units::{Dist, Instant, Schedule, Span};

const GAP: Purpose = Purpose::new("gap");

/// The state of one workload.
pub(super) struct Source<'s> {
    pub(super) spec: &'s spec::Workload,
    key: Key,
    pub(super) first_stage: usize,
    pub(super) is_one_task: bool,
    /// A recorder or a controller may ask about its workflows.
    pub(super) is_watched: bool,
    /// For Poisson arrivals: the present rate per hour, and until when it holds.
    rate: (f64, Instant),
    limit: u64,
    scheduled: u64,
    pub(super) submitted: u64,
    /// Nothing arrives from here on.
    pub(super) closes: Instant,
    pub(super) replay: Option<Replayer<'s>>,
    /// How many more tasks `max_parallel` lets in, and the tasks that it holds back.
    pub(super) admissions_left: u32,
    /// A cancelled task stays in the list; its key tells it from the next owner of its id.
    pub(super) held: VecDeque<(TaskId, Key)>,
    pub(super) held_count: u32,
}

impl<'s> Source<'s> {
    pub(super) fn new(spec: &'s spec::Workload, plan: Option<&'s ReplayPlan>, first_stage: usize, key: Key) -> Self {
        Self {
            spec,
            key,
            first_stage,
            is_one_task: matches!(spec.stages[..], [spec::Stage { tasks: Dist::Fixed(1), .. }]),
            rate: (0.0, Instant::ZERO),
            limit: spec.count.unwrap_or(u64::MAX),
            is_watched: false,
            scheduled: 0,
            submitted: 0,
            closes: spec.until.map_or(Instant::NEVER, Instant::at),
            replay: plan.map(|plan| Replayer::new(plan, spec, key)),
            admissions_left: spec.max_parallel.unwrap_or(u32::MAX),
            held: VecDeque::new(),
            held_count: 0,
        }
    }
}

impl World<'_> {
    pub(super) fn start_arrivals(&mut self, workload: usize) {
        let spec = self.sources[workload].spec;
        let steers_it = |it: &Autoscaler| matches!(it.rule, ScalingRule::Deadline(rule) if rule.workload == workload);
        self.sources[workload].is_watched = self.reporting || self.scenario.autoscalers.iter().any(steers_it);
        let start = Instant::at(spec.at);
        match &spec.arrivals {
            Arrivals::AtOnce | Arrivals::Every(_) => self.schedule_arrival(workload, start),
            Arrivals::Poisson(rates) => {
                let at = self.next_poisson_arrival(workload, rates, start);
                self.schedule_arrival(workload, at);
            }
            Arrivals::InFlight(count) => (0..*count).for_each(|_| self.schedule_arrival(workload, start)),
            Arrivals::Trace(_) => self.schedule_next_cue(workload),
        }
    }

    #[inline(always)]
    pub(super) fn arrival(&mut self, workload: usize) {
        self.arrivals_scheduled -= 1;
        let next = match &self.sources[workload].spec.arrivals {
            Arrivals::Poisson(rates) => self.next_poisson_arrival(workload, rates, self.now),
            Arrivals::AtOnce => self.now,
            Arrivals::Every(gap) => self.now + *gap,
            Arrivals::InFlight(_) => Instant::NEVER,
            Arrivals::Trace(_) => return self.replay_arrives(workload),
        };
        self.schedule_arrival(workload, next);
        self.submit(workload);
    }

    fn replay_arrives(&mut self, workload: usize) {
        self.play_cues(workload);
        self.schedule_next_cue(workload);
        if self.work_is_done() {
            self.pause_after(Phase::Ends);
        }
    }

    #[inline(always)]
    pub(super) fn schedule_arrival(&mut self, workload: usize, at: Instant) {
        let source = &mut self.sources[workload];
        if at < source.closes && source.scheduled < source.limit {
            source.scheduled += 1;
            self.wake_source(workload, at);
        }
    }

    #[inline(always)]
    fn wake_source(&mut self, workload: usize, at: Instant) {
        self.arrivals_scheduled += 1;
        self.events.schedule_soon(Phase::Arrivals.at(at), Event::Arrival(workload as u32));
    }

    fn schedule_next_cue(&mut self, workload: usize) {
        if let Some(at) = self.sources[workload].replay.as_ref().and_then(Replayer::next_time) {
            self.wake_source(workload, at);
        }
    }

    /// The next arrival comes when the rate, summed over time, has used up one exponential draw.
    #[inline(always)]
    fn next_poisson_arrival(&mut self, workload: usize, rates: &Schedule<f64>, mut at: Instant) -> Instant {
        let source = &mut self.sources[workload];
        let mut draw: f64 = Exp1.sample(&mut source.key.with(source.scheduled).stream(GAP));
        loop {
            let (per_hour, holds) = (source.rate.0, source.rate.1 - at);
            let gap = draw * Span::HOUR.micros_f64() / per_hour;
            if gap < holds.micros_f64() {
                return at + Span::from_micros_f64(gap);
            }
            (draw, at) = (draw - per_hour * holds.hours(), at + holds);
            if at >= source.closes || at > self.last_instant {
                return Instant::NEVER;
            }
            let (per_hour, holds) = rates.at(self.week_at_start + at.elapsed());
            source.rate = (per_hour, at + holds);
        }
    }
}
