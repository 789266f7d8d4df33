//! Looking at fixed times, at the world as it was a while ago.

use std::collections::VecDeque;

use crate::units::{Instant, Span};

/// Takes a picture `lag` before each look, and keeps it until then.
pub(super) struct Lookout<T> {
    interval: Span,
    pub(super) lag: Span,
    next_look: Instant,
    next_picture: Instant,
    pictures: VecDeque<T>,
    /// For the looks that reach back before time 0.
    before_start: T,
}

impl<T: Clone> Lookout<T> {
    /// The first look is at time 0.
    pub(super) fn new(interval: Span, lag: Span, before_start: T) -> Self {
        let next_picture = Instant::at(lag.rounded_up_to(interval) - lag);
        Self { interval, lag, next_look: Instant::ZERO, next_picture, pictures: VecDeque::new(), before_start }
    }

    pub(super) fn next(&self) -> Instant {
        self.next_look.min(self.next_picture)
    }

    /// Takes a picture if one is due. If a look is due, gives the picture for it.
    pub(super) fn poll(&mut self, now: Instant, take: impl FnOnce() -> T) -> Option<T> {
        if now >= self.next_picture {
            self.pictures.push_back(take());
            self.next_picture = self.next_picture + self.interval;
        }
        if now < self.next_look {
            return None;
        }
        self.next_look = self.next_look + self.interval;
        if now.elapsed() < self.lag { Some(self.before_start.clone()) } else { self.pictures.pop_front() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_look_gets_the_picture_from_one_lag_before() {
        let mut lookout = Lookout::new(Span::from_secs(10), Span::from_secs(25), -1.0);
        let mut looks = Vec::new();
        while looks.len() < 5 {
            let now = lookout.next();
            looks.extend(lookout.poll(now, || now.secs()).map(|picture| (now.secs(), picture)));
        }
        assert_eq!(looks, [(0.0, -1.0), (10.0, -1.0), (20.0, -1.0), (30.0, 5.0), (40.0, 15.0)]);
    }
}
