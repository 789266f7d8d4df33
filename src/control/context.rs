//! What controllers share: API budgets, the counts that they keep, and their reasons.

use super::{Command, Order, Reasons, Restraint};
use crate::model::WorkflowRef;
use crate::scenario::Scenario;
use crate::scenario::spec::TaskPhase;
use crate::units::{Instant, Span};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Calls {
    pub(crate) answered: u64,
    pub(crate) refused: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct MonitorTally {
    pub(crate) waits: u64,
    pub(crate) timeouts: u64,
    pub(crate) missed: u64,
    pub(crate) waited_s: f64,
    pub(crate) calls: Calls,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Evaluations {
    pub(crate) count: u64,
    pub(crate) failed: u64,
    pub(crate) first_failure: Option<(Instant, String)>,
}

/// One wait of one workflow's monitor.
#[derive(Clone, Copy, Debug)]
pub(crate) struct EndedWait {
    pub(crate) monitor: usize,
    pub(crate) workflow: WorkflowRef,
    pub(crate) awaited: TaskPhase,
    pub(crate) start: Instant,
    pub(crate) timed_out: bool,
    pub(crate) unseen: u32,
    pub(crate) missed: u32,
    pub(crate) calls: Calls,
    pub(crate) longest_round: Span,
}

#[derive(Clone, Copy)]
pub(super) enum Caller {
    Monitor(usize),
    Fleet(usize),
}

pub(crate) struct Budget {
    name: String,
    limit: u64,
    window: Span,
    left: u64,
    resets: Instant,
    has_refused: bool,
    pub(crate) calls: Calls,
}

/// Lists are in the order of their tables. Counts leave out the warm-up.
pub(crate) struct ControllerContext {
    measured_from: Instant,
    is_recorded: bool,
    pub(crate) budgets: Vec<Budget>,
    pub(crate) monitors: Vec<MonitorTally>,
    pub(crate) fleet_calls: Vec<Calls>,
    pub(crate) evaluations: Vec<Evaluations>,
    /// None for a pool that no autoscaler sizes.
    pub(crate) pools: Vec<Option<Reasons>>,
    pub(crate) fleets: Vec<Reasons>,
    /// Why each fleet has fewer pods than its controller wants.
    pub(crate) shortfalls: Vec<Restraint>,
    /// For the recorder to take: waits that have just ended, and a budget that has just run out.
    pub(crate) ended_waits: Vec<EndedWait>,
    pub(crate) ran_out: Option<Order>,
}

impl ControllerContext {
    pub(crate) fn new(scenario: &Scenario, is_recorded: bool) -> Self {
        let budgets = scenario.apis.iter().map(|api| Budget {
            name: api.name.clone(),
            limit: api.calls,
            window: api.window,
            left: 0,
            resets: Instant::ZERO,
            has_refused: false,
            calls: Calls::default(),
        });
        let mut pools = vec![None; scenario.pools.len()];
        for sized in scenario.autoscalers.iter().flat_map(|autoscaler| autoscaler.rule.pools()) {
            pools[sized.pool] = Some(Reasons::default());
        }
        Self {
            measured_from: Instant::at(scenario.warmup),
            is_recorded,
            budgets: budgets.collect(),
            monitors: vec![MonitorTally::default(); scenario.monitors.len()],
            fleet_calls: vec![Calls::default(); scenario.runners.len()],
            evaluations: vec![Evaluations::default(); scenario.autoscalers.len()],
            pools,
            fleets: vec![Reasons::default(); scenario.runners.len()],
            shortfalls: vec![Restraint::default(); scenario.runners.len()],
            ended_waits: Vec::new(),
            ran_out: None,
        }
    }

    pub(super) fn pool_reasons(&mut self, pool: usize) -> &mut Reasons {
        self.pools[pool].get_or_insert_default()
    }

    pub(super) fn fleet_reasons(&mut self, fleet: usize) -> &mut Reasons {
        &mut self.fleets[fleet]
    }

    pub(super) fn is_measured(&self, at: Instant) -> bool {
        at >= self.measured_from
    }

    /// A command with its reason, which is put into words only if the run is recorded.
    pub(super) fn order(&self, command: Command, age: Span, saw: impl FnOnce() -> String) -> Order {
        Order { saw: self.is_recorded.then(|| (saw(), age)), ..command.into() }
    }

    pub(super) fn log_wait(&mut self, wait: EndedWait) {
        self.ended_waits.extend(self.is_recorded.then_some(wait));
    }

    /// Makes `count` calls in a row, stopping at the first that is refused.
    /// Says if all were answered.
    pub(super) fn call(
        &mut self,
        now: Instant,
        caller: Caller,
        api: Option<usize>,
        count: u64,
    ) -> bool {
        let answered = api.map_or(count, |api| self.budgets[api].grant(now, count));
        let refused = answered < count;
        if self.is_measured(now) {
            let own = match caller {
                Caller::Monitor(index) => &mut self.monitors[index].calls,
                Caller::Fleet(index) => &mut self.fleet_calls[index],
            };
            for calls in std::iter::once(own).chain(api.map(|api| &mut self.budgets[api].calls)) {
                calls.answered += answered;
                calls.refused += u64::from(refused);
            }
        }
        if let Some(api) = api.filter(|_| refused)
            && !std::mem::replace(&mut self.budgets[api].has_refused, true)
        {
            let Budget { name, limit, window, resets, .. } = &self.budgets[api];
            let took = (*window - (*resets - now)).rough();
            let saw =
                || format!("no calls left in the budget of apis.{name}, after {limit} in {took}");
            self.ran_out = Some(self.order(Command::StandBy { until: *resets }, Span::ZERO, saw));
        }
        !refused
    }
}

impl Budget {
    fn grant(&mut self, now: Instant, wanted: u64) -> u64 {
        if now >= self.resets {
            self.resets = now + (self.window - now.elapsed() % self.window);
            self.left = self.limit;
            self.has_refused = false;
        }
        let granted = wanted.min(self.left);
        self.left -= granted;
        granted
    }
}
