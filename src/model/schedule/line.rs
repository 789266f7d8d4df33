//! Waiting tasks that differ only in their place, and in one amount that they need.

use super::minima::Minima;
use super::treap::Treap;
use crate::model::TaskId;

/// The entries that have left are cleared away once they are this many, and half of all.
const LEAST_TO_CLEAR: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct LineEntry {
    /// Lower goes first.
    pub(super) place: u64,
    pub(super) task: TaskId,
    /// Its memory or its estimate, as its lane says.
    pub(super) need: u64,
    /// Where its line found it, which saves a search if it is removed before the line changes.
    pub(super) index: u32,
}

impl LineEntry {
    pub(super) const UNLISTED: u32 = u32::MAX;
}

/// Most tasks come in order, and those lie in a list. One that comes late goes to a tree.
pub(super) struct Line {
    /// In the order of their places. One that has left has no task.
    listed: Vec<(u64, Option<TaskId>)>,
    /// The first of those that has not left, and how many have not.
    head: usize,
    listed_len: u32,
    /// What each of them needs, for as long as that is the same.
    common_need: Option<u64>,
    /// Once it is not.
    needs: Minima,
    late: Treap,
    late_len: u32,
}

impl Line {
    pub(super) fn new() -> Self {
        let needs = Minima::default();
        Self {
            listed: Vec::new(),
            head: 0,
            listed_len: 0,
            common_need: None,
            needs,
            late: Treap::new(),
            late_len: 0,
        }
    }

    #[inline]
    pub(super) fn len(&self) -> u32 {
        self.listed_len + self.late_len
    }

    #[inline(always)]
    pub(super) fn insert(&mut self, entry: LineEntry) {
        match self.listed.last() {
            None => self.common_need = Some(entry.need),
            Some(last) if last.0 >= entry.place => return self.insert_late(entry),
            Some(_) if self.common_need == Some(entry.need) => {}
            Some(_) => self.list_need(entry),
        }
        self.listed.push((entry.place, Some(entry.task)));
        self.listed_len += 1;
    }

    fn list_need(&mut self, entry: LineEntry) {
        if let Some(need) = self.common_need.take() {
            self.needs.clear();
            for (index, &(place, task)) in (0..).zip(&self.listed) {
                task.inspect(|&task| self.needs.insert(LineEntry { place, task, need, index }));
            }
        }
        self.needs.insert(LineEntry { index: self.listed.len() as u32, ..entry });
    }

    /// A task that comes back from a lost attempt is mostly ahead of all the rest, where some have
    /// left.
    #[inline(never)]
    fn insert_late(&mut self, entry: LineEntry) {
        let is_first = self.head > 0 && entry.place < self.listed[self.head].0;
        if is_first && self.common_need.is_none_or(|common| common == entry.need) {
            self.head -= 1;
            self.listed[self.head] = (entry.place, Some(entry.task));
            self.listed_len += 1;
            if self.common_need.is_none() {
                self.needs.insert(LineEntry { index: self.head as u32, ..entry });
            }
        } else {
            self.late.insert(entry);
            self.late_len += 1;
        }
    }

    /// Removes an entry that is in the line.
    #[inline(always)]
    pub(super) fn remove(&mut self, place: u64, index: u32) {
        if index == LineEntry::UNLISTED {
            self.find_and_remove(place)
        } else {
            self.remove_listed(index as usize)
        }
    }

    #[inline(never)]
    fn find_and_remove(&mut self, place: u64) {
        match self.listed[self.head..].binary_search_by_key(&place, |entry| entry.0) {
            Ok(behind) if self.listed[self.head + behind].1.is_some() => {
                self.remove_listed(self.head + behind)
            }
            _ => {
                self.late.remove(place);
                self.late_len -= 1;
            }
        }
    }

    #[inline(always)]
    fn remove_listed(&mut self, index: usize) {
        self.listed_len -= 1;
        if self.listed_len == 0 {
            self.listed.clear();
            self.head = 0;
            return;
        }
        self.listed[index].1 = None;
        if self.common_need.is_none() {
            self.forget_need(index);
        }
        while self.listed[self.head].1.is_none() {
            self.head += 1;
        }
        if self.listed.len() >= 2 * self.listed_len as usize + LEAST_TO_CLEAR {
            self.clear_away();
        }
    }

