//! Walks from today's set-up to the cheapest that meets the target, a choice at a time.

use super::change::Change;
use super::document::Document;
use super::options::{Choice, choices, starts};
use super::setup::SetUp;
use super::trials::{OBJECTIVE, Trials};
use super::words::describe;
use super::{Alternative, Verdict};
use crate::error::Result;
use crate::study::{Screening, Standing};

/// A change that saves a smaller share of the cost is not worth a team's trouble.
const WORTHWHILE: f64 = 0.01;
/// While the target is missed, a change must close at least this share of the gap.
const CLOSER: f64 = 0.05;
/// How often the search goes over every choice, and how many steps it takes along one.
const MOST_PASSES: usize = 4;
const MOST_STEPS: usize = 6;

pub(super) struct Search {
    pub(super) best: SetUp,
    /// Whether `best` meets the target, as far as the race shows.
    pub(super) holds: bool,
    /// A choice that it does not try.
    fixed: Option<Choice>,
    /// The set-ups that held and were beaten, the latest last.
    earlier: Vec<SetUp>,
    /// Those that fresh replications did not confirm.
    rejected: Vec<Document>,
    /// Each choice that has been raced, with the set-up that came out of it and its nearest rival.
    raced: Vec<(Choice, Document, Option<Alternative>)>,
}

impl Search {
    /// Searches from each group of starts by itself, as a pool that scales is tuned otherwise than
    /// one that does not.
    pub(super) fn run(trials: &Trials) -> Result<Self> {
        let mut groups = starts(trials.today);
        groups.iter_mut().for_each(|group| group.retain(|setup| trials.is_valid(setup)));
        groups.retain(|group| !group.is_empty());
        let share = trials.effort.search / groups.len() as u64;
        let mut searches = Vec::new();
        for group in groups {
            let search = Self::from(trials, group, None, share)?;
            // Spot may hold only with other changes that pay for nothing else, such as more nodes.
            let on_spot = search.best.with(trials.today, Change::Spot);
            if on_spot.changes().len() > search.best.changes().len() && trials.is_valid(&on_spot) {
                searches.push(Self::from(
                    trials,
                    vec![on_spot],
                    Some(Choice::Purchase),
                    share / 2,
                )?);
            }
            searches.push(search);
        }
        searches.sort_by_key(|search| (!search.holds, search.best.changes().len()));
        let mut searches = searches.into_iter();
        let simplest = searches.next().expect("today's set-up is valid");
        searches.try_fold(simplest, |simpler, other| simpler.or(other, trials))
    }

    /// From the best of `starts`, in about so many `replications`, leaving the `fixed` choice
    /// alone.
    fn from(
        trials: &Trials,
        starts: Vec<SetUp>,
        fixed: Option<Choice>,
        replications: u64,
    ) -> Result<Self> {
        let best = starts[0].clone();
        let mut search = Self {
            best,
            holds: false,
            fixed,
            earlier: Vec::new(),
            rejected: Vec::new(),
            raced: Vec::new(),
        };
        let began = trials.spent();
        search.challenge(trials, starts)?;
        search.descend(trials, began, replications)?;
        search.simplify(trials)?;
        Ok(search)
    }

    /// This search, unless the other has done clearly better.
    fn or(mut self, mut other: Self, trials: &Trials) -> Result<Self> {
        if self.best.document() == other.best.document() {
            return Ok(self);
        }
        let Screening { standings, .. } = trials.race(&[self.best.clone(), other.best.clone()])?;
        let [own, others] = [&standings[0], &standings[1]];
        let is_better = if self.holds {
            other.holds && is_clearly_cheaper(others, own)
        } else {
            others.shortfall < own.shortfall
        };
        let is_told = self.best.changes().iter().any(Change::is_elastic)
            || self.raced.iter().any(|it| it.0 == Choice::Scaling);
        if is_better {
            std::mem::swap(&mut self, &mut other);
        } else if let Some(change) =
            other.best.changes().iter().find(|change| change.is_elastic() && !is_told)
        {
            let alternative =
                summarise(describe(change, trials.today, other.best.document()), others, own);
            self.raced.push((Choice::Scaling, other.best.document().clone(), alternative));
            // Some choices exist only on nodes that scale.
            for (choice, document, alternative) in other.raced {
                if !self.raced.iter().any(|(own, _, told)| *own == choice && told.is_some()) {
                    let there = |it: Alternative| Alternative {
                        change: format!("With that: {}", it.change),
                        ..it
                    };
                    self.raced.push((choice, document, alternative.map(there)));
                }
            }
        }
        self.earlier.extend(other.holds.then_some(other.best));
        Ok(self)
    }

