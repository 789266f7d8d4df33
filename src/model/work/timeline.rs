//! How one attempt spends its time: setup, then pieces of work with a save between each two.

use crate::units::Span;

/// All in time on the attempt's node, so a faster node has less `work`.
#[derive(Clone, Copy, Debug)]
pub(super) struct AttemptTimeline {
    /// Setup and restore.
    pub(super) prelude: Span,
    pub(super) work: Span,
    /// The work between saves: zero saves continuously, and `FOREVER` never.
    pub(super) piece: Span,
    pub(super) save: Span,
    /// When an extra save began, on notice of preemption; `FOREVER` if none did.
    pub(super) notice: Span,
}

/// How an attempt has spent its time so far.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct AttemptProgress {
    pub(super) overhead: Span,
    pub(super) worked: Span,
    /// The part of `worked` that a checkpoint holds.
    pub(super) saved: Span,
}

impl AttemptProgress {
    /// The same shares of a longer time, for an attempt that was slowed down.
    #[inline]
    pub(super) fn stretched_to(self, time: Span) -> Self {
        let own = self.overhead + self.worked;
        if own == time {
            return self;
        }
        let factor = time.micros_f64() / own.micros_f64().max(1.0);
        let overhead = self.overhead.scaled(factor).min(time);
        let worked = time - overhead;
        let saved = if self.saved == self.worked && !self.saved.is_zero() {
            worked
        } else {
            self.saved.scaled(factor).min(worked)
        };
        Self { overhead, worked, saved }
    }
}

impl AttemptTimeline {
    pub(super) const fn unsaved(prelude: Span, work: Span) -> Self {
        Self { prelude, work, piece: Span::FOREVER, save: Span::ZERO, notice: Span::FOREVER }
    }

    /// Nothing is saved after the last piece.
    #[inline]
    fn saves(&self) -> u64 {
        if self.work <= self.piece || self.piece.is_zero() {
            0
        } else {
            (self.work.micros() - 1) / self.piece.micros()
        }
    }

    #[inline]
    pub(super) fn length(&self) -> Span {
        if self.notice < Span::FOREVER {
            return self.notice + self.after_notice().1.length();
        }
        self.prelude + self.work + self.save * self.saves()
    }

    #[inline]
    pub(super) fn progress(&self, elapsed: Span) -> AttemptProgress {
        if elapsed > self.notice {
            return self.progress_after_notice(elapsed - self.notice);
        }
        let working = elapsed - self.prelude;
        let (worked, saved) = match self.saves() {
            0 if self.piece.is_zero() => (working, working),
            0 => (working, Span::ZERO),
            saves => {
                let done = (working.micros() / (self.piece + self.save).micros()).min(saves);
                let this_piece = (working - (self.piece + self.save) * done).min(self.piece);
                (self.piece * done + this_piece, self.piece * done)
            }
        };
        AttemptProgress { overhead: elapsed - worked, worked, saved }
    }

    /// Starts a save now, unless there is nothing new to save or a save is under way.
    /// Says if it did.
    pub(super) fn save_now(&mut self, elapsed: Span) -> bool {
        let progress = self.progress(elapsed);
        let unsaved = progress.worked - progress.saved;
        let starts = !unsaved.is_zero() && unsaved < self.piece && self.notice == Span::FOREVER;
        if starts {
            self.notice = elapsed;
        }
        starts
    }

    /// The progress at the notice, and the rest as a timeline of its own that opens with the save.
    #[cold]
    fn after_notice(&self) -> (AttemptProgress, Self) {
        let before = self.progress(self.notice);
        (
            before,
            Self {
                prelude: self.save,
                work: self.work - before.worked,
                notice: Span::FOREVER,
                ..*self
            },
        )
    }

    #[cold]
    fn progress_after_notice(&self, since: Span) -> AttemptProgress {
        let (before, rest) = self.after_notice();
        let after = rest.progress(since);
        let saved = if since >= self.save { before.worked + after.saved } else { before.saved };
        AttemptProgress {
            overhead: before.overhead + after.overhead,
            worked: before.worked + after.worked,
            saved,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 5 s of setup, then 30 s of work in pieces of 10 s, with saves of 2 s.
    fn timeline() -> AttemptTimeline {
        let s = Span::from_secs;
        AttemptTimeline { piece: s(10), save: s(2), ..AttemptTimeline::unsaved(s(5), s(30)) }
    }

    fn seconds(timeline: &AttemptTimeline, elapsed: u64) -> [f64; 3] {
        let AttemptProgress { overhead, worked, saved } =
            timeline.progress(Span::from_secs(elapsed));
        [overhead, worked, saved].map(Span::secs)
    }

    #[test]
    fn work_is_saved_only_when_its_save_ends() {
        assert_eq!(timeline().length().secs(), 39.0);
        assert_eq!(seconds(&timeline(), 3), [3.0, 0.0, 0.0]);
        assert_eq!(seconds(&timeline(), 16), [6.0, 10.0, 0.0]);
        assert_eq!(seconds(&timeline(), 17), [7.0, 10.0, 10.0]);
        assert_eq!(seconds(&timeline(), 39), [9.0, 30.0, 20.0]);
    }

    #[test]
    fn a_notice_saves_at_once_and_the_pieces_start_anew() {
        let mut timeline = timeline();
        assert!(!timeline.save_now(Span::from_secs(16)), "a save is under way");
        assert!(timeline.save_now(Span::from_secs(21)));
        assert_eq!(seconds(&timeline, 22), [8.0, 14.0, 10.0]);
        assert_eq!(seconds(&timeline, 24), [9.0, 15.0, 14.0]);
        assert_eq!(timeline.length().secs(), 41.0);
    }
}
