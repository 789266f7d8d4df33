//! A timing wheel: a ring of short slots of time, each of which holds one event or none.
//!
//! It is kept so sparse that few events meet in a slot. Unlike a heap it compares nothing, so the
//! processor has little to mispredict, and its cost does not grow with the number of events. Where
//! two do meet, the later one moves on to the next slot.

use super::queue::{Due, Moment};

/// Slots in the mean time between two events, and slots for each event that is pending;
/// both before rounding.
const SLOTS_A_GAP: usize = 4;
const SLOTS_AN_EVENT: usize = 32;
const FEWEST_SLOTS: usize = u64::BITS as usize;
const MOST_SLOTS: usize = 1 << 21;
/// The slots that are tried for one event.
const TRIES: u64 = 8;

pub(super) struct Wheel<E> {
    /// A slot lasts two to this power moments. Slots are numbered from time 0.
    shift: u32,
    /// How many slots, from `present` on, take new events.
    reach: u64,
    /// By slot number, modulo its length, which is a power of two.
    /// A bit of `occupied` says if a place is in use.
    ring: Vec<Due<E>>,
    occupied: Vec<u64>,
    len: usize,
    /// Slots before this one take no event.
    present: u64,
    /// The first slot that has an event; `u64::MAX` if none has.
    first: u64,
}

impl<E: Copy> Wheel<E> {
    /// A wheel with no slots, which is all that a short run needs.
    pub(super) fn empty() -> Self {
        Self {
            shift: 0,
            reach: 0,
            ring: Vec::new(),
            occupied: Vec::new(),
            len: 0,
            present: 0,
            first: u64::MAX,
        }
    }

    /// An empty wheel that suits this pace, unless this one is near enough.
    /// `last` is at the present, and fills the unused places.
    pub(super) fn refitted(&self, mean_gap: u64, pending: usize, last: Due<E>) -> Option<Self> {
        let wanted = ((pending + 1) * SLOTS_AN_EVENT).next_power_of_two().max(FEWEST_SLOTS);
        let slots = wanted.min(MOST_SLOTS);
        // A ring that cannot grow must still reach as far, so its slots get longer.
        let slots_a_gap = (SLOTS_A_GAP * slots / wanted).max(1);
        let shift = (mean_gap / slots_a_gap as u64).max(1).ilog2();
        let suits =
            shift.abs_diff(self.shift) <= 1 && (slots / 2..=slots * 2).contains(&self.ring.len());
        (!suits).then(|| {
            let (ring, occupied) = (vec![last; slots], vec![0; slots / 64]);
            let present = last.moment.0 >> shift;
            let reach = slots as u64 - TRIES;
            Self { shift, reach, ring, occupied, present, ..Self::empty() }
        })
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    fn place_of(&self, slot: u64) -> usize {
        slot as usize & self.ring.len().wrapping_sub(1)
    }

    #[inline(always)]
    pub(super) fn turn_to(&mut self, now: Moment) {
        self.present = self.present.max(now.0 >> self.shift);
    }

    /// Says no if the event's slot is taken, or is not within reach.
    #[inline(always)]
    pub(super) fn insert(&mut self, due: Due<E>) -> bool {
        let slot = due.moment.0 >> self.shift;
        self.reaches(slot) && self.put(slot, due)
    }

    /// For an event that `insert` refused.
    /// Gives back the one that is left without a slot, if one is.
    pub(super) fn squeeze_in(&mut self, mut due: Due<E>) -> Option<Due<E>> {
        let home = due.moment.0 >> self.shift;
        if !self.reaches(home) {
            return Some(due);
        }
        for slot in home..home + TRIES {
            if self.put(slot, due) {
                return None;
            }
            let place = self.place_of(slot);
            if due.order() < self.ring[place].order() {
                std::mem::swap(&mut due, &mut self.ring[place]);
            }
        }
        Some(due)
    }

    #[inline(always)]
    fn reaches(&self, slot: u64) -> bool {
        slot.wrapping_sub(self.present) < self.reach
    }

    /// Says no if the slot is taken.
    #[inline(always)]
    fn put(&mut self, slot: u64, due: Due<E>) -> bool {
        let place = self.place_of(slot);
        let word = &mut self.occupied[place / 64];
        let bit = 1 << (place % 64);
        if *word & bit != 0 {
            return false;
        }
        *word |= bit;
        self.ring[place] = due;
        self.len += 1;
        self.first = self.first.min(slot);
        true
    }

    #[inline(always)]
    pub(super) fn first(&self) -> Option<&Due<E>> {
        (self.len > 0).then(|| &self.ring[self.place_of(self.first)])
    }

    /// Takes the first event, of which there must be one. Gives the moment of the next too.
    #[inline(always)]
    pub(super) fn pop(&mut self) -> (Due<E>, Moment) {
        let place = self.place_of(self.first);
        let due = self.ring[place];
        self.occupied[place / 64] ^= 1 << (place % 64);
        self.len -= 1;
        self.present = self.first;
        if self.len == 0 {
            self.first = u64::MAX;
            return (due, Moment::NEVER);
        }
        self.first = self.next_occupied(self.first);
        // The next may have moved on from this slot, and a later event must not get in ahead of it.
        self.present += u64::from(self.first == self.present + 1);
        (due, self.ring[self.place_of(self.first)].moment)
    }

    /// The first slot from `slot` on that has an event. There must be one.
    #[inline(always)]
    fn next_occupied(&self, mut slot: u64) -> u64 {
        loop {
            let rest = self.occupied[self.place_of(slot) / 64] >> (slot % 64);
            if rest != 0 {
                return slot + u64::from(rest.trailing_zeros());
            }
            slot = (slot | 63) + 1;
        }
    }

    /// Its events, in order.
    pub(super) fn iter(&self) -> impl Iterator<Item = &Due<E>> {
        let mut from = self.first;
        (0..self.len).map(move |_| {
            from = self.next_occupied(from) + 1;
            &self.ring[self.place_of(from - 1)]
        })
    }

    pub(super) fn drain(&mut self) -> Vec<Due<E>> {
        let events = self.iter().copied().collect();
        self.occupied.fill(0);
        self.len = 0;
        self.first = u64::MAX;
        events
    }
}
