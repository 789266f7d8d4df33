//! How versions from 0.22 keep runners:
//! they ask the service to drop a runner, and let the service decide.

use std::collections::{BTreeMap, BTreeSet};

use super::replicas::RunnerAutoscaler;
use super::session::Session;
use super::{Reconciler, RetryDelay};
use crate::control::{Command, ListingView, Restraint};
use crate::scenario::spec::ArcSettings;
use crate::units::{Instant, Span};

const ID_POLL: Span = Span::from_secs(10);
const DISMISS_AGAIN_AFTER: Span = Span::MINUTE;

/// A runner is one pod, which is never restarted. Runners sort from the oldest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct GracefulRunner {
    serial: u64,
    number: u32,
}

pub(super) struct GracefulStop {
    /// The service's list comes through a cache that lasts this long.
    cache: Span,
    /// By number, each runner that has not been seen to go.
    runners: Vec<Option<GracefulRunner>>,
    made: u64,
    /// The numbers among those that have no pod, and those whose pod has changed.
    unused: BTreeSet<u32>,
    changed: Vec<u32>,
    /// Each runner is in one of these three.
    /// A marked one is to go, and has the time at which to ask the service.
    starting: BTreeSet<GracefulRunner>,
    running: BTreeSet<GracefulRunner>,
    marked: BTreeMap<GracefulRunner, Instant>,
    /// The runners that the list has not shown yet, and those of them that it could, since their
    /// agent has started.
    without_id: BTreeSet<GracefulRunner>,
    registering: BTreeSet<GracefulRunner>,
    /// Of the marked runners that have an id: those to ask about now, and those to ask about later.
    due: BTreeSet<GracefulRunner>,
    deferred: BTreeSet<(Instant, GracefulRunner)>,
    next_listing: Instant,
    /// When a runner was last made, and how many reservations there had been by then.
    last_made: (Instant, u64),
    next_pass: Instant,
    backoff: RetryDelay,
}

impl GracefulStop {
    pub(super) fn new(settings: &ArcSettings) -> Self {
        Self {
            cache: settings.cache,
            runners: Vec::new(),
            made: 0,
            unused: BTreeSet::new(),
            changed: Vec::new(),
            starting: BTreeSet::new(),
            running: BTreeSet::new(),
            marked: BTreeMap::new(),
            without_id: BTreeSet::new(),
            registering: BTreeSet::new(),
            due: BTreeSet::new(),
            deferred: BTreeSet::new(),
            next_listing: Instant::ZERO,
            last_made: (Instant::ZERO, 0),
            next_pass: Instant::NEVER,
            backoff: RetryDelay::default(),
        }
    }

    fn plan_pass(&mut self, at: Instant) {
        self.next_pass = self.next_pass.min(at);
    }

    fn take_stock(&mut self, session: &Session<'_, '_>) {
        while let Some(number) = self.changed.pop() {
            let pod = session.pod(number);
            if pod.is_none() {
                self.unused.insert(number);
            }
            let Some(runner) = self.runners[number as usize] else { continue };
            match pod.filter(|pod| !pod.is_terminating) {
                Some(pod) if pod.is_running => self.note_start(runner),
                Some(_) => {}
                None => self.forget(runner),
            }
        }
    }

    fn note_start(&mut self, runner: GracefulRunner) {
        if self.starting.remove(&runner) {
            self.running.insert(runner);
        }
        if self.without_id.contains(&runner) {
            self.registering.insert(runner);
        }
    }

    fn forget(&mut self, runner: GracefulRunner) {
        self.runners[runner.number as usize] = None;
        self.without_id.remove(&runner);
        self.registering.remove(&runner);
        if let Some(at) = self.marked.remove(&runner) {
            self.due.remove(&runner);
            self.deferred.remove(&(at, runner));
        } else if !self.running.remove(&runner) {
            self.starting.remove(&runner);
        }
    }

