//! A task, from when it is ready until it ends.

use super::arrivals::Source;
use super::event::Event;
use super::line::Entry;
use super::queue::{Avoids, LaneId, Queue, Shape, Site, VenueId};
use super::tally::Book;
use super::{AttemptId, Change, NodeId, ReplayPlan, TaskId, TaskName, TaskOutcome, WorkflowId, World};
use crate::engine::{Key, Purpose, Ticket};
use crate::formats::Row;
use crate::scenario::Scenario;
use crate::scenario::spec::{self, Cause, Venue};
use crate::units::{Bytes, Instant, Span};

const DURATION: Purpose = Purpose::new("duration");
const SLOTS: Purpose = Purpose::new("slots");
const MEMORY: Purpose = Purpose::new("memory");

/// A stage of a workload, with what the hot path needs at hand.
pub(super) struct Stage<'s> {
    pub(super) spec: &'s spec::Stage,
    pub(super) workload: usize,
    pub(super) key: Key,
    priority: i32,
    venue: VenueId,
    fallback: Option<VenueId>,
    pub(super) fleet: Option<usize>,
    /// Every node of its pools holds this much.
    smallest_node: (u32, Bytes),
    /// The lane that its last task joined, and that task's slots.
    last_lane: Option<(u32, LaneId)>,
}

impl<'s> Stage<'s> {
    /// The stages of all workloads in one list, and the source of each workload.
    pub(super) fn lay_out(
        scenario: &'s Scenario,
        plans: &'s [Option<ReplayPlan>],
        key: Key,
        queue: &mut Queue<'s>,
    ) -> (Vec<Self>, Vec<Source<'s>>) {
        let (mut stages, mut sources) = (Vec::new(), Vec::new());
        for (index, workload) in scenario.workloads.iter().enumerate() {
            let key = key.table("workloads", &workload.name);
            sources.push(Source::new(workload, plans[index].as_ref(), stages.len(), key));
            for spec in &workload.stages {
                let fallback = spec.failure.fallback.as_ref().map(|fallback| Site::Pools(&fallback.pools));
                let (pools, fleet) = match &spec.venue {
                    Venue::Pools(pools) => (&pools[..], None),
                    Venue::Runners(fleet) => (&[][..], Some(*fleet)),
                };
                let smallest_node = pools
                    .iter()
                    .map(|pool| &scenario.pools[*pool])
                    .fold((u32::MAX, Bytes::UNLIMITED), |least, pool| {
                        (least.0.min(pool.slots), least.1.min(pool.memory.unwrap_or(Bytes::UNLIMITED)))
                    });
                stages.push(Self {
                    spec,
                    workload: index,
                    key: key.named(&spec.name),
                    priority: workload.priority,
                    venue: queue.venue_id(Site::of(&spec.venue)),
                    fallback: fallback.map(|venue| queue.venue_id(venue)),
                    fleet,
                    smallest_node,
                    last_lane: None,
                });
            }
        }
        (stages, sources)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TaskState {
    /// Ready, but held back by `max_parallel`.
    Held,
    Queued(LaneId),
    Running(AttemptId),
    /// Between two states, within one event.
    Stopped,
    /// Waiting out `failure.delay`.
    Delayed,
    Ended,
}

pub(super) struct Task {
    pub(super) key: Key,
    /// What is left of its work, beyond its last checkpoint.
    pub(super) work: Span,
    pub(super) memory: Bytes,
    /// Its place in the queue, which it keeps for life; 0 until it has one.
    place: u64,
    /// When it last became ready or delayed.
    pub(super) since: Instant,
    waited: Span,
    pub(super) setbacks: Option<Box<Setbacks>>,
    pub(super) state: TaskState,
    pub(super) workflow: WorkflowId,
    pub(super) member: u32,
    pub(super) slots: u32,
    pub(super) attempts: u32,
    pub(super) stage: StageIndex,
    pub(super) book: Book,
    pub(super) resumes: bool,
    pub(super) fell_back: bool,
}

/// Among the stages of all workloads.
#[derive(Clone, Copy)]
pub(super) struct StageIndex(u32);

impl From<StageIndex> for usize {
    #[inline]
    fn from(stage: StageIndex) -> Self {
        stage.0 as Self
    }
}

/// What only a task that fails needs.
#[derive(Default)]
pub(super) struct Setbacks {
    pub(super) retries_used: u32,
    pub(super) retry: Ticket,
    pub(super) fallback: Ticket,
    pub(super) failed_on: Vec<(NodeId, u32)>,
}

impl Task {
    #[inline]
    pub(super) fn attempt_key(&self) -> Key {
        self.key.with(self.attempts)
    }
}

/// Which task of a workflow is meant, and for a replay its row.
#[derive(Clone, Copy)]
pub(super) struct Origin<'s> {
    pub(super) name: TaskName,
    pub(super) member: u32,
    pub(super) row: Option<&'s Row>,
}

impl<'s> World<'s> {
    /// Draws a task that has just become ready. The caller enters it in its workflow, and then admits it.
    #[inline]
    pub(super) fn create_task(&mut self, Origin { name, member, row }: Origin<'s>) -> TaskId {
        let workflow = &self.workflows[name.workflow];
        let index = self.sources[workflow.workload()].first_stage + name.stage;
        let stage = &self.stages[index];
        let (spec, key) = (stage.spec, stage.key.with(workflow.identity).with(name.index));
        let work = row.map_or_else(|| key.draw(DURATION, &spec.duration), |row| row.run);
        let slots = row.and_then(|row| row.slots).unwrap_or_else(|| key.draw(SLOTS, &spec.slots));
        let memory = row.and_then(|row| row.memory).unwrap_or_else(|| key.draw(MEMORY, &spec.memory));
        let fits = slots <= stage.smallest_node.0 && memory <= stage.smallest_node.1;
        let (slots, memory) = if fits { (slots, memory) } else { self.cut_to_fit(stage.venue, slots, memory) };
        if self.tasks.len() == 0 {
            self.watchdog.note_progress(self.now);
        }
        self.watchdog.allow_for(work);
        let id = self.tasks.insert(Task {
            key,
            work,
            memory,
            place: 0,
            since: self.now,
            waited: Span::ZERO,
            setbacks: None,
            state: TaskState::Stopped,
            workflow: name.workflow,
            member,
            slots,
            attempts: 0,
            stage: StageIndex(index as u32),
            book: workflow.book,
            resumes: false,
            fell_back: false,
        });
        self.report(|_| Change::TaskReady { task: id, name });
        if let Some(after) = spec.failure.fallback.as_ref().and_then(|fallback| fallback.after) {
            self.tasks[id].setbacks.get_or_insert_default().fallback = self.schedule_in(after, Event::FallbackDue(id));
        }
        id
    }

