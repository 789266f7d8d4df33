//! Stops a replication that would never end, or would not fit in memory.

use super::World;
use super::event::{Event, Phase};
use crate::engine::EventQueue;
use crate::limits;
use crate::units::{Instant, Span};

const STEPS_BETWEEN_WARMINGS: u64 = 1 << 7;
const STEPS_BETWEEN_CHECKS: u64 = 1 << 14;
/// Each task and node adds this much to the limits on events and on losses.
const ALLOWANCE_EACH: u64 = 16;

/// Why a replication was cut short.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    StandsStill,
    OnlyLosses,
    Stalled,
    TooManyTasks,
    OutOfTime,
}

#[derive(Default)]
pub(crate) struct Watchdog {
    pub(crate) stopped: Option<Stop>,
    steps: u64,
    /// The start of the present second, and the steps before it.
    second: (Instant, u64),
    /// When a task last ended, or became the only one.
    pub(crate) progressed: Instant,
    pub(super) losses_since_progress: u64,
    pub(super) longest_task: Span,
    events_after_purge: usize,
}

impl Watchdog {
    #[inline]
    pub(super) fn note_progress(&mut self, now: Instant) {
        (self.progressed, self.losses_since_progress) = (now, 0);
    }

    #[inline]
    pub(super) fn allow_for(&mut self, task_length: Span) {
        if task_length > self.longest_task {
            std::hint::cold_path();
            self.longest_task = task_length;
        }
    }
}

impl World<'_> {
    pub(super) fn stop(&mut self, reason: Stop) {
        self.watchdog.stopped.get_or_insert(reason);
        // Not even the attempts that end now may go on, for they may be what stands still.
        self.events = EventQueue::new();
        self.pause_after(Phase::Ends);
    }

    /// Counts the events so far, so that a controller can tell that nothing has happened.
    pub(crate) fn steps(&self) -> u64 {
        self.watchdog.steps
    }

    #[inline(always)]
    pub(super) fn count_step(&mut self) {
        self.watchdog.steps += 1;
        if self.watchdog.steps.is_multiple_of(STEPS_BETWEEN_WARMINGS) {
            self.keep_house();
        }
    }

    #[inline(never)]
    fn keep_house(&mut self) {
        self.warm_caches(STEPS_BETWEEN_WARMINGS as usize);
        if self.watchdog.steps.is_multiple_of(STEPS_BETWEEN_CHECKS) {
            self.check_pace();
            self.purge_events();
        }
    }

    #[cold]
    fn check_pace(&mut self) {
        let size = 2 * self.tasks.peak() + self.nodes.peak();
        let allowance = ALLOWANCE_EACH * (size as u64 + self.open_tasks);
        let Watchdog { steps, second: (since, steps_before), losses_since_progress, .. } = self.watchdog;
        if self.now - since >= Span::SECOND {
            self.watchdog.second = (self.now, steps);
        } else if steps - steps_before > limits::EVENTS_A_SECOND + allowance {
            self.stop(Stop::StandsStill);
        }
        if losses_since_progress > limits::LOSSES_IN_A_ROW + allowance {
            self.stop(Stop::OnlyLosses);
        }
    }

    /// Cancelled events wait for their time, which for a node's lifetime can be years away.
    #[cold]
    fn purge_events(&mut self) {
        if self.events.len() > 2 * self.watchdog.events_after_purge + 10_000 {
            let mut events = std::mem::replace(&mut self.events, EventQueue::new());
            events.retain(|due| due.moment.instant() <= self.last_instant && self.is_wanted(due.event, due.ticket));
            self.watchdog.events_after_purge = events.len();
            self.events = events;
        }
    }

    pub(super) fn start_watchdog(&mut self) {
        if self.scenario.horizon.is_none() {
            self.check_for_stall();
        }
    }

    pub(super) fn check_for_stall(&mut self) {
        let since = if self.tasks.len() == 0 { self.now } else { self.watchdog.progressed };
        let patience_ends = since + self.watchdog.longest_task + Span::DAY * limits::STALL_DAYS;
        if self.now >= patience_ends {
            self.stop(Stop::Stalled);
        } else {
            self.schedule(patience_ends, Event::Watchdog);
        }
    }
}
