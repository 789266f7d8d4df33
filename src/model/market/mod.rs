//! What the provider offers: each offering's shape, and how many of it may be had.

mod capacity;

use std::collections::VecDeque;
use std::ops::Range;

use self::capacity::Cursor;
use super::context::Context;
use super::event::Event;
use super::{NodeId, OfferingId};
use crate::engine::{Id, Key};
use crate::scenario::{Scenario, spec};
use crate::units::{Instant, Span};

pub(crate) struct Market<'s> {
    offerings: Vec<OfferingState<'s>>,
    pools: Vec<PoolSupply>,
    traces: Vec<SupplyTrace<'s>>,
}

struct PoolSupply {
    offerings: Range<usize>,
    traces: Range<usize>,
    /// Nodes that would launch if there were capacity, longest waiting first.
    requests: VecDeque<NodeId>,
}

struct OfferingState<'s> {
    pool: usize,
    spec: &'s spec::Offering,
    /// Its nodes that are up or booting.
    launched: u32,
    /// The first of the offerings that one count of a trace bounds together.
    /// It keeps their `supplied`.
    supply: OfferingId,
    supplied: Supplied,
    trace: Option<usize>,
    /// Nothing launches before this.
    short_until: Instant,
    is_short: bool,
}

/// Nodes that are up or booting, and those of them that are about to be taken.
#[derive(Clone, Copy, Default)]
struct Supplied {
    launched: u32,
    warned: u32,
}

/// A series of counts, which bounds each of its `supplies` on its own.
struct SupplyTrace<'s> {
    cursor: Cursor<'s>,
    /// One notice from now, by which nodes are warned.
    foreseen: Option<Cursor<'s>>,
    supplies: Vec<OfferingId>,
}

/// A capacity trace has moved on.
pub(crate) struct TraceStep {
    /// How many nodes of each supply must go.
    pub(crate) excess: Vec<(OfferingId, u32)>,
    /// When to follow it again.
    pub(crate) next: Option<Instant>,
}

impl<'s> Market<'s> {
    pub(crate) fn new(scenario: &'s Scenario, key: Key) -> Self {
        let mut market = Self { offerings: Vec::new(), pools: Vec::new(), traces: Vec::new() };
        for pool in &scenario.pools {
            let first_offering = market.offerings.len();
            let first_trace = market.traces.len();
            let key = key.table("pools", &pool.name);
            pool.offerings.iter().for_each(|spec| market.add_offering(spec, first_trace, key));
            market.pools.push(PoolSupply {
                offerings: first_offering..market.offerings.len(),
                traces: first_trace..market.traces.len(),
                requests: VecDeque::new(),
            });
        }
        market
    }

    /// A pool's traces share one key, so that its zones enter their common history at the same
    /// place.
    fn add_offering(&mut self, spec: &'s spec::Offering, first_trace: usize, key: Key) {
        let id = OfferingId::new(self.offerings.len());
        let trace = spec.preemption.trace.as_ref().map(|capacity| {
            (first_trace..self.traces.len())
                .find(|it| self.traces[*it].cursor.follows(capacity))
                .unwrap_or_else(|| {
                    self.traces.push(SupplyTrace {
                        cursor: Cursor::enter(capacity, key),
                        foreseen: None,
                        supplies: Vec::new(),
                    });
                    self.traces.len() - 1
                })
        });
        let shares_count = |last: &&OfferingState| {
            last.trace == trace && last.spec.instance_type == spec.instance_type
        };
        let supply = self
            .offerings
            .last()
            .filter(|_| trace.is_some())
            .filter(shares_count)
            .map_or(id, |it| it.supply);
        if let Some(trace) = trace.filter(|_| supply == id) {
            self.traces[trace].supplies.push(id);
        }
        self.offerings.push(OfferingState {
            pool: self.pools.len(),
            spec,
            launched: 0,
            supply,
            supplied: Supplied::default(),
            trace,
            short_until: Instant::ZERO,
            is_short: false,
        });
    }

