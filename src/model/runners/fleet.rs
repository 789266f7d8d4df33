//! A fleet of CI runners: each one's pod, and what the service knows of it.

use std::collections::{BTreeSet, VecDeque};

use super::Listed;
use super::listing::Listing;
use crate::engine::{Gauge, Key, Purpose, Ticket, grown_to};
use crate::model::cluster::Allocation;
use crate::model::{AttemptId, Load, Loss, NodeId};
use crate::scenario::{Route, spec};
use crate::units::Instant;

const LAG: Purpose = Purpose::new("lag");
const SHOWN_OFFLINE: Purpose = Purpose::new("shown offline");

pub(crate) struct Fleet<'s> {
    pub(super) spec: &'s spec::FleetSpec,
    key: Key,
    /// By number.
    runners: Vec<CiRunner>,
    /// Pods that wait for a node, oldest first.
    pub(super) pending: VecDeque<u32>,
    /// Agents that wait for a job, and agents that are exiting but still connected;
    /// each by when it became so.
    idle: BTreeSet<(Instant, u32)>,
    exiting: BTreeSet<(Instant, u32)>,
    /// How many runners its controller wants.
    pub(super) target: u32,
    registered: u32,
    busy: u32,
    pods: Gauge,
    idle_pods: Gauge,
    pub(super) lost_by_route: [u64; Route::ALL.len()],
}

#[derive(Default)]
struct CiRunner {
    pod: Option<Pod>,
    pods_made: u32,
    listing: Listing,
}

#[derive(Clone, Copy)]
pub(crate) struct Pod {
    pub(super) key: Key,
    created: Instant,
    pub(super) allocation: Option<Allocation>,
    phase: PodPhase,
    pub(super) next_step: Ticket,
    /// When its agent gets SIGTERM or exits, and what a job that it then has is lost to.
    pub(super) stopping: Option<(Ticket, Loss)>,
    pub(super) is_deleted: bool,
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

impl Pod {
    pub(crate) fn created(&self) -> Instant {
        self.created
    }

    pub(crate) fn phase(&self) -> PodPhase {
        self.phase
    }

    pub(crate) fn is_deleted(&self) -> bool {
        self.is_deleted
    }

    /// None while it waits for a node.
    pub(crate) fn allocation(&self) -> Option<Allocation> {
        self.allocation
    }

    pub(crate) fn job(&self) -> Option<AttemptId> {
        if let PodPhase::Busy(attempt) = self.phase { Some(attempt) } else { None }
    }
}

/// What can be asked of it.
impl<'s> Fleet<'s> {
    pub(crate) fn target(&self) -> u32 {
        self.target
    }

    pub(crate) fn registered(&self) -> u32 {
        self.registered
    }

    pub(crate) fn busy(&self) -> u32 {
        self.busy
    }

    /// The pods that wait for a node.
    pub(crate) fn pending(&self) -> Load<'s> {
        self.load(self.pending.len() as u32)
    }

    pub(crate) fn pods(&self) -> &Gauge {
        &self.pods
    }

    pub(crate) fn idle_pods(&self) -> &Gauge {
        &self.idle_pods
    }

    pub(crate) fn lost_by(&self, route: Route) -> u64 {
        self.lost_by_route[route as usize]
    }

    pub(super) fn pod(&self, number: u32) -> Option<&Pod> {
        self.runners.get(number as usize)?.pod.as_ref()
    }

