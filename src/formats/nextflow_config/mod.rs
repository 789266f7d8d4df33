//! Nextflow's configuration, read and written.
//!
//! A configuration is a Groovy program, and none of it is run. Its text becomes statements
//! (`tokens`, `statements`, `expressions`), those become a value for each setting (`assignments`),
//! and the settings that bear on a simulation become a record (`read`). What a closure means is
//! found by working it out for stand-in tasks (`interpreter`, `closures`).

mod assignments;
mod closures;
mod directives;
mod expressions;
mod interpreter;
mod keys;
mod pod;
mod quantities;
mod read;
mod recognise;
mod record;
mod retries;
mod select;
mod statements;
#[cfg(test)]
mod tests;
mod tokens;
mod unread;
mod values;
mod write;

pub(crate) use directives::{
    ByAttempt, CpuRequest, DirectiveName, MemoryRequest, ProcessDirectives, ResourceLimits,
};
pub(crate) use pod::PodOption;
pub(crate) use recognise::recognises;
pub(crate) use record::{NextflowConfig, NextflowPool};
pub(crate) use retries::{ErrorStrategy, FinalAction, NextflowExecutor, RetryRule};
pub(crate) use select::ProcessSelector;
