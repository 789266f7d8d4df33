//! The kind `cluster_autoscaler`.

use super::bounds::Bounds;
use super::{Known, Rule, SizedPool};
use crate::error::Result;
use crate::scenario::keys::prelude::*;
use crate::scenario::read::{Field, Table};
use crate::units::{Share, Span};

#[derive(Clone, Debug)]
pub(crate) struct ClusterRule {
    pub(crate) bounds: Bounds,
    pub(crate) expander: Expander,
    pub(crate) unneeded_for: Span,
    pub(crate) utilization_threshold: Share,
    pub(crate) delay_after_add: Span,
    pub(crate) provision_timeout: Span,
    /// None if the cloud never reports a shortage.
    pub(crate) shortage_seen_after: Option<Span>,
    pub(crate) backoff: Span,
}

impl ClusterRule {
    /// A back-off doubles up to this.
    pub(crate) const LONGEST_BACKOFF: Span = Span::from_secs(30 * 60);
}

/// How it chooses among pools.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Expander {
    Order,
    LeastWaste,
    Price,
}

choices! {
    Expander { "order" => Self::Order, "least_waste" => Self::LeastWaste, "price" => Self::Price }
}

const OWN: &[&str] = &[ClusterRule::KIND];

impl Rule for ClusterRule {
    const KIND: &str = "cluster_autoscaler";

    #[rustfmt::skip]
    const KEYS: &[KeySpec] = &[
        key("interval", Interval, Is("10s"), "The time between scans.").only(OWN),
        key("expander", Expander::KIND, Is("order"), "The pool that it grows first: the first of `pools`, the one that leaves the least unused, or the cheapest for the pending work.").only(OWN),
        key("unneeded_for", Time, Is("10m"), "A node is removed once it has been unneeded this long.").only(OWN),
        key("utilization_threshold", Ratio, Is("50%"), "A node is unneeded if its requests are below this share and fit elsewhere.").only(OWN),
        key("delay_after_add", Time, Is("10m"), "No node is removed this soon after one was added.").only(OWN),
        key("provision_timeout", Interval, Is("15m"), "It gives up on a node that is not ready by then.").only(OWN),
        key("shortage_seen_after", Either(&Time, &OneOf(&["never"])), Is("30s"), "It gives up this soon on a node that the cloud has no capacity for. The default is assumed.").only(OWN),
        key("backoff", Time, Is("5m"), "How long it first leaves a pool alone after giving up on a node.").only(OWN),
    ];

    fn read(table: &Table, known: Known) -> Result<Self> {
        Ok(Self {
            bounds: Bounds::read(table, known)?,
            expander: table.get("expander")?,
            unneeded_for: table.get("unneeded_for")?,
            utilization_threshold: table.get("utilization_threshold")?,
            delay_after_add: table.get("delay_after_add")?,
            provision_timeout: table.get("provision_timeout")?,
            shortage_seen_after: time_or_never(&table.field("shortage_seen_after")?)?,
            backoff: table.get("backoff")?,
        })
    }

    fn pools(&self) -> Vec<SizedPool> {
        self.bounds.sized_pools()
    }
}

fn time_or_never(field: &Field) -> Result<Option<Span>> {
    match field.text()? {
        "never" => Ok(None),
        text => text.parse().map(Some).map_err(|_| field.mistyped()),
    }
}
