//! Pools of a fixed size, where nothing tells which system keeps them up.

use super::File;
use super::azure::vm_size;
use crate::error::printable;
use crate::scenario::Scenario;
use crate::scenario::spec::{Pool, Purchase};
use crate::units::counted;

/// None if every pool scales, or is Azure's.
pub(super) fn nodes(scenario: &Scenario) -> Option<File> {
    let pools = scenario.pools.iter().enumerate();
    let fixed = pools.filter(|(index, pool)| {
        scenario.autoscaler_of(*index).is_none() && vm_size(pool).is_none()
    });
    let lines: String = fixed.map(|(_, pool)| line(pool)).collect();
    let note = "Keep these nodes up, in a node group or however you start them, and replace any that is lost.";
    (!lines.is_empty()).then(|| ("nodes.txt".to_owned(), format!("{note}\n\n{lines}")))
}

fn line(pool: &Pool) -> String {
    let kind = printable(&pool.offerings[0].instance_type);
    let what = match pool.purchases().first() {
        Some(Purchase::Spot) => format!("{kind}, on spot"),
        Some(Purchase::OnDemand) => format!("{kind}, on demand"),
        None => format!("{} slots", pool.room().slots),
    };
    format!("{}: {} of {what}\n", pool.name, counted(pool.nodes, "node"))
}
