//! What becomes of a task whose attempt was lost: `failure`.

use super::event::Event;
use super::task::TaskState;
use super::{Loss, NodeId, TaskId, TaskOutcome, World};
use crate::engine::Purpose;
use crate::scenario::spec::{AfterFailure, Cause, Failure};
use crate::units::Bytes;

const DELAY: Purpose = Purpose::new("delay");

impl World<'_> {
    pub(super) fn after_loss(&mut self, id: TaskId, node: NodeId, loss: Loss) {
        let workflow = self.workflow_of(id);
        let task = &mut self.tasks[id];
        let failure = &self.stages[usize::from(task.stage)].spec.failure;
        let is_fatal = failure.fatal.contains(&loss.cause);
        let is_free = failure.free.contains(&loss.cause);
        let retries_used = task.setbacks.as_ref().map_or(0, |it| it.retries_used);
        if is_fatal || loss.outright || !(is_free || failure.retries.is_none_or(|retries| retries_used < retries)) {
            let is_terminal = is_fatal && failure.then != AfterFailure::Finish;
            return self.fail(id, if is_terminal { AfterFailure::Terminate } else { failure.then });
        }
        if self.workflows[workflow].is_closing {
            self.cancel(id);
            return self.end_if_complete(workflow);
        }
        task.since = self.now;
        let after_attempts = failure.fallback.as_ref().and_then(|fallback| fallback.after_attempts);
        if task.fell_back || after_attempts.is_some_and(|lost| task.attempts >= lost) {
            self.fall_back(id);
        }
        if loss.cause == Cause::Oom {
            self.resize_request(id, failure.grow_memory);
        }
        if is_free { self.enqueue(id) } else { self.retry(id, node, failure) }
    }

    fn retry(&mut self, id: TaskId, node: NodeId, failure: &Failure) {
        let task = &mut self.tasks[id];
        let delay = task.attempt_key().draw(DELAY, &failure.delay);
        let setbacks = task.setbacks.get_or_insert_default();
        setbacks.retries_used = setbacks.retries_used.saturating_add(1);
        if failure.avoid_node {
            // Nodes that have since been replaced are forgotten, so the list stays no longer than the pool.
            setbacks
                .failed_on
                .retain(|(other, generation)| *other != node && self.nodes[*other].generation == *generation);
            setbacks.failed_on.push((node, self.nodes[node].generation));
            setbacks.failed_on.sort_unstable();
        }
        if delay.is_zero() {
            return self.enqueue(id);
        }
        task.state = TaskState::Delayed;
        self.watchdog.allow_for(delay);
        self.tasks[id].setbacks.get_or_insert_default().retry = self.schedule_in(delay, Event::RetryDue(id));
        self.pass_admission_on(self.workload_of(id));
    }

    pub(super) fn retry_due(&mut self, id: TaskId) {
        self.leave_delay(id);
        self.admit(id, self.workload_of(id));
    }

    /// A running task stays where it is, and moves only if it loses that attempt.
    pub(super) fn fallback_due(&mut self, id: TaskId) {
        match self.tasks[id].state {
            TaskState::Queued(_) => {
                self.leave_queue(id);
                self.fall_back(id);
                self.enqueue(id);
            }
            TaskState::Running(_) => self.tasks[id].fell_back = true,
            _ => self.fall_back(id),
        }
    }

    fn fall_back(&mut self, id: TaskId) {
        self.tasks[id].fell_back = true;
        self.resize_request(id, 1.0);
    }

    /// Grows a task's memory by `factor`, as far as a node where it may now run holds it.
    fn resize_request(&mut self, id: TaskId, factor: f64) {
        let task = &self.tasks[id];
        let size = self.cut_to_fit(self.venue_of(task), task.slots, Bytes::from_f64(task.memory.0 as f64 * factor));
        let task = &mut self.tasks[id];
        (task.slots, task.memory) = size;
    }

    fn fail(&mut self, id: TaskId, then: AfterFailure) {
        let (workflow, member) = (self.workflow_of(id), self.tasks[id].member);
        self.pass_admission_on(self.workload_of(id));
        self.end_task(id, TaskOutcome::Failed);
        self.workflows[workflow].has_failed |= then != AfterFailure::Ignore;
        match then {
            AfterFailure::Continue | AfterFailure::Ignore => self.cancel_dependants(workflow, member),
            AfterFailure::Finish => self.cancel_rest(workflow, false),
            AfterFailure::Terminate => self.cancel_rest(workflow, true),
        }
        self.end_if_complete(workflow);
    }
}
