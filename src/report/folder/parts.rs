//! The folders that the shards of a sweep wrote, and how they join.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::breakdowns::UNKNOWN;
use super::hash::hash_file;
use super::inputs::{DataFile, FolderInputs, SCENARIO};
use super::migrate;
use super::rows::{self, Rows};
use super::store::{Identity, Manifest};
use super::{
    BREAKDOWNS, Folder, NamedFile, REPLICATIONS, Target, UNFINISHED, UNFINISHED_BREAKDOWNS, start,
};
use crate::error::{Error, Result};
use crate::formats::Files;
use crate::formats::files::Extract;
use crate::report::json::{FORMAT, VERSION};
use crate::scenario::{Scenario, Source};
use crate::study::{Design, Shard};

/// The first part describes the whole sweep in this file, so that `merge` needs nothing but the
/// parts.
const DESCRIPTION: &str = "sweep.json";

#[derive(Serialize, Deserialize)]
struct SweepDescription<D> {
    /// The first valid point, whose replication 0 is drawn.
    featured: String,
    design: D,
}

pub(super) fn describe(design: &Design, inputs: &FolderInputs) -> Result<NamedFile> {
    let featured = design.points().find(|setup| setup.error.is_none());
    let description = SweepDescription {
        featured: featured.map_or(Ok(String::new()), |setup| inputs.text(setup))?,
        design,
    };
    Ok((
        DESCRIPTION.to_owned(),
        serde_json::to_vec(&description).expect("a design has only text for keys"),
    ))
}

/// Every part of one sweep, each once and finished.
pub(crate) struct Parts {
    pub(crate) design: Design,
    featured: String,
    /// In the order of their numbers.
    parts: Vec<SweepPart>,
}

struct SweepPart {
    path: PathBuf,
    shard: Shard,
    manifest: Manifest,
}

impl Parts {
    pub(crate) fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut parts =
            paths.iter().map(|path| SweepPart::read(path)).collect::<Result<Vec<_>>>()?;
        parts.sort_by_key(|part| part.shard.number);
        refuse_other_sweeps(&parts)?;
        refuse_gaps_and_doubles(&parts)?;
        parts.iter().try_for_each(SweepPart::check_finished)?;
        let path = parts[0].path.join(DESCRIPTION);
        let file = File::open(&path).map_err(|error| damaged(&path, error))?;
        let SweepDescription::<Design> { featured, mut design } =
            serde_json::from_reader(BufReader::new(file)).map_err(|error| damaged(&path, error))?;
        if !design.is_consistent() {
            return Err(damaged(&path, "it contradicts itself"));
        }
        migrate::design(&mut design);
        Ok(Self { design, featured, parts })
    }

    /// The point that the timeline shows.
    pub(crate) fn featured(&self) -> Result<Scenario> {
        Source::from_text(&self.parts[0].path.join(SCENARIO).to_string_lossy(), &self.featured)?
            .resolve()
    }

    /// The folder of the whole sweep, with every replication in its journal.
    pub(crate) fn join(&self, target: Target) -> Result<Folder> {
        let SweepPart { path, manifest, .. } = &self.parts[0];
        let scenario = path.join(SCENARIO);
        let text = fs::read_to_string(&scenario).map_err(|error| damaged(&scenario, error))?;
        let files = Files::default();
        self.parts.iter().flat_map(SweepPart::files).for_each(|file| files.watch(&file));
        let copy = |name: &String| {
            let from = path.join(name);
            if !from.is_file() {
                return Err(damaged(&from, "it is missing"));
            }
            let hash = hash_file(&from).map_err(|error| damaged(&from, error))?;
            let source = from.clone();
            let extract =
                Extract::new("", move |out| io::copy(&mut File::open(&source)?, out).map(drop));
            Ok((from, DataFile { name: name.clone(), hash, extract }))
        };
        let data = manifest.files.iter().filter(|name| name.starts_with("data/")).map(copy);
        let inputs = FolderInputs {
            scenarios: vec![(SCENARIO.to_owned(), text)],
            data: data.collect::<Result<_>>()?,
            hash: manifest.identity.inputs.clone(),
            files,
        };
        let store = start(target, &self.design, &inputs, None)?;
        store.replace(UNFINISHED, |out| self.interleave(out))?;
        store.replace(UNFINISHED_BREAKDOWNS, |out| self.interleave_breakdowns(out))?;
        let rows =
            Rows::open(store.file(UNFINISHED), store.file(UNFINISHED_BREAKDOWNS), &self.design)?;
        Ok(Folder { rows, store, inputs })
    }

    /// As `interleave`. A part of release 0.1.0 has none.
    fn interleave_breakdowns(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut offsets = vec![0; self.parts.len()];
        for (index, setup) in self.design.setups.iter().enumerate() {
            let part = index % self.parts.len();
            if !self.parts[part].has_breakdowns() {
                (0..setup.replications).try_for_each(|_| writeln!(out, "{UNKNOWN}"))?;
                continue;
            }
            let mut reader = BufReader::new(File::open(self.parts[part].path.join(BREAKDOWNS))?);
            reader.seek(SeekFrom::Start(offsets[part]))?;
            (0..setup.replications)
                .try_for_each(|_| writeln!(out, "{}", read_line(&mut reader)?))?;
            offsets[part] = reader.stream_position()?;
        }
        Ok(())
    }

    /// Copies each point's rows from its part.
    /// One file is open at a time, as there may be thousands.
    fn interleave(&self, out: &mut dyn Write) -> io::Result<()> {
        let header = rows::header(&self.design);
        let mut table = csv::Writer::from_writer(out);
        table.write_record(&header)?;
        let mut positions = vec![None; self.parts.len()];
        for (index, setup) in self.design.setups.iter().enumerate() {
            let part = index % self.parts.len();
            let mut reader = csv::Reader::from_path(self.parts[part].path.join(REPLICATIONS))?;
            let places = migrate::places(reader.headers()?, &header);
            if let Some(position) = positions[part].take() {
                reader.seek(position)?;
            }
            for row in reader.records().take(setup.replications as usize) {
                let row = row?;
                table.write_record(
                    places.iter().map(|place| place.map_or("", |place| &row[place])),
                )?;
            }
            positions[part] = Some(reader.position().clone());
        }
        table.flush()
    }
}

