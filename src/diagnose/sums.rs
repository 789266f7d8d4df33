//! The small statistics that findings rest on.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::units::Span;

/// Zero of nothing.
pub(crate) fn share(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

pub(crate) fn total(spans: impl IntoIterator<Item = Span>) -> Span {
    spans
        .into_iter()
        .fold(Span::ZERO, |sum, span| Span::from_micros(sum.micros().saturating_add(span.micros())))
}

pub(super) fn median(spans: impl IntoIterator<Item = Span>) -> Span {
    let mut spans: Vec<Span> = spans.into_iter().collect();
    let middle = spans.len() / 2;
    if spans.is_empty() { Span::ZERO } else { *spans.select_nth_unstable(middle).1 }
}

/// The items by key, the largest group first.
pub(crate) fn grouped_by<T, K: Ord>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<(K, Vec<T>)> {
    let mut groups: BTreeMap<K, Vec<T>> = BTreeMap::new();
    items.into_iter().for_each(|item| groups.entry(key(&item)).or_default().push(item));
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, items)| Reverse(items.len()));
    groups
}

/// A time split among its causes, the greatest first.
pub(crate) struct TimeSplit<C> {
    pub(crate) total_seconds: f64,
    pub(crate) parts: Vec<(C, f64)>,
}

impl<C: PartialEq> TimeSplit<C> {
    pub(super) fn of(total_seconds: f64) -> Self {
        Self { total_seconds, parts: Vec::new() }
    }

    /// A part that is no more than the rounding of sums is left out.
    pub(super) fn add(&mut self, cause: C, seconds: f64) {
        let earlier = self.parts.extract_if(.., |(other, _)| *other == cause).next();
        let seconds = earlier.map_or(0.0, |(_, seconds)| seconds) + seconds;
        if share(seconds, self.total_seconds) > 1e-9 {
            self.parts.push((cause, seconds));
            self.parts.sort_by(|a, b| b.1.total_cmp(&a.1));
        }
    }
}
