//! A scenario's text: TOML with a comment on every value.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};
use toml::Value;

use crate::error::printable;
use crate::formats::settings::{Setting, short_name};
use crate::formats::toml_text;
use crate::inputs::Link;
use crate::note::Note;
use crate::units::Slots;

/// Comments are wrapped to this many characters.
const WIDTH: usize = 110;
/// Lines up to this long have their comments in one column.
const ALIGNED: usize = 48;

pub(super) struct Sheet {
    /// By header; the first, which has none, is the top level.
    tables: IndexMap<String, Table>,
    /// By the path of its file, the name of each variant.
    variants: IndexMap<String, String>,
    warnings: IndexSet<Note>,
    unmodelled: Vec<(String, Vec<String>)>,
}

/// By key, the text of each value and its comment.
#[derive(Default)]
pub(super) struct Table(IndexMap<String, (String, String)>);

impl Sheet {
    pub(super) fn new(warnings: Vec<Note>, unmodelled: Vec<(String, Vec<String>)>) -> Self {
        Self {
            tables: [(String::new(), Table::default())].into(),
            variants: IndexMap::new(),
            warnings: warnings.into_iter().collect(),
            unmodelled,
        }
    }

    pub(super) fn top(&mut self) -> &mut Table {
        &mut self.tables[0]
    }

    pub(super) fn table(&mut self, kind: &str, name: &str) -> &mut Table {
        self.at(&format!("{kind}.{name}"))
    }

    pub(super) fn at(&mut self, header: &str) -> &mut Table {
        self.tables.entry(header.to_owned()).or_default()
    }

    /// Whether the top level, or any table, has this key.
    pub(super) fn sets(&self, key: &str) -> bool {
        self.tables.values().any(|table| table.0.contains_key(key))
    }

    /// `wanted`, made into a name that a table of this kind may have and that none has yet.
    pub(super) fn new_name(&self, kind: &str, wanted: &str) -> String {
        let words: Vec<&str> = wanted
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .filter(|word| !word.is_empty())
            .collect();
        let stem: String = if words.is_empty() {
            "main".to_owned()
        } else {
            words.join("-").chars().take(48).collect()
        };
        let is_free = |name: &String| {
            name != "base"
                && name != "default"
                && !self.tables.contains_key(&format!("{kind}.{name}"))
        };
        std::iter::once(stem.clone())
            .chain((2..).map(|number| format!("{stem}-{number}")))
            .find(is_free)
            .unwrap_or(stem)
    }

    /// The variant that is named after `file`.
    pub(super) fn variant_for(&mut self, file: &Link) -> &mut Table {
        let stem = Path::new(&file.name).file_stem().unwrap_or_default().to_string_lossy();
        let fresh = self.new_name("variants", &stem);
        let name = self.variants.entry(file.path.clone()).or_insert(fresh).clone();
        self.table("variants", &name)
    }

    /// Of the tables so far, such as `pools.main`.
    pub(super) fn headers(&self) -> Vec<String> {
        self.tables.keys().skip(1).cloned().collect()
    }

    pub(super) fn warn(&mut self, warning: Note) {
        self.warnings.insert(warning);
    }

    pub(super) fn unmodelled_count(&self) -> usize {
        self.unmodelled.iter().map(|(_, keys)| keys.len()).sum()
    }

    pub(super) fn into_warnings(self) -> Vec<Note> {
        self.warnings.into_iter().collect()
    }

    pub(super) fn render(&self, files: &[PathBuf]) -> String {
        let names: Vec<String> = files.iter().map(short_name).collect();
        let mut text =
            comment("", &format!("Drafted by `poolsim init` from {}.", names.join(", ")));
        text += "# Each value says where it is from. Put your own figures in place of those that no file gave.\n";
        let mut tables: Vec<_> =
            self.tables.iter().filter(|(_, table)| !table.0.is_empty()).collect();
        tables.sort_by_key(|(header, _)| header.starts_with("variants."));
        for (header, table) in tables {
            text += &if header.is_empty() { "\n".to_owned() } else { format!("\n[{header}]\n") };
            text += &table.render();
        }
        if !self.warnings.is_empty() {
            text += "\n# Notes:\n";
            text.extend(self.warnings.iter().map(|warning| comment("- ", &warning.to_string())));
        }
        if !self.unmodelled.is_empty() {
            text += "\n# Not modelled:\n";
            text.extend(
                self.unmodelled.iter().map(|(subject, keys)| {
                    comment("- ", &format!("{subject}: {}", keys.join(", ")))
                }),
            );
        }
        text
    }
}

