//! What the files of several systems need to know of a scenario's pools.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use crate::scenario::spec::{Pool, Provisioner, SlotCount};
use crate::units::Slots;

/// A name that Kubernetes takes. A scenario's names hold only letters, digits, `_` and `-`.
pub(crate) fn kubernetes_name(name: &str) -> String {
    name.to_lowercase().replace('_', "-").trim_matches('-').to_owned()
}

/// The types that a pool may launch. It is empty for a plain pool.
#[derive(Default)]
pub(in crate::platforms) struct Types<'a> {
    pub(in crate::platforms) whole_families: Vec<&'a str>,
    /// Those of the other families.
    pub(in crate::platforms) others: Vec<&'a str>,
    pub(in crate::platforms) all: Vec<&'a str>,
}

impl<'a> Types<'a> {
    pub(in crate::platforms) fn of(pool: &'a Pool) -> Self {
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
pub(in crate::platforms) fn zones(pool: &Pool) -> Option<BTreeSet<&str>> {
    let is_narrowed = pool.catalog.as_ref().is_some_and(|choice| choice.narrows_zones());
    is_narrowed.then(|| pool.offerings.iter().map(|offering| offering.zone.as_str()).collect())
}

/// The count for the provisioner's pool at `place`.
pub(in crate::platforms) fn whole_slots(count: &SlotCount, place: usize) -> Option<u64> {
    count.of(place).map(|thousandths| thousandths / u64::from(Slots::ONE.thousandths()))
}

/// For a system that has a cap on each of its `parts`, and none on them together.
pub(in crate::platforms) fn note_of_shared_cap(
    provisioner: &Provisioner,
    parts: usize,
) -> Option<String> {
    let is_shared = parts > 1 && matches!(provisioner.max_slots, SlotCount::Together(_));
    let cpus = whole_slots(&provisioner.max_slots, 0).filter(|_| is_shared)?;
    Some(format!(
        "The scenario caps its nodes at {cpus} CPUs in all. Here each kind has that cap, so the sum can be higher."
    ))
}
