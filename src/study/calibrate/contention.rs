//! The contention under which runs on pools of different sizes hold the same work.

use super::range::three_digits;
use crate::formats::History;

/// The values that are searched, besides 0.
/// Under the highest, tasks share one bottleneck and little else counts.
const LOWEST: f64 = 1e-4;
pub(super) const HIGHEST: f64 = 10.0;
const STEPS: i32 = 10;
const ROUNDS: u32 = 6;

pub(super) fn fit(histories: &[&History]) -> f64 {
    let mismatch = |k: f64| {
        let log_of_mean = |history: &&History| {
            let work = history.work_under(k);
            (work.iter().sum::<f64>() / work.len() as f64).ln()
        };
        let logs: Vec<f64> = histories.iter().map(log_of_mean).collect();
        let centre = logs.iter().sum::<f64>() / logs.len() as f64;
        logs.iter().map(|log| (log - centre).powi(2)).sum::<f64>()
    };
    let mut low = LOWEST;
    let mut high = HIGHEST;
    let mut best = (mismatch(0.0), 0.0);
    for _ in 0..ROUNDS {
        let ratio = (high / low).powf(1.0 / f64::from(STEPS));
        let tried = (0..=STEPS).map(|step| low * ratio.powi(step)).map(|k| (mismatch(k), k));
        let nearest = tried.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or(best);
        if nearest.0 < best.0 {
            best = nearest;
        }
        low = (nearest.1 / ratio).max(LOWEST);
        high = (nearest.1 * ratio).min(HIGHEST);
    }
    three_digits(best.1)
}
