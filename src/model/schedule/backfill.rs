//! EASY backfill: the first task that does not fit reserves a pool, and others may pass it if they
//! do not delay it.

use std::collections::BTreeMap;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::hosts::{Hosts, NodeShare};
use super::line::LineEntry;
use super::queue::{Lane, Queue};
use super::{Host, KeptFree, Policy, QueueDestination, Start};
use crate::model::cluster::Allocation;
use crate::model::{AttemptId, NodeId};
use crate::scenario::spec::{self, Width};
use crate::units::{Instant, Resources, Span};

pub(super) struct Backfill {
    pools: Vec<Forecast>,
    ends: FxHashMap<AttemptId, (usize, Instant)>,
    kept_free: Vec<KeptFree>,
}

/// What is expected of one pool.
struct Forecast {
    /// How many times longer than its estimate a task may take here.
    stretch: f64,
    /// What runs, by its estimated end.
    running: BTreeMap<(Instant, AttemptId), Vec<Allocation>>,
}

/// When the first waiting task will fit a pool, if the estimates hold.
struct Reservation {
    claim: KeptFree,
    size: Resources,
    width: Width,
    /// How many more of its pieces will fit then than it needs.
    extra: u64,
    /// The room then, on each node where something ends by then.
    rooms: FxHashMap<NodeId, Resources>,
}

impl Backfill {
    pub(super) fn new(pools: &[spec::Pool]) -> Self {
        let forecast = |pool: &spec::Pool| Forecast {
            stretch: pool.speed.recip().max(1.0),
            running: BTreeMap::new(),
        };
        Self {
            pools: pools.iter().map(forecast).collect(),
            ends: FxHashMap::default(),
            kept_free: Vec::new(),
        }
    }

    /// None if the task would not fit the nodes that are up even once they are empty.
    fn reserve(
        &self,
        pool: usize,
        lane: &Lane,
        entry: LineEntry,
        hosts: &Hosts,
    ) -> Option<Reservation> {
        let size = lane.size_of(entry);
        let width = lane.width;
        let needed = u64::from(width.pieces());
        let mut fitting: u64 = hosts.pieces_by_node(pool, size, width).map(u64::from).sum();
        let mut rooms =
            FxHashMap::with_capacity_and_hasher(width.pieces().min(1_024) as usize, FxBuildHasher);
        let mut shadow = None;
        for (&(end, _), allocations) in &self.pools[pool].running {
            // One that is overdue is expected at any moment.
            let end = end.max(hosts.now());
            if fitting >= needed && shadow < Some(end) {
                break;
            }
            shadow = Some(end);
            for allocation in allocations {
                let Some(free) = hosts.free_on(allocation.node()) else { continue };
                let room = rooms.entry(allocation.node()).or_insert(free);
                fitting -= u64::from(width.pieces_in(*room, size));
                *room += allocation.size();
                fitting += u64::from(width.pieces_in(*room, size));
            }
        }
        let claim = KeptFree { task: entry.task, pool, until: shadow? };
        Some(Reservation { claim, size, width, extra: fitting.checked_sub(needed)?, rooms })
    }

    /// The first task of a lane that may start in a reserved pool, and where.
    fn passing(
        &self,
        reservation: &Reservation,
        lane: &Lane,
        first: LineEntry,
        hosts: &Hosts,
    ) -> Option<(LineEntry, Host)> {
        let KeptFree { pool, until, .. } = reservation.claim;
        let time = (until - hosts.now()).scaled(self.pools[pool].stretch.recip());
        let in_time = lane.line.first_within(time.micros());
        if in_time != Some(first)
            && let Some(host) = reservation.beside(lane, first, hosts)
        {
            return Some((first, host));
        }
        Some((in_time?, hosts.pick(lane, QueueDestination::Pools(&[pool]), in_time?)?))
    }
}

