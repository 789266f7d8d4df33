//! `[autoscalers.NAME]`

use std::sync::Arc;

use crate::formula::Formula;
use crate::units::{Share, Span};

#[derive(Clone, Debug)]
pub(crate) struct Autoscaler {
    pub(crate) name: String,
    /// Above zero.
    pub(crate) interval: Span,
    pub(crate) lag: Span,
    pub(crate) rule: ScalingRule,
}

#[derive(Clone, Debug)]
pub(crate) enum ScalingRule {
    Queue(QueueRule),
    AzureFormula(FormulaRule),
    Deadline(DeadlineRule),
    Cluster(ClusterRule),
}

/// A pool under an autoscaler, with `min <= max`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ScaledPool {
    pub(crate) pool: usize,
    pub(crate) min: u32,
    pub(crate) max: u32,
    /// Zero but for the `queue` kind.
    pub(crate) spare: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct QueueRule {
    pub(crate) pools: Vec<ScaledPool>,
    pub(crate) idle_for: Span,
    pub(crate) counts_running: bool,
    pub(crate) counts_booting: bool,
    pub(crate) removal: Removal,
}

/// What happens to the tasks of a node that is scaled in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Removal {
    Drain,
    Requeue,
    Terminate,
    /// Drains, then keeps the node this long after its last task. Only a formula asks for it.
    Retain(Span),
}

/// Has at least one of its two pools.
#[derive(Clone, Debug)]
pub(crate) struct FormulaRule {
    pub(crate) formula: Arc<Formula>,
    pub(crate) dedicated: Option<usize>,
    pub(crate) spot: Option<usize>,
}

/// Its workload has a deadline, one stage and no trace, and may run on both pools.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DeadlineRule {
    pub(crate) policy: DeadlinePolicy,
    pub(crate) workload: usize,
    pub(crate) spot: usize,
    pub(crate) dedicated: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DeadlinePolicy {
    Greedy,
    UniformProgress,
}

#[derive(Clone, Debug)]
pub(crate) struct ClusterRule {
    pub(crate) pools: Vec<ScaledPool>,
    pub(crate) unneeded_for: Span,
    pub(crate) utilization_threshold: Share,
    pub(crate) delay_after_add: Span,
    pub(crate) provision_timeout: Span,
    pub(crate) backoff: Span,
}
