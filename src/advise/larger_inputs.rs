//! What becomes of resized processes when the next inputs need more memory than these did.

use super::baseline::Baseline;
use super::levers::requests::{Requests, Resized};
use super::proposal::Proposal;
use crate::units::Bytes;

/// The level that the verdict is about.
const GROWTH: f64 = 0.5;

/// Each share is of more memory than the recorded inputs used.
pub(crate) struct LargerInputs {
    pub(crate) growth: f64,
    /// That one sample has a task killed at that growth, by the share of the recorded ones that
    /// would.
    pub(crate) chance_a_sample: f64,
    /// The same for a run of as many samples.
    pub(crate) chance_a_run: f64,
    /// Past this, the first task is killed.
    pub(crate) first_kill: f64,
    /// Past this, a task needs more than its cap, and the run fails.
    pub(crate) first_failure: f64,
}

/// None if no request for memory is changed.
pub(super) fn assess(today: &Baseline, advised: &Proposal) -> Option<LargerInputs> {
    let requests = advised.chosen::<Requests>()?;
    let mut sized: Vec<(Resized, Bytes, Bytes)> = Vec::new();
    for (workload, processes) in advised.set_up().workloads.iter().zip(&today.resizable) {
        for resized in requests.resized(processes) {
            if let Some((memory, cap)) = resized.memory.zip(resized.cap(advised.set_up(), workload))
            {
                sized.push((resized, memory, cap));
            }
        }
    }
    let room = |resized: &Resized, limit: Bytes| {
        let largest = resized.process.peaks.last().map_or(1, |peak| peak.0.max(1));
        limit.0 as f64 / largest as f64 - 1.0
    };
    let first_kill =
        sized.iter().map(|(it, memory, _)| room(it, *memory)).min_by(f64::total_cmp)?;
    let first_failure = sized.iter().map(|(it, _, cap)| room(it, *cap)).min_by(f64::total_cmp)?;
    // A large sample is large in every process, so the worst process stands for all.
    let killed = |(resized, memory, _): &(Resized, Bytes, Bytes)| {
        let peaks = &resized.process.peaks;
        let over = peaks.iter().filter(|peak| peak.0 as f64 * (1.0 + GROWTH) > memory.0 as f64);
        let share = over.count() as f64 / peaks.len() as f64;
        (1.0 - (1.0 - share).powi(peaks.len() as i32), share)
    };
    let (chance_a_run, chance_a_sample) =
        sized.iter().map(killed).max_by(|a, b| a.0.total_cmp(&b.0))?;
    Some(LargerInputs { growth: GROWTH, chance_a_sample, chance_a_run, first_kill, first_failure })
}
