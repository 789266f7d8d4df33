//! Moving to spot, and keeping some work off it.

use super::tasks::retry_after_preemption;
use crate::advise::baseline::Baseline;
use crate::advise::document::Document;
use crate::advise::market::literal;

pub(super) fn buy_spot(document: &mut Document, today: &Baseline) -> Option<()> {
    let market = today.market.as_ref()?;
    document.spot_pools().is_empty().then_some(())?;
    let pools = today.movable_pools(document);
    pools.first()?;
    for pool in pools {
        today.move_to_catalog(document, &pool)?;
        for (key, value, _) in market.missing_preemption(document, &pool) {
            document.set(&key, value);
        }
        let mut purchase = vec!["spot"];
        match document.scaler_of(&pool) {
            Some((_, "karpenter")) => purchase.push("on_demand"),
            Some((table, "aws_batch")) => {
                document.set(&format!("{table}.strategy"), "price_capacity")
            }
            _ => {}
        }
        document.set(&format!("pools.{pool}.purchase"), purchase);
    }
    retry_after_preemption(document, today);
    Some(())
}

/// A pool that is never preempted, beside one that is. A provisioner gets one if it has none.
pub(super) fn on_demand_pool(document: &mut Document) -> Option<String> {
    let spot = document.spot_pools().into_iter().next()?;
    document.workloads_on_nodes().first()?;
    let pools = document.names("pools");
    if let Some(pool) = pools.iter().find(|pool| !document.is_spot(pool)) {
        return Some(pool.clone());
    }
    let (scaler, _) = document.scaler_of(&spot).filter(|_| document.is_provisioned(&spot))?;
    let name = document.unused_name("pools", "on_demand");
    for table in [document.workloads_on_nodes(), document.paths("runners")].concat() {
        if !document.has(&format!("{table}.pools")) {
            document.set(&format!("{table}.pools"), pools.clone());
        }
    }
    let served = document.list(&format!("{scaler}.pools"));
    if !served.is_empty() {
        document.set(&format!("{scaler}.pools"), [served, vec![name.clone()]].concat());
    }
    if let Some(cap) = document.get(&format!("{scaler}.max_slots.{spot}")).cloned() {
        document.set(&format!("{scaler}.max_slots.{name}"), cap);
    }
    document.set(&format!("pools.{name}"), document.get(&format!("pools.{spot}"))?.clone());
    document.set(&format!("pools.{name}.purchase"), vec!["on_demand"]);
    for key in ["preemption", "spot_discount", "nodes", "price"] {
        document.remove(&format!("pools.{name}.{key}"));
    }
    Some(name)
}

pub(super) fn keep_on_demand(
    document: &mut Document,
    today: &Baseline,
    count: usize,
) -> Option<()> {
    let pool = on_demand_pool(document)?;
    let mut has_stages = false;
    for (workload, stages) in today.longest_stages(count) {
        if document.is_on_runners(&workload) {
            continue;
        }
        has_stages = true;
        if document.has(&format!("{workload}.trace")) {
            let rule = document.unused_name(&format!("{workload}.rules"), "on_demand");
            let globs: Vec<String> = stages.iter().map(|stage| literal(stage)).collect();
            document.set(&format!("{workload}.rules.{rule}.stage"), globs);
            document.set(&format!("{workload}.rules.{rule}.pools"), vec![pool.as_str()]);
        } else {
            for stage in stages {
                document.set(&format!("{workload}.stages.{stage}.pools"), vec![pool.as_str()]);
            }
        }
    }
    has_stages.then_some(())
}
