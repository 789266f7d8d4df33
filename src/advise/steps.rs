//! The way from today's set-up to the best, in steps after each of which a team could stop.

use super::baseline::Baseline;
use super::change::Change;
use super::document::Document;
use super::setup::SetUp;
use super::trials::{OBJECTIVE, Trials};
use super::words::{in_short, orders};
use super::{Step, Verdict};
use crate::error::Result;
use crate::note::{Code, Note};
use crate::study::{self, Design, Interval, Point, Study, meets};

/// A run's peak may differ from a calibrated size by this factor, and still be of that size.
const SAME_SIZE: f64 = 1.15;

/// Changes of one topic are one step, as none makes sense without the others.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Topic {
    Scaling,
    Types,
    Purchase,
    Requests,
    Retries,
    Eviction,
    WarmRunners,
}

/// `all` are the changes of the whole way.
fn topic(change: &Change, all: &[Change]) -> Topic {
    use Change::*;
    match change {
        // A count of nodes was chosen for nodes of this size.
        Type(_) if all.iter().any(|other| matches!(other, Count { .. })) => Topic::Scaling,
        Provision | ScaleSets | Formula { .. } | Size { .. } | Count { .. } | IdleFor(_) => {
            Topic::Scaling
        }
        Families { .. } | Type(_) | Strategy(_) => Topic::Types,
        Spot | OnDemand | Fallback { .. } | OnDemandStages(_) => Topic::Purchase,
        Rightsize { .. } => Topic::Requests,
        Retries(_) => Topic::Retries,
        Eviction(_) => Topic::Eviction,
        Warm { .. } => Topic::WarmRunners,
    }
}

/// The figures of a way from today's set-up to another, on fresh replications.
pub(super) struct Path {
    /// Today's is the first.
    setups: Vec<SetUp>,
    pub(super) design: Design,
    pub(super) study: Study,
    savings: Vec<Option<Interval>>,
}

impl Path {
    /// In one step, or in none if `end` is today's.
    pub(super) fn straight_to(trials: &Trials, end: &SetUp) -> Result<Self> {
        let today = SetUp::new(trials.today, []);
        Self::through(
            trials,
            [today].into_iter().chain((!end.changes().is_empty()).then(|| end.clone())).collect(),
        )
    }

    /// In as many steps as can be told apart, the largest saving first.
    pub(super) fn in_steps(trials: &Trials, end: &SetUp) -> Result<Self> {
        let mut path = Self::through(trials, order(trials, end)?)?;
        while let Some(index) = path.poor_place_to_stop() {
            path.setups.remove(index);
            path = Self::through(trials, path.setups)?;
        }
        Ok(path)
    }

    pub(super) fn holds(&self) -> bool {
        self.study.plan.as_ref().is_some_and(|plan| plan.best.is_some())
    }

    /// Whether its end clearly fails more tasks than today's set-up, on the same random numbers.
    pub(super) fn fails_more(&self) -> bool {
        let more = self.study.points.last().and_then(|end| end.delta("tasks_failed"));
        more.is_some_and(|more| more.low.unwrap_or(more.mean) > 0.0)
    }

    /// What the whole way saves.
    pub(super) fn saving(&self) -> Option<Interval> {
        self.study.plan.as_ref()?.saving
    }

    pub(super) fn steps(&self, trials: &Trials) -> Vec<Step> {
        let step = |(index, pair): (usize, &[SetUp])| {
            let point = &self.study.points[index + 1];
            let [before, after] = [&pair[0], &pair[1]];
            let added: Vec<&Change> = after
                .changes()
                .iter()
                .filter(|change| !before.changes().contains(change))
                .collect();
            let mut caveats =
                caveats(trials, added.iter().copied(), &self.study.points[index], point);
            caveats.extend(change_of_price(trials.today, before.document(), after.document()));
            Step {
                changes: orders(&added, trials.today, before, after),
                in_short: added.iter().filter_map(|it| in_short(it, after.changes())).collect(),
                set: before.document().settings_towards(after.document()),
                saving: self.savings[index],
                verdict: point.verdict().unwrap_or(Verdict::Holds),
                caveats,
            }
        };
        self.setups.windows(2).enumerate().map(step).collect()
    }

    pub(super) fn end(&self) -> &Document {
        self.setups[self.setups.len() - 1].document()
    }

    fn through(trials: &Trials, setups: Vec<SetUp>) -> Result<Self> {
        let point = |(index, setup): (usize, &SetUp)| {
            let mut selection = trials.select(setup.document(), trials.effort.confirmation);
            selection.name = if index == 0 { "today".to_owned() } else { format!("step {index}") };
            selection
        };
        let design = trials.design(setups.iter().enumerate().map(point))?;
        let (study, savings) = study::follow(&design, OBJECTIVE, &mut trials.runner())?;
        Ok(Self { setups, design, study, savings })
    }

    /// A set-up on the way that misses a target which today's meets, or after which the next step
    /// saves more or nothing.
    fn poor_place_to_stop(&self) -> Option<usize> {
        let saving = |step: usize| self.savings[step - 1].map_or(0.0, |saving| saving.mean);
        let today_holds = looks_fine(&self.study.points[0]);
        (1..self.setups.len() - 1).find(|&index| {
            let is_missed = !looks_fine(&self.study.points[index]);
            saving(index + 1) > saving(index)
                || (today_holds && (is_missed || saving(index + 1) <= 0.0))
        })
    }
}

