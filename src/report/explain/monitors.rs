//! Clients that asked and did not learn: monitors that timed out, and API budgets that ran out.

use super::Figures;
use super::finding::{
    Finding, clock, grouped_by, length, median, percent, share, sighting, stand_bys,
};
use super::reading::Reading;
use crate::report::words::{counted, grouped, joined};
use crate::scenario::spec::{Method, Monitor};
use crate::sim::record::{MonitorWait, TaskOutcome};

pub(super) fn findings(reading: &Reading, figures: &Figures) -> Vec<Finding> {
    let timed_out = reading.record.monitor_waits.iter().filter(|wait| wait.timed_out);
    let groups = grouped_by(timed_out, |wait| (wait.monitor, wait.awaited, wait.missed > 0));
    let budgets = (0..reading.scenario.apis.len()).filter_map(|api| budget(reading, figures, api));
    groups.iter().map(|(_, waits)| timeouts(reading, waits)).chain(budgets).collect()
}

fn timeouts(reading: &Reading, waits: &[&MonitorWait]) -> Finding {
    let wait = waits.iter().rev().max_by_key(|wait| wait.unseen).unwrap_or(&waits[0]);
    let monitor = &reading.scenario.monitors[wait.monitor];
    let state = wait.awaited.name();
    let all = reading
        .record
        .monitor_waits
        .iter()
        .filter(|it| (it.monitor, it.awaited) == (wait.monitor, wait.awaited))
        .count();
    let tasks = counted(reading.record.workflows[wait.workflow].tasks, "task");
    let why = match wait.missed {
        0 => format!("{} of {tasks} had not been seen to get there", grouped(wait.unseen.into())),
        missed => {
            format!("{} of {tasks} had left that state before it looked", grouped(missed.into()))
        }
    };
    let times = if all > 1 {
        format!(" in {} of {}", grouped(waits.len() as u64), counted(all, "wait"))
    } else {
        String::new()
    };
    let headline =
        format!("Monitor `{}` timed out{times} waiting for `{state}`: {why}", monitor.name);
    let polled = format!(
        "polled on to its `timeout` of {}, making {}",
        monitor.timeout,
        counted(wait.calls, "call")
    );
    let done = match monitor.method {
        Method::Exact if wait.missed > 0 => {
            format!("`method` = exact must see each task in `{state}`, so it {polled}")
        }
        _ => format!("it {polled}"),
    };
    let outcome = match reading.record.workflows[wait.workflow].ended {
        Some((at, true)) => format!("though the workflow succeeded at {}", clock(at)),
        Some((at, false)) => format!("and the workflow failed at {}", clock(at)),
        None => "and the workflow never ended".to_owned(),
    };
    Finding {
        truth: Some(progress(reading, wait)),
        seen: Some(looks(monitor, wait)),
        done: Some(done),
        then: Some(format!("the monitor gave up at {}, {outcome}", clock(wait.end))),
        harm: share(waits.len() as f64, all as f64),
        ..Finding::new("monitor_timeout", waits.len(), headline)
    }
}

/// How the watched tasks really fared.
fn progress(reading: &Reading, wait: &MonitorWait) -> String {
    let record = reading.record;
    let tasks = record.tasks.iter().filter(|task| task.workflow == wait.workflow);
    let succeeded = tasks
        .filter(|task| matches!(task.ended, Some((at, TaskOutcome::Succeeded)) if at <= wait.end))
        .count();
    let attempts = record
        .attempts
        .iter()
        .filter(|attempt| record.tasks[attempt.task].workflow == wait.workflow);
    let ran = median(attempts.map(|attempt| attempt.end - attempt.start));
    format!(
        "{} of the {} of {} had succeeded by then{}",
        grouped(succeeded as u64),
        counted(record.workflows[wait.workflow].tasks, "task"),
        reading.workflow_name(wait.workflow),
        if ran.is_zero() {
            String::new()
        } else {
            format!(", each running for about {}", length(ran))
        },
    )
}

fn looks(monitor: &Monitor, wait: &MonitorWait) -> String {
    let mut earlier = monitor.wait_for.iter().take_while(|&&phase| phase != wait.awaited);
    if let Some(later) = earlier.find(|&&phase| phase > wait.awaited).filter(|_| wait.missed > 0) {
        return format!(
            "only tasks that were past `{}`, since it had first waited for `{}`",
            wait.awaited.name(),
            later.name()
        );
    }
    let asked = match monitor.method {
        Method::Counts => "the totals, in one call".to_owned(),
        Method::Exact | Method::Reached => format!("{} to a call", counted(monitor.batch, "task")),
    };
    let refused = if wait.refused > 0 {
        format!("; the API refused {}", counted(wait.refused, "call"))
    } else {
        String::new()
    };
    let pause = monitor.interval;
    let gap = length(wait.longest_round);
    format!(
        "{asked}, and a pause of {pause} after each round, so that up to {gap} passed between two looks at a task{refused}"
    )
}

fn budget(reading: &Reading, figures: &Figures, api: usize) -> Option<Finding> {
    let scenario = reading.scenario;
    let budget = &reading.scenario.apis[api];
    let refused = Some(figures.get(&format!("apis.{}.api_refused", budget.name)))
        .filter(|&refused| refused > 0.0)?;
    let granted = figures.get(&format!("apis.{}.api_calls", budget.name));
    let calls = |table: String| {
        format!(
            "`{table}` made {}",
            counted(figures.get(&format!("{table}.api_calls")) as u64, "call")
        )
    };
    let fleets = scenario.runners.iter().filter(|fleet| fleet.api == Some(api)).map(|fleet| {
        let peak = figures.get(&format!("runners.{}.peak", fleet.name));
        format!(
            "{} for up to {}",
            calls(format!("runners.{}", fleet.name)),
            counted(peak as u64, "runner")
        )
    });
    let monitors = scenario
        .monitors
        .iter()
        .filter(|it| it.api == Some(api))
        .map(|it| calls(format!("monitors.{}", it.name)));
    let limit = counted(budget.calls, "call");
    let window = budget.window;
    let headline = format!(
        "The budget of API `{}`, {limit} in {window}, ran out: {} refused",
        budget.name,
        counted(refused as u64, "call")
    );
    let first = stand_bys(reading)
        .find(|decision| decision.saw.contains(&format!("apis.{} ", budget.name)));
    Some(Finding {
        truth: Some(joined(&fleets.chain(monitors).collect::<Vec<_>>())),
        seen: first.map(sighting),
        done: first.map(|decision| format!("it {}, while {}", decision.did, decision.truth)),
        then: Some(format!(
            "{} of calls were refused, and what needed their answers waited",
            percent(refused, granted + refused)
        )),
        // A refusal delays work but destroys none.
        harm: share(refused, granted + refused) / 10.0,
        ..Finding::new("api_budget", refused as usize, headline)
    })
}
