//! A tree as TOML: a header for each named table, and dotted keys below it.

use std::sync::Arc;

use super::{Node, Value, dotted};
use crate::formats::toml_text;
use crate::scenario::keys::{Kind, SCENARIO};

pub(in crate::scenario) fn print(tree: &Node) -> String {
    let mut text = String::new();
    print_table(&mut text, tree, &SCENARIO, "");
    text
}

fn print_table(text: &mut String, table: &Node, kind: &Kind, path: &str) {
    // A variant reads best as one list of changes.
    let is_variant = path.starts_with("variants.");
    let mut with_headers = Vec::new();
    for (key, node, kind) in in_order(table, kind) {
        match kind {
            Kind::Named(kind) if node.is_table() && !is_variant => {
                with_headers.push((dotted(path, key), node, kind))
            }
            _ => print_entry(text, node, kind, key),
        }
    }
    for (path, tables, kind) in with_headers {
        if tables.entries().any(|(_, table)| table.is_unset()) {
            *text += &format!("\n[{path}]\n");
            tables
                .entries()
                .filter(|(_, table)| table.is_unset())
                .for_each(|(name, table)| print_entry(text, table, kind, name));
        }
        for (name, table) in tables.given() {
            *text += &format!("\n[{path}.{name}]\n");
            print_table(text, table, kind, &dotted(&path, name));
        }
    }
}

fn print_entry(text: &mut String, node: &Node, kind: &Kind, key: &str) {
    if matches!(kind.as_table(), Kind::Table(_) | Kind::Named(_)) && node.entries().next().is_some()
    {
        in_order(node, kind)
            .into_iter()
            .for_each(|(name, node, kind)| print_entry(text, node, kind, &dotted(key, name)));
    } else {
        *text += &format!("{key} = {}\n", inline(node));
    }
}

/// Keys come in the order of the reference, and named tables in their own.
fn in_order<'a>(table: &'a Node, kind: &'a Kind) -> Vec<(&'a Arc<str>, &'a Node, &'a Kind)> {
    let mut entries: Vec<_> =
        table.entries().filter_map(|(key, node)| Some((key, node, kind.child(key)?))).collect();
    if let Kind::Table(section) = kind.as_table() {
        entries.sort_by_key(|(key, ..)| section.keys().position(|known| known.name == &***key));
    }
    entries
}

pub(in crate::scenario) fn inline(node: &Node) -> String {
    match &node.value {
        Value::Text(text) => toml_text::string(text),
        Value::Bare(text) => text.to_string(),
        Value::List(items) => toml_text::list(items.iter().map(inline)),
        Value::Table(entries) => {
            toml_text::inline_table(entries.iter().map(|(name, node)| (&**name, inline(node))))
        }
    }
}
