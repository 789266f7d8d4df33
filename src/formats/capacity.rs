//! Capacity traces: how many nodes could be had, over time.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::CapacityTrace;
use super::files::{Extract, Files};
use super::json::{self, JsonText, Object};
use super::table::number::{self, Marks};
use super::table::{
    Column, Header, Layout, RecordTable, date, is_missing, is_spreadsheet_error, is_value,
};
use super::text::Reader;
use super::timeline::{self, TIME};
use crate::error::{Error, Place, Result, quoted};
use crate::limits;
use crate::units::Span;

pub(super) const COUNT: [&str; 9] = [
    "availability",
    "available",
    "availablenodes",
    "capacity",
    "count",
    "nodes",
    "instances",
    "nodecount",
    "numnodes",
];
const EVENT: [&str; 3] = ["event", "action", "operation"];
const NODE: [&str; 5] = ["node", "nodeid", "nodename", "instance", "instanceid"];
const ZONE: [&str; 5] = ["availabilityzone", "zone", "az", "zoneid", "region"];
const TYPE: [&str; 3] = ["instancetype", "machinetype", "type"];

/// A trace for each zone, all on one clock. A file that names no zone has one, with an empty name.
/// Where a file has several instance types, the names are `zone/type`.
pub(crate) type Zones = BTreeMap<String, CapacityTrace>;

/// The only trace of a file.
pub(crate) fn read(files: &Files, path: &Path) -> Result<Arc<CapacityTrace>> {
    files.parsed(path, limits::DATA_BYTES, |name, text| {
        let zones = parse_zones(name, text)?;
        keep(files, path, Arc::new(zones.clone()));
        only_trace(name, zones).map(Arc::new)
    })
}

/// For a caller that knows which zones to expect, so that their columns may have any names.
pub(crate) fn read_zones(files: &Files, path: &Path) -> Result<Arc<Zones>> {
    files.parsed(path, limits::DATA_BYTES, |name, text| {
        let has_columns = |header: &Header| {
            header.find_duration(&TIME).is_some() && other_columns(header).next().is_some()
        };
        let zones = match Layout::with_header(text, has_columns)
            .filter(|_| json::body(text).is_none() && layout(text).is_none())
        {
            Some(layout) => {
                from_table(name, text, layout).map_err(|error| error.at(Place::whole(name)))
            }
            None => parse_zones(name, text),
        };
        let zones = Arc::new(zones?);
        keep(files, path, zones.clone());
        Ok(zones)
    })
}

fn keep(files: &Files, path: &Path, zones: Arc<Zones>) {
    files.keep(path, Extract::new("csv", move |out| write(&zones, out)));
}

fn write(zones: &Zones, out: &mut dyn Write) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(out);
    table.write_record(["time_s", "zone", "count"])?;
    for (zone, trace) in zones {
        // A last record marks the end, unless the trace ends with a change: see `trace_between`.
        let end = match trace.ticks[..] {
            [.., (_, before), (at, last)]
                if before != last && at + Span::from_micros(1) == trace.span =>
            {
                None
            }
            _ => trace.ticks.last().map(|(_, last)| (trace.span, *last)),
        };
        for (at, count) in trace.ticks.iter().chain(&end) {
            table.write_record([&at.exact_secs().to_string(), zone, &count.to_string()])?;
        }
    }
    table.flush()
}

#[cfg(test)]
pub(crate) fn parse(name: &str, text: &str) -> Result<CapacityTrace> {
    only_trace(name, parse_zones(name, text)?)
}

pub(crate) fn parse_zones(name: &str, text: &str) -> Result<Zones> {
    let zones = match json::body(text) {
        Some(_) => {
            from_json(&JsonText::new(name, text)).map(|trace| Zones::from([(String::new(), trace)]))
        }
        None => {
            layout(text).ok_or_else(unknown_form).and_then(|layout| from_table(name, text, layout))
        }
    };
    zones.map_err(|error| error.at(Place::whole(name)))
}

fn only_trace(name: &str, mut zones: Zones) -> Result<CapacityTrace> {
    const LISTED: usize = 20;
    if zones.len() > 1 {
        let names: Vec<String> = zones.keys().take(LISTED).map(|zone| quoted(zone)).collect();
        let more = if zones.len() > LISTED { ", …" } else { "" };
        let cause = format!(
            "this file has a trace for each of {} zones: {}{more}",
            zones.len(),
            names.join(", ")
        );
        let remedy = "a pool of one kind of node follows one trace: keep the rows, or the column, of one zone";
        return Err(Error::new(cause).at(Place::whole(name)).help(remedy));
    }
    zones.pop_first().map(|(_, trace)| trace).ok_or_else(unknown_form)
}

fn unknown_form() -> Error {
    Error::new("this is not a capacity trace").help(
        "give a table of `time,count`, a table of `milliseconds,add|remove,node`,\n\
         or SkyPilot's JSON, {\"metadata\": {\"gap_seconds\": 300}, \"data\": [4, 4, 0]}",
    )
}

