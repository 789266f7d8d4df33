//! A pool's members, and how they follow its target.

use std::collections::VecDeque;

use super::capacity::Capacity;
use super::event::Event;
use super::free_nodes::FreeNodes;
use super::ledger::Ledger;
use super::node::Life;
use super::{Loss, Losses, Node, NodeId, NodeState, World};
use crate::engine::{BitSet, Gauge, Key};
use crate::limits;
use crate::scenario::Scenario;
use crate::scenario::spec::{self, Cause, Removal};
use crate::units::{Instant, Span};

pub(crate) struct Pool<'s> {
    pub(crate) spec: &'s spec::Pool,
    pub(super) key: Key,
    has_unit_speed: bool,
    pub(crate) target: u32,
    /// The node at each position, and the positions that have none.
    pub(crate) places: Vec<NodeId>,
    vacant: BitSet,
    pub(crate) by_state: [u32; NodeState::MEMBERS.len()],
    /// Counts of members: that take tasks, that are being scaled in, that were warned, and that are unusable.
    pub(super) open: u32,
    draining: u32,
    pub(super) warned: u32,
    pub(crate) unusable: u32,
    /// Members that would launch if there were capacity, longest waiting first.
    launchable: VecDeque<NodeId>,
    pub(super) capacity: Capacity<'s>,
    pub(super) free: FreeNodes,

    pub(crate) running: u32,
    pub(crate) busy_slots: u64,
    pub(crate) billed: Gauge,
    pub(crate) ledger: Ledger<'s>,
    pub(crate) losses: Losses,
    pub(crate) preemptions: u64,
}

impl<'s> Pool<'s> {
    pub(super) fn new(spec: &'s spec::Pool, scenario: &Scenario, key: Key) -> Self {
        let (key, from) = (key.table("pools", &spec.name), Instant::at(scenario.warmup));
        Self {
            spec,
            key,
            has_unit_speed: spec.speed == 1.0,
            target: spec.nodes,
            places: Vec::new(),
            vacant: BitSet::default(),
            by_state: Default::default(),
            open: 0,
            draining: 0,
            warned: 0,
            unusable: 0,
            launchable: VecDeque::new(),
            capacity: Capacity::new(spec.preemption.trace.as_ref(), key),
            free: FreeNodes::new(scenario.scheduler.placement, spec.memory.is_some()),
            running: 0,
            busy_slots: 0,
            billed: Gauge::new(from),
            ledger: Ledger::new(spec, from),
            losses: Losses::default(),
            preemptions: 0,
        }
    }

    /// How long `work` takes on one of its nodes.
    #[inline(always)]
    pub(super) fn time_for(&self, work: Span) -> Span {
        if self.has_unit_speed { work } else { work.scaled(1.0 / self.spec.speed) }
    }

    pub(crate) fn members(&self) -> u32 {
        self.by_state.iter().sum()
    }

    fn staying(&self) -> u32 {
        self.members() - self.draining
    }

    /// How many more nodes the provider would launch now.
    pub(crate) fn headroom(&self) -> u32 {
        self.capacity.headroom(self.billed.value(), self.warned)
    }

    pub(super) fn count_state_change(&mut self, before: NodeState, after: NodeState) {
        if let Some(count) = self.by_state.get_mut(before as usize) {
            *count -= 1;
        }
        if let Some(count) = self.by_state.get_mut(after as usize) {
            *count += 1;
        }
    }
}

