//! Capacity traces: how many nodes could be had, over time.

use std::path::Path;

use rustc_hash::FxHashMap;

use super::CapacityTrace;
use super::json::{self, Document, Object};
use super::table::number::{self, Marks};
use super::table::{Column, Header, Layout, Table, date, is_missing, is_spreadsheet_error, is_value};
use super::text::{self, Reader};
use super::timeline::{self, TIME};
use crate::error::{Error, Place, Result, quoted};
use crate::limits;
use crate::units::Span;

const COUNT: [&str; 9] =
    ["availability", "available", "availablenodes", "capacity", "count", "nodes", "instances", "nodecount", "numnodes"];
const EVENT: [&str; 3] = ["event", "action", "operation"];
const NODE: [&str; 5] = ["node", "nodeid", "nodename", "instance", "instanceid"];

pub(crate) fn read(path: &Path) -> Result<CapacityTrace> {
    parse(&path.display().to_string(), &text::read(path, limits::DATA_BYTES)?)
}

pub(crate) fn parse(name: &str, text: &str) -> Result<CapacityTrace> {
    let trace = if json::body(text).is_some() { from_json(&Document::new(name, text)) } else { from_table(name, text) };
    trace.map_err(|error| error.at(Place::whole(name)))
}

fn unknown_form() -> Error {
    Error::new("this is not a capacity trace").help(
        "give a table of `time,count`, a table of `milliseconds,add|remove,node`,\n\
         or SkyPilot's JSON, {\"metadata\": {\"gap_seconds\": 300}, \"data\": [4, 4, 0]}",
    )
}

fn node_count(text: &str, marks: Marks) -> Result<u32> {
    let count = number::parse(text, marks)?;
    if count.fract() != 0.0 || !(0.0..=f64::from(limits::NODES)).contains(&count) {
        let remedy = format!("write a whole number from 0 to {}", limits::NODES);
        return Err(Error::new(format!("{} is not a count of nodes", quoted(text))).help(remedy));
    }
    Ok(count as u32)
}

fn from_json(document: &Document) -> Result<CapacityTrace> {
    let (mut ticks, mut span) = (Vec::new(), Span::ZERO);
    document.for_each_object(|trace| {
        let gap = tick_length(&trace)?.filter(|_| trace.has(&["data"])).ok_or_else(unknown_form)?;
        trace.for_each("data", |count| {
            ticks.push((span, count.parse(|text| node_count(text, Marks::POINT))?));
            span += gap;
            timeline::check_length(span, ticks.len())
        })
    })?;
    if ticks.is_empty() {
        return Err(Error::new("the trace has no ticks").help("`data` must list a count of nodes for each tick"));
    }
    Ok(CapacityTrace { ticks, span })
}

/// The `gap_seconds` of a SkyPilot trace.
pub(super) fn tick_length(trace: &Object) -> Result<Option<Span>> {
    let Some(gap) = trace.object("metadata")?.and_then(|metadata| metadata.get("gapseconds")) else { return Ok(None) };
    match Span::from_secs_f64(gap.number()?) {
        Span::ZERO => Err(Error::new("`gap_seconds` is not above 0").at(gap.place()).help("give the length of a tick")),
        gap => Ok(Some(gap)),
    }
}

fn is_header(header: &Header) -> bool {
    header.find_duration(&TIME).is_some() && (header.has(&COUNT) || (header.has(&EVENT) && header.has(&NODE)))
}

fn is_addition(word: &str) -> Option<bool> {
    [("add", true), ("remove", false)].iter().find(|(name, _)| name.eq_ignore_ascii_case(word)).map(|(_, adds)| *adds)
}

/// The columns of a table with no header, from its first record.
fn implied_columns(cells: &[String]) -> Option<&'static [&'static str]> {
    let is_time = |cell: &str| {
        is_value(cell)
            || is_missing(cell)
            || is_spreadsheet_error(cell)
            || date::parse(cell, date::Order::default()).is_ok()
    };
    match cells {
        [_, event, _] if is_addition(event).is_some() => Some(&["time_ms", "event", "node"]),
        [day, time, _] if is_time(day) && is_value(time) && time.contains(':') => Some(&["date", "time", "count"]),
        [time, count] if is_time(time) && number::parse(count, Marks::POINT).is_ok() => Some(&["time", "count"]),
        _ => None,
    }
}

pub(super) fn layout(text: &str) -> Option<Layout> {
    Layout::with_header(text, is_header).or_else(|| {
        // The first line with figures decides, so that a damaged record is not passed over as a title.
        let has_figures = |cells: &[String]| cells.len() > 1 && is_value(&cells[0]);
        let fit = |cells: &[String]| implied_columns(cells).map(|_| 1).or(has_figures(cells).then_some(0));
        let layout = Layout::headless(text, fit)?;
        implied_columns(layout.header.names()).map(|names| layout.named(names))
    })
}

fn from_table(name: &str, text: &str) -> Result<CapacityTrace> {
    let layout = layout(text).ok_or_else(unknown_form)?;
    let mut table = Table::new(Reader::from_text(name, text), layout)?;
    let header = table.header().clone();
    let counts = match (header.find(&COUNT), header.find(&EVENT).zip(header.find(&NODE))) {
        (Some(count), _) => timeline::read(&mut table, |table| table.required(count, table.value(count, node_count)?))?,
        (None, Some((event, node))) => count_events(&mut table, event, node)?,
        (None, None) => return Err(unknown_form()),
    };
    let mut ticks = timeline::steps(counts)?;
    let [.., (_, before), (end, last)] = ticks[..] else {
        return Err(Error::new("the trace covers no time").help("it needs records at two times or more"));
    };
    if last == before {
        ticks.pop();
    }
    // The trace ends with its last record. A change there is kept, as a tick of the clock's least step.
    Ok(CapacityTrace { ticks, span: end + Span::from_micros((last != before).into()) })
}

fn count_events(table: &mut Table, event: Column, node: Column) -> Result<Vec<(Span, u32)>> {
    let mut events = timeline::read(table, |table| {
        let adds = table.value(event, |word, _| {
            let unknown = || Error::new(format!("{} is not an event", quoted(word))).help("write `add` or `remove`");
            is_addition(word).ok_or_else(unknown)
        })?;
        Ok((table.required(event, adds)?, table.required(node, table.text(node))?.to_owned(), table.line()))
    })?;
    events.sort_by_key(|(at, _)| *at);
    let (mut is_up, mut count) = (FxHashMap::default(), 0);
    let counts = events.iter().map(|(at, (adds, node, line))| {
        let was_up = is_up.insert(node, *adds);
        if was_up.is_none() && !adds {
            let error = Error::new(format!("node {} is removed, but was never added", quoted(node)));
            return Err(error.at(Place::line(table.name(), *line)).help("add it at the start, or delete the row"));
        }
        count = count + u32::from(*adds) - u32::from(was_up == Some(true));
        Ok((*at, count))
    });
    counts.collect()
}
