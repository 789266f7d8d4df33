//! `pools`, `min` and `max`, for the kinds that keep each pool between two sizes.

use super::{ClusterRule, Known, QueueRule, Rule, SizedPool};
use crate::error::{Error, Result};
use crate::scenario::keys::prelude::*;
use crate::scenario::read::Table;

const KINDS: &[&str] = &[QueueRule::KIND, ClusterRule::KIND];

pub(super) const PER_POOL: Kind = Either(&NODES, &Map("pool", &NODES));

#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    key("pools", NAMES, ALL_POOLS, "The pools that it sizes, in order of preference.").only(KINDS),
    key("min", PER_POOL, Is("0"), "The fewest nodes of each pool.").only(KINDS),
    key("max", PER_POOL, Required, "The most nodes of each pool.").only(KINDS),
];

/// A pool under an autoscaler, with `min <= max`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ScaledPool {
    pub(crate) pool: usize,
    pub(crate) min: u32,
    pub(crate) max: u32,
    /// Zero but for the `queue` kind.
    pub(crate) spare: u32,
}

impl From<&ScaledPool> for SizedPool {
    fn from(scaled: &ScaledPool) -> Self {
        Self { pool: scaled.pool, key: "pools", max: Some(scaled.max) }
    }
}

pub(super) fn read(table: &Table, known: Known) -> Result<Vec<ScaledPool>> {
    let bounded = |pool: usize| {
        let min = per_pool(table, "min", pool, known)?;
        let max = per_pool(table, "max", pool, known)?;
        if min > max {
            let name = &known.scenario.pools[pool].name;
            let error = Error::new(format!("`min` is {min} for the pool `{name}`, above the `max` of {max}"));
            return Err(table.blame("min", error.help("lower `min`, or raise `max`")));
        }
        Ok(ScaledPool { pool, min, max, spare: 0 })
    };
    known.pools.list_or_all(table, "pools")?.into_iter().map(bounded).collect()
}

/// A number that holds for each pool, or this pool's in a table of them.
pub(super) fn per_pool(table: &Table, key: &str, pool: usize, known: Known) -> Result<u32> {
    let field = table.field(key)?;
    if !field.node.is_table() {
        return field.read();
    }
    let mut own = None;
    for (name, entry) in field.entries() {
        if known.pools.index(name, &entry)? == pool {
            own = Some(entry);
        }
    }
    match own {
        Some(entry) => entry.read(),
        None => table.listed_default(key).map_err(|_| {
            let error = field.error(format!("the pool `{}` has no `{key}`", known.scenario.pools[pool].name));
            error.help("add it to this table, or leave the pool out of `pools`")
        }),
    }
}
