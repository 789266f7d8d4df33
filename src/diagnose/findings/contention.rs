//! Tasks that slowed each other down.

use crate::diagnose::finding::{Evidence, Finding, FindingKind};
use crate::diagnose::run::IndexedRun;
use crate::diagnose::sums::share;
use crate::units::Instant;

/// Contention that takes less of the running time than this is not worth a finding.
const NOTABLE_SHARE: f64 = 0.05;

pub(crate) struct Slowdown {
    pub(crate) workload: String,
    /// How many times its work a task took, when the most ran at once.
    pub(crate) factor_at_peak: f64,
    /// Any number of these tasks get no more done than this many would unhindered.
    pub(crate) throughput_limit: f64,
    pub(crate) lost_seconds: f64,
    pub(crate) share_of_running: f64,
}

pub(super) fn find(run: &IndexedRun) -> Vec<Finding> {
    (0..run.scenario.workloads.len()).filter_map(|workload| of_workload(run, workload)).collect()
}

fn of_workload(run: &IndexedRun, index: usize) -> Option<Finding> {
    let record = run.record;
    let workload = &run.scenario.workloads[index];
    let strength = workload.contention;
    if strength <= 0.0 {
        return None;
    }
    let own = record
        .attempts
        .iter()
        .filter(|attempt| record.workflows[record.tasks[attempt.task].workflow].workload == index);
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
    let lost_seconds = seconds_run - work_done;
    let share_of_running = share(lost_seconds, seconds_run);
    if share_of_running < NOTABLE_SHARE {
        return None;
    }
    let evidence = Slowdown {
        workload: workload.name.clone(),
        factor_at_peak: 1.0 + strength * f64::from(peak),
        throughput_limit: 1.0 / strength,
        lost_seconds,
        share_of_running,
    };
    Some(Finding {
        harm: share_of_running.powi(2) / 2.0,
        ..Finding::new(FindingKind::Contention, peak as usize, Evidence::Slowdown(evidence))
    })
}
