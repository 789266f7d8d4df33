//! Changes that might help.
//! Each is tried on the same replication, and only those that do help are told.

use std::cmp::Ordering;

use indexmap::IndexSet;
use rayon::prelude::*;
use serde::Serialize;

use super::Figures;
use super::finding::Finding;
use crate::report::figure::{NO_VALUE, amount};
use crate::scenario::Metric;
use crate::sim::Replication;
use crate::study::shell_words;
use crate::units::Span;

const MOST_TOLD: usize = 3;
/// A remedy takes at least this share off its metric.
const LEAST_GAIN: f64 = 0.05;
/// A change that gets less done than this share is no remedy, whatever it saves.
const LEAST_WORK: f64 = 0.98;
const SIDE_EFFECTS: [&str; 5] =
    ["tasks_succeeded", "lost_evicted", "wait_mean_s", "makespan_s", "cost"];

/// Keys with their new values, as `--set` takes them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Remedy(pub(crate) Vec<(String, String)>);

impl Remedy {
    pub(super) fn set(table: &str, key: &str, value: impl ToString) -> Self {
        Self::default().and(table, key, value)
    }

    fn settings(&self) -> Vec<String> {
        self.0.iter().map(|(key, value)| format!("{key}={value}")).collect()
    }

    pub(super) fn and(mut self, table: &str, key: &str, value: impl ToString) -> Self {
        self.0.push((format!("{table}.{key}"), value.to_string()));
        self
    }
}

/// A time that people would write: whole seconds, minutes or hours, rounded up.
pub(super) fn round_time(time: Span) -> Span {
    let unit =
        [Span::HOUR, Span::MINUTE].into_iter().find(|unit| time >= *unit).unwrap_or(Span::SECOND);
    time.rounded_up_to(unit)
}

/// What a finding would have tried, and the metric that they should lower.
#[derive(Default)]
pub(super) struct Candidates {
    pub(super) metric: String,
    pub(super) remedies: Vec<Remedy>,
}

impl Candidates {
    pub(super) fn to_lower(
        metric: impl Into<String>,
        remedies: impl IntoIterator<Item = Remedy>,
    ) -> Self {
        Self { metric: metric.into(), remedies: remedies.into_iter().collect() }
    }
}

/// A remedy that helped.
#[derive(Serialize)]
pub(super) struct Advice {
    /// Each is `KEY=VALUE`.
    set: Vec<String>,
    /// The metric that it was to lower comes first.
    effects: Vec<Effect>,
}

#[derive(Serialize)]
struct Effect {
    metric: String,
    from: Option<f64>,
    to: Option<f64>,
    #[serde(skip)]
    text: String,
}

impl Advice {
    pub(super) fn text(&self) -> String {
        let flags = shell_words(
            self.set
                .iter()
                .flat_map(|setting| ["--set".to_owned(), setting.clone()])
                .collect::<Vec<_>>(),
        );
        let texts = |is_worse: bool| {
            let alike = self.effects.iter().filter(|effect| effect.is_worse() == is_worse);
            alike.map(|effect| effect.text.as_str()).collect::<Vec<_>>().join(", ")
        };
        match texts(true) {
            worse if worse.is_empty() => format!("{flags}  ({})", texts(false)),
            worse => format!("{flags}  ({}; but {worse})", texts(false)),
        }
    }

    /// Lower is better: it harms fewer other figures, and then leaves less of its own.
    fn rank(&self) -> (usize, f64) {
        (
            self.effects.iter().filter(|effect| effect.is_worse()).count(),
            self.effects[0].to.unwrap_or(f64::INFINITY),
        )
    }
}

impl Effect {
    fn is_worse(&self) -> bool {
        let has_risen = self.from.is_some() && self.to > self.from;
        has_risen != (self.metric == "tasks_succeeded")
    }
}

/// The same replication under a remedy; none if the scenario does not allow it.
pub(crate) type Trial = Option<(Vec<Metric>, Replication)>;

/// Tries at most `most` remedies, those of the worst findings first.
pub(super) fn try_all(
    findings: &mut [Finding],
    before: &Figures,
    most: usize,
    run: impl Fn(&Remedy) -> Trial + Sync,
) {
    let mut remedies: IndexSet<Remedy> =
        findings.iter().flat_map(|it| it.candidates.remedies.clone()).collect();
    remedies.truncate(most);
    let mut trials: Vec<Trial> = Vec::from_iter(&remedies).into_par_iter().map(&run).collect();
    for finding in findings {
        for remedy in &finding.candidates.remedies {
            let Some(trial) = remedies.get_index_of(remedy).map(|index| &mut trials[index]) else {
                continue;
            };
            let Some((metrics, replication)) =
                trial.as_ref().filter(|_| finding.advice.len() < MOST_TOLD)
            else {
                continue;
            };
            let after = Figures { number: before.number, metrics, replication };
            let is_told =
                finding.advice.iter().any(|told| remedy.settings().starts_with(&told.set));
            if let Some(advice) =
                judge(remedy, &finding.candidates.metric, before, &after).filter(|_| !is_told)
            {
                finding.advice.push(advice);
                // It is told once.
                *trial = None;
            }
        }
        finding.advice.sort_by(|a, b| a.rank().partial_cmp(&b.rank()).unwrap_or(Ordering::Equal));
    }
}

fn judge(remedy: &Remedy, metric: &str, before: &Figures, after: &Figures) -> Option<Advice> {
    let effect = |name: &str| {
        let (metric, from) = before.iter().find(|(metric, _)| metric.name == name)?;
        let (_, to) = after.iter().find(|(metric, _)| metric.name == name)?;
        let shown = |value: Option<f64>| {
            value.map_or(NO_VALUE.to_owned(), |it| amount(it, metric.measure.unit()))
        };
        Some(Effect {
            metric: name.to_owned(),
            from,
            to,
            text: format!("{name} {} -> {}", shown(from), shown(to)),
        })
    };
    let main = effect(metric)?;
    // A time has no value where nothing ended.
    let is_lower = main.to? < main.from.unwrap_or(f64::INFINITY) * (1.0 - LEAST_GAIN);
    if !is_lower || after.get("tasks_succeeded") < before.get("tasks_succeeded") * LEAST_WORK {
        return None;
    }
    let has_moved = |name: &&str| {
        (after.get(name) - before.get(name)).abs() > before.get(name).abs() * LEAST_GAIN
    };
    let others = SIDE_EFFECTS
        .into_iter()
        .filter(|name| *name != metric)
        .filter(has_moved)
        .filter_map(effect)
        .filter(|effect| effect.from.is_some() && effect.to.is_some());
    Some(Advice { set: remedy.settings(), effects: [main].into_iter().chain(others).collect() })
}
