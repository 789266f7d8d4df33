//! Starting what waits: pods, and the tasks that the scheduler picks.

use super::World;
use crate::model::context::NewRoom;
use crate::model::schedule::{Host, KeptFree, NodeShare};
use crate::model::{AttemptId, Change, NodeId, RunnerId, TaskId};

impl World<'_> {
    /// Starts every pod and task that can start now.
    #[inline(never)]
    pub(super) fn place(&mut self) {
        let new_room = self.cx.new_room();
        if self.provisioning.is_on() {
            self.fill_reservations();
        }
        if !self.runners.fleets().is_empty() {
            self.runners.place_pods(&mut self.cluster, &mut self.cx);
        }
        while let Some((task, host)) = self.next_to_start(new_room) {
            match host {
                Host::Node(node) => self.start_on_node(task, node),
                Host::Nodes(shares) => self.start_on_nodes(task, &shares),
                Host::Runner(runner) => self.start_job(task, runner),
            }
        }
        self.cx.end_placement();
        if self.provisioning.is_on() {
            self.announce_waiting();
        }
    }

    /// Admits a task that has just arrived. If nothing else happens at this instant, and the tasks
    /// that wait cannot keep it out, it need not pass through the queue.
    #[inline(always)]
    pub(super) fn place_newcomer(&mut self, task: TaskId) {
        let is_alone = self.cx.is_placement_all_that_is_left()
            && self.scheduler.lets_pass()
            && !self.provisioning.is_on();
        let Some(pools) = self.work.pools_if_admitted(task).filter(|_| is_alone) else {
            return self.work.admit_newcomer(task, &mut self.scheduler, &mut self.cx);
        };
        let size = self.work.size_of(task);
        let pick = |pool: &usize| {
            self.cluster.pools()[*pool].free_room().pick(size, || self.work.next_key(task))
        };
        let node = pools.iter().find_map(pick);
        #[cfg(test)]
        self.check_choice(node.map(|node| (task, Host::Node(node))).as_ref(), Some(task));
        if let Some(node) = node {
            self.work.admit_to_start(task, &mut self.scheduler);
            return self.start_on_node(task, node);
        }
        self.work.admit_newcomer(task, &mut self.scheduler, &mut self.cx);
        self.cx.end_placement();
    }

    #[inline(always)]
    fn next_to_start(&mut self, new_room: NewRoom) -> Option<(TaskId, Host)> {
        let next =
            self.scheduler.next(&self.cluster, &self.runners, &self.work, new_room, self.cx.now());
        if self.scheduler.plans_ahead() {
            for &KeptFree { task, pool, until } in self.scheduler.kept_free() {
                self.cx.record(|| Change::KeptFree { task, pool, until });
            }
        }
        #[cfg(test)]
        self.check_choice(next.as_ref(), None);
        next
    }

    #[cfg(test)]
    fn check_choice(&self, chosen: Option<&(TaskId, Host)>, newcomer: Option<TaskId>) {
        let moment = crate::model::schedule::reference::SchedulingMoment {
            rules: self.scenario.scheduler,
            cluster: &self.cluster,
            runners: &self.runners,
            now: self.cx.now(),
        };
        moment.check(chosen, self.work.queued_tasks(newcomer), || self.work.running_tasks());
    }

    #[inline(always)]
    pub(super) fn start_on_node(&mut self, task: TaskId, node: NodeId) {
        let allocation = self.cluster.allocate(node, self.work.size_of(task), &mut self.cx);
        let attempt =
            self.work.start_attempt(task, (allocation, &[]), None, &self.faults, &mut self.cx);
        if self.scheduler.plans_ahead() {
            self.tell_scheduler(task, attempt);
        }
    }

    #[inline(never)]
    fn start_on_nodes(&mut self, task: TaskId, shares: &[NodeShare]) {
        let piece = self.work.size_of(task);
        let allocate = |share: &NodeShare| {
            self.cluster.allocate(share.node, piece.times(share.pieces), &mut self.cx)
        };
        let allocations: Vec<_> = shares.iter().map(allocate).collect();
        let attempt = self.work.start_attempt(
            task,
            (allocations[0], &allocations[1..]),
            None,
            &self.faults,
            &mut self.cx,
        );
        if self.scheduler.plans_ahead() {
            self.tell_scheduler(task, attempt);
        }
    }

    #[inline(never)]
    fn tell_scheduler(&mut self, task: TaskId, attempt: AttemptId) {
        let allocations = self.work.allocations_of(attempt).collect();
        self.scheduler.note_start(
            attempt,
            self.work.started(attempt),
            self.work.estimate(task),
            allocations,
        );
    }

    #[inline(never)]
    fn start_job(&mut self, task: TaskId, runner: RunnerId) {
        let allocation = self.runners.pod(runner).and_then(|pod| pod.allocation());
        let allocation = allocation.expect("an agent that is up has a node");
        let attempt = self.work.start_attempt(
            task,
            (allocation, &[]),
            Some(runner),
            &self.faults,
            &mut self.cx,
        );
        self.runners.start_job(runner, attempt, &mut self.cx);
    }
}
