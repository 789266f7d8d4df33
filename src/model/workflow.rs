//! A workflow, from its arrival to its end.

use super::arrivals::Source;
use super::event::Phase;
use super::graph::Graph;
use super::tally::Book;
use super::task::{Origin, TaskState};
use super::{Change, Stop, TaskId, TaskOutcome, WorkflowId, WorkflowRef, World};
use crate::engine::Ticket;
use crate::limits;
use crate::scenario::spec::{self, Arrivals};
use crate::units::Instant;

/// A workflow of one task that nobody watches has no record, until that task loses an attempt.
pub(super) struct Workflow<'s> {
    pub(super) book: Book,
    pub(super) number: u64,
    /// What its draws are keyed by: its number, or in a replay which copy of which workflow it is.
    pub(super) identity: u64,
    pub(super) arrived: Instant,
    /// Its tasks that have not ended. It is over when there are none.
    pub(super) open: u32,
    pub(super) has_failed: bool,
    /// It starts no more attempts.
    pub(super) is_closing: bool,
    /// A workflow of one task, the most common kind, needs no graph.
    only: Member,
    pub(super) graph: Option<Box<Graph<'s>>>,
}

/// A task of a workflow. It is drawn, and gets an id, only when it becomes ready.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Member {
    /// Waits for this many things.
    Blocked(u32),
    Due(Ticket),
    Live(TaskId),
    Ended,
}

impl<'s> Workflow<'s> {
    pub(super) fn new(book: Book, identity: u64, arrived: Instant, open: u32) -> Self {
        Self {
            book,
            number: 0,
            identity,
            arrived,
            open,
            has_failed: false,
            is_closing: false,
            only: Member::Ended,
            graph: None,
        }
    }

    #[inline]
    pub(super) fn workload(&self) -> usize {
        self.book.workload()
    }

    #[inline]
    pub(super) fn members(&self) -> &[Member] {
        self.graph.as_ref().map_or(std::slice::from_ref(&self.only), |graph| &graph.members)
    }

    #[inline]
    pub(super) fn member_mut(&mut self, member: u32) -> &mut Member {
        self.graph.as_mut().map_or(&mut self.only, |graph| &mut graph.members[member as usize])
    }

    pub(super) fn end_member(&mut self, member: u32) {
        *self.member_mut(member) = Member::Ended;
        self.open -= 1;
    }
}

impl<'s> World<'s> {
    /// A workflow of the workload's stages arrives.
    #[inline(always)]
    pub(super) fn submit(&mut self, workload: usize) {
        let Source { is_one_task, is_watched, submitted: identity, first_stage: stage, .. } = self.sources[workload];
        if !is_one_task {
            return self.submit_stages(workload);
        }
        let Some(book) = self.count_arrival(workload, 1) else { return };
        let only = || Member::Live(self.tasks.next_id());
        let workflow = is_watched
            .then(only)
            .map(|only| self.open_workflow(Workflow { only, ..Workflow::new(book, identity, self.now, 1) }, None));
        let task = self.create_task(Origin { workflow, member: 0, stage, index: 0, identity, book, row: None });
        if self.events.is_clear_through(Phase::Placement.at(self.now)) {
            self.admit_last(task, workload);
        } else {
            self.admit(task, workload);
        }
    }

    /// Counts a workflow in, unless its tasks would be too many.
    #[inline(always)]
    pub(super) fn count_arrival(&mut self, workload: usize, tasks: u64) -> Option<Book> {
        if self.open_tasks + tasks > u64::from(limits::TASKS_AT_ONCE) {
            self.stop(Stop::TooManyTasks);
            return None;
        }
        self.sources[workload].submitted += 1;
        self.open_tasks += tasks;
        let book = Book::new(workload, self.now >= self.measured_from);
        let tally = self.tally.book(book);
        tally.workflows_submitted += 1;
        tally.tasks_submitted += tasks;
        Some(book)
    }

    /// Keeps the record of the workflow that has just been counted. `row` is its first, in a replay.
    pub(super) fn open_workflow(&mut self, workflow: Workflow<'s>, row: Option<u32>) -> WorkflowId {
        let (workload, tasks) = (workflow.workload(), workflow.open);
        let number = self.sources[workload].submitted - 1;
        let id = self.workflows.insert(Workflow { number, ..workflow });
        self.report(|_| Change::WorkflowArrived { workflow: WorkflowRef { id, workload, number }, tasks, row });
        id
    }

