//! A plain, slow scheduler that follows the manual and uses no index. In tests, every choice is held to it.

use std::cmp::Reverse;

use super::{Destination, Host};
use crate::model::cluster::{Cluster, Node};
use crate::model::runners::Runners;
use crate::model::{NodeId, NodeRef, RunnerId, TaskId};
use crate::scenario::spec::{self, Placement};
use crate::units::{Instant, Resources};

pub(crate) struct Waiting<'a> {
    pub(crate) task: TaskId,
    pub(crate) priority: i32,
    pub(crate) place: u64,
    pub(crate) destination: Destination<'a>,
    pub(crate) size: Resources,
    pub(crate) avoids: &'a [NodeRef],
    pub(crate) since: Instant,
}

impl Waiting<'_> {
    fn is_like(&self, other: &Self) -> bool {
        let shape = |it: &Self| (it.destination, it.priority, it.size.slots, it.avoids);
        shape(self) == shape(other)
    }
}

/// Panics unless `chosen` is the task that must start next, on a host that it may have.
pub(crate) fn check(
    chosen: Option<(TaskId, Host)>,
    mut waiting: Vec<Waiting>,
    rules: spec::Scheduler,
    cluster: &Cluster,
    runners: &Runners,
) {
    waiting.sort_by_key(|task| (Reverse(task.priority), task.place));
    let mut reserved = Vec::new();
    for (place, task) in waiting.iter().enumerate() {
        let hosts = match task.destination {
            // The service hands out like jobs in order, even to an exiting agent that only a later one could reach.
            Destination::Runners(_) if waiting[..place].iter().any(|earlier| earlier.is_like(task)) => Vec::new(),
            Destination::Runners(fleet) => runner_for(task, fleet, cluster, runners).into_iter().collect(),
            Destination::Pools(pools) => {
                let is_open = |pool: &usize| !reserved.contains(pool) && cluster.pools()[*pool].spec().holds(task.size);
                let pools: Vec<usize> = pools.iter().copied().filter(is_open).collect();
                reserved.extend(pools.iter().filter(|_| !rules.overtake));
                nodes_for(task, &pools, rules.placement, cluster)
            }
        };
        if !hosts.is_empty() {
            let is_right = chosen.is_some_and(|(id, host)| id == task.task && hosts.contains(&host));
            return assert!(is_right, "{chosen:?} started, and not {:?} on one of {hosts:?}", task.task);
        }
    }
    assert_eq!(chosen, None, "no task could start");
}

/// The nodes that the rule allows, in the first pool that has room.
fn nodes_for(task: &Waiting, pools: &[usize], placement: Placement, cluster: &Cluster) -> Vec<Host> {
    let could_take = |(_, node): &(NodeId, &Node)| node.is_open() && node.room().holds(task.size);
    let is_elsewhere = |(id, _): &(NodeId, &Node)| !task.avoids.contains(&cluster.node_ref(*id));
    let has_choice = pools.iter().any(|pool| cluster.members(*pool).filter(could_take).any(|it| is_elsewhere(&it)));
    for pool in pools {
        let allowed = cluster.members(*pool).filter(could_take).filter(|it| !has_choice || is_elsewhere(it));
        let fitting = allowed.filter(|(_, node)| node.free().holds(task.size));
        let nodes: Vec<_> = match placement {
            Placement::Spread => Vec::from_iter(fitting.min_by_key(|(_, it)| (Reverse(it.free()), it.position()))),
            Placement::Pack => Vec::from_iter(fitting.min_by_key(|(_, it)| (it.free(), it.position()))),
            Placement::Random => fitting.collect(),
        };
        if !nodes.is_empty() {
            return nodes.into_iter().map(|(id, _)| Host::Node(id)).collect();
        }
    }
    Vec::new()
}

fn runner_for(task: &Waiting, index: usize, cluster: &Cluster, runners: &Runners) -> Option<Host> {
    let fleet = &runners.fleets()[index];
    let is_elsewhere = |node: NodeId| !task.avoids.contains(&cluster.node_ref(node));
    let has_choice = fleet.nodes().any(is_elsewhere);
    let number = fleet.takers(task.since).find(|it| !has_choice || fleet.node_of(*it).is_some_and(is_elsewhere))?;
    Some(Host::Runner(RunnerId { fleet: index as u32, number }))
}
