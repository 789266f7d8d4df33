//! The attempts that are running, by id, by node and by pool.

use super::plan::AttemptPlan;
use crate::engine::{Arena, Id, Ticket, grown_to};
use crate::model::cluster::Allocation;
use crate::model::{AttemptId, NodeId, RunnerId, TaskId};
use crate::scenario::spec::Cause;
use crate::units::Instant;

#[derive(Clone, Copy)]
pub(crate) struct Attempt {
    pub(super) task: TaskId,
    /// That of its task, or of its runner's pod. Of several, the first.
    pub(super) allocation: Allocation,
    pub(super) runner: Option<RunnerId>,
    pub(super) started: Instant,
    /// Its next event.
    pub(super) ends: Ticket,
    /// It has no plan, for it is nothing but work and will succeed.
    pub(super) is_plain: bool,
    pub(super) is_measured: bool,
    pub(super) spans_nodes: bool,
}

impl Attempt {
    pub(crate) fn task(&self) -> TaskId {
        self.task
    }

    pub(crate) fn allocation(&self) -> Allocation {
        self.allocation
    }

    pub(crate) fn runner(&self) -> Option<RunnerId> {
        self.runner
    }

    pub(crate) fn is_measured(&self) -> bool {
        self.is_measured
    }

    pub(crate) fn spans_nodes(&self) -> bool {
        self.spans_nodes
    }
}

/// An attempt, between its neighbours on its first node.
struct Linked {
    attempt: Attempt,
    newer: Option<AttemptId>,
    older: Option<AttemptId>,
}

/// What runs in one pool.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct PoolUse {
    pub(super) attempts: u32,
    pub(super) thousandths: u64,
}

fn thousandths(allocation: &Allocation) -> u64 {
    allocation.size().slots.thousandths().into()
}

pub(super) struct Attempts {
    all: Arena<AttemptId, Linked>,
    /// By attempt, for those that are not plain.
    plans: Vec<AttemptPlan>,
    newest_by_node: Vec<Option<AttemptId>>,
    /// By attempt, for those that span nodes: the allocations beyond the first.
    /// They stay until the id is used again.
    further: Vec<Vec<Allocation>>,
    /// By node: the attempts that have one of those on it.
    guests: Vec<Vec<AttemptId>>,
    by_pool: Vec<PoolUse>,
}

impl std::ops::Index<AttemptId> for Attempts {
    type Output = Attempt;

    #[inline]
    fn index(&self, id: AttemptId) -> &Attempt {
        &self.all[id].attempt
    }
}

impl Attempts {
    pub(super) fn new(pools: usize) -> Self {
        Self {
            all: Arena::new(),
            plans: Vec::new(),
            newest_by_node: Vec::new(),
            further: Vec::new(),
            guests: Vec::new(),
            by_pool: vec![PoolUse::default(); pools],
        }
    }

    #[inline]
    pub(super) fn next_id(&self) -> AttemptId {
        self.all.next_id()
    }

    #[inline]
    pub(super) fn get(&self, id: AttemptId) -> Option<&Attempt> {
        self.all.get(id).map(|linked| &linked.attempt)
    }

    pub(super) fn len(&self) -> usize {
        self.all.len()
    }

    pub(super) fn peak(&self) -> usize {
        self.all.peak()
    }

    pub(super) fn ids(&self) -> Vec<AttemptId> {
        self.all.iter().map(|(id, _)| id).collect()
    }

    pub(super) fn in_pool(&self, pool: usize) -> PoolUse {
        self.by_pool[pool]
    }

    #[inline(always)]
    pub(super) fn insert(&mut self, attempt: Attempt, further: &[Allocation]) {
        let newest = grown_to(&mut self.newest_by_node, attempt.allocation.node().index());
        let id = self.all.insert(Linked { attempt, newer: None, older: *newest });
        if let Some(older) = newest.replace(id) {
            self.all[older].newer = Some(id);
        }
        let in_pool = &mut self.by_pool[attempt.allocation.pool()];
        in_pool.attempts += 1;
        in_pool.thousandths += thousandths(&attempt.allocation);
        if attempt.spans_nodes {
            self.insert_further(id, further);
        }
    }

