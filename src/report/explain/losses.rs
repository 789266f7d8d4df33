//! Lost attempts, grouped by what caused them.

use super::consequences::{self, Totals};
use super::finding::{Finding, grouped_by};
use super::reading::Reading;
use super::{Subject, causes, faults};
use crate::scenario::Route;
use crate::scenario::spec::Cause;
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
    Memory { pool: usize },
    Provider { pool: usize },
    ExitingRunner,
    Itself,
}

fn origin<'a>(reading: &Reading<'a>, attempt: &AttemptRecord, cause: Cause) -> Origin<'a> {
    match attempt.blame {
        Some(Blame::Strike(strike)) => Origin::Fault(reading.record.strikes[strike].fault),
        Some(Blame::Decision(index)) => Origin::Controller(&reading.record.decisions[index].controller, attempt.route),
        Some(Blame::MemoryKill(_)) => Origin::Memory { pool: attempt.node.pool },
        None if cause == Cause::Preempted => Origin::Provider { pool: attempt.node.pool },
        None if attempt.route == Some(Route::Exiting) => Origin::ExitingRunner,
        None => Origin::Itself,
    }
}

pub(super) fn findings(reading: &Reading, subject: Subject) -> Vec<Finding> {
    let record = reading.record;
    let lost = subject.attempts(reading).into_iter().filter_map(|index| match record.attempts[index].outcome {
        // A cancellation is told as what followed from the failure behind it.
        AttemptOutcome::Lost(Cause::Cancelled) if record.tasks[record.attempts[index].task].cancelled_by.is_some() => {
            None
        }
        AttemptOutcome::Lost(cause) => Some((cause, index)),
        _ => None,
    });
    let totals = Totals::new(reading);
    let groups = grouped_by(lost, |&(cause, index)| (cause, origin(reading, &record.attempts[index], cause)));
    let explain = |((cause, origin), members): ((Cause, Origin), Vec<(Cause, usize)>)| {
        let losses = Losses { reading, cause, indices: members.into_iter().map(|(_, index)| index).collect() };
        let finding = match origin {
            Origin::Fault(fault) => faults::losses(&losses, &reading.scenario.faults[fault]),
            Origin::Controller(_, route) => causes::decision(&losses, route),
            Origin::Memory { pool } => causes::memory(&losses, &reading.scenario.pools[pool]),
            Origin::Provider { pool } => causes::preemption(&losses, pool),
            Origin::ExitingRunner => causes::exiting(&losses),
            Origin::Itself => causes::own(&losses),
        };
        consequences::add(finding, &losses, &totals)
    };
    groups.into_iter().map(explain).collect()
}
