//! The plots of one recorded replication.

use std::cmp::Reverse;

use super::palette::{self, cause_colour, state_colour};
use super::{Chart, Curve, CurveStyle, Panel, Plot, PlotAxis, Xy, attempts, waits};
use crate::diagnose::run::IndexedRun;
use crate::report::figure::amount;
use crate::report::words::counted;
use crate::scenario::Unit;
use crate::scenario::spec::Cause;
use crate::sim::record::{AttemptOutcome, FleetSnapshot, NodeState, Record, Snapshot};
use crate::units::Instant;

/// Past this many pools, or sets of runners, the last panel shows the sum of the smallest.
const PANELS: usize = 10;
/// More losses of one cause would hide the line that they are on.
const MOST_DOTS: usize = 200;

/// `subject` names the replication: `replication 0 of base`.
pub(crate) fn charts(run: &IndexedRun, subject: &str) -> Vec<Chart> {
    let charts =
        [timeline, attempts::by_node, attempts::by_stage, waits::distribution, waits::by_hour];
    charts.into_iter().filter_map(|chart| chart(run, subject)).collect()
}

fn timeline(run: &IndexedRun, subject: &str) -> Option<Chart> {
    let IndexedRun { scenario, record, .. } = run;
    let step = record.timeline.get(1)?.at.secs();
    let series = |name: &str, colour, mark, value: &dyn Fn(&Snapshot) -> u32| {
        Curve::new(
            name,
            colour,
            mark,
            record.timeline.iter().map(|moment| (moment.at.secs(), f64::from(value(moment)))),
        )
    };
    let panel = |label: String, mut series: Vec<Curve>| {
        series.retain(|series| {
            series.mark != CurveStyle::Stacked
                || series.points.iter().any(|point| point.1.mean > 0.0)
        });
        Panel::new(PlotAxis::new(label, Unit::Count), series)
    };
    let mut panels = Vec::new();
    let total = |count: &dyn Fn(&Snapshot) -> u32| {
        record.timeline.iter().map(|it| u64::from(count(it))).sum()
    };
    let pool_sizes = (0..)
        .zip(&scenario.pools)
        .map(|(i, it)| (&it.name, total(&|at| at.pools[i].nodes.iter().sum())));
    for (label, pools) in groups("Nodes", "pool", pool_sizes.collect()) {
        let by_state = NodeState::MEMBERS.into_iter().map(|state| {
            let count = |moment: &Snapshot| {
                pools.iter().map(|pool| moment.pools[*pool].nodes[state as usize]).sum()
            };
            series(state.name(), state_colour(state), CurveStyle::Stacked, &count)
        });
        let target = |moment: &Snapshot| pools.iter().map(|pool| moment.pools[*pool].target).sum();
        panels.push(panel(
            label,
            by_state.chain([series("target", palette::INK, CurveStyle::Steps, &target)]).collect(),
        ));
    }
    let fleet_sizes =
        (0..).zip(&scenario.runners).map(|(i, it)| (&it.name, total(&|at| at.fleets[i].busy)));
    for (label, fleets) in groups("Runners", "fleet", fleet_sizes.collect()) {
        let sum = |name, colour, mark, count: fn(&FleetSnapshot) -> u32| {
            series(name, colour, mark, &|moment| {
                fleets.iter().map(|fleet| count(&moment.fleets[*fleet])).sum()
            })
        };
        let layers = vec![
            sum("busy", palette::BLUE, CurveStyle::Stacked, |fleet| fleet.busy),
            sum("idle", palette::PALE, CurveStyle::Stacked, |fleet| fleet.idle),
            sum("starting or stopping", palette::SKY, CurveStyle::Stacked, |fleet| fleet.starting),
            sum("target", palette::INK, CurveStyle::Steps, |fleet| fleet.target),
        ];
        panels.push(panel(label, layers));
    }
    // A pool that was never used would be an empty panel.
    panels.retain(|panel| {
        panel.series.iter().flat_map(|series| &series.points).any(|point| point.1.mean > 0.0)
    });
    let mut tasks = vec![
        series("running", palette::BLUE, CurveStyle::Steps, &|moment| moment.running),
        series("queued", palette::ORANGE, CurveStyle::Steps, &|moment| moment.queued),
    ];
    if !scenario.warmup.is_zero() {
        tasks.push(Curve::guide(
            "end of the warm-up",
            palette::SLATE,
            CurveStyle::Upright(scenario.warmup.secs()),
        ));
    }
    tasks.extend(losses(run.record));
    panels.push(panel("Tasks".to_owned(), tasks));
    let note = format!("In {subject}, sampled every {}.", amount(step, Unit::Seconds));
    Some(Chart::new(
        "timeline",
        "Nodes and tasks over time",
        note,
        Plot::Xy(Xy { x: PlotAxis::time_of(scenario), panels }),
    ))
}

/// A dot for each lost attempt, on the line of running tasks.
/// Cancellations only follow from other losses.
fn losses(record: &Record) -> impl Iterator<Item = Curve> {
    let timeline = &record.timeline;
    let running =
        |at: Instant| timeline[timeline.partition_point(|it| it.at < at).saturating_sub(1)].running;
    Cause::ALL.into_iter().filter(|cause| *cause != Cause::Cancelled).filter_map(move |cause| {
        let lost =
            record.attempts.iter().filter(|attempt| attempt.outcome == AttemptOutcome::Lost(cause));
        let dots: Vec<_> =
            lost.map(|attempt| (attempt.end.secs(), f64::from(running(attempt.end)))).collect();
        let name = format!("lost: {}", cause.name());
        (1..=MOST_DOTS)
            .contains(&dots.len())
            .then(|| Curve::new(name, cause_colour(cause), CurveStyle::Dots, dots))
    })
}

/// The heading of each panel, and the tables that it sums.
/// Each table comes with its name and how much it was used.
fn groups(things: &str, table: &str, tables: Vec<(&String, u64)>) -> Vec<(String, Vec<usize>)> {
    let mut own: Vec<usize> = (0..tables.len()).collect();
    own.sort_by_key(|index| Reverse(tables[*index].1));
    let others = own.split_off(if tables.len() > PANELS { PANELS - 1 } else { tables.len() });
    own.sort_unstable();
    let own = own
        .into_iter()
        .map(|index| (format!("{things} of {table} {}", tables[index].0), vec![index]));
    let label = format!("{things} of the other {}", counted(others.len(), table));
    own.chain((!others.is_empty()).then_some((label, others))).collect()
}
