//! The nodes that a trace from Google Batch ran on, where no file describes them.

use super::BATCH;
use crate::platforms::price_list::PriceList;
use crate::scenario::{Edit, KeyPath, Origin, Resolved};

/// Those whose cores are the task's own.
const USUAL_TYPES: [&str; 3] = ["*-standard-*", "*-highmem-*", "*-highcpu-*"];

/// A draft shares nodes among tasks, which Google Batch never does. This starts one for each.
/// None if the pools already do.
pub(crate) fn edits(drafted: &Resolved, prices: &PriceList) -> Option<Vec<Edit>> {
    let pools = Vec::from_iter(drafted.pools.iter().filter(|pool| !pool.owned));
    let [pool] = &pools[..] else { return None };
    if pool.is_provisioned() {
        return None;
    }
    let is_listed = |pattern: &&str| prices.has_type_with(pattern.trim_matches('*'));
    let mut types = Vec::from_iter(USUAL_TYPES.into_iter().filter(is_listed));
    types.extend(types.is_empty().then_some("*"));
    let origin = Origin::measured("the trace", "it ran on Google Batch");
    let table = KeyPath::autoscaler(BATCH.kind);
    let mut edits = prices.launch_from(pool, pool.is_spot());
    edits.extend(drafted.scaler_of(pool).map(|scaler| Edit::unset(scaler.key())));
    edits.extend([
        Edit::assume(pool.key().at("types"), types, "no file gives today's `machineType`"),
        Edit::unset(pool.key().at("nodes")),
        Edit::unset(pool.key().at("cold_start")),
        Edit::new(table.at("kind"), BATCH.kind, origin.clone()),
        Edit::new(table.at("pools"), vec![&pool.name], origin.clone()),
    ]);
    Some(edits.into_iter().map(|edit| edit.credited_to(&origin)).collect())
}
