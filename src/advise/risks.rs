//! What would break the advice: each assumption made worse, level by level.

use indexmap::{IndexMap, IndexSet};
use toml::Value;

use super::document::{Document, number};
use super::history::is_pipeline;
use super::market::{ASSUMED_HAZARD, literal};
use super::steps::looks_fine;
use super::trials::{OBJECTIVE, Trials};
use super::{Risk, Verdict};
use crate::error::Result;
use crate::study::Point;
use crate::units::Span;

/// One assumption at several levels, from the mildest to the worst.
struct Ladder {
    /// With `{}` for the level.
    assumption: String,
    levels: Vec<(String, Document)>,
    /// The level that the verdict is about.
    stated: usize,
}

/// `best` holds the figures of `document`.
pub(super) fn assess(trials: &Trials, document: &Document, best: &Point) -> Result<Vec<Risk>> {
    let ladders = [
        preemption(document),
        shortage(trials, document, best),
        boot(trials, document),
        load(trials, document),
        discount(trials, document),
    ];
    let risks = ladders.into_iter().flatten().map(|ladder| climb(trials, document, best, ladder));
    risks.filter_map(Result::transpose).collect()
}

/// Judges the stated level, and then looks up or down for the level at which the target is first
/// missed.
fn climb(
    trials: &Trials,
    document: &Document,
    best: &Point,
    Ladder { assumption, levels, stated }: Ladder,
) -> Result<Option<Risk>> {
    let (words, stressed) = &levels[stated];
    let is_only_level = levels.len() == 1;
    let replications = if is_only_level {
        best.replications
    } else {
        trials.effort.race.max(trials.effort.confirmation / 2)
    };
    let Some(point) = trials.measure(stressed, replications)? else { return Ok(None) };
    // Near the limit, a few replications would tell nothing.
    let enough = if point.verdict() == Some(Verdict::Undecided) {
        replications
    } else {
        trials.effort.glance
    };
    let is_fine = |level: usize| -> Result<bool> {
        Ok(trials.measure(&levels[level].1, enough)?.is_some_and(|point| looks_fine(&point)))
    };
    let mut first_missed = stated;
    if looks_fine(&point) {
        first_missed += 1;
        while first_missed < levels.len() && is_fine(first_missed)? {
            first_missed += 1;
        }
    } else {
        while first_missed > 0 && !is_fine(first_missed - 1)? {
            first_missed -= 1;
        }
    }
    let level =
        |index: usize| levels.get(index).filter(|_| !is_only_level).map(|(words, _)| words.clone());
    Ok(Some(Risk {
        assumption: assumption.replace("{}", words),
        set: document.settings_towards(stressed),
        verdict: point.verdict().unwrap_or(Verdict::Holds),
        cost: point.figure(OBJECTIVE),
        survives: first_missed.checked_sub(1).and_then(level),
        breaks: level(first_missed),
        point,
    }))
}

/// The levels at which `change` alters the document, if the stated one does.
fn ladder<L: Copy>(
    assumption: &str,
    document: &Document,
    (levels, stated): (&[L], usize),
    change: impl Fn(&mut Document, L) -> String,
) -> Option<Ladder> {
    let level = |level: &L| {
        let mut changed = document.clone();
        (change(&mut changed, *level), changed)
    };
    let levels: Vec<(String, Document)> = levels.iter().map(level).collect();
    (levels[stated].1 != *document).then(|| Ladder {
        assumption: assumption.to_owned(),
        levels,
        stated,
    })
}

fn preemption(document: &Document) -> Option<Ladder> {
    let pools = document.spot_pools();
    // Doubling a rate of next to nothing would test nothing.
    let hazard = document.preemption_hazard().unwrap_or(0.0).max(ASSUMED_HAZARD / 2.0);
    ladder(
        "Spot nodes are lost at {} an hour",
        document,
        (&[1.5, 2.0, 4.0, 8.0], 1),
        |document, factor: f64| {
            let percent = (100.0 * (1.0 - (-factor * hazard).exp())).round().min(99.0);
            for pool in &pools {
                document.remove(&format!("pools.{pool}.preemption.lifetime"));
                document.set(&format!("pools.{pool}.preemption.rate"), format!("{percent}%/h"));
            }
            format!("{percent}%")
        },
    )
}

/// The family that the advice leans on most has no spot nodes, from a quarter of the way through
/// the work.
fn shortage(trials: &Trials, document: &Document, best: &Point) -> Option<Ladder> {
    let pools = document.spot_pools();
    pools.first()?;
    let length = Span::from_secs_f64(
        best.mean("makespan_s").or(trials.today.scenario.horizon.map(Span::secs))?,
    );
    let family = most_used_family(trials, document, best);
    let assumption = match &family {
        Some((name, _)) => format!("Spot nodes of {name} run out for {{}}"),
        None => "Spot nodes run out for {}".to_owned(),
    };
    let hours = (length.hours() / 10.0).round().max(1.0) as u64;
    let name = document.unused_name("faults", "shortage");
    ladder(&assumption, document, (&[15, 60, 240], 1), |document, minutes: u64| {
        let key = |key: &str| format!("faults.{name}.{key}");
        let lasts = Span::from_secs(hours * minutes * 60).to_string();
        document.set(&key("pools"), pools.clone());
        document.set(&key("at"), length.scaled(0.25).rough().to_string());
        document.set(&key("effect"), "shortage");
        document.set(&key("lasts"), lasts.as_str());
        if let Some((_, types)) = &family {
            document.set(&key("types"), types.clone());
        }
        lasts
    })
}

