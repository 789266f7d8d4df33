//! Why nodes stayed while they were empty, or thinly used.

use std::collections::BTreeMap;

use super::{NOTABLE_IDLE, add_causes};
use crate::report::explain::Figures;
use crate::report::explain::finding::{Finding, percent, seconds, share};
use crate::report::explain::reading::Reading;
use crate::report::explain::remedy::{Candidates, Remedy};
use crate::report::explain::usage::{IdlePeriod, Use, idle_periods};
use crate::report::explain::waiting::{Description, pools, queue_order};
use crate::scenario::spec::{Autoscaler, Consolidation, Destination, ScalingRule};
use crate::sim::holdups::{Retention, Vacancy};
use crate::units::{Instant, Span};

pub(super) fn finding(reading: &Reading, figures: &Figures) -> Option<Finding> {
    let stays = reading.nodes.values().flat_map(|life| &life.stays);
    let billed: f64 =
        stays.filter(|stay| stay.entry.state.is_billed()).map(|stay| stay.length().secs()).sum();
    let mut causes = Vec::new();
    let mut thin = 0.0;
    for pool in 0..reading.scenario.pools.len() {
        let periods = periods_of_pool(reading, pool);
        for (vacancy, time) in by_vacancy(reading, pool, &periods) {
            causes.push((time, tell_vacancy(reading, pool, vacancy, time)));
        }
        for is_pinned in [true, false] {
            let alike = periods.iter().filter(|period| period.usage == Use::Thin { is_pinned });
            let time: f64 = alike.map(|period| (period.end - period.start).secs()).sum();
            if let Some(description) = tell_thin(reading, pool, is_pinned) {
                thin += time;
                causes.push((time, description));
            }
        }
    }
    let idle: f64 = causes.iter().map(|(seconds, _)| seconds).sum();
    if share(idle, billed) < NOTABLE_IDLE {
        return None;
    }
    let state = if thin > 0.0 { "empty or under half used" } else { "empty" };
    let headline = format!(
        "Nodes stood {state} for {} in all, {} of their billed time",
        seconds(idle),
        percent(idle, billed)
    );
    let metric = if figures.get("cost") > 0.0 { "cost" } else { "node_hours" };
    let mut finding = Finding {
        candidates: Candidates::to_lower(metric, []),
        harm: Finding::IDLING,
        ..Finding::new("idle_nodes", reading.nodes.len(), headline)
    };
    add_causes(&mut finding, causes);
    Some(finding)
}

/// The seconds that a pool's nodes were ready and empty, by cause.
pub(crate) fn empty_time(reading: &Reading, pool: usize) -> BTreeMap<Vacancy, f64> {
    by_vacancy(reading, pool, &periods_of_pool(reading, pool))
}

/// The cause of most of an idle period; none if nothing would have removed the node.
pub(crate) fn why_it_stayed(reading: &Reading, pool: usize, period: IdlePeriod) -> Option<String> {
    reading.scenario.autoscaler_of(pool)?;
    let description = match period.usage {
        Use::Thin { is_pinned } => tell_thin(reading, pool, is_pinned)?,
        Use::Empty => {
            let (vacancy, time) = by_vacancy(reading, pool, &[period])
                .into_iter()
                .max_by(|a, b| a.1.total_cmp(&b.1))?;
            tell_vacancy(reading, pool, vacancy, time)
        }
    };
    Some(description.clause)
}

fn periods_of_pool(reading: &Reading, pool: usize) -> Vec<IdlePeriod> {
    reading
        .nodes
        .keys()
        .filter(|node| node.pool == pool)
        .flat_map(|node| idle_periods(reading, *node))
        .collect()
}

fn by_vacancy(reading: &Reading, pool: usize, periods: &[IdlePeriod]) -> BTreeMap<Vacancy, f64> {
    let reasons = reading.record.holdups.vacancies.get(pool).map_or(&[][..], Vec::as_slice);
    let begun_by = |moment: Instant| reasons.partition_point(|(at, _)| *at <= moment);
    let empties = periods.iter().filter(|period| period.usage == Use::Empty);
    let mut steps: Vec<(Instant, i32)> =
        empties.flat_map(|period| [(period.start, 1), (period.end, -1)]).collect();
    steps.sort_unstable();
    let mut time = BTreeMap::new();
    let mut empty = 0;
    for two in steps.windows(2) {
        empty += two[0].1;
        let mut from = two[0].0;
        while empty > 0 && from < two[1].0 {
            let next = begun_by(from);
            let until = reasons.get(next).map_or(two[1].0, |(at, _)| two[1].0.min(*at));
            if let Some((_, vacancy)) = reasons[..next].last() {
                *time.entry(*vacancy).or_default() += f64::from(empty) * (until - from).secs();
            }
            from = until;
        }
    }
    time
}

