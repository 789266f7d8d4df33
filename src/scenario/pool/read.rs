//! Reading `[pools.NAME]`

use std::path::PathBuf;

use crate::error::Result;
use crate::scenario::read::Table;
use crate::scenario::spec::{Billing, Capacity, Health, Offering, Pool, Preemption, Pricing};
use crate::units::{Bytes, Dist, Hazard, Resources, Span};

pub(crate) fn read(table: &Table) -> Result<Pool> {
    let memory = table.optional("memory")?;
    if memory == Some(Bytes(0)) {
        return Err(table.field("memory")?.error("a node needs some memory").help("leave the key out for no limit"));
    }
    let size = Resources { slots: table.get("slots")?, memory: memory.unwrap_or(Bytes::UNLIMITED) };
    Ok(Pool {
        name: table.name(),
        nodes: table.get("nodes")?,
        cold_start: table.get("cold_start")?,
        offerings: [Offering {
            instance_type: String::new(),
            family: String::new(),
            zone: String::new(),
            purchase: None,
            size,
            room: size,
            price: price(table)?,
        }]
        .into(),
        speed: table.get("speed")?,
        billing: billing(&table.table("billing"))?,
        boot: table.get("boot")?,
        dispatch: table.get("dispatch")?,
        start_gap: table.get("start_gap")?,
        max_tasks: table.optional("max_tasks")?,
        oom: table.get("oom")?,
        preemption: preemption(&table.table("preemption"))?,
        health: table.optional_table("health").as_ref().map(health).transpose()?,
        provisioning: None,
    })
}

fn price(pool: &Table) -> Result<Pricing> {
    let field = pool.field("price")?;
    if !field.node.is_table() {
        return field.parse().map(Pricing::Fixed);
    }
    let table = pool.table("price");
    let path: PathBuf = table.get("file")?;
    let series = [table.optional("zone")?, table.optional("type")?, table.optional("product")?];
    let (prices, notes) = pool.context.files.prices(&path, &series).map_err(|error| field.blame(error))?;
    for note in notes {
        pool.context.warn(format!("{}: {note}", field.path()));
    }
    Ok(Pricing::History(prices))
}

fn billing(table: &Table) -> Result<Billing> {
    Ok(Billing {
        minimum: table.get("minimum")?,
        increment: table.get("increment")?,
        free_if_preempted_within: table.get("free_if_preempted_within")?,
    })
}

fn preemption(table: &Table) -> Result<Preemption> {
    table.at_most_one_of(&["rate", "lifetime"])?;
    let lifetime = match table.given("rate") {
        Some(rate) => {
            rate.parse::<Hazard>()?.mean_life().map(|life| Dist::Exponential { mean: life.micros_f64().max(1.0) })
        }
        None => table.optional("lifetime")?,
    };
    Ok(Preemption {
        lifetime,
        max_lifetime: table.optional("max_lifetime")?,
        trace: capacity(table)?,
        notice: table.get("notice")?,
        outage: table.get("outage")?,
        then: table.get("then")?,
    })
}

fn capacity(table: &Table) -> Result<Option<Capacity>> {
    let Some(field) = table.given("trace") else {
        // Not an error, so that a variant can drop the trace with one line.
        for key in ["trace_start", "trace_scale"].into_iter().filter(|key| table.has(key)) {
            table.context.warn(format!("{}.{key} has no effect without a `trace`: add one, or remove it", table.path));
        }
        return Ok(None);
    };
    let trace = table.context.files.capacity(&field.read::<PathBuf>()?).map_err(|error| field.blame(error))?;
    let start = table.field("trace_start")?;
    let start = match start.text()? {
        "random" => None,
        word if word.starts_with(char::is_alphabetic) => return Err(start.mistyped()),
        _ => Some(start.read::<Span>()?),
    };
    Ok(Some(Capacity { trace, start, scale: table.get("trace_scale")? }))
}

fn health(table: &Table) -> Result<Health> {
    if !table.has("after_failures") && !table.has("unusable_for") {
        return Err(table.error("nothing says when to act").help("give `after_failures`, `unusable_for` or both"));
    }
    Ok(Health {
        after_failures: table.optional("after_failures")?,
        unusable_for: table.optional("unusable_for")?,
        action: table.get("action")?,
        interval: table.get("interval")?,
        max_share: table.get("max_share")?,
    })
}
