//! Plots with a row for each point of a study.

use super::palette::{Colour, cause_colour, cost_colour};
use super::{Chart, DotColumn, DotRows, Plot, PlotAxis, StackedBars, Whiskered};
use crate::report::figure::{NO_VALUE, amount, difference};
use crate::report::words::{counted, heading};
use crate::scenario::spec::Cause;
use crate::scenario::{CostPart, Statistic, Unit};
use crate::study::{Interval, Point, Study};

pub(super) const MOST_ROWS: usize = 40;
const MOST_METRICS: usize = 9;

impl From<Interval> for Whiskered {
    fn from(figure: Interval) -> Self {
        Self { mean: figure.mean, interval: figure.low.zip(figure.high) }
    }
}

/// The metrics that the study leads with and that have a value somewhere, with their units.
fn shown(study: &Study) -> impl Iterator<Item = (&str, Unit)> {
    // With one workflow a replication, the two costs would make the same plot.
    let costs_agree = study.shown.iter().any(|metric| metric == "cost")
        && study.points.iter().all(|it| it.mean("cost") == it.mean("cost_per_success"))
        && study.points.iter().all(|it| limits(it, "cost_per_success").next().is_none());
    study
        .shown
        .iter()
        .filter(move |metric| !(costs_agree && *metric == "cost_per_success"))
        .filter_map(|metric| {
            let unit =
                study.points.iter().find(|point| point.mean(metric).is_some())?.unit(metric)?;
            Some((&metric[..], unit))
        })
}

/// The shown metrics for plots with room for few:
/// the first, those that are required, then the rest that vary.
pub(super) fn telling(study: &Study) -> Vec<(&str, Unit)> {
    let Some(featured) = study.featured().map(|index| &study.points[index]) else {
        return Vec::new();
    };
    let is_required =
        |metric: &str| featured.requirements.iter().any(|it| it.condition.metric == metric);
    let varies = |metric: &str| {
        study
            .points
            .iter()
            .any(|point| point.error.is_none() && point.mean(metric) != featured.mean(metric))
    };
    let mut metrics: Vec<_> = shown(study).collect();
    if let Some((_, rest)) = metrics.split_first_mut() {
        rest.sort_by_key(|(metric, _)| !is_required(metric));
    }
    if metrics.iter().any(|(metric, _)| varies(metric)) {
        metrics.retain(|(metric, _)| varies(metric) || is_required(metric));
    }
    metrics
}

/// The levels that requirements set for the mean of `metric`.
pub(super) fn limits<'a>(point: &'a Point, metric: &'a str) -> impl Iterator<Item = f64> + 'a {
    let conditions = point.requirements.iter().map(|requirement| &requirement.condition);
    conditions
        .filter(move |c| c.metric == metric && c.statistic == Statistic::Mean)
        .map(|condition| condition.value)
}

/// The points that get a row, and a sentence on those that do not.
fn rows<'a>(points: &[&'a Point]) -> (Vec<&'a Point>, String) {
    let left_out =
        format!(" Only the first {MOST_ROWS} of {} are shown.", counted(points.len(), "point"));
    (
        points.iter().copied().take(MOST_ROWS).collect(),
        if points.len() > MOST_ROWS { left_out } else { String::new() },
    )
}

fn names(points: &[&Point]) -> Vec<String> {
    points.iter().map(|point| point.name.clone()).collect()
}

/// The leading metrics of each point.
pub(super) fn metrics(study: &Study, points: &[&Point]) -> Option<Chart> {
    let (points, left_out) = rows(points);
    let column = |(metric, unit): (&str, Unit)| {
        let cell = |point: &&Point| {
            let figure = point.figure(metric);
            (
                figure.map(Whiskered::from),
                figure.map_or(NO_VALUE.to_owned(), |figure| amount(figure.mean, unit)),
            )
        };
        let cells = points.iter().map(cell).collect();
        let limits = limits(points[0], metric).collect();
        DotColumn { axis: PlotAxis::new(heading(metric, unit), unit), cells, limits }
    };
    let columns: Vec<DotColumn> = shown(study).take(MOST_METRICS).map(column).collect();
    let mut note = match points.iter().map(|point| point.replications).min()? {
        1 => "From one replication, so there are no intervals.".to_owned(),
        least => {
            format!(
                "Means of {}, with 95% intervals where they are wide enough to see.",
                counted(least, "replication")
            )
        }
    };
    if columns.iter().any(|column| !column.limits.is_empty()) {
        note += " A dashed line is a requirement.";
    }
    let title = format!("{}: the points side by side", study.scenario);
    let plot = DotRows { names: names(&points), columns, are_differences: false };
    (!plot.columns.is_empty())
        .then(|| Chart::new("metrics", title, note + &left_out, Plot::DotRows(plot)))
}

