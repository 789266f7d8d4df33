//! Files of measured values, for `samples(FILE)`: one value a line.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use super::files::{Extract, Files};
use super::table::number::{self, Marks};
use super::table::{
    Column, Header, Layout, RecordTable, duration, is_missing, is_spreadsheet_error, is_value,
    lines, size_unit,
};
use super::text::Reader;
use super::timeline;
use crate::error::{Error, Place, Result, quoted};
use crate::limits;
use crate::units::{Quantity, Span};

/// At least one value, in rising order.
pub(crate) fn read<T: Quantity + Send + Sync + 'static>(
    files: &Files,
    path: &Path,
) -> Result<Arc<[T]>> {
    files.parsed(path, limits::DATA_BYTES, |name, text| {
        let mut values: Vec<T> = parse(name, text)?;
        values.sort_unstable();
        let values: Arc<[T]> = values.into();
        let kept = values.clone();
        let extract = Extract::new("csv", move |out| write(&kept, out));
        // Whole counts have lost their fractions, so any other reading of the file is better.
        let is_rounded = T::IS_COUNT && T::from_magnitude(1.5).magnitude() != 1.5;
        files.keep(path, extract.ranked(is_rounded.into(), std::any::type_name::<T>().to_owned()));
        Ok(values)
    })
}

/// Six decimals are exact, and no one takes their point for a mark of thousands.
fn write<T: Quantity>(values: &[T], out: &mut dyn Write) -> io::Result<()> {
    let headings = ["time_s", "memory_bytes"].into_iter().filter(|_| !T::IS_COUNT);
    let mut units = headings.filter_map(|heading| Some((heading, unit_in::<T>(heading)?)));
    let (heading, unit) = units.next().unwrap_or(("count", 1.0));
    writeln!(out, "{heading}")?;
    values.iter().map(|value| value.magnitude() / unit).try_for_each(|value| {
        if value.fract() == 0.0 { writeln!(out, "{value}") } else { writeln!(out, "{value:.6}") }
    })
}

/// At least one value, in the file's order.
pub(crate) fn parse<T: Quantity>(name: &str, text: &str) -> Result<Vec<T>> {
    let mut values = Vec::new();
    let add = |magnitude| {
        values.push(T::from_magnitude(magnitude));
        timeline::check_length(Span::ZERO, values.len())
    };
    let read = match Layout::with_header(text, |header| only_column::<T>(header).is_some()) {
        Some(layout) => {
            from_table::<T>(RecordTable::new(Reader::from_text(name, text), layout)?, add)
        }
        None => from_lines::<T>(name, text, add),
    };
    read.map_err(|error| error.at(Place::whole(name)))?;
    if values.is_empty() {
        let error = Error::new("the file holds no samples").at(Place::whole(name));
        return Err(error.help("write one value a line, each with its unit, like 90s or 4GB"));
    }
    Ok(values)
}

/// In a header of several columns, the only one whose name ends in a unit of `T`; and that unit.
fn only_column<T: Quantity>(header: &Header) -> Option<(Column, f64)> {
    let names = header.names();
    let is_table =
        names.len() > 1 && !names[0].starts_with('#') && !names.iter().any(|name| is_figure(name));
    let mut fitting =
        names.iter().enumerate().filter_map(|(at, name)| Some((Column(at), unit_in::<T>(name)?)));
    fitting.next().filter(|_| is_table && fitting.next().is_none())
}

fn from_table<T: Quantity>(
    mut table: RecordTable,
    mut add: impl FnMut(f64) -> Result<()>,
) -> Result<()> {
    let Some((column, unit)) = only_column::<T>(table.header()) else { return Ok(()) };
    while table.advance()? {
        add(table.required(
            column,
            table.value(column, |cell, marks| magnitude::<T>(cell, Some(unit), marks))?,
        )?)?;
    }
    Ok(())
}

fn from_lines<T: Quantity>(
    name: &str,
    text: &str,
    mut add: impl FnMut(f64) -> Result<()>,
) -> Result<()> {
    let cells = lines(text).enumerate().map(|(index, (line, _))| (index + 1, cell_of(line)));
    let mut cells = cells.filter(|(_, cell)| !cell.is_empty()).peekable();
    let is_heading =
        |cell: &str| !is_figure(cell) && !is_missing(cell) && !is_spreadsheet_error(cell);
    let mut unit = None;
    while let Some((_, heading)) = cells.next_if(|(_, cell)| unit.is_none() && is_heading(cell)) {
        unit = unit_in::<T>(heading);
    }
    let mut marks = Marks::default();
    for (_, cell) in cells.clone() {
        marks.learn(cell);
    }
    cells.try_for_each(|(line, cell)| {
        add(magnitude::<T>(cell, unit, marks).map_err(|error| error.at(Place::line(name, line)))?)
    })
}

/// The line without its comment, its quotes, and the empty cells that a spreadsheet leaves.
fn cell_of(line: &str) -> &str {
    let before_comment =
        line.split('#').next().filter(|_| !is_spreadsheet_error(line)).unwrap_or(line);
    before_comment.trim_matches(|c: char| c.is_whitespace() || matches!(c, '"' | ',' | ';' | '`'))
}

fn is_figure(cell: &str) -> bool {
    is_value(cell.trim_start_matches('.').trim_start_matches('P').trim_start_matches('T'))
}

/// The magnitude of the unit that a heading ends with, if it is one of `T`.
fn unit_in<T: Quantity>(heading: &str) -> Option<f64> {
    let header = Header::new([heading]);
    let word = header.last_word(Column(0))?;
    let spellings = [
        duration::unit(word).map(|unit| unit.to_string()),
        size_unit(word, 1000.0).map(|bytes| format!("{bytes}B")),
    ];
    spellings.into_iter().flatten().find_map(|unit| T::parse_magnitude(&unit).ok())
}

fn magnitude<T: Quantity>(cell: &str, unit: Option<f64>, marks: Marks) -> Result<f64> {
    let is_time = T::parse_magnitude("1s").is_ok();
    match number::leading(cell, marks)? {
        Some((count, "")) if T::IS_COUNT => T::parse_magnitude(&count.to_string()),
        Some((count, "")) if count > 0.0 => {
            let Some(size) = unit else {
                let remedy = "write one after each value, or in a first line such as `duration_s` or `memory_bytes`";
                return Err(Error::new(format!("{} has no unit", quoted(cell))).help(remedy));
            };
            T::parse_magnitude(&format!(
                "{}{}",
                (count * size).round(),
                if is_time { "us" } else { "B" }
            ))
        }
        _ if is_time => duration::parse(cell, None, marks).map(Span::micros_f64),
        Some((count, unit)) => T::parse_magnitude(&format!("{count}{unit}")),
        None => T::parse_magnitude(cell),
    }
}
