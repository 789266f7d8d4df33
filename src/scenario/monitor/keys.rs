//! The keys of `[monitors.NAME]` and `[apis.NAME]`

use super::{Method, TaskPhase};
use crate::scenario::keys::prelude::*;

#[rustfmt::skip]
pub(crate) const MONITOR: Section = section(&[&[
    key("workload", Name, Required, "Each of its workflows gets a monitor, from its arrival."),
    key("wait_for", List(&TaskPhase::KIND), Is("completed"), "The states to wait for, in turn, each for all tasks."),
    key("method", Method::KIND, Is("exact"), "Must see each task in that state; in that state or a later one; or the same from one call for the totals."),
    key("interval", Interval, Is("2s"), "The pause between rounds."),
    key("batch", COUNT, Is("10"), "Tasks per call."),
    key("latency", DRAWN_TIME, Is("0s"), "Time per call."),
    key("timeout", Interval, Is("1h"), "For each wait. It ends the monitor, not the workflow."),
    key("api", Name, NONE, "The budget that its calls count against."),
]]);

pub(crate) const API: Section = section(&[&[key(
    "limit",
    Like("5000/h"),
    Required,
    "The calls allowed in each fixed window.",
)]]);

choices! {
    TaskPhase { "queued" => Self::Queued, "running" => Self::Running, "completed" => Self::Completed }
    Method { "exact" => Self::Exact, "reached" => Self::Reached, "counts" => Self::Counts }
}
