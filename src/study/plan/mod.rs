//! The best point that meets every requirement: a race, and then a check on fresh replications.

mod entrant;
mod obstacles;
mod race;

use std::iter::once;

use super::design::with_stresses;
use super::samples::STOPPED;
use super::selection::Role;
use super::statistics::Confidence;
use super::warnings::Warnings;
use super::{Design, Fate, Plan, Request, Runner, Selection, Setup, Study, Verdict};
use crate::error::{Error, Place, Result, quoted};
use entrant::Entrant;
use race::Race;

const RUNNERS_UP: usize = 3;
/// A confirmation that is too close to call is doubled, up to this many times a point's replications.
const LONGEST_CONFIRMATION: u32 = 16;

/// The design of a plan: each cell of the grid and at the end the base, each followed by its stresses.
pub(crate) fn design_plan(request: Request, base: &Selection, stresses: &[String], objective: &str) -> Result<Design> {
    let axes = request.varied.clone();
    for stress in stresses {
        base.with_variant(stress).source()?;
    }
    let arms = |point: Selection| {
        let stressed: Vec<Selection> = stresses.iter().map(|stress| point.under_stress(stress)).collect();
        once(point).chain(stressed)
    };
    let points = base.across(&axes).chain(once(Selection { role: Role::Base, ..base.clone() }));
    let design = Design::new(request, points.flat_map(arms))?;
    design.find(objective).map_err(|error| error.at(Place::whole("--minimize")))?;
    refuse_idle_stress(&design)?;
    Ok(design)
}

/// A stress that changes no point would make a plan look safer than it is.
fn refuse_idle_stress(design: &Design) -> Result<()> {
    let text = |setup: &Setup| setup.source.as_ref()?.to_toml(&|path| path.display().to_string()).ok();
    let points = || with_stresses(&design.setups).filter(|arms| arms[0].role == Role::Point);
    for (arm, setup) in points().next().unwrap_or_default().iter().enumerate() {
        if let Role::Stress(variant) = &setup.role
            && points().all(|arms| text(&arms[0]) == text(&arms[arm]))
        {
            let cause = format!("the stress {} changes nothing", quoted(variant));
            return Err(
                Error::new(cause).help("--set and --vary apply after variants: let it set other keys than theirs")
            );
        }
    }
    Ok(())
}

pub(crate) fn plan(design: &Design, objective: &str, runner: &mut Runner) -> Result<Study> {
    let layouts = design.shared_layouts();
    let mut entrants: Vec<Entrant> =
        with_stresses(&design.setups).map(|setups| Entrant::new(setups, &layouts, objective, 0)).collect();
    let base = entrants.pop().filter(Entrant::is_valid);
    let first_fresh = entrants.iter().map(Entrant::allowance).max().unwrap_or(0);
    let spent = vec![0; entrants.len()];
    let mut search = Search { race: Race::start(entrants, runner)?, first_fresh, spent, rejected: Vec::new() };
    let winner = search.find_winner(runner)?;
    let mut base = base.filter(|_| winner.is_some()).map(|base| base.afresh(first_fresh));
    if let (Some(base), Some((_, winner))) = (&mut base, &winner) {
        // The base is there to show the saving, which a long confirmation need not sharpen.
        let count = winner.replications().min(winner.allowance());
        Entrant::advance(vec![(base, count)], runner)?;
    }
    Ok(search.into_study(design, objective, winner, base))
}

struct Search<'a> {
    race: Race<'a>,
    /// The first replication that the race does not use.
    first_fresh: u32,
    /// For each point, the replications spent besides those behind its figures.
    spent: Vec<u64>,
    /// The points that held in the race, and not afterwards.
    rejected: Vec<usize>,
}

impl<'a> Search<'a> {
    /// The winner's index, and its fresh replications.
    fn find_winner(&mut self, runner: &mut Runner) -> Result<Option<(usize, Entrant<'a>)>> {
        while let Some(leader) = self.settle(runner)? {
            let fresh = self.confirm(leader, runner)?;
            let fate = match fresh.verdict() {
                Verdict::Holds => {
                    self.spent[leader] += fresh.spent();
                    return Ok(Some((leader, fresh)));
                }
                Verdict::Undecided => Fate::Undecided,
                Verdict::Fails => Fate::Unconfirmed,
            };
            // It is reported with the figures that it was rejected for.
            self.spent[leader] += std::mem::replace(&mut self.race.entrants[leader], fresh).spent();
            self.race.drop_out(leader, fate);
            self.rejected.push(leader);
        }
        Ok(None)
    }

