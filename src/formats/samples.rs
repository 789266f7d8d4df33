//! Files of measured values, for `samples(FILE)`: one value a line.

use std::path::Path;

use super::table::number::{self, Marks};
use super::table::{Column, Header, duration, is_value, lines, size_unit};
use super::{text, timeline};
use crate::error::{Error, Place, Result, quoted};
use crate::limits;
use crate::units::{Quantity, Span};

/// At least one value, in the file's order.
pub(crate) fn read<T: Quantity>(path: &Path) -> Result<Vec<T>> {
    parse(&path.display().to_string(), &text::read(path, limits::DATA_BYTES)?)
}

pub(crate) fn parse<T: Quantity>(name: &str, text: &str) -> Result<Vec<T>> {
    let cells = lines(text).enumerate().map(|(index, (line, _))| (index + 1, cell_of(line)));
    let mut cells = cells.filter(|(_, cell)| !cell.is_empty()).peekable();
    let mut unit = None;
    while let Some((_, heading)) = cells.next_if(|(_, cell)| !is_figure(cell)) {
        unit = unit_in(heading);
    }
    let mut marks = Marks::default();
    for (_, cell) in cells.clone() {
        marks.learn(cell);
    }
    let mut values = Vec::new();
    for (line, cell) in cells {
        let magnitude = magnitude::<T>(cell, unit.as_deref(), marks).map_err(|error| error.at(Place::line(name, line)));
        values.push(T::from_magnitude(magnitude?));
        timeline::check_length(Span::ZERO, values.len()).map_err(|error| error.at(Place::whole(name)))?;
    }
    if values.is_empty() {
        let error = Error::new("the file holds no samples").at(Place::whole(name));
        return Err(error.help("write one value a line, each with its unit, like 90s or 4GB"));
    }
    Ok(values)
}

/// The line without its comment, its quotes, and the empty cells that a spreadsheet leaves.
fn cell_of(line: &str) -> &str {
    let before_comment = line.split('#').next().unwrap_or(line);
    before_comment.trim_matches(|c: char| c.is_whitespace() || matches!(c, '"' | ',' | ';' | '`'))
}

fn is_figure(cell: &str) -> bool {
    is_value(cell.trim_start_matches('.').trim_start_matches('P').trim_start_matches('T'))
}

/// The unit that a heading ends with, as a scenario spells it.
fn unit_in(heading: &str) -> Option<String> {
    let header = Header::new([heading]);
    let word = header.last_word(Column(0))?;
    match duration::unit(word) {
        Some(unit) => Some(unit.to_string()),
        None => size_unit(word, 1000.0).map(|bytes| format!("{bytes}B")),
    }
}

fn magnitude<T: Quantity>(cell: &str, unit: Option<&str>, marks: Marks) -> Result<f64> {
    let is_time = T::parse_magnitude("1s").is_ok();
    match number::leading(cell, marks)? {
        Some((count, "")) if T::IS_COUNT => T::parse_magnitude(&count.to_string()),
        Some((count, "")) if count > 0.0 => {
            let Some(size) = unit.and_then(|unit| T::parse_magnitude(unit).ok()) else {
                let remedy = "write one after each value, or in a first line such as `duration_s` or `memory_bytes`";
                return Err(Error::new(format!("{} has no unit", quoted(cell))).help(remedy));
            };
            T::parse_magnitude(&format!("{}{}", (count * size).round(), if is_time { "us" } else { "B" }))
        }
        _ if is_time => duration::parse(cell, None, marks).map(Span::micros_f64),
        Some((count, unit)) => T::parse_magnitude(&format!("{count}{unit}")),
        None => T::parse_magnitude(cell),
    }
}
