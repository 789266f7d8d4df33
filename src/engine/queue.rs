//! The event queue. Events leave by time, then by phase, then in the order of their scheduling.

use std::cmp::Ordering;

use super::overflow::Overflow;
use super::wheel::Wheel;
use crate::units::{Instant, Span};

const PHASE_BITS: u32 = 3;
const LEAST_POPS_BETWEEN_FITS: u32 = 2_048;

/// An instant, and one of up to eight phases within it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Moment(pub(super) u64);

impl Moment {
    pub(super) const NEVER: Self = Self(u64::MAX);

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

/// Most events go to the wheel, at a constant cost. The overflow takes those that the wheel cannot.
pub(crate) struct EventQueue<E> {
    wheel: Wheel<E>,
    overflow: Overflow<E>,
    /// One event that is likely to be next, and so passes both by.
    express: Option<Due<E>>,
    /// The moment of the next event but for `express`, and that of the overflow's.
    next: Moment,
    next_overflowing: Moment,
    issued: u64,
    /// When the wheel was last fitted to the pace of events, and how many are to be taken until it
    /// next is.
    fitted: Moment,
    pops_between_fits: u32,
    pops_until_fit: u32,
}

impl<E: Copy> EventQueue<E> {
    pub(crate) fn new() -> Self {
        Self {
            wheel: Wheel::empty(),
            overflow: Overflow::new(),
            express: None,
            next: Moment::NEVER,
            next_overflowing: Moment::NEVER,
            issued: 0,
            fitted: Moment(0),
            pops_between_fits: LEAST_POPS_BETWEEN_FITS,
            pops_until_fit: LEAST_POPS_BETWEEN_FITS,
        }
    }

    /// `moment` may be in an earlier phase than the last event taken, but not at an earlier
    /// instant.
    #[inline(always)]
    pub(crate) fn schedule(&mut self, moment: Moment, event: E) -> Ticket {
        self.issued += 1;
        let ticket = Ticket(self.issued);
        self.insert(Due { moment, ticket, event });
        ticket
    }

    /// As `schedule`, but quicker for an event that few others will come before.
    #[inline(always)]
    pub(crate) fn schedule_soon(&mut self, moment: Moment, event: E) {
        if self.express.is_some() {
            self.schedule(moment, event);
        } else {
            self.issued += 1;
            self.express = Some(Due { moment, ticket: Ticket(self.issued), event });
        }
    }

    #[inline(always)]
    fn insert(&mut self, due: Due<E>) {
        self.next = self.next.min(due.moment);
        if !self.wheel.insert(due) {
            self.insert_elsewhere(due.moment, due.ticket, due.event);
        }
    }

    /// It takes the parts, for a whole `Due` would have to be built in memory on the quick path
    /// too.
    #[inline(never)]
    fn insert_elsewhere(&mut self, moment: Moment, ticket: Ticket, event: E) {
        if let Some(left_over) = self.wheel.squeeze_in(Due { moment, ticket, event }) {
            self.next_overflowing = self.next_overflowing.min(left_over.moment);
            self.overflow.push(left_over);
        }
    }

    /// Takes the next event, unless it is later than `limit`.
    #[inline(always)]
    pub(crate) fn pop_through(&mut self, limit: Moment) -> Option<Due<E>> {
        if let Some(express) = self.express
            && express.moment <= self.next
            && (express.moment < self.next || self.goes_first(express.order()))
        {
            return self.express.take_if(|_| express.moment <= limit);
        }
        if self.next > limit {
            return None;
        }
        let due =
            if self.next < self.next_overflowing { self.pop_wheel() } else { self.pop_either()? };
        self.pops_until_fit -= 1;
        if self.pops_until_fit == 0 {
            self.fit_wheel(due.moment, due.event);
        }
        Some(due)
    }

    #[inline(never)]
    fn goes_first(&self, order: u128) -> bool {
        self.wheel
            .first()
            .into_iter()
            .chain(self.overflow.peek())
            .all(|other| order < other.order())
    }

    #[inline(always)]
    fn pop_wheel(&mut self) -> Due<E> {
        let (due, next) = self.wheel.pop();
        self.next = next.min(self.next_overflowing);
        due
    }

    /// The overflow has the next event, or one for the same moment.
    #[inline(always)]
    fn pop_either(&mut self) -> Option<Due<E>> {
        let overflowing = *self.overflow.peek()?;
        if self.wheel.first().is_some_and(|first| first.order() < overflowing.order()) {
            return Some(self.pop_wheel());
        }
        self.wheel.turn_to(overflowing.moment);
        self.remove_overflowing();
        Some(overflowing)
    }

