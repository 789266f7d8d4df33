//! A ready task's way into the queue, and out of it.

use super::line::Entry;
use super::queue::{Avoids, LaneId, Shape};
use super::task::TaskState;
use super::{Change, TaskId, World};
use crate::units::Bytes;

impl World<'_> {
    /// Queues a ready task, or holds it back if its workload has `max_parallel` under way.
    pub(super) fn admit(&mut self, id: TaskId, workload: usize) {
        let source = &mut self.sources[workload];
        if source.admissions_left > 0 {
            source.admissions_left -= 1;
            return self.enqueue(id);
        }
        let task = &mut self.tasks[id];
        task.state = TaskState::Held;
        source.held_count += 1;
        if task.attempts == 0 { source.held.push_back((id, task.key)) } else { source.held.push_front((id, task.key)) }
    }

    /// As `admit`, for a task that is the last thing to happen before placement. If nothing waits, it skips the queue.
    #[inline(always)]
    pub(super) fn admit_last(&mut self, id: TaskId, workload: usize) {
        let (source, task) = (&mut self.sources[workload], &mut self.tasks[id]);
        if source.admissions_left == 0 || !self.fleets.is_empty() {
            return self.admit(id, workload);
        }
        source.admissions_left -= 1;
        task.place = self.queue.next_place();
        let (pools, task) = (self.stages[usize::from(task.stage)].pools, &self.tasks[id]);
        match self.pick_free_node(pools, task.slots, task.memory, || task.attempt_key()) {
            Some(node) if self.queue.busy.is_empty() => self.start_attempt(id, node, None),
            Some(_) => self.enqueue(id),
            // It fits nowhere, and so changes nothing for the scheduler.
            None => self.join_lane(id),
        }
    }

    /// Gives up one of a workload's admissions, to the first task that is held back.
    #[inline(always)]
    pub(super) fn pass_admission_on(&mut self, workload: usize) {
        let source = &mut self.sources[workload];
        if source.held.is_empty() { source.admissions_left += 1 } else { self.admit_held(workload) }
    }

    fn admit_held(&mut self, workload: usize) {
        let source = &mut self.sources[workload];
        while let Some((next, key)) = source.held.pop_front() {
            if self.tasks[next].state == TaskState::Held && self.tasks[next].key == key {
                source.held_count -= 1;
                return self.enqueue(next);
            }
        }
        source.admissions_left += 1;
    }

    pub(super) fn enqueue(&mut self, id: TaskId) {
        self.wants_placement = true;
        if self.tasks[id].place == 0 {
            self.tasks[id].place = self.queue.next_place();
        }
        self.join_lane(id);
    }

    #[inline(always)]
    fn join_lane(&mut self, id: TaskId) {
        let task = &self.tasks[id];
        let stage = &self.stages[usize::from(task.stage)];
        let (fleet, entry) = (stage.fleet, Entry { place: task.place, task: id, memory: task.memory });
        let lane = match stage.last_lane {
            Some((slots, lane)) if slots == task.slots && task.setbacks.is_none() && !task.fell_back => lane,
            _ => self.find_lane(id),
        };
        self.tasks[id].state = TaskState::Queued(lane);
        self.queue.insert(lane, entry);
        if let Some(fleet) = fleet {
            self.report(|_| Change::JobQueued { fleet });
        }
    }

    #[inline(never)]
    fn find_lane(&mut self, id: TaskId) -> LaneId {
        let task = &self.tasks[id];
        let failed_on = task.setbacks.as_ref().map(|it| &it.failed_on).filter(|nodes| !nodes.is_empty());
        let limits = self.pools.iter().filter_map(|pool| pool.spec.memory);
        let smallest_node = || limits.filter(|limit| *limit >= task.memory).min().unwrap_or(Bytes::UNLIMITED);
        let avoids = failed_on.map(|nodes| Avoids { nodes: nodes.clone(), memory: smallest_node() });
        let (is_usual, venue) = (avoids.is_none() && !task.fell_back, self.venue_of(task));
        let stage = &mut self.stages[usize::from(task.stage)];
        let lane = self.queue.lane_for(Shape { venue, priority: stage.priority, slots: task.slots, avoids });
        if is_usual {
            stage.last_lane = Some((task.slots, lane));
        }
        lane
    }

    #[inline(always)]
    pub(super) fn leave_queue(&mut self, id: TaskId) {
        let task = &mut self.tasks[id];
        if let TaskState::Queued(lane) = std::mem::replace(&mut task.state, TaskState::Stopped) {
            self.queue.remove(lane, task.place);
        }
        task.end_wait(self.now);
    }
}