    fn insert_further(&mut self, id: AttemptId, further: &[Allocation]) {
        further.clone_into(grown_to(&mut self.further, id.index()));
        for allocation in further {
            grown_to(&mut self.guests, allocation.node().index()).push(id);
            self.by_pool[allocation.pool()].thousandths += thousandths(allocation);
        }
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, id: AttemptId) -> Attempt {
        let Linked { attempt, newer, older } = self.all[id];
        match newer {
            Some(newer) => self.all[newer].older = older,
            None => self.newest_by_node[attempt.allocation.node().index()] = older,
        }
        if let Some(older) = older {
            self.all[older].newer = newer;
        }
        self.all.release(id);
        let in_pool = &mut self.by_pool[attempt.allocation.pool()];
        in_pool.attempts -= 1;
        in_pool.thousandths -= thousandths(&attempt.allocation);
        if attempt.spans_nodes {
            self.remove_further(id);
        }
        attempt
    }

    fn remove_further(&mut self, id: AttemptId) {
        for allocation in &self.further[id.index()] {
            self.guests[allocation.node().index()].retain(|guest| *guest != id);
            self.by_pool[allocation.pool()].thousandths -= thousandths(allocation);
        }
    }

    /// Of an attempt that spans nodes, and is running or has just been removed.
    pub(super) fn further_allocations(&self, id: AttemptId) -> &[Allocation] {
        &self.further[id.index()]
    }

    #[inline]
    pub(super) fn allocations(&self, id: AttemptId) -> impl Iterator<Item = Allocation> + Clone {
        let attempt = &self[id];
        let further = if attempt.spans_nodes { self.further_allocations(id) } else { &[] };
        std::iter::once(attempt.allocation).chain(further.iter().copied())
    }

    #[inline]
    pub(super) fn plan(&self, id: AttemptId) -> &AttemptPlan {
        if self[id].is_plain { &AttemptPlan::PLAIN } else { &self.plans[id.index()] }
    }

    pub(super) fn has_started(&self, id: AttemptId) -> bool {
        self.plan(id).has_started
    }

    /// Gives an attempt a plan, and the event that ends it.
    #[inline]
    pub(super) fn set_plan(&mut self, id: AttemptId, plan: AttemptPlan, ends: Ticket) {
        if self.plans.len() <= id.index() {
            self.plans.resize(self.all.peak(), AttemptPlan::PLAIN);
        }
        self.plans[id.index()] = plan;
        self.all[id].attempt.ends = ends;
    }

    /// Says what an attempt that has a plan is lost to at its end; none if it succeeds.
    pub(super) fn set_ending(&mut self, id: AttemptId, ends_in: Option<Cause>) {
        self.plans[id.index()].ends_in = ends_in;
    }

    /// Those whose first node it is come before the others.
    pub(super) fn newest_first_on(&self, node: NodeId) -> impl Iterator<Item = AttemptId> {
        let guests = self.guests.get(node.index()).into_iter().flatten().rev().copied();
        self.led_by(node).chain(guests)
    }

    /// Those whose first node it is, newest first.
    #[inline]
    pub(super) fn led_by(&self, node: NodeId) -> impl Iterator<Item = AttemptId> {
        std::iter::successors(self.newest_on(node), |id| self.all[*id].older)
    }

    pub(super) fn newest_on(&self, node: NodeId) -> Option<AttemptId> {
        self.newest_by_node.get(node.index()).copied().flatten()
    }

    /// Panics unless what is cached agrees with the attempts themselves.
    pub(super) fn recount(&self) {
        let mut by_pool = vec![PoolUse::default(); self.by_pool.len()];
        let mut allocations = 0;
        for id in self.ids() {
            let in_pool = &mut by_pool[self[id].allocation.pool()];
            in_pool.attempts += 1;
            in_pool.thousandths += self.allocations(id).map(|it| thousandths(&it)).sum::<u64>();
            allocations += self.allocations(id).count();
        }
        let nodes = self.newest_by_node.len().max(self.guests.len());
        assert_eq!(by_pool, self.by_pool);
        assert_eq!(
            allocations,
            (0..nodes).flat_map(|node| self.newest_first_on(NodeId::new(node))).count()
        );
    }
}
