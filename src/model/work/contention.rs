//! Attempts that slow each other down.
//! Those of a workload share a clock, so that no end moves when its pace changes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Work;
use crate::engine::{Id, Ticket, grown_to};
use crate::model::AttemptId;
use crate::model::context::Context;
use crate::model::event::Event;
use crate::scenario::spec::Cause;
use crate::units::{Instant, Span};

/// A reading of the shared clock, by its bits, which order as the reading does;
/// and then the order of planning.
type ContentionTurn = (u64, u64);

#[derive(Clone, Copy, Default)]
struct Contender {
    /// On the shared clock.
    started: f64,
    ends: Option<ContentionTurn>,
    /// What it is lost to then.
    ends_in: Option<Cause>,
}

/// One workload's.
pub(super) struct Contention {
    workload: u32,
    strength: f64,
    running: u32,
    /// The microseconds of work that an attempt running from time 0 would have done by `read_at`.
    clock: f64,
    read_at: Instant,
    /// By attempt.
    members: Vec<Contender>,
    /// An end that no longer stands stays here, but never at the top.
    ends: BinaryHeap<Reverse<(ContentionTurn, AttemptId)>>,
    planned: u64,
    first_end: Ticket,
}

impl Contention {
    pub(super) fn new(workload: usize, strength: f64) -> Self {
        Self {
            workload: workload as u32,
            strength,
            running: 0,
            clock: 0.0,
            read_at: Instant::ZERO,
            members: Vec::new(),
            ends: BinaryHeap::new(),
            planned: 0,
            first_end: Ticket::NONE,
        }
    }

    /// How many times longer work takes now.
    pub(super) fn slowdown(&self) -> f64 {
        1.0 + self.strength * f64::from(self.running)
    }

    fn reading(&self, now: Instant) -> f64 {
        self.clock + (now - self.read_at).micros_f64() / self.slowdown()
    }

    fn change_running(&mut self, change: i32, now: Instant) {
        self.clock = self.reading(now);
        self.read_at = now;
        self.running = self.running.strict_add_signed(change);
    }

    fn schedule_first_end(&mut self, cx: &mut Context) {
        let stands = |Reverse((turn, attempt)): &Reverse<(ContentionTurn, AttemptId)>| {
            self.members[attempt.index()].ends == Some(*turn)
        };
        while self.ends.peek().is_some_and(|first| !stands(first)) {
            self.ends.pop();
        }
        if self.ends.len() > 2 * self.members.len() {
            self.ends.retain(stands);
        }
        self.first_end = self.ends.peek().map_or(Ticket::NONE, |Reverse(((end, _), _))| {
            let left = (f64::from_bits(*end) - self.reading(cx.now())).max(0.0);
            cx.schedule_in(
                Span::from_micros_f64(left * self.slowdown()),
                Event::ContendedEnd(self.workload),
            )
        });
    }

    /// The caller then gives it an end.
    pub(super) fn join(&mut self, attempt: AttemptId, now: Instant) {
        self.change_running(1, now);
        *grown_to(&mut self.members, attempt.index()) =
            Contender { started: self.clock, ends: None, ends_in: None };
    }

    pub(super) fn leave(&mut self, attempt: AttemptId, cx: &mut Context) {
        self.members[attempt.index()].ends = None;
        self.change_running(-1, cx.now());
        self.schedule_first_end(cx);
    }

    /// The attempt ends once it has done `length` in all.
    pub(super) fn end_after(
        &mut self,
        attempt: AttemptId,
        length: Span,
        ends_in: Option<Cause>,
        cx: &mut Context,
    ) {
        self.planned += 1;
        let member = &mut self.members[attempt.index()];
        let turn =
            *member.ends.insert(((member.started + length.micros_f64()).to_bits(), self.planned));
        member.ends_in = ends_in;
        self.ends.push(Reverse((turn, attempt)));
        self.schedule_first_end(cx);
    }

    /// How long the attempt would have taken to get this far with no contention.
    pub(super) fn progress_of(&self, attempt: AttemptId, now: Instant) -> Span {
        Span::from_micros_f64(self.reading(now) - self.members[attempt.index()].started)
    }
}

impl Work<'_> {
    pub(crate) fn contention_awaits(&self, workload: usize, ticket: Ticket) -> bool {
        self.sources[workload]
            .contention
            .as_ref()
            .is_some_and(|contention| contention.first_end == ticket)
    }

    /// The attempt of a contended workload that has now run its course.
    pub(crate) fn first_contended_end(&mut self, workload: usize) -> Option<AttemptId> {
        let contention = self.sources[workload].contention.as_ref()?;
        let Reverse((_, attempt)) = *contention.ends.peek()?;
        self.attempts.set_ending(attempt, contention.members[attempt.index()].ends_in);
        Some(attempt)
    }

    pub(super) fn contention_of(&mut self, attempt: AttemptId) -> Option<&mut Contention> {
        let workload = self.workload_of(self.attempts[attempt].task);
        self.sources[workload].contention.as_deref_mut()
    }

    /// How far along its timeline an attempt is.
    pub(super) fn elapsed(&self, id: AttemptId, now: Instant) -> Span {
        let plan = self.attempts.plan(id);
        if !plan.is_contended {
            return now - self.attempts[id].started;
        }
        let contention = self.sources[self.workload_of(self.attempts[id].task)].contention.as_ref();
        contention
            .map_or(Span::ZERO, |contention| contention.progress_of(id, now))
            .min(plan.timeline.length())
    }
}
