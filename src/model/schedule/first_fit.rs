//! The first task that fits goes next, and so passes those that do not.

use rustc_hash::FxHashMap;

use super::hosts::Hosts;
use super::queue::{Lane, Queue, Turn};
use super::{Policy, Start};
use crate::scenario::spec::Width;

#[derive(Default)]
pub(super) struct FirstFit {
    /// By place: how often each waiting task that spans nodes has been passed.
    passes: FxHashMap<u64, u32>,
    most_passes: u32,
}

impl Policy for FirstFit {
    #[inline]
    fn next(&mut self, queue: &Queue, hosts: &Hosts) -> Option<Start> {
        let fitting = queue.lanes().filter_map(|(id, lane)| Some((id, lane, hosts.first_that_fits(lane)?)));
        let (id, lane, entry) = fitting.min_by_key(|(_, lane, entry)| lane.turn_of(*entry))?;
        if queue.has_had_wide_tasks() {
            self.count_passes(queue, lane, lane.turn_of(entry));
        }
        Some(Start { lane: id, entry, host: hosts.pick(lane, lane.destination, entry)? })
    }

    fn most_passes(&self) -> u32 {
        self.most_passes
    }
}

impl FirstFit {
    fn count_passes(&mut self, queue: &Queue, starting: &Lane, turn: Turn) {
        let pools = starting.destination.pools().unwrap_or_default();
        let competes =
            |lane: &Lane| lane.destination.pools().is_some_and(|own| own.iter().any(|it| pools.contains(it)));
        for (_, lane) in queue.lanes().filter(|(_, lane)| lane.width != Width::ONE && competes(lane)) {
            if let Some(first) = lane.line.first().filter(|first| lane.turn_of(*first) < turn) {
                let passes = self.passes.entry(first.place).or_default();
                *passes += 1;
                self.most_passes = self.most_passes.max(*passes);
            }
        }
        self.passes.remove(&turn.1);
    }
}
