//! A ready task's way into the queue, past `max_parallel`, and out of it.

use std::collections::BTreeMap;

use super::Work;
use super::task::{Task, TaskState};
use crate::engine::Key;
use crate::model::context::Context;
use crate::model::schedule::{QueueDestination, Request, Scheduler};
use crate::model::{Change, TaskId};
use crate::scenario::spec::Width;
use crate::units::Span;

/// One workload's `max_parallel`.
pub(super) struct Admission {
    /// How many more tasks it lets in.
    left: u32,
    /// By turn. A cancelled task stays here; its key tells it from a later owner of its id.
    held: BTreeMap<i64, (TaskId, Key)>,
    ever_held: i64,
    held_count: u32,
}

impl Admission {
    pub(super) fn new(max_parallel: Option<u32>) -> Self {
        Self {
            left: max_parallel.unwrap_or(u32::MAX),
            held: BTreeMap::new(),
            ever_held: 0,
            held_count: 0,
        }
    }
}

impl<'s> Work<'s> {
    /// Queues a ready task, or holds it back if its workload has `max_parallel` under way.
    #[inline(always)]
    pub(super) fn admit(
        &mut self,
        id: TaskId,
        workload: usize,
        scheduler: &mut Scheduler,
        cx: &mut Context,
    ) {
        let admission = &mut self.sources[workload].admission;
        if admission.left == 0 {
            return self.hold(id, workload);
        }
        admission.left -= 1;
        self.enqueue(id, scheduler, cx);
    }

    #[inline(never)]
    pub(crate) fn admit_newcomer(
        &mut self,
        id: TaskId,
        scheduler: &mut Scheduler,
        cx: &mut Context,
    ) {
        self.admit(id, self.workload_of(id), scheduler, cx);
    }

    /// The pools of a new task for one node, unless it would be held back.
    #[inline]
    pub(crate) fn pools_if_admitted(&self, id: TaskId) -> Option<&'s [usize]> {
        let task = &self.tasks[id];
        let stage = &self.stages[task.stage.index()];
        let is_admitted = self.sources[stage.workload].admission.left > 0;
        stage.target(false).destination.pools().filter(|_| is_admitted && task.width == Width::ONE)
    }

    /// Admits such a task, for the caller to start at once.
    #[inline]
    pub(crate) fn admit_to_start(&mut self, id: TaskId, scheduler: &mut Scheduler) {
        let workload = self.workload_of(id);
        self.sources[workload].admission.left -= 1;
        self.tasks[id].place = scheduler.new_places(1);
    }

    /// A task that comes back for a retry goes first.
    fn hold(&mut self, id: TaskId, workload: usize) {
        let recorded_turn = self.recorded_turn(&self.tasks[id]);
        let Admission { held, held_count, ever_held, .. } = &mut self.sources[workload].admission;
        let task = &mut self.tasks[id];
        task.state = TaskState::Held;
        *held_count += 1;
        *ever_held += 1;
        let turn = if task.attempts == 0 {
            recorded_turn.map_or(*ever_held, |turn| turn as i64)
        } else {
            -*ever_held
        };
        held.insert(turn, (id, task.key));
    }

    /// Gives up one of a workload's admissions, to the first task that is held back.
    #[inline]
    pub(super) fn pass_admission_on(
        &mut self,
        workload: usize,
        scheduler: &mut Scheduler,
        cx: &mut Context,
    ) {
        let admission = &mut self.sources[workload].admission;
        if admission.held.is_empty() {
            admission.left += 1
        } else {
            self.admit_held(workload, scheduler, cx)
        }
    }

    fn admit_held(&mut self, workload: usize, scheduler: &mut Scheduler, cx: &mut Context) {
        let admission = &mut self.sources[workload].admission;
        while let Some((_, (id, key))) = admission.held.pop_first() {
            if self
                .tasks
                .get(id)
                .is_some_and(|task| task.state == TaskState::Held && task.key == key)
            {
                admission.held_count -= 1;
                let task = &mut self.tasks[id];
                task.held += cx.now() - task.since;
                return self.enqueue(id, scheduler, cx);
            }
        }
        admission.left += 1;
    }

    #[inline(always)]
    pub(super) fn enqueue(&mut self, id: TaskId, scheduler: &mut Scheduler, cx: &mut Context) {
        let estimate = if scheduler.plans_ahead() { self.estimate(id) } else { Span::ZERO };
        let task = &mut self.tasks[id];
        let target = self.stages[task.stage.index()].target(task.fell_back);
        if task.place == 0 {
            task.place = scheduler.new_places(1);
        }
        let Task { place, size, width, .. } = *task;
        let request = Request {
            task: id,
            class: target.class,
            place,
            size,
            width,
            estimate,
            avoids: task.avoids(),
        };
        task.state = TaskState::Queued(scheduler.enqueue(request));
        match target.destination {
            QueueDestination::Pools(pools) => cx.request_placement_for(pools[0]),
            QueueDestination::Runners(fleet) => {
                cx.request_placement();
                cx.announce(Change::JobQueued { fleet });
            }
        }
    }

    /// Takes a task that is held back or queued out of its wait. A queued one keeps its admission.
    pub(super) fn withdraw(&mut self, id: TaskId, scheduler: &mut Scheduler, cx: &mut Context) {
        let workload = self.workload_of(id);
        let task = &mut self.tasks[id];
        match std::mem::replace(&mut task.state, TaskState::Stopped) {
            TaskState::Queued(lane) => scheduler.withdraw(lane, task.place),
            _ => {
                self.sources[workload].admission.held_count -= 1;
                task.held += cx.now() - task.since;
            }
        }
        task.end_wait(cx.now());
    }

    /// The tasks that `max_parallel` holds back.
    pub(crate) fn held(&self) -> u32 {
        self.held_by_workload().sum()
    }

    pub(crate) fn held_by_workload(&self) -> impl Iterator<Item = u32> {
        self.sources.iter().map(|source| source.admission.held_count)
    }
}
