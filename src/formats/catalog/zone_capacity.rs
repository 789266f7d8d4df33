//! Capacity traces by zone: a column for each zone, or a column `zone`.

use std::path::Path;

use indexmap::IndexSet;

use crate::error::{Error, Place, Result, quoted};
use crate::formats::capacity::{self, COUNT, node_count};
use crate::formats::table::{Column, Header, Table};
use crate::formats::text::{self, Reader};
use crate::formats::timeline::{self, TIME};
use crate::formats::{CapacityTrace, json};
use crate::limits;
use crate::units::Span;

const ZONE: [&str; 3] = ["zone", "availabilityzone", "az"];

/// Each zone's name and trace, all with the same ticks. A file that names no zone gives one, with an empty name.
pub(crate) fn read(path: &Path) -> Result<Vec<(String, CapacityTrace)>> {
    let name = path.display().to_string();
    let text = text::read(path, limits::DATA_BYTES)?;
    parse(&name, &text).map_err(|error| error.at(Place::whole(&name)))
}

fn parse(name: &str, text: &str) -> Result<Vec<(String, CapacityTrace)>> {
    let has_time = |header: &Header| header.find_duration(&TIME).is_some();
    let is_long = |header: &Header| has_time(header) && header.has(&ZONE) && header.has(&COUNT);
    let is_wide = |header: &Header| has_time(header) && !zone_columns(header).is_empty();
    let open = |is_header: &dyn Fn(&Header) -> bool| Table::open(Reader::from_text(name, text), is_header);
    if json::body(text).is_none() {
        if let Some(table) = open(&is_long)? {
            return read_long(table);
        }
        if capacity::layout(text).is_none()
            && let Some(table) = open(&is_wide)?
        {
            return read_wide(table);
        }
    }
    Ok(vec![(String::new(), capacity::parse(name, text)?)])
}

/// Every named column but those of the date and the time.
fn zone_columns(header: &Header) -> Vec<Column> {
    let times = [header.find_duration(&TIME).map(|(column, _)| column), header.find(&["time"])];
    let columns = (0..header.names().len()).map(Column);
    columns.filter(|column| !times.contains(&Some(*column)) && !header.names()[column.0].is_empty()).collect()
}

/// A count that holds in a zone from a time on.
type Probe = (Span, (usize, u32));

fn read_wide(mut table: Table) -> Result<Vec<(String, CapacityTrace)>> {
    let columns = zone_columns(table.header());
    let zones: Vec<String> = columns.iter().map(|column| table.header().names()[column.0].clone()).collect();
    if let Some(twice) = columns.iter().position(|column| table.header().is_repeated(*column)) {
        return Err(Error::new(format!("two columns are called {}", quoted(&zones[twice]))).help("keep one"));
    }
    let rows = timeline::read(&mut table, |table| {
        columns.iter().map(|column| table.value(*column, node_count)).collect::<Result<Vec<_>>>()
    })?;
    let probes = rows.into_iter().flat_map(|(at, counts)| {
        counts.into_iter().enumerate().filter_map(move |(zone, count)| Some((at, (zone, count?))))
    });
    traces(zones, probes.collect())
}

fn read_long(mut table: Table) -> Result<Vec<(String, CapacityTrace)>> {
    let [zone, count] = [&ZONE[..], &COUNT].map(|names| table.header().find(names).expect("the header has it"));
    let mut zones = IndexSet::new();
    let probes = timeline::read(&mut table, |table| {
        let (zone, _) = zones.insert_full(table.required(zone, table.text(zone))?.to_owned());
        Ok((zone, table.required(count, table.value(count, node_count)?)?))
    })?;
    traces(zones.into_iter().collect(), probes)
}

/// A zone's first count also holds before it, and each holds until its next.
fn traces(zones: Vec<String>, mut probes: Vec<Probe>) -> Result<Vec<(String, CapacityTrace)>> {
    probes.sort_by_key(|(at, _)| *at);
    let moments: Vec<&[Probe]> = probes.chunk_by(|one, other| one.0 == other.0).collect();
    let [first, .., last] = moments[..] else {
        return Err(Error::new("the trace covers no time").help("it needs records at two times or more"));
    };
    let origin = first[0].0;
    let end = last[0].0 - origin;
    timeline::check_length(end, moments.len().saturating_mul(zones.len()))?;
    let mut counts = vec![None; zones.len()];
    for (_, (zone, count)) in &probes {
        counts[*zone].get_or_insert(*count);
    }
    let mut ticks = vec![Vec::new(); zones.len()];
    for moment in &moments {
        moment.iter().for_each(|(_, (zone, count))| counts[*zone] = Some(*count));
        for (ticks, count) in ticks.iter_mut().zip(&counts) {
            ticks.extend(count.map(|count| (moment[0].0 - origin, count)));
        }
    }
    // As in a trace of one series, the last record gets the clock's least step.
    let span = end + Span::from_micros(1);
    let probed = zones.into_iter().zip(ticks).filter(|(_, ticks)| !ticks.is_empty());
    Ok(probed.map(|(zone, ticks)| (zone, CapacityTrace { ticks, span })).collect())
}
