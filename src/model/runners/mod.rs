//! CI runners: their pods, and what the service lists of them.

mod fleet;
mod listing;
mod pods;

use self::fleet::Fleet;
pub(crate) use self::fleet::{Pod, PodPhase};
pub(crate) use self::listing::Listed;
use super::{Load, NodeId, RunnerId};
use crate::engine::{Id, Key, Ticket};
use crate::scenario::{Route, Scenario};
use crate::units::Instant;

pub(crate) struct Runners<'s> {
    fleets: Vec<Fleet<'s>>,
    /// By node, oldest first.
    pods_by_node: Vec<Vec<RunnerId>>,
}

impl<'s> Runners<'s> {
    pub(crate) fn new(scenario: &'s Scenario, key: Key) -> Self {
        let fleets =
            scenario.runners.iter().map(|spec| Fleet::new(spec, key, Instant::at(scenario.warmup)));
        Self { fleets: fleets.collect(), pods_by_node: Vec::new() }
    }

    #[inline]
    pub(crate) fn fleets(&self) -> &[Fleet<'s>] {
        &self.fleets
    }

    fn fleet(&mut self, id: RunnerId) -> &mut Fleet<'s> {
        &mut self.fleets[id.fleet as usize]
    }

    pub(crate) fn pod(&self, id: RunnerId) -> Option<&Pod> {
        self.fleets[id.fleet as usize].pod(id.number)
    }

    /// Whether an event about a pod still stands.
    pub(crate) fn awaits(&self, id: RunnerId, ticket: Ticket) -> bool {
        self.pod(id).is_some_and(|pod| {
            pod.next_step == ticket || pod.stopping.is_some_and(|stop| stop.0 == ticket)
        })
    }

    #[inline]
    fn on(&self, node: NodeId) -> &[RunnerId] {
        self.pods_by_node.get(node.index()).map_or(&[], Vec::as_slice)
    }

    /// The pods that hold room on a node, each with whether it may be evicted.
    pub(crate) fn loads_on(&self, node: NodeId) -> impl Iterator<Item = (Load<'s>, bool)> {
        let fleets = self.on(node).iter().map(|id| &self.fleets[id.fleet as usize]);
        fleets.map(|fleet| (fleet.load(1), fleet.spec.evictable))
    }

    /// The pods that wait for a node.
    pub(crate) fn pending(&self) -> impl Iterator<Item = Load<'s>> {
        self.fleets.iter().map(Fleet::pending).filter(|load| load.count > 0)
    }

    /// Publishes how many runners a controller wants.
    pub(crate) fn set_target(&mut self, fleet: usize, count: u32) {
        self.fleets[fleet].target = count;
    }

    /// A measured job was lost with its runner.
    pub(crate) fn count_loss(&mut self, id: RunnerId, route: Route) {
        self.fleet(id).lost_by_route[route as usize] += 1;
    }

    /// Panics unless what is cached agrees with the pods themselves.
    pub(crate) fn recount(&self) {
        self.fleets.iter().for_each(Fleet::recount);
    }
}
