//! One try at a task: from its start on a node to its end, and what it cost.

use super::course::{Course, Progress};
use super::event::Event;
use super::task::TaskState;
use super::{AttemptId, AttemptOutcome, Change, Loss, NodeId, RunnerId, TaskId, World};
use crate::engine::{Purpose, Ticket};
use crate::scenario::spec::{self, Cause, Effect};
use crate::scenario::{CostPart, Route};
use crate::units::{Instant, Span};

const SETUP: Purpose = Purpose::new("setup");
const ERROR: Purpose = Purpose::new("error");
const BUG: Purpose = Purpose::new("bug");
const FAILS_AFTER: Purpose = Purpose::new("fails after");

pub(super) struct Attempt {
    pub(super) task: TaskId,
    pub(super) node: NodeId,
    pub(super) runner: Option<RunnerId>,
    /// Those of its task, or of its runner's pod.
    slots: u32,
    pub(super) started: Instant,
    pub(super) course: Course,
    /// The fault that keeps it from doing any work.
    spoiled_by: Option<u16>,
    /// None once it has ended.
    pub(super) ends: Ticket,
    /// What it is lost to when `ends` comes; none if it succeeds.
    fate: Option<Cause>,
    /// Its neighbours on the node.
    newer: Option<AttemptId>,
    older: Option<AttemptId>,
}

/// `work` on a node of this speed.
#[inline]
fn time_for(work: Span, speed: f64) -> Span {
    if speed == 1.0 { work } else { work.scaled(1.0 / speed) }
}

