//! The account of one replication: what was true, what was seen and what was done.

mod causes;
mod consequences;
mod faults;
mod finding;
mod idle;
mod launches;
mod losses;
mod memory;
mod monitors;
pub(crate) mod perfetto;
mod provider;
pub(crate) mod reading;
mod remedy;
mod sharing;
mod shortages;
mod story;
mod subject;
mod text;
mod usage;
mod waiting;

use serde::Serialize;
use serde_json::{Map, Value};

pub(crate) use remedy::{Remedy, Trial};
pub(crate) use subject::Subject;

use crate::scenario::Metric;
use crate::sim::Replication;
use finding::Finding;
use reading::Reading;

/// A long replication is repeated fewer times.
const ATTEMPTS_IN_TRIALS: f64 = 1e7;
const FEWEST_TRIALS: usize = 2;
const MOST_TRIALS: usize = 16;

/// What `explain` tells. It is also the shape of its JSON.
#[derive(Serialize)]
pub(crate) struct Account {
    format: u32,
    version: &'static str,
    scenario: String,
    seed: u64,
    replication: u32,
    /// The task or the node that it is about, if not the whole replication.
    subject: Option<String>,
    summary: Vec<String>,
    /// Worst first.
    findings: Vec<Finding>,
    /// What happened to the subject, in order.
    events: Vec<story::Event>,
    /// What the account does not cover.
    notes: Vec<String>,
    /// The replication's row of `replications.csv`.
    metrics: Map<String, Value>,
    warnings: Vec<String>,
}

/// The figures of a replication, by name.
pub(crate) struct Figures<'a> {
    pub(crate) number: u32,
    pub(crate) metrics: &'a [Metric],
    pub(crate) replication: &'a Replication,
}

impl Figures<'_> {
    fn iter(&self) -> impl Iterator<Item = (&Metric, Option<f64>)> {
        self.metrics.iter().zip(self.replication.values.iter().copied())
    }

    /// Zero if it has no value.
    fn get(&self, name: &str) -> f64 {
        self.iter()
            .find(|(metric, _)| metric.name == name)
            .and_then(|(_, value)| value)
            .unwrap_or(0.0)
    }
}

impl Account {
    pub(crate) fn new(reading: &Reading, figures: &Figures, subject: Subject) -> Self {
        let mut findings = losses::findings(reading, subject);
        findings.extend(faults::idle_findings(reading, subject));
        findings.extend(sharing::findings(reading, subject));
        if subject == Subject::Replication {
            findings.extend(launches::findings(reading));
            findings.extend(monitors::findings(reading, figures));
            findings.extend(waiting::findings(reading, figures));
            findings.extend(shortages::findings(reading, figures, &findings));
            findings.extend(idle::findings(reading, figures));
        }
        findings.sort_by(|a, b| b.harm.total_cmp(&a.harm));
        Self {
            format: 1,
            version: env!("CARGO_PKG_VERSION"),
            scenario: reading.scenario.name.clone(),
            seed: reading.scenario.seed,
            replication: figures.number,
            subject: subject.name(reading),
            summary: story::summary(reading, figures, subject),
            findings,
            events: story::events(reading, subject),
            notes: notes(reading, subject),
            metrics: figures
                .iter()
                .map(|(metric, value)| (metric.name.clone(), value.into()))
                .collect(),
            warnings: figures
                .replication
                .warnings
                .iter()
                .map(|warning| warning.message.to_string())
                .collect(),
        }
    }

    /// Gives each finding the remedies that help. `run` repeats the replication under one.
    pub(crate) fn try_remedies(
        &mut self,
        figures: &Figures,
        run: impl Fn(&Remedy) -> Trial + Sync,
    ) {
        let affordable = (ATTEMPTS_IN_TRIALS / figures.get("attempts").max(1.0)) as usize;
        remedy::try_all(
            &mut self.findings,
            figures,
            affordable.clamp(FEWEST_TRIALS, MOST_TRIALS),
            run,
        );
    }

    pub(crate) fn json(&self) -> String {
        serde_json::to_string_pretty(self).expect("an account is plain data") + "\n"
    }
}

fn notes(reading: &Reading, subject: Subject) -> Vec<String> {
    let warmup = reading.scenario.warmup;
    let mut notes = Vec::new();
    if let Some(cut) = reading.record.cut_at {
        let cut = finding::clock(cut);
        notes.push(format!(
            "The record was full at {cut}, so the account stops there; metrics cover the whole run."
        ));
    }
    if !warmup.is_zero() {
        notes.push(format!(
            "The account includes the warm-up of {warmup}, which metrics leave out."
        ));
    }
    notes.extend(subject.namesake(reading));
    notes
}
