//! Slurm's accounting, as `sacct` prints it.

use super::builder::{Builder, Entry, NEVER_RAN, NOT_ENDED, REPEATED, STEP};
use super::outcome;
use crate::error::{Error, Result, quoted};
use crate::formats::table::number::{self, Marks};
use crate::formats::table::{Column, Header, Table, is_value, size_unit};
use crate::units::{Bytes, Span};

const ID: [&str; 2] = ["jobid", "jobidraw"];
const CPUS: [&str; 2] = ["alloccpus", "ncpus"];

pub(super) fn recognises(header: &Header) -> bool {
    let has_own_column =
        header.has(&["jobidraw", "elapsedraw", "alloccpus", "reqcpus", "alloctres", "reqtres", "reqmem"]);
    let is_spelled_by_sacct = header.names().iter().any(|name| name.eq_ignore_ascii_case("jobid"));
    let has_usual_column = header.has(&["elapsed", "state", "partition", "ncpus", "nnodes", "exitcode", "nodelist"]);
    let has_other_times =
        header.find_duration(&["run", "runtime", "duration", "starttime", "started", "startedat"]).is_some();
    !has_other_times
        && (has_own_column
            || (header.has(&ID) && header.has(&["ncpus", "nnodes"]))
            || (is_spelled_by_sacct && (has_usual_column || header.has(&["start"]))))
}

struct Columns {
    id: Option<Column>,
    cluster: Option<Column>,
    partition: Option<Column>,
    state: Option<Column>,
    exit: Option<Column>,
    submit: Option<Column>,
    eligible: Option<Column>,
    start: Option<Column>,
    end: Option<Column>,
    elapsed: Option<Column>,
    cpus: Option<Column>,
    asked_cpus: Option<Column>,
    nodes: Option<Column>,
    tres: Option<Column>,
    memory: Option<Column>,
    hosts: Option<Column>,
    cpu_time: Option<Column>,
    max_rss: Option<Column>,
    /// With the unit of a bare number.
    limit: Option<(Column, Span)>,
}

pub(super) fn read(table: &mut Table, builder: &mut Builder) -> Result<()> {
    table.allow_free_text(
        &["jobname", "submitline", "comment", "admincomment", "systemcomment", "constraints", "workdir", "extra"],
        &[
            "jobid",
            "jobidraw",
            "submit",
            "start",
            "end",
            "elapsed",
            "elapsedraw",
            "ncpus",
            "alloccpus",
            "nnodes",
            "exitcode",
        ],
    );
    let columns = Columns::find(table.header(), builder)?;
    while table.advance()? {
        let entry = columns.entry(table, builder)?.and_then(|entry| {
            let key = (table.text(columns.cluster), entry.task, entry.start, entry.run);
            if entry.task.is_some() && builder.is_repeat(key) { Err(REPEATED) } else { Ok(entry) }
        });
        match entry {
            Ok(entry) => {
                if entry.submit.is_some() && table.moment(columns.eligible)? > entry.submit {
                    builder.tally("a hold or a dependency within the recorded wait, which a replay leaves out");
                }
                builder.push(entry).map_err(|error| error.at(table.place()))?;
            }
            Err(STEP) => {
                columns.add_step(table, builder);
                builder.leave_out(STEP);
            }
            Err(reason) => builder.leave_out(reason),
        }
    }
    Ok(())
}

impl Columns {
    fn find(header: &Header, builder: &mut Builder) -> Result<Self> {
        let columns = Self {
            id: header.find(&ID),
            cluster: header.find(&["cluster"]),
            partition: header.find(&["partition"]),
            state: header.find(&["state", "status"]),
            exit: header.find(&["exitcode"]),
            submit: header.find(&["submit", "submittime", "eligible"]),
            eligible: header.find(&["eligible"]),
            start: header.find(&["start"]),
            end: header.find(&["end"]),
            elapsed: header.find(&["elapsedraw", "elapsed"]),
            cpus: header.find(&CPUS),
            asked_cpus: header.find(&["reqcpus", "cpus", "cores"]),
            nodes: header.find(&["nnodes", "allocnodes", "reqnodes"]),
            tres: header.find(&["alloctres", "reqtres"]),
            memory: header.find(&["reqmem"]),
            hosts: header.find(&["nodelist"]),
            cpu_time: header.find(&["totalcpu"]),
            max_rss: header.find(&["maxrss"]),
            limit: (header.find(&["timelimitraw"]).map(|column| (column, Span::MINUTE)))
                .or(header.find(&["timelimit"]).map(|column| (column, Span::SECOND))),
        };
        if columns.elapsed.or(columns.start.and(columns.end)).is_none() {
            return Err(Error::new("this sacct export has no run times: it lacks `Elapsed`, and `Start` or `End`")
                .help("export it with --format=JobID,Partition,Submit,Start,End,Elapsed,State,NCPUS,NNodes,ReqMem"));
        }
        if columns.id.is_none() {
            builder.note("the export has no `JobID`, so any steps in it count as jobs; add it, or --allocations");
        }
        if columns.cpus.or(columns.tres).or(columns.asked_cpus).is_none() {
            builder.note("the export has no `NCPUS`, so each job takes one slot");
        }
        Ok(columns)
    }

