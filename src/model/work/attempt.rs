//! One try at a task: from its start on a node to its end, and what it cost.

use super::Work;
use super::dispatch::book_start;
use super::plan::Plan;
use super::task::TaskState;
use super::timeline::Progress;
use crate::engine::{Arena, Id, Ticket, grown_to};
use crate::model::cluster::Allocation;
use crate::model::context::Context;
use crate::model::event::Event;
use crate::model::faults::Faults;
use crate::model::{AttemptId, AttemptOutcome, Change, Loss, NodeId, RunnerId, TaskId};
use crate::scenario::CostPart;
use crate::units::{Instant, Span};

#[derive(Clone, Copy)]
pub(crate) struct Attempt {
    pub(super) task: TaskId,
    /// That of its task, or of its runner's pod.
    pub(super) allocation: Allocation,
    runner: Option<RunnerId>,
    pub(super) started: Instant,
    /// Its next event.
    pub(super) ends: Ticket,
    /// It has no plan, for it is nothing but work and will succeed.
    pub(super) is_plain: bool,
    is_measured: bool,
    /// Its neighbours on the node.
    newer: Option<AttemptId>,
    older: Option<AttemptId>,
}

impl Attempt {
    pub(crate) fn task(&self) -> TaskId {
        self.task
    }

    pub(crate) fn allocation(&self) -> Allocation {
        self.allocation
    }

    pub(crate) fn runner(&self) -> Option<RunnerId> {
        self.runner
    }

    pub(crate) fn is_measured(&self) -> bool {
        self.is_measured
    }
}

/// What runs in one pool.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct PoolUse {
    attempts: u32,
    thousandths: u64,
}

/// The attempts that are running, by id, by node and by pool.
pub(super) struct Attempts {
    all: Arena<AttemptId, Attempt>,
    /// By attempt, for those that are not plain.
    plans: Vec<Plan>,
    newest_by_node: Vec<Option<AttemptId>>,
    by_pool: Vec<PoolUse>,
}

impl std::ops::Index<AttemptId> for Attempts {
    type Output = Attempt;

    #[inline]
    fn index(&self, id: AttemptId) -> &Attempt {
        &self.all[id]
    }
}

impl Attempts {
    pub(super) fn new(pools: usize) -> Self {
        let by_pool = vec![PoolUse::default(); pools];
        Self { all: Arena::new(), plans: Vec::new(), newest_by_node: Vec::new(), by_pool }
    }

    #[inline(always)]
    fn insert(&mut self, attempt: Attempt) -> AttemptId {
        let newest = grown_to(&mut self.newest_by_node, attempt.allocation.node().index());
        let id = self.all.insert(Attempt { older: *newest, ..attempt });
        if let Some(older) = newest.replace(id) {
            self.all[older].newer = Some(id);
        }
        let in_pool = &mut self.by_pool[attempt.allocation.pool()];
        in_pool.attempts += 1;
        in_pool.thousandths += u64::from(attempt.allocation.size().slots.thousandths());
        id
    }

    #[inline(always)]
    fn remove(&mut self, id: AttemptId) -> Attempt {
        let attempt = self.all[id];
        match attempt.newer {
            Some(newer) => self.all[newer].older = attempt.older,
            None => self.newest_by_node[attempt.allocation.node().index()] = attempt.older,
        }
        if let Some(older) = attempt.older {
            self.all[older].newer = attempt.newer;
        }
        self.all.release(id);
        let in_pool = &mut self.by_pool[attempt.allocation.pool()];
        in_pool.attempts -= 1;
        in_pool.thousandths -= u64::from(attempt.allocation.size().slots.thousandths());
        attempt
    }

    #[inline]
    pub(super) fn plan(&self, id: AttemptId) -> &Plan {
        if self.all[id].is_plain { &Plan::PLAIN } else { &self.plans[id.index()] }
    }

    pub(super) fn has_started(&self, id: AttemptId) -> bool {
        self.plan(id).has_started
    }

    /// Gives an attempt a plan, and the event that ends it.
    pub(super) fn set_plan(&mut self, id: AttemptId, plan: Plan, ends: Ticket) {
        self.plans.resize(self.all.peak(), Plan::PLAIN);
        self.plans[id.index()] = plan;
        self.all[id].ends = ends;
    }

    pub(super) fn newest_first_on(&self, node: NodeId) -> impl Iterator<Item = AttemptId> {
        let newest = self.newest_by_node.get(node.index()).copied().flatten();
        std::iter::successors(newest, |id| self.all[*id].older)
    }

