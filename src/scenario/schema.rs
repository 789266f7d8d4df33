//! The JSON Schema of scenario files, for editors.

use serde_json::{Map, Value, json};

use super::keys::{Absent, KeySpec, Kind, SCENARIO, Section};
use super::tree::UNSET;
use crate::limits;
use crate::units::DISTRIBUTIONS;

/// Draft 7, which the TOML language servers read.
pub(crate) fn json_schema() -> Value {
    let mut schema = json!({ "$schema": "http://json-schema.org/draft-07/schema#", "title": "poolsim scenario" });
    extend(&mut schema, of_kind(&SCENARIO, true));
    schema
}

fn extend(schema: &mut Value, more: Value) {
    if let (Value::Object(schema), Value::Object(more)) = (schema, more) {
        schema.extend(more);
    }
}

/// A table that `is_whole` must have its required keys; one that is laid over another need not.
fn of_kind(kind: &Kind, is_whole: bool) -> Value {
    let inner = |kind| of_kind(kind, is_whole);
    match *kind {
        Kind::Text | Kind::Name | Kind::File => json!({ "type": "string" }),
        Kind::Flag => json!({ "type": "boolean" }),
        Kind::Whole(least, most) => json!({ "type": "integer", "minimum": least, "maximum": most }),
        Kind::Number(least, most) => json!({ "type": "number", "minimum": least, "maximum": most }),
        Kind::Time | Kind::Interval => {
            json!({ "type": "string", "pattern": r"^\s*[0-9.].*[a-z]\s*$" })
        }
        Kind::Slots => {
            let thousandths = json!({ "type": "string", "pattern": r"^\s*[0-9.]+\s*m?\s*$" });
            json!({ "anyOf": [inner(&Kind::Number(0.001, limits::SLOTS.into())), thousandths] })
        }
        Kind::Size => {
            json!({ "anyOf": [{ "type": "string", "pattern": r"^\s*(0|[0-9.].*[A-Za-z])\s*$" }, { "const": 0 }] })
        }
        Kind::Share => json!({ "type": "string", "pattern": r"^\s*[0-9.].*%\s*$" }),
        Kind::Ratio => json!({ "anyOf": [inner(&Kind::Share), inner(&Kind::Number(0.0, 1.0))] }),
        Kind::Like(example) => json!({ "type": "string", "examples": [example] }),
        Kind::OneOf(names) => json!({ "enum": names }),
        Kind::Drawn(value) => {
            let forms = DISTRIBUTIONS.map(|(name, parameters)| format!("{name}({parameters})"));
            let drawn = json!({ "type": "string", "pattern": r"^\s*[a-z]+\s*\(.*\)\s*$", "examples": forms });
            json!({ "anyOf": [inner(value), drawn] })
        }
        Kind::List(item) => {
            json!({ "anyOf": [{ "type": "array", "items": inner(item) }, inner(item)] })
        }
        Kind::Either(first, second) => json!({ "anyOf": [inner(first), inner(second)] }),
        Kind::Table(section) => of_section(section, is_whole),
        Kind::Named(table) => json!({
            "type": "object",
            "propertyNames": { "pattern": "^[A-Za-z0-9_-]+$" },
            "additionalProperties": any_of([inner(table)]),
        }),
        Kind::Map(_, value) => {
            json!({ "type": "object", "additionalProperties": any_of([inner(value)]) })
        }
    }
}

/// One of `schemas`, or the word that unsets a key.
fn any_of(schemas: impl IntoIterator<Item = Value>) -> Value {
    let cases = |mut schema: Value| match schema.get_mut("anyOf") {
        Some(Value::Array(cases)) => std::mem::take(cases),
        _ => vec![schema],
    };
    json!({ "anyOf": schemas.into_iter().flat_map(cases).chain([json!({ "const": UNSET })]).collect::<Value>() })
}

fn of_section(section: &Section, is_whole: bool) -> Value {
    let mut properties = Map::new();
    for name in section.names() {
        let forms: Vec<&KeySpec> = section.keys().filter(|key| key.name == name).collect();
        let mut schema = json!({ "description": forms.iter().map(|key| describe(key)).collect::<Vec<_>>().join("\n") });
        if let [KeySpec { kind, absent: Absent::Is(text), .. }] = forms[..] {
            schema["default"] = default_value(kind, text);
        }
        extend(
            &mut schema,
            any_of([of_kind(&forms[0].kind, is_whole && !matches!(name, "variants" | "stages"))]),
        );
        properties.insert(name.to_owned(), schema);
    }
    let mut schema =
        json!({ "type": "object", "properties": properties, "additionalProperties": false });
    let is_required =
        |key: &&KeySpec| matches!(key.absent, Absent::Required) && key.only.is_empty();
    let required: Vec<_> = section.keys().filter(is_required).map(|key| key.name).collect();
    if is_whole && !required.is_empty() {
        schema["required"] = required.into();
    }
    schema
}

fn describe(key: &KeySpec) -> String {
    let scope =
        if key.only.is_empty() { String::new() } else { format!("For {}: ", key.only.join(", ")) };
    let absent = match key.absent {
        _ if matches!(key.kind, Kind::Table(_) | Kind::Named(_)) => String::new(),
        Absent::Is("") => " Default: none.".to_owned(),
        Absent::Is(words) | Absent::Means(words) => format!(" Default: {words}."),
        Absent::Required => " Required.".to_owned(),
    };
    format!("{scope}{}{absent}", key.meaning)
}

fn default_value(kind: &Kind, text: &str) -> Value {
    match kind {
        Kind::List(_) => text.split_terminator(',').collect(),
        _ => text.parse().unwrap_or_else(|_| text.into()),
    }
}
