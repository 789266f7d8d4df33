//! A study on one screen: a few metrics with their intervals, and the verdicts.

use std::iter::once;

use indexmap::IndexSet;

use super::{SPREAD, plan, spread};
use crate::note::Note;
use crate::report::document::{Element, Grid, Margin, unquoted};
use crate::report::points::{delta_or_dash, figure, verdicts_in_full};
use crate::report::words::{NO_CHANCE, counted};
use crate::study::{Point, Study, StudyKind, Verdict};

/// A longer sweep is for the files.
const MOST_ROWS: usize = 200;

pub(super) fn digest(study: &Study) -> Vec<Vec<Element>> {
    let mut blocks = match (&study.plan, study.kind) {
        (Some(plan), _) => plan::blocks(study, plan),
        (None, StudyKind::Run) => {
            let point = &study.points[0];
            let verdicts = point.verdict().map(|_| verdicts_in_full(point));
            vec![title(study), one_point(study, point), verdicts.unwrap_or_default()]
        }
        (None, StudyKind::Compare) => comparison(study),
        (None, _) => sweep(study),
    };
    // A plan's last block stays last.
    blocks.insert(blocks.len() - usize::from(study.plan.is_some()), assumed(study));
    blocks
}

/// Only the settings are named; the page has the comments too.
fn assumed(study: &Study) -> Vec<Element> {
    let named = |note: &Note| match &note.assumed[..] {
        [] => vec![note.to_string()],
        keys => keys.iter().map(ToString::to_string).collect(),
    };
    // Points that override part of a marked paragraph each have a note for the rest.
    let each = study.assumed.iter().flat_map(named).map(|text| unquoted(&text));
    let settings = Vec::from_iter(each.collect::<IndexSet<String>>());
    Vec::from_iter(Element::term("assumed", settings.join(", ")))
}

fn title(study: &Study) -> Vec<Element> {
    let is_exact = study.is_deterministic();
    let subject = match (study.kind, &study.points[..]) {
        (StudyKind::Run, [point]) if point.name == "base" => String::new(),
        (StudyKind::Run, [point]) => format!("{}, ", point.name),
        (_, points) if is_exact => format!("{}, each ", counted(points.len(), "point")),
        (_, points) => format!("{} of ", counted(points.len(), "point")),
    };
    let effort = if is_exact { NO_CHANCE.to_owned() } else { replications(study) };
    vec![Element::text(format!("{}: {subject}{effort}", study.scenario))]
}

fn replications(study: &Study) -> String {
    let counts =
        study.points.iter().filter(|point| point.error.is_none()).map(|point| point.replications);
    let (least, most) = (counts.clone().min().unwrap_or(0), counts.max().unwrap_or(0));
    let count = if least == most {
        counted(most, "replication")
    } else {
        format!("{least} to {most} replications")
    };
    let legend = if most > 1 { "; means with 95% intervals" } else { "" };
    format!("{count}, seed {}{legend}", study.seed)
}

pub(super) fn one_point(study: &Study, point: &Point) -> Vec<Element> {
    let row = |metric: &String| {
        let spread = spread(point, metric).filter(|[low, high]| low != high);
        vec![
            metric.clone(),
            cell(point, metric),
            spread.map_or(String::new(), |ends| ends.join(" to ")),
        ]
    };
    let rows: Vec<Vec<String>> = study.shown.iter().map(row).collect();
    let spread = if rows.iter().any(|row| !row[2].is_empty()) { SPREAD } else { "" };
    vec![Element::Table(Grid::new(["metric", "mean", spread], rows))]
}

fn comparison(study: &Study) -> Vec<Vec<Element>> {
    let side_by_side = |corner: String, points: &[Point], cell: fn(&Point, &str) -> String| {
        let header = once(corner).chain(points.iter().map(|point| point.name.clone()));
        let row = |metric: &String| -> Vec<String> {
            once(metric.clone()).chain(points.iter().map(|point| cell(point, metric))).collect()
        };
        vec![Element::Table(Grid::new(header, study.shown.iter().map(row)))]
    };
    let judged = study.points.iter().filter(|point| !point.requirements.is_empty());
    vec![
        title(study),
        side_by_side("metric".to_owned(), &study.points, cell),
        side_by_side(
            format!("change from {}", study.points[0].name),
            &study.points[1..],
            delta_or_dash,
        ),
        judged.flat_map(|point| Element::under(&point.name, verdicts_in_full(point))).collect(),
    ]
}

fn sweep(study: &Study) -> Vec<Vec<Element>> {
    let listed: Vec<&Point> = study.points.iter().take(MOST_ROWS).collect();
    let mut blocks = vec![title(study), vec![grid(study, &listed, &study.shown)]];
    if let more @ 1.. = study.points.len() - listed.len() {
        blocks.push(vec![Element::text(format!(
            "and {more} more: --json and --out give every point"
        ))]);
    }
    let with = |verdict| study.points.iter().filter(move |point| point.verdict() == Some(verdict));
    let [holds, undecided, fails] =
        [Verdict::Holds, Verdict::Undecided, Verdict::Fails].map(|own| with(own).count());
    if holds + undecided + fails > 0 {
        let counts = format!("{holds} hold, {undecided} undecided, {fails} fail");
        let mut tally = vec![Element::Item(Margin::Term("requirements"), counts)];
        for (verdict, term) in [
            (Verdict::Fails, "the first that fails"),
            (Verdict::Undecided, "the first that is undecided"),
        ] {
            if let Some(point) = with(verdict).next() {
                tally.push(Element::Item(Margin::Term(term), point.name.clone()));
                tally.extend(verdicts_in_full(point));
            }
        }
        blocks.push(tally);
    }
    blocks
}

/// A row for each point of a grid:
/// its values, its verdict, `metrics`, and what is required under each stress.
pub(super) fn grid(study: &Study, points: &[&Point], metrics: &[String]) -> Element {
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
    let row = |point: &&Point| -> Vec<String> {
        let verdict = if point.error.is_some() {
            "invalid"
        } else {
            point.verdict().map_or("", Verdict::name)
        };
        let values = point.set.iter().map(|(_, value)| value.clone());
        let under_stress =
            stressed.iter().map(|(index, _, metric)| cell(&point.stresses[*index], metric));
        let means = metrics().map(|metric| cell(point, metric)).chain(under_stress);
        values.chain(has_verdicts.then(|| verdict.to_owned())).chain(means).collect()
    };
    Element::Table(Grid {
        name_columns: study.varied.len(),
        ..Grid::new(header, points.iter().map(row))
    })
}

/// The metrics that the point's requirements are about, each once.
pub(super) fn required(point: &Point) -> impl Iterator<Item = &String> {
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

/// A figure, and in how many replications it had a value if not in all.
pub(super) fn cell(point: &Point, metric: &str) -> String {
    let text = figure(point, metric);
    match point.estimate(metric) {
        Some(estimate) if estimate.mean.is_some() && estimate.n < point.replications => {
            format!("{text} in {} of {}", estimate.n, point.replications)
        }
        _ => text,
    }
}
