//! Work that needs more of a node than CPUs and memory, by which alone types are chosen.

use super::given::Given;
use crate::error::quoted;
use crate::formats::history::SpecialWork;
use crate::scenario::Scenario;
use crate::units::counted;

/// What keeps its place.
#[derive(Default)]
pub(super) struct KeptWork {
    /// Each part of it, in words.
    pub(super) names: Vec<String>,
    /// The pools that it may run on.
    pub(super) pools: Vec<String>,
}

pub(super) fn kept_work(given: &Given, today: &Scenario) -> KeptWork {
    const NAMED: usize = 5;
    let mut kept = KeptWork::default();
    let mut named_rows = 0;
    for workload in &today.workloads {
        let work = SpecialWork::of(workload.rows());
        named_rows += workload.rows().iter().filter(|row| work.has(row)).count();
        kept.names
            .extend(work.labels.iter().chain(&work.stages).take(NAMED).map(|name| quoted(name)));
        for group in workload.groups.iter().filter(|group| work.takes(&group.name, &group.label)) {
            let pools = today.pools_of(&workload.stages[group.stage].destination);
            kept.pools.extend(pools.iter().map(|pool| today.pools[*pool].name.clone()));
        }
    }
    // Nothing tells these from the other tasks, so any pool may have run them.
    let on_gpus = given.history().map_or(0, |history| history.gpu_rows);
    if on_gpus > named_rows {
        kept.names.push(format!("{} that held GPUs", counted(on_gpus, "task")));
        kept.pools = today.pools.iter().map(|pool| pool.name.clone()).collect();
    }
    kept
}
