//! A fleet of CI runners: each one's pod, and what the service knows of it.

use std::collections::{BTreeSet, VecDeque};

use super::listing::Listing;
use super::{AttemptId, Listed, Loss, NodeId, RunnerId, Size};
use crate::engine::{Gauge, Key, Purpose, Ticket, grown_to};
use crate::scenario::{Route, spec};
use crate::units::Instant;

const LAG: Purpose = Purpose::new("lag");

pub(crate) struct Fleet<'s> {
    pub(crate) spec: &'s spec::Runners,
    pub(super) key: Key,
    /// By number.
    pub(super) runners: Vec<Runner>,
    /// Pods that wait for a node, oldest first.
    pub(super) pending: VecDeque<u32>,
    /// Agents that wait for a job, and agents that are exiting but still connected; each by when it became so.
    pub(super) idle: BTreeSet<(Instant, u32)>,
    pub(super) exiting: BTreeSet<(Instant, u32)>,
    /// How many runners its controller wants.
    pub(crate) target: u32,
    pub(crate) registered: u32,
    pub(crate) busy: u32,
    pub(crate) pods: Gauge,
    pub(crate) idle_pods: Gauge,
    pub(crate) lost_by_route: [u64; Route::ALL.len()],
}

#[derive(Default)]
pub(super) struct Runner {
    pub(super) pod: Option<Pod>,
    pub(super) pods_made: u32,
    pub(super) listing: Listing,
}

#[derive(Clone, Copy)]
pub(crate) struct Pod {
    pub(super) key: Key,
    pub(crate) created: Instant,
    pub(super) node: Option<NodeId>,
    pub(crate) phase: PodPhase,
    pub(super) next_step: Ticket,
    /// When its agent gets SIGTERM or exits, and what a job that it then has is lost to.
    pub(super) stopping: Option<(Ticket, Loss)>,
    pub(crate) is_deleted: bool,
    /// It may take no more jobs.
    pub(super) is_barred: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PodPhase {
    Pending,
    Booting,
    Registering,
    Idle(Instant),
    Busy(AttemptId),
    /// It has done its one job and is on its way out, but the service takes it for idle.
    Exiting(Instant),
    /// Its agent is up, and can get no job.
    Spent,
}

impl<'s> Fleet<'s> {
    pub(super) fn new(spec: &'s spec::Runners, key: Key, measured_from: Instant) -> Self {
        Self {
            spec,
            key: key.table("runners", &spec.name),
            runners: Vec::new(),
            pending: VecDeque::new(),
            idle: BTreeSet::new(),
            exiting: BTreeSet::new(),
            target: 0,
            registered: 0,
            busy: 0,
            pods: Gauge::new(measured_from),
            idle_pods: Gauge::new(measured_from),
            lost_by_route: Default::default(),
        }
    }

    pub(super) fn pod_size(&self) -> Size {
        Size { slots: self.spec.slots, memory: self.spec.memory }
    }

    pub(super) fn runner(&mut self, id: RunnerId) -> &mut Runner {
        grown_to(&mut self.runners, id.number as usize)
    }

    pub(super) fn pod(&mut self, id: RunnerId) -> &mut Pod {
        self.runner(id).pod.as_mut().expect("the runner has a pod")
    }

    /// Moves a pod on, and keeps the sets and counts of pods by phase.
    pub(super) fn set_phase(&mut self, now: Instant, id: RunnerId, phase: PodPhase) {
        match std::mem::replace(&mut self.pod(id).phase, phase) {
            PodPhase::Pending => {
                _ = self.pending.iter().position(|it| *it == id.number).map(|at| self.pending.remove(at));
            }
            PodPhase::Idle(since) => {
                self.idle.remove(&(since, id.number));
                self.idle_pods.add(now, -1);
            }
            PodPhase::Exiting(since) => _ = self.exiting.remove(&(since, id.number)),
            PodPhase::Busy(_) => self.busy -= 1,
            PodPhase::Booting | PodPhase::Registering | PodPhase::Spent => {}
        }
        match phase {
            PodPhase::Idle(since) => {
                self.idle.insert((since, id.number));
                self.idle_pods.add(now, 1);
            }
            PodPhase::Exiting(since) => _ = self.exiting.insert((since, id.number)),
            PodPhase::Busy(_) => self.busy += 1,
            PodPhase::Pending | PodPhase::Booting | PodPhase::Registering | PodPhase::Spent => {}
        }
    }

    /// Changes what the service knows of a runner. Its list shows that after a lag.
    pub(super) fn list(&mut self, now: Instant, id: RunnerId, listed: Listed) {
        let lag = self.key.with(id.number).with(now.elapsed().micros()).draw(LAG, &self.spec.lag);
        let listing = &mut self.runner(id).listing;
        let was_registered = listing.truth() != Listed::Absent;
        listing.change(now, now + lag, listed);
        self.registered = self.registered + u32::from(listed != Listed::Absent) - u32::from(was_registered);
    }

    pub(super) fn is_registered(&mut self, id: RunnerId) -> bool {
        self.runner(id).listing.truth() != Listed::Absent
    }

    pub(super) fn strike_off(&mut self, id: RunnerId) {
        self.registered -= u32::from(self.is_registered(id));
        self.runner(id).listing = Listing::default();
    }
}
