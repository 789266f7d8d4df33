//! The cells of the current record, as typed values.

use super::number::{self, Marks};
use super::{Column, RecordTable, date, duration};
use crate::error::{Error, Place, Result, quoted};
use crate::units::{Bytes, Span};

/// A time before 1973 is taken to count from a start of its own, not from 1970.
pub(crate) const EARLIEST_DATE: Span = Span::from_secs(100_000_000);

/// Spreadsheets count days from the end of 1899. These are the years 2000 to 2050.
const DAY_NUMBERS: std::ops::Range<f64> = 36_526.0..54_789.0;
const DAY_NUMBER_OF_1970: f64 = 25_569.0;

pub(crate) fn could_be_day_number(number: f64) -> bool {
    DAY_NUMBERS.contains(&number)
}

/// Whether a trimmed cell is one of the ways to write "no value".
pub(crate) fn is_missing(cell: &str) -> bool {
    const WORDS: [&str; 10] =
        ["na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "unknown", "(null)"];
    matches!(cell, "" | "-" | "–" | "—")
        || (cell.len() <= 7 && WORDS.iter().any(|word| word.eq_ignore_ascii_case(cell)))
}

/// The bytes in a unit named in lower case, where a kilobyte has `kilo` bytes.
pub(crate) fn size_unit(name: &str, kilo: f64) -> Option<f64> {
    if matches!(name, "b" | "byte" | "bytes") {
        return Some(1.0);
    }
    let (prefix, rest) = name.split_at_checked(1)?;
    let power = "kmgtpe".find(prefix)? as i32 + 1;
    match rest {
        "" | "b" => Some(kilo.powi(power)),
        "i" | "ib" => Some(1024f64.powi(power)),
        _ => None,
    }
}

impl RecordTable {
    pub(crate) fn text(&self, column: impl Into<Option<Column>>) -> Option<&str> {
        Some(self.cells.get(column.into()?.0)).filter(|cell| !is_missing(cell))
    }

    /// Reads a cell with `parse`, which is given the decimal marks of its column.
    pub(crate) fn value<T>(
        &self,
        column: impl Into<Option<Column>>,
        parse: impl FnOnce(&str, Marks) -> Result<T>,
    ) -> Result<Option<T>> {
        let column = column.into();
        let Some((column, cell)) = column.zip(self.text(column)) else { return Ok(None) };
        parse(cell, self.style.marks[column.0]).map(Some).map_err(|error| self.blame(column, error))
    }

    /// Turns a getter's none into an error.
    pub(crate) fn required<T>(&self, column: Column, value: Option<T>) -> Result<T> {
        value.ok_or_else(|| {
            self.blame(
                column,
                Error::new("the value is missing").help("fill it in, or delete the row"),
            )
        })
    }

    /// Finite, and perhaps negative.
    pub(crate) fn number(&self, column: impl Into<Option<Column>>) -> Result<Option<f64>> {
        self.value(column, number::parse)
    }

    /// Whether the cell is a number with no unit.
    pub(crate) fn is_bare(&self, column: Column) -> bool {
        number::bare(self.cells.get(column.0), Marks::POINT).is_ok_and(|number| number.is_some())
    }

    /// `true`, `yes`, `1` and their opposites.
    pub(crate) fn flag(&self, column: impl Into<Option<Column>>) -> Result<Option<bool>> {
        self.value(column, |cell, marks| {
            match (cell.to_lowercase().as_str(), number::bare(cell, marks)?) {
                ("true" | "t" | "yes" | "y", _) | (_, Some(1.0)) => Ok(true),
                ("false" | "f" | "no" | "n", _) | (_, Some(0.0)) => Ok(false),
                _ => Err(Error::new(format!("{} is neither yes nor no", quoted(cell)))
                    .help("write 1 or 0, true or false")),
            }
        })
    }

    /// `1h 30m`, `1-02:03:04`, `PT5M`, or a bare number of `unit`s (an error if there is no
    /// `unit`).
    pub(crate) fn duration(
        &self,
        column: impl Into<Option<Column>>,
        unit: Option<Span>,
    ) -> Result<Option<Span>> {
        self.value(column, |cell, marks| duration::parse(cell, unit, marks))
    }

    /// `1.5 GB`, where a kilobyte has `kilo` bytes, or a bare number of `unit`s.
    pub(crate) fn size(
        &self,
        column: impl Into<Option<Column>>,
        unit: Option<f64>,
        kilo: f64,
    ) -> Result<Option<Bytes>> {
        self.value(column, |cell, marks| {
            let refuse = |why| Error::new(format!("{} {why}", quoted(cell)));
            let bytes = match number::leading(cell, marks)? {
                Some((0.0, "")) => Some(0.0),
                Some((_, "")) if unit.is_none() => {
                    return Err(refuse("has no unit")
                        .help("end the column's name with one, as in `_bytes` or `_gb`"));
                }
                Some((count, "")) => unit.map(|unit| count * unit),
                Some((count, name)) => {
                    size_unit(&name.to_ascii_lowercase(), kilo).map(|unit| count * unit)
                }
                None => None,
            };
            let bytes = bytes.filter(|bytes| *bytes <= Bytes::LIMIT.0 as f64).map(Bytes::from_f64);
            bytes.ok_or_else(|| {
                refuse("is not a size of memory").help("write it like 512MB or 4GiB")
            })
        })
    }

    /// A date and time, or a Unix time, as the span since 1970.
    pub(crate) fn moment(&self, column: impl Into<Option<Column>>) -> Result<Option<Span>> {
        let column = column.into();
        match (column, self.moment_in(column, None)?) {
            (Some(column), Some(at))
                if !at.is_zero() && at < EARLIEST_DATE && self.is_bare(column) =>
            {
                let cause =
                    format!("{} is a number, but no Unix time", quoted(self.cells.get(column.0)));
                Err(self.blame(
                    column,
                    Error::new(cause).help("save the dates as text, like 2025-01-31 14:05:00"),
                ))
            }
            (_, at) => Ok(at),
        }
    }

    /// Refuses a first time that could as well be a spreadsheet's number for a date, as seconds
    /// from the start.
    pub(crate) fn check_first_time(&self, column: Column) -> Result<()> {
        match self.value(column, number::bare)?.flatten() {
            Some(number) if could_be_day_number(number) && number.fract() > 0.0 => {
                Err(self.doubt_day_numbers(column, number, self.line))
            }
            _ => Ok(()),
        }
    }

    /// The refusal of a column of times whose `first`, on `line`, could be a spreadsheet's number
    /// for a date.
    pub(crate) fn doubt_day_numbers(&self, column: Column, first: f64, line: usize) -> Error {
        Error::new(format!("{first} could be seconds, or a spreadsheet's number for a date"))
            .about(format!("column {}", quoted(&self.header.names()[column.0])))
            .at(Place::line(self.name(), line))
            .help("end the column's name with `_s` or `_days`")
    }

    /// As `moment`; a number counts `unit`s from any origin.
    /// With no unit its size tells seconds from finer ones.
    pub(crate) fn moment_in(
        &self,
        column: impl Into<Option<Column>>,
        unit: Option<Span>,
    ) -> Result<Option<Span>> {
        let moment = self.value(column, |cell, marks| {
            let is_compact_date = unit.is_none() && cell.len() == 14 && cell.starts_with("20");
            match number::bare(cell, marks)?.filter(|_| !is_compact_date) {
                Some(count) => counted_moment(cell, count, unit).map(Some),
                None => {
                    date::parse(cell, self.style.order).or_else(|error| match offset(cell, marks) {
                        None if unit.is_some() => number::parse(cell, marks).and(Err(error)),
                        offset => offset.ok_or(error).map(Some),
                    })
                }
            }
        });
        Ok(moment?.flatten())
    }
}

/// A time from the start, such as `90s` or `1h30m`. A time of day is none:
/// it would turn back at midnight.
fn offset(cell: &str, marks: Marks) -> Option<Span> {
    duration::parse(cell, None, marks).ok().filter(|_| !cell.contains(':'))
}

fn counted_moment(cell: &str, count: f64, unit: Option<Span>) -> Result<Span> {
    let refuse = |why| Error::new(format!("{} {why}", quoted(cell)));
    if count >= 1e9 && cell.split_once("E+").is_some_and(|(digits, _)| digits.len() <= 7) {
        return Err(refuse("is a time that a spreadsheet has rounded")
            .help("use the file as it was first exported"));
    }
    // So many days are past the limit of a length, so they are a spreadsheet's date.
    let count = if unit == Some(Span::DAY) && count >= DAY_NUMBERS.start {
        count - DAY_NUMBER_OF_1970
    } else {
        count
    };
    let unit_micros = unit.map(Span::micros_f64).unwrap_or(match count {
        1e17.. => 1e-3,
        1e14.. => 1.0,
        1e11.. => 1e3,
        _ => 1e6,
    });
    match count * unit_micros {
        ..0.0 => Err(refuse("is negative").help("count times from the first, or write dates")),
        micros if micros >= Span::FOREVER.micros_f64() => {
            Err(refuse("is too far in the future").help("check the unit in the column's name"))
        }
        micros => Ok(Span::from_micros_f64(micros)),
    }
}
