//! Where work runs.

use super::routes::Part;
use super::sheet::Table;
use crate::formats::history::Executor;
use crate::units::Slots;

/// Pools or runners that take work together.
pub(super) struct Site {
    pub(super) name: String,
    pub(super) runs_on: RunsOn,
    /// How many tasks it can be counted on to run at once.
    pub(super) slots: f64,
    /// Its jobs of the history; none if the history is for sites of another kind.
    pub(super) part: Option<Part>,
    /// The pool for tasks that keep being preempted.
    pub(super) fallback: Option<String>,
    /// The executor with which Nextflow would use it, if it is of a known kind.
    pub(super) executor: Option<Executor>,
    /// A provisioner may drain the nodes under its tasks.
    pub(super) is_evictable: bool,
    /// What a runner's pod requests; zero where there are no runners.
    pub(super) pod_slots: Slots,
    pub(super) wide_jobs: WideJobs,
    /// Of plain pools whose settings name one.
    pub(super) instance_type: Option<String>,
}

impl Site {
    pub(super) fn new(name: &str, runs_on: RunsOn, slots: f64) -> Self {
        Self {
            name: name.to_owned(),
            runs_on,
            slots,
            part: None,
            fallback: None,
            executor: None,
            is_evictable: false,
            pod_slots: Slots::ZERO,
            wide_jobs: WideJobs::OnOneNode,
            instance_type: None,
        }
    }

    /// Each of its pools with their type, if that is named.
    pub(super) fn typed_pools(&self) -> Vec<(String, String)> {
        match (&self.runs_on, &self.instance_type) {
            (RunsOn::Pools(pools), Some(name)) => {
                pools.iter().map(|pool| (pool.clone(), name.clone())).collect()
            }
            _ => Vec::new(),
        }
    }
}

pub(super) enum RunsOn {
    Pools(Vec<String>),
    Runners(String),
}

impl RunsOn {
    pub(super) fn write(&self, table: &mut Table, comment: impl Into<String>) {
        match self {
            Self::Pools(pools) => table.set("pools", pools.clone(), comment),
            Self::Runners(runners) => table.set("runners", runners.as_str(), comment),
        }
    }
}

/// How a site runs the jobs that took several nodes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WideJobs {
    OnOneNode,
    AsRecorded,
    OnAnyNodes,
}
