//! Work that needs more of a node than CPUs and memory, by which alone types are chosen.

use super::baseline::Baseline;
use super::document::Document;
use super::history::labels;
use super::input::Input;
use super::market::literal;
use crate::error::quoted;
use crate::units::counted;

const MOST_LABELS: usize = 5;

/// Each part of it, in words. There is none if the types of `end` are those that the user gave.
pub(super) fn work(input: &Input, today: &Baseline, end: &Document) -> Vec<String> {
    let given = Document::of(&input.source);
    let types = |document: &Document, pool: &String| document.list(&format!("pools.{pool}.types"));
    if end.names("pools").iter().all(|pool| types(end, pool) == types(&given, pool)) {
        return Vec::new();
    }
    let on_gpus = input.history.iter().map(|history| history.gpu_rows).filter(|rows| *rows > 0);
    let tasks = on_gpus.map(|rows| format!("{} that held GPUs", counted(rows, "task")));
    let labels = today.scenario.workloads.iter().flat_map(labels);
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
    let document = &today.document;
    let rules = document.paths("workloads").into_iter().flat_map(|it| document.label_rules(&it));
    let own =
        rules.filter(|rule| document.list(&format!("{rule}.label")).contains(&literal(label)));
    own.flat_map(|rule| document.list(&format!("{rule}.pools"))).any(|pool| today.is_kept(&pool))
}
