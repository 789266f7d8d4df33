//! TOML and overrides into a checked `Scenario`, controllers' settings included.

mod condition;
pub(crate) mod examples;
mod keys;
mod metric;
mod read;
mod schema;
mod source;
pub(crate) mod spec;
mod tree;

pub(crate) use condition::{Comparison, Condition, Statistic};
pub(crate) use metric::{CostPart, Measure, Metric, Route, Scope, Unit};
pub(crate) use read::bounds::last_arrival;
pub(crate) use schema::json_schema;
pub(crate) use source::Source;
pub(crate) use spec::Scenario;
