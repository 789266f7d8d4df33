//! One node: its state and its room.

use super::faults::Ailment;
use super::pool::Pool;
use super::{AttemptId, Change, NodeId, RunnerId, World};
use crate::engine::{Key, Ticket};
use crate::scenario::CostPart;
use crate::scenario::spec;
use crate::units::{Bytes, Instant, Span};

/// A node's state as plots and counts show it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum NodeState {
    Ready,
    /// Up, but takes no new task: it is being scaled in, was warned of preemption, or is used up.
    Draining,
    /// Up, but faulty or excluded.
    Broken,
    Booting,
    Preempted,
    /// Ordered, and waiting to launch.
    Waiting,
    Gone,
}

impl NodeState {
    pub(crate) const MEMBERS: [Self; 6] =
        [Self::Ready, Self::Draining, Self::Broken, Self::Booting, Self::Preempted, Self::Waiting];

    pub(crate) fn name(self) -> &'static str {
        ["ready", "draining", "broken", "booting", "preempted", "waiting", "gone"][self as usize]
    }

    pub(crate) fn is_billed(self) -> bool {
        self <= Self::Booting
    }

    pub(crate) fn is_up(self) -> bool {
        self < Self::Booting
    }
}

/// Where a node is in its life: `Vacant`, `Ordered`, `Booting`, `Up`, then `Vacant`, or `Preempted` and `Booting` again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Life {
    Vacant,
    Ordered,
    Booting,
    Up,
    Preempted,
}

/// What every task touches comes first, within one line of the processor's cache.
#[repr(C, align(64))]
pub(crate) struct Node {
    pub(crate) pool: u16,
    /// These two follow from the other fields; `World::refresh` keeps them so.
    pub(crate) state: NodeState,
    pub(crate) open: bool,
    pub(crate) free_slots: u32,
    pub(crate) free_memory: Bytes,
    /// The newest of its attempts, which are linked to each other.
    pub(super) newest_attempt: Option<AttemptId>,
    /// Tasks and pods that it holds now, and that it may yet take.
    pub(crate) tenants: u32,
    pub(super) tenancies_left: u64,
    pub(super) last_vacated: Option<Instant>,
    pub(crate) failures_in_a_row: u32,

    pub(crate) position: u32,
    pub(super) pods: Vec<RunnerId>,
    pub(super) used_memory: u64,
    pub(super) life: Life,
    /// Being scaled in, and how long it stays after its last task.
    pub(crate) draining: Option<Span>,
    pub(crate) excluded: bool,
    /// Booting, or waiting to, because of a health check.
    pub(crate) healing: bool,
    pub(crate) warned: bool,
    pub(super) doomed_by: Option<u16>,
    pub(super) ailments: Vec<Ailment>,
    pub(crate) unusable_since: Option<Instant>,
    /// When it was ordered, or last stopped being up.
    pub(crate) down_since: Instant,
    pub(super) returning: bool,

    /// Counts of the nodes that have had this place, of their launches, and of this launch's boots.
    pub(crate) generation: u32,
    pub(super) launches: u32,
    pub(super) boots: u32,
    pub(super) launched: Instant,
    pub(super) launch_key: Key,
    accounted_until: Instant,
    pub(super) next_step: Ticket,
    pub(super) doom: Ticket,
}

impl Node {
    pub(super) fn vacant(pool: usize, position: u32, spec: &spec::Pool, key: Key) -> Self {
        Self {
            pool: pool as u16,
            position,
            free_slots: spec.slots,
            free_memory: spec.memory.unwrap_or(Bytes::UNLIMITED),
            newest_attempt: None,
            pods: Vec::new(),
            tenants: 0,
            tenancies_left: 0,
            last_vacated: None,
            failures_in_a_row: 0,
            used_memory: 0,
            life: Life::Vacant,
            state: NodeState::Gone,
            open: false,
            draining: None,
            excluded: false,
            healing: false,
            warned: false,
            doomed_by: None,
            ailments: Vec::new(),
            unusable_since: None,
            down_since: Instant::ZERO,
            returning: false,
            generation: 0,
            launches: 0,
            boots: 0,
            launched: Instant::ZERO,
            launch_key: key,
            accounted_until: Instant::ZERO,
            next_step: Ticket::NONE,
            doom: Ticket::NONE,
        }
    }

    #[inline]
    pub(crate) fn pool(&self) -> usize {
        self.pool.into()
    }

    pub(super) fn boot_key(&self) -> Key {
        self.launch_key.with(self.boots)
    }

    /// Whether it goes once it is empty.
    #[inline]
    pub(super) fn is_leaving(&self) -> bool {
        self.draining.is_some() || self.tenancies_left == 0
    }

