//! One kind of trouble, with the chain that led to it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::reading::Reading;
use super::remedy::{Advice, Candidates};
use crate::report::figure::amount;
use crate::scenario::Unit;
use crate::sim::record::Decision;
use crate::units::{Instant, Span};

#[derive(Default, Serialize)]
pub(super) struct Finding {
    /// The cause of the lost attempts, or the name of a trouble that loses none.
    pub(super) kind: &'static str,
    /// How many attempts, nodes, waits, calls or tasks it befell.
    pub(super) count: u64,
    pub(super) headline: String,
    /// The links of the chain. Of many repeats, the first three tell the worst one.
    #[serde(rename = "true")]
    pub(super) truth: Option<String>,
    pub(super) seen: Option<String>,
    pub(super) done: Option<String>,
    pub(super) then: Option<String>,
    /// The causes of a time that it accounts for, the greatest first.
    pub(super) parts: Vec<Part>,
    /// The remedies that helped when tried, and those to try.
    #[serde(rename = "try")]
    pub(super) advice: Vec<Advice>,
    #[serde(skip)]
    pub(super) candidates: Candidates,
    /// The flag that shows the worst case more closely.
    pub(super) closer: Option<String>,
    /// The seconds of waiting that it tells of.
    #[serde(skip)]
    pub(super) waited: f64,
    /// Roughly the share of the replication's work that it spoiled. It orders findings.
    #[serde(skip)]
    pub(super) harm: f64,
}

impl Finding {
    /// The ranks of those that come after all trouble: a queue is what the others lead to.
    pub(super) const QUEUEING: f64 = -1.0;
    pub(super) const AFTER_QUEUEING: f64 = -1.5;
    pub(super) const IDLING: f64 = -2.0;
    pub(super) const BACKGROUND: f64 = -3.0;

    /// Adds to the part with these words, if there is one, and keeps the greatest first.
    pub(super) fn add_part(&mut self, cause: &str, seconds: f64, total: f64) {
        let earlier = self
            .parts
            .extract_if(.., |part| part.cause == cause)
            .next()
            .map_or(0.0, |part| part.seconds);
        self.parts.extend(Part::new(cause, earlier + seconds, total));
        self.parts.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    }

    pub(super) fn new(kind: &'static str, count: usize, headline: String) -> Self {
        Self { kind, count: count as u64, headline, ..Self::default() }
    }
}

#[derive(Serialize)]
pub(super) struct Part {
    pub(super) cause: String,
    seconds: f64,
    pub(super) share: f64,
}

impl Part {
    /// None if it is no more than the rounding of sums.
    pub(super) fn new(cause: &str, seconds: f64, total: f64) -> Option<Self> {
        let share = share(seconds, total);
        (share > 1e-9).then(|| Self { cause: cause.to_owned(), seconds, share })
    }
}

/// What a controller saw, and how old that was.
pub(super) fn sighting(decision: &Decision) -> String {
    let age = if decision.age.is_zero() {
        String::new()
    } else {
        format!(", in a picture {} old", length(decision.age))
    };
    format!("by `{}` at {}{age}: {}", decision.controller, clock(decision.at), decision.saw)
}

/// The times that a controller was stopped, by a spent budget or a failed formula.
pub(super) fn stand_bys<'a>(reading: &Reading<'a>) -> impl Iterator<Item = &'a Decision> {
    reading.record.decisions.iter().filter(|decision| decision.stood_by)
}

pub(super) fn length(span: Span) -> String {
    seconds(span.secs())
}

pub(super) fn seconds(seconds: f64) -> String {
    amount(seconds, Unit::Seconds)
}

pub(super) fn clock(moment: Instant) -> String {
    length(moment.elapsed())
}

/// To the second, for events that are close together.
pub(super) fn exact_clock(moment: Instant) -> String {
    match moment.elapsed() {
        early if early < Span::MINUTE => length(early),
        later => Span::from_secs(later.secs().round() as u64).to_string(),
    }
}

/// Zero of nothing.
pub(super) fn share(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

pub(super) fn percent(part: f64, whole: f64) -> String {
    amount(share(part, whole), Unit::Share)
}

pub(super) fn median(spans: impl IntoIterator<Item = Span>) -> Span {
    let mut spans: Vec<Span> = spans.into_iter().collect();
    let middle = spans.len() / 2;
    if spans.is_empty() { Span::ZERO } else { *spans.select_nth_unstable(middle).1 }
}

/// The items by key, the largest group first.
pub(super) fn grouped_by<T, K: Ord>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<(K, Vec<T>)> {
    let mut groups: BTreeMap<K, Vec<T>> = BTreeMap::new();
    items.into_iter().for_each(|item| groups.entry(key(&item)).or_default().push(item));
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, items)| Reverse(items.len()));
    groups
}

/// `was` or `were`.
pub(super) fn were(count: usize) -> &'static str {
    if count == 1 { "was" } else { "were" }
}
