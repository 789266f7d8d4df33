//! A plain, slow scheduler that follows the manual and uses no index.
//! In tests, every choice is held to it.

use std::cmp::Reverse;

use super::{Host, NodeShare, QueueDestination};
use crate::model::cluster::{Allocation, Cluster, Node};
use crate::model::runners::Runners;
use crate::model::{NodeId, NodeRef, RunnerId, TaskId};
use crate::scenario::spec::{self, Placement, QueuePolicy, Width};
use crate::units::{Instant, Resources, Span};

pub(crate) struct WaitingTask<'a> {
    pub(crate) task: TaskId,
    pub(crate) priority: i32,
    pub(crate) place: u64,
    pub(crate) destination: QueueDestination<'a>,
    pub(crate) size: Resources,
    pub(crate) width: Width,
    pub(crate) estimate: Span,
    pub(crate) avoids: &'a [NodeRef],
    pub(crate) since: Instant,
}

pub(crate) struct Running {
    pub(crate) started: Instant,
    pub(crate) estimate: Span,
    pub(crate) allocations: Vec<Allocation>,
}

/// The state of things as the scheduler chose.
pub(crate) struct SchedulingMoment<'a, 's> {
    pub(crate) rules: spec::SchedulerSettings,
    pub(crate) cluster: &'a Cluster<'s>,
    pub(crate) runners: &'a Runners<'s>,
    pub(crate) now: Instant,
}

/// Under backfill:
/// a pool is kept for a task, which will fit by `until`, when its open nodes have these `rooms`.
struct ReferenceReservation<'a> {
    task: &'a WaitingTask<'a>,
    pool: usize,
    until: Instant,
    rooms: Vec<(NodeId, Resources)>,
}

impl WaitingTask<'_> {
    fn fits(&self, rooms: impl Iterator<Item = Resources>) -> bool {
        rooms.map(|room| self.width.pieces_in(room, self.size)).sum::<u32>() >= self.width.pieces()
    }
}

impl ReferenceReservation<'_> {
    fn still_fits_beside(&self, piece: Resources, shares: &[NodeShare]) -> bool {
        let taken =
            |node| shares.iter().find(|share| share.node == node).map_or(0, |share| share.pieces);
        self.task.fits(self.rooms.iter().map(|(node, room)| *room - piece.times(taken(*node))))
    }
}

fn shares_of(host: &Host) -> Vec<NodeShare> {
    match host {
        Host::Node(node) => vec![NodeShare { node: *node, pieces: 1 }],
        Host::Nodes(shares) => shares.to_vec(),
        Host::Runner(_) => Vec::new(),
    }
}

impl SchedulingMoment<'_, '_> {
    /// Panics unless `chosen` is the task that must start next, on a host that it may have.
    pub(crate) fn check(
        &self,
        chosen: Option<&(TaskId, Host)>,
        mut waiting: Vec<WaitingTask>,
        running: impl Fn() -> Vec<Running>,
    ) {
        waiting.sort_by_key(|task| (Reverse(task.priority), task.place));
        let mut blocked = Vec::new();
        let mut reservations: Vec<ReferenceReservation> = Vec::new();
        for (place, task) in waiting.iter().enumerate() {
            let host = chosen.filter(|(id, _)| *id == task.task).map(|(_, host)| host);
            let QueueDestination::Pools(pools) = task.destination else {
                // The service hands out like jobs in order, even to an exiting agent that only a
                // later one could reach.
                let is_next = !waiting[..place].iter().any(|earlier| self.are_alike(earlier, task));
                let expected = self.runner_for(task).filter(|_| is_next);
                assert_eq!(host, expected.as_ref(), "{chosen:?} started");
                if host.is_some() {
                    return;
                }
                continue;
            };
            let is_open = |pool: &usize| {
                !blocked.contains(pool) && self.cluster.pools()[*pool].spec().holds(task.size)
            };
            let open: Vec<usize> = pools.iter().copied().filter(is_open).collect();
            for &pool in &open {
                let overruns = |it: &&ReferenceReservation| {
                    it.pool == pool && self.end_of(self.now, task.estimate, pool) > it.until
                };
                if self.check_in_pool(task, host, (pool, &open), reservations.iter().find(overruns))
                {
                    return;
                }
            }
            assert_eq!(host, None, "{:?} could not start", task.task);
            match self.rules.policy {
                QueuePolicy::Fifo => blocked.extend(open),
                QueuePolicy::Backfill
                    if reservations.iter().all(|it| !pools.contains(&it.pool)) =>
                {
                    let running = running();
                    let possible =
                        pools.iter().filter_map(|pool| self.reserve(task, *pool, &running));
                    reservations.extend(possible.min_by_key(|reservation| reservation.until));
                }
                QueuePolicy::Backfill | QueuePolicy::FirstFit => {}
            }
        }
        assert_eq!(chosen, None, "no task could start");
    }

    fn are_alike(&self, a: &WaitingTask, b: &WaitingTask) -> bool {
        let memory = |it: &WaitingTask| {
            (self.rules.policy == QueuePolicy::Backfill).then_some(it.size.memory)
        };
        (a.destination, a.priority, a.size.slots, memory(a), a.avoids)
            == (b.destination, b.priority, b.size.slots, memory(b), b.avoids)
    }

