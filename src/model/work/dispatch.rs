//! The time from a task's placement to its start: `dispatch` and `start_gap`. It holds room, and counts as waiting.

use super::Work;
use super::task::Task;
use crate::engine::{Id, Purpose, grown_to};
use crate::model::cluster::Allocation;
use crate::model::context::Context;
use crate::model::faults::Faults;
use crate::model::{AttemptId, NodeId};
use crate::scenario::{CostPart, spec};
use crate::units::Instant;

const DISPATCH: Purpose = Purpose::new("dispatch");

/// When a task that is placed now starts. It books that start on the node.
pub(super) fn book_start(
    task: &Task,
    allocation: Allocation,
    pool: &spec::Pool,
    next_starts: &mut Vec<Instant>,
    now: Instant,
) -> Instant {
    if !pool.delays_starts() {
        return now;
    }
    let next_start = grown_to(next_starts, allocation.node().index());
    let start = (now + task.attempt_key().draw(DISPATCH, &pool.dispatch)).max(*next_start);
    if !pool.start_gap.is_zero() {
        *next_start = start + pool.start_gap;
    }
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
        let attempt = self.attempts[id];
        let task = &mut self.tasks[attempt.task];
        let ledger = cx.accounts_mut().ledger(attempt.allocation.offering());
        ledger.spend_between(CostPart::Overhead, attempt.allocation.size().slots, task.since, now);
        task.end_wait(now);
    }

    /// The node is shutting down, and the starts that were booked on it are void.
    pub(crate) fn forget_starts_on(&mut self, node: NodeId) {
        if let Some(next_start) = self.next_starts.get_mut(node.index()) {
            *next_start = Instant::ZERO;
        }
    }
}
