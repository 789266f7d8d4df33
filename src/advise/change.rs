//! What a team can change, and the keys that each change sets.

use std::ops::RangeInclusive;

use toml::Value;

use super::baseline::{Baseline, Platform};
use super::document::{Document, number};
use super::history::{mean_slots, task_lengths};
use super::layout::name_of;
use super::market::{ASSUMED_HAZARD, literal};

/// Changes apply in this order, so that each finds the tables that it builds on.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Change {
    /// Hands the pools to their platform's provisioner, and CI jobs to scale sets.
    Provision,
    /// Puts scale sets in the place of older runner controllers.
    ScaleSets,
    /// For a provisioner to choose from, with the most CPUs of a node.
    Families {
        families: Vec<String>,
        largest: Option<u32>,
    },
    /// For pools that have one type.
    Type(String),
    Spot,
    OnDemand,
    /// Sizes an Azure Batch pool by its pending tasks, up to a percentage of today's slots.
    Formula {
        percent: u32,
    },
    /// Every cap and every fixed pool, as a percentage of what it was.
    Size {
        percent: u32,
    },
    Count {
        key: String,
        count: u32,
    },
    Strategy(&'static str),
    IdleFor(&'static str),
    /// Whether consolidation may evict running tasks.
    Eviction(bool),
    Rightsize {
        memory: Option<&'static str>,
        slots: Option<&'static str>,
        headroom: u32,
    },
    Retries(u32),
    Fallback {
        after_attempts: u32,
    },
    /// Keeps this many of each workload's stages, those with the longest tasks, off spot.
    OnDemandStages(usize),
    /// With no `hours`, all week.
    Warm {
        fleet: String,
        count: u32,
        hours: Option<String>,
    },
}

impl Change {
    /// Whether the two are values of one choice.
    pub(super) fn rivals(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Count { key: own, .. }, Self::Count { key: other, .. })
            | (Self::Warm { fleet: own, .. }, Self::Warm { fleet: other, .. }) => own == other,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }

    /// Whether it makes nodes come and go with the work.
    pub(super) fn is_elastic(&self) -> bool {
        matches!(self, Self::Provision | Self::Formula { .. })
    }

    /// None if the scenario lacks what this would change.
    pub(super) fn apply(&self, document: &mut Document, today: &Baseline) -> Option<()> {
        match self {
            Self::Provision => provision(document, today)?,
            Self::ScaleSets => use_scale_sets(document),
            Self::Families { families, largest } => choose_families(document, today, families, *largest)?,
            Self::Type(name) => choose_type(document, today, name)?,
            Self::Spot => buy_spot(document, today)?,
            Self::OnDemand => {
                let pools = document.spot_pools().into_iter().filter(|pool| document.has_catalog(pool));
                for pool in pools.collect::<Vec<_>>() {
                    let is_free = document
                        .scaler_of(&pool)
                        .is_none_or(|(_, kind)| !["azure_formula", "deadline"].contains(&kind));
                    is_free.then_some(())?;
                    document.set(&format!("pools.{pool}.purchase"), vec!["on_demand"]);
                    document.remove(&format!("pools.{pool}.spot_discount"));
                }
            }
            Self::Formula { percent } => scale_by_formula(document, today, *percent)?,
            Self::Size { percent } => resize(document, today, *percent),
            Self::Count { key, count } => {
                counts(document).contains(key).then_some(())?;
                document.set(key, *count);
            }
            Self::Strategy(name) => {
                for table in document.provisioners() {
                    strategies(document, &table).contains(name).then_some(())?;
                    document.set(&format!("{table}.strategy"), *name);
                }
            }
            Self::IdleFor(time) => idle_keys(document).iter().for_each(|key| document.set(key, *time)),
            Self::Eviction(is_allowed) => allow_eviction(document, *is_allowed)?,
            Self::Rightsize { memory, slots, headroom } => rightsize(document, today, *memory, *slots, *headroom),
            Self::Retries(count) => document.paths("workloads").iter().for_each(|it| retry(document, it, *count)),
            Self::Fallback { after_attempts } => {
                let pool = on_demand_pool(document)?;
                for workload in document.workloads_on_nodes() {
                    document.set(&format!("{workload}.failure.fallback.after_attempts"), *after_attempts);
                    document.set(&format!("{workload}.failure.fallback.pools"), vec![pool.as_str()]);
                }
            }
            Self::OnDemandStages(count) => keep_on_demand(document, today, *count)?,
            Self::Warm { fleet, count, hours } => keep_warm(document, fleet, *count, hours.as_deref())?,
        }
        Some(())
    }
}

