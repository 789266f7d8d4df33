//! What an account is about, and how users name a task or a node.

use super::reading::Reading;
use crate::error::{Error, Result, did_you_mean, quoted};
use crate::report::words::counted;
use crate::sim::record::NodeName;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Subject {
    Replication,
    Task(usize),
    Node(NodeName),
}

/// The most candidates that an error lists.
const LISTED: usize = 8;

impl Subject {
    /// A task's number, or its name in the history.
    pub(crate) fn task(reading: &Reading, id: &str) -> Result<Self> {
        let count = reading.record.tasks.len();
        if let Some(task) = id.parse().ok().filter(|&task: &usize| task < count) {
            return Ok(Self::Task(task));
        }
        match named(reading, id).collect::<Vec<_>>()[..] {
            [task] => Ok(Self::Task(task)),
            [] => {
                let names: Vec<&str> = (0..count)
                    .filter_map(|task| Some(&*reading.row(task)?.task))
                    .take(100_000)
                    .collect();
                let remedy = match count {
                    0 => "this replication has no tasks".to_owned(),
                    _ if names.is_empty() || id.parse::<u64>().is_ok() => {
                        format!("tasks are numbered from 0 to {}", count - 1)
                    }
                    _ => did_you_mean(id, names),
                };
                Err(unknown("task", id, reading).help(remedy))
            }
            ref tasks => {
                let choice = |&task: &usize| {
                    format!(
                        "--task {task} in {}",
                        reading.workflow_name(reading.record.tasks[task].workflow)
                    )
                };
                let choices: Vec<String> = tasks.iter().take(LISTED).map(choice).collect();
                let cause = format!("{} are named {}", counted(tasks.len(), "task"), quoted(id));
                Err(Error::new(cause)
                    .help(format!("give one by its number:\n{}", choices.join("\n"))))
            }
        }
    }

    /// `POOL-POSITION`, or a position that only one pool has.
    pub(crate) fn node(reading: &Reading, id: &str) -> Result<Self> {
        let names = || reading.nodes.keys().map(|&node| reading.node_name(node));
        let is_meant =
            |node: &NodeName| id.parse() == Ok(node.position) || reading.node_name(*node) == id;
        match reading.nodes.keys().copied().filter(is_meant).collect::<Vec<_>>()[..] {
            [node] => Ok(Self::Node(node)),
            [] => Err(unknown("node", id, reading).help(
                match (names().next(), names().next_back()) {
                    (Some(first), Some(last)) => {
                        format!("a node is POOL-POSITION; here they run from {first} to {last}")
                    }
                    _ => "this replication has no nodes".to_owned(),
                },
            )),
            ref nodes => {
                let choices: Vec<String> =
                    nodes.iter().take(LISTED).map(|&node| reading.node_name(node)).collect();
                let cause = format!("{} have a node {}", counted(nodes.len(), "pool"), quoted(id));
                Err(Error::new(cause).help(format!("choose from: {}", choices.join(", "))))
            }
        }
    }

    pub(super) fn name(self, reading: &Reading) -> Option<String> {
        match self {
            Self::Replication => None,
            Self::Task(task) => Some(reading.task_name(task)),
            Self::Node(node) => Some(format!("node {}", reading.node_name(node))),
        }
    }

    /// The attempts whose loss concerns it, those of a task that cancelled it included.
    pub(super) fn attempts(self, reading: &Reading) -> Vec<usize> {
        match self {
            Self::Replication => (0..reading.record.attempts.len()).collect(),
            Self::Node(node) => reading.nodes[&node].attempts.clone(),
            Self::Task(task) => {
                let culprit = reading.record.tasks[task].cancelled_by;
                reading
                    .attempts_of(task)
                    .chain(culprit.and_then(|culprit| reading.attempts_of(culprit).last()))
                    .collect()
            }
        }
    }

    /// Some histories name their tasks by numbers, which the user may have meant instead.
    pub(super) fn namesake(self, reading: &Reading) -> Option<String> {
        let Self::Task(task) = self else { return None };
        let other = named(reading, &task.to_string()).find(|&other| other != task)?;
        Some(format!(
            "The task that the history names {task} is another one: see it with --task {other}."
        ))
    }
}

fn named(reading: &Reading, name: &str) -> impl Iterator<Item = usize> {
    (0..reading.record.tasks.len())
        .filter(move |&task| reading.row(task).is_some_and(|row| *row.task == *name))
}

fn unknown(kind: &str, id: &str, reading: &Reading) -> Error {
    let cut = reading
        .record
        .cut_at
        .map(|cut| format!(" before {}, when the record was full", cut.elapsed().rough()));
    Error::new(format!(
        "there is no {kind} {} in this replication{}",
        quoted(id),
        cut.unwrap_or_default()
    ))
}
