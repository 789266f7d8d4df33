//! Workflows: which of their tasks wait for which, and when they end.

use super::arrivals::Source;
use super::event::{Event, Phase};
use super::replay::{Flow, ReplayPlan};
use super::tally::Book;
use super::task::{Origin, TaskState};
use super::{Change, Stop, TaskId, TaskName, TaskOutcome, WorkflowId, WorkflowRef, World};
use crate::engine::{Purpose, Ticket, define_id};
use crate::limits;
use crate::scenario::spec::Arrivals;
use crate::units::{Instant, Span};

const TASKS: Purpose = Purpose::new("tasks");

define_id!(
/// A member that waits out a delay.
DueId);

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
    graph: Option<Box<Graph<'s>>>,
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

struct Graph<'s> {
    members: Vec<Member>,
    links: Links<'s>,
}

enum Links<'s> {
    Stages(Vec<StageRun>),
    Replay(&'s ReplayPlan, &'s Flow),
}

/// The members `first..first + len` are one stage's.
#[derive(Clone, Copy)]
struct StageRun {
    first: u32,
    len: u32,
    unfinished: u32,
    has_cancelled_dependants: bool,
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
    fn member_mut(&mut self, member: u32) -> &mut Member {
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

    fn submit_stages(&mut self, workload: usize) {
        let source = &self.sources[workload];
        let (stages, number) = (&source.spec.stages, source.submitted);
        let sizes: Vec<u32> = (0..stages.len()).map(|stage| self.stage_size(workload, stage, number)).collect();
        let total: u64 = sizes.iter().copied().map(u64::from).sum();
        let Some(id) = self.open_workflow(workload, number, total, None, Member::Ended) else { return };
        let (mut members, mut runs) = (Vec::with_capacity(total as usize), Vec::with_capacity(stages.len()));
        for (stage, len) in stages.iter().zip(sizes) {
            runs.push(StageRun { first: members.len() as u32, len, unfinished: len, has_cancelled_dependants: false });
            let blocked = Member::Blocked((stage.needs.len() + stage.needs_each.len()) as u32);
            members.extend(std::iter::repeat_n(blocked, len as usize));
        }
        self.workflows[id].graph = Some(Box::new(Graph { members, links: Links::Stages(runs) }));
        for member in 0..total as u32 {
            if *self.workflows[id].member_mut(member) == Member::Blocked(0) {
                self.release(id, member);
            }
        }
    }

    fn stage_size(&self, workload: usize, mut stage: usize, number: u64) -> u32 {
        let source = &self.sources[workload];
        while let Some(paired) = source.spec.stages[stage].needs_each.first() {
            stage = *paired;
        }
        let stage = &self.stages[source.first_stage + stage];
        stage.key.with(number).draw(TASKS, &stage.spec.tasks)
    }

    /// A workflow of a history arrives. The rows that need nothing wait for the caller to `unblock` them.
    pub(super) fn submit_replayed(&mut self, workload: usize, flow: &'s Flow, identity: u64) -> Option<WorkflowId> {
        let plan = self.sources[workload].replay.as_ref()?.plan;
        let id =
            self.open_workflow(workload, identity, flow.rows.len() as u64, flow.rows.first().copied(), Member::Ended)?;
        let members = flow.rows.iter().map(|row| Member::Blocked(plan.steps[*row as usize].needs.max(1))).collect();
        self.workflows[id].graph = Some(Box::new(Graph { members, links: Links::Replay(plan, flow) }));
        Some(id)
    }

    #[inline(always)]
    fn open_workflow(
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

    pub(super) fn origin(&self, workflow: WorkflowId, member: u32) -> Origin<'s> {
        let (stage, index, row) = match self.workflows[workflow].graph.as_ref().map(|graph| &graph.links) {
            None => (0, 0, None),
            Some(Links::Stages(runs)) => {
                let stage = runs.partition_point(|run| run.first <= member) - 1;
                (stage, member - runs[stage].first, None)
            }
            Some(&Links::Replay(plan, flow)) => {
                let row = flow.rows[member as usize];
                (0, row, Some(&plan.history.rows[row as usize]))
            }
        };
        let Workflow { workload, identity, book, .. } = self.workflows[workflow];
        let (name, first_stage) =
            (TaskName { workflow, stage, index }, self.sources[usize::from(workload)].first_stage);
        Origin { name, member, stage: first_stage + stage, identity, book, row }
    }

    /// Makes a member ready.
    pub(super) fn release(&mut self, workflow: WorkflowId, member: u32) {
        let task = self.create_task(self.origin(workflow, member));
        *self.workflows[workflow].member_mut(member) = Member::Live(task);
        self.admit(task, self.workflows[workflow].workload());
    }

    /// The member may have been cancelled since.
    pub(super) fn member_due(&mut self, due: DueId, ticket: Ticket) {
        let (workflow, member) = self.due_members[due];
        self.due_members.release(due);
        if self.workflows[workflow].members().get(member as usize) == Some(&Member::Due(ticket)) {
            self.release(workflow, member);
        }
    }

    /// One thing that a member waited for is done. After the last, and `delay`, it is ready.
    pub(super) fn unblock(&mut self, workflow: WorkflowId, member: u32, delay: Span) {
        *self.workflows[workflow].member_mut(member) = match self.workflows[workflow].members()[member as usize] {
            Member::Blocked(1) if delay.is_zero() => return self.release(workflow, member),
            Member::Blocked(1) => {
                let due = self.due_members.insert((workflow, member));
                Member::Due(self.schedule_in(delay, Event::MemberDue(due)))
            }
            Member::Blocked(count) => Member::Blocked(count - 1),
            cancelled => cancelled,
        };
    }

    #[inline(always)]
    pub(super) fn succeed(&mut self, task: TaskId) {
        let (workflow, member) = (self.tasks[task].workflow, self.tasks[task].member);
        self.pass_admission_on(self.workflows[workflow].workload());
        let is_last = self.end_task(task, TaskOutcome::Succeeded);
        if is_last { self.end_workflow(workflow) } else { self.unblock_dependants(workflow, member) }
    }

    fn unblock_dependants(&mut self, workflow: WorkflowId, member: u32) {
        let completes_stage = |run: &mut StageRun| {
            run.unfinished -= 1;
            run.unfinished == 0
        };
        for (dependant, delay) in self.dependants(workflow, member, completes_stage) {
            self.unblock(workflow, dependant, delay);
        }
    }

    /// The members that wait for this one, each with its delay. Those that wait for its whole stage
    /// are included if `whole_stage` says so.
    fn dependants(
        &mut self,
        id: WorkflowId,
        member: u32,
        whole_stage: impl FnOnce(&mut StageRun) -> bool,
    ) -> Vec<(u32, Span)> {
        let name = self.origin(id, member).name;
        let workflow = &mut self.workflows[id];
        let stages = &self.scenario.workloads[workflow.workload()].stages;
        match workflow.graph.as_mut().map(|graph| &mut graph.links) {
            None => Vec::new(),
            Some(Links::Replay(plan, _)) => {
                let dependants = plan.steps[name.index as usize].dependants.iter();
                dependants.map(|row| &plan.steps[*row as usize]).map(|step| (step.member, step.delay)).collect()
            }
            Some(Links::Stages(runs)) => {
                let whole_stage = whole_stage(&mut runs[name.stage]);
                let mut dependants = Vec::new();
                for (stage, run) in stages.iter().zip(runs) {
                    let times = |needs: &[usize]| needs.iter().filter(|need| **need == name.stage).count();
                    dependants
                        .extend(std::iter::repeat_n((run.first + name.index, Span::ZERO), times(&stage.needs_each)));
                    for _ in 0..if whole_stage { times(&stage.needs) } else { 0 } {
                        dependants.extend((run.first..run.first + run.len).map(|member| (member, Span::ZERO)));
                    }
                }
                dependants
            }
        }
    }

    pub(super) fn cancel_dependants(&mut self, workflow: WorkflowId, failed: u32) {
        let mut unvisited = vec![failed];
        while let Some(member) = unvisited.pop() {
            let first_time = |run: &mut StageRun| !std::mem::replace(&mut run.has_cancelled_dependants, true);
            for (dependant, _) in self.dependants(workflow, member, first_time) {
                if matches!(self.workflows[workflow].members()[dependant as usize], Member::Blocked(_)) {
                    self.cancel_unready(workflow, dependant);
                    unvisited.push(dependant);
                }
            }
        }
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

    fn cancel_unready(&mut self, workflow: WorkflowId, member: u32) {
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
