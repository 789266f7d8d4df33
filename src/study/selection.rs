//! A point as the command line selects it, before it is checked.

use super::Axis;
use super::grid::cells;
use crate::error::Result;
use crate::scenario::{Edit, Source};

pub(super) const BASE: &str = "base";

/// A scenario with its overrides, and the arguments that make the same overrides again.
#[derive(Clone)]
pub(crate) struct Selection {
    pub(crate) name: String,
    pub(super) set: Vec<(String, String)>,
    pub(super) arguments: Vec<String>,
    pub(super) role: Role,
    pub(super) source: Result<Source>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Role {
    #[default]
    Point,
    /// The point before it, under this variant.
    Stress(String),
    /// What a plan's saving is measured against.
    Base,
}

impl Selection {
    /// `source`, which `arguments` select, with `variants` already applied.
    pub(crate) fn new(source: Source, variants: &[String], arguments: Vec<String>) -> Self {
        let name = if variants.is_empty() { BASE.to_owned() } else { variants.join("+") };
        Self { name, set: Vec::new(), arguments, role: Role::Point, source: Ok(source) }
    }

    pub(crate) fn source(&self) -> Result<&Source> {
        self.source.as_ref().map_err(Clone::clone)
    }

    pub(crate) fn with_variant(&self, variant: &str) -> Self {
        Self {
            name: if self.name == BASE {
                variant.to_owned()
            } else {
                format!("{}+{variant}", self.name)
            },
            arguments: [&self.arguments[..], &["--variant".to_owned(), variant.to_owned()]]
                .concat(),
            source: self.source().and_then(|source| source.with_variant(variant)),
            ..self.clone()
        }
    }

    /// This selection with each key set to its value, and named after them. `flag` is for messages.
    pub(crate) fn with_settings(&self, flag: &str, set: Vec<(String, String)>) -> Self {
        let apply =
            |source: Source, (key, value): &(String, String)| source.with_setting(flag, key, value);
        let source = self.source.clone().and_then(|source| set.iter().try_fold(source, apply));
        self.named_after(set, source)
    }

    /// The same for edits, as if they were given with `--set`.
    pub(crate) fn with_edits(&self, edits: &[Edit]) -> Self {
        let source = self.source().and_then(|source| source.overridden(edits));
        self.named_after(edits.iter().map(Edit::as_setting).collect(), source)
    }

    fn named_after(&self, set: Vec<(String, String)>, source: Result<Source>) -> Self {
        let settings: Vec<String> =
            set.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let flags = settings.iter().flat_map(|setting| ["--set".to_owned(), setting.clone()]);
        Self {
            name: settings.join(" "),
            arguments: self.arguments.iter().cloned().chain(flags).collect(),
            source,
            role: Role::Point,
            set,
        }
    }

    /// The same point, with another number of replications.
    pub(crate) fn with_replications(&self, count: u32) -> Self {
        let set =
            |source: &Source| source.with_setting("--reps", "replications", &count.to_string());
        Self { source: self.source().and_then(set), ..self.clone() }
    }

    /// A selection for each cell of the grid.
    pub(crate) fn across(&self, axes: &[Axis]) -> impl Iterator<Item = Self> {
        cells(axes).map(|set| self.with_settings("--vary", set))
    }

    pub(super) fn under_stress(&self, variant: &str) -> Self {
        let name = format!("{} under {variant}", self.name);
        Self { name, role: Role::Stress(variant.to_owned()), ..self.with_variant(variant) }
    }
}
