//! The plots of one recorded replication.

use std::cmp::Reverse;

use super::palette::{self, Colour, cause_colour, state_colour};
use super::{Axis, Chart, Lane, Lanes, Mark, Panel, Plot, Series, Stretch, Xy};
use crate::engine::grown_to;
use crate::report::explain::reading::{NodeLife, Reading, tracks};
use crate::report::figure::amount;
use crate::report::words::counted;
use crate::scenario::Unit;
use crate::scenario::spec::Cause;
use crate::sim::record::{AttemptOutcome, FleetSnapshot, NodeState, Snapshot};
use crate::units::Instant;

/// Past this many pools, or fleets, one panel shows their sum.
const PANELS: usize = 3;
const LANES: usize = 12;
const TRACKS: usize = 6;

/// `subject` names the replication: `replication 0 of base`.
pub(crate) fn charts(reading: &Reading, subject: &str) -> Vec<Chart> {
    [timeline(reading, subject), lanes(reading, subject), waits(reading, subject)].into_iter().flatten().collect()
}

fn timeline(reading: &Reading, subject: &str) -> Option<Chart> {
    let Reading { scenario, record, .. } = reading;
    let step = record.timeline.get(1)?.at.secs();
    let series = |name: &str, colour, mark, value: &dyn Fn(&Snapshot) -> u32| {
        Series::new(
            name,
            colour,
            mark,
            record.timeline.iter().map(|moment| (moment.at.secs(), f64::from(value(moment)))),
        )
    };
    let panel = |label: String, mut series: Vec<Series>| {
        series.retain(|series| series.mark != Mark::Stacked || series.points.iter().any(|point| point.1.mean > 0.0));
        Panel::new(Axis::new(label, Unit::Count), series)
    };
    let mut panels = Vec::new();
    for (label, pools) in groups("Nodes", "pool", scenario.pools.iter().map(|pool| &pool.name)) {
        let by_state = NodeState::MEMBERS.into_iter().map(|state| {
            let count = |moment: &Snapshot| moment.pools[pools.clone()].iter().map(|p| p.nodes[state as usize]).sum();
            series(state.name(), state_colour(state), Mark::Stacked, &count)
        });
        let target = |moment: &Snapshot| moment.pools[pools.clone()].iter().map(|pool| pool.target).sum();
        panels.push(panel(label, by_state.chain([series("target", palette::INK, Mark::Steps, &target)]).collect()));
    }
    for (label, fleets) in groups("Runners", "fleet", scenario.runners.iter().map(|fleet| &fleet.name)) {
        let sum = |name, colour, mark, count: fn(&FleetSnapshot) -> u32| {
            series(name, colour, mark, &|moment| moment.fleets[fleets.clone()].iter().map(count).sum())
        };
        let layers = vec![
            sum("busy", palette::BLUE, Mark::Stacked, |fleet| fleet.busy),
            sum("idle", palette::PALE, Mark::Stacked, |fleet| fleet.idle),
            sum("starting or stopping", palette::SKY, Mark::Stacked, |fleet| fleet.starting),
            sum("target", palette::INK, Mark::Steps, |fleet| fleet.target),
        ];
        panels.push(panel(label, layers));
    }
    // A pool that was never used would be an empty panel.
    panels.retain(|panel| panel.series.iter().flat_map(|series| &series.points).any(|point| point.1.mean > 0.0));
    let mut tasks = vec![
        series("running", palette::BLUE, Mark::Steps, &|moment| moment.running),
        series("queued", palette::ORANGE, Mark::Steps, &|moment| moment.queued),
    ];
    if !scenario.warmup.is_zero() {
        tasks.push(Series::guide("end of the warm-up", palette::SLATE, Mark::Upright(scenario.warmup.secs())));
    }
    panels.push(panel("Tasks".to_owned(), tasks));
    let note = format!("In {subject}, sampled every {}.", amount(step, Unit::Seconds));
    Some(Chart::new("timeline", "Nodes and tasks over time", note, Plot::Xy(Xy { x: Axis::time(), panels })))
}

/// The heading of each panel, and the tables that it sums.
fn groups<'a>(
    things: &str,
    table: &str,
    names: impl ExactSizeIterator<Item = &'a String>,
) -> Vec<(String, std::ops::Range<usize>)> {
    match names.len() {
        ..=PANELS => names.enumerate().map(|(i, name)| (format!("{things} of {table} {name}"), i..i + 1)).collect(),
        count => vec![(format!("{things} of all {}", counted(count, table)), 0..count)],
    }
}

