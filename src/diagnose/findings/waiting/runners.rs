//! What kept a fleet from having a runner for a job, and what might change it.

use super::cause::{Pace, WaitCause, WaitDiagnosis};
use crate::diagnose::remedy::{Remedy, round_time};
use crate::diagnose::run::IndexedRun;
use crate::scenario::spec::{ArcSettings, FleetSpec, ScaleStep};
use crate::sim::holdups::Restraint;
use crate::units::Span;

pub(super) fn diagnose_start(spec: &FleetSpec) -> WaitDiagnosis {
    let fleet = format!("runners.{}", spec.name);
    let reused =
        (spec.single_use && spec.arc().is_some()).then(|| Remedy::set(&fleet, "single_use", false));
    let min = spec.min.values().max().unwrap_or_default();
    let warm = Remedy::set(&fleet, "min", (min * 2).max(spec.max.div_ceil(4)).min(spec.max));
    WaitCause::RunnerStart { fleet }.with(reused.into_iter().chain([warm]))
}

pub(super) fn diagnose(run: &IndexedRun, index: usize, restraint: Restraint) -> WaitDiagnosis {
    let spec = &run.scenario.runners[index];
    let fleet = format!("runners.{}", spec.name);
    match (restraint, spec.arc()) {
        (Restraint::Cap(_), _) => {
            let doubled = Remedy::set(&fleet, "max", (spec.max * 2).max(1));
            WaitCause::FleetAtCap { fleet, most: spec.max }.with([doubled])
        }
        (_, Some(arc)) => of_arc(run, spec, arc, restraint),
        (_, None) => WaitCause::ListenerLag { fleet }.with([]),
    }
}

fn of_arc(
    run: &IndexedRun,
    spec: &FleetSpec,
    arc: &ArcSettings,
    restraint: Restraint,
) -> WaitDiagnosis {
    let table = format!("runners.{}", spec.name);
    let fleet = table.clone();
    let set = |key: &str, value: &dyn ToString| Remedy::set(&table, key, value.to_string());
    let by_queue = by_queue_alone(&table, arc);
    match restraint {
        Restraint::NoMetric => WaitCause::NoMetric { fleet }.with([by_queue]),
        Restraint::BusyMetricAtZero => WaitCause::BusyMetricAtZero { fleet }
            .with([set("metric", &"busy_then_queue"), set("min", &1)]),
        Restraint::BusyMetric => {
            let (key, step, larger) = match arc.scale_up {
                ScaleStep::Factor(factor) => ("scale_up_factor", factor, (factor * 2.0).floor()),
                ScaleStep::Adjustment(step) => {
                    ("scale_up_adjustment", step.into(), f64::from(step) * 2.0)
                }
            };
            WaitCause::BusyMetric { fleet, key, step, interval: spec.interval }
                .with([by_queue, set(key, &larger)].into_iter().chain(sooner(spec, arc)))
        }
        Restraint::FirstPage => {
            WaitCause::FirstPage { fleet }.with([set("controller", &"arc-0.21")])
        }
        Restraint::Reservations => {
            let after = arc.reservation.unwrap_or_default();
            let loses_events = arc.event_loss.0 > 0.0;
            let longer = set("reservation", &(after * 4).max(Span::HOUR));
            let lossless = loses_events.then(|| set("event_loss", &"0%"));
            WaitCause::ReservationsLapsed { fleet, after, loses_events }
                .with([longer, by_queue].into_iter().chain(lossless))
        }
        Restraint::NotReplaced => WaitCause::NotReplaced { fleet }.with([
            by_queue,
            set("single_use", &false),
            set("max", &(spec.max * 2)),
        ]),
        Restraint::Budget => {
            let api = &run.scenario.apis[spec.api.unwrap_or_default()];
            let tripled = format!("{}/{}", api.calls.saturating_mul(3), api.window);
            WaitCause::NoApiCalls { fleet, api: api.name.clone() }.with([Remedy::set(
                &format!("apis.{}", api.name),
                "limit",
                tripled,
            )])
        }
        Restraint::OneAtATime => {
            WaitCause::OneAtATime { fleet }.with([set("stateful_set", &false)])
        }
        _ => WaitCause::Unseen { scaler: fleet, pace: Pace::of_arc(spec, arc) }
            .with(sooner(spec, arc)),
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

/// Has the controller see changes sooner.
pub(crate) fn sooner(spec: &FleetSpec, arc: &ArcSettings) -> Option<Remedy> {
    let table = format!("runners.{}", spec.name);
    let interval = round_time(spec.interval.scaled(0.2));
    if interval >= spec.interval {
        return None;
    }
    let mut remedy = Remedy::set(&table, "interval", interval);
    if arc.cache > interval {
        remedy = remedy.and(&table, "cache", round_time(interval.scaled(0.5)));
    }
    Some(remedy)
}
