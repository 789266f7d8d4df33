//! AWS Batch's compute environments and job queues, as the input of the commands that create them.

use indexmap::IndexSet;
use serde_json::json;

use super::draft::ASSUMED_CPUS;
use crate::platforms::apply::{
    File, KEEP_OWN_TYPES, Types, note_of_shared_cap, whole_slots, yaml, zones,
};
use crate::scenario::Scenario;
use crate::scenario::spec::{AwsBatchRule, Pool, Purchase, SlotCount, Strategy};
use crate::units::Span;

/// The least `minScaleDownDelayMinutes`.
const LEAST_DELAY: Span = Span::from_secs(20 * 60);
/// About how long Batch keeps an idle instance by itself.
const OWN_DELAY: Span = Span::from_secs(2 * 60);

pub(in crate::platforms) fn files(
    scenario: &Scenario,
    name: &str,
    rule: &AwsBatchRule,
) -> Vec<File> {
    let pools = rule.provisioner.pools.iter().map(|pool| &scenario.pools[*pool]);
    let count = pools.clone().map(|pool| pool.purchases().len()).sum();
    let mut files = Vec::new();
    for (place, pool) in pools.enumerate() {
        for (index, purchase) in pool.purchases().iter().enumerate() {
            let mut environment =
                Environment { pool, purchase: *purchase, rule, place, notes: Vec::new() };
            environment.notes.extend(note_of_shared_cap(&rule.provisioner, count));
            files.push(environment.file(index == 0));
        }
    }
    files.extend(
        queues(scenario, rule)
            .iter()
            .map(|pools| queue(scenario, &queue_name(scenario, name, rule, pools), pools)),
    );
    files
}

/// An environment is either spot or on demand, so a pool that may buy both has two.
struct Environment<'a> {
    pool: &'a Pool,
    purchase: Purchase,
    rule: &'a AwsBatchRule,
    /// Of the pool, among the rule's.
    place: usize,
    notes: Vec<String>,
}

impl Environment<'_> {
    fn file(mut self, is_first_of_pool: bool) -> File {
        let name = environment_name(self.pool, self.purchase);
        let types = Types::of(self.pool);
        let keeps_least = is_first_of_pool
            && (self.place == 0 || matches!(self.rule.min_slots, SlotCount::Each(_)));
        let mut resources = json!({
            "type": if self.purchase == Purchase::Spot { "SPOT" } else { "EC2" },
            "allocationStrategy": self.strategy(),
            "minvCpus": whole_slots(&self.rule.min_slots, self.place).filter(|_| keeps_least).unwrap_or(0),
            "maxvCpus": self.most_cpus(),
            "instanceTypes": Vec::from_iter(types.whole_families.iter().chain(&types.others)),
        });
        self.notes.push(KEEP_OWN_TYPES.to_owned());
        if self.purchase == Purchase::Spot && self.strategy() == "BEST_FIT" {
            self.notes.push("Spot under BEST_FIT also needs a spotIamFleetRole.".to_owned());
        }
        let idle_for = self.rule.idle_for;
        if idle_for >= LEAST_DELAY {
            resources["scalingPolicy"] =
                json!({"minScaleDownDelayMinutes": (idle_for.secs() / 60.0).ceil() as u64});
        } else if idle_for != OWN_DELAY {
            self.notes.push(format!(
                "The scenario keeps idle nodes for {idle_for}. Batch takes no delay under 20m."
            ));
        }
        let subnets = zones(self.pool)
            .map_or("every zone".to_owned(), |zones| Vec::from_iter(zones).join(", "));
        self.notes.insert(
            0,
            format!("Add your instanceRole, securityGroupIds, and subnets in {subnets}."),
        );
        self.notes.insert(
            1,
            "Then give this to `aws batch create-compute-environment --cli-input-yaml`.".to_owned(),
        );
        let document = json!({"computeEnvironmentName": name, "type": "MANAGED", "computeResources": resources});
        (format!("{name}-environment.yaml"), yaml(&self.notes, &document))
    }

    /// The strategies for spot are refused on demand, where the scenario takes the cheapest type
    /// that it can get.
    fn strategy(&self) -> &'static str {
        match (self.rule.provisioner.strategy, self.purchase) {
            (Strategy::Capacity, Purchase::Spot) => "SPOT_CAPACITY_OPTIMIZED",
            (Strategy::PriceCapacity, Purchase::Spot) => "SPOT_PRICE_CAPACITY_OPTIMIZED",
            (Strategy::BestFit, _) => "BEST_FIT",
            _ => "BEST_FIT_PROGRESSIVE",
        }
    }

    fn most_cpus(&mut self) -> u64 {
        whole_slots(&self.rule.provisioner.max_slots, self.place).unwrap_or_else(|| {
            self.notes.push(
                "The scenario has no cap, but Batch needs one: set maxvCpus to your quota."
                    .to_owned(),
            );
            ASSUMED_CPUS.into()
        })
    }
}

fn environment_name(pool: &Pool, purchase: Purchase) -> String {
    if pool.purchases().len() == 1 {
        pool.name.clone()
    } else {
        format!("{}-{}", pool.name, purchase.name())
    }
}

/// The pools of each queue: one for each list of the rule's pools that tasks may use.
fn queues(scenario: &Scenario, rule: &AwsBatchRule) -> IndexSet<Vec<usize>> {
    let stages = scenario.workloads.iter().flat_map(|workload| &workload.stages);
    let fallbacks =
        stages.clone().filter_map(|stage| Some(&stage.failure.fallback.as_ref()?.pools[..]));
    let lists = stages.map(|stage| stage.destination.pools()).chain(fallbacks);
    lists.map(|pools| own_pools(rule, pools)).filter(|pools| !pools.is_empty()).collect()
}

/// Those of `pools` that are the rule's, in its order.
fn own_pools(rule: &AwsBatchRule, pools: &[usize]) -> Vec<usize> {
    rule.provisioner.pools.iter().copied().filter(|pool| pools.contains(pool)).collect()
}

/// Of the queue for tasks that may use `pools`.
/// The one that has all of an autoscaler's pools takes its `name`.
pub(in crate::platforms) fn queue_name(
    scenario: &Scenario,
    name: &str,
    rule: &AwsBatchRule,
    pools: &[usize],
) -> String {
    let pools = own_pools(rule, pools);
    let names = pools.iter().map(|pool| scenario.pools[*pool].name.as_str());
    let is_whole = pools == rule.provisioner.pools;
    Vec::from_iter([name].into_iter().chain(names.filter(|_| !is_whole))).join("-")
}

fn queue(scenario: &Scenario, name: &str, pools: &[usize]) -> File {
    let pools = pools.iter().map(|pool| &scenario.pools[*pool]);
    let environments =
        pools.flat_map(|pool| pool.purchases().iter().map(|it| environment_name(pool, *it)));
    let order = Vec::from_iter(
        (1..)
            .zip(environments)
            .map(|(order, it)| json!({"order": order, "computeEnvironment": it})),
    );
    let mut notes = vec!["Give this to `aws batch create-job-queue --cli-input-yaml`.".to_owned()];
    if order.len() > 1 {
        notes.push(
            "Batch moves on to the next environment at maxvCpus; a shortage of spot alone may not move it.".to_owned(),
        );
    }
    let document = json!({"jobQueueName": name, "priority": 1, "computeEnvironmentOrder": order});
    (format!("{name}-queue.yaml"), yaml(&notes, &document))
}