/// Each point's paired difference from the first.
pub(super) fn differences(study: &Study, points: &[&Point]) -> Option<Chart> {
    let (base, others) = points.split_first()?;
    let (others, left_out) = rows(others);
    let column = |(metric, unit): (&str, Unit)| {
        let cell = |point: &&Point| {
            let delta = point.delta(metric);
            let text =
                delta.map(|delta| difference(Interval { low: None, high: None, ..delta }, unit));
            (delta.map(Whiskered::from), text.unwrap_or(NO_VALUE.to_owned()))
        };
        let cells: Vec<_> = others.iter().map(cell).collect();
        let axis = PlotAxis::new(heading(metric, unit), unit);
        cells.iter().any(|cell| cell.0.is_some()).then_some(DotColumn {
            axis,
            cells,
            limits: Vec::new(),
        })
    };
    let columns = shown(study).take(MOST_METRICS).filter_map(column).collect();
    let note = "Paired on the same random numbers, with 95% intervals. A hollow dot is no clear difference.".to_owned();
    let plot = DotRows { names: names(&others), columns, are_differences: true };
    let title = format!("Differences from {}", base.name);
    (!plot.columns.is_empty())
        .then(|| Chart::new("differences", title, note + &left_out, Plot::DotRows(plot)))
}

pub(super) fn cost(points: &[&Point]) -> Option<Chart> {
    let parts = CostPart::ALL.map(|part| (part.name(), cost_colour(part)));
    let (plot, left_out) =
        split(points, "cost", &parts, PlotAxis::new(heading("cost", Unit::Money), Unit::Money))?;
    let note =
        "The mean bill, split by what the slots were doing. Lost is work that was thrown away."
            .to_owned();
    Some(Chart::new("cost", "What the money went on", note + &left_out, plot))
}

pub(super) fn losses(points: &[&Point]) -> Option<Chart> {
    let causes = Cause::ALL.map(|cause| (cause.name(), cause_colour(cause)));
    let (plot, left_out) = split(
        points,
        "lost",
        &causes,
        PlotAxis::new("Attempts lost per replication", Unit::Count),
    )?;
    let note = "Means across replications. A lost attempt may have been retried.".to_owned();
    Some(Chart::new("losses", "Lost attempts by cause", note + &left_out, plot))
}

/// The metrics `PREFIX_PART` that are not always zero:
/// a bar for each point, or for each part if there is one point.
fn split(
    points: &[&Point],
    prefix: &str,
    parts: &[(&str, Colour)],
    axis: PlotAxis,
) -> Option<(Plot, String)> {
    let (points, mut left_out) = rows(points);
    let size = |point: &Point, part: &str| point.mean(&format!("{prefix}_{part}")).unwrap_or(0.0);
    let is_seen = |part: &&(&str, Colour)| points.iter().any(|point| size(point, part.0) > 1e-9);
    let mut parts: Vec<_> =
        parts.iter().filter(is_seen).map(|(name, colour)| (name.to_string(), *colour)).collect();
    let sizes = |point: &Point| parts.iter().map(|part| size(point, &part.0)).collect::<Vec<f64>>();
    let rows = match points[..] {
        _ if parts.is_empty() => return None,
        [only] => {
            left_out = if only.name == "base" { left_out } else { format!(" For {}.", only.name) };
            let sizes = sizes(only);
            let mut rows = Vec::new();
            for (place, (part, &size)) in parts.iter_mut().zip(&sizes).enumerate() {
                let share = amount(size / sizes.iter().sum::<f64>(), Unit::Share);
                let alone = [vec![0.0; place], vec![size]].concat();
                rows.push((
                    std::mem::take(&mut part.0),
                    alone,
                    format!("{} ({share})", amount(size, axis.unit)),
                ));
            }
            rows
        }
        _ => {
            let total = |point| amount(sizes(point).iter().sum(), axis.unit);
            points.iter().map(|point| (point.name.clone(), sizes(point), total(point))).collect()
        }
    };
    Some((Plot::StackedBars(StackedBars { axis, parts, rows }), left_out))
}