    /// Panics unless what is cached agrees with the attempts themselves.
    pub(super) fn recount(&self) {
        let mut by_pool = vec![PoolUse::default(); self.by_pool.len()];
        for (_, Attempt { allocation, .. }) in self.all.iter() {
            by_pool[allocation.pool()].attempts += 1;
            by_pool[allocation.pool()].thousandths += u64::from(allocation.size().slots.thousandths());
        }
        let linked = (0..self.newest_by_node.len()).flat_map(|node| self.newest_first_on(NodeId::new(node)));
        assert_eq!(by_pool, self.by_pool);
        assert_eq!(linked.count(), self.all.len());
    }
}

impl Work<'_> {
    /// Starts a task that has left the queue.
    #[inline(always)]
    pub(crate) fn start_attempt(
        &mut self,
        task_id: TaskId,
        allocation: Allocation,
        runner: Option<RunnerId>,
        faults: &Faults,
        cx: &mut Context,
    ) -> AttemptId {
        let task = &mut self.tasks[task_id];
        let is_plain = self.stages[task.stage.index()].is_plain && !faults.afflicts(allocation.node());
        let pool = &self.scenario.pools[allocation.pool()];
        let id = self.attempts.all.next_id();
        task.end_wait(cx.now());
        task.attempts += 1;
        task.state = TaskState::Running(id);
        let mut starts = cx.now();
        let mut ends = Ticket::NONE;
        if is_plain {
            let length = pool.time_for(task.work);
            self.progress.allow_for(length);
            ends = cx.schedule_in(length, Event::AttemptEnds(id));
        } else {
            starts = book_start(task, allocation, pool, &mut self.next_starts, cx.now());
        }
        self.attempts.insert(Attempt {
            task: task_id,
            allocation,
            runner,
            started: starts,
            ends,
            is_plain,
            is_measured: task.stage.is_measured(),
            newer: None,
            older: None,
        });
        cx.accounts_mut().count_attempt(task.stage, allocation.pool());
        cx.record(|| Change::AttemptStarted {
            attempt: id,
            task: task_id,
            number: task.attempts,
            node: allocation.node(),
            runner,
            holds: allocation.size(),
            starts,
        });
        if starts > cx.now() {
            self.progress.allow_for(starts - cx.now());
            self.attempts.set_plan(id, Plan::DISPATCHED, cx.schedule(starts, Event::AttemptStarts(id)));
        } else if !is_plain {
            self.plan_attempt(id, faults, cx);
        }
        id
    }

    /// Whether the event that ends an attempt still stands.
    #[inline]
    pub(crate) fn attempt_awaits(&self, id: AttemptId, ticket: Ticket) -> bool {
        self.attempts.all.get(id).is_some_and(|attempt| attempt.ends == ticket)
    }

    /// What an attempt that has run its course is lost to; none if it has succeeded.
    #[inline]
    pub(crate) fn loss_at_end(&self, id: AttemptId) -> Option<Loss> {
        let plan = self.attempts.plan(id);
        plan.ends_in.map(|cause| Loss { fault: plan.spoiled_by, ..cause.into() })
    }

    /// Ends an attempt that has succeeded. The caller frees what it held, and lets its task `succeed`.
    #[inline(always)]
    #[must_use]
    pub(crate) fn finish_attempt(&mut self, id: AttemptId, cx: &mut Context) -> Attempt {
        let Attempt { is_plain, allocation, started, .. } = self.attempts[id];
        if is_plain {
            let now = cx.now();
            let ledger = cx.accounts_mut().ledger(allocation.offering());
            ledger.spend_between(CostPart::Useful, allocation.size().slots, started, now);
        } else {
            self.charge(id, true, cx);
            self.processes.end(id, allocation.node());
        }
        let outcome = AttemptOutcome::Succeeded;
        cx.record(|| Change::AttemptEnded { attempt: id, outcome, loss: None, lost: Span::ZERO });
        self.attempts.remove(id)
    }

    /// Ends an attempt that is lost, and keeps what it saved. The caller frees what it held, and settles its task.
    #[must_use]
    pub(crate) fn lose_attempt(&mut self, id: AttemptId, loss: Loss, cx: &mut Context) -> Attempt {
        self.charge_dispatch(id, cx);
        let progress = self.charge(id, false, cx);
        let attempt = self.attempts.remove(id);
        let pool = attempt.allocation.pool();
        if !attempt.is_plain {
            self.processes.end(id, attempt.allocation.node());
        }
        let task = &mut self.tasks[attempt.task];
        task.state = TaskState::Stopped;
        if !progress.saved.is_zero() {
            task.work = task.work - progress.saved.scaled(self.scenario.pools[pool].speed);
            task.resumes = true;
        }
        self.progress.losses_since += 1;
        cx.accounts_mut().count_loss(task.stage, pool, loss.cause);
        cx.record(|| Change::AttemptEnded {
            attempt: id,
            outcome: AttemptOutcome::Lost(loss.cause),
            loss: Some(Loss { route: attempt.runner.and(loss.route), ..loss }),
            lost: progress.worked - progress.saved,
        });
        attempt
    }

    /// Charges an attempt's time so far, of which the unsaved work is lost unless it is `kept`.
    fn charge(&self, id: AttemptId, kept: bool, cx: &mut Context) -> Progress {
        let Attempt { allocation, started, .. } = self.attempts[id];
        let timeline = &self.attempts.plan(id).timeline;
        let now = cx.now();
        let progress = timeline.progress(now - started);
        let from = started.max(cx.accounts().measured_from()).min(now);
        let unmeasured = if from > started { timeline.progress(from - started) } else { Progress::default() };
        let worked = progress.worked - unmeasured.worked;
        let useful = if kept { worked } else { progress.saved - unmeasured.worked };
        let ledger = cx.accounts_mut().ledger(allocation.offering());
        let mut spend = |part, time| ledger.spend(part, allocation.size().slots, time, (from, now));
        spend(CostPart::Useful, useful);
        spend(CostPart::Lost, worked - useful);
        spend(CostPart::Overhead, progress.overhead - unmeasured.overhead);
        progress
    }

    /// Work that is running at the end counts as useful.
    pub(super) fn close_attempts(&mut self, cx: &mut Context) {
        let running: Vec<AttemptId> = self.attempts.all.iter().map(|(id, _)| id).collect();
        for attempt in running {
            self.charge_dispatch(attempt, cx);
            let is_kept = self.attempts.plan(attempt).spoiled_by.is_none();
            let progress = self.charge(attempt, is_kept, cx);
            let lost = if is_kept { Span::ZERO } else { progress.worked - progress.saved };
            cx.record(|| Change::AttemptEnded { attempt, outcome: AttemptOutcome::Running, loss: None, lost });
        }
    }

    /// Oldest first.
    pub(crate) fn attempts_on(&self, node: NodeId) -> Vec<AttemptId> {
        let mut attempts: Vec<_> = self.attempts.newest_first_on(node).collect();
        attempts.reverse();
        attempts
    }

    pub(crate) fn started(&self, attempt: AttemptId) -> Instant {
        self.attempts[attempt].started
    }

    /// How many attempts run.
    pub(crate) fn running(&self) -> u32 {
        self.attempts.all.len() as u32
    }

    /// How many attempts run in a pool.
    pub(crate) fn running_in(&self, pool: usize) -> u32 {
        self.attempts.by_pool[pool].attempts
    }

    /// The slots that those hold.
    pub(crate) fn busy_slots_in(&self, pool: usize) -> f64 {
        self.attempts.by_pool[pool].thousandths as f64 / 1e3
    }

    /// Fetches from memory the records that these attempts will need as they end. It changes nothing.
    ///
    /// In a large run an attempt, its task and its workflow are each a cache miss, and one event would wait for them
    /// in turn. Read for many events at once, the misses overlap. Gives their nodes.
    pub(crate) fn prefetch(&self, ending: impl Iterator<Item = AttemptId>) -> Vec<NodeId> {
        let ending: Vec<_> = ending.collect();
        let attempts = ending.iter().filter_map(|id| self.attempts.all.get(*id));
        let (tasks, nodes): (Vec<_>, Vec<_>) = attempts.map(|it| (it.task, it.allocation.node())).unzip();
        // A task lies across lines of the cache, so fields from all over it are read.
        let tasks: Vec<_> = tasks.iter().map(|id| &self.tasks[*id]).map(|it| (it.workflow, it.key, it.stage)).collect();
        let numbers = tasks.iter().filter_map(|(workflow, ..)| workflow.map(|id| self.workflows[id].number));
        let links = nodes.iter().map(|node| self.attempts.newest_by_node[node.index()]);
        std::hint::black_box((numbers.max(), links.max(), &tasks));
        nodes
    }
}
