//! Holds the key tables of the manual to the keys themselves.

use super::{Absent, KeySpec, Kind, SCENARIO, Section};
use crate::scenario::workload::keys::{
    AMOUNT_KEYS, RULE_KEYS, STAGE_KEYS, TASK_KEYS, WORKLOAD_KEYS,
};

const HEADER: &str = "| Key | Value | Default | Meaning |\n|---|---|---|---|\n";

fn value(kind: &Kind) -> String {
    match kind {
        Kind::Text => "text".to_owned(),
        Kind::Name => "name".to_owned(),
        Kind::File => "file".to_owned(),
        Kind::Flag => "`true`, `false`".to_owned(),
        Kind::Whole(..) => "integer".to_owned(),
        Kind::Number(..) => "number".to_owned(),
        Kind::Time | Kind::Interval => "time".to_owned(),
        Kind::Slots => "slots".to_owned(),
        Kind::Size => "size".to_owned(),
        Kind::Share => "share".to_owned(),
        Kind::Ratio => "share, or 0 to 1".to_owned(),
        Kind::Like(example) => format!("like `{example}`"),
        Kind::OneOf(names) if names.contains(&"preempted") => "cause".to_owned(),
        Kind::OneOf(names) => format!("`{}`", names.join("`, `")),
        Kind::Drawn(inner) => format!("{} ~", value(inner)),
        Kind::List(inner) => format!("list: {}", value(inner)),
        Kind::Either(first, second) => format!("{}, or {}", value(first), value(second)),
        Kind::Table(_) | Kind::Named(_) => "a table".to_owned(),
        Kind::Map(keys, _) => format!("by {keys}"),
    }
}

fn rows<'a>(keys: impl IntoIterator<Item = &'a KeySpec>, prefix: &str) -> String {
    let mut text = String::new();
    for key in keys {
        let default = match key.absent {
            Absent::Is("") => "none".to_owned(),
            Absent::Is(value) => format!("`{value}`"),
            Absent::Means(words) => words.to_owned(),
            Absent::Required => "required".to_owned(),
        };
        if !matches!(key.kind, Kind::Table(_) | Kind::Named(_)) {
            text += &format!(
                "| `{prefix}{}` | {} | {default} | {} |\n",
                key.name,
                value(&key.kind),
                key.meaning
            );
        }
        match key.kind.as_table() {
            Kind::Table(inner) => text += &rows(inner.keys(), &format!("{prefix}{}.", key.name)),
            Kind::Named(Kind::Table(inner)) if key.name == "processes" => {
                text += &rows(inner.keys(), "processes.NAME.")
            }
            _ => {}
        }
    }
    text
}

/// A table for the keys that every kind has, and one for each set of kinds that has more.
fn tables(section: &Section) -> Vec<String> {
    let scopes: indexmap::IndexSet<_> = section.keys().map(|key| key.only).collect();
    let table = |only: &[&str]| {
        let lead = if only.is_empty() {
            String::new()
        } else {
            format!("For `{}`:\n\n", only.join("`, `"))
        };
        format!("{lead}{HEADER}{}", rows(section.keys().filter(|key| key.only == only), ""))
    };
    scopes.into_iter().map(table).collect()
}

#[test]
fn the_manual_lists_every_key_as_it_is() {
    let Kind::Table(top) = SCENARIO else { unreachable!() };
    let mut expected = tables(top);
    for key in top.keys() {
        match (key.name, key.kind) {
            ("variants", _) => {}
            ("workloads", _) => {
                expected.extend(
                    [WORKLOAD_KEYS, AMOUNT_KEYS, TASK_KEYS, STAGE_KEYS, RULE_KEYS]
                        .map(|keys| format!("{HEADER}{}", rows(keys, ""))),
                );
            }
            (_, Kind::Named(Kind::Table(section))) => expected.extend(tables(section)),
            _ => {}
        }
    }
    let docs = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("docs");
    let pages = docs.join("scenario").read_dir().unwrap().map(|page| page.unwrap().path());
    let pages = pages
        .chain([docs.join("scenario.md")])
        .map(|page| std::fs::read_to_string(page).unwrap() + "\n");
    let manual = pages.collect::<String>().replace("\r\n", "\n");
    assert!(expected.len() > 10);
    expected.retain(|table| !manual.contains(&format!("\n{table}\n")));
    assert!(
        expected.is_empty(),
        "docs/scenario.md and docs/scenario/ should have these tables:\n\n{}",
        expected.join("\n")
    );
}
