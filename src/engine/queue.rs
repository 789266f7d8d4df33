//! The event queue. Events leave by time, then by phase, then in the order of their scheduling.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use crate::units::{Instant, Span};

const PHASE_BITS: u32 = 3;

/// An instant, and one of up to eight phases within it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Moment(u64);

impl Moment {
    #[inline]
    pub(crate) fn new(at: Instant, phase: u8) -> Self {
        Self(at.elapsed().micros() << PHASE_BITS | u64::from(phase))
    }

    #[inline]
    pub(crate) fn instant(self) -> Instant {
        Instant::at(Span::from_micros(self.0 >> PHASE_BITS))
    }
}

/// Names one scheduled event. To cancel it, forget its ticket, and ignore the event when it comes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Ticket(u64);

impl Ticket {
    /// The ticket of no event.
    pub(crate) const NONE: Self = Self(0);
}

#[derive(Clone, Copy)]
pub(crate) struct Due<E> {
    pub(crate) moment: Moment,
    pub(crate) ticket: Ticket,
    pub(crate) event: E,
}

pub(crate) struct EventQueue<E> {
    heap: BinaryHeap<Due<E>>,
    issued: u64,
}

impl<E: Copy> EventQueue<E> {
    pub(crate) fn new() -> Self {
        Self { heap: BinaryHeap::new(), issued: 0 }
    }

    #[inline]
    pub(crate) fn schedule(&mut self, moment: Moment, event: E) -> Ticket {
        self.issued += 1;
        let ticket = Ticket(self.issued);
        self.heap.push(Due { moment, ticket, event });
        ticket
    }

    /// Takes the next event, unless it is later than `limit`.
    #[inline]
    pub(crate) fn pop_through(&mut self, limit: Moment) -> Option<Due<E>> {
        if self.heap.peek()?.moment <= limit { self.heap.pop() } else { None }
    }

    pub(crate) fn len(&self) -> usize {
        self.heap.len()
    }

    /// Drops cancelled events early, to free their memory.
    pub(crate) fn retain(&mut self, keep: impl Fn(&Due<E>) -> bool) {
        self.heap.retain(keep);
    }
}

impl<E> Due<E> {
    #[inline]
    fn order(&self) -> u128 {
        u128::from(self.moment.0) << 64 | u128::from(self.ticket.0)
    }
}

/// Reversed, since `BinaryHeap` gives its greatest first.
impl<E> Ord for Due<E> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        other.order().cmp(&self.order())
    }
}

impl<E> PartialOrd for Due<E> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<E> PartialEq for Due<E> {
    fn eq(&self, other: &Self) -> bool {
        self.ticket == other.ticket
    }
}

impl<E> Eq for Due<E> {}
