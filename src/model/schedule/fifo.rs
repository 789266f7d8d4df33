//! Strictly first come, first served: a task that does not fit keeps all behind it off the pools that it waits for.

use super::hosts::Hosts;
use super::queue::Queue;
use super::{Destination, Policy, Start};

pub(super) struct Fifo;

impl Policy for Fifo {
    fn next(&mut self, queue: &Queue, hosts: &Hosts) -> Option<Start> {
        let mut reserved: Vec<usize> = Vec::new();
        for (id, lane, entry) in queue.heads() {
            let is_open = |pool: &usize| !reserved.contains(pool) && hosts.could_hold(*pool, lane.size_of(entry));
            let pools: Vec<usize> =
                lane.destination.pools().unwrap_or_default().iter().copied().filter(is_open).collect();
            let destination = lane.destination.pools().map_or(lane.destination, |_| Destination::Pools(&pools));
            if let Some(host) = hosts.pick(lane, destination, entry) {
                return Some(Start { lane: id, entry, host });
            }
            reserved.extend(pools);
        }
        None
    }
}
