//! How many rows were in flight, from submission to end, and when an executor's cap held others
//! back.

use super::{ROUNDING, Timed};
use crate::units::Span;

/// An executor polls, so it fills a place under its cap only this long after the place came free.
pub(super) const POLL: Span = Span::from_secs(10);
/// With this share of the peak in flight, the cap counts as reached.
const FULL: f64 = 0.9;

/// The count after each change, in order of time.
pub(super) struct InFlight(Vec<(Span, u32)>);

impl InFlight {
    pub(super) fn of(rows: &[Timed]) -> Self {
        let lasting = rows.iter().filter(|it| it.submit + ROUNDING < it.end);
        let mut steps: Vec<(Span, i32)> =
            lasting.flat_map(|it| [(it.submit, 1), (it.end - ROUNDING, -1)]).collect();
        steps.sort_unstable();
        let counts = steps.into_iter().scan(0u32, |count, (at, step)| {
            *count = count.saturating_add_signed(step);
            Some((at, *count))
        });
        Self(counts.collect())
    }

    pub(super) fn peak(&self) -> u32 {
        self.0.iter().map(|(_, count)| *count).max().unwrap_or(0).max(1)
    }

    /// How often it rose to its peak, or within 1% of it, counting once in each poll.
    pub(super) fn returns_to_peak(&self) -> usize {
        let top = 0.99 * f64::from(self.peak());
        let rises = self
            .0
            .windows(2)
            .filter(|pair| f64::from(pair[0].1) < top && top <= f64::from(pair[1].1));
        let mut times: Vec<Span> = rises.map(|pair| pair[1].0).collect();
        times.dedup_by(|later, earlier| *later <= *earlier + POLL);
        times.len()
    }

    /// From when to when the cap was reached. A dip that is shorter than a poll does not count.
    pub(super) fn full_periods(&self) -> Vec<(Span, Span)> {
        let full = FULL * f64::from(self.peak());
        let mut periods: Vec<(Span, Span)> = Vec::new();
        for pair in self.0.windows(2).filter(|pair| f64::from(pair[0].1) >= full) {
            let from = pair[0].0;
            let to = pair[1].0 + ROUNDING + POLL;
            match periods.last_mut() {
                Some((_, end)) if from <= *end => *end = to,
                _ => periods.push((from, to)),
            }
        }
        periods
    }
}
