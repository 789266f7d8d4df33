//! A NodePool for each of Karpenter's pools.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::draft::{ARCH, FAMILY, PURCHASE, TYPE, ZONES};
use crate::platforms::apply::{
    File, KEEP_OWN_TYPES, Types, kubernetes_name, note_of_shared_cap, whole_slots, yaml, zones,
};
use crate::scenario::Scenario;
use crate::scenario::spec::{
    Consolidation, DisruptionBudget, KarpenterRule, Pool, Purchase, Strategy,
};
use crate::units::Span;

pub(in crate::platforms) fn node_pools(
    scenario: &Scenario,
    name: &str,
    rule: &KarpenterRule,
) -> File {
    let pools = &rule.provisioner.pools;
    let documents = pools.iter().enumerate().map(|(place, pool)| {
        let pool = &scenario.pools[*pool];
        let mut spec = json!({
            "template": {"spec": {
                "requirements": requirements(pool),
                "expireAfter": rule.expire_after.map_or("Never".to_owned(), go_duration),
            }},
            "disruption": disruption(rule),
        });
        if is_on_aws(pool) {
            spec["template"]["spec"]["nodeClassRef"] =
                json!({"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"});
        }
        if let Some(cpus) = whole_slots(&rule.provisioner.max_slots, place) {
            spec["limits"] = json!({"cpu": cpus});
        }
        if pools.len() > 1 {
            spec["weight"] = json!((pools.len() - place).min(100));
        }
        let metadata = json!({"name": kubernetes_name(&pool.name)});
        let node_pool =
            json!({"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": metadata, "spec": spec});
        yaml(&if place == 0 { notes(rule) } else { Vec::new() }, &node_pool)
    });
    (format!("{name}-nodepools.yaml"), Vec::from_iter(documents).join("---\n"))
}

fn notes(rule: &KarpenterRule) -> Vec<String> {
    let mut notes = vec![
        "Name your own node class in nodeClassRef, and keep your taints and labels.".to_owned(),
        KEEP_OWN_TYPES.to_owned(),
    ];
    notes.extend(note_of_shared_cap(&rule.provisioner, rule.provisioner.pools.len()));
    if rule.spot_to_spot {
        notes.push("Turn on the controller's feature gate SpotToSpotConsolidation.".to_owned());
    }
    if rule.provisioner.strategy != Strategy::PriceCapacity {
        notes.push(
            "Karpenter cannot be given the scenario's `strategy`: it weighs price and capacity."
                .to_owned(),
        );
    }
    notes
}

/// Only AWS's names of types have a dot, and only its provider has a label for their families.
fn is_on_aws(pool: &Pool) -> bool {
    pool.offerings[0].instance_type.contains('.') || pool.catalog.is_none()
}

fn requirements(pool: &Pool) -> Vec<Value> {
    let Some(choice) = &pool.catalog else { return Vec::new() };
    let one_of = |key: &str, values: Value| json!({"key": key, "operator": "In", "values": values});
    let types = Types::of(pool);
    let chosen =
        choice.catalog().types().filter(|listed| types.all.contains(&listed.name.as_str()));
    let arches = BTreeSet::from_iter(chosen.map(|listed| listed.arch.name()));
    let purchases =
        pool.purchases().iter().map(|it| if *it == Purchase::Spot { "spot" } else { "on-demand" });
    let mut requirements = vec![
        one_of(PURCHASE, purchases.collect()),
        one_of(ARCH, json!(arches)),
        if types.others.is_empty() && is_on_aws(pool) {
            one_of(FAMILY, json!(types.whole_families))
        } else {
            one_of(TYPE, json!(types.all))
        },
    ];
    requirements.extend(zones(pool).map(|zones| one_of(ZONES[0], json!(zones))));
    requirements
}

fn disruption(rule: &KarpenterRule) -> Value {
    let policy = match rule.consolidation {
        Consolidation::WhenUnderutilized => "WhenEmptyOrUnderutilized",
        Consolidation::WhenEmpty => "WhenEmpty",
        Consolidation::Never => return json!({"consolidateAfter": "Never"}),
    };
    let nodes = match rule.budget {
        DisruptionBudget::Nodes(nodes) => nodes.to_string(),
        DisruptionBudget::Share(share) => format!("{}%", (share.0 * 100.0).round()),
    };
    let after = go_duration(rule.consolidate_after);
    json!({"consolidationPolicy": policy, "consolidateAfter": after, "budgets": [{"nodes": nodes}]})
}

/// Karpenter knows no days, and no parts of a second.
fn go_duration(span: Span) -> String {
    match span.secs().ceil() as u64 {
        0 => "0s".to_owned(),
        seconds if seconds % 3_600 == 0 => format!("{}h", seconds / 3_600),
        seconds if seconds % 60 == 0 => format!("{}m", seconds / 60),
        seconds => format!("{seconds}s"),
    }
}
