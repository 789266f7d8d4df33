//! What a study of any kind found.

use serde::{Deserialize, Serialize};

use super::{Interval, Point, Verdict};
use crate::note::Note;

/// The result of `run`, `compare`, `sweep` or `plan`.
#[derive(Clone, Debug)]
pub(crate) struct Study {
    pub(crate) kind: StudyKind,
    /// The scenario's name and description.
    pub(crate) scenario: String,
    pub(crate) description: String,
    pub(crate) seed: u64,
    /// The command that repeats the study, quoted for a shell.
    pub(crate) command: String,
    /// The keys of a sweep or a plan. Points run through them with the last changing fastest.
    pub(crate) varied: Vec<Axis>,
    /// The metrics to lead with. A point may lack some of them.
    pub(crate) shown: Vec<String>,
    /// The values that the scenario's comments mark as assumed.
    pub(crate) assumed: Vec<Note>,
    /// In a comparison, the first is the one that the others' deltas are from.
    pub(crate) points: Vec<Point>,
    pub(crate) plan: Option<Plan>,
    pub(crate) warnings: Vec<Note>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum StudyKind {
    Run,
    Compare,
    Sweep,
    Plan,
}

/// A varied key, and its values as `--set` takes them: `10`, `5m`, `0.31/h`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Axis {
    pub(crate) key: String,
    pub(crate) values: Vec<String>,
}

/// How a plan's race ended. Indices are into `Study::points`.
#[derive(Clone, Debug)]
pub(crate) struct Plan {
    /// The metric that was minimised.
    pub(crate) objective: String,
    /// The winner, with its figures on fresh replications. Its deltas are from `base`.
    pub(crate) best: Option<Point>,
    /// The scenario with no key varied, on the same fresh replications.
    pub(crate) base: Option<Point>,
    /// The base's objective less the winner's.
    pub(crate) saving: Option<Interval>,
    /// The next best points that hold, best first.
    pub(crate) runners_up: Vec<usize>,
    /// With no winner, the point that came closest to holding.
    pub(crate) nearest_miss: Option<usize>,
    /// With no winner, what is known to stand in the way.
    pub(crate) obstacles: Vec<String>,
    /// What became of each point.
    pub(crate) outcomes: Vec<PlanOutcome>,
    /// The replications spent on each point, its stresses and its confirmation included.
    pub(crate) spent: Vec<u64>,
    /// All that were run: the race, the stresses, the confirmations and the base.
    pub(crate) replications: u64,
}

impl Plan {
    /// Whether the scenario as written meets every requirement, and beats all the points that were
    /// tried.
    pub(crate) fn base_is_better(&self) -> bool {
        let holds = self
            .base
            .as_ref()
            .is_some_and(|base| base.verdict().is_none_or(|it| it == Verdict::Holds));
        holds && self.saving.is_some_and(|saving| saving.high.unwrap_or(saving.mean) < 0.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum PlanOutcome {
    Best,
    /// It might hold, but does no better than the winner.
    Dearer,
    Fails,
    /// It had all its replications, and was still too close to call; or it left work undone.
    Undecided,
    /// It held in the race, but not on fresh replications.
    Unconfirmed,
    Invalid,
}

impl Study {
    /// Whether no point that ran has any chance in it.
    pub(crate) fn is_deterministic(&self) -> bool {
        self.points.iter().all(|point| point.error.is_some() || point.is_exact())
    }

    /// The index of the point whose replication 0 is recorded for the timeline: a plan's winner or
    /// nearest miss, and otherwise the first that ran.
    pub(crate) fn featured(&self) -> Option<usize> {
        let chosen = |plan: &Plan| {
            plan.outcomes.iter().position(|it| *it == PlanOutcome::Best).or(plan.nearest_miss)
        };
        self.plan
            .as_ref()
            .and_then(chosen)
            .or_else(|| self.points.iter().position(|point| point.error.is_none()))
    }
}
