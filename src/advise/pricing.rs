//! What today's set-up costs, where the files do not say: the same shape, at a catalog's prices.

use super::baseline::Baseline;
use super::document::Document;
use super::history::rows;
use super::input::Input;
use crate::error::{Error, Result, quoted};
use crate::formats::catalog::TypeName;
use crate::note::{Code, Note};
use crate::scenario::Source;
use crate::units::{Resources, Slots};

/// The plain pools whose price is a guess that a catalog can better, or all if none has a price.
pub(super) fn unpriced_pools(input: &Input, source: &Source, document: &Document) -> Vec<String> {
    let mut pools = document.names("pools");
    let has_price =
        |pool: &String| document.has_catalog(pool) || document.has(&format!("pools.{pool}.price"));
    if pools.iter().any(has_price) {
        let is_assumed = |pool: &String| source.is_assumed(&format!("pools.{pool}.price"));
        let wants_catalog = input.drafted.is_some() || !input.catalog.is_empty();
        pools.retain(|pool| wants_catalog && is_assumed(pool));
    }
    pools
}

/// The document with a price for each of the `unpriced` pools, and with all that is assumed of spot
/// nodes.
pub(super) fn price(today: &mut Baseline, input: &Input, unpriced: &[String]) -> Result<Document> {
    let mut document = today.document.clone();
    let mut unpriced = unpriced.to_vec();
    for (pool, name) in input.drafted.iter().flat_map(|drafted| &drafted.instance_types) {
        if unpriced.contains(pool) {
            unpriced.retain(|other| other != pool);
            price_by_type(today, &mut document, pool, name);
        }
    }
    let unpriced = &unpriced[..];
    let Some(market) = &today.market else { return Ok(document) };
    let mut comments = Vec::new();
    let mut assume = |key: String, why: &str| comments.push((key, format!("assumed: {why}")));

    // No node has only one CPU, so a task that states no size is taken to have the smallest to
    // itself.
    let is_unsized = !unpriced.is_empty() && has_no_sizes(today, unpriced);
    let cpus = if is_unsized { market.fewest_cpus() } else { 1 };
    for workload in document.paths("workloads").into_iter().filter(|_| cpus > 1) {
        document.set(&format!("{workload}.slots"), cpus);
        assume(
            format!("{workload}.slots"),
            "the history gives no sizes, so each task has the smallest type to itself",
        );
    }
    if cpus > 1 && document.has("calibrated.slots") {
        let sizes = today.scenario.calibrated_slots.iter();
        document
            .set("calibrated.slots", Vec::from_iter(sizes.map(|it| *it as i64 * i64::from(cpus))));
    }
    // An override may give the preemption that spot would have, which does not make today's nodes
    // spot.
    let as_given = Document::of(&input.source);
    for pool in unpriced {
        let key = |name: &str| format!("pools.{pool}.{name}");
        let is_spot = as_given.is_spot(pool);
        let purchase = if is_spot { "on spot" } else { "on demand" };
        let shape = today.shape(pool).expect("the scenario has the pool");
        let shape =
            Resources { slots: Slots::from_f64(shape.slots.as_f64() * f64::from(cpus)), ..shape };
        if let Some(priced) = market.type_like(shape, is_spot) {
            let has_limit = document.has(&key("memory"));
            let usable = if has_limit {
                shape
            } else {
                Resources { memory: priced.kind.size.memory, ..shape }
            };
            market.convert_to_type(&mut document, pool, is_spot, &priced.kind, usable);
            assume(
                key("types"),
                &format!("no file gives today's price, so it is that of the same shape {purchase}"),
            );
        } else {
            let price = market.pro_rata(shape, is_spot).ok_or_else(|| no_price(purchase))?;
            document.set(&key("slots"), shape.slots.as_f64());
            document.set(&key("price"), format!("{}/h", (price * 1e5).round() / 1e5));
            assume(
                key("price"),
                &format!("no file gives today's price, so it is that of as many CPUs {purchase}"),
            );
        }
    }
    if document.spot_pools().is_empty() {
        for pool in document
            .names("pools")
            .into_iter()
            .filter(|pool| document.has_catalog(pool))
            .collect::<Vec<_>>()
        {
            for (key, value, why) in market.missing_preemption(&document, &pool) {
                document.set(&key, value);
                assume(key, why);
            }
        }
    }
    today.comments.extend(comments);
    Ok(document)
}

/// Gives `pool` the type that its settings name. Where the market lacks it, the draft's price stays.
fn price_by_type(today: &mut Baseline, document: &mut Document, pool: &str, name: &str) {
    let (Some(market), Some(shape)) = (&today.market, today.shape(pool)) else { return };
    let named = TypeName::parse(name);
    let has_a_slot_a_cpu = named.cpus.is_some_and(|cpus| Slots::whole(cpus) == shape.slots);
    let reason = match market.find(name).filter(|priced| priced.kind.size.holds(shape)) {
        Some(priced) => {
            market.convert_to_type(document, pool, document.is_spot(pool), &priced.kind, shape);
            if priced.kind.size.slots == shape.slots {
                return;
            }
            today.pools_of_one_type.push(pool.to_owned());
            "it has fewer slots than CPUs, so other types are not tried"
        }
        None if has_a_slot_a_cpu && !named.is_special && market.is_azure() => return,
        None => {
            today.kept_pools.push(pool.to_owned());
            "no type of the catalog can stand for its nodes, so other types and spot are not tried"
        }
    };
    today.notes.push(
        Note::new(Code::NotTried, format!("pools.{pool}, of {}: {reason}", quoted(name)))
            .about(format!("pools.{pool}")),
    );
}

/// Whether every node takes one task, and no task says how large it is.
fn has_no_sizes(today: &Baseline, unpriced: &[String]) -> bool {
    let document = &today.document;
    let mut tables = document
        .paths("workloads")
        .into_iter()
        .flat_map(|workload| document.task_tables(&workload));
    today.scenario.runners.is_empty()
        && today
            .scenario
            .pools
            .iter()
            .all(|pool| unpriced.contains(&pool.name) && pool.room().slots == Slots::ONE)
        && rows(&today.scenario).all(|row| row.slots.is_none())
        && tables.all(|table| !document.has(&format!("{table}.slots")))
}

fn no_price(purchase: &str) -> Error {
    Error::new(format!("the catalog has no price {purchase}, so today's cost is unknown"))
        .help("give --catalog a file with both prices, or join a built-in catalog, as in --catalog aws,spot.json")
}