/// The keys that count nodes or runners, and can be changed one by one.
pub(super) fn counts(document: &Document) -> Vec<String> {
    let fixed = document.names("pools").into_iter().filter(|pool| document.scaler_of(pool).is_none());
    let mut keys: Vec<String> = fixed.map(|pool| format!("pools.{pool}.nodes")).collect();
    for (kinds, name) in
        [(&["queue", "cluster_autoscaler"][..], "min"), (&["queue"], "spare"), (&["aws_batch"], "min_slots")]
    {
        keys.extend(document.autoscalers(kinds).iter().map(|table| format!("{table}.{name}")));
    }
    keys.retain(|key| !document.get(key).is_some_and(Value::is_table));
    keys
}

/// The keys that bound how much runs at once.
pub(super) fn sizes(document: &Document) -> Vec<String> {
    let mut keys = counts(document);
    keys.retain(|key| key.ends_with(".nodes"));
    for table in [document.paths("autoscalers"), document.paths("runners")].concat() {
        for key in ["max", "max_slots"].map(|name| format!("{table}.{name}")) {
            keys.extend(document.paths(&key).into_iter().chain([key]));
        }
    }
    keys.retain(|key| document.number(key).is_some_and(|size| size > 0.0));
    keys
}

/// The keys that say how long a node stays when it has no work.
pub(super) fn idle_keys(document: &Document) -> Vec<String> {
    let kinds = [("karpenter", "consolidate_after"), ("queue", "idle_for"), ("cluster_autoscaler", "unneeded_for")];
    let keys = |(kind, name): (&str, &'static str)| {
        document.autoscalers(&[kind]).into_iter().map(move |it| format!("{it}.{name}"))
    };
    kinds.into_iter().flat_map(keys).collect()
}

/// The strategies that the real service lets a user choose for this provisioner.
pub(super) fn strategies(document: &Document, table: &str) -> &'static [&'static str] {
    match document.text(&format!("{table}.kind")) {
        Some("aws_batch") if document.spot_pools().is_empty() => &["best_fit", "best_fit_progressive"],
        Some("aws_batch") => &["price_capacity", "capacity", "best_fit", "best_fit_progressive"],
        _ => &[],
    }
}

fn provision(document: &mut Document, today: &Baseline) -> Option<()> {
    let (kind, reserved) = match today.platform {
        Platform::Kubernetes => ("karpenter", Some("eks")),
        Platform::AwsBatch => ("aws_batch", Some("ecs")),
        Platform::GoogleBatch => ("per_task", None),
        Platform::AzureBatch => return None,
    };
    (document.provisioners().is_empty() && document.autoscalers(&["deadline"]).is_empty()).then_some(())?;
    if today.is_ci && !document.has("runners") {
        add_scale_sets(document, today);
    }
    let mut pools = today.pool_names();
    pools.sort_by_key(|pool| !document.is_spot(pool));
    for pool in &pools {
        today.move_to_catalog(document, pool)?;
        document.remove(&format!("pools.{pool}.nodes"));
        document.remove(&format!("pools.{pool}.cold_start"));
        document.remove(&format!("pools.{pool}.reserved"));
        if let Some(rule) = reserved {
            document.set(&format!("pools.{pool}.reserved"), rule);
        }
    }
    for table in document.paths("autoscalers") {
        document.remove(&table);
    }
    let key = |name: &str| format!("autoscalers.{kind}.{name}");
    document.set(&key("kind"), kind);
    document.set(&key("pools"), pools);
    match kind {
        "per_task" => document.set(&key("max"), (today.peak_slots / mean_slots(&today.scenario)).ceil() as u32),
        _ => document.set(&key("max_slots"), today.peak_slots.ceil() as u32),
    }
    if kind == "karpenter" {
        document.set(&key("consolidation"), "when_empty");
    }
    Some(())
}

