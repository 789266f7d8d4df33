//! Where the idle time went: nodes that were up and empty, and runners that had no job.

use std::collections::BTreeMap;

use super::Figures;
use super::finding::{Finding, Part, clock, percent, seconds, share, sighting};
use super::reading::Reading;
use super::remedy::{Candidates, Remedy, round_time};
use super::waiting::{Telling, pools, queue_order, runners};
use crate::report::words::counted;
use crate::scenario::spec::{Autoscaler, RunnerMetric};
use crate::sim::holdups::{Retention, Spent, Vacancy};
use crate::sim::record::{NodeName, NodeState};
use crate::units::{Instant, Span};

/// Less idle time than this share of the whole is not worth a finding.
const NOTABLE_IDLE: f64 = 0.25;
/// A cause with less of the idle time than this gets no remedy.
const NOTABLE_SHARE: f64 = 0.1;

pub(super) fn findings(reading: &Reading, figures: &Figures) -> Vec<Finding> {
    let fleets = (0..reading.scenario.runners.len()).filter_map(|fleet| of_fleet(reading, fleet));
    fleets.chain(of_nodes(reading, figures)).collect()
}

/// The seconds that a pool's nodes were ready and empty, by cause.
pub(super) fn empty_time(reading: &Reading, pool: usize) -> BTreeMap<Vacancy, f64> {
    let reasons = reading.record.holdups.vacancies.get(pool).map_or(&[][..], Vec::as_slice);
    let mut steps: Vec<(Instant, i32)> = reasons.iter().map(|(at, _)| (*at, 0)).collect();
    for node in reading.nodes.keys().filter(|node| node.pool == pool) {
        steps.extend(empty_periods(reading, *node).into_iter().flat_map(|(start, end)| [(start, 1), (end, -1)]));
    }
    steps.sort_unstable();
    let mut time = BTreeMap::new();
    let mut empty = 0;
    for two in steps.windows(2) {
        empty += two[0].1;
        let reason = reasons[..reasons.partition_point(|(at, _)| *at <= two[0].0)].last();
        if let Some((_, vacancy)) = reason.filter(|_| empty > 0 && two[1].0 > two[0].0) {
            *time.entry(*vacancy).or_default() += f64::from(empty) * (two[1].0 - two[0].0).secs();
        }
    }
    time
}

/// When a node was ready, with neither a task nor a pod on it.
fn empty_periods(reading: &Reading, node: NodeName) -> Vec<(Instant, Instant)> {
    let life = &reading.nodes[&node];
    let unready =
        life.stays.iter().filter(|stay| stay.entry.state != NodeState::Ready).map(|stay| (stay.entry.at, stay.end));
    let tasks = reading.attempts_on(life).map(|attempt| (attempt.placed, attempt.end));
    let mut taken: Vec<_> = unready.chain(tasks).chain(life.pods.iter().copied()).collect();
    taken.push((reading.end(), reading.end()));
    taken.sort_unstable();
    let mut free_from = life.stays.first().map_or(reading.end(), |stay| stay.entry.at);
    let mut periods = Vec::new();
    for (start, end) in taken {
        periods.extend((start > free_from).then_some((free_from, start)));
        free_from = free_from.max(end);
    }
    periods
}

/// Gives each cause its share, and the larger ones their remedies.
fn add_causes(finding: &mut Finding, mut causes: Vec<(f64, Telling)>) {
    let total = causes.iter().map(|(seconds, _)| seconds).sum();
    causes.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (seconds, telling) in causes {
        finding.parts.extend(Part::new(&telling.clause, seconds, total));
        if share(seconds, total) >= NOTABLE_SHARE {
            finding.candidates.remedies.extend(telling.remedies);
        }
    }
}

fn of_nodes(reading: &Reading, figures: &Figures) -> Option<Finding> {
    let stays = reading.nodes.values().flat_map(|life| &life.stays);
    let billed: f64 = stays.filter(|stay| stay.entry.state.is_billed()).map(|stay| stay.length().secs()).sum();
    let mut causes = Vec::new();
    for pool in 0..reading.scenario.pools.len() {
        causes.extend(
            empty_time(reading, pool).into_iter().map(|(cause, time)| (time, tell_vacancy(reading, pool, cause, time))),
        );
    }
    let empty: f64 = causes.iter().map(|(seconds, _)| seconds).sum();
    if share(empty, billed) < NOTABLE_IDLE {
        return None;
    }
    let headline =
        format!("Nodes stood empty for {} in all, {} of their billed time", seconds(empty), percent(empty, billed));
    let metric = if figures.get("cost") > 0.0 { "cost" } else { "node_hours" };
    let mut finding = Finding {
        candidates: Candidates::to_lower(metric, []),
        harm: -2.0,
        ..Finding::new("idle_nodes", reading.nodes.len(), headline)
    };
    add_causes(&mut finding, causes);
    Some(finding)
}

fn tell_vacancy(reading: &Reading, index: usize, vacancy: Vacancy, empty_seconds: f64) -> Telling {
    let pool = &reading.scenario.pools[index];
    let name = &pool.name;
    match (vacancy, reading.scenario.autoscaler_of(index)) {
        (Vacancy::Unfit, _) => {
            Telling::new(format!("nodes of pool `{name}` were kept for a task that fits none of them"), [])
        }
        (Vacancy::QueueOrder, _) => queue_order(reading),
        (Vacancy::Controller(retention), Some((autoscaler, _))) => tell_retention(name, autoscaler, retention),
        _ => {
            let table = format!("pools.{name}");
            let half_the_empty = (empty_seconds / reading.end().secs() / 2.0).ceil() as u32;
            let fewer = pool.nodes.saturating_sub(half_the_empty);
            let clause = format!("pool `{name}` has no autoscaler (`{table}.nodes` = {})", pool.nodes);
            Telling::new(clause, (fewer > 0).then(|| Remedy::set(&table, "nodes", fewer)))
        }
    }
}

