//! `[monitors.NAME]` and `[apis.NAME]`

pub(super) mod keys;
mod read;

pub(super) use self::read::{read, read_api};
use crate::units::{Dist, Span};

#[derive(Clone, Debug)]
pub(crate) struct Monitor {
    pub(crate) name: String,
    pub(crate) workload: usize,
    /// Never empty.
    pub(crate) wait_for: Vec<TaskPhase>,
    pub(crate) method: Method,
    /// Above zero.
    pub(crate) interval: Span,
    /// At least 1.
    pub(crate) batch: u32,
    pub(crate) latency: Dist<Span>,
    pub(crate) timeout: Span,
    pub(crate) api: Option<usize>,
}

/// A task's state as a client sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum TaskPhase {
    Queued,
    Running,
    Completed,
}

impl TaskPhase {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Running => "running",
            Self::Completed => "completed",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    Exact,
    Reached,
    Counts,
}

/// A budget of `calls` in each fixed `window`.
#[derive(Clone, Debug)]
pub(crate) struct Api {
    pub(crate) name: String,
    pub(crate) calls: u64,
    pub(crate) window: Span,
}