fn lanes(reading: &Reading, subject: &str) -> Option<Chart> {
    let mut nodes: Vec<_> = reading.nodes.iter().collect();
    nodes.sort_by_cached_key(|(_, life)| {
        let lost = reading.attempts_on(life).filter(|attempt| matches!(attempt.outcome, AttemptOutcome::Lost(_)));
        Reverse((lost.count(), life.time_in(NodeState::Broken), life.attempts.len()))
    });
    let mut note = format!("In {subject}");
    if nodes.len() > LANES {
        let all = counted(nodes.len(), "node");
        note += &format!(": {LANES} of {all}, chosen by most attempts lost, then longest broken, then most attempts");
    }
    if let Some(cut) = reading.record.cut_at {
        note += &format!(", up to {}, where the record was full", amount(cut.secs(), Unit::Seconds));
    }
    note += ". The strip under a lane is the node's state. Where attempts crowd, the lost ones are drawn on top.";
    let lane = |&(&node, life)| lane(reading, reading.node_name(node), life);
    let lanes: Vec<Lane> = nodes.iter().take(LANES).map(lane).collect();
    let plot = Lanes { period: (0.0, reading.end().secs()), kinds: kinds(), lanes };
    let is_empty = plot.lanes.is_empty() || reading.end() == Instant::ZERO;
    (!is_empty).then(|| Chart::new("lanes", "Attempts on each node, by outcome", note, Plot::Lanes(plot)))
}

/// The kinds of stretch: the two outcomes that are no loss, then the causes, then the states of a node.
fn kinds() -> Vec<(String, Colour)> {
    let fine = [("succeeded".to_owned(), palette::PALE), ("still running".to_owned(), palette::GREY)];
    let lost = Cause::ALL.map(|cause| (format!("lost: {}", cause.name()), cause_colour(cause)));
    let states = NodeState::MEMBERS.map(|state| (format!("node {}", state.name()), state_colour(state)));
    [&fine[..], &lost, &states].concat()
}

fn lane(reading: &Reading, name: String, life: &NodeLife) -> Lane {
    let mut rows: Vec<Vec<Stretch>> = Vec::new();
    let attempts = reading.attempts_on(life);
    for (attempt, track) in attempts.clone().zip(tracks(attempts.map(|attempt| (attempt.start, attempt.end)))) {
        let kind = match attempt.outcome {
            AttemptOutcome::Succeeded => 0,
            AttemptOutcome::Running => 1,
            AttemptOutcome::Lost(cause) => 2 + cause as usize,
        };
        grown_to(&mut rows, track % TRACKS).push(Stretch {
            start: attempt.start.secs(),
            end: attempt.end.secs(),
            kind,
        });
    }
    let is_telling = |state| !matches!(state, NodeState::Ready | NodeState::Gone);
    let stays = life.stays.iter().filter(|stay| is_telling(stay.entry.state) && !stay.length().is_zero());
    let strip = stays.map(|stay| Stretch {
        start: stay.entry.at.secs(),
        end: stay.end.secs(),
        kind: 2 + Cause::ALL.len() + stay.entry.state as usize,
    });
    Lane { name, tracks: rows, strip: strip.collect() }
}

fn waits(reading: &Reading, subject: &str) -> Option<Chart> {
    let waits = &reading.record.waits;
    let (longest, _) = waits.last()?;
    let tasks: u64 = waits.iter().map(|(_, count)| count).sum();
    let at_once = waits.first().filter(|(wait, _)| wait.is_zero()).map_or(0, |(_, count)| *count);
    let note = format!(
        "Of {} in {subject}, {} did not wait at all, and the longest wait was about {}.",
        counted(tasks, "task"),
        amount(at_once as f64 / tasks as f64, Unit::Share),
        amount(longest.secs(), Unit::Seconds),
    );
    // The curve goes on a little past the longest wait, so that its last step shows.
    let counts = waits.iter().map(|(wait, count)| (wait.secs(), *count)).chain([((longest.secs() * 1.05).max(1.0), 0)]);
    let mut series = vec![Series::distribution("", palette::BLUE, counts.collect())];
    series.push(Series::guide("95% of tasks", palette::SLATE, Mark::Level(0.95)));
    let x = Axis::new("Time ready but not running", Unit::Seconds);
    let is_skewed = series[0].points.iter().any(|(wait, share)| share.mean >= 0.8 && *wait < longest.secs() / 20.0);
    let x = if is_skewed { Axis::new("Time ready but not running (log scale)", Unit::Seconds).log() } else { x };
    let plot = Xy::distributions(x, "Share of tasks that waited no longer", series);
    Some(Chart::new("waits", "How long tasks waited", note, Plot::Xy(plot)))
}
