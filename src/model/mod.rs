//! The truth: nodes, runners, tasks, the scheduler, preemption, faults, memory and the ledger.
//!
//! `World` holds all of it. Each file adds the methods of one mechanism, and `world.rs` routes events to them.

// The loop.
mod change;
mod event;
mod inspect;
mod warming;
mod watchdog;
mod world;

// Nodes.
mod capacity;
mod faults;
mod launch;
mod ledger;
mod node;
mod pool;
mod preemption;

// Work.
mod arrivals;
mod attempt;
mod course;
mod failure;
mod fate;
mod graph;
mod memory;
mod replay;
mod stage;
mod tally;
mod task;
mod workflow;

// The scheduler.
mod free_nodes;
mod line;
mod placement;
mod queue;
mod treap;
mod waiting;

// CI runners.
mod fleet;
mod listing;
mod pods;

use crate::engine::define_id;

pub(crate) use change::{AttemptOutcome, Change, Loss, MemoryUse, PodStep, TaskName, TaskOutcome};
pub(crate) use fleet::PodPhase;
pub(crate) use inspect::Load;
pub(crate) use listing::Listed;
pub(crate) use node::{Node, NodeState, Size};
pub(crate) use queue::Site;
pub(crate) use replay::ReplayPlan;
pub(crate) use tally::{Losses, WorkTally};
pub(crate) use watchdog::Stop;
pub(crate) use world::World;

define_id!(
    /// A place in a pool. A replacement takes over the place, and its id.
    NodeId
);
define_id!(WorkflowId);
define_id!(TaskId);
define_id!(AttemptId);

/// A runner's name. Its pods come and go under it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RunnerId {
    pub(crate) fleet: u32,
    pub(crate) number: u32,
}

/// Names a workflow even after it has ended, and its id has gone to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct WorkflowRef {
    pub(crate) id: WorkflowId,
    pub(crate) workload: usize,
    /// Counts the workload's arrivals, from 0.
    pub(crate) number: u64,
}
