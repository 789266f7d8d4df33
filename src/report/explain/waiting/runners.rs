//! What kept a fleet from having a runner for a job, in words, and what might change it.

use super::Description;
use crate::report::explain::reading::Reading;
use crate::report::explain::remedy::{Remedy, round_time};
use crate::report::words::counted;
use crate::scenario::spec::{ArcSettings, Runners, ScaleStep};
use crate::sim::holdups::Restraint;
use crate::sim::record::Snapshot;
use crate::units::Span;

pub(super) fn tell_start(reading: &Reading, fleet: usize) -> Description {
    let spec = &reading.scenario.runners[fleet];
    let table = format!("runners.{}", spec.name);
    let reused =
        (spec.single_use && spec.arc().is_some()).then(|| Remedy::set(&table, "single_use", false));
    let min = spec.min.values().max().unwrap_or_default();
    let warm = Remedy::set(&table, "min", (min * 2).max(spec.max.div_ceil(4)).min(spec.max));
    Description::new(
        format!("runners were starting (`{table}.boot` and `register`)"),
        reused.into_iter().chain([warm]),
    )
}

pub(super) fn tell(reading: &Reading, fleet: usize, restraint: Restraint) -> Description {
    let spec = &reading.scenario.runners[fleet];
    let table = format!("runners.{}", spec.name);
    match (restraint, spec.arc()) {
        (Restraint::Cap(_), _) => Description::new(
            format!("all runners were taken, at their cap (`{table}.max` = {})", spec.max),
            [Remedy::set(&table, "max", (spec.max * 2).max(1))],
        ),
        (_, Some(arc)) => of_arc(reading, spec, arc, restraint),
        (_, None) => {
            Description::new(format!("the listener had not yet heard of them (`{table}.lag`)"), [])
        }
    }
}

fn of_arc(
    reading: &Reading,
    spec: &Runners,
    arc: &ArcSettings,
    restraint: Restraint,
) -> Description {
    let table = format!("runners.{}", spec.name);
    let set = |key: &str, value: &dyn ToString| Remedy::set(&table, key, value.to_string());
    let by_queue = by_queue_alone(&table, arc);
    match restraint {
        Restraint::NoMetric => Description::new(format!("`{table}` has no `metric`, so it stayed at its `min`"), [by_queue])
            .at_fault("metric_stuck", "nothing told it of the jobs: from 0.23 there is no default metric"),
        Restraint::BusyMetricAtZero => Description::new(
            format!("`{table}` could not leave 0 runners: its `metric` is busy, and its `min` is 0"),
            [set("metric", &"busy_then_queue"), set("min", &1)],
        )
        .at_fault("metric_stuck", "it grows only when runners are busy, and with none it never sees the queued jobs"),
        Restraint::BusyMetric => {
            let (key, step, larger) = match arc.scale_up {
                ScaleStep::Factor(factor) => ("scale_up_factor", factor, (factor * 2.0).floor()),
                ScaleStep::Adjustment(step) => ("scale_up_adjustment", step.into(), f64::from(step) * 2.0),
            };
            let clause = format!("`{table}` grew by one step a resync, however many jobs waited (`{key}` = {step})");
            let mechanism = format!(
                "the `metric` busy sees only runners, not the queue, and is read about every {} (`interval`)",
                spec.interval
            );
            Description::new(clause, [by_queue, set(key, &larger)].into_iter().chain(sooner(spec, arc))).at_fault("metric_slow", mechanism)
        }
        Restraint::FirstPage => Description::new(
            format!("`{table}` counted only the first 30 jobs of each run (`controller` = arc-0.20)"),
            [set("controller", &"arc-0.21")],
        )
        .at_fault("jobs_uncounted", "it reads one page of a run's jobs, finished ones included, and so wanted too few runners"),
        Restraint::Reservations => {
            let lasts = arc.reservation.unwrap_or_default();
            let lossless = (arc.event_loss.0 > 0.0).then(|| set("event_loss", &"0%"));
            let or_lost = if lossless.is_some() { ", or were lost (`event_loss`)" } else { "" };
            let clause = format!("reservations lapsed before their jobs ended (`{table}.reservation` = {lasts}){or_lost}");
            Description::new(clause, [set("reservation", &(lasts * 4).max(Span::HOUR)), by_queue].into_iter().chain(lossless))
                .at_fault("reservations_lapsed", "it wants a runner for each live reservation, and no new one comes for a job that still waits")
        }
        Restraint::NotReplaced => Description::new(
            format!("`{table}` did not replace finished runners while jobs were queued (`single_use`, under webhooks)"),
            [by_queue, set("single_use", &false), set("max", &(spec.max * 2))],
        )
        .at_fault(
            "runners_not_replaced",
            format!(
                "with a `reservation`, it makes no runner until a new job's webhook comes or {} pass; queued jobs send none",
                ArcSettings::REPLACE_AFTER
            ),
        ),
        Restraint::Budget => {
            let api = &reading.scenario.apis[spec.api.unwrap_or_default()];
            let budget = format!("apis.{}", api.name);
            let larger = Remedy::set(&budget, "limit", format!("{}/{}", api.calls.saturating_mul(3), api.window));
            Description::new(format!("`{table}` had no API calls left (`{budget}.limit`)"), [larger])
        }
        Restraint::OneAtATime => Description::new(
            format!("pods were started one at a time (`{table}.stateful_set`)"),
            [set("stateful_set", &false)],
        ),
        _ => Description::new(format!("`{table}` had not yet seen them ({})", pace(spec, arc)), sooner(spec, arc)),
    }
}

/// Scales on the queue metric, with no webhooks.
fn by_queue_alone(table: &str, arc: &ArcSettings) -> Remedy {
    let is_adjusted = |step| matches!(step, ScaleStep::Adjustment(_));
    let unused = [
        ("reservation", arc.reservation.is_some()),
        ("scale_up_adjustment", is_adjusted(arc.scale_up)),
        ("scale_down_adjustment", is_adjusted(arc.scale_down)),
    ];
    let unused = unused.into_iter().filter(|(_, is_set)| *is_set);
    unused.fold(Remedy::set(table, "metric", "queue"), |remedy, (key, _)| {
        remedy.and(table, key, "default")
    })
}

pub(crate) fn pace(spec: &Runners, arc: &ArcSettings) -> String {
    format!("`interval` = {}, `cache` = {}", spec.interval, arc.cache)
}

pub(crate) fn sooner(spec: &Runners, arc: &ArcSettings) -> Option<Remedy> {
    let table = format!("runners.{}", spec.name);
    let interval = round_time(spec.interval.scaled(0.2));
    let remedy = Remedy::set(&table, "interval", interval);
    let remedy = if arc.cache > interval {
        remedy.and(&table, "cache", round_time(interval.scaled(0.5)))
    } else {
        remedy
    };
    (interval < spec.interval).then_some(remedy)
}

/// A fleet's table, and the fleet at one moment in words.
pub(crate) fn state(
    reading: &Reading,
    fleet: usize,
    moment: &Snapshot,
) -> (Option<String>, String) {
    let now = moment.fleets[fleet];
    let runners = now.busy + now.idle + now.starting;
    let busy = if runners > 0 { format!(", {} of them busy,", now.busy) } else { String::new() };
    let state =
        format!("it had {}{busy} under a target of {}", counted(runners, "runner"), now.target);
    (Some(format!("runners.{}", reading.scenario.runners[fleet].name)), state)
}
