//! Which of several points a team should take, when no requirement decides it.

use crate::report::points;
use crate::report::words::{better, counted, joined, label};
use crate::scenario::{Better, Unit};
use crate::study::Point;

pub(super) fn name(point: &Point) -> String {
    format!("`{}`", point.name)
}

pub(super) fn mean(point: &Point, metric: &str) -> String {
    points::mean(point, metric).unwrap_or_else(|| "no value".to_owned())
}

/// `, but ...`: what must be said in the same breath as any praise of `point`.
/// Empty if it did all its work, or as much of it as all the `others`.
pub(super) fn less_work(point: &Point, others: &[&Point]) -> String {
    /// A smaller gap in tasks done explains no difference worth reporting.
    const NOTABLE: f64 = 0.01;
    if let Some(why) = point.why_incomplete() {
        return format!(", but {why}");
    }
    for (metric, what) in [("tasks_succeeded", "tasks"), ("workflows_succeeded", "workflows")] {
        let Some(most) = best(others, metric) else { continue };
        let is_notable =
            point.mean(metric) < most.mean(metric).map(|count| count * (1.0 - NOTABLE));
        if is_notable && is_clearly_worse(point, most, metric) {
            let [own, other] = [point, most].map(|point| mean(point, metric));
            return format!(
                ", but it does less work: {own} {what} succeed, against {other} for {}",
                name(most)
            );
        }
    }
    String::new()
}

/// The first point with the best mean of `metric`.
pub(super) fn best<'a>(points: &[&'a Point], metric: &str) -> Option<&'a Point> {
    let scored = points.iter().filter_map(|point| Some((badness(point, metric)?, *point)));
    scored.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, point)| point)
}

fn badness(point: &Point, metric: &str) -> Option<f64> {
    Some(point.mean(metric)? * if better(metric)? == Better::Lower { 1.0 } else { -1.0 })
}

/// Whether `point` does worse than `other` on `metric` by more than chance, as far as intervals
/// tell.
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
    !is_chance
        && badness(point, metric) > badness(other, metric)
        && mean(point, metric) != mean(other, metric)
}

/// How a comparison or a sweep comes out on the first leading metric that sets its points apart.
pub(super) struct Ranking<'a> {
    metric: &'a str,
    /// The best point, and then those that are close to it.
    leaders: Vec<&'a Point>,
    /// The leader to recommend:
    /// the base if it is one, and otherwise the best of those that cost about the least.
    choice: &'a Point,
    /// What to measure the choice against: the base if it is no leader, and otherwise the worst.
    rival: &'a Point,
}

impl<'a> Ranking<'a> {
    pub(super) fn new(
        metric: &'a str,
        points: &[&'a Point],
        base: Option<&'a Point>,
    ) -> Option<Self> {
        let mut ranked: Vec<_> =
            points.iter().filter_map(|point| Some((badness(point, metric)?, *point))).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let &(least, winner) = ranked.first()?;
        let beaten = || ranked.iter().filter(|(_, point)| is_clearly_worse(point, winner, metric));
        let is_base = |point: &Point| base.is_some_and(|base| std::ptr::eq(base, point));
        let worst = beaten().next_back()?;
        let is_notable = |bad: f64| bad - least > 0.1 * (worst.0 - least).min(least.abs());
        let &(most, rival) =
            beaten().find(|(bad, point)| is_base(point) && is_notable(*bad)).unwrap_or(worst);
        // Close in its own terms, and not only beside a far worse rival.
        // A wait or a count may be close to a best of 0.
        let gap = most - least;
        let slack = if winner.unit(metric) == Some(Unit::Money) { 0.0 } else { 0.01 * gap };
        let reach = (0.1 * gap.min(least.abs())).max(slack);
        let leaders = ranked.iter().take_while(|(bad, _)| bad - least <= reach);
        let leaders: Vec<&Point> = leaders.map(|(_, point)| *point).collect();
        let enough = best(&leaders, "cost")
            .and_then(|cheapest| cheapest.mean("cost"))
            .map(|cost| cost * 1.05);
        let thrifty = || leaders.iter().copied().filter(|point| point.mean("cost") <= enough);
        let choice = thrifty().find(|point| is_base(point)).or(thrifty().next()).unwrap_or(winner);
        Some(Self { metric, leaders, choice, rival })
    }

    fn against(&self, metric: &str) -> String {
        format!("{} against {}", mean(self.choice, metric), mean(self.rival, metric))
    }

    pub(super) fn outcome(&self) -> String {
        let [choice, winner, rival] = [self.choice, self.leaders[0], self.rival].map(name);
        let [own, least, most] =
            [self.choice, self.leaders[0], self.rival].map(|point| mean(point, self.metric));
        let metric = label(self.metric);
        let caveat = less_work(self.choice, &[self.rival]);
        if own == least {
            format!("{choice} does best on {metric}: {own} against {most} for {rival}{caveat}.")
        } else {
            format!(
                "{choice} comes close to the best on {metric}: {own} against {least} for {winner}, where {rival} has {most}{caveat}."
            )
        }
    }

    /// What the choice gives up. The parts of the cost are left to the whole.
    pub(super) fn price(&self, shown: &[String]) -> Option<String> {
        let shown = shown
            .iter()
            .map(String::as_str)
            .filter(|metric| self.choice.unit(metric) != Some(Unit::Money));
        let mut watched: Vec<&str> = ["cost"].into_iter().chain(shown).collect();
        watched.extend(
            ["tasks_failed", "tasks_unfinished"]
                .into_iter()
                .filter(|also| !watched.contains(also))
                .collect::<Vec<_>>(),
        );
        let worse = watched
            .into_iter()
            .filter(|metric| is_clearly_worse(self.choice, self.rival, metric))
            .take(2);
        let worse: Vec<String> =
            worse.map(|metric| format!("{} ({})", label(metric), self.against(metric))).collect();
        (!worse.is_empty()).then(|| format!("In return it does worse on {}.", joined(&worse)))
    }

    pub(super) fn alternatives(&self) -> Option<String> {
        let cost = mean(self.choice, "cost");
        let others = || self.leaders.iter().filter(|point| !std::ptr::eq(**point, self.choice));
        let describe = |point: &&Point| match mean(point, "cost") {
            _ if !less_work(point, &[self.choice]).is_empty() => {
                format!("{} (with less work done)", name(point))
            }
            same if same == cost => name(point),
            other => format!("{} (cost {other} against {cost})", name(point)),
        };
        let mut names: Vec<String> = others().take(3).map(describe).collect();
        names.extend((others().count() > 3).then(|| counted(others().count() - 3, "other point")));
        let verb = if names.len() == 1 { "does" } else { "do" };
        (!names.is_empty())
            .then(|| format!("{} {verb} about as well on {}.", joined(&names), label(self.metric)))
    }
}
