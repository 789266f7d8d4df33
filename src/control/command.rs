//! What a controller can do.

use super::ListingView;
use crate::model::{NodeId, RunnerId, Tenant};
use crate::scenario::spec::{HealthAction, Removal};
use crate::units::{Instant, Span};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Command {
    Resize {
        pool: usize,
        target: u32,
        removal: Removal,
    },
    /// Shrinks a pool by this very node, evicting its pods.
    Drain(NodeId),
    Heal(NodeId, HealthAction),
    /// Launches a node of one of a pool's offerings, which must have capacity.
    /// `tenant` has the first right to it.
    Launch {
        pool: usize,
        offering: usize,
        tenant: Option<Tenant>,
    },
    /// Closes a node to new work, or opens it again.
    Cordon {
        node: NodeId,
        is_closed: bool,
    },
    /// Stops what may be evicted from a node, which goes once the rest has ended.
    Evict(NodeId),

    /// Publishes how many runners the controller wants.
    WantRunners {
        fleet: usize,
        count: u32,
    },
    /// Under a `new_name`, the runner has no entry with the service.
    StartPod {
        runner: RunnerId,
        new_name: bool,
    },
    /// Deletes a pod, whatever it is doing.
    DeletePod(RunnerId, Grounds),
    /// Drops a runner's entry. Nothing stops an agent from registering after that.
    Unregister(RunnerId),
    /// Drops a runner for good and deletes its pod, unless the service says that it has a job.
    Dismiss(RunnerId),

    /// Does nothing, for a reason worth recording.
    StandBy {
        until: Instant,
    },
}

/// Why a pod is deleted.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Grounds {
    Listed(ListingView),
    HighestOrdinal,
}

pub(crate) struct Order {
    pub(crate) command: Command,
    /// What the controller saw and how old that was; given only while the run is recorded.
    pub(crate) saw: Option<(String, Span)>,
    pub(crate) is_consolidation: bool,
}

impl Order {
    /// Marks it as a step of a consolidation, whose losses are counted apart from others.
    pub(super) fn consolidating(self) -> Self {
        Self { is_consolidation: true, ..self }
    }
}

/// An order too routine to explain.
impl From<Command> for Order {
    fn from(command: Command) -> Self {
        Self { command, saw: None, is_consolidation: false }
    }
}