/// A scale set for each label, on the nodes that its jobs have today, and of as many runners as those hold.
fn add_scale_sets(document: &mut Document, today: &Baseline) {
    for workload in document.paths("workloads") {
        let rules = document.label_rules(&workload);
        let tables = if rules.is_empty() { vec![workload.clone()] } else { rules };
        let mut first = None;
        for table in &tables {
            let pools = [table, &workload].map(|it| document.list(&format!("{it}.pools")));
            let pools = pools.into_iter().find(|pools| !pools.is_empty()).unwrap_or_else(|| today.pool_names());
            let pod = today.largest_request(document, &workload);
            let name = document.unused_name("runners", name_of(table));
            let key = |key: &str| format!("runners.{name}.{key}");
            document.set(&key("controller"), "scale-set");
            document.set(&key("max"), (today.slots_of(&pools) / pod.slots.as_f64()).max(1.0) as u32);
            document.set(&key("pools"), pools);
            document.set(&key("slots"), pod.slots.as_f64());
            if pod.memory.0 > 0 {
                document.set(&key("memory"), pod.memory.to_string());
            }
            document.remove(&format!("{table}.pools"));
            document.set(&format!("{table}.runners"), name.as_str());
            first.get_or_insert(name);
        }
        document.remove(&format!("{workload}.pools"));
        document.set(&format!("{workload}.runners"), first.expect("there is a table"));
    }
}

fn use_scale_sets(document: &mut Document) {
    /// What the two kinds of controller share.
    const KEPT: [&str; 12] = [
        "pools",
        "slots",
        "memory",
        "min",
        "max",
        "api",
        "boot",
        "register",
        "stop_delay",
        "lag",
        "offline_chance",
        "evictable",
    ];
    for fleet in document.paths("runners") {
        if document.text(&format!("{fleet}.controller")) != Some("scale-set") {
            let others = document.paths(&fleet).into_iter().filter(|key| !KEPT.contains(&name_of(key)));
            others.for_each(|key| document.remove(&key));
            document.set(&format!("{fleet}.controller"), "scale-set");
        }
    }
}

