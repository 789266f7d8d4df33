//! What a scenario's keys say of its pools, its controllers and its work.

use super::document::Document;
use crate::units::Hazard;

/// The kinds of autoscaler that choose among instance types.
const PROVISIONERS: [&str; 3] = ["karpenter", "aws_batch", "per_task"];

impl Document {
    pub(super) fn has_catalog(&self, pool: &str) -> bool {
        self.has(&format!("pools.{pool}.catalog"))
    }

    pub(super) fn is_spot(&self, pool: &str) -> bool {
        if self.has_catalog(pool) {
            let purchase = self.list(&format!("pools.{pool}.purchase"));
            return purchase.is_empty() || purchase.iter().any(|option| option == "spot");
        }
        ["rate", "lifetime", "max_lifetime", "trace"]
            .iter()
            .any(|key| self.has(&format!("pools.{pool}.preemption.{key}")))
    }

    pub(super) fn spot_pools(&self) -> Vec<String> {
        self.names("pools").into_iter().filter(|pool| self.is_spot(pool)).collect()
    }

    /// Losses an hour at the highest `rate` of a spot pool, if one has a rate above 0.
    pub(super) fn preemption_hazard(&self) -> Option<f64> {
        let rate = |pool: &String| {
            self.text(&format!("pools.{pool}.preemption.rate"))?.parse::<Hazard>().ok()
        };
        let lives = self.spot_pools().iter().filter_map(rate).filter_map(Hazard::mean_life).min();
        lives.map(|life| life.hours().recip())
    }

    /// The tables of the autoscalers of these kinds.
    pub(super) fn autoscalers(&self, kinds: &[&str]) -> Vec<String> {
        let is_meant = |table: &String| {
            self.text(&format!("{table}.kind")).is_some_and(|kind| kinds.contains(&kind))
        };
        self.paths("autoscalers").into_iter().filter(is_meant).collect()
    }

    pub(super) fn provisioners(&self) -> Vec<String> {
        self.autoscalers(&PROVISIONERS)
    }

    /// The table and the kind of the autoscaler that sizes `pool`.
    pub(super) fn scaler_of(&self, pool: &str) -> Option<(String, &str)> {
        self.paths("autoscalers").into_iter().find_map(|table| {
            let mut pools = ["pools", "spot", "dedicated"]
                .map(|key| self.list(&format!("{table}.{key}")))
                .concat();
            if pools.is_empty() {
                pools = self.names("pools");
            }
            let kind = self.text(&format!("{table}.kind"))?;
            pools.iter().any(|name| name == pool).then_some((table, kind))
        })
    }

    pub(super) fn is_provisioned(&self, pool: &str) -> bool {
        self.scaler_of(pool).is_some_and(|(_, kind)| PROVISIONERS.contains(&kind))
    }

    /// A workload's table, and those of its stages and rules, each of which may say where tasks
    /// run.
    pub(super) fn task_tables(&self, workload: &str) -> Vec<String> {
        let parts = ["stages", "rules"].map(|kind| self.paths(&format!("{workload}.{kind}")));
        [vec![workload.to_owned()], parts.concat()].concat()
    }

    pub(super) fn is_on_runners(&self, workload: &str) -> bool {
        self.task_tables(workload).iter().any(|table| self.has(&format!("{table}.runners")))
    }

    /// The tables of the workloads whose tasks go straight to nodes.
    pub(super) fn workloads_on_nodes(&self) -> Vec<String> {
        self.paths("workloads")
            .into_iter()
            .filter(|workload| !self.is_on_runners(workload))
            .collect()
    }

    /// The tables of a workload's rules that pick rows by their label.
    pub(super) fn label_rules(&self, workload: &str) -> Vec<String> {
        let rules = self.paths(&format!("{workload}.rules"));
        rules.into_iter().filter(|rule| self.has(&format!("{rule}.label"))).collect()
    }

    /// Whether a task of this workload that is lost for `cause` goes back to the queue without
    /// using a retry.
    pub(super) fn requeues(&self, workload: &str, cause: &str) -> bool {
        let key = format!("{workload}.failure.free");
        match self.has(&key) {
            true => self.list(&key).iter().any(|free| free == cause),
            false => cause == "preempted" && !self.is_on_runners(workload),
        }
    }
}

/// The last part of a dotted path.
pub(super) fn name_of(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or(path)
}
