//! A cluster autoscaler that kept giving up on the nodes that it had ordered.

use std::collections::BTreeSet;

use super::Waits;
use crate::report::explain::finding::{Finding, length, median, sighting};
use crate::report::explain::reading::{Reading, Stay};
use crate::report::explain::remedy::{Remedy, round_time};
use crate::report::explain::shortages::obstacles;
use crate::report::words::{counted, joined};
use crate::scenario::spec::{ClusterRule, ScalingRule};
use crate::sim::holdups::{Holdup, PoolHoldup, Restraint};
use crate::sim::record::{Decision, NodeState};
use crate::units::Span;

const UNLAUNCHED: [NodeState; 2] = [NodeState::Waiting, NodeState::Preempted];

/// A node that was given up on.
struct Abandoned<'a> {
    stay: Stay,
    decision: &'a Decision,
}

pub(super) fn findings(waits: &Waits) -> Vec<Finding> {
    let mut findings = Vec::new();
    for autoscaler in &waits.reading.scenario.autoscalers {
        let ScalingRule::Cluster(rule) = &autoscaler.rule else { continue };
        let table = format!("autoscalers.{}", autoscaler.name);
        findings.extend(
            rule.bounds
                .pools
                .iter()
                .filter_map(|scaled| slow_boot(waits, &table, rule, scaled.pool)),
        );
        findings.extend(shortage(waits, &table, rule));
    }
    findings
}

/// Whether a cluster autoscaler gave up on nodes of this pool that could not launch.
pub(crate) fn has_given_up_on(reading: &Reading, pool: usize) -> bool {
    let is_cluster = reading
        .scenario
        .autoscaler_of(pool)
        .is_some_and(|(it, _)| matches!(it.rule, ScalingRule::Cluster(_)));
    is_cluster && !abandoned(reading, pool, &UNLAUNCHED).is_empty()
}

/// The nodes of a pool that a decision removed while they were in one of `states`.
fn abandoned<'a>(reading: &Reading<'a>, pool: usize, states: &[NodeState]) -> Vec<Abandoned<'a>> {
    let lives = reading.nodes.iter().filter(|(node, _)| node.pool == pool);
    let steps = lives.flat_map(|(_, life)| life.stays.windows(2));
    let removals = steps.filter(|two| {
        states.contains(&two[0].entry.state) && two[1].entry.state == NodeState::Gone
    });
    removals
        .filter_map(|two| {
            Some(Abandoned {
                stay: two[0],
                decision: &reading.record.decisions[two[1].entry.decision?],
            })
        })
        .collect()
}

fn waited(waits: &Waits, pool: usize, holdups: &[PoolHoldup]) -> f64 {
    holdups
        .iter()
        .filter_map(|holdup| waits.by_holdup.get(&Holdup::Pool(pool, *holdup)))
        .map(|spent| spent.seconds)
        .sum()
}

fn slow_boot(waits: &Waits, table: &str, rule: &ClusterRule, index: usize) -> Option<Finding> {
    let lost = waited(
        waits,
        index,
        &[PoolHoldup::BootGivenUp, PoolHoldup::Controller(Restraint::BackoffAfterBoot)],
    );
    let nodes = abandoned(waits.reading, index, &[NodeState::Booting]);
    let first =
        nodes.iter().min_by_key(|node| node.decision.at).filter(|_| waits.is_notable(lost))?;
    let pool = &waits.reading.scenario.pools[index];
    let headline = format!(
        "`{table}` gave up on {} that had not finished booting: its `provision_timeout` of {} is too short for \
         `pools.{}.boot`",
        counted(nodes.len(), "node"),
        rule.provision_timeout,
        pool.name
    );
    let longest = pool.boot.max().unwrap_or_else(|| pool.boot.quantile(0.99));
    let typical = pool.boot.quantile(0.5);
    let up_to =
        if longest > typical { format!(", and up to {}", length(longest)) } else { String::new() };
    let longer = Remedy::set(
        table,
        "provision_timeout",
        round_time(longest.max(rule.provision_timeout).scaled(1.5)),
    );
    Some(Finding {
        truth: Some(format!(
            "a node of pool `{}` takes {} to boot{up_to}",
            pool.name,
            length(typical)
        )),
        seen: Some(sighting(first.decision)),
        done: Some(format!(
            "removed each, left the pool alone for its `backoff` of {} or more, and ordered again",
            rule.backoff
        )),
        ..waits.finding("boot_timeout", nodes.len(), headline, lost, vec![longer])
    })
}

