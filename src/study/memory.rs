//! Replications that are kept, for a search that comes back to the same points.

use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use super::{Sample, Setup};
use crate::limits;

/// No study reports replications from this number on, so whatever wins on them can be confirmed on
/// the usual ones.
pub(super) const FIRST_UNREPORTED: u32 = 32 * limits::REPLICATIONS;

/// A point is known by its arguments, so one memory serves the points of one scenario.
#[derive(Default)]
pub(crate) struct Memory(Mutex<RememberedSamples>);

type RememberedSamples = FxHashMap<Vec<String>, FxHashMap<u32, Sample>>;

impl Memory {
    /// How many replications have been simulated.
    pub(crate) fn replications(&self) -> u64 {
        let count = |samples: &FxHashMap<u32, Sample>| {
            let is_deterministic = samples.values().all(|sample| sample.is_deterministic);
            if is_deterministic { 1 } else { samples.len() as u64 }
        };
        self.lock().values().map(count).sum()
    }

    pub(super) fn recall(&self, setup: &Setup, number: u32) -> Option<Sample> {
        let all = self.lock();
        let samples = all.get(&setup.arguments)?;
        let repeated = || samples.values().next().filter(|sample| sample.is_deterministic);
        samples.get(&number).or_else(repeated).cloned()
    }

    pub(super) fn keep(&self, setup: &Setup, number: u32, sample: &Sample) {
        // Breakdowns are large, and only a report needs them.
        let breakdown = sample
            .breakdown
            .clone()
            .filter(|_| number < FIRST_UNREPORTED || sample.is_deterministic);
        let sample = Sample { breakdown, ..sample.clone() };
        self.lock().entry(setup.arguments.clone()).or_default().insert(number, sample);
    }

    fn lock(&self) -> MutexGuard<'_, RememberedSamples> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
