//! All that commands print.
//! No character that could drive a terminal gets through, wherever it came from.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

use crate::error::{Error, Result, printable};

/// Writes results to standard output. A reader that has closed the pipe is no error.
pub(super) fn print(text: impl AsRef<[u8]>) -> Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(&escaped(text.as_ref())).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::write(Path::new("standard output"), error))
        }
        _ => Ok(()),
    }
}

/// Writes a line to standard error, if anyone is there to read it.
pub(super) fn tell(line: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(line));
}

pub(super) fn warn(message: impl std::fmt::Display) {
    tell(&format!("warning: {message}"));
}

/// Control characters as `\u001B`, which JSON and TOML read back.
/// A pipe gets the same, as it often ends at a terminal.
fn escaped(bytes: &[u8]) -> Cow<'_, [u8]> {
    if bytes.iter().all(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t')) {
        return bytes.into();
    }
    let mut safe = Vec::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().split_inclusive(|_| true) {
            if is_safe(character) {
                safe.extend(character.bytes());
            } else {
                safe.extend(
                    character.chars().flat_map(|c| format!("\\u{:04X}", u32::from(c)).into_bytes()),
                );
            }
        }
        // Part of a character, whose rest is in the next piece.
        safe.extend(chunk.invalid());
    }
    safe.into()
}

fn is_safe(character: &str) -> bool {
    matches!(character.as_bytes(), [b' '..=b'~' | b'\n' | b'\t'])
        || printable(character) == character
}
