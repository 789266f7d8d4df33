//! The text of a file, unpacked and within the limits.

use std::io::{self, Cursor, ErrorKind, Read};

use flate2::read::MultiGzDecoder;

use super::content::{Content, unreadable};
use super::encoding::{self, EncodingSurvey};
use crate::error::{Error, Result};
use crate::limits::{GZIP_RATIO, PIPE_BYTES};
use crate::units::Bytes;

const CHUNK_BYTES: u64 = 64 << 10;

pub(super) struct ByteSource {
    stream: Box<dyn Read>,
    /// Read, and not yet handed on.
    chunk: Vec<u8>,
    left: u64,
    /// What to say if there is more than `left`.
    too_large: Error,
    is_gzip: bool,
}

impl ByteSource {
    /// Also gives the count of its lines.
    pub(super) fn open(name: &str, content: &Content, limit: u64) -> Result<(Self, usize)> {
        let survey = match content.survey.get().filter(|known| known.bytes <= limit) {
            Some(known) => *known,
            None => Self::new(content, limit, false)?.survey()?,
        };
        content.survey.get_or_init(|| survey);
        Ok((Self::new(content, limit, survey.is_windows(name)?)?, survey.lines()))
    }

    fn new(content: &Content, limit: u64, is_windows: bool) -> Result<Self> {
        let size = content.size;
        if size.is_some_and(|size| size > limit) {
            return Err(too_large(limit));
        }
        let (head, stream) = content.stream(0).and_then(peek).map_err(unreadable)?;
        let is_gzip = infer::archive::is_gz(&head);
        if is_gzip && declared_size(content).is_some_and(|size| size > limit) {
            return Err(too_large(limit).about("the gzip is cut off, or else unpacked"));
        }
        let stream: Box<dyn Read> =
            if is_gzip { Box::new(MultiGzDecoder::new(stream)) } else { Box::new(stream) };
        let (head, stream) = peek(stream).map_err(|error| read_error(error, is_gzip))?;
        check_kind(&head)?;
        let stream = Box::new(encoding::decoded(stream, is_windows));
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
        // A pipe is cut off past its limit, and decoding may shrink what came before that.
        if size.is_none()
            && content.stream(left).and_then(peek).is_ok_and(|(rest, _)| !rest.is_empty())
        {
            return Err(too_large);
        }
        Ok(Self { stream, chunk: Vec::new(), left, too_large, is_gzip })
    }

    fn survey(mut self) -> Result<EncodingSurvey> {
        let mut survey = EncodingSurvey::default();
        while self.next_stretch(|stretch| survey.add(stretch))? {}
        Ok(survey)
    }

    /// Appends the next stretch to `text`; false at the end.
    pub(super) fn read_into(&mut self, text: &mut String) -> Result<bool> {
        self.next_stretch(|stretch| {
            let changed =
                |_| Error::new("the file changed while it was read").help("run the command again");
            text.push_str(str::from_utf8(stretch).map_err(changed)?);
            Ok(())
        })
    }

    fn next_stretch(&mut self, take: impl FnOnce(&[u8]) -> Result<()>) -> Result<bool> {
        let read = self.stream.by_ref().take(CHUNK_BYTES).read_to_end(&mut self.chunk);
        let length = read.map_err(|error| read_error(error, self.is_gzip))?;
        self.left = self.left.checked_sub(length as u64).ok_or_else(|| self.too_large.clone())?;
        let whole =
            if length == 0 { self.chunk.len() } else { encoding::whole_characters(&self.chunk) };
        take(&self.chunk[..whole])?;
        self.chunk.drain(..whole);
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
fn declared_size(gzip: &Content) -> Option<u64> {
    const BEST_RATIO: u64 = 1_032;
    let length = gzip.size?;
    let mut size = [0; 4];
    gzip.stream(length.checked_sub(4)?).ok()?.read_exact(&mut size).ok()?;
    Some(u64::from(u32::from_le_bytes(size)))
        .filter(|size| *size <= length.saturating_mul(BEST_RATIO))
}

fn too_large(limit: u64) -> Error {
    Error::new(format!("the file is larger than the limit of {}", Bytes(limit)))
        .help("check that it is the right file; export a shorter period, or fewer columns")
}

fn read_error(error: io::Error, is_gzip: bool) -> Error {
    let cause = match error.kind() {
        _ if !is_gzip => return unreadable(error),
        ErrorKind::UnexpectedEof => "the gzip is cut off".to_owned(),
        _ => format!("the gzip is damaged: {error}"),
    };
    Error::new(cause).help("download or pack it again")
}
