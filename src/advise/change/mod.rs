//! What a team can change, and the keys that each change sets.

mod pools;
mod runners;
mod spot;
mod tasks;

use toml::Value;

pub(super) use self::pools::formula_cap;
use self::pools::{choose_families, choose_type, provision, resize, scale_by_formula};
use self::runners::{keep_warm, use_scale_sets};
use self::spot::{buy_spot, keep_on_demand, on_demand_pool};
pub(super) use self::tasks::MIN_MEMORY;
use self::tasks::{allow_eviction, retry, rightsize};
use super::baseline::Baseline;
use super::document::Document;

/// Changes apply in this order, so that each finds the tables that it builds on.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Change {
    /// Hands the pools to their platform's provisioner, and CI jobs to scale sets.
    Provision,
    /// Puts scale sets in the place of older runner controllers.
    ScaleSets,
    /// For a provisioner to choose from, with the most CPUs of a node.
    Families {
        families: Vec<String>,
        largest: Option<u32>,
    },
    /// For pools that have one type.
    Type(String),
    Spot,
    OnDemand,
    /// Sizes an Azure Batch pool by its pending tasks, up to a percentage of today's slots.
    Formula {
        percent: u32,
    },
    /// Every cap and every fixed pool, as a percentage of what it was.
    Size {
        percent: u32,
    },
    Count {
        key: String,
        count: u32,
    },
    Strategy(&'static str),
    IdleFor(&'static str),
    /// Whether consolidation may evict running tasks.
    Eviction(bool),
    Rightsize {
        memory: Option<&'static str>,
        slots: Option<&'static str>,
        headroom: u32,
    },
    Retries(u32),
    Fallback {
        after_attempts: u32,
    },
    /// Keeps this many of each workload's stages, those with the longest tasks, off spot.
    OnDemandStages(usize),
    /// With no `hours`, all week.
    Warm {
        fleet: String,
        count: u32,
        hours: Option<String>,
    },
}

impl Change {
    /// Whether the two are values of one choice.
    pub(super) fn rivals(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Count { key: own, .. }, Self::Count { key: other, .. })
            | (Self::Warm { fleet: own, .. }, Self::Warm { fleet: other, .. }) => own == other,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }

    /// Whether it makes nodes come and go with the work.
    pub(super) fn is_elastic(&self) -> bool {
        matches!(self, Self::Provision | Self::Formula { .. })
    }

    /// None if the scenario lacks what this would change.
    pub(super) fn apply(&self, document: &mut Document, today: &Baseline) -> Option<()> {
        match self {
            Self::Provision => provision(document, today)?,
            Self::ScaleSets => use_scale_sets(document),
            Self::Families { families, largest } => {
                choose_families(document, today, families, *largest)?
            }
            Self::Type(name) => choose_type(document, today, name)?,
            Self::Spot => buy_spot(document, today)?,
            Self::OnDemand => {
                let pools =
                    document.spot_pools().into_iter().filter(|pool| document.has_catalog(pool));
                for pool in pools.collect::<Vec<_>>() {
                    let is_free = document
                        .scaler_of(&pool)
                        .is_none_or(|(_, kind)| !["azure_formula", "deadline"].contains(&kind));
                    is_free.then_some(())?;
                    document.set(&format!("pools.{pool}.purchase"), vec!["on_demand"]);
                    document.remove(&format!("pools.{pool}.spot_discount"));
                }
            }
            Self::Formula { percent } => scale_by_formula(document, today, *percent)?,
            Self::Size { percent } => resize(document, today, *percent),
            Self::Count { key, count } => {
                counts(document).contains(key).then_some(())?;
                document.set(key, *count);
            }
            Self::Strategy(name) => {
                for table in document.provisioners() {
                    strategies(document, &table).contains(name).then_some(())?;
                    document.set(&format!("{table}.strategy"), *name);
                }
            }
            Self::IdleFor(time) => {
                idle_keys(document).iter().for_each(|key| document.set(key, *time))
            }
            Self::Eviction(is_allowed) => allow_eviction(document, *is_allowed)?,
            Self::Rightsize { memory, slots, headroom } => {
                rightsize(document, today, *memory, *slots, *headroom)
            }
            Self::Retries(count) => {
                document.paths("workloads").iter().for_each(|it| retry(document, it, *count))
            }
            Self::Fallback { after_attempts } => {
                let pool = on_demand_pool(document)?;
                for workload in document.workloads_on_nodes() {
                    document.set(
                        &format!("{workload}.failure.fallback.after_attempts"),
                        *after_attempts,
                    );
                    document
                        .set(&format!("{workload}.failure.fallback.pools"), vec![pool.as_str()]);
                }
            }
            Self::OnDemandStages(count) => keep_on_demand(document, today, *count)?,
            Self::Warm { fleet, count, hours } => {
                keep_warm(document, fleet, *count, hours.as_deref())?
            }
        }
        Some(())
    }
}

/// The keys that count nodes or runners, and can be changed one by one.
pub(super) fn counts(document: &Document) -> Vec<String> {
    let fixed =
        document.names("pools").into_iter().filter(|pool| document.scaler_of(pool).is_none());
    let mut keys: Vec<String> = fixed.map(|pool| format!("pools.{pool}.nodes")).collect();
    for (kinds, name) in [
        (&["queue", "cluster_autoscaler"][..], "min"),
        (&["queue"], "spare"),
        (&["aws_batch"], "min_slots"),
    ] {
        keys.extend(document.autoscalers(kinds).iter().map(|table| format!("{table}.{name}")));
    }
    keys.retain(|key| !document.get(key).is_some_and(Value::is_table));
    keys
}

/// The keys that bound how much runs at once.
pub(super) fn sizes(document: &Document) -> Vec<String> {
    let mut keys = counts(document);
    keys.retain(|key| key.ends_with(".nodes"));
    for table in [document.paths("autoscalers"), document.paths("runners")].concat() {
        for key in ["max", "max_slots"].map(|name| format!("{table}.{name}")) {
            keys.extend(document.paths(&key).into_iter().chain([key]));
        }
    }
    keys.retain(|key| document.number(key).is_some_and(|size| size > 0.0));
    keys
}

/// The keys that say how long a node stays when it has no work.
pub(super) fn idle_keys(document: &Document) -> Vec<String> {
    let kinds = [
        ("karpenter", "consolidate_after"),
        ("queue", "idle_for"),
        ("cluster_autoscaler", "unneeded_for"),
    ];
    let keys = |(kind, name): (&str, &'static str)| {
        document.autoscalers(&[kind]).into_iter().map(move |it| format!("{it}.{name}"))
    };
    kinds.into_iter().flat_map(keys).collect()
}

/// The strategies that the real service lets a user choose for this provisioner.
pub(super) fn strategies(document: &Document, table: &str) -> &'static [&'static str] {
    match document.text(&format!("{table}.kind")) {
        Some("aws_batch") if document.spot_pools().is_empty() => {
            &["best_fit", "best_fit_progressive"]
        }
        Some("aws_batch") => &["price_capacity", "capacity", "best_fit", "best_fit_progressive"],
        _ => &[],
    }
}