    /// Says if the task started in this pool, and panics if it had to and did not, or did on the
    /// wrong nodes.
    fn check_in_pool(
        &self,
        task: &WaitingTask,
        host: Option<&Host>,
        (pool, open): (usize, &[usize]),
        reservation: Option<&ReferenceReservation>,
    ) -> bool {
        let nodes = self.nodes_for(task, pool, open);
        if !task.fits(nodes.iter().map(|(_, node)| node.free())) {
            return false;
        }
        let shares =
            host.map(shares_of).filter(|shares| self.cluster.node(shares[0].node).pool() == pool);
        let Some(shares) = shares else {
            let reservation = reservation
                .unwrap_or_else(|| panic!("{:?} fits pool {pool}, and was passed", task.task));
            let is_harmless = |(node, _): &(NodeId, &Node)| {
                reservation.still_fits_beside(task.size, &[NodeShare { node: *node, pieces: 1 }])
            };
            assert!(
                task.width != Width::ONE || !nodes.iter().any(is_harmless),
                "{:?} could backfill",
                task.task
            );
            return false;
        };
        let room_for = |node| {
            nodes
                .iter()
                .find(|it| it.0 == node)
                .map(|it| task.width.pieces_in(it.1.free(), task.size))
        };
        assert_eq!(shares.iter().map(|share| share.pieces).sum::<u32>(), task.width.pieces());
        assert!(
            shares.iter().all(|share| room_for(share.node) >= Some(share.pieces)),
            "{shares:?} have no room"
        );
        match reservation {
            Some(reservation) => {
                assert!(reservation.still_fits_beside(task.size, &shares), "the head is delayed")
            }
            None if self.rules.placement == Placement::Random => {}
            None => {
                assert!(
                    shares.iter().zip(&nodes).all(|(share, it)| share.node == it.0),
                    "{shares:?} are not first"
                )
            }
        }
        true
    }

    /// The nodes of a pool that have room and that the task does not avoid, as the placement rule
    /// prefers them.
    fn nodes_for(&self, task: &WaitingTask, pool: usize, open: &[usize]) -> Vec<(NodeId, &Node)> {
        let could_take =
            |(_, node): &(NodeId, &Node)| node.is_open() && node.room().holds(task.size);
        let is_elsewhere =
            |(id, _): &(NodeId, &Node)| !task.avoids.contains(&self.cluster.node_ref(*id));
        let has_choice = open
            .iter()
            .any(|pool| self.cluster.members(*pool).filter(could_take).any(|it| is_elsewhere(&it)));
        let allowed = self
            .cluster
            .members(pool)
            .filter(could_take)
            .filter(|it| !has_choice || is_elsewhere(it));
        let mut nodes: Vec<_> = allowed.filter(|(_, node)| node.free().holds(task.size)).collect();
        match self.rules.placement {
            Placement::Spread => {
                nodes.sort_by_key(|(_, node)| (Reverse(node.free()), node.position()))
            }
            Placement::Pack | Placement::Random => {
                nodes.sort_by_key(|(_, node)| (node.free(), node.position()))
            }
        }
        nodes
    }

    fn end_of(&self, start: Instant, estimate: Span, pool: usize) -> Instant {
        start + estimate.scaled(self.cluster.pools()[pool].spec().speed.recip().max(1.0))
    }

    /// Tries each estimated end in turn.
    fn reserve<'a>(
        &self,
        task: &'a WaitingTask<'a>,
        pool: usize,
        running: &[Running],
    ) -> Option<ReferenceReservation<'a>> {
        // A task that only keeps off the nodes with room has nothing to wait for.
        let open = self.cluster.members(pool).filter(|(_, node)| node.is_open());
        if task.fits(open.map(|(_, node)| node.free())) {
            return None;
        }
        let end_of = |it: &Running| self.end_of(it.started, it.estimate, pool).max(self.now);
        let here = || running.iter().filter(|it| it.allocations[0].pool() == pool);
        let by = |until: Instant| {
            let room_of = |(id, node): (NodeId, &Node)| {
                let freed = here().filter(|it| end_of(it) <= until).flat_map(|it| &it.allocations);
                (
                    id,
                    freed.filter(|it| it.node() == id).fold(node.free(), |mut room, it| {
                        room += it.size();
                        room
                    }),
                )
            };
            let rooms = self
                .cluster
                .members(pool)
                .filter(|(_, node)| node.is_open())
                .map(room_of)
                .collect();
            ReferenceReservation { task, pool, until, rooms }
        };
        here()
            .map(end_of)
            .map(by)
            .filter(|it| it.still_fits_beside(task.size, &[]))
            .min_by_key(|it| it.until)
    }

    fn runner_for(&self, task: &WaitingTask) -> Option<Host> {
        let QueueDestination::Runners(index) = task.destination else { return None };
        let fleet = &self.runners.fleets()[index];
        let is_elsewhere = |node: NodeId| !task.avoids.contains(&self.cluster.node_ref(node));
        let has_choice = fleet.nodes().any(is_elsewhere);
        let number = fleet
            .takers(task.since)
            .find(|it| !has_choice || fleet.node_of(*it).is_some_and(is_elsewhere))?;
        Some(Host::Runner(RunnerId { fleet: index as u32, number }))
    }
}
