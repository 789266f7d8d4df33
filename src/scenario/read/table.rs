//! A table being read: its keys by name, with their defaults.

use std::cell::{Cell, RefCell};
use std::fmt::Display;

use super::field::{Field, FromField};
use crate::error::{Error, Result, quoted};
use crate::formats::Files;
use crate::note::Note;
use crate::scenario::keys::{Absent, KeySpec, Kind, SCENARIO, Section};
use crate::scenario::tree::{Entries, Location, Tree, Value, dotted, merge};

/// What every table of one reading shares.
pub(crate) struct ReadContext<'a> {
    pub(crate) tree: &'a Tree,
    pub(crate) files: &'a Files,
    pub(crate) warnings: RefCell<Vec<Note>>,
    /// Whether some value has been given by part of the week.
    pub(crate) has_schedule: Cell<bool>,
    /// Whether tasks and pods must fit the nodes.
    pub(crate) checks_fit: bool,
    /// If wanted, a copy of `tree` that gains each default as it is used.
    pub(crate) filled: Option<RefCell<Tree>>,
}

#[derive(Clone)]
pub(crate) struct Table<'a> {
    pub(crate) context: &'a ReadContext<'a>,
    /// `pools.spot.health`
    pub(crate) path: String,
    node: Tree,
    section: &'static Section,
    /// The table that this one inherits from, which is where fixed defaults belong.
    inherits: Option<String>,
    writes_defaults: bool,
}

impl<'a> ReadContext<'a> {
    pub(super) fn new(tree: &'a Tree, files: &'a Files, filled: Option<Tree>) -> Self {
        let filled = filled.map(RefCell::new);
        Self {
            tree,
            files,
            warnings: RefCell::default(),
            has_schedule: Cell::default(),
            checks_fit: true,
            filled,
        }
    }

    pub(crate) fn warn(&self, warning: Note) {
        let mut warnings = self.warnings.borrow_mut();
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }
}

impl<'a> Table<'a> {
    pub(crate) fn top(context: &'a ReadContext<'a>) -> Self {
        Self::new(context, String::new(), context.tree.clone(), &SCENARIO)
    }

    fn new(context: &'a ReadContext<'a>, path: String, node: Tree, kind: &Kind) -> Self {
        let Kind::Table(section) = kind.as_table() else {
            unreachable!("{path} is not listed as a table")
        };
        Self { context, path, node, section, inherits: None, writes_defaults: true }
    }

    /// The last part of the path.
    pub(crate) fn name(&self) -> String {
        self.path.rsplit('.').next().unwrap_or_default().to_owned()
    }

    fn choice(&self) -> Option<&str> {
        self.node.get(self.section.selector?)?.scalar()
    }

