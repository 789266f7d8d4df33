//! How a scenario names the files that it reads.

use std::path::{Component, Path, PathBuf};

use crate::error::{Error, Place, Result};

/// A user's file that the scenario will read.
#[derive(Clone, Debug)]
pub(super) struct Link {
    /// As the user named it.
    pub(super) name: String,
    /// As the scenario names it.
    pub(super) path: String,
}

impl Link {
    /// Relative to the folder of `out`, unless the two share nothing but the root.
    pub(super) fn new(file: &Path, out: Option<&Path>) -> Result<Self> {
        let refuse = |cause: &str, remedy: &str| {
            Error::new(cause).at(Place::whole(file.display())).help(remedy)
        };
        if !file.is_file() {
            return Err(refuse(
                "a scenario cannot read a pipe or a device again",
                "save it to a file first",
            ));
        }
        let from = real_folder(out.unwrap_or(Path::new(".")));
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
        let path = path
            .to_str()
            .ok_or_else(|| refuse("a scenario can name only paths in UTF-8", "rename the file"))?;
        // A bare `default` would unset the key.
        let path = if path == "default" { "./default" } else { path };
        Ok(Self { name: file.display().to_string(), path: path.to_owned() })
    }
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
