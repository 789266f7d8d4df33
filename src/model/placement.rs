//! The scheduler: which waiting task goes next, and onto which node.

use std::cmp::Reverse;

use super::line::Entry;
use super::queue::{Avoids, Lane, Site};
use super::{NodeId, RunnerId, TaskId, World};
use crate::engine::Key;
use crate::units::Bytes;

enum Host {
    Node(NodeId),
    Runner(RunnerId),
}

/// Lower goes first: by priority, then by place.
type Turn = (Reverse<i32>, u64);

fn turn(lane: &Lane, entry: Entry) -> Turn {
    (Reverse(lane.shape.priority), entry.place)
}

impl World<'_> {
    /// Starts every task that can start now.
    #[inline(always)]
    pub(super) fn place(&mut self) {
        if !self.fleets.is_empty() {
            self.place_pods();
        }
        while !self.queue.busy.is_empty() && self.has_any_room() {
            if !self.start_first_of_only_lane() && !self.start_next() {
                break;
            }
        }
        self.wants_placement = false;
    }

    /// With no other lane to weigh it against, a first task that fits is next under any rule. Says if it started.
    #[inline(always)]
    fn start_first_of_only_lane(&mut self) -> bool {
        let [id] = self.queue.busy[..] else { return false };
        let lane = &self.queue.lanes[id];
        let Some(entry) = lane.line.plain_first().filter(|_| lane.shape.avoids.is_none()) else { return false };
        let key = || self.tasks[entry.task].attempt_key();
        let pools = self.queue.venues[lane.shape.venue].pools().unwrap_or_default();
        let Some(node) = self.pick_free_node(pools, lane.shape.slots, entry.memory, key) else { return false };
        self.queue.remove_first(id);
        self.tasks[entry.task].end_wait(self.now);
        self.start_attempt(entry.task, node, None);
        true
    }

    /// Says if a task started.
    #[inline(never)]
    fn start_next(&mut self) -> bool {
        let next = if self.scenario.scheduler.overtake { self.first_that_fits() } else { self.first_in_strict_order() };
        let Some((task, host)) = next else { return false };
        self.leave_queue(task);
        match host {
            Host::Node(node) => self.start_attempt(task, node, None),
            Host::Runner(runner) => self.assign(runner, task),
        }
        true
    }

    #[inline(always)]
    fn has_any_room(&self) -> bool {
        self.pools.iter().any(|pool| pool.free.has_room()) || !self.fleets.is_empty()
    }

    #[inline(always)]
    fn first_that_fits(&self) -> Option<(TaskId, Host)> {
        let mut first: Option<(&Lane, Site<'_>, Entry)> = None;
        for (lane, venue) in self.queue.busy_lanes() {
            if let Some(entry) = self.first_of_lane(lane, venue)
                && first.is_none_or(|(other, _, best)| turn(lane, entry) < turn(other, best))
            {
                first = Some((lane, venue, entry));
            }
        }
        let (lane, venue, entry) = first?;
        Some((entry.task, self.host_for(lane, venue, entry)?))
    }

    /// The first task of a lane that there is room for.
    #[inline(always)]
    fn first_of_lane(&self, lane: &Lane, venue: Site<'_>) -> Option<Entry> {
        match venue {
            Site::Pools(pools) if let Some(avoids) = &lane.shape.avoids => {
                lane.line.first_within(self.room_avoiding(pools, lane.shape.slots, avoids)?)
            }
            Site::Pools(pools) => {
                let most =
                    |room: Option<Bytes>, pool: &usize| room.max(self.pools[*pool].free.most_memory(lane.shape.slots));
                lane.line.first_within(pools.iter().fold(None, most)?)
            }
            Site::Runners(_) => {
                lane.line.first_within(Bytes::UNLIMITED).filter(|entry| self.host_for(lane, venue, *entry).is_some())
            }
        }
    }

    /// A task that does not fit keeps all behind it off the pools that it waits for.
    #[inline(never)]
    fn first_in_strict_order(&self) -> Option<(TaskId, Host)> {
        let heads = self.queue.busy_lanes();
        let mut heads: Vec<_> =
            heads.filter_map(|(lane, venue)| Some((lane, venue, lane.line.first_within(Bytes::UNLIMITED)?))).collect();
        heads.sort_unstable_by_key(|(lane, _, entry)| turn(lane, *entry));
        let mut reserved: Vec<usize> = Vec::new();
        for (lane, venue, entry) in heads {
            let could_hold =
                |pool: &usize| !reserved.contains(pool) && self.pools[*pool].spec.holds(lane.shape.slots, entry.memory);
            let pools: Vec<usize> = venue.pools().unwrap_or_default().iter().copied().filter(could_hold).collect();
            if let Some(host) = self.host_for(lane, venue.pools().map_or(venue, |_| Site::Pools(&pools)), entry) {
                return Some((entry.task, host));
            }
            reserved.extend(pools);
        }
        None
    }

    #[inline(always)]
    fn host_for(&self, lane: &Lane, venue: Site<'_>, entry: Entry) -> Option<Host> {
        let key = || self.tasks[entry.task].attempt_key();
        match (venue, &lane.shape.avoids) {
            (Site::Runners(fleet), _) => {
                self.runner_for(fleet, entry.task, lane.shape.avoids.as_ref()).map(Host::Runner)
            }
            (Site::Pools(pools), None) => {
                self.pick_free_node(pools, lane.shape.slots, entry.memory, key).map(Host::Node)
            }
            (Site::Pools(pools), Some(avoids)) => {
                self.pick_avoiding(pools, (lane.shape.slots, entry.memory), avoids, key()).map(Host::Node)
            }
        }
    }

    #[inline(always)]
    pub(super) fn pick_free_node(
        &self,
        pools: &[usize],
        slots: u32,
        memory: Bytes,
        key: impl Fn() -> Key,
    ) -> Option<NodeId> {
        for pool in pools {
            if let node @ Some(_) = self.pools[*pool].free.pick(slots, memory, &key) {
                return node;
            }
        }
        None
    }

    pub(super) fn is_avoided(&self, node: NodeId, avoids: &Avoids) -> bool {
        avoids.nodes.contains(&(node, self.nodes[node].generation))
    }

    /// Which nodes a task that avoids some may use: all of them, if it has no other.
    fn allowed_by(&self, pools: &[usize], slots: u32, avoids: &Avoids) -> impl Fn(NodeId) -> bool + Copy {
        let has_no_choice = !self.has_alternative(pools, slots, avoids);
        move |node| has_no_choice || !self.is_avoided(node, avoids)
    }

    fn room_avoiding(&self, pools: &[usize], slots: u32, avoids: &Avoids) -> Option<Bytes> {
        let allowed = self.allowed_by(pools, slots, avoids);
        pools.iter().filter_map(|pool| self.pools[*pool].free.most_memory_among(slots, allowed)).max()
    }

    fn pick_avoiding(
        &self,
        pools: &[usize],
        (slots, memory): (u32, Bytes),
        avoids: &Avoids,
        key: Key,
    ) -> Option<NodeId> {
        let allowed = self.allowed_by(pools, slots, avoids);
        pools.iter().find_map(|pool| self.pools[*pool].free.pick_among(slots, memory, key, allowed))
    }

    /// Whether a node that the task does not avoid could take it, now or when that has room.
    fn has_alternative(&self, pools: &[usize], slots: u32, avoids: &Avoids) -> bool {
        let suits = |pool: &usize| pools.contains(pool) && self.pools[*pool].spec.holds(slots, avoids.memory);
        let open: u32 = pools.iter().filter(|pool| suits(pool)).map(|pool| self.pools[*pool].open).sum();
        let avoided = avoids.nodes.iter().map(|(id, generation)| (&self.nodes[*id], *generation));
        let avoided =
            avoided.filter(|(node, generation)| node.open && node.generation == *generation && suits(&node.pool()));
        open as usize > avoided.count()
    }
}
