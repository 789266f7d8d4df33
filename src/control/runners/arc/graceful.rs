//! How version 0.22 keeps runners: it asks the service to drop a runner, and lets the service decide.

use super::replicas::RunnerAutoscaler;
use super::session::Session;
use super::{Backoff, Keeper};
use crate::control::{Command, Listing};
use crate::scenario::spec::ArcSettings;
use crate::units::{Instant, Span};

const ID_POLL: Span = Span::from_secs(10);
const DISMISS_AGAIN_AFTER: Span = Span::MINUTE;
/// Under webhooks, how long a finished runner goes unreplaced if no new job is heard of.
const REPLACE_AFTER: Span = Span::from_secs(10 * 60);

/// A runner is one pod, which is never restarted.
struct Runner {
    number: u32,
    is_running: bool,
    has_id: bool,
    /// Once it is marked to go: when to ask the service.
    dismiss_at: Option<Instant>,
}

pub(super) struct GracefulKeeper {
    /// The service's list comes through a cache that lasts this long.
    cache: Span,
    /// Oldest first.
    runners: Vec<Runner>,
    changed: Vec<u32>,
    next_listing: Instant,
    /// When a runner was last made, and how many reservations there had been by then.
    last_made: (Instant, u64),
    next_pass: Instant,
    backoff: Backoff,
}

impl GracefulKeeper {
    pub(super) fn new(settings: &ArcSettings) -> Self {
        Self {
            cache: settings.cache,
            runners: Vec::new(),
            changed: Vec::new(),
            next_listing: Instant::ZERO,
            last_made: (Instant::ZERO, 0),
            next_pass: Instant::NEVER,
            backoff: Backoff::default(),
        }
    }

    fn plan_pass(&mut self, at: Instant) {
        self.next_pass = self.next_pass.min(at);
    }

    fn take_stock(&mut self, session: &Session<'_, '_>) {
        for number in self.changed.drain(..) {
            let Some(index) = self.runners.iter().position(|runner| runner.number == number) else { continue };
            match session.pod(number).filter(|pod| !pod.is_terminating) {
                Some(pod) => self.runners[index].is_running = pod.is_running,
                None => _ = self.runners.remove(index),
            }
        }
    }

    /// Says if the calls succeeded; so do the next two.
    fn learn_ids(&mut self, session: &mut Session<'_, '_>) -> bool {
        if self.runners.iter().all(|runner| runner.has_id) {
            return true;
        }
        if session.now >= self.next_listing {
            if !session.list_runners(1) {
                return false;
            }
            self.next_listing = session.now + self.cache.max(ID_POLL);
            self.runners
                .iter_mut()
                .for_each(|it| it.has_id = it.has_id || session.listing(it.number) != Listing::Absent);
        }
        self.plan_pass(self.next_listing);
        true
    }

    fn scale(&mut self, autoscaler: &RunnerAutoscaler<'_>, session: &mut Session<'_, '_>) -> bool {
        let (now, desired) = (session.now, autoscaler.desired() as usize);
        let unmarked = || self.runners.iter().filter(|runner| runner.dismiss_at.is_none());
        let (alive, running) = (unmarked().count(), unmarked().filter(|runner| runner.is_running).count());
        if alive > desired && running >= desired {
            // The newest that are running are kept, whichever are busy.
            let mut to_keep = desired;
            for runner in self.runners.iter_mut().rev().filter(|runner| runner.dismiss_at.is_none()) {
                if runner.is_running && to_keep > 0 { to_keep -= 1 } else { runner.dismiss_at = Some(now) }
            }
        }
        if alive >= desired {
            return true;
        }
        let (made_at, reservations) = self.last_made;
        let heard_nothing = reservations > 0 && reservations == autoscaler.reservations_made;
        if session.spec.single_use && heard_nothing && now < made_at + REPLACE_AFTER {
            self.plan_pass(made_at + REPLACE_AFTER);
            return true;
        }
        let unused: Vec<u32> = (0..).filter(|number| session.pod(*number).is_none()).take(desired - alive).collect();
        for number in unused {
            if !session.start_pod(number, true) {
                return false;
            }
            self.runners.push(Runner { number, is_running: false, has_id: false, dismiss_at: None });
        }
        self.last_made = (now, autoscaler.reservations_made);
        true
    }

    /// A single-use runner that the service will not drop is left to finish its job.
    fn dismiss_marked(&mut self, autoscaler: &RunnerAutoscaler<'_>, session: &mut Session<'_, '_>) -> bool {
        let now = session.now;
        for runner in self.runners.iter_mut().filter(|runner| runner.has_id) {
            let Some(at) = &mut runner.dismiss_at else { continue };
            if *at <= now {
                if !session.call(1) {
                    return false;
                }
                let saw = || format!("{}, so it wanted only {}", autoscaler.grounds(), autoscaler.desired());
                session.order(Command::Dismiss(session.runner(runner.number)), autoscaler.age(now), saw);
                *at = if session.spec.single_use { Instant::NEVER } else { now + DISMISS_AGAIN_AFTER };
            }
            self.next_pass = self.next_pass.min(*at);
        }
        true
    }
}

impl Keeper for GracefulKeeper {
    fn next_pass(&self) -> Instant {
        self.next_pass
    }

    fn wake(&mut self, now: Instant, runner: Option<u32>) {
        self.changed.extend(runner);
        self.next_pass = now;
    }

    fn pass(&mut self, autoscaler: &RunnerAutoscaler<'_>, session: &mut Session<'_, '_>) {
        self.next_pass = Instant::NEVER;
        self.take_stock(session);
        let succeeded =
            self.learn_ids(session) & self.scale(autoscaler, session) & self.dismiss_marked(autoscaler, session);
        let retry = self.backoff.retry_at(session.now, succeeded);
        self.plan_pass(retry);
    }
}
