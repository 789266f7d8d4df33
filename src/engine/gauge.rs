//! A count over time: its integral and its peak.

use crate::units::Instant;

/// Leaves out the time before `from`, and values that hold for no time at all.
#[derive(Clone, Debug)]
pub(crate) struct Gauge {
    value: u64,
    since: Instant,
    micros: u128,
    peak: u64,
}

impl Gauge {
    pub(crate) fn new(from: Instant) -> Self {
        Self { value: 0, since: from, micros: 0, peak: 0 }
    }

    pub(crate) fn add(&mut self, now: Instant, change: i64) {
        if now > self.since {
            self.micros += u128::from(self.value) * u128::from((now - self.since).micros());
            self.peak = self.peak.max(self.value);
            self.since = now;
        }
        self.value = self.value.strict_add_signed(change);
    }

    pub(crate) fn value(&self) -> u64 {
        self.value
    }

    /// The integral up to `end`, in hours.
    pub(crate) fn hours(&self, end: Instant) -> f64 {
        self.closed(end).micros as f64 / 3.6e9
    }

    pub(crate) fn peak(&self, end: Instant) -> u64 {
        self.closed(end).peak
    }

    fn closed(&self, end: Instant) -> Self {
        let mut closed = self.clone();
        closed.add(end, 0);
        closed
    }
}
