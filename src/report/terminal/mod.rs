//! A study as text for the terminal: a few metrics with their intervals, and the verdicts.

mod plan;
pub(crate) mod table;
pub(super) mod verdicts;

use std::iter::once;

use indexmap::IndexSet;

use super::figure::{NO_VALUE, amount, difference, with_interval};
use super::words::{NO_CHANCE, counted};
use crate::note::Note;
use crate::study::{Kind, Point, Study, Verdict};
use table::{table, wrapped};

/// A longer sweep is for the files.
const MOST_ROWS: usize = 200;

/// Blocks of lines with a blank line between them.
pub(crate) fn text(study: &Study) -> String {
    let mut blocks = match (&study.plan, study.kind) {
        (Some(plan), _) => plan::blocks(study, plan),
        (None, Kind::Run) => {
            let point = &study.points[0];
            let verdicts = point.verdict().map(|_| verdicts::of_point(point));
            vec![title(study), one_point(study, point), verdicts.unwrap_or_default()]
        }
        (None, Kind::Compare) => comparison(study),
        (None, _) => sweep(study),
    };
    blocks.insert(blocks.len() - usize::from(study.plan.is_some()), assumed(study));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}

/// Only the settings are named; the report has the comments too.
fn assumed(study: &Study) -> String {
    let named = |note: &Note| match &note.assumed[..] {
        [] => vec![note.to_string()],
        keys => keys.iter().map(ToString::to_string).collect(),
    };
    // Points that override part of a marked paragraph each have a note for the rest.
    let each = study.assumed.iter().flat_map(named).map(|text| text.replace('`', ""));
    let settings = Vec::from_iter(each.collect::<IndexSet<String>>());
    if settings.is_empty() { String::new() } else { wrapped("assumed: ", &settings.join(", ")) }
}

fn title(study: &Study) -> String {
    if study.is_deterministic() {
        let subject = match (study.kind, &study.points[..]) {
            (Kind::Run, [point]) if point.name == "base" => String::new(),
            (Kind::Run, [point]) => format!("{}, ", point.name),
            (_, points) => format!("{}, each ", counted(points.len(), "point")),
        };
        return wrapped("", &format!("{}: {subject}{NO_CHANCE}", study.scenario));
    }
    let counts = || {
        study.points.iter().filter(|point| point.error.is_none()).map(|point| point.replications)
    };
    let replications = match (counts().min().unwrap_or(0), counts().max().unwrap_or(0)) {
        (least, most) if least == most => counted(most, "replication"),
        (least, most) => format!("{least} to {most} replications"),
    };
    let size = match (study.kind, &study.points[..]) {
        (Kind::Run, [point]) if point.name == "base" => replications,
        (Kind::Run, [point]) => format!("{}, {replications}", point.name),
        (_, points) => format!("{} of {replications}", counted(points.len(), "point")),
    };
    let legend = if counts().any(|count| count > 1) { "; means with 95% intervals" } else { "" };
    wrapped("", &format!("{}: {size}, seed {}{legend}", study.scenario, study.seed))
}

fn one_point(study: &Study, point: &Point) -> String {
    let spread = |metric: &str| {
        let estimate = point.estimate(metric)?;
        let unit = point.unit(metric)?;
        let low = amount(estimate.p05?, unit);
        let high = amount(estimate.p95?, unit);
        (low != high).then(|| format!("{low} to {high}"))
    };
    let row = |metric: &String| {
        vec![metric.clone(), mean(point, metric), spread(metric).unwrap_or_default()]
    };
    let rows: Vec<Vec<String>> = study.shown.iter().map(row).collect();
    let spread =
        if rows.iter().any(|row| !row[2].is_empty()) { "9 in 10 replications" } else { "" };
    table(&[vec![["metric", "mean", spread].map(str::to_owned).to_vec()], rows].concat(), 1)
}

fn comparison(study: &Study) -> Vec<String> {
    let side_by_side = |corner: String, points: &[Point], cell: fn(&Point, &str) -> String| {
        let header = once(corner).chain(points.iter().map(|point| point.name.clone())).collect();
        let row = |metric: &String| {
            once(metric.clone()).chain(points.iter().map(|point| cell(point, metric))).collect()
        };
        table(&once(header).chain(study.shown.iter().map(row)).collect::<Vec<_>>(), 1)
    };
    let judged = study.points.iter().filter(|point| !point.requirements.is_empty());
    vec![
        title(study),
        side_by_side("metric".to_owned(), &study.points, mean),
        side_by_side(format!("change from {}", study.points[0].name), &study.points[1..], delta),
        judged.map(|point| wrapped("", &point.name) + &verdicts::of_point(point)).collect(),
    ]
}

