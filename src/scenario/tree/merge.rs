//! Laying one tree over another, and comparing two.

use super::{Entries, Tree, UNSET, Value};
use crate::scenario::keys::{Kind, Section};

/// Tables merge by key, anything else replaces, and `"default"` removes.
pub(in crate::scenario) fn merge(base: &mut Tree, layer: &Tree, kind: &Kind) {
    if !layer.is_table() {
        return base.clone_from(layer);
    }
    if !base.is_table() {
        *base = Tree::table(Entries::default(), &layer.location);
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
                .or_insert_with(|| Tree::table(Entries::default(), &node.location));
            merge(inner, node, kind.child(key).unwrap_or(&Kind::Text));
        }
    }
}

/// A layer that changes `kind`, `controller` or `effect` drops the keys that the new one lacks.
fn drop_foreign_keys(base: &mut Tree, layer: &Tree, section: &Section) {
    let Some(selector) = section.selector else { return };
    if let Some(choice) = layer.get(selector).filter(|choice| base.get(selector) != Some(choice)) {
        *base = base.filtered(|key| section.key_for(key, choice.scalar()).is_some());
    }
}

/// The layer that turns the table `base` into the table `target`.
pub(in crate::scenario) fn difference(base: &Tree, target: &Tree) -> Tree {
    difference_by(base, target, Tree::eq)
}

/// The same, where `is_same` compares two values.
pub(in crate::scenario) fn difference_by(
    base: &Tree,
    target: &Tree,
    is_same: fn(&Tree, &Tree) -> bool,
) -> Tree {
    let mut layer = Entries::default();
    for (key, node) in target.entries() {
        match base.entry(key) {
            Some(old) if old.is_table() && node.is_table() => {
                let inner = difference_by(old, node, is_same);
                if inner.entries().next().is_some() {
                    layer.insert(key.clone(), inner);
                }
            }
            Some(old) if is_same(old, node) => {}
            _ => drop(layer.insert(key.clone(), node.clone())),
        }
    }
    for (key, old) in base.entries().filter(|(key, _)| target.entry(key).is_none()) {
        layer.insert(key.clone(), old.location.holding(Value::Text(UNSET.into())));
    }
    Tree::table(layer, &target.location)
}

/// What two tables both say.
pub(in crate::scenario) fn common(ours: &Tree, theirs: &Tree) -> Tree {
    let shared = ours.entries().filter_map(|(key, node)| match theirs.entry(key)? {
        other if node.is_table() && other.is_table() => Some((key.clone(), common(node, other))),
        other => (node == other).then(|| (key.clone(), node.clone())),
    });
    Tree::table(shared.collect(), &ours.location)
}
