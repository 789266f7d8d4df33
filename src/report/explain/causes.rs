//! The chains behind attempts lost to controllers, and to the task itself.

use super::finding::{Finding, clock, exact_clock, grouped_by, sighting};
use super::losses::Losses;
use super::reading::Reading;
use super::remedy::Remedy;
use crate::report::figure::amount;
use crate::report::words::{counted, grouped, joined};
use crate::scenario::spec::Cause;
use crate::scenario::{Route, Unit};
use crate::sim::record::{AttemptOutcome, AttemptRecord, Decision, PodRecord};

/// What a controller did to a busy runner on each route, to follow its name and precede the count.
fn route_story(route: Route) -> String {
    let story = match route {
        Route::RestartRace => {
            "deleted runners that looked idle while they restarted, but then took a job"
        }
        Route::OfflineButBusy => "deleted working runners that the service listed as offline",
        Route::AssignedNotYetBusy => {
            "deleted runners that had a job but were not yet listed as busy"
        }
        Route::Ordinal => {
            "shrank a stateful set, which removes its highest pods even if they are busy"
        }
        Route::Exiting => {
            "left runners registered while they exited, so that they were handed another job"
        }
        Route::NodeLoss => "drained nodes that held busy runners",
    };
    format!("{story} (route {}, `lost_{}`)", route.letter().to_ascii_uppercase(), route.name())
}

/// Karpenter gives this as the reason for each step of one.
pub(super) fn is_consolidation(decision: &Decision) -> bool {
    decision.saw.contains("consolidate")
}

pub(super) fn decision(losses: &Losses, route: Option<Route>) -> Finding {
    let reading = losses.reading;
    let by_decision = losses.by_blame();
    let decision = &reading.record.decisions[by_decision[0].0];
    let struck = &by_decision[0].1;
    let story = match (route, losses.cause) {
        _ if is_consolidation(decision) => {
            "consolidated nodes that still ran tasks (`consolidation`)".to_owned()
        }
        (Some(route), _) => route_story(route),
        (None, Cause::HealthCheck) => "acted on nodes that still ran tasks".to_owned(),
        (None, Cause::Evicted) => "drained nodes that still ran tasks".to_owned(),
        (None, _) => "scaled in nodes that still ran tasks".to_owned(),
    };
    let lost = counted(losses.indices.len(), "attempt");
    let mut done = decision.did.clone();
    match (counted(by_decision.len(), "such decision"), struck.len()) {
        _ if by_decision.len() == 1 => {}
        (all, 1) => done += &format!(" (one of {all})"),
        (all, lost) => done += &format!(" (the worst of {all}, with {lost} lost)"),
    }
    let when_empty = is_consolidation(decision)
        .then(|| Remedy::set(&decision.controller, "consolidation", "when_empty"));
    let pod = struck[0]
        .pod
        .map(|pod| pod_story(&reading.record.pods[pod], struck[0]) + "; at the decision ");
    Finding {
        truth: Some(pod.unwrap_or_default() + &decision.truth),
        seen: Some(sighting(decision)),
        done: Some(done),
        closer: Some(format!("--task {}", struck[0].task)),
        candidates: losses.to_prevent(
            gentler(reading, &decision.controller, struck[0]).into_iter().chain(when_empty),
        ),
        ..losses.finding(format!("`{}` {story}: {lost} lost", decision.controller))
    }
}

/// The setting under which a controller would have spared an attempt.
fn gentler(reading: &Reading, controller: &str, attempt: &AttemptRecord) -> Option<Remedy> {
    let fleet = attempt.pod.map(|pod| &reading.scenario.runners[reading.record.pods[pod].fleet]);
    let table = fleet
        .map_or_else(|| reading.table_of(attempt.task), |fleet| format!("runners.{}", fleet.name));
    match (attempt.outcome, attempt.route) {
        (AttemptOutcome::Lost(Cause::Evicted), _) => Some(Remedy::set(&table, "evictable", false)),
        (AttemptOutcome::Lost(Cause::ScaleDown), None | Some(Route::NodeLoss)) => {
            Some(Remedy::set(controller, "removal", "drain"))
        }
        (AttemptOutcome::Lost(Cause::ScaleDown), Some(_)) => {
            Some(Remedy::set(&table, "controller", "arc-0.22"))
        }
        _ => None,
    }
}

/// The one route that no decision lies behind.
pub(super) fn exiting(losses: &Losses) -> Finding {
    let reading = losses.reading;
    let attempt = &losses.reading.record.attempts[losses.indices[0]];
    let pod = attempt.pod.map(|pod| &reading.record.pods[pod]);
    let fleet = pod.map_or("", |pod| &reading.scenario.runners[pod.fleet].name);
    let lost = counted(losses.indices.len(), "attempt");
    Finding {
        truth: pod.map(|pod| pod_story(pod, attempt) + "; its one job was already done"),
        seen: Some("by the service: a runner that was still registered, and idle".to_owned()),
        closer: Some(format!("--task {}", attempt.task)),
        candidates: losses.to_prevent(gentler(reading, "", attempt)),
        ..losses.finding(format!("`runners.{fleet}` {}: {lost} lost", route_story(Route::Exiting)))
    }
}

fn pod_story(pod: &PodRecord, attempt: &AttemptRecord) -> String {
    let task = attempt.task;
    let start = exact_clock(attempt.start);
    let end = exact_clock(attempt.end);
    format!("runner {} took task {task} at {start} and was stopped at {end}", pod.runner)
}

/// Losses that nothing in the record is to blame for.
pub(super) fn own(losses: &Losses) -> Finding {
    let reading = losses.reading;
    let by_task = grouped_by(losses.attempts(), |attempt| attempt.task);
    let victims = |task: &usize| reading.victims.get(task).map_or(0, Vec::len);
    let (task, repeats) = by_task
        .iter()
        .rev()
        .max_by_key(|(task, repeats)| (victims(task), repeats.len()))
        .unwrap_or(&by_task[0]);
    let stage = reading.stage(*task);
    let last = repeats[repeats.len() - 1];
    let chance = |share: f64, words: &str| {
        (share > 0.0).then(|| format!("{} {words}", amount(share, Unit::Share)))
    };
    let (what, why) = match (losses.cause, stage.timeout) {
        (Cause::Error, _) => {
            let errors = chance(stage.error_chance.0, "of attempts do (`error_chance`)");
            let bugs = chance(stage.bug_chance.0, "of tasks always do (`bug_chance`)");
            (
                "ended in an error".to_owned(),
                format!(", as {}", joined(&errors.into_iter().chain(bugs).collect::<Vec<_>>())),
            )
        }
        (Cause::Timeout, Some(timeout)) => {
            ("timed out".to_owned(), format!(", needing more than its `timeout` of {timeout}"))
        }
        (cause, _) => (format!("ended as `{}`", cause.name()), String::new()),
    };
    let again = if repeats.len() > 1 {
        format!(", the last of {} times", grouped(repeats.len() as u64))
    } else {
        String::new()
    };
    let place = format!(
        "{} on {} at {}",
        reading.task_name(*task),
        reading.node_name(last.node),
        clock(last.end)
    );
    Finding {
        truth: Some(format!("{place} {what}{again}{why}")),
        closer: Some(format!("--task {task}")),
        ..losses.finding(format!("{} {what}", counted(losses.indices.len(), "attempt")))
    }
}
