//! One try at a task: from its start on a node to its end, and what it cost.

use super::course::Progress;
use super::event::Event;
use super::fate::Plan;
use super::task::TaskState;
use super::{AttemptId, AttemptOutcome, Change, Loss, NodeId, NodeState, RunnerId, TaskId, World};
use crate::engine::Ticket;
use crate::scenario::spec::Cause;
use crate::scenario::{CostPart, Route};
use crate::units::{Instant, Span};

pub(super) struct Attempt {
    pub(super) task: TaskId,
    pub(super) node: NodeId,
    pub(super) runner: Option<RunnerId>,
    /// Those of its task, or of its runner's pod.
    slots: u32,
    pub(super) started: Instant,
    /// None once it has ended.
    pub(super) ends: Ticket,
    /// It has no entry among the plans, for it is nothing but work and will succeed.
    pub(super) is_plain: bool,
    /// Its neighbours on the node.
    newer: Option<AttemptId>,
    older: Option<AttemptId>,
}

impl World<'_> {
    /// Starts a task that has left the queue.
    #[inline(always)]
    pub(super) fn start_attempt(&mut self, task_id: TaskId, node_id: NodeId, runner: Option<RunnerId>) {
        let (id, task, node) = (self.attempts.next_id(), &mut self.tasks[task_id], &mut self.nodes[node_id]);
        let holds = runner.map_or((task.slots, task.memory), |id| self.fleets[id.fleet as usize].pod_size());
        (task.attempts, task.state) = (task.attempts + 1, TaskState::Running(id));
        self.tally.book(task.book).losses.attempts += 1;
        let pool = &mut self.pools[node.pool()];
        pool.running += 1;
        pool.busy_slots += u64::from(holds.0);
        pool.losses.attempts += u64::from(task.book.is_measured());
        let (number, length, older) = (task.attempts, pool.time_for(task.work), node.newest_attempt.replace(id));
        let is_plain = self.stages[usize::from(task.stage)].is_plain && node.state != NodeState::Broken;
        if let Some(older) = older {
            self.attempts[older].newer = Some(id);
        }
        self.report(|_| Change::AttemptStarted { attempt: id, task: task_id, number, node: node_id, runner, holds });
        if runner.is_none() {
            self.occupy(node_id, holds.0, holds.1);
        }
        let ends = if is_plain { self.schedule_in(length, Event::AttemptEnds(id)) } else { Ticket::NONE };
        let (slots, started) = (holds.0, self.now);
        self.attempts.insert(Attempt {
            task: task_id,
            node: node_id,
            runner,
            slots,
            started,
            ends,
            is_plain,
            newer: None,
            older,
        });
        if is_plain { self.watchdog.allow_for(length) } else { self.plan_attempt(id, length) }
    }

    /// Oldest first.
    pub(crate) fn attempts_on(&self, node: NodeId) -> Vec<AttemptId> {
        let mut attempts: Vec<_> = self.attempts_newest_first(node).collect();
        attempts.reverse();
        attempts
    }

    pub(super) fn attempts_newest_first(&self, node: NodeId) -> impl Iterator<Item = AttemptId> {
        std::iter::successors(self.nodes[node].newest_attempt, |id| self.attempts[*id].older)
    }

    #[inline(always)]
    pub(super) fn attempt_ends(&mut self, id: AttemptId) {
        let Attempt { task, is_plain, .. } = self.attempts[id];
        if !is_plain && let Plan { fate: Some(cause), spoiled_by, .. } = self.plan_of(id) {
            return self.lose(&[id], Loss { fault: spoiled_by, ..cause.into() });
        }
        self.stop_attempt(id, None);
        self.succeed(task);
    }

    /// Stops all of these before any task's failure can cancel the others, so each keeps its true cause.
    pub(super) fn lose(&mut self, attempts: &[AttemptId], loss: Loss) {
        attempts.iter().for_each(|id| self.stop_lost_attempt(*id, loss));
        attempts.iter().for_each(|id| self.after_loss(self.attempts[*id].task, self.attempts[*id].node, loss));
    }

    /// Ends every attempt and pod on a node.
    pub(super) fn lose_all_on(&mut self, node: NodeId, loss: Loss) {
        if self.nodes[node].tenants > 0 {
            self.lose(&self.attempts_on(node), Loss { route: Some(Route::NodeLoss), ..loss });
            self.end_pods_on(node);
        }
    }

    #[inline(never)]
    pub(super) fn stop_lost_attempt(&mut self, id: AttemptId, loss: Loss) {
        self.stop_attempt(id, Some(loss));
        let task = self.attempts[id].task;
        self.tasks[task].state = TaskState::Stopped;
    }

    /// Takes an attempt off its node and into the books. Its task is left for the caller to settle.
    #[inline(always)]
    fn stop_attempt(&mut self, id: AttemptId, loss: Option<Loss>) {
        let attempt = &mut self.attempts[id];
        attempt.ends = Ticket::NONE;
        let Attempt { task, node: node_id, runner, slots, started, is_plain, newer, older, .. } = *attempt;
        self.attempts.release(id);
        let node = &mut self.nodes[node_id];
        match newer {
            Some(newer) => self.attempts[newer].older = older,
            None => node.newest_attempt = older,
        }
        if let Some(older) = older {
            self.attempts[older].newer = newer;
        }
        let pool = &mut self.pools[node.pool()];
        pool.running -= 1;
        pool.busy_slots -= u64::from(slots);
        if let Some(loss) = loss {
            self.count_loss(id, loss);
        } else {
            node.failures_in_a_row = 0;
            if is_plain {
                pool.ledger.spend_between(CostPart::Useful, slots, started, self.now)
            } else {
                _ = self.charge(id, true)
            }
            let outcome = AttemptOutcome::Succeeded;
            self.report(|_| Change::AttemptEnded { attempt: id, outcome, loss: None, lost: Span::ZERO });
        }
        if !is_plain {
            self.end_processes(id, node_id);
        }
        match runner {
            None => self.vacate(node_id, slots, self.tasks[task].memory),
            Some(runner) => self.job_ended(runner),
        }
    }

    /// Counts a loss, and keeps what the attempt saved. The loss has a route only if a runner died of it.
    fn count_loss(&mut self, id: AttemptId, loss: Loss) {
        let (progress, lost) = self.charge(id, false);
        let attempt = &self.attempts[id];
        let (task, node) = (&mut self.tasks[attempt.task], &mut self.nodes[attempt.node]);
        let (pool, measured) = (&mut self.pools[node.pool()], u64::from(task.book.is_measured()));
        self.tally.book(task.book).losses.lost[loss.cause as usize] += 1;
        pool.losses.lost[loss.cause as usize] += measured;
        self.watchdog.losses_since_progress += 1;
        if matches!(loss.cause, Cause::NodeFault | Cause::Error | Cause::Oom | Cause::Timeout) {
            node.failures_in_a_row = node.failures_in_a_row.saturating_add(1);
        }
        if !progress.saved.is_zero() {
            (task.work, task.resumes) = (task.work - progress.saved.scaled(pool.spec.speed), true);
        }
        let route = attempt.runner.zip(loss.route).map(|(runner, route)| {
            self.fleets[runner.fleet as usize].lost_by_route[route as usize] += measured;
            route
        });
        let outcome = AttemptOutcome::Lost(loss.cause);
        self.report(|_| Change::AttemptEnded { attempt: id, outcome, loss: Some(Loss { route, ..loss }), lost });
    }

    /// Charges an attempt's time so far, of which the unsaved work is lost unless it is `kept`. Gives the time lost.
    fn charge(&mut self, id: AttemptId, kept: bool) -> (Progress, Span) {
        let (attempt, course) = (&self.attempts[id], self.plan_of(id).course);
        let progress = course.progress(self.now - attempt.started);
        let useful = if kept { progress.worked } else { progress.saved };
        let from = attempt.started.max(self.measured_from).min(self.now);
        let before = if from > attempt.started { course.progress(from - attempt.started) } else { Progress::default() };
        let (measured_work, measured_useful) = (progress.worked - before.worked, useful - before.worked);
        let ledger = &mut self.pools[self.nodes[attempt.node].pool()].ledger;
        let mut spend = |part, time| ledger.spend(part, attempt.slots, time, (from, self.now));
        spend(CostPart::Useful, measured_useful);
        if useful < self.now - attempt.started {
            spend(CostPart::Lost, measured_work - measured_useful);
            spend(CostPart::Overhead, progress.overhead - before.overhead);
        }
        (progress, progress.worked - useful)
    }

    /// Work that is running at the end counts as useful.
    pub(super) fn close_attempts(&mut self) {
        let running: Vec<AttemptId> = self.running_attempts().map(|(id, _)| id).collect();
        for attempt in running {
            let (_, lost) = self.charge(attempt, self.plan_of(attempt).spoiled_by.is_none());
            self.report(|_| Change::AttemptEnded { attempt, outcome: AttemptOutcome::Running, loss: None, lost });
        }
    }

    pub(super) fn running_attempts(&self) -> impl Iterator<Item = (AttemptId, &Attempt)> {
        self.attempts.iter().filter(|(_, attempt)| attempt.ends != Ticket::NONE)
    }

    pub(crate) fn age_of(&self, attempt: AttemptId) -> Span {
        self.now - self.attempts[attempt].started
    }

    /// The work that a task has left, counting what its present attempt has done.
    pub(super) fn work_left(&self, task: TaskId) -> Span {
        let TaskState::Running(id) = self.tasks[task].state else { return self.tasks[task].work };
        let attempt = &self.attempts[id];
        let Plan { course, spoiled_by, .. } = self.plan_of(id);
        let done = course.progress(self.now - attempt.started).worked;
        let speed = if spoiled_by.is_some() { 0.0 } else { self.pools[self.nodes[attempt.node].pool()].spec.speed };
        self.tasks[task].work - done.scaled(speed)
    }
}
