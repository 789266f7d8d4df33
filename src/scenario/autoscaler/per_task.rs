//! The kind `per_task`.

use super::provisioner::{FLEET_STRATEGIES, Provisioner};
use super::{Known, Rule, SizedPool};
use crate::error::Result;
use crate::scenario::keys::prelude::*;
use crate::scenario::read::Table;
use crate::units::Span;

#[derive(Clone, Debug)]
pub(crate) struct PerTaskRule {
    pub(crate) provisioner: Provisioner,
    /// Of its pools together.
    pub(crate) max: Option<u32>,
    pub(crate) delay: Span,
    pub(crate) reuse: bool,
    pub(crate) idle_for: Span,
    pub(crate) reorder: bool,
}

const OWN: &[&str] = &[PerTaskRule::KIND];

impl PerTaskRule {
    /// How soon a launch that found no capacity is tried again. Assumed.
    pub(crate) const RETRY: Span = Span::from_secs(30);
}

impl Rule for PerTaskRule {
    const KIND: &str = "per_task";

    #[rustfmt::skip]
    const KEYS: &[KeySpec] = &[
        key("max", NODES, NO_LIMIT, "The most nodes of its pools together.").only(OWN),
        key("strategy", OneOf(FLEET_STRATEGIES), Is("lowest_price"), "How a spot offering is picked. On demand, the cheapest is.").only(OWN),
        key("delay", Time, Is("0s"), "A node is ordered for a task that still waits after this long.").only(OWN),
        key("reuse", Flag, Is("false"), "A node stays after its task, and takes others, one at a time.").only(OWN),
        key("idle_for", Time, Is("5m"), "A node is removed once it has been idle, or unusable, this long.").only(OWN),
        key("reorder", Flag, Is("true"), "A task whose node never took it gets another. With `false`, it is stranded.").only(OWN),
    ];

    fn read(table: &Table, known: Known) -> Result<Self> {
        Ok(Self {
            provisioner: Provisioner::read(table, known, FLEET_STRATEGIES)?,
            max: table.optional("max")?,
            delay: table.get("delay")?,
            reuse: table.get("reuse")?,
            idle_for: table.get("idle_for")?,
            reorder: table.get("reorder")?,
        })
    }

    fn interval(_: &Table) -> Result<Span> {
        Ok(Self::RETRY)
    }

    fn pools(&self) -> Vec<SizedPool> {
        self.provisioner.sized_pools(self.max)
    }
}