impl World<'_> {
    #[inline]
    pub(super) fn start_attempt(&mut self, task_id: TaskId, node_id: NodeId, runner: Option<RunnerId>) {
        self.leave_queue(task_id);
        let task = &mut self.tasks[task_id];
        task.attempts += 1;
        let (spec, node) = (self.stages[usize::from(task.stage)].spec, &mut self.nodes[node_id]);
        let pool = &mut self.pools[node.pool()];
        let holds = runner.map_or((task.slots, task.memory), |id| self.fleets[id.fleet as usize].pod_size());
        let setup = task.attempt_key().draw(SETUP, &spec.setup);
        let mut course = Course::unsaved(setup, time_for(task.work, pool.spec.speed));
        if let Some(checkpoint) = &spec.checkpoint {
            course.prelude += if task.resumes { checkpoint.restore } else { Span::ZERO };
            course.piece = checkpoint.every.map_or(Span::FOREVER, |every| time_for(every, pool.spec.speed));
            course.save = checkpoint.save;
        }
        let (slots, older, started) = (holds.0, node.newest_attempt, self.now);
        let id = self.attempts.insert(Attempt {
            task: task_id,
            node: node_id,
            runner,
            slots,
            started,
            course,
            spoiled_by: None,
            ends: Ticket::NONE,
            fate: None,
            newer: None,
            older,
        });
        if let Some(older) = older {
            self.attempts[older].newer = Some(id);
        }
        node.newest_attempt = Some(id);
        task.state = TaskState::Running(id);
        pool.running += 1;
        pool.busy_slots += u64::from(slots);
        pool.losses.attempts += u64::from(task.book.is_measured());
        self.tally.book(task.book).losses.attempts += 1;
        let (number, is_sound) = (task.attempts, node.ailments.is_empty());
        self.report(|_| Change::AttemptStarted { attempt: id, task: task_id, number, node: node_id, runner, holds });
        if runner.is_none() {
            self.occupy(node_id, holds.0, holds.1);
        }
        if is_sound {
            self.plan_end(id, spec)
        } else {
            self.spoil(id, spec)
        }
        if !spec.processes.is_empty() && is_sound {
            self.expect_processes(id, setup);
        }
    }

    /// Schedules the end of a sound attempt.
    #[inline]
    fn plan_end(&mut self, id: AttemptId, spec: &spec::Stage) {
        let attempt = &self.attempts[id];
        let (task, length) = (&self.tasks[attempt.task], attempt.course.length());
        let fails = task.key.happens(BUG, spec.bug_chance) || task.attempt_key().happens(ERROR, spec.error_chance);
        self.watchdog.allow_for(length);
        self.end_after(id, length, fails.then_some(Cause::Error), spec);
    }

    /// An attempt on a faulty node does no work: it fails when the soonest fault says, or hangs.
    #[cold]
    fn spoil(&mut self, id: AttemptId, spec: &spec::Stage) {
        let attempt = &mut self.attempts[id];
        let key = self.tasks[attempt.task].attempt_key();
        let ends = self.nodes[attempt.node].ailments.iter().map(|ailment| {
            let fault = usize::from(ailment.fault);
            match &self.scenario.faults[fault].effect {
                Effect::FailTasks { after } => {
                    (self.faults[fault].key.and(key).draw(FAILS_AFTER, after), ailment.fault)
                }
                _ => (Span::FOREVER, ailment.fault),
            }
        });
        let (length, fault) = ends.min().expect("the node ails");
        (attempt.course, attempt.spoiled_by) = (Course::unsaved(Span::ZERO, Span::FOREVER), Some(fault));
        self.end_after(id, length, Some(Cause::NodeFault), spec);
    }

    #[inline]
    fn end_after(&mut self, id: AttemptId, length: Span, fate: Option<Cause>, spec: &spec::Stage) {
        let (length, fate) = match spec.timeout {
            Some(timeout) if timeout < length => (timeout, Some(Cause::Timeout)),
            _ => (length, fate),
        };
        let ends = self.schedule(self.attempts[id].started + length, Event::AttemptEnds(id));
        let attempt = &mut self.attempts[id];
        (attempt.ends, attempt.fate) = (ends, fate);
    }

    pub(super) fn save_on_notice(&mut self, node: NodeId) {
        for id in self.attempts_on(node) {
            let attempt = &mut self.attempts[id];
            let spec = self.stages[usize::from(self.tasks[attempt.task].stage)].spec;
            if spec.checkpoint.is_some_and(|checkpoint| checkpoint.on_notice)
                && attempt.spoiled_by.is_none()
                && attempt.course.save_now(self.now - attempt.started)
            {
                self.plan_end(id, spec);
            }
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

    #[inline]
    pub(super) fn attempt_ends(&mut self, id: AttemptId) {
        let Attempt { task, node, fate, spoiled_by, .. } = self.attempts[id];
        match fate {
            None => {
                self.nodes[node].failures_in_a_row = 0;
                self.stop_attempt(id, None);
                self.succeed(task);
            }
            Some(cause) => self.lose(&[id], Loss { fault: spoiled_by, ..cause.into() }),
        }
    }

    /// Stops all of these before any task's failure can cancel the others, so each keeps its true cause.
    pub(super) fn lose(&mut self, attempts: &[AttemptId], loss: Loss) {
        attempts.iter().for_each(|id| self.stop_attempt(*id, Some(loss)));
        attempts.iter().for_each(|id| self.after_loss(self.attempts[*id].task, self.attempts[*id].node, loss));
    }

    /// Ends every attempt and pod on a node.
    pub(super) fn lose_all_on(&mut self, node: NodeId, loss: Loss) {
        if self.nodes[node].tenants > 0 {
            self.lose(&self.attempts_on(node), Loss { route: Some(Route::NodeLoss), ..loss });
            self.end_pods_on(node);
        }
    }

    /// Takes an attempt off its node and into the books. Its task is left for the caller to settle.
    #[inline]
    pub(super) fn stop_attempt(&mut self, id: AttemptId, loss: Option<Loss>) {
        let (progress, lost) = self.charge(id, loss.is_none());
        let attempt = &mut self.attempts[id];
        attempt.ends = Ticket::NONE;
        let Attempt { task: task_id, node, runner, slots, newer, older, .. } = *attempt;
        match newer {
            Some(newer) => self.attempts[newer].older = older,
            None => self.nodes[node].newest_attempt = older,
        }
        if let Some(older) = older {
            self.attempts[older].newer = newer;
        }
        self.attempts.release(id);
        let pool = &mut self.pools[self.nodes[node].pool()];
        pool.running -= 1;
        pool.busy_slots -= u64::from(slots);
        let loss = loss.map(|loss| self.count_loss(id, loss, progress));
        let task = &mut self.tasks[task_id];
        task.state = TaskState::Stopped;
        let (memory, spec) = (task.memory, self.stages[usize::from(task.stage)].spec);
        let outcome = loss.map_or(AttemptOutcome::Succeeded, |loss| AttemptOutcome::Lost(loss.cause));
        self.report(|_| Change::AttemptEnded { attempt: id, outcome, loss, lost });
        if !spec.processes.is_empty() {
            self.end_processes(id, node);
        }
        match runner {
            None => self.vacate(node, slots, memory),
            Some(runner) => self.job_ended(runner),
        }
    }

    /// Counts a loss, and keeps what the attempt saved. Gives the loss with a route only if a runner died of it.
    fn count_loss(&mut self, id: AttemptId, loss: Loss, progress: Progress) -> Loss {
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
        Loss { route, ..loss }
    }

    /// Charges an attempt's time so far, of which the unsaved work is lost unless it is `kept`. Gives the time lost.
    #[inline]
    fn charge(&mut self, id: AttemptId, kept: bool) -> (Progress, Span) {
        let attempt = &self.attempts[id];
        let progress = attempt.course.progress(self.now - attempt.started);
        let useful = if kept { progress.worked } else { progress.saved };
        let from = attempt.started.max(self.measured_from).min(self.now);
        let before =
            if from > attempt.started { attempt.course.progress(from - attempt.started) } else { Progress::default() };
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
            let (_, lost) = self.charge(attempt, self.attempts[attempt].spoiled_by.is_none());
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
        let done = attempt.course.progress(self.now - attempt.started).worked;
        let speed =
            if attempt.spoiled_by.is_some() { 0.0 } else { self.pools[self.nodes[attempt.node].pool()].spec.speed };
        self.tasks[task].work - done.scaled(speed)
    }
}
