//! When workflows arrive. Each arrival is made as the clock reaches the one before.

use std::collections::VecDeque;

use rand::RngExt;
use rand_distr::Exp1;

use super::event::{Event, Phase};
use super::replay::{ReplayPlan, Replayer};
use super::{TaskId, World};
use crate::engine::{Key, Purpose};
use crate::scenario::spec::{self, Arrivals};
use crate::units::{Instant, Schedule, Span};

const GAP: Purpose = Purpose::new("gap");

/// The state of one workload.
pub(super) struct Source<'s> {
    pub(super) spec: &'s spec::Workload,
    key: Key,
    pub(super) first_stage: usize,
    scheduled: u64,
    pub(super) submitted: u64,
    /// Nothing arrives from here on.
    closes: Instant,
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
        let start = Instant::at(spec.at);
        match &spec.arrivals {
            Arrivals::AtOnce | Arrivals::Every(_) => self.schedule_arrival(workload, start),
            Arrivals::Poisson(rates) => self.schedule_poisson(workload, rates, start),
            Arrivals::InFlight(count) => (0..*count).for_each(|_| self.schedule_arrival(workload, start)),
            Arrivals::Trace(_) => self.schedule_next_cue(workload),
        }
    }

    #[inline]
    pub(super) fn arrival(&mut self, workload: usize) {
        self.arrivals_scheduled -= 1;
        match &self.sources[workload].spec.arrivals {
            Arrivals::AtOnce => self.schedule_arrival(workload, self.now),
            Arrivals::Every(gap) => self.schedule_arrival(workload, self.now + *gap),
            Arrivals::Poisson(rates) => self.schedule_poisson(workload, rates, self.now),
            Arrivals::InFlight(_) => {}
            Arrivals::Trace(_) => {
                self.play_cues(workload);
                self.schedule_next_cue(workload);
                if self.work_is_done() {
                    self.pause_after(Phase::Ends);
                }
                return;
            }
        }
        self.submit(workload);
    }

    #[inline]
    pub(super) fn workflow_left(&mut self, workload: usize) {
        if let Arrivals::InFlight(_) = self.sources[workload].spec.arrivals {
            self.schedule_arrival(workload, self.now);
        }
    }

    #[inline]
    fn schedule_arrival(&mut self, workload: usize, at: Instant) {
        let source = &mut self.sources[workload];
        if at < source.closes && source.spec.count.is_none_or(|count| source.scheduled < count) {
            source.scheduled += 1;
            self.wake_source(workload, at);
        }
    }

    #[inline]
    fn wake_source(&mut self, workload: usize, at: Instant) {
        self.arrivals_scheduled += 1;
        self.schedule(at, Event::Arrival(workload as u32));
    }

    fn schedule_next_cue(&mut self, workload: usize) {
        if let Some(at) = self.sources[workload].replay.as_ref().and_then(Replayer::next_time) {
            self.wake_source(workload, at);
        }
    }

    /// The next arrival comes when the rate, summed over time, has used up one exponential draw.
    #[inline]
    fn schedule_poisson(&mut self, workload: usize, rates: &Schedule<f64>, mut at: Instant) {
        let source = &self.sources[workload];
        let mut draw: f64 = source.key.with(source.scheduled).stream(GAP).sample(Exp1);
        while at < source.closes && at <= self.last_instant {
            let (per_hour, holds) = rates.at(self.week_at_start + at.elapsed());
            let gap = draw * Span::HOUR.micros_f64() / per_hour;
            if gap < holds.micros_f64() {
                return self.schedule_arrival(workload, at + Span::from_micros_f64(gap));
            }
            draw -= per_hour * holds.hours();
            at = at + holds;
        }
    }
}