    fn key(&self, name: &str) -> &'static KeySpec {
        let key = self.section.key_for(name, self.choice()).or_else(|| self.section.key(name));
        key.unwrap_or_else(|| unreachable!("{name} is not listed among the keys of {}", self.path))
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.node.get(name).is_some()
    }

    pub(crate) fn given(&self, name: &str) -> Option<Field<'_>> {
        self.node.get(name).map(|node| Field::new(self, self.key(name), node.clone()))
    }

    /// As `given`, also if the value is `"default"`.
    pub(crate) fn written(&self, name: &str) -> Option<Field<'_>> {
        self.node.entry(name).map(|node| Field::new(self, self.key(name), node.clone()))
    }

    /// The key as given, or else its default. With neither, it is missing.
    pub(crate) fn field(&self, name: &str) -> Result<Field<'_>> {
        if let Some(field) = self.given(name) {
            return Ok(field);
        }
        let key = self.key(name);
        let Absent::Is(default) = key.absent else {
            return Err(self
                .error(format!("`{name}` is missing"))
                .help(format!("give it {}", key.kind.describe())));
        };
        Ok(self.default(key, default, self.inherits.as_ref().unwrap_or(&self.path)))
    }

    /// The key as given, or else a default that follows from other keys.
    pub(crate) fn field_or(&self, name: &str, default: impl Display) -> Field<'_> {
        self.given(name)
            .unwrap_or_else(|| self.default(self.key(name), &default.to_string(), &self.path))
    }

    fn default(&self, key: &'static KeySpec, text: &str, home: &str) -> Field<'_> {
        let node = default_node(&key.kind, text, &self.node.location);
        if let Some(filled) = self.context.filled.as_ref().filter(|_| self.writes_defaults) {
            filled.borrow_mut().fill(&dotted(home, key.name), node.clone());
        }
        Field::new(self, key, node)
    }

    pub(crate) fn get<T: FromField>(&self, name: &str) -> Result<T> {
        self.field(name)?.read()
    }

    /// As `get`, but a default stays out of the resolved scenario, so that the key still reads as
    /// unset there.
    pub(crate) fn get_unwritten<T: FromField>(&self, name: &str) -> Result<T> {
        self.with_defaults_unwritten().get(name)
    }

    pub(crate) fn with_defaults_unwritten(&self) -> Self {
        Self { writes_defaults: false, ..self.clone() }
    }

    /// The default of `name`, whatever is given: for the parts that a table of values leaves out.
    pub(crate) fn listed_default<T: FromField>(&self, name: &str) -> Result<T> {
        Self { node: self.node.filtered(|key| key != name), ..self.clone() }.get(name)
    }

    pub(crate) fn optional<T: FromField>(&self, name: &str) -> Result<Option<T>> {
        self.given(name).map(|field| field.read()).transpose()
    }

    /// A table whose defaults hold even if it is not given.
    pub(crate) fn table(&self, name: &str) -> Self {
        let node = self
            .node
            .get(name)
            .cloned()
            .unwrap_or_else(|| Tree::table(Entries::default(), &self.node.location));
        let inherits = self.inherits.as_ref().map(|path| dotted(path, name));
        Self { inherits, ..self.child(dotted(&self.path, name), node, &self.key(name).kind) }
    }

    fn child(&self, path: String, node: Tree, kind: &Kind) -> Self {
        Self { writes_defaults: self.writes_defaults, ..Self::new(self.context, path, node, kind) }
    }

    /// A table that turns something on by having any key.
    pub(crate) fn optional_table(&self, name: &str) -> Option<Self> {
        self.node.get(name)?.given().next()?;
        Some(Self { inherits: None, ..self.table(name) })
    }

    /// The tables `name.NAME`, in their order.
    pub(crate) fn named(&self, name: &str) -> Vec<Self> {
        let (Some(tables), Kind::Named(kind)) = (self.node.get(name), &self.key(name).kind) else {
            return Vec::new();
        };
        let path = dotted(&self.path, name);
        tables
            .given()
            .map(|(name, node)| self.child(dotted(&path, name), node.clone(), kind))
            .collect()
    }

    /// This table over those keys of `parent` that `inherit` accepts.
    pub(crate) fn inheriting(&self, parent: &Self, inherit: impl Fn(&str) -> bool) -> Self {
        let mut node =
            Tree { location: self.node.location.clone(), ..parent.node.filtered(inherit) };
        merge(&mut node, &self.node, &Kind::Table(self.section));
        Self { node, inherits: Some(parent.path.clone()), ..self.clone() }
    }

    pub(crate) fn error(&self, cause: impl Into<String>) -> Error {
        self.blame("", Error::new(cause))
    }

    /// Makes `error` about the dotted `key`, and marks as much of that path as was written.
    pub(crate) fn blame(&self, key: &str, error: Error) -> Error {
        let nearest = key
            .split('.')
            .scan(&self.node, |node, key| node.get(key).inspect(|inner| *node = inner))
            .last();
        let node = nearest.unwrap_or(&self.node);
        let error = error.at(if node.is_table() {
            node.location.of_key()
        } else {
            node.location.of_value()
        });
        match dotted(&self.path, key).trim_end_matches('.') {
            "" => error,
            path => error.about(path),
        }
    }

    /// Refuses any two of `names` together, marking the one written later.
    pub(crate) fn at_most_one_of(&self, names: &[&str]) -> Result<()> {
        let mut given: Vec<_> =
            names.iter().filter_map(|name| Some((name, self.node.get(name)?))).collect();
        given.sort_by_key(|(_, node)| node.location.position());
        let [(first, _), (second, node), ..] = given[..] else { return Ok(()) };
        Err(Error::new(format!(
            "{}: `{second}` cannot be given together with `{first}`",
            self.path
        ))
        .at(node.location.of_key())
        .help(format!(
            "remove one; in a variant or a flag, set {}.{first} to \"default\"",
            self.path
        )))
    }

    /// Refuses each of `names` that is given, as it means nothing without `needed`.
    pub(crate) fn refuse_without(&self, needed: &str, names: &[&str]) -> Result<()> {
        let Some(name) = names.iter().find(|name| self.has(name)) else { return Ok(()) };
        let remedy = format!("remove `{name}`; in a variant or a flag, set it to \"default\"");
        Err(self
            .blame(name, Error::new(format!("this has no meaning without {needed}")).help(remedy)))
    }

    /// Refuses the keys that the chosen kind, controller or effect lacks, but for the `tolerated`
    /// ones.
    pub(crate) fn refuse_foreign_keys(&self, tolerated: &[&str]) -> Result<()> {
        let (Some(selector), Some(choice)) = (self.section.selector, self.choice()) else {
            return Ok(());
        };
        let is_foreign = |name: &str| {
            self.section.key_for(name, Some(choice)).is_none() && !tolerated.contains(&name)
        };
        let Some((name, node)) = self.node.given().find(|(name, _)| is_foreign(name)) else {
            return Ok(());
        };
        let keys = self.section.keys().filter(|key| key.name == &**name);
        let owners: Vec<_> = keys.flat_map(|key| key.only).copied().collect();
        Err(Error::new(format!(
            "{}: the {selector} {} has no key `{name}`",
            self.path,
            quoted(choice)
        ))
        .at(node.location.of_key())
        .help(format!(
            "remove it, or change `{selector}` to one that has it: {}",
            owners.join(", ")
        )))
    }
}

/// A default as a user would write it.
fn default_node(kind: &Kind, text: &str, location: &Location) -> Tree {
    location.holding(match kind.as_scalar() {
        Kind::List(item) => Value::List(
            text.split_terminator(',').map(|text| default_node(item, text, location)).collect(),
        ),
        Kind::Flag | Kind::Whole(..) | Kind::Number(..) | Kind::Slots if !text.ends_with('%') => {
            Value::Bare(text.into())
        }
        _ => Value::Text(text.into()),
    })
}
