//! Nextflow's trace file: one workflow, and a row for each attempt.

use super::builder::{Builder, Entry, NO_RUN_TIME};
use super::{Cause, Executor, needs, outcome};
use crate::error::{Error, Result};
use crate::formats::Outcome;
use crate::formats::table::{
    Column, Header, RecordTable, duration, is_missing, is_value_or_missing, number,
};
use crate::note::Code;
use crate::units::Span;

/// The unit of bare numbers, which `trace.raw` writes.
const MILLISECOND: Option<Span> = Some(Span::from_micros(1_000));

pub(super) fn recognises(header: &Header) -> bool {
    let count = |names: &[&str]| names.iter().filter(|name| header.has(&[name])).count();
    let own =
        count(&["realtime", "nativeid", "hash", "%cpu", "peakrss", "peakvmem", "rchar", "workdir"]);
    own >= 2 || (own == 1 && count(&["taskid", "process", "name", "status", "exit"]) >= 2)
}

struct TraceColumns {
    id: Option<Column>,
    name: Option<Column>,
    process: Option<Column>,
    status: Option<Column>,
    exit: Option<Column>,
    submit: Option<Column>,
    start: Option<Column>,
    complete: Option<Column>,
    duration: Option<Column>,
    realtime: Option<Column>,
    cpus: Option<Column>,
    memory: Option<Column>,
    host: Option<Column>,
    tag: Option<Column>,
    queue: Option<Column>,
    time: Option<Column>,
    cpu_percent: Option<Column>,
    peak_rss: Option<Column>,
    native_id: Option<Column>,
    workdir: Option<Column>,
}

pub(super) fn read(table: &mut RecordTable, builder: &mut Builder) -> Result<()> {
    table.allow_free_text_among(
        &["name", "tag", "script", "env", "module", "container", "cpumodel"],
        &[
            (
                &["taskid", "exit", "submit", "start", "complete", "duration", "realtime"],
                is_value_or_missing,
            ),
            (&["cpus", "memory", "attempt", "time", "%cpu", "peakrss"], is_value_or_missing),
            (&["status"], |cell| is_missing(cell) || outcome::parse(cell).is_ok()),
        ],
    );
    let columns = TraceColumns::find(table.header(), builder)?;
    let workflow = builder.new_workflow("run");
    let mut fresh = Vec::new();
    let mut cached = Vec::new();
    while table.advance()? {
        match columns.entry(table, builder)? {
            Ok(entry) => {
                let is_cached = table
                    .text(columns.status)
                    .is_some_and(|status| status.eq_ignore_ascii_case("cached"));
                let index = fresh.len() + cached.len();
                if is_cached { &mut cached } else { &mut fresh }.push(index);
                if let Some(executor) =
                    Executor::of(table.text(columns.native_id), table.text(columns.workdir))
                {
                    *builder.executors.entry(executor).or_default() += 1;
                }
                builder
                    .push(Entry { workflow: Some(&workflow), ..entry })
                    .map_err(|error| error.at(table.place()))?;
            }
            Err(reason) => builder.leave_out(reason),
        }
    }
    let (rows, offset) = builder.file_rows();
    needs::infer(rows, &fresh, offset);
    // The times of an earlier run give its order, and are then dropped so that they do not stretch
    // this one.
    needs::infer(rows, &cached, offset);
    for index in &cached {
        rows[*index].submit = None;
        rows[*index].start = None;
    }
    cached.iter().for_each(|_| {
        builder.tally("a result cached from an earlier run, kept as work without its times")
    });
    Ok(())
}

impl TraceColumns {
    fn find(header: &Header, builder: &mut Builder) -> Result<Self> {
        let find = |name| header.find(&[name]);
        let columns = Self {
            id: find("taskid"),
            name: find("name"),
            process: find("process"),
            status: find("status"),
            exit: find("exit"),
            submit: find("submit"),
            start: find("start"),
            complete: find("complete"),
            duration: find("duration"),
            realtime: find("realtime"),
            cpus: find("cpus"),
            memory: find("memory"),
            host: find("hostname"),
            tag: find("tag"),
            queue: find("queue"),
            time: find("time"),
            cpu_percent: find("%cpu"),
            peak_rss: find("peakrss"),
            native_id: find("nativeid"),
            workdir: find("workdir"),
        };
        match (columns.realtime, columns.start.and(columns.complete), columns.duration) {
            (None, None, None) => {
                let error = Error::new("this Nextflow trace has no run times");
                return Err(
                    error.help("add `realtime` to `trace.fields` in nextflow.config, and run the pipeline again")
                );
            }
            (None, None, Some(_)) => builder.note(
                Code::ColumnMissing,
                "the trace has no `realtime`, so run times include the wait",
            ),
            _ => {}
        }
        if columns.cpus.is_none() {
            builder.note(Code::ColumnMissing, "the trace has no `cpus`, so each task's request is assumed; add it to `trace.fields` in nextflow.config");
        }
        Ok(columns)
    }

