//! The CI service's list of runners, which is late.

use std::collections::VecDeque;

use crate::units::Instant;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Listed {
    #[default]
    Absent,
    Offline,
    Idle,
    Busy,
    /// A wrong reading of a runner that is at work.
    OfflineButBusy,
}

/// One runner's entry. Each change shows after its own lag, but never before an earlier one.
#[derive(Default)]
pub(super) struct Listing {
    shown: Listed,
    coming: VecDeque<(Instant, Listed)>,
}

impl Listing {
    pub(super) fn at(&self, now: Instant) -> Listed {
        self.coming
            .iter()
            .take_while(|(from, _)| *from <= now)
            .last()
            .map_or(self.shown, |(_, listed)| *listed)
    }

    /// What the entry will show once it has caught up.
    pub(super) fn truth(&self) -> Listed {
        self.coming.back().map_or(self.shown, |(_, listed)| *listed)
    }

    pub(super) fn change(&mut self, now: Instant, shows_from: Instant, listed: Listed) {
        while let Some((_, shown)) = self.coming.pop_front_if(|(from, _)| *from <= now) {
            self.shown = shown;
        }
        self.coming.push_back((shows_from, listed));
    }
}
