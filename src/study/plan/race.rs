//! Finds the best point that holds, spending replications only where they can change the answer.
//!
//! Every point gets a few replications. After that the leader, and each point that might still beat
//! it, has its count doubled round by round. A point that is clearly dearer only waits: it is back
//! in if the leader falls.

use std::cmp::Reverse;

use super::candidate::Candidate;
use crate::error::Result;
use crate::study::evaluation::PointEvaluation;
use crate::study::statistics::Confidence;
use crate::study::{PlanOutcome, Requirement, Runner, Verdict};

/// How much doubt a race puts up with.
#[derive(Clone, Copy)]
pub(super) struct Tolerance {
    /// A point that looks no better than the leader, and surely is not by this share, is not worth
    /// telling from it.
    pub(super) indifference: f64,
    /// For dropping a point, or letting it wait.
    pub(super) confidence: Confidence,
    /// With no leader, it goes on until it can tell whether every point fails.
    pub(super) decides_all: bool,
}

impl Tolerance {
    pub(super) const OF_A_PLAN: Self =
        Self { indifference: 0.001, confidence: Confidence::STRICT, decides_all: true };
}

pub(super) struct Race<'a> {
    pub(super) candidates: Vec<Candidate<'a>>,
    statuses: Vec<RaceStatus>,
    tolerance: Tolerance,
}

#[derive(Clone, Copy, PartialEq)]
enum RaceStatus {
    /// It holds on all its replications, or looks as if it will.
    Promising,
    /// It looks as if it fails, but not yet clearly.
    Doubtful,
    /// It can no longer hold within its budget, though it is not shown to fail.
    Futile,
    Out(PlanOutcome),
}

impl<'a> Race<'a> {
    /// Runs the first round.
    pub(super) fn start(
        candidates: Vec<Candidate<'a>>,
        tolerance: Tolerance,
        runner: &mut Runner,
    ) -> Result<Self> {
        let valid: Vec<usize> =
            (0..candidates.len()).filter(|index| candidates[*index].is_valid()).collect();
        let mut race = Self {
            statuses: vec![RaceStatus::Out(PlanOutcome::Invalid); candidates.len()],
            candidates,
            tolerance,
        };
        race.advance(&valid, first_round, runner)?;
        Ok(race)
    }

    /// Runs rounds until no point that might beat the leader has replications left, and returns the
    /// leader.
    pub(super) fn settle(&mut self, runner: &mut Runner) -> Result<Option<usize>> {
        loop {
            let leader = self.leader();
            let contenders: Vec<usize> =
                (0..self.candidates.len()).filter(|i| self.contends(*i, leader)).collect();
            if !contenders.is_empty() {
                self.advance(&contenders, |candidate| candidate.replications() * 2, runner)?;
            } else if let Some(index) = leader.is_none().then(|| self.futile_to_decide()).flatten()
            {
                self.complete(&[index], runner)?;
            } else {
                return Ok(leader);
            }
        }
    }

    /// Gives these points, whose indices rise, all their replications.
    pub(super) fn complete(&mut self, chosen: &[usize], runner: &mut Runner) -> Result<()> {
        self.advance(chosen, Candidate::budget, runner)
    }

    pub(super) fn drop_out(&mut self, index: usize, outcome: PlanOutcome) {
        self.statuses[index] = RaceStatus::Out(outcome);
    }

    /// The promising points other than `leader`, best first.
    pub(super) fn behind(&self, leader: usize) -> Vec<usize> {
        let excess = |index: usize| {
            self.candidates[index].excess_over(&self.candidates[leader], Confidence::REPORTED)
        };
        let others = self.promising().filter(|index| *index != leader);
        let mut ranked: Vec<(f64, usize)> =
            others.filter_map(|index| Some((excess(index)?.mean, index))).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        ranked.into_iter().map(|(_, index)| index).collect()
    }

    pub(super) fn nearest_miss(&self) -> Option<usize> {
        let valid =
            self.candidates.iter().enumerate().filter(|(_, candidate)| candidate.is_valid());
        valid
            .map(|(index, candidate)| (candidate.shortfall(), index))
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map(|best| best.1)
    }

    pub(super) fn outcomes(&self) -> Vec<PlanOutcome> {
        let outcome = |status: &RaceStatus| match status {
            RaceStatus::Out(outcome) => *outcome,
            RaceStatus::Futile => PlanOutcome::Undecided,
            RaceStatus::Promising | RaceStatus::Doubtful => PlanOutcome::Dearer,
        };
        self.statuses.iter().map(outcome).collect()
    }

