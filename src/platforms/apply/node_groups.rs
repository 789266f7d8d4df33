//! Pools of one type, where nothing tells which system keeps them up.

use super::File;
use crate::error::printable;
use crate::platforms::azure_batch::vm_size_of;
use crate::scenario::Scenario;
use crate::scenario::spec::{Pool, Purchase, ScalingRule};
use crate::units::counted;

const NOTE: &str =
    "Set these in your node groups, or however you start nodes. A lost node is replaced.";

/// None if every pool has a file in its own system's terms.
pub(super) fn nodes(scenario: &Scenario) -> Option<File> {
    let lines: String = (0..scenario.pools.len()).filter_map(|pool| line(scenario, pool)).collect();
    (!lines.is_empty()).then(|| ("nodes.txt".to_owned(), format!("{NOTE}\n\n{lines}")))
}

fn line(scenario: &Scenario, index: usize) -> Option<String> {
    let pool = &scenario.pools[index];
    let (name, node) = (&pool.name, node(pool));
    let (bounds, idle) = match scenario.autoscaler_of(index).map(|(scaler, _)| &scaler.rule) {
        Some(ScalingRule::Queue(rule)) => (&rule.bounds, rule.idle_for),
        Some(ScalingRule::Cluster(rule)) => (&rule.bounds, rule.unneeded_for),
        None if vm_size_of(pool).is_none() => {
            return Some(format!("{name}: {} of {node}\n", counted(pool.nodes, "node")));
        }
        _ => return None,
    };
    let scaled = bounds.pools.iter().find(|scaled| scaled.pool == index)?;
    let spare = match scaled.spare {
        0 => String::new(),
        count => format!("; keep {count} beyond those needed"),
    };
    Some(format!(
        "{name}: {} to {} of {node}{spare}; remove a node once it has been idle for {idle}\n",
        scaled.min,
        counted(scaled.max, "node")
    ))
}

fn node(pool: &Pool) -> String {
    let kind = printable(&pool.offerings[0].instance_type);
    match pool.purchases().first() {
        Some(Purchase::Spot) => format!("{kind}, on spot"),
        Some(Purchase::OnDemand) => format!("{kind}, on demand"),
        None => format!("{} slots", pool.room().slots),
    }
}
