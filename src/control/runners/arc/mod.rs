//! actions-runner-controller:
//! an autoscaler that says how many runners to keep, and a reconciler that keeps them.

mod graceful;
mod replica_set;
mod replicas;
mod session;

use self::graceful::GracefulStop;
use self::replica_set::ReplicaSet;
use self::replicas::RunnerAutoscaler;
use self::session::Session;
use crate::control::{Controller, ControllerContext, Notice, Order, Subject, View};
use crate::engine::{Key, Purpose};
use crate::scenario::Scenario;
use crate::scenario::spec::{ArcSettings, ArcVersion, Destination, FleetSpec, Stage};
use crate::units::{Instant, Span};

const JITTER: Purpose = Purpose::new("jitter");

/// Makes and removes runners until there are as many as the autoscaler wants.
trait Reconciler {
    fn next_pass(&self) -> Instant;
    /// Asks for a pass now, because the wanted number or this runner's pod has changed.
    fn wake(&mut self, now: Instant, runner: Option<u32>);
    fn pass(&mut self, autoscaler: &RunnerAutoscaler<'_>, session: &mut Session<'_, '_>);
}

pub(super) struct Arc<'s> {
    fleet: usize,
    spec: &'s FleetSpec,
    autoscaler: RunnerAutoscaler<'s>,
    reconciler: Box<dyn Reconciler>,
    token_expires: Instant,
    /// The workloads whose runs the queue metric lists.
    listed: Vec<usize>,
}

impl<'s> Arc<'s> {
    pub(super) fn new(
        scenario: &'s Scenario,
        fleet: usize,
        settings: &'s ArcSettings,
        key: Key,
    ) -> Self {
        let spec = &scenario.runners[fleet];
        // Each kind of object resyncs on its own period, drawn once at start-up.
        let resync =
            |kind: &str| spec.interval.scaled(0.9 + 0.2 * key.named(kind).fraction(JITTER));
        let reconciler: Box<dyn Reconciler> = match settings.version {
            ArcVersion::V20 | ArcVersion::V21 => {
                Box::new(ReplicaSet::new(settings, resync("runner"), key))
            }
            ArcVersion::V22 | ArcVersion::V23 => Box::new(GracefulStop::new(settings)),
        };
        let autoscaler = RunnerAutoscaler::new(scenario, spec, settings, resync("autoscaler"), key);
        let has_jobs = |stage: &Stage| stage.destination == Destination::Runners(fleet);
        let is_listed = |workload: &usize| {
            settings.reads_queue() && scenario.workloads[*workload].stages.iter().any(has_jobs)
        };
        Self {
            fleet,
            spec,
            autoscaler,
            reconciler,
            token_expires: Instant::ZERO,
            listed: (0..scenario.workloads.len()).filter(is_listed).collect(),
        }
    }
}

impl<'s> Controller<'s> for Arc<'s> {
    fn next_look(&self) -> Instant {
        self.autoscaler.next_pass().min(self.reconciler.next_pass())
    }

    fn look(&mut self, view: &dyn View<'s>, context: &mut ControllerContext) -> Vec<Order> {
        let now = view.now();
        let token_expires = &mut self.token_expires;
        let mut session = Session {
            now,
            fleet: self.fleet,
            spec: self.spec,
            view,
            context,
            token_expires,
            orders: Vec::new(),
        };
        if self.autoscaler.next_pass() <= now && self.autoscaler.pass(&mut session) {
            self.reconciler.wake(now, None);
        }
        if self.reconciler.next_pass() <= now {
            self.reconciler.pass(&self.autoscaler, &mut session);
        }
        session.orders
    }

    fn subjects(&self) -> Vec<Subject> {
        let listed = self.listed.iter().copied().map(Subject::Workload);
        listed.chain([Subject::Fleet(self.fleet)]).collect()
    }

    fn notice(&mut self, now: Instant, notice: Notice) {
        match notice {
            Notice::PodChanged(runner) => self.reconciler.wake(now, Some(runner.number)),
            Notice::JobQueued { .. } => self.autoscaler.webhook(now, true),
            Notice::JobEnded { .. } => self.autoscaler.webhook(now, false),
            _ => {}
        }
    }
}

/// The wait before a failed pass is tried again: 5 ms, doubling up to 1000 s.
#[derive(Clone, Copy, Default)]
struct RetryDelay {
    failures: u32,
}

impl RetryDelay {
    fn after_failure(&mut self) -> Span {
        self.failures = (self.failures + 1).min(20);
        Span::from_micros(2_500 << self.failures).min(Span::from_secs(1_000))
    }

    /// When to run next:
    /// never after a pass that succeeded, and later each time after one that failed.
    fn retry_at(&mut self, now: Instant, succeeded: bool) -> Instant {
        if succeeded {
            self.failures = 0;
            return Instant::NEVER;
        }
        now + self.after_failure()
    }
}
