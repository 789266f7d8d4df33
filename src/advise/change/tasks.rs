//! Changes to what tasks request, and to what happens when one is lost.

use std::ops::RangeInclusive;

use crate::advise::baseline::Baseline;
use crate::advise::document::{Document, number};
use crate::advise::history::task_lengths;
use crate::advise::market::ASSUMED_HAZARD;

/// Assumed. Use is sampled, so a short task's peak reads as a few megabytes, in which no container
/// starts.
pub(in crate::advise) const MIN_MEMORY: &str = "256MiB";

pub(super) fn rightsize(
    document: &mut Document,
    today: &Baseline,
    memory: Option<&str>,
    slots: Option<&str>,
    headroom: u32,
) {
    for workload in &today.rightsizable {
        for (name, percentile) in [("memory", memory), ("slots", slots)] {
            if let Some(percentile) = percentile {
                document.set(&format!("{workload}.rightsize.{name}"), percentile);
                document.set(&format!("{workload}.rightsize.headroom"), format!("{headroom}%"));
            }
        }
        if memory.is_some() {
            document.set(&format!("{workload}.rightsize.min_memory"), MIN_MEMORY);
        }
        // Below the largest use, some tasks are killed and must run again with more.
        if memory.is_some_and(|percentile| percentile != "max") {
            retry(document, workload, 5);
            document.set(&format!("{workload}.failure.grow_memory"), 2);
        }
    }
}

pub(super) fn allow_eviction(document: &mut Document, is_allowed: bool) -> Option<()> {
    let tables = document.autoscalers(&["karpenter"]);
    tables.first()?;
    for table in tables {
        document.set(
            &format!("{table}.consolidation"),
            if is_allowed { "when_underutilized" } else { "when_empty" },
        );
    }
    if is_allowed {
        for table in [document.workloads_on_nodes(), document.paths("runners")].concat() {
            document.set(&format!("{table}.evictable"), true);
        }
        // An evicted task is stopped like one that fails, so only a retry is sure to run it again.
        for workload in document.paths("workloads") {
            if !document.requeues(&workload, "evicted") {
                retry(document, &workload, 10);
            }
        }
    }
    Some(())
}

/// Never fewer retries than it has.
pub(super) fn retry(document: &mut Document, workload: &str, count: u32) {
    let key = format!("{workload}.failure.retries");
    if document.get(&key).map_or(Some(0.0), number).is_some_and(|given| given < f64::from(count)) {
        document.set(&key, count);
    }
}

/// Gives the workloads whose tasks would fail with their node so many retries that hardly any run
/// uses them up.
pub(super) fn retry_after_preemption(document: &mut Document, today: &Baseline) {
    /// Failed tasks in a run. A confirmation could not see so few, so they are worked out.
    const RARE: f64 = 1e-5;
    const RETRIES: RangeInclusive<u32> = 3..=50;
    let hazard = document.preemption_hazard().unwrap_or(ASSUMED_HAZARD);
    for workload in &today.scenario.workloads {
        let table = format!("workloads.{}", workload.name);
        let chances: Vec<f64> =
            task_lengths(workload).map(|length| 1.0 - (-hazard * length.hours()).exp()).collect();
        let failures = |retries: &u32| {
            chances.iter().map(|chance| chance.powi(*retries as i32 + 1)).sum::<f64>()
        };
        if !document.requeues(&table, "preempted") {
            retry(
                document,
                &table,
                RETRIES.clone().find(|retries| failures(retries) < RARE).unwrap_or(*RETRIES.end()),
            );
        }
    }
}
