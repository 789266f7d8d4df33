//! How an attempt will end, if nothing cuts it short: after its course, by a fault, or at its timeout.

use super::course::Course;
use super::event::Event;
use super::{AttemptId, NodeId, World};
use crate::engine::{Id, Purpose};
use crate::scenario::spec::{self, Cause, Effect};
use crate::units::Span;

const SETUP: Purpose = Purpose::new("setup");
const ERROR: Purpose = Purpose::new("error");
const BUG: Purpose = Purpose::new("bug");
const FAILS_AFTER: Purpose = Purpose::new("fails after");

/// Kept apart from the attempts, so that plain ones pay nothing for it.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub(super) course: Course,
    /// The fault that keeps it from doing any work.
    pub(super) spoiled_by: Option<u16>,
    /// What it is lost to at its end; none if it succeeds.
    pub(super) fate: Option<Cause>,
}

impl Plan {
    /// Work that goes on for as long as the attempt does.
    const PLAIN: Self = Self { course: Course::unsaved(Span::ZERO, Span::FOREVER), spoiled_by: None, fate: None };
}

impl<'s> World<'s> {
    pub(super) fn plan_of(&self, id: AttemptId) -> Plan {
        if self.attempts[id].is_plain { Plan::PLAIN } else { self.plans[id.index()] }
    }

    fn spec_of(&self, id: AttemptId) -> &'s spec::Stage {
        self.stages[usize::from(self.tasks[self.attempts[id].task].stage)].spec
    }

    /// Plans an attempt that has just started, and has `work` to do in its node's time.
    pub(super) fn plan_attempt(&mut self, id: AttemptId, work: Span) {
        self.plans.resize(self.attempts.peak(), Plan::PLAIN);
        let (attempt, spec) = (&self.attempts[id], self.spec_of(id));
        let (task, node) = (&self.tasks[attempt.task], &self.nodes[attempt.node]);
        if !node.ailments.is_empty() {
            return self.spoil(id);
        }
        let setup = task.attempt_key().draw(SETUP, &spec.setup);
        let mut course = Course::unsaved(setup, work);
        if let Some(checkpoint) = &spec.checkpoint {
            course.prelude += if task.resumes { checkpoint.restore } else { Span::ZERO };
            course.piece = checkpoint.every.map_or(Span::FOREVER, |every| self.pools[node.pool()].time_for(every));
            course.save = checkpoint.save;
        }
        self.follow(id, course);
        if !spec.processes.is_empty() {
            self.expect_processes(id, setup);
        }
    }

    fn follow(&mut self, id: AttemptId, course: Course) {
        let (task, spec, length) = (&self.tasks[self.attempts[id].task], self.spec_of(id), course.length());
        let fails = task.key.happens(BUG, spec.bug_chance) || task.attempt_key().happens(ERROR, spec.error_chance);
        self.watchdog.allow_for(length);
        self.end_after(id, length, Plan { course, spoiled_by: None, fate: fails.then_some(Cause::Error) });
    }

    /// An attempt on a faulty node does no work: it fails when the soonest fault says, or hangs.
    fn spoil(&mut self, id: AttemptId) {
        let attempt = &self.attempts[id];
        let key = self.tasks[attempt.task].attempt_key();
        let ends = self.nodes[attempt.node].ailments.iter().map(|ailment| {
            let fault = usize::from(ailment.fault);
            match &self.scenario.faults[fault].effect {
                Effect::FailTasks { after } => {
                    (self.faults[fault].key.and(key).draw(FAILS_AFTER, after), ailment.fault)
                }
                _ => (Span::FOREVER, ailment.fault),
            }
        });
        let (length, fault) = ends.min().expect("the node ails");
        self.end_after(id, length, Plan { spoiled_by: Some(fault), fate: Some(Cause::NodeFault), ..Plan::PLAIN });
    }

    fn end_after(&mut self, id: AttemptId, length: Span, plan: Plan) {
        let (length, fate) = match self.spec_of(id).timeout {
            Some(timeout) if timeout < length => (timeout, Some(Cause::Timeout)),
            _ => (length, plan.fate),
        };
        self.plans[id.index()] = Plan { fate, ..plan };
        self.attempts[id].ends = self.schedule(self.attempts[id].started + length, Event::AttemptEnds(id));
    }

    pub(super) fn save_on_notice(&mut self, node: NodeId) {
        for id in self.attempts_on(node) {
            let Plan { mut course, spoiled_by, .. } = self.plan_of(id);
            let saves = self.spec_of(id).checkpoint.is_some_and(|checkpoint| checkpoint.on_notice);
            if saves && spoiled_by.is_none() && course.save_now(self.age_of(id)) {
                self.follow(id, course);
            }
        }
    }
}
