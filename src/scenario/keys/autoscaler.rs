//! `[autoscalers.NAME]`

use super::Absent::*;
use super::Kind::*;
use super::kind::*;
use super::*;
use crate::scenario::spec;

pub(super) const AUTOSCALER: Section = Section { groups: &[KEYS], selector: Some("kind") };

const QUEUE: &[&str] = &["queue"];
const FORMULA: &[&str] = &["azure_formula"];
const DEADLINE: &[&str] = &["deadline"];
const CLUSTER: &[&str] = &["cluster_autoscaler"];
const QUEUE_OR_CLUSTER: &[&str] = &["queue", "cluster_autoscaler"];
const PER_POOL: Kind = Either(&NODES, &Map("pool", &NODES));

#[rustfmt::skip]
const KEYS: &[Key] = &[
    key("kind", ScalerKind::KIND, Required, "The rule that it follows."),
    key("lag", Time, Is("0s"), "It sees the world as it was this long ago."),
    key("pools", NAMES, ALL_POOLS, "The pools that it sizes, in order of preference.").only(QUEUE_OR_CLUSTER),
    key("min", PER_POOL, Is("0"), "The fewest nodes of each pool.").only(QUEUE_OR_CLUSTER),
    key("max", PER_POOL, Required, "The most nodes of each pool.").only(QUEUE_OR_CLUSTER),

    key("interval", Interval, Is("1m"), "The time between looks.").only(QUEUE),
    key("spare", PER_POOL, Is("0"), "Nodes on top of those needed.").only(QUEUE),
    key("idle_for", Time, Is("0s"), "It shrinks a pool once the target has stayed lower this long.").only(QUEUE),
    key("counts", Counted::KIND, Is("queued_and_running"), "The tasks that it makes room for.").only(QUEUE),
    key("counts_booting", Flag, Is("true"), "With `false`, nodes that are still booting are ordered again.").only(QUEUE),
    key("removal", spec::Removal::KIND, Is("drain"), "The tasks of a node that is removed finish first, are requeued, or fail outright.").only(QUEUE),

    key("interval", Interval, Is("15m"), "The time between evaluations. Azure allows 5 minutes to 168 hours.").only(FORMULA),
    key("formula", Text, NONE, "An Azure Batch autoscale formula.").only(FORMULA),
    key("file", File, NONE, "Instead of `formula`: a file that holds it.").only(FORMULA),
    key("dedicated", Name, NONE, "The pool that `$TargetDedicatedNodes` sizes.").only(FORMULA),
    key("spot", Name, NONE, "The pool that `$TargetLowPriorityNodes` sizes.").only(FORMULA),

    key("interval", Interval, Is("10m"), "The time between decisions.").only(DEADLINE),
    key("policy", spec::DeadlinePolicy::KIND, Required, "Stays on spot nodes until the deadline forces a switch, or also switches to keep up an even pace.").only(DEADLINE),
    key("workload", Name, Required, "The work to finish in time. It needs a `deadline`, one stage and no trace.").only(DEADLINE),
    key("dedicated", Name, Required, "The pool to fall back on.").only(DEADLINE),
    key("spot", Name, Required, "The pool to use while there is time.").only(DEADLINE),

    key("interval", Interval, Is("10s"), "The time between scans.").only(CLUSTER),
    key("unneeded_for", Time, Is("10m"), "A node is removed once it has been unneeded this long.").only(CLUSTER),
    key("utilization_threshold", Ratio, Is("50%"), "A node is unneeded if its requests are below this share and fit elsewhere.").only(CLUSTER),
    key("delay_after_add", Time, Is("10m"), "No node is removed this soon after one was added.").only(CLUSTER),
    key("provision_timeout", Interval, Is("15m"), "It gives up on a node that is not ready by then.").only(CLUSTER),
    key("backoff", Time, Is("5m"), "How long it first leaves a pool alone after giving up on a node.").only(CLUSTER),
];
