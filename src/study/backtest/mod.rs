//! A replay's figures beside those that its history recorded.

mod activity;
mod caveats;

pub(crate) use activity::{Activity, Level};

use super::ceilings::size_settings;
use super::statistics::{Confidence, nearest_rank};
use super::{Estimate, Point};
use crate::error::{Error, Result};
use crate::scenario::spec::{Arrivals, Trace};
use crate::scenario::{Scenario, Unit};
use crate::sim::Simulator;
use crate::sim::record::Detail;
use crate::units::Span;

/// Two figures agree within this share of the recorded one.
pub(crate) const TOLERANCE: f64 = 0.1;
/// Or within this many seconds: histories round their times, and any real scheduler takes a moment to start a task.
pub(crate) const TOLERANCE_S: f64 = 5.0;
/// Concurrency takes a full record, so it is measured on at most this many replications.
const RECORDED_REPLICATIONS: u32 = 10;

pub(crate) struct Backtest {
    pub(crate) figures: Vec<Figure>,
    pub(crate) recorded: Activity,
    /// Replication 0; none if it was too long to record.
    pub(crate) simulated: Option<Activity>,
    /// What makes the two sides unlike, or the test weak.
    pub(crate) caveats: Vec<String>,
    /// The settings that bound how many replayed tasks run at once.
    pub(crate) sizes: Vec<String>,
}

pub(crate) struct Figure {
    pub(crate) name: &'static str,
    pub(crate) topic: Topic,
    /// None if the history cannot say.
    pub(crate) recorded: Option<f64>,
    pub(crate) simulated: Estimate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Topic {
    Waits,
    Makespan,
    Concurrency,
}

/// How the replay stands to the history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Agreement {
    Agrees,
    Lower,
    Higher,
    NotRecorded,
    NotSimulated,
}

impl Figure {
    pub(crate) fn unit(&self) -> Unit {
        if self.topic == Topic::Concurrency { Unit::Count } else { Unit::Seconds }
    }

    /// The history is one draw, so it agrees with any replay whose usual spread covers it.
    pub(crate) fn agreement(&self) -> Agreement {
        let Some(recorded) = self.recorded else { return Agreement::NotRecorded };
        let Estimate { mean: Some(mean), p05, p95, .. } = self.simulated else { return Agreement::NotSimulated };
        let least = if self.unit() == Unit::Seconds { TOLERANCE_S } else { 0.0 };
        let is_close = (mean - recorded).abs() <= (TOLERANCE * recorded).max(least);
        match p05.zip(p95).is_some_and(|(low, high)| (low..=high).contains(&recorded)) {
            is_covered if is_covered || is_close => Agreement::Agrees,
            _ if mean < recorded => Agreement::Lower,
            _ => Agreement::Higher,
        }
    }
}

/// The workloads that replay a history: their indices, and each one's trace and start.
fn replayed(scenario: &Scenario) -> (Vec<usize>, Vec<(&Trace, Span)>) {
    let traces = scenario.workloads.iter().enumerate().filter_map(|(index, workload)| match &workload.arrivals {
        Arrivals::Trace(trace) => Some((index, (trace, workload.at))),
        _ => None,
    });
    traces.unzip()
}

pub(crate) fn require_history(scenario: &Scenario) -> Result<()> {
    if replayed(scenario).0.is_empty() {
        return Err(Error::new("no workload has a `trace`, so there is no history to test against")
            .help("give a workload `trace = \"FILE\"`, or start from `poolsim init --from FILE`"));
    }
    Ok(())
}

impl Backtest {
    /// `point` holds the figures of the simulator's scenario.
    pub(crate) fn new(simulator: &Simulator, point: &Point) -> Self {
        let scenario = simulator.scenario();
        let (workloads, traces) = replayed(scenario);
        let recorded = Activity::recorded(&traces);
        let scope = match workloads[..] {
            [only] => format!("workloads.{}.", scenario.workloads[only].name),
            _ => String::new(),
        };
        let measured = |name, topic, recorded| {
            let simulated = point.estimate(&format!("{scope}{name}")).copied().unwrap_or_default();
            Figure { name, topic, recorded, simulated }
        };
        let waits = &recorded.waits;
        let stated = traces.iter().filter_map(|(trace, at)| Some(*at + trace.history.recorded_makespan?));
        let ends =
            traces.iter().flat_map(|(trace, at)| trace.history.rows.iter().filter_map(|row| Some(*at + row.end()?)));
        let makespan = stated.chain(ends).max();
        let (simulated, [means, peaks]) = concurrency(simulator, &workloads, point);
        let running =
            |name, recorded, values| Figure { name, topic: Topic::Concurrency, recorded, simulated: estimate(values) };
        let figures = vec![
            measured(
                "wait_mean_s",
                Topic::Waits,
                (!waits.is_empty()).then(|| waits.iter().sum::<f64>() / waits.len() as f64),
            ),
            measured("wait_p50_s", Topic::Waits, nearest_rank(waits, 0.5)),
            measured("wait_p95_s", Topic::Waits, nearest_rank(waits, 0.95)),
            measured("wait_max_s", Topic::Waits, waits.last().copied()),
            measured("makespan_s", Topic::Makespan, makespan.map(Span::secs)),
            running("running_mean", recorded.running.mean(), means),
            running("running_peak", recorded.running.peak(), peaks),
        ];
        let caveats = caveats::find(scenario, &workloads, &traces);
        let sizes = size_settings(scenario, &workloads);
        Self { caveats, sizes, figures, recorded, simulated }
    }
}

/// Replication 0, and the mean and the peak of running tasks in each of the first replications.
fn concurrency(simulator: &Simulator, workloads: &[usize], point: &Point) -> (Option<Activity>, [Vec<f64>; 2]) {
    let mut first = None;
    let mut means = Vec::new();
    let mut peaks = Vec::new();
    let count = point.replications.min(RECORDED_REPLICATIONS);
    for replication in 0..if point.is_deterministic { 1 } else { count } {
        let (_, record) = simulator.record(replication, Detail::Full);
        if record.cut_at.is_some() {
            return Default::default();
        }
        let activity = Activity::simulated(&record, workloads);
        means.push(activity.running.mean().unwrap_or(0.0));
        peaks.push(activity.running.peak().unwrap_or(0.0));
        first.get_or_insert(activity);
    }
    for values in [&mut means, &mut peaks] {
        values.resize(count as usize, values[0]);
    }
    (first, [means, peaks])
}

fn estimate(mut values: Vec<f64>) -> Estimate {
    let Some(interval) = Confidence::REPORTED.mean(&values) else { return Estimate::default() };
    values.sort_unstable_by(f64::total_cmp);
    Estimate {
        mean: Some(interval.mean),
        low: interval.low,
        high: interval.high,
        p05: nearest_rank(&values, 0.05),
        p95: nearest_rank(&values, 0.95),
        n: values.len() as u32,
    }
}
