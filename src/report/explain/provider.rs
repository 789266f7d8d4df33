//! The chains behind attempts whose node the provider took.

use super::finding::{Finding, grouped_by, length, median};
use super::losses::Losses;
use super::reading::{Reading, node_at_fault};
use super::remedy::{Candidates, Remedy, round_time};
use crate::report::words::{counted, joined};
use crate::scenario::spec::Pool;
use crate::sim::record::{AttemptOutcome, AttemptRecord, NodeState};
use crate::units::Span;

/// Attempts whose node reached its `max_lifetime`.
pub(super) fn lifetime(losses: &Losses, pool: usize) -> Finding {
    let reading = losses.reading;
    let settings = &reading.scenario.pools[pool];
    let cap = settings.preemption.max_lifetime.unwrap_or_default();
    let by_task = grouped_by(losses.attempts(), |attempt| attempt.task);
    let (task, repeats) = &by_task[0];
    let stage = reading.stage(*task);
    let had_whole_life = |attempt: &&&AttemptRecord| {
        let stays = &reading.nodes[&node_at_fault(attempt)].stays;
        stays
            .iter()
            .any(|stay| stay.entry.state == NodeState::Ready && stay.entry.at == attempt.placed)
    };
    let is_hopeless =
        stage.checkpoint.is_none() && repeats.iter().any(|attempt| had_whole_life(&attempt));
    let key = format!("`pools.{}.preemption.max_lifetime`", settings.name);
    let lost = counted(losses.indices.len(), "attempt");
    let name = reading.task_name(*task);
    let last = reading.attempts_of(*task).last().map(|index| &reading.record.attempts[index]);
    let elsewhere = last.filter(|attempt| attempt.outcome == AttemptOutcome::Succeeded).map_or(
        String::new(),
        |attempt| {
            format!(
                "; it then took {} on {}",
                length(attempt.end - attempt.start),
                reading.node_name(attempt.node)
            )
        },
    );
    let (headline, truth) = if is_hopeless {
        (
            format!("A task is longer than the {cap} that a node may live ({key}): {lost} lost"),
            format!(
                "{name} had a new node for its whole life, so it can never end in this pool{elsewhere}"
            ),
        )
    } else {
        (
            format!("Nodes reached the end of their {cap} ({key}), which ended {lost}"),
            format!("{name} lost {} this way", counted(repeats.len(), "attempt")),
        )
    };
    let table = reading.table_of(*task);
    let fallback = stage.failure.fallback.iter().map(|fallback| {
        let names: Vec<&str> =
            fallback.pools.iter().map(|pool| reading.scenario.pools[*pool].name.as_str()).collect();
        Remedy::set(&table, "pools", names.join(","))
    });
    let remedies = checkpoint(reading, *task, cap.scaled(0.5)).into_iter().chain(fallback);
    Finding {
        truth: Some(truth),
        seen: Some(notice(settings)),
        done: Some(saving(reading, *task)),
        closer: Some(format!("--task {task}")),
        candidates: Candidates::to_lower(losses.waste_metric(), remedies),
        ..losses.finding(headline)
    }
}

/// Saves a task's work a few times within `lasted`, if it saves none.
fn checkpoint(reading: &Reading, task: usize, lasted: Span) -> Option<Remedy> {
    let stage = reading.stage(task);
    let may_save = stage.checkpoint.is_none() && !stage.destination.pools().is_empty();
    may_save.then(|| {
        Remedy::set(&reading.table_of(task), "checkpoint.every", round_time(lasted.scaled(0.25)))
    })
}

pub(super) fn preemption(losses: &Losses, pool: usize) -> Finding {
    let reading = losses.reading;
    let settings = &reading.scenario.pools[pool];
    let typical = median(losses.attempts().map(|it| it.end - it.start));
    let changes = reading.record.node_changes.iter();
    let taken = changes.filter(|change| change.preempted && change.node.pool == pool).count();
    let by_task = grouped_by(losses.attempts(), |attempt| attempt.task);
    let (task, repeats) = &by_task[0];
    let mut truth = format!("the provider took back one of its nodes {}", counted(taken, "time"));
    truth +=
        if settings.preemption.trace.is_some() { ", following the capacity history" } else { "" };
    truth += &format!("; a lost attempt had typically run for {}", length(typical));
    if repeats.len() > 2 {
        truth += &format!("; {} lost {} this way", reading.task_name(*task), repeats.len());
    }
    let lost = counted(losses.indices.len(), "attempt");
    Finding {
        truth: Some(truth),
        seen: Some(notice(settings)),
        done: Some(saving(reading, *task)),
        closer: Some(format!("--task {task}")),
        candidates: Candidates::to_lower(
            losses.waste_metric(),
            checkpoint(reading, *task, typical),
        ),
        ..losses.finding(format!("Preemption in pool `{}` ended {lost}", settings.name))
    }
}

pub(super) fn notice(pool: &Pool) -> String {
    match pool.preemption.notice {
        notice if notice.is_zero() => {
            "nothing beforehand: there is no `preemption.notice`".to_owned()
        }
        notice => {
            format!("a notice {notice} before each loss, after which the node took no new task")
        }
    }
}

/// What was done to keep the work of a task that is interrupted.
pub(super) fn saving(reading: &Reading, task: usize) -> String {
    let Some(checkpoint) = reading.stage(task).checkpoint else {
        return "no work was saved: without a `checkpoint` a task starts over".to_owned();
    };
    let notices = reading
        .stage(task)
        .destination
        .pools()
        .iter()
        .map(|pool| reading.scenario.pools[*pool].preemption.notice);
    if checkpoint.every.is_none() && notices.max().is_some_and(|notice| notice < checkpoint.save) {
        return format!(
            "no work was saved: `checkpoint.save` takes {}, longer than the notice",
            checkpoint.save
        );
    }
    let every = checkpoint.every.map(|every| {
        if every.is_zero() { "all the time".to_owned() } else { format!("every {every}") }
    });
    let on_notice =
        checkpoint.on_notice.then(|| format!("on notice (which takes {})", checkpoint.save));
    format!(
        "work was saved {}, and resumed from there",
        joined(&every.into_iter().chain(on_notice).collect::<Vec<_>>())
    )
}
