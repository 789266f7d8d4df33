//! The kind `deadline`.

use super::{Known, Rule, SizedPool};
use crate::error::{Error, Result};
use crate::scenario::keys::prelude::*;
use crate::scenario::read::Table;
use crate::scenario::spec::{Arrivals, Destination};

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

choices! {
    DeadlinePolicy { "greedy" => Self::Greedy, "uniform_progress" => Self::UniformProgress }
}

const OWN: &[&str] = &[DeadlineRule::KIND];

impl Rule for DeadlineRule {
    const KIND: &str = "deadline";

    #[rustfmt::skip]
    const KEYS: &[KeySpec] = &[
        key("interval", Interval, Is("10m"), "The time between decisions.").only(OWN),
        key("policy", DeadlinePolicy::KIND, Required, "Stays on spot nodes until the deadline forces a switch, or also switches to keep up an even pace.").only(OWN),
        key("workload", Name, Required, "The work to finish in time. It needs a `deadline`, one stage and no trace.").only(OWN),
        key("dedicated", Name, Required, "The pool to fall back on.").only(OWN),
        key("spot", Name, Required, "The pool to use while there is time.").only(OWN),
    ];

    fn read(table: &Table, known: Known) -> Result<Self> {
        let rule = Self {
            policy: table.get("policy")?,
            workload: known.workloads.required(table, "workload")?,
            spot: known.pools.required(table, "spot")?,
            dedicated: known.pools.required(table, "dedicated")?,
        };
        let workload = &known.scenario.workloads[rule.workload];
        let refuse = |key, why: &str, remedy: &str| {
            Err(table.blame(
                key,
                Error::new(format!("the workload `{}` {why}", workload.name)).help(remedy),
            ))
        };
        if workload.deadline.is_none() {
            return refuse("workload", "has no deadline", "give it a `deadline`");
        }
        if workload.stages.len() > 1 || matches!(workload.arrivals, Arrivals::Trace(_)) {
            return refuse(
                "workload",
                "has several stages or a trace",
                "describe its work as one `duration`",
            );
        }
        let stage = &workload.stages[0];
        for (key, pool) in [("spot", rule.spot), ("dedicated", rule.dedicated)] {
            let is_allowed = matches!(&stage.destination, Destination::Pools(allowed) if allowed.contains(&pool));
            let pool = &known.scenario.pools[pool];
            if !is_allowed || !pool.holds(stage.largest_request()) {
                let remedy =
                    "list both pools in the workload's `pools`, with nodes that hold its tasks";
                return refuse(key, &format!("cannot run on the pool `{}`", pool.name), remedy);
            }
        }
        Ok(rule)
    }

    fn pools(&self) -> Vec<SizedPool> {
        vec![
            SizedPool { pool: self.dedicated, key: "dedicated", max: None },
            SizedPool { pool: self.spot, key: "spot", max: None },
        ]
    }
}