    fn derive_state(&self) -> (NodeState, bool) {
        let closing = self.is_leaving() || self.warned;
        match self.life {
            Life::Vacant => (NodeState::Gone, false),
            Life::Ordered => (NodeState::Waiting, false),
            Life::Preempted => (NodeState::Preempted, false),
            Life::Booting => (NodeState::Booting, false),
            Life::Up if self.excluded || self.unusable_since.is_some() => (NodeState::Broken, false),
            Life::Up if !self.ailments.is_empty() => (NodeState::Broken, !closing),
            Life::Up if closing => (NodeState::Draining, false),
            Life::Up => (NodeState::Ready, true),
        }
    }
}

impl World<'_> {
    /// Brings the counts, the index of free nodes and the ledger up to a change in a node's fields.
    pub(super) fn refresh(&mut self, id: NodeId) {
        self.refresh_after(id, false);
    }

    pub(super) fn refresh_after(&mut self, id: NodeId, preempted: bool) {
        let node = &mut self.nodes[id];
        let pool = &mut self.pools[node.pool()];
        pool.account_for(node, self.now);
        let (state, open) = node.derive_state();
        if open != node.open {
            node.open = open;
            pool.open = pool.open.strict_add_signed(if open { 1 } else { -1 });
            if open {
                pool.free.insert(id, node.free_slots, node.free_memory);
            } else {
                pool.free.remove(id, node.free_slots, node.free_memory);
            }
            // A node that closes may be the last that a task which avoids others was waiting for.
            self.wants_placement = true;
        }
        let before = std::mem::replace(&mut node.state, state);
        if state != before {
            pool.count_state_change(before, state);
            let billed = i32::from(state.is_billed()) - i32::from(before.is_billed());
            if billed != 0 {
                pool.billed.add(self.now, billed);
                self.billed_nodes.add(self.now, billed);
            }
            self.report(move |_| Change::NodeChanged { node: id, state, preempted });
        }
    }

    /// Gives room on an open node to a pod.
    pub(super) fn occupy(&mut self, id: NodeId, size: Size) {
        let node = &mut self.nodes[id];
        self.pools[node.pool()].occupy(id, node, size, self.now);
        if node.tenancies_left == 0 {
            self.refresh(id);
        }
    }

    pub(super) fn vacate(&mut self, id: NodeId, size: Size) {
        let node = &mut self.nodes[id];
        self.pools[node.pool()].vacate(id, node, size, self.now);
        let is_open = node.open;
        self.after_vacating(id, is_open);
    }

    #[inline(always)]
    pub(super) fn after_vacating(&mut self, id: NodeId, is_open: bool) {
        self.wants_placement |= !(self.queue.busy.is_empty() && self.fleets.is_empty());
        if !is_open && self.nodes[id].is_leaving() {
            self.leave_if_empty(id);
        }
    }
}

/// What a task or a pod holds of a node.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Size {
    pub(crate) slots: u32,
    pub(crate) memory: Bytes,
}

/// These take the node itself, so that a task's start and end look it up only once.
impl Pool<'_> {
    /// Charges the slots that a node has kept from work by booting or being broken.
    #[inline]
    pub(super) fn account_for(&mut self, node: &mut Node, now: Instant) {
        let since = std::mem::replace(&mut node.accounted_until, now);
        let part = match node.state {
            NodeState::Booting => CostPart::Boot,
            NodeState::Broken => CostPart::Broken,
            _ => return,
        };
        self.ledger.spend_between(part, node.free_slots, since, now);
    }

    /// The caller refreshes a node that this uses up.
    #[inline(always)]
    pub(super) fn occupy(&mut self, id: NodeId, node: &mut Node, Size { slots, memory }: Size, now: Instant) {
        self.change_room(id, node, node.free_slots - slots, -(memory.0 as i64), now);
        node.tenants += 1;
        node.tenancies_left -= 1;
    }

    #[inline(always)]
    pub(super) fn vacate(&mut self, id: NodeId, node: &mut Node, Size { slots, memory }: Size, now: Instant) {
        self.change_room(id, node, node.free_slots + slots, memory.0 as i64, now);
        node.tenants -= 1;
        node.last_vacated = Some(now);
    }

    #[inline(always)]
    fn change_room(&mut self, id: NodeId, node: &mut Node, free_slots: u32, more_memory: i64, now: Instant) {
        if node.state == NodeState::Ready && self.free.is_plain() {
            self.free.move_plain(id, std::mem::replace(&mut node.free_slots, free_slots), free_slots);
        } else {
            self.change_any_room(id, node, free_slots, more_memory, now);
        }
    }

    #[inline(never)]
    fn change_any_room(&mut self, id: NodeId, node: &mut Node, free_slots: u32, more_memory: i64, now: Instant) {
        if node.state == NodeState::Broken {
            self.account_for(node, now);
        }
        let before = (std::mem::replace(&mut node.free_slots, free_slots), node.free_memory);
        if node.free_memory != Bytes::UNLIMITED {
            node.free_memory.0 = node.free_memory.0.wrapping_add_signed(more_memory);
        }
        if node.open {
            self.free.remove(id, before.0, before.1);
            self.free.insert(id, node.free_slots, node.free_memory);
        }
    }
}
