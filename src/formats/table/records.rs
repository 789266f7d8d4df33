//! From lines to records: quoted line breaks, unquoted free text, and the lines that are no record.

use super::free_text::{Check, Fit, FreeText, is_value_or_missing};
use super::layout::is_comment;
use super::split::{Cells, Separator, line_end};
use super::{Column, RecordTable, summary};
use crate::error::{Error, Place, Result};
use crate::formats::text::line_too_long;
use crate::limits;

/// A line among the reader's pending text, by offsets.
#[derive(Clone, Copy)]
struct TextLine {
    start: usize,
    end: usize,
    next: usize,
}

impl RecordTable {
    /// Lets the columns named `free` hold separators and line breaks unquoted, and cuts their text
    /// at the first.
    /// Each of `anchors` must then hold a number, a date or nothing.
    pub(crate) fn allow_free_text(&mut self, free: &[&str], anchors: &[&str]) {
        self.allow_free_text_among(free, &[(anchors, is_value_or_missing)]);
    }

    /// As `allow_free_text`. `checks` names the columns that are read, each with what it must hold.
    pub(crate) fn allow_free_text_among(&mut self, free: &[&str], checks: &[(&[&str], Check)]) {
        self.free_text = FreeText::new(&self.header, free, checks);
        // Only sacct separates by bars, and two of its names may each hold a quote.
        if self.free_text.is_some() && self.separator == Separator::Byte(b'|') {
            self.cells.split_within_quotes();
        }
    }

    /// Moves to the next record; false at the end.
    pub(crate) fn advance(&mut self) -> Result<bool> {
        loop {
            let Some(first) = self.line_at(0)? else { return Ok(false) };
            self.line = self.lines_read + 1;
            let (mut last, mut count) =
                if self.split_through(first) { self.close_quote(first)? } else { (first, 1) };
            let is_record =
                !self.is_filler(first) && !self.is_spill(last) && !self.is_summary(last)?;
            if is_record {
                count += self.fit_width(&mut last)?;
                self.is_unended = last.end == last.next;
            }
            self.reader.consume(last.next);
            self.lines_read += count;
            if is_record {
                return Ok(true);
            }
        }
    }

    fn line_at(&mut self, start: usize) -> Result<Option<TextLine>> {
        loop {
            let text = &self.reader.pending()[start..];
            let is_at_end = self.reader.is_at_end();
            // A CR at the end of a chunk may be half of a CRLF.
            let found = line_end(text).filter(|(_, next)| *next < text.len() || is_at_end);
            let (end, next) = found.unwrap_or((text.len(), text.len()));
            if start + end > limits::LINE_BYTES {
                return Err(line_too_long().at(Place::line(self.name(), self.lines_read + 1)));
            }
            if found.is_some() || is_at_end {
                return Ok((next > 0).then_some(TextLine {
                    start,
                    end: start + end,
                    next: start + next,
                }));
            }
            self.reader.read_more()?;
        }
    }

    fn text_of(&self, line: TextLine) -> &str {
        &self.reader.pending()[line.start..line.end]
    }

    /// Splits all from the start of the record to the end of `last`.
    /// Returns whether a quote is left open.
    fn split_through(&mut self, last: TextLine) -> bool {
        self.cells.split(&self.reader.pending()[..last.end], &self.separator)
    }

    /// Follows an open quote into later lines. Returns the record's last line, and how many it has.
    fn close_quote(&mut self, first: TextLine) -> Result<(TextLine, usize)> {
        let Separator::Byte(separator) = self.separator else { return Ok((first, 1)) };
        let width = self.header.named();
        let is_whole = self.cells.len() >= width;
        let mut last = first;
        for count in 2..=limits::RECORD_LINES {
            let Some(line) = self.line_at(last.next)? else {
                if self.free_text.is_some() {
                    break;
                }
                return Err(self.cut_off("a quotation mark is never closed"));
            };
            let bytes = self.text_of(line).as_bytes();
            if is_whole && bytes.iter().filter(|b| **b == separator).count() + 1 >= width {
                // That line is a record of its own, so the quote was only part of a name.
                break;
            }
            last = line;
            if bytes.contains(&b'"') && !self.split_through(line) {
                return Ok((line, count));
            }
        }
        self.split_through(first);
        Ok((first, 1))
    }