    /// With no leader, it is left to tell whether every point fails.
    /// The likeliest not to goes first.
    fn futile_to_decide(&self) -> Option<usize> {
        if !self.tolerance.decides_all
            || self.statuses.contains(&RaceStatus::Out(PlanOutcome::Undecided))
        {
            return None;
        }
        let futile =
            (0..self.statuses.len()).filter(|index| self.statuses[*index] == RaceStatus::Futile);
        let scored = futile.map(|index| (self.candidates[index].shortfall(), index));
        scored.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, index)| index)
    }

    pub(super) fn is_promising(&self, index: usize) -> bool {
        self.statuses[index] == RaceStatus::Promising
    }

    fn promising(&self) -> impl Iterator<Item = usize> {
        (0..self.statuses.len()).filter(|index| self.is_promising(*index))
    }

    /// Points are compared on the replications that they share. Those with the most go first, so
    /// that a lucky start can take the lead for a round, but cannot decide between two points that
    /// are better known.
    fn leader(&self) -> Option<usize> {
        let mut order: Vec<usize> = self.promising().collect();
        order.sort_by_key(|index| Reverse(self.candidates[*index].replications()));
        order.into_iter().reduce(|leader, next| {
            let excess =
                self.candidates[next].excess_over(&self.candidates[leader], Confidence::STRICT);
            if excess.is_some_and(|excess| excess.mean < 0.0) { next } else { leader }
        })
    }

    fn contends(&self, index: usize, leader: Option<usize>) -> bool {
        let candidate = &self.candidates[index];
        if matches!(self.statuses[index], RaceStatus::Out(_) | RaceStatus::Futile)
            || candidate.replications() == candidate.budget()
        {
            return false;
        }
        let Some(leader) =
            leader.filter(|leader| *leader != index).map(|leader| &self.candidates[leader])
        else {
            return true;
        };
        let margin = self.tolerance.indifference
            * leader.objective().map_or(0.0, |objective| objective.mean);
        match candidate.excess_over(leader, self.tolerance.confidence) {
            Some(excess) => excess.mean < 0.0 || excess.low.is_none_or(|low| low < -margin),
            // One of the two has had no success yet.
            // That says little if successes are rare for both.
            None => {
                candidate.objective().is_some()
                    || candidate.replications() <= first_round(candidate)
            }
        }
    }

    fn advance(
        &mut self,
        chosen: &[usize],
        count: impl Fn(&Candidate<'a>) -> u32,
        runner: &mut Runner,
    ) -> Result<()> {
        let candidates = self
            .candidates
            .iter_mut()
            .enumerate()
            .filter(|(index, _)| chosen.binary_search(index).is_ok());
        let targets = candidates.map(|(_, candidate)| {
            let count = count(candidate).min(candidate.budget());
            (candidate, count)
        });
        Candidate::advance(targets.collect(), runner)?;
        for index in chosen {
            self.statuses[*index] = status(&self.candidates[*index], self.tolerance.confidence);
        }
        Ok(())
    }
}

fn first_round(candidate: &Candidate) -> u32 {
    (candidate.budget() / 20).clamp(3, 20)
}

fn status(candidate: &Candidate, confidence: Confidence) -> RaceStatus {
    if candidate.replications() == candidate.budget()
        || candidate.is_disqualified()
        || candidate.is_deterministic()
    {
        return match candidate.verdict() {
            Verdict::Holds => RaceStatus::Promising,
            Verdict::Undecided if candidate.may_be_confirmed() => RaceStatus::Promising,
            Verdict::Undecided => RaceStatus::Out(PlanOutcome::Undecided),
            Verdict::Fails => RaceStatus::Out(PlanOutcome::Fails),
        };
    }
    // A few replications of a count can agree by chance, so at first an interval of no width proves
    // nothing.
    let is_first_round = candidate.replications() <= first_round(candidate);
    let fails_clearly = |judged: Requirement| {
        judged.verdict == Verdict::Fails
            && !(is_first_round && judged.found.is_none_or(|found| found.low == found.high))
    };
    if candidate.requirements_as_seen(confidence).any(fails_clearly) {
        RaceStatus::Out(PlanOutcome::Fails)
    } else if candidate.evaluations.iter().any(PointEvaluation::clearly_leaves_work_undone) {
        RaceStatus::Out(PlanOutcome::Undecided)
    } else if !candidate.can_still_hold(candidate.budget()) {
        RaceStatus::Futile
    } else if candidate.is_promising() {
        RaceStatus::Promising
    } else {
        RaceStatus::Doubtful
    }
}
