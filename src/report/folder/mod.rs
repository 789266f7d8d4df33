//! The result folder. It is written so that a kill or a full disk at any moment loses no finished work.

mod inputs;
mod parts;
mod rows;
mod store;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::{json, tables};
use crate::error::{Error, Result};
use crate::scenario::Scenario;
use crate::sim::record::Record;
use crate::study::{Design, Journal, Shard, Study};
pub(crate) use inputs::Given;
use inputs::Inputs;
pub(crate) use parts::Parts;
use rows::Rows;
use store::{Identity, Store, hash_file};

const REPLICATIONS: &str = "replications.csv";
/// Its name until the study has ended.
const UNFINISHED: &str = "replications.partial.csv";

/// A file's name and its bytes.
pub(crate) type NamedFile = (String, Vec<u8>);

/// Where the results go, and whether they may replace others.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub(crate) path: &'a Path,
    pub(crate) force: bool,
}

pub(crate) struct Folder {
    store: Store,
    inputs: Inputs,
    rows: Rows,
}

impl Folder {
    /// Starts the folder with a copy of the inputs, or takes up the same study where it was left.
    pub(crate) fn open(target: Target, design: &Design, given: &[Given], shard: Option<Shard>) -> Result<Self> {
        let inputs = Inputs::gather(design, given)?;
        let originals: Vec<PathBuf> = given.iter().map(|given| PathBuf::from(&given.name)).collect();
        let store = start(target, design, &inputs, shard, originals)?;
        let (finished, unfinished) = (store.file(REPLICATIONS), store.file(UNFINISHED));
        // A finished table that has been changed since, as by saving it from a spreadsheet, is simulated again.
        let is_intact = || hash_file(&finished).is_ok_and(|hash| store.manifest.replications == Some(hash));
        if !unfinished.exists() && is_intact() {
            store.copy(UNFINISHED, &finished)?;
        }
        Ok(Self { rows: Rows::open(unfinished, design)?, store, inputs })
    }

    pub(crate) fn journal(&mut self) -> &mut dyn Journal {
        &mut self.rows
    }

    /// Whether it holds one shard of a sweep.
    pub(crate) fn is_part(&self) -> bool {
        self.store.manifest.identity.shard.is_some()
    }

    /// The text of `scenario.toml`.
    pub(crate) fn scenario_text(&self) -> &str {
        &self.inputs.scenarios[0].1
    }

    /// How many replications were found done.
    pub(crate) fn recalled(&self) -> u64 {
        self.rows.recalled
    }

    /// Writes the summaries and `files`, and last of all gives `replications.csv` its name.
    pub(crate) fn finish(self, design: &Design, study: &Study, mut files: Vec<NamedFile>) -> Result<()> {
        let Self { mut store, inputs, rows } = self;
        rows.close()?;
        let winner = study.plan.as_ref().and_then(|plan| plan.best.as_ref()).and(study.featured());
        if let Some(setup) = winner.and_then(|index| design.points().nth(index)) {
            files.push(("best.toml".to_owned(), inputs.text(setup)?.into()));
        }
        if store.manifest.identity.shard.is_some_and(|shard| shard.number == 1) {
            files.push(parts::describe(design, &inputs)?);
        }
        let (finished, unfinished) = (store.file(REPLICATIONS), store.file(UNFINISHED));
        store.manifest.replications = Some(hash_file(&unfinished).map_err(|error| Error::write(&finished, error))?);
        store.claim(files.iter().map(|(name, _)| name.clone()))?;
        store.write("summary.json", |out| json::write_summary(study, out))?;
        store.write("summary.csv", |out| tables::write_summary(study, out))?;
        files.iter().try_for_each(|(name, bytes)| store.write(name, |out| out.write_all(bytes)))?;
        fs::rename(unfinished, &finished).map_err(|error| Error::write(&finished, error))
    }
}

/// `timeline.csv`, and `attempts.csv` if it is asked for.
pub(crate) fn record_tables(scenario: &Scenario, record: &Record, attempts: bool) -> Vec<NamedFile> {
    let table = |name: &str, write: fn(&Scenario, &Record, &mut dyn Write) -> io::Result<()>| {
        let mut bytes = Vec::new();
        write(scenario, record, &mut bytes).expect("each row is as long as the header");
        (name.to_owned(), bytes)
    };
    let timeline = table("timeline.csv", tables::write_timeline);
    [timeline].into_iter().chain(attempts.then(|| table("attempts.csv", tables::write_attempts))).collect()
}

/// Takes the folder and copies the inputs in. Neither they nor the `originals` may be replaced.
fn start(
    target: Target,
    design: &Design,
    inputs: &Inputs,
    shard: Option<Shard>,
    mut originals: Vec<PathBuf>,
) -> Result<Store> {
    let identity = Identity {
        format: json::FORMAT,
        version: json::VERSION.to_owned(),
        command: design.request.command.clone(),
        inputs: inputs.hash.clone(),
        shard,
    };
    let mut names = [UNFINISHED, REPLICATIONS, "summary.json", "summary.csv"].map(str::to_owned).to_vec();
    names.extend(inputs.scenarios.iter().map(|(name, _)| name).chain(inputs.data.values()).cloned());
    originals.extend(inputs.data.keys().cloned());
    let store = Store::open(target.path, identity, &names, target.force, &originals)?;
    for (path, name) in inputs.data.iter().filter(|(_, name)| !store.file(name).exists()) {
        store.copy(name, path)?;
    }
    for (name, text) in &inputs.scenarios {
        store.write(name, |out| out.write_all(text.as_bytes()))?;
    }
    Ok(store)
}
