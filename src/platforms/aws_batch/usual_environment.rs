//! The compute environment that a trace from AWS Batch ran on, where no file describes it.

use super::BATCH;
use crate::formats::Row;
use crate::platforms::price_list::PriceList;
use crate::scenario::spec::ScalingRule;
use crate::scenario::{Edit, KeyPath, Origin, Resolved};
use crate::units::Bytes;

/// What AWS Batch launches unless it is told otherwise.
const USUAL_FAMILIES: [&str; 3] = ["m6i", "c6i", "r6i"];

/// Assumed. Use is sampled, so a short task's peak reads as a few megabytes, in which no container
/// starts.
pub(crate) const MIN_MEMORY: Bytes = Bytes(256 << 20);

/// A draft gives each task a node of its own size, as that is all that the trace shows.
/// AWS Batch really packs tasks on instances, and advice must not claim that as a saving.
///
/// Puts the draft under AWS Batch's defaults. None if it does not scale from zero.
pub(crate) fn edits(drafted: &Resolved, prices: &PriceList) -> Option<Vec<Edit>> {
    let ([pool], [scaler]) = (&drafted.pools[..], &drafted.autoscalers[..]) else { return None };
    if !matches!(scaler.rule, ScalingRule::Queue(_)) {
        return None;
    }
    let is_listed = |family: &&str| prices.types_of(&[(*family).to_owned()]).next().is_some();
    let types = if USUAL_FAMILIES.iter().all(is_listed) {
        USUAL_FAMILIES.map(|family| format!("{family}.*")).to_vec()
    } else {
        vec!["*".to_owned()]
    };
    let purchase = if pool.is_spot() { "on spot" } else { "on demand" };
    let why = format!(
        "no file describes today's compute environment, so it has AWS Batch's defaults, {purchase}"
    );
    let origin = Origin::measured("the trace", "it ran on AWS Batch");
    let mut edits = prices.launch_from(pool, pool.is_spot());
    edits.extend([
        Edit::assume(pool.key().at("types"), types, &why),
        Edit::new(pool.key().at("reserved"), BATCH.reserved?, origin.clone()),
        Edit::unset(pool.key().at("nodes")),
        Edit::unset(scaler.key()),
        Edit::new(KeyPath::autoscaler(BATCH.kind).at("kind"), BATCH.kind, origin.clone()),
    ]);
    edits.extend(requests_from_use(drafted));
    Some(edits.into_iter().map(|edit| edit.credited_to(&origin)).collect())
}

fn requests_from_use(drafted: &Resolved) -> Vec<Edit> {
    const WHY: &str = "the trace has no requests, so each process asks for the most that it used";
    let has_only_use = |is_requested: fn(&Row) -> bool, is_used: fn(&Row) -> bool| {
        !drafted.rows().any(is_requested) && drafted.rows().any(is_used)
    };
    let mut edits = Vec::new();
    for table in drafted.workloads.iter().map(|workload| workload.key()) {
        if has_only_use(|row| row.slots.is_some(), |row| row.slots_used.is_some()) {
            edits.push(Edit::assume(table.at("rightsize.slots"), "max", WHY));
        }
        if has_only_use(|row| row.memory.is_some(), |row| row.memory_used.is_some()) {
            edits.push(Edit::assume(table.at("rightsize.memory"), "max", WHY));
            // The attempts that ran out of memory really ran, and stay in the replay.
            edits.push(Edit::advise(table.at("memory_enforced"), false));
            edits.push(Edit::advise(table.at("rightsize.min_memory"), MIN_MEMORY));
        }
    }
    edits
}
