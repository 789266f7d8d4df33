//! Changes to fleets of CI runners.

use crate::advise::baseline::Baseline;
use crate::advise::document::Document;
use crate::advise::layout::name_of;

/// A scale set for each label, on the nodes that its jobs have today, and of as many runners as
/// those hold.
pub(super) fn add_scale_sets(document: &mut Document, today: &Baseline) {
    for workload in document.paths("workloads") {
        let rules = document.label_rules(&workload);
        let tables = if rules.is_empty() { vec![workload.clone()] } else { rules };
        let mut first = None;
        for table in &tables {
            let pools = [table, &workload].map(|it| document.list(&format!("{it}.pools")));
            let pools = pools
                .into_iter()
                .find(|pools| !pools.is_empty())
                .unwrap_or_else(|| today.pool_names());
            let pod = today.largest_request(document, &workload);
            let name = document.unused_name("runners", name_of(table));
            let key = |key: &str| format!("runners.{name}.{key}");
            document.set(&key("controller"), "scale-set");
            document
                .set(&key("max"), (today.slots_of(&pools) / pod.slots.as_f64()).max(1.0) as u32);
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

pub(super) fn use_scale_sets(document: &mut Document) {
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
            let others =
                document.paths(&fleet).into_iter().filter(|key| !KEPT.contains(&name_of(key)));
            others.for_each(|key| document.remove(&key));
            document.set(&format!("{fleet}.controller"), "scale-set");
        }
    }
}

pub(super) fn keep_warm(
    document: &mut Document,
    fleet: &str,
    count: u32,
    hours: Option<&str>,
) -> Option<()> {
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
