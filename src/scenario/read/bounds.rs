//! Refuses a scenario whose run would never end, or would not fit in memory or in reasonable time.

use std::collections::BTreeMap;

use super::table::Table;
use crate::error::{Error, Result};
use crate::formats::Replay;
use crate::limits;
use crate::scenario::spec::{Arrivals, Scenario, Stage, Trigger, Workload};
use crate::units::{Dist, Schedule, Span};

pub(super) fn check(scenario: &Scenario, top: &Table) -> Result<()> {
    check_nodes(scenario, top)?;
    check_arrivals_stop(scenario, top)?;
    check_tasks_at_once(scenario, top)?;
    check_tasks(scenario, top)?;
    check_looks(scenario, top)
}

fn past_limit(amount: f64, what: &str, limit: u64) -> Error {
    let amount = if amount < 1e15 { format!("{amount:.0}") } else { format!("{amount:.1e}") };
    Error::new(format!("this makes {amount} {what}, above the limit of {limit}"))
}

/// The most nodes that the file lets a pool have; none if a formula or a deadline decides.
pub(in crate::scenario) fn most_nodes(scenario: &Scenario) -> Vec<Option<u32>> {
    let mut most: Vec<_> = scenario.pools.iter().map(|pool| Some(pool.nodes)).collect();
    for sized in scenario.autoscalers.iter().flat_map(|autoscaler| autoscaler.rule.pools()) {
        most[sized.pool] = sized.max.map(|max| max.max(scenario.pools[sized.pool].nodes));
    }
    most
}

fn check_nodes(scenario: &Scenario, top: &Table) -> Result<()> {
    let pools = scenario.pools.iter().zip(most_nodes(scenario));
    let nodes: Vec<_> =
        pools.map(|(pool, most)| (&pool.name, most.unwrap_or(pool.nodes))).collect();
    let runners: Vec<_> =
        scenario.runners.iter().map(|runners| (&runners.name, runners.max)).collect();
    for (sort, key, what, counts) in
        [("pools", "nodes", "nodes", nodes), ("runners", "max", "runners", runners)]
    {
        let mut total = 0;
        for (name, count) in counts {
            total += count;
            if total > limits::NODES {
                let error =
                    past_limit(total.into(), &format!("{what} in all"), limits::NODES.into());
                return Err(top.blame(
                    &format!("{sort}.{name}.{key}"),
                    error.help("lower `nodes`, or a `max`"),
                ));
            }
        }
    }
    Ok(())
}

/// The key that says how much of a workload comes.
fn volume_key(workload: &Workload) -> String {
    let key = match workload.stream() {
        Arrivals::AtOnce => "count",
        Arrivals::Poisson(_) | Arrivals::Every(_) => "arrivals",
        Arrivals::InFlight(_) => "in_flight",
        Arrivals::Trace(_) => "trace",
    };
    format!("workloads.{}.{key}", workload.name)
}

/// Per hour, over a week.
fn mean_rate(rates: &Schedule<f64>) -> f64 {
    let mut time = Span::ZERO;
    let mut arrivals = 0.0;
    while time < Span::WEEK {
        let (rate, holds) = rates.at(time);
        let holds = holds.min(Span::WEEK - time);
        time += holds;
        arrivals += rate * holds.hours();
    }
    arrivals / Span::WEEK.hours()
}

/// How long the longest stage's tasks take, on average.
fn workflow_length(workload: &Workload) -> Span {
    let length = |stage: &Stage| Span::from_micros_f64(stage.setup.mean() + stage.duration.mean());
    workload.stages.iter().map(length).max().unwrap_or_default()
}

