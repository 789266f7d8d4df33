//! `[autoscalers.NAME]`

use super::formula;
use super::names::Names;
use super::table::Table;
use crate::error::{Error, Result};
use crate::scenario::keys::{Counted, ScalerKind};
use crate::scenario::spec::*;

/// `scenario` has its pools and workloads already.
pub(super) fn read_all(
    tables: &[Table],
    scenario: &Scenario,
    pools: &Names,
    workloads: &Names,
) -> Result<Vec<Autoscaler>> {
    let mut owners: Vec<Option<&Table>> = vec![None; scenario.pools.len()];
    let mut autoscalers = Vec::new();
    for table in tables {
        let kind = table.get("kind")?;
        table.refuse_foreign_keys(&[])?;
        let rule = match kind {
            ScalerKind::Queue => ScalingRule::Queue(queue(table, scenario, pools)?),
            ScalerKind::AzureFormula => ScalingRule::AzureFormula(formula::read(table, scenario, pools)?),
            ScalerKind::Deadline => ScalingRule::Deadline(deadline(table, scenario, pools, workloads)?),
            ScalerKind::Cluster => ScalingRule::Cluster(cluster(table, scenario, pools)?),
        };
        for (key, pool) in scaled_pools(&rule) {
            if let Some(owner) = owners[pool].replace(table) {
                let cause = format!("the pool `{}` is already sized by {}", scenario.pools[pool].name, owner.path);
                let remedy = "a pool has one autoscaler at most, in one role: name other pools here";
                return Err(table.blame(key, Error::new(cause).help(remedy)));
            }
        }
        autoscalers.push(Autoscaler {
            name: table.name(),
            interval: table.get("interval")?,
            lag: table.get("lag")?,
            rule,
        });
    }
    Ok(autoscalers)
}

/// Each pool, with the key that names it.
fn scaled_pools(rule: &ScalingRule) -> Vec<(&'static str, usize)> {
    let pair = |dedicated: Option<usize>, spot: Option<usize>| {
        [("dedicated", dedicated), ("spot", spot)].into_iter().filter_map(|(key, pool)| Some((key, pool?))).collect()
    };
    match rule {
        ScalingRule::Queue(QueueRule { pools, .. }) | ScalingRule::Cluster(ClusterRule { pools, .. }) => {
            pools.iter().map(|scaled| ("pools", scaled.pool)).collect()
        }
        ScalingRule::AzureFormula(rule) => pair(rule.dedicated, rule.spot),
        ScalingRule::Deadline(rule) => pair(Some(rule.dedicated), Some(rule.spot)),
    }
}

fn queue(table: &Table, scenario: &Scenario, names: &Names) -> Result<QueueRule> {
    let mut pools = bounded_pools(table, scenario, names)?;
    for scaled in &mut pools {
        scaled.spare = per_pool(table, "spare", &scenario.pools[scaled.pool], names)?;
    }
    Ok(QueueRule {
        pools,
        idle_for: table.get("idle_for")?,
        counts_running: table.get::<Counted>("counts")? == Counted::QueuedAndRunning,
        counts_booting: table.get("counts_booting")?,
        removal: table.get("removal")?,
    })
}

fn cluster(table: &Table, scenario: &Scenario, names: &Names) -> Result<ClusterRule> {
    Ok(ClusterRule {
        pools: bounded_pools(table, scenario, names)?,
        unneeded_for: table.get("unneeded_for")?,
        utilization_threshold: table.get("utilization_threshold")?,
        delay_after_add: table.get("delay_after_add")?,
        provision_timeout: table.get("provision_timeout")?,
        backoff: table.get("backoff")?,
    })
}

fn bounded_pools(table: &Table, scenario: &Scenario, names: &Names) -> Result<Vec<ScaledPool>> {
    let bounded = |index: usize| {
        let pool = &scenario.pools[index];
        let (min, max) = (per_pool(table, "min", pool, names)?, per_pool(table, "max", pool, names)?);
        if min > max {
            let error = Error::new(format!("`min` is {min} for the pool `{}`, above the `max` of {max}", pool.name));
            return Err(table.blame("min", error.help("lower `min`, or raise `max`")));
        }
        Ok(ScaledPool { pool: index, min, max, spare: 0 })
    };
    names.list_or_all(table, "pools")?.into_iter().map(bounded).collect()
}

/// A number that holds for each pool, or this pool's in a table of them.
fn per_pool(table: &Table, key: &str, pool: &Pool, names: &Names) -> Result<u32> {
    let field = table.field(key)?;
    if !field.node.is_table() {
        return field.read();
    }
    let mut own = None;
    for (name, entry) in field.entries() {
        names.index(name, &entry)?;
        own = own.or((name == pool.name).then_some(entry));
    }
    match own {
        Some(entry) => entry.read(),
        None => table.listed_default(key).map_err(|_| {
            let error = field.error(format!("the pool `{}` has no `{key}`", pool.name));
            error.help("add it to this table, or leave the pool out of `pools`")
        }),
    }
}

fn deadline(table: &Table, scenario: &Scenario, pools: &Names, workloads: &Names) -> Result<DeadlineRule> {
    let rule = DeadlineRule {
        policy: table.get("policy")?,
        workload: workloads.required(table, "workload")?,
        spot: pools.required(table, "spot")?,
        dedicated: pools.required(table, "dedicated")?,
    };
    let workload = &scenario.workloads[rule.workload];
    let refuse = |key, why: &str, remedy: &str| {
        Err(table.blame(key, Error::new(format!("the workload `{}` {why}", workload.name)).help(remedy)))
    };
    if workload.deadline.is_none() {
        return refuse("workload", "has no deadline", "give it a `deadline`");
    }
    let ([stage], false) = (&workload.stages[..], matches!(workload.arrivals, Arrivals::Trace(_))) else {
        return refuse("workload", "has several stages or a trace", "describe its work as one `duration`");
    };
    for (key, pool) in [("spot", rule.spot), ("dedicated", rule.dedicated)] {
        let is_allowed = matches!(&stage.venue, Venue::Pools(allowed) if allowed.contains(&pool));
        let pool = &scenario.pools[pool];
        if !is_allowed || !pool.holds(stage.slots.max().unwrap_or(1), stage.memory.max().unwrap_or_default()) {
            let remedy = "list both pools in the workload's `pools`, with nodes that hold its tasks";
            return refuse(key, &format!("cannot run on the pool `{}`", pool.name), remedy);
        }
    }
    Ok(rule)
}
