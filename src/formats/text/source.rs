//! The text of a file, unpacked and within the limits.

use std::fs::File;
use std::io::{self, Cursor, ErrorKind, Read, Seek, SeekFrom};
use std::path::Path;

use flate2::read::MultiGzDecoder;

use super::encoding;
use crate::error::{Error, Result};
use crate::limits::{GZIP_RATIO, PIPE_BYTES};
use crate::units::Bytes;

const CHUNK_BYTES: u64 = 64 << 10;

pub(super) struct Source<'a> {
    stream: Box<dyn Read + 'a>,
    /// Read, and not yet text.
    chunk: Vec<u8>,
    left: u64,
    /// What to say if there is more than `left`.
    too_large: Error,
    is_gzip: bool,
}

impl<'a> Source<'a> {
    pub(super) fn open(path: &Path, limit: u64) -> Result<Self> {
        let mut file = File::open(path).map_err(unreadable)?;
        let metadata = file.metadata().map_err(unreadable)?;
        if metadata.is_dir() {
            return Err(Error::new("this is a folder, not a file").help("name the files in it"));
        }
        if metadata.is_file()
            && declared_size(&mut file, metadata.len()).is_some_and(|size| size > limit)
        {
            return Err(too_large(limit).about("the gzip is cut off, or else unpacked"));
        }
        Self::new(file, metadata.is_file().then_some(metadata.len()), limit)
    }

    #[cfg(test)]
    pub(super) fn from_bytes(bytes: &'a [u8], limit: u64) -> Result<Self> {
        Self::new(bytes, Some(bytes.len() as u64), limit)
    }

    fn new(stream: impl Read + 'a, size: Option<u64>, limit: u64) -> Result<Self> {
        if size.is_some_and(|size| size > limit) {
            return Err(too_large(limit));
        }
        let (head, stream) = peek(stream).map_err(unreadable)?;
        let is_gzip = infer::archive::is_gz(&head);
        let stream: Box<dyn Read> =
            if is_gzip { Box::new(MultiGzDecoder::new(stream)) } else { Box::new(stream) };
        let (head, stream) = peek(stream).map_err(|error| read_error(error, is_gzip))?;
        check_kind(&head)?;
        let stream = Box::new(encoding::transcoded(stream, &head));
        let (left, too_large) = match size {
            None if limit > PIPE_BYTES => {
                let cause = format!(
                    "more than the limit of {} came through this pipe or device",
                    Bytes(PIPE_BYTES)
                );
                (PIPE_BYTES, Error::new(cause).help("save it to a file first"))
            }
            Some(size) if is_gzip && limit > PIPE_BYTES.max(size * GZIP_RATIO) => {
                let cause = format!(
                    "the gzip unpacks to more than the limit of {GZIP_RATIO} times its size"
                );
                (
                    PIPE_BYTES.max(size * GZIP_RATIO),
                    Error::new(cause).help("if it is the right file, unpack it first"),
                )
            }
            _ => (limit, too_large(limit)),
        };
        Ok(Self { stream, chunk: Vec::new(), left, too_large, is_gzip })
    }

    /// Appends the next stretch to `text`; false at the end.
    pub(super) fn read_into(&mut self, text: &mut String) -> Result<bool> {
        let read = self.stream.by_ref().take(CHUNK_BYTES).read_to_end(&mut self.chunk);
        let length = read.map_err(|error| read_error(error, self.is_gzip))?;
        self.left = self.left.checked_sub(length as u64).ok_or_else(|| self.too_large.clone())?;
        encoding::append(&mut self.chunk, length == 0, text)?;
        Ok(length > 0)
    }
}

/// The first bytes of `stream`, and all of it.
fn peek(mut stream: impl Read) -> io::Result<(Vec<u8>, impl Read)> {
    let mut head = Vec::new();
    stream.by_ref().take(4 << 10).read_to_end(&mut head)?;
    Ok((head.clone(), Cursor::new(head).chain(stream)))
}

fn check_kind(head: &[u8]) -> Result<()> {
    // Some signatures are letters, with which a table may start too.
    let is_binary = head.iter().any(|byte| *byte < b'\t');
    match infer::get(head)
        .filter(|kind| is_binary && kind.matcher_type() != infer::MatcherType::Text)
    {
        Some(kind) => Err(Error::new(format!(
            "this is a `.{}` file, which poolsim does not read",
            kind.extension()
        ))
        .help("save a spreadsheet as CSV; unpack an archive, or pack it with gzip")),
        None => Ok(()),
    }
}

/// What a gzip says that it unpacks to, if a file of its length could.
fn declared_size(file: &mut File, length: u64) -> Option<u64> {
    const BEST_RATIO: u64 = 1_032;
    let mut head = [0; 3];
    let mut size = [0; 4];
    let ends = file
        .read_exact(&mut head)
        .and(file.seek(SeekFrom::End(-4)))
        .and(file.read_exact(&mut size));
    file.rewind().and(ends).ok()?;
    let size = u64::from(u32::from_le_bytes(size));
    (infer::archive::is_gz(&head) && size <= length.saturating_mul(BEST_RATIO)).then_some(size)
}

fn too_large(limit: u64) -> Error {
    Error::new(format!("the file is larger than the limit of {}", Bytes(limit)))
        .help("check that it is the right file; export a shorter period, or fewer columns")
}

fn unreadable(error: io::Error) -> Error {
    match error.kind() {
        ErrorKind::NotFound => {
            Error::new("there is no such file").help("check the path and its spelling")
        }
        _ => Error::new(format!("the file cannot be read: {error}"))
            .help("check the path and its permissions"),
    }
}

fn read_error(error: io::Error, is_gzip: bool) -> Error {
    let cause = match error.kind() {
        _ if !is_gzip => return unreadable(error),
        ErrorKind::UnexpectedEof => "the gzip is cut off".to_owned(),
        _ => format!("the gzip is damaged: {error}"),
    };
    Error::new(cause).help("download or pack it again")
}
