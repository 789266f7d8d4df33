//! What kept a pool from having room, in words, and what might change it.

use super::Description;
use crate::report::explain::finding::seconds;
use crate::report::explain::idle;
use crate::report::explain::reading::Reading;
use crate::report::explain::remedy::{Remedy, round_time};
use crate::report::words::{counted, joined};
use crate::scenario::spec::{Autoscaler, Pool, Pricing, ScalingRule, SlotCount};
use crate::sim::holdups::{PoolHoldup, Restraint, Vacancy};
use crate::sim::record::{NodeState, Snapshot};
use crate::units::{Bytes, Dist, Slots, Span};

/// Azure evaluates a formula no more often.
const SHORTEST_EVALUATION: Span = Span::from_secs(5 * 60);
const KEEP_WARM_FOR: Span = Span::HOUR;

pub(super) fn tell(reading: &Reading, index: usize, holdup: PoolHoldup) -> Description {
    let pool = &reading.scenario.pools[index];
    let name = &pool.name;
    let table = format!("pools.{name}");
    let autoscaler = reading.scenario.autoscaler_of(index).map(|(autoscaler, _)| autoscaler);
    let plainly = |clause: String| Description::new(clause, []);
    match (holdup, autoscaler) {
        (PoolHoldup::Controller(restraint), Some(autoscaler)) => {
            of_autoscaler(reading, index, autoscaler, restraint)
        }
        (PoolHoldup::Fixed | PoolHoldup::Controller(_), _) => Description::new(
            format!("pool `{name}` was full, at its fixed size (`{table}.nodes` = {})", pool.nodes),
            [Remedy::set(&table, "nodes", (pool.nodes * 2).max(1))],
        ),
        (PoolHoldup::Booting, _) => Description::new(
            format!("nodes of pool `{name}` were booting (`{table}.boot`)"),
            autoscaler.and_then(keep_warm).into_iter().chain(halved(&table, "boot", &pool.boot)),
        ),
        (PoolHoldup::BootGivenUp, _) => {
            plainly(format!("nodes of pool `{name}` were removed before they had booted"))
        }
        (PoolHoldup::NoCapacity, _) => no_capacity(pool),
        (PoolHoldup::Outage, _) => {
            plainly(format!("preempted nodes had not come back (`{table}.preemption.outage`)"))
        }
        (PoolHoldup::Unusable, _) => plainly(format!("nodes of pool `{name}` were unusable")),
        (PoolHoldup::TooFew, _) => Description::new(
            format!(
                "pool `{name}` had room for only part of a task that spans nodes (`{table}.nodes`)"
            ),
            [
                Remedy::set("scheduler", "policy", "backfill"),
                Remedy::set(&table, "nodes", pool.nodes * 2),
            ],
        ),
        (PoolHoldup::Unfit, _) => unfit(reading, index),
        (PoolHoldup::Dispatch, _) => dispatch(pool, &table),
    }
}

fn of_autoscaler(
    reading: &Reading,
    pool: usize,
    autoscaler: &Autoscaler,
    restraint: Restraint,
) -> Description {
    let name = &reading.scenario.pools[pool].name;
    let table = format!("autoscalers.{}", autoscaler.name);
    let plainly = |clause: String| Description::new(clause, []);
    match restraint {
        Restraint::Cap(key) => Description::new(
            format!("pool `{name}` was full, at its cap (`{table}.{key}`)"),
            doubled_cap(reading, pool, autoscaler, key),
        ),
        Restraint::BackoffAfterBoot | Restraint::BackoffAfterShortage => {
            plainly(format!("pool `{name}` was left alone after a node was given up on (`{table}.backoff`)"))
        }
        Restraint::Satisfied => match &autoscaler.rule {
            ScalingRule::Queue(rule) if !rule.counts_running => Description::new(
                format!("`{table}` made no room for the tasks that were running (`counts` = queued)"),
                [Remedy::set(&table, "counts", "queued_and_running")],
            ),
            _ => Description::new(
                format!("`{table}` had ordered enough, but no one node had the room (`spare`, `scheduler.placement`)"),
                [Remedy::set("scheduler", "placement", "pack"), Remedy::set(&table, "spare", 1)],
            ),
        },
        Restraint::Formula => plainly(format!("`{table}.formula` asked for too few nodes for the tasks that it saw")),
        Restraint::FormulaFailed => plainly(format!("`{table}.formula` had failed, and left the targets as they were")),
        Restraint::NoCapacity => no_capacity(&reading.scenario.pools[pool]),
        Restraint::Stranded => Description::new(
            format!("tasks were stranded: their node never took them, and `{table}.reorder` is false"),
            [Remedy::set(&table, "reorder", true)],
        )
        .at_fault(
            "stranded",
            "it orders one node for each task, once; a task whose node fails gets another only by luck",
        ),
        Restraint::WaitsForSpot => Description::new(
            format!("`{table}` waited for spot nodes while the deadline allowed (`policy`)"),
            [Remedy::set(&table, "policy", "uniform_progress")],
        ),
        _ => Description::new(format!("`{table}` had not yet seen them{}", pace(autoscaler)), quicker(autoscaler)),
    }
}