    pub(super) fn load(&self, count: u32) -> Load<'s> {
        Load { pools: &self.spec.pools, size: self.spec.pod, nodes: 1, pieces: 1, count }
    }

    /// What a look at the service's list shows now.
    pub(crate) fn listed(&self, number: u32, now: Instant) -> Listed {
        let look = || self.key.with(number).with(now.elapsed().micros());
        match self
            .runners
            .get(number as usize)
            .map_or(Listed::Absent, |runner| runner.listing.at(now))
        {
            Listed::Busy if look().happens(SHOWN_OFFLINE, self.spec.offline_chance) => {
                Listed::OfflineButBusy
            }
            listed => listed,
        }
    }

    pub(crate) fn listed_busy(&self, now: Instant) -> u32 {
        self.runners.iter().filter(|runner| runner.listing.at(now) == Listed::Busy).count() as u32
    }

    pub(super) fn is_registered(&self, number: u32) -> bool {
        self.runners
            .get(number as usize)
            .is_some_and(|runner| runner.listing.truth() != Listed::Absent)
    }

    /// The runners that would take a job that was `queued` then, the one that has been idle longest
    /// first.
    /// An exiting agent asks for no more work, but a job that is queued while it is still connected
    /// is sent to it.
    pub(crate) fn takers(&self, queued: Instant) -> impl Iterator<Item = u32> {
        let exiting = self.exiting.iter().take_while(move |(since, _)| *since < queued);
        self.idle.iter().chain(exiting).map(|(_, number)| *number)
    }

    pub(crate) fn node_of(&self, number: u32) -> Option<NodeId> {
        Some(self.pod(number)?.allocation?.node())
    }

    /// The node of each pod that has one.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = NodeId> {
        (0..self.runners.len() as u32).filter_map(|number| self.node_of(number))
    }

    pub(super) fn recount(&self) {
        let pods = || self.runners.iter().filter_map(|runner| runner.pod);
        let count = |wanted: fn(PodPhase) -> bool| pods().filter(|pod| wanted(pod.phase)).count();
        let numbers = 0..self.runners.len() as u32;
        assert_eq!(self.pods.value(), pods().count() as u64);
        assert_eq!(self.idle_pods.value(), self.idle.len() as u64);
        assert_eq!(self.pending.len(), count(|phase| phase == PodPhase::Pending));
        assert_eq!(self.idle.len(), count(|phase| matches!(phase, PodPhase::Idle(_))));
        assert_eq!(self.exiting.len(), count(|phase| matches!(phase, PodPhase::Exiting(_))));
        assert_eq!(self.busy as usize, count(|phase| matches!(phase, PodPhase::Busy(_))));
        assert_eq!(
            self.registered as usize,
            numbers.filter(|number| self.is_registered(*number)).count()
        );
    }
}

/// What changes it. These keep its sets and counts true.
impl<'s> Fleet<'s> {
    pub(super) fn new(spec: &'s spec::FleetSpec, key: Key, measured_from: Instant) -> Self {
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

    fn runner(&mut self, number: u32) -> &mut CiRunner {
        grown_to(&mut self.runners, number as usize)
    }

    pub(super) fn pod_mut(&mut self, number: u32) -> &mut Pod {
        self.runner(number).pod.as_mut().expect("the runner has a pod")
    }

    pub(super) fn add_pod(&mut self, number: u32, now: Instant) {
        let key = self.key.with(number).named("pod");
        let runner = self.runner(number);
        runner.pods_made += 1;
        runner.pod = Some(Pod {
            key: key.with(runner.pods_made),
            created: now,
            allocation: None,
            phase: PodPhase::Pending,
            next_step: Ticket::NONE,
            stopping: None,
            is_deleted: false,
            is_barred: false,
        });
        self.pending.push_back(number);
        self.pods.add(now, 1);
    }

    pub(super) fn remove_pod(&mut self, number: u32, now: Instant) {
        self.set_phase(number, PodPhase::Spent, now);
        if self.is_registered(number) {
            self.list(number, Listed::Offline, now);
        }
        self.runner(number).pod = None;
        self.pods.add(now, -1);
    }

    pub(super) fn set_phase(&mut self, number: u32, phase: PodPhase, now: Instant) {
        match std::mem::replace(&mut self.pod_mut(number).phase, phase) {
            PodPhase::Pending => {
                let place = self.pending.iter().position(|pending| *pending == number);
                self.pending.remove(place.expect("a pending pod is in the list"));
            }
            PodPhase::Idle(since) => {
                self.idle.remove(&(since, number));
                self.idle_pods.add(now, -1);
            }
            PodPhase::Exiting(since) => _ = self.exiting.remove(&(since, number)),
            PodPhase::Busy(_) => self.busy -= 1,
            PodPhase::Booting | PodPhase::Registering | PodPhase::Spent => {}
        }
        match phase {
            PodPhase::Idle(since) => {
                self.idle.insert((since, number));
                self.idle_pods.add(now, 1);
            }
            PodPhase::Exiting(since) => _ = self.exiting.insert((since, number)),
            PodPhase::Busy(_) => self.busy += 1,
            PodPhase::Pending | PodPhase::Booting | PodPhase::Registering | PodPhase::Spent => {}
        }
    }

    /// Changes what the service knows of a runner. Its list shows that after a lag.
    pub(super) fn list(&mut self, number: u32, listed: Listed, now: Instant) {
        let lag = self.key.with(number).with(now.elapsed().micros()).draw(LAG, &self.spec.lag);
        self.registered -= u32::from(self.is_registered(number));
        self.runner(number).listing.change(now, now + lag, listed);
        self.registered += u32::from(listed != Listed::Absent);
    }

    /// Drops a runner's entry at once.
    pub(super) fn strike_off(&mut self, number: u32) {
        self.registered -= u32::from(self.is_registered(number));
        self.runner(number).listing = Listing::default();
    }
}
