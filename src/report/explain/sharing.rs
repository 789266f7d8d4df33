//! What tasks cost each other: contention, and room that backfill keeps free.

use super::Subject;
use super::finding::{Finding, clock, grouped_by, length, percent, seconds, share};
use super::reading::Reading;
use crate::report::figure::amount;
use crate::report::words::counted;
use crate::scenario::Unit;
use crate::sim::record::Reservation;
use crate::units::Instant;

/// Contention that takes less of the running time than this is not worth a finding.
const NOTABLE_SHARE: f64 = 0.05;

pub(super) fn findings(reading: &Reading, subject: Subject) -> Vec<Finding> {
    let workloads =
        (0..reading.scenario.workloads.len()).filter(|_| subject == Subject::Replication);
    workloads
        .filter_map(|workload| contention(reading, workload))
        .chain(kept_free(reading, subject))
        .collect()
}

fn contention(reading: &Reading, index: usize) -> Option<Finding> {
    let record = reading.record;
    let workload = &reading.scenario.workloads[index];
    let strength = Some(workload.contention).filter(|strength| *strength > 0.0)?;
    let own = record
        .attempts
        .iter()
        .filter(|it| record.workflows[record.tasks[it.task].workflow].workload == index);
    let mut steps: Vec<(Instant, i32)> =
        own.flat_map(|attempt| [(attempt.start, 1), (attempt.end, -1)]).collect();
    steps.sort_unstable();
    let mut running = 0;
    let mut peak = 0;
    let mut seconds_run = 0.0;
    let mut work_done = 0.0;
    for two in steps.windows(2) {
        running += two[0].1;
        peak = peak.max(running);
        let seconds = f64::from(running) * (two[1].0 - two[0].0).secs();
        seconds_run += seconds;
        work_done += seconds / (1.0 + strength * f64::from(running.max(0)));
    }
    let lost = seconds_run - work_done;
    if share(lost, seconds_run) < NOTABLE_SHARE {
        return None;
    }
    let key = format!("`workloads.{}.contention`", workload.name);
    let headline = format!(
        "Tasks slowed each other down ({key}), which took {} of their running time",
        percent(lost, seconds_run)
    );
    let number = |value: f64| amount(value, Unit::Count);
    let slowdown = number(1.0 + strength * f64::from(peak));
    Some(Finding {
        truth: Some(format!(
            "up to {} ran at once, and each then took {slowdown} times its work",
            counted(peak as u32, "task")
        )),
        then: Some(format!(
            "they held their slots for {} more; however many nodes there are, they get no more done than {} tasks \
             would unhindered",
            seconds(lost),
            number(1.0 / strength)
        )),
        harm: share(lost, seconds_run).powi(2) / 2.0,
        ..Finding::new("contention", peak as usize, headline)
    })
}

fn kept_free(reading: &Reading, subject: Subject) -> Option<Finding> {
    let record = reading.record;
    let concerns = |reservation: &&Reservation| match subject {
        Subject::Replication => true,
        Subject::Task(task) => {
            reservation.task == task || has_waited_behind(reading, task, reservation)
        }
        Subject::Node(_) => false,
    };
    let by_task =
        grouped_by(record.reservations.iter().filter(concerns), |reservation| reservation.task);
    let firsts = by_task.iter().map(|(_, reservations)| reservations[0]);
    let longest = firsts.max_by_key(|first| end_of(reading, first) - first.at)?;
    let end = end_of(reading, longest);
    let name = reading.task_name(longest.task);
    let pool = &reading.scenario.pools[longest.pool].name;
    let headline = format!(
        "Backfill kept nodes free for {}, the longest for {name}",
        counted(by_task.len(), "task")
    );
    let outcome = match reading
        .attempts_of(longest.task)
        .map(|it| &record.attempts[it])
        .find(|it| it.placed == end)
    {
        Some(attempt) => {
            format!("it got {} at {}", counted(attempt.shares().count(), "node"), clock(end))
        }
        None => "it never started".to_owned(),
    };
    Some(Finding {
        truth: Some(format!(
            "from {} later tasks fitted in pool `{pool}`, and it did not",
            clock(longest.at)
        )),
        seen: Some(format!(
            "by the estimates of the running tasks, room for it by {}",
            clock(longest.until)
        )),
        done: Some("only tasks that would not delay it were let past".to_owned()),
        then: Some(format!("room was kept for {}, and {outcome}", length(end - longest.at))),
        closer: Some(format!("--task {}", longest.task)),
        harm: Finding::BACKGROUND,
        ..Finding::new("kept_free", by_task.len(), headline)
    })
}

/// When its task was placed or ended, or else the end of the record.
fn end_of(reading: &Reading, reservation: &Reservation) -> Instant {
    let placements = reading
        .attempts_of(reservation.task)
        .map(|attempt| reading.record.attempts[attempt].placed);
    let ended = reading.record.tasks[reservation.task].ended.map(|(at, _)| at);
    placements.chain(ended).find(|at| *at >= reservation.at).unwrap_or(reading.end())
}

/// Whether a task waited for its first start while room was kept for an earlier one.
fn has_waited_behind(reading: &Reading, task: usize, reservation: &Reservation) -> bool {
    let first =
        reading.attempts_of(task).next().map(|attempt| reading.record.attempts[attempt].placed);
    let ready = reading.record.tasks[task].ready.filter(|_| reservation.task < task);
    ready.is_some_and(|ready| {
        ready < end_of(reading, reservation) && reservation.at < first.unwrap_or(reading.end())
    })
}