    pub(crate) fn offerings_of(&self, pool: usize) -> impl Iterator<Item = OfferingId> + use<> {
        self.pools[pool].offerings.clone().map(OfferingId::new)
    }

    /// The id of a pool's offering number `index`.
    pub(crate) fn id_of(&self, pool: usize, index: usize) -> OfferingId {
        OfferingId::new(self.pools[pool].offerings.start + index)
    }

    /// Its place among its pool's offerings.
    pub(crate) fn index_in_pool(&self, id: OfferingId) -> usize {
        id.index() - self.pools[self.pool_of(id)].offerings.start
    }

    pub(crate) fn pool_of(&self, id: OfferingId) -> usize {
        self.offerings[id.index()].pool
    }

    pub(crate) fn spec(&self, id: OfferingId) -> &'s spec::Offering {
        self.offerings[id.index()].spec
    }

    pub(crate) fn preemption(&self, id: OfferingId) -> &'s spec::Preemption {
        &self.spec(id).preemption
    }

    /// The first of the offerings that share its count in a trace.
    pub(crate) fn supply_of(&self, id: OfferingId) -> OfferingId {
        self.offerings[id.index()].supply
    }

    fn supplied(&mut self, id: OfferingId) -> &mut Supplied {
        let supply = self.supply_of(id);
        &mut self.offerings[supply.index()].supplied
    }

    /// How many more nodes the provider would launch now.
    pub(crate) fn headroom(&self, id: OfferingId) -> u32 {
        let OfferingState { supply, trace, is_short, .. } = self.offerings[id.index()];
        let Supplied { launched, warned } = self.offerings[supply.index()].supplied;
        match trace.map(|trace| &self.traces[trace]) {
            _ if is_short => 0,
            None => u32::MAX,
            Some(SupplyTrace { cursor, foreseen, .. }) => {
                let ahead =
                    foreseen.map_or(u32::MAX, |it| it.allows().saturating_sub(launched - warned));
                ahead.min(cursor.allows().saturating_sub(launched))
            }
        }
    }

    /// As `headroom`, of all of a pool's offerings.
    pub(crate) fn headroom_in(&self, pool: usize) -> u32 {
        let supplies = self.offerings[self.pools[pool].offerings.clone()]
            .chunk_by(|a, b| a.supply == b.supply);
        let of_supply = |offerings: &[OfferingState]| {
            let ids = (offerings[0].supply.index()..).take(offerings.len());
            ids.map(|index| self.headroom(OfferingId::new(index))).max().unwrap_or(0)
        };
        supplies.map(of_supply).fold(0, u32::saturating_add)
    }

    /// What a pool of one type launches next:
    /// its first purchase option with capacity, in the zone with fewest nodes.
    pub(crate) fn next_offering(&self, pool: usize) -> Option<OfferingId> {
        let mut available = self.offerings_of(pool).filter(|id| self.headroom(*id) > 0).peekable();
        let purchase = self.spec(*available.peek()?).purchase;
        available
            .filter(|id| self.spec(*id).purchase == purchase)
            .min_by_key(|id| self.offerings[id.index()].launched)
    }

    /// Asks for capacity for a node of a pool of one type.
    pub(crate) fn request(&mut self, pool: usize, node: NodeId) {
        self.pools[pool].requests.push_back(node);
    }

    /// Gives capacity to the node that has waited longest, if there is any.
    pub(crate) fn grant(&mut self, pool: usize) -> Option<(NodeId, OfferingId)> {
        self.pools[pool].requests.front()?;
        let offering = self.next_offering(pool)?;
        self.count_launch(offering);
        Some((self.pools[pool].requests.pop_front()?, offering))
    }

    /// For a node that gets its capacity without waiting.
    pub(crate) fn count_launch(&mut self, id: OfferingId) {
        debug_assert!(self.headroom(id) > 0);
        self.offerings[id.index()].launched += 1;
        self.supplied(id).launched += 1;
    }

    /// A node no longer wants the capacity that it may have asked for.
    pub(crate) fn withdraw(&mut self, pool: usize, node: NodeId) {
        let requests = &mut self.pools[pool].requests;
        if let Some(place) = requests.iter().position(|waiting| *waiting == node) {
            requests.remove(place);
        }
    }

    pub(crate) fn count_warning(&mut self, id: OfferingId) {
        self.supplied(id).warned += 1;
    }

    /// A node gives up the capacity that it was granted.
    pub(crate) fn take_back(&mut self, id: OfferingId, was_warned: bool) {
        self.offerings[id.index()].launched -= 1;
        let supplied = self.supplied(id);
        supplied.launched -= 1;
        supplied.warned -= u32::from(was_warned);
    }

    /// Lets a waiting node have the capacity that another gave up, once this instant's removals are
    /// done.
    pub(crate) fn offer_again(&mut self, id: OfferingId, cx: &mut Context) {
        if !self.pools[self.pool_of(id)].requests.is_empty() {
            cx.schedule(cx.now(), Event::CapacityRestored(id));
        }
    }

    /// Refuses launches for a while. The offerings are each a pool and a place in it, in order.
    pub(crate) fn withhold(&mut self, offerings: &[(usize, usize)], lasts: Span, cx: &mut Context) {
        for of_pool in offerings.chunk_by(|one, other| one.0 == other.0) {
            for &(pool, index) in of_pool {
                let offering = &mut self.offerings[self.pools[pool].offerings.start + index];
                offering.short_until = offering.short_until.max(cx.now() + lasts);
                offering.is_short = true;
            }
            cx.schedule_in(lasts, Event::CapacityRestored(self.id_of(of_pool[0].0, 0)));
        }
    }

    /// Ends a pool's shortages whose time is up.
    pub(crate) fn restore(&mut self, pool: usize, now: Instant) {
        for offering in &mut self.offerings[self.pools[pool].offerings.clone()] {
            offering.is_short = now < offering.short_until;
        }
    }

    /// One offering for each of a pool's traces, by which events name it.
    pub(crate) fn traced(&self, pool: usize) -> Vec<OfferingId> {
        self.traces[self.pools[pool].traces.clone()].iter().map(|trace| trace.supplies[0]).collect()
    }

    /// None for an offering with no trace.
    pub(crate) fn follow_trace(&mut self, id: OfferingId, now: Instant) -> Option<TraceStep> {
        let trace = self.offerings[id.index()].trace?;
        let cursor = &mut self.traces[trace].cursor;
        let next = cursor.seek(now);
        let allowed = cursor.allows();
        Some(TraceStep { excess: self.excess(trace, allowed, |it| it.launched), next })
    }

    /// As `follow_trace`, one notice ahead. Nodes that were warned do not count.
    pub(crate) fn foresee_trace(&mut self, id: OfferingId, now: Instant) -> Option<TraceStep> {
        let notice = self.preemption(id).notice;
        let trace = self.offerings[id.index()].trace?;
        let SupplyTrace { cursor, foreseen, .. } = &mut self.traces[trace];
        let cursor = foreseen.get_or_insert(*cursor);
        let next = cursor.seek(now + notice).map(|at| at - notice);
        let allowed = cursor.allows();
        Some(TraceStep { excess: self.excess(trace, allowed, |it| it.launched - it.warned), next })
    }

    fn excess(
        &self,
        trace: usize,
        allowed: u32,
        held: impl Fn(Supplied) -> u32,
    ) -> Vec<(OfferingId, u32)> {
        let excess = |id: &OfferingId| {
            (*id, held(self.offerings[id.index()].supplied).saturating_sub(allowed))
        };
        self.traces[trace].supplies.iter().map(excess).filter(|(_, count)| *count > 0).collect()
    }

    /// The counts of nodes that it keeps for its supply: launched, and warned.
    pub(crate) fn counts(&self, id: OfferingId) -> [u32; 2] {
        let Supplied { launched, warned } = self.offerings[id.index()].supplied;
        [launched, warned]
    }
}