    /// A task's workflow, whose record is made now if it had none.
    pub(super) fn workflow_of(&mut self, id: TaskId) -> WorkflowId {
        let task = &mut self.tasks[id];
        let lone = Workflow { only: Member::Live(id), ..Workflow::new(task.book, 0, task.lone_arrival(), 1) };
        *task.workflow.get_or_insert_with(|| self.workflows.insert(lone))
    }

    #[inline(always)]
    pub(super) fn succeed(&mut self, id: TaskId) {
        let task = &self.tasks[id];
        let (now, book, took) = (self.now, task.book, self.now - task.lone_arrival());
        if let Some(workflow) = task.workflow {
            return self.member_succeeded(id, workflow);
        }
        let Source { spec, .. } = self.sources[book.workload()];
        self.pass_admission_on(book.workload());
        self.free_task(id, TaskOutcome::Succeeded).count_workflow(now, took, true, spec.deadline);
        self.after_departure(book.workload(), spec);
    }

    #[inline(never)]
    fn member_succeeded(&mut self, id: TaskId, workflow: WorkflowId) {
        let member = self.tasks[id].member;
        self.pass_admission_on(self.workload_of(id));
        self.end_task(id, TaskOutcome::Succeeded);
        if self.workflows[workflow].open > 0 {
            self.unblock_dependants(workflow, member);
        }
        self.end_if_complete(workflow);
    }

    /// Cancels every task that has not ended; those that are running only if `running_too`.
    pub(super) fn cancel_rest(&mut self, workflow: WorkflowId, running_too: bool) {
        if std::mem::replace(&mut self.workflows[workflow].is_closing, true) && !running_too {
            return;
        }
        // From the back, so that a task that is held back goes before it could be admitted.
        for member in (0..self.workflows[workflow].members().len() as u32).rev() {
            match self.workflows[workflow].members()[member as usize] {
                Member::Blocked(_) | Member::Due(_) => self.cancel_unready(workflow, member),
                Member::Live(task) => match self.tasks[task].state {
                    // It lost its attempt at this same event, and its own turn is coming.
                    TaskState::Stopped => {}
                    TaskState::Running(_) if !running_too => {}
                    _ => self.cancel(task),
                },
                Member::Ended => {}
            }
        }
    }

    pub(super) fn cancel_unready(&mut self, workflow: WorkflowId, member: u32) {
        self.report(|world| Change::CancelledBeforeReady(world.name_of(world.origin(workflow, member))));
        self.open_tasks -= 1;
        self.tally.book(self.workflows[workflow].book).tasks_ended[TaskOutcome::Cancelled as usize] += 1;
        self.workflows[workflow].end_member(member);
    }

    pub(super) fn end_if_complete(&mut self, id: WorkflowId) {
        let Workflow { open: 0, book, arrived, has_failed, .. } = self.workflows[id] else { return };
        self.workflows[id].graph = None;
        self.workflows.release(id);
        self.report(|_| Change::WorkflowEnded { workflow: id, succeeded: !has_failed });
        let spec = self.sources[book.workload()].spec;
        self.tally.book(book).count_workflow(self.now, self.now - arrived, !has_failed, spec.deadline);
        self.after_departure(book.workload(), spec);
    }

    #[inline(always)]
    fn after_departure(&mut self, workload: usize, spec: &spec::Workload) {
        if let Arrivals::InFlight(_) = spec.arrivals {
            self.schedule_arrival(workload, self.now);
        }
        if self.work_is_done() {
            self.pause_after(Phase::Ends);
        }
    }

    pub(super) fn open_workflows(&self) -> impl Iterator<Item = (WorkflowId, &Workflow<'s>)> {
        self.workflows.iter().filter(|(_, workflow)| workflow.open > 0)
    }

    pub(super) fn close_workflows(&mut self) {
        let recorded = self.workflows.iter().map(|(_, it)| (it.book, it.arrived, it.open));
        let lone = self.tasks.iter().filter(|(_, task)| task.workflow.is_none() && task.state != TaskState::Ended);
        for (book, arrived, open) in
            recorded.chain(lone.map(|(_, task)| (task.book, task.lone_arrival(), 1))).filter(|it| it.2 > 0)
        {
            let is_due =
                self.sources[book.workload()].spec.deadline.is_some_and(|deadline| arrived + deadline <= self.now);
            let tally = self.tally.book(book);
            tally.workflows_unfinished += 1;
            tally.tasks_unfinished += u64::from(open);
            tally.deadlines_missed += u64::from(is_due);
        }
    }
}
