//! `pools`, `min`, `max` and `max_slots`, for the kinds that keep each pool between two sizes.

use super::{ClusterRule, Known, QueueRule, Rule, ScalingRule, SizedPool};
use crate::error::{Error, Result};
use crate::limits;
use crate::scenario::keys::prelude::*;
use crate::scenario::read::{Field, Table};
use crate::units;

const KINDS: &[&str] = &[QueueRule::KIND, ClusterRule::KIND];

pub(super) const PER_POOL: Kind = Either(&NODES, &Map("pool", &NODES));

#[rustfmt::skip]
pub(super) const KEYS: &[KeySpec] = &[
    key("pools", NAMES, ALL_POOLS, "The pools that it sizes, in order of preference.").only(KINDS),
    key("min", PER_POOL, Is("0"), "The fewest nodes of each pool.").only(KINDS),
    key("max", PER_POOL, Means("required without `max_slots`"), "The most nodes of each pool.").only(KINDS),
    key("max_slots", Either(&Slots, &Map("pool", &Slots)), NO_LIMIT, "The most slots, before `reserved`. One number caps the pools together, and a table caps each.").only(KINDS),
];

#[derive(Clone, Debug)]
pub(crate) struct Bounds {
    /// In order of preference.
    pub(crate) pools: Vec<ScaledPool>,
    /// A `max_slots` that caps several pools together. It holds their `min`.
    pub(crate) shared_slots: Option<units::Slots>,
}

/// A pool under an autoscaler, with `min <= max`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ScaledPool {
    pub(crate) pool: usize,
    pub(crate) min: u32,
    /// The lower of what `max` and `max_slots` allow, and which of them that is.
    pub(crate) max: u32,
    pub(crate) max_key: &'static str,
    /// Zero but for the `queue` kind.
    pub(crate) spare: u32,
}

impl Bounds {
    pub(super) fn read(table: &Table, known: Known) -> Result<Self> {
        let pools = known.pools.list_or_all(table, "pools")?;
        let shared =
            table.given("max_slots").filter(|field| !field.node.is_table() && pools.len() > 1);
        let bounds = Self {
            pools: pools
                .into_iter()
                .map(|pool| scaled_pool(table, pool, known))
                .collect::<Result<_>>()?,
            shared_slots: shared.map(|field| field.read()).transpose()?,
        };
        let slots_at_min =
            |scaled: &ScaledPool| f64::from(scaled.min) * node_slots(scaled.pool, known).as_f64();
        let least: f64 = bounds.pools.iter().map(slots_at_min).sum();
        if let Some(cap) = bounds.shared_slots.filter(|cap| least > cap.as_f64()) {
            let error = Error::new(format!(
                "`min` comes to {least} slots in all, above the `max_slots` of {cap}"
            ));
            return Err(table.blame("min", error.help("lower `min`, or raise `max_slots`")));
        }
        Ok(bounds)
    }

    pub(super) fn sized_pools(&self) -> Vec<SizedPool> {
        self.pools
            .iter()
            .map(|scaled| SizedPool { pool: scaled.pool, key: "pools", max: Some(scaled.max) })
            .collect()
    }
}

fn scaled_pool(table: &Table, pool: usize, known: Known) -> Result<ScaledPool> {
    let name = &known.scenario.pools[pool].name;
    let by_nodes =
        own_value(table, "max", pool, known)?.map(|field| field.read::<u32>()).transpose()?;
    let by_slots = own_value(table, "max_slots", pool, known)?
        .map(|it| nodes_within(&it, pool, known))
        .transpose()?;
    let caps = [by_nodes.map(|nodes| (nodes, "max")), by_slots.map(|nodes| (nodes, "max_slots"))];
    let Some((max, max_key)) = caps.into_iter().flatten().min() else {
        let error = if table.has("max") || table.has("max_slots") {
            Error::new(format!("the pool `{name}` has no `max`"))
                .help("add it to this table, or leave the pool out of `pools`")
        } else {
            Error::new("`max` is missing")
                .help(format!("give it {}; or give `max_slots`", PER_POOL.describe()))
        };
        return Err(table.blame(if table.has("max") { "max" } else { "" }, error));
    };
    let min = per_pool(table, "min", pool, known)?;
    if min > max {
        let cap = match max_key {
            "max" => format!("the `max` of {max}"),
            _ => format!("the {max} that `max_slots` allows"),
        };
        let error = Error::new(format!("`min` is {min} for the pool `{name}`, above {cap}"));
        return Err(table.blame("min", error.help(format!("lower `min`, or raise `{max_key}`"))));
    }
    Ok(ScaledPool { pool, min, max, max_key, spare: 0 })
}

fn node_slots(pool: usize, known: Known) -> units::Slots {
    known.scenario.pools[pool].offerings[0].size.slots
}

fn nodes_within(max_slots: &Field, pool: usize, known: Known) -> Result<u32> {
    let cap: units::Slots = max_slots.read()?;
    let each = node_slots(pool, known);
    if cap < each {
        let name = &known.scenario.pools[pool].name;
        let error = max_slots
            .error(format!("a node of the pool `{name}` has {}, above this cap", each.counted()));
        return Err(error.help("raise `max_slots`, or leave the pool out of `pools`"));
    }
    Ok((cap.thousandths() / each.thousandths()).min(limits::NODES))
}

/// A number that holds for each pool, or this pool's in a table of them, or else the key's default.
pub(super) fn per_pool(table: &Table, key: &str, pool: usize, known: Known) -> Result<u32> {
    match own_value(table, key, pool, known)? {
        Some(field) => field.read(),
        None if table.has(key) => table.listed_default(key),
        None => table.get(key),
    }
}

fn own_value<'a>(
    table: &'a Table,
    key: &str,
    pool: usize,
    known: Known,
) -> Result<Option<Field<'a>>> {
    let Some(field) = table.given(key) else { return Ok(None) };
    if !field.node.is_table() {
        return Ok(Some(field));
    }
    let mut own = None;
    for (name, entry) in field.entries() {
        if known.pools.index(name, &entry)? == pool {
            own = Some(entry);
        }
    }
    Ok(own)
}

impl ScalingRule {
    /// None for a kind that has no `min` and `max`.
    pub(crate) fn bounds(&self) -> Option<&Bounds> {
        match self {
            Self::Queue(rule) => Some(&rule.bounds),
            Self::Cluster(rule) => Some(&rule.bounds),
            _ => None,
        }
    }
}
