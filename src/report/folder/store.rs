//! A folder that is safe to write: it is poolsim's own, and each file in it is whole or absent.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::error::{Error, Result};
use crate::limits;
use crate::study::Shard;

pub(super) const MANIFEST: &str = "poolsim.json";
const TEMPORARY: &str = ".poolsim.tmp";

/// What results are of. A folder is resumed only by a command with the same identity.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Identity {
    pub(super) format: u32,
    pub(super) version: String,
    pub(super) command: String,
    /// A hash of every point's settings and data.
    pub(super) inputs: String,
    pub(super) shard: Option<Shard>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Manifest {
    #[serde(flatten)]
    pub(super) identity: Identity,
    /// The hash of `replications.csv`, once it is complete.
    pub(super) replications: Option<String>,
    /// The files that are poolsim's. Each is listed before it is written.
    pub(super) files: BTreeSet<String>,
}

pub(super) struct Store {
    path: PathBuf,
    pub(super) manifest: Manifest,
    /// Keeps a second poolsim out, where the file system has locks.
    _lock: Option<File>,
}

impl Identity {
    /// How `other` differs, as words that follow "results of".
    pub(super) fn difference(&self, other: &Self) -> Option<String> {
        if (self.format, &self.version) != (other.format, &other.version) {
            Some(format!("another version of poolsim, {}", other.version))
        } else if self.command != other.command {
            Some(format!("another command: {}", other.command))
        } else if self.inputs != other.inputs {
            Some("the same command on another scenario or other data".to_owned())
        } else if self.shard != other.shard {
            Some(other.shard.map_or("the whole sweep".to_owned(), |shard| format!("part {shard} of this sweep")))
        } else {
            None
        }
    }
}

impl Manifest {
    pub(super) fn read(folder: &Path) -> Option<Self> {
        let path = Some(folder.join(MANIFEST)).filter(|path| path.is_file())?;
        let reader = io::BufReader::new(File::open(path).ok()?.take(limits::SETTINGS_BYTES));
        let mut manifest: Self = serde_json::from_reader(reader).ok()?;
        // Whatever a manifest says, nothing outside the folder is poolsim's.
        manifest.files.retain(|name| Path::new(name).components().all(|part| matches!(part, Component::Normal(_))));
        Some(manifest)
    }
}

impl Store {
    /// Takes the folder for results of `identity`, which start with `files`. `inputs` must come to no harm.
    pub(super) fn open(
        path: &Path,
        identity: Identity,
        files: &[String],
        force: bool,
        inputs: &[PathBuf],
    ) -> Result<Self> {
        if path.exists() && !path.is_dir() {
            return Err(Error::new(format!("{} is not a folder", path.display())).help("give --out a folder"));
        }
        fs::create_dir_all(path).map_err(|error| Error::write(path, error))?;
        let manifest = Manifest { identity, replications: None, files: BTreeSet::new() };
        let mut store = Self { path: path.to_owned(), manifest, _lock: lock(path)? };
        match Manifest::read(path) {
            Some(old) if old.identity == store.manifest.identity => store.manifest = old,
            old => {
                if !force {
                    store.refuse_unless_empty(old.as_ref())?;
                }
                let stale = old.map(|old| old.files).unwrap_or_default();
                // A copy of a data file has its hash in its name, so one that is wanted again is the same.
                let is_kept = |name: &&String| name.starts_with("data/") && files.contains(name);
                let doomed: Vec<&String> = stale.iter().chain(files).filter(|name| !is_kept(name)).collect();
                store.spare(inputs, &doomed)?;
                doomed.into_iter().try_for_each(|name| store.remove(name))?;
                let _ = fs::remove_dir(store.file("data"));
            }
        }
        store.claim(files.iter().cloned())?;
        Ok(store)
    }

    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// Lists files in the manifest, so that they are known for poolsim's however the program ends.
    pub(super) fn claim(&mut self, names: impl IntoIterator<Item = String>) -> Result<()> {
        self.manifest.files.extend(names);
        self.write(MANIFEST, |out| {
            serde_json::to_writer_pretty(&mut *out, &self.manifest)?;
            writeln!(out)
        })
    }

    /// Writes under a temporary name and renames, so that an older file stays until the new one is whole.
    pub(super) fn write(&self, name: &str, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let (temporary, path) = (self.file(TEMPORARY), self.file(name));
        self.remove(TEMPORARY)?;
        let write = || {
            let mut out = BufWriter::new(File::create_new(&temporary)?);
            fill(&mut out)?;
            out.into_inner()?.sync_all()?;
            fs::create_dir_all(path.parent().unwrap_or(&self.path))?;
            fs::rename(&temporary, &path)
        };
        write().map_err(|error| {
            let _ = fs::remove_file(&temporary);
            Error::write(&path, error)
        })
    }

    pub(super) fn copy(&self, name: &str, from: &Path) -> Result<()> {
        self.write(name, |out| io::copy(&mut File::open(from)?, out).map(drop))
    }

    fn remove(&self, name: &str) -> Result<()> {
        match fs::remove_file(self.file(name)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Error::write(&self.file(name), error)),
            _ => Ok(()),
        }
    }

    fn refuse_unless_empty(&self, old: Option<&Manifest>) -> Result<()> {
        let entries = fs::read_dir(&self.path).map_err(|error| Error::write(&self.path, error))?;
        let Some(other) = entries.flatten().map(|entry| entry.file_name()).filter(|name| name != TEMPORARY).min()
        else {
            return Ok(());
        };
        let contents = match old.and_then(|old| self.manifest.identity.difference(&old.identity)) {
            Some(difference) => format!("results of {difference}"),
            None => format!("other files, such as {}", other.display()),
        };
        Err(Error::new(format!("{} holds {contents}", self.path.display()))
            .help("choose another folder, or add --force to replace the files that poolsim writes"))
    }

    fn spare(&self, inputs: &[PathBuf], doomed: &[&String]) -> Result<()> {
        let doomed: Vec<PathBuf> = doomed.iter().filter_map(|name| self.file(name).canonicalize().ok()).collect();
        match inputs.iter().find(|input| input.canonicalize().is_ok_and(|input| doomed.contains(&input))) {
            Some(input) => Err(Error::new(format!("the results would replace {}, which is an input", input.display()))
                .help("choose another folder for --out")),
            None => Ok(()),
        }
    }
}

fn lock(path: &Path) -> Result<Option<File>> {
    let Ok(folder) = File::open(path) else { return Ok(None) };
    match folder.try_lock() {
        Err(TryLockError::WouldBlock) => Err(Error::new(format!("another poolsim is writing {}", path.display()))
            .help("wait for it to end, or choose another folder; each --shard needs its own")),
        _ => Ok(Some(folder)),
    }
}

/// SHA-256, in hexadecimal.
pub(super) fn hash(mut reader: impl Read) -> io::Result<String> {
    let (mut hasher, mut buffer) = (Sha256::new(), [0; 1 << 14]);
    while let length @ 1.. = reader.read(&mut buffer)? {
        hasher.update(&buffer[..length]);
    }
    Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}

pub(super) fn hash_file(path: &Path) -> io::Result<String> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    hash(File::open(path)?)
}
