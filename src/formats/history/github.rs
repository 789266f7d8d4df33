//! GitHub Actions jobs, from the REST API or `gh run view`. A run is a workflow.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::builder::{Builder, Entry, NEVER_RAN, NOT_ENDED, REPEATED};
use super::outcome;
use crate::error::{Error, Result};
use crate::formats::json::Object;
use crate::note::Code;

pub(super) fn recognises(object: &Object) -> bool {
    let is_job = |job: &Object| {
        job.has(&["startedat", "completedat"]) || (job.has(&["runid"]) && job.has(&["status"]))
    };
    is_job(object)
        || is_run(object)
        || object.first_of("jobs").is_some_and(|job| is_job(&job))
        || object.get("jobs").is_some_and(|jobs| jobs.is_empty_list())
}

/// A run, or a page of them, from the REST API or `gh run list`.
fn is_run(object: &Object) -> bool {
    object.has(&[
        "workflowruns",
        "runstartedat",
        "displaytitle",
        "workflowdatabaseid",
        "workflowname",
        "updatedat",
    ]) && object.has(&["workflowruns", "conclusion", "databaseid", "runstartedat"])
        && !object.has(&["jobs", "runid", "completedat"])
}

/// What is known of a file only once all its pages are read.
#[derive(Default)]
pub(super) struct ActionsJobs {
    /// For each run, its `total_count` and the jobs listed.
    counts: BTreeMap<String, (usize, usize)>,
}

impl ActionsJobs {
    /// Reads a page of jobs, or one job.
    pub(super) fn read(&mut self, object: &Object, builder: &mut Builder) -> Result<()> {
        if is_run(object) {
            return Err(Error::new("these are runs of GitHub Actions, not their jobs").help(
                "export the jobs of each run, with its id for RUN:\n\
                 gh api --paginate 'repos/OWNER/REPO/actions/runs/RUN/jobs?filter=all&per_page=100' >> jobs.json",
            ));
        }
        if !object.has(&["jobs"]) {
            return self.add_job(object, builder);
        }
        let mut listed = 0;
        object.for_each_object("jobs", |job| {
            listed += 1;
            self.add_job(&job, builder)
        })?;
        if let (Some(total), Some(first)) =
            (object.number(&["totalcount"])?, object.first_of("jobs"))
        {
            let counts = self.counts.entry(run_of(&first)?.into_owned()).or_default();
            *counts = (total as usize, counts.1 + listed);
        }
        Ok(())
    }

    pub(super) fn finish(self, builder: &mut Builder) {
        let missing = self
            .counts
            .values()
            .fold(0usize, |sum, (total, listed)| sum.saturating_add(total.saturating_sub(*listed)));
        if missing > 0 {
            builder.note(Code::PartialReply, format!(
                "by its `total_count` a file lacks {missing} of its jobs: export with --paginate"
            ));
        }
    }

    fn add_job(&mut self, job: &Object, builder: &mut Builder) -> Result<()> {
        let ending = job.parse(&["conclusion"], outcome::parse)?.transpose();
        let ran_no_step = job.get("steps").is_some_and(|steps| steps.is_empty_list());
        let kept = match (job.moment(&["startedat"])?, job.moment(&["completedat"])?, ending) {
            (_, None, _) => Err(NOT_ENDED),
            (_, _, Err(reason)) => Err(reason),
            (Some(start), Some(end), Ok(outcome)) if !ran_no_step && end >= start => {
                Ok((start, end, outcome))
            }
            _ => Err(NEVER_RAN),
        };
        let name = job.text(&["name"])?;
        let run = run_of(job)?;
        let id = job.text(&["id", "databaseid"])?;
        let attempt = job.text(&["runattempt"])?;
        let kept = kept.and_then(|(start, end, outcome)| {
            // A rerun lists the jobs that it did not run again, with new ids and their old times.
            let marks = [&id, &attempt].map(|mark| FxBuildHasher.hash_one(mark) as u32);
            let first = builder.first_marks((&run, &name, start, end), marks);
            let is_repeat = first.is_some_and(|[first_id, first_attempt]| {
                (id.is_some() && first_id == marks[0]) || first_attempt != marks[1]
            });
            if is_repeat { Err(REPEATED) } else { Ok((start, end, outcome)) }
        });
        let (start, end, outcome) = match kept {
            Ok(kept) => kept,
            Err(reason) => {
                builder.leave_out(reason);
                return Ok(());
            }
        };
        let mut labels = Vec::new();
        job.for_each("labels", |label| label.text().map(|label| labels.push(label)))?;
        let label = labels.join(",");
        let runner = job.text(&["runnername"])?;
        let entry = Entry {
            task: name.as_deref().or(id.as_deref()),
            workflow: Some(&run),
            stage: name.as_deref().and_then(|name| name.split(" (").next()),
            // The copy that a rerun lists was created after it ran.
            submit: job.moment(&["createdat"])?.map(|created| created.min(start)),
            start: Some(start),
            run: end - start,
            outcome,
            node: runner.as_deref(),
            label: Some(&label),
            cause: outcome::cause(job.text(&["conclusion"])?.as_deref(), None),
            ..Entry::default()
        };
        builder.push(entry).map_err(|error| error.at(job.whole.place()))
    }
}

/// `gh run view` gives the run only within each job's address.
fn run_of<'a>(job: &Object<'a>) -> Result<Cow<'a, str>> {
    if let Some(run) = job.text(&["runid"])? {
        return Ok(run);
    }
    let url = job.text(&["htmlurl", "url"])?.unwrap_or_default();
    let run = url.split_once("/actions/runs/").and_then(|(_, rest)| rest.split('/').next());
    Ok(run.unwrap_or("run").to_owned().into())
}
