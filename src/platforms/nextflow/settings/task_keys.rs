//! Each process's task keys, as few tables: the workload's own, and a rule for those that differ.

use indexmap::{IndexMap, IndexSet};

use super::{ConfiguredProcess, edit, origin};
use crate::platforms::nextflow::process::commonest;
use crate::scenario::{Edit, Tree};

/// These hold for a row that has its own only if a rule gives them, or belong with those.
const OF_RULES_ONLY: [&str; 5] =
    ["slots", "memory", "memory_enforced", "failure.grow_memory", "failure.max_memory"];

/// By dotted key. None unsets it.
#[derive(Default, PartialEq)]
pub(super) struct TaskKeys(IndexMap<&'static str, Option<Tree>>);

impl TaskKeys {
    /// `setting` is Nextflow's name for it.
    pub(super) fn set(&mut self, key: &'static str, value: impl Into<Tree>, setting: &str) {
        self.0.insert(key, Some(value.into().with_origin(origin(setting))));
    }

    pub(super) fn unset(&mut self, key: &'static str) {
        self.0.insert(key, None);
    }
}

/// `keys` has an entry for each of a workload's `processes`.
pub(super) fn edits(processes: &[ConfiguredProcess], mut keys: Vec<TaskKeys>) -> Vec<Edit> {
    let Some(first) = processes.first().map(|first| &first.process) else { return Vec::new() };
    let table = first.workload.key();
    let mut edits = Vec::new();
    let names = IndexSet::<&str>::from_iter(keys.iter().flat_map(|own| own.0.keys().copied()));
    for name in names.into_iter().filter(|name| !OF_RULES_ONLY.contains(name)) {
        let values: Option<Vec<_>> = keys.iter().map(|own| own.0.get(name).cloned()).collect();
        // A rule cannot take a key away, so the workload has none that some process must lack.
        let usual =
            values.and_then(|all| if all.contains(&None) { Some(None) } else { commonest(all) });
        let Some(usual) = usual else { continue };
        edits.push(match &usual {
            Some(value) => Edit::copy(table.at(name), value),
            None => Edit::unset(table.at(name)),
        });
        for (configured, own) in processes.iter().zip(&mut keys) {
            if own.0[name] == usual && configured.process.rule_key(name).is_none() {
                own.0.shift_remove(name);
            }
        }
    }
    let mut groups: Vec<(TaskKeys, Vec<&str>)> = Vec::new();
    for (ConfiguredProcess { process, .. }, mut own) in processes.iter().zip(keys) {
        let unset = own.0.iter().filter(|(_, value)| value.is_none());
        edits.extend(unset.filter_map(|(name, _)| process.rule_key(name)).map(Edit::unset));
        own.0.retain(|_, value| value.is_some());
        match groups.iter_mut().find(|(shared, _)| *shared == own) {
            Some((_, names)) => names.push(process.name),
            None => groups.push((own, vec![process.name])),
        }
    }
    let rules = table.at("rules");
    let mut taken = Tree::empty();
    for name in &first.workload.rules {
        taken.table_mut(&rules.named(name));
    }
    for (own, names) in groups.into_iter().filter(|(own, _)| !own.0.is_empty()) {
        let last_part = names[0].rsplit(':').next().unwrap_or_default();
        let rule = rules.named(&taken.unused_name(&rules, last_part));
        taken.table_mut(&rule);
        let globs = Vec::from_iter(names.into_iter().map(glob::Pattern::escape));
        edits.push(edit(rule.at("stage"), globs, "the processes that get these"));
        let values = own.0.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
        edits.extend(values.map(|(name, value)| Edit::copy(rule.at(name), value)));
    }
    edits
}
