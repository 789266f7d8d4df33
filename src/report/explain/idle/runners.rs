//! Why runners stayed while they had no job.

use super::{NOTABLE_IDLE, add_causes};
use crate::report::explain::finding::{Finding, clock, percent, seconds, share, sighting};
use crate::report::explain::reading::Reading;
use crate::report::explain::remedy::{Candidates, Remedy, round_time};
use crate::report::explain::waiting::{Description, runners};
use crate::report::words::counted;
use crate::scenario::spec::RunnerMetric;
use crate::sim::holdups::{Retention, Spent};
use crate::units::Span;

pub(super) fn finding(reading: &Reading, fleet: usize) -> Option<Finding> {
    let table = format!("runners.{}", reading.scenario.runners[fleet].name);
    let pods = reading.record.pods.iter().filter(|pod| pod.fleet == fleet);
    let lived: f64 =
        pods.map(|pod| (pod.ended.unwrap_or(reading.end()) - pod.created).secs()).sum();
    let own = || reading.record.holdups.idle_runners.iter().filter(|((its, _), _)| *its == fleet);
    let idle: f64 = own().map(|(_, spent)| spent.seconds).sum();
    if share(idle, lived) < NOTABLE_IDLE {
        return None;
    }
    let time = format!("idle for {} in all, {} of their time", seconds(idle), percent(idle, lived));
    let most_idle = own().map(|(_, spent)| spent.peak as usize).max()?;
    let mut finding = Finding {
        candidates: Candidates::to_lower(format!("{table}.idle_hours"), []),
        harm: Finding::IDLING,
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
        own()
            .map(|((_, cause), spent)| (spent.seconds, tell_idle_runners(reading, fleet, *cause)))
            .collect(),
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

fn tell_idle_runners(reading: &Reading, fleet: usize, retention: Retention) -> Description {
    let spec = &reading.scenario.runners[fleet];
    let table = format!("runners.{}", spec.name);
    let set = |key: &str, value: &dyn ToString| Remedy::set(&table, key, value.to_string());
    match (retention, spec.arc()) {
        (Retention::Floor(key), _) => {
            let half = spec.min.values().max().unwrap_or_default() / 2;
            let would_stick =
                half == 0 && spec.arc().is_some_and(|arc| arc.metric == RunnerMetric::Busy);
            Description::new(
                format!("`{table}.{key}` kept them"),
                (!would_stick).then(|| set(key, &half)),
            )
        }
        (Retention::Delay(key), _) => {
            Description::new(format!("`{table}.{key}` had not passed"), [set(key, &Span::MINUTE)])
        }
        (Retention::Compounding, _) => Description::new(
            "of the idle time: reservations were added on top of the busy metric".to_owned(),
            [set("metric", &"webhook"), set("reservation", &"default")],
        ),
        (Retention::BusyMetric, Some(arc)) => Description::new(
            format!(
                "the busy metric shrinks a step at a time, and only under `{table}.scale_down_threshold`"
            ),
            [set("scale_down_threshold", &"60%")].into_iter().chain(runners::sooner(spec, arc)),
        ),
        (Retention::Reservations, Some(arc)) => Description::new(
            format!("they were reserved, on top of `min` or of the metric (`{table}.reservation`)"),
            arc.reservation.map(|lasts| set("reservation", &round_time(lasts.scaled(0.5)))),
        ),
        (_, Some(arc)) => Description::new(
            format!(
                "`{table}` had not yet seen that jobs had ended ({})",
                runners::pace(spec, arc)
            ),
            runners::sooner(spec, arc),
        ),
        (_, None) => Description::new(
            format!("a scale set drops idle runners only after a quiet poll (`{table}.interval`)"),
            [],
        ),
    }
}
