//! `summary.json`: one shape for every kind of study.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::value::to_raw_value;
use serde_json::{Value, json};

use crate::note::Note;
use crate::study::{Plan, PlanOutcome, Point, Requirement, Study};

/// The version of the result files' layout.
pub(crate) const FORMAT: u32 = 1;
pub(crate) const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Writes a point at a time, because a large sweep's summary is far larger than the study.
pub(crate) fn write_summary(study: &Study, out: &mut dyn Write) -> io::Result<()> {
    let plan = study.plan.as_ref();
    let summary = SummaryJson {
        format: FORMAT,
        version: VERSION,
        scenario: &study.scenario,
        seed: study.seed,
        warnings: &study.warnings,
        assumed: &study.assumed,
        best: plan.and_then(|plan| plan.best.as_ref()).map(PointJson::new),
        plan: plan.map(|plan| PlanJson::new(study, plan)),
        points: study,
    };
    serde_json::to_writer_pretty(&mut *out, &summary)?;
    writeln!(out)
}

#[derive(Serialize)]
struct SummaryJson<'a> {
    format: u32,
    version: &'a str,
    scenario: &'a str,
    seed: u64,
    warnings: &'a [Note],
    best: Option<PointJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    plan: Option<PlanJson<'a>>,
    #[serde(serialize_with = "points")]
    points: &'a Study,
    assumed: &'a [Note],
}

#[derive(Serialize)]
struct PlanJson<'a> {
    objective: &'a str,
    replications: u64,
    saving: Value,
    runners_up: Vec<&'a str>,
    nearest_miss: Option<&'a str>,
    obstacles: &'a [String],
    base: Option<PointJson<'a>>,
}

#[derive(Serialize)]
struct PointJson<'a> {
    name: &'a str,
    set: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
    replications: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    spent: Option<u64>,
    #[serde(rename = "fate", skip_serializing_if = "Option::is_none")]
    outcome: Option<PlanOutcome>,
    #[serde(serialize_with = "metrics")]
    metrics: &'a Point,
    #[serde(serialize_with = "deltas")]
    delta: &'a Point,
    requirements: Vec<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    stresses: Vec<Self>,
    deterministic: bool,
    warnings: &'a [Note],
}

impl<'a> PlanJson<'a> {
    fn new(study: &'a Study, plan: &'a Plan) -> Self {
        let name = |index: usize| study.points[index].name.as_str();
        Self {
            objective: &plan.objective,
            replications: plan.replications,
            saving: json!(plan.saving),
            runners_up: plan.runners_up.iter().copied().map(name).collect(),
            nearest_miss: plan.nearest_miss.map(name),
            obstacles: &plan.obstacles,
            base: plan.base.as_ref().map(PointJson::new),
        }
    }
}

impl<'a> PointJson<'a> {
    fn new(point: &'a Point) -> Self {
        Self {
            name: &point.name,
            set: settings(&point.set),
            error: point.error.as_deref(),
            replications: point.replications,
            spent: None,
            outcome: None,
            metrics: point,
            delta: point,
            requirements: point.requirements.iter().map(requirement).collect(),
            stresses: point.stresses.iter().map(Self::new).collect(),
            deterministic: point.is_deterministic,
            warnings: &point.warnings,
        }
    }
}

fn points<S: Serializer>(study: &Study, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(study.points.iter().enumerate().map(|(index, point)| PointJson {
        spent: study.plan.as_ref().map(|plan| plan.spent[index]),
        outcome: study.plan.as_ref().map(|plan| plan.outcomes[index]),
        ..PointJson::new(point)
    }))
}

/// As raw values, which keeps each metric on one line.
fn metrics<S: Serializer>(point: &Point, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(
        point.estimates().map(|(column, estimate)| (&column.name, to_raw_value(estimate).ok())),
    )
}

fn deltas<S: Serializer>(point: &Point, serializer: S) -> Result<S::Ok, S::Error> {
    let Some(deltas) = point.deltas() else { return serializer.serialize_none() };
    serializer.collect_map(deltas.map(|(column, delta)| {
        let delta = delta
            .map_or_else(|| json!({"mean": null, "low": null, "high": null}), |delta| json!(delta));
        (&column.name, to_raw_value(&delta).ok())
    }))
}

fn requirement(requirement: &Requirement) -> Value {
    let mut fields = json!({
        "condition": requirement.condition.text,
        "verdict": requirement.verdict.name(),
        "value": requirement.found.map(|found| found.mean),
        "low": requirement.found.and_then(|found| found.low),
        "high": requirement.found.and_then(|found| found.high),
        "note": requirement.note,
        "worst_replication": requirement.worst,
    });
    if let Some(needed) = requirement.needed {
        fields["replications_needed"] = needed.into();
    }
    fields
}

pub(super) fn settings(set: &[(String, String)]) -> Value {
    set.iter().map(|(key, value)| (key, typed(value))).collect()
}

/// A varied value as the number, list or table that it is in TOML, or else as text.
fn typed(value: &str) -> Value {
    match value.parse::<toml::Value>() {
        Ok(toml::Value::Datetime(_)) | Err(_) => json!(value),
        Ok(parsed) => json!(parsed),
    }
}
