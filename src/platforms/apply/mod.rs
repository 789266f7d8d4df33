//! A scenario's settings in the user's own terms. `init --from` reads the files of settings back.

mod node_groups;

use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::{Client, System, aws_batch, azure_batch, github, kubernetes, nextflow};
use crate::formats::toml_text::comment;
use crate::scenario::Scenario;
use crate::scenario::spec::{Pool, Provisioner, ScalingRule, SlotCount};
use crate::units::Slots;

/// A file's name, which has no folder, and its text.
pub(crate) type File = (String, String);

pub(super) const KEEP_OWN_TYPES: &str =
    "It lists only types and zones that the catalog has. If no step changes them, keep your own.";

/// A file for each part of `scenario` that a real system has settings for.
pub(crate) fn files(scenario: &Scenario, system: System) -> Vec<File> {
    let mut files = Vec::new();
    for autoscaler in &scenario.autoscalers {
        match &autoscaler.rule {
            ScalingRule::Karpenter(rule) => {
                files.push(kubernetes::apply::node_pools(scenario, &autoscaler.name, rule))
            }
            ScalingRule::AwsBatch(rule) => {
                files.extend(aws_batch::apply::files(scenario, &autoscaler.name, rule))
            }
            ScalingRule::AzureFormula(rule) => {
                files.push(azure_batch::apply::scaled_pool(scenario, autoscaler, rule))
            }
            // `nodes.txt` and `nextflow.config` hold what these need.
            ScalingRule::Queue(_)
            | ScalingRule::Cluster(_)
            | ScalingRule::Deadline(_)
            | ScalingRule::PerTask(_) => {}
        }
    }
    files.extend(azure_batch::apply::fixed_pools(scenario));
    files.extend(node_groups::nodes(scenario));
    files.extend(scenario.runners.iter().map(|runners| github::apply::values(scenario, runners)));
    files.extend(
        (system.client == Some(Client::Nextflow))
            .then(|| nextflow::apply::whole_config(scenario))
            .flatten(),
    );
    files
}

/// One YAML document, under a comment for each note.
pub(super) fn yaml(notes: &[String], document: &serde_json::Value) -> String {
    let body = serde_saphyr::to_string(document).expect("JSON can be written as YAML");
    notes.iter().map(|note| comment("", note)).chain([body]).collect()
}

/// A name that Kubernetes takes. A scenario's names hold only letters, digits, `_` and `-`.
pub(super) fn kubernetes_name(name: &str) -> String {
    name.to_lowercase().replace('_', "-").trim_matches('-').to_owned()
}

/// The types that a pool may launch. It is empty for a plain pool.
#[derive(Default)]
pub(super) struct Types<'a> {
    pub(super) whole_families: Vec<&'a str>,
    /// Those of the other families.
    pub(super) others: Vec<&'a str>,
    pub(super) all: Vec<&'a str>,
}

impl<'a> Types<'a> {
    pub(super) fn of(pool: &'a Pool) -> Self {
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
pub(super) fn zones(pool: &Pool) -> Option<BTreeSet<&str>> {
    let is_narrowed = pool.catalog.as_ref().is_some_and(|choice| choice.narrows_zones());
    is_narrowed.then(|| pool.offerings.iter().map(|offering| offering.zone.as_str()).collect())
}

/// The count for the provisioner's pool at `place`.
pub(super) fn whole_slots(count: &SlotCount, place: usize) -> Option<u64> {
    count.of(place).map(|thousandths| thousandths / u64::from(Slots::ONE.thousandths()))
}

/// For a system that has a cap on each of its `parts`, and none on them together.
pub(super) fn note_of_shared_cap(provisioner: &Provisioner, parts: usize) -> Option<String> {
    let is_shared = parts > 1 && matches!(provisioner.max_slots, SlotCount::Together(_));
    let cpus = whole_slots(&provisioner.max_slots, 0).filter(|_| is_shared)?;
    Some(format!(
        "The scenario caps its nodes at {cpus} CPUs in all. Here each kind has that cap, so the sum can be higher."
    ))
}