    /// Says if the calls succeeded; so do `scale` and `dismiss_marked`.
    fn learn_ids(&mut self, session: &mut Session<'_, '_>) -> bool {
        if self.without_id.is_empty() {
            return true;
        }
        if session.now >= self.next_listing {
            if !session.list_runners(1) {
                return false;
            }
            self.next_listing = session.now + self.cache.max(ID_POLL);
            for runner in self
                .registering
                .extract_if(.., |runner| session.listing(runner.number) != ListingView::Absent)
            {
                self.without_id.remove(&runner);
                if self.marked.contains_key(&runner) {
                    self.due.insert(runner);
                }
            }
        }
        self.plan_pass(self.next_listing);
        true
    }

    fn scale(&mut self, autoscaler: &RunnerAutoscaler<'_>, session: &mut Session<'_, '_>) -> bool {
        let now = session.now;
        let desired = autoscaler.desired() as usize;
        let alive = self.starting.len() + self.running.len();
        session.explain_shortfall(Restraint::Unaware);
        if alive > desired && self.running.len() >= desired {
            self.mark_all_but(desired, now);
        }
        if alive >= desired {
            return true;
        }
        let (made_at, reservations) = self.last_made;
        let heard_nothing = reservations > 0 && reservations == autoscaler.reservations_made;
        if session.spec.single_use && heard_nothing && now < made_at + ArcSettings::REPLACE_AFTER {
            session.explain_shortfall(Restraint::NotReplaced);
            self.plan_pass(made_at + ArcSettings::REPLACE_AFTER);
            return true;
        }
        if !(alive..desired).all(|_| self.make_runner(session)) {
            session.explain_shortfall(Restraint::Budget);
            return false;
        }
        self.last_made = (now, autoscaler.reservations_made);
        true
    }

    /// The newest that are running are kept, whichever are busy.
    fn mark_all_but(&mut self, kept: usize, now: Instant) {
        let surplus = self.running.len() - kept;
        let oldest = std::iter::from_fn(|| self.running.pop_first()).take(surplus);
        for runner in oldest.chain(std::mem::take(&mut self.starting)) {
            self.marked.insert(runner, now);
            if !self.without_id.contains(&runner) {
                self.due.insert(runner);
            }
        }
    }

    /// Says if its pod could be ordered.
    fn make_runner(&mut self, session: &mut Session<'_, '_>) -> bool {
        let number = self.unused.first().copied().unwrap_or(self.runners.len() as u32);
        if !session.start_pod(number, true) {
            return false;
        }
        self.made += 1;
        let runner = GracefulRunner { serial: self.made, number };
        match self.unused.pop_first() {
            Some(_) => self.runners[number as usize] = Some(runner),
            None => self.runners.push(Some(runner)),
        }
        self.starting.insert(runner);
        self.without_id.insert(runner);
        true
    }

    /// A single-use runner that the service will not drop is left to finish its job.
    fn dismiss_marked(
        &mut self,
        autoscaler: &RunnerAutoscaler<'_>,
        session: &mut Session<'_, '_>,
    ) -> bool {
        let now = session.now;
        while let Some(&(_, runner)) = self.deferred.first().filter(|(at, _)| *at <= now) {
            self.deferred.pop_first();
            self.due.insert(runner);
        }
        while let Some(&runner) = self.due.first() {
            if !session.call(1) {
                // The pass ends here, before it comes to newer runners.
                let older = self.deferred.iter().find(|(_, other)| *other < runner);
                self.plan_pass(older.map_or(Instant::NEVER, |(at, _)| *at));
                return false;
            }
            self.due.pop_first();
            let saw =
                || format!("{}, so it wanted only {}", autoscaler.grounds(), autoscaler.desired());
            session.order(
                Command::Dismiss(session.runner(runner.number)),
                autoscaler.age(now),
                saw,
            );
            if !session.spec.single_use {
                self.marked.insert(runner, now + DISMISS_AGAIN_AFTER);
                self.deferred.insert((now + DISMISS_AGAIN_AFTER, runner));
            }
        }
        self.plan_pass(self.deferred.first().map_or(Instant::NEVER, |(at, _)| *at));
        true
    }
}

impl Reconciler for GracefulStop {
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
        let has_listed = self.learn_ids(session);
        let has_scaled = self.scale(autoscaler, session);
        let has_dismissed = self.dismiss_marked(autoscaler, session);
        let retry = self.backoff.retry_at(session.now, has_listed && has_scaled && has_dismissed);
        self.plan_pass(retry);
    }
}
