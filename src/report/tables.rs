//! The CSV files that are written whole:
//! `summary.csv`, `stages.csv`, `offerings.csv`, `timeline.csv` and `attempts.csv`.

use std::io::{self, Write};

use crate::diagnose::run::{outcome_name, stage_name};
use crate::error::printable;
use crate::formats::cell;
use crate::scenario::Scenario;
use crate::sim::record::{NodeState, Record};
use crate::study::breakdown::{BreakdownLayout, BreakdownTable, MeanBreakdown};
use crate::study::{Point, Study};

/// A row for each point and metric.
pub(super) fn write_summary(study: &Study, out: &mut dyn Write) -> io::Result<()> {
    let mut csv = csv::Writer::from_writer(out);
    let keys = study.varied.iter().map(|axis| text(&axis.key));
    let figures = [
        "metric",
        "mean",
        "low",
        "high",
        "p05",
        "p95",
        "n",
        "delta_mean",
        "delta_low",
        "delta_high",
    ];
    csv.write_record(
        ["point".to_owned()].into_iter().chain(keys).chain(figures.map(str::to_owned)),
    )?;
    named_points(study).try_for_each(|(name, point)| write_point(&mut csv, study, &name, point))?;
    csv.flush()
}

/// Every point, then a plan's winner and base. Each is followed by its stresses.
fn named_points(study: &Study) -> impl Iterator<Item = (String, &Point)> {
    let confirmed = study.plan.iter().flat_map(|plan| [("best", &plan.best), ("base", &plan.base)]);
    let confirmed = confirmed.filter_map(|(name, point)| Some((name, point.as_ref()?)));
    study.points.iter().map(|point| (&point.name[..], point)).chain(confirmed).flat_map(
        |(name, point)| {
            let stresses = point
                .stresses
                .iter()
                .map(move |stress| (format!("{name} under {}", stress.name), stress));
            [(name.to_owned(), point)].into_iter().chain(stresses)
        },
    )
}

/// A row for each point, workload, stage and label.
pub(super) fn write_stages(study: &Study, out: &mut dyn Write) -> io::Result<()> {
    write_breakdown(study, &BreakdownLayout::of_stages(), |breakdown| &breakdown.stages, out)
}

/// A row for each point and offering that had a node.
pub(super) fn write_offerings(study: &Study, out: &mut dyn Write) -> io::Result<()> {
    write_breakdown(study, &BreakdownLayout::of_offerings(), |breakdown| &breakdown.offerings, out)
}

fn write_breakdown(
    study: &Study,
    layout: &BreakdownLayout,
    table: fn(&MeanBreakdown) -> &BreakdownTable,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut csv = csv::Writer::from_writer(out);
    let keys = study.varied.iter().map(|axis| &axis.key[..]);
    let columns = layout.names.iter().copied().chain(layout.figures.iter().map(String::as_str));
    csv.write_record(["point"].into_iter().chain(keys).chain(columns).map(text))?;
    for (name, point) in named_points(study) {
        for (names, figures) in point.breakdown.iter().flat_map(|breakdown| table(breakdown).rows())
        {
            let names = labels(&name, &point.set, study.varied.len())
                .chain(names.iter().map(|name| &**name));
            let figures =
                figures.iter().map(|figure| figure.map_or_else(String::new, |it| it.to_string()));
            csv.write_record(names.map(text).chain(figures))?;
        }
    }
    csv.flush()
}

fn write_point(
    csv: &mut csv::Writer<&mut dyn Write>,
    study: &Study,
    name: &str,
    point: &Point,
) -> csv::Result<()> {
    let labels: Vec<String> = labels(name, &point.set, study.varied.len()).map(text).collect();
    let mut deltas = point.deltas().into_iter().flatten();
    for (column, estimate) in point.estimates() {
        let delta = deltas.next().and_then(|(_, delta)| delta);
        let own = [
            estimate.mean,
            estimate.low,
            estimate.high,
            estimate.p05,
            estimate.p95,
            Some(estimate.n.into()),
        ];
        let delta = delta.map_or([None; 3], |delta| [Some(delta.mean), delta.low, delta.high]);
        let figures = own
            .into_iter()
            .chain(delta)
            .map(|figure| figure.map_or_else(String::new, |x| x.to_string()));
        csv.write_record(labels.iter().cloned().chain([text(&column.name)]).chain(figures))?;
    }
    Ok(())
}

