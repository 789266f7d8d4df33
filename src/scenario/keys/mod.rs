//! How a key is described: its type, its default and its meaning.
//! Each table's folder lists its keys so, once.
//!
//! Unknown-key errors, defaults, `check`, the JSON Schema and the tables of `docs/scenario.md` all
//! come from those lists.

mod choices;
mod kind;
#[cfg(test)]
mod reference;
mod top;

pub(crate) use choices::Choice;
pub(crate) use kind::Kind;
pub(crate) use top::{FORMAT, SCENARIO};

/// What a list of keys is written with.
pub(crate) mod prelude {
    pub(crate) use super::Absent::*;
    pub(crate) use super::Kind::*;
    pub(crate) use super::choices::{Choice, choices};
    pub(crate) use super::kind::*;
    pub(crate) use super::{
        ALL_POOLS, KeySpec, NO_LIMIT, NONE, Section, key, section, selected_by,
    };
}

/// The keys of one sort of table.
#[derive(Debug)]
pub(crate) struct Section {
    groups: &'static [&'static [KeySpec]],
    /// The key whose value decides which others the table has.
    pub(crate) selector: Option<&'static str>,
}

#[derive(Debug)]
pub(crate) struct KeySpec {
    pub(crate) name: &'static str,
    pub(crate) kind: Kind,
    pub(crate) absent: Absent,
    pub(crate) meaning: &'static str,
    /// The values of the selector that have this key; all if empty.
    /// A key whose default differs is listed for each.
    pub(crate) only: &'static [&'static str],
}

/// What holds when a key is not given.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Absent {
    /// This value, written as in `--set`.
    Is(&'static str),
    /// What these words say: no value, or one that follows from other keys.
    Means(&'static str),
    Required,
}

pub(crate) const NONE: Absent = Absent::Means("none");
pub(crate) const NO_LIMIT: Absent = Absent::Means("no limit");
pub(crate) const ALL_POOLS: Absent = Absent::Means("all pools");

pub(crate) const fn key(
    name: &'static str,
    kind: Kind,
    absent: Absent,
    meaning: &'static str,
) -> KeySpec {
    KeySpec { name, kind, absent, meaning, only: &[] }
}

pub(crate) const fn section(groups: &'static [&'static [KeySpec]]) -> Section {
    Section { groups, selector: None }
}

/// A table in which the value of `selector` decides which other keys there are.
pub(crate) const fn selected_by(
    selector: &'static str,
    groups: &'static [&'static [KeySpec]],
) -> Section {
    Section { groups, selector: Some(selector) }
}

impl KeySpec {
    pub(crate) const fn only(self, only: &'static [&'static str]) -> Self {
        Self { only, ..self }
    }
}

impl Section {
    pub(crate) fn keys(&self) -> impl Iterator<Item = &'static KeySpec> {
        self.groups.iter().copied().flatten()
    }

    /// Each name once.
    pub(crate) fn names(&self) -> Vec<&'static str> {
        self.keys().map(|key| key.name).collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    pub(crate) fn key(&self, name: &str) -> Option<&'static KeySpec> {
        self.key_for(name, None)
    }

    /// The key as it is where the selector has the value `choice`.
    pub(crate) fn key_for(&self, name: &str, choice: Option<&str>) -> Option<&'static KeySpec> {
        let applies = |key: &KeySpec| {
            key.only.is_empty() || choice.is_none_or(|choice| key.only.contains(&choice))
        };
        self.keys().find(|key| key.name == name && applies(key))
    }
}
