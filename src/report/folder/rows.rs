//! `replications.csv`, which is written as the study goes and so is also its journal.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::Arc;

use csv::StringRecord;
use indexmap::IndexSet;
use serde_json::{Map, Value};

use super::breakdowns::Breakdowns;
use crate::error::{Error, Result};
use crate::report::tables::{labels, text};
use crate::sim::{Replication, Warning};
use crate::study::breakdown::MeanBreakdown;
use crate::study::{Design, Journal, Sample, Setup};

/// A row for each replication, on one line, with numbers that read back exactly.
pub(super) struct Rows {
    path: PathBuf,
    file: File,
    /// Until the first row that is missing or torn.
    reader: Option<csv::Reader<File>>,
    /// Where the file ends, if that is not at the end of a line.
    torn_at: Option<u64>,
    /// The bytes of the file that are known to be good.
    length: u64,
    keys: usize,

    /// For each layout, and each metric of the header, that metric's index in the layout.
    places: Vec<Vec<Option<usize>>>,
    breakdowns: Breakdowns,
    pub(super) recalled: u64,
}

impl Rows {
    /// Goes on from whatever good rows the file has.
    pub(super) fn open(path: PathBuf, breakdowns: PathBuf, design: &Design) -> Result<Self> {
        let metrics = metrics(design);
        let places = design.layouts.iter().map(|layout| {
            let names: IndexSet<&str> = layout.iter().map(|column| column.name.as_str()).collect();
            metrics.iter().map(|metric| names.get_index_of(metric)).collect()
        });
        let header = header(design);
        let failed = |error| Error::write(&path, error);
        let mut file =
            File::options().read(true).append(true).create(true).open(&path).map_err(failed)?;
        let reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .from_reader(File::open(&path).map_err(failed)?);
        let mut rows = Self {
            torn_at: torn_at(&mut file).map_err(failed)?,
            path,
            file,
            reader: Some(reader),
            length: 0,
            keys: design.request.varied.len(),

            places: places.collect(),
            breakdowns: Breakdowns::open(breakdowns)?,
            recalled: 0,
        };
        if rows.take_row(|row| (*row == header).then_some(row.len())).is_none() {
            rows.append([header])?;
        }
        Ok(rows)
    }

    /// Cuts off what was not recalled, and sees the rest onto the disk.
    pub(super) fn close(self) -> Result<()> {
        self.breakdowns.close()?;
        let closed = self.file.set_len(self.length).and_then(|()| self.file.sync_all());
        closed.map_err(|error| Error::write(&self.path, error))
    }

    fn take_row<T>(&mut self, parse: impl FnOnce(&StringRecord) -> Option<T>) -> Option<T> {
        let mut reader = self.reader.take()?;
        let row = reader.records().next()?.ok()?;
        let end = reader.position().byte();
        let parsed = parse(&row).filter(|_| self.torn_at != Some(end))?;
        self.length = end;
        self.reader = Some(reader);
        Some(parsed)
    }

    fn append(&mut self, rows: impl IntoIterator<Item = Vec<String>>) -> Result<()> {
        self.reader = None;
        let mut table = csv::Writer::from_writer(Vec::new());
        for row in rows {
            table.write_record(&row).expect("each row is as long as the header");
        }
        let bytes = table.into_inner().expect("memory can be written to");
        let is_exact = self.file.metadata().is_ok_and(|file| file.len() == self.length);
        let trimmed = if is_exact { Ok(()) } else { self.file.set_len(self.length) };
        if let Err(error) = trimmed.and_then(|()| self.file.write_all(&bytes)) {
            // Leave whole rows only.
            let _ = self.file.set_len(self.length);
            let remedy = "make room, and run the same command: it goes on from here";
            return Err(Error::write(&self.path, error).help(remedy));
        }
        self.length += bytes.len() as u64;
        Ok(())
    }

    /// For a row whose line is lost, simulates the replication again if it can.
    /// None if the line cannot be written.
    fn mend_breakdown(&mut self, setup: &Setup, number: u32) -> Option<Option<Arc<MeanBreakdown>>> {
        let breakdown = setup
            .simulator()
            .ok()
            .and_then(|simulator| Sample::simulated(&simulator, number).breakdown);
        self.breakdowns.keep(setup, number, [breakdown.as_ref()]).ok().map(|()| breakdown)
    }

