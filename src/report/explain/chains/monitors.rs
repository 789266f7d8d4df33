//! Clients that asked and did not learn: monitors that timed out, and API budgets that ran out.

use super::Chain;
use crate::diagnose::findings::api_budget::{ApiUser, SpentBudget};
use crate::diagnose::findings::monitor_timeout::MonitorTimeout;
use crate::report::explain::phrases::{clock, length, percent, sighting};
use crate::report::words::{counted, grouped, joined};
use crate::scenario::spec::Method;

pub(super) fn timeout(timeout: &MonitorTimeout, waits: usize) -> Chain {
    let MonitorTimeout { monitor, wait, workflow, .. } = timeout;
    let state = wait.awaited.name();
    let tasks = counted(timeout.tasks, "task");
    let why = match wait.missed {
        0 => format!("{} of {tasks} had not been seen to get there", grouped(wait.unseen.into())),
        missed => {
            format!("{} of {tasks} had left that state before it looked", grouped(missed.into()))
        }
    };
    let mut headline = format!("Monitor `{}` timed out", monitor.name);
    if timeout.all_waits > 1 {
        headline +=
            &format!(" in {} of {}", grouped(waits as u64), counted(timeout.all_waits, "wait"));
    }
    let succeeded = grouped(timeout.succeeded as u64);
    let mut truth = format!("{succeeded} of the {tasks} of {workflow} had succeeded by then");
    if !timeout.typical_run.is_zero() {
        truth += &format!(", each running for about {}", length(timeout.typical_run));
    }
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
    let outcome = match timeout.workflow_end {
        Some((at, true)) => format!("though the workflow succeeded at {}", clock(at)),
        Some((at, false)) => format!("and the workflow failed at {}", clock(at)),
        None => "and the workflow never ended".to_owned(),
    };
    Chain {
        headline: format!("{headline} waiting for `{state}`: {why}"),
        truth: Some(truth),
        seen: Some(looks(timeout)),
        done: Some(done),
        then: Some(format!("the monitor gave up at {}, {outcome}", clock(wait.end))),
        ..Chain::default()
    }
}

fn looks(MonitorTimeout { monitor, wait, awaited_before, .. }: &MonitorTimeout) -> String {
    if let Some(later) = awaited_before {
        let state = wait.awaited.name();
        return format!(
            "only tasks that were past `{state}`, since it had first waited for `{}`",
            later.name()
        );
    }
    let asked = match monitor.method {
        Method::Counts => "the totals, in one call".to_owned(),
        Method::Exact | Method::Reached => format!("{} to a call", counted(monitor.batch, "task")),
    };
    let mut text = format!(
        "{asked}, and a pause of {} after each round, so that up to {} passed between two looks at a task",
        monitor.interval,
        length(wait.longest_round)
    );
    if wait.refused > 0 {
        text += &format!("; the API refused {}", counted(wait.refused, "call"));
    }
    text
}

pub(super) fn spent_budget(budget: &SpentBudget, refused: usize) -> Chain {
    let calls = |user: &ApiUser| {
        let runners =
            user.most_runners.map(|most| format!(" for up to {}", counted(most, "runner")));
        format!(
            "`{}` made {}{}",
            user.table,
            counted(user.calls, "call"),
            runners.unwrap_or_default()
        )
    };
    let first = budget.first_refusal.as_ref();
    let share = percent(budget.share_refused);
    Chain {
        headline: format!(
            "The budget of API `{}`, {} in {}, ran out: {} refused",
            budget.api.name,
            counted(budget.api.calls, "call"),
            budget.api.window,
            counted(refused, "call")
        ),
        truth: Some(joined(&budget.users.iter().map(calls).collect::<Vec<_>>())),
        seen: first.map(sighting),
        done: first.map(|decision| format!("it {}, while {}", decision.did, decision.truth)),
        then: Some(format!("{share} of calls were refused, and what needed their answers waited")),
        ..Chain::default()
    }
}
