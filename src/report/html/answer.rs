//! The first words of a report: what the study found, put so that a team can decide from it.

use std::cmp::Ordering;

use super::contest::{Contest, best, mean, name};
use crate::error::quoted;
use crate::report::figure::{amount, with_interval};
use crate::report::words::{better, counted, joined, label};
use crate::scenario::Unit;
use crate::study::{Kind, Plan, Point, Requirement, Study, Verdict};

pub(super) fn answer(study: &Study) -> String {
    let valid: Vec<&Point> = study.points.iter().filter(|point| point.error.is_none()).collect();
    let sentences = match (&study.plan, &valid[..]) {
        (_, []) => vec!["No point could be simulated: the table says why.".to_owned()],
        (Some(plan), _) => of_plan(study, plan),
        (None, [only]) => of_one(study, only),
        (None, _) if valid.iter().any(|point| point.verdict().is_some()) => by_requirements(study, &valid),
        (None, _) => by_leading_metric(study, &valid),
    };
    sentences.join(" ")
}

/// The first few leading figures: `cost 361.2 ± 0.8 and p95 wait 8s`.
fn figures(study: &Study, point: &Point) -> String {
    let phrase = |metric: &String| {
        Some(format!("{} {}", label(metric), with_interval(point.figure(metric)?, point.unit(metric)?)))
    };
    joined(&study.shown.iter().filter_map(phrase).take(3).collect::<Vec<_>>())
}

/// `fails X, at 5m`: the worst verdict of a point that does not hold, under stress too.
fn shortfall(point: &Point) -> String {
    let own = point.requirements.iter().map(|requirement| (requirement, point, String::new()));
    let stressed = point.stresses.iter().flat_map(|stress| {
        stress.requirements.iter().map(move |requirement| (requirement, stress, format!(" under {}", name(stress))))
    });
    let worst = own.chain(stressed).rev().max_by_key(|(requirement, ..)| requirement.verdict);
    let Some((requirement, point, stress)) = worst.filter(|worst| worst.0.verdict != Verdict::Holds) else {
        return "did not hold on fresh replications".to_owned();
    };
    let verb = if requirement.verdict == Verdict::Fails { "fails" } else { "is too close to call on" };
    format!("{verb} {}{stress}, with {}", quoted(&requirement.condition.text), found(requirement, point))
}

/// The figure that a requirement was judged by.
pub(super) fn found(requirement: &Requirement, point: &Point) -> String {
    let unit = point.unit(&requirement.condition.metric).unwrap_or(Unit::Count);
    requirement.found.map_or("no value".to_owned(), |figure| with_interval(figure, unit))
}

fn of_one(study: &Study, point: &Point) -> Vec<String> {
    if point.mean("tasks_submitted") == Some(0.0) {
        return vec![format!("No task arrived, so there is only the bill for the nodes: {}.", mean(point, "cost"))];
    }
    let verdict = point.verdict().map(|verdict| match verdict {
        Verdict::Holds => "This set-up meets every requirement.".to_owned(),
        _ => format!("This set-up {}.", shortfall(point)),
    });
    let expected = Some(figures(study, point)).filter(|text| !text.is_empty()).map(|text| format!("Expect {text}."));
    let share = |metric| Some(point.mean(metric)? / point.mean("tasks_submitted")?).filter(|&share| share > 0.0);
    let ends = [
        ("tasks_failed", "fail"),
        ("tasks_cancelled", "are cancelled"),
        ("tasks_unfinished", "are unfinished at the end"),
    ];
    let bad: Vec<String> = ends
        .iter()
        .filter_map(|(metric, end)| Some(format!("{} {end}", amount(share(metric)?, Unit::Share))))
        .collect();
    let tasks =
        if bad.is_empty() { "Every task succeeds.".to_owned() } else { format!("Of the tasks, {}.", joined(&bad)) };
    verdict.into_iter().chain(expected).chain([tasks]).collect()
}

