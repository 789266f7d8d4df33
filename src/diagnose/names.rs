//! Tasks and workflows as users know them.

use std::fmt;

use crate::error::quoted;

pub(crate) struct NamedTask {
    /// What `--task` takes.
    pub(crate) number: usize,
    /// Its name in the history, if it is replayed from one.
    pub(crate) recorded: Option<String>,
    /// Empty if it has none.
    pub(crate) stage: String,
}

pub(crate) struct NamedWorkflow {
    pub(crate) number: u64,
    pub(crate) recorded: Option<String>,
    pub(crate) workload: String,
}

impl fmt::Display for NamedTask {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "task {}", self.number)?;
        match (self.recorded.as_deref(), self.stage.as_str()) {
            (None, "") => Ok(()),
            (None, stage) => write!(out, " ({})", quoted(stage)),
            (Some(name), stage) if stage.is_empty() || stage == name => {
                write!(out, " ({})", quoted(name))
            }
            (Some(name), stage) => write!(out, " ({} of stage {})", quoted(name), quoted(stage)),
        }
    }
}

impl fmt::Display for NamedWorkflow {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let name = self.recorded.as_deref().map_or(self.number.to_string(), quoted);
        write!(out, "workflow {name} of `{}`", self.workload)
    }
}
