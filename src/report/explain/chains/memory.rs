//! Attempts that were killed for their memory.

use super::Chain;
use crate::diagnose::findings::losses::node_memory::NodeOutOfMemory;
use crate::diagnose::findings::losses::over_request::OverRequest;
use crate::error::quoted;
use crate::report::explain::phrases::{clock, were};
use crate::report::words::counted;
use crate::scenario::spec::OomRule;

pub(super) fn of_node(oom: &NodeOutOfMemory, lost: usize) -> Chain {
    let NodeOutOfMemory { pool, kills, process, process_kills, spikes, first, node, limit, rule } =
        oom;
    let mut truth = format!(
        "at {} the {} on {node} used {} of its {limit}; the largest process was `{process}` of task {}, {} {}",
        clock(first.at),
        counted(first.attempts, "task"),
        first.used.rough(),
        first.task,
        if first.spiking { "spiking to" } else { "at" },
        first.size.rough(),
    );
    if *kills > 1 {
        truth += &format!(
            "; it was `{process}` in {process_kills} of {kills} kills, {spikes} times in a spike"
        );
    }
    let requests = match first.requested.0 {
        0 => "these tasks requested no `memory`".to_owned(),
        _ => format!("those came to {}, which fit", first.requested.rough()),
    };
    let done = match rule {
        OomRule::LargestProcess => {
            "the kernel killed that one process, which ended its task; the node stayed up and looked healthy"
        }
        OomRule::AllTasks => "the kernel killed every task on the node (`oom` = all_tasks)",
    };
    let times = counted(*kills, "time");
    let attempts = counted(lost, "attempt");
    Chain {
        headline: format!(
            "Memory ran out {times} in pool `{pool}`, and {attempts} {} killed",
            were(lost)
        ),
        truth: Some(truth),
        seen: Some(format!("the scheduler counts requests, not use, and {requests}")),
        done: Some(done.to_owned()),
        ..Chain::default()
    }
}

pub(super) fn over_request(over: &OverRequest, lost: usize) -> Chain {
    let mut truth = format!("{} requested {}", over.task, over.requested.rough());
    match over.used {
        Some(used) => truth += &format!(" and used {}", used.rough()),
        None => truth += ", and its processes passed that",
    }
    if over.stage_kills < lost {
        truth +=
            &format!("; stage {} had {} of the kills", quoted(&over.task.stage), over.stage_kills);
    }
    let attempts = counted(lost, "attempt");
    Chain {
        headline: format!(
            "{attempts} used more memory than requested, and {} killed (`{}`)",
            were(lost),
            over.key
        ),
        truth: Some(truth),
        done: Some(
            "it was killed at its own limit, though its node had memory to spare".to_owned(),
        ),
        ..Chain::default()
    }
}