    /// The current record, or the reason for leaving it out.
    fn entry<'a>(&self, table: &'a Table, builder: &mut Builder) -> Result<Result<Entry<'a>, &'static str>> {
        let task = table.text(self.id);
        if task.is_some_and(|id| id.contains('.')) {
            return Ok(Err(STEP));
        }
        let outcome = match table.value(self.state, |state, _| outcome::parse(state))?.transpose() {
            Ok(outcome) => outcome.or(table.text(self.exit).map(outcome::of_exit_code)),
            Err(reason) => return Ok(Err(reason)),
        };
        let (start, end) = (table.moment(self.start)?, table.moment(self.end)?);
        // `Elapsed` stays right when the clocks change, and leaves out time suspended.
        let run = table.duration(self.elapsed, Some(Span::SECOND))?.or(end.zip(start).map(|(end, start)| end - start));
        let run = match run {
            _ if self.start.is_some() && start.is_none() => return Ok(Err(NEVER_RAN)),
            _ if self.end.is_some() && end.is_none() => return Ok(Err(NOT_ENDED)),
            Some(run) if !run.is_zero() && (start.is_none() || start != end) => run,
            _ => return Ok(Err(NEVER_RAN)),
        };
        let allocated = |name| table.value(self.tres, |list, _| resource(list, name)).map(Option::flatten);
        let slots = match table.value(self.cpus, count)?.filter(|cpus| *cpus > 0.0) {
            None => allocated("cpu=")?.or(table.value(self.asked_cpus, count)?),
            cpus => cpus,
        };
        let nodes = table.value(self.nodes, count)?;
        let memory = match allocated("mem=")? {
            None => table.value(self.memory, |text, marks| {
                asked_memory(text, marks, slots.unwrap_or(1.0), nodes.unwrap_or(1.0))
            })?,
            bytes => bytes,
        };
        // Without its steps, a job's CPU time is given as 0.
        let cpu_time = builder.optional(table.duration(self.cpu_time, Some(Span::SECOND))).filter(|it| !it.is_zero());
        // A limit may be a word, such as `UNLIMITED`.
        let limit = self.limit.filter(|(column, _)| table.text(*column).is_some_and(is_value));
        Ok(Ok(Entry {
            task,
            stage: table.text(self.partition),
            submit: table.moment(self.submit)?,
            start: start.or(end.map(|end| end - run)),
            run,
            slots,
            memory: memory.map(Bytes::from_f64),
            outcome,
            node: table.text(self.hosts),
            slots_used: cpu_time.map(|cpu_time| cpu_time.secs() / run.secs()),
            memory_used: self.memory_used(table, builder),
            label: table.text(self.partition),
            cause: outcome::cause(table.text(self.state), table.text(self.exit)),
            nodes: nodes.or(allocated("node=").unwrap_or_default()),
            limit: limit.and_then(|(column, unit)| builder.optional(table.duration(column, Some(unit)))),
            ..Entry::default()
        }))
    }

    fn memory_used(&self, table: &Table, builder: &mut Builder) -> Option<Bytes> {
        let bytes = builder.optional(table.value(self.max_rss, |text, marks| scaled(text, marks, 1.0)));
        bytes.map(Bytes::from_f64).filter(|bytes| bytes.0 > 0)
    }

    /// Memory is measured by step, and a job's steps follow it.
    fn add_step(&self, table: &Table, builder: &mut Builder) {
        let job = table.text(self.id).and_then(|id| id.split('.').next());
        let used = self.memory_used(table, builder);
        if let Some(row) = builder.file_rows().0.last_mut().filter(|row| Some(&*row.task) == job) {
            row.memory_used = row.memory_used.max(used);
        }
    }
}

/// A number that may end in `K`, `M` and so on, each 1,024 times the last. With no letter it counts `unit`s.
fn scaled(text: &str, marks: Marks, unit: f64) -> Result<f64> {
    let number = number::leading(text, marks)?.and_then(|(number, letter)| match letter {
        "" => Some(number * unit),
        _ => Some(number * size_unit(&letter.to_ascii_lowercase(), 1024.0)?),
    });
    number.ok_or_else(|| Error::new(format!("{} is not an amount", quoted(text))).help("write it like 16 or 500G"))
}

/// Of a range such as `2-4`, the least.
fn count(text: &str, marks: Marks) -> Result<f64> {
    let least = text.split_once('-').filter(|(least, _)| !least.is_empty()).map_or(text, |(least, _)| least);
    scaled(least, marks, 1.0).map(f64::round)
}

/// One amount of a list such as `cpu=8,mem=24000M,node=1`.
fn resource(list: &str, name: &str) -> Result<Option<f64>> {
    let unit = if name == "mem=" { MEBIBYTE } else { 1.0 };
    let amount = list.split(',').find_map(|item| item.strip_prefix(name));
    amount.map(|amount| scaled(amount, Marks::POINT, unit).map(f64::round)).transpose()
}

const MEBIBYTE: f64 = 1_048_576.0;

/// `ReqMem` for the whole job. It may be given per node (`48000Mn`) or per CPU (`3000Mc`).
fn asked_memory(text: &str, marks: Marks, cpus: f64, nodes: f64) -> Result<f64> {
    /// Old versions mark "per CPU" with this bit of the number of megabytes, and print it.
    const PER_CPU_FLAG: f64 = 2_147_483_648.0 * MEBIBYTE;
    let bytes = scaled(text.trim_end_matches(['n', 'c', '?', '+']), marks, MEBIBYTE)?;
    Ok(match text.chars().last() {
        _ if bytes >= 2.0 * PER_CPU_FLAG => 0.0,
        _ if bytes >= PER_CPU_FLAG => (bytes - PER_CPU_FLAG) * cpus,
        Some('c') => bytes * cpus,
        Some('n') => bytes * nodes,
        _ => bytes,
    })
}
