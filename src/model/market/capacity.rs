//! A place in a capacity trace, which wraps round.

use std::sync::Arc;

use crate::engine::{Key, Purpose};
use crate::scenario::spec;
use crate::units::{Instant, Span};

const TRACE_START: Purpose = Purpose::new("trace start");

#[derive(Clone, Copy)]
pub(super) struct Cursor<'s> {
    spec: &'s spec::Capacity,
    tick: usize,
    tick_ends: Instant,
}

impl<'s> Cursor<'s> {
    /// The cursor at time 0.
    pub(super) fn enter(spec: &'s spec::Capacity, key: Key) -> Self {
        let starts = &spec.starts.ticks;
        let offset = spec.start.unwrap_or_else(|| starts[key.below(TRACE_START, starts.len())].0)
            % spec.trace.span;
        let tick = spec.trace.ticks.partition_point(|tick| tick.0 <= offset) - 1;
        Self { spec, tick, tick_ends: Instant::at(Self::end_of(spec, tick) - offset) }
    }

    pub(super) fn follows(&self, spec: &spec::Capacity) -> bool {
        Arc::ptr_eq(&self.spec.trace, &spec.trace)
    }

    fn end_of(spec: &spec::Capacity, tick: usize) -> Span {
        spec.trace.ticks.get(tick + 1).map_or(spec.trace.span, |next| next.0)
    }

    pub(super) fn allows(&self) -> u32 {
        // The nudge keeps a product such as 100 x 0.29 from falling just short of 29.
        (f64::from(self.spec.trace.ticks[self.tick].1) * self.spec.scale + 1e-9) as u32
    }

    fn step(&mut self) {
        self.tick = (self.tick + 1) % self.spec.trace.ticks.len();
        self.tick_ends = self.tick_ends
            + (Self::end_of(self.spec, self.tick) - self.spec.trace.ticks[self.tick].0);
    }

    /// Moves to the tick that holds at `now`, and says when the count next differs.
    pub(super) fn seek(&mut self, now: Instant) -> Option<Instant> {
        while self.tick_ends <= now {
            self.step();
        }
        let mut next = *self;
        (0..self.spec.trace.ticks.len()).find_map(|_| {
            let at = next.tick_ends;
            next.step();
            (next.allows() != self.allows()).then_some(at)
        })
    }
}
