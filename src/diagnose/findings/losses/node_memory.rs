//! Attempts that were killed because their node's memory ran out.

use super::LostAttempts;
use crate::diagnose::finding::{Evidence, Finding};
use crate::diagnose::sums::grouped_by;
use crate::scenario::spec::{OomRule, Pool};
use crate::sim::record::MemoryKill;
use crate::units::Bytes;

pub(crate) struct NodeOutOfMemory {
    pub(crate) pool: String,
    pub(crate) rule: OomRule,
    pub(crate) kills: usize,
    /// The process that was most often the largest, how often, and how often in a spike.
    pub(crate) process: String,
    pub(crate) process_kills: usize,
    pub(crate) spikes: usize,
    /// The first of its kills, on a node with this much memory.
    pub(crate) first: MemoryKill,
    pub(crate) node: String,
    pub(crate) limit: Bytes,
}

pub(super) fn finding(lost: &LostAttempts, pool: &Pool) -> Finding {
    let run = lost.run;
    let by_kill = lost.by_blame();
    let kills = by_kill.iter().map(|(kill, _)| &run.record.memory_kills[*kill]);
    let by_process = grouped_by(kills, |kill| {
        run.stage(kill.task).processes.get(kill.process).map_or("", |process| &process.name[..])
    });
    let (process, alike) = &by_process[0];
    let first = *alike[0];
    let evidence = NodeOutOfMemory {
        pool: pool.name.clone(),
        rule: pool.oom,
        kills: by_kill.len(),
        process: (*process).to_owned(),
        process_kills: alike.len(),
        spikes: alike.iter().filter(|kill| kill.spiking).count(),
        first,
        node: run.node_name(first.node),
        limit: pool.offerings[run.offering_at(first.node, first.at)].room.memory,
    };
    Finding { task: Some(first.task), ..lost.finding(Evidence::NodeOutOfMemory(evidence)) }
}