impl Table {
    /// The first value of a key stands.
    pub(super) fn set(&mut self, key: &str, value: impl Into<Value>, comment: impl Into<String>) {
        self.0
            .entry(key.to_owned())
            .or_insert_with(|| (toml_text::value(&value.into()), comment.into()));
    }

    /// An inline table that keeps the order of `entries`, as a `toml::Table` would not.
    pub(super) fn set_inline(&mut self, key: &str, entries: &[(&str, Value)], comment: String) {
        let text = toml_text::inline_table(
            entries.iter().map(|(key, value)| (*key, toml_text::value(value))),
        );
        self.0.insert(key.to_owned(), (text, comment));
    }

    /// A list that goes on over several lines if it is long.
    pub(super) fn set_list(&mut self, key: &str, items: &[String], comment: String) {
        let items: Vec<String> = items.iter().map(|item| toml_text::string(item)).collect();
        let lines: Vec<String> = items.chunks(6).map(|line| line.join(", ")).collect();
        let text = if let [only] = &lines[..] {
            format!("[{only}]")
        } else {
            format!("[\n  {},\n]", lines.join(",\n  "))
        };
        self.0.insert(key.to_owned(), (text, comment));
    }

    /// The first part of each key, once.
    pub(super) fn keys(&self) -> IndexSet<String> {
        self.0.keys().map(|key| key.split('.').next().unwrap_or(key).to_owned()).collect()
    }

    /// `why` may be empty.
    pub(super) fn assume(&mut self, key: &str, value: impl Into<Value>, why: &str) {
        self.set(
            key,
            value,
            if why.is_empty() { "assumed".to_owned() } else { format!("assumed: {why}") },
        );
    }

    /// Sets `key` if the user's files do.
    pub(super) fn copy<T: Clone + Into<Value>>(&mut self, key: &str, setting: &Option<Setting<T>>) {
        self.copy_as(key, setting, T::clone);
    }

    pub(super) fn copy_as<T, V: Into<Value>>(
        &mut self,
        key: &str,
        setting: &Option<Setting<T>>,
        convert: impl Fn(&T) -> V,
    ) {
        if let Some(setting) = setting {
            self.set(key, convert(&setting.value), from(&setting.file, &setting.key));
        }
    }

    fn render(&self) -> String {
        let lines: Vec<_> = self
            .0
            .iter()
            .map(|(key, (value, comment))| (format!("{key} = {value}"), printable(comment)))
            .collect();
        let width = lines
            .iter()
            .map(|(line, _)| line.chars().count())
            .filter(|width| *width <= ALIGNED)
            .max()
            .unwrap_or(0);
        lines.iter().map(|(line, comment)| format!("{line:width$}  # {comment}\n")).collect()
    }
}

pub(super) fn percent(share: &f64) -> String {
    format!("{}%", (share * 1e8).round() / 1e6)
}

/// A whole number where it is one.
pub(super) fn slots_value(slots: Slots) -> Value {
    if slots == Slots::whole(slots.rounded_up()) {
        slots.rounded_up().into()
    } else {
        slots.as_f64().into()
    }
}

/// The comment on a value that `file` gave.
pub(super) fn from(file: impl AsRef<Path>, detail: impl Display) -> String {
    format!("from {}: {detail}", short_name(file))
}

/// `text` as comment lines, which nothing in it can break out of.
pub(super) fn comment(bullet: &str, text: &str) -> String {
    let mut lines = vec![format!("# {bullet}")];
    for word in printable(text).split_whitespace() {
        let last = lines.len() - 1;
        if lines[last].len() > bullet.len() + 2 && lines[last].len() + word.len() > WIDTH {
            lines.push(format!("# {}{word} ", " ".repeat(bullet.len())));
        } else {
            lines[last].extend([word, " "]);
        }
    }
    lines.iter().map(|line| format!("{}\n", line.trim_end())).collect()
}
