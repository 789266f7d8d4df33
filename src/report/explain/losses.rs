//! Lost attempts, grouped by what caused them.

use super::consequences::{self, Totals};
use super::finding::{Finding, grouped_by};
use super::reading::Reading;
use super::remedy::{Candidates, Remedy};
use super::{Subject, causes, faults, memory, provider};
use crate::scenario::Route;
use crate::scenario::spec::{Cause, Offering, Pricing};
use crate::sim::record::{AttemptOutcome, AttemptRecord, Blame};

/// Attempts that were lost in the same way. Never empty.
pub(super) struct Losses<'a> {
    pub(super) reading: &'a Reading<'a>,
    pub(super) cause: Cause,
    pub(super) indices: Vec<usize>,
}

impl<'a> Losses<'a> {
    pub(super) fn attempts(&self) -> impl Iterator<Item = &'a AttemptRecord> + Clone {
        let attempts = &self.reading.record.attempts;
        self.indices.iter().map(move |&index| &attempts[index])
    }

    pub(super) fn finding(&self, headline: String) -> Finding {
        Finding::new(self.cause.name(), self.indices.len(), headline)
    }

    /// Remedies that should lose fewer attempts to this cause.
    pub(super) fn to_prevent(&self, remedies: impl IntoIterator<Item = Remedy>) -> Candidates {
        Candidates::to_lower(format!("lost_{}", self.cause.name()), remedies)
    }

    /// The metric that shows work thrown away: its cost, or with no prices the time to the end.
    pub(super) fn waste_metric(&self) -> &'static str {
        let pool =
            &self.reading.scenario.pools[self.reading.record.attempts[self.indices[0]].node.pool];
        let is_free = |offering: &Offering| matches!(offering.price, Pricing::Fixed(price) if price.per_hour == 0.0);
        if pool.offerings.iter().all(is_free) { "turnaround_mean_s" } else { "cost_lost" }
    }

    /// The attempts by the entry of the record that is to blame, the worst entry first.
    pub(super) fn by_blame(&self) -> Vec<(usize, Vec<&'a AttemptRecord>)> {
        grouped_by(self.attempts(), |attempt| match attempt.blame {
            Some(Blame::Decision(index) | Blame::Strike(index) | Blame::MemoryKill(index)) => index,
            None => 0,
        })
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Origin<'a> {
    Fault(usize),
    Controller(&'a str, Option<Route>),
    Consolidation(&'a str),
    Memory { pool: usize },
    Provider { pool: usize },
    Lifetime { pool: usize },
    OwnRequest,
    ExitingRunner,
    Itself,
}

fn origin<'a>(reading: &Reading<'a>, attempt: &AttemptRecord, cause: Cause) -> Origin<'a> {
    match attempt.blame {
        Some(Blame::Strike(strike)) => Origin::Fault(reading.record.strikes[strike].fault),
        Some(Blame::Decision(index))
            if causes::is_consolidation(&reading.record.decisions[index]) =>
        {
            Origin::Consolidation(&reading.record.decisions[index].controller)
        }
        Some(Blame::Decision(index)) => {
            Origin::Controller(&reading.record.decisions[index].controller, attempt.route)
        }
        Some(Blame::MemoryKill(_)) => Origin::Memory { pool: attempt.node.pool },
        None if cause == Cause::Preempted && outlived_its_node(reading, attempt) => {
            Origin::Lifetime { pool: attempt.node.pool }
        }
        None if cause == Cause::Preempted => Origin::Provider { pool: attempt.node.pool },
        None if attempt.route == Some(Route::Exiting) => Origin::ExitingRunner,
        None if cause == Cause::Oom => Origin::OwnRequest,
        None => Origin::Itself,
    }
}

fn outlived_its_node(reading: &Reading, attempt: &AttemptRecord) -> bool {
    let cap = reading.scenario.pools[attempt.node.pool].preemption.max_lifetime;
    cap.is_some_and(|cap| attempt.end - reading.launch_of(attempt) >= cap)
}

pub(super) fn findings(reading: &Reading, subject: Subject) -> Vec<Finding> {
    let record = reading.record;
    let lost = subject.attempts(reading).into_iter().filter_map(|index| {
        match record.attempts[index].outcome {
            // A cancellation is told as what followed from the failure behind it.
            AttemptOutcome::Lost(Cause::Cancelled)
                if record.tasks[record.attempts[index].task].cancelled_by.is_some() =>
            {
                None
            }
            AttemptOutcome::Lost(cause) => Some((cause, index)),
            _ => None,
        }
    });
    let totals = Totals::new(reading);
    let groups = grouped_by(lost, |&(cause, index)| {
        (cause, origin(reading, &record.attempts[index], cause))
    });
    let explain = |((cause, origin), members): ((Cause, Origin), Vec<(Cause, usize)>)| {
        let losses = Losses {
            reading,
            cause,
            indices: members.into_iter().map(|(_, index)| index).collect(),
        };
        let finding = match origin {
            Origin::Fault(fault) => faults::losses(&losses, &reading.scenario.faults[fault]),
            Origin::Controller(_, route) => causes::decision(&losses, route),
            Origin::Consolidation(_) => causes::decision(&losses, None),
            Origin::OwnRequest => memory::past_request(&losses),
            Origin::Memory { pool } => memory::of_node(&losses, &reading.scenario.pools[pool]),
            Origin::Provider { pool } => provider::preemption(&losses, pool),
            Origin::Lifetime { pool } => provider::lifetime(&losses, pool),
            Origin::ExitingRunner => causes::exiting(&losses),
            Origin::Itself => causes::own(&losses),
        };
        consequences::add(finding, &losses, &totals)
    };
    groups.into_iter().map(explain).collect()
}
