//! Which controllers hear of each notice, so that the others pay nothing for it.

use crate::control::{Notice, Subject};
use crate::model::World;
use crate::scenario::Scenario;

/// For each subject, the controllers that asked for it, in order.
pub(super) struct Audience {
    pools: Vec<Vec<usize>>,
    fleets: Vec<Vec<usize>>,
    workloads: Vec<Vec<usize>>,
    /// Kept only to use its memory again.
    of_several_pools: Vec<usize>,
}

impl Audience {
    pub(super) fn new(scenario: &Scenario) -> Self {
        Self {
            pools: vec![Vec::new(); scenario.pools.len()],
            fleets: vec![Vec::new(); scenario.runners.len()],
            workloads: vec![Vec::new(); scenario.workloads.len()],
            of_several_pools: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, controller: usize, subject: Subject) {
        match subject {
            Subject::Pool(pool) => self.pools[pool].push(controller),
            Subject::Fleet(fleet) => self.fleets[fleet].push(controller),
            Subject::Workload(workload) => self.workloads[workload].push(controller),
        }
    }

    pub(super) fn of(&mut self, notice: Notice, world: &World<'_>) -> &[usize] {
        match notice {
            Notice::Node { pool, .. } => &self.pools[pool],
            Notice::Waits(tenant) => {
                let pools = world.request_of(tenant).map_or(&[][..], |(load, _)| load.pools);
                self.of_several_pools.clear();
                self.of_several_pools.extend(pools.iter().flat_map(|pool| &self.pools[*pool]));
                self.of_several_pools.sort_unstable();
                self.of_several_pools.dedup();
                &self.of_several_pools
            }
            Notice::WorkflowArrived { workflow, .. } => &self.workloads[workflow.workload],
            Notice::PodChanged(runner) => &self.fleets[runner.fleet as usize],
            Notice::JobQueued { fleet }
            | Notice::JobStarted { fleet }
            | Notice::JobEnded { fleet } => &self.fleets[fleet],
        }
    }
}
