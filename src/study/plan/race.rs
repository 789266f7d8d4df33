//! Finds the best point that holds, spending replications only where they can change the answer.
//!
//! Every point gets a few replications. After that the leader, and each point that might still beat it, has its
//! count doubled round by round. A point that is clearly dearer only waits: it is back in if the leader falls.

use std::cmp::Reverse;

use super::entrant::Entrant;
use crate::error::Result;
use crate::study::statistics::Confidence;
use crate::study::{Fate, Requirement, Runner, Verdict};

/// A point that looks no better than the leader, and surely is not by this share, is not worth telling from it.
const INDIFFERENCE: f64 = 0.001;

pub(super) struct Race<'a> {
    pub(super) entrants: Vec<Entrant<'a>>,
    standings: Vec<Standing>,
}

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    /// It holds on all its replications, or looks as if it will.
    Promising,
    /// It looks as if it fails, but not yet clearly.
    Doubtful,
    Out(Fate),
}

impl<'a> Race<'a> {
    /// Runs the first round.
    pub(super) fn start(entrants: Vec<Entrant<'a>>, runner: &mut Runner) -> Result<Self> {
        let valid: Vec<usize> = (0..entrants.len()).filter(|index| entrants[*index].is_valid()).collect();
        let mut race = Self { standings: vec![Standing::Out(Fate::Invalid); entrants.len()], entrants };
        race.advance(&valid, first_round, runner)?;
        Ok(race)
    }

    /// Runs rounds until no point that might beat the leader has replications left, and returns the leader.
    pub(super) fn settle(&mut self, runner: &mut Runner) -> Result<Option<usize>> {
        loop {
            let leader = self.leader();
            let contenders: Vec<usize> = (0..self.entrants.len()).filter(|i| self.contends(*i, leader)).collect();
            if contenders.is_empty() {
                return Ok(leader);
            }
            self.advance(&contenders, |entrant| entrant.replications() * 2, runner)?;
        }
    }

    /// Gives these points, whose indices rise, all their replications.
    pub(super) fn complete(&mut self, chosen: &[usize], runner: &mut Runner) -> Result<()> {
        self.advance(chosen, Entrant::allowance, runner)
    }

    pub(super) fn drop_out(&mut self, index: usize, fate: Fate) {
        self.standings[index] = Standing::Out(fate);
    }

    /// The promising points other than `leader`, best first.
    pub(super) fn behind(&self, leader: usize) -> Vec<usize> {
        let excess = |index: usize| self.entrants[index].excess_over(&self.entrants[leader], Confidence::REPORTED);
        let others = self.promising().filter(|index| *index != leader);
        let mut ranked: Vec<(f64, usize)> = others.filter_map(|index| Some((excess(index)?.mean, index))).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        ranked.into_iter().map(|(_, index)| index).collect()
    }

    pub(super) fn nearest_miss(&self) -> Option<usize> {
        let valid = self.entrants.iter().enumerate().filter(|(_, entrant)| entrant.is_valid());
        valid.map(|(index, entrant)| (entrant.shortfall(), index)).min_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
    }

    pub(super) fn fates(&self) -> Vec<Fate> {
        let fate = |standing: &Standing| if let Standing::Out(fate) = standing { *fate } else { Fate::Dearer };
        self.standings.iter().map(fate).collect()
    }

    fn promising(&self) -> impl Iterator<Item = usize> {
        (0..self.standings.len()).filter(|index| self.standings[*index] == Standing::Promising)
    }

    /// Points are compared on the replications that they share. Those with the most go first, so that a lucky
    /// start can take the lead for a round, but cannot decide between two points that are better known.
    fn leader(&self) -> Option<usize> {
        let mut order: Vec<usize> = self.promising().collect();
        order.sort_by_key(|index| Reverse(self.entrants[*index].replications()));
        order.into_iter().reduce(|leader, next| {
            let excess = self.entrants[next].excess_over(&self.entrants[leader], Confidence::STRICT);
            if excess.is_some_and(|excess| excess.mean < 0.0) { next } else { leader }
        })
    }

    fn contends(&self, index: usize, leader: Option<usize>) -> bool {
        let entrant = &self.entrants[index];
        if matches!(self.standings[index], Standing::Out(_)) || entrant.replications() == entrant.allowance() {
            return false;
        }
        let Some(leader) = leader.filter(|leader| *leader != index).map(|leader| &self.entrants[leader]) else {
            return true;
        };
        let margin = INDIFFERENCE * leader.objective().map_or(0.0, |objective| objective.mean);
        match entrant.excess_over(leader, Confidence::STRICT) {
            Some(excess) => excess.mean < 0.0 || excess.low.is_none_or(|low| low < -margin),
            // One of the two has had no success yet. That says little if successes are rare for both.
            None => entrant.objective().is_some() || entrant.replications() <= first_round(entrant),
        }
    }

    fn advance(&mut self, chosen: &[usize], count: impl Fn(&Entrant<'a>) -> u32, runner: &mut Runner) -> Result<()> {
        let entrants = self.entrants.iter_mut().enumerate().filter(|(index, _)| chosen.binary_search(index).is_ok());
        let targets = entrants.map(|(_, entrant)| {
            let count = count(entrant).min(entrant.allowance());
            (entrant, count)
        });
        Entrant::advance(targets.collect(), runner)?;
        for index in chosen {
            self.standings[*index] = standing(&self.entrants[*index]);
        }
        Ok(())
    }
}

fn first_round(entrant: &Entrant) -> u32 {
    (entrant.allowance() / 20).clamp(3, 20)
}

fn standing(entrant: &Entrant) -> Standing {
    if entrant.replications() == entrant.allowance() || entrant.is_disqualified() {
        return match entrant.verdict() {
            Verdict::Holds => Standing::Promising,
            Verdict::Undecided => Standing::Out(Fate::Undecided),
            Verdict::Fails => Standing::Out(Fate::Fails),
        };
    }
    // A few replications of a count can agree by chance, so at first an interval of no width proves nothing.
    let is_first_round = entrant.replications() <= first_round(entrant);
    let fails_clearly = |judged: &Requirement| {
        judged.verdict == Verdict::Fails
            && !(is_first_round && judged.found.is_none_or(|found| found.low == found.high))
    };
    if entrant.requirements(Confidence::STRICT).iter().any(fails_clearly) {
        Standing::Out(Fate::Fails)
    } else if entrant.is_promising() {
        Standing::Promising
    } else {
        Standing::Doubtful
    }
}
