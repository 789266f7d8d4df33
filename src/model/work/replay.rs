//! Replaying a job history: its rows as workflows, and the times at which they are released.

use std::borrow::Cow;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Work;
use crate::engine::{Key, Purpose};
use crate::formats::{History, Outcome, Replay, Row};
use crate::model::WorkflowRef;
use crate::model::context::Context;
use crate::model::schedule::Scheduler;
use crate::scenario::spec::{self, Arrivals, Trace};
use crate::units::{Instant, Span};

const EXTRA: Purpose = Purpose::new("extra");
const CHOSEN: Purpose = Purpose::new("chosen");
const NEAR: Purpose = Purpose::new("near");
const OFFSET: Purpose = Purpose::new("offset");

/// What all replications of a trace share.
pub(crate) struct ReplayPlan {
    pub(super) history: Arc<History>,
    load: f64,
    /// One for each row.
    pub(super) steps: Vec<Step>,
    /// In order of arrival.
    flows: Vec<Flow>,
    /// The history as recorded: one copy of each flow.
    submissions: Vec<Submission>,
}

#[derive(Clone, Default)]
pub(super) struct Step {
    /// Its place among its flow's rows.
    pub(super) member: u32,
    pub(super) needs: u32,
    pub(super) dependants: Vec<u32>,
    /// To its release: from the end of its needs, or from its flow's arrival if it has none.
    pub(super) delay: Span,
}

/// The rows of one workflow.
pub(super) struct Flow {
    arrives: Span,
    pub(super) rows: Vec<u32>,
}

/// At `at`, copy number `copy` arrives, or releases its `row`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Submission {
    at: Span,
    row: u32,
    releases: bool,
    copy: u32,
}

/// The model makes preemptions for itself, so it replays none.
fn is_replayed(row: &Row) -> bool {
    row.outcome != Outcome::Preempted
}

impl ReplayPlan {
    /// None for a workload that has no trace.
    pub(crate) fn new(workload: &spec::Workload) -> Option<Self> {
        let Arrivals::Trace(Trace { history, replay, load }) = &workload.arrivals else { return None };
        let rows = &history.rows;
        let mut steps = vec![Step::default(); rows.len()];
        let mut flows = Vec::new();
        for group in group_rows(rows, *replay) {
            let submitted = group.iter().filter_map(|row| rows[*row as usize].submit).min();
            let arrives = submitted.filter(|_| *replay != Replay::Batch).unwrap_or_default();
            let group: Vec<u32> = group.into_iter().filter(|row| is_replayed(&rows[*row as usize])).collect();
            for (member, &row) in (0..).zip(&group) {
                let (needs, delay) = match replay {
                    Replay::Batch => (Vec::new(), Span::ZERO),
                    Replay::Times => (Vec::new(), rows[row as usize].submit.unwrap_or_default() - arrives),
                    Replay::Dependencies => replayed_needs(rows, row),
                };
                needs.iter().for_each(|need| steps[*need as usize].dependants.push(row));
                let step = &mut steps[row as usize];
                (step.member, step.needs, step.delay) = (member, needs.len() as u32, delay);
            }
            flows.extend((!group.is_empty()).then_some(Flow { arrives, rows: group }));
        }
        flows.sort_by_key(|flow| flow.arrives);
        let mut plan = Self { history: history.clone(), load: *load, steps, flows, submissions: Vec::new() };
        plan.submissions = plan.submissions_of((0..).zip(&plan.flows).map(|(copy, flow)| (copy, flow.arrives)));
        Some(plan)
    }

    /// Copy number `c` is of flow `c` modulo the number of flows.
    fn flow_of(&self, copy: u32) -> &Flow {
        &self.flows[copy as usize % self.flows.len()]
    }

    /// Ties keep the order of the file.
    fn submissions_of(&self, copies: impl Iterator<Item = (u32, Span)>) -> Vec<Submission> {
        let mut submissions = Vec::new();
        for (copy, at) in copies {
            let rows = &self.flow_of(copy).rows;
            submissions.push(Submission { at, row: rows[0], releases: false, copy });
            let steps = rows.iter().map(|row| (*row, &self.steps[*row as usize]));
            let roots = steps.filter(|(_, step)| step.needs == 0);
            submissions.extend(roots.map(|(row, step)| Submission { at: at + step.delay, row, releases: true, copy }));
        }
        submissions.sort_unstable();
        submissions
    }

