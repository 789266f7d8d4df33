//! Fetches from memory, ahead of time, the records that the next events will need. It changes nothing.
//!
//! An attempt leads to its task and that to its workflow. In a large run each is a cache miss, and one event
//! would wait for them in turn. Read for many events at once, the misses overlap.

use std::hint::black_box;

use super::World;
use super::event::Event;

/// With fewer records than this, they stay in the cache by themselves.
const FEW_RECORDS: usize = 8_192;

impl World<'_> {
    pub(super) fn warm_caches(&self, steps: usize) {
        if self.tasks.len() < FEW_RECORDS {
            return;
        }
        let ending = self.events.upcoming().take(steps * 3 / 4).filter_map(|event| match event {
            Event::AttemptEnds(id) => Some(id),
            _ => None,
        });
        let ending: Vec<_> = ending.collect();
        let held: Vec<_> = ending.iter().map(|id| &self.attempts[*id]).map(|it| (it.task, it.node)).collect();
        // A task lies across lines of the cache, so fields from all over it are read.
        let tasks = held.iter().map(|(task, _)| &self.tasks[*task]);
        let tasks: Vec<_> = tasks.map(|it| (it.workflow, it.state, it.since, it.book)).collect();
        black_box(held.iter().map(|(_, node)| self.nodes[*node].tenants).max());
        let workflows = tasks.iter().filter_map(|(id, ..)| id.map(|id| &self.workflows[id]));
        black_box((workflows.map(|it| (it.open, it.number)).max(), tasks));
    }
}
