//! From lines to records: quoted line breaks, unquoted free text, and the lines that are no record.

use super::layout::{is_comment, is_value};
use super::split::{Separator, line_end};
use super::{Table, is_missing};
use crate::error::{Error, Place, Result};
use crate::formats::text::line_too_long;
use crate::limits;

/// For programs that quote nothing, though some of their columns hold separators and line breaks.
pub(super) struct FreeText {
    /// In order, and at least one.
    columns: Vec<usize>,
    /// Columns that hold a value or nothing, by which a record's cells are put in their places.
    anchors: Vec<usize>,
}

/// A line among the reader's pending text, by offsets.
#[derive(Clone, Copy)]
struct Line {
    start: usize,
    end: usize,
    next: usize,
}

impl Table<'_> {
    /// Lets the columns named `free` hold separators and line breaks unquoted, and cuts their text at the first.
    /// Each of `anchors` must then hold a number, a date or nothing.
    pub(crate) fn allow_free_text(&mut self, free: &[&str], anchors: &[&str]) {
        let find = |names: &[&str]| {
            let mut columns: Vec<usize> =
                names.iter().filter_map(|name| self.header.find(&[name])).map(|c| c.0).collect();
            columns.sort_unstable();
            columns
        };
        let (columns, anchors) = (find(free), find(anchors));
        self.free_text = (!columns.is_empty() && !anchors.is_empty()).then_some(FreeText { columns, anchors });
    }

    /// Moves to the next record; false at the end.
    pub(crate) fn advance(&mut self) -> Result<bool> {
        loop {
            let Some(first) = self.line_at(0)? else { return Ok(false) };
            self.line = self.lines_read + 1;
            let (mut last, mut count) = if self.split_through(first) { self.close_quote(first)? } else { (first, 1) };
            let is_record = !self.is_filler(first) && !self.is_spill(last) && !self.is_totals(last)?;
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

    fn line_at(&mut self, start: usize) -> Result<Option<Line>> {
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
                return Ok((next > 0).then_some(Line { start, end: start + end, next: start + next }));
            }
            self.reader.read_more()?;
        }
    }

    fn text_of(&self, line: Line) -> &str {
        &self.reader.pending()[line.start..line.end]
    }

    /// Splits all from the start of the record to the end of `last`. Returns whether a quote is left open.
    fn split_through(&mut self, last: Line) -> bool {
        self.cells.split(&self.reader.pending()[..last.end], &self.separator)
    }

    /// Follows an open quote into later lines. Returns the record's last line, and how many it has.
    fn close_quote(&mut self, first: Line) -> Result<(Line, usize)> {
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
    fn is_filler(&self, line: Line) -> bool {
        let names = self.header.names();
        let is_ruler = |cell: &str| cell.bytes().all(|b| matches!(b, b'-' | b'=' | b':' | b'+'));
        // A name may start with `#`, and a row with `;`, so a line that splits like a record is one.
        let splits_like_record =
            self.separator != Separator::Blank && names.len() > 1 && self.cells.len() >= self.header.named();
        self.cells.iter().all(is_ruler)
            || (!splits_like_record && is_comment(self.text_of(line)) && !self.starts_with_separator(line))
            || names.iter().enumerate().all(|(at, name)| self.cells.get(at).eq_ignore_ascii_case(name))
    }

    fn starts_with_separator(&self, line: Line) -> bool {
        self.separator == Separator::Byte(b';') && self.text_of(line).starts_with(';')
    }

    /// Whether the line goes on with free text that ended the record before it.
    fn is_spill(&self, line: Line) -> bool {
        let Some(FreeText { columns, anchors }) = &self.free_text else { return false };
        let could_start_record = || {
            let mut leading = anchors.iter().filter(|anchor| **anchor < columns[0]);
            let is_alone = self.cells.len() == 1 && line.end < line.next;
            !is_alone && leading.all(|anchor| fits_anchor(self.cells.get(*anchor)))
        };
        self.cells.len() < self.header.named() && columns.last() > anchors.last() && !could_start_record()
    }

    /// A last row that starts with `Total`, and has only figures after that.
    fn is_totals(&mut self, line: Line) -> Result<bool> {
        let mut cells = self.cells.iter().filter(|cell| !cell.is_empty());
        let is_label = |cell: &str| {
            ["total", "totals", "grand total", "sum"]
                .iter()
                .any(|word| word.eq_ignore_ascii_case(cell.trim_end_matches(':')))
        };
        if !(cells.next().is_some_and(is_label) && cells.all(is_value)) {
            return Ok(false);
        }
        drop(cells);
        let mut last = line;
        while let Some(next) = self.line_at(last.next)? {
            if self.text_of(next).contains(char::is_alphanumeric) {
                return Ok(false);
            }
            last = next;
        }
        self.had_totals = true;
        Ok(true)
    }

    /// Brings the record to the header's width, moving `last` if free text runs on. Returns the lines added.
    fn fit_width(&mut self, last: &mut Line) -> Result<usize> {
        let (named, width, found) = (self.header.named(), self.header.names().len(), self.cells.len());
        let fits = found >= named && (found <= width || self.cells.filled() <= width);
        if fits && (found == width || self.free_text.is_none()) {
            return Ok(0);
        }
        let is_unended = last.end == last.next;
        for added in 0..limits::RECORD_LINES {
            if self.place_free_text() {
                return Ok(added);
            }
            let may_run_on = self.free_text.as_ref().is_some_and(|free| free.columns[0] < self.cells.len());
            let Some(line) = self.line_at(last.next)?.filter(|_| may_run_on) else { break };
            self.cells.split(&self.reader.pending()[line.start..line.end], &self.separator);
            if self.cells.len() >= named && self.place_free_text() {
                break;
            }
            *last = line;
            self.split_through(line);
        }
        let cause = format!("this row has {found} cells, but there are {named} columns");
        Err(match found < named {
            true if is_unended => self.cut_off(&cause),
            true => Error::new(cause).at(self.place()).help("mend or delete the row; it may have been cut off"),
            false => Error::new(cause).at(self.place()).help("put quotes round any cell that holds the separator"),
        })
    }

    /// Finds which free columns hold the surplus cells, and drops those.
    fn place_free_text(&mut self) -> bool {
        const MOST_IN_TWO_COLUMNS: usize = 8;
        let Some(FreeText { columns, anchors }) = &self.free_text else { return false };
        let Some(surplus) = self.cells.len().checked_sub(self.header.named()) else { return false };
        let (padding, last) = (self.cells.len() - self.cells.filled(), columns[columns.len() - 1]);
        // Empty cells at the end may be a closing separator, or the last columns.
        let surpluses = [surplus.saturating_sub(padding), surplus.saturating_sub(padding.min(1)), surplus];
        let mut tries = surpluses.into_iter().flat_map(|surplus| {
            let shares = (0..surplus.min(MOST_IN_TWO_COLUMNS)).chain([surplus]);
            shares.flat_map(move |share| columns.iter().map(move |column| [(*column, share), (last, surplus - share)]))
        });
        let found = tries.find(|drops| {
            let shift =
                |anchor: usize| drops.iter().filter(|(at, _)| *at < anchor).map(|(_, count)| count).sum::<usize>();
            anchors.iter().all(|anchor| fits_anchor(self.cells.get(anchor + shift(*anchor))))
        });
        found.into_iter().flatten().for_each(|(column, count)| self.cells.drop_after(column, count));
        found.is_some()
    }

    fn cut_off(&self, sign: &str) -> Error {
        Error::new(format!("the file is cut off: {sign}")).at(self.place()).help("export it again, or delete this row")
    }
}

fn fits_anchor(cell: &str) -> bool {
    is_value(cell) || is_missing(cell)
}
