//! Bytes into UTF-8, a chunk at a time.

use encoding_rs::{DecoderResult, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::error::{Error, Result};

const NOT_TEXT: [(&[u8], &str, &str); 8] = [
    (b"PK\x03\x04", "a zip archive or a spreadsheet", "unpack it, or save the sheet as CSV"),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook", "save the sheet as CSV"),
    (b"\xfd7zXZ", "packed with xz", "unpack it, or use gzip"),
    (b"BZh91AY", "packed with bzip2", "unpack it, or use gzip"),
    (b"\x28\xb5\x2f\xfd", "packed with zstd", "unpack it, or use gzip"),
    (b"PAR1", "in Parquet", "export it as CSV"),
    (b"%PDF-", "a PDF", "export the data as CSV"),
    (b"\xff\xfe\0\0", "in UTF-32", "save it as UTF-8"),
];

#[derive(Default)]
pub(super) enum Decoder {
    #[default]
    Unknown,
    /// UTF-8, with whatever is not valid there taken as Windows-1252. Holds a character that a chunk split.
    Narrow(Vec<u8>),
    Utf16(encoding_rs::Decoder),
}

impl Decoder {
    /// Appends the text of `chunk`. An empty chunk ends the file.
    pub(super) fn decode(&mut self, chunk: &[u8], text: &mut String) -> Result<()> {
        let length = text.len();
        match self {
            Self::Unknown => {
                *self = Self::for_file(chunk)?;
                return self.decode(chunk.strip_prefix(b"\xef\xbb\xbf").unwrap_or(chunk), text);
            }
            Self::Narrow(held) => narrow(held, chunk, text),
            Self::Utf16(decoder) => utf16(decoder, chunk, text)?,
        }
        if text.as_bytes()[length..].contains(&0) {
            return Err(Error::new("this is not a text file: it holds zero bytes")
                .help("give a text file such as CSV or JSON, gzipped or not"));
        }
        Ok(())
    }

    fn for_file(head: &[u8]) -> Result<Self> {
        if let Some((_, kind, remedy)) = NOT_TEXT.iter().find(|(magic, ..)| head.starts_with(magic)) {
            return Err(Error::new(format!("this file is {kind}, which poolsim does not read")).help(*remedy));
        }
        Ok(match head {
            [0xff, 0xfe, ..] | [1..=255, 0, 1..=255, 0, ..] => Self::Utf16(UTF_16LE.new_decoder_with_bom_removal()),
            [0xfe, 0xff, ..] | [0, 1..=255, 0, 1..=255, ..] => Self::Utf16(UTF_16BE.new_decoder_with_bom_removal()),
            _ => Self::Narrow(Vec::new()),
        })
    }
}

fn narrow(held: &mut Vec<u8>, chunk: &[u8], text: &mut String) {
    held.extend_from_slice(chunk);
    let tail = held.iter().rev().take(3).position(|byte| *byte >= 0xc0).filter(|_| !chunk.is_empty());
    let whole = held.len() - tail.map_or(0, |back| back + 1);
    match str::from_utf8(&held[..whole]) {
        Ok(valid) => text.push_str(valid),
        Err(_) => held[..whole].utf8_chunks().for_each(|piece| {
            text.push_str(piece.valid());
            text.push_str(&WINDOWS_1252.decode_without_bom_handling(piece.invalid()).0);
        }),
    }
    held.drain(..whole);
}

fn utf16(decoder: &mut encoding_rs::Decoder, chunk: &[u8], text: &mut String) -> Result<()> {
    // Decoding into `text` itself would touch all of its spare capacity, for every chunk.
    let mut piece = String::with_capacity(chunk.len() * 2 + 16);
    match decoder.decode_to_string_without_replacement(chunk, &mut piece, chunk.is_empty()).0 {
        DecoderResult::InputEmpty => text.push_str(&piece),
        _ => return Err(Error::new("the UTF-16 text is cut off or damaged").help("save or export it again")),
    }
    Ok(())
}
