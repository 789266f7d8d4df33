//! A cluster autoscaler that kept ordering from pools with no capacity.

use std::collections::BTreeSet;

use super::{Abandoned, WaitLedger, Waited, abandoned};
use crate::diagnose::finding::{Evidence, Finding, FindingKind};
use crate::diagnose::findings::missing_nodes::LaunchObstacles;
use crate::diagnose::remedy::{Remedy, round_time};
use crate::diagnose::run::IndexedRun;
use crate::diagnose::sums::median;
use crate::scenario::spec::{ClusterRule, ScalingRule};
use crate::sim::holdups::{PoolHoldup, Restraint};
use crate::sim::record::{Decision, NodeState};
use crate::units::Span;

const UNLAUNCHED: [NodeState; 2] = [NodeState::Waiting, NodeState::Preempted];

pub(crate) struct DryPools {
    pub(crate) table: String,
    pub(crate) dry: Vec<String>,
    pub(crate) obstacles: LaunchObstacles,
    pub(crate) recourse: Recourse,
    /// How long it typically waited for a node, and the key that says so.
    pub(crate) patience: Span,
    pub(crate) patience_key: &'static str,
    pub(crate) backoff: Span,
    pub(crate) first: Decision,
    pub(crate) waited: Waited,
}

/// What it did about its other pools.
pub(crate) enum Recourse {
    HadNone,
    TurnedTo(Vec<String>),
    /// It went round the dry pools, each backoff ending before it gave up on the next.
    NeverTried(Vec<String>),
}

/// Whether a cluster autoscaler gave up on nodes of this pool that could not launch.
pub(crate) fn has_given_up_on(run: &IndexedRun, pool: usize) -> bool {
    let autoscaler = run.scenario.autoscaler_of(pool);
    let is_cluster = autoscaler
        .is_some_and(|(autoscaler, _)| matches!(autoscaler.rule, ScalingRule::Cluster(_)));
    is_cluster && !abandoned(run, pool, &UNLAUNCHED).is_empty()
}

pub(super) fn find(waits: &WaitLedger, table: &str, rule: &ClusterRule) -> Option<Finding> {
    let run = waits.run;
    let pools = || rule.bounds.pools.iter().map(|scaled| scaled.pool);
    let holdups = [PoolHoldup::NoCapacity, PoolHoldup::Controller(Restraint::BackoffAfterShortage)];
    let waited = waits.if_notable(pools().map(|pool| waits.seconds_in(pool, &holdups)).sum())?;
    let nodes: Vec<Abandoned> =
        pools().flat_map(|pool| abandoned(run, pool, &UNLAUNCHED)).collect();
    let first = nodes.iter().min_by_key(|node| node.decision.at)?;
    let were_dry: BTreeSet<usize> = nodes.iter().map(|node| node.stay.entry.node.pool).collect();
    let (dry, others): (Vec<usize>, Vec<usize>) = pools().partition(|pool| were_dry.contains(pool));
    let mut untried = others.clone();
    untried.retain(|pool| run.nodes.keys().all(|node| node.pool != *pool));
    let names = |pools: &[usize]| -> Vec<String> {
        pools.iter().map(|pool| run.scenario.pools[*pool].name.clone()).collect()
    };

    let patience = median(nodes.iter().map(|node| node.stay.length()));
    let sees_shortage =
        rule.shortage_seen_after.is_some_and(|after| after < rule.provision_timeout);
    let mut remedies = Vec::new();
    let recourse = if dry.len() > 1 && !untried.is_empty() {
        remedies.push(Remedy::set(table, "backoff", round_time(patience * (dry.len() as u64 + 1))));
        Recourse::NeverTried(names(&untried))
    } else if others.is_empty() {
        if rule.backoff > Span::MINUTE {
            remedies.push(Remedy::set(table, "backoff", Span::MINUTE));
        }
        Recourse::HadNone
    } else {
        Recourse::TurnedTo(names(&others))
    };
    if !others.is_empty() {
        let longest_boot =
            pools().map(|pool| run.scenario.pools[pool].boot.quantile(0.99)).max()?;
        let timeout = round_time((longest_boot * 2).max(Span::MINUTE));
        if !sees_shortage && timeout < rule.provision_timeout {
            remedies.push(Remedy::set(table, "provision_timeout", timeout));
        }
        remedies.push(Remedy::set(
            table,
            "pools",
            [names(&others), names(&dry)].concat().join(","),
        ));
    }
    let evidence = DryPools {
        table: table.to_owned(),
        dry: names(&dry),
        obstacles: LaunchObstacles::of(run, dry[0]),
        recourse,
        patience,
        patience_key: if sees_shortage { "shortage_seen_after" } else { "provision_timeout" },
        backoff: rule.backoff,
        first: first.decision.clone(),
        waited,
    };
    let finding = Finding::new(FindingKind::Backoff, nodes.len(), Evidence::DryPools(evidence));
    Some(waits.weighed(finding, waited, remedies))
}
