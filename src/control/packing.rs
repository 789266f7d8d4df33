//! How many nodes some tasks need: first fit, largest first.

use std::cmp::Reverse;

use super::Load;
use crate::scenario::spec::Pool;
use crate::units::Bytes;

/// Packing takes time by the number of sizes. Past a few, memory is rounded down, by under 2%.
const FEW_SIZES: usize = 256;
const MEMORY_BITS: u32 = 6;

/// `count` nodes with the same room left, so that a million like tasks cost no more than one.
#[derive(Clone, Copy)]
struct Bins {
    count: u32,
    slots: u32,
    memory: u64,
}

impl Bins {
    fn each_takes(&self, load: &Load<'_>) -> u32 {
        let by_memory = self.memory.checked_div(load.memory.0).unwrap_or(u64::MAX);
        u64::from(self.slots / load.slots).min(by_memory) as u32
    }

    fn holding(&self, count: u32, each: u32, load: &Load<'_>) -> Self {
        Self { count, slots: self.slots - each * load.slots, memory: self.memory - u64::from(each) * load.memory.0 }
    }
}

/// Puts the largest first, and joins loads that are alike.
pub(super) fn sort(loads: &mut Vec<Load<'_>>) {
    join_alike(loads);
    if loads.len() > FEW_SIZES {
        for Load { memory: Bytes(bytes), .. } in loads.iter_mut() {
            *bytes &= u64::MAX << (*bytes).max(1).ilog2().saturating_sub(MEMORY_BITS);
        }
        join_alike(loads);
    }
}

fn join_alike(loads: &mut Vec<Load<'_>>) {
    loads.sort_unstable_by_key(|load| Reverse((load.slots, load.memory, load.pools)));
    loads.dedup_by(|next, kept| {
        let alike = (next.slots, next.memory, next.pools) == (kept.slots, kept.memory, kept.pools);
        kept.count += if alike { next.count } else { 0 };
        alike
    });
}

/// Packs sorted loads onto at most `most` empty nodes of a pool. Takes what it packs out of `loads`, and gives the nodes used.
pub(super) fn pack(loads: &mut [Load<'_>], index: usize, pool: &Pool, most: u32) -> u32 {
    let mut empty = Bins { count: most, slots: pool.slots, memory: pool.memory.unwrap_or(Bytes::UNLIMITED).0 };
    let mut used: Vec<Bins> = Vec::new();
    let least_memory = loads.iter().map(|load| load.memory.0).min().unwrap_or(0);
    for load in loads.iter_mut().filter(|load| load.pools.contains(&index)) {
        let mut opened = Vec::new();
        for bins in used.iter_mut().chain([&mut empty]) {
            let each = bins.each_takes(load);
            if load.count == 0 {
                break;
            } else if each == 0 {
                continue;
            }
            let filled = (load.count / each).min(bins.count);
            opened.push(bins.holding(filled, each, load));
            (bins.count, load.count) = (bins.count - filled, load.count - filled * each);
            if bins.count > 0 && load.count > 0 {
                opened.push(bins.holding(1, load.count, load));
                (bins.count, load.count) = (bins.count - 1, 0);
            }
        }
        used.append(&mut opened);
        used.retain(|bins| bins.count > 0 && bins.slots > 0 && bins.memory >= least_memory);
    }
    most - empty.count
}

pub(super) fn count(loads: &[Load<'_>]) -> u64 {
    loads.iter().map(|load| u64::from(load.count)).sum()
}
