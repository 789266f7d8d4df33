//! What is worked out once for all the tasks of a stage.

use super::ReplayPlan;
use super::arrivals::Source;
use super::queue::{LaneId, Queue, Site, VenueId};
use crate::engine::Key;
use crate::scenario::Scenario;
use crate::scenario::spec::{self, Venue};
use crate::units::{Bytes, Dist, Span};

/// A stage of a workload, with what the hot path needs at hand.
pub(super) struct Stage<'s> {
    pub(super) spec: &'s spec::Stage,
    pub(super) workload: usize,
    pub(super) key: Key,
    pub(super) priority: i32,
    pub(super) venue: VenueId,
    pub(super) fallback: Option<VenueId>,
    pub(super) fleet: Option<usize>,
    /// Its pools; none if it is on runners.
    pub(super) pools: &'s [usize],
    /// The slots and memory of every task, if they all have the same.
    pub(super) fixed_size: Option<(u32, Bytes)>,
    pub(super) falls_back_after: Option<Span>,
    /// Its attempts are nothing but work, and only their nodes can make them fail.
    pub(super) is_plain: bool,
    /// The lane that its last task joined, and that task's slots.
    pub(super) last_lane: Option<(u32, LaneId)>,
}

impl<'s> Stage<'s> {
    /// The stages of all workloads in one list, and the source of each workload.
    pub(super) fn lay_out(
        scenario: &'s Scenario,
        plans: &'s [Option<ReplayPlan>],
        key: Key,
        queue: &mut Queue<'s>,
    ) -> (Vec<Self>, Vec<Source<'s>>) {
        let (mut stages, mut sources) = (Vec::new(), Vec::new());
        for (index, workload) in scenario.workloads.iter().enumerate() {
            let key = key.table("workloads", &workload.name);
            sources.push(Source::new(workload, plans[index].as_ref(), stages.len(), key));
            for spec in &workload.stages {
                let fallback = spec.failure.fallback.as_ref().map(|fallback| Site::Pools(&fallback.pools));
                let (pools, fleet) = match &spec.venue {
                    Venue::Pools(pools) => (&pools[..], None),
                    Venue::Runners(fleet) => (&[][..], Some(*fleet)),
                };
                let is_replayed = plans[index].is_some();
                stages.push(Self {
                    spec,
                    workload: index,
                    key: key.named(&spec.name),
                    priority: workload.priority,
                    venue: queue.venue_id(Site::of(&spec.venue)),
                    fallback: fallback.map(|venue| queue.venue_id(venue)),
                    fleet,
                    pools,
                    fixed_size: match (&spec.slots, &spec.memory) {
                        (Dist::Fixed(slots), Dist::Fixed(memory)) if !is_replayed => Some((*slots, *memory)),
                        _ => None,
                    },
                    falls_back_after: spec.failure.fallback.as_ref().and_then(|fallback| fallback.after),
                    is_plain: is_plain(spec),
                    last_lane: None,
                });
            }
        }
        (stages, sources)
    }
}

fn is_plain(spec: &spec::Stage) -> bool {
    let cannot_fail =
        spec.timeout.is_none() && spec.error_chance.0 == 0.0 && spec.bug_chance.0 == 0.0 && spec.processes.is_empty();
    cannot_fail && spec.setup == Dist::Fixed(Span::ZERO) && spec.checkpoint.is_none()
}
