//! A history's rows as workflows, and the times at which they are released.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::formats::{Replay, Row};
use crate::units::Span;

#[derive(Debug)]
pub(crate) struct Flows {
    /// One for each row.
    pub(crate) steps: Vec<FlowStep>,
    /// In order of arrival.
    pub(crate) all: Vec<Flow>,
    /// The history as recorded: one copy of each flow.
    pub(crate) as_recorded: Vec<Submission>,
    pub(crate) has_staging: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct FlowStep {
    /// Its place among its flow's rows: in the file, by recorded submission, and by recorded start.
    pub(crate) member: u32,
    pub(crate) submission_rank: u32,
    pub(crate) start_rank: u32,
    pub(crate) needs: u32,
    pub(crate) dependants: Vec<u32>,
    /// To its release: from the end of its needs, or from its flow's arrival if it has none.
    pub(crate) delay: Span,
}

/// The rows of one workflow.
#[derive(Debug)]
pub(crate) struct Flow {
    pub(crate) arrives: Span,
    pub(crate) rows: Vec<u32>,
}

/// At `at`, copy number `copy` arrives, or releases its `row`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Submission {
    pub(crate) at: Span,
    pub(crate) row: u32,
    pub(crate) releases: bool,
    pub(crate) copy: u32,
}

impl Flows {
    /// `is_replayed` has an entry for each row.
    pub(super) fn new(rows: &[Row], is_replayed: &[bool], replay: Replay) -> Self {
        let has_staging = rows.iter().any(|row| !row.staging.is_zero());
        let steps = vec![FlowStep::default(); rows.len()];
        let mut flows = Self { steps, all: Vec::new(), as_recorded: Vec::new(), has_staging };
        for mut members in rows_by_workflow(rows, replay) {
            let submitted = members.iter().filter_map(|row| rows[*row as usize].submit).min();
            let arrives = submitted.filter(|_| replay != Replay::Batch).unwrap_or_default();
            members.retain(|row| is_replayed[*row as usize]);
            for (member, &row) in (0..).zip(&members) {
                let (needs, delay) = match replay {
                    Replay::Batch => (Vec::new(), Span::ZERO),
                    Replay::Times => {
                        (Vec::new(), rows[row as usize].submit.unwrap_or_default() - arrives)
                    }
                    Replay::Dependencies => replayed_needs(rows, is_replayed, row),
                };
                needs.iter().for_each(|need| flows.steps[*need as usize].dependants.push(row));
                let step = &mut flows.steps[row as usize];
                step.member = member;
                step.needs = needs.len() as u32;
                step.delay = delay;
            }
            flows.rank(&members, rows);
            flows.all.extend((!members.is_empty()).then_some(Flow { arrives, rows: members }));
        }
        flows.all.sort_by_key(|flow| flow.arrives);
        flows.as_recorded =
            flows.submissions_of((0..).zip(&flows.all).map(|(copy, flow)| (copy, flow.arrives)));
        flows
    }

    fn rank(&mut self, members: &[u32], rows: &[Row]) {
        let mut order = members.to_vec();
        order.sort_by_key(|row| rows[*row as usize].submit);
        (0..).zip(&order).for_each(|(rank, row)| self.steps[*row as usize].submission_rank = rank);
        order.sort_by_key(|row| rows[*row as usize].start.or(rows[*row as usize].submit));
        (0..).zip(&order).for_each(|(rank, row)| self.steps[*row as usize].start_rank = rank);
    }

    /// Rows that one end makes ready then go in the order of their recorded submissions, and not
    /// that of the file.
    pub(super) fn release_as_submitted(&mut self) {
        let ranks: Vec<u32> = self.steps.iter().map(|step| step.submission_rank).collect();
        self.steps
            .iter_mut()
            .for_each(|step| step.dependants.sort_unstable_by_key(|row| ranks[*row as usize]));
    }

    /// Copy number `c` is of flow `c` modulo the number of flows.
    pub(crate) fn of_copy(&self, copy: u32) -> &Flow {
        &self.all[copy as usize % self.all.len()]
    }

    /// For these copies, each with its arrival. Ties keep the order of the file.
    pub(crate) fn submissions_of(
        &self,
        copies: impl Iterator<Item = (u32, Span)>,
    ) -> Vec<Submission> {
        let mut submissions = Vec::new();
        for (copy, at) in copies {
            let rows = &self.of_copy(copy).rows;
            submissions.push(Submission { at, row: rows[0], releases: false, copy });
            let steps = rows.iter().map(|row| (*row, &self.steps[*row as usize]));
            let roots = steps.filter(|(_, step)| step.needs == 0);
            submissions.extend(roots.map(|(row, step)| Submission {
                at: at + step.delay,
                row,
                releases: true,
                copy,
            }));
        }
        submissions.sort_unstable();
        submissions
    }
}

/// The rows of each workflow:
/// those that share its name, and those joined to them by needs that are replayed.
fn rows_by_workflow(rows: &[Row], replay: Replay) -> Vec<Vec<u32>> {
    fn root(parents: &mut [u32], mut row: u32) -> u32 {
        while parents[row as usize] != row {
            parents[row as usize] = parents[parents[row as usize] as usize];
            row = parents[row as usize];
        }
        row
    }
    let mut parents: Vec<u32> = (0..rows.len() as u32).collect();
    let mut first_by_name = FxHashMap::default();
    for (index, row) in (0..).zip(rows) {
        let namesake =
            row.workflow.as_deref().map(|name| *first_by_name.entry(name).or_insert(index));
        let needs = row.needs.iter().copied().filter(|_| replay == Replay::Dependencies);
        for other in namesake.into_iter().chain(needs) {
            let roots = [index, other].map(|row| root(&mut parents, row));
            parents[roots[0].max(roots[1]) as usize] = roots[0].min(roots[1]);
        }
    }
    let mut workflows = vec![Vec::new(); rows.len()];
    (0..rows.len() as u32).for_each(|row| workflows[root(&mut parents, row) as usize].push(row));
    workflows.retain(|members| !members.is_empty());
    workflows
}

/// A row's needs and delay, where a row among its needs that is left out stands for that row's own.
fn replayed_needs(rows: &[Row], is_replayed: &[bool], row: u32) -> (Vec<u32>, Span) {
    let mut needs = Vec::new();
    let mut delay = Span::ZERO;
    let mut skipped = BTreeSet::new();
    let mut unvisited = vec![row];
    while let Some(row) = unvisited.pop() {
        delay = (delay + rows[row as usize].delay).min(Span::FOREVER);
        for &need in &rows[row as usize].needs {
            if is_replayed[need as usize] {
                needs.push(need);
            } else if skipped.insert(need) {
                unvisited.push(need);
            }
        }
    }
    needs.sort_unstable();
    needs.dedup();
    (needs, delay)
}
