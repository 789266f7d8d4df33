//! `[workloads.NAME]`

pub(super) mod keys;
mod read;
mod stages;
pub(super) mod task;

pub(super) use self::read::read;
use std::sync::Arc;

use crate::formats::{History, Replay};
use crate::units::{Bytes, Dist, Resources, Schedule, Share, Slots, Span};

#[derive(Clone, Debug)]
pub(crate) struct Workload {
    pub(crate) name: String,
    pub(crate) arrivals: Arrivals,
    /// The most workflows; always given for `Arrivals::AtOnce`.
    pub(crate) count: Option<u64>,
    pub(crate) at: Span,
    /// Nothing arrives at or after this time.
    pub(crate) until: Option<Span>,
    pub(crate) deadline: Option<Span>,
    pub(crate) priority: i32,
    /// At least 1.
    pub(crate) max_parallel: Option<u32>,
    /// Never empty, and free of cycles. Without `stages`, and with a trace, there is one whose name is empty.
    pub(crate) stages: Vec<Stage>,
}

#[derive(Clone, Debug)]
pub(crate) enum Arrivals {
    AtOnce,
    /// Workflows per hour.
    Poisson(Schedule<f64>),
    /// Above zero.
    Every(Span),
    InFlight(u32),
    Trace(Trace),
}

#[derive(Clone, Debug)]
pub(crate) struct Trace {
    /// Under `Replay::Dependencies` its `needs` are filled in, by inference if the files had none.
    pub(crate) history: Arc<History>,
    pub(crate) replay: Replay,
    pub(crate) load: f64,
}

/// With a trace, a row gives the duration, and the slots and memory if it has them.
#[derive(Clone, Debug)]
pub(crate) struct Stage {
    pub(crate) name: String,
    pub(crate) needs: Vec<usize>,
    /// A stage with these has as many tasks as the first of them, and they all have that many.
    pub(crate) needs_each: Vec<usize>,
    pub(crate) tasks: Dist<u32>,
    pub(crate) duration: Dist<Span>,
    pub(crate) setup: Dist<Span>,
    /// A draw from a law with no upper bound is cut to what the largest allowed node holds; so is `memory`.
    pub(crate) slots: Dist<Slots>,
    pub(crate) memory: Dist<Bytes>,
    pub(crate) processes: Vec<Process>,
    pub(crate) destination: Destination,
    /// A provisioner may drain its node. Never so on runners, whose own key counts.
    pub(crate) evictable: bool,
    pub(crate) timeout: Option<Span>,
    pub(crate) error_chance: Share,
    pub(crate) bug_chance: Share,
    pub(crate) checkpoint: Option<Checkpoint>,
    pub(crate) failure: Failure,
}

impl Stage {
    /// Draws with no upper bound are cut to fit, so they ask for the least.
    pub(crate) fn largest_request(&self) -> Resources {
        Resources { slots: self.slots.max().unwrap_or(Slots::LEAST), memory: self.memory.max().unwrap_or_default() }
    }
}

/// Where a task may run.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Destination {
    /// In order of preference; never empty.
    Pools(Vec<usize>),
    Runners(usize),
}

impl Destination {
    /// None for runners.
    pub(crate) fn pools(&self) -> &[usize] {
        if let Self::Pools(pools) = self { pools } else { &[] }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Process {
    pub(crate) name: String,
    pub(crate) base: Dist<Bytes>,
    pub(crate) spike: Option<Spike>,
}

#[derive(Clone, Debug)]
pub(crate) struct Spike {
    pub(crate) size: Dist<Bytes>,
    pub(crate) lasts: Dist<Span>,
    /// From one start to the next; its mean is above zero.
    pub(crate) every: Dist<Span>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Checkpoint {
    /// Zero is continuous; none saves on notice only.
    pub(crate) every: Option<Span>,
    pub(crate) save: Span,
    pub(crate) restore: Span,
    pub(crate) on_notice: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub(crate) free: Vec<Cause>,
    /// None is unlimited.
    pub(crate) retries: Option<u32>,
    pub(crate) delay: Dist<Span>,
    pub(crate) then: AfterFailure,
    /// Wins over `free`.
    pub(crate) fatal: Vec<Cause>,
    pub(crate) fallback: Option<Fallback>,
    pub(crate) avoid_node: bool,
    /// At least 1.
    pub(crate) grow_memory: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AfterFailure {
    Continue,
    Ignore,
    Finish,
    Terminate,
}

/// Has at least one of its two triggers.
#[derive(Clone, Debug)]
pub(crate) struct Fallback {
    pub(crate) after_attempts: Option<u32>,
    pub(crate) after: Option<Span>,
    pub(crate) pools: Vec<usize>,
}

/// Why an attempt was lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Cause {
    Preempted,
    ScaleDown,
    Evicted,
    HealthCheck,
    NodeFault,
    Oom,
    Error,
    Timeout,
    Cancelled,
}

impl Cause {
    pub(crate) const ALL: [Self; 9] = [
        Self::Preempted,
        Self::ScaleDown,
        Self::Evicted,
        Self::HealthCheck,
        Self::NodeFault,
        Self::Oom,
        Self::Error,
        Self::Timeout,
        Self::Cancelled,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Preempted => "preempted",
            Self::ScaleDown => "scale_down",
            Self::Evicted => "evicted",
            Self::HealthCheck => "health_check",
            Self::NodeFault => "node_fault",
            Self::Oom => "oom",
            Self::Error => "error",
            Self::Timeout => "timeout",
            Self::Cancelled => "cancelled",
        }
    }
}
