//! What a set-up must meet, where the user does not say: about today's speed, and no more failures.

use super::document::Document;
use super::history::{is_pipeline, labels};
use super::market::literal;
use crate::scenario::{Condition, Scenario};
use crate::study::backtest::TOLERANCE_S;
use crate::study::{Point, bounds_failures};
use crate::units::Span;

/// How much slower than today a set-up may be.
pub(super) const SLACK: f64 = 0.1;
/// Rarer labels are judged only with the rest of their workload.
const MOST_LABELS: usize = 12;

/// Gives each label of a queue's history a rule, and so metrics of its own, unless the scenario has
/// such rules.
pub(super) fn tell_labels_apart(document: &mut Document, scenario: &Scenario) {
    for workload in scenario.workloads.iter().filter(|workload| !is_pipeline(workload)) {
        let table = format!("workloads.{}", workload.name);
        let labels = labels(workload);
        if labels.len() < 2 || document.has(&format!("{table}.rules")) {
            continue;
        }
        for label in labels.into_iter().take(MOST_LABELS) {
            let name = document.unused_name(&format!("{table}.rules"), label);
            document.set(&format!("{table}.rules.{name}.label"), literal(label));
        }
    }
}

/// The metrics that say how fast today's set-up is.
pub(super) fn speed_metrics(
    document: &Document,
    scenario: &Scenario,
    today: &Point,
) -> Vec<String> {
    let mut metrics = Vec::new();
    for workload in &scenario.workloads {
        let table = format!("workloads.{}", workload.name);
        let scope = if scenario.workloads.len() == 1 { String::new() } else { format!("{table}.") };
        let rules = document.label_rules(&table);
        if is_pipeline(workload) {
            let makespan = format!("{scope}makespan_s");
            let is_one_run =
                !document.has(&format!("{table}.arrivals")) && today.mean(&makespan).is_some();
            metrics.push(if is_one_run { makespan } else { format!("{scope}turnaround_mean_s") });
            continue;
        }
        let has_label = |trace: &crate::scenario::spec::Trace| {
            trace.history.rows.iter().all(|row| row.label.is_some())
        };
        let covers_all =
            workload.trace().is_some_and(has_label) && labels(workload).len() <= rules.len();
        metrics.extend(rules.iter().take(MOST_LABELS).map(|rule| format!("{rule}.wait_p95_s")));
        metrics.extend(
            (!covers_all || rules.len() > MOST_LABELS).then(|| format!("{scope}wait_p95_s")),
        );
    }
    metrics.retain(|metric| today.mean(metric).is_some());
    metrics
}

/// Whether one of `metrics` is so unsure that today's set-up could miss a target made from it.
pub(super) fn is_vague(metrics: &[String], today: &Point) -> bool {
    metrics.iter().filter_map(|metric| today.figure(metric)).any(|figure| {
        let margin = figure.high.map_or(0.0, |high| high - figure.mean);
        margin > (SLACK * figure.mean).max(TOLERANCE_S) / 3.0
    })
}

/// No more than `SLACK` slower than today on each of `metrics`.
/// A wait of a few seconds counts as none.
pub(super) fn about_as_fast(metrics: &[String], today: &Point) -> Vec<String> {
    let condition = |metric: &String| {
        let seconds = today.mean(metric)?;
        let limit = (seconds * (1.0 + SLACK)).max(seconds + TOLERANCE_S);
        Some(format!("{metric} <= {}", Span::from_secs(limit as u64)))
    };
    metrics.iter().filter_map(condition).collect()
}

/// Without this, a set-up could save by losing work.
/// None if the `given` conditions bound the failures.
pub(super) fn no_more_failures(given: &[Condition], today: &Point) -> Option<String> {
    if given.iter().any(|condition| bounds_failures(condition, "")) {
        return None;
    }
    let failed = today.estimate("tasks_failed")?;
    let mean = failed.mean?;
    if failed.low == failed.high {
        return Some(format!("tasks_failed <= {mean}"));
    }
    // Where failures come by chance, no set-up could be shown to match today's mean exactly.
    let limit = mean + 1.25 * (failed.high? - mean);
    Some(format!("tasks_failed <= {}", (limit * 100.0).ceil() / 100.0))
}
