//! Opens a file whose kind, and so whose limit, is not yet known.

use std::path::Path;

use crate::error::{Error, Place, Result};
use crate::formats::text::{self, Reader};
use crate::formats::{Kind, detect};
use crate::limits;

/// The kind and text of a file. A long history, or a long file of no known kind, is not read:
/// its text is empty.
pub(crate) fn open(path: &Path) -> Result<(Kind, String)> {
    let reader = Reader::open(path, limits::DATA_BYTES)?;
    // The start of a JSON file does not parse by itself.
    if !reader.is_at_end()
        && !reader.pending().trim_start().starts_with(['{', '['])
        && path.is_file()
    {
        match detect(reader.pending()) {
            kind @ (Kind::History | Kind::Unknown) => return Ok((kind, String::new())),
            kind @ (Kind::Manifest | Kind::Formula) => {
                return Ok((kind, text::read(path, limits::SETTINGS_BYTES)?));
            }
            _ => {}
        }
    }
    let text = reader.into_string()?;
    if text.trim().is_empty() {
        let error = Error::new("the file is empty").at(Place::whole(path.display()));
        return Err(error.help("check that the command that exported it succeeded"));
    }
    Ok((detect(&text), text))
}
