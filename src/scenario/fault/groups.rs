//! `types`, `zones` and `per`:
//! the offerings that a fault strikes, and which of them it strikes together.

use indexmap::IndexMap;

use super::keys::Per;
use super::{Effect, FaultGroup};
use crate::error::{Result, did_you_mean, quoted};
use crate::formats::catalog::Glob;
use crate::note::{Code, Note};
use crate::scenario::read::{Field, Table};
use crate::scenario::spec::{Offering, Pool};

/// `struck` are the indexes of the fault's pools.
pub(super) fn read(
    table: &Table,
    effect: &Effect,
    struck: &[usize],
    pools: &[Pool],
) -> Result<Vec<FaultGroup>> {
    let catalogs = || {
        struck
            .iter()
            .filter_map(|pool| pools[*pool].catalog.as_ref())
            .map(|choice| choice.catalog())
    };
    if catalogs().next().is_none() {
        table.refuse_without(
            "a `catalog` in one of the fault's pools",
            &["types", "zones", "per"],
        )?;
    }
    let types = items(table, "types")?;
    let zones = items(table, "zones")?;
    let types = globs(&types, || {
        catalogs().flat_map(|it| it.types()).flat_map(|it| [it.name, it.family]).collect()
    })?;
    let zones =
        globs(&zones, || catalogs().flat_map(|it| it.zones()).map(str::to_owned).collect())?;
    let is_taken = |globs: &[Glob], names: &[&str]| {
        globs.is_empty()
            || globs
                .iter()
                .any(|glob| names.iter().any(|name| !name.is_empty() && glob.matches(name)))
    };
    let is_struck = |offering: &Offering| {
        is_taken(&types, &[&offering.instance_type, &offering.family])
            && is_taken(&zones, &[&offering.zone])
            && (offering.is_preemptible() || !matches!(effect, Effect::Preempt | Effect::Shortage))
    };
    let per = table.optional("per")?;
    let mut groups: IndexMap<String, Vec<(usize, usize)>> = IndexMap::new();
    for &pool in struck {
        for (index, offering) in
            pools[pool].offerings.iter().enumerate().filter(|(_, it)| is_struck(it))
        {
            groups.entry(group_of(per, &pools[pool], offering)).or_default().push((pool, index));
        }
    }
    if groups.is_empty() {
        // Not an error, so that variants may narrow a pool under the same fault.
        table.context.warn(
            Note::new(
                Code::NoEffect,
                format!("{} strikes none of its pools' offerings, and has no effect", table.path),
            )
            .about(&table.path),
        );
    }
    Ok(groups.into_iter().map(|(name, offerings)| FaultGroup::new(name, offerings)).collect())
}

fn items<'t>(table: &'t Table, key: &str) -> Result<Vec<Field<'t>>> {
    table.given(key).map_or(Ok(Vec::new()), |field| field.some_items())
}

/// Each must match one of the `known` names.
fn globs<'f>(items: &'f [Field], known: impl Fn() -> Vec<String>) -> Result<Vec<Glob<'f>>> {
    let known = if items.is_empty() { Vec::new() } else { known() };
    let glob = |item: &'f Field| {
        let text = item.text()?;
        let glob = Glob::parse(text).map_err(|error| item.blame(error))?;
        if known.iter().any(|name| glob.matches(name)) {
            return Ok(glob);
        }
        let remedy = if known.is_empty() {
            "leave it out: they name none".to_owned()
        } else {
            did_you_mean(text, &known)
        };
        Err(item
            .error(format!("{} matches nothing in the catalogs of the fault's pools", quoted(text)))
            .help(remedy))
    };
    items.iter().map(glob).collect()
}

/// A plain pool is a group of its own.
fn group_of(per: Option<Per>, pool: &Pool, offering: &Offering) -> String {
    match per {
        None => String::new(),
        Some(_) if pool.catalog.is_none() => format!("pool {}", pool.name),
        Some(Per::Offering) => offering.to_string(),
        Some(Per::Type) => offering.instance_type.clone(),
        Some(Per::Family) => offering.family.clone(),
        Some(Per::Zone) => offering.zone.clone(),
    }
}
