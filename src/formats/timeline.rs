//! What capacity traces and price histories share: values that hold from a time on.

use super::table::{Column, Table, date};
use crate::error::{Error, Result};
use crate::limits;
use crate::units::Span;

/// Names of the column of times.
pub(super) const TIME: [&str; 8] = ["timestamp", "datetime", "date", "time", "t", "at", "offset", "elapsed"];

/// Each record's time, with what `value` reads from it. The date and the time of day may be two columns.
pub(super) fn read<T>(table: &mut Table, mut value: impl FnMut(&Table) -> Result<T>) -> Result<Vec<(Span, T)>> {
    let header = table.header();
    let (time, unit) = header.find_duration(&TIME).unwrap_or((Column(0), None));
    let clock = header.find(&["time"]).filter(|_| header.find(&["date"]) == Some(time));
    let mut records = Vec::new();
    while table.advance()? {
        if records.is_empty() && unit.is_none() {
            table.check_first_time(time)?;
        }
        let mut at = table.required(time, table.moment_in(time, unit)?)?;
        if let Some(clock) = clock {
            at += table.required(clock, table.value(clock, |text, _| date::parse_time(text))?)?;
        }
        records.push((at, value(table)?));
        check_length(Span::ZERO, records.len())?;
    }
    Ok(records)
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
