//! Looking at fixed times, at the world as it was a while ago.

use std::collections::VecDeque;
use std::rc::Rc;

use super::View;
use crate::units::{Instant, Span};

/// Takes a snapshot `lag` before each look, and keeps it until then.
pub(super) struct Snapshots<T> {
    interval: Span,
    pub(super) lag: Span,
    next_look: Instant,
    next_snapshot: Instant,
    taken: VecDeque<T>,
    /// For the looks that reach back before time 0.
    before_start: T,
}

impl<T: Clone> Snapshots<T> {
    /// The first look is at time 0.
    pub(super) fn new(interval: Span, lag: Span, before_start: T) -> Self {
        let next_snapshot = Instant::at(lag.rounded_up_to(interval) - lag);
        Self {
            interval,
            lag,
            next_look: Instant::ZERO,
            next_snapshot,
            taken: VecDeque::new(),
            before_start,
        }
    }

    pub(super) fn next(&self) -> Instant {
        self.next_look.min(self.next_snapshot)
    }

    /// Takes a snapshot if one is due. If a look is due, gives the snapshot for it.
    pub(super) fn poll(&mut self, now: Instant, take: impl FnOnce() -> T) -> Option<T> {
        if now >= self.next_snapshot {
            self.taken.push_back(take());
            self.next_snapshot = self.next_snapshot + self.interval;
        }
        if now < self.next_look {
            return None;
        }
        self.next_look = self.next_look + self.interval;
        if now.elapsed() < self.lag {
            Some(self.before_start.clone())
        } else {
            self.taken.pop_front()
        }
    }
}

/// The newest snapshot, to use again while nothing has changed.
pub(super) struct Latest<T>(Option<(u64, Rc<T>)>);

impl<T> Default for Latest<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Latest<T> {
    pub(super) fn get(&mut self, view: &dyn View<'_>, take: impl FnOnce() -> T) -> Rc<T> {
        self.0.take_if(|(version, _)| *version != view.version());
        self.0.get_or_insert_with(|| (view.version(), Rc::new(take()))).1.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_look_gets_the_snapshot_from_one_lag_before() {
        let mut snapshots = Snapshots::new(Span::from_secs(10), Span::from_secs(25), -1.0);
        let mut looks = Vec::new();
        while looks.len() < 5 {
            let now = snapshots.next();
            looks.extend(snapshots.poll(now, || now.secs()).map(|snapshot| (now.secs(), snapshot)));
        }
        assert_eq!(looks, [(0.0, -1.0), (10.0, -1.0), (20.0, -1.0), (30.0, 5.0), (40.0, 15.0)]);
    }
}
