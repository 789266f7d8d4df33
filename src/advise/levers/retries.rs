//! How often a task is run again.

use std::ops::RangeInclusive;

use super::lever::{Lever, Theme};
use crate::advise::baseline::Baseline;
use crate::advise::work::task_lengths;
use crate::platforms::spot::ASSUMED_HAZARD;
use crate::scenario::spec::{Cause, Pool, Workload};
use crate::scenario::{Edit, Resolved};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::advise) struct RetryUpTo(pub(in crate::advise) u32);

impl Lever for RetryUpTo {
    fn edits(&self, now: &Resolved, _: &Baseline) -> Option<Vec<Edit>> {
        Some(now.workloads.iter().filter_map(|workload| at_least(now, workload, self.0)).collect())
    }

    fn order(&self, _: &Resolved, _: &Baseline) -> String {
        format!("Retry a failed task up to {} times", self.0)
    }

    fn in_short(&self) -> &'static str {
        "retry failed tasks"
    }

    fn theme(&self) -> Theme {
        Theme::Retries
    }
}

/// None if the workload has as many already.
pub(super) fn at_least(now: &Resolved, workload: &Workload, count: u32) -> Option<Edit> {
    let key = workload.key().at("failure.retries");
    let given = if now.is_given(&key) { now.number(&key)? } else { 0.0 };
    (given < f64::from(count)).then(|| Edit::advise(key, count))
}

/// Gives the workloads whose tasks would fail with their node so many retries that hardly any run
/// uses them up.
pub(super) fn enough_for_preemption(now: &Resolved) -> Vec<Edit> {
    /// Failed tasks in a run. A confirmation could not see so few, so they are worked out.
    const RARE: f64 = 1e-5;
    const RETRIES: RangeInclusive<u32> = 3..=50;
    let life = now.pools.iter().filter_map(Pool::mean_life).min();
    let hazard = life.map_or(ASSUMED_HAZARD, |life| life.hours().recip());
    let enough = |workload: &Workload| {
        let chances: Vec<f64> =
            task_lengths(workload).map(|length| 1.0 - (-hazard * length.hours()).exp()).collect();
        let failures = |retries: &u32| -> f64 {
            chances.iter().map(|chance| chance.powi(*retries as i32 + 1)).sum()
        };
        let count = RETRIES.clone().find(|retries| failures(retries) < RARE);
        at_least(now, workload, count.unwrap_or(*RETRIES.end()))
    };
    now.workloads.iter().filter(|it| !it.requeues(Cause::Preempted)).filter_map(enough).collect()
}

/// `; retry a lost task up to 5 times`, if that is more than today.
pub(super) fn clause(after: &Resolved, today: &Baseline) -> String {
    let keys = after.workloads.iter().map(|workload| workload.key().at("failure.retries"));
    let mut raised = keys.filter(|key| after.number(key) != today.set_up.number(key));
    let count = raised.find_map(|key| after.number(&key));
    count.map_or(String::new(), |count| format!("; retry a lost task up to {count} times"))
}
