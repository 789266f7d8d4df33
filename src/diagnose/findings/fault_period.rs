//! The time for which a fault held on a node.

use crate::diagnose::Focus;
use crate::diagnose::run::IndexedRun;
use crate::scenario::spec::{Effect, Fault, Trigger};
use crate::sim::record::{Decision, NodeChange, NodeName, NodeState, RecordedStrike};
use crate::units::{Instant, Span};

/// What a node had just done when a fault struck it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Onset {
    Return,
    Boot,
    Unprompted,
}

/// What ended a node's fault.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum FaultEnd {
    Never,
    Controller,
    Recovery,
    Preemption,
    TakenDown,
}

/// The time that one strike kept one node faulty.
pub(super) struct FaultPeriod<'a> {
    pub(super) fault: &'a Fault,
    pub(super) node: NodeName,
    pub(super) start: Instant,
    pub(super) end: Instant,
    /// What ended it, unless the record did.
    cure: Option<NodeChange>,
    /// The first decision that changed the node in this time.
    pub(super) decision: Option<&'a Decision>,
}

impl<'a> FaultPeriod<'a> {
    pub(super) fn of(run: &IndexedRun<'a>, strike: &RecordedStrike) -> Option<Self> {
        let node = strike.node?;
        let start = strike.at;
        let stays = &run.nodes.get(&node)?.stays;
        let entries = stays
            [stays.partition_point(|stay| stay.entry.at <= start).saturating_sub(1)..]
            .iter()
            .map(|stay| stay.entry);
        let cure = entries
            .clone()
            .find(|entry| !matches!(entry.state, NodeState::Broken | NodeState::Draining));
        let end = cure.map_or(run.end(), |cure| cure.at);
        let decisions =
            entries.take_while(|entry| entry.at <= end).filter_map(|entry| entry.decision);
        let decision = decisions
            .map(|index| &run.record.decisions[index])
            .find(|decision| decision.at >= start);
        Some(Self { fault: &run.scenario.faults[strike.fault], node, start, end, cure, decision })
    }

    /// Those of the faults that have an effect, by node and then by time.
    pub(super) fn all(
        run: &IndexedRun<'a>,
        focus: Focus,
        has_effect: fn(&Effect) -> bool,
    ) -> Vec<Self> {
        let concerns = |strike: &&RecordedStrike| match focus {
            Focus::Replication => true,
            Focus::Node(node) => strike.node == Some(node),
            Focus::Task(_) => false,
        };
        let strikes = run.record.strikes.iter().filter(concerns);
        let strikes =
            strikes.filter(|strike| has_effect(&run.scenario.faults[strike.fault].effect));
        let mut periods: Vec<Self> = strikes.filter_map(|strike| Self::of(run, strike)).collect();
        // A node that is struck again while it is faulty counts once.
        periods.sort_by_key(|period| (period.node, period.start));
        periods.dedup_by_key(|period| (period.node, period.end));
        periods
    }

    pub(super) fn length(&self) -> Span {
        self.end - self.start
    }

    pub(super) fn onset(&self) -> Onset {
        match self.fault.trigger {
            Trigger::Return { .. } => Onset::Return,
            Trigger::Boot { .. } => Onset::Boot,
            Trigger::At { .. } | Trigger::Every { .. } => Onset::Unprompted,
        }
    }

    pub(super) fn ending(&self) -> FaultEnd {
        match self.cure {
            None => FaultEnd::Never,
            Some(cure) if cure.preempted => FaultEnd::Preemption,
            Some(cure) if cure.decision.is_some() => FaultEnd::Controller,
            Some(cure) if cure.state == NodeState::Ready => FaultEnd::Recovery,
            Some(_) => FaultEnd::TakenDown,
        }
    }
}

/// What a pool's health check did about faulty nodes.
pub(crate) enum HealthResponse {
    Acted(Decision),
    DidNotAct,
    NotSetUp,
}

impl HealthResponse {
    pub(super) fn new(decision: Option<&Decision>, is_set_up: bool) -> Self {
        match decision {
            Some(decision) => Self::Acted(decision.clone()),
            None if is_set_up => Self::DidNotAct,
            None => Self::NotSetUp,
        }
    }
}