fn sweep(study: &Study) -> Vec<String> {
    let listed = &study.points[..study.points.len().min(MOST_ROWS)];
    let mut blocks =
        vec![title(study), grid(study, &listed.iter().collect::<Vec<_>>(), &study.shown)];
    if let more @ 1.. = study.points.len() - listed.len() {
        blocks.push(format!("and {more} more: --json and --out give every point\n"));
    }
    let with = |verdict| study.points.iter().filter(move |point| point.verdict() == Some(verdict));
    let [holds, undecided, fails] =
        [Verdict::Holds, Verdict::Undecided, Verdict::Fails].map(|own| with(own).count());
    if holds + undecided + fails > 0 {
        let mut tally =
            format!("requirements: {holds} hold, {undecided} undecided, {fails} fail\n");
        if let Some(point) = with(Verdict::Fails).next() {
            tally += &(wrapped("the first that fails: ", &point.name) + &verdicts::of_point(point));
        }
        if let Some(point) = with(Verdict::Undecided).next() {
            tally += &(wrapped("the first that is undecided: ", &point.name)
                + &verdicts::of_point(point));
        }
        blocks.push(tally);
    }
    blocks
}

/// A row for each point of a grid:
/// its values, its verdict, `metrics`, and what is required under each stress.
fn grid(study: &Study, points: &[&Point], metrics: &[String]) -> String {
    let has_verdicts =
        points.iter().any(|point| point.verdict().is_some() || point.error.is_some());
    let metrics =
        || metrics.iter().filter(|metric| points.iter().any(|point| point.mean(metric).is_some()));
    let stresses = points.first().into_iter().flat_map(|point| point.stresses.iter().enumerate());
    let stressed: Vec<(usize, &Point, &String)> = stresses
        .flat_map(|(index, stress)| required(stress).map(move |metric| (index, stress, metric)))
        .collect();
    let header = short_keys(study)
        .chain(has_verdicts.then(|| "verdict".to_owned()))
        .chain(metrics().cloned())
        .chain(
            stressed.iter().map(|(_, stress, metric)| format!("{metric} under {}", stress.name)),
        );
    let row = |point: &&Point| {
        let verdict = if point.error.is_some() {
            "invalid"
        } else {
            point.verdict().map_or("", Verdict::name)
        };
        let values = point.set.iter().map(|(_, value)| value.clone());
        let under_stress =
            stressed.iter().map(|(index, _, metric)| mean(&point.stresses[*index], metric));
        let means = metrics().map(|metric| mean(point, metric)).chain(under_stress);
        values.chain(has_verdicts.then(|| verdict.to_owned())).chain(means).collect()
    };
    table(
        &once(header.collect()).chain(points.iter().map(row)).collect::<Vec<_>>(),
        study.varied.len(),
    )
}

/// The metrics that the point's requirements are about, each once.
fn required(point: &Point) -> impl Iterator<Item = &String> {
    point
        .requirements
        .iter()
        .map(|judged| &judged.condition.metric)
        .collect::<IndexSet<_>>()
        .into_iter()
}

/// Each varied key by the fewest of its last parts that tell it from the others.
fn short_keys(study: &Study) -> impl Iterator<Item = String> {
    study.varied.iter().map(|axis| {
        let endings = axis.key.rmatch_indices('.').map(|(dot, _)| &axis.key[dot..]);
        let is_unique = |ending: &&str| {
            study.varied.iter().filter(|other| other.key.ends_with(ending)).count() == 1
        };
        endings.into_iter().find(is_unique).map_or(&axis.key[..], |ending| &ending[1..]).to_owned()
    })
}

fn mean(point: &Point, metric: &str) -> String {
    let cell = || {
        let estimate = point.estimate(metric)?;
        let text = with_interval(estimate.interval()?, point.unit(metric)?);
        let is_partial = estimate.n < point.replications;
        Some(if is_partial {
            format!("{text} in {} of {}", estimate.n, point.replications)
        } else {
            text
        })
    };
    cell().unwrap_or_else(|| NO_VALUE.to_owned())
}

fn delta(point: &Point, metric: &str) -> String {
    point
        .delta(metric)
        .zip(point.unit(metric))
        .map_or(NO_VALUE.to_owned(), |(delta, unit)| difference(delta, unit))
}
