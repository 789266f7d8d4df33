//! Evaluates a formula on made-up states of a pool, to learn how it behaves.

use jiff::{SignedDuration, Timestamp};

use super::evaluate::PoolState;
use super::outcome::{Evaluation, FailureCause, FormulaTargets};
use super::samples::{MetricSamples, Reading, SAMPLE_PERIOD};
use super::syntax::Formula;
use super::value::{civil, ticks};
use crate::units::Span;

/// More queued tasks than most formulas have nodes for.
pub(super) const BACKLOG: u32 = 10_000;

/// The pool that a formula drives.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PoolFacts {
    pub(crate) start_time: Timestamp,
    /// Between evaluations.
    pub(crate) interval: Span,
    /// How late each sample comes.
    pub(crate) lag: Span,
    pub(crate) slots_per_node: u32,
    /// How many of the scenario's tasks a node runs at once.
    pub(crate) tasks_per_node: u32,
    pub(crate) has_dedicated: bool,
    pub(crate) has_spot: bool,
    /// Spot nodes can be preempted, and then stay members of the pool.
    pub(crate) keeps_preempted: bool,
}

/// A state that a pool has been in for a long time.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct ProbeState {
    pub(super) dedicated: u32,
    pub(super) spot: u32,
    pub(super) preempted: u32,
    pub(super) queued: u32,
    pub(super) running: u32,
}

impl ProbeState {
    pub(super) fn nodes(self) -> u32 {
        self.dedicated.saturating_add(self.spot)
    }
}

pub(super) struct Probe<'a> {
    pub(super) formula: &'a Formula,
    pub(super) facts: &'a PoolFacts,
    /// Noon on a Wednesday, over a week after the start:
    /// past any start-up phase, and within working hours.
    later: Timestamp,
}

impl<'a> Probe<'a> {
    pub(super) fn new(formula: &'a Formula, facts: &'a PoolFacts) -> Self {
        let start = civil(ticks(facts.start_time));
        let hours = (16 - i64::from(start.weekday().to_monday_zero_offset())) * 24 + 12
            - i64::from(start.hour());
        let later = facts
            .start_time
            .checked_add(SignedDuration::from_hours(hours))
            .unwrap_or(facts.start_time);
        Self { formula, facts, later }
    }

    pub(super) fn evaluate_at(&self, now: Timestamp, state: ProbeState) -> Evaluation<'a> {
        let slots_per_node = self.facts.slots_per_node;
        let usable_nodes = state.nodes() - state.preempted;
        let reading = Reading {
            active_tasks: state.queued,
            running_tasks: state.running,
            dedicated_nodes: state.dedicated,
            spot_nodes: state.spot,
            preempted_nodes: state.preempted,
            usable_nodes,
            slots_per_node,
            busy_share: f64::from(usable_nodes > 0 && (state.queued > 0 || state.running > 0)),
            ..Reading::default()
        };
        let late_samples = self.facts.lag.micros().div_ceil(SAMPLE_PERIOD.micros());
        let delay = SignedDuration::from_micros((SAMPLE_PERIOD * late_samples).micros() as i64);
        let newest = now.checked_sub(delay).unwrap_or(Timestamp::MIN);
        let count =
            newest.duration_since(self.facts.start_time).as_secs_f64() / SAMPLE_PERIOD.secs();
        let pool = PoolState {
            target_dedicated: state.dedicated,
            target_spot: state.spot,
            dedicated_nodes: state.dedicated,
            spot_nodes: state.spot,
            slots_per_node,
        };
        self.formula.evaluate(
            now,
            &pool,
            &MetricSamples::steady(&reading, count as i64, newest),
            &mut || 0.5,
        )
    }

    pub(super) fn evaluate(&self, state: ProbeState) -> Evaluation<'a> {
        self.evaluate_at(self.later, state)
    }

    /// The pool after it has followed the formula for a while, with its tasks as they are.
    pub(super) fn settle(&self, mut state: ProbeState) -> ProbeState {
        for _ in 0..20 {
            let FormulaTargets { dedicated, spot, .. } = self.evaluate(state).decision;
            let dedicated = if self.facts.has_dedicated { dedicated } else { 0 };
            let spot = if self.facts.has_spot { spot } else { 0 };
            let next =
                ProbeState { dedicated, spot, preempted: state.preempted.min(spot), ..state };
            if next == state {
                break;
            }
            state = next;
        }
        state
    }

    /// Whether the formula takes late samples for too few, and so grows a pool less, though it does
    /// not fail.
    pub(super) fn is_stunted_by_lag(&self) -> bool {
        let prompt = PoolFacts { lag: Span::ZERO, ..*self.facts };
        let grown = self.grown_for(BACKLOG);
        self.evaluate(grown).outcome().is_ok()
            && self
                .evaluate(ProbeState { queued: BACKLOG, ..ProbeState::default() })
                .outcome()
                .is_ok()
            && grown.nodes() < Probe::new(self.formula, &prompt).grown_for(BACKLOG).nodes()
    }

    /// The percentage of its samples that a window had, if the formula fails for want of more.
    pub(super) fn samples_at_failure(&self) -> Option<f64> {
        let evaluation = self.evaluate(ProbeState { queued: BACKLOG, ..ProbeState::default() });
        match evaluation.outcome().err()?.fault.cause {
            FailureCause::TooFewSamples { received, .. } => Some(received),
            _ => None,
        }
    }

    /// What an empty pool grows to with this many tasks queued.
    pub(super) fn grown_for(&self, queued: u32) -> ProbeState {
        self.settle(ProbeState { queued, ..ProbeState::default() })
    }
}
