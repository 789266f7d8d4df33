//! Nextflow, on top of any platform.

pub(super) mod apply;
pub(crate) mod draft;
