//! How versions 0.20 and 0.21 keep runners:
//! a runner outlives its pods, and is judged by the service's list.

use std::collections::BTreeMap;

use super::replicas::RunnerAutoscaler;
use super::session::Session;
use super::{Reconciler, RetryDelay};
use crate::control::{Command, Grounds, ListingView, PodView, Restraint};
use crate::engine::{Key, Purpose, grown_to};
use crate::scenario::spec::{ArcSettings, ArcVersion};
use crate::units::{Instant, Span};

const ORDER: Purpose = Purpose::new("order");
const RECHECK: Span = Span::MINUTE;
/// How long a pod, and a runner, may go without showing as online.
const POD_PATIENCE: Span = Span::from_secs(10 * 60);
const RUNNER_PATIENCE: Span = Span::from_secs(15 * 60);

struct ReplicaRunner {
    created: Instant,
    has_had_pod: bool,
    /// It was picked for scale-down, and its finalizer has yet to let it go.
    is_deleting: bool,
    unchecked_until: Instant,
    next_pass: Instant,
    backoff: RetryDelay,
}

pub(super) struct ReplicaSet {
    settings: ArcSettings,
    key: Key,
    /// By number, which in a stateful set is the ordinal.
    runners: Vec<Option<ReplicaRunner>>,
    count: u32,
    /// The runners whose passes were planned for each time. Some have been planned anew since.
    agenda: BTreeMap<Instant, Vec<u32>>,
    next_scaling: Instant,
    backoff: RetryDelay,
    resync: Span,
    next_resync: Instant,
}

impl ReplicaSet {
    pub(super) fn new(settings: &ArcSettings, resync: Span, key: Key) -> Self {
        Self {
            settings: *settings,
            key,
            runners: Vec::new(),
            count: 0,
            agenda: BTreeMap::new(),
            next_scaling: Instant::NEVER,
            backoff: RetryDelay::default(),
            resync,
            next_resync: Instant::at(resync),
        }
    }

    fn runner(&mut self, number: u32) -> Option<&mut ReplicaRunner> {
        self.runners.get_mut(number as usize)?.as_mut()
    }

    fn plan_pass(&mut self, number: u32, at: Instant) {
        if let Some(runner) = self.runner(number).filter(|runner| at < runner.next_pass) {
            runner.next_pass = at;
            self.agenda.entry(at).or_default().push(number);
        }
    }

    fn create(&mut self, number: u32, now: Instant) {
        let next_pass = Instant::NEVER;
        let backoff = RetryDelay::default();
        *grown_to(&mut self.runners, number as usize) = Some(ReplicaRunner {
            created: now,
            has_had_pod: false,
            is_deleting: false,
            unchecked_until: now,
            next_pass,
            backoff,
        });
        self.count += 1;
        self.plan_pass(number, now);
    }

    fn forget(&mut self, number: u32) {
        if self.runners[number as usize].take().is_some() {
            self.count -= 1;
        }
    }

    /// Makes the pass of a runner that was planned for `planned`, if that still stands.
    fn pass_over(
        &mut self,
        (planned, number): (Instant, u32),
        autoscaler: &RunnerAutoscaler<'_>,
        session: &mut Session<'_, '_>,
    ) {
        let Some(runner) = self.runner(number).filter(|it| it.next_pass == planned) else { return };
        runner.next_pass = Instant::NEVER;
        let succeeded = self.reconcile(number, autoscaler, session);
        if let Some(runner) = self.runner(number) {
            let retry = runner.backoff.retry_at(session.now, succeeded);
            self.plan_pass(number, retry);
        }
    }

    /// Says if the pass succeeded.
    fn scale(&mut self, desired: u32, session: &mut Session<'_, '_>) -> bool {
        let mut number = 0;
        while self.count < desired {
            if self.runner(number).is_none() && session.pod(number).is_none() {
                self.create(number, session.now);
            }
            number += 1;
        }
        if self.count == desired {
            return true;
        }
        // It reads the whole list anew for every runner.
        if !session.list_runners(self.count) {
            return false;
        }
        let is_candidate = |number: u32, runner: &ReplicaRunner| match session.listing(number) {
            ListingView::Online { busy } => !busy,
            ListingView::Offline { .. } => true,
            ListingView::Absent => session.now - runner.created > RUNNER_PATIENCE,
        };
        let runners = (0..)
            .zip(&self.runners)
            .filter_map(|(number, runner)| Some((number, runner.as_ref()?)));
        let mut candidates: Vec<u32> = runners
            .filter(|(number, runner)| is_candidate(*number, runner))
            .map(|it| it.0)
            .collect();
        candidates.sort_by_cached_key(|number| {
            self.key.with(session.now.elapsed().micros()).with(*number).rank(ORDER)
        });
        for number in candidates.into_iter().take((self.count - desired) as usize) {
            if self
                .runner(number)
                .is_some_and(|runner| !std::mem::replace(&mut runner.is_deleting, true))
            {
                self.plan_pass(number, session.now);
            }
        }
        true
    }