fn no_capacity(pool: &Pool) -> Description {
    let table = format!("pools.{}", pool.name);
    let clause = format!("the provider had no more capacity for pool `{}`", pool.name);
    if pool.catalog.is_none() || pool.provisioning.is_none() {
        return Description::new(clause, []);
    }
    let fallback =
        (pool.purchases().len() == 1).then(|| Remedy::set(&table, "purchase", "spot,on_demand"));
    let wider = ["zones", "types"].map(|key| Remedy::set(&table, key, "default"));
    Description::new(clause + " (`types`, `zones`, `purchase`)", wider.into_iter().chain(fallback))
}

/// The keys that say how soon an autoscaler sees a change, in brackets.
pub(crate) fn pace(autoscaler: &Autoscaler) -> String {
    let lag = if autoscaler.lag.is_zero() {
        String::new()
    } else {
        format!(", `lag` = {}", autoscaler.lag)
    };
    match &autoscaler.rule {
        ScalingRule::Karpenter(_) => " (it gathers them for a few seconds)".to_owned(),
        ScalingRule::PerTask(rule) => format!(" (`delay` = {})", rule.delay),
        _ => format!(" (`interval` = {}{lag})", autoscaler.interval),
    }
}

pub(crate) fn quicker(autoscaler: &Autoscaler) -> Vec<Remedy> {
    let table = format!("autoscalers.{}", autoscaler.name);
    match &autoscaler.rule {
        ScalingRule::PerTask(rule) if !rule.delay.is_zero() => {
            return vec![Remedy::set(&table, "delay", "0s")];
        }
        ScalingRule::PerTask(_) | ScalingRule::Karpenter(_) => return Vec::new(),
        _ => {}
    }
    let is_formula = matches!(autoscaler.rule, ScalingRule::AzureFormula(_));
    let interval = round_time(autoscaler.interval.scaled(0.25)).max(if is_formula {
        SHORTEST_EVALUATION
    } else {
        Span::ZERO
    });
    let sooner =
        (interval < autoscaler.interval).then(|| Remedy::set(&table, "interval", interval));
    // Azure's samples come late, whatever is set.
    let fresher =
        (!autoscaler.lag.is_zero() && !is_formula).then(|| Remedy::set(&table, "lag", "0s"));
    sooner.into_iter().chain(fresher).collect()
}

fn doubled_cap(
    reading: &Reading,
    pool: usize,
    autoscaler: &Autoscaler,
    key: &str,
) -> Option<Remedy> {
    let table = format!("autoscalers.{}", autoscaler.name);
    let Some(bounds) = autoscaler.rule.bounds() else {
        return doubled_limit(reading, pool, autoscaler, key);
    };
    let scaled = bounds.pools.iter().find(|scaled| scaled.pool == pool)?;
    let pool = &reading.scenario.pools[pool];
    let nodes = (scaled.max * 2).max(1);
    let own_key = format!("{key}.{}", pool.name);
    Some(match (key, bounds.shared_slots) {
        ("max", _) if bounds.pools.iter().all(|other| other.max == scaled.max) => {
            Remedy::set(&table, key, nodes)
        }
        ("max", _) => Remedy::set(&table, &own_key, nodes),
        (_, Some(slots)) => Remedy::set(&table, key, slots + slots),
        (_, None) => {
            let slots = f64::from(nodes) * pool.offerings[0].size.slots.as_f64();
            Remedy::set(&table, if bounds.pools.len() == 1 { key } else { &own_key }, slots)
        }
    })
}

/// As `doubled_cap`, for a provisioner.
fn doubled_limit(
    reading: &Reading,
    pool: usize,
    autoscaler: &Autoscaler,
    key: &str,
) -> Option<Remedy> {
    let table = format!("autoscalers.{}", autoscaler.name);
    if let (ScalingRule::PerTask(rule), "max") = (&autoscaler.rule, key) {
        return Some(Remedy::set(&table, key, rule.max? * 2));
    }
    let (provisioner, _) = autoscaler.rule.provisioner()?;
    let thousandths =
        provisioner.max_slots.of(provisioner.pools.iter().position(|own| *own == pool)?)?;
    let slots = 2 * thousandths / u64::from(Slots::ONE.thousandths());
    Some(match provisioner.max_slots {
        SlotCount::Together(_) => Remedy::set(&table, key, slots),
        SlotCount::Each(_) => {
            Remedy::set(&table, &format!("{key}.{}", reading.scenario.pools[pool].name), slots)
        }
    })
}