pub(super) fn node_count(text: &str, marks: Marks) -> Result<u32> {
    let count = number::parse(text, marks)?;
    if count.fract() != 0.0 || !(0.0..=f64::from(limits::NODES)).contains(&count) {
        let remedy = format!("write a whole number from 0 to {}", limits::NODES);
        return Err(Error::new(format!("{} is not a count of nodes", quoted(text))).help(remedy));
    }
    Ok(count as u32)
}

fn from_json(document: &JsonText) -> Result<CapacityTrace> {
    let mut ticks = Vec::new();
    let mut span = Span::ZERO;
    document.for_each_object(|trace| {
        let gap = tick_length(&trace)?.filter(|_| trace.has(&["data"])).ok_or_else(unknown_form)?;
        trace.for_each("data", |count| {
            ticks.push((span, count.parse(|text| node_count(text, Marks::POINT))?));
            span += gap;
            timeline::check_length(span, ticks.len())
        })
    })?;
    if ticks.is_empty() {
        return Err(Error::new("the trace has no ticks")
            .help("`data` must list a count of nodes for each tick"));
    }
    Ok(CapacityTrace { ticks, span })
}

/// The `gap_seconds` of a SkyPilot trace.
pub(super) fn tick_length(trace: &Object) -> Result<Option<Span>> {
    let Some(gap) = trace.object("metadata")?.and_then(|metadata| metadata.get("gapseconds"))
    else {
        return Ok(None);
    };
    match Span::from_secs_f64(gap.number()?) {
        Span::ZERO => Err(Error::new("`gap_seconds` is not above 0")
            .at(gap.place())
            .help("give the length of a tick")),
        gap => Ok(Some(gap)),
    }
}

fn is_header(header: &Header) -> bool {
    let has_events = header.has(&EVENT) && header.has(&NODE);
    let has_zone_columns = || {
        let names: Vec<&str> =
            other_columns(header).map(|column| &*header.names()[column.0]).collect();
        !names.is_empty() && names.into_iter().all(is_zone_name)
    };
    header.find_duration(&TIME).is_some()
        && (header.has(&COUNT) || has_events || has_zone_columns())
}

/// The named columns that hold no time.
fn other_columns(header: &Header) -> impl Iterator<Item = Column> {
    let times = TIME.map(|name| header.find_duration(&[name]).map(|(column, _)| column));
    let named = (0..header.names().len()).filter(|at| !header.names()[*at].is_empty()).map(Column);
    named.filter(move |column| !times.contains(&Some(*column)))
}

/// `us-east-1a`, `europe-west4-b`, `use1-az2`, `Zone 2`, or only `a`.
fn is_zone_name(name: &str) -> bool {
    let is_cloud_name = name.contains(['-', '_']) && name.contains(|c: char| c.is_ascii_digit());
    name.starts_with(char::is_alphabetic)
        && (is_cloud_name || name.len() == 1 || name.to_lowercase().starts_with("zone"))
}

fn is_addition(word: &str) -> Option<bool> {
    [("add", true), ("remove", false)]
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(word))
        .map(|(_, adds)| *adds)
}

/// The columns of a table with no header, from its first record.
fn implied_columns(cells: &[String]) -> Option<&'static [&'static str]> {
    let is_time = |cell: &str| {
        is_value(cell)
            || is_missing(cell)
            || is_spreadsheet_error(cell)
            || date::parse(cell, date::DateOrder::default()).is_ok()
    };
    match cells {
        [_, event, _] if is_addition(event).is_some() => Some(&["time_ms", "event", "node"]),
        [day, time, _] if is_time(day) && is_value(time) && time.contains(':') => {
            Some(&["date", "time", "count"])
        }
        [time, count] if is_time(time) && number::parse(count, Marks::POINT).is_ok() => {
            Some(&["time", "count"])
        }
        _ => None,
    }
}

pub(super) fn layout(text: &str) -> Option<Layout> {
    Layout::with_header(text, is_header).or_else(|| {
        // The first line with figures decides, so that a damaged record is not passed over as a
        // title.
        let has_figures = |cells: &[String]| cells.len() > 1 && is_value(&cells[0]);
        let fit = |cells: &[String]| {
            implied_columns(cells).map(|_| 1).or(has_figures(cells).then_some(0))
        };
        let layout = Layout::headless(text, fit)?;
        implied_columns(layout.header.names()).map(|names| layout.named(names))
    })
}

/// For each zone, its counts on the file's own clock.
type CapacityCounts = BTreeMap<String, Vec<(Span, u32)>>;

