//! Nextflow, on top of any platform.

pub(super) mod apply;
pub(crate) mod draft;
mod retries;
pub(crate) mod settings;

pub(crate) use self::retries::retry_edits;
