//! Azure Batch tasks, from the REST API or the `az` command. A job is a workflow.

use super::builder::{Builder, Entry, NEVER_RAN, NOT_ENDED, REPEATED};
use super::outcome;
use crate::error::{Error, Result};
use crate::formats::Outcome;
use crate::formats::json::Object;
use crate::limits;

pub(super) fn recognises(object: &Object) -> bool {
    object.has(&["executioninfo", "commandline"])
        || object.first_of("value").is_some_and(|task| recognises(&task))
        || object.text(&["odata.metadata"]).is_ok_and(|url| url.is_some_and(|url| url.ends_with("#tasks")))
}

/// Reads a page of tasks, or one task.
pub(super) fn read(object: &Object, builder: &mut Builder) -> Result<()> {
    if !object.has(&["value"]) {
        return add_task(object, builder);
    }
    if object.has(&["odata.nextlink", "nextlink"]) {
        builder.note("a page of tasks links to a next one: give every page, or use `az batch task list`");
    }
    object.for_each("value", |task| add_task(&task.object()?, builder))
}

fn add_task(task: &Object, builder: &mut Builder) -> Result<()> {
    let info = task.object("executioninfo")?;
    let moment = |name| info.as_ref().map_or(Ok(None), |info| info.moment(&[name]));
    let (Some(info), Some(start), Some(end)) = (&info, moment("starttime")?, moment("endtime")?) else {
        let is_over = task.text(&["state"])?.is_some_and(|state| state.eq_ignore_ascii_case("completed"));
        builder.leave_out(if is_over { NEVER_RAN } else { NOT_ENDED });
        return Ok(());
    };
    let (id, url) = (task.text(&["id"])?, task.text(&["url"])?);
    let job = url.as_deref().and_then(|url| url.split_once("/jobs/")?.1.split('/').next()).unwrap_or("job");
    if id.is_some() && builder.is_repeat((job, &id, start)) {
        builder.leave_out(REPEATED);
        return Ok(());
    }
    if info.number(&["retrycount"])? > Some(0.0) || info.number(&["requeuecount"])? > Some(0.0) {
        builder.tally("earlier attempts that Azure does not describe, so the recorded wait includes them");
    }
    let node = task.object("nodeinfo")?.map(|node| node.text(&["nodeid"])).transpose()?.flatten();
    let entry = Entry {
        task: id.as_deref(),
        workflow: Some(job),
        submit: task.moment(&["creationtime"])?,
        start: Some(start),
        run: end - start,
        slots: task.number(&["requiredslots"])?,
        outcome: outcome_of(info)?,
        node: node.as_deref(),
        ..Entry::default()
    };
    builder.push(entry).map_err(|error| error.at(task.whole.place()))?;
    task.object("dependson")?.map_or(Ok(()), |needs| add_needs(&needs, builder))
}

/// Older replies have no `result`.
fn outcome_of(info: &Object) -> Result<Option<Outcome>> {
    Ok(match info.parse(&["result"], outcome::parse)? {
        Some(ending) => ending.ok(),
        None if info.has(&["failureinfo", "schedulingerror"]) => Some(Outcome::Failed),
        None => info.text(&["exitcode"])?.map(|code| outcome::of_exit_code(&code)),
    })
}

fn add_needs(needs: &Object, builder: &mut Builder) -> Result<()> {
    // A list may be filtered, so that a task it names is not in it.
    builder.allow_absent_needs();
    needs.for_each("taskids", |id| builder.need(&id.text()?, id.line()))?;
    needs.for_each("taskidranges", |range| {
        let bounds = range.object()?;
        let (first, last) = (bounds.required("start")?.number()?, bounds.required("end")?.number()?);
        if last - first >= f64::from(limits::TASKS_AT_ONCE) {
            let cause = format!("this range has more than the limit of {} tasks", limits::TASKS_AT_ONCE);
            return Err(Error::new(cause).at(range.place()).help("check its `start` and `end`"));
        }
        let line = range.line();
        (first as i64..=last as i64).try_for_each(|id| builder.need(&id.to_string(), line))
    })
}
