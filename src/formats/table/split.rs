//! One record's text into cells.

use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Separator {
    Byte(u8),
    /// Any run of spaces and tabs.
    Blank,
    /// Columns of fixed width, by the characters at which they start.
    Fixed(Vec<usize>),
}

/// The cells of a record. Its buffers serve one record after another.
#[derive(Clone, Debug, Default)]
pub(super) struct Cells {
    /// The record, followed by the text of any cell that had to be unquoted.
    text: String,
    ranges: Vec<Range<usize>>,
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

    /// Drops the `count` cells after the one at `index`.
    pub(super) fn drop_after(&mut self, index: usize, count: usize) {
        self.ranges.drain(index + 1..=index + count);
    }

    /// Takes a cell as quoted only if its quotes enclose it, since many programs quote nothing.
    /// Returns whether a quote is still open at the end, so that the record may go on in the next line.
    pub(super) fn split(&mut self, record: &str, separator: &Separator) -> bool {
        self.text.clear();
        self.text.push_str(record);
        self.ranges.clear();
        match separator {
            Separator::Byte(byte) => return self.split_at_byte(record, *byte),
            Separator::Blank => {
                let start_of = |word: &str| word.as_ptr().addr() - record.as_ptr().addr();
                self.ranges.extend(record.split_whitespace().map(|word| start_of(word)..start_of(word) + word.len()));
            }
            Separator::Fixed(starts) => {
                let offsets: Vec<usize> = record.char_indices().map(|(at, _)| at).collect();
                let offset = |column: usize| starts.get(column).and_then(|start| offsets.get(*start)).copied();
                let range = |column| Some(offset(column)?..offset(column + 1).unwrap_or(record.len()));
                self.ranges.extend((0..starts.len()).map(|column| range(column).unwrap_or(0..0)));
            }
        }
        false
    }

    fn split_at_byte(&mut self, record: &str, separator: u8) -> bool {
        let bytes = record.as_bytes();
        let past_spaces = |from: usize| from + bytes[from..].iter().take_while(|b| **b == b' ').count();
        let (mut start, mut is_open) = (0, false);
        while start <= bytes.len() {
            let first = past_spaces(start);
            if bytes.get(first) == Some(&b'"') {
                match closing_quote(bytes, first + 1).map(|close| (close, past_spaces(close + 1))) {
                    Some((close, end)) if bytes.get(end).is_none_or(|b| *b == separator) => {
                        let from = self.text.len();
                        self.text.push_str(&record[first + 1..close].replace("\"\"", "\""));
                        self.ranges.push(from..self.text.len());
                        start = end + 1;
                        continue;
                    }
                    Some(_) => {}
                    None => is_open = true,
                }
            }
            let end = bytes[first..].iter().position(|b| *b == separator).map_or(bytes.len(), |at| first + at);
            self.ranges.push(first..end);
            start = end + 1;
        }
        is_open
    }
}

/// The first quote from `from` on that is not doubled.
pub(super) fn closing_quote(bytes: &[u8], mut from: usize) -> Option<usize> {
    loop {
        from += bytes[from..].iter().position(|b| *b == b'"')?;
        if bytes.get(from + 1) != Some(&b'"') {
            return Some(from);
        }
        from += 2;
    }
}

/// The length of the first line, and its length with its LF, CRLF or CR; none if it has no end.
pub(super) fn line_end(text: &str) -> Option<(usize, usize)> {
    let bytes = text.as_bytes();
    // Eight bytes at a time: taking 1 from each borrows only where one is zero.
    let holds = |word: u64, byte: u8| {
        let word = word ^ u64::from_ne_bytes([byte; 8]);
        word.wrapping_sub(u64::from_ne_bytes([1; 8])) & !word & u64::from_ne_bytes([0x80; 8]) != 0
    };
    let words = bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word));
    let from = 8 * words.take_while(|word| !holds(*word, b'\n') && !holds(*word, b'\r')).count();
    let at = from + bytes[from..].iter().position(|byte| matches!(byte, b'\n' | b'\r'))?;
    Some((at, at + if bytes[at..].starts_with(b"\r\n") { 2 } else { 1 }))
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
