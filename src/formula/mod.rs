//! Azure Batch's autoscale language: parse and evaluate.
//!
//! `docs/formulas.md` describes the language, and lists what is assumed where Azure is silent.

mod evaluate;
mod functions;
mod hints;
mod outcome;
mod parse;
mod probe;
mod samples;
mod syntax;
mod tokens;
mod traps;
mod value;

pub(crate) use evaluate::PoolState;
pub(crate) use outcome::{Deallocation, Decision, Evaluation, Failure};
pub(crate) use probe::PoolFacts;
pub(crate) use samples::{Metric, Reading, SAMPLE_PERIOD, Samples};
pub(crate) use syntax::Formula;
pub(crate) use tokens::SyntaxError;
pub(crate) use traps::traps;
pub(crate) use value::parse_time;