    /// Settles the race, with full figures for the points that are shown beside the leader or in its stead.
    fn settle(&mut self, runner: &mut Runner) -> Result<Option<usize>> {
        // Full figures may put a point out and another in its place, which is worth following only so far.
        for _ in 0..RUNNERS_UP {
            let mut shown = match self.race.settle(runner)? {
                Some(leader) => self.race.behind(leader),
                None => Vec::from_iter(self.race.nearest_miss().filter(|index| !self.rejected.contains(index))),
            };
            shown.truncate(RUNNERS_UP);
            shown.sort_unstable();
            self.race.complete(&shown, runner)?;
        }
        self.race.settle(runner)
    }

    /// The leader won partly by its luck in the race, so it is judged again without those replications.
    fn confirm(&self, leader: usize, runner: &mut Runner) -> Result<Entrant<'a>> {
        let mut fresh = self.race.entrants[leader].afresh(self.first_fresh);
        let (mut count, most) = (fresh.allowance(), fresh.allowance() * LONGEST_CONFIRMATION);
        loop {
            Entrant::advance(vec![(&mut fresh, count)], runner)?;
            if fresh.verdict() != Verdict::Undecided || count >= most {
                return Ok(fresh);
            }
            count *= 2;
        }
    }

    fn into_study(
        self,
        design: &Design,
        objective: &str,
        winner: Option<(usize, Entrant)>,
        base: Option<Entrant>,
    ) -> Study {
        let entrants = &self.race.entrants;
        let spent: Vec<u64> = entrants.iter().zip(&self.spent).map(|(entrant, more)| entrant.spent() + more).collect();
        let mut plan = Plan {
            objective: objective.to_owned(),
            best: None,
            base: base.as_ref().map(|base| base.point(None)),
            saving: None,
            runners_up: Vec::new(),
            nearest_miss: None,
            obstacles: Vec::new(),
            fates: self.race.fates(),
            replications: spent.iter().sum::<u64>() + base.as_ref().map_or(0, Entrant::spent),
            spent,
        };
        if let Some((index, fresh)) = &winner {
            plan.fates[*index] = Fate::Best;
            plan.best = Some(fresh.point(base.as_ref()));
            plan.saving = base.and_then(|base| base.excess_over(fresh, Confidence::REPORTED));
            let holds = |index: &usize| entrants[*index].verdict() == Verdict::Holds;
            plan.runners_up = self.race.behind(*index).into_iter().filter(holds).take(RUNNERS_UP).collect();
        } else {
            plan.nearest_miss = self.race.nearest_miss();
            let find = |index: usize| obstacles::find(&entrants[index].setups[0], &design.request.varied);
            plan.obstacles = plan.nearest_miss.map(find).unwrap_or_default();
        }
        let featured = winner.as_ref().map(|(_, fresh)| fresh).or(plan.nearest_miss.map(|index| &entrants[index]));
        let mut study = design.blank_study();
        study.warnings = self.warnings(featured, objective);
        study.points = entrants.iter().map(|entrant| entrant.point(None)).collect();
        study.shown.retain(|metric| metric != objective);
        study.shown.insert(0, objective.to_owned());
        Study { plan: Some(plan), ..study }
    }

    /// Most points are meant to be overloaded or wasteful, so only the featured one's warnings are told in full.
    fn warnings(&self, featured: Option<&Entrant>, objective: &str) -> Vec<String> {
        let entrants = &self.race.entrants;
        let is_invalid = |setup: &&Setup| setup.error.is_some();
        let is_featured = |entrant: &Entrant| featured.is_some_and(|own| std::ptr::eq(own.setups, entrant.setups));
        let told = |entrant: &Entrant<'a>| {
            entrant.setups.iter().find(is_invalid).or(is_featured(entrant).then_some(&entrant.setups[0]))
        };
        let mut warnings = Warnings::about(&entrants.iter().filter_map(told).collect::<Vec<_>>(), true);
        for (entrant, in_full) in featured.map(|own| (own, true)).into_iter().chain(entrants.iter().map(|e| (e, false)))
        {
            for (setup, samples) in entrant.setups.iter().zip(&entrant.samples) {
                warnings.add(setup, samples, |topic| in_full || topic == STOPPED);
            }
        }
        let mut lines = warnings.into_lines();
        let lacks_objective = entrants.iter().filter(|entrant| entrant.is_valid() && entrant.lacks_objective()).count();
        if lacks_objective > 0 {
            lines.push(format!("{objective} is null in replications of {lacks_objective} points, which cannot win"));
        }
        for name in self.rejected.iter().map(|index| &entrants[*index].setups[0].name) {
            lines.push(format!("{name} held in the race, but fresh replications did not confirm it"));
        }
        lines
    }
}
