//! How many nodes some tasks need: first fit, largest first.

use std::cmp::Reverse;

use super::Load;
use crate::units::{Bytes, Resources, Slots};

/// Packing takes time by the number of sizes. Past a few, memory is rounded down, by under 2%.
const FEW_SIZES: usize = 256;
const MEMORY_BITS: u32 = 6;
/// Enough to number the most tasks and pods that there can be.
const INDEX_BITS: u32 = 24;

/// `count` nodes with the same room left, so that a million like tasks cost no more than one.
#[derive(Clone, Copy)]
struct PackedNodes {
    room: Resources,
    count: u32,
    /// Bins are tried in the order in which they last took something.
    turn: u32,
}

/// Puts the largest first, and joins loads that are alike.
/// Says if there were so many that it rounded them.
pub(super) fn sort(loads: &mut Vec<Load<'_>>) -> bool {
    // Whole numbers sort several times as fast as loads do, and leave few out of order.
    let mut keys: Vec<u64> =
        (0..).zip(loads.iter()).map(|(index, load)| rough_rank(load.size) | index).collect();
    keys.sort_unstable();
    *loads = keys.iter().rev().map(|key| loads[(key % (1 << INDEX_BITS)) as usize]).collect();
    if !loads.is_sorted_by(|one, next| one.size > next.size) {
        loads.sort_by_key(|load| Reverse(load.size));
        join_alike(loads);
    }
    let is_rounded = loads.len() > FEW_SIZES;
    if is_rounded {
        for load in loads.iter_mut() {
            let Bytes(bytes) = &mut load.size.memory;
            *bytes &= u64::MAX << (*bytes).max(1).ilog2().saturating_sub(MEMORY_BITS);
        }
        join_alike(loads);
    }
    is_rounded
}

/// A number that orders sizes which are not close, and whose lowest `INDEX_BITS` are zero.
/// It has the leading bits of the slots and of the memory, as floats.
fn rough_rank(size: Resources) -> u64 {
    let slots = (size.slots.thousandths() as f32).to_bits() >> 14;
    let memory = ((size.memory.0 >> 1) as i64 as f32).to_bits() >> 8;
    (u64::from(slots) << 23 | u64::from(memory)) << INDEX_BITS
}

/// Takes loads in order of size.
fn join_alike(loads: &mut Vec<Load<'_>>) {
    let join = |next: &mut Load<'_>, kept: &mut Load<'_>| {
        let same_pools = || std::ptr::eq(next.pools, kept.pools) || next.pools == kept.pools;
        let alike = next.size == kept.size && next.nodes == kept.nodes && same_pools();
        kept.count += if alike { next.count } else { 0 };
        alike
    };
    loads.dedup_by(join);
    if loads.windows(2).any(|pair| pair[0].size == pair[1].size) {
        for of_a_size in loads.chunk_by_mut(|a, b| a.size == b.size) {
            of_a_size.sort_unstable_by_key(|load| Reverse((load.nodes, load.pools)));
        }
        loads.dedup_by(join);
    }
}

