//! A scenario's own text, with its settings written into it. Its comments and its layout stay.

use std::path::{Path, PathBuf};

use toml_edit::{DocumentMut, Item, RawString, Table};

use super::Source;
use crate::error::printable;
use crate::scenario::keys::{Kind, SCENARIO};
use crate::scenario::tree::{self, Node, dotted};

impl Source {
    /// The file's text, changed to give this point.
    /// `comments` are by dotted key, and go beside their values.
    /// `relocate` says how to write the path of each data file.
    pub(crate) fn edited(
        &self,
        comments: &[(String, String)],
        relocate: &dyn Fn(&Path) -> String,
    ) -> String {
        let text =
            self.file.text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        // New keys at the top level go below the comments that open the file.
        let opening =
            text.split_inclusive('\n').take_while(|line| line.starts_with('#')).map(str::len).sum();
        let (opening, text) = text.split_at(opening);
        let mut document: DocumentMut = text.parse().expect("the text has been parsed as TOML");
        let changes = |written: &Node, wanted: &Node| {
            tree::difference(
                written,
                &tree::relocated(wanted, &SCENARIO, &mut |path| relocate(path)),
            )
        };
        let editor = Editor { comments };
        let mut layer = changes(&self.file.base, &self.tree);
        for (key, node) in comments.iter().filter_map(|(key, _)| Some((key, self.node(key)?))) {
            layer.fill(key, node.clone());
        }
        editor.apply(document.as_table_mut(), &layer, "");
        for (name, variant) in &self.file.variants {
            let layer = changes(variant, variant);
            if layer.entries().next().is_some() {
                let variants = opened(document.as_table_mut(), "variants");
                editor.apply(opened(variants, name), &layer, &dotted("variants", name));
            }
        }
        format!("{opening}{document}")
    }

    /// Whether the dotted `key` is given, in the file or by a setting.
    pub(crate) fn is_set(&self, key: &str) -> bool {
        self.node(key).is_some()
    }

    /// Whether a comment marks the value of the dotted `key` as assumed.
    pub(crate) fn is_assumed(&self, key: &str) -> bool {
        let mention = format!("`{key} = ");
        self.assumed().iter().any(|entry| entry.contains(&mention))
    }

    /// Whether the dotted `key` is a plain number that need not be whole.
    pub(crate) fn takes_fractions(key: &str) -> bool {
        let kind = key.split('.').try_fold(&SCENARIO, |kind, key| kind.child(key));
        matches!(kind.map(Kind::as_scalar), Some(Kind::Number(..) | Kind::Ratio))
    }

    /// The files that the dotted `key` names.
    pub(crate) fn files_of(&self, key: &str) -> Vec<PathBuf> {
        let Some(node) = self.node(key) else { return Vec::new() };
        let items = if let tree::Value::List(items) = &node.value {
            items
        } else {
            std::slice::from_ref(node)
        };
        items.iter().filter_map(|item| Some(item.origin.path_to(item.scalar()?))).collect()
    }

    fn node(&self, key: &str) -> Option<&Node> {
        key.split('.').try_fold(&self.tree, |table, key| table.get(key))
    }
}

struct Editor<'a> {
    comments: &'a [(String, String)],
}

impl Editor<'_> {
    fn apply(&self, table: &mut Table, layer: &Node, path: &str) {
        for (key, node) in layer.entries() {
            let path = dotted(path, key);
            if node.is_unset() {
                remove(table, key);
            } else if node.entries().any(|(name, _)| tree::is_name(name))
                && self.comment(&path).is_none()
            {
                if *path == **key && !table.contains_key(key) {
                    table.insert(key, toml_edit::table());
                }
                self.apply(opened(table, key), node, &path);
            } else {
                self.write(table, key, node, &path);
            }
        }
    }

    fn comment(&self, path: &str) -> Option<&str> {
        self.comments.iter().find(|(key, _)| key == path).map(|(_, comment)| comment.as_str())
    }

    /// A comment that poolsim wrote is about the old value, so it gives way.
    /// Any other is the user's, and stays.
    fn write(&self, table: &mut Table, key: &str, node: &Node, path: &str) {
        let mut value: toml_edit::Value =
            tree::inline(node).parse().expect("a node prints as TOML");
        let old =
            table.get(key).and_then(Item::as_value).map_or("", |old| text_of(old.decor().suffix()));
        let is_drafted = ["# from ", "# assumed", "# calibrated"]
            .iter()
            .any(|mark| old.trim_start().starts_with(mark));
        value.decor_mut().set_suffix(match self.comment(path).map(printable) {
            None => old.to_owned(),
            Some(comment) if is_drafted || old.trim().is_empty() => format!("  # {comment}"),
            Some(comment) => format!("{old}; {comment}"),
        });
        // Unlike `insert`, this keeps the comments above the key.
        table[key] = Item::Value(value);
    }
}

fn text_of(raw: Option<&RawString>) -> &str {
    raw.and_then(RawString::as_str).unwrap_or_default()
}

/// The comments above a key go to the key after it, or else to the end of the one before.
fn remove(table: &mut Table, key: &str) {
    let above = table.key(key).map_or("", |key| text_of(key.leaf_decor().prefix())).to_owned();
    let place = table.iter().position(|(name, _)| name == key);
    table.remove(key);
    let Some(place) = place.filter(|_| above.contains('#')) else { return };
    let mut values: Vec<_> =
        table.iter_mut().enumerate().filter(|(_, (_, item))| item.is_value()).collect();
    if let Some((_, (next, _))) = values.iter_mut().find(|(index, _)| *index >= place) {
        let prefix = above + text_of(next.leaf_decor().prefix());
        next.leaf_decor_mut().set_prefix(prefix);
    } else if let Some((_, (_, Item::Value(last)))) = values.last_mut() {
        let suffix = format!("{}\n{}", text_of(last.decor().suffix()), above.trim_end());
        last.decor_mut().set_suffix(suffix);
    }
}

/// The table at `key`, with a line for each of its keys, since an inline table has no room for
/// comments.
fn opened<'a>(parent: &'a mut Table, key: &str) -> &'a mut Table {
    if !parent.get(key).is_some_and(Item::is_table) {
        let above = parent.key(key).map_or("", |key| text_of(key.leaf_decor().prefix())).to_owned();
        let old = parent.get(key).and_then(Item::as_inline_table).cloned().unwrap_or_default();
        let beside = text_of(old.decor().suffix()).to_owned();
        let mut table = old.into_table();
        table.set_dotted(true);
        if let Some((mut first, Item::Value(value))) = table.iter_mut().next() {
            first.leaf_decor_mut().set_prefix(above);
            value.decor_mut().set_suffix(beside);
        }
        parent[key] = Item::Table(table);
        parent.key_mut(key).iter_mut().for_each(|key| key.leaf_decor_mut().clear());
    }
    parent[key].as_table_mut().expect("it has just been made a table")
}
