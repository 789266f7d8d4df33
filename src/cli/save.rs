//! Writes the one file that `--out` names.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::Path;

use crate::error::{Error, Result};

/// Fails early if [`write`] would refuse `path`.
pub(super) fn check_free(path: &Path, force: bool) -> Result<()> {
    if path.is_dir() || (path.is_file() && !force) { Err(is_in_the_way(path)) } else { Ok(()) }
}

fn is_in_the_way(path: &Path) -> Error {
    let remedy = if path.is_dir() { "it is a folder: give --out a file's name" } else { "add --force to replace it" };
    Error::new(format!("{} already exists", path.display())).help(remedy)
}

/// The file appears whole or not at all, so a failure never leaves half of it or damages an older one.
pub(super) fn write(path: &Path, force: bool, pieces: impl IntoIterator<Item: AsRef<[u8]>>) -> Result<()> {
    let failed = |error| Error::write(path, error);
    let fill = |file: &mut dyn Write| pieces.into_iter().try_for_each(|piece| file.write_all(piece.as_ref()));
    if path.exists() && !path.is_file() {
        // A pipe or a device must be written to, not replaced.
        return File::create(path).and_then(|mut device| fill(&mut device)).map_err(failed);
    }
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder).map_err(failed)?;
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path)).map_err(failed)?;
    fill(&mut file).map_err(failed)?;
    let saved = if force { file.persist(&target) } else { file.persist_noclobber(&target) };
    saved.map(drop).map_err(|error| match error.error.kind() {
        ErrorKind::AlreadyExists => is_in_the_way(path),
        _ => failed(error.error),
    })
}
