//! A cluster autoscaler that gave up on nodes before they had booted.

use super::{WaitLedger, Waited, abandoned};
use crate::diagnose::finding::{Evidence, Finding, FindingKind};
use crate::diagnose::remedy::{Remedy, round_time};
use crate::scenario::spec::ClusterRule;
use crate::sim::holdups::{PoolHoldup, Restraint};
use crate::sim::record::{Decision, NodeState};
use crate::units::Span;

pub(crate) struct SlowBoot {
    pub(crate) table: String,
    pub(crate) pool: String,
    pub(crate) provision_timeout: Span,
    pub(crate) backoff: Span,
    pub(crate) typical_boot: Span,
    pub(crate) longest_boot: Span,
    pub(crate) first: Decision,
    pub(crate) waited: Waited,
}

pub(super) fn find(
    waits: &WaitLedger,
    table: &str,
    rule: &ClusterRule,
    index: usize,
) -> Option<Finding> {
    let holdups = [PoolHoldup::BootGivenUp, PoolHoldup::Controller(Restraint::BackoffAfterBoot)];
    let waited = waits.if_notable(waits.seconds_in(index, &holdups))?;
    let nodes = abandoned(waits.run, index, &[NodeState::Booting]);
    let first = nodes.iter().min_by_key(|node| node.decision.at)?;
    let pool = &waits.run.scenario.pools[index];
    let longest_boot = pool.boot.max().unwrap_or_else(|| pool.boot.quantile(0.99));
    let longer = round_time(longest_boot.max(rule.provision_timeout).scaled(1.5));
    let evidence = SlowBoot {
        table: table.to_owned(),
        pool: pool.name.clone(),
        provision_timeout: rule.provision_timeout,
        backoff: rule.backoff,
        typical_boot: pool.boot.quantile(0.5),
        longest_boot,
        first: first.decision.clone(),
        waited,
    };
    let finding = Finding::new(FindingKind::BootTimeout, nodes.len(), Evidence::SlowBoot(evidence));
    Some(waits.weighed(finding, waited, vec![Remedy::set(table, "provision_timeout", longer)]))
}
