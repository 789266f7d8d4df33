//! How many nodes some tasks need: first fit, largest first.

use std::cmp::Reverse;

use super::Load;
use crate::units::{Bytes, Resources, Slots};

/// Packing takes time by the number of sizes. Past a few, memory is rounded down, by under 2%.
const FEW_SIZES: usize = 256;
const MEMORY_BITS: u32 = 6;

/// `count` nodes with the same room left, so that a million like tasks cost no more than one.
#[derive(Clone, Copy)]
struct Bins {
    count: u32,
    room: Resources,
}

impl Bins {
    /// Takes `count` of these nodes, and gives them with `each` of `size` on every one.
    fn fill(&mut self, count: u32, each: u32, size: Resources) -> Self {
        self.count -= count;
        Self { count, room: self.room - size.times(each) }
    }
}

/// Puts the largest first, and joins loads that are alike.
pub(super) fn sort(loads: &mut Vec<Load<'_>>) {
    join_alike(loads);
    if loads.len() > FEW_SIZES {
        for load in loads.iter_mut() {
            let Bytes(bytes) = &mut load.size.memory;
            *bytes &= u64::MAX << (*bytes).max(1).ilog2().saturating_sub(MEMORY_BITS);
        }
        join_alike(loads);
    }
}

fn join_alike(loads: &mut Vec<Load<'_>>) {
    loads.sort_unstable_by_key(|load| Reverse((load.size, load.nodes, load.pools)));
    loads.dedup_by(|next, kept| {
        let alike = (next.size, next.nodes, next.pools) == (kept.size, kept.nodes, kept.pools);
        kept.count += if alike { next.count } else { 0 };
        alike
    });
}

/// Packs sorted loads onto at most `most` empty nodes of a pool, each with `room`.
/// Takes what it packs out of `loads`, and gives the nodes used.
pub(super) fn pack(loads: &mut [Load<'_>], pool: usize, room: Resources, most: u32) -> u32 {
    let mut empty = Bins { count: most, room };
    let mut used: Vec<Bins> = Vec::new();
    let least_memory = loads.iter().map(|load| load.size.memory).min().unwrap_or_default();
    for load in loads.iter_mut().filter(|load| load.pools.contains(&pool)) {
        let mut opened = Vec::new();
        let mut shares = load.count.saturating_mul(load.nodes);
        for bins in used.iter_mut().chain([&mut empty]) {
            // A node holds at most one share of each task.
            let each = bins.room.times_it_holds(load.size).min(load.count);
            if shares == 0 {
                break;
            } else if each == 0 {
                continue;
            }
            let filled = (shares / each).min(bins.count);
            opened.push(bins.fill(filled, each, load.size));
            shares -= filled * each;
            if bins.count > 0 && shares > 0 {
                opened.push(bins.fill(1, std::mem::take(&mut shares), load.size));
            }
        }
        load.count = shares.div_ceil(load.nodes);
        used.append(&mut opened);
        used.retain(|bins| bins.count > 0 && bins.room.slots > Slots::ZERO && bins.room.memory >= least_memory);
    }
    most - empty.count
}

pub(super) fn count(loads: &[Load<'_>]) -> u64 {
    loads.iter().map(|load| u64::from(load.count)).sum()
}
