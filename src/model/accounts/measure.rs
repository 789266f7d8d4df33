//! Reads metrics off the accounts of a run that has been closed.

use std::ops::Range;

use super::{Accounts, Ledger, TallyId, TaskTally, WorkflowTally};
use crate::engine::Gauge;
use crate::scenario::{Measure, Scope};
use crate::units::Instant;

/// None where there is nothing to divide by.
pub(super) fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}

/// The accounts of one scope, added up.
pub(crate) struct Totals<'a, 's> {
    accounts: &'a Accounts<'s>,
    scope: Scope,
    end: Instant,
    tasks: TaskTally,
    workflows: WorkflowTally,
}

impl<'s> Accounts<'s> {
    pub(crate) fn totals(&self, scope: Scope, end: Instant) -> Totals<'_, 's> {
        let workloads = match scope {
            Scope::All => 0..self.scenario.workloads.len(),
            Scope::Workload(workload) => workload..workload + 1,
            _ => 0..0,
        };
        let measured = |index| TallyId::new(index, true).place();
        let stages = workloads.clone().flat_map(|workload| self.stages[workload].clone());
        let tasks = stages.map(|stage| &self.tasks[measured(stage)]);
        let workflows = workloads.map(|workload| &self.workflows[measured(workload)]);
        Totals {
            accounts: self,
            scope,
            end,
            tasks: tasks.fold(TaskTally::default(), TaskTally::merged),
            workflows: workflows.fold(WorkflowTally::default(), WorkflowTally::merged),
        }
    }
}

impl Totals<'_, '_> {
    pub(crate) fn tasks(&self) -> &TaskTally {
        &self.tasks
    }

    /// None if it has no value, or is not kept in the accounts.
    pub(crate) fn figure(&self, measure: Measure) -> Option<f64> {
        use Measure::*;
        let hours = (self.end - self.accounts.measured_from).hours();
        match (measure, self.scope) {
            (Attempts | Lost(_), Scope::Pool(pool)) => self.accounts.pools[pool].losses.figure(measure),
            (Preemptions, _) => Some(self.preemptions() as f64),
            (NodesMean, _) => ratio(self.billed_nodes().hours(self.end), hours),
            (NodesPeak, _) => Some(self.billed_nodes().peak(self.end) as f64),
            (NodeHours, _) => Some(self.billed_nodes().hours(self.end)),
            (Utilization, _) => Ledger::utilization(self.ledgers()),
            (Cost, _) => Some(self.sum(Ledger::cost)),
            (CostOf(part), _) => Some(self.sum(|ledger| ledger.cost_of(part))),
            (CostPerSuccess, _) => ratio(self.sum(Ledger::cost), self.workflows.succeeded() as f64),
            _ => self.tasks.figure(measure).or_else(|| self.workflows.figure(measure)),
        }
    }

    fn pools(&self) -> Range<usize> {
        if let Scope::Pool(pool) = self.scope { pool..pool + 1 } else { 0..self.accounts.pools.len() }
    }

    fn preemptions(&self) -> u64 {
        self.accounts.pools[self.pools()].iter().map(|pool| pool.preemptions).sum()
    }

    fn billed_nodes(&self) -> &Gauge {
        match self.scope {
            Scope::Pool(pool) => &self.accounts.pools[pool].billed_nodes,
            _ => &self.accounts.billed_nodes,
        }
    }
}

impl<'s> Totals<'_, 's> {
    fn ledgers(&self) -> &[Ledger<'s>] {
        match self.scope {
            Scope::Pool(pool) => &self.accounts.ledgers[self.accounts.pools[pool].offerings.clone()],
            _ => &self.accounts.ledgers,
        }
    }

    /// From 0, since `Iterator::sum` starts from -0.
    fn sum(&self, money: impl Fn(&Ledger<'s>) -> f64) -> f64 {
        self.ledgers().iter().map(money).fold(0.0, |sum, it| sum + it)
    }
}
