//! What an autoscaler packs.
//! Of a backlog that overflows its pools it reads only enough to prove that.

use crate::control::{Load, View, packing};
use crate::scenario::Scenario;
use crate::scenario::spec::ScaledPool;
use crate::units::Resources;

const FIRST_SAMPLE: usize = 32;
const SAMPLE_GROWTH: usize = 4;
/// Packing may round memory down to this share of it.
const ROUNDED_MEMORY: f64 = 0.98;

/// Loads that need as many nodes of each pool as the whole demand does.
#[derive(Clone, Default)]
pub(super) struct SlotDemand<'s> {
    /// Sorted for packing.
    pub(super) loads: Vec<Load<'s>>,
    /// How many tasks were left out of them.
    unread: u64,
}

impl<'s> SlotDemand<'s> {
    /// The loads that wait for these pools, together with `placed`.
    pub(super) fn gather(
        pools: &NodeCapacity,
        mut placed: Vec<Load<'s>>,
        view: &dyn View<'s>,
    ) -> Self {
        let mut sample_size = FIRST_SAMPLE;
        loop {
            let (mut loads, unread) = view.some_waiting(&pools.indexes, sample_size);
            if unread.is_empty() {
                placed.append(&mut loads);
                packing::sort(&mut placed);
                return Self { loads: placed, unread: 0 };
            }
            loads.extend(&placed);
            let overflowing = pools.overflowed_by(&loads);
            if pools.keeps_apart(&overflowing, &loads, &unread) {
                // Whether sizes are rounded depends on how many there are, and matters to a pool
                // with room.
                let is_rounded = packing::sort(&mut loads);
                if is_rounded || overflowing.iter().all(|overflows| *overflows) {
                    return Self { loads, unread: packing::count(&unread) };
                }
            }
            sample_size *= SAMPLE_GROWTH;
        }
    }

    pub(super) fn tasks(&self) -> u64 {
        packing::count(&self.loads) + self.unread
    }
}

/// The most that an autoscaler's pools could hold.
pub(super) struct NodeCapacity {
    indexes: Vec<usize>,
    /// By pool, the room on a node; none for a pool of another autoscaler.
    rooms: Vec<Option<Resources>>,
    slots: f64,
    memory: f64,
}

impl NodeCapacity {
    pub(super) fn new(scenario: &Scenario, pools: &[ScaledPool]) -> Self {
        let indexes = pools.iter().map(|scaled| scaled.pool).collect();
        let mut capacity =
            Self { indexes, rooms: vec![None; scenario.pools.len()], slots: 0.0, memory: 0.0 };
        for scaled in pools {
            let pool = &scenario.pools[scaled.pool];
            let room = pool.room();
            let nodes = f64::from(scaled.max.max(pool.nodes));
            capacity.rooms[scaled.pool] = Some(room);
            capacity.slots += nodes * room.slots.as_f64();
            capacity.memory += nodes * room.memory.0 as f64;
        }
        capacity
    }

    pub(super) fn pools(&self) -> &[usize] {
        &self.indexes
    }

    /// For each of its pools, whether the loads that fit there are more than all the pools hold
    /// together.
    /// Those of other autoscalers count as overflowing, since nothing is packed on them.
    fn overflowed_by(&self, loads: &[Load<'_>]) -> Vec<bool> {
        let mut slots = vec![0.0; self.rooms.len()];
        let mut memory = vec![0.0; self.rooms.len()];
        for load in loads.iter().filter(|load| load.nodes == 1) {
            for &pool in load
                .pools
                .iter()
                .filter(|pool| self.rooms[**pool].is_some_and(|room| room.holds(load.size)))
            {
                slots[pool] += f64::from(load.count) * load.size.slots.as_f64();
                memory[pool] += f64::from(load.count) * load.size.memory.0 as f64 * ROUNDED_MEMORY;
            }
        }
        let overflows = |pool: usize| {
            self.rooms[pool].is_none() || slots[pool] > self.slots || memory[pool] > self.memory
        };
        (0..self.rooms.len()).map(overflows).collect()
    }

    /// Whether the pools with room are out of reach of what is unread, and of what spills from
    /// those that overflow.
    fn keeps_apart(&self, overflowing: &[bool], loads: &[Load<'_>], unread: &[Load<'_>]) -> bool {
        let may_use = |load: &Load<'_>, overflows: bool| {
            let has_slots =
                |pool: usize| self.rooms[pool].is_some_and(|room| room.slots >= load.size.slots);
            load.pools.iter().any(|&pool| overflowing[pool] == overflows && has_slots(pool))
        };
        let may_spill = |load: &Load<'_>| may_use(load, true) && may_use(load, false);
        !unread.iter().any(|load| may_use(load, false)) && !loads.iter().any(may_spill)
    }
}
