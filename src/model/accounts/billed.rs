//! The nodes that are billed, over time, with their slots and memory.

use super::measure::ratio;
use crate::engine::Gauge;
use crate::scenario::Measure;
use crate::units::{Instant, Resources};

pub(super) struct Billed {
    from: Instant,
    nodes: Gauge,
    thousandths: Gauge,
    /// A million nodes can have more of them than a `Gauge` counts.
    bytes: Peak,
    has_had_unlimited_memory: bool,
}

/// The most of an amount that held for any time.
struct Peak {
    value: i128,
    since: Instant,
    most: i128,
}

impl Peak {
    fn most_by(&self, now: Instant) -> i128 {
        if now > self.since { self.most.max(self.value) } else { self.most }
    }

    fn add(&mut self, now: Instant, change: i128) {
        self.most = self.most_by(now);
        self.since = self.since.max(now);
        self.value += change;
    }
}

impl Billed {
    pub(super) fn new(from: Instant) -> Self {
        let bytes = Peak { value: 0, since: from, most: 0 };
        Self {
            from,
            nodes: Gauge::new(from),
            thousandths: Gauge::new(from),
            bytes,
            has_had_unlimited_memory: false,
        }
    }

    /// A node of this size comes, with a `change` of 1, or goes, with -1.
    pub(super) fn add(&mut self, now: Instant, size: Resources, change: i64) {
        self.nodes.add(now, change);
        self.thousandths.add(now, change * i64::from(size.slots.thousandths()));
        match size.memory_limit() {
            Some(memory) => self.bytes.add(now, i128::from(change) * i128::from(memory.0)),
            None => self.has_had_unlimited_memory = true,
        }
    }

    /// None if it has no value, or is not of nodes.
    pub(super) fn figure(&self, measure: Measure, end: Instant) -> Option<f64> {
        match measure {
            Measure::NodesMean => ratio(self.nodes.hours(end), (end - self.from).hours()),
            Measure::NodesPeak => Some(self.nodes.peak(end) as f64),
            Measure::NodeHours => Some(self.nodes.hours(end)),
            Measure::SlotsPeak => Some(self.thousandths.peak(end) as f64 / 1e3),
            Measure::MemoryPeak => {
                (!self.has_had_unlimited_memory).then(|| self.bytes.most_by(end) as f64)
            }
            _ => None,
        }
    }
}
