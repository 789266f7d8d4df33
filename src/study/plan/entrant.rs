//! A point in a plan's race, with its stresses.

use std::sync::Arc;

use crate::error::Result;
use crate::study::runner::Job;
use crate::study::samples::{STOPPED, Samples};
use crate::study::selection::Role;
use crate::study::statistics::Confidence;
use crate::study::verdict::{judge, meets, miss};
use crate::study::{Column, Interval, Point, Requirement, Runner, Setup, Verdict};

pub(super) struct Entrant<'a> {
    /// The point itself, and then the point under each stress.
    pub(super) setups: &'a [Setup],
    /// The same replications of each of `setups`.
    pub(super) samples: Vec<Samples>,
    objective: &'a str,
}

impl<'a> Entrant<'a> {
    /// Its replications will be numbered from `first`.
    pub(super) fn new(setups: &'a [Setup], layouts: &[Arc<[Column]>], objective: &'a str, first: u32) -> Self {
        let samples = setups.iter().map(|setup| Samples::new(layouts[setup.layout].clone(), first)).collect();
        Self { setups, samples, objective }
    }

    /// The same point with no replications yet, to be numbered from `first`.
    pub(super) fn afresh(&self, first: u32) -> Self {
        let samples = self.samples.iter().map(|samples| Samples::new(samples.columns.clone(), first)).collect();
        Self { samples, ..*self }
    }

    /// Brings each entrant up to the count of replications beside it.
    pub(super) fn advance(mut entrants: Vec<(&mut Self, u32)>, runner: &mut Runner) -> Result<()> {
        let (mut jobs, mut targets) = (Vec::new(), Vec::new());
        for (entrant, count) in &mut entrants {
            for (setup, samples) in entrant.setups.iter().zip(&mut entrant.samples) {
                jobs.push(Job { setup, numbers: samples.first + samples.len..samples.first + *count });
                targets.push(samples);
            }
        }
        runner.run(jobs, |job, replication| targets[job].push(replication))
    }

    pub(super) fn is_valid(&self) -> bool {
        self.setups.iter().all(|setup| setup.error.is_none())
    }

    pub(super) fn replications(&self) -> u32 {
        self.samples[0].len
    }

    /// Its replications, and those of its stresses.
    pub(super) fn spent(&self) -> u64 {
        self.samples.iter().map(|samples| u64::from(samples.len)).sum()
    }

    /// The replications that a sweep would give it.
    pub(super) fn allowance(&self) -> u32 {
        self.setups[0].replications
    }

    pub(super) fn objective(&self) -> Option<Interval> {
        self.samples[0].interval(self.samples[0].column(self.objective)?, Confidence::REPORTED)
    }

    /// How much higher its objective is than `other`'s, on the replications that both have had.
    pub(super) fn excess_over(&self, other: &Self, confidence: Confidence) -> Option<Interval> {
        self.samples[0].delta(&other.samples[0], self.objective, confidence)
    }

    /// Whether no more replications could make it fit to win: one was stopped, or left the objective null.
    pub(super) fn is_disqualified(&self) -> bool {
        let own = &self.samples[0];
        own.column(self.objective).is_none_or(|column| own.nulls(column) > 0)
            || self.samples.iter().any(|samples| samples.troubles.contains_key(STOPPED))
    }

    /// Whether the objective is null in any replication so far, or for a ratio in all of them.
    pub(super) fn lacks_objective(&self) -> bool {
        let own = &self.samples[0];
        self.objective().is_none() || own.column(self.objective).is_some_and(|column| own.nulls(column) > 0)
    }

    pub(super) fn requirements(&self, confidence: Confidence) -> Vec<Requirement> {
        let arms = self.setups.iter().zip(&self.samples);
        arms.flat_map(|(setup, samples)| setup.conditions.iter().map(move |own| judge(own, samples, confidence)))
            .collect()
    }

    /// The verdict on all that is asked of a winner.
    pub(super) fn verdict(&self) -> Verdict {
        if self.is_disqualified() || self.objective().is_none() {
            return Verdict::Fails;
        }
        let verdicts = self.requirements(Confidence::REPORTED).into_iter().map(|requirement| requirement.verdict);
        verdicts.max().unwrap_or(Verdict::Holds)
    }

    /// Whether its figures so far are all on the right side, however unsure they are.
    pub(super) fn is_promising(&self) -> bool {
        let is_met = |judged: &Requirement| judged.found.is_some_and(|found| meets(&judged.condition, found.mean));
        self.objective().is_some() && self.requirements(Confidence::REPORTED).iter().all(is_met)
    }

    /// Its widest miss of a requirement, as a share of the value required.
    pub(super) fn shortfall(&self) -> f64 {
        let shortfall = |Requirement { condition, found, verdict, .. }: Requirement| {
            let miss = miss(&condition, found.map_or(f64::NAN, |found| found.mean));
            match verdict {
                // Its figure looks fine only because the worst replications have none.
                Verdict::Fails if miss < 0.0 => f64::MAX,
                _ if condition.value == 0.0 => miss,
                _ => miss / condition.value,
            }
        };
        let widest = self.requirements(Confidence::REPORTED).into_iter().map(shortfall).fold(f64::MIN, f64::max);
        if self.is_disqualified() { widest.max(f64::MAX) } else { widest }
    }

    pub(super) fn point(&self, base: Option<&Self>) -> Point {
        if let Some(error) = self.setups.iter().find_map(|setup| setup.error.clone()) {
            return Point { error: Some(error), ..Point::blank(&self.setups[0]) };
        }
        let stresses = self.setups.iter().zip(&self.samples).filter_map(|(setup, samples)| match &setup.role {
            Role::Stress(variant) => Some(Point { name: variant.clone(), ..Point::new(setup, samples, None) }),
            _ => None,
        });
        let own = Point::new(&self.setups[0], &self.samples[0], base.map(|base| &base.samples[0]));
        Point { stresses: stresses.collect(), ..own }
    }
}
