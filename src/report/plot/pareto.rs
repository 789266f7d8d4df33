//! Cost against the metric that matters, with the points that no other beats on both.

use super::grid::{metric_axis, spread_axis};
use super::points::telling;
use super::{Chart, Curve, CurveStyle, Panel, Plot, PlotAxis, Whiskered, Xy, palette};
use crate::report::words::{better, heading, label, short_name};
use crate::scenario::{Better, Comparison, Statistic, Unit};
use crate::study::{Interval, Point, Study, Verdict};

/// What is set against the cost:
/// the first requirement on something else, or else the first such metric shown.
struct Goal {
    metric: String,
    statistic: Statistic,
    more_is_better: bool,
    limit: Option<(f64, String)>,
}

impl Goal {
    fn of(study: &Study, point: &Point) -> Option<Self> {
        let is_no_cost = |metric: &str| point.unit(metric) != Some(Unit::Money);
        let mut conditions = point.requirements.iter().map(|requirement| &requirement.condition);
        if let Some(condition) = conditions.find(|condition| is_no_cost(&condition.metric)) {
            return Some(Self {
                metric: condition.metric.clone(),
                statistic: condition.statistic,
                more_is_better: matches!(
                    condition.comparison,
                    Comparison::Above | Comparison::AtLeast
                ),
                limit: Some((condition.value, condition.text.clone())),
            });
        }
        let (metric, _) = telling(study)
            .into_iter()
            .find(|(metric, _)| is_no_cost(metric) && better(metric).is_some())?;
        let more_is_better = better(metric) == Some(Better::Higher);
        Some(Self {
            metric: metric.to_owned(),
            statistic: Statistic::Mean,
            more_is_better,
            limit: None,
        })
    }

    fn figure(&self, point: &Point) -> Option<Interval> {
        let mut requirements = point.requirements.iter();
        match requirements.find(|it| {
            it.condition.metric == self.metric && it.condition.statistic == self.statistic
        }) {
            Some(requirement) => requirement.found,
            None => point.figure(&self.metric).filter(|_| self.statistic == Statistic::Mean),
        }
    }

    fn heading(&self, unit: Unit) -> String {
        match self.statistic {
            Statistic::Mean => heading(&self.metric, unit),
            Statistic::Quantile(share) => {
                format!(
                    "{}, p{} of replications",
                    heading(&self.metric, unit),
                    share as f32 * 100.0
                )
            }
        }
    }
}

/// A point with its cost and its figure for the goal.
type Placed<'a> = (&'a Point, f64, Interval);

pub(super) fn chart(study: &Study) -> Option<Chart> {
    let featured = &study.points[study.featured()?];
    let cost = study.plan.as_ref().map_or("cost", |plan| &plan.objective);
    let goal = Goal::of(study, featured).filter(|goal| goal.metric != cost)?;
    let place = |point| Some((point, Point::mean(point, cost)?, goal.figure(point)?));
    let placed: Vec<Placed> = study.points.iter().filter_map(place).collect();
    if placed.len() < 2 || placed.iter().all(|point| point.1 == 0.0) {
        return None;
    }
    let front = front(&placed, goal.more_is_better);
    let at = |point: &Placed| (point.1, Whiskered::from(point.2));
    let group = |name, colour, mark, verdict| {
        Curve::new(
            name,
            colour,
            mark,
            placed.iter().filter(|point| point.0.verdict() == verdict).map(at),
        )
    };
    let chosen = placed.iter().filter(|point| {
        study.plan.as_ref().is_some_and(|plan| plan.best.is_some())
            && std::ptr::eq(point.0, featured)
    });
    let mint = palette::blend(palette::GREEN, palette::WHITE, 0.5);
    let mut series = vec![
        Curve::new("", mint, CurveStyle::Steps, front.iter().map(at)),
        Curve::new(
            "Pareto front",
            mint,
            CurveStyle::Halos,
            front.iter().map(|point| (point.1, point.2.mean)),
        ),
        group("fails", palette::RED, CurveStyle::Rings, Some(Verdict::Fails)),
        group("undecided", palette::SLATE, CurveStyle::Rings, Some(Verdict::Undecided)),
        group("meets every requirement", palette::BLUE, CurveStyle::Dots, Some(Verdict::Holds)),
        group("", palette::BLUE, CurveStyle::Dots, None),
        Curve::new("chosen", palette::ORANGE, CurveStyle::Dots, chosen.clone().map(at)),
    ];
    series.retain(|series| !series.points.is_empty());
    series.extend(
        goal.limit
            .iter()
            .map(|(limit, text)| Curve::guide(text, palette::RED, CurveStyle::Level(*limit))),
    );
    let unit = featured.unit(&goal.metric)?;
    let named =
        chosen.chain(front.iter().take(40)).chain(placed.iter().filter(|_| placed.len() <= 12));
    let mut labels: Vec<(f64, f64, String)> = Vec::new();
    for (point, cost, figure) in named {
        let label = (*cost, figure.mean, short_name(point));
        labels.extend((!labels.contains(&label)).then_some(label));
    }
    let panel = Panel { y: metric_axis(goal.heading(unit), unit, &series[2..]), series, labels };
    let cost_unit = featured.unit(cost)?;
    let x: PlotAxis = spread_axis(
        heading(cost, cost_unit),
        cost_unit,
        placed.iter().map(|point| point.1).collect(),
    )
    .tight();
    let title = format!("{}: {} against {}", study.scenario, label(cost), label(&goal.metric));
    Some(Chart::new("pareto", title, note(study), Plot::Xy(Xy { x, panels: vec![panel] })))
}

fn note(study: &Study) -> String {
    let keys: Vec<&str> = study.varied.iter().map(|axis| &axis.key[..]).collect();
    let labels =
        if keys.is_empty() { String::new() } else { format!(" Labels give {}.", keys.join(", ")) };
    format!(
        "A dot for each point. The front joins those that no other point beats on both counts.{labels}"
    )
}

/// By rising cost, each point that does better on the goal than every cheaper one.
fn front<'a>(placed: &[Placed<'a>], more_is_better: bool) -> Vec<Placed<'a>> {
    let badness = |point: &Placed| if more_is_better { -point.2.mean } else { point.2.mean };
    let mut front = placed.to_vec();
    front.sort_by(|a, b| a.1.total_cmp(&b.1).then(badness(a).total_cmp(&badness(b))));
    front.dedup_by(|dearer, kept| badness(dearer) >= badness(kept));
    front
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn front_keeps_only_points_that_none_beats_on_both_counts() {
        let point = Point::default();
        let placed = [(3.0, 1.0), (1.0, 9.0), (2.0, 5.0), (2.0, 4.0), (4.0, 1.0), (2.5, 6.0)]
            .map(|(cost, mean)| (&point, cost, Interval { mean, low: None, high: None }));
        let pairs = |more| {
            front(&placed, more).iter().map(|point| (point.1, point.2.mean)).collect::<Vec<_>>()
        };
        assert_eq!(pairs(false), [(1.0, 9.0), (2.0, 4.0), (3.0, 1.0)]);
        assert_eq!(pairs(true), [(1.0, 9.0)]);
    }
}
