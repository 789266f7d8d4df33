//! `[autoscalers.NAME]`: what every kind has, and the list of kinds. Each kind is a file.

mod aws_batch;
mod bounds;
mod cluster;
mod deadline;
mod formula;
mod karpenter;
mod per_task;
mod provisioner;
mod queue;

pub(crate) use aws_batch::AwsBatchRule;
pub(crate) use bounds::{Bounds, ScaledPool};
pub(crate) use cluster::{ClusterRule, Expander};
pub(crate) use deadline::{DeadlinePolicy, DeadlineRule};
pub(crate) use formula::FormulaRule;
pub(crate) use karpenter::{Consolidation, DisruptionBudget, KarpenterRule};
pub(crate) use per_task::PerTaskRule;
pub(super) use provisioner::assign_pools;
pub(crate) use provisioner::{Provisioner, SlotCount, Strategy};
pub(crate) use queue::{QueueRule, Removal};

use super::Scenario;
use super::keys::prelude::*;
use super::read::{Names, Table};
use crate::error::{Error, Result};
use crate::units::Span;

/// Makes `ScalingRule`, with a case for each kind, and the keys of the table.
macro_rules! kinds {
    ($($case:ident($rule:ty),)*) => {
        #[derive(Clone, Debug)]
        pub(crate) enum ScalingRule {
            $($case($rule),)*
        }

        #[derive(Clone, Copy, PartialEq)]
        enum RuleKind {
            $($case,)*
        }

        impl Choice for RuleKind {
            const NAMES: &[&str] = &[$(<$rule>::KIND),*];
            const CASES: &[Self] = &[$(Self::$case),*];
        }

        pub(super) const SECTION: Section = selected_by("kind", &[KEYS, bounds::KEYS, provisioner::KEYS, $(<$rule>::KEYS),*]);

        impl ScalingRule {
            fn read(table: &Table, known: Known) -> Result<Self> {
                let kind = table.get("kind")?;
                table.refuse_foreign_keys(&[])?;
                match kind {
                    $(RuleKind::$case => <$rule>::read(table, known).map(Self::$case),)*
                }
            }

            fn interval(&self, table: &Table) -> Result<Span> {
                match self {
                    $(Self::$case(_) => <$rule>::interval(table),)*
                }
            }

            /// The pools that it sizes.
            pub(crate) fn pools(&self) -> Vec<SizedPool> {
                match self {
                    $(Self::$case(rule) => rule.pools(),)*
                }
            }
        }
    };
}

kinds! {
    Queue(QueueRule),
    AzureFormula(FormulaRule),
    Deadline(DeadlineRule),
    Cluster(ClusterRule),
    Karpenter(KarpenterRule),
    AwsBatch(AwsBatchRule),
    PerTask(PerTaskRule),
}

#[rustfmt::skip]
const KEYS: &[KeySpec] = &[
    key("kind", RuleKind::KIND, Required, "The rule that it follows."),
    key("lag", Time, Is("0s"), "It sees the world as it was this long ago. A provisioner has none."),
];

/// The settings of one kind of autoscaler.
trait Rule: Sized {
    /// Its value of `kind`.
    const KIND: &str;
    /// Its own keys.
    const KEYS: &[KeySpec];

    fn read(table: &Table, known: Known) -> Result<Self>;

    /// How often it may look while nothing happens.
    fn interval(table: &Table) -> Result<Span> {
        table.get("interval")
    }

    fn pools(&self) -> Vec<SizedPool>;
}

#[derive(Clone, Debug)]
pub(crate) struct Autoscaler {
    pub(crate) name: String,
    /// Above zero.
    pub(crate) interval: Span,
    pub(crate) lag: Span,
    pub(crate) rule: ScalingRule,
}

/// A pool that an autoscaler sizes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SizedPool {
    pub(crate) pool: usize,
    /// The autoscaler's key that names it.
    key: &'static str,
    /// The most nodes that it may order; none if no key says.
    pub(crate) max: Option<u32>,
}

impl Scenario {
    /// The autoscaler that sizes a pool, and how.
    pub(crate) fn autoscaler_of(&self, pool: usize) -> Option<(&Autoscaler, SizedPool)> {
        self.autoscalers.iter().find_map(|autoscaler| {
            let sized = autoscaler.rule.pools().into_iter().find(|sized| sized.pool == pool)?;
            Some((autoscaler, sized))
        })
    }
}

/// What has been read by the time that autoscalers are.
#[derive(Clone, Copy)]
pub(super) struct Known<'a> {
    pub(super) scenario: &'a Scenario,
    pub(super) pools: &'a Names,
    pub(super) workloads: &'a Names,
}

pub(super) fn read_all(tables: &[Table], known: Known) -> Result<Vec<Autoscaler>> {
    let pools = &known.scenario.pools;
    let mut owners: Vec<Option<&Table>> = vec![None; pools.len()];
    let mut autoscalers = Vec::new();
    for table in tables {
        let rule = ScalingRule::read(table, known)?;
        for sized in rule.pools() {
            if let Some(owner) = owners[sized.pool].replace(table) {
                let cause = format!(
                    "the pool `{}` is already sized by {}",
                    pools[sized.pool].name, owner.path
                );
                let remedy =
                    "a pool has one autoscaler at most, in one role: name other pools here";
                return Err(table.blame(sized.key, Error::new(cause).help(remedy)));
            }
        }
        let interval = rule.interval(table)?;
        autoscalers.push(Autoscaler { name: table.name(), interval, lag: table.get("lag")?, rule });
    }
    Ok(autoscalers)
}
