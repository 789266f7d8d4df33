//! Tables as people save them: any separator, a title above the header, decimal commas, local dates.

use super::text::Reader;
use crate::error::{Error, Place, Result};
use crate::units::Span;

/// The names of a table's columns.
pub(crate) struct Header;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Column(usize);

impl Header {
    /// The column with the first of `names` that occurs. Names are given in lower case with only
    /// letters and digits: `machinetype` finds `Machine Type` and `machine_type`.
    pub(crate) fn find(&self, _names: &[&str]) -> Option<Column> {
        None
    }

    /// As `find`, and a unit may follow the name: `lifetime` also finds `lifetime_s` and `Lifetime (hours)`.
    pub(crate) fn find_duration(&self, _names: &[&str]) -> Option<(Column, Option<Span>)> {
        None
    }
}

/// A cursor over the records of a table. Its getters give none for an empty cell, `-`, `NA` and the like,
/// and their errors name the file, line and column.
pub(crate) struct Table<'a>(Reader<'a>);

impl<'a> Table<'a> {
    /// Finds the first line that `is_header` accepts, under any separator; none if there is no such line.
    pub(crate) fn open(_reader: Reader<'a>, _is_header: impl Fn(&Header) -> bool) -> Result<Option<Self>> {
        Err(Error::new("not built yet"))
    }

    pub(crate) fn header(&self) -> &Header {
        &Header
    }

    /// Moves to the next record; false at the end.
    pub(crate) fn advance(&mut self) -> Result<bool> {
        Ok(false)
    }

    pub(crate) fn place(&self) -> Place {
        Place::whole(self.0.name())
    }

    pub(crate) fn text(&self, _column: impl Into<Option<Column>>) -> Option<&str> {
        None
    }

    /// Finite, and perhaps negative.
    pub(crate) fn number(&self, _column: impl Into<Option<Column>>) -> Result<Option<f64>> {
        Ok(None)
    }

    /// `true`, `yes`, `1` and their opposites.
    pub(crate) fn flag(&self, _column: impl Into<Option<Column>>) -> Result<Option<bool>> {
        Ok(None)
    }

    /// `1h 30m`, `1-02:03:04`, `PT5M`, or a bare number of `unit`s (an error if there is no `unit`).
    pub(crate) fn duration(&self, _column: impl Into<Option<Column>>, _unit: Option<Span>) -> Result<Option<Span>> {
        Ok(None)
    }

    /// A date and time, or a Unix time, as the span since 1970.
    pub(crate) fn moment(&self, _column: impl Into<Option<Column>>) -> Result<Option<Span>> {
        Ok(None)
    }
}
