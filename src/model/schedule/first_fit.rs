//! The first task that fits goes next, and so passes those that do not.

use super::hosts::Hosts;
use super::queue::Queue;
use super::{Policy, Start};

pub(super) struct FirstFit;

impl Policy for FirstFit {
    fn next(&mut self, queue: &Queue, hosts: &Hosts) -> Option<Start> {
        let fitting = queue.lanes().filter_map(|(id, lane)| Some((id, lane, hosts.first_that_fits(lane)?)));
        let (id, lane, entry) = fitting.min_by_key(|(_, lane, entry)| lane.turn_of(*entry))?;
        Some(Start { lane: id, entry, host: hosts.pick(lane, lane.destination, entry)? })
    }
}
