//! Work that needs more of a node than CPUs and memory, by which alone types are chosen.

use super::baseline::Baseline;
use super::given::Given;
use super::work::labels;
use crate::error::quoted;
use crate::scenario::Resolved;
use crate::units::counted;

const MOST_LABELS: usize = 5;

/// Each part of it, in words. There is none if the types of `end` are those that the user gave.
pub(super) fn work(given: &Given, today: &Baseline, end: &Resolved) -> Vec<String> {
    let mut keys = end.pools.iter().map(|pool| pool.key().at("types"));
    if keys.all(|key| end.source().given(&key) == given.source.given(&key)) {
        return Vec::new();
    }
    let on_gpus =
        given.history().into_iter().map(|history| history.gpu_rows).filter(|rows| *rows > 0);
    let tasks = on_gpus.map(|rows| format!("{} that held GPUs", counted(rows, "task")));
    let labels = today.set_up.workloads.iter().flat_map(labels);
    let labels = labels.filter(|label| is_special(label) && !stays(today, label));
    tasks.chain(labels.take(MOST_LABELS).map(quoted)).collect()
}

/// Whether a label or a partition names a GPU, another system than Linux, or an Arm CPU.
fn is_special(label: &str) -> bool {
    const WORDS: [&str; 9] =
        ["gpu", "cuda", "macos", "mac", "osx", "windows", "win", "arm", "aarch"];
    let label = label.to_lowercase();
    label.split(|c: char| !c.is_ascii_alphabetic()).any(|word| WORDS.contains(&word))
}

/// Whether the jobs of this label go to a pool that advice leaves as it is.
fn stays(today: &Baseline, label: &str) -> bool {
    let set_up = &today.set_up;
    set_up.workloads.iter().any(|workload| {
        let groups = workload.groups.iter().filter(|group| &*group.label == label);
        let mut pools = groups.flat_map(|group| workload.stages[group.stage].destination.pools());
        pools.any(|pool| today.is_kept(&set_up.pools[*pool]))
    })
}