impl Reservation {
    /// How many fewer of the reserving task's pieces will fit, if a node gives up this much.
    fn cost(&self, node: NodeId, taken: Resources, hosts: &Hosts) -> u64 {
        let room = self.rooms.get(&node).copied().or_else(|| hosts.free_on(node)).unwrap_or(taken);
        (self.width.pieces_in(room, self.size) - self.width.pieces_in(room - taken, self.size))
            .into()
    }

    /// Where a task can run on past the reserved time, and still leave enough.
    fn beside(&self, lane: &Lane, entry: LineEntry, hosts: &Hosts) -> Option<Host> {
        let size = lane.size_of(entry);
        let mut offers = hosts.offers(self.claim.pool, lane, entry);
        offers.sort_by_cached_key(|offer| self.cost(offer.node, size, hosts));
        let mut extra = self.extra;
        Host::gather(offers, lane.width, |NodeShare { node, pieces }| {
            let priced = |pieces| (pieces, self.cost(node, size.times(pieces), hosts));
            let mut choices = (1..=pieces).rev().map(priced);
            let (affordable, cost) = choices.find(|(_, cost)| *cost <= extra).unwrap_or_default();
            extra -= cost;
            affordable
        })
    }
}

impl Policy for Backfill {
    fn next(&mut self, queue: &Queue, hosts: &Hosts) -> Option<Start> {
        self.kept_free.clear();
        let mut kept_free = Vec::new();
        let heads = queue.heads();
        let last_that_fits =
            heads.iter().rposition(|(_, lane, _)| hosts.first_that_fits(lane).is_some())?;
        let mut reservations: Vec<Reservation> = Vec::new();
        let mut best = None;
        for &(id, lane, first) in &heads[..=last_that_fits] {
            if best.as_ref().is_some_and(|(turn, _)| *turn < lane.turn_of(first)) {
                break;
            }
            let reservation_of =
                |pool: &usize| reservations.iter().find(|it| it.claim.pool == *pool);
            let start_in = |pool: &usize| match reservation_of(pool) {
                _ if !hosts.fits_in(*pool, lane, first) => None,
                Some(reservation) => {
                    kept_free.push(reservation.claim);
                    self.passing(reservation, lane, first, hosts)
                }
                None => Some((first, hosts.pick(lane, QueueDestination::Pools(&[*pool]), first)?)),
            };
            let found = match lane.destination.pools() {
                Some(pools) => {
                    pools.iter().filter_map(start_in).min_by_key(|(entry, _)| entry.place)
                }
                None => hosts.pick(lane, lane.destination, first).map(|host| (first, host)),
            };
            let pools = lane.destination.pools().unwrap_or_default();
            if found.is_none() && pools.iter().all(|pool| reservation_of(pool).is_none()) {
                let possible =
                    pools.iter().filter_map(|pool| self.reserve(*pool, lane, first, hosts));
                reservations.extend(possible.min_by_key(|reservation| reservation.claim.until));
            }
            let found =
                found.map(|(entry, host)| (lane.turn_of(entry), Start { lane: id, entry, host }));
            best = best.into_iter().chain(found).min_by_key(|(turn, _)| *turn);
        }
        kept_free.dedup();
        self.kept_free = kept_free;
        best.map(|(_, start)| start)
    }

    fn note_start(
        &mut self,
        attempt: AttemptId,
        starts: Instant,
        estimate: Span,
        allocations: Vec<Allocation>,
    ) {
        let pool = allocations[0].pool();
        let end = starts + estimate.scaled(self.pools[pool].stretch);
        self.pools[pool].running.insert((end, attempt), allocations);
        self.ends.insert(attempt, (pool, end));
    }

    fn note_end(&mut self, attempt: AttemptId) {
        if let Some((pool, end)) = self.ends.remove(&attempt) {
            self.pools[pool].running.remove(&(end, attempt));
        }
    }

    fn kept_free(&self) -> &[KeptFree] {
        &self.kept_free
    }
}
