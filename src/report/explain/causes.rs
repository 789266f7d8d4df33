//! The chains behind attempts lost to controllers, memory, the provider, and the task itself.

use super::finding::{Finding, clock, exact_clock, grouped_by, length, median, sighting, were};
use super::losses::Losses;
use super::reading::Reading;
use super::remedy::{Candidates, Remedy, round_time};
use crate::report::figure::amount;
use crate::report::words::{counted, grouped, joined};
use crate::scenario::spec::{Cause, OomRule, Pool};
use crate::scenario::{Route, Unit};
use crate::sim::record::{AttemptOutcome, AttemptRecord, NodeState, PodRecord};
use crate::units::Span;

/// What a controller did to a busy runner on each route, to follow its name and precede the count.
fn route_story(route: Route) -> String {
    let story = match route {
        Route::RestartRace => "deleted runners that looked idle while they restarted, but then took a job",
        Route::OfflineButBusy => "deleted working runners that the service listed as offline",
        Route::AssignedNotYetBusy => "deleted runners that had a job but were not yet listed as busy",
        Route::Ordinal => "shrank a stateful set, which removes its highest pods even if they are busy",
        Route::Exiting => "left runners registered while they exited, so that they were handed another job",
        Route::NodeLoss => "drained nodes that held busy runners",
    };
    format!("{story} (route {}, `lost_{}`)", route.letter().to_ascii_uppercase(), route.name())
}

pub(super) fn decision(losses: &Losses, route: Option<Route>) -> Finding {
    let (reading, by_decision) = (losses.reading, losses.by_blame());
    let (decision, struck) = (&reading.record.decisions[by_decision[0].0], &by_decision[0].1);
    let story = match (route, losses.cause) {
        (Some(route), _) => route_story(route),
        (None, Cause::HealthCheck) => "acted on nodes that still ran tasks".to_owned(),
        (None, Cause::Evicted) => route_story(Route::NodeLoss),
        (None, _) => "scaled in nodes that still ran tasks".to_owned(),
    };
    let lost = counted(losses.indices.len(), "attempt");
    let mut done = decision.did.clone();
    match (counted(by_decision.len(), "such decision"), struck.len()) {
        _ if by_decision.len() == 1 => {}
        (all, 1) => done += &format!(" (one of {all})"),
        (all, lost) => done += &format!(" (the worst of {all}, with {lost} lost)"),
    }
    let pod = struck[0].pod.map(|pod| pod_story(&reading.record.pods[pod], struck[0]) + "; at the decision ");
    Finding {
        truth: Some(pod.unwrap_or_default() + &decision.truth),
        seen: Some(sighting(decision)),
        done: Some(done),
        closer: Some(format!("--task {}", struck[0].task)),
        candidates: losses.to_prevent(gentler(reading, &decision.controller, struck[0])),
        ..losses.finding(format!("`{}` {story}: {lost} lost", decision.controller))
    }
}

/// The setting under which a controller would have spared an attempt.
fn gentler(reading: &Reading, controller: &str, attempt: &AttemptRecord) -> Option<Remedy> {
    let fleet = attempt.pod.map(|pod| &reading.scenario.runners[reading.record.pods[pod].fleet]);
    let table = fleet.map_or_else(|| reading.table_of(attempt.task), |fleet| format!("runners.{}", fleet.name));
    match (attempt.outcome, attempt.route) {
        (AttemptOutcome::Lost(Cause::Evicted), _) => Some(Remedy::set(&table, "evictable", false)),
        (AttemptOutcome::Lost(Cause::ScaleDown), None | Some(Route::NodeLoss)) => {
            Some(Remedy::set(controller, "removal", "drain"))
        }
        (AttemptOutcome::Lost(Cause::ScaleDown), Some(_)) => Some(Remedy::set(&table, "controller", "arc-0.22")),
        _ => None,
    }
}

/// The one route that no decision lies behind.
pub(super) fn exiting(losses: &Losses) -> Finding {
    let (reading, attempt) = (losses.reading, &losses.reading.record.attempts[losses.indices[0]]);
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
    let (task, start, end) = (attempt.task, exact_clock(attempt.start), exact_clock(attempt.end));
    format!("runner {} took task {task} at {start} and was stopped at {end}", pod.runner)
}

