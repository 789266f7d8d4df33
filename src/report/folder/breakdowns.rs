//! `breakdown.jsonl`, the journal of the figures by stage and by offering.
//! Line n is of row n of `replications.csv`.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::study::Setup;
use crate::study::breakdown::{BreakdownLayout, BreakdownTable, MeanBreakdown};

/// The line of a replication whose breakdown is not known, as in a part that release 0.1.0 wrote.
pub(super) const UNKNOWN: &str = "null";
/// The line of a replication whose breakdown is that of the one before.
const REPEATED: &str = "0";

/// A table as a line holds it. What is none is as in the replication before.
#[derive(Serialize, Deserialize)]
struct StoredBreakdown {
    names: Option<Vec<Vec<String>>>,
    columns: Vec<Option<Vec<Option<f64>>>>,
}

pub(super) struct Breakdowns {
    path: PathBuf,
    file: File,
    /// Until the first line that is missing or torn.
    reader: Option<BufReader<File>>,
    /// The bytes of the file that are known to be good.
    length: u64,
    /// The point, the number and the breakdown of the last line.
    last: Option<(String, u32, Arc<MeanBreakdown>)>,
}

impl Breakdowns {
    pub(super) fn open(path: PathBuf) -> Result<Self> {
        let failed = |error| Error::write(&path, error);
        let file = File::options().append(true).create(true).open(&path).map_err(failed)?;
        let reader = Some(BufReader::new(File::open(&path).map_err(failed)?));
        Ok(Self { path, file, reader, length: 0, last: None })
    }

    /// Cuts off what was not recalled, and sees the rest onto the disk.
    pub(super) fn close(self) -> Result<()> {
        let closed = self.file.set_len(self.length).and_then(|()| self.file.sync_all());
        closed.map_err(|error| Error::write(&self.path, error))
    }

    /// What the next line says, if it is whole. After one miss, there are no more.
    pub(super) fn recall(
        &mut self,
        setup: &Setup,
        number: u32,
    ) -> Option<Option<Arc<MeanBreakdown>>> {
        let mut reader = self.reader.take()?;
        let mut line = String::new();
        reader.read_line(&mut line).ok()?;
        let before = self.before(setup, number);
        let breakdown = match line.strip_suffix('\n')? {
            UNKNOWN => None,
            REPEATED => Some(before?.clone()),
            text => {
                let [stages, offerings]: [StoredBreakdown; 2] = serde_json::from_str(text).ok()?;
                Some(Arc::new(MeanBreakdown {
                    stages: stages
                        .table(before.map(|it| &it.stages), &BreakdownLayout::of_stages())?,
                    offerings: offerings
                        .table(before.map(|it| &it.offerings), &BreakdownLayout::of_offerings())?,
                }))
            }
        };
        self.length += line.len() as u64;
        self.reader = Some(reader);
        self.last = breakdown.clone().map(|breakdown| (setup.name.clone(), number, breakdown));
        Some(breakdown)
    }

    /// Adds consecutive replications, from number `first`.
    pub(super) fn keep<'a>(
        &mut self,
        setup: &Setup,
        first: u32,
        breakdowns: impl IntoIterator<Item = Option<&'a Arc<MeanBreakdown>>>,
    ) -> Result<()> {
        let mut lines = String::new();
        for (number, breakdown) in (first..).zip(breakdowns) {
            lines += &match (breakdown, self.before(setup, number)) {
                (None, _) => UNKNOWN.to_owned(),
                (Some(own), Some(before)) if Arc::ptr_eq(own, before) || own == before => {
                    REPEATED.to_owned()
                }
                (Some(own), before) => {
                    let stages = StoredBreakdown::new(&own.stages, before.map(|it| &it.stages));
                    let offerings =
                        StoredBreakdown::new(&own.offerings, before.map(|it| &it.offerings));
                    serde_json::to_string(&[stages, offerings])
                        .expect("it has no keys but its fields")
                }
            };
            lines.push('\n');
            self.last = breakdown.map(|breakdown| (setup.name.clone(), number, breakdown.clone()));
        }
        self.reader = None;
        let is_exact = self.file.metadata().is_ok_and(|file| file.len() == self.length);
        let trimmed = if is_exact { Ok(()) } else { self.file.set_len(self.length) };
        trimmed.and_then(|()| self.file.write_all(lines.as_bytes())).map_err(|error| {
            Error::write(&self.path, error)
                .help("make room, and run the same command: it goes on from here")
        })?;
        self.length += lines.len() as u64;
        Ok(())
    }

    /// A line leans only on that of the same point's replication before it, so that `merge` can
    /// reorder points.
    fn before(&self, setup: &Setup, number: u32) -> Option<&Arc<MeanBreakdown>> {
        let (name, last, breakdown) = self.last.as_ref()?;
        (*name == setup.name && last + 1 == number).then_some(breakdown)
    }
}

fn column(table: &BreakdownTable, index: usize) -> impl Iterator<Item = Option<f64>> {
    table.rows().map(move |(_, figures)| figures[index])
}

impl StoredBreakdown {
    fn new(table: &BreakdownTable, before: Option<&BreakdownTable>) -> Self {
        let before = before.filter(|before| before.names == table.names);
        let changed = |index| {
            let is_same =
                before.is_some_and(|before| column(before, index).eq(column(table, index)));
            (!is_same).then(|| column(table, index).collect())
        };
        let names = table.names.iter().map(|names| names.iter().map(ToString::to_string).collect());
        Self {
            names: before.is_none().then(|| names.collect()),
            columns: (0..table.width()).map(changed).collect(),
        }
    }

    /// None if it does not fit the layout, or leans on what is not there.
    fn table(
        self,
        before: Option<&BreakdownTable>,
        layout: &BreakdownLayout,
    ) -> Option<BreakdownTable> {
        let names: Vec<Box<[Arc<str>]>> = match self.names {
            Some(names) => {
                names.into_iter().map(|row| row.into_iter().map(Arc::from).collect()).collect()
            }
            None => before?.names.clone(),
        };
        let width = layout.figures.len();
        let mut figures = Vec::new();
        for (row, own) in names.iter().enumerate() {
            if own.len() != layout.names.len() || self.columns.len() > width {
                return None;
            }
            for (index, column) in self.columns.iter().enumerate() {
                figures.push(
                    *column.as_ref().map_or_else(
                        || before?.figures.get(row * width + index),
                        |it| it.get(row),
                    )?,
                );
            }
            // The columns that later releases added.
            figures.resize((row + 1) * width, None);
        }
        Some(BreakdownTable { names, figures })
    }
}
