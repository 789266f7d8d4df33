//! The library's public face.

use std::path::Path;

use crate::error::{Error, did_you_mean, quoted};
use crate::formats::Files;
use crate::scenario::Source;
use crate::study::{self, Estimate, Point, Runner, Selection};

/// A scenario, with the overrides made so far. Clones are cheap.
///
/// Its values are checked together when it runs, so that one override may depend on the next.
#[derive(Clone, Debug)]
pub struct Scenario(Source);

impl Scenario {
    /// Reads a scenario file, or else the built-in example of that name.
    pub fn open(file_or_example: impl AsRef<Path>) -> Result<Self, Error> {
        Source::open(&Files::default(), &file_or_example.as_ref().to_string_lossy()).map(Self)
    }

    /// Reads a scenario from its text. Paths in it start from the working folder.
    pub fn from_toml(text: &str) -> Result<Self, Error> {
        Source::from_text("scenario", text).map(Self)
    }

    /// The names of its variants, in the order of the file.
    pub fn variants(&self) -> Vec<String> {
        self.0.variants()
    }

    /// The scenario under one of its variants, as with `--variant NAME`.
    pub fn variant(&self, name: &str) -> Result<Self, Error> {
        self.0.with_variant(name).map(Self)
    }

    /// The scenario with the key at a dotted path changed, as with `--set KEY=VALUE`.
    pub fn set(&self, key: &str, value: impl ToString) -> Result<Self, Error> {
        self.0.with_setting("set", key, &value.to_string()).map(Self)
    }

    /// Runs its `replications`, on as many threads as rayon has.
    /// The figures do not depend on how many that is.
    pub fn run(&self) -> Result<Summary, Error> {
        let selection = Selection::new(self.0.clone(), &[], Vec::new());
        let mut study = study::compare(vec![selection], &[], &mut Runner::default())?;
        let warnings = study.warnings.iter().map(ToString::to_string).collect();
        Ok(Summary { point: study.points.swap_remove(0), warnings })
    }
}

/// What the replications of a scenario gave.
#[derive(Clone, Debug)]
pub struct Summary {
    point: Point,
    warnings: Vec<String>,
}

impl Summary {
    /// One metric, such as `wait_p95_s` or `pools.spot.cost`.
    /// An unknown name is an error that gives the nearest.
    pub fn metric(&self, name: &str) -> Result<Estimate, Error> {
        self.point.estimate(name).copied().ok_or_else(|| {
            let known = self.metrics().map(|(name, _)| name);
            Error::new(format!("unknown metric {}", quoted(name))).help(did_you_mean(name, known))
        })
    }

    /// Every metric, with its name.
    pub fn metrics(&self) -> impl Iterator<Item = (&str, Estimate)> {
        self.point.estimates().map(|(column, estimate)| (column.name.as_str(), *estimate))
    }

    /// What makes the figures doubtful, each with its cure.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}
