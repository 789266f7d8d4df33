//! How a scenario names the files that it reads.

use std::path::{Component, Path, PathBuf};

use crate::error::{Error, Place, Result};
use crate::formats::Files;
use crate::formats::files::is_stream;
use crate::formats::settings::short_name;

/// A user's file that the scenario will read.
#[derive(Clone, Debug)]
pub(crate) struct Link {
    /// As the user named it.
    pub(crate) name: String,
    /// As the scenario names it.
    pub(crate) path: String,
}

/// Where a scenario will be.
#[derive(Clone, Copy)]
pub(crate) enum Home<'a> {
    /// Only in this command, which has read its files already.
    Memory,
    /// On standard output. Its paths start from the working folder.
    Printed,
    File(&'a Path),
}

/// Names a user's files for one scenario, and gathers the files that must be saved beside it.
pub(crate) struct Linker<'a> {
    files: &'a Files,
    home: Home<'a>,
    /// Each pipe, and the file that will hold what was read from it.
    piped: Vec<(PathBuf, PathBuf)>,
    made_up: Vec<(PathBuf, Vec<u8>)>,
}

impl<'a> Home<'a> {
    pub(crate) fn of(out: Option<&'a Path>) -> Self {
        out.map_or(Self::Printed, Self::File)
    }
}

impl<'a> Linker<'a> {
    pub(crate) fn new(files: &'a Files, home: Home<'a>) -> Self {
        Self { files, home, piped: Vec::new(), made_up: Vec::new() }
    }

    /// `if_piped` ends the name under which a pipe's data is saved, as `history.csv` does.
    pub(crate) fn link(&mut self, file: &Path, if_piped: &str) -> Result<Link> {
        let path = match self.home {
            Home::Memory => path_text(file, file)?,
            _ if is_stream(file) => self.save_pipe(file, if_piped)?,
            Home::Printed => path_text(&path_from(file, Path::new(".")), file)?,
            Home::File(out) => path_text(&path_from(file, out), file)?,
        };
        Ok(Link { name: file.display().to_string(), path })
    }

    fn save_pipe(&mut self, pipe: &Path, ending: &str) -> Result<String> {
        let known = self.piped.iter().find(|(known, _)| known == pipe);
        if let Some((_, path)) = known {
            return Ok(short_name(path));
        }
        let ending = match self.piped.len() {
            0 => ending.to_owned(),
            count => format!("{}-{ending}", count + 1),
        };
        let path = self.beside(&ending).ok_or_else(|| {
            Error::new("a scenario cannot read a pipe again").at(Place::whole(pipe.display())).help(
                "add --out FILE, and what was read is saved beside it; or save it to a file first",
            )
        })?;
        self.files.alias(&path, pipe);
        self.piped.push((pipe.to_owned(), path.clone()));
        Ok(short_name(path))
    }

    /// Gives the scenario's name for a new file with this text; none if it has no place for one.
    pub(super) fn make_up(&mut self, ending: &str, text: String) -> Option<String> {
        let path = self.beside(ending)?;
        self.made_up.push((path.clone(), text.clone().into_bytes()));
        self.files.hold(&path, text);
        Some(short_name(path))
    }

    fn beside(&self, ending: &str) -> Option<PathBuf> {
        let scenario = match self.home {
            Home::Memory => Path::new("draft"),
            Home::Printed => return None,
            Home::File(out) => out,
        };
        // The name may go inside `samples(...)`.
        let stem = scenario
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .replace(|c: char| !c.is_alphanumeric() && c != '_', "-");
        Some(scenario.with_file_name(format!("{stem}-{ending}")))
    }

    /// The files that the scenario needs beside it, once all its inputs have been read.
    pub(crate) fn files_to_save(self) -> Vec<(PathBuf, Vec<u8>)> {
        let extract =
            |(pipe, path): (PathBuf, PathBuf)| Some((path, self.files.extract(&pipe)?.to_bytes()));
        self.piped.into_iter().filter_map(extract).chain(self.made_up).collect()
    }
}

/// Relative to the folder of `out`, unless the two share nothing but the root.
fn path_from(file: &Path, out: &Path) -> PathBuf {
    let from = real_folder(out);
    let to = real_folder(file);
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    let mut path: PathBuf = if shared > 1 {
        from.components()
            .skip(shared)
            .map(|_| Component::ParentDir)
            .chain(to.components().skip(shared))
            .collect()
    } else {
        to
    };
    path.extend(file.file_name());
    path
}

/// `path` as a scenario writes it. An error names `file`.
fn path_text(path: &Path, file: &Path) -> Result<String> {
    let text = path.to_str().ok_or_else(|| {
        Error::new("a scenario can name only paths in UTF-8")
            .at(Place::whole(file.display()))
            .help("rename the file")
    })?;
    // A bare `default` would unset the key.
    Ok(if text == "default" { "./default" } else { text }.to_owned())
}

/// The folder that holds `file`, with links resolved as far as it exists, since `..` does not
/// follow them back.
fn real_folder(file: &Path) -> PathBuf {
    let mut folder = std::env::current_dir().unwrap_or_default();
    for part in file.parent().unwrap_or(file).components() {
        if part == Component::ParentDir {
            folder.pop();
        } else {
            folder.push(part);
            folder = folder.canonicalize().unwrap_or(folder);
        }
    }
    folder
}