fn of_plan(study: &Study, plan: &Plan) -> Vec<String> {
    let (settings, objective) = (counted(study.points.len(), "setting"), &plan.objective);
    let Some(best) = &plan.best else {
        let nearest = plan.nearest_miss.map(|index| &study.points[index]);
        let nearest = nearest.map(|point| format!("The nearest is {}, which {}.", name(point), shortfall(point)));
        return [format!("No setting of the {} tried is shown to meet every requirement.", study.points.len())]
            .into_iter()
            .chain(nearest)
            .chain(plan.obstacles.iter().map(|obstacle| format!("{obstacle}.")))
            .collect();
    };
    if let Some(base) = plan.base.as_ref().filter(|_| plan.base_is_better()) {
        let (own, others, label) = (mean(base, objective), mean(best, objective), label(objective));
        return vec![
            format!("Keep the scenario as written: it meets every requirement, and its {label} is {own}."),
            format!("The best of the {settings} tried is {}, with {others}.", name(best)),
        ];
    }
    let mut sentences = vec![format!(
        "Use {}: of {settings} it has the lowest {} ({}) that meets every requirement, confirmed on {}.",
        name(best),
        label(objective),
        mean(best, objective),
        counted(best.replications, "fresh replication"),
    )];
    if let (Some(base), Some(saving), Some(unit)) = (&plan.base, plan.saving, best.unit(objective)) {
        let size = match base.mean(objective).filter(|&whole| whole > 0.0) {
            Some(whole) => amount(saving.mean.abs() / whole, Unit::Share),
            None => amount(saving.mean.abs(), unit),
        };
        let change = match saving.mean.partial_cmp(&0.0) {
            Some(Ordering::Greater) => format!("{size} less than"),
            Some(Ordering::Less) => format!("{size} more than"),
            _ => "the same as".to_owned(),
        };
        let misses = base.verdict().is_some_and(|verdict| verdict != Verdict::Holds);
        let why = if misses { format!(", which {}", shortfall(base)) } else { String::new() };
        sentences.push(format!("That is {change} the scenario as written{why}."));
    }
    sentences
}

fn by_requirements(study: &Study, points: &[&Point]) -> Vec<String> {
    let holding: Vec<&Point> = points.iter().copied().filter(|point| point.verdict() == Some(Verdict::Holds)).collect();
    let (first, all) = (points[0], counted(points.len(), "point"));
    // Cost decides among the points that hold, or if that is the same in all, the first figure that is not.
    let is_open = |metric: &&str| {
        better(metric).is_some() && holding.iter().any(|it| mean(it, metric) != mean(holding[0], metric))
    };
    let is_required = |metric: &str| first.requirements.iter().any(|it| it.condition.metric == metric);
    let mut others: Vec<&str> = study.shown.iter().map(String::as_str).collect();
    others.sort_by_key(|metric| is_required(metric));
    let metric = ["cost"].into_iter().chain(others).find(is_open).unwrap_or("cost");
    let choice = best(&holding, metric).or(holding.first().copied());
    let standing = |point: &Point| format!("{} {}", label(metric), mean(point, metric));
    let mut sentences = vec![match choice {
        None => format!("None of the {all} is shown to meet every requirement."),
        Some(only) if holding.len() == 1 => {
            format!("Of {all}, only {} meets every requirement, with {}.", name(only), standing(only))
        }
        Some(choice) => {
            let count = holding.len();
            format!(
                "Of {all}, {count} meet every requirement, and none of those beats {}, with {}.",
                name(choice),
                standing(choice)
            )
        }
    }];
    if study.kind == Kind::Compare && !choice.is_some_and(|choice| std::ptr::eq(choice, first)) {
        let misses = first.verdict().is_some_and(|verdict| verdict != Verdict::Holds);
        let why = if misses { format!(", and {}", shortfall(first)) } else { String::new() };
        sentences.push(format!("{} has {}{why}.", name(first), standing(first)));
    }
    if choice.is_none() {
        sentences.extend(by_leading_metric(study, points).into_iter().take(1));
    }
    sentences
}

fn by_leading_metric(study: &Study, points: &[&Point]) -> Vec<String> {
    let base = (study.kind == Kind::Compare).then_some(points[0]);
    let Some(contest) = study.shown.iter().find_map(|metric| Contest::new(metric, points, base)) else {
        let (all, first) = (counted(points.len(), "point"), points[0]);
        return vec![format!(
            "No leading figure sets the {all} clearly apart. {} has {}.",
            name(first),
            figures(study, first)
        )];
    };
    [Some(contest.outcome()), contest.price(&study.shown), contest.alternatives()].into_iter().flatten().collect()
}
