//! What followed from lost attempts: retries, failed tasks, and the tasks that those cancelled.

use std::collections::BTreeSet;

use super::finding::{Finding, clock, length, median, share, were};
use super::losses::Losses;
use super::reading::{Reading, node_at_fault, total};
use crate::report::words::{counted, grouped, joined};
use crate::scenario::spec::{AfterFailure, Cause, Failure};
use crate::sim::record::{AttemptRecord, TaskOutcome};

/// The whole replication, to weigh a finding against.
pub(super) struct Totals {
    tasks: f64,
    attempts: f64,
    seconds_run: f64,
}

impl Totals {
    pub(super) fn new(Reading { record, .. }: &Reading) -> Self {
        let seconds_run =
            record.attempts.iter().map(|attempt| (attempt.end - attempt.start).secs()).sum();
        Self {
            tasks: record.tasks.len() as f64,
            attempts: record.attempts.len() as f64,
            seconds_run,
        }
    }
}

/// Completes the chain of `finding`, and weighs it.
pub(super) fn add(mut finding: Finding, losses: &Losses, totals: &Totals) -> Finding {
    let reading = losses.reading;
    let record = losses.reading.record;
    let attempts = || {
        losses.indices.iter().map(|&index| (&record.attempts[index], reading.next_attempt[index]))
    };
    let has_failed =
        |task: &usize| matches!(record.tasks[*task].ended, Some((_, TaskOutcome::Failed)));
    let last_attempts = attempts().filter(|(_, next)| next.is_none());
    let failed: Vec<usize> =
        last_attempts.map(|(attempt, _)| attempt.task).filter(has_failed).collect();
    let retried: Vec<_> =
        attempts().filter_map(|(lost, next)| Some((lost, &record.attempts[next?]))).collect();
    let victims_of = |task: &usize| reading.victims.get(task).map_or(&[][..], Vec::as_slice);
    let victims: Vec<usize> = failed.iter().flat_map(victims_of).copied().collect();
    let stopped = victims
        .iter()
        .filter_map(|&task| reading.attempts_of(task).last())
        .map(|last| &record.attempts[last]);
    let stopped: Vec<_> = stopped
        .filter(|attempt| record.tasks[attempt.task].ended.is_some_and(|(at, _)| at == attempt.end))
        .collect();
    let wasted =
        total(losses.attempts().chain(stopped.iter().copied()).map(|attempt| attempt.lost));

    let mut then = Vec::from_iter(spread(losses));
    then.extend(retries(reading, &retried));
    if let Some(&worst) = failed.iter().rev().max_by_key(|task| victims_of(task).len()) {
        let failure = &reading.stage(worst).failure;
        then.push(format!("{} failed for good", counted(failed.len(), "task")));
        if failure.fatal.contains(&losses.cause) {
            finding.headline += if failed.len() == 1 {
                "; it was taken as fatal"
            } else {
                "; they were taken as fatal"
            };
            finding.seen.get_or_insert(format!(
                "the executor reported `{}` as unrecoverable (`failure.fatal`)",
                losses.cause.name()
            ));
            let rule = overruled(failure);
            finding.done =
                Some(finding.done.map_or(rule.clone(), |done| format!("{done}; {rule}")));
        } else if failure
            .retries
            .is_some_and(|most| reading.attempts_of(worst).count() > most as usize)
        {
            then.last_mut().into_iter().for_each(|text| {
                *text += &format!(" (`failure.retries` is {})", failure.retries.unwrap_or(0))
            });
        }
        if !victims.is_empty() {
            let others = counted(victims.len(), "other task");
            finding.headline += &format!(", which cancelled {others}");
            then.push(cancellations(failure, losses.cause, victims.len(), stopped.len()));
        }
        then.extend(failed_workflows(reading, &failed));
    }
    let pending = losses.indices.len() - retried.len() - failed.len();
    then.extend(
        (pending > 0).then(|| format!("{} had not run again by the end", counted(pending, "task"))),
    );
    then.extend(
        (!wasted.is_zero()).then(|| format!("{} of running time was thrown away", length(wasted))),
    );
    finding.then = Some(then.join("; "));
    finding.harm = share((failed.len() + victims.len()) as f64, totals.tasks)
        + share(wasted.secs(), totals.seconds_run)
        + share(losses.indices.len() as f64, totals.attempts) / 2.0;
    finding
}

