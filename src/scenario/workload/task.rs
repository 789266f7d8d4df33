//! The keys that describe tasks, in a workload or in one of its stages.

use crate::error::{Error, Result};
use crate::scenario::read::{Names, Table};
use crate::scenario::spec::{Checkpoint, Destination, Failure, Fallback, Process, Spike, Stage};
use crate::units::{Dist, Span};

/// The names that a task may give for where it runs.
#[derive(Clone, Copy)]
pub(crate) struct Destinations<'a> {
    pub(crate) pools: &'a Names,
    pub(crate) runners: &'a Names,
}

/// A stage with no name that needs no other.
pub(super) fn read(table: &Table, tasks: Dist<u32>, duration: Dist<Span>, destinations: Destinations) -> Result<Stage> {
    table.at_most_one_of(&["pools", "runners"])?;
    let destination = match destinations.runners.optional(table, "runners")? {
        Some(runners) => Destination::Runners(runners),
        None => Destination::Pools(destinations.pools.list_or_all(table, "pools")?),
    };
    let evictable = table.get("evictable")?;
    if evictable && matches!(destination, Destination::Runners(_)) {
        let error =
            Error::new("a task on runners is evicted with its pod").help("set `evictable` on the runners instead");
        return Err(table.blame("evictable", error));
    }
    Ok(Stage {
        name: String::new(),
        needs: Vec::new(),
        needs_each: Vec::new(),
        tasks,
        duration,
        setup: table.get("setup")?,
        slots: table.get("slots")?,
        memory: table.get("memory")?,
        processes: table.named("processes").iter().map(process).collect::<Result<_>>()?,
        evictable,
        timeout: table.optional("timeout")?,
        error_chance: table.get("error_chance")?,
        bug_chance: table.get("bug_chance")?,
        checkpoint: table.optional_table("checkpoint").as_ref().map(checkpoint).transpose()?.flatten(),
        failure: failure(&table.table("failure"), &destination, destinations.pools)?,
        destination,
    })
}

fn process(table: &Table) -> Result<Process> {
    let spike = match table.optional("spike")? {
        Some(size) => Some(Spike { size, lasts: table.get("spike_lasts")?, every: table.get("spike_every")? }),
        None => None,
    };
    if spike.is_none() && (table.has("spike_lasts") || table.has("spike_every")) {
        table.context.warn(format!("{} times its spikes but has no `spike`: give their size", table.path));
    }
    Ok(Process { name: table.name(), base: table.get("base")?, spike })
}

fn checkpoint(table: &Table) -> Result<Option<Checkpoint>> {
    let checkpoint = Checkpoint {
        every: table.optional("every")?,
        save: table.get("save")?,
        restore: table.get("restore")?,
        on_notice: table.get("on_notice")?,
    };
    if checkpoint.every.is_none() && !checkpoint.on_notice {
        // Not an error, so that a sweep over `every` can include `default`.
        table.context.warn(format!("{} never saves: give `every`, or `on_notice = true`", table.path));
        return Ok(None);
    }
    Ok(Some(checkpoint))
}

fn failure(table: &Table, destination: &Destination, pools: &Names) -> Result<Failure> {
    let on_runners = matches!(destination, Destination::Runners(_));
    let fallback = match table.optional_table("fallback") {
        Some(table) if on_runners => {
            let error = table.error("a task on runners cannot fall back to pools");
            return Err(error.help("remove `fallback`, or list more `pools` for the runners"));
        }
        table => table.map(|table| fallback(&table, pools)).transpose()?,
    };
    let retries = table.field("retries")?;
    Ok(Failure {
        free: table.field_or("free", if on_runners { "" } else { "preempted,scale_down,health_check" }).read()?,
        retries: if retries.text()? == "unlimited" { None } else { Some(retries.read()?) },
        delay: table.get("delay")?,
        then: table.get("then")?,
        fatal: table.get("fatal")?,
        fallback,
        avoid_node: table.get("avoid_node")?,
        grow_memory: table.get("grow_memory")?,
    })
}

fn fallback(table: &Table, pools: &Names) -> Result<Fallback> {
    if !table.has("after_attempts") && !table.has("after") {
        return Err(table.error("nothing says when to move").help("give `after_attempts`, `after` or both"));
    }
    Ok(Fallback {
        after_attempts: table.optional("after_attempts")?,
        after: table.optional("after")?,
        pools: pools.list(&table.field("pools")?.some_items()?)?,
    })
}
