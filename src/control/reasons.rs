//! Why a controller has no more nodes or runners, and why it keeps idle ones.
//! `explain` accounts for time by these.

/// Why a controller orders no more. Of the reasons of several pools, the first in this list counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Restraint {
    /// It has ordered for all that it has seen.
    #[default]
    Unaware,
    /// It is leaving the pool alone, having given up on a node that did not launch, or did not boot
    /// in time.
    BackoffAfterShortage,
    BackoffAfterBoot,
    /// A provisioner's launches were refused, or it still hides the offerings that were.
    NoCapacity,
    /// `per_task` does not `reorder`, and a task's node never took it.
    Stranded,
    /// It saw tasks wait, and took the nodes that it had to be enough.
    Satisfied,
    Formula,
    FormulaFailed,
    WaitsForSpot,
    /// The limit that this key of its table sets.
    Cap(&'static str),

    // The rest are for runners.
    NoMetric,
    BusyMetricAtZero,
    BusyMetric,
    /// It reads only the first page of a run's jobs.
    FirstPage,
    /// It wants a runner for each reservation, and some have lapsed or were lost.
    Reservations,
    Budget,
    /// A finished runner is not replaced until a new reservation comes.
    NotReplaced,
    /// A stateful set starts one pod at a time.
    OneAtATime,
}

/// Why a controller keeps what is idle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Retention {
    /// It has not seen that they are idle.
    #[default]
    Unaware,
    /// This key of its table asks for them.
    Floor(&'static str),
    /// The time that this key of its table sets has not passed.
    Delay(&'static str),
    /// Karpenter's `consolidation` is `never`, or its `budget` is spent.
    NoConsolidation,
    DisruptionBudget,
    Formula,

    // The rest are for runners.
    BusyMetric,
    Reservations,
    /// The busy metric starts from a number that has the reservations in it, and they are added
    /// again.
    Compounding,
}

/// What the controller of one pool or fleet said at its last look.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Reasons {
    restraint: Restraint,
    retention: Retention,
}

impl Reasons {
    pub(super) fn restrain(&mut self, restraint: Restraint) {
        self.restraint = restraint;
    }

    pub(super) fn retain(&mut self, retention: Retention) {
        self.retention = retention;
    }

    pub(crate) fn restraint(&self) -> Restraint {
        self.restraint
    }

    pub(crate) fn retention(&self) -> Retention {
        self.retention
    }
}