/// How the loss of one node ended the work on others.
fn spread(losses: &Losses) -> Option<String> {
    let wide = losses
        .attempts()
        .filter(|attempt| !attempt.further.is_empty() && attempt.lost_on.is_some());
    let worst = wide.max_by_key(|attempt| {
        attempt.lost.micros().saturating_mul(attempt.further.len() as u64 + 1)
    })?;
    Some(format!(
        "the loss of {} at {} ended {} on all of its {} nodes",
        losses.reading.node_name(node_at_fault(worst)),
        clock(worst.end),
        losses.reading.task_name(worst.task),
        worst.further.len() + 1
    ))
}

/// From each lost attempt and the next of its task.
fn retries(reading: &Reading, pairs: &[(&AttemptRecord, &AttemptRecord)]) -> Option<String> {
    let (first, _) = pairs.first()?;
    let gap = median(pairs.iter().map(|(lost, next)| next.start - lost.end));
    let delay = reading.stage(first.task).failure.delay.quantile(0.05);
    let mut text = format!("{} {} retried", grouped(pairs.len() as u64), were(pairs.len()));
    if !gap.is_zero() {
        text += &format!(" {}{} later", if pairs.len() > 1 { "about " } else { "" }, length(gap));
        text += if !delay.is_zero() && gap >= delay { " (`failure.delay`)" } else { "" };
    }
    // A node that comes back or is replaced keeps its name, but is another machine.
    let is_same_node = |lost: &AttemptRecord, next: &AttemptRecord| {
        node_at_fault(lost) == node_at_fault(next)
            && reading.launch_of(lost) == reading.launch_of(next)
    };
    let same_node = pairs
        .iter()
        .filter(|(lost, next)| lost.outcome == next.outcome && is_same_node(lost, next))
        .count();
    if same_node * 4 > pairs.len() && reading.nodes.len() > 1 {
        text += &format!(", {} of them lost again on the same node", grouped(same_node as u64));
    }
    Some(text)
}

/// What a fatal cause did, and the settings that it overrode.
fn overruled(failure: &Failure) -> String {
    let mut settings = match failure.retries {
        Some(0) => Vec::new(),
        Some(retries) => vec![format!("`failure.retries` = {retries}")],
        None => vec!["unlimited `failure.retries`".to_owned()],
    };
    settings.extend(
        (failure.then == AfterFailure::Ignore).then(|| "`failure.then` = ignore".to_owned()),
    );
    let action = if failure.then == AfterFailure::Finish {
        "started no more tasks"
    } else {
        "was terminated at once"
    };
    let despite = if settings.is_empty() {
        String::new()
    } else {
        format!(", overriding {}", joined(&settings))
    };
    format!("there was no retry and the workflow {action}{despite}")
}

fn cancellations(failure: &Failure, cause: Cause, victims: usize, running: usize) -> String {
    let why = match failure.then {
        _ if failure.fatal.contains(&cause) => "",
        AfterFailure::Terminate => " by `failure.then` = terminate",
        AfterFailure::Finish => " by `failure.then` = finish",
        AfterFailure::Continue | AfterFailure::Ignore => " as dependants",
    };
    let running = if running > 0 {
        format!(", {} while running", grouped(running as u64))
    } else {
        String::new()
    };
    format!("{} more {} cancelled{why}{running}", grouped(victims as u64), were(victims))
}

/// Left out where each workflow is one task, since it would repeat the count of tasks.
fn failed_workflows(Reading { record, .. }: &Reading, failed: &[usize]) -> Option<String> {
    let mut workflows: BTreeSet<usize> =
        failed.iter().map(|&task| record.tasks[task].workflow).collect();
    workflows.retain(|&workflow| matches!(record.workflows[workflow].ended, Some((_, false))));
    let is_telling = workflows.iter().any(|&workflow| record.workflows[workflow].tasks > 1);
    is_telling.then(|| match record.workflows.len() {
        1 => "the workflow failed".to_owned(),
        all => {
            format!("{} of {} failed", grouped(workflows.len() as u64), counted(all, "workflow"))
        }
    })
}
