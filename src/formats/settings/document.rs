//! YAML or JSON as a tree that remembers which keys were read, so that the rest can be listed.

use std::cell::Cell;
use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::Spanned;

use crate::error::{Error, Place, Result, shortened};
use crate::limits::{self, SETTINGS_VALUES};

/// The documents of one file.
pub(super) struct SettingsFile {
    pub(super) name: String,
    pub(super) documents: Vec<SettingNode>,
}

pub(super) struct SettingNode {
    pub(super) data: Data,
    /// Unknown in JSON.
    pub(super) line: Option<usize>,
    pub(super) was_read: Cell<bool>,
}

pub(super) enum Data {
    Null,
    Quoted(String),
    /// A number or a boolean. Readers take it as text, since people quote them as they please.
    Bare(String),
    List(Vec<SettingNode>),
    Map(Vec<(String, SettingNode)>),
}

impl SettingsFile {
    pub(super) fn parse(name: &str, text: &str) -> Result<Self> {
        if text.len() as u64 > limits::SETTINGS_BYTES {
            let cause = format!(
                "the file is larger than the limit of {} MiB",
                limits::SETTINGS_BYTES >> 20
            );
            return Err(Error::new(cause)
                .at(Place::whole(name))
                .help("export only the pool or the runners"));
        }
        let text = blank_lines(text, |line| line.starts_with("```"));
        // ARM templates may have comments.
        let json = blank_lines(&text, |line| line.trim_start().starts_with("//"));
        let is_json =
            json.trim_start().starts_with(['{', '[']) && !json.trim_start().starts_with("{{");
        let documents = if is_json { from_json(name, &json)? } else { from_yaml(name, &text)? };
        Ok(Self { name: name.to_owned(), documents })
    }
}

/// Empties some lines, so that the others keep their numbers.
fn blank_lines(text: &str, is_unwanted: fn(&str) -> bool) -> String {
    text.split_inclusive('\n').map(|line| if is_unwanted(line) { "\n" } else { line }).collect()
}

fn from_json(name: &str, text: &str) -> Result<Vec<SettingNode>> {
    if text.matches(',').count() > SETTINGS_VALUES {
        let cause = format!("the file has more than the limit of {SETTINGS_VALUES} values");
        return Err(Error::new(cause)
            .at(Place::whole(name))
            .help("export only the pool or the runners"));
    }
    let values = serde_json::Deserializer::from_str(text).into_iter();
    let converted = values.map(|value| {
        let value = value.map_err(|error| {
            let cause = if error.is_eof() {
                "the file is cut off".to_owned()
            } else {
                format!("bad JSON: {error}")
            };
            Error::new(cause)
                .at(Place::line(name, error.line()))
                .help("mend it there, or export it again")
        })?;
        SettingNode::from_json(value, limits::NESTING).ok_or_else(|| {
            let cause =
                format!("the file nests deeper than the limit of {} levels", limits::NESTING);
            Error::new(cause).at(Place::whole(name)).help("check that it is the right file")
        })
    });
    converted.collect()
}

fn from_yaml(name: &str, text: &str) -> Result<Vec<SettingNode>> {
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: limits::NESTING,
            max_nodes: SETTINGS_VALUES,
            max_documents: SETTINGS_VALUES,
            max_total_scalar_bytes: 4 * limits::SETTINGS_BYTES as usize,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: SETTINGS_VALUES },
        strict_booleans: true,
        emit_comments: false,
    };
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| {
        let place = error.location().map_or(Place::whole(name), |at| Place::line(name, at.line() as usize));
        let remedy = match text.contains("{{") {
            true => "if this is a template, render it first with `helm template`".to_owned(),
            false => {
                format!(
                    "mend it there, and indent with plain spaces; the limits are {} levels and {SETTINGS_VALUES} values",
                    limits::NESTING
                )
            }
        };
        Error::new(format!("bad YAML: {}", shortened(&error.without_snippet().to_string(), 200))).at(place).help(remedy)
    })
}

impl SettingNode {
    fn new(data: Data, line: Option<usize>) -> Self {
        Self { data, line, was_read: Cell::new(false) }
    }

    pub(super) fn text(&self) -> Option<&str> {
        if let Data::Quoted(text) | Data::Bare(text) = &self.data { Some(text) } else { None }
    }

    /// The value of `key`, in any case, with or without underscores.
    pub(super) fn get(&self, key: &str) -> Option<&Self> {
        fn letters(text: &str) -> impl Iterator<Item = u8> {
            text.bytes().filter(|b| *b != b'_').map(|b| b.to_ascii_lowercase())
        }
        let Data::Map(entries) = &self.data else { return None };
        entries.iter().find(|(name, _)| letters(name).eq(letters(key))).map(|(_, node)| node)
    }

    pub(super) fn to_json(&self) -> serde_json::Value {
        use serde_json::Value;
        match &self.data {
            Data::Null => Value::Null,
            Data::Quoted(text) => text.as_str().into(),
            Data::Bare(text) => text.parse().unwrap_or_else(|_| text.as_str().into()),
            Data::List(items) => items.iter().map(Self::to_json).collect(),
            Data::Map(entries) => {
                entries.iter().map(|(key, node)| (key.clone(), node.to_json())).collect()
            }
        }
    }

    fn from_json(value: serde_json::Value, levels: usize) -> Option<Self> {
        use serde_json::Value;
        let child = |value| Self::from_json(value, levels.checked_sub(1)?);
        let data = match value {
            Value::Null => Data::Null,
            Value::String(text) => Data::Quoted(text),
            Value::Bool(_) | Value::Number(_) => Data::Bare(value.to_string()),
            Value::Array(items) => Data::List(items.into_iter().map(child).collect::<Option<_>>()?),
            Value::Object(entries) => Data::Map(
                entries
                    .into_iter()
                    .map(|(key, value)| Some((key, child(value)?)))
                    .collect::<Option<_>>()?,
            ),
        };
        Some(Self::new(data, None))
    }
}

impl<'de> Deserialize<'de> for SettingNode {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Spanned { value, referenced, .. } = Spanned::<Data>::deserialize(deserializer)?;
        Ok(Self::new(value, Some(referenced.line() as usize)))
    }
}

impl<'de> Deserialize<'de> for Data {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyData)
    }
}

struct AnyData;

macro_rules! visit_scalars {
    ($($method:ident($type:ty)),*) => {
        $(fn $method<E: de::Error>(self, value: $type) -> Result<Data, E> {
            Ok(Data::Bare(value.to_string()))
        })*
    };
}

impl<'de> Visitor<'de> for AnyData {
    type Value = Data;

    visit_scalars!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64));

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Data, E> {
        Ok(Data::Quoted(text.to_owned()))
    }

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Data, E> {
        Ok(Data::Null)
    }

    fn visit_none<E: de::Error>(self) -> Result<Data, E> {
        Ok(Data::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Data, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Data::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Data, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(Data::Map)
    }
}
