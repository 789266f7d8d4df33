//! The data files that a tree names.

use std::path::Path;

use super::{Tree, Value};
use crate::scenario::keys::Kind;

/// `node` with the path of each data file as `relocate` writes it.
pub(in crate::scenario) fn relocated(
    node: &Tree,
    kind: &Kind,
    relocate: &mut dyn FnMut(&Path) -> String,
) -> Tree {
    let mut moved = |written: &str| relocate(&node.location.path_to(written));
    let value = match (&node.value, kind) {
        _ if node.is_unset() => return node.clone(),
        (Value::Table(entries), _) => {
            let inner =
                entries.iter().filter_map(|(key, node)| Some((key, node, kind.child(key)?)));
            let inner =
                inner.map(|(key, node, kind)| (key.clone(), relocated(node, kind, relocate)));
            Value::Table(std::sync::Arc::new(inner.collect()))
        }
        (Value::List(items), Kind::List(kind)) => {
            Value::List(items.iter().map(|item| relocated(item, kind, relocate)).collect())
        }
        (Value::Text(path) | Value::Bare(path), Kind::File | Kind::List(Kind::File)) => {
            Value::Text(moved(path).into())
        }
        (
            Value::Text(path) | Value::Bare(path),
            Kind::List(Kind::Either(Kind::OneOf(words), Kind::File))
            | Kind::Either(Kind::OneOf(words), Kind::File),
        ) if !words.contains(&&**path) => Value::Text(moved(path).into()),
        (Value::Text(text), Kind::Drawn(_)) => match node.samples_file() {
            Some(path) => Value::Text(format!("samples({})", moved(path)).into()),
            None => Value::Text(text.clone()),
        },
        _ => return node.clone(),
    };
    node.with_value(value)
}

impl Tree {
    /// The FILE of `samples(FILE)`.
    pub(in crate::scenario) fn samples_file(&self) -> Option<&str> {
        let call = self.scalar()?.trim().strip_prefix("samples")?.trim_start();
        Some(call.strip_prefix('(')?.strip_suffix(')')?.trim().trim_matches(['"', '\'']))
    }
}
