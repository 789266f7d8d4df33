//! The first words of a report: what the study found, put so that a team can decide from it.

use std::cmp::Ordering;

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

fn name(point: &Point) -> String {
    format!("`{}`", point.name)
}

fn mean(point: &Point, metric: &str) -> String {
    point.mean(metric).zip(point.unit(metric)).map_or("no value".to_owned(), |(mean, unit)| amount(mean, unit))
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
            .collect();
    };
    let mut sentences = vec![format!(
        "Use {}: of {settings} it has the lowest {} ({}) that meets every requirement, confirmed on {}.",
        name(best),
        label(objective),
        mean(best, objective),
        counted(best.replications, "fresh replication"),
    )];
    if let (Some(base), Some(saving), Some(unit)) = (&plan.base, plan.saving, best.unit(objective)) {
        let size = amount(saving.mean.abs(), unit);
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
    let choice = best(&holding, "cost").or(holding.first().copied());
    let mut sentences = vec![match choice {
        None => format!("None of the {all} is shown to meet every requirement."),
        Some(only) if holding.len() == 1 => {
            format!("Of {all}, only {} meets every requirement, at a cost of {}.", name(only), mean(only, "cost"))
        }
        Some(choice) => {
            let (count, cost) = (holding.len(), mean(choice, "cost"));
            format!("Of {all}, {count} meet every requirement, and none costs less than {}, at {cost}.", name(choice))
        }
    }];
    match first.verdict() {
        _ if study.kind != Kind::Compare || choice.is_some_and(|choice| std::ptr::eq(choice, first)) => {}
        Some(Verdict::Holds) | None => sentences.push(format!("{} costs {}.", name(first), mean(first, "cost"))),
        Some(_) => sentences.push(format!("{} costs {} and {}.", name(first), mean(first, "cost"), shortfall(first))),
    }
    if choice.is_none() {
        sentences.extend(by_leading_metric(study, points).into_iter().take(1));
    }
    sentences
}

/// The first point with the best mean of `metric`.
fn best<'a>(points: &[&'a Point], metric: &str) -> Option<&'a Point> {
    let scored = points.iter().filter_map(|point| Some((badness(point, metric)?, *point)));
    scored.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, point)| point)
}

fn badness(point: &Point, metric: &str) -> Option<f64> {
    Some(point.mean(metric)? * if better(metric)? == Ordering::Less { 1.0 } else { -1.0 })
}

/// Whether `point` does worse than `other` on `metric` by more than chance, as far as intervals tell.
fn is_clearly_worse(point: &Point, other: &Point, metric: &str) -> bool {
    let (Some(a), Some(b)) = (point.figure(metric), other.figure(metric)) else { return false };
    // Only the first point of a comparison has no deltas, and the others' are from it.
    let paired = match (point.delta(metric), other.delta(metric)) {
        (Some(delta), None) if other.deltas().is_none() => Some(delta),
        (None, Some(delta)) if point.deltas().is_none() => Some(delta),
        _ => None,
    };
    let is_chance = match paired {
        Some(delta) => delta.low <= Some(0.0) && Some(0.0) <= delta.high,
        None => a.low.is_some() && a.low <= b.high && b.low <= a.high,
    };
    !is_chance && badness(point, metric) > badness(other, metric) && mean(point, metric) != mean(other, metric)
}

fn by_leading_metric(study: &Study, points: &[&Point]) -> Vec<String> {
    let with_winner = study.shown.iter().filter_map(|metric| Some((metric, best(points, metric)?)));
    let mut telling = with_winner.filter(|(metric, winner)| points.iter().any(|p| is_clearly_worse(p, winner, metric)));
    let Some((metric, winner)) = telling.next() else {
        let all = counted(points.len(), "point");
        return vec![format!(
            "No leading figure sets the {all} clearly apart. {} has {}.",
            name(points[0]),
            figures(study, points[0])
        )];
    };
    // The point to measure the winner against: the base, or else the one that does worst.
    let beaten = || points.iter().copied().filter(|point| is_clearly_worse(point, winner, metric));
    let worst = beaten().max_by(|a, b| badness(a, metric).partial_cmp(&badness(b, metric)).unwrap_or(Ordering::Equal));
    let is_base = |point: &&Point| study.kind == Kind::Compare && std::ptr::eq(*point, points[0]);
    let rival = beaten().find(is_base).or(worst).unwrap_or(winner);
    // Of the points that win nine tenths of the gap, a team wants the cheapest.
    let gap = |point: &Point| Some(badness(rival, metric)? - badness(point, metric)?);
    let is_close = |point: &&Point| gap(point).zip(gap(winner)).is_some_and(|(won, most)| won >= 0.9 * most);
    let close: Vec<&Point> = points.iter().copied().filter(is_close).collect();
    let thrifty = best(&close, "cost").filter(|cheap| {
        winner.unit(metric) != Some(Unit::Money) && cheap.mean("cost") < winner.mean("cost").map(|cost| cost * 0.95)
    });
    let against = |metric| format!("{} against {}", mean(winner, metric), mean(rival, metric));
    let tied: Vec<String> =
        close.iter().filter(|point| mean(point, metric) == mean(winner, metric)).map(|point| name(point)).collect();
    let (who, verb) = if (2..=4).contains(&tied.len()) { (joined(&tied), "do") } else { (name(winner), "does") };
    let mut sentences =
        vec![format!("{who} {verb} best on {}: {} for {}.", label(metric), against(metric), name(rival))];
    let mut watched: Vec<&str> = study.shown.iter().map(String::as_str).collect();
    watched.extend(
        ["cost", "tasks_failed", "tasks_unfinished"]
            .into_iter()
            .filter(|also| !study.shown.iter().any(|m| m.starts_with(also))),
    );
    let losses = watched.into_iter().filter(|metric| is_clearly_worse(winner, rival, metric)).take(2);
    let losses: Vec<String> = losses.map(|metric| format!("{} ({})", label(metric), against(metric))).collect();
    if !losses.is_empty() {
        sentences.push(format!("In return {} does worse on {}.", name(winner), joined(&losses)));
    }
    if let Some(cheap) = thrifty {
        sentences.push(format!(
            "{} reaches {} for less, at a cost of {}.",
            name(cheap),
            mean(cheap, metric),
            mean(cheap, "cost")
        ));
    }
    sentences
}