fn read_line(reader: &mut impl BufRead) -> io::Result<String> {
    reader.lines().next().unwrap_or_else(|| Ok(String::new()))
}

impl SweepPart {
    fn read(path: &Path) -> Result<Self> {
        let refuse = |why: &str| {
            Error::new(format!("{} {why}", path.display()))
                .help("give the folders that `sweep --shard K/N --out` wrote")
        };
        let manifest = Manifest::read(path).ok_or_else(|| match path.is_dir() {
            true => refuse("holds no results of poolsim"),
            false => refuse("is not a folder"),
        })?;
        let Identity { format, version, shard, .. } = &manifest.identity;
        if *format > FORMAT {
            let cause = format!(
                "{} is in a newer format, from poolsim {version}, and this is {VERSION}",
                path.display()
            );
            return Err(Error::new(cause).help("merge with the version that ran the sweep"));
        }
        let shard = shard.ok_or_else(|| refuse("holds a whole study, and not a part of one"))?;
        Ok(Self { path: path.to_owned(), shard, manifest })
    }

    fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.manifest
            .files
            .iter()
            .map(String::as_str)
            .chain([REPLICATIONS])
            .map(|name| self.path.join(name))
    }

    fn has_breakdowns(&self) -> bool {
        self.manifest.files.contains(BREAKDOWNS)
    }

    fn check_finished(&self) -> Result<()> {
        let table = self.path.join(REPLICATIONS);
        if !table.exists() {
            let cause = format!("part {} in {} is not finished", self.shard, self.path.display());
            return Err(
                Error::new(cause).help("run its command again: it goes on from where it stopped")
            );
        }
        if self.has_breakdowns() && !self.manifest.vouches_for(&self.path, BREAKDOWNS) {
            return Err(damaged(
                &self.path.join(BREAKDOWNS),
                "it is missing, or has changed since it was written",
            ));
        }
        match hash_file(&table).map_err(|error| damaged(&table, error))? {
            hash if self.manifest.replications.as_ref() == Some(&hash) => Ok(()),
            _ => Err(damaged(&table, "it has changed since it was written")),
        }
    }

    /// What all the parts of one sweep have in common.
    fn sweep(&self) -> (Identity, usize) {
        (Identity { shard: None, ..self.manifest.identity.clone() }, self.shard.count)
    }
}

/// The sweep that most of the parts are of is taken for the one that is meant.
fn refuse_other_sweeps(parts: &[SweepPart]) -> Result<()> {
    let mut sweeps: Vec<Vec<&SweepPart>> = Vec::new();
    for part in parts {
        match sweeps.iter_mut().find(|sweep| sweep[0].sweep() == part.sweep()) {
            Some(sweep) => sweep.push(part),
            None => sweeps.push(vec![part]),
        }
    }
    sweeps.sort_by_key(|sweep| std::cmp::Reverse(sweep.len()));
    let [meant, other, ..] = &sweeps[..] else { return Ok(()) };
    let split =
        || format!("a split into {} parts, not {}", other[0].shard.count, meant[0].shard.count);
    let difference = meant[0].sweep().0.difference(&other[0].sweep().0).unwrap_or_else(split);
    let others = listed(other.iter().map(|part| part.path.display()));
    Err(Error::new(format!(
        "{others}: not of the same sweep as {}, but of {difference}",
        meant[0].path.display()
    ))
    .help("give only the parts of one sweep"))
}

fn refuse_gaps_and_doubles(parts: &[SweepPart]) -> Result<()> {
    let count = parts[0].shard.count;
    let mut by_number: BTreeMap<usize, Vec<&Path>> =
        (1..=count).map(|number| (number, Vec::new())).collect();
    parts.iter().for_each(|part| by_number.entry(part.shard.number).or_default().push(&part.path));
    let mut faults = Vec::new();
    for (number, paths) in by_number.iter().filter(|(_, paths)| paths.len() > 1) {
        faults.push(format!(
            "part {number}/{count} is doubled, in {}",
            listed(paths.iter().map(|path| path.display()))
        ));
    }
    let missing = by_number
        .iter()
        .filter(|(_, paths)| paths.is_empty())
        .map(|(number, _)| format!("{number}/{count}"));
    match &missing.collect::<Vec<_>>()[..] {
        [] => {}
        [one] => faults.push(format!("part {one} is missing")),
        many => faults.push(format!("parts {} are missing", listed(many.iter()))),
    }
    if faults.is_empty() {
        return Ok(());
    }
    Err(Error::new(faults.join("; ")).help(format!("give each of the {count} parts once")))
}

fn listed(items: impl ExactSizeIterator<Item = impl ToString>) -> String {
    const LISTED: usize = 20;
    let more = if items.len() > LISTED {
        format!(" and {} more", items.len() - LISTED)
    } else {
        String::new()
    };
    items.take(LISTED).map(|item| item.to_string()).collect::<Vec<_>>().join(", ") + &more
}

fn damaged(path: &Path, why: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot use {}: {why}", path.display()))
        .help("run that part's command again")
}