fn choose_families(document: &mut Document, today: &Baseline, families: &[String], largest: Option<u32>) -> Option<()> {
    let allowed = today.market.as_ref()?.types_of(families).filter(|it| largest.is_none_or(|most| it.cpus() <= most));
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
fn choose_type(document: &mut Document, today: &Baseline, name: &str) -> Option<()> {
    let market = today.market.as_ref()?;
    let cpus = f64::from(market.find(name)?.cpus());
    for pool in document.names("pools") {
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

fn buy_spot(document: &mut Document, today: &Baseline) -> Option<()> {
    let market = today.market.as_ref()?;
    document.spot_pools().is_empty().then_some(())?;
    for pool in document.names("pools") {
        today.move_to_catalog(document, &pool)?;
        for (key, value, _) in market.missing_preemption(document, &pool) {
            document.set(&key, value);
        }
        let mut purchase = vec!["spot"];
        match document.scaler_of(&pool) {
            Some((_, "karpenter")) => purchase.push("on_demand"),
            Some((table, "aws_batch")) => document.set(&format!("{table}.strategy"), "price_capacity"),
            _ => {}
        }
        document.set(&format!("pools.{pool}.purchase"), purchase);
    }
    retry_after_preemption(document, today);
    Some(())
}

/// Gives the workloads whose tasks would fail with their node so many retries that hardly any run uses them up.
fn retry_after_preemption(document: &mut Document, today: &Baseline) {
    /// Failed tasks in a run. A confirmation could not see so few, so they are worked out.
    const RARE: f64 = 1e-5;
    const RETRIES: RangeInclusive<u32> = 3..=50;
    let hazard = document.preemption_hazard().unwrap_or(ASSUMED_HAZARD);
    for workload in &today.scenario.workloads {
        let table = format!("workloads.{}", workload.name);
        let chances: Vec<f64> = task_lengths(workload).map(|length| 1.0 - (-hazard * length.hours()).exp()).collect();
        let failures = |retries: &u32| chances.iter().map(|chance| chance.powi(*retries as i32 + 1)).sum::<f64>();
        if !document.requeues(&table, "preempted") {
            retry(document, &table, RETRIES.clone().find(|retries| failures(retries) < RARE).unwrap_or(*RETRIES.end()));
        }
    }
}

/// Never fewer retries than it has.
fn retry(document: &mut Document, workload: &str, count: u32) {
    let key = format!("{workload}.failure.retries");
    if document.get(&key).map_or(Some(0.0), number).is_some_and(|given| given < f64::from(count)) {
        document.set(&key, count);
    }
}

fn scale_by_formula(document: &mut Document, today: &Baseline, percent: u32) -> Option<()> {
    let pools = document.names("pools");
    let spot = document.spot_pools();
    let is_one_azure_pool = spot.len() <= 1 && pools.len() - spot.len() <= 1;
    (today.platform == Platform::AzureBatch && is_one_azure_pool).then_some(())?;
    let (half, target, pool) = match spot.first() {
        Some(pool) => ("spot", "$TargetLowPriorityNodes", pool),
        None => ("dedicated", "$TargetDedicatedNodes", pools.first()?),
    };
    let slots = today.node_slots(document, pool)?;
    let most = (today.peak_slots * f64::from(percent) / 100.0 / slots).ceil();
    let tasks = (slots / mean_slots(&today.scenario)).floor().max(1.0);
    // Azure counts a preempted node towards the target.
    let lost = if half == "spot" { " + max(0, $PreemptedNodeCount.GetSample(1))" } else { "" };
    let formula = format!(
        "tasks = max($PendingTasks.GetSample(1));\n\
         {target} = min(ceil(tasks / {tasks}){lost}, {most});\n\
         $NodeDeallocationOption = taskcompletion;\n"
    );
    for table in document.paths("autoscalers") {
        document.remove(&table);
    }
    for other in pools.iter().filter(|other| *other != pool) {
        document.remove(&format!("pools.{other}.nodes"));
    }
    document.remove(&format!("pools.{pool}.nodes"));
    let keys = [("kind", "azure_formula"), (half, pool), ("interval", "5m"), ("formula", &formula)];
    keys.into_iter().for_each(|(key, value)| document.set(&format!("autoscalers.batch.{key}"), value));
    Some(())
}

/// A provisioner with no cap gets one, counted from today's peak.
fn resize(document: &mut Document, today: &Baseline, percent: u32) {
    for table in document.autoscalers(&["karpenter", "aws_batch"]) {
        if !document.has(&format!("{table}.max_slots")) {
            document.set(&format!("{table}.max_slots"), today.peak_slots);
        }
    }
    for key in sizes(document) {
        let size = document.number(&key).unwrap_or(1.0) * f64::from(percent) / 100.0;
        document.set(&key, size.round().max(1.0) as u32);
    }
}

fn allow_eviction(document: &mut Document, is_allowed: bool) -> Option<()> {
    let tables = document.autoscalers(&["karpenter"]);
    tables.first()?;
    for table in tables {
        document.set(&format!("{table}.consolidation"), if is_allowed { "when_underutilized" } else { "when_empty" });
    }
    if is_allowed {
        for table in [document.workloads_on_nodes(), document.paths("runners")].concat() {
            document.set(&format!("{table}.evictable"), true);
        }
        for workload in document.paths("workloads") {
            let key = format!("{workload}.failure.free");
            let usual = ["preempted", "scale_down", "health_check"].map(str::to_owned).to_vec();
            let free = if document.has(&key) { document.list(&key) } else { usual };
            // Kubernetes runs an evicted task again, where a CI service fails the job.
            if document.is_on_runners(&workload) || !document.requeues(&workload, "preempted") {
                retry(document, &workload, 5);
            } else if !document.requeues(&workload, "evicted") {
                document.set(&key, [free, vec!["evicted".to_owned()]].concat());
            }
        }
    }
    Some(())
}

fn rightsize(document: &mut Document, today: &Baseline, memory: Option<&str>, slots: Option<&str>, headroom: u32) {
    for workload in &today.rightsizable {
        for (name, percentile) in [("memory", memory), ("slots", slots)] {
            if let Some(percentile) = percentile {
                document.set(&format!("{workload}.rightsize.{name}"), percentile);
                document.set(&format!("{workload}.rightsize.headroom"), format!("{headroom}%"));
            }
        }
        // Below the largest use, some tasks are killed and must run again with more.
        if memory.is_some_and(|percentile| percentile != "max") {
            retry(document, workload, 5);
            document.set(&format!("{workload}.failure.grow_memory"), 2);
        }
    }
}

/// A pool that is never preempted, beside one that is. A provisioner gets one if it has none.
fn on_demand_pool(document: &mut Document) -> Option<String> {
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

fn keep_on_demand(document: &mut Document, today: &Baseline, count: usize) -> Option<()> {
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

fn keep_warm(document: &mut Document, fleet: &str, count: u32, hours: Option<&str>) -> Option<()> {
    (f64::from(count) <= document.number(&format!("{fleet}.max"))?).then_some(())?;
    let key = format!("{fleet}.min");
    let is_scale_set = document.text(&format!("{fleet}.controller")) == Some("scale-set");
    match hours {
        _ if count == 0 && is_scale_set && !document.has(&key) => {}
        Some(hours) => {
            let schedule = [(hours.to_owned(), count.into()), ("otherwise".to_owned(), 0.into())];
            document.set(&key, toml::Table::from_iter(schedule));
        }
        None => document.set(&key, count),
    }
    Some(())
}
