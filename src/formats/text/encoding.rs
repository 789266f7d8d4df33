//! Bytes into UTF-8. A whole file has one encoding.

use std::io::Read;

use encoding_rs::WINDOWS_1252;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::{Error, Place, Result};

/// A byte-order mark decides the encoding. Without one, the bytes pass as they are, unless they
/// are known to be Windows-1252.
pub(super) fn decoded(stream: impl Read, is_windows: bool) -> impl Read {
    DecodeReaderBytesBuilder::new()
        .encoding(is_windows.then_some(WINDOWS_1252))
        .utf8_passthru(!is_windows)
        .build(stream)
}

/// What a first pass over a file finds. Its head would not do, since its first accent may come a
/// million rows later.
#[derive(Clone, Copy, Default)]
pub(super) struct EncodingSurvey {
    pub(super) bytes: u64,
    line_feeds: usize,
    returns: usize,
    /// It has a character of UTF-8 that is not ASCII, such as a byte-order mark.
    shows_utf8: bool,
    /// The first line that is not UTF-8.
    other_line: Option<usize>,
}

impl EncodingSurvey {
    /// Takes in the next stretch of the file, which ends between characters.
    pub(super) fn add(&mut self, stretch: &[u8]) -> Result<()> {
        if memchr::memchr(0, stretch).is_some() {
            return Err(Error::new("this is not a text file: it holds zero bytes").help(
                "give a text file such as CSV or JSON, gzipped or not, in UTF-8;\n\
                 UTF-16 must start with a byte-order mark",
            ));
        }
        self.bytes += stretch.len() as u64;
        if stretch.is_ascii() {
            self.count_lines(stretch);
            return Ok(());
        }
        for piece in stretch.utf8_chunks() {
            self.count_lines(piece.valid().as_bytes());
            self.shows_utf8 |= !piece.valid().is_ascii();
            if !piece.invalid().is_empty() && self.other_line.is_none() {
                self.other_line = Some(self.lines() + 1);
            }
        }
        Ok(())
    }

    fn count_lines(&mut self, bytes: &[u8]) {
        self.line_feeds += memchr::memchr_iter(b'\n', bytes).count();
        self.returns += memchr::memchr_iter(b'\r', bytes).count();
    }

    /// The lines that have an end.
    pub(super) fn lines(&self) -> usize {
        if self.line_feeds > 0 { self.line_feeds } else { self.returns }
    }

    /// Refuses a file that is UTF-8 only in part, as either reading would garble some of it.
    pub(super) fn is_windows(&self, name: &str) -> Result<bool> {
        match self.other_line {
            Some(line) if self.shows_utf8 => {
                Err(Error::new("this line is not UTF-8, though other text in the file is")
                    .at(Place::line(name, line))
                    .help("save the whole file as UTF-8, or drop the stray bytes with `iconv -c -f utf-8 -t utf-8`"))
            }
            line => Ok(line.is_some()),
        }
    }
}

/// How many of `bytes` are sure to end between characters of UTF-8, if more may follow.
pub(super) fn whole_characters(bytes: &[u8]) -> usize {
    let last_lead_byte = bytes.iter().rev().take(3).position(|byte| *byte >= 0xc0);
    bytes.len() - last_lead_byte.map_or(0, |back| back + 1)
}
