//! The figures of a path of changes: where it starts, each point on the way, and its end.

use super::candidate::Candidate;
use crate::error::Result;
use crate::study::statistics::Confidence;
use crate::study::warnings::Warnings;
use crate::study::{Design, Interval, Plan, PlanOutcome, Runner, Study, Verdict};

/// Runs the points of `design`, of which the first is the base and the last is put forward as the
/// best.
///
/// Also gives, for each point after the first, what it saves on the one before.
pub(crate) fn follow(
    design: &Design,
    objective: &str,
    runner: &mut Runner,
) -> Result<(Study, Vec<Option<Interval>>)> {
    let mut candidates = Candidate::all(design, objective);
    Candidate::complete(&mut candidates, runner)?;
    let end = candidates.len() - 1;
    candidates[end].decide(runner)?;
    let count = candidates[end].replications();
    Candidate::advance(vec![(&mut candidates[0], count)], runner)?;

    let base = &candidates[0];
    let last = &candidates[end];
    let holds = last.verdict() == Verdict::Holds;
    let outcome = |(index, candidate): (usize, &Candidate)| match candidate.verdict() {
        Verdict::Holds if index == end => PlanOutcome::Best,
        Verdict::Holds => PlanOutcome::Dearer,
        Verdict::Undecided => PlanOutcome::Undecided,
        Verdict::Fails => PlanOutcome::Fails,
    };
    let spent: Vec<u64> = candidates.iter().map(Candidate::spent).collect();
    let plan = Plan {
        objective: objective.to_owned(),
        best: holds.then(|| last.point(Some(base))),
        base: Some(base.point(None)),
        saving: base.excess_over(last, Confidence::REPORTED).filter(|_| holds),
        runners_up: Vec::new(),
        nearest_miss: (!holds).then_some(end),
        obstacles: if holds { Vec::new() } else { super::obstacles::find(last.setup(), &[]) },
        outcomes: candidates.iter().enumerate().map(outcome).collect(),
        replications: spent.iter().sum(),
        spent,
    };
    let mut warnings = Warnings::about(&[last.setup()], false);
    last.evaluations.iter().for_each(|evaluation| warnings.add(evaluation, |_| true));
    let points = candidates
        .iter()
        .enumerate()
        .map(|(index, own)| own.point((index > 0).then_some(base)))
        .collect();
    let savings = candidates
        .windows(2)
        .map(|pair| pair[0].excess_over(&pair[1], Confidence::REPORTED))
        .collect();
    Ok((
        Study { points, plan: Some(plan), warnings: warnings.into_lines(), ..design.blank_study() },
        savings,
    ))
}