/// Workflows per hour, for arrivals that go on until something stops them.
fn steady_rate(workload: &Workload, scenario: &Scenario) -> Option<f64> {
    match workload.stream() {
        Arrivals::Poisson(rates) => Some(mean_rate(rates)),
        Arrivals::Every(gap) => Some(1.0 / gap.hours()),
        Arrivals::InFlight(count) => {
            let pools = scenario.pools.iter().zip(most_nodes(scenario));
            let slots = pools.map(|(pool, most)| {
                pool.room().slots.as_f64() * most.map_or(f64::INFINITY, f64::from)
            });
            Some(
                f64::from(*count).min(slots.sum())
                    / workflow_length(workload).hours().max(f64::MIN_POSITIVE),
            )
        }
        Arrivals::AtOnce | Arrivals::Trace(_) => None,
    }
}

/// When the last workflow is expected, if nothing but the workload's own keys stops them.
pub(crate) fn last_arrival(workload: &Workload, scenario: &Scenario) -> Span {
    let length = match (steady_rate(workload, scenario), workload.count) {
        (None, _) => Span::ZERO,
        (Some(0.0), Some(_)) if matches!(workload.arrivals, Arrivals::InFlight(_)) => Span::ZERO,
        (Some(rate), Some(count)) => Span::HOUR.scaled(count as f64 / rate),
        (Some(_), None) => Span::FOREVER,
    };
    (workload.at + length).min(workload.until.unwrap_or(Span::FOREVER))
}

fn check_arrivals_stop(scenario: &Scenario, top: &Table) -> Result<()> {
    let is_endless = |workload: &&Workload| last_arrival(workload, scenario) > Span::LIMIT;
    let Some(workload) =
        scenario.workloads.iter().find(is_endless).filter(|_| scenario.horizon.is_none())
    else {
        return Ok(());
    };
    let error = match workload.count {
        None => Error::new("arrivals never stop, and the run has no horizon").help(
            "give the workload an `until` or a `count`, or give a `horizon` at the top of the file",
        ),
        Some(count) => Error::new(format!(
            "{count} arrivals would take longer than the limit of {} days",
            limits::DAYS
        ))
        .help("lower `count`, raise the rate, or give an `until` or a `horizon`"),
    };
    Err(top.blame(&volume_key(workload), error))
}

/// For a history that is repeated, in each round.
fn tasks_per_workflow(workload: &Workload) -> f64 {
    match workload.trace() {
        Some(trace) if trace.repeats.is_some() => trace.history.rows.len() as f64 * trace.load,
        Some(_) => 1.0,
        None => workload.stages.iter().map(|stage| stage.tasks.mean().max(1.0)).sum(),
    }
}

fn check_tasks_at_once(scenario: &Scenario, top: &Table) -> Result<()> {
    let mut by_start = BTreeMap::<Span, f64>::new();
    for workload in &scenario.workloads {
        if let Arrivals::Trace(trace) = &workload.arrivals
            && trace.history.rows.len() as f64 * trace.load > limits::HISTORY_ROWS as f64
        {
            let error = Error::new(format!(
                "this load replays more than the limit of {} rows",
                limits::HISTORY_ROWS
            ));
            return Err(top.blame(
                &format!("workloads.{}.load", workload.name),
                error.help("lower `load`, or use a shorter history"),
            ));
        }
        let count = workload.count.map_or(f64::INFINITY, |count| count as f64);
        let together = by_start.entry(workload.at).or_default();
        *together += match workload.stream() {
            Arrivals::AtOnce => count * tasks_per_workflow(workload),
            Arrivals::InFlight(kept) => count.min(f64::from(*kept)) * tasks_per_workflow(workload),
            Arrivals::Trace(trace) if trace.replay == Replay::Batch => {
                count.min(trace.history.rows.len() as f64 * trace.load)
            }
            _ if workload.trace().is_some() => 1.0,
            _ => tasks_per_workflow(workload),
        };
        if *together > limits::TASKS_AT_ONCE.into() {
            let error = past_limit(*together, "tasks at once", limits::TASKS_AT_ONCE.into());
            let remedy =
                "use fewer tasks, or let workflows come over time, with `arrivals` or `in_flight`";
            return Err(top.blame(&volume_key(workload), error.help(remedy)));
        }
    }
    Ok(())
}

