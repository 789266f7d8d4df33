//! A study in full, for its page.

use super::{breakdown, tables};
use crate::diagnose::run::IndexedRun;
use crate::report::document::{Chapter, Element};
use crate::report::plot;
use crate::report::points::with_stresses;
use crate::report::words::{LEFT_OUT, SCENARIO_LISTING};
use crate::scenario::Scenario;
use crate::sim::Replication;
use crate::study::{Study, StudyKind, Verdict};

const MOST_MISSES: usize = 6;

/// Replication 0 of `Study::featured`.
pub(crate) struct Plotted<'a> {
    pub(crate) run: IndexedRun<'a>,
    pub(crate) replication: &'a Replication,
}

/// `scenario_toml` is the text of the folder's `scenario.toml`.
pub(crate) fn chapters(study: &Study, plotted: &Plotted, scenario_toml: &str) -> Vec<Chapter> {
    let scenario = plotted.run.scenario;
    let featured = study.featured().map(|index| &study.points[index]);
    let subject = match featured {
        Some(point) if study.kind != StudyKind::Run => format!("replication 0 of {}", point.name),
        _ => "replication 0".to_owned(),
    };
    let mut charts = plot::charts(study);
    charts.extend(plot::replication::charts(&plotted.run, &subject));
    let mut plots = vec![Element::Charts(charts)];
    plots.extend(
        featured
            .iter()
            .flat_map(|point| tables::beside_the_mean(study, point, plotted.replication)),
    );
    let mut split = tables::in_full(study);
    if split.is_empty() {
        split.extend(featured);
    }
    let failed = split.first().map(|point| breakdown::failed_attempts(point, scenario));
    vec![
        ("Requirements", vec![Element::Table(tables::verdicts(study))]),
        ("Results", tables::results(study)),
        ("By stage and label", breakdown::work(&split)),
        ("Failed attempts in the history", failed.unwrap_or_default()),
        ("By offering", breakdown::offerings(&split, scenario)),
        ("Plots", plots),
        ("Warnings", vec![Element::bullets(&study.warnings)]),
        ("Assumptions", assumptions(scenario, scenario_toml)),
        ("Repeat and look closer", commands(study, &subject)),
    ]
}

fn assumptions(scenario: &Scenario, scenario_toml: &str) -> Vec<Element> {
    let simulated = "These figures are simulated. \
                     Intervals cover chance alone, not error in the scenario’s inputs.";
    let mut items = vec![simulated.to_owned(), LEFT_OUT.to_owned()];
    if let Some(horizon) = scenario.horizon {
        items.push(format!(
            "A replication, and its bill, ends after {horizon}. Work still open then is unfinished."
        ));
    }
    if !scenario.warmup.is_zero() {
        items.push(format!(
            "The first {} is a warm-up, which the figures leave out.",
            scenario.warmup
        ));
    }
    vec![Element::Bullets(items), Element::listing(SCENARIO_LISTING, scenario_toml)]
}

fn commands(study: &Study, subject: &str) -> Vec<Element> {
    let mut commands = Vec::from(Element::command("To repeat this study:", &study.command));
    if let Some(index) = study.featured() {
        let purpose = format!("To see what happened in {subject}, and why:");
        commands.extend(Element::command(&purpose, &study.points[index].explain_command(0)));
    }
    let misses =
        tables::in_full(study).into_iter().flat_map(with_stresses).filter_map(|(point, _)| {
            Some((
                point,
                point.requirements.iter().find(|judged| judged.verdict != Verdict::Holds)?,
            ))
        });
    for (point, missed) in misses.take(MOST_MISSES) {
        let purpose = format!(
            "The replication of {} that did worst on `{}`:",
            point.name, missed.condition.text
        );
        commands.extend(Element::command(&purpose, &point.explain_command(missed.worst)));
    }
    commands
}