    /// Goes on without the best set-up:
    /// from its neighbours if `may_search`, and else from the one that it beat.
    pub(super) fn reject(&mut self, trials: &Trials, may_search: bool) -> Result<()> {
        self.rejected.push(self.best.document().clone());
        self.holds = false;
        if may_search {
            self.raced.clear();
            self.descend(trials, trials.spent(), trials.effort.search / 4)?;
        }
        while !self.holds {
            let Some(earlier) = self.earlier.pop() else { break };
            self.holds = !self.rejected.contains(earlier.document());
            self.best = earlier;
        }
        Ok(())
    }

    /// What was tried for each choice that stays as it is today.
    pub(super) fn passed_over(&self) -> Vec<Alternative> {
        self.raced.iter().filter_map(|(_, _, alternative)| alternative.clone()).collect()
    }

    fn descend(&mut self, trials: &Trials, began: u64, replications: u64) -> Result<()> {
        for _ in 0..MOST_PASSES {
            let before = self.best.document().clone();
            for choice in choices(&self.best, self.holds) {
                for _ in 0..if choice.is_stepwise() { MOST_STEPS } else { 1 } {
                    // Finding a set-up that holds at all is worth more than the usual effort.
                    if trials.spent() - began
                        >= if self.holds { replications } else { 2 * replications }
                    {
                        return Ok(());
                    }
                    if !self.decide(trials, &choice)? {
                        break;
                    }
                }
            }
            if *self.best.document() == before {
                break;
            }
        }
        Ok(())
    }

    /// Races the other values of one choice, and tells whether one was taken.
    fn decide(&mut self, trials: &Trials, choice: &Choice) -> Result<bool> {
        let is_settled = |(own, document, _): &(Choice, Document, _)| {
            own == choice && document == self.best.document()
        };
        if self.fixed.as_ref() == Some(choice) || self.raced.iter().any(is_settled) {
            return Ok(false);
        }
        let alternatives = choice.alternatives(trials.today, &self.best);
        let Some((setups, screening)) = self.race(trials, alternatives.into_iter())? else {
            return Ok(false);
        };
        let before = self.best.clone();
        let has_moved = self.take_winner(&setups, &screening);
        let is_told = !has_moved && choice.is_of_interest();
        let is_new = |setup: &SetUp| setup.changes().len() > before.changes().len();
        let rivals =
            setups.iter().zip(&screening.standings).filter(|(setup, _)| is_new(setup) && is_told);
        let nearest = rivals
            .min_by(|a, b| rank(a.1).partial_cmp(&rank(b.1)).unwrap_or(std::cmp::Ordering::Equal));
        let alternative = nearest.and_then(|(setup, standing)| {
            let change =
                setup.changes().iter().find(|change| !before.changes().contains(change))?;
            summarise(
                describe(change, trials.today, setup.document()),
                standing,
                &screening.standings[0],
            )
        });
        self.raced.retain(|(own, ..)| own != choice);
        self.raced.push((choice.clone(), before.document().clone(), alternative));
        Ok(has_moved)
    }

    fn challenge(&mut self, trials: &Trials, rivals: Vec<SetUp>) -> Result<()> {
        let alone = || {
            trials.race(std::slice::from_ref(&self.best)).map(|it| (vec![self.best.clone()], it))
        };
        let (setups, screening) = self.race(trials, rivals.into_iter())?.map_or_else(alone, Ok)?;
        if screening.standings[0].is_promising {
            self.holds = true;
        }
        self.take_winner(&setups, &screening);
        Ok(())
    }

    /// The best set-up and then those of `rivals` that are new and can run, with their race.
    /// None if there are none.
    fn race(
        &self,
        trials: &Trials,
        rivals: impl Iterator<Item = SetUp>,
    ) -> Result<Option<(Vec<SetUp>, Screening)>> {
        let mut setups = vec![self.best.clone()];
        for rival in rivals.filter(|rival| !self.rejected.contains(rival.document())) {
            if setups.iter().all(|known| known.document() != rival.document())
                && trials.is_valid(&rival)
            {
                setups.push(rival);
            }
        }
        if setups.len() == 1 {
            return Ok(None);
        }
        let screening = trials.race(&setups)?;
        Ok(Some((setups, screening)))
    }

