//! Laying one tree over another, and comparing two.

use super::{Entries, Node, UNSET, Value};
use crate::scenario::keys::{Kind, Section};

/// Tables merge by key, anything else replaces, and `"default"` removes.
pub(in crate::scenario) fn merge(base: &mut Node, layer: &Node, kind: &Kind) {
    if !layer.is_table() {
        return base.clone_from(layer);
    }
    if !base.is_table() {
        *base = Node::table(Entries::default(), &layer.origin);
    }
    if let Kind::Table(section) = kind.as_table() {
        drop_foreign_keys(base, layer, section);
    }
    let Some(entries) = base.entries_mut() else { return };
    for (key, node) in layer.entries() {
        if node.is_unset() {
            entries.shift_remove(key);
        } else {
            let inner = entries
                .entry(key.clone())
                .or_insert_with(|| Node::table(Entries::default(), &node.origin));
            merge(inner, node, kind.child(key).unwrap_or(&Kind::Text));
        }
    }
}

/// A layer that changes `kind`, `controller` or `effect` drops the keys that the new one lacks.
fn drop_foreign_keys(base: &mut Node, layer: &Node, section: &Section) {
    let Some(selector) = section.selector else { return };
    if let Some(choice) = layer.get(selector).filter(|choice| base.get(selector) != Some(choice)) {
        *base = base.filtered(|key| section.key_for(key, choice.scalar()).is_some());
    }
}

/// The layer that turns the table `base` into the table `target`.
pub(in crate::scenario) fn difference(base: &Node, target: &Node) -> Node {
    let mut layer = Entries::default();
    for (key, node) in target.entries() {
        match base.entry(key) {
            Some(old) if old == node => continue,
            Some(old) if old.is_table() && node.is_table() => {
                layer.insert(key.clone(), difference(old, node))
            }
            _ => layer.insert(key.clone(), node.clone()),
        };
    }
    for (key, old) in base.entries().filter(|(key, _)| target.entry(key).is_none()) {
        layer.insert(key.clone(), old.origin.holding(Value::Text(UNSET.into())));
    }
    Node::table(layer, &target.origin)
}

/// What two tables both say.
pub(in crate::scenario) fn common(ours: &Node, theirs: &Node) -> Node {
    let shared = ours.entries().filter_map(|(key, node)| match theirs.entry(key)? {
        other if node.is_table() && other.is_table() => Some((key.clone(), common(node, other))),
        other => (node == other).then(|| (key.clone(), node.clone())),
    });
    Node::table(shared.collect(), &ours.origin)
}