/// Packs sorted loads onto at most `most` empty nodes of a pool, each with `room`.
/// Takes what it packs out of `loads`, and gives the nodes used.
pub(super) fn pack(loads: &mut [Load<'_>], pool: usize, room: Resources, most: u32) -> u32 {
    pack_beside(loads, pool, &[], room, most)
}

/// As `pack`, using first the `free` room on nodes that are there.
pub(super) fn pack_beside(
    loads: &mut [Load<'_>],
    pool: usize,
    free: &[Resources],
    room: Resources,
    most: u32,
) -> u32 {
    if (most == 0 && free.is_empty()) || loads.is_empty() {
        return 0;
    }
    let least_memory = loads.iter().map(|load| load.size.memory).min().unwrap_or_default();
    let mut nodes = NodesToFill::new(room, most, least_memory);
    free.iter().for_each(|room| nodes.keep(*room, 1));
    // Most loads share one list of pools, which may be long.
    let mut last_list: (&[usize], bool) = (&[], false);
    let mut next = 0;
    while let Some(load) = loads.get_mut(next) {
        next += 1;
        if !std::ptr::eq(last_list.0, load.pools) {
            last_list = (load.pools, load.pools.contains(&pool));
        }
        if load.count == 0 || !last_list.1 {
            continue;
        }
        nodes.turn_to(load.size.slots);
        if load.count == 1 && load.nodes == 1 {
            nodes.put_one(load)
        } else {
            nodes.put(load)
        }
        if load.count > 0 && load.nodes == 1 && nodes.empty.count == 0 {
            // No load fits until one with fewer slots, or with no more memory than some node has
            // left.
            let slots = load.size.slots;
            let left = nodes.open.iter().map(|bins| bins.room.memory).max();
            next += loads[next..]
                .partition_point(|load| load.size.slots == slots && Some(load.size.memory) > left);
        }
    }
    most - nodes.empty.count
}

/// The nodes of one packing.
struct NodesToFill {
    empty: PackedNodes,
    /// The slots of the loads in hand; the bins that have as many, in turn;
    /// and those that have fewer.
    slots: Slots,
    open: Vec<PackedNodes>,
    parked: Vec<PackedNodes>,
    /// The room on the nodes that the load in hand has taken, and how many have it.
    filled: Vec<(Resources, u32)>,
    /// A bin with less than this takes nothing more.
    least_memory: Bytes,
    turns: u32,
}

impl NodesToFill {
    fn new(room: Resources, count: u32, least_memory: Bytes) -> Self {
        Self {
            empty: PackedNodes { room, count, turn: 0 },
            slots: Slots::ZERO,
            open: Vec::new(),
            parked: Vec::new(),
            filled: Vec::new(),
            least_memory,
            turns: 0,
        }
    }

    fn turn_to(&mut self, slots: Slots) {
        if std::mem::replace(&mut self.slots, slots) != slots {
            self.parked.extend(self.open.extract_if(.., |bins| bins.room.slots < slots));
            self.open.extend(self.parked.extract_if(.., |bins| bins.room.slots >= slots));
            self.open.sort_by_key(|bins| bins.turn);
        }
    }

    /// As `put`, without its divisions, for a single task on a single node.
    fn put_one(&mut self, load: &mut Load<'_>) {
        let place = self.open.iter().position(|bins| bins.room.holds(load.size));
        let bins = place.map_or(&mut self.empty, |place| &mut self.open[place]);
        if bins.count == 0 || !bins.room.holds(load.size) {
            return;
        }
        bins.count -= 1;
        let room = bins.room - load.size;
        // Mostly it is the last, and then none has to move up.
        if let Some(place) = place.filter(|_| bins.count == 0)
            && self.open.pop_if(|last| last.count == 0).is_none()
        {
            self.open.remove(place);
        }
        load.count = 0;
        self.keep(room, 1);
    }

    fn put(&mut self, load: &mut Load<'_>) {
        let tasks = if load.nodes == 1 { load.count } else { self.whole_tasks(load) };
        if tasks == 0 {
            return;
        }
        let mut shares = tasks.saturating_mul(load.nodes);
        for bins in
            self.open.iter_mut().chain([&mut self.empty]).filter(|bins| bins.room.holds(load.size))
        {
            // A node holds at most one share of each task.
            let each = bins.room.times_it_holds(load.size).min(tasks);
            let full = (shares / each).min(bins.count);
            self.filled.push((bins.room - load.size.times(each), full));
            bins.count -= full;
            shares -= full * each;
            if bins.count > 0 && shares > 0 {
                self.filled.push((bins.room - load.size.times(std::mem::take(&mut shares)), 1));
                bins.count -= 1;
            }
            if shares == 0 {
                break;
            }
        }
        load.count -= tasks - shares.div_ceil(load.nodes);
        self.open.retain(|bins| bins.count > 0);
        for index in 0..self.filled.len() {
            let (room, count) = self.filled[index];
            self.keep(room, count);
        }
        self.filled.clear();
    }

    /// How many tasks that span nodes have room on all of them. Part of a set is of no use.
    fn whole_tasks(&self, load: &Load<'_>) -> u32 {
        let shares = |bins: &PackedNodes, tasks: u32| {
            u64::from(bins.count) * u64::from(bins.room.times_it_holds(load.size).min(tasks))
        };
        let mut tasks = load.count;
        loop {
            let room: u64 =
                self.open.iter().chain([&self.empty]).map(|bins| shares(bins, tasks)).sum();
            match u32::try_from(room / u64::from(load.nodes)) {
                Ok(fewer) if fewer < tasks => tasks = fewer,
                _ => return tasks,
            }
        }
    }

    fn keep(&mut self, room: Resources, count: u32) {
        if count > 0 && room.slots > Slots::ZERO && room.memory >= self.least_memory {
            self.turns += 1;
            let bins = PackedNodes { room, count, turn: self.turns };
            if room.slots >= self.slots { self.open.push(bins) } else { self.parked.push(bins) }
        }
    }
}

pub(super) fn count(loads: &[Load<'_>]) -> u64 {
    loads.iter().map(|load| u64::from(load.count)).sum()
}
