//! What the provider offers: each offering's shape, and how many of it may be had.

mod capacity;

use std::collections::VecDeque;

use self::capacity::Cursor;
use super::context::Context;
use super::event::Event;
use super::{NodeId, OfferingId};
use crate::engine::{Id, Key};
use crate::scenario::{Scenario, spec};
use crate::units::{Instant, Resources, Span};

pub(crate) struct Market<'s> {
    offerings: Vec<Offering<'s>>,
    /// Where each pool's offerings start.
    first_of_pool: Vec<usize>,
}

struct Offering<'s> {
    pool: usize,
    spec: &'s spec::Offering,
    preemption: &'s spec::Preemption,
    /// Its nodes that are up or booting, and those of them that are about to be taken.
    launched: u32,
    warned: u32,
    /// Nodes that would launch if there were capacity, longest waiting first.
    requests: VecDeque<NodeId>,
    trace: Option<Cursor<'s>>,
    /// The trace one notice from now, by which nodes are warned.
    foreseen: Option<Cursor<'s>>,
    /// Nothing launches before this.
    short_until: Instant,
    is_short: bool,
}

/// The capacity trace has moved on.
pub(crate) struct TraceStep {
    /// How many nodes must go.
    pub(crate) excess: u32,
    /// When to follow it again.
    pub(crate) next: Option<Instant>,
}

impl<'s> Market<'s> {
    pub(crate) fn new(scenario: &'s Scenario, key: Key) -> Self {
        let mut market = Self { offerings: Vec::new(), first_of_pool: Vec::new() };
        for (index, pool) in scenario.pools.iter().enumerate() {
            let key = key.table("pools", &pool.name);
            market.first_of_pool.push(market.offerings.len());
            market.offerings.extend(pool.offerings.iter().map(|spec| Offering {
                pool: index,
                spec,
                preemption: &pool.preemption,
                launched: 0,
                warned: 0,
                requests: VecDeque::new(),
                trace: pool.preemption.trace.as_ref().map(|trace| Cursor::enter(trace, key)),
                foreseen: None,
                short_until: Instant::ZERO,
                is_short: false,
            }));
        }
        market
    }

    fn offering(&mut self, id: OfferingId) -> &mut Offering<'s> {
        &mut self.offerings[id.index()]
    }

    pub(crate) fn offerings_of(&self, pool: usize) -> impl Iterator<Item = OfferingId> + use<> {
        let end = self.first_of_pool.get(pool + 1).copied().unwrap_or(self.offerings.len());
        (self.first_of_pool[pool]..end).map(OfferingId::new)
    }

    /// What a pool orders to meet its target.
    pub(crate) fn usual_offering(&self, pool: usize) -> OfferingId {
        OfferingId::new(self.first_of_pool[pool])
    }

    /// The id of a pool's offering number `index`.
    pub(crate) fn id_of(&self, pool: usize, index: usize) -> OfferingId {
        OfferingId::new(self.first_of_pool[pool] + index)
    }

    /// Its place among its pool's offerings.
    pub(crate) fn index_in_pool(&self, id: OfferingId) -> usize {
        id.index() - self.first_of_pool[self.pool_of(id)]
    }

    pub(crate) fn pool_of(&self, id: OfferingId) -> usize {
        self.offerings[id.index()].pool
    }

    /// What tasks can use of an empty node.
    pub(crate) fn room(&self, id: OfferingId) -> Resources {
        self.offerings[id.index()].spec.room
    }

    pub(crate) fn preemption(&self, id: OfferingId) -> &'s spec::Preemption {
        self.offerings[id.index()].preemption
    }

    /// How many more nodes the provider would launch now.
    pub(crate) fn headroom(&self, id: OfferingId) -> u32 {
        let Offering { launched, warned, trace, foreseen, is_short, .. } = self.offerings[id.index()];
        let beyond = |cursor: Option<Cursor<'_>>, held| cursor.map_or(u32::MAX, |it| it.allows().saturating_sub(held));
        if is_short { 0 } else { beyond(trace, launched).min(beyond(foreseen, launched - warned)) }
    }

    /// Asks for capacity for a node.
    pub(crate) fn request(&mut self, id: OfferingId, node: NodeId) {
        self.offering(id).requests.push_back(node);
    }

    /// Gives capacity to the node that has waited longest, if there is any.
    pub(crate) fn grant(&mut self, id: OfferingId) -> Option<NodeId> {
        if self.headroom(id) == 0 {
            return None;
        }
        let node = self.offering(id).requests.pop_front()?;
        self.count_launch(id);
        Some(node)
    }

    /// For a node that had its capacity before the run began.
    pub(crate) fn count_launch(&mut self, id: OfferingId) {
        self.offering(id).launched += 1;
    }

    /// A node no longer wants the capacity that it may have asked for.
    pub(crate) fn withdraw(&mut self, id: OfferingId, node: NodeId) {
        let requests = &mut self.offering(id).requests;
        if let Some(place) = requests.iter().position(|waiting| *waiting == node) {
            requests.remove(place);
        }
    }

    pub(crate) fn count_warning(&mut self, id: OfferingId) {
        self.offering(id).warned += 1;
    }

    /// A node gives up the capacity that it was granted.
    pub(crate) fn take_back(&mut self, id: OfferingId, was_warned: bool) {
        let offering = self.offering(id);
        offering.launched -= 1;
        offering.warned -= u32::from(was_warned);
    }

    /// Lets a waiting node have the capacity that another gave up, once this instant's removals are done.
    pub(crate) fn offer_again(&mut self, id: OfferingId, cx: &mut Context) {
        if !self.offering(id).requests.is_empty() {
            cx.schedule(cx.now(), Event::CapacityRestored(id));
        }
    }

    /// Refuses launches for a while.
    pub(crate) fn withhold(&mut self, id: OfferingId, lasts: Span, cx: &mut Context) {
        let offering = self.offering(id);
        offering.short_until = offering.short_until.max(cx.now() + lasts);
        offering.is_short = true;
        cx.schedule_in(lasts, Event::CapacityRestored(id));
    }

    /// Ends a shortage whose time is up.
    pub(crate) fn restore(&mut self, id: OfferingId, now: Instant) {
        let offering = self.offering(id);
        offering.is_short = now < offering.short_until;
    }

    /// None for an offering with no trace.
    pub(crate) fn follow_trace(&mut self, id: OfferingId, now: Instant) -> Option<TraceStep> {
        let offering = self.offering(id);
        let cursor = offering.trace.as_mut()?;
        let next = cursor.seek(now);
        Some(TraceStep { excess: offering.launched.saturating_sub(cursor.allows()), next })
    }

    /// As `follow_trace`, one notice ahead. Nodes that were warned do not count.
    pub(crate) fn foresee_trace(&mut self, id: OfferingId, now: Instant) -> Option<TraceStep> {
        let offering = self.offering(id);
        let notice = offering.preemption.notice;
        let cursor = offering.foreseen.get_or_insert(offering.trace?);
        let next = cursor.seek(now + notice).map(|at| at - notice);
        Some(TraceStep { excess: (offering.launched - offering.warned).saturating_sub(cursor.allows()), next })
    }

    /// Its counts of nodes: launched, and warned.
    pub(crate) fn counts(&self, id: OfferingId) -> [u32; 2] {
        let offering = &self.offerings[id.index()];
        [offering.launched, offering.warned]
    }
}
