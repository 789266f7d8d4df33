//! The copy of a study's inputs that its folder holds.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::hash::{hash_bytes, hash_file};
use crate::error::{Error, Result};
use crate::limits;
use crate::scenario::Source;
use crate::study::{Design, Setup};

pub(super) const SCENARIO: &str = "scenario.toml";

/// A scenario that a command was given.
pub(crate) struct InputScenario {
    /// With the command's overrides.
    pub(crate) source: Source,
    /// The variants that the study applies to it.
    pub(crate) variants: Vec<String>,
}

pub(super) struct Inputs {
    /// The resolved scenarios, by their names in the folder.
    pub(super) scenarios: Vec<(String, String)>,
    /// Each data file, and the name of its copy.
    pub(super) data: BTreeMap<PathBuf, String>,
    /// Changes if any point's settings or data do.
    pub(super) hash: String,
}

impl Inputs {
    pub(super) fn gather(design: &Design, given: &[InputScenario]) -> Result<Self> {
        let sources = || design.setups.iter().filter_map(|setup| setup.source.as_ref());
        let mut inputs = Self {
            scenarios: Vec::new(),
            data: name_copies(sources().collect(), given)?,
            hash: String::new(),
        };
        for (index, InputScenario { source, variants, .. }) in given.iter().enumerate() {
            let relocate = |path: &Path| inputs.relocate(path);
            let text = match design.request.varied.is_empty() {
                true => source.to_toml_with_variants(variants, &relocate)?,
                false => source.to_toml_for_grid(variants, sources(), &relocate)?,
            };
            let name = if index == 0 {
                SCENARIO.to_owned()
            } else {
                format!("scenario-{}.toml", index + 1)
            };
            inputs.scenarios.push((name, text));
        }
        let hashes: Result<String> =
            design.setups.par_iter().map(|setup| Ok(hash_bytes(inputs.text(setup)?))).collect();
        inputs.hash = hash_bytes(hashes?);
        Ok(inputs)
    }

    /// A point as a scenario file for the folder; nothing, if it is invalid.
    pub(super) fn text(&self, setup: &Setup) -> Result<String> {
        setup
            .source
            .as_ref()
            .map_or(Ok(String::new()), |source| source.to_toml(&|path| self.relocate(path)))
    }

    /// The same with the conditions of `--require` written in, so that running it checks what the
    /// study did.
    pub(super) fn text_with_conditions(&self, setup: &Setup, replications: u32) -> Result<String> {
        let Some(source) = &setup.source else { return Ok(String::new()) };
        let conditions: Vec<&str> =
            setup.conditions.iter().map(|condition| condition.text.as_str()).collect();
        let source = source.with_setting(
            "--require",
            "require",
            &toml::Value::from(conditions).to_string(),
        )?;
        let replications = replications.min(limits::REPLICATIONS).to_string();
        let source = source.with_setting("--reps", "replications", &replications)?;
        source.to_toml(&|path| self.relocate(path))
    }

    pub(super) fn relocate(&self, path: &Path) -> String {
        self.data.get(path).cloned().unwrap_or_else(|| path.display().to_string())
    }
}

/// The data files of the points, and of the scenarios that they were made from.
fn name_copies(points: Vec<&Source>, given: &[InputScenario]) -> Result<BTreeMap<PathBuf, String>> {
    let mut bases = Vec::new();
    for InputScenario { source, variants, .. } in given {
        bases.extend(
            variants
                .iter()
                .filter_map(|name| source.with_variant(name).ok())
                .chain([source.clone()]),
        );
    }
    // The base of a grid need not be valid by itself, and then has no files.
    let paths = points
        .into_par_iter()
        .chain(&bases)
        .flat_map(|source| source.data_files().unwrap_or_default());
    paths
        .collect::<BTreeSet<_>>()
        .into_iter()
        .map(|path| name_of_copy(&path).map(|name| (path, name)))
        .collect()
}

/// With the hash in the name, files of one name do not clash, and a scenario's text pins its data.
fn name_of_copy(path: &Path) -> Result<String> {
    let hash = hash_file(path).map_err(|error| {
        Error::new(format!("cannot copy {} into the result folder: {error}", path.display()))
            .help("save the data as a file, or leave out --out")
    })?;
    let prefix = format!("{}-", &hash[..12]);
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let plain = name
        .trim_start_matches(&prefix)
        .replace(|c: char| !c.is_ascii_alphanumeric() && !".-".contains(c), "_");
    Ok(format!("data/{prefix}{}", &plain[plain.len().saturating_sub(100)..]))
}
