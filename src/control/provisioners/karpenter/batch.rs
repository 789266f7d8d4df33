//! Pending work is gathered for a moment, so that it can share nodes.

use crate::units::{Instant, Span};

const IDLE: Span = Span::from_secs(1);
const LONGEST: Span = Span::from_secs(10);

/// When it opened, and when work last joined it; none while it is empty.
#[derive(Default)]
pub(super) struct PodBatch(Option<(Instant, Instant)>);

impl PodBatch {
    pub(super) fn join(&mut self, now: Instant) {
        self.0 = Some((self.0.map_or(now, |(opened, _)| opened), now));
    }

    pub(super) fn closes(&self) -> Option<Instant> {
        self.0.map(|(opened, joined)| (joined + IDLE).min(opened + LONGEST))
    }
}
