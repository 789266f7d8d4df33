//! Bytes into UTF-8.

use std::io::Read;

use encoding_rs::{UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::{Error, Result};

/// Takes off a byte-order mark, and turns UTF-16 into UTF-8. `head` is how `stream` starts.
pub(super) fn transcoded<'a>(stream: impl Read + 'a, head: &[u8]) -> impl Read + 'a {
    // No crate tells UTF-16 that has no mark.
    let unmarked = match head {
        [1..=255, 0, 1..=255, 0, ..] => Some(UTF_16LE),
        [0, 1..=255, 0, 1..=255, ..] => Some(UTF_16BE),
        _ => None,
    };
    DecodeReaderBytesBuilder::new()
        .encoding(unmarked)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(stream)
}

/// Moves the whole characters of `bytes` to `text`. Bytes that are not UTF-8 are Windows-1252: a
/// detector would have to choose from the head of a file, whose first accent may come a million
/// rows later.
pub(super) fn append(bytes: &mut Vec<u8>, is_last: bool, text: &mut String) -> Result<()> {
    if memchr::memchr(0, bytes).is_some() {
        return Err(Error::new("this is not a text file: it holds zero bytes")
            .help("give a text file such as CSV or JSON, in UTF-8 or UTF-16, gzipped or not"));
    }
    let last_lead_byte =
        bytes.iter().rev().take(3).position(|byte| *byte >= 0xc0).filter(|_| !is_last);
    let whole = bytes.len() - last_lead_byte.map_or(0, |back| back + 1);
    match str::from_utf8(&bytes[..whole]) {
        Ok(valid) => text.push_str(valid),
        Err(_) => bytes[..whole].utf8_chunks().for_each(|piece| {
            text.push_str(piece.valid());
            text.push_str(&WINDOWS_1252.decode_without_bom_handling(piece.invalid()).0);
        }),
    }
    bytes.drain(..whole);
    Ok(())
}
