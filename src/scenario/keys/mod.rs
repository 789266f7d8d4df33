//! Every key of a scenario, once: its type, its default and its meaning.
//!
//! Unknown-key errors, defaults, `check`, the JSON Schema and the tables of `docs/scenario.md` all come from here.

mod autoscaler;
mod choices;
mod fault;
mod kind;
mod monitor;
mod pool;
#[cfg(test)]
mod reference;
mod runners;
mod top;
mod workload;

pub(super) use choices::{Choice, Controller, Counted, EffectName, Moment, ScalerKind};
pub(super) use kind::Kind;
pub(super) use top::{FORMAT, SCENARIO};
pub(super) use workload::TASK_KEYS;

/// The keys of one sort of table.
#[derive(Debug)]
pub(super) struct Section {
    groups: &'static [&'static [Key]],
    /// The key whose value decides which others the table has.
    pub(super) selector: Option<&'static str>,
}

#[derive(Debug)]
pub(super) struct Key {
    pub(super) name: &'static str,
    pub(super) kind: Kind,
    pub(super) absent: Absent,
    pub(super) meaning: &'static str,
    /// The values of the selector that have this key; all if empty. A key whose default differs is listed for each.
    pub(super) only: &'static [&'static str],
}

/// What holds when a key is not given.
#[derive(Clone, Copy, Debug)]
pub(super) enum Absent {
    /// This value, written as in `--set`.
    Is(&'static str),
    /// What these words say: no value, or one that follows from other keys.
    Means(&'static str),
    Required,
}

const NONE: Absent = Absent::Means("none");
const NO_LIMIT: Absent = Absent::Means("no limit");
const ALL_POOLS: Absent = Absent::Means("all pools");

const fn key(name: &'static str, kind: Kind, absent: Absent, meaning: &'static str) -> Key {
    Key { name, kind, absent, meaning, only: &[] }
}

const fn section(groups: &'static [&'static [Key]]) -> Section {
    Section { groups, selector: None }
}

impl Key {
    const fn only(self, only: &'static [&'static str]) -> Self {
        Self { only, ..self }
    }
}

impl Section {
    pub(super) fn keys(&self) -> impl Iterator<Item = &'static Key> {
        self.groups.iter().copied().flatten()
    }

    /// Each name once.
    pub(super) fn names(&self) -> Vec<&'static str> {
        self.keys().map(|key| key.name).collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    pub(super) fn key(&self, name: &str) -> Option<&'static Key> {
        self.key_for(name, None)
    }

    /// The key as it is where the selector has the value `choice`.
    pub(super) fn key_for(&self, name: &str, choice: Option<&str>) -> Option<&'static Key> {
        let applies = |key: &Key| key.only.is_empty() || choice.is_none_or(|choice| key.only.contains(&choice));
        self.keys().find(|key| key.name == name && applies(key))
    }
}
