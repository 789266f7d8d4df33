//! The most that was in use at once.

use crate::units::Span;

/// Each of `runs` is a start, a length, and how much it holds meanwhile.
pub(super) fn peak(runs: impl IntoIterator<Item = (Span, Span, u32)>) -> u64 {
    let steps = |(start, length, held)| [(start, i64::from(held)), (start + length, -i64::from(held))];
    let mut steps: Vec<(Span, i64)> = runs.into_iter().flat_map(steps).collect();
    steps.sort_unstable();
    let (_, most) = steps.iter().fold((0, 0), |(held, most), (_, step)| (held + step, most.max(held + step)));
    most as u64
}