    /// The cells that say which replication a row is of.
    fn labels(&self, setup: &Setup, number: u32) -> Vec<String> {
        labels(&setup.name, &setup.set, self.keys).map(text).chain([number.to_string()]).collect()
    }

    fn row(&self, setup: &Setup, number: u32, sample: &Sample) -> Vec<String> {
        let Replication { values, warnings, .. } = &sample.replication;
        let mut row = self.labels(setup, number);
        let values =
            self.places[setup.layout].iter().map(|place| place.and_then(|place| values[place]));
        row.extend(values.map(|value| value.map_or_else(String::new, |value| value.to_string())));
        let by_topic: Value =
            warnings.iter().map(|own| (own.topic.as_str(), own.message.to_string())).collect();
        row.push(if warnings.is_empty() { String::new() } else { by_topic.to_string() });
        row.push(sample.is_deterministic.to_string());
        row
    }
}

impl Journal for Rows {
    fn recall(&mut self, setup: &Setup, number: u32) -> Option<Sample> {
        let labels = self.labels(setup, number);
        let places = self.places[setup.layout].clone();
        let good_length = self.length;
        let sample = self.take_row(|row| parse_row(row, &labels, &places))?;
        let Some(breakdown) =
            self.breakdowns.recall(setup, number).or_else(|| self.mend_breakdown(setup, number))
        else {
            self.length = good_length;
            self.reader = None;
            return None;
        };
        self.recalled += 1;
        Some(Sample { breakdown, ..sample })
    }

    fn keep(&mut self, setup: &Setup, first: u32, samples: &[Sample]) -> Result<()> {
        // First, so that no row is ever without its line.
        self.breakdowns.keep(
            setup,
            first,
            samples.iter().map(|sample| sample.breakdown.as_ref()),
        )?;
        let rows: Vec<_> = (first..)
            .zip(samples)
            .map(|(number, sample)| self.row(setup, number, sample))
            .collect();
        self.append(rows)
    }
}

fn metrics(design: &Design) -> IndexSet<&str> {
    design.layouts.iter().flatten().map(|column| column.name.as_str()).collect()
}

pub(super) fn header(design: &Design) -> Vec<String> {
    let keys = design.request.varied.iter().map(|axis| axis.key.as_str());
    let labels = ["point"].into_iter().chain(keys).chain(["replication"]);
    labels.chain(metrics(design)).chain(["warnings", "deterministic"]).map(text).collect()
}

fn torn_at(file: &mut File) -> io::Result<Option<u64>> {
    let length = file.metadata()?.len();
    let mut last = Vec::new();
    file.seek(SeekFrom::Start(length.saturating_sub(1)))?;
    file.read_to_end(&mut last)?;
    Ok((last != b"\n").then_some(length))
}

/// None unless the row starts with `labels`, and is sound.
fn parse_row(row: &StringRecord, labels: &[String], places: &[Option<usize>]) -> Option<Sample> {
    let mut cells = row.iter();
    if !cells.by_ref().take(labels.len()).eq(labels) {
        return None;
    }
    let mut values = vec![None; places.iter().flatten().count()];
    for (place, cell) in places.iter().zip(cells.by_ref()).filter(|(_, cell)| !cell.is_empty()) {
        values[(*place)?] = Some(cell.parse().ok().filter(|value: &f64| value.is_finite())?);
    }
    let by_topic: Map<String, Value> = match cells.next()? {
        "" => Map::new(),
        cell => serde_json::from_str(cell).ok()?,
    };
    let warning = |(topic, message): (String, Value)| {
        Some(Warning::stored(topic, message.as_str()?.to_owned()))
    };
    let warnings = by_topic.into_iter().map(warning).collect::<Option<_>>()?;
    Some(Sample {
        replication: Replication { values, warnings, breakdown: Default::default() },
        breakdown: None,
        is_deterministic: cells.next() == Some("true"),
    })
}
