//! The tables of a study's report.

use maud::{Markup, html};

use super::answer::found;
use super::{command, table, text};
use crate::report::figure::{NO_VALUE, amount, difference, with_interval};
use crate::report::words::{capitalised, counted, label, short_name};
use crate::sim::Replication;
use crate::study::{Kind, Point, Study, Verdict};

const MOST_ROWS: usize = 100;
/// Past this many points, only those that the answer is about get their verdicts and every metric
/// spelled out.
const MOST_IN_FULL: usize = 12;
const MOST_METRICS: usize = 12;

/// The points to tell about in full.
pub(super) fn in_full(study: &Study) -> Vec<&Point> {
    let featured = study.featured().map(|index| &study.points[index]);
    match &study.plan {
        Some(plan) => plan.best.as_ref().or(featured).into_iter().chain(&plan.base).collect(),
        None if study.points.len() > MOST_IN_FULL => Vec::new(),
        None => study.points.iter().filter(|point| point.error.is_none()).collect(),
    }
}

fn badge(verdict: Verdict) -> Markup {
    html! { span class=(verdict.name()) { (verdict.name()) } }
}

/// How each point fared against each requirement; for many points, how many of them met each.
pub(super) fn verdicts(study: &Study) -> Markup {
    let points = in_full(study);
    if points.is_empty() {
        return tally(study);
    }
    let mut rows = Vec::new();
    for point in points {
        let stressed = point
            .stresses
            .iter()
            .map(|stress| (stress, format!("{} under {}", point.name, stress.name)));
        for (point, name) in [(point, point.name.clone())].into_iter().chain(stressed) {
            rows.extend(point.requirements.iter().map(|requirement| {
                vec![
                    html! { (text(&name)) },
                    html! { code { (text(&requirement.condition.text)) } },
                    html! { (found(requirement, point)) @if let Some(note) = point.note_on(requirement) { small { (text(note)) } } },
                    badge(requirement.verdict),
                ]
            }));
        }
    }
    rows.truncate(MOST_ROWS);
    table(&["Point", "Requirement", "Found", "Verdict"], &rows)
}

fn tally(study: &Study) -> Markup {
    let requirements = study.featured().map_or(&[][..], |index| &study.points[index].requirements);
    let row = |condition: &String| {
        let all = study
            .points
            .iter()
            .flat_map(|point| &point.requirements)
            .filter(|it| it.condition.text == *condition);
        let count = |verdict| html! { (counted(all.clone().filter(|it| it.verdict == verdict).count(), "point")) };
        vec![
            html! { code { (text(condition)) } },
            count(Verdict::Holds),
            count(Verdict::Undecided),
            count(Verdict::Fails),
        ]
    };
    let rows: Vec<_> = requirements
        .iter()
        .take(MOST_ROWS)
        .map(|requirement| row(&requirement.condition.text))
        .collect();
    table(&["Requirement", "Holds at", "Undecided at", "Fails at"], &rows)
}

/// The leading figures, and then every other one folded away.
pub(super) fn results(study: &Study) -> Markup {
    let points = in_full(study);
    html! {
        @match (study.kind, &points[..]) {
            (Kind::Run, [only]) => (by_metric(only, &study.shown)),
            _ => (by_point(study)),
        }
        p.note {
            "Figures are means across replications, with the 95% confidence interval of the mean. "
            @if study.points.iter().chain(points.iter().copied()).any(|point| point.deltas().is_some()) { "Δ is the paired difference from the base. " }
            @if winner_in_race(study).is_some() {
                "The winner was run again on fresh replications, so by chance its first row may look worse than a runner-up. "
                "Compare the runners-up with its row from the race. "
            }
            "Costs are in the currency of the scenario’s prices."
        }
        @if (1..=6).contains(&points.len()) { details { summary { "Every metric that is not zero" } (every_metric(&points)) } }
    }
}

fn figure(point: &Point, metric: &str) -> String {
    point
        .figure(metric)
        .zip(point.unit(metric))
        .map_or(NO_VALUE.to_owned(), |(figure, unit)| with_interval(figure, unit))
}

fn by_metric(point: &Point, metrics: &[String]) -> Markup {
    let row = |metric: &String| {
        let estimate = point.estimate(metric)?;
        let unit = point.unit(metric)?;
        let spread = estimate.p05.zip(estimate.p95).filter(|_| estimate.n > 1);
        let spread =
            spread.map(|(low, high)| format!("{} to {}", amount(low, unit), amount(high, unit)));
        Some(vec![
            html! { (capitalised(&label(metric))) " " small { code { (metric) } } },
            html! { (figure(point, metric)) },
            html! { (spread.as_deref().unwrap_or(NO_VALUE)) },
        ])
    };
    let rows: Vec<_> = metrics.iter().take(MOST_ROWS).filter_map(row).collect();
    table(&["Metric", "Mean", "9 in 10 replications"], &rows)
}

/// So that a cut table keeps what matters: a plan's winner, base, runners-up and closest rivals;
/// a sweep's points that hold.
fn ordered(study: &Study) -> Vec<&Point> {
    let mut order: Vec<usize> = (0..study.points.len()).collect();
    let Some(plan) = &study.plan else {
        if order.len() > MOST_ROWS {
            order.sort_by_key(|&index| study.points[index].verdict().unwrap_or(Verdict::Fails));
        }
        return order.into_iter().map(|index| &study.points[index]).collect();
    };
    order.retain(|&index| Some(index) != study.featured());
    let objective = |index: usize| study.points[index].mean(&plan.objective);
    let distance = |index| {
        objective(index)
            .zip(study.featured().and_then(objective))
            .map_or(f64::MAX, |(a, b)| (a - b).abs())
    };
    order.sort_by(|&a, &b| distance(a).total_cmp(&distance(b)));
    order.sort_by_key(|index| {
        plan.runners_up.iter().position(|other| other == index).unwrap_or(usize::MAX)
    });
    let others = order.into_iter().map(|index| &study.points[index]);
    in_full(study).into_iter().chain(winner_in_race(study)).chain(others).collect()
}

