//! Many replications: statistics, comparisons, sweeps and plans. It returns data.

pub(crate) mod backtest;
mod outcome;
mod point;

pub(crate) use outcome::{Axis, Fate, Kind, Plan, Study};
pub(crate) use point::{Column, Estimate, Estimator, Interval, Point, Requirement, Verdict, shell_words};