fn from_table(name: &str, text: &str, layout: Layout) -> Result<Zones> {
    let mut table = RecordTable::new(Reader::from_text(name, text), layout)?;
    let header = table.header().clone();
    let counts = match (header.find(&COUNT), header.find(&EVENT).zip(header.find(&NODE))) {
        (Some(count), _) => {
            by_zone(&mut table, |table| table.required(count, table.value(count, node_count)?))?
        }
        (None, Some((event, node))) => count_events(&mut table, event, node)?,
        (None, None) => read_zone_columns(&mut table)?,
    };
    let times = || counts.values().flatten().map(|(at, _)| *at);
    let Some((first, last)) = times().min().zip(times().max()).filter(|(first, last)| first < last)
    else {
        return Err(
            Error::new("the trace covers no time").help("it needs records at two times or more")
        );
    };
    counts
        .into_iter()
        .map(|(zone, counts)| Ok((zone, trace_between(first, last, counts)?)))
        .collect()
}

/// A zone's first count holds from the file's `first` time, and its last until the file's `last`.
fn trace_between(first: Span, last: Span, mut counts: Vec<(Span, u32)>) -> Result<CapacityTrace> {
    counts.sort_by_key(|(at, _)| *at);
    counts.push((last, counts[counts.len() - 1].1));
    counts.insert(0, (first, counts[0].1));
    let mut ticks = timeline::steps(counts)?;
    let ends_with_change = ticks[ticks.len() - 1].1 != ticks[ticks.len() - 2].1;
    if !ends_with_change {
        ticks.pop();
    }
    // The trace ends with its last record.
    // A change there is kept, as a tick of the clock's least step.
    Ok(CapacityTrace { ticks, span: last - first + Span::from_micros(ends_with_change.into()) })
}

/// What `value` reads from each record, by the record's zone.
fn by_zone<T>(
    table: &mut RecordTable,
    value: impl Fn(&RecordTable) -> Result<T>,
) -> Result<BTreeMap<String, Vec<(Span, T)>>> {
    let columns = [table.header().find(&ZONE), table.header().find(&TYPE)];
    let records = timeline::read(table, |table| {
        Ok((columns.map(|column| table.text(column).unwrap_or_default().to_owned()), value(table)?))
    })?;
    let has_types = records.windows(2).any(|pair| pair[0].1.0[1] != pair[1].1.0[1]);
    let mut zones = BTreeMap::<_, Vec<_>>::new();
    for (at, ([zone, instance_type], value)) in records {
        let name = if has_types { format!("{zone}/{instance_type}") } else { zone };
        zones.entry(name).or_default().push((at, value));
    }
    Ok(zones)
}

/// An empty cell is a time at which that zone was not probed.
fn read_zone_columns(table: &mut RecordTable) -> Result<CapacityCounts> {
    let columns: Vec<Column> = other_columns(table.header()).collect();
    if let Some(column) = columns.iter().find(|column| table.header().is_repeated(**column)) {
        return Err(table.blame(
            *column,
            Error::new("two columns have this name").help("rename or delete one"),
        ));
    }
    let records: Vec<(Span, Vec<Option<u32>>)> = timeline::read(table, |table| {
        columns.iter().map(|column| table.value(*column, node_count)).collect()
    })?;
    let zones = columns.iter().enumerate().map(|(index, column)| {
        let counts: Vec<_> =
            records.iter().filter_map(|(at, counts)| Some((*at, counts[index]?))).collect();
        (table.header().names()[column.0].clone(), counts)
    });
    Ok(zones.filter(|(_, counts)| !counts.is_empty()).collect())
}

struct CapacityEvent {
    adds: bool,
    node: String,
    line: usize,
}

fn count_events(table: &mut RecordTable, event: Column, node: Column) -> Result<CapacityCounts> {
    let zones = by_zone(table, |table| {
        let adds = table.value(event, |word, _| {
            let unknown = || {
                Error::new(format!("{} is not an event", quoted(word)))
                    .help("write `add` or `remove`")
            };
            is_addition(word).ok_or_else(unknown)
        })?;
        let adds = table.required(event, adds)?;
        Ok(CapacityEvent {
            adds,
            node: table.required(node, table.text(node))?.to_owned(),
            line: table.line(),
        })
    })?;
    let first = zones.values().flatten().map(|(at, _)| *at).min().unwrap_or_default();
    zones
        .into_iter()
        .map(|(zone, events)| Ok((zone, running_counts(table.name(), first, events)?)))
        .collect()
}

fn running_counts(
    file: &str,
    first: Span,
    mut events: Vec<(Span, CapacityEvent)>,
) -> Result<Vec<(Span, u32)>> {
    events.sort_by_key(|(at, _)| *at);
    let mut is_up = FxHashMap::default();
    let mut count = 0;
    let mut counts = vec![(first, count)];
    for (at, CapacityEvent { adds, node, line }) in &events {
        let was_up = is_up.insert(node, *adds);
        if was_up.is_none() && !adds {
            let error =
                Error::new(format!("node {} is removed, but was never added", quoted(node)));
            return Err(error
                .at(Place::line(file, *line))
                .help("add it at the start, or delete the row"));
        }
        count = count + u32::from(*adds) - u32::from(was_up == Some(true));
        counts.push((*at, count));
    }
    Ok(counts)
}
