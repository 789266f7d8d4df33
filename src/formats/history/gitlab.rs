//! GitLab's jobs, as its REST API lists them. A pipeline is a workflow.

use super::builder::{
    Builder, Entry, NEVER_RAN, NO_QUEUED_DURATION, NOT_ENDED, READY_LATER, REPEATED,
};
use super::{Cause, outcome};
use crate::error::{Error, Result};
use crate::formats::json::Object;
use crate::formats::table::duration;
use crate::formats::table::number::Marks;
use crate::units::Span;

pub(super) fn recognises(object: &Object) -> bool {
    let is_job = object.has(&["taglist", "queuedduration"])
        || (object.has(&["pipeline"]) && object.has(&["stage"]));
    is_job || is_pipeline(object)
}

fn is_pipeline(object: &Object) -> bool {
    object.has(&["sha"])
        && object.has(&["ref"])
        && object.has(&["weburl"])
        && !object.has(&["stage", "pipeline"])
}

pub(super) fn read(job: &Object, builder: &mut Builder) -> Result<()> {
    if is_pipeline(job) {
        return Err(Error::new("these are GitLab's pipelines, not their jobs").help(
            "export the jobs: glab api --paginate 'projects/:id/jobs?per_page=100' > jobs.json",
        ));
    }
    if let Err(reason) = add_job(job, builder)? {
        builder.leave_out(reason);
    }
    Ok(())
}

/// Gives the reason if the job is left out.
fn add_job(job: &Object, builder: &mut Builder) -> Result<Result<(), &'static str>> {
    let outcome = match job.parse(&["status"], outcome::parse)?.transpose() {
        Ok(outcome) => outcome,
        Err(reason) => return Ok(Err(reason)),
    };
    if job.has(&["downstreampipeline"]) {
        return Ok(Err("a trigger of another pipeline, which takes no runner"));
    }
    let seconds = |name| {
        job.parse(&[name], |text| duration::signed_micros(text, Some(Span::SECOND), Marks::POINT))
    };
    let Some(start) = job.moment(&["startedat"])? else { return Ok(Err(NEVER_RAN)) };
    let until_end = job.moment(&["finishedat"])?.map(|end| end - start);
    let Some(run) = seconds("duration")?.map(Span::from_micros_f64).or(until_end) else {
        return Ok(Err(NOT_ENDED));
    };
    let id = job.text(&["id"])?;
    if id.is_some() && builder.is_repeat((&id, start)) {
        return Ok(Err(REPEATED));
    }
    // Every job is created with its pipeline, and is queued only once the stages before it have
    // ended.
    let created = job.moment(&["createdat"])?;
    let queued = seconds("queuedduration")?.map(|wait| start - Span::from_micros_f64(wait));
    match (created, queued) {
        (Some(created), Some(queued)) if queued > created + Span::SECOND => {
            builder.tally(READY_LATER)
        }
        (_, None) => builder.tally(NO_QUEUED_DURATION),
        _ => {}
    }
    let mut tags = Vec::new();
    job.for_each("taglist", |tag| tag.text().map(|tag| tags.push(tag)))?;
    let label = tags.join(",");
    let name = job.text(&["name"])?;
    let stage = job.text(&["stage"])?;
    let pipeline = job.text_at(&["pipeline", "id"])?;
    let runner = job
        .object("runner")?
        .map(|runner| runner.text(&["description", "id"]))
        .transpose()?
        .flatten();
    let entry = Entry {
        task: name.as_deref().or(id.as_deref()),
        workflow: pipeline.as_deref(),
        stage: stage.as_deref(),
        submit: queued.or(created),
        start: Some(start),
        run,
        outcome,
        node: runner.as_deref(),
        label: Some(&label),
        cause: job.text(&["failurereason"])?.and_then(|reason| cause_of(&reason)),
        ..Entry::default()
    };
    builder.push(entry).map(Ok).map_err(|error| error.at(job.whole.place()))
}

fn cause_of(failure_reason: &str) -> Option<Cause> {
    match failure_reason {
        "script_failure" => Some(Cause::Error),
        "job_execution_timeout" | "stuck_or_timeout_failure" | "server_timeout_running" => {
            Some(Cause::Timeout)
        }
        // The last two tell of a runner that fell silent, or was stopped, under its job.
        "runner_system_failure" | "no_updates_running" | "runner_interrupted" => {
            Some(Cause::NodeFault)
        }
        _ => None,
    }
}
