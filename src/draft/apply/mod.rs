//! A scenario's settings in the user's own terms. `init --from` reads the files of settings back.

mod aws_batch;
mod azure;
mod karpenter;
mod nextflow;
mod node_groups;
mod runners;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::sheet::comment;
use crate::scenario::Scenario;
use crate::scenario::spec::{Pool, Provisioner, ScalingRule, SlotCount};
use crate::units::Slots;

/// A file's name, which has no folder, and its text.
pub(crate) type File = (String, String);

const KEEP_OWN_TYPES: &str =
    "It lists only types and zones that the catalog has. If no step changes them, keep your own.";

/// A file for each part of `scenario` that a real system has settings for.
/// `is_nextflow` if its traces are Nextflow's.
pub(crate) fn files(scenario: &Scenario, is_nextflow: bool) -> Vec<File> {
    let mut files = Vec::new();
    for autoscaler in &scenario.autoscalers {
        match &autoscaler.rule {
            ScalingRule::Karpenter(rule) => {
                files.push(karpenter::node_pools(scenario, &autoscaler.name, rule))
            }
            ScalingRule::AwsBatch(rule) => {
                files.extend(aws_batch::files(scenario, &autoscaler.name, rule))
            }
            ScalingRule::AzureFormula(rule) => {
                files.push(azure::scaled_pool(scenario, autoscaler, rule))
            }
            _ => {}
        }
    }
    files.extend(azure::fixed_pools(scenario));
    files.extend(node_groups::nodes(scenario));
    files.extend(scenario.runners.iter().map(|runners| runners::values(scenario, runners)));
    files.extend(is_nextflow.then(|| nextflow::config(scenario)).flatten());
    files
}

/// One YAML document, under a comment for each note.
fn yaml(notes: &[String], document: &serde_json::Value) -> String {
    let body = serde_saphyr::to_string(document).expect("JSON can be written as YAML");
    notes.iter().map(|note| comment("", note)).chain([body]).collect()
}

/// A name that Kubernetes takes. A scenario's names hold only letters, digits, `_` and `-`.
fn kubernetes_name(name: &str) -> String {
    name.to_lowercase().replace('_', "-").trim_matches('-').to_owned()
}

/// The types that a pool may launch. It is empty for a plain pool.
#[derive(Default)]
struct Types<'a> {
    whole_families: Vec<&'a str>,
    /// Those of the other families.
    others: Vec<&'a str>,
    all: Vec<&'a str>,
}

impl<'a> Types<'a> {
    fn of(pool: &'a Pool) -> Self {
        let Some(choice) = &pool.catalog else { return Self::default() };
        let mut families: IndexMap<&str, Vec<&str>> = IndexMap::new();
        for offerings in
            pool.offerings.chunk_by(|one, other| one.instance_type == other.instance_type)
        {
            families.entry(&offerings[0].family).or_default().push(&offerings[0].instance_type);
        }
        let ordinary = Vec::from_iter(choice.catalog().types().filter(|listed| !listed.is_special));
        let mut types = Self::default();
        for (family, chosen) in families {
            let listed = ordinary
                .iter()
                .filter(|listed| listed.family == family)
                .map(|listed| listed.name.as_str());
            if BTreeSet::from_iter(listed) == BTreeSet::from_iter(chosen.iter().copied()) {
                types.whole_families.push(family);
            } else {
                types.others.extend(&chosen);
            }
            types.all.extend(chosen);
        }
        types
    }
}

/// None if the pool may use every zone of its catalog.
fn zones(pool: &Pool) -> Option<BTreeSet<&str>> {
    let is_narrowed = pool.catalog.as_ref().is_some_and(|choice| choice.narrows_zones());
    is_narrowed.then(|| pool.offerings.iter().map(|offering| offering.zone.as_str()).collect())
}

/// The count for the provisioner's pool at `place`.
fn whole_slots(count: &SlotCount, place: usize) -> Option<u64> {
    count.of(place).map(|thousandths| thousandths / u64::from(Slots::ONE.thousandths()))
}

/// For a system that has a cap on each of its `parts`, and none on them together.
fn note_of_shared_cap(provisioner: &Provisioner, parts: usize) -> Option<String> {
    let is_shared = parts > 1 && matches!(provisioner.max_slots, SlotCount::Together(_));
    let cpus = whole_slots(&provisioner.max_slots, 0).filter(|_| is_shared)?;
    Some(format!(
        "The scenario caps its nodes at {cpus} CPUs in all. Here each kind has that cap, so the sum can be higher."
    ))
}
