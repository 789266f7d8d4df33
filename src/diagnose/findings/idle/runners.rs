//! Why runners stayed while they had no job.

use super::{IdleCause, IdleDiagnosis, NOTABLE_IDLE, split};
use crate::diagnose::finding::{Evidence, Finding, FindingKind};
use crate::diagnose::findings::waiting::cause::Pace;
use crate::diagnose::findings::waiting::runners::sooner;
use crate::diagnose::remedy::{Prospects, Remedy, round_time};
use crate::diagnose::run::IndexedRun;
use crate::diagnose::sums::{TimeSplit, share};
use crate::scenario::spec::{FleetSpec, RunnerMetric};
use crate::sim::holdups::Retention;
use crate::sim::record::{Decision, FleetSnapshot, Snapshot};
use crate::units::{Instant, Span};

pub(crate) struct IdleRunners {
    pub(crate) table: String,
    pub(crate) causes: TimeSplit<IdleCause>,
    pub(crate) share_of_life: f64,
    pub(crate) runaway: Option<Runaway>,
}

/// Reservations that compounded with the busy metric.
pub(crate) struct Runaway {
    pub(crate) most_runners: u32,
    pub(crate) most_jobs: u32,
    /// The moment with the most idle runners.
    pub(crate) at: Instant,
    pub(crate) fleet: FleetSnapshot,
    pub(crate) last_decision: Option<Decision>,
}

pub(crate) fn find(run: &IndexedRun) -> Vec<Finding> {
    (0..run.scenario.runners.len()).filter_map(|fleet| of_fleet(run, fleet)).collect()
}

fn of_fleet(run: &IndexedRun, fleet: usize) -> Option<Finding> {
    let spec = &run.scenario.runners[fleet];
    let table = format!("runners.{}", spec.name);
    let pods = run.record.pods.iter().filter(|pod| pod.fleet == fleet);
    let lived: f64 = pods.map(|pod| (pod.ended.unwrap_or(run.end()) - pod.created).secs()).sum();
    let own = || run.record.holdups.idle_runners.iter().filter(|((its, _), _)| *its == fleet);
    let (causes, remedies) = split(
        own().map(|((_, retention), spent)| (spent.seconds, diagnose(spec, *retention))).collect(),
    );
    let share_of_life = share(causes.total_seconds, lived);
    if share_of_life < NOTABLE_IDLE {
        return None;
    }
    let most_idle = own().map(|(_, spent)| spent.peak as usize).max()?;
    let ((_, greatest), spent) = own().max_by(|a, b| a.1.seconds.total_cmp(&b.1.seconds))?;
    let peak = spent.at_peak.as_ref().filter(|_| *greatest == Retention::Compounding);
    let runaway = peak.map(|moment| runaway(run, fleet, &table, moment));
    let (kind, harm) = match runaway {
        Some(_) => (FindingKind::Runaway, share(spent.seconds, lived) / 2.0),
        None => (FindingKind::IdleRunners, Finding::IDLING),
    };
    let prospects = Prospects::to_lower(format!("{table}.idle_hours"), remedies);
    let evidence = Evidence::IdleRunners(IdleRunners { table, causes, share_of_life, runaway });
    Some(Finding { prospects, harm, ..Finding::new(kind, most_idle, evidence) })
}

fn runaway(run: &IndexedRun, fleet: usize, table: &str, peak: &Snapshot) -> Runaway {
    let moments = || run.record.timeline.iter().chain([peak]);
    Runaway {
        most_runners: moments().map(|moment| moment.fleets[fleet].target).max().unwrap_or_default(),
        most_jobs: moments()
            .map(|moment| moment.fleets[fleet].busy + moment.queued)
            .max()
            .unwrap_or_default(),
        at: peak.at,
        fleet: peak.fleets[fleet],
        last_decision: run.last_decision(table, peak.at).cloned(),
    }
}

fn diagnose(spec: &FleetSpec, retention: Retention) -> IdleDiagnosis {
    let table = format!("runners.{}", spec.name);
    let fleet = table.clone();
    let set = |key: &str, value: &dyn ToString| Remedy::set(&table, key, value.to_string());
    match (retention, spec.arc()) {
        (Retention::Floor(key), arc) => {
            let half = spec.min.values().max().unwrap_or_default() / 2;
            let would_stick = half == 0 && arc.is_some_and(|arc| arc.metric == RunnerMetric::Busy);
            IdleCause::RunnerFloor { fleet, key }.with((!would_stick).then(|| set(key, &half)))
        }
        (Retention::Delay(key), _) => {
            IdleCause::RunnerDelay { fleet, key }.with([set(key, &Span::MINUTE)])
        }
        (Retention::Compounding, _) => {
            IdleCause::Compounding.with([set("metric", &"webhook"), set("reservation", &"default")])
        }
        (Retention::BusyMetric, Some(arc)) => IdleCause::BusyMetric { fleet }
            .with([set("scale_down_threshold", &"60%")].into_iter().chain(sooner(spec, arc))),
        (Retention::Reservations, Some(arc)) => IdleCause::Reserved { fleet }
            .with(arc.reservation.map(|lasts| set("reservation", &round_time(lasts.scaled(0.5))))),
        (_, Some(arc)) => {
            IdleCause::EndsUnseen { fleet, pace: Pace::of_arc(spec, arc) }.with(sooner(spec, arc))
        }
        (_, None) => IdleCause::NoQuietPoll { fleet }.with([]),
    }
}
