//! The answer of a plan, and what came close.

use std::iter::once;

use super::table::{table, wrapped};
use super::{delta, grid, mean, one_point, required, verdicts};
use crate::error::printable;
use crate::report::figure::{amount, with_interval};
use crate::report::words::{NO_CHANCE, counted, evidence};
use crate::scenario::Unit;
use crate::study::{Interval, Outcome, Plan, Point, Study, shell_words};

pub(super) fn blocks(study: &Study, plan: &Plan) -> Vec<String> {
    let points = counted(study.points.len(), "point");
    let effort = match study.is_deterministic() {
        true => format!("each {NO_CHANCE}"),
        false => format!(
            "{} in all, seed {}; means with 95% intervals",
            counted(plan.replications, "replication"),
            study.seed
        ),
    };
    let title = format!("{}: {points}, {effort}", study.scenario);
    let mut blocks = vec![wrapped("", &title)];
    match (&plan.best, plan.nearest_miss.map(|index| &study.points[index])) {
        (Some(best), _) => blocks.extend(winner(study, plan, best)),
        (None, Some(nearest)) => {
            let surely = if plan.outcomes.contains(&Outcome::Undecided) { " for sure" } else { "" };
            let heading = format!("no point meets every requirement{surely}\n")
                + &wrapped("nearest miss: ", &nearest.name);
            blocks.extend([heading, one_point(study, nearest), verdicts::of_point(nearest)]);
            blocks.push(plan.obstacles.iter().map(|obstacle| wrapped("- ", obstacle)).collect());
        }
        (None, None) => {}
    }
    if !plan.runners_up.is_empty() {
        let heading = match plan.best.as_ref().is_some_and(Point::is_exact) {
            true => "the best and its runners-up in the race",
            false => {
                "the best and its runners-up in the race, whose replications are not the fresh ones above"
            }
        };
        let ranked: Vec<usize> =
            study.featured().into_iter().chain(plan.runners_up.iter().copied()).collect();
        blocks.push(others(study, plan, heading, &ranked));
    }
    blocks.push(others(
        study,
        plan,
        "too close to call; more --reps may decide",
        &close_calls(study, plan),
    ));
    blocks.extend(plan.best.as_ref().map(|best| {
        if plan.base_is_better() {
            return "keep the scenario as written: it beats every point tried\n".to_owned();
        }
        let flags =
            best.set.iter().flat_map(|(key, value)| ["--set".to_owned(), format!("{key}={value}")]);
        format!("to use it: {}\n", printable(&shell_words(flags)))
    }));
    blocks
}

fn winner(study: &Study, plan: &Plan, best: &Point) -> Vec<String> {
    let heading = wrapped("best: ", &best.name)
        + &wrapped(
            "",
            &format!(
                "the lowest {} shown to meet every requirement, {}",
                plan.objective,
                evidence(best, "confirmed")
            ),
        );
    let Some(base) = &plan.base else {
        return vec![heading, one_point(study, best), verdicts::of_point(best)];
    };
    let header = ["metric", "best", "base", "change"].map(str::to_owned).to_vec();
    let row = |metric: &String| {
        vec![metric.clone(), mean(best, metric), mean(base, metric), delta(best, metric)]
    };
    let figures = table(&once(header).chain(study.shown.iter().map(row)).collect::<Vec<_>>(), 1);
    vec![heading, figures, verdicts::of_point(best), saving(plan, base).unwrap_or_default()]
}

fn saving(plan: &Plan, base: &Point) -> Option<String> {
    let Interval { mean, low, high } = plan.saving?;
    let (label, size) = match mean < 0.0 {
        true => (
            "no saving: ",
            Interval { mean: -mean, low: high.map(|high| -high), high: low.map(|low| -low) },
        ),
        false => ("saving: ", Interval { mean, low, high }),
    };
    let share = size.mean / base.mean(&plan.objective)?;
    let share = if share.is_finite() {
        format!(", or {},", amount(share, Unit::Share))
    } else {
        String::new()
    };
    let size = with_interval(size, base.unit(&plan.objective)?);
    let side = if mean < 0.0 { "above" } else { "below" };
    let verdict = base
        .verdict()
        .map_or(String::new(), |verdict| format!(" (its verdict: {})", verdict.name()));
    Some(wrapped(label, &format!("{} is {size}{share} {side} the base{verdict}", plan.objective)))
}

/// The undecided points that would beat the winner, best first.
fn close_calls(study: &Study, plan: &Plan) -> Vec<usize> {
    const LISTED: usize = 5;
    let objective = |index: usize| study.points[index].mean(&plan.objective);
    let to_beat =
        plan.best.as_ref().and(study.featured()).and_then(objective).unwrap_or(f64::INFINITY);
    let undecided =
        (0..plan.outcomes.len()).filter(|index| plan.outcomes[*index] == Outcome::Undecided);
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
fn others(study: &Study, plan: &Plan, heading: &str, indices: &[usize]) -> String {
    let points: Vec<&Point> = indices.iter().map(|index| &study.points[*index]).collect();
    let Some(first) = points.first() else { return String::new() };
    let required = required(first).filter(|metric| **metric != plan.objective);
    let metrics: Vec<String> = once(&plan.objective).chain(required).cloned().collect();
    format!("{heading}\n{}", grid(study, &points, &metrics))
}
