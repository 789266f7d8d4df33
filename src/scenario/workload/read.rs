//! Reading `[workloads.NAME]`

use std::path::PathBuf;

use super::stages;
use super::task::{self, Destinations};
use crate::error::{Error, Result};
use crate::formats::Replay;
use crate::scenario::keys::Choice;
use crate::scenario::read::fit::{self, Hosts};
use crate::scenario::read::{Field, Table};
use crate::scenario::spec::{Arrivals, Stage, Trace, Workload};
use crate::units::{Dist, Rate, Span};

pub(crate) fn read(table: &Table, destinations: Destinations, hosts: Hosts) -> Result<Workload> {
    table.at_most_one_of(&["arrivals", "in_flight", "trace"])?;
    let (arrivals, stages) = match table.given("trace") {
        Some(files) => replayed(table, &files, destinations, hosts)?,
        None => {
            table.refuse_without("a `trace`", &["columns", "replay", "load"])?;
            (arrivals(table)?, stages::read(table, destinations, hosts)?)
        }
    };
    let count = match arrivals {
        Arrivals::AtOnce => Some(table.field_or("count", 1).read()?),
        _ => table.optional("count")?,
    };
    let (at, until) = (table.get("at")?, table.optional("until")?);
    if until.is_some_and(|until| until <= at) {
        let error = Error::new(format!("arrivals would stop before they begin, at {at}"));
        return Err(table.blame("until", error.help("`until` counts from time 0: make it later than `at`")));
    }
    Ok(Workload {
        name: table.name(),
        arrivals,
        count,
        at,
        until,
        deadline: table.optional("deadline")?,
        priority: table.get("priority")?,
        max_parallel: table.optional("max_parallel")?,
        stages,
    })
}

fn arrivals(table: &Table) -> Result<Arrivals> {
    let Some(field) = table.given("arrivals") else {
        return Ok(table.optional("in_flight")?.map_or(Arrivals::AtOnce, Arrivals::InFlight));
    };
    let Some(gap) = field.node.scalar().and_then(|text| text.trim().strip_prefix("every")) else {
        return field.schedule(0.0, |rate| rate.parse().map(Rate::per_hour)).map(Arrivals::Poisson);
    };
    match gap.trim().parse().map_err(|error| field.blame(error))? {
        Span::ZERO => Err(field.error("the gap must be above zero").help("for workflows all at once, give a `count`")),
        gap => Ok(Arrivals::Every(gap)),
    }
}

fn replayed(table: &Table, files: &Field, destinations: Destinations, hosts: Hosts) -> Result<(Arrivals, Vec<Stage>)> {
    for key in ["stages", "tasks", "duration"] {
        table.at_most_one_of(&["trace", key])?;
    }
    let paths: Vec<PathBuf> = files.some_items()?.iter().map(Field::read).collect::<Result<_>>()?;
    let columns: Option<Vec<String>> = table.optional("columns")?;
    let traced = table.context.files.history(&paths, columns.as_deref()).map_err(|error| files.blame(error))?;
    traced.notes.iter().for_each(|note| table.context.warn(format!("{}: {note}", files.path())));

    let replay = table.field_or("replay", traced.replay.word());
    let (history, replay) = match replay.read()? {
        Replay::Times if !traced.has_times => {
            return Err(replay.error("the trace has no submission times").help(r#"use "batch" or "dependencies""#));
        }
        Replay::Dependencies => (traced.with_needs(), Replay::Dependencies),
        replay => (traced.history.clone(), replay),
    };
    let stage = task::read(table, Dist::Fixed(1), Dist::Fixed(Span::ZERO), destinations)?;
    fit::check_trace(table, &stage, &traced, hosts)?;
    Ok((Arrivals::Trace(Trace { history, replay, load: table.get("load")? }), vec![stage]))
}
