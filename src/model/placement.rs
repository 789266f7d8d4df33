//! The scheduler: which waiting task goes next, and onto which node.

use std::cmp::Reverse;

use super::line::Entry;
use super::queue::{Avoids, Lane, Site};
use super::{NodeId, TaskId, World};
use crate::engine::Key;
use crate::units::Bytes;

/// Lower goes first: by priority, then by place.
type Turn = (Reverse<i32>, u64);

fn turn(lane: &Lane, entry: Entry) -> Turn {
    (Reverse(lane.shape.priority), entry.place)
}

impl World<'_> {
    /// Starts every task that can start now.
    #[inline]
    pub(super) fn place(&mut self) {
        if !self.fleets.is_empty() {
            self.place_pods();
        }
        while !self.queue.busy.is_empty() {
            let started =
                if self.scenario.scheduler.overtake { self.start_first_that_fits() } else { self.start_first() };
            if !started {
                break;
            }
        }
        self.wants_placement = false;
    }

    #[inline]
    fn start_first_that_fits(&mut self) -> bool {
        let mut first: Option<(&Lane, Site<'_>, Entry)> = None;
        for (lane, venue) in self.queue.busy_lanes() {
            if let Some(entry) = self.first_that_fits(lane, venue)
                && first.is_none_or(|(other, _, best)| turn(lane, entry) < turn(other, best))
            {
                first = Some((lane, venue, entry));
            }
        }
        let Some((lane, venue, entry)) = first else { return false };
        let node = match venue {
            Site::Pools(pools) => self.pick_node(lane, pools, entry),
            Site::Runners(fleet) => return self.assign(fleet, entry.task),
        };
        self.start_on(node, entry.task)
    }

    #[inline]
    fn first_that_fits(&self, lane: &Lane, venue: Site<'_>) -> Option<Entry> {
        match venue {
            Site::Pools(pools) if lane.shape.avoids.is_none() => {
                let room =
                    pools.iter().filter_map(|pool| self.pools[*pool].free.most_memory(lane.shape.slots)).max()?;
                lane.line.first_within(room)
            }
            Site::Pools(pools) => {
                lane.line.first_within(Bytes::UNLIMITED).filter(|entry| self.pick_node(lane, pools, *entry).is_some())
            }
            Site::Runners(fleet) => {
                lane.line.first_within(Bytes::UNLIMITED).filter(|entry| self.runner_for(fleet, entry.task).is_some())
            }
        }
    }

    /// Strict order: a task that does not fit keeps all behind it off the pools that it waits for.
    fn start_first(&mut self) -> bool {
        let heads = self.queue.busy_lanes();
        let mut heads: Vec<_> =
            heads.filter_map(|(lane, venue)| Some((lane, venue, lane.line.first_within(Bytes::UNLIMITED)?))).collect();
        heads.sort_unstable_by_key(|(lane, _, entry)| turn(lane, *entry));
        let mut reserved: Vec<usize> = Vec::new();
        for (lane, venue, entry) in heads {
            match venue {
                Site::Runners(fleet) if self.runner_for(fleet, entry.task).is_some() => {
                    return self.assign(fleet, entry.task);
                }
                Site::Runners(_) => {}
                Site::Pools(pools) => {
                    let unreserved: Vec<usize> =
                        pools.iter().copied().filter(|pool| !reserved.contains(pool)).collect();
                    if let node @ Some(_) = self.pick_node(lane, &unreserved, entry) {
                        return self.start_on(node, entry.task);
                    }
                    let could_hold = |pool: &usize| self.pools[*pool].spec.holds(lane.shape.slots, entry.memory);
                    reserved.extend(unreserved.into_iter().filter(could_hold));
                }
            }
        }
        false
    }

    #[inline]
    fn start_on(&mut self, node: Option<NodeId>, task: TaskId) -> bool {
        node.inspect(|node| self.start_attempt(task, *node, None)).is_some()
    }

    #[inline]
    fn pick_node(&self, lane: &Lane, pools: &[usize], entry: Entry) -> Option<NodeId> {
        let key = || self.tasks[entry.task].attempt_key();
        match &lane.shape.avoids {
            Some(avoids) if self.has_alternative(pools, lane.shape.slots, avoids) => {
                let allowed = |id: NodeId| !avoids.nodes.contains(&(id, self.nodes[id].generation));
                let pick =
                    |pool: &usize| self.pools[*pool].free.pick_among(lane.shape.slots, entry.memory, key(), allowed);
                pools.iter().find_map(pick)
            }
            _ => self.pick_free_node(pools, lane.shape.slots, entry.memory, key),
        }
    }

    #[inline]
    pub(super) fn pick_free_node(
        &self,
        pools: &[usize],
        slots: u32,
        memory: Bytes,
        key: impl Fn() -> Key,
    ) -> Option<NodeId> {
        pools.iter().find_map(|pool| self.pools[*pool].free.pick(slots, memory, &key))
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