    /// The most of a request that some node of the venue holds, slots before memory.
    pub(super) fn cut_to_fit(&self, venue: VenueId, slots: u32, memory: Bytes) -> (u32, Bytes) {
        let Site::Pools(pools) = self.queue.venues[venue] else { return (slots, memory) };
        let cut = |pool: &spec::Pool| (slots.min(pool.slots), pool.memory.map_or(memory, |limit| limit.min(memory)));
        pools.iter().map(|pool| cut(self.pools[*pool].spec)).max().unwrap_or((slots, memory))
    }

    pub(super) fn venue_of(&self, task: &Task) -> VenueId {
        let stage = &self.stages[usize::from(task.stage)];
        stage.fallback.filter(|_| task.fell_back).unwrap_or(stage.venue)
    }

    /// Queues a ready task, or holds it back if its workload has `max_parallel` under way.
    #[inline]
    pub(super) fn admit(&mut self, id: TaskId) {
        let task = &mut self.tasks[id];
        let source = &mut self.sources[self.stages[usize::from(task.stage)].workload];
        if source.admissions_left > 0 {
            source.admissions_left -= 1;
            return self.enqueue(id);
        }
        task.state = TaskState::Held;
        source.held_count += 1;
        if task.attempts == 0 { source.held.push_back((id, task.key)) } else { source.held.push_front((id, task.key)) }
    }

    /// Gives up a task's admission, to the first that is held back.
    #[inline]
    pub(super) fn pass_admission_on(&mut self, id: TaskId) {
        let source = &mut self.sources[self.stages[usize::from(self.tasks[id].stage)].workload];
        while let Some((next, key)) = source.held.pop_front() {
            if self.tasks[next].state == TaskState::Held && self.tasks[next].key == key {
                source.held_count -= 1;
                return self.enqueue(next);
            }
        }
        source.admissions_left += 1;
    }

