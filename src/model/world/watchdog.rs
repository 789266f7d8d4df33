//! Housekeeping between events.
//! It stops a replication that would never end, or would not fit in memory.

use super::World;
use crate::engine::{Due, EventQueue};
use crate::limits;
use crate::model::Stop;
use crate::model::event::Event;
use crate::units::{Instant, Span};

const STEPS_BETWEEN_PREFETCHES: u64 = 1 << 7;
const STEPS_BETWEEN_CHECKS: u64 = 1 << 14;
/// Each task and node adds this much to the limits on events and on losses.
const ALLOWANCE_EACH: u64 = 16;
/// With fewer events and less work than this, records stay in the processor's cache by themselves.
const FEW_EVENTS: usize = 8_192;
const LITTLE_WORK: u64 = 100_000;

#[derive(Default)]
pub(super) struct Watchdog {
    steps: u64,
    pods: u64,
    /// The start of the present second, and the steps before it.
    second: Instant,
    steps_before_second: u64,
    events_after_purge: usize,
    /// When a task was due to end and how many attempts were lost, when either last changed or an
    /// attempt ran; and the steps and pods before that.
    progress: (Instant, u64),
    effort_before_lull: u64,
}

impl World<'_> {
    /// Counts the events so far, so that a controller can tell that nothing has happened.
    pub(crate) fn steps(&self) -> u64 {
        self.watchdog.steps
    }

    #[inline]
    pub(super) fn count_step(&mut self) {
        self.watchdog.steps += 1;
        if self.watchdog.steps.is_multiple_of(STEPS_BETWEEN_PREFETCHES) {
            self.keep_house();
        }
    }

    #[inline(never)]
    fn keep_house(&mut self) {
        if self.cx.events().len() >= FEW_EVENTS || self.work.volume() >= LITTLE_WORK {
            self.prefetch();
        }
        if cfg!(debug_assertions) && self.watchdog.steps.is_power_of_two() {
            self.recount();
        }
        if self.watchdog.steps.is_multiple_of(STEPS_BETWEEN_CHECKS) {
            self.check_pace();
            self.purge_events();
        }
    }

    fn prefetch(&self) {
        let upcoming = self.cx.events().upcoming().take(STEPS_BETWEEN_PREFETCHES as usize * 3 / 4);
        let ending = upcoming
            .filter_map(|event| if let Event::AttemptEnds(id) = event { Some(id) } else { None });
        let nodes = self.work.prefetch(ending);
        std::hint::black_box(nodes.into_iter().map(|node| self.cluster.node(node).tenants()).max());
    }

    /// Panics unless every cached count agrees with what it counts.
    pub(super) fn recount(&self) {
        self.cluster.recount();
        self.runners.recount();
        self.work.recount(self.scheduler.queued_for(|_| true));
        for pool in 0..self.scenario.pools.len() {
            let billed = || self.cluster.members(pool).filter(|(_, node)| node.state().is_billed());
            let warned = billed().filter(|(_, node)| node.is_warned());
            let granted =
                self.market.offerings_of(pool).map(|offering| self.market.counts(offering));
            let granted =
                granted.fold([0, 0], |sum, counts| [sum[0] + counts[0], sum[1] + counts[1]]);
            assert_eq!(granted, [billed().count() as u32, warned.count() as u32]);
        }
    }

    fn allowance(&self) -> u64 {
        ALLOWANCE_EACH * (self.work.volume() + self.cluster.peak() as u64)
    }

    #[cold]
    fn check_pace(&mut self) {
        let allowance = self.allowance();
        let watchdog = &mut self.watchdog;
        if self.cx.now() - watchdog.second >= Span::SECOND {
            watchdog.second = self.cx.now();
            watchdog.steps_before_second = watchdog.steps;
        } else if watchdog.steps - watchdog.steps_before_second
            > limits::EVENTS_A_SECOND + allowance
        {
            self.cx.stop(Stop::StandsStill);
        }
        if self.work.losses_in_a_row() > limits::LOSSES_IN_A_ROW + allowance {
            self.cx.stop(Stop::OnlyLosses);
        }
        self.check_for_circles();
    }

    /// Pods that find no node come and go with no event.
    pub(super) fn count_pod(&mut self) {
        self.watchdog.pods += 1;
        if self.watchdog.pods.is_multiple_of(STEPS_BETWEEN_CHECKS) {
            self.check_for_circles();
        }
    }

    /// A large pool that orders nodes only to give them up again is too slow to wait out its stall.
    fn check_for_circles(&mut self) {
        let end_due = self.work.next_end_due(self.cx.now());
        let progress = (end_due, self.work.losses_in_a_row());
        let effort = self.watchdog.steps + self.watchdog.pods;
        if self.work.running() > 0 || progress != self.watchdog.progress {
            self.watchdog.progress = progress;
            self.watchdog.effort_before_lull = effort;
        }
        let in_vain = effort - self.watchdog.effort_before_lull;
        let is_long = self.scenario.horizon.is_none()
            && in_vain > limits::EVENTS_IN_VAIN + self.allowance()
            && self.cx.now() >= end_due + Span::DAY;
        let brings_relief = |due: &Due<Event>| {
            due.moment.instant() <= self.patience_ends()
                && due.event.comes_from_outside()
                && self.still_stands(due.event, due.ticket)
        };
        if is_long && !self.cx.events().iter().any(brings_relief) {
            self.cx.stop(Stop::GoesInCircles);
        }
    }

    /// Cancelled events wait for their time, which for a node's lifetime can be years away.
    #[cold]
    fn purge_events(&mut self) {
        if self.cx.events().len() > 2 * self.watchdog.events_after_purge + 10_000 {
            let mut events = self.cx.replace_events(EventQueue::new());
            events.retain(|due| {
                due.moment.instant() <= self.cx.last_instant()
                    && self.still_stands(due.event, due.ticket)
            });
            self.watchdog.events_after_purge = events.len();
            self.cx.replace_events(events);
        }
    }

    fn patience_ends(&self) -> Instant {
        self.work.next_end_due(self.cx.now()) + Span::DAY * limits::STALL_DAYS
    }

    pub(super) fn check_for_stall(&mut self) {
        let patience_ends = self.patience_ends();
        if self.cx.now() >= patience_ends {
            self.cx.stop(Stop::Stalled);
        } else {
            self.cx.schedule(patience_ends, Event::Watchdog);
        }
    }
}
