//! Monitors that asked until their time ran out.

use crate::diagnose::finding::{Evidence, Finding, FindingKind};
use crate::diagnose::names::NamedWorkflow;
use crate::diagnose::run::IndexedRun;
use crate::diagnose::sums::{grouped_by, median, share};
use crate::scenario::spec::{Monitor, TaskPhase};
use crate::sim::record::{MonitorWait, TaskOutcome};
use crate::units::{Instant, Span};

pub(crate) struct MonitorTimeout {
    pub(crate) monitor: Monitor,
    /// The wait that saw the fewest tasks.
    pub(crate) wait: MonitorWait,
    /// The monitor's waits for that phase, timed out or not.
    pub(crate) all_waits: usize,
    /// A later phase that it had waited for first, so that tasks were past this one.
    pub(crate) awaited_before: Option<TaskPhase>,
    pub(crate) workflow: NamedWorkflow,
    pub(crate) tasks: u32,
    /// By the end of the wait.
    pub(crate) succeeded: usize,
    pub(crate) typical_run: Span,
    /// When the workflow ended, and whether it succeeded.
    pub(crate) workflow_end: Option<(Instant, bool)>,
}

pub(super) fn find(run: &IndexedRun) -> Vec<Finding> {
    let timed_out = run.record.monitor_waits.iter().filter(|wait| wait.timed_out);
    let groups = grouped_by(timed_out, |wait| (wait.monitor, wait.awaited, wait.missed > 0));
    groups.iter().map(|(_, waits)| of_waits(run, waits)).collect()
}

fn of_waits(run: &IndexedRun, waits: &[&MonitorWait]) -> Finding {
    let record = run.record;
    let wait = *waits.iter().rev().max_by_key(|wait| wait.unseen).unwrap_or(&waits[0]);
    let monitor = &run.scenario.monitors[wait.monitor];
    let is_alike =
        |other: &&MonitorWait| (other.monitor, other.awaited) == (wait.monitor, wait.awaited);
    let all_waits = record.monitor_waits.iter().filter(is_alike).count();
    let mut earlier = monitor.wait_for.iter().copied().take_while(|&phase| phase != wait.awaited);
    let tasks = record.tasks.iter().filter(|task| task.workflow == wait.workflow);
    let succeeded = tasks
        .filter(|task| matches!(task.ended, Some((at, TaskOutcome::Succeeded)) if at <= wait.end));
    let attempts = record
        .attempts
        .iter()
        .filter(|attempt| record.tasks[attempt.task].workflow == wait.workflow);
    let evidence = MonitorTimeout {
        monitor: monitor.clone(),
        wait: wait.clone(),
        all_waits,
        awaited_before: earlier.find(|&phase| phase > wait.awaited && wait.missed > 0),
        workflow: run.workflow_name(wait.workflow),
        tasks: record.workflows[wait.workflow].tasks,
        succeeded: succeeded.count(),
        typical_run: median(attempts.map(|attempt| attempt.end - attempt.start)),
        workflow_end: record.workflows[wait.workflow].ended,
    };
    Finding {
        harm: share(waits.len() as f64, all_waits as f64),
        ..Finding::new(FindingKind::MonitorTimeout, waits.len(), Evidence::MonitorTimeout(evidence))
    }
}
