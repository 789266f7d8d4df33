//! Other people's files, read into plain records.

mod records;
pub(crate) mod settings;

pub(crate) use records::{CapacityTrace, History, Outcome, PriceSeries, Replay, Row};
