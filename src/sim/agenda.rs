//! When each controller next looks, kept so that finding the next does not ask them all.

use crate::units::Instant;

/// A binary tree in an array:
/// the leaves are the controllers in order, and each branch has the earliest time below it.
pub(super) struct Agenda {
    times: Vec<Instant>,
}

impl Agenda {
    pub(super) fn new(controllers: usize) -> Self {
        Self { times: vec![Instant::NEVER; 2 * controllers.next_power_of_two()] }
    }

    fn first_leaf(&self) -> usize {
        self.times.len() / 2
    }

    pub(super) fn set(&mut self, controller: usize, mut time: Instant) {
        let mut place = self.first_leaf() + controller;
        while place > 0 && std::mem::replace(&mut self.times[place], time) != time {
            time = time.min(self.times[place ^ 1]);
            place /= 2;
        }
    }

    pub(super) fn next(&self) -> Instant {
        self.times[1]
    }

    /// The first in order of those whose time has come.
    pub(super) fn first_due(&self, now: Instant) -> Option<usize> {
        let mut place = (self.next() <= now).then_some(1)?;
        while place < self.first_leaf() {
            place = 2 * place + usize::from(self.times[2 * place] > now);
        }
        Some(place - self.first_leaf())
    }
}
