//! The ledgers and tallies that metrics are read from. They leave out the warm-up.

mod ledger;
mod measure;
mod tally;

use std::ops::Range;

pub(crate) use self::ledger::Ledger;
use self::tally::Losses;
pub(crate) use self::tally::{TallyId, TaskTally, WorkflowTally};
use super::{OfferingId, TaskOutcome};
use crate::engine::{Gauge, Id};
use crate::scenario::Scenario;
use crate::scenario::spec::Cause;
use crate::units::Instant;

pub(crate) struct Accounts<'s> {
    scenario: &'s Scenario,
    measured_from: Instant,
    /// By offering.
    ledgers: Vec<Ledger<'s>>,
    pools: Vec<PoolAccount>,
    billed_nodes: Gauge,
    /// By `TallyId`: two for each stage of each workload.
    tasks: Vec<TaskTally>,
    /// By `TallyId`: two for each workload.
    workflows: Vec<WorkflowTally>,
    /// Each workload's place among the stages.
    stages: Vec<Range<usize>>,
}

struct PoolAccount {
    offerings: Range<usize>,
    billed_nodes: Gauge,
    losses: Losses,
    preemptions: u64,
}

/// Lays lists of these lengths end to end.
fn ranges(lengths: impl Iterator<Item = usize>) -> impl Iterator<Item = Range<usize>> {
    lengths.scan(0, |end, length| {
        *end += length;
        Some(*end - length..*end)
    })
}

impl<'s> Accounts<'s> {
    pub(crate) fn new(scenario: &'s Scenario) -> Self {
        let from = Instant::at(scenario.warmup);
        let ledgers = scenario
            .pools
            .iter()
            .flat_map(|pool| pool.offerings.iter().map(move |offering| Ledger::new(offering, pool.billing, from)));
        let pools = ranges(scenario.pools.iter().map(|pool| pool.offerings.len())).map(|offerings| PoolAccount {
            offerings,
            billed_nodes: Gauge::new(from),
            losses: Losses::default(),
            preemptions: 0,
        });
        let stages: Vec<_> = ranges(scenario.workloads.iter().map(|workload| workload.stages.len())).collect();
        Self {
            scenario,
            measured_from: from,
            ledgers: ledgers.collect(),
            pools: pools.collect(),
            billed_nodes: Gauge::new(from),
            tasks: vec![TaskTally::default(); 2 * stages.last().map_or(0, |last| last.end)],
            workflows: vec![WorkflowTally::default(); 2 * stages.len()],
            stages,
        }
    }

    #[inline]
    pub(crate) fn measured_from(&self) -> Instant {
        self.measured_from
    }

    #[inline]
    pub(crate) fn ledger(&mut self, offering: OfferingId) -> &mut Ledger<'s> {
        &mut self.ledgers[offering.index()]
    }

    #[inline]
    pub(crate) fn tasks(&mut self, stage: TallyId) -> &mut TaskTally {
        &mut self.tasks[stage.place()]
    }

    #[inline]
    pub(crate) fn workflows(&mut self, workload: TallyId) -> &mut WorkflowTally {
        &mut self.workflows[workload.place()]
    }

    /// A node's bill starts, with a `change` of 1, or ends, with -1.
    pub(crate) fn count_billed(&mut self, now: Instant, offering: OfferingId, change: i64) {
        let pool = self.pool_of(offering);
        self.pools[pool].billed_nodes.add(now, change);
        self.billed_nodes.add(now, change);
    }

    pub(crate) fn count_preemption(&mut self, now: Instant, offering: OfferingId) {
        let pool = self.pool_of(offering);
        self.pools[pool].preemptions += u64::from(now >= self.measured_from);
    }

    fn pool_of(&self, offering: OfferingId) -> usize {
        self.pools.partition_point(|pool| pool.offerings.end <= offering.index())
    }

    #[inline]
    pub(crate) fn count_attempt(&mut self, stage: TallyId, pool: usize) {
        self.pools[pool].losses.attempts += u64::from(stage.is_measured());
    }

    pub(crate) fn count_loss(&mut self, stage: TallyId, pool: usize, cause: Cause) {
        self.tasks(stage).count_loss(cause);
        self.pools[pool].losses.lost[cause as usize] += u64::from(stage.is_measured());
    }

    /// A workload's tasks that have ended so, those of the warm-up too.
    pub(crate) fn ended_since_start(&self, workload: usize, outcome: TaskOutcome) -> u64 {
        let Range { start, end } = self.stages[workload];
        self.tasks[2 * start..2 * end].iter().map(|tally| tally.ended(outcome)).sum()
    }
}