impl World<'_> {
    pub(super) fn start_pool(&mut self, pool: usize) {
        self.start_capacity(pool);
        if !self.pools[pool].spec.cold_start {
            for _ in 0..self.pools[pool].target.min(self.pools[pool].headroom()) {
                let id = self.order(pool);
                self.launch(id, true);
            }
        }
        self.fill(pool, Span::ZERO);
    }

    /// The members of a pool, by position.
    pub(crate) fn members(&self, pool: usize) -> impl Iterator<Item = (NodeId, &Node)> {
        self.pools[pool].places.iter().map(|id| (*id, &self.nodes[*id])).filter(|(_, node)| node.life != Life::Vacant)
    }

    /// Adds a member at the lowest free position.
    fn order(&mut self, index: usize) -> NodeId {
        let pool = &mut self.pools[index];
        let id = if let Some(position) = pool.vacant.first() {
            pool.vacant.remove(position);
            pool.places[position]
        } else {
            let id = self.nodes.insert(Node::vacant(index, pool.places.len() as u32, pool.spec, pool.key));
            pool.places.push(id);
            id
        };
        let node = &mut self.nodes[id];
        (node.life, node.down_since) = (Life::Ordered, self.now);
        node.generation += 1;
        self.refresh(id);
        id
    }

    /// Brings a pool up to its target: first by keeping nodes that were draining, the busiest first,
    /// then by ordering new ones, which may launch after `delay`. Gives the last node ordered.
    pub(super) fn fill(&mut self, pool: usize, delay: Span) -> Option<NodeId> {
        let missing = self.pools[pool].target.saturating_sub(self.pools[pool].staying());
        if missing > 0 && self.pools[pool].draining > 0 {
            let draining = self.members(pool).filter(|(_, node)| node.draining.is_some());
            let mut draining: Vec<_> = draining.map(|(id, node)| (u32::MAX - node.tenants, id)).collect();
            draining.sort_unstable();
            draining.into_iter().take(missing as usize).for_each(|(_, id)| self.set_draining(id, None));
        }
        let mut ordered = None;
        while self.pools[pool].staying() < self.pools[pool].target {
            let id = self.order(pool);
            self.launch_after(id, delay);
            ordered = Some(id);
        }
        ordered
    }

    pub(super) fn launch_after(&mut self, id: NodeId, delay: Span) {
        self.nodes[id].next_step = self.schedule_in(delay, Event::MayLaunch(id));
    }

    pub(super) fn may_launch(&mut self, id: NodeId) {
        let pool = self.nodes[id].pool();
        self.pools[pool].launchable.push_back(id);
        self.launch_waiting(pool);
    }

    pub(super) fn launch_waiting(&mut self, pool: usize) {
        while self.pools[pool].headroom() > 0
            && let Some(id) = self.pools[pool].launchable.pop_front()
        {
            self.launch(id, false);
        }
    }

    /// Takes a node out of its pool, with all that runs on it. The target stays.
    pub(super) fn remove(&mut self, id: NodeId, loss: Loss) {
        self.end_launch(id, loss);
        let node = &mut self.nodes[id];
        let pool = &mut self.pools[node.pool()];
        if !node.state.is_billed()
            && let Some(place) = pool.launchable.iter().position(|waiting| *waiting == id)
        {
            pool.launchable.remove(place);
        }
        pool.draining -= u32::from(node.draining.take().is_some());
        pool.vacant.insert(node.position as usize);
        (node.life, node.healing) = (Life::Vacant, false);
        self.refresh_after(id, loss.cause == Cause::Preempted);
        self.offer_freed_capacity(self.nodes[id].pool());
    }

    /// Lets a waiting node have the capacity that another gave up, once this instant's removals are done.
    pub(super) fn offer_freed_capacity(&mut self, pool: usize) {
        if !self.pools[pool].launchable.is_empty() {
            self.schedule(self.now, Event::CapacityRestored(pool as u32));
        }
    }

    fn set_draining(&mut self, id: NodeId, kept_for: Option<Span>) {
        let node = &mut self.nodes[id];
        let pool = &mut self.pools[node.pool()];
        pool.draining = pool.draining + u32::from(kept_for.is_some()) - u32::from(node.draining.is_some());
        node.draining = kept_for;
        self.refresh(id);
        if kept_for.is_some() {
            self.wind_down_pods(id);
        }
        if self.nodes[id].is_leaving() {
            self.leave_if_empty(id);
        }
    }

    pub(crate) fn resize(&mut self, pool: usize, target: u32, removal: Removal) {
        let others: u32 = self.pools.iter().map(|pool| pool.target).sum::<u32>() - self.pools[pool].target;
        self.pools[pool].target = target.min(limits::NODES.saturating_sub(others));
        let surplus = self.pools[pool].staying().saturating_sub(self.pools[pool].target);
        if surplus > 0 {
            let staying = self.members(pool).filter(|(_, node)| node.draining.is_none());
            let mut staying: Vec<_> = staying.map(|(id, node)| (leaving_order(node), id)).collect();
            staying.sort_unstable();
            staying.into_iter().take(surplus as usize).for_each(|(_, id)| self.scale_in(id, removal));
        }
        self.fill(pool, Span::ZERO);
    }

    fn scale_in(&mut self, id: NodeId, removal: Removal) {
        let node = &self.nodes[id];
        match removal {
            Removal::Drain if node.tenants > 0 => self.set_draining(id, Some(Span::ZERO)),
            Removal::Retain(kept_for) if node.life == Life::Up => self.set_draining(id, Some(kept_for)),
            _ => self.remove(id, Loss { outright: removal == Removal::Terminate, ..Cause::ScaleDown.into() }),
        }
    }

    /// Shrinks the pool by this very node. Its pods are evicted, and it goes when it is empty.
    pub(crate) fn drain(&mut self, id: NodeId) {
        if self.nodes[id].draining.is_none() {
            let pool = &mut self.pools[self.nodes[id].pool()];
            pool.target = pool.target.saturating_sub(1);
            self.evict_pods(id);
            self.scale_in(id, Removal::Drain);
        }
    }

    /// Removes a node that failed a health check, and orders another.
    pub(crate) fn replace(&mut self, id: NodeId) {
        self.remove(id, Cause::HealthCheck.into());
        if let Some(successor) = self.fill(self.nodes[id].pool(), Span::ZERO) {
            self.nodes[successor].healing = true;
        }
    }
}

/// On scale-in nodes leave in this order: waiting to launch, preempted, booting, idle, fewest tasks, unusable.
fn leaving_order(node: &Node) -> (u8, u32) {
    match node.life {
        Life::Vacant | Life::Ordered => (0, 0),
        Life::Preempted => (1, 0),
        Life::Booting => (2, 0),
        Life::Up if node.unusable_since.is_none() => (3, node.tenants),
        Life::Up => (4, 0),
    }
}