/// Whether its figures are on the right side of every limit, however unsure they are.
pub(super) fn looks_fine(point: &Point) -> bool {
    let is_met = |judged: &study::Requirement| {
        judged.verdict != Verdict::Fails
            && judged.found.is_some_and(|found| meets(&judged.condition, found.mean))
    };
    point.why_incomplete().is_none()
        && point.requirements.iter().all(is_met)
        && point.stresses.iter().all(looks_fine)
}

/// Today's set-up, and then each that adds the topic which saves most, as far as `end`.
fn order(trials: &Trials, end: &SetUp) -> Result<Vec<SetUp>> {
    let topic = |change: &Change| topic(change, end.changes());
    let mut path = vec![SetUp::new(trials.today, [])];
    loop {
        let last = &path[path.len() - 1];
        let left: Vec<&Change> =
            end.changes().iter().filter(|change| !last.changes().contains(change)).collect();
        let mut topics: Vec<Topic> = left.iter().map(|change| topic(change)).collect();
        topics.sort();
        topics.dedup();
        let with = |topics: &[Topic]| {
            let added = left.iter().copied().filter(|change| topics.contains(&topic(change)));
            let setup = SetUp::new(trials.today, last.changes().iter().chain(added).cloned());
            Some(setup).filter(|setup| {
                setup.changes().len() > last.changes().len() && trials.is_valid(setup)
            })
        };
        let candidates = |groups: Vec<Vec<Topic>>| groups.into_iter().filter_map(|it| with(&it));
        let mut next: Vec<_> =
            candidates(topics.iter().map(|topic| vec![*topic]).collect()).collect();
        // A topic that cannot run by itself may with one other.
        let needy: Vec<Topic> =
            topics.iter().copied().filter(|topic| with(&[*topic]).is_none()).collect();
        let pairs = topics
            .iter()
            .flat_map(|a| topics.iter().filter(move |b| a < *b).map(move |b| vec![*a, *b]));
        next.extend(candidates(
            pairs.filter(|pair| pair.iter().all(|topic| needy.contains(topic))).collect(),
        ));
        let raced: Vec<SetUp> = [last].into_iter().chain(&next).cloned().collect();
        let standings = if next.len() > 1 { trials.glance(&raced)? } else { Vec::new() };
        let rank = |index: &usize| {
            let standing = &standings[index + 1];
            (!standing.is_promising, standing.excess.map_or(f64::INFINITY, |excess| excess.mean))
        };
        let ranked = 0..standings.len().saturating_sub(1);
        let cheapest = ranked.min_by(|a, b| rank(a).partial_cmp(&rank(b)).expect("no cost is NaN"));
        match next.into_iter().nth(cheapest.unwrap_or(0)) {
            Some(setup) => path.push(setup),
            None if last.document() == end.document() => return Ok(path),
            None => return Ok([path, vec![end.clone()]].concat()),
        }
    }
}

/// For a step that moves a pool from a price of its own to the catalog.
pub(super) fn change_of_price(
    today: &Baseline,
    before: &Document,
    after: &Document,
) -> Option<Note> {
    let pools = before.names("pools");
    let pool = pools.iter().find(|pool| !before.has_catalog(pool) && after.has_catalog(pool))?;
    let price = before.text(&format!("pools.{pool}.price"))?;
    let (_, listed) =
        today.market.as_ref()?.cheapest_holding(today.shape(pool)?, before.is_spot(pool))?;
    let is_from_catalog =
        today.comments.iter().any(|(key, _)| *key == format!("pools.{pool}.price"));
    (!is_from_catalog).then(|| Note::new(Code::PriceChanged, format!("It also puts the catalog's prices in the place of {price}, where the catalog has such a node at {listed}/h")).about(format!("pools.{pool}.price")))
}

/// What a step's figures rest on that the history did not show.
fn caveats<'a>(
    trials: &Trials,
    added: impl Iterator<Item = &'a Change>,
    before: &Point,
    after: &Point,
) -> Vec<Note> {
    let mut caveats = Vec::new();
    let sizes = &trials.today.scenario.calibrated_slots;
    let peak = |point: &Point| point.mean("slots_peak").unwrap_or(0.0);
    if let (Some(&least), Some(&most)) = (sizes.iter().min(), sizes.iter().max()) {
        // Today's own peak is in the units of its pricing, which may count more CPUs than the
        // calibration did.
        let unit = trials.today.peak_slots / most as f64;
        let known = least as f64 * unit / SAME_SIZE..=most as f64 * unit * SAME_SIZE;
        if !known.contains(&peak(after)) && (peak(after) - peak(before)).abs() >= 1.0 {
            caveats.push(Note::new(Code::OutsideCalibration, format!(
                "It peaks at {:.0} CPUs, outside the calibration, where today's peaks at {:.0}: its times are less sure",
                peak(after),
                trials.today.peak_slots,
            )));
        }
    }
    for change in added {
        let (code, details) = match change {
            Change::Rightsize { .. } => (
                Code::UsageAssumed,
                "Assumes that other inputs use no more than the recorded ones, and that storage keeps up",
            ),
            Change::Families { .. } | Change::Type(_) => {
                (Code::SpeedAssumed, "Assumes that a CPU of any family is as fast as today's")
            }
            Change::Spot if trials.today.is_ci => {
                (Code::RerunAssumed, "Assumes that something reruns a job that loses its runner")
            }
            _ => continue,
        };
        caveats.push(Note::new(code, details));
    }
    caveats
}
