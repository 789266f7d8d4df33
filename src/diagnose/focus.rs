//! What to look for findings in, and how users name a task or a node.

use super::run::IndexedRun;
use crate::error::{Error, Result, did_you_mean, quoted};
use crate::sim::record::NodeName;
use crate::units::counted;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Focus {
    Replication,
    Task(usize),
    Node(NodeName),
}

/// The most candidates that an error lists.
const LISTED: usize = 8;

impl Focus {
    /// A task's number, or its name in the history.
    pub(crate) fn task(run: &IndexedRun, id: &str) -> Result<Self> {
        let count = run.record.tasks.len();
        if let Some(task) = id.parse().ok().filter(|&task: &usize| task < count) {
            return Ok(Self::Task(task));
        }
        match named(run, id).collect::<Vec<_>>()[..] {
            [task] => Ok(Self::Task(task)),
            [] => {
                let names: Vec<&str> = (0..count)
                    .filter_map(|task| Some(&*run.row(task)?.task))
                    .take(100_000)
                    .collect();
                let remedy = match count {
                    0 => "this replication has no tasks".to_owned(),
                    _ if names.is_empty() || id.parse::<u64>().is_ok() => {
                        format!("tasks are numbered from 0 to {}", count - 1)
                    }
                    _ => did_you_mean(id, names),
                };
                Err(unknown("task", id, run).help(remedy))
            }
            ref tasks => {
                let choice = |&task: &usize| {
                    format!(
                        "--task {task} in {}",
                        run.workflow_name(run.record.tasks[task].workflow)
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
    pub(crate) fn node(run: &IndexedRun, id: &str) -> Result<Self> {
        let names = || run.nodes.keys().map(|&node| run.node_name(node));
        let is_meant =
            |node: &NodeName| id.parse() == Ok(node.position) || run.node_name(*node) == id;
        match run.nodes.keys().copied().filter(is_meant).collect::<Vec<_>>()[..] {
            [node] => Ok(Self::Node(node)),
            [] => Err(unknown("node", id, run).help(match (names().next(), names().next_back()) {
                (Some(first), Some(last)) => {
                    format!("a node is POOL-POSITION; here they run from {first} to {last}")
                }
                _ => "this replication has no nodes".to_owned(),
            })),
            ref nodes => {
                let choices: Vec<String> =
                    nodes.iter().take(LISTED).map(|&node| run.node_name(node)).collect();
                let cause = format!("{} have a node {}", counted(nodes.len(), "pool"), quoted(id));
                Err(Error::new(cause).help(format!("choose from: {}", choices.join(", "))))
            }
        }
    }

    /// The attempts whose loss concerns it, those of a task that cancelled it included.
    pub(crate) fn attempts(self, run: &IndexedRun) -> Vec<usize> {
        match self {
            Self::Replication => (0..run.record.attempts.len()).collect(),
            Self::Node(node) => run.nodes[&node].attempts.clone(),
            Self::Task(task) => {
                let culprit = run.record.tasks[task].cancelled_by;
                run.attempts_of(task)
                    .chain(culprit.and_then(|culprit| run.attempts_of(culprit).last()))
                    .collect()
            }
        }
    }

    /// The other task whose name in the history is this one's number, which the user may have meant.
    pub(crate) fn namesake(self, run: &IndexedRun) -> Option<usize> {
        let Self::Task(task) = self else { return None };
        named(run, &task.to_string()).find(|&other| other != task)
    }
}

fn named(run: &IndexedRun, name: &str) -> impl Iterator<Item = usize> {
    (0..run.record.tasks.len())
        .filter(move |&task| run.row(task).is_some_and(|row| *row.task == *name))
}

fn unknown(kind: &str, id: &str, run: &IndexedRun) -> Error {
    let cut = run
        .record
        .cut_at
        .map(|cut| format!(" before {}, when the record was full", cut.elapsed().rough()));
    Error::new(format!(
        "there is no {kind} {} in this replication{}",
        quoted(id),
        cut.unwrap_or_default()
    ))
}
