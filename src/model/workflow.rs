//! A workflow, from its arrival to its end.

use super::arrivals::Source;
use super::event::Phase;
use super::graph::Graph;
use super::tally::Book;
use super::task::{Origin, TaskState};
use super::{Change, Stop, TaskId, TaskName, TaskOutcome, WorkflowId, WorkflowRef, World};
use crate::engine::Ticket;
use crate::limits;
use crate::scenario::spec::Arrivals;
use crate::units::Instant;

pub(super) struct Workflow<'s> {
    workload: u16,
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

impl Workflow<'_> {
    #[inline]
    pub(super) fn workload(&self) -> usize {
        self.workload.into()
    }

    #[inline]
    pub(super) fn members(&self) -> &[Member] {
        self.graph.as_ref().map_or(std::slice::from_ref(&self.only), |graph| &graph.members)
    }

    #[inline]
    pub(super) fn member_mut(&mut self, member: u32) -> &mut Member {
        self.graph.as_mut().map_or(&mut self.only, |graph| &mut graph.members[member as usize])
    }
}

impl<'s> World<'s> {
    /// A workflow of the workload's stages arrives.
    #[inline(always)]
    pub(super) fn submit(&mut self, workload: usize) {
        let Source { is_one_task, submitted: identity, first_stage: stage, .. } = self.sources[workload];
        if !is_one_task {
            return self.submit_stages(workload);
        }
        let book = Book::new(workload, self.now >= self.measured_from);
        let Some(workflow) = self.open_workflow(workload, identity, 1, None, Member::Live(self.tasks.next_id())) else {
            return;
        };
        let name = TaskName { workflow, stage: 0, index: 0 };
        let task = self.create_task(Origin { name, member: 0, stage, identity, book, row: None });
        self.admit(task, workload);
    }

    #[inline(always)]
    pub(super) fn open_workflow(
        &mut self,
        workload: usize,
        identity: u64,
        tasks: u64,
        row: Option<u32>,
        only: Member,
    ) -> Option<WorkflowId> {
        if self.open_tasks + tasks > u64::from(limits::TASKS_AT_ONCE) {
            self.stop(Stop::TooManyTasks);
            return None;
        }
        let source = &mut self.sources[workload];
        let number = source.submitted;
        source.submitted += 1;
        self.open_tasks += tasks;
        let book = Book::new(workload, self.now >= self.measured_from);
        let tally = self.tally.book(book);
        tally.workflows_submitted += 1;
        tally.tasks_submitted += tasks;
        let id = self.workflows.insert(Workflow {
            workload: workload as u16,
            book,
            number,
            identity,
            arrived: self.now,
            open: tasks as u32,
            has_failed: false,
            is_closing: false,
            only,
            graph: None,
        });
        self.report(|_| Change::WorkflowArrived {
            workflow: WorkflowRef { id, workload, number },
            tasks: tasks as u32,
            row,
        });
        Some(id)
    }

    #[inline(always)]
    pub(super) fn succeed(&mut self, task: TaskId) {
        let (workflow, member) = (self.tasks[task].workflow, self.tasks[task].member);
        self.pass_admission_on(self.workflows[workflow].workload());
        let is_last = self.end_task(task, TaskOutcome::Succeeded);
        if is_last { self.end_workflow(workflow) } else { self.unblock_dependants(workflow, member) }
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
        self.report(|world| Change::CancelledBeforeReady(world.origin(workflow, member).name));
        self.end_member(workflow, member, TaskOutcome::Cancelled);
    }

    /// Says if it was the workflow's last.
    #[inline(always)]
    pub(super) fn end_member(&mut self, id: WorkflowId, member: u32, outcome: TaskOutcome) -> bool {
        let workflow = &mut self.workflows[id];
        *workflow.member_mut(member) = Member::Ended;
        workflow.open -= 1;
        self.open_tasks -= 1;
        self.tally.book(workflow.book).tasks_ended[outcome as usize] += 1;
        workflow.open == 0
    }

    pub(super) fn end_if_complete(&mut self, id: WorkflowId) {
        if self.workflows[id].open == 0 {
            self.end_workflow(id);
        }
    }

    #[inline(always)]
    fn end_workflow(&mut self, id: WorkflowId) {
        let workflow = &mut self.workflows[id];
        let (workload, succeeded) = (workflow.workload(), !workflow.has_failed);
        let spec = self.sources[workload].spec;
        self.tally.book(workflow.book).count_workflow(self.now, self.now - workflow.arrived, succeeded, spec.deadline);
        workflow.graph = None;
        self.workflows.release(id);
        self.report(|_| Change::WorkflowEnded { workflow: id, succeeded });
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
        for (_, workflow) in self.workflows.iter().filter(|(_, workflow)| workflow.open > 0) {
            let deadline = self.sources[workflow.workload()].spec.deadline;
            let tally = self.tally.book(workflow.book);
            tally.workflows_unfinished += 1;
            tally.tasks_unfinished += u64::from(workflow.open);
            tally.deadlines_missed +=
                u64::from(deadline.is_some_and(|deadline| workflow.arrived + deadline <= self.now));
        }
    }
}
