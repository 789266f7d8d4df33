//! An attempt's start and end, which the scheduler, the cluster, the runners and the work all have a part in.

use super::World;
use crate::model::schedule::{Host, KeptFree, Share};
use crate::model::work::Attempt;
use crate::model::{AttemptId, Change, Loss, NodeId, RunnerId, TaskId, WorkflowId};
use crate::scenario::Route;
use crate::scenario::spec::Cause;

impl World<'_> {
    /// Starts every pod and task that can start now.
    #[inline(always)]
    pub(super) fn place(&mut self) {
        if self.provisioning.is_on() {
            self.fill_reservations();
        }
        if !self.runners.fleets().is_empty() {
            self.runners.place_pods(&mut self.cluster, &mut self.cx);
        }
        while let Some((task, host)) = self.next_to_start() {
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

    #[inline(always)]
    pub(super) fn start_on_node(&mut self, task: TaskId, node: NodeId) {
        let allocation = self.cluster.allocate(node, self.work.size_of(task), &mut self.cx);
        let attempt = self.work.start_attempt(task, (allocation, &[]), None, &self.faults, &mut self.cx);
        if self.scheduler.plans_ahead() {
            self.tell_scheduler(task, attempt);
        }
    }

    #[inline(never)]
    fn start_on_nodes(&mut self, task: TaskId, shares: &[Share]) {
        let piece = self.work.size_of(task);
        let allocate = |share: &Share| self.cluster.allocate(share.node, piece.times(share.pieces), &mut self.cx);
        let allocations: Vec<_> = shares.iter().map(allocate).collect();
        let attempt =
            self.work.start_attempt(task, (allocations[0], &allocations[1..]), None, &self.faults, &mut self.cx);
        if self.scheduler.plans_ahead() {
            self.tell_scheduler(task, attempt);
        }
    }

    #[inline(never)]
    fn tell_scheduler(&mut self, task: TaskId, attempt: AttemptId) {
        let allocations = self.work.allocations_of(attempt).collect();
        self.scheduler.note_start(attempt, self.work.started(attempt), self.work.estimate(task), allocations);
    }

    #[inline(always)]
    fn next_to_start(&mut self) -> Option<(TaskId, Host)> {
        let next = self.scheduler.next(&self.cluster, &self.runners, &self.work, self.cx.now());
        if self.scheduler.plans_ahead() {
            for &KeptFree { task, pool, until } in self.scheduler.kept_free() {
                self.cx.record(|| Change::KeptFree { task, pool, until });
            }
        }
        #[cfg(test)]
        crate::model::schedule::reference::Moment {
            rules: self.scenario.scheduler,
            cluster: &self.cluster,
            runners: &self.runners,
            now: self.cx.now(),
        }
        .check(next.as_ref(), self.work.queued_tasks(), || self.work.running_tasks());
        next
    }

    #[inline(never)]
    fn start_job(&mut self, task: TaskId, runner: RunnerId) {
        let allocation = self.runners.pod(runner).and_then(|pod| pod.allocation());
        let allocation = allocation.expect("an agent that is up has a node");
        let attempt = self.work.start_attempt(task, (allocation, &[]), Some(runner), &self.faults, &mut self.cx);
        self.runners.start_job(runner, attempt, &mut self.cx);
    }

    /// An attempt has run its course.
    #[inline(always)]
    pub(super) fn end_attempt(&mut self, id: AttemptId) {
        if let Some(loss) = self.work.loss_at_end(id) {
            return self.lose(id, loss);
        }
        let attempt = self.work.finish_attempt(id, &mut self.cx);
        self.cluster.count_success(attempt.allocation().node());
        if attempt.spans_nodes() {
            self.work.further_allocations(id).iter().for_each(|it| self.cluster.count_success(it.node()));
        }
        self.vacate(id, &attempt);
        self.work.succeed(attempt.task(), &mut self.scheduler, &mut self.cx);
    }

    /// Frees what an attempt held.
    #[inline(always)]
    fn vacate(&mut self, id: AttemptId, attempt: &Attempt) {
        if let Some(runner) = attempt.runner() {
            return self.runners.end_job(runner, &mut self.cluster, &mut self.cx);
        }
        self.cluster.release(attempt.allocation(), &mut self.cx);
        if attempt.spans_nodes() {
            self.release_further(id);
        }
        self.scheduler.note_end(id);
        if !self.scheduler.is_empty() || !self.runners.fleets().is_empty() {
            self.cx.request_placement();
        }
    }

    #[inline(never)]
    fn release_further(&mut self, attempt: AttemptId) {
        for allocation in self.work.further_allocations(attempt) {
            self.cluster.release(*allocation, &mut self.cx);
        }
    }

    fn lose(&mut self, attempt: AttemptId, loss: Loss) {
        let stopped = self.stop_attempt(attempt, loss);
        self.settle(stopped, loss);
    }

    /// Stops all of these before any task's failure can cancel the others, so each keeps its true cause.
    pub(super) fn lose_together(&mut self, attempts: Vec<AttemptId>, loss: Loss) {
        let stopped: Vec<_> = attempts.into_iter().map(|attempt| self.stop_attempt(attempt, loss)).collect();
        stopped.into_iter().for_each(|stopped| self.settle(stopped, loss));
    }

    /// Gives its task, which is left for the caller to settle, and its node.
    fn stop_attempt(&mut self, id: AttemptId, loss: Loss) -> (TaskId, NodeId) {
        let attempt = self.work.lose_attempt(id, loss, &mut self.cx);
        let node = loss.node.unwrap_or(attempt.allocation().node());
        if matches!(loss.cause, Cause::NodeFault | Cause::Error | Cause::Oom | Cause::Timeout) {
            self.cluster.count_failure(node);
        }
        if let Some((runner, route)) = attempt.runner().zip(loss.route).filter(|_| attempt.is_measured()) {
            self.runners.count_loss(runner, route);
        }
        self.vacate(id, &attempt);
        (attempt.task(), node)
    }

    fn settle(&mut self, stopped: (TaskId, NodeId), loss: Loss) {
        if let Some(workflow) = self.work.settle_loss(stopped, loss, &self.cluster, &mut self.scheduler, &mut self.cx) {
            self.terminate(workflow);
        }
    }

    /// Cancels every task of a workflow, the running ones too.
    fn terminate(&mut self, workflow: WorkflowId) {
        for member in self.work.in_order_of_cancelling(workflow) {
            match self.work.attempt_of(workflow, member) {
                Some(attempt) => {
                    let (task, _) = self.stop_attempt(attempt, Cause::Cancelled.into());
                    self.work.cancel(task, &mut self.scheduler, &mut self.cx);
                }
                None => self.work.cancel_waiting(workflow, member, &mut self.scheduler, &mut self.cx),
            }
        }
        self.work.end_if_complete(workflow, &mut self.cx);
    }

    /// Ends every attempt and pod on a node.
    pub(super) fn lose_all_on(&mut self, node: NodeId, loss: Loss) {
        let loss = Loss { route: Some(Route::NodeLoss), node: Some(node), ..loss };
        self.lose_together(self.work.attempts_on(node), loss);
        self.runners.end_pods_on(node, &mut self.cluster, &mut self.cx);
    }

    /// Kills until what is left fits.
    pub(super) fn enforce_memory_limit(&mut self, node: NodeId) {
        if let Some(attempt) = self.work.over_its_request(node) {
            self.lose(attempt, Cause::Oom.into());
        }
        while let Some(victims) = self.work.out_of_memory(node, &self.cluster, &mut self.cx) {
            self.lose_together(victims, Cause::Oom.into());
        }
    }

    /// SIGTERM cancels a job at once: the agent does not drain.
    pub(super) fn stop_pod(&mut self, runner: RunnerId) {
        if let Some((attempt, loss)) = self.runners.job_at_sigterm(runner) {
            self.lose(attempt, loss);
        }
        self.runners.end_pod(runner, &mut self.cluster, &mut self.cx);
    }
}
