//! The plain records that the simulator takes from users' files.

use std::sync::Arc;

use crate::units::{Bytes, Span};

/// A job history: the task table.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct History {
    /// In the order of the files. The `needs` among them form no cycle.
    pub(crate) rows: Vec<Row>,
    /// The makespan that the file itself states.
    pub(crate) recorded_makespan: Option<Span>,
}

/// Something that ran, however it ended.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Row {
    /// Unique within its workflow.
    pub(crate) task: Box<str>,
    /// A row with none is a workflow of its own.
    pub(crate) workflow: Option<Arc<str>>,
    pub(crate) stage: Option<Arc<str>>,
    /// Counted, like `start`, from the history's first submission.
    pub(crate) submit: Option<Span>,
    pub(crate) start: Option<Span>,
    pub(crate) run: Span,
    /// At least 1; none if the history does not say.
    pub(crate) slots: Option<u32>,
    pub(crate) memory: Option<Bytes>,
    pub(crate) outcome: Outcome,
    pub(crate) node: Option<Arc<str>>,
    /// The rows that must end first. Rows joined by `needs` replay as one workflow.
    pub(crate) needs: Box<[u32]>,
    /// From the end of the last of `needs`, or from the workflow's arrival, to the release.
    pub(crate) delay: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Succeeded,
    Failed,
    Cancelled,
    Preempted,
}

/// When the rows of a history are released.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Replay {
    Times,
    Dependencies,
    Batch,
}

/// How many nodes could be had, over time.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CapacityTrace {
    /// Each tick's start and its count of nodes. The first starts at zero, and starts rise.
    pub(crate) ticks: Vec<(Span, u32)>,
    /// When the last tick ends; later than its start.
    pub(crate) span: Span,
}

/// The price of one kind of node, over time.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PriceSeries {
    /// When each price per hour starts. The first starts at zero, and starts rise.
    pub(crate) steps: Vec<(Span, f64)>,
}
