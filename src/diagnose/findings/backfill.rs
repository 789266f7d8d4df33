//! Room that backfill kept free for a task.

use crate::diagnose::Focus;
use crate::diagnose::finding::{Evidence, Finding, FindingKind};
use crate::diagnose::names::NamedTask;
use crate::diagnose::run::IndexedRun;
use crate::diagnose::sums::grouped_by;
use crate::sim::record::RecordedReservation;
use crate::units::Instant;

/// The longest of the reservations.
pub(crate) struct ReservedRoom {
    pub(crate) task: NamedTask,
    pub(crate) pool: String,
    pub(crate) start: Instant,
    /// When the estimates promised it room.
    pub(crate) expected: Instant,
    pub(crate) end: Instant,
    /// None if it never started.
    pub(crate) nodes_given: Option<usize>,
}

pub(super) fn find(run: &IndexedRun, focus: Focus) -> Option<Finding> {
    let record = run.record;
    let concerns = |reservation: &&RecordedReservation| match focus {
        Focus::Replication => true,
        Focus::Task(task) => reservation.task == task || has_waited_behind(run, task, reservation),
        Focus::Node(_) => false,
    };
    let by_task =
        grouped_by(record.reservations.iter().filter(concerns), |reservation| reservation.task);
    let firsts = by_task.iter().map(|(_, reservations)| reservations[0]);
    let longest = firsts.max_by_key(|first| end_of(run, first) - first.at)?;
    let end = end_of(run, longest);
    let mut attempts = run.attempts_of(longest.task).map(|index| &record.attempts[index]);
    let evidence = ReservedRoom {
        task: run.task_name(longest.task),
        pool: run.scenario.pools[longest.pool].name.clone(),
        start: longest.at,
        expected: longest.until,
        end,
        nodes_given: attempts
            .find(|attempt| attempt.placed == end)
            .map(|attempt| attempt.shares().count()),
    };
    Some(Finding {
        task: Some(longest.task),
        harm: Finding::BACKGROUND,
        ..Finding::new(FindingKind::KeptFree, by_task.len(), Evidence::ReservedRoom(evidence))
    })
}

/// When its task was placed or ended, or else the end of the record.
fn end_of(run: &IndexedRun, reservation: &RecordedReservation) -> Instant {
    let placements =
        run.attempts_of(reservation.task).map(|attempt| run.record.attempts[attempt].placed);
    let ended = run.record.tasks[reservation.task].ended.map(|(at, _)| at);
    placements.chain(ended).find(|at| *at >= reservation.at).unwrap_or(run.end())
}

/// Whether a task waited for its first start while room was kept for an earlier one.
fn has_waited_behind(run: &IndexedRun, task: usize, reservation: &RecordedReservation) -> bool {
    let first = run.attempts_of(task).next().map(|attempt| run.record.attempts[attempt].placed);
    let ready = run.record.tasks[task].ready.filter(|_| reservation.task < task);
    ready.is_some_and(|ready| {
        ready < end_of(run, reservation) && reservation.at < first.unwrap_or(run.end())
    })
}
