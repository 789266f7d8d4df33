//! The one guard that every write goes through.
//!
//! An input is never replaced, by any path or link. Another file is replaced only with `--force`,
//! or if poolsim wrote it and it has not been edited since.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::formats::Files;

#[derive(Clone)]
pub(crate) struct Guard {
    files: Files,
    force: bool,
}

impl Guard {
    /// It guards all that `files` has been told of, and all that it is told of later.
    pub(crate) fn new(files: &Files, force: bool) -> Self {
        Self { files: files.clone(), force }
    }

    /// Fails if [`Self::write`] would refuse `path`, so that a command can stop before its work.
    pub(crate) fn check(&self, path: &Path) -> Result<()> {
        self.check_unless(path, || false)
    }

    /// The file appears whole or not at all, so a failure never leaves half of it or damages an
    /// older one.
    pub(crate) fn write(
        &self,
        path: &Path,
        pieces: impl IntoIterator<Item: AsRef<[u8]>>,
    ) -> Result<()> {
        self.check(path)?;
        let failed = |error| Error::write(path, error);
        let fill = |file: &mut dyn Write| {
            pieces.into_iter().try_for_each(|piece| file.write_all(piece.as_ref()))
        };
        if path.exists() && !path.is_file() {
            // A pipe or a device must be written to, not replaced.
            return File::create(path).and_then(|mut device| fill(&mut device)).map_err(failed);
        }
        let folder =
            path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        fs::create_dir_all(folder).map_err(failed)?;
        // A path such as `new/../input` leads somewhere only once its folders exist.
        self.check(path)?;
        let target = path
            .canonicalize()
            .unwrap_or_else(|_| folder.join(path.file_name().unwrap_or_default()));
        let beside = target.parent().unwrap_or(folder);
        let mut file = tempfile::Builder::new()
            .make_in(beside, |path| File::create_new(path))
            .map_err(failed)?;
        fill(&mut file).map_err(failed)?;
        let saved =
            if self.force { file.persist(&target) } else { file.persist_noclobber(&target) };
        saved.map(drop).map_err(|error| match error.error.kind() {
            ErrorKind::AlreadyExists => already_exists(path),
            _ => failed(error.error),
        })
    }

    /// As `check`, but a file that `is_own` vouches for needs no `--force`.
    pub(super) fn check_unless(&self, path: &Path, is_own: impl FnOnce() -> bool) -> Result<()> {
        self.refuse_input(path)?;
        if path.is_dir() {
            Err(Error::new(format!("{} already exists", path.display()))
                .help("it is a folder: give --out a file's name"))
        } else if path.is_file() && !self.force && !is_own() {
            Err(already_exists(path))
        } else {
            Ok(())
        }
    }

    pub(super) fn refuse_input(&self, path: &Path) -> Result<()> {
        // Only a regular file can be lost, and opening a pipe to compare it would block.
        if !path.is_file() {
            return Ok(());
        }
        let is_same = |input: &&PathBuf| input.is_file() && is_same_file(input, path);
        match self.files.inputs().iter().find(is_same) {
            Some(input) => Err(Error::new(format!(
                "this would replace {}, which is one of the inputs",
                input.display()
            ))
            .help(format!(
                "write somewhere else than {}; not even --force replaces an input",
                path.display()
            ))),
            None => Ok(()),
        }
    }

    pub(super) fn is_forced(&self) -> bool {
        self.force
    }
}

/// Files that differ in size or age are told apart without opening them.
fn is_same_file(a: &Path, b: &Path) -> bool {
    let size = |path: &Path| path.metadata().map(|it| (it.len(), it.modified().ok())).ok();
    size(a) == size(b) && same_file::is_same_file(a, b).unwrap_or(false)
}

fn already_exists(path: &Path) -> Error {
    Error::new(format!("{} already exists", path.display())).help("add --force to replace it")
}