/// Keeps idle nodes for longer, so that fewer have to boot.
fn keep_warm(autoscaler: &Autoscaler) -> Option<Remedy> {
    let table = format!("autoscalers.{}", autoscaler.name);
    let (key, time) = match &autoscaler.rule {
        ScalingRule::Queue(rule) => ("idle_for", rule.idle_for),
        ScalingRule::Cluster(rule) => ("unneeded_for", rule.unneeded_for),
        ScalingRule::Karpenter(rule) => ("consolidate_after", rule.consolidate_after),
        ScalingRule::AwsBatch(rule) => ("idle_for", rule.idle_for),
        ScalingRule::PerTask(rule) if rule.reuse => ("idle_for", rule.idle_for),
        ScalingRule::PerTask(_) => return Some(Remedy::set(&table, "reuse", true)),
        _ => return None,
    };
    Some(Remedy::set(&table, key, (time * 2).max(KEEP_WARM_FOR)))
}

fn halved(table: &str, key: &str, time: &Dist<Span>) -> Option<Remedy> {
    let half = round_time(Span::from_micros_f64(time.mean() / 2.0));
    (half.micros_f64() < time.mean()).then(|| Remedy::set(table, key, half))
}

fn dispatch(pool: &Pool, table: &str) -> Description {
    let has_dispatch = pool.dispatch.mean() > 0.0;
    let has_gap = !pool.start_gap.is_zero();
    let keys = [("dispatch", has_dispatch), ("start_gap", has_gap)]
        .into_iter()
        .filter(|(_, is_set)| *is_set);
    let keys: Vec<&str> = keys.map(|(key, _)| key).collect();
    let named: Vec<String> = keys.iter().map(|key| format!("`{table}.{key}`")).collect();
    let clause = format!("they had their slots, and were yet to be started ({})", joined(&named));
    Description::new(clause, keys.iter().map(|key| Remedy::set(table, key, "0s")))
}

fn unfit(reading: &Reading, index: usize) -> Description {
    let pool = &reading.scenario.pools[index];
    let table = format!("pools.{}", pool.name);
    let request = reading.record.holdups.unfit[&index];
    let room = pool.room();
    let lacks_slots = request.slots > room.slots;
    let key = if lacks_slots { "slots" } else { "memory" };
    let clause = format!(
        "a task asked for {request}, and a node of pool `{}` has only {room} (`{table}.{key}`)",
        pool.name
    );

    let mut larger = Remedy::default();
    let mut growth: f64 = 1.0;
    if lacks_slots {
        larger = larger.and(
            &table,
            "slots",
            request.slots + (pool.offerings[0].size.slots - room.slots),
        );
        growth = request.slots.as_f64() / room.slots.as_f64();
    }
    if request.memory > room.memory {
        larger = larger.and(
            &table,
            "memory",
            Bytes(request.memory.0 + pool.offerings[0].size.memory.0 - room.memory.0),
        );
        growth = growth.max(request.memory.0 as f64 / room.memory.0 as f64);
    }
    if let Pricing::Fixed(price) = &pool.offerings[0].price
        && price.per_hour > 0.0
    {
        larger = larger.and(
            &table,
            "price",
            format!("{}/h", (price.per_hour * growth * 1e4).round() / 1e4),
        );
    }
    let too_large = reading
        .scenario
        .workloads
        .iter()
        .filter(|it| it.stages.iter().any(|it| !room.holds(it.largest_request())));
    let most = if lacks_slots { room.slots.to_string() } else { room.memory.to_string() };
    let smaller = too_large
        .take(1)
        .map(|workload| Remedy::set(&format!("workloads.{}", workload.name), key, &most));

    let mut mechanism =
        "it could never start, and stayed queued (`scheduler.unfit` = queue)".to_owned();
    if let Some(idled) = idle::empty_time(reading, index).get(&Vacancy::Unfit) {
        mechanism += &format!(
            "; the autoscaler counted it, and kept nodes up and empty for {}",
            seconds(*idled)
        );
    }
    Description::new(clause, smaller.chain([larger])).at_fault("unfit", mechanism)
}

/// The table of a pool's autoscaler, and the pool at one moment in words.
pub(super) fn state(reading: &Reading, pool: usize, moment: &Snapshot) -> (Option<String>, String) {
    let table = reading
        .scenario
        .autoscaler_of(pool)
        .map(|(autoscaler, _)| format!("autoscalers.{}", autoscaler.name));
    let spec = &reading.scenario.pools[pool];
    let now = &moment.pools[pool];
    let mut state = format!(
        "pool `{}` had {}",
        spec.name,
        counted(now.nodes[NodeState::Ready as usize], "ready node")
    );
    if spec.provisioning.is_none() {
        state += &format!(" under a target of {}", now.target);
    }
    (table, state)
}
