//! A task, from when it is ready until it ends.

use super::event::Event;
use super::queue::{LaneId, Site, VenueId};
use super::stage::Stage;
use super::tally::{Book, WorkTally};
use super::{AttemptId, Change, NodeId, TaskId, TaskName, TaskOutcome, WorkflowId, World};
use crate::engine::{Key, Purpose, Ticket};
use crate::formats::Row;
use crate::scenario::spec::{self, Cause};
use crate::units::{Bytes, Instant, Span};

const DURATION: Purpose = Purpose::new("duration");
const SLOTS: Purpose = Purpose::new("slots");
const MEMORY: Purpose = Purpose::new("memory");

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
    pub(super) place: u64,
    /// When it last became ready or delayed.
    pub(super) since: Instant,
    pub(super) waited: Span,
    pub(super) setbacks: Option<Box<Setbacks>>,
    pub(super) state: TaskState,
    /// None while it is a whole workflow that has no record.
    pub(super) workflow: Option<WorkflowId>,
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
    /// When it arrived, if it has lost no attempt.
    #[inline]
    pub(super) fn lone_arrival(&self) -> Instant {
        self.since - self.waited
    }

    #[inline]
    pub(super) fn end_wait(&mut self, now: Instant) {
        self.waited += now - self.since;
        self.since = now;
    }

    #[inline]
    pub(super) fn attempt_key(&self) -> Key {
        self.key.with(self.attempts)
    }
}

/// Which task of a workflow is meant, and for a replay its row.
#[derive(Clone, Copy)]
pub(super) struct Origin<'s> {
    pub(super) workflow: Option<WorkflowId>,
    pub(super) member: u32,
    /// Among the stages of all workloads.
    pub(super) stage: usize,
    /// Within its stage; in a replay, its row of the history.
    pub(super) index: u32,
    pub(super) identity: u64,
    pub(super) book: Book,
    pub(super) row: Option<&'s Row>,
}

impl<'s> World<'s> {
    /// Draws a task that has just become ready. The caller enters it in its workflow, and then admits it.
    #[inline(always)]
    pub(super) fn create_task(
        &mut self,
        origin @ Origin { workflow, member, stage: index, identity, book, row, .. }: Origin<'s>,
    ) -> TaskId {
        let stage = &self.stages[index];
        let (spec, key, falls_back_after) =
            (stage.spec, stage.key.with(identity).with(origin.index), stage.falls_back_after);
        let work = if let Some(row) = row { row.run } else { key.draw(DURATION, &spec.duration) };
        let (slots, memory) = match stage.fixed_size {
            Some(size) => size,
            None => self.draw_size(stage, key, row),
        };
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
            workflow,
            member,
            slots,
            attempts: 0,
            stage: StageIndex(index as u32),
            book,
            resumes: false,
            fell_back: false,
        });
        self.report(move |world| Change::TaskReady { task: id, name: world.name_of(origin) });
        if let Some(after) = falls_back_after {
            self.tasks[id].setbacks.get_or_insert_default().fallback = self.schedule_in(after, Event::FallbackDue(id));
        }
        id
    }

    /// For reports, during which every workflow is watched.
    #[inline(always)]
    pub(super) fn name_of(&self, Origin { workflow, stage, index, book, .. }: Origin<'s>) -> TaskName {
        let stage = stage - self.sources[book.workload()].first_stage;
        TaskName { workflow: workflow.expect("a watched workflow has a record"), stage, index }
    }

    fn draw_size(&self, stage: &Stage<'s>, key: Key, row: Option<&Row>) -> (u32, Bytes) {
        let slots = row.and_then(|row| row.slots).unwrap_or_else(|| key.draw(SLOTS, &stage.spec.slots));
        let memory = row.and_then(|row| row.memory).unwrap_or_else(|| key.draw(MEMORY, &stage.spec.memory));
        self.cut_to_fit(stage.venue, slots, memory)
    }

    /// The most of a request that some node of the venue holds, slots before memory.
    pub(super) fn cut_to_fit(&self, venue: VenueId, slots: u32, memory: Bytes) -> (u32, Bytes) {
        let Site::Pools(pools) = self.queue.venues[venue] else { return (slots, memory) };
        let cut = |pool: &spec::Pool| (slots.min(pool.slots), pool.memory.map_or(memory, |limit| limit.min(memory)));
        pools.iter().map(|pool| cut(self.pools[*pool].spec)).max().unwrap_or((slots, memory))
    }

    pub(super) fn workload_of(&self, task: TaskId) -> usize {
        self.tasks[task].book.workload()
    }

    pub(super) fn venue_of(&self, task: &Task) -> VenueId {
        let stage = &self.stages[usize::from(task.stage)];
        stage.fallback.filter(|_| task.fell_back).unwrap_or(stage.venue)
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
            TaskState::Running(attempt) => self.stop_lost_attempt(attempt, Cause::Cancelled.into()),
            TaskState::Delayed => self.leave_delay(id),
            TaskState::Stopped | TaskState::Ended => {}
        }
        match state {
            TaskState::Held => self.sources[workload].held_count -= 1,
            TaskState::Delayed => {}
            _ => self.pass_admission_on(workload),
        }
        if let (TaskState::Queued(_), Some(fleet)) = (state, fleet) {
            self.report(|_| Change::JobEnded { fleet });
        }
        // In strict order, it may have been what kept others waiting.
        self.wants_placement = true;
        self.end_task(id, TaskOutcome::Cancelled);
    }

    /// Ends a stopped task, and leaves its workflow for the caller to settle.
    pub(super) fn end_task(&mut self, id: TaskId, outcome: TaskOutcome) {
        let Task { waited: wait, workflow, member, .. } = self.tasks[id];
        self.free_task(id, outcome);
        self.report(|_| Change::TaskEnded { task: id, outcome: Some(outcome), wait });
        if let Some(workflow) = workflow {
            self.workflows[workflow].end_member(member);
        }
    }

    /// Folds a stopped task into its tally, and gives that.
    #[inline(always)]
    pub(super) fn free_task(&mut self, id: TaskId, outcome: TaskOutcome) -> &mut WorkTally {
        let task = &mut self.tasks[id];
        let tally = self.tally.book(task.book);
        tally.tasks_ended[outcome as usize] += 1;
        tally.losses.attempts += u64::from(task.attempts);
        tally.waits.record(task.waited);
        (task.state, task.setbacks) = (TaskState::Ended, None);
        self.tasks.release(id);
        self.open_tasks -= 1;
        self.watchdog.note_progress(self.now);
        tally
    }

    /// A task that is still waiting counts with its wait so far.
    pub(super) fn close_tasks(&mut self) {
        let open: Vec<TaskId> =
            self.tasks.iter().filter(|(_, it)| it.state != TaskState::Ended).map(|it| it.0).collect();
        for id in open {
            let Task { state, since, waited, book, attempts, .. } = self.tasks[id];
            let is_waiting = matches!(state, TaskState::Held | TaskState::Queued(_));
            let wait = if is_waiting { waited + (self.now - since) } else { waited };
            if state == TaskState::Delayed {
                self.leave_delay(id);
            }
            let tally = self.tally.book(book);
            tally.waits.record(wait);
            tally.losses.attempts += u64::from(attempts);
            self.report(|_| Change::TaskEnded { task: id, outcome: None, wait });
        }
    }
}
