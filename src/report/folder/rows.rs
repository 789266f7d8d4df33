//! `replications.csv`, which is written as the study goes and so is also its journal.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;

use indexmap::IndexSet;
use serde_json::{Map, Value};

use crate::error::{Error, Result};
use crate::report::tables::{labels, text};
use crate::sim::{Replication, Warning};
use crate::study::{Design, Journal, Setup};

/// A row for each replication, on one line, with numbers that read back exactly.
pub(super) struct Rows {
    path: PathBuf,
    file: File,
    /// Until the first row that is missing or torn.
    reader: Option<BufReader<File>>,
    /// The bytes of the file that are known to be good.
    length: u64,
    keys: usize,
    /// For each layout, and each metric of the header, that metric's index in the layout.
    places: Vec<Vec<Option<usize>>>,
    pub(super) recalled: u64,
}

impl Rows {
    /// Goes on from whatever good rows the file has.
    pub(super) fn open(path: PathBuf, design: &Design) -> Result<Self> {
        let metrics: IndexSet<&str> = design.layouts.iter().flatten().map(|column| column.name.as_str()).collect();
        let places = design.layouts.iter().map(|layout| {
            let names: IndexSet<&str> = layout.iter().map(|column| column.name.as_str()).collect();
            metrics.iter().map(|metric| names.get_index_of(metric)).collect()
        });
        let keys = design.request.varied.iter().map(|axis| axis.key.as_str());
        let columns = ["point"].into_iter().chain(keys).chain(["replication"]).chain(metrics.iter().copied());
        let header = columns.map(cell).collect::<Vec<_>>().join(",") + ",warnings\n";

        let failed = |error| Error::write(&path, error);
        let file = File::options().append(true).create(true).open(&path).map_err(failed)?;
        let reader = Some(BufReader::new(File::open(&path).map_err(failed)?));
        let keys = design.request.varied.len();
        let mut rows = Self { path, file, reader, length: 0, keys, places: places.collect(), recalled: 0 };
        if rows.take_line(|line| (line == header).then_some(())).is_none() {
            rows.append(&header)?;
        }
        Ok(rows)
    }

    /// Cuts off what was not recalled, and sees the rest onto the disk.
    pub(super) fn close(self) -> Result<()> {
        let closed = self.file.set_len(self.length).and_then(|()| self.file.sync_all());
        closed.map_err(|error| Error::write(&self.path, error))
    }

    fn take_line<T>(&mut self, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let mut reader = self.reader.take()?;
        let line = read_line(&mut reader).ok()?;
        let parsed = parse(&line)?;
        self.length += line.len() as u64;
        self.reader = Some(reader);
        Some(parsed)
    }

    fn append(&mut self, lines: &str) -> Result<()> {
        self.reader = None;
        let is_exact = self.file.metadata().is_ok_and(|file| file.len() == self.length);
        let trimmed = if is_exact { Ok(()) } else { self.file.set_len(self.length) };
        if let Err(error) = trimmed.and_then(|()| self.file.write_all(lines.as_bytes())) {
            // Leave whole rows only.
            let _ = self.file.set_len(self.length);
            return Err(
                Error::write(&self.path, error).help("make room, and run the same command: it goes on from here")
            );
        }
        self.length += lines.len() as u64;
        Ok(())
    }

    /// The cells before the replication's number.
    fn labels(&self, setup: &Setup) -> String {
        labels(&setup.name, &setup.set, self.keys).map(|label| cell(label) + ",").collect()
    }
}

impl Journal for Rows {
    fn recall(&mut self, setup: &Setup, number: u32) -> Option<Replication> {
        let start = format!("{}{number},", self.labels(setup));
        let places = self.places[setup.layout].clone();
        let replication = self.take_line(|line| parse_row(line.strip_prefix(&start)?.strip_suffix('\n')?, &places))?;
        self.recalled += 1;
        Some(replication)
    }

    fn keep(&mut self, setup: &Setup, first: u32, replications: &[Replication]) -> Result<()> {
        let (labels, mut lines) = (self.labels(setup), String::new());
        for (number, Replication { values, warnings }) in (first..).zip(replications) {
            let _ = write!(lines, "{labels}{number},");
            for place in &self.places[setup.layout] {
                if let Some(value) = place.and_then(|place| values[place]) {
                    let _ = write!(lines, "{value}");
                }
                lines.push(',');
            }
            if !warnings.is_empty() {
                let warnings: Value = warnings.iter().map(|own| (own.topic.as_str(), own.message.as_str())).collect();
                lines += &quoted(&warnings.to_string());
            }
            lines.push('\n');
        }
        self.append(&lines)
    }
}

/// With its newline, unless it is torn.
pub(super) fn read_line(reader: &mut impl BufRead) -> io::Result<String> {
    /// Far above a row of the most metrics that a scenario can have.
    const LONGEST: u64 = 64 << 20;
    let mut line = String::new();
    reader.take(LONGEST).read_line(&mut line)?;
    Ok(line)
}

/// The metrics and the warnings of a row.
fn parse_row(row: &str, places: &[Option<usize>]) -> Option<Replication> {
    let mut cells = row.splitn(places.len() + 1, ',');
    let mut values = vec![None; places.iter().flatten().count()];
    for (place, cell) in places.iter().zip(cells.by_ref()).filter(|(_, cell)| !cell.is_empty()) {
        values[(*place)?] = Some(cell.parse().ok().filter(|value: &f64| value.is_finite())?);
    }
    let warnings: Map<String, Value> = match cells.next()? {
        "" => Map::new(),
        cell => serde_json::from_str(&cell.strip_prefix('"')?.strip_suffix('"')?.replace("\"\"", "\"")).ok()?,
    };
    let warning = |(topic, message): (String, Value)| Some(Warning { topic, message: message.as_str()?.to_owned() });
    Some(Replication { values, warnings: warnings.into_iter().map(warning).collect::<Option<_>>()? })
}

fn cell(label: &str) -> String {
    let label = text(label);
    if label.contains([',', '"']) { quoted(&label) } else { label }
}

fn quoted(cell: &str) -> String {
    format!("\"{}\"", cell.replace('"', "\"\""))
}
