//! What capacity traces and price histories share: values that hold from a time on.

use super::table::{Column, RecordTable, could_be_day_number, date};
use crate::error::{Error, Result};
use crate::limits;
use crate::units::Span;

/// Names of the column of times.
pub(super) const TIME: [&str; 8] =
    ["timestamp", "datetime", "date", "time", "t", "at", "offset", "elapsed"];

/// Each record's time, with what `value` reads from it.
/// The date and the time of day may be two columns.
pub(super) fn read<T>(
    table: &mut RecordTable,
    mut value: impl FnMut(&RecordTable) -> Result<T>,
) -> Result<Vec<(Span, T)>> {
    let header = table.header();
    let (time, unit) = header.find_duration(&TIME).unwrap_or((Column(0), None));
    let clock = header.find(&["time"]).filter(|_| header.find(&["date"]) == Some(time));
    let mut records = Vec::new();
    let mut first_bare_line = None;
    while table.advance()? {
        if records.is_empty() && unit.is_none() {
            table.check_first_time(time)?;
            first_bare_line = table.is_bare(time).then(|| table.line());
        }
        let mut at = table.required(time, table.moment_in(time, unit)?)?;
        if let Some(clock) = clock {
            at += table.required(clock, table.value(clock, |text, _| date::parse_time(text))?)?;
        }
        records.push((at, value(table)?));
        check_length(Span::ZERO, records.len())?;
    }
    if let Some(line) = first_bare_line
        && records.iter().all(|(at, _)| could_be_day_number(at.secs()))
    {
        return Err(table.doubt_day_numbers(time, records[0].0.secs(), line));
    }
    Ok(records)
}

/// At how many times the records disagree, so that `steps` has to choose.
pub(super) fn count_clashes<T: PartialEq>(records: &mut [(Span, T)]) -> usize {
    records.sort_by_key(|(at, _)| *at);
    let at_one_time = records.chunk_by(|a, b| a.0 == b.0);
    at_one_time.filter(|records| records.iter().any(|(_, value)| *value != records[0].1)).count()
}

/// In order of time, counted from the first. Of several records at one time, the last wins.
pub(super) fn steps<T: Copy>(mut records: Vec<(Span, T)>) -> Result<Vec<(Span, T)>> {
    records.reverse();
    records.sort_by_key(|(at, _)| *at);
    records.dedup_by_key(|(at, _)| *at);
    let origin = records.first().map_or(Span::ZERO, |(at, _)| *at);
    records.iter_mut().for_each(|(at, _)| *at = *at - origin);
    check_length(records.last().map_or(Span::ZERO, |(at, _)| *at), records.len())?;
    Ok(records)
}

pub(super) fn check_length(span: Span, records: usize) -> Result<()> {
    if span > Span::LIMIT {
        let cause = format!("the times span more than the limit of {} days", limits::DAYS);
        return Err(Error::new(cause).help("check the times and their unit"));
    }
    if records > limits::HISTORY_ROWS {
        let cause = format!("there are more than the limit of {} records", limits::HISTORY_ROWS);
        return Err(Error::new(cause).help("export a shorter period"));
    }
    Ok(())
}
