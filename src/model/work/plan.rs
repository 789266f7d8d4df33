//! How an attempt will end, if nothing cuts it short: when its work is done, by a fault, or at its timeout.

use super::Work;
use super::timeline::Timeline;
use crate::engine::Purpose;
use crate::model::context::Context;
use crate::model::event::Event;
use crate::model::faults::Faults;
use crate::model::{AttemptId, NodeId};
use crate::scenario::spec::{self, Cause};
use crate::units::Span;

const SETUP: Purpose = Purpose::new("setup");
const ERROR: Purpose = Purpose::new("error");
const BUG: Purpose = Purpose::new("bug");

/// Kept apart from the attempts, so that plain ones pay nothing for it.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub(super) timeline: Timeline,
    /// The fault that keeps it from doing any work.
    pub(super) spoiled_by: Option<u16>,
    /// What it is lost to at its end; none if it succeeds.
    pub(super) ends_in: Option<Cause>,
    pub(super) has_started: bool,
}

impl Plan {
    /// Work that goes on for as long as the attempt does.
    pub(super) const PLAIN: Self = Self {
        timeline: Timeline::unsaved(Span::ZERO, Span::FOREVER),
        spoiled_by: None,
        ends_in: None,
        has_started: true,
    };

    /// It is placed, and waits to start.
    pub(super) const DISPATCHED: Self = Self { has_started: false, ..Self::PLAIN };
}

impl<'s> Work<'s> {
    pub(super) fn spec_of(&self, id: AttemptId) -> &'s spec::Stage {
        self.stages[self.tasks[self.attempts[id].task].stage.index()].spec
    }

    /// Plans an attempt that has just started.
    pub(super) fn plan_attempt(&mut self, id: AttemptId, faults: &Faults, cx: &mut Context) {
        let spec = self.spec_of(id);
        let allocation = self.attempts[id].allocation;
        let task = &self.tasks[self.attempts[id].task];
        if let Some((length, fault)) = faults.spoils(allocation.node(), task.attempt_key()) {
            let plan = Plan { spoiled_by: Some(fault), ends_in: Some(Cause::NodeFault), ..Plan::PLAIN };
            return self.end_after(id, length, plan, cx);
        }
        let pool = &self.scenario.pools[allocation.pool()];
        let setup = task.attempt_key().draw(SETUP, &spec.setup);
        let mut timeline = Timeline::unsaved(setup, pool.time_for(task.work));
        if let Some(checkpoint) = &spec.checkpoint {
            timeline.prelude += if task.resumes { checkpoint.restore } else { Span::ZERO };
            timeline.piece = checkpoint.every.map_or(Span::FOREVER, |every| pool.time_for(every));
            timeline.save = checkpoint.save;
        }
        self.follow(id, timeline, cx);
        // On a node with no limit, what is used does not matter.
        if !spec.processes.is_empty() && pool.room().memory_limit().is_some() {
            self.processes.expect(id, cx.schedule_in(setup, Event::ProcessesStart(id)));
        }
    }

    fn follow(&mut self, id: AttemptId, timeline: Timeline, cx: &mut Context) {
        let spec = self.spec_of(id);
        let task = &self.tasks[self.attempts[id].task];
        let fails = task.key.happens(BUG, spec.bug_chance) || task.attempt_key().happens(ERROR, spec.error_chance);
        let length = timeline.length();
        self.progress.allow_for(length);
        self.end_after(id, length, Plan { timeline, ends_in: fails.then_some(Cause::Error), ..Plan::PLAIN }, cx);
    }

    fn end_after(&mut self, id: AttemptId, length: Span, plan: Plan, cx: &mut Context) {
        let (length, ends_in) = match self.spec_of(id).timeout {
            Some(timeout) if timeout < length => (timeout, Some(Cause::Timeout)),
            _ => (length, plan.ends_in),
        };
        let ends = cx.schedule(self.attempts[id].started + length, Event::AttemptEnds(id));
        self.attempts.set_plan(id, Plan { ends_in, ..plan }, ends);
    }

    /// The node has been warned of its preemption.
    pub(crate) fn save_on_notice(&mut self, node: NodeId, cx: &mut Context) {
        for id in self.attempts_on(node) {
            let Plan { mut timeline, spoiled_by, .. } = *self.attempts.plan(id);
            let saves = self.spec_of(id).checkpoint.is_some_and(|checkpoint| checkpoint.on_notice);
            if saves && spoiled_by.is_none() && timeline.save_now(cx.now() - self.started(id)) {
                self.follow(id, timeline, cx);
            }
        }
    }
}
