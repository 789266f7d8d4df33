//! The best point that meets every requirement: a race, and then a check on fresh replications.

mod candidate;
mod obstacles;
mod path;
mod race;
mod screen;

use std::iter::once;

use super::design::with_stresses;
use super::selection::Role;
use super::statistics::Confidence;
use super::warnings::{Warnings, keys_without_effect};
use super::{Design, Plan, PlanOutcome, Runner, Selection, Setup, Study, StudyRequest, Verdict};
use crate::error::{Error, Place, Result, quoted};
use crate::note::{Code, Note};
use crate::units::counted;
use candidate::Candidate;
pub(crate) use path::follow;
use race::{Race, Tolerance};
pub(crate) use screen::{Screening, Standing, screen, survey};

const RUNNERS_UP: usize = 3;

/// The design of a plan:
/// each cell of the grid and at the end the base, each followed by its stresses.
pub(crate) fn design_plan(
    request: StudyRequest,
    base: &Selection,
    stresses: &[String],
    objective: &str,
) -> Result<Design> {
    let axes = request.varied.clone();
    let points = base.across(&axes).chain(once(Selection { role: Role::Base, ..base.clone() }));
    stresses.iter().try_for_each(|stress| base.with_variant(stress).source().map(drop))?;
    let design = design_points(request, points, stresses)?;
    design.find(objective).map_err(|error| error.at(Place::whole("--minimize")))?;
    refuse_idle_stress(&design)?;
    Ok(design)
}

/// The design of these points, each followed by its stresses.
pub(crate) fn design_points(
    request: StudyRequest,
    points: impl Iterator<Item = Selection>,
    stresses: &[String],
) -> Result<Design> {
    let group = |point: Selection| {
        let stressed: Vec<Selection> =
            stresses.iter().map(|stress| point.under_stress(stress)).collect();
        once(point).chain(stressed)
    };
    Design::new(request, points.flat_map(group))
}

/// A stress that changes no point would make a plan look safer than it is.
fn refuse_idle_stress(design: &Design) -> Result<()> {
    let text =
        |setup: &Setup| setup.source.as_ref()?.to_toml(&|path| path.display().to_string()).ok();
    let points = || with_stresses(&design.setups).filter(|group| group[0].role == Role::Point);
    for (arm, setup) in points().next().unwrap_or_default().iter().enumerate() {
        if let Role::Stress(variant) = &setup.role
            && points().all(|group| text(&group[0]) == text(&group[arm]))
        {
            let cause = format!("the stress {} changes nothing", quoted(variant));
            return Err(Error::new(cause)
                .help("--set and --vary apply after variants: let it set other keys than theirs"));
        }
    }
    Ok(())
}

pub(crate) fn plan(design: &Design, objective: &str, runner: &mut Runner) -> Result<Study> {
    let mut candidates = Candidate::all(design, objective);
    let base = candidates.pop().filter(Candidate::is_valid);
    let first_fresh = candidates.iter().map(Candidate::budget).max().unwrap_or(0);
    let spent = vec![0; candidates.len()];
    let mut search = PlanSearch {
        race: Race::start(candidates, Tolerance::OF_A_PLAN, runner)?,
        first_fresh,
        spent,
        rejected: Vec::new(),
    };
    let winner = search.find_winner(runner)?;
    let mut base = base.filter(|_| winner.is_some()).map(|base| base.restarted_at(first_fresh));
    if let (Some(base), Some((_, winner))) = (&mut base, &winner) {
        // The base is there to show the saving, which a long confirmation need not sharpen.
        let count = winner.replications().min(winner.budget());
        Candidate::advance(vec![(base, count)], runner)?;
        // But it is held to the same proof as the winner.
        if base.verdict() == Verdict::Undecided && base.may_be_confirmed() {
            Candidate::advance(vec![(base, winner.replications())], runner)?;
        }
    }
    Ok(search.into_study(design, objective, winner, base))
}

struct PlanSearch<'a> {
    race: Race<'a>,
    /// The first replication that the race does not use.
    first_fresh: u32,
    /// For each point, the replications spent besides those behind its figures.
    spent: Vec<u64>,
    /// The points that held in the race, and not afterwards.
    rejected: Vec<usize>,
}

impl<'a> PlanSearch<'a> {
    /// The winner's index, and its fresh replications.
    fn find_winner(&mut self, runner: &mut Runner) -> Result<Option<(usize, Candidate<'a>)>> {
        while let Some(leader) = self.settle(runner)? {
            let fresh = self.confirm(leader, runner)?;
            let outcome = match fresh.verdict() {
                Verdict::Holds => {
                    self.spent[leader] += if fresh.is_deterministic() { 0 } else { fresh.spent() };
                    return Ok(Some((leader, fresh)));
                }
                Verdict::Undecided => PlanOutcome::Undecided,
                Verdict::Fails => PlanOutcome::Unconfirmed,
            };
            // It is reported with the figures that it was rejected for.
            self.spent[leader] +=
                std::mem::replace(&mut self.race.candidates[leader], fresh).spent();
            self.race.drop_out(leader, outcome);
            self.rejected.push(leader);
        }
        Ok(None)
    }

    /// Settles the race, with full figures for the points that are shown beside the leader or in
    /// its stead.
    fn settle(&mut self, runner: &mut Runner) -> Result<Option<usize>> {
        // Full figures may put a point out and another in its place, which is worth following only
        // so far.
        for _ in 0..RUNNERS_UP {
            let mut shown = match self.race.settle(runner)? {
                Some(leader) => self.race.behind(leader),
                None => Vec::from_iter(
                    self.race.nearest_miss().filter(|index| !self.rejected.contains(index)),
                ),
            };
            shown.truncate(RUNNERS_UP);
            shown.sort_unstable();
            self.race.complete(&shown, runner)?;
        }
        self.race.settle(runner)
    }

