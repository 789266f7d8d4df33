//! Many replications: statistics, comparisons, sweeps and plans. It returns data.
//!
//! `Selection`s are checked into a `Design`; `sweep` or `plan` runs it on a `Runner`, and gives a `Study`.

pub(crate) mod backtest;
pub(crate) mod ceilings;
mod design;
mod grid;
mod outcome;
mod plan;
mod point;
mod runner;
mod samples;
mod selection;
mod statistics;
mod sweep;
mod verdict;
mod warnings;

pub(crate) use design::{Design, Request, Setup};
pub(crate) use grid::parse_axes;
pub(crate) use outcome::{Axis, Fate, Kind, Plan, Study};
pub(crate) use plan::{design_plan, plan};
pub use point::Estimate;
pub(crate) use point::{Column, Estimator, Interval, Point, Requirement, Verdict, shell_words};
pub(crate) use runner::{Journal, Runner};
pub(crate) use selection::Selection;
pub(crate) use sweep::{Shard, run, sweep};
pub(crate) use verdict::meets;
