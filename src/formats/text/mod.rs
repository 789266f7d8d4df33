//! Files as text, however they were saved:
//! gzipped, with a byte-order mark, in UTF-16 or in Windows-1252.

mod encoding;
mod source;

use std::path::{Path, PathBuf};

use self::source::Source;
use crate::error::{Error, Place, Result};
use crate::limits;
use crate::units::Bytes;

/// The whole text of a file. For a gzip, `limit_bytes` bounds what it unpacks to.
pub(crate) fn read(path: &Path, limit_bytes: u64) -> Result<String> {
    Reader::open(path, limit_bytes)?.into_string()
}

/// As [`read`], for bytes at hand. Errors call them `name`.
#[cfg(test)]
pub(crate) fn decode(name: &str, bytes: &[u8], limit_bytes: u64) -> Result<String> {
    Reader::from_bytes(name, bytes, limit_bytes)?.into_string()
}

/// Text that is decoded as it is needed, so that a long table is never in memory whole.
pub(crate) struct Reader<'a> {
    name: String,
    /// The path and the limit of a file that can be read a second time.
    file: Option<(PathBuf, u64)>,
    /// None once it has run dry.
    source: Option<Source<'a>>,
    buffer: String,
    /// How much of `buffer` has been consumed.
    taken: usize,
}

impl<'a> Reader<'a> {
    pub(crate) fn open(path: &Path, limit_bytes: u64) -> Result<Self> {
        let reader = Self::new(&path.display().to_string(), Source::open(path, limit_bytes))?;
        Ok(Self { file: path.is_file().then(|| (path.to_owned(), limit_bytes)), ..reader })
    }

    #[cfg(test)]
    pub(crate) fn from_bytes(name: &str, bytes: &'a [u8], limit_bytes: u64) -> Result<Self> {
        Self::new(name, Source::from_bytes(bytes, limit_bytes))
    }

    /// Text that is decoded already.
    pub(crate) fn from_text(name: &str, text: &str) -> Self {
        Self { name: name.to_owned(), file: None, source: None, buffer: text.to_owned(), taken: 0 }
    }

    /// Reads enough to tell the format by.
    fn new(name: &str, source: Result<Source<'a>>) -> Result<Self> {
        const HEAD_BYTES: usize = 256 << 10;
        let source = Some(source.map_err(|error| error.at(Place::whole(name)))?);
        let mut reader = Self { source, ..Self::from_text(name, "") };
        while reader.buffer.len() < HEAD_BYTES && reader.read_more()? {}
        Ok(reader)
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// The text that has been read and not yet consumed.
    pub(super) fn pending(&self) -> &str {
        &self.buffer[self.taken..]
    }

    pub(super) fn consume(&mut self, bytes: usize) {
        self.taken += bytes;
    }

    /// Whether `pending` reaches the end of the file.
    pub(super) fn is_at_end(&self) -> bool {
        self.source.is_none()
    }

    /// Adds to `pending`; false if the file had already ended.
    pub(super) fn read_more(&mut self) -> Result<bool> {
        let Some(source) = &mut self.source else { return Ok(false) };
        self.buffer.drain(..std::mem::take(&mut self.taken));
        if !source
            .read_into(&mut self.buffer)
            .map_err(|error| error.at(Place::whole(&self.name)))?
        {
            self.source = None;
        }
        Ok(true)
    }

    /// Refuses a file of more than `most` lines, before anything is built from them.
    /// A pipe is read whole for it.
    pub(super) fn limit_lines(&mut self, most: usize) -> Result<()> {
        let end = if self.pending().contains('\n') { b'\n' } else { b'\r' };
        let mut second = match self.file.as_ref().filter(|_| !self.is_at_end()) {
            Some((path, limit_bytes)) => Some(Self::open(path, *limit_bytes)?),
            None => None,
        };
        let keeps_text = second.is_none();
        let mut lines = 0;
        let mut counted = 0;
        let reader = second.as_mut().unwrap_or(self);
        loop {
            lines += memchr::memchr_iter(end, &reader.pending().as_bytes()[counted..]).count();
            if lines > most {
                let error = Error::new(format!("the file has more than the limit of {most} lines"));
                return Err(error.at(Place::whole(&reader.name)).help("export a shorter period"));
            }
            counted = reader.pending().len();
            if !keeps_text {
                reader.consume(std::mem::take(&mut counted));
            }
            if !reader.read_more()? {
                return Ok(());
            }
        }
    }

    pub(crate) fn into_string(mut self) -> Result<String> {
        // JSON is often one long line.
        // Anything else is refused before such a line can fill the memory.
        let is_json = super::json::body(self.pending()).is_some();
        let mut checked = 0;
        let mut line_start = 0;
        while self.read_more()? {
            if is_json {
                continue;
            }
            line_start =
                self.buffer[checked..].rfind(['\n', '\r']).map_or(line_start, |at| checked + at);
            checked = self.buffer.len();
            if checked - line_start > limits::LINE_BYTES {
                return Err(
                    line_too_long().at(Place::line(&self.name, self.buffer.lines().count()))
                );
            }
        }
        self.buffer.drain(..self.taken);
        Ok(self.buffer)
    }
}

pub(super) fn line_too_long() -> Error {
    Error::new(format!("a line is longer than the limit of {}", Bytes(limits::LINE_BYTES as u64)))
        .help("check that this is the right file, and that every quotation mark in it is closed")
}
