//! Autoscalers that launch single nodes, and pick an offering for each.
//! Each kind is a file or a folder.
//!
//! They share `NodePools`, which holds a `Menu` for each pool and the `Inventory` of their nodes,
//! and the `packer`.
//! A look launches at most one node, so that each launch sees the capacity that the last one left.

mod aws_batch;
mod bins;
mod inventory;
mod karpenter;
mod menu;
mod node_pools;
mod packer;
mod per_task;

pub(super) use self::aws_batch::AwsBatch;
pub(super) use self::karpenter::Karpenter;
pub(super) use self::per_task::PerTask;
use crate::units::{Instant, Span};

/// The first of `origin`, `origin + period` and so on that is not before `now`.
fn next_tick(origin: Instant, period: Span, now: Instant) -> Instant {
    origin + (now - origin).rounded_up_to(period)
}
