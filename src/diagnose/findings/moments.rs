//! A pool or a fleet at one moment, as several findings show them.

use crate::diagnose::run::IndexedRun;
use crate::sim::record::{FleetSnapshot, NodeState, Snapshot};
use crate::units::Instant;

/// The moment with the most of a pool's nodes in one state.
pub(crate) struct WorstMoment {
    pub(crate) at: Instant,
    pub(crate) pool: String,
    pub(crate) state: NodeState,
    pub(crate) in_state: u32,
    pub(crate) ready: u32,
    pub(crate) target: u32,
    pub(crate) queued: u32,
}

impl WorstMoment {
    /// It prefers a moment at which tasks were queued.
    pub(super) fn of(run: &IndexedRun, pool: usize, state: NodeState) -> Option<Self> {
        let count = |moment: &Snapshot| moment.pools[pool].nodes[state as usize];
        let moments = run.record.timeline.iter().rev().filter(|moment| count(moment) > 0);
        let moment = moments.max_by_key(|moment| (moment.queued > 0, count(moment)))?;
        Some(Self {
            at: moment.at,
            pool: run.scenario.pools[pool].name.clone(),
            state,
            in_state: count(moment),
            ready: moment.pools[pool].nodes[NodeState::Ready as usize],
            target: moment.pools[pool].target,
            queued: moment.queued,
        })
    }
}

/// What there was to run work on.
pub(crate) enum Supply {
    /// A provisioner's pool has no target.
    Nodes {
        pool: String,
        ready: u32,
        target: Option<u32>,
    },
    Runners(FleetSnapshot),
}

impl Supply {
    pub(super) fn of_pool(run: &IndexedRun, pool: usize, moment: &Snapshot) -> Self {
        let spec = &run.scenario.pools[pool];
        let now = &moment.pools[pool];
        Self::Nodes {
            pool: spec.name.clone(),
            ready: now.nodes[NodeState::Ready as usize],
            target: spec.provisioning.is_none().then_some(now.target),
        }
    }
}
