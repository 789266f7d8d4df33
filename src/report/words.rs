//! Metrics and counts in plain words, for readers who do not know poolsim's names.

use std::cmp::Ordering;

use crate::scenario::Unit;
use crate::study::Point;
pub(crate) use crate::units::{counted, grouped};

/// Said in place of a count of replications.
pub(crate) const NO_CHANCE: &str = "simulated once, as it has no chance in it";

/// What to call a metric, and which way is better.
/// Costs and losses by kind follow a pattern instead.
const METRICS: [(&str, &str, Option<Ordering>); 38] = {
    const LESS: Option<Ordering> = Some(Ordering::Less);
    const MORE: Option<Ordering> = Some(Ordering::Greater);
    [
        ("tasks_submitted", "tasks submitted", None),
        ("tasks_succeeded", "tasks that succeeded", MORE),
        ("tasks_failed", "failed tasks", LESS),
        ("tasks_cancelled", "cancelled tasks", LESS),
        ("tasks_unfinished", "unfinished tasks", LESS),
        ("tasks_failed_share", "share of tasks that fail", LESS),
        ("workflows_submitted", "workflows submitted", None),
        ("workflows_succeeded", "workflows that succeeded", MORE),
        ("workflows_failed", "failed workflows", LESS),
        ("workflows_unfinished", "unfinished workflows", LESS),
        ("workflows_succeeded_share", "share of workflows that succeed", MORE),
        ("attempts", "attempts", None),
        ("preemptions", "preemptions", LESS),
        ("retry_delay_hours", "time before retries", LESS),
        ("wait_mean_s", "mean wait", LESS),
        ("wait_p50_s", "median wait", LESS),
        ("wait_p95_s", "p95 wait", LESS),
        ("wait_p99_s", "p99 wait", LESS),
        ("wait_max_s", "longest wait", LESS),
        ("turnaround_mean_s", "mean turnaround", LESS),
        ("turnaround_p95_s", "p95 turnaround", LESS),
        ("makespan_s", "time to finish", LESS),
        ("deadline_met", "share of deadlines met", MORE),
        ("nodes_mean", "mean nodes", None),
        ("nodes_peak", "peak nodes", None),
        ("node_hours", "node time", LESS),
        ("utilization", "utilization", MORE),
        ("cost", "cost", LESS),
        ("cost_useful", "cost of useful work", None),
        ("cost_lost", "cost of lost work", LESS),
        ("cost_per_success", "cost per successful workflow", LESS),
        ("monitor_waits", "monitor waits", None),
        ("monitor_timeouts", "monitor timeouts", LESS),
        ("monitor_missed", "tasks that monitors missed", LESS),
        ("monitor_mean_s", "mean monitor wait", LESS),
        ("api_calls", "API calls", LESS),
        ("api_refused", "refused API calls", LESS),
        ("idle_hours", "idle time", LESS),
    ]
};

fn describe(name: &str) -> (String, Option<Ordering>) {
    if let Some((_, words, better)) = METRICS.iter().find(|metric| metric.0 == name) {
        return ((*words).to_owned(), *better);
    }
    match name.split_once('_') {
        Some(("cost", part)) => (format!("{part} cost"), Some(Ordering::Less)),
        Some(("lost", cause)) => {
            (format!("attempts lost ({})", cause.replace('_', " ")), Some(Ordering::Less))
        }
        _ => (name.replace('_', " "), None),
    }
}

/// `p95 wait`, or `cost in pools.spot`.
pub(crate) fn label(metric: &str) -> String {
    match metric.rsplit_once('.') {
        Some((table, name)) => format!("{} in {table}", describe(name).0),
        None => describe(metric).0,
    }
}

/// How a better value of the metric compares with a worse one; none if neither way is better.
pub(crate) fn better(metric: &str) -> Option<Ordering> {
    describe(metric.rsplit('.').next().unwrap_or(metric)).1
}

/// The label as a heading, with the unit if the figures do not carry it.
pub(crate) fn heading(metric: &str, unit: Unit) -> String {
    capitalised(&label(metric)) + if unit == Unit::Money { " (currency)" } else { "" }
}

/// What a plan's winner rests on.
pub(crate) fn evidence(best: &Point, verb: &str) -> String {
    if best.is_exact() {
        NO_CHANCE.to_owned()
    } else {
        format!("{verb} on {}", counted(best.replications, "fresh replication"))
    }
}

/// A point of a grid by its values alone, and any other by its name.
pub(crate) fn short_name(point: &Point) -> String {
    let values: Vec<&str> = point.set.iter().map(|(_, value)| &value[..]).collect();
    if values.is_empty() { point.name.clone() } else { values.join(", ") }
}

pub(crate) fn capitalised(text: &str) -> String {
    let mut chars = text.chars();
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).collect()
}

/// `a, b and c`.
pub(crate) fn joined(items: &[String]) -> String {
    match items {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => items.concat(),
    }
}