fn check_tasks(scenario: &Scenario, top: &Table) -> Result<()> {
    let mut total = 0.0;
    for workload in &scenario.workloads {
        let end = last_arrival(workload, scenario).min(scenario.horizon.unwrap_or(Span::FOREVER));
        let count = workload.count.map_or(f64::INFINITY, |count| count as f64);
        let workflows = match (workload.stream(), steady_rate(workload, scenario)) {
            (Arrivals::Trace(trace), _) => trace.history.rows.len() as f64 * trace.load,
            // Work that takes no time stands still, which the run itself reports.
            (Arrivals::InFlight(_), _) if workflow_length(workload).is_zero() => 0.0,
            (_, Some(rate)) => rate * (end - workload.at).hours(),
            (_, None) => count,
        };
        total += workflows.min(count) * tasks_per_workflow(workload);
        if total > limits::TASKS as f64 {
            let error = past_limit(total, "tasks in one replication", limits::TASKS);
            return Err(top
                .blame(&volume_key(workload), error.help("let fewer arrive, or shorten the run")));
        }
    }
    Ok(())
}

fn check_looks(scenario: &Scenario, top: &Table) -> Result<()> {
    let ends = scenario
        .workloads
        .iter()
        .map(|workload| last_arrival(workload, scenario) + least_length(workload));
    let run = scenario.horizon.or_else(|| ends.max()).unwrap_or_default();
    let check = |length: Span, gap_micros: f64, path: &[&str]| {
        let looks = length.micros_f64() / gap_micros;
        if looks <= limits::LOOKS as f64 {
            return Ok(());
        }
        let error = past_limit(looks, &format!("rounds in {}", length.rough()), limits::LOOKS);
        Err(top.blame(
            &path.join("."),
            error.help("make the time between them longer, or shorten the run"),
        ))
    };
    for pool in &scenario.pools {
        for loss in pool.offerings.iter().map(|offering| &offering.preemption) {
            let life = loss.lifetime.as_ref().map_or(f64::INFINITY, Dist::mean);
            let life = life.min(loss.max_lifetime.map_or(f64::INFINITY, Span::micros_f64));
            check(run, life + loss.outage.mean(), &["pools", &pool.name, "preemption"])?;
        }
        if let Some(health) = pool.health {
            check(run, health.interval.micros_f64(), &["pools", &pool.name, "health.interval"])?;
        }
    }
    for workload in &scenario.workloads {
        for process in workload.stages.iter().flat_map(|stage| &stage.processes) {
            let gap = process.spike.as_ref().map_or(f64::INFINITY, |spike| spike.every.mean());
            check(
                run,
                gap,
                &["workloads", &workload.name, "processes", &process.name, "spike_every"],
            )?;
        }
    }
    for fault in &scenario.faults {
        if let Trigger::Every { gap, .. } = &fault.trigger {
            check(run, gap.mean() / fault.groups.len() as f64, &["faults", &fault.name, "every"])?;
        }
    }
    for monitor in &scenario.monitors {
        let length = scenario.horizon.unwrap_or(run.max(monitor.timeout));
        check(
            length,
            monitor.interval.micros_f64() + monitor.latency.mean(),
            &["monitors", &monitor.name, "interval"],
        )?;
    }
    for autoscaler in &scenario.autoscalers {
        check(
            run,
            autoscaler.interval.micros_f64(),
            &["autoscalers", &autoscaler.name, "interval"],
        )?;
    }
    for runners in &scenario.runners {
        check(run, runners.interval.micros_f64(), &["runners", &runners.name, "interval"])?;
    }
    Ok(())
}

/// How long a run goes on after the workload's last arrival, at least.
/// A trace is judged by its last row alone.
fn least_length(workload: &Workload) -> Span {
    let Arrivals::Trace(trace) = &workload.arrivals else { return workflow_length(workload) };
    let Some(row) = trace.history.rows.last() else { return Span::ZERO };
    row.run + row.submit.filter(|_| trace.replay == Replay::Times).unwrap_or_default()
}