/// The cells that say which point a row is of.
/// A plan's base has no value for any of the varied `keys`.
pub(super) fn labels<'a>(
    name: &'a str,
    set: &'a [(String, String)],
    keys: usize,
) -> impl Iterator<Item = &'a str> {
    [name].into_iter().chain((0..keys).map(|key| set.get(key).map_or("", |(_, value)| value)))
}

/// A row for each snapshot.
pub(super) fn write_timeline(
    scenario: &Scenario,
    record: &Record,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut csv = csv::Writer::from_writer(out);
    let mut header = ["time_s", "queued", "running"].map(str::to_owned).to_vec();
    for pool in &scenario.pools {
        let columns = ["target"]
            .into_iter()
            .chain(NodeState::MEMBERS.map(NodeState::name))
            .chain(["busy_slots"]);
        header.extend(columns.map(|column| format!("pools.{}.{column}", pool.name)));
    }
    for fleet in &scenario.runners {
        header.extend(
            ["target", "starting", "idle", "busy"]
                .map(|column| format!("runners.{}.{column}", fleet.name)),
        );
    }
    csv.write_record(header)?;
    for snapshot in &record.timeline {
        let mut counts = vec![f64::from(snapshot.queued), f64::from(snapshot.running)];
        for pool in &snapshot.pools {
            counts.extend(
                [pool.target].into_iter().chain(pool.nodes).map(f64::from).chain([pool.busy_slots]),
            );
        }
        for fleet in &snapshot.fleets {
            counts.extend([fleet.target, fleet.starting, fleet.idle, fleet.busy].map(f64::from));
        }
        csv.write_record(
            [snapshot.at.secs().to_string()].into_iter().chain(counts.iter().map(f64::to_string)),
        )?;
    }
    csv.flush()
}

/// A row for each attempt. Tasks and nodes have the names that `explain` takes.
pub(super) fn write_attempts(
    scenario: &Scenario,
    record: &Record,
    out: &mut dyn Write,
) -> io::Result<()> {
    const HEADER: &str = "task,attempt,workload,workflow,stage,index,pool,node,slots,memory_bytes,ready_s,start_s,end_s,outcome,lost_s";
    let mut csv = csv::Writer::from_writer(out);
    csv.write_record(HEADER.split(','))?;
    for attempt in &record.attempts {
        let task = &record.tasks[attempt.task];
        let workflow = &record.workflows[task.workflow];
        let workload = &scenario.workloads[workflow.workload];
        let pool = &scenario.pools[attempt.node.pool].name;
        csv.write_record([
            attempt.task.to_string(),
            attempt.number.to_string(),
            text(&workload.name),
            workflow.name.as_deref().map_or_else(|| workflow.number.to_string(), text),
            text(stage_name(scenario, record, attempt.task)),
            task.index.to_string(),
            text(pool),
            text(&format!("{pool}-{}", attempt.node.position)),
            attempt.size.slots.to_string(),
            attempt.size.memory.0.to_string(),
            task.ready.map_or_else(String::new, |ready| ready.secs().to_string()),
            attempt.start.secs().to_string(),
            attempt.end.secs().to_string(),
            outcome_name(attempt.outcome).to_owned(),
            attempt.lost.secs().to_string(),
        ])?;
    }
    csv.flush()
}

/// Users' text as a cell of one line that no spreadsheet runs.
pub(super) fn text(text: &str) -> String {
    cell::escape(&printable(text)).into_owned()
}
