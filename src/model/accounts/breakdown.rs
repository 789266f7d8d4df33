//! A replication's figures by stage and by offering.
//! All but the maxima are sums, so that replications add up.

use std::sync::Arc;

use super::{Accounts, TallyId, TaskTally};
use crate::model::TaskOutcome;
use crate::scenario::CostPart;
use crate::scenario::spec::{Cause, Group};
use crate::units::Span;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Breakdown {
    /// The same stages in the same order for every replication of a scenario.
    pub(crate) stages: Vec<StageFigures>,
    /// Only those that had a node, in the scenario's order.
    pub(crate) offerings: Vec<OfferingFigures>,
}

/// Of a stage, or of the rows of a history that have one stage and label.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct StageFigures {
    pub(crate) workload: usize,
    pub(crate) name: Arc<str>,
    pub(crate) label: Arc<str>,
    pub(crate) tasks: u64,
    pub(crate) tasks_failed: u64,
    pub(crate) attempts: u64,
    /// By `Cause`.
    pub(crate) lost: [u64; Cause::ALL.len()],
    pub(crate) waits_s: Spread,
    /// Useful, lost and overhead.
    pub(crate) slot_hours: [f64; 3],
    pub(crate) cost: [f64; 3],
    /// Its rows that failed in the history, and their part of `cost`.
    pub(crate) failed_rows: u64,
    pub(crate) cost_of_failed_rows: f64,
    pub(crate) sizes: Sizes,
}

/// What tasks first requested, over all their nodes, and what their rows used.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Sizes {
    pub(crate) slots: Spread,
    pub(crate) memory_bytes: Spread,
    pub(crate) slots_used: Spread,
    pub(crate) memory_used_bytes: Spread,
}

/// Some values that are not negative.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Spread {
    pub(crate) count: u64,
    pub(crate) sum: f64,
    pub(crate) max: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct OfferingFigures {
    pub(crate) pool: usize,
    /// Among its pool's.
    pub(crate) offering: usize,
    pub(crate) node_hours: f64,
    pub(crate) cost: f64,
    pub(crate) launches: u64,
    pub(crate) preemptions: u64,
}

impl Spread {
    #[inline]
    pub(crate) fn of(value: f64) -> Self {
        Self { count: 1, sum: value, max: value }
    }

    #[inline]
    pub(crate) fn add(&mut self, other: Self) {
        self.count += other.count;
        self.sum += other.sum;
        self.max = self.max.max(other.max);
    }
}

impl Sizes {
    pub(crate) fn add(&mut self, other: &Self) {
        self.slots.add(other.slots);
        self.memory_bytes.add(other.memory_bytes);
        self.slots_used.add(other.slots_used);
        self.memory_used_bytes.add(other.memory_used_bytes);
    }
}

impl Accounts<'_> {
    /// Of a run that has been closed.
    pub(crate) fn breakdown(&self) -> Breakdown {
        let mut breakdown = Breakdown::default();
        for (index, workload) in self.scenario.workloads.iter().enumerate() {
            let groups: Vec<(usize, &Group)> =
                self.groups[index].clone().zip(workload.groups.iter()).collect();
            let alike =
                groups.chunk_by(|(_, a), (_, b)| (&a.name, &a.label) == (&b.name, &b.label));
            breakdown.stages.extend(alike.map(|groups| self.stage_figures(index, groups)));
        }
        for (pool, account) in self.pools.iter().enumerate() {
            let used = self.ledgers[account.offerings.clone()]
                .iter()
                .enumerate()
                .filter(|(_, it)| it.launches() + it.preemptions() > 0);
            breakdown.offerings.extend(used.map(|(offering, ledger)| OfferingFigures {
                pool,
                offering,
                node_hours: ledger.node_hours(),
                cost: ledger.cost(),
                launches: ledger.launches(),
                preemptions: ledger.preemptions(),
            }));
        }
        breakdown
    }

    /// `groups` have the same name and label, and each comes with its index among those of all
    /// workloads.
    fn stage_figures(&self, workload: usize, groups: &[(usize, &Group)]) -> StageFigures {
        let mut figures = StageFigures {
            workload,
            name: groups[0].1.name.clone(),
            label: groups[0].1.label.clone(),
            tasks: 0,
            tasks_failed: 0,
            attempts: 0,
            lost: Default::default(),
            waits_s: Spread::default(),
            slot_hours: Default::default(),
            cost: Default::default(),
            failed_rows: 0,
            cost_of_failed_rows: 0.0,
            sizes: Sizes::default(),
        };
        for &(index, group) in groups {
            let tally: &TaskTally = &self.tasks[TallyId::new(index, true).place()];
            let held = &self.held[index];
            figures.tasks += tally.submitted();
            figures.tasks_failed += tally.ended(TaskOutcome::Failed);
            figures.attempts += tally.losses().attempts;
            figures.lost.iter_mut().zip(tally.losses().lost).for_each(|(sum, lost)| *sum += lost);
            let waits = tally.waits();
            let max = waits.max().map_or(0.0, Span::secs);
            figures.waits_s.add(Spread { count: waits.count(), sum: waits.total_secs(), max });
            for part in
                [CostPart::Useful, CostPart::Lost, CostPart::Overhead].map(|part| part as usize)
            {
                figures.slot_hours[part] += held.slot_hours(part);
                figures.cost[part] += held.cost[part];
            }
            if group.had_failed {
                figures.failed_rows += tally.submitted();
                figures.cost_of_failed_rows += held.total_cost();
            }
            figures.sizes.add(tally.sizes());
        }
        figures
    }
}