    #[inline(never)]
    fn forget_need(&mut self, index: usize) {
        self.needs.remove(index, |index, need| {
            let (place, task) = self.listed[index];
            LineEntry { place, task: task.expect("it has a need"), need, index: index as u32 }
        });
    }

    #[inline(never)]
    fn clear_away(&mut self) {
        if self.common_need.is_none() {
            let left: Vec<_> = (0..self.listed.len()).filter_map(|it| self.listed_at(it)).collect();
            self.needs.clear();
            (0..)
                .zip(left)
                .for_each(|(index, entry)| self.needs.insert(LineEntry { index, ..entry }));
        }
        self.listed.retain(|(_, task)| task.is_some());
        self.head = 0;
    }

    #[inline(always)]
    fn listed_at(&self, index: usize) -> Option<LineEntry> {
        let &(place, task) = self.listed.get(index)?;
        Some(LineEntry {
            place,
            task: task?,
            need: self.common_need.or_else(|| self.needs.get(index))?,
            index: index as u32,
        })
    }

    #[inline]
    pub(super) fn first(&self) -> Option<LineEntry> {
        let listed = self.listed_at(self.head);
        if self.late.is_empty() { listed } else { self.first_beside(listed, u64::MAX) }
    }

    /// The first entry that needs no more than `most`.
    #[inline(always)]
    pub(super) fn first_within(&self, most: u64) -> Option<LineEntry> {
        let listed = match self.common_need {
            Some(need) if need <= most => self.listed_at(self.head),
            None if self.listed_len > 0 => self.needs.first_within(most),
            _ => None,
        };
        if self.late.is_empty() { listed } else { self.first_beside(listed, most) }
    }

    fn first_beside(&self, listed: Option<LineEntry>, most: u64) -> Option<LineEntry> {
        listed.into_iter().chain(self.late.first_within(most)).min_by_key(|entry| entry.place)
    }

    /// What the entries need, each with a count.
    pub(super) fn needs(&self) -> impl Iterator<Item = (u64, u32)> {
        let common =
            self.common_need.filter(|_| self.listed_len > 0).map(|need| (need, self.listed_len));
        let unlike = if self.common_need.is_some() { 0..0 } else { self.head..self.listed.len() };
        let singles = unlike.filter_map(|index| self.listed_at(index)).chain(self.late.entries());
        common.into_iter().chain(singles.map(|entry| (entry.need, 1)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::{Id, Key, Purpose};

    #[test]
    fn agrees_with_a_scan_of_a_plain_list() {
        for (longest, kinds) in [(4, 2), (100, 1), (700, 9)] {
            let mut line = Line::new();
            let mut peer = Vec::<LineEntry>::new();
            for step in 0..10_000_u64 {
                let draw =
                    |purpose, bound| Key::new(2).with(step).below(Purpose::new(purpose), bound);
                if peer.is_empty() || draw("grow", longest) >= peer.len() {
                    let place = step + 300 - draw("late", 2) as u64 * draw("by", 300) as u64;
                    let entry = LineEntry {
                        place,
                        task: TaskId::new(step as usize),
                        need: draw("need", kinds) as u64,
                        index: LineEntry::UNLISTED,
                    };
                    if peer.iter().all(|other| other.place != place) {
                        line.insert(entry);
                        peer.push(entry);
                    }
                } else {
                    let entry = match line.first_within(draw("leaves", 9) as u64) {
                        Some(found) if draw("found", 2) == 0 => found,
                        _ => peer[draw("which", peer.len())],
                    };
                    peer.retain(|other| other.place != entry.place);
                    line.remove(entry.place, entry.index);
                }
                let most = draw("room", 9) as u64;
                let expected =
                    peer.iter().filter(|entry| entry.need <= most).min_by_key(|entry| entry.place);
                assert_eq!(
                    line.first_within(most)
                        .map(|it| LineEntry { index: LineEntry::UNLISTED, ..it }),
                    expected.copied()
                );
                assert_eq!(line.needs().map(|(_, count)| count).sum::<u32>(), peer.len() as u32);
            }
        }
    }
}
