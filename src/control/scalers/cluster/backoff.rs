//! After a failed scale-up a pool is left alone, for twice as long each time.

use crate::control::Restraint;
use crate::scenario::spec::ClusterRule;
use crate::units::{Instant, Span};

const RESETS_AFTER: Span = Span::from_secs(3 * 3_600);

#[derive(Clone, Copy, Default)]
pub(super) struct Backoff {
    until: Instant,
    length: Span,
    reason: Restraint,
}

impl Backoff {
    /// A failure during a back-off does not lengthen it.
    pub(super) fn begin(&mut self, now: Instant, first: Span, reason: Restraint) {
        if now < self.until {
            return;
        }
        let began = self.until - self.length;
        let is_fresh = self.length.is_zero() || now - began >= RESETS_AFTER;
        let doubled = (self.length * 2).min(ClusterRule::LONGEST_BACKOFF);
        let length = if is_fresh { first } else { first.max(doubled) };
        *self = Self { until: now + length, length, reason };
    }

    pub(super) fn until(&self) -> Instant {
        self.until
    }

    /// None once it is over.
    pub(super) fn reason(&self, now: Instant) -> Option<Restraint> {
        (now < self.until).then_some(self.reason)
    }
}