    /// The current record, or the reason for leaving it out.
    fn entry<'a>(
        &self,
        table: &'a RecordTable,
        builder: &mut Builder,
    ) -> Result<Result<Entry<'a>, &'static str>> {
        let outcome =
            match table.value(self.status, |status, _| outcome::parse(status))?.transpose() {
                Ok(outcome) => outcome.or(table.text(self.exit).map(outcome::of_exit_code)),
                Err(reason) => return Ok(Err(reason)),
            };
        // A time that was never set is written as 0.
        let moment = |column| Ok::<_, Error>(table.moment(column)?.filter(|at| *at > Span::DAY));
        // Where clocks disagree, lengths can be negative.
        let length = |column| {
            table.value(column, |text, marks| duration::signed_micros(text, MILLISECOND, marks))
        };
        let submit = moment(self.submit)?;
        let start = moment(self.start)?;
        let complete = moment(self.complete)?;
        let duration = length(self.duration)?.map(Span::from_micros_f64);
        let run = match (self.realtime, self.start.and(self.complete)) {
            (Some(_), _) => {
                length(self.realtime)?.filter(|micros| *micros >= 0.0).map(Span::from_micros_f64)
            }
            (None, Some(_)) => complete.zip(start).map(|(complete, start)| complete - start),
            (None, None) => duration,
        };
        let Some(run) = run else { return Ok(Err(NO_RUN_TIME)) };
        let submit =
            submit.or(complete.zip(duration).map(|(complete, duration)| complete - duration));
        // `start` and `complete` share a clock even where `submit` does not.
        let in_slot = complete.zip(start).map(|(complete, start)| complete - start);
        let in_slot = in_slot
            .filter(|in_slot| duration.is_none_or(|duration| *in_slot <= duration + Span::SECOND));
        let staging = in_slot.unwrap_or_default() - run;
        let start = match (submit, start) {
            (Some(submit), Some(start)) if !is_on_one_clock(submit, start, duration) => {
                builder.tally(
                    "a `start` on another clock than `submit`, so it is worked out from `duration`",
                );
                duration.map(|duration| submit + (duration - run - staging))
            }
            (_, Some(start)) => Some(start),
            (_, None) => {
                let end =
                    submit.zip(duration).map(|(submit, duration)| submit + duration).or(complete);
                end.map(|end| (end - run).max(submit.unwrap_or_default()))
            }
        };
        let name = table.text(self.name);
        let cause = outcome::cause(table.text(self.status), table.text(self.exit));
        let percent = table.value(self.cpu_percent, |text, marks| {
            number::parse(text.trim_end_matches('%'), marks)
        });
        Ok(Ok(Entry {
            task: table.text(self.id).map(|id| id.strip_suffix(".0").unwrap_or(id)).or(name),
            stage: table.text(self.process).or(name.and_then(|name| name.split('(').next())),
            submit,
            start,
            run,
            slots: table.number(self.cpus)?,
            memory: table.size(self.memory, Some(1.0), 1024.0)?,
            outcome: if cause == Some(Cause::Preempted) {
                Some(Outcome::Preempted)
            } else {
                outcome
            },
            node: table.text(self.host),
            staging,
            slots_used: builder.optional(percent).map(|percent| percent / 100.0),
            memory_used: builder.optional(table.size(self.peak_rss, Some(1.0), 1024.0)),
            label: table.text(self.queue),
            sample: if self.tag.is_some() { table.text(self.tag) } else { name.and_then(tag_in) },
            cause,
            limit: builder.optional(table.duration(self.time, MILLISECOND)),
            ..Entry::default()
        }))
    }
}

/// The tag in a name such as `align (liver)`. A task with no tag has its number there.
fn tag_in(name: &str) -> Option<&str> {
    let tag = name.split_once('(')?.1.strip_suffix(')')?;
    tag.parse::<u64>().is_err().then_some(tag)
}

/// Whether a start lies between the submission and the end, give or take the rounding of the times.
fn is_on_one_clock(submit: Span, start: Span, duration: Option<Span>) -> bool {
    start + Span::SECOND >= submit
        && duration.is_none_or(|duration| start <= submit + duration + Span::SECOND)
}
