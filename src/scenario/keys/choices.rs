//! The words that stand for the cases of each enum.

use super::Kind;
use crate::formats::Replay;
use crate::scenario::spec::*;

pub(in crate::scenario) trait Choice: Copy + PartialEq + 'static {
    const NAMES: &[&str];
    /// In the order of `NAMES`.
    const CASES: &[Self];
    const KIND: Kind = Kind::OneOf(Self::NAMES);

    fn word(self) -> &'static str {
        Self::CASES.iter().position(|case| *case == self).map_or("", |place| Self::NAMES[place])
    }
}

macro_rules! choices {
    ($($choice:ty { $($name:literal => $case:expr),* $(,)? })*) => {$(
        impl Choice for $choice {
            const NAMES: &[&str] = &[$($name),*];
            const CASES: &[Self] = &[$($case),*];
        }
    )*};
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::scenario) enum Moment {
    Boot,
    Return,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::scenario) enum EffectName {
    Preempt,
    FailTasks,
    HangTasks,
    Unusable,
    NoCapacity,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::scenario) enum ScalerKind {
    Queue,
    AzureFormula,
    Deadline,
    Cluster,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::scenario) enum Counted {
    QueuedAndRunning,
    Queued,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::scenario) enum Controller {
    Arc(ArcVersion),
    ScaleSet,
}

choices! {
    Placement { "spread" => Self::Spread, "pack" => Self::Pack, "random" => Self::Random }
    OomRule { "largest_process" => Self::LargestProcess, "all_tasks" => Self::AllTasks }
    AfterPreemption { "return" => Self::Return, "replace" => Self::Replace }
    HealthAction { "replace" => Self::Replace, "reboot" => Self::Reboot, "exclude" => Self::Exclude }
    Replay { "times" => Self::Times, "dependencies" => Self::Dependencies, "batch" => Self::Batch }
    AfterFailure {
        "continue" => Self::Continue,
        "ignore" => Self::Ignore,
        "finish" => Self::Finish,
        "terminate" => Self::Terminate,
    }
    Cause {
        "preempted" => Self::Preempted,
        "scale_down" => Self::ScaleDown,
        "evicted" => Self::Evicted,
        "health_check" => Self::HealthCheck,
        "node_fault" => Self::NodeFault,
        "oom" => Self::Oom,
        "error" => Self::Error,
        "timeout" => Self::Timeout,
        "cancelled" => Self::Cancelled,
    }
    Moment { "boot" => Self::Boot, "return" => Self::Return }
    EffectName {
        "preempt" => Self::Preempt,
        "fail_tasks" => Self::FailTasks,
        "hang_tasks" => Self::HangTasks,
        "unusable" => Self::Unusable,
        "no_capacity" => Self::NoCapacity,
    }
    TaskPhase { "queued" => Self::Queued, "running" => Self::Running, "completed" => Self::Completed }
    Method { "exact" => Self::Exact, "reached" => Self::Reached, "counts" => Self::Counts }
    ScalerKind {
        "queue" => Self::Queue,
        "azure_formula" => Self::AzureFormula,
        "deadline" => Self::Deadline,
        "cluster_autoscaler" => Self::Cluster,
    }
    Counted { "queued_and_running" => Self::QueuedAndRunning, "queued" => Self::Queued }
    Removal { "drain" => Self::Drain, "requeue" => Self::Requeue, "terminate" => Self::Terminate }
    DeadlinePolicy { "greedy" => Self::Greedy, "uniform_progress" => Self::UniformProgress }
    Controller {
        "arc-0.20" => Self::Arc(ArcVersion::V20),
        "arc-0.21" => Self::Arc(ArcVersion::V21),
        "arc-0.22" => Self::Arc(ArcVersion::V22),
        "scale-set" => Self::ScaleSet,
    }
    RunnerMetric {
        "queue" => Self::Queue,
        "busy" => Self::Busy,
        "busy_then_queue" => Self::BusyThenQueue,
        "webhook" => Self::Webhook,
    }
}