    /// Empty rows, rulers, comments, and the header again where files were joined.
    fn is_filler(&self, line: TextLine) -> bool {
        let names = self.header.names();
        let is_ruler = |cell: &str| cell.bytes().all(|b| matches!(b, b'-' | b'=' | b':' | b'+'));
        // A name may start with `#`, and a row with `;`, so a line that splits like a record is
        // one.
        let splits_like_record = self.separator != Separator::Blank
            && names.len() > 1
            && self.cells.len() >= self.header.named();
        self.cells.iter().all(is_ruler)
            || (!splits_like_record
                && is_comment(self.text_of(line))
                && !self.starts_with_separator(line))
            || names
                .iter()
                .enumerate()
                .all(|(at, name)| self.cells.get(at).eq_ignore_ascii_case(name))
    }

    fn starts_with_separator(&self, line: TextLine) -> bool {
        self.separator == Separator::Byte(b';') && self.text_of(line).starts_with(';')
    }

    /// Whether the line goes on with free text that ended the record before it.
    fn is_spill(&self, line: TextLine) -> bool {
        let Some(free_text) = &self.free_text else { return false };
        let is_alone = self.cells.len() == 1 && line.end < line.next;
        self.cells.len() < self.header.named()
            && free_text.ends_record()
            && (is_alone || !free_text.could_start_record(&self.cells))
    }

    /// Counts a subtotal, or one of the totals and averages after the last record.
    fn is_summary(&mut self, line: TextLine) -> Result<bool> {
        let is_closing = summary::could_close(&self.cells, self.summary_rows > 0)
            && self.only_summary_follows(line)?;
        let is_summary = is_closing || summary::is_subtotal(&self.cells, self.header.named());
        self.summary_rows += usize::from(is_summary);
        Ok(is_summary)
    }

    fn only_summary_follows(&mut self, mut last: TextLine) -> Result<bool> {
        const MOST_ROWS: usize = 20;
        let mut cells = Cells::default();
        let mut rows = 0;
        while let Some(next) = self.line_at(last.next)? {
            last = next;
            if self.text_of(next).contains(char::is_alphanumeric) {
                cells.split(self.text_of(next), &self.separator);
                rows += 1;
                if rows > MOST_ROWS || !summary::could_close(&cells, true) {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Brings the record to the header's width, moving `last` if free text runs on.
    /// Returns the lines added.
    fn fit_width(&mut self, last: &mut TextLine) -> Result<usize> {
        if self.cells.is_misaligned() {
            let error =
                Error::new("this row does not line up with the table's columns").at(self.place());
            return Err(
                error.help("export the table with a separator, as sacct does with --parsable2")
            );
        }
        let named = self.header.named();
        let width = self.header.names().len();
        let found = self.cells.len();
        let fits = found >= named && (found <= width || self.cells.filled() <= width);
        if fits && (found == width || self.free_text.is_none()) {
            return Ok(0);
        }
        let is_unended = last.end == last.next;
        for added in 0..limits::RECORD_LINES {
            match self.free_text_fit() {
                Fit::One(extras) => {
                    extras
                        .into_iter()
                        .for_each(|(column, count)| self.cells.drop_after(column, count));
                    return Ok(added);
                }
                Fit::Ambiguous(column) => {
                    let error =
                        Error::new("free text holds the separator, and this column could be either of two cells")
                            .help("export it again without the columns of free text, such as names and comments");
                    return Err(self.blame(Column(column), error));
                }
                Fit::None => {}
            }
            let may_run_on =
                self.free_text.as_ref().is_some_and(|free| free.first_column() < self.cells.len());
            let Some(line) = self.line_at(last.next)?.filter(|_| may_run_on) else { break };
            self.cells.split(&self.reader.pending()[line.start..line.end], &self.separator);
            if self.free_text_fit() != Fit::None {
                break;
            }
            *last = line;
            self.split_through(line);
        }
        let cause = format!("this row has {found} cells, but there are {named} columns");
        let remedy = match self.separator {
            _ if found < named && is_unended => return Err(self.cut_off(&cause)),
            Separator::Blank => {
                "spaces cannot show an empty cell or a name of two words: export it with a separator"
            }
            _ if found < named => "mend or delete the row; it may have been cut off",
            _ => "put quotes round any cell that holds the separator",
        };
        Err(Error::new(cause).at(self.place()).help(remedy))
    }

    fn free_text_fit(&self) -> Fit {
        self.free_text.as_ref().map_or(Fit::None, |free_text| free_text.fit(&self.cells))
    }

    fn cut_off(&self, sign: &str) -> Error {
        Error::new(format!("the file is cut off: {sign}"))
            .at(self.place())
            .help("export it again, or delete this row")
    }
}