pub(super) fn memory(losses: &Losses, pool: &Pool) -> Finding {
    let (reading, by_kill) = (losses.reading, losses.by_blame());
    let kills = || by_kill.iter().map(|(kill, _)| &reading.record.memory_kills[*kill]);
    let process =
        |task: usize, process: usize| reading.stage(task).processes.get(process).map_or("", |it| &it.name[..]);
    let by_process = grouped_by(kills(), |kill| process(kill.task, kill.process));
    let (name, alike) = &by_process[0];
    let (kill, limit) = (alike[0], pool.room().memory);
    let spikes = alike.iter().filter(|kill| kill.spiking).count();
    let pattern = match by_kill.len() {
        1 => String::new(),
        all => format!("; it was `{name}` in {} of {all} kills, {spikes} times in a spike", alike.len()),
    };
    let truth = format!(
        "at {} the {} on {} used {} of its {limit}; the largest process was `{name}` of task {}, {} {}{pattern}",
        clock(kill.at),
        counted(kill.attempts, "task"),
        reading.node_name(kill.node),
        kill.used.rough(),
        kill.task,
        if kill.spiking { "spiking to" } else { "at" },
        kill.size.rough(),
    );
    let seen = match kill.requested.0 {
        0 => "the scheduler counts requests, not use, and these tasks requested no `memory`".to_owned(),
        _ => format!("the scheduler counts requests, not use, and those came to {}, which fit", kill.requested.rough()),
    };
    let done = match pool.oom {
        OomRule::LargestProcess => {
            "the kernel killed that one process, which ended its task; the node stayed up and looked healthy"
        }
        OomRule::AllTasks => "the kernel killed every task on the node (`oom` = all_tasks)",
    };
    let (times, lost) = (counted(by_kill.len(), "time"), counted(losses.indices.len(), "attempt"));
    Finding {
        truth: Some(truth),
        seen: Some(seen),
        done: Some(done.to_owned()),
        closer: Some(format!("--task {}", kill.task)),
        ..losses.finding(format!(
            "Memory ran out {times} in pool `{}`, and {lost} {} killed",
            pool.name,
            were(losses.indices.len())
        ))
    }
}

/// Attempts whose node reached its `max_lifetime`.
pub(super) fn lifetime(losses: &Losses, pool: usize) -> Finding {
    let reading = losses.reading;
    let settings = &reading.scenario.pools[pool];
    let cap = settings.preemption.max_lifetime.unwrap_or_default();
    let by_task = grouped_by(losses.attempts(), |attempt| attempt.task);
    let (task, repeats) = &by_task[0];
    let stage = reading.stage(*task);
    let had_whole_life = |attempt: &&&AttemptRecord| {
        let stays = &reading.nodes[&attempt.node].stays;
        stays.iter().any(|stay| stay.entry.state == NodeState::Ready && stay.entry.at == attempt.placed)
    };
    let is_hopeless = stage.checkpoint.is_none() && repeats.iter().any(|attempt| had_whole_life(&attempt));
    let key = format!("`pools.{}.preemption.max_lifetime`", settings.name);
    let lost = counted(losses.indices.len(), "attempt");
    let name = reading.task_name(*task);
    let (headline, truth) = if is_hopeless {
        (
            format!("A task is longer than the {cap} that a node may live ({key}): {lost} lost"),
            format!("{name} had a new node for its whole life and still did not end, so it can never end in this pool"),
        )
    } else {
        (
            format!("Nodes reached the end of their {cap} ({key}), which ended {lost}"),
            format!("{name} lost {} this way", counted(repeats.len(), "attempt")),
        )
    };
    let table = reading.table_of(*task);
    let fallback = stage.failure.fallback.iter().map(|fallback| {
        let names: Vec<&str> = fallback.pools.iter().map(|pool| reading.scenario.pools[*pool].name.as_str()).collect();
        Remedy::set(&table, "pools", names.join(","))
    });
    let remedies = checkpoint(reading, *task, cap.scaled(0.5)).into_iter().chain(fallback);
    Finding {
        truth: Some(truth),
        seen: Some(notice(settings)),
        done: Some(saving(reading, *task)),
        closer: Some(format!("--task {task}")),
        candidates: Candidates::to_lower(losses.waste_metric(), remedies),
        ..losses.finding(headline)
    }
}