fn tell_retention(pool: &str, autoscaler: &Autoscaler, retention: Retention) -> Telling {
    let table = format!("autoscalers.{}", autoscaler.name);
    match retention {
        Retention::Floor(key) => {
            Telling::new(format!("`{table}.{key}` kept nodes in pool `{pool}`"), [Remedy::set(&table, key, 0)])
        }
        Retention::Delay(key) => Telling::new(
            format!("`{table}.{key}` had not passed in pool `{pool}`"),
            [Remedy::set(&table, key, Span::MINUTE)],
        ),
        Retention::Formula => Telling::new(
            format!("`{table}.formula` asked for them at its last evaluation ({})", pools::pace(autoscaler)),
            pools::quicker(autoscaler),
        ),
        _ => Telling::new(
            format!("`{table}` had not yet seen that they were empty ({})", pools::pace(autoscaler)),
            pools::quicker(autoscaler),
        ),
    }
}

fn of_fleet(reading: &Reading, fleet: usize) -> Option<Finding> {
    let table = format!("runners.{}", reading.scenario.runners[fleet].name);
    let pods = reading.record.pods.iter().filter(|pod| pod.fleet == fleet);
    let lived: f64 = pods.map(|pod| (pod.ended.unwrap_or(reading.end()) - pod.created).secs()).sum();
    let own = || reading.record.holdups.idle_runners.iter().filter(|((its, _), _)| *its == fleet);
    let idle: f64 = own().map(|(_, spent)| spent.seconds).sum();
    if share(idle, lived) < NOTABLE_IDLE {
        return None;
    }
    let time = format!("idle for {} in all, {} of their time", seconds(idle), percent(idle, lived));
    let most_idle = own().map(|(_, spent)| spent.peak as usize).max()?;
    let mut finding = Finding {
        candidates: Candidates::to_lower(format!("{table}.idle_hours"), []),
        harm: -1.5,
        ..Finding::new("idle_runners", most_idle, format!("The runners of `{table}` were {time}"))
    };
    let ((_, greatest), spent) = own().max_by(|a, b| a.1.seconds.total_cmp(&b.1.seconds))?;
    if *greatest == Retention::Compounding {
        tell_runaway(&mut finding, reading, fleet, spent);
        finding.then = Some(format!("runners were {time}"));
        finding.harm = share(spent.seconds, lived) / 2.0;
    }
    add_causes(
        &mut finding,
        own().map(|((_, cause), spent)| (spent.seconds, tell_idle_runners(reading, fleet, *cause))).collect(),
    );
    Some(finding)
}

fn tell_runaway(finding: &mut Finding, reading: &Reading, fleet: usize, spent: &Spent) {
    let Some(moment) = &spent.at_peak else { return };
    let (table, state) = runners::state(reading, fleet, moment);
    let table = table.unwrap_or_default();
    let timeline = || reading.record.timeline.iter().chain([moment]);
    let runners = timeline().map(|it| it.fleets[fleet].target).max().unwrap_or_default();
    let jobs = timeline().map(|it| it.fleets[fleet].busy + it.queued).max().unwrap_or_default();
    finding.kind = "runaway";
    finding.headline = format!(
        "`{table}` grew to {} for at most {} at once: its `reservation` compounds with its busy `metric`",
        counted(runners, "runner"),
        counted(jobs, "job")
    );
    finding.truth = Some(format!("at {} {state}", clock(moment.at)));
    finding.seen = reading.last_decision(&table, moment.at).map(sighting);
    finding.done = Some(
        "each pass scaled the last number, which had the reservations in it, and then added them again".to_owned(),
    );
}

fn tell_idle_runners(reading: &Reading, fleet: usize, retention: Retention) -> Telling {
    let spec = &reading.scenario.runners[fleet];
    let table = format!("runners.{}", spec.name);
    let set = |key: &str, value: &dyn ToString| Remedy::set(&table, key, value.to_string());
    match (retention, spec.arc()) {
        (Retention::Floor(key), _) => {
            let half = spec.min.values().max().unwrap_or_default() / 2;
            let would_stick = half == 0 && spec.arc().is_some_and(|arc| arc.metric == RunnerMetric::Busy);
            Telling::new(format!("`{table}.{key}` kept them"), (!would_stick).then(|| set(key, &half)))
        }
        (Retention::Delay(key), _) => {
            Telling::new(format!("`{table}.{key}` had not passed"), [set(key, &Span::MINUTE)])
        }
        (Retention::Compounding, _) => Telling::new(
            "reservations were added on top of the busy metric".to_owned(),
            [set("metric", &"webhook"), set("reservation", &"default")],
        ),
        (Retention::BusyMetric, Some(arc)) => Telling::new(
            format!("the busy metric shrinks a step at a time, and only under `{table}.scale_down_threshold`"),
            [set("scale_down_threshold", &"60%")].into_iter().chain(runners::sooner(spec, arc)),
        ),
        (Retention::Reservations, Some(arc)) => Telling::new(
            format!("they were reserved, on top of `min` or of the metric (`{table}.reservation`)"),
            arc.reservation.map(|lasts| set("reservation", &round_time(lasts.scaled(0.5)))),
        ),
        (_, Some(arc)) => Telling::new(
            format!("`{table}` had not yet seen that jobs had ended ({})", runners::pace(spec, arc)),
            runners::sooner(spec, arc),
        ),
        (_, None) => {
            Telling::new(format!("a scale set drops idle runners only after a quiet poll (`{table}.interval`)"), [])
        }
    }
}
