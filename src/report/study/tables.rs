//! The tables of a study's report.

use super::answer::found;
use super::{SPREAD, spread};
use crate::report::document::{Element, Grid, Inline, Prose};
use crate::report::figure::{NO_VALUE, amount_or_dash, interval};
use crate::report::points::{delta, figure, mean, with_stresses};
use crate::report::words::{capitalised, counted, label, short_name};
use crate::sim::Replication;
use crate::study::{Point, Study, StudyKind, Verdict};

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

/// How each point fared against each requirement; for many points, how many of them met each.
pub(super) fn verdicts(study: &Study) -> Grid {
    let points = in_full(study);
    if points.is_empty() {
        return tally(study);
    }
    let mut rows: Vec<Vec<Prose>> = Vec::new();
    for unstressed in points {
        for (point, under) in with_stresses(unstressed) {
            for requirement in &point.requirements {
                let mut found = Prose::from(found(requirement, point));
                if let Some(note) = point.note_on(requirement) {
                    found = found.and(Prose::small(note.to_string()));
                }
                let name = format!("{}{under}", unstressed.name);
                let condition = Prose::code(&requirement.condition.text);
                rows.push(vec![
                    name.into(),
                    condition,
                    found,
                    Inline::Verdict(requirement.verdict).into(),
                ]);
            }
        }
    }
    rows.truncate(MOST_ROWS);
    Grid::new(["Point", "Requirement", "Found", "Verdict"], rows)
}

fn tally(study: &Study) -> Grid {
    let requirements = study.featured().map_or(&[][..], |index| &study.points[index].requirements);
    let row = |condition: &String| {
        let all = study.points.iter().flat_map(|point| &point.requirements);
        let alike = all.filter(|judged| judged.condition.text == *condition);
        let count = |verdict| {
            counted(alike.clone().filter(|judged| judged.verdict == verdict).count(), "point")
                .into()
        };
        vec![
            Prose::code(condition),
            count(Verdict::Holds),
            count(Verdict::Undecided),
            count(Verdict::Fails),
        ]
    };
    let rows =
        requirements.iter().take(MOST_ROWS).map(|requirement| row(&requirement.condition.text));
    Grid::new(["Requirement", "Holds at", "Undecided at", "Fails at"], rows)
}

/// The leading figures, and then every other one folded away.
pub(super) fn results(study: &Study) -> Vec<Element> {
    let points = in_full(study);
    let mut elements = match (study.kind, &points[..]) {
        (StudyKind::Run, [only]) => vec![by_metric(only, &study.shown)],
        _ => by_point(study),
    };
    let mut legend =
        "Figures are means across replications, with the 95% confidence interval of the mean. "
            .to_owned();
    if study.points.iter().chain(points.iter().copied()).any(|point| point.deltas().is_some()) {
        legend += "Δ is the paired difference from the base. ";
    }
    if winner_in_race(study).is_some() {
        legend += "The winner was run again on fresh replications, so by chance its first row may look \
                   worse than a runner-up. Compare the runners-up with its row from the race. ";
    }
    legend += "Costs are in the currency of the scenario’s prices.";
    elements.push(Element::Footnote(legend.into()));
    if (1..=6).contains(&points.len()) {
        elements.push(Element::Folded(
            "Every metric that is not zero".to_owned(),
            vec![every_metric(&points)],
        ));
    }
    elements
}

fn by_metric(point: &Point, metrics: &[String]) -> Element {
    let row = |metric: &String| {
        let estimate = point.estimate(metric)?;
        let spread = spread(point, metric).filter(|_| estimate.n > 1);
        Some(vec![
            Prose::from(capitalised(&label(metric)) + " ").and(Prose::small(Prose::code(metric))),
            figure(point, metric).into(),
            spread.map_or(NO_VALUE.to_owned(), |ends| ends.join(" to ")).into(),
        ])
    };
    Element::Table(Grid::new(
        ["Metric", "Mean", SPREAD],
        metrics.iter().take(MOST_ROWS).filter_map(row),
    ))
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
fn cell(point: &Point, metric: &str) -> Prose {
    let mean = mean(point, metric).unwrap_or_else(|| NO_VALUE.to_owned());
    let figure = point.figure(metric).zip(point.unit(metric));
    let interval = figure.and_then(|(figure, unit)| interval(figure, unit));
    let cell = Prose::from(mean + " ").and(Inline::Interval(interval.unwrap_or_default()));
    match delta(point, metric) {
        Some(delta) => cell.and(Inline::Delta(delta)),
        None => cell,
    }
}

fn by_point(study: &Study) -> Vec<Element> {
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
        let mut name = Prose::from(short_name(point));
        if let Some(remark) = point.error.clone().or_else(|| effort(study, point)) {
            name = name.and(Inline::LineBreak).and(Prose::small(remark));
        }
        let mut cells = vec![name];
        if has_verdicts {
            cells.push(
                point.verdict().map_or(NO_VALUE.into(), |verdict| Inline::Verdict(verdict).into()),
            );
        }
        cells.extend(metrics.iter().map(|metric| cell(point, metric)));
        cells
    };
    let most = if study.plan.is_some() {
        MOST_IN_FULL + usize::from(winner_in_race(study).is_some())
    } else {
        MOST_ROWS
    };
    let mut elements = vec![Element::Table(Grid::new(header, points.iter().take(most).map(row)))];
    if points.len() > most {
        let rest = format!("{} in `summary.csv`.", counted(points.len() - most, "more point"));
        elements.push(Element::Footnote(Inline::Message(rest).into()));
    }
    elements
}

/// How the one replication that is plotted stands among the point's others.
pub(super) fn beside_the_mean(study: &Study, point: &Point, plotted: &Replication) -> Vec<Element> {
    let row = |metric: &String| {
        let ((column, estimate), value) = point
            .estimates()
            .zip(&plotted.values)
            .find(|((column, _), _)| column.name == *metric)?;
        let [own, mean] = [*value, estimate.mean].map(|value| amount_or_dash(value, column.unit));
        (own != mean).then(|| vec![capitalised(&label(metric)), own, mean])
    };
    let rows: Vec<_> = study.shown.iter().take(MOST_METRICS).filter_map(row).collect();
    if rows.is_empty() {
        return Vec::new();
    }
    let header = ["Metric", "Replication 0", &format!("Mean of {}", point.replications)];
    let mut elements = vec![
        Element::text(
            "The plots of replication 0 show one draw, which may be far from typical. \
             It differs from the mean in:",
        ),
        Element::Table(Grid::new(header, rows)),
    ];
    if point.typical != 0 {
        let line = point.explain_command(point.typical) + " --out typical";
        elements.extend(Element::command(
            "To explain and plot the replication that is nearest to the means:",
            &line,
        ));
    }
    elements
}

fn every_metric(points: &[&Point]) -> Element {
    let metrics = points[0].estimates().map(|(column, _)| &column.name).take(2_000);
    let seen = metrics.filter(|metric| {
        points.iter().any(|point| point.mean(metric).is_some_and(|mean| mean != 0.0))
    });
    let row = |metric: &String| -> Vec<Prose> {
        let figures = points.iter().map(|point| figure(point, metric).into());
        [Prose::code(metric)].into_iter().chain(figures).collect()
    };
    let header = ["Metric"].into_iter().chain(points.iter().map(|point| &point.name[..]));
    Element::Table(Grid::new(header, seen.take(3 * MOST_ROWS).map(row)))
}