    /// Whole rounds of all flows, then a random choice of them. A further copy arrives between two
    /// neighbouring arrivals of the history, picked at random, which keeps its busy and quiet hours.
    fn resample(&self, key: Key) -> Vec<(u32, Span)> {
        let flows = self.flows.len();
        let expected = self.load * flows as f64;
        // Nothing is drawn where nothing is left open, so that such a replay is known to have no chance in it.
        let wanted = if expected.fract() == 0.0 { expected } else { expected + key.fraction(EXTRA) } as usize;
        let whole = wanted - wanted % flows.max(1);
        let mut last_round: Vec<u32> = (whole as u32..(whole + flows) as u32).collect();
        if wanted > whole {
            last_round.sort_by_cached_key(|copy| key.with(*copy).rank(CHOSEN));
        }
        let arrival = |copy: u32| {
            if (copy as usize) < flows {
                return self.flow_of(copy).arrives;
            }
            let near = key.with(copy).below(NEAR, flows);
            let (from, to) = (self.flows[near].arrives, self.flows[(near + 1).min(flows - 1)].arrives);
            from + (to - from).scaled(key.with(copy).fraction(OFFSET))
        };
        (0..whole as u32).chain(last_round).take(wanted).map(|copy| (copy, arrival(copy))).collect()
    }
}

/// The rows of each workflow: those that share its name, and those joined to them by needs that are replayed.
fn group_rows(rows: &[Row], replay: Replay) -> Vec<Vec<u32>> {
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
        let namesake = row.workflow.as_deref().map(|name| *first_by_name.entry(name).or_insert(index));
        let needs = row.needs.iter().copied().filter(|_| replay == Replay::Dependencies);
        for other in namesake.into_iter().chain(needs) {
            let (a, b) = (root(&mut parents, index), root(&mut parents, other));
            parents[a.max(b) as usize] = a.min(b);
        }
    }
    let mut groups = vec![Vec::new(); rows.len()];
    (0..rows.len() as u32).for_each(|row| groups[root(&mut parents, row) as usize].push(row));
    groups.retain(|group| !group.is_empty());
    groups
}

/// A row's needs and delay, where a preempted row among its needs stands for that row's own.
fn replayed_needs(rows: &[Row], row: u32) -> (Vec<u32>, Span) {
    let (mut needs, mut skipped, mut delay) = (Vec::new(), std::collections::BTreeSet::new(), Span::ZERO);
    let mut unvisited = vec![row];
    while let Some(row) = unvisited.pop() {
        delay = (delay + rows[row as usize].delay).min(Span::FOREVER);
        for &need in &rows[row as usize].needs {
            if is_replayed(&rows[need as usize]) {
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

/// One replication's way through a plan.
pub(super) struct Replayer<'s> {
    plan: &'s ReplayPlan,
    start: Instant,
    submissions: Cow<'s, [Submission]>,
    played: usize,
    /// The workflow of each copy that has arrived.
    workflows: FxHashMap<u32, WorkflowRef>,
}

impl<'s> Replayer<'s> {
    pub(super) fn new(plan: &'s ReplayPlan, spec: &spec::Workload, key: Key) -> Self {
        let submissions = if plan.load == 1.0 && spec.count.is_none() && spec.until.is_none() {
            Cow::Borrowed(&plan.submissions[..])
        } else {
            let mut copies = plan.resample(key);
            copies.retain(|(_, at)| spec.until.is_none_or(|until| spec.at + *at < until));
            copies.sort_by_key(|&(copy, at)| (at, copy));
            copies.truncate(spec.count.map_or(usize::MAX, |count| count as usize));
            Cow::Owned(plan.submissions_of(copies.into_iter()))
        };
        Self { plan, start: Instant::at(spec.at), submissions, played: 0, workflows: FxHashMap::default() }
    }

    pub(super) fn plan(&self) -> &'s ReplayPlan {
        self.plan
    }

    pub(super) fn next_time(&self) -> Option<Instant> {
        self.submissions.get(self.played).map(|submission| self.start + submission.at)
    }
}

impl Work<'_> {
    /// Submits the workflows, and releases the rows, that are due now.
    pub(super) fn replay_present(&mut self, workload: usize, scheduler: &mut Scheduler, cx: &mut Context) {
        while let Some(replayer) = &mut self.sources[workload].replay
            && replayer.next_time() == Some(cx.now())
        {
            let plan = replayer.plan;
            let submission = replayer.submissions[replayer.played];
            replayer.played += 1;
            if !submission.releases {
                let number = self.sources[workload].submitted;
                let Some(id) =
                    self.submit_replayed(workload, plan.flow_of(submission.copy), submission.copy.into(), cx)
                else {
                    return;
                };
                let Some(replayer) = &mut self.sources[workload].replay else { return };
                replayer.workflows.insert(submission.copy, WorkflowRef { id, workload, number });
            } else if let Some(&workflow) = replayer.workflows.get(&submission.copy)
                && self.find_workflow(workflow).is_some()
            {
                self.unblock(workflow.id, plan.steps[submission.row as usize].member, Span::ZERO, scheduler, cx);
            }
        }
    }
}
