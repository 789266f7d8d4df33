//! The attempts of one replication over time: a lane for each node, and a lane for each stage.

use std::cmp::Reverse;

use indexmap::IndexMap;

use super::palette::{self, Colour, cause_colour, state_colour};
use super::{Bar, Chart, Lanes, Plot, PlotAxis, TimeLane};
use crate::diagnose::run::{IndexedRun, NodeLife, stage_name, tracks};
use crate::engine::grown_to;
use crate::formats::short_stage_names;
use crate::report::figure::amount;
use crate::report::words::counted;
use crate::scenario::Unit;
use crate::scenario::spec::Cause;
use crate::sim::record::{AttemptOutcome, AttemptRecord, NodeState};
use crate::units::Instant;

const NODE_LANES: usize = 12;
const NODE_TRACKS: usize = 6;
const STAGE_LANES: usize = 24;
const STAGE_TRACKS: usize = 3;
/// The stages that held the most get a colour each.
const TINTED: usize = 6;

/// The kinds of stretch, in the order of `kinds`:
/// succeeded, succeeded in a tinted stage, running, lost, a node's state.
const FIRST_TINT: usize = 1;
const RUNNING: usize = FIRST_TINT + TINTED;
const FIRST_CAUSE: usize = RUNNING + 1;
const FIRST_STATE: usize = FIRST_CAUSE + Cause::ALL.len();

/// Each stage's attempts, by their start. The stage that held the most slot time comes first.
type Stages<'a> = IndexMap<&'a str, Vec<&'a AttemptRecord>>;

/// Empty unless there are several.
fn stages<'a>(run: &IndexedRun<'a>) -> Stages<'a> {
    let mut stages = Stages::new();
    for attempt in &run.record.attempts {
        stages.entry(stage_name(run.scenario, run.record, attempt.task)).or_default().push(attempt);
    }
    stages.shift_remove("");
    let held = |attempt: &&AttemptRecord| {
        (attempt.end - attempt.start).secs() * attempt.size.slots.as_f64()
    };
    stages.sort_by_cached_key(|_, attempts| Reverse(attempts.iter().map(held).sum::<f64>() as u64));
    stages.values_mut().for_each(|attempts| attempts.sort_by_key(|attempt| attempt.start));
    if stages.len() > 1 { stages } else { Stages::new() }
}

pub(super) fn by_node(run: &IndexedRun, subject: &str) -> Option<Chart> {
    let mut nodes: Vec<_> = run.nodes.iter().collect();
    nodes.sort_by_cached_key(|(_, life)| {
        let lost = run
            .attempts_on(life)
            .filter(|attempt| matches!(attempt.outcome, AttemptOutcome::Lost(_)));
        Reverse((lost.count(), life.time_in(NodeState::Broken), life.attempts.len()))
    });
    let mut note = format!("In {subject}");
    if nodes.len() > NODE_LANES {
        let all = counted(nodes.len(), "node");
        note += &format!(
            ": {NODE_LANES} of {all}, chosen by most attempts lost, then longest broken, then most attempts"
        );
    }
    note += &cut_short(run);
    note += ". The strip under a lane is the node's state. Where attempts crowd, the lost ones are drawn on top.";
    let tinted: Vec<&str> = stages(run).into_keys().take(TINTED).collect();
    if !tinted.is_empty() {
        note += " Pale colours are attempts that succeeded, by stage.";
    }
    let success = |attempt: &AttemptRecord| {
        let stage = stage_name(run.scenario, run.record, attempt.task);
        tinted.iter().position(|it| *it == stage).map_or(0, |place| FIRST_TINT + place)
    };
    let lane = |&(&node, life): &(_, &NodeLife)| TimeLane {
        name: run.node_name(node),
        tracks: on_tracks(run.attempts_on(life), NODE_TRACKS, success),
        strip: states(life),
    };
    let lanes = nodes.iter().take(NODE_LANES).map(lane).collect();
    let plot = plot(run, kinds(&tinted), lanes)?;
    Some(Chart::new("lanes", "Attempts on each node, by outcome", note, plot))
}

