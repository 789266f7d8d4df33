//! One try at a task: from its start on a node to its end, and what it cost.

use super::course::Progress;
use super::event::{Event, Phase};
use super::fate::Plan;
use super::pool::Pool;
use super::task::TaskState;
use super::{AttemptId, AttemptOutcome, Change, Loss, Node, NodeId, NodeState, RunnerId, Size, TaskId, World};
use crate::engine::Ticket;
use crate::scenario::spec::Cause;
use crate::scenario::{CostPart, Route};
use crate::units::{Instant, Span};

/// It fills one line of the processor's cache.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Attempt {
    pub(super) task: TaskId,
    pub(super) node: NodeId,
    pub(super) runner: Option<RunnerId>,
    /// Those of its task, or of its runner's pod.
    size: Size,
    pub(super) started: Instant,
    /// None once it has ended.
    pub(super) ends: Ticket,
    /// It has no entry among the plans, for it is nothing but work and will succeed.
    pub(super) is_plain: bool,
    /// Its neighbours on the node.
    newer: Option<AttemptId>,
    older: Option<AttemptId>,
}

impl<'s> World<'s> {
    /// Starts a task that has left the queue.
    #[inline(always)]
    pub(super) fn start_attempt(&mut self, task_id: TaskId, node_id: NodeId, runner: Option<RunnerId>) {
        let (now, task, node) = (self.now, &mut self.tasks[task_id], &mut self.nodes[node_id]);
        let pool = &mut self.pools[node.pool()];
        let size = runner
            .map_or(Size { slots: task.slots, memory: task.memory }, |id| self.fleets[id.fleet as usize].pod_size());
        let is_plain = self.stages[usize::from(task.stage)].is_plain && node.state != NodeState::Broken;
        let older = node.newest_attempt;
        let (id, attempt) = self.attempts.insert_and_get(Attempt {
            task: task_id,
            node: node_id,
            runner,
            size,
            started: now,
            ends: Ticket::NONE,
            is_plain,
            newer: None,
            older,
        });
        let length = pool.time_for(task.work);
        if is_plain {
            attempt.ends = self.events.schedule(Phase::Ends.at(now + length), Event::AttemptEnds(id));
            self.watchdog.allow_for(length);
        }
        node.newest_attempt = Some(id);
        if let Some(older) = older {
            self.attempts[older].newer = Some(id);
        }
        (task.attempts, task.state) = (task.attempts + 1, TaskState::Running(id));
        pool.running += 1;
        pool.busy_slots += u64::from(size.slots);
        pool.losses.attempts += u64::from(task.book.is_measured());
        if runner.is_none() {
            pool.occupy(node_id, node, size, now);
        }
        let uses_node_up = runner.is_none() && node.tenancies_left == 0;
        self.report(move |world| {
            let Attempt { task, node, runner, size: holds, .. } = world.attempts[id];
            Change::AttemptStarted { attempt: id, task, number: world.tasks[task].attempts, node, runner, holds }
        });
        if uses_node_up {
            self.refresh(node_id);
        }
        if !is_plain {
            self.plan_attempt(id, length);
        }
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
        let Attempt { task, is_plain, runner, .. } = self.attempts[id];
        if is_plain && runner.is_none() && !self.reporting {
            self.finish_plain_attempt(id);
        } else if let Plan { fate: Some(cause), spoiled_by, .. } = self.plan_of(id) {
            return self.lose(&[id], Loss { fault: spoiled_by, ..cause.into() });
        } else {
            self.stop_attempt(id, None);
        }
        self.succeed(task);
    }

    /// Stops all of these before any task's failure can cancel the others, so each keeps its true cause.
    pub(super) fn lose(&mut self, attempts: &[AttemptId], loss: Loss) {
        attempts.iter().for_each(|id| self.stop_lost_attempt(*id, loss));
        attempts.iter().for_each(|id| self.after_loss(self.attempts[*id].task, self.attempts[*id].node, loss));
    }

    /// Ends every attempt and pod on a node.
    pub(super) fn lose_all_on(&mut self, node: NodeId, loss: Loss) {
        let loss = Loss { route: Some(Route::NodeLoss), ..loss };
        match self.nodes[node].newest_attempt {
            None => {}
            Some(only) if self.attempts[only].older.is_none() => self.lose(&[only], loss),
            Some(_) => self.lose(&self.attempts_on(node), loss),
        }
        self.end_pods_on(node);
    }

    pub(super) fn stop_lost_attempt(&mut self, id: AttemptId, loss: Loss) {
        self.stop_attempt(id, Some(loss));
        let task = self.attempts[id].task;
        self.tasks[task].state = TaskState::Stopped;
    }

    /// As `stop_attempt`, for the common end: plain work that is done, with no runner and no listener.
    #[inline(always)]
    fn finish_plain_attempt(&mut self, id: AttemptId) {
        let (now, Attempt { node: node_id, size, started, .. }) = (self.now, self.attempts[id]);
        let (node, pool) = self.take_off_node(id);
        node.failures_in_a_row = 0;
        pool.ledger.spend_between(CostPart::Useful, size.slots, started, now);
        pool.vacate(node_id, node, size, now);
        let is_open = node.open;
        self.after_vacating(node_id, is_open);
    }

    /// Takes an attempt off its node and into the books. Its task is left for the caller to settle.
    #[inline(never)]
    fn stop_attempt(&mut self, id: AttemptId, loss: Option<Loss>) {
        let Attempt { node, runner, size, is_plain, .. } = self.attempts[id];
        self.take_off_node(id);
        if let Some(loss) = loss {
            self.count_loss(id, loss);
        } else {
            self.nodes[node].failures_in_a_row = 0;
            self.charge(id, true);
            let outcome = AttemptOutcome::Succeeded;
            self.report(|_| Change::AttemptEnded { attempt: id, outcome, loss: None, lost: Span::ZERO });
        }
        if !is_plain {
            self.end_processes(id, node);
        }
        match runner {
            None => self.vacate(node, size),
            Some(runner) => self.job_ended(runner),
        }
    }

    /// Frees an attempt's record, and gives its node and pool.
    #[inline(always)]
    fn take_off_node(&mut self, id: AttemptId) -> (&mut Node, &mut Pool<'s>) {
        let attempt = &mut self.attempts[id];
        attempt.ends = Ticket::NONE;
        let Attempt { node, size, newer, older, .. } = *attempt;
        let node = &mut self.nodes[node];
        match newer {
            Some(newer) => self.attempts[newer].older = older,
            None => node.newest_attempt = older,
        }
        if let Some(older) = older {
            self.attempts[older].newer = newer;
        }
        self.attempts.release(id);
        let pool = &mut self.pools[node.pool()];
        pool.running -= 1;
        pool.busy_slots -= u64::from(size.slots);
        (node, pool)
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
        let mut spend = |part, time| ledger.spend(part, attempt.size.slots, time, (from, self.now));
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
