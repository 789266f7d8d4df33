//! TOML into a tree.

use std::sync::Arc;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Entries, Location, Tree, Value, WrittenIn};
use crate::error::{Error, Place, Result};
use crate::limits;

/// The tree of the file `name`, whose text has been normalised.
pub(in crate::scenario) fn parse(name: &str, text: &str) -> Result<Tree> {
    let table = DeTable::parse(text).map_err(|error| syntax_error(name, text, &error))?;
    let input = Arc::new(WrittenIn::File { name: name.to_owned(), text: text.to_owned() });
    let location = Location { input, key: 0..0, value: 0..0 };
    Ok(Tree::table(convert_table(table.get_ref(), &location, 0)?, &location))
}

/// The text that positions are counted in.
pub(in crate::scenario) fn normalised(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

/// One value, if `text` is one in TOML.
pub(super) fn parse_value(text: &str, location: &Location) -> Option<Tree> {
    convert(&DeValue::parse(text).ok()?, location, 0).ok()
}

pub(super) fn too_deep() -> Error {
    Error::new(format!("tables and lists are nested deeper than the limit of {}", limits::NESTING))
        .help("check that this is a scenario, and that every bracket is closed")
}

fn syntax_error(name: &str, text: &str, error: &toml::de::Error) -> Error {
    let place =
        error.span().map_or_else(|| Place::whole(name), |span| Place::span(name, text, span));
    let start = text.floor_char_boundary(error.span().map_or(0, |span| span.start));
    let (before, after) = text.split_at(start);
    let before = before.rsplit('\n').next().unwrap_or("");
    let after = after.lines().next().unwrap_or("");
    let remedy = match error.message() {
        message if message.contains("recurs") => return too_deep().at(place),
        _ if [before, after].iter().any(|part| part.contains(['“', '”', '‘', '’'])) => {
            "use straight quotes"
        }
        _ if [before, after].iter().any(|part| part.contains('\u{a0}')) => {
            "replace the no-break spaces on this line"
        }
        message if message.contains("duplicate") => "give each key and each table once",
        message if message.contains("escape") || message.contains("unicode") => {
            r"write a path with `/`, or in single quotes: 'C:\data\tasks.csv'"
        }
        _ if before.contains('=') && !before.contains('"') && !after.contains('"') => {
            r#"names and quantities go in quotes: boot = "5m""#
        }
        _ => {
            "a scenario has `[table]` headers and `key = value` lines; `poolsim init` writes one to start from"
        }
    };
    Error::new(format!("this is not valid TOML: {}", error.message())).at(place).help(remedy)
}

fn convert(value: &Spanned<DeValue>, holder: &Location, depth: usize) -> Result<Tree> {
    let location = Location { value: value.span(), ..holder.clone() };
    if depth > limits::NESTING {
        return Err(too_deep().at(location.of_key()));
    }
    let value = match value.get_ref() {
        DeValue::String(text) => Value::Text(text.as_ref().into()),
        DeValue::Integer(integer) => {
            let decimal = i128::from_str_radix(integer.as_str(), integer.radix());
            Value::Bare(
                decimal.map_or_else(|_| integer.to_string(), |number| number.to_string()).into(),
            )
        }
        DeValue::Float(float) => Value::Bare(float.as_str().trim_start_matches('+').into()),
        DeValue::Boolean(truth) => Value::Bare(truth.to_string().into()),
        DeValue::Datetime(moment) => Value::Bare(moment.to_string().into()),
        DeValue::Array(items) => Value::List(
            items.iter().map(|item| convert(item, &location, depth + 1)).collect::<Result<_>>()?,
        ),
        DeValue::Table(table) => {
            Value::Table(Arc::new(convert_table(table, &location, depth + 1)?))
        }
    };
    Ok(location.holding(value))
}

fn convert_table(table: &DeTable, holder: &Location, depth: usize) -> Result<Entries> {
    let mut entries = Entries::default();
    for (key, value) in table {
        let location = Location { key: key.span(), ..holder.clone() };
        entries.insert(key.get_ref().as_ref().into(), convert(value, &location, depth)?);
    }
    entries.sort_by_cached_key(|_, node| first_mention(node));
    Ok(entries)
}

/// `[pools.a.health]` may come before `[pools.a]`.
fn first_mention(node: &Tree) -> usize {
    node.entries()
        .next()
        .map_or(usize::MAX, |(_, first)| first_mention(first))
        .min(node.location.key.start)
}