fn shortage(waits: &Waits, table: &str, rule: &ClusterRule) -> Option<Finding> {
    let reading = waits.reading;
    let pools = || rule.bounds.pools.iter().map(|scaled| scaled.pool);
    let holdups = [PoolHoldup::NoCapacity, PoolHoldup::Controller(Restraint::BackoffAfterShortage)];
    let lost: f64 = pools().map(|pool| waited(waits, pool, &holdups)).sum();
    let nodes: Vec<Abandoned> =
        pools().flat_map(|pool| abandoned(reading, pool, &UNLAUNCHED)).collect();
    let first =
        nodes.iter().min_by_key(|node| node.decision.at).filter(|_| waits.is_notable(lost))?;
    let were_dry: BTreeSet<usize> = nodes.iter().map(|node| node.stay.entry.node.pool).collect();
    let (dry, others): (Vec<usize>, Vec<usize>) = pools().partition(|pool| were_dry.contains(pool));
    let untried: Vec<usize> = others
        .iter()
        .copied()
        .filter(|pool| reading.nodes.keys().all(|node| node.pool != *pool))
        .collect();
    let name = |pool: &usize| reading.scenario.pools[*pool].name.as_str();
    let names = |pools: &[usize]| {
        joined(&pools.iter().map(|pool| format!("`{}`", name(pool))).collect::<Vec<_>>())
    };

    let patience = median(nodes.iter().map(|node| node.stay.length()));
    let is_told = rule.shortage_seen_after.is_some_and(|after| after < rule.provision_timeout);
    let key = if is_told { "shortage_seen_after" } else { "provision_timeout" };
    let is_loop = dry.len() > 1 && !untried.is_empty();
    let mut headline =
        format!("`{table}` ordered nodes from {}, which had no capacity", names(&dry));
    let mut done = format!(
        "gave up on each after {} (`{key}`), and left its pool alone for its `backoff` of {} or more",
        length(patience),
        rule.backoff
    );
    let mut remedies = Vec::new();
    if is_loop {
        headline += &format!(
            ", and never from {}: each `backoff` ended before the others reached their `{key}`",
            names(&untried)
        );
        done += ", but then went back to the first";
        remedies.push(Remedy::set(table, "backoff", round_time(patience * (dry.len() as u64 + 1))));
    } else if others.is_empty() {
        remedies.extend(
            (rule.backoff > Span::MINUTE).then(|| Remedy::set(table, "backoff", Span::MINUTE)),
        );
    } else {
        headline += &format!(", before it turned to {}", names(&others));
    }
    if !others.is_empty() {
        let longest_boot =
            pools().map(|pool| reading.scenario.pools[pool].boot.quantile(0.99)).max()?;
        let timeout = round_time((longest_boot * 2).max(Span::MINUTE));
        remedies.extend(
            (!is_told && timeout < rule.provision_timeout)
                .then(|| Remedy::set(table, "provision_timeout", timeout)),
        );
        let order: Vec<&str> = others.iter().chain(&dry).map(name).collect();
        remedies.push(Remedy::set(table, "pools", order.join(",")));
    }
    let obstacles = obstacles(reading, dry[0]);
    Some(Finding {
        truth: Some(format!(
            "{} could not launch, held back by {obstacles}",
            counted(nodes.len(), "node")
        )),
        seen: Some(sighting(first.decision)),
        done: Some(done),
        ..waits.finding("backoff", nodes.len(), headline, lost, remedies)
    })
}
