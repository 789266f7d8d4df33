//! Shares the tasks that wait at one moment among the causes of their wait.

use std::collections::{BTreeMap, BTreeSet};

use super::{Holdup, PoolHoldup, Restraint};
use crate::control::ControllerContext;
use crate::model::{Destination, Load, NodeState, World};
use crate::units::Resources;

/// So many sizes stand for all the tasks of one shape.
const SIZES_READ: usize = 4;

#[derive(Default)]
pub(super) struct Waiting {
    pub(super) tasks: BTreeMap<Holdup, f64>,
    /// By pool, a request that fits none of the pools that it may use.
    pub(super) unfit: BTreeMap<usize, Resources>,
    /// The pools that have room for a task that waits.
    pub(super) passed_over: BTreeSet<usize>,
    /// By pool and cause, how many of its absent nodes have been matched with tasks.
    matched: BTreeMap<(usize, PoolHoldup), f64>,
}

impl Waiting {
    pub(super) fn of(world: &World<'_>, controllers: &ControllerContext) -> Self {
        let mut waiting = Self::default();
        for (workload, held) in world.work().held_by_workload().enumerate() {
            waiting.add(Holdup::MaxParallel(workload), held.into());
        }
        let (mut loads, unread) = world.scheduler().some_loads(SIZES_READ);
        for rest in unread {
            let shape = |load: &Load<'_>| (load.size.slots, load.nodes);
            let alike = loads.iter_mut().rfind(|load| shape(load) == shape(&rest) && load.pools == rest.pools);
            alike.into_iter().for_each(|load| load.count += rest.count);
        }
        for load in loads {
            waiting.for_nodes(load, world, controllers);
        }
        for fleet in 0..world.scenario().runners.len() {
            waiting.for_runners(fleet, world, controllers);
        }
        waiting
    }

    fn add(&mut self, holdup: Holdup, tasks: f64) {
        if tasks > 0.0 {
            *self.tasks.entry(holdup).or_default() += tasks;
        }
    }

    /// Jobs are matched with the pods that are nearest to taking one, then with those that are only wanted.
    fn for_runners(&mut self, index: usize, world: &World<'_>, controllers: &ControllerContext) {
        let fleet = &world.runners().fleets()[index];
        let mut jobs = world.scheduler().queued_for(|destination| destination == Destination::Runners(index));
        let mut take = |most: u32| {
            let taken = jobs.min(most);
            jobs -= taken;
            taken
        };
        let pods = fleet.pods().value() as u32;
        let idle = fleet.idle_pods().value() as u32;
        let pending = fleet.pending();
        self.add(Holdup::QueueOrder, take(idle).into());
        self.add(Holdup::RunnerStart(index), take(pods - idle - fleet.busy() - pending.count).into());
        self.for_nodes(Load { count: take(pending.count), ..pending }, world, controllers);
        let shortfall = controllers.shortfalls[index];
        self.add(Holdup::Fleet(index, shortfall), take(fleet.target().saturating_sub(pods)).into());
        let rest = take(u32::MAX);
        match controllers.fleets[index].restraint() {
            // More runners would find no node either, or would not be made.
            Restraint::Cap(_) if pending.count > 0 => {
                self.for_nodes(Load { count: rest, ..pending }, world, controllers)
            }
            Restraint::Cap(_) if fleet.target() > pods && shortfall != Restraint::Unaware => {
                self.add(Holdup::Fleet(index, shortfall), rest.into());
            }
            restraint => self.add(Holdup::Fleet(index, restraint), rest.into()),
        }
    }

    /// Tasks are matched with the nodes that are ordered but absent. The rest wait because no more are ordered.
    fn for_nodes(&mut self, load: Load<'_>, world: &World<'_>, controllers: &ControllerContext) {
        if load.count == 0 {
            return;
        }
        let specs = &world.scenario().pools;
        let usable = || load.pools.iter().copied().filter(|pool| specs[*pool].holds(load.size));
        let mut tasks = f64::from(load.count);
        if let Some(pool) = usable().find(|pool| has_room(*pool, &load, world)) {
            self.passed_over.insert(pool);
            return self.add(Holdup::QueueOrder, tasks);
        }
        let limits = usable().map(|pool| (why_no_more(pool, world, controllers), pool));
        let Some((limit, limited)) = limits.min_by_key(|(limit, _)| *limit) else {
            self.unfit.extend(load.pools.iter().map(|pool| (*pool, load.size)));
            return self.add(Holdup::Pool(load.pools[0], PoolHoldup::Unfit), tasks);
        };
        for pool in usable() {
            let tasks_a_node = f64::from(specs[pool].room().times_it_holds(load.size).max(1)) / f64::from(load.nodes);
            for (holdup, nodes) in absent(pool, world).into_iter().filter(|(_, nodes)| *nodes > 0) {
                let matched = self.matched.entry((pool, holdup)).or_default();
                let taken = tasks.min((f64::from(nodes) - *matched) * tasks_a_node);
                *matched += taken / tasks_a_node;
                tasks -= taken;
                self.add(Holdup::Pool(pool, holdup), taken);
            }
        }
        if matches!(limit, PoolHoldup::Fixed | PoolHoldup::Controller(Restraint::Cap(_))) {
            // A backlog is worked off more slowly by the share of the nodes that are absent.
            let members: u32 = usable().map(|pool| world.cluster().pools()[pool].members()).sum();
            let tasks_a_member = tasks / f64::from(members.max(1));
            for pool in usable() {
                for (holdup, nodes) in absent(pool, world) {
                    self.add(Holdup::Pool(pool, holdup), tasks_a_member * f64::from(nodes));
                    tasks -= tasks_a_member * f64::from(nodes);
                }
            }
        }
        self.add(Holdup::Pool(limited, limit), tasks);
    }
}

fn has_room(pool: usize, load: &Load<'_>, world: &World<'_>) -> bool {
    let free_room = world.cluster().pools()[pool].free_room();
    free_room.most_memory(load.size.slots).is_some_and(|most| most >= load.size.memory)
        && free_room.fitting(load.size).nth(load.nodes as usize - 1).is_some()
}

/// A pool's members that can take no task, by cause.
fn absent(index: usize, world: &World<'_>) -> [(PoolHoldup, u32); 3] {
    let pool = &world.cluster().pools()[index];
    let count = |state: NodeState| pool.by_state()[state as usize];
    let unlaunched = if is_short(index, world) { PoolHoldup::NoCapacity } else { PoolHoldup::Outage };
    [
        (PoolHoldup::Booting, count(NodeState::Booting)),
        (unlaunched, count(NodeState::Waiting) + count(NodeState::Preempted)),
        (PoolHoldup::Unusable, pool.unusable()),
    ]
}

fn is_short(pool: usize, world: &World<'_>) -> bool {
    world.market().offerings_of(pool).all(|offering| world.market().headroom(offering) == 0)
}

fn why_no_more(pool: usize, world: &World<'_>, controllers: &ControllerContext) -> PoolHoldup {
    match controllers.pools[pool].map(|reasons| reasons.restraint()) {
        None | Some(Restraint::Cap(_)) if is_short(pool, world) => PoolHoldup::NoCapacity,
        None => PoolHoldup::Fixed,
        Some(restraint) => PoolHoldup::Controller(restraint),
    }
}
