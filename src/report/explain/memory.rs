//! The chains behind attempts that were killed for their memory.

use super::finding::{Finding, clock, grouped_by, were};
use super::losses::Losses;
use super::reading::stage_name;
use super::remedy::Remedy;
use crate::error::quoted;
use crate::report::words::counted;
use crate::scenario::spec::{OomRule, Pool};
use crate::units::Bytes;

/// A node's memory ran out.
pub(super) fn of_node(losses: &Losses, pool: &Pool) -> Finding {
    let reading = losses.reading;
    let by_kill = losses.by_blame();
    let kills = || by_kill.iter().map(|(kill, _)| &reading.record.memory_kills[*kill]);
    let process = |task: usize, process: usize| {
        reading.stage(task).processes.get(process).map_or("", |it| &it.name[..])
    };
    let by_process = grouped_by(kills(), |kill| process(kill.task, kill.process));
    let (name, alike) = &by_process[0];
    let kill = alike[0];
    let limit = pool.offerings[reading.offering_at(kill.node, kill.at)].room.memory;
    let spikes = alike.iter().filter(|kill| kill.spiking).count();
    let pattern = match by_kill.len() {
        1 => String::new(),
        all => format!(
            "; it was `{name}` in {} of {all} kills, {spikes} times in a spike",
            alike.len()
        ),
    };
    let truth = format!(
        "at {} the {} on {} used {} of its {limit}; the largest process was `{name}` of task {}, {} {}{pattern}",
        clock(kill.at),
        counted(kill.attempts, "task"),
        reading.node_name(kill.node),
        kill.used.rough(),
        kill.task,
        if kill.spiking { "spiking to" } else { "at" },
        kill.size.rough(),
    );
    let seen = match kill.requested.0 {
        0 => "the scheduler counts requests, not use, and these tasks requested no `memory`"
            .to_owned(),
        _ => format!(
            "the scheduler counts requests, not use, and those came to {}, which fit",
            kill.requested.rough()
        ),
    };
    let done = match pool.oom {
        OomRule::LargestProcess => {
            "the kernel killed that one process, which ended its task; the node stayed up and looked healthy"
        }
        OomRule::AllTasks => "the kernel killed every task on the node (`oom` = all_tasks)",
    };
    let times = counted(by_kill.len(), "time");
    let lost = counted(losses.indices.len(), "attempt");
    Finding {
        truth: Some(truth),
        seen: Some(seen),
        done: Some(done.to_owned()),
        closer: Some(format!("--task {}", kill.task)),
        ..losses.finding(format!(
            "Memory ran out {times} in pool `{}`, and {lost} {} killed",
            pool.name,
            were(losses.indices.len())
        ))
    }
}

/// Attempts used more than they had requested, on nodes with memory to spare.
pub(super) fn past_request(losses: &Losses) -> Finding {
    let reading = losses.reading;
    let by_stage = grouped_by(losses.attempts(), |attempt| {
        stage_name(reading.scenario, reading.record, attempt.task)
    });
    let (stage, alike) = &by_stage[0];
    let attempt = alike[0];
    let used = reading.row(attempt.task).and_then(|row| row.memory_used);
    let mut truth =
        format!("{} requested {}", reading.task_name(attempt.task), attempt.size.memory.rough());
    truth += &used.map_or(", and its processes passed that".to_owned(), |used| {
        format!(" and used {}", used.rough())
    });
    if by_stage.len() > 1 {
        truth += &format!("; stage {} had {} of the kills", quoted(stage), alike.len());
    }
    let table = reading.table_of(attempt.task);
    let is_rightsized = reading.stage(attempt.task).rightsize.memory.is_some();
    let (key, remedies) = if is_rightsized {
        (
            "rightsize.memory",
            vec![
                Remedy::set(&table, "rightsize.headroom", "50%"),
                Remedy::set(&table, "rightsize.memory", "max"),
            ],
        )
    } else {
        let doubled = Bytes(attempt.size.memory.0.saturating_mul(2));
        ("memory_enforced", vec![Remedy::set(&table, "memory", doubled)])
    };
    let lost = counted(losses.indices.len(), "attempt");
    Finding {
        truth: Some(truth),
        done: Some(
            "it was killed at its own limit, though its node had memory to spare".to_owned(),
        ),
        closer: Some(format!("--task {}", attempt.task)),
        candidates: losses.to_prevent(remedies),
        ..losses.finding(format!(
            "{lost} used more memory than requested, and {} killed (`{table}.{key}`)",
            were(losses.indices.len())
        ))
    }
}
