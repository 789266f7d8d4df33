//! The time from a task's placement to its start: `dispatch` and `start_gap`.
//! It holds room, and counts as waiting.

use super::Work;
use super::task::Task;
use crate::engine::{Id, Purpose, grown_to};
use crate::model::context::Context;
use crate::model::faults::Faults;
use crate::model::{AttemptId, NodeId};
use crate::scenario::spec;
use crate::units::{Instant, Span};

const DISPATCH: Purpose = Purpose::new("dispatch");

/// When a task that is placed on these nodes now starts. It books that start on them.
pub(super) fn book_start(
    task: &Task,
    nodes: impl Iterator<Item = NodeId> + Clone,
    pool: &spec::Pool,
    next_starts: &mut Vec<Instant>,
    now: Instant,
) -> Instant {
    let dispatched = now + task.attempt_key().draw(DISPATCH, &pool.dispatch);
    if pool.start_gap.is_zero() {
        return dispatched;
    }
    let start = nodes
        .clone()
        .map(|node| *grown_to(next_starts, node.index()))
        .fold(dispatched, Instant::max);
    nodes.for_each(|node| next_starts[node.index()] = start + pool.start_gap);
    start
}

impl Work<'_> {
    /// The attempt starts.
    pub(crate) fn end_dispatch(&mut self, id: AttemptId, faults: &Faults, cx: &mut Context) {
        self.charge_dispatch(id, cx);
        self.plan_attempt(id, faults, cx);
    }

    /// Counts the time since an attempt's placement, if it has yet to start.
    pub(super) fn charge_dispatch(&mut self, id: AttemptId, cx: &mut Context) {
        if self.attempts.has_started(id) {
            return;
        }
        let now = cx.now();
        let task = &mut self.tasks[self.attempts[id].task];
        let from = task.since.max(cx.accounts().measured_from());
        for allocation in self.attempts.allocations(id) {
            let held = (allocation.offering(), allocation.size().slots);
            cx.accounts_mut().spend(
                task.stage,
                held,
                [Span::ZERO, Span::ZERO, now - from],
                (from, now),
            );
        }
        task.end_wait(now);
    }

    /// The node is shutting down, and the starts that were booked on it are void.
    pub(crate) fn forget_starts_on(&mut self, node: NodeId) {
        if let Some(next_start) = self.next_starts.get_mut(node.index()) {
            *next_start = Instant::ZERO;
        }
    }
}
