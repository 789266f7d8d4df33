//! Assumed work, for files that hold no history.

use crate::platforms::outline::Outline;
use crate::platforms::site::{RunsOn, Site};
use crate::scenario::{Origin, Tree};
use crate::units::Slots;

/// `is_alone` if the scenario has no other site.
pub(super) fn draft(outline: &mut Outline, site: &Site, is_alone: bool) {
    let name = outline.new_name("workloads", &site.name);
    let table = outline.table("workloads", &name);
    assume_work(table, site.slots);
    fit_to_pod(table, site);
    place(table, site, is_alone);
}

/// A day of tasks of ten minutes on average.
fn assume_work(table: &mut Tree, slots: f64) {
    const MOST_PER_HOUR: f64 = 3_000.0;
    let per_hour = (slots / 2.0 * 6.0).round().clamp(1.0, MOST_PER_HOUR);
    let why = if per_hour < MOST_PER_HOUR { "about half of what the pool can run" } else { "" };
    table.assume("arrivals", format!("{per_hour}/h"), why);
    table.assume("until", "24h", "");
    table.assume("duration", "uniform(5m, 15m)", "add a job history to --from for your own tasks");
}

/// For tasks that do not say how many slots they take, and would otherwise take one.
pub(super) fn fit_to_pod(table: &mut Tree, site: &Site) {
    if (Slots::LEAST..Slots::ONE).contains(&site.pod_slots) {
        table.assume("slots", site.pod_slots, "a job takes its whole pod");
    }
}

/// Sends a workload to `site`.
pub(super) fn place(table: &mut Tree, site: &Site, is_alone: bool) {
    if !is_alone || site.fallback.is_some() || matches!(site.runs_on, RunsOn::Runners(_)) {
        site.runs_on.write(table, Origin::assumed(""));
    }
    if site.is_evictable {
        table.assume("evictable", true, "its pods are not marked do-not-disrupt");
        table.assume(
            "failure.free",
            vec!["preempted", "scale_down", "health_check", "evicted"],
            "these start again",
        );
    }
    if let Some(pool) = &site.fallback {
        table.assume(
            "failure.fallback.after_attempts",
            3,
            "the longest tasks would seldom end on spot",
        );
        table.assume("failure.fallback.pools", vec![pool.as_str()], "");
    }
}