/// Saves a task's work a few times within `lasted`, if it saves none.
pub(super) fn checkpoint(reading: &Reading, task: usize, lasted: Span) -> Option<Remedy> {
    let stage = reading.stage(task);
    let may_save = stage.checkpoint.is_none() && !stage.destination.pools().is_empty();
    may_save.then(|| Remedy::set(&reading.table_of(task), "checkpoint.every", round_time(lasted.scaled(0.25))))
}

pub(super) fn preemption(losses: &Losses, pool: usize) -> Finding {
    let reading = losses.reading;
    let settings = &reading.scenario.pools[pool];
    let typical = median(losses.attempts().map(|it| it.end - it.start));
    let changes = reading.record.node_changes.iter();
    let taken = changes.filter(|change| change.preempted && change.node.pool == pool).count();
    let by_task = grouped_by(losses.attempts(), |attempt| attempt.task);
    let (task, repeats) = &by_task[0];
    let mut truth = format!("the provider took back one of its nodes {}", counted(taken, "time"));
    truth += if settings.preemption.trace.is_some() { ", following the capacity history" } else { "" };
    truth += &format!("; a lost attempt had typically run for {}", length(typical));
    if repeats.len() > 2 {
        truth += &format!("; {} lost {} this way", reading.task_name(*task), repeats.len());
    }
    let lost = counted(losses.indices.len(), "attempt");
    Finding {
        truth: Some(truth),
        seen: Some(notice(settings)),
        done: Some(saving(reading, *task)),
        closer: Some(format!("--task {task}")),
        candidates: Candidates::to_lower(losses.waste_metric(), checkpoint(reading, *task, typical)),
        ..losses.finding(format!("Preemption in pool `{}` ended {lost}", settings.name))
    }
}

pub(super) fn notice(pool: &Pool) -> String {
    match pool.preemption.notice {
        notice if notice.is_zero() => "nothing beforehand: there is no `preemption.notice`".to_owned(),
        notice => format!("a notice {notice} before each loss, after which the node took no new task"),
    }
}

/// What was done to keep the work of a task that is interrupted.
pub(super) fn saving(reading: &Reading, task: usize) -> String {
    let Some(checkpoint) = reading.stage(task).checkpoint else {
        return "no work was saved: without a `checkpoint` a task starts over".to_owned();
    };
    let every = checkpoint
        .every
        .map(|every| if every.is_zero() { "all the time".to_owned() } else { format!("every {every}") });
    let on_notice = checkpoint.on_notice.then(|| format!("on notice (which takes {})", checkpoint.save));
    format!(
        "work was saved {}, and resumed from there",
        joined(&every.into_iter().chain(on_notice).collect::<Vec<_>>())
    )
}

/// Losses that nothing in the record is to blame for.
pub(super) fn own(losses: &Losses) -> Finding {
    let reading = losses.reading;
    let by_task = grouped_by(losses.attempts(), |attempt| attempt.task);
    let victims = |task: &usize| reading.victims.get(task).map_or(0, Vec::len);
    let (task, repeats) =
        by_task.iter().rev().max_by_key(|(task, repeats)| (victims(task), repeats.len())).unwrap_or(&by_task[0]);
    let (stage, last) = (reading.stage(*task), repeats[repeats.len() - 1]);
    let chance = |share: f64, words: &str| (share > 0.0).then(|| format!("{} {words}", amount(share, Unit::Share)));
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
    let place = format!("{} on {} at {}", reading.task_name(*task), reading.node_name(last.node), clock(last.end));
    Finding {
        truth: Some(format!("{place} {what}{again}{why}")),
        closer: Some(format!("--task {task}")),
        ..losses.finding(format!("{} {what}", counted(losses.indices.len(), "attempt")))
    }
}
