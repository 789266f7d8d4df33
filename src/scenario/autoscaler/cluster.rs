//! The kind `cluster_autoscaler`.

use super::bounds::{self, ScaledPool};
use super::{Known, Rule, SizedPool};
use crate::error::Result;
use crate::scenario::keys::prelude::*;
use crate::scenario::read::Table;
use crate::units::{Share, Span};

#[derive(Clone, Debug)]
pub(crate) struct ClusterRule {
    pub(crate) pools: Vec<ScaledPool>,
    pub(crate) unneeded_for: Span,
    pub(crate) utilization_threshold: Share,
    pub(crate) delay_after_add: Span,
    pub(crate) provision_timeout: Span,
    pub(crate) backoff: Span,
}

const OWN: &[&str] = &[ClusterRule::KIND];

impl Rule for ClusterRule {
    const KIND: &str = "cluster_autoscaler";

    #[rustfmt::skip]
    const KEYS: &[Key] = &[
        key("interval", Interval, Is("10s"), "The time between scans.").only(OWN),
        key("unneeded_for", Time, Is("10m"), "A node is removed once it has been unneeded this long.").only(OWN),
        key("utilization_threshold", Ratio, Is("50%"), "A node is unneeded if its requests are below this share and fit elsewhere.").only(OWN),
        key("delay_after_add", Time, Is("10m"), "No node is removed this soon after one was added.").only(OWN),
        key("provision_timeout", Interval, Is("15m"), "It gives up on a node that is not ready by then.").only(OWN),
        key("backoff", Time, Is("5m"), "How long it first leaves a pool alone after giving up on a node.").only(OWN),
    ];

    fn read(table: &Table, known: Known) -> Result<Self> {
        Ok(Self {
            pools: bounds::read(table, known)?,
            unneeded_for: table.get("unneeded_for")?,
            utilization_threshold: table.get("utilization_threshold")?,
            delay_after_add: table.get("delay_after_add")?,
            provision_timeout: table.get("provision_timeout")?,
            backoff: table.get("backoff")?,
        })
    }

    fn pools(&self) -> Vec<SizedPool> {
        self.pools.iter().map(SizedPool::from).collect()
    }
}
