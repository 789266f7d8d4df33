//! What a user can change of each kind of autoscaler.

use crate::scenario::spec::{Autoscaler, ScalingRule};

#[derive(Default)]
pub(crate) struct Knobs {
    /// The keys that keep nodes up with no work.
    pub(crate) floors: &'static [(&'static str, Floor)],
    /// The key of a cap on CPUs that advice may add where there is none.
    pub(crate) new_cap: Option<&'static str>,
    /// The key that says how long a node stays with no work.
    pub(crate) idle_key: Option<&'static str>,
    /// The values of `strategy` that the real service takes, on demand and on spot.
    pub(crate) strategies: [&'static [&'static str]; 2],
    /// The `strategy` that goes with a move to spot.
    pub(crate) spot_strategy: Option<&'static str>,
    /// One pool may launch on demand when spot is short.
    pub(crate) falls_back: bool,
    /// Each of its pools has a role that fixes whether it is spot.
    pub(crate) fixes_purchase: bool,
    /// The pool that has the role of never being spot.
    pub(crate) dedicated_pool: Option<usize>,
    /// A platform's provisioner could take its place.
    pub(crate) is_replaceable: bool,
}

/// What a floor counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Floor {
    Nodes,
    SpareNodes,
    Cpus,
}

impl Knobs {
    pub(crate) fn of(autoscaler: &Autoscaler) -> Self {
        match &autoscaler.rule {
            ScalingRule::Queue(_) => Self {
                floors: &[("min", Floor::Nodes), ("spare", Floor::SpareNodes)],
                idle_key: Some("idle_for"),
                is_replaceable: true,
                ..Self::default()
            },
            ScalingRule::Cluster(_) => Self {
                floors: &[("min", Floor::Nodes)],
                idle_key: Some("unneeded_for"),
                is_replaceable: true,
                ..Self::default()
            },
            ScalingRule::AzureFormula(rule) => Self {
                fixes_purchase: true,
                dedicated_pool: rule.dedicated,
                is_replaceable: true,
                ..Self::default()
            },
            ScalingRule::Deadline(rule) => Self {
                fixes_purchase: true,
                dedicated_pool: Some(rule.dedicated),
                ..Self::default()
            },
            ScalingRule::Karpenter(_) => Self {
                new_cap: Some("max_slots"),
                idle_key: Some("consolidate_after"),
                falls_back: true,
                ..Self::default()
            },
            ScalingRule::AwsBatch(_) => Self {
                floors: &[("min_slots", Floor::Cpus)],
                new_cap: Some("max_slots"),
                strategies: [
                    &["best_fit", "best_fit_progressive"],
                    &["price_capacity", "capacity", "best_fit", "best_fit_progressive"],
                ],
                spot_strategy: Some("price_capacity"),
                ..Self::default()
            },
            ScalingRule::PerTask(_) => Self::default(),
        }
    }
}
