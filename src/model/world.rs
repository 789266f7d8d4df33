//! The state of one replication, and the loop that moves it on.

use super::arrivals::Source;
use super::attempt::Attempt;
use super::event::{Event, Phase};
use super::fate::Plan;
use super::faults::FaultState;
use super::fleet::Fleet;
use super::graph::DueId;
use super::memory::Processes;
use super::pool::Pool;
use super::queue::Queue;
use super::stage::Stage;
use super::tally::Tally;
use super::task::Task;
use super::watchdog::Watchdog;
use super::workflow::Workflow;
use super::{AttemptId, Change, Node, NodeId, ReplayPlan, TaskId, WorkflowId};
use crate::engine::{Arena, Due, EventQueue, Gauge, Key, Moment, Ticket};
use crate::scenario::Scenario;
use crate::units::{Instant, Span, into_week};

pub(crate) struct World<'s> {
    pub(crate) scenario: &'s Scenario,
    pub(crate) now: Instant,
    /// Nothing happens after this.
    pub(crate) last_instant: Instant,
    pub(super) measured_from: Instant,
    /// How far into its week time 0 is.
    pub(super) week_at_start: Span,
    pub(super) events: EventQueue<Event>,
    /// Where the present call of `advance` ends. A handler may bring it forward.
    bound: Moment,
    pub(super) wants_placement: bool,

    pub(crate) pools: Vec<Pool<'s>>,
    pub(crate) nodes: Arena<NodeId, Node>,
    pub(crate) billed_nodes: Gauge,
    pub(crate) fleets: Vec<Fleet<'s>>,
    pub(super) faults: Vec<FaultState>,

    pub(super) sources: Vec<Source<'s>>,
    pub(super) arrivals_scheduled: usize,
    pub(super) stages: Vec<Stage<'s>>,
    pub(super) workflows: Arena<WorkflowId, Workflow<'s>>,
    pub(super) due_members: Arena<DueId, (WorkflowId, u32)>,
    /// Tasks submitted and not ended, whether or not they are ready.
    pub(super) open_tasks: u64,
    pub(super) tasks: Arena<TaskId, Task>,
    pub(super) queue: Queue<'s>,
    pub(super) attempts: Arena<AttemptId, Attempt>,
    /// By attempt, for those that are not plain.
    pub(super) plans: Vec<Plan>,
    pub(super) processes: Processes,

    pub(crate) tally: Tally,
    pub(crate) watchdog: Watchdog,
    pub(super) reporting: bool,
    /// What has changed at `now`, for the caller to take.
    pub(crate) changes: Vec<Change>,
}

impl<'s> World<'s> {
    /// The world just before time 0: the starting nodes, and no work. `plans` has an entry per workload.
    pub(crate) fn new(scenario: &'s Scenario, plans: &'s [Option<ReplayPlan>], key: Key, reporting: bool) -> Self {
        let measured_from = Instant::at(scenario.warmup);
        let mut queue = Queue::new();
        let (stages, sources) = Stage::lay_out(scenario, plans, key, &mut queue);
        let mut world = Self {
            scenario,
            now: Instant::ZERO,
            last_instant: Instant::at(scenario.horizon.unwrap_or(Span::LIMIT)),
            measured_from,
            week_at_start: into_week(scenario.start_time),
            events: EventQueue::new(),
            bound: Phase::Ends.at(Instant::ZERO),
            wants_placement: false,
            pools: scenario.pools.iter().map(|spec| Pool::new(spec, scenario, key)).collect(),
            nodes: Arena::new(),
            billed_nodes: Gauge::new(measured_from),
            fleets: scenario.runners.iter().map(|spec| Fleet::new(spec, key, measured_from)).collect(),
            faults: scenario.faults.iter().map(|spec| FaultState::new(spec, key)).collect(),
            sources,
            arrivals_scheduled: 0,
            stages,
            workflows: Arena::new(),
            due_members: Arena::new(),
            open_tasks: 0,
            tasks: Arena::new(),
            queue,
            attempts: Arena::new(),
            plans: Vec::new(),
            processes: Processes::new(),
            tally: Tally::new(scenario),
            watchdog: Watchdog::default(),
            reporting,
            changes: Vec::new(),
        };
        (0..world.pools.len()).for_each(|pool| world.start_pool(pool));
        (0..world.faults.len()).for_each(|fault| world.start_fault(fault));
        (0..world.sources.len()).for_each(|workload| world.start_arrivals(workload));
        world.start_watchdog();
        world
    }

    /// Runs through the instant `until`, or through an earlier one that has changes to report.
    /// At the last instant, and when the last workflow ends, only attempts end. Says if the instant is complete.
    #[inline(never)]
    pub(crate) fn advance(&mut self, until: Instant) -> bool {
        self.bound = Phase::Placement.at(until).min(Phase::Ends.at(self.last_instant));
        loop {
            if self.wants_placement && self.may_place() {
                self.place();
                continue;
            }
            let Some(due) = self.events.pop_through(self.bound) else { break };
            self.step(due);
        }
        self.now = self.bound.instant();
        self.bound == Phase::Placement.at(self.now)
    }

