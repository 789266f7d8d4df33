//! The life of a runner's pod: it is placed, registers, is handed jobs, and stops.

use super::event::Event;
use super::fleet::{Fleet, Pod, PodPhase};
use super::queue::Avoids;
use super::task::TaskState;
use super::{Change, Listed, Loss, NodeId, PodStep, RunnerId, Size, TaskId, World};
use crate::engine::{Purpose, Ticket};
use crate::scenario::Route;
use crate::scenario::spec::Cause;

const BOOT: Purpose = Purpose::new("boot");
const REGISTER: Purpose = Purpose::new("register");
const STOP_DELAY: Purpose = Purpose::new("stop delay");
const SHOWN_OFFLINE: Purpose = Purpose::new("shown offline");

impl<'s> World<'s> {
    fn fleet(&mut self, id: RunnerId) -> &mut Fleet<'s> {
        &mut self.fleets[id.fleet as usize]
    }

    fn set_phase(&mut self, id: RunnerId, phase: PodPhase) {
        self.fleets[id.fleet as usize].set_phase(self.now, id, phase);
    }

    fn list(&mut self, id: RunnerId, listed: Listed) {
        self.fleets[id.fleet as usize].list(self.now, id, listed);
    }

    pub(crate) fn pod(&self, id: RunnerId) -> Option<&Pod> {
        self.fleets[id.fleet as usize].runners.get(id.number as usize)?.pod.as_ref()
    }

    /// What a look at the service's list shows now.
    pub(crate) fn listed(&self, id: RunnerId) -> Listed {
        let fleet = &self.fleets[id.fleet as usize];
        let look = || fleet.key.with(id.number).with(self.now.elapsed().micros());
        match fleet.runners.get(id.number as usize).map_or(Listed::Absent, |runner| runner.listing.at(self.now)) {
            Listed::Busy if look().happens(SHOWN_OFFLINE, fleet.spec.offline_chance) => Listed::OfflineButBusy,
            listed => listed,
        }
    }

    pub(crate) fn listed_busy(&self, fleet: usize) -> u32 {
        self.fleets[fleet].runners.iter().filter(|runner| runner.listing.at(self.now) == Listed::Busy).count() as u32
    }

    /// Makes a pod for a runner that has none. Under a `new_name` the service has never heard of it.
    pub(crate) fn start_pod(&mut self, id: RunnerId, new_name: bool) {
        let (created, fleet) = (self.now, self.fleet(id));
        if new_name {
            fleet.strike_off(id);
        }
        fleet.runner(id).pods_made += 1;
        let key = fleet.key.with(id.number).named("pod").with(fleet.runner(id).pods_made);
        let (phase, next_step) = (PodPhase::Pending, Ticket::NONE);
        fleet.runner(id).pod = Some(Pod {
            key,
            created,
            node: None,
            phase,
            next_step,
            stopping: None,
            is_deleted: false,
            is_barred: false,
        });
        fleet.pending.push_back(id.number);
        fleet.pods.add(created, 1);
        self.wants_placement = true;
        self.report(|_| Change::PodChanged(id, PodStep::Created));
    }

    pub(super) fn place_pods(&mut self) {
        for fleet in 0..self.fleets.len() {
            let spec = self.fleets[fleet].spec;
            while let Some(&number) = self.fleets[fleet].pending.front() {
                let id = RunnerId { fleet: fleet as u32, number };
                let key = self.fleet(id).pod(id).key;
                let Some(node) = self.pick_free_node(&spec.pools, spec.slots, spec.memory, || key) else { break };
                self.occupy(node, Size { slots: spec.slots, memory: spec.memory });
                self.nodes[node].pods.push(id);
                self.set_phase(id, PodPhase::Booting);
                let next_step = self.schedule_in(key.draw(BOOT, &spec.boot), Event::PodAdvances(id.into()));
                let pod = self.fleet(id).pod(id);
                (pod.node, pod.next_step) = (Some(node), next_step);
                self.report(|_| Change::PodChanged(id, PodStep::Placed(node)));
            }
        }
    }

    /// A pod that was deleted still starts and registers, if there is time before its SIGTERM.
    pub(super) fn pod_advances(&mut self, id: RunnerId) {
        let (spec, pod) = (self.fleet(id).spec, *self.fleet(id).pod(id));
        if pod.phase == PodPhase::Booting {
            self.set_phase(id, PodPhase::Registering);
            let next_step = self.schedule_in(pod.key.draw(REGISTER, &spec.register), Event::PodAdvances(id.into()));
            self.fleet(id).pod(id).next_step = next_step;
            self.report(|_| Change::PodChanged(id, PodStep::Started));
        } else if pod.is_barred {
            self.set_phase(id, PodPhase::Spent);
        } else {
            self.await_job(id, PodPhase::Idle(self.now));
            self.report(|_| Change::PodChanged(id, PodStep::Registered));
        }
    }

    fn await_job(&mut self, id: RunnerId, phase: PodPhase) {
        self.set_phase(id, phase);
        self.list(id, Listed::Idle);
        self.wants_placement = true;
    }

    /// The runner that has been idle longest. An exiting agent asks for no more work,
    /// but a job that is queued while it is still connected is sent to it.
    pub(super) fn runner_for(&self, fleet: usize, task: TaskId, avoids: Option<&Avoids>) -> Option<RunnerId> {
        let Fleet { idle, exiting, runners, .. } = &self.fleets[fleet];
        let node_of = |number: u32| runners[number as usize].pod.and_then(|pod| pod.node);
        let is_elsewhere =
            |number| node_of(number).zip(avoids).is_some_and(|(node, avoids)| !self.is_avoided(node, avoids));
        let has_choice = avoids.is_some() && (0..runners.len() as u32).any(is_elsewhere);
        let exiting = exiting.iter().take_while(|(since, _)| *since < self.tasks[task].since);
        let (_, number) = idle.iter().chain(exiting).find(|(_, number)| !has_choice || is_elsewhere(*number))?;
        Some(RunnerId { fleet: fleet as u32, number: *number })
    }

    pub(super) fn assign(&mut self, id: RunnerId, task: TaskId) {
        let (fleet, node) = (id.fleet as usize, self.fleet(id).pod(id).node.expect("an agent that is up has a node"));
        self.start_attempt(task, node, Some(id));
        if let TaskState::Running(attempt) = self.tasks[task].state {
            self.set_phase(id, PodPhase::Busy(attempt));
        }
        self.list(id, Listed::Busy);
        self.report(|_| Change::JobStarted { fleet });
    }

    pub(super) fn job_ended(&mut self, id: RunnerId) {
        self.report(|_| Change::JobEnded { fleet: id.fleet as usize });
        let (spec, is_registered) = (self.fleet(id).spec, self.fleet(id).is_registered(id));
        if spec.single_use && !spec.outstays_its_job() {
            self.list(id, Listed::Absent);
            return self.end_pod(id);
        }
        if self.fleet(id).pod(id).is_barred {
            return self.end_pod(id);
        }
        match (is_registered, spec.single_use) {
            (false, _) => self.set_phase(id, PodPhase::Spent),
            (true, true) => self.await_job(id, PodPhase::Exiting(self.now)),
            (true, false) => self.await_job(id, PodPhase::Idle(self.now)),
        }
        if spec.single_use {
            self.stop_later(id, Loss { route: Some(Route::Exiting), ..Cause::ScaleDown.into() });
        }
    }

    fn stop_later(&mut self, id: RunnerId, loss: Loss) {
        let (spec, pod) = (self.fleet(id).spec, *self.fleet(id).pod(id));
        if pod.stopping.is_none() {
            let stops = self.schedule_in(pod.key.draw(STOP_DELAY, &spec.stop_delay), Event::PodStops(id.into()));
            self.fleet(id).pod(id).stopping = Some((stops, loss));
        }
    }

    /// Deletes a pod, whatever it is doing. A job that it has when SIGTERM comes is lost to `loss`.
    pub(crate) fn delete_pod(&mut self, id: RunnerId, loss: Loss) {
        let Some(&Pod { phase, is_deleted: false, .. }) = self.pod(id) else { return };
        self.fleet(id).pod(id).is_deleted = true;
        self.report(|_| Change::PodChanged(id, PodStep::Deleted));
        if phase == PodPhase::Pending { self.end_pod(id) } else { self.stop_later(id, loss) }
    }

    /// Takes a runner off the service's list. An agent that has yet to register is not stopped by this.
    pub(crate) fn unregister(&mut self, id: RunnerId) {
        self.fleet(id).strike_off(id);
        if let Some(Pod { phase: PodPhase::Idle(_) | PodPhase::Exiting(_), .. }) = self.pod(id) {
            self.set_phase(id, PodPhase::Spent);
        }
    }

    /// Asks the service to drop a runner for good, and deletes its pod if it agrees. It refuses for one that has a job.
    pub(crate) fn dismiss(&mut self, id: RunnerId) {
        if self.pod(id).is_some_and(|pod| !matches!(pod.phase, PodPhase::Busy(_))) {
            self.fleet(id).pod(id).is_barred = true;
            self.unregister(id);
            self.delete_pod(id, Cause::ScaleDown.into());
        }
    }

    /// A node that takes no new task gives none to its runners: each pod ends as soon as it has no job.
    pub(super) fn wind_down_pods(&mut self, node: NodeId) {
        for id in self.nodes[node].pods.clone() {
            match self.fleet(id).pod(id) {
                Pod { is_deleted: true, .. } => {}
                Pod { phase: PodPhase::Busy(_), is_barred, .. } => *is_barred = true,
                _ => self.end_pod(id),
            }
        }
    }

    pub(super) fn evict_pods(&mut self, node: NodeId) {
        for id in self.nodes[node].pods.clone() {
            self.delete_pod(id, Loss { route: Some(Route::NodeLoss), ..Cause::Evicted.into() });
        }
    }

    /// SIGTERM cancels a job at once: the agent does not drain.
    pub(super) fn pod_stops(&mut self, id: RunnerId) {
        if let Some(&Pod { phase: PodPhase::Busy(attempt), stopping: Some((_, loss)), .. }) = self.pod(id) {
            self.lose(&[attempt], loss);
        }
        self.end_pod(id);
    }

    pub(super) fn end_pods_on(&mut self, node: NodeId) {
        while let Some(&id) = self.nodes[node].pods.first() {
            self.end_pod(id);
        }
    }

    fn end_pod(&mut self, id: RunnerId) {
        let Some(&Pod { node, .. }) = self.pod(id) else { return };
        self.set_phase(id, PodPhase::Spent);
        if self.fleet(id).is_registered(id) {
            self.list(id, Listed::Offline);
        }
        let (now, fleet) = (self.now, self.fleet(id));
        fleet.runner(id).pod = None;
        fleet.pods.add(now, -1);
        let size = fleet.pod_size();
        self.report(|_| Change::PodChanged(id, PodStep::Ended));
        if let Some(node) = node {
            self.nodes[node].pods.retain(|pod| *pod != id);
            self.vacate(node, size);
        }
    }
}
