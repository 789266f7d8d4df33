//! How many nodes the provider allows a pool: a recorded trace, and shortages that faults cause.

use std::cmp::Reverse;

use super::event::Event;
use super::{NodeId, World};
use crate::engine::{Key, Purpose};
use crate::scenario::spec;
use crate::units::{Instant, Span};

const TRACE_START: Purpose = Purpose::new("trace start");

/// A place in a trace that wraps round.
#[derive(Clone, Copy)]
struct Cursor<'s> {
    spec: &'s spec::Capacity,
    tick: usize,
    tick_ends: Instant,
}

impl<'s> Cursor<'s> {
    /// The cursor for which time 0 is `offset` into the trace.
    fn new(spec: &'s spec::Capacity, offset: Span) -> Self {
        let offset = offset % spec.trace.span;
        let tick = spec.trace.ticks.partition_point(|tick| tick.0 <= offset) - 1;
        Self { spec, tick, tick_ends: Instant::at(Self::end_of(spec, tick) - offset) }
    }

    fn end_of(spec: &spec::Capacity, tick: usize) -> Span {
        spec.trace.ticks.get(tick + 1).map_or(spec.trace.span, |next| next.0)
    }

    fn allows(&self) -> u32 {
        // The nudge keeps a product such as 100 x 0.29 from falling just short of 29.
        (f64::from(self.spec.trace.ticks[self.tick].1) * self.spec.scale + 1e-9) as u32
    }

    fn step(&mut self) {
        self.tick = (self.tick + 1) % self.spec.trace.ticks.len();
        self.tick_ends = self.tick_ends + (Self::end_of(self.spec, self.tick) - self.spec.trace.ticks[self.tick].0);
    }

    /// Moves to the tick that holds at `now`, and says when the count next differs.
    fn seek(&mut self, now: Instant) -> Option<Instant> {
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

pub(super) struct Capacity<'s> {
    present: Option<Cursor<'s>>,
    /// The trace one notice from now, by which nodes are warned.
    foreseen: Option<Cursor<'s>>,
    /// Nothing launches before this.
    short_until: Instant,
    is_short: bool,
}

impl<'s> Capacity<'s> {
    pub(super) fn new(spec: Option<&'s spec::Capacity>, key: Key) -> Self {
        let present = spec.map(|spec| {
            let ticks = &spec.trace.ticks;
            Cursor::new(spec, spec.start.unwrap_or_else(|| ticks[key.below(TRACE_START, ticks.len())].0))
        });
        Self { present, foreseen: None, short_until: Instant::ZERO, is_short: false }
    }

    /// How many more may launch, with `billed` nodes up or booting, of which `warned` are about to go.
    pub(super) fn headroom(&self, billed: u32, warned: u32) -> u32 {
        let beyond = |cursor: Option<Cursor<'_>>, held| cursor.map_or(u32::MAX, |it| it.allows().saturating_sub(held));
        if self.is_short { 0 } else { beyond(self.present, billed).min(beyond(self.foreseen, billed - warned)) }
    }
}

impl World<'_> {
    pub(super) fn start_capacity(&mut self, index: usize) {
        let pool = &mut self.pools[index];
        if pool.capacity.present.is_some() {
            self.capacity_changes(index);
            if !self.pools[index].spec.preemption.notice.is_zero() {
                self.schedule(self.now, Event::CapacityForeseen(index as u32));
            }
        }
    }

    pub(super) fn capacity_changes(&mut self, index: usize) {
        let pool = &mut self.pools[index];
        let Some(cursor) = &mut pool.capacity.present else { return };
        let next_change = cursor.seek(self.now);
        let excess = pool.billed.value().saturating_sub(cursor.allows());
        for id in self.first_to_go(index, excess, true) {
            self.preempt(id);
        }
        self.launch_waiting(index);
        if let Some(at) = next_change {
            self.schedule(at, Event::CapacityChanges(index as u32));
        }
    }

    pub(super) fn capacity_foreseen(&mut self, index: usize) {
        let pool = &mut self.pools[index];
        let (notice, Some(present)) = (pool.spec.preemption.notice, pool.capacity.present) else { return };
        let cursor = pool.capacity.foreseen.get_or_insert(present);
        let next_change = cursor.seek(self.now + notice);
        let excess = (pool.billed.value() - pool.warned).saturating_sub(cursor.allows());
        for id in self.first_to_go(index, excess, false) {
            self.warn(id, notice, None);
        }
        self.launch_waiting(index);
        if let Some(at) = next_change {
            self.schedule(at - notice, Event::CapacityForeseen(index as u32));
        }
    }

    /// The `count` billed nodes that a drop takes: those warned, if they are wanted, and then the newest.
    fn first_to_go(&self, pool: usize, count: u32, warned_too: bool) -> Vec<NodeId> {
        if count == 0 {
            return Vec::new();
        }
        let billed = self.members(pool).filter(|(_, node)| node.state.is_billed() && (warned_too || !node.warned));
        let mut billed: Vec<_> = billed.map(|(id, node)| Reverse((node.warned, node.launched, id))).collect();
        billed.sort_unstable();
        billed.into_iter().take(count as usize).map(|Reverse((.., id))| id).collect()
    }

    pub(super) fn withhold_capacity(&mut self, pool: usize, lasts: Span) {
        let capacity = &mut self.pools[pool].capacity;
        (capacity.short_until, capacity.is_short) = (capacity.short_until.max(self.now + lasts), true);
        self.schedule_in(lasts, Event::CapacityRestored(pool as u32));
    }

    pub(super) fn capacity_restored(&mut self, pool: usize) {
        let capacity = &mut self.pools[pool].capacity;
        capacity.is_short = self.now < capacity.short_until;
        self.launch_waiting(pool);
    }
}
