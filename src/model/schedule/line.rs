//! Waiting tasks that differ only in their place and their memory.

use std::collections::VecDeque;

use super::treap::Treap;
use crate::model::TaskId;
use crate::units::Bytes;

/// How many entries of the plain queue may be shifted to make way for one.
const NEAR_THE_FRONT: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Entry {
    /// Lower goes first.
    pub(super) place: u64,
    pub(super) task: TaskId,
    pub(super) memory: Bytes,
}

/// Most tasks come in order and need the same memory, and those pass through a plain queue.
pub(super) struct Line {
    /// A task that left from the middle leaves a gap; the first is never one.
    plain: VecDeque<(u64, Option<TaskId>)>,
    plain_memory: Bytes,
    plain_len: u32,
    others: Treap,
    others_len: u32,
}

impl Line {
    pub(super) fn new() -> Self {
        Self { plain: VecDeque::new(), plain_memory: Bytes(0), plain_len: 0, others: Treap::new(), others_len: 0 }
    }

    #[inline]
    pub(super) fn len(&self) -> u32 {
        self.plain_len + self.others_len
    }

    #[inline(always)]
    pub(super) fn insert(&mut self, entry: Entry) {
        if self.plain.back().is_none_or(|last| last.0 < entry.place && self.plain_memory == entry.memory) {
            self.plain.push_back((entry.place, Some(entry.task)));
            self.plain_memory = entry.memory;
            self.plain_len += 1;
        } else {
            self.insert_out_of_turn(entry);
        }
    }

    /// A task that comes back from a lost attempt is mostly ahead of all the rest.
    #[inline(never)]
    fn insert_out_of_turn(&mut self, entry: Entry) {
        let ahead = self.plain.iter().take(NEAR_THE_FRONT).position(|other| other.0 >= entry.place);
        match ahead.filter(|at| self.plain_memory == entry.memory && self.plain[*at].0 > entry.place) {
            Some(at) => {
                self.plain.insert(at, (entry.place, Some(entry.task)));
                self.plain_len += 1;
            }
            None => {
                self.others.insert(entry);
                self.others_len += 1;
            }
        }
    }

    /// Removes an entry that is in the line.
    #[inline(always)]
    pub(super) fn remove(&mut self, place: u64) {
        if self.plain.front().is_some_and(|first| first.0 == place) {
            self.remove_plain_first();
        } else {
            self.remove_from_within(place);
        }
    }

    #[inline(always)]
    fn remove_plain_first(&mut self) {
        self.plain.pop_front();
        self.plain_len -= 1;
        if self.plain.len() > self.plain_len as usize {
            while self.plain.pop_front_if(|(_, task)| task.is_none()).is_some() {}
        }
    }

    fn remove_from_within(&mut self, place: u64) {
        match self.plain.binary_search_by_key(&place, |entry| entry.0) {
            Ok(index) if self.plain[index].1.take().is_some() => self.plain_len -= 1,
            _ => {
                self.others.remove(place);
                self.others_len -= 1;
            }
        }
    }

    pub(super) fn first(&self) -> Option<Entry> {
        self.first_within(Bytes::UNLIMITED)
    }

    /// The first entry that needs no more than `memory`.
    #[inline(always)]
    pub(super) fn first_within(&self, memory: Bytes) -> Option<Entry> {
        let plain = match self.plain.front() {
            Some(&(place, Some(task))) if self.plain_memory <= memory => {
                Some(Entry { place, task, memory: self.plain_memory })
            }
            _ => None,
        };
        if self.others.is_empty() { plain } else { self.first_beside(plain, memory) }
    }

    fn first_beside(&self, plain: Option<Entry>, memory: Bytes) -> Option<Entry> {
        plain.into_iter().chain(self.others.first_within(memory)).min_by_key(|entry| entry.place)
    }

    /// The memory that the entries need, each with a count.
    pub(super) fn sizes(&self) -> impl Iterator<Item = (Bytes, u32)> {
        let plain = (self.plain_len > 0).then_some((self.plain_memory, self.plain_len));
        plain.into_iter().chain(self.others.entries().map(|entry| (entry.memory, 1)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::{Id, Key, Purpose};

    #[test]
    fn agrees_with_a_scan_of_a_plain_list() {
        let mut line = Line::new();
        let mut peer = Vec::<Entry>::new();
        for step in 0..20_000_u64 {
            let draw = |purpose, bound| Key::new(2).with(step).below(Purpose::new(purpose), bound);
            if peer.is_empty() || draw("grow", 100) >= peer.len() {
                let place = step + 30 - draw("late", 2) as u64 * draw("by", 30) as u64;
                let memory = Bytes((draw("odd", 2) * draw("size", 9)) as u64);
                let entry = Entry { place, task: TaskId::new(step as usize), memory };
                if peer.iter().all(|other| other.place != place) {
                    line.insert(entry);
                    peer.push(entry);
                }
            } else {
                line.remove(peer.swap_remove(draw("which", peer.len())).place);
            }
            let room = Bytes(draw("room", 9) as u64);
            let expected = peer.iter().filter(|entry| entry.memory <= room).min_by_key(|entry| entry.place);
            assert_eq!(line.first_within(room), expected.copied());
            assert_eq!(line.sizes().map(|(_, count)| count).sum::<u32>(), peer.len() as u32);
        }
    }
}