    /// The leader won partly by its luck in the race, so it is judged again without those
    /// replications.
    fn confirm(&self, leader: usize, runner: &mut Runner) -> Result<Candidate<'a>> {
        let leader = &self.race.candidates[leader];
        if leader.is_deterministic() {
            return Ok(leader.clone());
        }
        let mut fresh = leader.restarted_at(self.first_fresh);
        fresh.decide(runner)?;
        Ok(fresh)
    }

    fn into_study(
        self,
        design: &Design,
        objective: &str,
        winner: Option<(usize, Candidate)>,
        base: Option<Candidate>,
    ) -> Study {
        let candidates = &self.race.candidates;
        let spent: Vec<u64> = candidates
            .iter()
            .zip(&self.spent)
            .map(|(candidate, more)| candidate.spent() + more)
            .collect();
        let mut plan = Plan {
            objective: objective.to_owned(),
            best: None,
            base: base.as_ref().map(|base| base.point(None)),
            saving: None,
            runners_up: Vec::new(),
            nearest_miss: None,
            obstacles: Vec::new(),
            outcomes: self.race.outcomes(),
            replications: spent.iter().sum::<u64>() + base.as_ref().map_or(0, Candidate::spent),
            spent,
        };
        if let Some((index, fresh)) = &winner {
            plan.outcomes[*index] = PlanOutcome::Best;
            let mut best = fresh.point(base.as_ref());
            let failures = fresh.evaluations[0].failures_that_shorten(objective);
            best.warnings.extend(failures.map(|why| {
                Note::new(
                    Code::ObjectiveHidesFailures,
                    format!("it has the lowest {objective}, but {why}"),
                )
            }));
            plan.best = Some(best);
            plan.saving = base.and_then(|base| base.excess_over(fresh, Confidence::REPORTED));
            let holds = |index: &usize| candidates[*index].verdict() == Verdict::Holds;
            plan.runners_up =
                self.race.behind(*index).into_iter().filter(holds).take(RUNNERS_UP).collect();
        } else {
            plan.nearest_miss = self.race.nearest_miss();
            let find =
                |index: usize| obstacles::find(candidates[index].setup(), &design.request.varied);
            plan.obstacles = plan.nearest_miss.map(find).unwrap_or_default();
        }
        let featured = winner
            .as_ref()
            .map(|(_, fresh)| fresh)
            .or(plan.nearest_miss.map(|index| &candidates[index]));
        let mut study = design.blank_study();
        study.warnings = self.warnings(featured, objective);
        let both_ran = |a: usize, b: usize| candidates[a].is_valid() && candidates[b].is_valid();
        let are_same = |a, b| both_ran(a, b).then(|| candidates[a].agrees_with(&candidates[b]));
        study.warnings.extend(keys_without_effect(&design.request.varied, are_same));
        study.points = candidates.iter().map(|candidate| candidate.point(None)).collect();
        study.shown.retain(|metric| metric != objective);
        study.shown.insert(0, objective.to_owned());
        Study { plan: Some(plan), ..study }
    }

    /// Most points are meant to be overloaded or wasteful, so only the featured one's warnings are
    /// told in full.
    fn warnings(&self, featured: Option<&Candidate>, objective: &str) -> Vec<Note> {
        let candidates = &self.race.candidates;
        let is_featured = |candidate: &Candidate| {
            featured.is_some_and(|it| std::ptr::eq(it.setup(), candidate.setup()))
        };
        let told = |candidate: &Candidate<'a>| {
            candidate.invalid_setup().or(is_featured(candidate).then(|| candidate.setup()))
        };
        let mut warnings =
            Warnings::about(&candidates.iter().filter_map(told).collect::<Vec<&Setup>>(), true);
        for evaluation in featured.iter().flat_map(|candidate| &candidate.evaluations) {
            warnings.add(evaluation, |_| true);
        }
        for evaluation in candidates.iter().flat_map(|candidate| &candidate.evaluations) {
            warnings.add(evaluation, |code| code == Code::Stopped);
        }
        let mut lines = warnings.into_lines();
        let valid = || candidates.iter().filter(|candidate| candidate.is_valid());
        if let count @ 1.. = valid().filter(|candidate| candidate.lacks_objective()).count() {
            lines.push(Note::new(
                Code::ObjectiveNull,
                format!("{objective} is null in replications of {count} points, which cannot win"),
            ));
        }
        let is_zero = |candidate: &Candidate| {
            candidate.objective().is_some_and(|objective| objective.mean == 0.0)
        };
        if valid().count() > 1 && valid().all(is_zero) {
            let cure = if objective.contains("cost") {
                "give the pools a `price`"
            } else {
                "choose another --minimize"
            };
            lines.push(Note::new(
                Code::ObjectiveZero,
                format!("{objective} is 0 at every point, so the first that holds wins: {cure}"),
            ));
        }
        let outcomes = self.race.outcomes();
        let undecided = candidates
            .iter()
            .zip(outcomes)
            .filter(|(_, outcome)| *outcome == PlanOutcome::Undecided);
        if let count @ 1.. =
            undecided.filter(|(candidate, _)| candidate.leaves_work_undone()).count()
        {
            let points = counted(count, "point");
            lines.push(Note::new(
                Code::WorkUndone,
                format!("{points} cannot win, being overloaded or cut short by the `horizon`"),
            ));
        }
        for name in self.rejected.iter().map(|index| &candidates[*index].setup().name) {
            lines.push(Note::new(
                Code::Unconfirmed,
                format!("{name} held in the race, but fresh replications did not confirm it"),
            ));
        }
        lines
    }
}