    #[inline(never)]
    fn remove_overflowing(&mut self) {
        self.overflow.pop();
        self.next_overflowing = self.overflow.peek().map_or(Moment::NEVER, |next| next.moment);
        self.next = self
            .wheel
            .first()
            .map_or(Moment::NEVER, |first| first.moment)
            .min(self.next_overflowing);
    }

    #[cold]
    fn fit_wheel(&mut self, now: Moment, last: E) {
        let last = Due { moment: now, ticket: Ticket::NONE, event: last };
        let mean_gap = now.0.saturating_sub(self.fitted.0) / u64::from(self.pops_between_fits);
        // While the clock stands, there is no pace to fit.
        if mean_gap >> PHASE_BITS > 0
            && let Some(wheel) = self.wheel.refitted(mean_gap, self.len(), last)
        {
            let events = self.drain();
            self.wheel = wheel;
            events.for_each(|due| self.insert(due));
        }
        self.pops_between_fits = LEAST_POPS_BETWEEN_FITS.max(self.len() as u32);
        self.fitted = now;
        self.pops_until_fit = self.pops_between_fits;
    }

    fn drain(&mut self) -> impl Iterator<Item = Due<E>> + use<E> {
        self.next = Moment::NEVER;
        self.next_overflowing = Moment::NEVER;
        self.wheel.drain().into_iter().chain(self.express.take()).chain(self.overflow.take())
    }

    /// Whether no event is due through `limit`.
    #[inline(always)]
    pub(crate) fn is_clear_through(&self, limit: Moment) -> bool {
        self.next > limit && self.express.is_none_or(|express| express.moment > limit)
    }

    pub(crate) fn len(&self) -> usize {
        self.wheel.len() + self.overflow.len() + usize::from(self.express.is_some())
    }

    /// All events, in no stated order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Due<E>> {
        self.wheel.iter().chain(&self.express).chain(self.overflow.iter())
    }

    /// Most of the events that come next, in order.
    pub(crate) fn upcoming(&self) -> impl Iterator<Item = E> {
        self.wheel.iter().map(|due| due.event)
    }

    /// Drops cancelled events early, to free their memory.
    pub(crate) fn retain(&mut self, keep: impl Fn(&Due<E>) -> bool) {
        self.drain().filter(keep).for_each(|due| self.insert(due));
    }
}

impl<E> Due<E> {
    #[inline]
    pub(super) fn order(&self) -> u128 {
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

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::engine::{Key, Purpose};

    #[test]
    fn a_lone_event_at_a_time_comes_back() {
        let mut queue = EventQueue::new();
        for second in 0..10_000 {
            queue.schedule(Moment::new(Instant::at(Span::from_secs(second)), 0), second);
            assert_eq!(queue.pop_through(Moment::NEVER).map(|due| due.event), Some(second));
        }
    }

    #[test]
    fn events_leave_in_order_at_any_pace() {
        let mut queue = EventQueue::new();
        let mut peer = BTreeSet::new();
        let mut now = Instant::ZERO;
        for step in 0..300_000_u64 {
            let draw =
                |purpose, bound| Key::new(3).with(step).below(Purpose::new(purpose), bound) as u64;
            let (pace, size) =
                [(1_000_000, 100), (30, 2_000), (1_000_000_000, 5)][step as usize / 25_000 % 3];
            if draw("grow", 2 * size) as usize >= peer.len() {
                let delay = Span::from_micros(
                    draw("delay", pace) * [0, 1, 1, 100][draw("kind", 4) as usize],
                );
                let moment = Moment::new(now + delay, draw("phase", 3) as u8);
                if step % 3 == 0 {
                    queue.schedule_soon(moment, step)
                } else {
                    _ = queue.schedule(moment, step)
                }
                peer.insert((moment, step));
            } else {
                let (moment, event) = peer.pop_first().unwrap();
                assert!(moment.0 == 0 || queue.pop_through(Moment(moment.0 - 1)).is_none());
                assert_eq!(queue.pop_through(moment).map(|due| due.event), Some(event));
                now = moment.instant();
            }
            if step % 40_000 == 0 {
                queue.retain(|due| due.event % 2 == 0);
                peer.retain(|(_, event)| event % 2 == 0);
            }
        }
    }
}
