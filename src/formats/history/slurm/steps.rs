//! Tells steps from jobs. A step's id has a dot, unless sacct has cut it off: `20000001_10+`.

use super::{ID, WIDEN, is_cut};
use crate::error::{Error, Place, Result, quoted};
use crate::formats::table::{Column, Header, RecordTable};

pub(super) struct Steps {
    ids: [Option<Column>; 2],
    name: Option<Column>,
    /// A column that every job fills, and no step.
    of_jobs: Option<Column>,
    /// The id and the name of the last job.
    job_id: String,
    job_name: String,
    follows_its_job: bool,
    has_steps: bool,
    /// The last row, if it was taken for a job only because it has the name of the job before it.
    in_doubt: Option<Error>,
    /// The first such row that no `batch` step came to confirm.
    unconfirmed: Option<Error>,
}

impl Steps {
    pub(super) fn new(header: &Header) -> Self {
        Self {
            ids: ID.map(|name| header.find(&[name])),
            name: header.find(&["jobname"]),
            of_jobs: header.find(&["partition", "user", "timelimit"]),
            job_id: String::new(),
            job_name: String::new(),
            follows_its_job: false,
            has_steps: false,
            in_doubt: None,
            unconfirmed: None,
        }
    }

    /// To be asked of each record in turn.
    pub(super) fn is_step(&mut self, table: &RecordTable) -> Result<bool> {
        let mut ids = self.ids.iter().filter_map(|column| table.text(*column));
        let Some(id) = ids.clone().next() else { return Ok(false) };
        let name = table.text(self.name).unwrap_or_default();
        if let Some(doubt) = self.in_doubt.take().filter(|_| name != "batch") {
            self.unconfirmed.get_or_insert(doubt);
        }
        let stem = id.trim_end_matches('+');
        self.follows_its_job = stem.split('.').next() == Some(self.job_id.trim_end_matches('+'))
            || (is_cut(id) && self.job_id.starts_with(stem));
        let is_step = if ids.clone().any(|id| id.contains('.')) {
            true
        } else if ids.any(|id| !is_cut(id)) || !self.follows_its_job {
            false
        } else if self.of_jobs.is_some() {
            table.text(self.of_jobs).is_none()
        } else {
            self.is_step_by_name(id, name, table.place())?
        };
        self.has_steps |= is_step;
        if !is_step {
            id.clone_into(&mut self.job_id);
            name.clone_into(&mut self.job_name);
        }
        Ok(is_step)
    }

    /// The members of an array share its name, and the first step of each is `batch`.
    fn is_step_by_name(&mut self, id: &str, name: &str, place: Place) -> Result<bool> {
        let cause = format!(
            "sacct cut the id {} to fit its column, so it could be a job or a step",
            quoted(id)
        );
        let doubt = Error::new(cause).at(place).help(WIDEN);
        if self.name.is_none() || !id.contains('_') || self.job_name == "batch" {
            return Err(doubt);
        }
        let is_step = name != self.job_name;
        self.in_doubt = (!is_step).then_some(doubt);
        Ok(is_step)
    }

    /// Whether the step that was last asked about belongs to the job before it.
    pub(super) fn follows_its_job(&self) -> bool {
        self.follows_its_job
    }

    /// In an export with no steps at all, every row is a job.
    pub(super) fn finish(self) -> Result<()> {
        self.unconfirmed.or(self.in_doubt).filter(|_| self.has_steps).map_or(Ok(()), Err)
    }
}
