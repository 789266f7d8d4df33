//! What the histories of a scenario show of its work.

use std::num::NonZeroU32;

use indexmap::IndexMap;

use crate::formats::{Replay, Row};
use crate::scenario::Scenario;
use crate::scenario::spec::{Arrivals, Nodes, Trace, Workload};
use crate::units::{Bytes, Resources, Slots, Span};

pub(super) fn rows(scenario: &Scenario) -> impl Iterator<Item = &Row> + Clone {
    scenario.workloads.iter().filter_map(Workload::trace).flat_map(|trace| &trace.history.rows)
}

/// Whether its tasks wait for each other or come all at once, so that what matters is when the last
/// one ends.
pub(super) fn is_pipeline(workload: &Workload) -> bool {
    match &workload.arrivals {
        Arrivals::Trace(trace) => trace.replay != Replay::Times,
        Arrivals::AtOnce => true,
        _ => false,
    }
}

/// The labels of a workload's history, the commonest first.
pub(super) fn labels(workload: &Workload) -> Vec<&str> {
    let mut counts: IndexMap<&str, usize> = IndexMap::new();
    let rows = workload.trace().into_iter().flat_map(|trace| &trace.history.rows);
    for label in rows.filter_map(|row| row.label.as_deref()) {
        *counts.entry(label).or_default() += 1;
    }
    counts.sorted_by(|_, a, _, b| b.cmp(a)).map(|(label, _)| label).collect()
}

/// A workload's stages with their longest tasks, the longest first.
/// These lose most when a node is taken.
pub(super) fn longest_stages(workload: &Workload) -> Vec<(String, Span)> {
    let mut longest: IndexMap<&str, Span> = IndexMap::new();
    match workload.trace() {
        Some(trace) => {
            for row in &trace.history.rows {
                let known = longest.entry(row.stage.as_deref().unwrap_or_default()).or_default();
                *known = (*known).max(row.run + row.staging);
            }
        }
        None => longest.extend(
            workload.stages.iter().map(|stage| (&*stage.name, stage.duration.quantile(0.99))),
        ),
    }
    longest.sorted_by(|_, a, _, b| b.cmp(a)).map(|(stage, span)| (stage.to_owned(), span)).collect()
}

/// How long each task of a history takes.
/// For other work, a hundred long tasks stand for each stage.
pub(super) fn task_lengths(workload: &Workload) -> impl Iterator<Item = Span> {
    let rows = workload.trace().into_iter().flat_map(|trace| &trace.history.rows);
    let stages = workload.stages.iter().filter(|_| workload.trace().is_none());
    rows.map(|row| row.run + row.staging)
        .chain(stages.flat_map(|stage| [stage.duration.quantile(0.99); 100]))
}

/// The memory that a node of `slots` needs for the work:
/// its usual share, and room for the largest request.
pub(super) fn memory_for(scenario: &Scenario, slots: Slots) -> Bytes {
    let request = |row: &Row| Resources {
        slots: row.slots.unwrap_or(Slots::ONE),
        memory: row.memory.unwrap_or_default(),
    };
    let held = |amount: fn(Resources) -> f64| {
        rows(scenario).map(|row| amount(request(row)) * row.run.secs()).sum::<f64>()
    };
    let per_slot =
        held(|it| it.memory.0 as f64) / held(|it| it.slots.as_f64()).max(f64::MIN_POSITIVE);
    let stages = scenario.workloads.iter().flat_map(|workload| &workload.stages);
    // A row's memory is the total over its nodes.
    let spans = stages.clone().all(|stage| !matches!(stage.nodes, Nodes::Each(_)));
    let on_a_node = |row: &Row| {
        let nodes = row.nodes.filter(|_| spans).map_or(1, NonZeroU32::get);
        Some(Bytes(row.memory?.0.div_ceil(nodes.into())))
    };
    let requests =
        stages.map(|stage| stage.memory.quantile(0.99)).chain(rows(scenario).filter_map(on_a_node));
    let of_pods = scenario.runners.iter().map(|fleet| fleet.pod.memory);
    requests.chain(of_pods).fold(Bytes::from_f64(per_slot * slots.as_f64()), Bytes::max)
}

/// The slots of a task on average, with each task counted by how long it ran.
pub(super) fn mean_slots(scenario: &Scenario) -> f64 {
    let seconds: f64 = rows(scenario).map(|row| row.run.secs()).sum();
    let slot_seconds: f64 =
        rows(scenario).map(|row| row.slots.map_or(1.0, Slots::as_f64) * row.run.secs()).sum();
    if seconds > 0.0 { slot_seconds / seconds } else { 1.0 }
}

/// The shortest part of the week in which `share` of the jobs come, such as `mon-fri 08:00-18:00`;
/// none if that is most of it.
///
/// It opens an hour early, so that runners are up for the first jobs.
/// `start` is time 0 of the history on the scenario's calendar, in seconds since 1970.
pub(super) fn busy_hours(trace: &Trace, start: i64, share: f64) -> Option<String> {
    // 1970 began on a Thursday.
    let hour_of_week = |submit: Span| (start + submit.secs() as i64).div_euclid(3_600) + 3 * 24;
    let hours: Vec<i64> =
        trace.history.rows.iter().filter_map(|row| row.submit).map(hour_of_week).collect();
    let on_weekdays: Vec<i64> =
        hours.iter().copied().filter(|hour| hour.rem_euclid(168) < 5 * 24).collect();
    let enough = share * hours.len() as f64;
    let (days, counted) =
        if on_weekdays.len() as f64 > enough { ("mon-fri ", on_weekdays) } else { ("", hours) };
    let mut jobs = [0.0; 24];
    for hour in counted {
        jobs[hour.rem_euclid(24) as usize] += 1.0;
    }
    let within =
        |from: usize, length: usize| (from..from + length).map(|hour| jobs[hour % 24]).sum::<f64>();
    let fullest = |length: usize| {
        let from = (0..24).max_by(|a, b| within(*a, length).total_cmp(&within(*b, length)))?;
        (within(from, length) >= enough).then_some(((from + 23) % 24, (from + length) % 24))
    };
    match (1..=20).find_map(fullest) {
        Some((from, to)) => Some(format!("{days}{from:02}:00-{to:02}:00")),
        None => Some(days.trim().to_owned()).filter(|days| !days.is_empty()),
    }
}