fn tell_vacancy(
    reading: &Reading,
    index: usize,
    vacancy: Vacancy,
    empty_seconds: f64,
) -> Description {
    let pool = &reading.scenario.pools[index];
    let name = &pool.name;
    let plainly = |clause: String| Description::new(clause, []);
    match (vacancy, reading.scenario.autoscaler_of(index)) {
        (Vacancy::Unfit, _) => {
            plainly(format!("nodes of pool `{name}` were kept for a task that fits none of them"))
        }
        (Vacancy::TooFew, _) => {
            plainly(format!("nodes of pool `{name}` waited for the rest that a task spans"))
        }
        (Vacancy::QueueOrder, _) => queue_order(reading),
        (Vacancy::Controller(retention), Some((autoscaler, _))) => {
            tell_retention(name, autoscaler, retention)
        }
        _ => {
            let table = format!("pools.{name}");
            let half_the_empty = (empty_seconds / reading.end().secs() / 2.0).ceil() as u32;
            let fewer = pool.nodes.saturating_sub(half_the_empty);
            let clause =
                format!("pool `{name}` has no autoscaler (`{table}.nodes` = {})", pool.nodes);
            Description::new(clause, (fewer > 0).then(|| Remedy::set(&table, "nodes", fewer)))
        }
    }
}

fn tell_retention(pool: &str, autoscaler: &Autoscaler, retention: Retention) -> Description {
    let table = format!("autoscalers.{}", autoscaler.name);
    let by_key = |key: &str, what: &str, value: &dyn ToString| {
        Description::new(
            format!("`{table}.{key}` {what} in pool `{pool}`"),
            [Remedy::set(&table, key, value.to_string())],
        )
    };
    match (retention, &autoscaler.rule) {
        (Retention::Floor(key), _) => by_key(key, "kept nodes", &0),
        (Retention::Delay(_), ScalingRule::Karpenter(rule)) if rule.consolidate_after.is_zero() => {
            Description::new(format!("`{table}` was about to remove them"), [])
        }
        (Retention::Delay(key), _) => by_key(key, "had not passed", &Span::MINUTE),
        (Retention::NoConsolidation, _) => {
            by_key("consolidation", "= never kept nodes", &"when_empty")
        }
        (Retention::DisruptionBudget, _) => {
            by_key("budget", "let no more nodes go at once", &"100%")
        }
        (Retention::Formula, _) => Description::new(
            format!(
                "`{table}.formula` asked for them at its last evaluation{}",
                pools::pace(autoscaler)
            ),
            pools::quicker(autoscaler),
        ),
        _ => Description::new(
            format!("`{table}` had not yet seen that they were empty{}", pools::pace(autoscaler)),
            pools::quicker(autoscaler),
        ),
    }
}

/// None for a pool whose autoscaler never moves work.
fn tell_thin(reading: &Reading, pool: usize, is_pinned: bool) -> Option<Description> {
    let (autoscaler, _) = reading.scenario.autoscaler_of(pool)?;
    let name = &reading.scenario.pools[pool].name;
    let table = format!("autoscalers.{}", autoscaler.name);
    Some(match &autoscaler.rule {
        ScalingRule::Karpenter(_) | ScalingRule::Cluster(_) if is_pinned => Description::new(
            format!("work that is not `evictable` kept nodes of pool `{name}` up"),
            [Remedy::set("scheduler", "placement", "pack")]
                .into_iter()
                .chain(all_evictable(reading, pool)),
        ),
        ScalingRule::Karpenter(rule) if rule.consolidation != Consolidation::WhenUnderutilized => {
            Description::new(
                format!("`{table}.consolidation` leaves nodes alone that have work"),
                [Remedy::set(&table, "consolidation", "when_underutilized")],
            )
        }
        ScalingRule::Karpenter(rule) => Description::new(
            format!(
                "`{table}` had found no cheaper place for the work (`consolidate_after`, `spot_to_spot`)"
            ),
            (!rule.spot_to_spot).then(|| Remedy::set(&table, "spot_to_spot", true)),
        ),
        ScalingRule::Cluster(_) => Description::new(
            format!("pods fitted on no other node, or `{table}.unneeded_for` had not passed"),
            [Remedy::set(&table, "unneeded_for", Span::MINUTE)],
        ),
        _ => return None,
    })
}

/// Lets all that pins a pool's nodes be evicted.
fn all_evictable(reading: &Reading, pool: usize) -> Option<Remedy> {
    let scenario = reading.scenario;
    let fleets =
        scenario.runners.iter().filter(|fleet| !fleet.evictable && fleet.pools.contains(&pool));
    let mut tables: Vec<String> = fleets.map(|fleet| format!("runners.{}", fleet.name)).collect();
    for workload in &scenario.workloads {
        let uses_pool = |destination: &Destination| destination.pools().contains(&pool);
        if workload.stages.iter().any(|stage| !stage.evictable && uses_pool(&stage.destination)) {
            tables.push(format!("workloads.{}", workload.name));
        }
    }
    let remedy =
        tables.iter().fold(Remedy::default(), |remedy, table| remedy.and(table, "evictable", true));
    (!tables.is_empty()).then_some(remedy)
}
