//! Values as TOML.
//! Text is always in double quotes, where an escape that is added for a terminal's sake reads back.

use toml::Value;
use toml_writer::{ToTomlKey, ToTomlValue, TomlKeyBuilder, TomlStringBuilder};

pub(crate) fn string(text: &str) -> String {
    let builder = TomlStringBuilder::new(text);
    if text.contains('\n') { builder.as_ml_basic() } else { builder.as_basic() }.to_toml_value()
}

pub(crate) fn value(value: &Value) -> String {
    match value {
        Value::String(text) => string(text),
        Value::Array(items) => list(items.iter().map(self::value)),
        other => other.to_string(),
    }
}

/// The items are TOML already.
pub(crate) fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", Vec::from_iter(items).join(", "))
}

/// The values are TOML already.
pub(crate) fn inline_table<'a>(entries: impl Iterator<Item = (&'a str, String)>) -> String {
    let entry = |(key, value)| {
        let key = TomlKeyBuilder::new(key);
        format!("{} = {value}", key.as_unquoted().unwrap_or(key.as_basic()).to_toml_key())
    };
    match Vec::from_iter(entries.map(entry)).join(", ") {
        entries if entries.is_empty() => "{}".to_owned(),
        entries => format!("{{ {entries} }}"),
    }
}