    #[inline(always)]
    fn may_place(&self) -> bool {
        let placement = Phase::Placement.at(self.now);
        self.events.is_clear_through(placement) && placement <= self.bound
    }

    #[inline(always)]
    fn step(&mut self, due: Due<Event>) {
        self.now = due.moment.instant();
        // The two commonest events are kept out of the general `match`, which is too large to inline.
        match due.event {
            Event::Arrival(workload) => self.arrival(workload as usize),
            Event::AttemptEnds(id) if self.attempts[id].ends == due.ticket => self.attempt_ends(id),
            Event::AttemptEnds(_) => {}
            event => self.handle(event, due.ticket),
        }
        self.count_step();
    }

    /// Whether the event still stands: what it is about must hold its ticket.
    #[inline(always)]
    pub(super) fn is_wanted(&self, event: Event, ticket: Ticket) -> bool {
        use Event::*;
        match event {
            AttemptEnds(id) => self.attempts[id].ends == ticket,
            MayLaunch(id) | Booted(id) | Emptied(id) => self.nodes[id].next_step == ticket,
            Warned(id) | Preempted(id) => self.nodes[id].doom == ticket,
            Recovers(id) => self.nodes[id].ailments.iter().any(|ailment| ailment.ends == ticket),
            PodAdvances(id) => self.pod(id.into()).is_some_and(|pod| pod.next_step == ticket),
            PodStops(id) => self.pod(id.into()).and_then(|pod| pod.stopping).is_some_and(|(stops, _)| stops == ticket),
            ProcessesStart(id) => self.processes.start_of(id) == ticket,
            SpikeStarts(id) | SpikeEnds(id) => self.processes.next_step_of(id) == ticket,
            RetryDue(id) => self.tasks[id].setbacks.as_ref().is_some_and(|it| it.retry == ticket),
            FallbackDue(id) => self.tasks[id].setbacks.as_ref().is_some_and(|it| it.fallback == ticket),
            CapacityChanges(_) | CapacityForeseen(_) | CapacityRestored(_) => true,
            FaultStrikes(_) | Arrival(_) | MemberDue(_) | Watchdog => true,
        }
    }

    #[inline(never)]
    fn handle(&mut self, event: Event, ticket: Ticket) {
        match event {
            _ if !self.is_wanted(event, ticket) => {}
            Event::Arrival(_) | Event::AttemptEnds(_) => unreachable!("`step` takes these"),
            Event::SpikeEnds(id) => self.spike_ends(id),
            Event::CapacityChanges(pool) => self.capacity_changes(pool as usize),
            Event::CapacityForeseen(pool) => self.capacity_foreseen(pool as usize),
            Event::CapacityRestored(pool) => self.capacity_restored(pool as usize),
            Event::MayLaunch(id) => self.may_launch(id),
            Event::Booted(id) => self.booted(id),
            Event::Warned(id) => self.life_runs_out(id),
            Event::Preempted(id) => self.preempt(id),
            Event::Emptied(id) => self.emptied(id),
            Event::Recovers(id) => self.recovers(id, ticket),
            Event::PodAdvances(id) => self.pod_advances(id.into()),
            Event::PodStops(id) => self.pod_stops(id.into()),
            Event::FaultStrikes(fault) => self.fault_strikes(fault as usize),
            Event::ProcessesStart(id) => self.processes_start(id),
            Event::SpikeStarts(id) => self.spike_starts(id),
            Event::MemberDue(id) => self.member_due(id, ticket),
            Event::RetryDue(id) => self.retry_due(id),
            Event::FallbackDue(id) => self.fallback_due(id),
            Event::Watchdog => self.check_for_stall(),
        }
    }

    #[inline(always)]
    pub(super) fn schedule(&mut self, at: Instant, event: Event) -> Ticket {
        self.events.schedule(event.phase().at(at), event)
    }

    #[inline(always)]
    pub(super) fn schedule_in(&mut self, delay: Span, event: Event) -> Ticket {
        self.schedule(self.now + delay, event)
    }

    /// Takes a closure, so that a change that nobody listens to is never built.
    #[inline(always)]
    pub(super) fn report(&mut self, change: impl FnOnce(&Self) -> Change) {
        if self.reporting {
            self.keep(change(self));
        }
    }

    #[cold]
    fn keep(&mut self, change: Change) {
        self.changes.push(change);
        self.pause_after(Phase::Placement);
    }

    /// Makes `advance` return once this phase of the present instant is over.
    pub(super) fn pause_after(&mut self, phase: Phase) {
        self.bound = self.bound.min(phase.at(self.now));
    }

    /// Whether every workflow has arrived and ended.
    #[inline]
    pub(crate) fn work_is_done(&self) -> bool {
        self.open_tasks == 0 && self.arrivals_scheduled == 0
    }

    /// Ends the run now: bills what is up, and counts what is unfinished.
    pub(crate) fn close(&mut self) {
        self.close_attempts();
        self.close_tasks();
        self.close_workflows();
        self.close_nodes();
    }
}