pub(super) fn by_stage(run: &IndexedRun, subject: &str) -> Option<Chart> {
    let mut stages = stages(run);
    let mut note = format!("In {subject}");
    if stages.len() > STAGE_LANES {
        note += &format!(
            ": the {STAGE_LANES} of {} that held the most slot time",
            counted(stages.len(), "stage")
        );
    }
    note += &cut_short(run);
    note += ". Stages are in the order in which they began. Where attempts crowd, the lost ones are drawn on top.";
    stages.truncate(STAGE_LANES);
    stages.sort_by_cached_key(|_, attempts| attempts[0].start);
    let names = short_stage_names(stages.keys().copied());
    let lane = |(name, attempts): (String, &Vec<&AttemptRecord>)| TimeLane {
        name,
        tracks: on_tracks(attempts.iter().copied(), STAGE_TRACKS, |_| 0),
        strip: Vec::new(),
    };
    let lanes = names.into_iter().zip(stages.values()).map(lane).collect();
    let plot = plot(run, kinds(&[]), lanes)?;
    Some(Chart::new("lanes-by-stage", "Attempts of each stage, by outcome", note, plot))
}

fn plot(run: &IndexedRun, kinds: Vec<(String, Colour)>, lanes: Vec<TimeLane>) -> Option<Plot> {
    let is_empty = lanes.is_empty() || run.end() == Instant::ZERO;
    let time = PlotAxis::time_of(run.scenario);
    (!is_empty).then(|| Plot::Lanes(Lanes { time, period: (0.0, run.end().secs()), kinds, lanes }))
}

fn cut_short(run: &IndexedRun) -> String {
    let clause = |cut: Instant| {
        format!(", up to {}, where the record was full", amount(cut.secs(), Unit::Seconds))
    };
    run.record.cut_at.map(clause).unwrap_or_default()
}

fn kinds(tinted: &[&str]) -> Vec<(String, Colour)> {
    let mut kinds = vec![match tinted {
        [] => ("succeeded".to_owned(), palette::PALE),
        _ => ("succeeded, in another stage".to_owned(), palette::GRID),
    }];
    let names = short_stage_names(tinted.iter().copied())
        .into_iter()
        .chain(std::iter::repeat(String::new()));
    kinds.extend(names.zip(palette::TINTS));
    kinds.push(("still running".to_owned(), palette::GREY));
    kinds.extend(Cause::ALL.map(|cause| (format!("lost: {}", cause.name()), cause_colour(cause))));
    kinds.extend(
        NodeState::MEMBERS.map(|state| (format!("node {}", state.name()), state_colour(state))),
    );
    kinds
}

/// `attempts` are in order of their start. `success` gives the kind of one that succeeded.
fn on_tracks<'a>(
    attempts: impl Iterator<Item = &'a AttemptRecord> + Clone,
    most: usize,
    success: impl Fn(&AttemptRecord) -> usize,
) -> Vec<Vec<Bar>> {
    let mut rows: Vec<Vec<Bar>> = Vec::new();
    for (attempt, track) in
        attempts.clone().zip(tracks(attempts.map(|attempt| (attempt.start, attempt.end))))
    {
        let kind = match attempt.outcome {
            AttemptOutcome::Succeeded => success(attempt),
            AttemptOutcome::Running => RUNNING,
            AttemptOutcome::Lost(cause) => FIRST_CAUSE + cause as usize,
        };
        grown_to(&mut rows, track % most).push(Bar {
            start: attempt.start.secs(),
            end: attempt.end.secs(),
            kind,
        });
    }
    rows
}

fn states(life: &NodeLife) -> Vec<Bar> {
    let is_telling = |state| !matches!(state, NodeState::Ready | NodeState::Gone);
    let stays =
        life.stays.iter().filter(|stay| is_telling(stay.entry.state) && !stay.length().is_zero());
    let strip = stays.map(|stay| Bar {
        start: stay.entry.at.secs(),
        end: stay.end.secs(),
        kind: FIRST_STATE + stay.entry.state as usize,
    });
    strip.collect()
}