    #[inline]
    pub(super) fn enqueue(&mut self, id: TaskId) {
        let task = &self.tasks[id];
        let stage = &self.stages[usize::from(task.stage)];
        let fleet = stage.fleet;
        let lane = match stage.last_lane {
            Some((slots, lane)) if slots == task.slots && task.setbacks.is_none() && !task.fell_back => lane,
            _ => self.find_lane(id),
        };
        let task = &mut self.tasks[id];
        if task.place == 0 {
            task.place = self.queue.next_place();
        }
        task.state = TaskState::Queued(lane);
        self.queue.insert(lane, Entry { place: task.place, task: id, memory: task.memory });
        self.wants_placement = true;
        if let Some(fleet) = fleet {
            self.report(|_| Change::JobQueued { fleet });
        }
    }

    fn find_lane(&mut self, id: TaskId) -> LaneId {
        let task = &self.tasks[id];
        let failed_on = task.setbacks.as_ref().map(|it| &it.failed_on).filter(|nodes| !nodes.is_empty());
        let avoids = failed_on.map(|nodes| Avoids { nodes: nodes.clone(), memory: task.memory });
        let (is_usual, venue) = (avoids.is_none() && !task.fell_back, self.venue_of(task));
        let stage = &mut self.stages[usize::from(task.stage)];
        let lane = self.queue.lane_for(Shape { venue, priority: stage.priority, slots: task.slots, avoids });
        if is_usual {
            stage.last_lane = Some((task.slots, lane));
        }
        lane
    }

    #[inline]
    pub(super) fn leave_queue(&mut self, id: TaskId) {
        let task = &mut self.tasks[id];
        if let TaskState::Queued(lane) = std::mem::replace(&mut task.state, TaskState::Stopped) {
            self.queue.remove(lane, task.place);
        }
        task.waited += self.now - task.since;
        task.since = self.now;
    }

    /// Counts the time that a task has spent in `failure.delay`.
    pub(super) fn leave_delay(&mut self, id: TaskId) {
        let task = &mut self.tasks[id];
        self.tally.book(task.book).retry_delay_hours += (self.now - task.since).hours();
        (task.state, task.since) = (TaskState::Stopped, self.now);
    }

    /// Ends a task, whatever its state.
    pub(super) fn cancel(&mut self, id: TaskId) {
        let stage = &self.stages[usize::from(self.tasks[id].stage)];
        let (workload, fleet, state) = (stage.workload, stage.fleet, self.tasks[id].state);
        match state {
            TaskState::Held | TaskState::Queued(_) => self.leave_queue(id),
            TaskState::Running(attempt) => self.stop_attempt(attempt, Some(Cause::Cancelled.into())),
            TaskState::Delayed => self.leave_delay(id),
            TaskState::Stopped | TaskState::Ended => {}
        }
        match state {
            TaskState::Held => self.sources[workload].held_count -= 1,
            TaskState::Delayed => {}
            _ => self.pass_admission_on(id),
        }
        if let (TaskState::Queued(_), Some(fleet)) = (state, fleet) {
            self.report(|_| Change::JobEnded { fleet });
        }
        // In strict order, it may have been what kept others waiting.
        self.wants_placement = true;
        self.end_task(id, TaskOutcome::Cancelled);
    }

    /// Folds a stopped task into the tally, and frees it.
    #[inline]
    pub(super) fn end_task(&mut self, id: TaskId, outcome: TaskOutcome) {
        let task = &mut self.tasks[id];
        (task.state, task.setbacks) = (TaskState::Ended, None);
        let (book, wait, workflow, member) = (task.book, task.waited, task.workflow, task.member);
        self.tally.book(book).waits.record(wait);
        self.tasks.release(id);
        self.watchdog.note_progress(self.now);
        self.report(|_| Change::TaskEnded { task: id, outcome: Some(outcome), wait });
        self.end_member(workflow, member, outcome);
    }

    /// A task that is still waiting counts with its wait so far.
    pub(super) fn close_tasks(&mut self) {
        let open: Vec<TaskId> =
            self.tasks.iter().filter(|(_, it)| it.state != TaskState::Ended).map(|it| it.0).collect();
        for id in open {
            let Task { state, since, waited, book, .. } = self.tasks[id];
            let is_waiting = matches!(state, TaskState::Held | TaskState::Queued(_));
            let wait = if is_waiting { waited + (self.now - since) } else { waited };
            if state == TaskState::Delayed {
                self.leave_delay(id);
            }
            self.tally.book(book).waits.record(wait);
            self.report(|_| Change::TaskEnded { task: id, outcome: None, wait });
        }
    }
}
