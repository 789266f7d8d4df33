//! The kind `queue`.

use super::bounds::{self, Bounds, PER_POOL};
use super::{Known, Rule, SizedPool};
use crate::error::Result;
use crate::scenario::keys::prelude::*;
use crate::scenario::read::Table;
use crate::units::Span;

#[derive(Clone, Debug)]
pub(crate) struct QueueRule {
    pub(crate) bounds: Bounds,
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

#[derive(Clone, Copy, PartialEq)]
enum Counted {
    QueuedAndRunning,
    Queued,
}

choices! {
    Counted { "queued_and_running" => Self::QueuedAndRunning, "queued" => Self::Queued }
    Removal { "drain" => Self::Drain, "requeue" => Self::Requeue, "terminate" => Self::Terminate }
}

const OWN: &[&str] = &[QueueRule::KIND];

impl Rule for QueueRule {
    const KIND: &str = "queue";

    #[rustfmt::skip]
    const KEYS: &[KeySpec] = &[
        key("interval", Interval, Is("1m"), "The time between looks.").only(OWN),
        key("spare", PER_POOL, Is("0"), "Nodes on top of those needed.").only(OWN),
        key("idle_for", Time, Is("0s"), "It shrinks a pool once the target has stayed lower this long.").only(OWN),
        key("counts", Counted::KIND, Is("queued_and_running"), "The tasks that it makes room for.").only(OWN),
        key("counts_booting", Flag, Is("true"), "With `false`, nodes that are still booting are ordered again.").only(OWN),
        key("removal", Removal::KIND, Is("drain"), "The tasks of a node that is removed finish first, are requeued, or fail outright.").only(OWN),
    ];

    fn read(table: &Table, known: Known) -> Result<Self> {
        let mut bounds = Bounds::read(table, known)?;
        for scaled in &mut bounds.pools {
            scaled.spare = bounds::per_pool(table, "spare", scaled.pool, known)?;
        }
        Ok(Self {
            bounds,
            idle_for: table.get("idle_for")?,
            counts_running: table.get::<Counted>("counts")? == Counted::QueuedAndRunning,
            counts_booting: table.get("counts_booting")?,
            removal: table.get("removal")?,
        })
    }

    fn pools(&self) -> Vec<SizedPool> {
        self.bounds.sized_pools()
    }
}
