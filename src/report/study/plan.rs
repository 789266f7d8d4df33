//! A plan on one screen: its winner, and what came close.

use std::iter::once;

use super::digest::{cell, grid, one_point, required};
use crate::report::document::{Element, Grid, Margin};
use crate::report::figure::{amount, magnitude, with_interval};
use crate::report::points::{delta_or_dash, verdicts_in_full};
use crate::report::words::{NO_CHANCE, counted, evidence};
use crate::scenario::Unit;
use crate::study::{Plan, PlanOutcome, Point, Study, shell_words};

pub(super) fn blocks(study: &Study, plan: &Plan) -> Vec<Vec<Element>> {
    let points = counted(study.points.len(), "point");
    let effort = if study.is_deterministic() {
        format!("each {NO_CHANCE}")
    } else {
        let replications = counted(plan.replications, "replication");
        format!("{replications} in all, seed {}; means with 95% intervals", study.seed)
    };
    let mut blocks = vec![vec![Element::text(format!("{}: {points}, {effort}", study.scenario))]];
    if let Some(best) = &plan.best {
        blocks.extend(winner(study, plan, best));
    } else if let Some(nearest) = plan.nearest_miss {
        blocks.extend(nearest_miss(study, plan, &study.points[nearest]));
    }
    if !plan.runners_up.is_empty() {
        let mut heading = "the best and its runners-up in the race".to_owned();
        if !plan.best.as_ref().is_some_and(Point::is_exact) {
            heading += ", whose replications are not the fresh ones above";
        }
        let ranked: Vec<usize> =
            study.featured().into_iter().chain(plan.runners_up.iter().copied()).collect();
        blocks.push(others(study, plan, &heading, &ranked));
    }
    blocks.push(others(
        study,
        plan,
        "too close to call; more --reps may decide",
        &close_calls(study, plan),
    ));
    blocks.extend(plan.best.as_ref().map(|best| vec![what_to_do(plan, best)]));
    blocks
}

fn what_to_do(plan: &Plan, best: &Point) -> Element {
    if plan.base_is_better() {
        return Element::text("keep the scenario as written: it beats every point tried");
    }
    let flags =
        best.set.iter().flat_map(|(key, value)| ["--set".to_owned(), format!("{key}={value}")]);
    Element::Command(Margin::Term("to use it"), shell_words(flags))
}

fn nearest_miss(study: &Study, plan: &Plan, nearest: &Point) -> Vec<Vec<Element>> {
    let surely = if plan.outcomes.contains(&PlanOutcome::Undecided) { " for sure" } else { "" };
    let heading = vec![
        Element::text(format!("no point meets every requirement{surely}")),
        Element::Item(Margin::Term("nearest miss"), nearest.name.clone()),
    ];
    vec![
        heading,
        one_point(study, nearest),
        verdicts_in_full(nearest),
        vec![Element::bullets(&plan.obstacles)],
    ]
}

fn winner(study: &Study, plan: &Plan, best: &Point) -> Vec<Vec<Element>> {
    let evidence = evidence(best, "confirmed");
    let heading = vec![
        Element::Item(Margin::Term("best"), best.name.clone()),
        Element::text(format!(
            "the lowest {} shown to meet every requirement, {evidence}",
            plan.objective
        )),
    ];
    let Some(base) = &plan.base else {
        return vec![heading, one_point(study, best), verdicts_in_full(best)];
    };
    let row = |metric: &String| {
        vec![metric.clone(), cell(best, metric), cell(base, metric), delta_or_dash(best, metric)]
    };
    let figures = Grid::new(["metric", "best", "base", "change"], study.shown.iter().map(row));
    vec![
        heading,
        vec![Element::Table(figures)],
        verdicts_in_full(best),
        Vec::from_iter(saving(plan, base)),
    ]
}

fn saving(plan: &Plan, base: &Point) -> Option<Element> {
    let saving = plan.saving?;
    let (term, side) = if saving.mean < 0.0 { ("no saving", "above") } else { ("saving", "below") };
    let size = magnitude(saving);
    let share = size.mean / base.mean(&plan.objective)?;
    let mut text =
        format!("{} is {}", plan.objective, with_interval(size, base.unit(&plan.objective)?));
    if share.is_finite() {
        text += &format!(", or {},", amount(share, Unit::Share));
    }
    text += &format!(" {side} the base");
    if let Some(verdict) = base.verdict() {
        text += &format!(" (its verdict: {})", verdict.name());
    }
    Some(Element::Item(Margin::Term(term), text))
}

/// The undecided points that would beat the winner, best first.
fn close_calls(study: &Study, plan: &Plan) -> Vec<usize> {
    const LISTED: usize = 5;
    let objective = |index: usize| study.points[index].mean(&plan.objective);
    let to_beat =
        plan.best.as_ref().and(study.featured()).and_then(objective).unwrap_or(f64::INFINITY);
    let undecided =
        (0..plan.outcomes.len()).filter(|index| plan.outcomes[*index] == PlanOutcome::Undecided);
    // One that left the race early, having missed too often, did not come close.
    let enough = study.featured().map_or(0, |index| study.points[index].replications / 4);
    let is_close = |point: &Point| point.replications >= enough && point.why_incomplete().is_none();
    let undecided = undecided.filter(|index| is_close(&study.points[*index]));
    let mut ranked: Vec<(f64, usize)> =
        undecided.filter_map(|index| Some((objective(index)?, index))).collect();
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    ranked
        .into_iter()
        .take(LISTED)
        .filter(|(objective, _)| *objective < to_beat)
        .map(|(_, index)| index)
        .collect()
}

/// These points by the objective and the required metrics.
fn others(study: &Study, plan: &Plan, heading: &str, indices: &[usize]) -> Vec<Element> {
    let points: Vec<&Point> = indices.iter().map(|index| &study.points[*index]).collect();
    let Some(first) = points.first() else { return Vec::new() };
    let required = required(first).filter(|metric| **metric != plan.objective);
    let metrics: Vec<String> = once(&plan.objective).chain(required).cloned().collect();
    Element::under(heading, [grid(study, &points, &metrics)])
}
