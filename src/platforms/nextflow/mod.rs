//! Nextflow, on top of any platform.

pub(super) mod apply;
pub(crate) mod draft;
mod names;
mod nodes;

mod process;
mod retries;
pub(crate) mod settings;
#[cfg(test)]
mod tests;

pub(crate) use self::retries::retry_edits;
