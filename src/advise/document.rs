//! A scenario's keys as plain TOML, to be changed and compared.

use toml::{Table, Value};

use crate::error::Result;
use crate::scenario::Source;

/// The value that unsets a key.
const UNSET: &str = "default";

/// Keys are dotted paths. They need no quoting, since a table's name has no dot.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Document(Table);

impl Document {
    pub(super) fn of(source: &Source) -> Self {
        Self(source.given_keys().parse().expect("a scenario prints as TOML"))
    }

    pub(super) fn get(&self, key: &str) -> Option<&Value> {
        let mut parts = key.split('.');
        let top = self.0.get(parts.next()?)?;
        parts
            .try_fold(top, |value, part| value.get(part))
            .filter(|value| value.as_str() != Some(UNSET))
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub(super) fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    pub(super) fn number(&self, key: &str) -> Option<f64> {
        number(self.get(key)?)
    }

    /// A list may be written as its only item.
    pub(super) fn list(&self, key: &str) -> Vec<String> {
        match self.get(key) {
            Some(Value::Array(items)) => {
                items.iter().filter_map(Value::as_str).map(str::to_owned).collect()
            }
            other => other.and_then(Value::as_str).map(str::to_owned).into_iter().collect(),
        }
    }

    /// The keys of the table at `key`.
    pub(super) fn names(&self, key: &str) -> Vec<String> {
        let entries = self.get(key).and_then(Value::as_table).into_iter().flatten();
        entries
            .filter(|(_, value)| value.as_str() != Some(UNSET))
            .map(|(name, _)| name.clone())
            .collect()
    }

    /// The same, each by its whole path.
    pub(super) fn paths(&self, key: &str) -> Vec<String> {
        self.names(key).iter().map(|name| format!("{key}.{name}")).collect()
    }

    /// A name like `wanted` that no table under `key` has yet.
    pub(super) fn unused_name(&self, key: &str, wanted: &str) -> String {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let words: Vec<&str> =
            wanted.split(|c| !is_allowed(c)).filter(|word| !word.is_empty()).collect();
        let stem: String = words.join("-").chars().take(48).collect();
        let stem = if matches!(&*stem, "" | "base" | UNSET) { format!("{stem}_") } else { stem };
        let mut names =
            [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
        names.find(|name| !self.has(&format!("{key}.{name}"))).expect("the names never end")
    }

    pub(super) fn set(&mut self, key: &str, value: impl Into<Value>) {
        let (table, name) = self.parent(key);
        table.insert(name.to_owned(), value.into());
    }

    pub(super) fn remove(&mut self, key: &str) {
        if self.has(key) {
            let (table, name) = self.parent(key);
            table.remove(name);
        }
    }

    /// The settings, as `--set` takes them, that turn this document into `other`.
    pub(super) fn settings_towards(&self, other: &Self) -> Vec<(String, String)> {
        let mut settings = Vec::new();
        compare(&self.0, &other.0, &[], &mut settings);
        settings
    }

    /// `source`, which this document is of, with the keys of `other`.
    pub(super) fn changed_to(&self, source: &Source, other: &Self) -> Result<Source> {
        let set = |source: Source, (key, value): (String, String)| {
            source.with_setting("advise", &key, &value)
        };
        Ok(self.settings_towards(other).into_iter().try_fold(source.clone(), set)?.settled())
    }

    fn parent<'k>(&mut self, key: &'k str) -> (&mut Table, &'k str) {
        let Some((path, name)) = key.rsplit_once('.') else { return (&mut self.0, key) };
        let mut table = &mut self.0;
        for part in path.split('.') {
            let value = table.entry(part).or_insert_with(|| Table::new().into());
            if !value.is_table() {
                *value = Table::new().into();
            }
            table = value.as_table_mut().expect("it has just been made a table");
        }
        (table, name)
    }
}

pub(super) fn number(value: &Value) -> Option<f64> {
    match value {
        Value::Integer(whole) => Some(*whole as f64),
        Value::Float(number) => Some(*number),
        other => other.as_str()?.parse().ok(),
    }
}

fn compare(old: &Table, new: &Table, path: &[&str], settings: &mut Vec<(String, String)>) {
    for name in old.keys().filter(|name| !new.contains_key(*name)) {
        settings.push((dotted(&[path, &[name]].concat()), UNSET.to_owned()));
    }
    for (name, value) in new.iter().filter(|(name, value)| old.get(*name) != Some(value)) {
        let path = [path, &[name]].concat();
        match (old.get(name), value) {
            (Some(Value::Table(old)), Value::Table(new)) => compare(old, new, &path, settings),
            (None, Value::Table(new)) if !is_added_whole(&path) => {
                compare(&Table::new(), new, &path, settings)
            }
            _ => settings.push((dotted(&path), written(value))),
        }
    }
}

/// `--set` takes a new named table only in one piece, and a schedule reads best so.
fn is_added_whole(path: &[&str]) -> bool {
    matches!(
        path,
        ["pools" | "autoscalers" | "runners" | "faults", _] | [_, _, "rules", _] | [.., "min"]
    )
}

fn dotted(path: &[&str]) -> String {
    let written = |part: &&str| {
        if is_bare(part, "_-") { (*part).to_owned() } else { Value::from(*part).to_string() }
    };
    path.iter().map(written).collect::<Vec<_>>().join(".")
}

fn written(value: &Value) -> String {
    match value.as_str() {
        Some(text) if is_bare(text, "_-./%") && text.parse::<Value>().is_err() => text.to_owned(),
        _ => value.to_string(),
    }
}

fn is_bare(text: &str, marks: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}
