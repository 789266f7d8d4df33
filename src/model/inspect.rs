//! Questions about the work in hand, from which views and the timeline are built.

use super::task::TaskState;
use super::workflow::Member;
use super::{NodeId, Site, TaskId, WorkflowRef, World};
use crate::scenario::spec::{TaskPhase, Venue};
use crate::units::{Bytes, Instant, Span};

/// `count` tasks or pods of one size, and the pools that they may use.
pub(crate) type Load<'s> = (&'s [usize], u32, Bytes, u32);

/// A task's work left, and its size.
type TaskLeft<'s> = (Span, Load<'s>);

impl<'s> World<'s> {
    pub(super) fn is_open(&self, workflow: WorkflowRef) -> bool {
        let present = &self.workflows[workflow.id];
        present.open > 0 && present.workload() == workflow.workload && present.number == workflow.number
    }

    /// Whether the horizon has cut off some of a workload's `count`, or of its history.
    pub(crate) fn has_work_to_come(&self, workload: usize) -> bool {
        let source = &self.sources[workload];
        let is_short =
            self.now >= self.last_instant && self.now < source.closes && source.spec.count > Some(source.submitted);
        source.replay.as_ref().map_or(is_short, |replay| replay.next_time().is_some())
    }

    pub(crate) fn task_phase(&self, workflow: WorkflowRef, member: u32) -> TaskPhase {
        if self.is_open(workflow) {
            self.phase_of(self.workflows[workflow.id].members()[member as usize])
        } else {
            TaskPhase::Completed
        }
    }

    fn phase_of(&self, member: Member) -> TaskPhase {
        match member {
            Member::Ended => TaskPhase::Completed,
            Member::Live(task) if matches!(self.tasks[task].state, TaskState::Running(_)) => TaskPhase::Running,
            _ => TaskPhase::Queued,
        }
    }

    /// Tasks that are ready and not running, those held by `max_parallel` included.
    pub(crate) fn waiting_tasks(&self) -> u32 {
        self.queued_where(|_| true) + self.sources.iter().map(|source| source.held_count).sum::<u32>()
    }

    pub(crate) fn queued_where(&self, wanted: impl Fn(Site<'s>) -> bool) -> u32 {
        self.queue.busy_lanes().filter(|(_, venue)| wanted(*venue)).map(|(lane, _)| lane.line.len()).sum()
    }

    /// Queued tasks, and pods that wait for a node.
    pub(crate) fn waiting_loads(&self) -> impl Iterator<Item = Load<'s>> {
        let tasks = self.queue.busy_lanes().flat_map(|(lane, venue)| {
            let pools = venue.pools();
            lane.line.sizes().filter_map(move |(memory, count)| Some((pools?, lane.shape.slots, memory, count)))
        });
        let fleets = self.fleets.iter().filter(|fleet| !fleet.pending.is_empty());
        tasks.chain(fleets.map(|it| (&it.spec.pools[..], it.spec.slots, it.spec.memory, it.pending.len() as u32)))
    }

    /// The tasks that hold room on a node.
    pub(crate) fn tasks_on(&self, node: NodeId) -> impl Iterator<Item = Load<'s>> {
        self.attempts_newest_first(node).filter_map(|attempt| self.load_of(self.attempts[attempt].task))
    }

    fn load_of(&self, task: TaskId) -> Option<Load<'s>> {
        let task = &self.tasks[task];
        Some((self.queue.venues[self.venue_of(task)].pools()?, task.slots, task.memory, 1))
    }

    /// The pods that hold room on a node, each with whether it may be evicted.
    pub(crate) fn pods_on(&self, node: NodeId) -> impl Iterator<Item = (Load<'s>, bool)> {
        let specs = self.nodes[node].pods.iter().map(|id| self.fleets[id.fleet as usize].spec);
        specs.map(|spec| ((&spec.pools[..], spec.slots, spec.memory, 1), spec.evictable))
    }

    /// Each open workflow that has jobs for a fleet, as the CI service lists it: for every job
    /// that exists yet, whether it is still to end.
    pub(crate) fn runs(&self, fleet: usize) -> impl Iterator<Item = impl Iterator<Item = bool>> {
        let uses_fleet = move |workload: usize| {
            self.scenario.workloads[workload].stages.iter().any(|stage| stage.venue == Venue::Runners(fleet))
        };
        self.open_workflows().filter(move |(_, workflow)| uses_fleet(workflow.workload())).map(|(_, workflow)| {
            workflow.members().iter().filter_map(|member| match *member {
                Member::Ended => Some(false),
                Member::Live(task) => {
                    matches!(self.tasks[task].state, TaskState::Queued(_) | TaskState::Running(_)).then_some(true)
                }
                Member::Blocked(_) | Member::Due(_) => None,
            })
        })
    }

    /// A workload's oldest open workflow: its number, its arrival, and the tasks of it that controllers can see.
    pub(crate) fn oldest_workflow(&self, workload: usize) -> Option<(u64, Instant, Vec<TaskLeft<'s>>)> {
        let own = self.open_workflows().filter(|(_, workflow)| workflow.workload() == workload);
        let (_, oldest) = own.min_by_key(|(_, workflow)| workflow.number)?;
        let tasks = oldest.members().iter().filter_map(|member| match *member {
            Member::Live(id) if self.tasks[id].state != TaskState::Held => {
                Some((self.work_left(id), self.load_of(id)?))
            }
            _ => None,
        });
        Some((oldest.number, oldest.arrived, tasks.collect()))
    }
}
