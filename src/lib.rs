//! A deterministic simulator of preemptible compute pools.

mod error;
mod limits;

mod units;

mod engine;

mod formats;

mod formula;

mod scenario;

mod model;

mod control;

mod sim;

mod study;

mod report;

mod cli;

pub use error::Error;

#[doc(hidden)]
pub use cli::main;
