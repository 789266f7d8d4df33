//! Changes to what starts the nodes, to their types and to how many there may be.

use super::runners::add_scale_sets;
use super::sizes;
use crate::advise::baseline::{Baseline, Platform};
use crate::advise::document::Document;
use crate::advise::history::mean_slots;
use crate::advise::market::literal;

pub(super) fn provision(document: &mut Document, today: &Baseline) -> Option<()> {
    let (kind, reserved) = match today.platform {
        Platform::Kubernetes => ("karpenter", Some("eks")),
        Platform::AwsBatch => ("aws_batch", Some("ecs")),
        Platform::GoogleBatch => ("per_task", None),
        Platform::AzureBatch => return None,
    };
    (document.provisioners().is_empty() && document.autoscalers(&["deadline"]).is_empty())
        .then_some(())?;
    if today.is_ci && !document.has("runners") {
        add_scale_sets(document, today);
    }
    let mut pools = today.pool_names();
    pools.sort_by_key(|pool| !document.is_spot(pool));
    for pool in &pools {
        today.move_to_catalog(document, pool)?;
        document.remove(&format!("pools.{pool}.nodes"));
        document.remove(&format!("pools.{pool}.cold_start"));
        // What the user reserves is a fact. What pricing did only fits the type that it chose.
        let key = format!("pools.{pool}.reserved");
        if today.is_price_assumed || !today.document.has(&key) {
            document.remove(&key);
            reserved.into_iter().for_each(|rule| document.set(&key, rule));
        }
    }
    for table in document.paths("autoscalers") {
        document.remove(&table);
    }
    let key = |name: &str| format!("autoscalers.{kind}.{name}");
    document.set(&key("kind"), kind);
    document.set(&key("pools"), pools);
    match kind {
        "per_task" => document
            .set(&key("max"), (today.peak_slots / mean_slots(&today.scenario)).ceil() as u32),
        _ => document.set(&key("max_slots"), today.peak_slots.ceil() as u32),
    }
    if kind == "karpenter" {
        document.set(&key("consolidation"), "when_empty");
    }
    Some(())
}

pub(super) fn choose_families(
    document: &mut Document,
    today: &Baseline,
    families: &[String],
    largest: Option<u32>,
) -> Option<()> {
    let allowed = today
        .market
        .as_ref()?
        .types_of(families)
        .filter(|it| largest.is_none_or(|most| it.cpus() <= most));
    let types: Vec<String> = allowed.map(|priced| literal(&priced.kind.name)).collect();
    (!types.is_empty()).then_some(())?;
    for pool in document.names("pools") {
        if document.is_provisioned(&pool) && today.may_change_types(&pool) {
            document.set(&format!("pools.{pool}.types"), types.clone());
        }
    }
    Some(())
}

/// A fixed pool keeps about its CPUs.
pub(super) fn choose_type(document: &mut Document, today: &Baseline, name: &str) -> Option<()> {
    let market = today.market.as_ref()?;
    let cpus = f64::from(market.find(name)?.cpus());
    for pool in today.movable_pools(document) {
        (!document.is_provisioned(&pool) && today.may_change_types(&pool)).then_some(())?;
        today.move_to_catalog(document, &pool)?;
        let key = |name: &str| format!("pools.{pool}.{name}");
        let before = f64::from(market.find(document.list(&key("types")).first()?)?.cpus());
        document.set(&key("types"), vec![literal(name)]);
        if let Some(nodes) = document.number(&key("nodes")) {
            document.set(&key("nodes"), (nodes * before / cpus).ceil() as u32);
        }
    }
    Some(())
}

pub(super) fn scale_by_formula(
    document: &mut Document,
    today: &Baseline,
    percent: u32,
) -> Option<()> {
    let pools = document.names("pools");
    let spot = document.spot_pools();
    let is_one_azure_pool = spot.len() <= 1 && pools.len() - spot.len() <= 1;
    (today.platform == Platform::AzureBatch && is_one_azure_pool).then_some(())?;
    let (half, target, pool) = match spot.first() {
        Some(pool) => ("spot", "$TargetLowPriorityNodes", pool),
        None => ("dedicated", "$TargetDedicatedNodes", pools.first()?),
    };
    let slots = today.node_slots(document, pool)?;
    let most = formula_cap(today, percent, slots);
    let tasks = (slots / mean_slots(&today.scenario)).floor().max(1.0);
    // Azure counts a preempted node towards the target.
    let lost = if half == "spot" { " + max(0, $PreemptedNodeCount.GetSample(1))" } else { "" };
    let formula = format!(
        "tasks = max($PendingTasks.GetSample(1));\n\
         {target} = min(ceil(tasks / {tasks}){lost}, {most});\n\
         $NodeDeallocationOption = taskcompletion;\n"
    );
    let lag = document
        .autoscalers(&["azure_formula"])
        .into_iter()
        .find_map(|table| document.text(&format!("{table}.lag")).map(str::to_owned));
    for table in document.paths("autoscalers") {
        document.remove(&table);
    }
    // Azure's samples come about a minute late.
    document.set("autoscalers.batch.lag", lag.unwrap_or("1m".to_owned()));
    for other in pools.iter().filter(|other| *other != pool) {
        document.remove(&format!("pools.{other}.nodes"));
    }
    document.remove(&format!("pools.{pool}.nodes"));
    let keys = [("kind", "azure_formula"), (half, pool), ("interval", "5m"), ("formula", &formula)];
    keys.into_iter()
        .for_each(|(key, value)| document.set(&format!("autoscalers.batch.{key}"), value));
    Some(())
}

/// The most nodes of so many `slots` that a formula asks for.
pub(in crate::advise) fn formula_cap(today: &Baseline, percent: u32, slots: f64) -> u64 {
    (today.peak_slots * f64::from(percent) / 100.0 / slots).ceil() as u64
}

/// A provisioner with no cap gets one, counted from today's peak.
pub(super) fn resize(document: &mut Document, today: &Baseline, percent: u32) {
    for table in document.autoscalers(&["karpenter", "aws_batch"]) {
        if !document.has(&format!("{table}.max_slots")) {
            document.set(&format!("{table}.max_slots"), today.peak_slots);
        }
    }
    // How many hosted runners a plan allows is a fact.
    let of_kept = today.kept_pools.iter().filter(|pool| document.is_provisioned(pool));
    let facts: Vec<String> =
        of_kept.filter_map(|pool| Some(format!("{}.max", document.scaler_of(pool)?.0))).collect();
    for key in sizes(document).into_iter().filter(|key| !facts.contains(key)) {
        let size = document.number(&key).unwrap_or(1.0) * f64::from(percent) / 100.0;
        document.set(&key, size.round().max(1.0) as u32);
    }
}
