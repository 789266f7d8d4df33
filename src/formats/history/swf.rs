//! The Standard Workload Format of the Parallel Workloads Archive.

use super::builder::{Builder, Entry, NO_RUN_TIME};
use crate::error::Result;
use crate::formats::Outcome;
use crate::formats::table::{Column, Layout, Table, is_value};
use crate::units::{Bytes, Span};

const FIELDS: [&str; 18] = [
    "job",
    "submit",
    "wait",
    "run",
    "processors",
    "CPU time",
    "memory used",
    "processors asked",
    "time asked",
    "memory asked",
    "status",
    "user",
    "group",
    "application",
    "queue",
    "partition",
    "preceding job",
    "think time",
];
const JOB: Column = Column(0);
const SUBMIT: Column = Column(1);
const WAIT: Column = Column(2);
const RUN: Column = Column(3);
const PROCESSORS: Column = Column(4);
/// In kilobytes for each processor.
const MEMORY_ASKED: Column = Column(9);
const STATUS: Column = Column(10);
const PRECEDING_JOB: Column = Column(16);

pub(super) fn layout(text: &str) -> Option<Layout> {
    let is_number = |cell: &String| is_value(cell) && !cell.contains([':', '/', '_']);
    // A first record that is short, or has one bad field, is still one, so that it is reported and not passed over.
    let is_record =
        |cells: &[String]| cells.len() > FIELDS.len() / 2 && cells.iter().filter(|cell| !is_number(cell)).count() <= 1;
    let fit = |cells: &[String]| is_record(cells).then_some(cells.len());
    let layout = Layout::headless(text, fit)?;
    let is_marked = text.trim_start().starts_with(';');
    (is_marked || layout.header.names().len() == FIELDS.len()).then(|| layout.named(FIELDS))
}

pub(super) fn read(table: &mut Table, builder: &mut Builder) -> Result<()> {
    while table.advance()? {
        // Unknown values are written as -1.
        let known = |column| table.number(column).map(|number| number.filter(|number| *number >= 0.0));
        let seconds = |column| known(column).map(|number| number.map(Span::from_secs_f64));
        let Some(run) = seconds(RUN)?.filter(|run| !run.is_zero()) else {
            builder.leave_out(NO_RUN_TIME);
            continue;
        };
        let Some(slots) = known(PROCESSORS)?.filter(|slots| *slots > 0.0) else {
            builder.leave_out("no processors");
            continue;
        };
        let (submit, status) = (seconds(SUBMIT)?, known(STATUS)?);
        if matches!(status, Some(2.0..=4.0)) {
            builder.tally("only a part of a job (status 2 to 4), which the log may also list whole");
        }
        if known(PRECEDING_JOB)? > Some(0.0) {
            builder.tally("a preceding job, which a replay does not wait for");
        }
        let entry = Entry {
            task: table.text(JOB),
            submit,
            start: submit.zip(seconds(WAIT)?).map(|(submit, wait)| submit + wait),
            run,
            slots: Some(slots),
            memory: known(MEMORY_ASKED)?.map(|kilobytes| Bytes::from_f64(kilobytes * 1024.0 * slots)),
            outcome: match status {
                Some(0.0 | 4.0) => Some(Outcome::Failed),
                Some(5.0) => Some(Outcome::Cancelled),
                _ => None,
            },
            ..Entry::default()
        };
        builder.push(entry).map_err(|error| error.at(table.place()))?;
    }
    Ok(())
}