    /// Moves to the race's leader if that is clearly cheaper, or with no leader to a set-up that
    /// misses by less.
    fn take_winner(
        &mut self,
        setups: &[SetUp],
        Screening { leader, standings }: &Screening,
    ) -> bool {
        let is_rejected = self.rejected.contains(self.best.document());
        let rivals = || (1..setups.len()).map(|index| (index, &standings[index]));
        let winner = match *leader {
            Some(index) if self.holds => {
                Some(index).filter(|index| is_clearly_cheaper(&standings[*index], &standings[0]))
            }
            // The rejected one leads by its luck, so the others' figures are only rough.
            // One with more room will do.
            Some(0) if is_rejected => {
                let safer = rivals().filter(|(_, it)| {
                    it.is_promising && it.margin > standings[0].margin + WORTHWHILE
                });
                safer.min_by(|a, b| rank(a.1).1.total_cmp(&rank(b.1).1)).map(|(index, _)| index)
            }
            Some(index) => Some(index),
            None if self.holds => None,
            None => {
                let closer = rivals()
                    .filter(|(_, it)| it.shortfall < (1.0 - CLOSER) * standings[0].shortfall);
                closer
                    .min_by(|a, b| a.1.shortfall.total_cmp(&b.1.shortfall))
                    .map(|(index, _)| index)
            }
        };
        let Some(index) = winner else { return false };
        let beaten = std::mem::replace(&mut self.best, setups[index].clone());
        if self.holds {
            self.earlier.push(beaten);
        }
        self.holds = leader.is_some();
        index > 0
    }

    /// Takes back each change that the others have made needless, and lowers a cap that was raised
    /// for nothing.
    fn simplify(&mut self, trials: &Trials) -> Result<()> {
        for change in self.best.changes().to_vec().into_iter().rev() {
            let mut simpler = vec![self.best.without(trials.today, &change)];
            if let Change::Size { percent: raised @ 101.. } = change {
                let lower = [2, 3]
                    .map(|quarters| raised * quarters / 4)
                    .into_iter()
                    .filter(|percent| *percent > 100);
                simpler.extend(
                    lower.map(|percent| self.best.with(trials.today, Change::Size { percent })),
                );
            }
            for setup in simpler {
                if !self.holds
                    || setup.document() == self.best.document()
                    || !trials.is_valid(&setup)
                {
                    continue;
                }
                let Screening { standings, .. } =
                    trials.race(&[setup.clone(), self.best.clone()])?;
                let is_no_dearer =
                    standings[0].is_promising && !is_clearly_cheaper(&standings[1], &standings[0]);
                if is_no_dearer && trials.race(std::slice::from_ref(&setup))?.leader.is_some() {
                    self.earlier.push(std::mem::replace(&mut self.best, setup));
                    break;
                }
            }
        }
        Ok(())
    }
}

/// `first` is the first of the race, which excesses are from.
fn is_clearly_cheaper(standing: &Standing, first: &Standing) -> bool {
    let least = WORTHWHILE * first.mean(OBJECTIVE).unwrap_or(0.0);
    standing
        .excess
        .is_some_and(|excess| excess.mean < -least && excess.high.is_none_or(|high| high < 0.0))
}

/// Those that hold come first, and then the cheapest.
fn rank(standing: &Standing) -> (bool, f64) {
    (!standing.is_promising, standing.excess.map_or(f64::INFINITY, |excess| excess.mean))
}

fn summarise(change: String, standing: &Standing, best: &Standing) -> Option<Alternative> {
    Some(Alternative {
        change,
        extra_cost: standing.excess?.mean / best.mean(OBJECTIVE).filter(|cost| *cost > 0.0)?,
        verdict: match (&standing.missed, standing.is_promising) {
            (Some(_), _) => Verdict::Fails,
            (None, true) => Verdict::Holds,
            (None, false) => Verdict::Undecided,
        },
        evicted: standing
            .mean("lost_evicted")
            .filter(|_| best.mean("lost_evicted") == Some(0.0))
            .unwrap_or(0.0),
    })
}
