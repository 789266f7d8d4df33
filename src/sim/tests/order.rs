//! What the record must show of any scheduler:
//! no task waits while there is room, and none jumps the queue.
//!
//! Only tasks whose waits follow from the record are judged:
//! not those that are held back, delayed, moved or resized.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::invariants::{Checked, Verdict, require};
use super::offerings::Stay;
use crate::scenario::spec::{Destination, Nodes, Order, Policy, Pool, Sharing, Workload};
use crate::sim::record::{AttemptOutcome, NodeName, NodeState};
use crate::units::{Dist, Instant, Resources, Span};

/// A time that a task spent in the queue before an attempt.
#[derive(Clone, Copy, Debug)]
struct Wait<'a> {
    attempt: usize,
    from: Instant,
    to: Instant,
    size: Resources,
    pools: &'a [usize],
    /// Lower goes first.
    turn: (Reverse<i32>, Instant),
}

impl Checked<'_> {
    fn waits(&self) -> Vec<Wait<'_>> {
        let mut free_from: Vec<_> = self.record.tasks.iter().map(|task| task.ready).collect();
        let mut waits = Vec::new();
        for (index, attempt) in self.record.attempts.iter().enumerate() {
            let task = &self.record.tasks[attempt.task];
            let workload = &self.scenario.workloads[self.record.workflows[task.workflow].workload];
            let stage = &workload.stages[task.stage];
            let failure = &stage.failure;
            let is_plain = workload.max_parallel.is_none()
                && failure.fallback.is_none()
                && stage.nodes == Nodes::ONE
                && workload.trace().is_none_or(|trace| trace.order == Order::Submitted)
                && (attempt.number == 1
                    || !failure.avoid_node && failure.delay == Dist::Fixed(Span::ZERO));
            if let (Some(from), Some(ready)) =
                (free_from[attempt.task].replace(attempt.end), task.ready)
                && let Destination::Pools(pools) = &stage.destination
                && is_plain
            {
                let turn = (Reverse(workload.priority), ready);
                waits.push(Wait {
                    attempt: index,
                    from,
                    to: attempt.placed,
                    size: attempt.size,
                    pools,
                    turn,
                });
            }
        }
        waits
    }

    /// The room of each ready node at each instant that changes any, once all has happened at that
    /// instant.
    fn free_room(&self) -> BTreeMap<Instant, Vec<(NodeName, Resources)>> {
        let tenancies: Vec<_> = self.tenancies().collect();
        let changes = self.record.node_changes.iter().map(|change| change.at);
        let arrivals = self.record.tasks.iter().filter_map(|task| task.ready);
        let instants = changes.chain(arrivals).chain(tenancies.iter().map(|tenancy| tenancy.2));
        let room_at = |at: Instant| {
            let is_ready = |life: &[Stay]| {
                life.iter().any(|stay| {
                    (stay.from..stay.to).contains(&at) && stay.state == NodeState::Ready
                })
            };
            let ready = self.lives.iter().filter(|(_, life)| is_ready(life));
            let room_of = |node: NodeName| {
                let held = tenancies.iter().filter(|it| it.0 == node && (it.1..it.2).contains(&at));
                let is_for_one =
                    self.scenario.pools[node.pool].provisioning == Some(Sharing::OneAtATime);
                let less = |room, tenancy: &(_, _, _, Resources)| {
                    if is_for_one { Resources::NONE } else { room - tenancy.3 }
                };
                held.fold(self.offering_at(node, at).room, less)
            };
            ready.map(|(node, _)| (*node, room_of(*node))).collect()
        };
        instants.map(|at| (at, room_at(at))).collect()
    }

    pub(super) fn a_task_that_fits_is_not_left_waiting(&self) -> Verdict {
        if self.scenario.scheduler.policy != Policy::FirstFit {
            return Ok(());
        }
        let free_room = self.free_room();
        for wait in self.waits() {
            for (at, nodes) in free_room.range(wait.from..wait.to) {
                let host = nodes
                    .iter()
                    .find(|(node, room)| wait.pools.contains(&node.pool) && room.holds(wait.size));
                require!(
                    host.is_none(),
                    "{wait:?} is left waiting at {at}, though {host:?} has room"
                );
            }
        }
        Ok(())
    }

    /// Only where estimates can hold, the pool does not change, and no task can come to stand
    /// before the head.
    fn the_head_starts_by_its_shadow(&self) -> Verdict {
        let workloads = &self.scenario.workloads;
        let keeps_its_place = |it: &Workload| {
            let falls_back = it.stages.iter().any(|stage| stage.failure.fallback.is_some());
            let is_reordered = it.trace().is_some_and(|trace| trace.order == Order::Recorded);
            it.priority == workloads[0].priority
                && it.contention == 0.0
                && !falls_back
                && !is_reordered
        };
        let is_lost = |outcome| matches!(outcome, AttemptOutcome::Lost(_));
        let is_steady = workloads.iter().all(keeps_its_place)
            && self.scenario.faults.is_empty()
            && self.record.pods.is_empty()
            && !self.scenario.pools.iter().any(Pool::delays_starts)
            && !self.record.attempts.iter().any(|attempt| is_lost(attempt.outcome));
        for reservation in
            self.record.reservations.iter().filter(|it| is_steady && it.until < self.record.end)
        {
            let meanwhile = reservation.at..=reservation.until;
            let has_changed = self
                .record
                .node_changes
                .iter()
                .any(|it| meanwhile.contains(&it.at) && it.at > Instant::ZERO);
            let placed = self
                .record
                .attempts
                .iter()
                .find(|it| it.task == reservation.task)
                .map(|it| it.placed);
            require!(
                has_changed || placed.is_some_and(|at| at <= reservation.until),
                "{reservation:?} is not kept"
            );
        }
        Ok(())
    }

    /// A task holds all of its nodes, each once, and all in one pool.
    pub(super) fn spanning_tasks_hold_whole_sets(&self) -> Verdict {
        for attempt in &self.record.attempts {
            let task = &self.record.tasks[attempt.task];
            let stage = &self.scenario.workloads[self.record.workflows[task.workflow].workload]
                .stages[task.stage];
            let nodes: BTreeSet<NodeName> = attempt.shares().map(|(node, _)| node).collect();
            let is_whole = match &stage.nodes {
                Nodes::Each(Dist::Fixed(count)) => nodes.len() == *count as usize,
                _ => nodes.len() == attempt.shares().count(),
            };
            let is_in_one_pool = nodes.iter().all(|node| node.pool == attempt.node.pool);
            let is_lost_on_its_own = attempt.lost_on.is_none_or(|node| nodes.contains(&node));
            require!(
                is_whole && is_in_one_pool && is_lost_on_its_own,
                "{attempt:?} has the wrong nodes"
            );
        }
        Ok(())
    }

    /// A task may pass only one that would not have fitted in its place;
    /// in strict order, none for the same pools.
    pub(super) fn tasks_start_in_order(&self) -> Verdict {
        if self.scenario.scheduler.policy == Policy::Backfill {
            return self.the_head_starts_by_its_shadow();
        }
        let waits = self.waits();
        for started in &waits {
            let pool = self.record.attempts[started.attempt].node.pool;
            // A node that was launched for a task takes it out of turn.
            if self.scenario.pools[pool]
                .provisioning
                .is_some_and(|sharing| sharing != Sharing::AsManyAsFit)
            {
                continue;
            }
            let is_passed = |other: &&Wait| {
                other.turn < started.turn
                    && other.from < started.to
                    && other.attempt > started.attempt
            };
            for passed in
                waits.iter().filter(is_passed).filter(|passed| passed.pools.contains(&pool))
            {
                let is_blocking = self.scenario.scheduler.policy == Policy::Fifo
                    && self.scenario.pools[pool].holds(passed.size);
                require!(
                    !started.size.holds(passed.size) && !is_blocking,
                    "{started:?} starts out of order, before {passed:?}"
                );
            }
        }
        Ok(())
    }
}
