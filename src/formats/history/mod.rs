//! Job histories of every kind, read into the task table.

use std::path::Path;

use super::{History, Replay};
use crate::error::{Error, Result};
use crate::units::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Nextflow,
    Slurm,
    Swf,
    WfFormat,
    AzureBatch,
    GitHub,
    Table,
}

impl Format {
    /// Reads well after "a": `Nextflow trace`.
    pub(crate) fn name(self) -> &'static str {
        ""
    }
}

/// A history, and the account of reading it.
#[derive(Clone, Debug)]
pub(crate) struct Import {
    /// At least one row. Where `replay` is `Dependencies`, the `needs` are already inferred.
    pub(crate) history: History,
    /// The format of each file.
    pub(crate) formats: Vec<Format>,
    /// The default for this history.
    pub(crate) replay: Replay,
    /// Each reason for leaving records out, and how many it took.
    pub(crate) left_out: Vec<(&'static str, usize)>,
    /// What was assumed or mended, and what the files lack; each a sentence with no full stop.
    pub(crate) notes: Vec<String>,
    /// The makespan that the file itself states.
    pub(crate) recorded_makespan: Option<Span>,
}

/// Reads files as one history. `columns` names the columns of tables that have no header.
pub(crate) fn read(_paths: &[impl AsRef<Path>], _columns: Option<&[String]>) -> Result<Import> {
    Err(Error::new("not built yet"))
}

/// As [`read`], for one file's bytes. Errors call them `name`.
pub(crate) fn parse(_name: &str, _bytes: &[u8], _columns: Option<&[String]>) -> Result<Import> {
    Err(Error::new("not built yet"))
}

impl History {
    /// Makes each row need the one of its workflow that ended last before it was submitted.
    /// A history that has `needs` already is left as it is.
    pub(crate) fn infer_needs(&mut self) {}
}