/// The family with the largest bill for spot, and all its types. None for plain pools.
fn most_used_family(
    trials: &Trials,
    document: &Document,
    best: &Point,
) -> Option<(String, Vec<String>)> {
    let scenario = trials.select(document, 1).source().ok()?.resolve().ok()?;
    let offerings = || scenario.pools.iter().flat_map(|pool| &*pool.offerings);
    let mut bills: IndexMap<&str, f64> = IndexMap::new();
    for (name, _, cost) in
        best.cost_by_type().into_iter().filter(|(_, purchase, _)| *purchase == "spot")
    {
        *bills.entry(&offerings().find(|it| it.instance_type == name)?.family).or_default() += cost;
    }
    let (family, _) = bills.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let types: IndexSet<String> =
        offerings().filter(|it| it.family == family).map(|it| literal(&it.instance_type)).collect();
    Some((family.to_owned(), types.into_iter().collect()))
}

fn boot(trials: &Trials, document: &Document) -> Option<Ladder> {
    let launches = |pool: &String| document.is_spot(pool) || document.scaler_of(pool).is_some();
    let pools: Vec<String> = document.names("pools").into_iter().filter(launches).collect();
    let usual =
        trials.today.scenario.pools.iter().map(|pool| Span::from_micros_f64(pool.boot.mean()));
    let usual = usual.fold(Span::MINUTE, Span::max);
    ladder("Nodes take {} to boot", document, (&[1.5, 2.0, 4.0], 1), |document, factor: f64| {
        let boot = usual.scaled(factor).rough().to_string();
        for pool in &pools {
            document.set(&format!("pools.{pool}.boot"), boot.as_str());
        }
        boot
    })
}

fn load(trials: &Trials, document: &Document) -> Option<Ladder> {
    ladder(
        "There is {} more work",
        document,
        (&[10, 25, 50, 100, 200], 2),
        |document, percent: u32| {
            let factor = 1.0 + f64::from(percent) / 100.0;
            for workload in &trials.today.scenario.workloads {
                add_work(
                    document,
                    &format!("workloads.{}", workload.name),
                    is_pipeline(workload),
                    factor,
                );
            }
            format!("{percent}%")
        },
    )
}

fn add_work(document: &mut Document, workload: &str, is_pipeline: bool, factor: f64) {
    let key = |name: &str| format!("{workload}.{name}");
    if document.has(&key("trace")) {
        let key = key(if is_pipeline { "scale" } else { "load" });
        document.set(&key, (document.number(&key).unwrap_or(1.0) * factor * 1e3).round() / 1e3);
        return;
    }
    let tasks = document.task_tables(workload).into_iter().map(|table| format!("{table}.tasks"));
    let many_tasks: Vec<String> = tasks.filter(|key| document.number(key) > Some(1.0)).collect();
    let keys = match ["arrivals", "in_flight"].map(key).into_iter().find(|key| document.has(key)) {
        Some(key) => vec![key],
        None if many_tasks.is_empty() => vec![key("count")],
        None => many_tasks,
    };
    for key in keys {
        if let Some(value) = multiplied(document.get(&key).unwrap_or(&Value::Integer(1)), factor) {
            document.set(&key, value);
        }
    }
}

/// A count, a rate, `every 10m` or a schedule of rates, with `factor` times the work.
fn multiplied(value: &Value, factor: f64) -> Option<Value> {
    if let Some(count) = number(value) {
        return Some(((count * factor).ceil() as i64).into());
    }
    if let Some(schedule) = value.as_table() {
        let parts =
            schedule.iter().map(|(part, rate)| Some((part.clone(), multiplied(rate, factor)?)));
        return parts.collect::<Option<toml::Table>>().map(Value::Table);
    }
    let text = value.as_str()?.trim();
    if let Some(gap) = text.strip_prefix("every") {
        return Some(
            format!("every {}", gap.trim().parse::<Span>().ok()?.scaled(1.0 / factor)).into(),
        );
    }
    let (count, period) = text.split_once('/')?;
    Some(
        format!("{}/{period}", (count.trim().parse::<f64>().ok()? * factor * 1e6).round() / 1e6)
            .into(),
    )
}

/// It can break only a target on the cost, but it moves the saving more than any other assumption.
fn discount(trials: &Trials, document: &Document) -> Option<Ladder> {
    trials.today.market.as_ref().filter(|market| market.is_discount_assumed)?;
    let is_assumed = |pool: &String| {
        document.has_catalog(pool) && !document.has(&format!("pools.{pool}.spot_discount"))
    };
    let pools: Vec<String> = document.spot_pools().into_iter().filter(is_assumed).collect();
    ladder("Spot is only {} cheaper", document, (&[30], 0), |document, percent: u32| {
        for pool in &pools {
            document.set(&format!("pools.{pool}.spot_discount"), format!("{percent}%"));
        }
        format!("{percent}%")
    })
}
