//! Tables as people save them:
//! any separator, a title above the header, decimal commas, local dates.

pub(crate) mod date;
pub(crate) mod duration;
mod free_text;
mod header;
mod layout;
pub(crate) mod number;
mod records;
mod split;
mod style;
mod summary;
mod values;

use self::free_text::FreeText;
pub(crate) use self::free_text::{Check, is_value_or_missing};
pub(crate) use self::header::{Column, Header};
pub(crate) use self::layout::{Layout, is_spreadsheet_error, is_value};
pub(crate) use self::split::lines;
use self::split::{Cells, Separator};
use self::style::Style;
pub(crate) use self::summary::is_name_of_total;
pub(crate) use self::values::{EARLIEST_DATE, could_be_day_number, is_missing, size_unit};
use super::text::Reader;
use crate::error::{Error, Place, Result, quoted};

/// A cursor over the records of a table. Its getters give none for an empty cell, `-`, `NA` and the
/// like, and their errors name the file, line and column.
pub(crate) struct RecordTable {
    reader: Reader,
    separator: Separator,
    header: Header,
    style: Style,
    free_text: Option<FreeText>,
    cells: Cells,
    /// Where the current record starts, counted from 1.
    line: usize,
    lines_read: usize,
    /// The current record has no line end.
    is_unended: bool,
    summary_rows: usize,
}

impl RecordTable {
    /// Finds the line that `is_header` accepts, under any separator; none if there is no such line.
    pub(crate) fn open(
        reader: Reader,
        is_header: impl Fn(&Header) -> bool,
    ) -> Result<Option<Self>> {
        Layout::with_header(reader.pending(), is_header)
            .map(|layout| Self::new(reader, layout))
            .transpose()
    }

    /// `layout` must have been found in the text that `reader` has pending.
    pub(crate) fn new(mut reader: Reader, layout: Layout) -> Result<Self> {
        let Layout { separator, skip: (bytes, lines), header } = layout;
        reader.consume(bytes);
        Ok(Self {
            style: Style::survey(&mut reader, &separator, header.names().len())?,
            reader,
            separator,
            header,
            free_text: None,
            cells: Cells::default(),
            line: lines,
            lines_read: lines,
            is_unended: false,
            summary_rows: 0,
        })
    }

    pub(crate) fn header(&self) -> &Header {
        &self.header
    }

    pub(crate) fn name(&self) -> &str {
        self.reader.name()
    }

    pub(crate) fn line(&self) -> usize {
        self.line
    }

    pub(crate) fn place(&self) -> Place {
        Place::line(self.name(), self.line)
    }

    /// Names the current line and `column` in `error`.
    pub(crate) fn blame(&self, column: Column, error: Error) -> Error {
        let is_words = self.cells.len() > 1 && !self.cells.iter().any(is_value);
        let error = if is_words {
            error.help("if this row holds units or a second heading, delete it")
        } else {
            error
        };
        error.about(format!("column {}", quoted(&self.header.names()[column.0]))).at(self.place())
    }

    /// How many rows of totals and averages were passed over.
    pub(crate) fn summary_rows(&self) -> usize {
        self.summary_rows
    }

    /// Whether the file stops within `column` of the current record, so that a cut would not show.
    pub(crate) fn stops_in(&self, column: Column) -> bool {
        self.is_unended && column.0 + 1 == self.cells.len()
    }
}
