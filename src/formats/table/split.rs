//! One record's text into cells.

use std::ops::Range;

use csv_core::{ReadFieldResult, ReaderBuilder, Terminator};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Separator {
    Byte(u8),
    /// Any run of spaces and tabs.
    Blank,
    /// Columns of fixed width, by the characters at which they start.
    Fixed(Vec<usize>),
}

/// The cells of a record. Its buffers serve one record after another.
#[derive(Debug, Default)]
pub(super) struct Cells {
    text: String,
    ranges: Vec<Range<usize>>,
    /// A word lies across two columns of fixed width.
    is_misaligned: bool,
    /// Quotes do not hide a separator or a line break.
    splits_within_quotes: bool,
    /// For the separator last used, since a parser is slow to build.
    parser: Option<(u8, csv_core::Reader)>,
    input: Vec<u8>,
}

impl Cells {
    pub(super) fn len(&self) -> usize {
        self.ranges.len()
    }

    /// Trimmed; empty past the end.
    pub(super) fn get(&self, index: usize) -> &str {
        self.ranges.get(index).map_or("", |range| self.text[range.clone()].trim())
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &str> + Clone {
        (0..self.len()).map(|index| self.get(index))
    }

    /// The cells up to the last that is not empty.
    pub(super) fn filled(&self) -> usize {
        (0..self.len()).rfind(|index| !self.get(*index).is_empty()).map_or(0, |last| last + 1)
    }

    pub(super) fn split_within_quotes(&mut self) {
        self.splits_within_quotes = true;
    }

    pub(super) fn is_misaligned(&self) -> bool {
        self.is_misaligned
    }

    /// Drops the `count` cells after the one at `index`.
    pub(super) fn drop_after(&mut self, index: usize, count: usize) {
        self.ranges.drain(index + 1..=index + count);
    }

    /// Returns whether a quote is still open at the end, so that the record may go on in the next
    /// line.
    pub(super) fn split(&mut self, record: &str, separator: &Separator) -> bool {
        self.ranges.clear();
        match separator {
            Separator::Byte(byte) => return self.split_csv(record, *byte),
            Separator::Blank => {
                let start_of = |word: &str| word.as_ptr().addr() - record.as_ptr().addr();
                self.ranges.extend(
                    record
                        .split_whitespace()
                        .map(|word| start_of(word)..start_of(word) + word.len()),
                );
            }
            Separator::Fixed(starts) => self.split_fixed(record, starts),
        }
        record.clone_into(&mut self.text);
        false
    }

    /// sacct pads its columns by bytes, and other programs by characters.
    fn split_fixed(&mut self, record: &str, starts: &[usize]) {
        let is_gap =
            |at: &usize| *at == 0 || record.as_bytes().get(at - 1).is_none_or(|byte| *byte == b' ');
        let mut offsets = starts.to_vec();
        if !offsets.iter().all(is_gap) {
            let characters: Vec<usize> = record.char_indices().map(|(at, _)| at).collect();
            offsets
                .iter_mut()
                .for_each(|at| *at = characters.get(*at).copied().unwrap_or(record.len()));
        }
        let splits_word = |at: &usize| !is_gap(at) && record[*at..].starts_with(|next| next != ' ');
        self.is_misaligned = offsets.iter().any(splits_word);
        offsets.push(record.len());
        self.ranges.extend(
            offsets.windows(2).map(|pair| pair[0].min(record.len())..pair[1].min(record.len())),
        );
    }

    fn split_csv(&mut self, record: &str, separator: u8) -> bool {
        self.parser.take_if(|(known, _)| *known != separator);
        let (_, parser) = self.parser.get_or_insert_with(|| {
            // Text holds no zero byte, so a line break within `record` does not end it.
            (
                separator,
                ReaderBuilder::new().delimiter(separator).terminator(Terminator::Any(0)).build(),
            )
        });
        parser.reset();
        record.as_bytes().clone_into(&mut self.input);
        self.input.push(separator);
        let mut output = std::mem::take(&mut self.text).into_bytes();
        output.clear();
        output.resize(self.input.len(), 0);
        let mut rest = &self.input[..];
        let mut filled = 0;
        let mut is_open = false;
        while let Some(start) = rest.iter().position(|byte| *byte != b' ') {
            rest = &rest[start..];
            let (result, mut read, mut written) = parser.read_field(rest, &mut output[filled..]);
            let is_ended = matches!(result, ReadFieldResult::Field { .. });
            let cell = &output[filled..filled + written];
            let is_split = || self.splits_within_quotes && cell.contains(&separator);
            // sacct and Nextflow quote nothing, so a quote that does not enclose its cell is part
            // of a name.
            if rest[0] == b'"' && (!is_ended || is_split() || !is_enclosed(&rest[..read - 1], cell))
            {
                is_open |= !is_ended && !self.splits_within_quotes;
                written = memchr::memchr(separator, rest).unwrap_or_default();
                read = written + 1;
                output[filled..filled + written].copy_from_slice(&rest[..written]);
                parser.reset();
            }
            self.ranges.push(filled..filled + written);
            filled += written;
            rest = &rest[read..];
        }
        output.truncate(filled);
        self.text = String::from_utf8(output).expect("cells are cut at ASCII bytes");
        is_open
    }
}

/// Whether `raw` is `cell` within quotes, with each quote of its own doubled.
fn is_enclosed(raw: &[u8], cell: &[u8]) -> bool {
    let quotes = |text: &[u8]| text.iter().filter(|byte| **byte == b'"').count();
    raw.trim_ascii_end().ends_with(b"\"") && quotes(raw) == 2 + 2 * quotes(cell)
}

/// The length of the first line, and its length with its LF, CRLF or CR; none if it has no end.
pub(super) fn line_end(text: &str) -> Option<(usize, usize)> {
    let at = memchr::memchr2(b'\n', b'\r', text.as_bytes())?;
    Some((at, at + if text[at..].starts_with("\r\n") { 2 } else { 1 }))
}

/// Each line, and the offset of the next.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = (&str, usize)> + Clone {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let rest = Some(&text[offset..]).filter(|rest| !rest.is_empty())?;
        let (length, with_end) = line_end(rest).unwrap_or((rest.len(), rest.len()));
        offset += with_end;
        Some((&rest[..length], offset))
    })
}