    /// A stateful set starts and stops pods one at a time.
    /// The highest ordinal goes first, busy or not.
    fn scale_in_order(&mut self, autoscaler: &RunnerAutoscaler<'_>, session: &mut Session<'_, '_>) {
        let desired = autoscaler.desired();
        let count = self.count;
        session.explain_shortfall(if count < desired {
            Restraint::OneAtATime
        } else {
            Restraint::Unaware
        });
        if session.pod(count).is_some() {
            return;
        }
        if count < desired
            && (count == 0 || session.pod(count - 1).is_some_and(|pod| pod.is_running))
        {
            self.create(count, session.now);
        } else if count > desired {
            let highest = count - 1;
            let runner = session.runner(count - 1);
            let saw = || {
                format!("{}, so it wanted {desired} of its {count} runners", autoscaler.grounds())
            };
            session.order(
                Command::DeletePod(runner, Grounds::HighestOrdinal),
                autoscaler.age(session.now),
                saw,
            );
            if session.list_runners(1) && !session.listing(highest).is_busy() && session.call(1) {
                session.orders.push(Command::Unregister(runner).into());
            }
            self.forget(highest);
        }
    }

    /// Says if the pass succeeded.
    fn reconcile(
        &mut self,
        number: u32,
        autoscaler: &RunnerAutoscaler<'_>,
        session: &mut Session<'_, '_>,
    ) -> bool {
        let Some(runner) = self.runner(number) else { return true };
        match session.pod(number) {
            _ if runner.is_deleting => self.finalize(number, autoscaler, session),
            // A pod that has ended is replaced, whatever the wanted number is about to become.
            None => {
                let started = session.start_pod(number, !runner.has_had_pod);
                runner.has_had_pod |= started;
                runner.unchecked_until = session.now;
                if !started || !self.settings.stateful_set {
                    session.explain_shortfall(if started {
                        Restraint::Unaware
                    } else {
                        Restraint::Budget
                    });
                }
                started
            }
            Some(pod) if pod.is_terminating => true,
            Some(_) if session.now < runner.unchecked_until => {
                let at = runner.unchecked_until;
                self.plan_pass(number, at);
                true
            }
            Some(pod) => self.check(number, pod, session),
        }
    }

    /// An old pod that does not show as online is deleted, with no finalizer and no unregistering.
    fn check(&mut self, number: u32, pod: PodView, session: &mut Session<'_, '_>) -> bool {
        if !session.list_runners(1) {
            return false;
        }
        let listing = session.listing(number);
        let age = session.now - pod.created;
        let is_alive = match listing {
            ListingView::Online { .. } => true,
            ListingView::Offline { busy } => busy && self.settings.version > ArcVersion::V20,
            ListingView::Absent => false,
        };
        if !is_alive && age > POD_PATIENCE {
            let saw = || format!("a runner {}, in a pod {} old", listing.describe(), age.rough());
            session.order(
                Command::DeletePod(session.runner(number), Grounds::Listed(listing)),
                Span::ZERO,
                saw,
            );
        } else if !is_alive && let Some(runner) = self.runner(number) {
            runner.unchecked_until = session.now + RECHECK;
            self.plan_pass(number, session.now + RECHECK);
        }
        true
    }

    /// The finalizer looks again, and holds on to a runner that shows as busy.
    fn finalize(
        &mut self,
        number: u32,
        autoscaler: &RunnerAutoscaler<'_>,
        session: &mut Session<'_, '_>,
    ) -> bool {
        let runner = session.runner(number);
        let listing = session.listing(number);
        if !session.list_runners(1)
            || listing.is_busy()
            || (listing != ListingView::Absent && !session.call(1))
        {
            return false;
        }
        let desired = autoscaler.desired();
        let count = self.count;
        let saw = || {
            format!(
                "{}, so it wanted {desired} of its {count} runners, and this one {}",
                autoscaler.grounds(),
                listing.describe()
            )
        };
        session.order(
            Command::DeletePod(runner, Grounds::Listed(listing)),
            autoscaler.age(session.now),
            saw,
        );
        if listing != ListingView::Absent {
            session.orders.push(Command::Unregister(runner).into());
        }
        self.forget(number);
        self.next_scaling = session.now;
        true
    }
}

impl Reconciler for ReplicaSet {
    fn next_pass(&self) -> Instant {
        self.agenda
            .first_key_value()
            .map_or(Instant::NEVER, |(at, _)| *at)
            .min(self.next_scaling)
            .min(self.next_resync)
    }

    fn wake(&mut self, now: Instant, runner: Option<u32>) {
        runner.inspect(|number| self.plan_pass(*number, now));
        self.next_scaling = now;
    }

    /// The set is scaled only once the runners' own passes are done, and their orders carried out.
    fn pass(&mut self, autoscaler: &RunnerAutoscaler<'_>, session: &mut Session<'_, '_>) {
        let now = session.now;
        if now >= self.next_resync {
            self.next_resync = now + self.resync;
            (0..self.runners.len() as u32).for_each(|number| self.wake(now, Some(number)));
        }
        while let Some(due) = self.agenda.first_entry().filter(|entry| *entry.key() <= now) {
            let (planned, mut numbers) = due.remove_entry();
            numbers.sort();
            numbers.into_iter().for_each(|it| self.pass_over((planned, it), autoscaler, session));
        }
        if now < self.next_scaling || !session.orders.is_empty() {
            return;
        }
        if self.settings.stateful_set {
            let before = self.count;
            self.scale_in_order(autoscaler, session);
            self.next_scaling = if self.count < before { now } else { Instant::NEVER };
        } else {
            let succeeded = self.scale(autoscaler.desired(), session);
            self.next_scaling = self.backoff.retry_at(now, succeeded);
        }
    }
}