/// A plan's winner on the replications that its rivals had, since only those figures compare with
/// theirs.
fn winner_in_race(study: &Study) -> Option<&Point> {
    study
        .plan
        .as_ref()?
        .best
        .as_ref()
        .filter(|best| !best.is_exact())
        .and(study.featured())
        .map(|index| &study.points[index])
}

/// What a row of a plan rests on.
fn effort(study: &Study, point: &Point) -> Option<String> {
    let plan = study.plan.as_ref()?;
    let count = point.replications;
    let is = |other: Option<&Point>| other.is_some_and(|other| std::ptr::eq(other, point));
    Some(if point.is_exact() {
        "simulated once".to_owned()
    } else if is(plan.best.as_ref()) || is(plan.base.as_ref()) {
        counted(count, "fresh replication")
    } else if is(winner_in_race(study)) {
        format!("the winner in the race, {}", counted(count, "replication"))
    } else {
        counted(count, "replication")
    })
}

/// The mean, with its interval and its difference from the base in small lines below.
fn cell(point: &Point, metric: &str) -> Markup {
    let figure = figure(point, metric);
    let (mean, interval) = figure.split_once(' ').unwrap_or((&figure, ""));
    let delta =
        point.delta(metric).zip(point.unit(metric)).map(|(delta, unit)| difference(delta, unit));
    html! { (mean) " " small.interval { (interval.replace("± ", "±\u{a0}")) } @if let Some(delta) = delta { small { "Δ\u{a0}" (delta.replace("± ", "±\u{a0}")) } } }
}

fn by_point(study: &Study) -> Markup {
    let points = ordered(study);
    let metrics = &study.shown[..study.shown.len().min(MOST_METRICS)];
    let has_verdicts = points.iter().any(|point| point.verdict().is_some());
    let keys: Vec<&str> = study.varied.iter().map(|axis| &axis.key[..]).collect();
    let mut header = vec![if keys.is_empty() {
        "Point".to_owned()
    } else {
        keys.join(", ").replace('.', ".\u{200b}")
    }];
    header.extend(has_verdicts.then(|| "Verdict".to_owned()));
    header.extend(metrics.iter().map(|metric| capitalised(&label(metric))));
    let row = |point: &&Point| {
        let effort = effort(study, point);
        let remark = point.error.as_ref().or(effort.as_ref());
        let mut cells = vec![
            html! { (text(&short_name(point))) @if let Some(remark) = remark { br; small { (text(remark)) } } },
        ];
        cells.extend(has_verdicts.then(|| point.verdict().map_or(html! { (NO_VALUE) }, badge)));
        cells.extend(metrics.iter().map(|metric| cell(point, metric)));
        cells
    };
    let most = if study.plan.is_some() {
        MOST_IN_FULL + usize::from(winner_in_race(study).is_some())
    } else {
        MOST_ROWS
    };

    html! {
        (table(&header, &points.iter().take(most).map(row).collect::<Vec<_>>()))
        @if points.len() > most { p.note { (counted(points.len() - most, "more point")) " in " code { "summary.csv" } "." } }
    }
}

/// How the one replication that is plotted stands among the point's others.
pub(super) fn beside_the_mean(study: &Study, point: &Point, plotted: &Replication) -> Markup {
    let row = |metric: &String| {
        let ((column, estimate), value) = point
            .estimates()
            .zip(&plotted.values)
            .find(|((column, _), _)| column.name == *metric)?;
        let [own, mean] = [*value, estimate.mean]
            .map(|it| it.map_or(NO_VALUE.to_owned(), |it| amount(it, column.unit)));
        (own != mean).then(|| {
            vec![html! { (capitalised(&label(metric))) }, html! { (own) }, html! { (mean) }]
        })
    };
    let rows: Vec<_> = study.shown.iter().take(MOST_METRICS).filter_map(row).collect();
    html! {
        @if !rows.is_empty() {
            p { "The plots of replication 0 show one draw, which may be far from typical. It differs from the mean in:" }
            (table(&["Metric", "Replication 0", &format!("Mean of {}", point.replications)], &rows))
            @if point.typical != 0 {
                @let line = point.explain_command(point.typical) + " --out typical";
                (command("To explain and plot the replication that is nearest to the means:", &line))
            }
        }
    }
}

fn every_metric(points: &[&Point]) -> Markup {
    let metrics = points[0].estimates().map(|(column, _)| &column.name).take(2_000);
    let seen = metrics.filter(|metric| {
        points.iter().any(|point| point.mean(metric).is_some_and(|mean| mean != 0.0))
    });
    let row = |metric: &String| {
        let figures = points.iter().map(|point| html! { (figure(point, metric)) });
        [html! { code { (text(metric)) } }].into_iter().chain(figures).collect()
    };
    let header: Vec<&str> =
        ["Metric"].into_iter().chain(points.iter().map(|point| &point.name[..])).collect();
    table(&header, &seen.take(3 * MOST_ROWS).map(row).collect::<Vec<_>>())
}
