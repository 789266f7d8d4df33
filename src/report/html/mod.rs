//! `report.html`: one file that needs no network and runs no script.

mod answer;
mod breakdown;
mod page;
mod ranking;
mod tables;

use maud::{Markup, html};
use rayon::prelude::*;

pub(crate) use page::{Page, command, figures, list, listing, table, text};

use super::plot::{self, Chart};
use super::words::{NO_CHANCE, capitalised, counted};
use crate::diagnose::run::IndexedRun;
use crate::note::Note;
use crate::scenario::Scenario;
use crate::sim::Replication;
use crate::sim::record::Record;
use crate::study::{Kind, Study, Verdict};

/// What no scenario can express.
pub(crate) const LEFT_OUT: &str = "The model leaves out warm caches and reruns of a whole workflow. \
                                   Of networks and storage it knows only what `contention` says.";

/// A study's plots, as SVG and PNG, and its `report.html`: each file's name and contents.
///
/// `recorded` is replication 0 of `Study::featured`, and `scenario_toml` the text of the folder's
/// `scenario.toml`.
pub(crate) fn files(
    study: &Study,
    recorded: Option<(&Scenario, &Replication, &Record)>,
    scenario_toml: &str,
) -> Vec<(String, Vec<u8>)> {
    let run = recorded.map(|(scenario, _, record)| IndexedRun::new(scenario, record));
    let featured =
        study.featured().map(|index| &study.points[index]).filter(|_| study.kind != Kind::Run);
    let subject = featured
        .map_or("replication 0".to_owned(), |point| format!("replication 0 of {}", point.name));
    let mut charts = plot::charts(study);
    charts.extend(run.iter().flat_map(|run| plot::replication::charts(run, &subject)));
    let standing = study.featured().zip(recorded);
    let standing = standing.map(|(index, (_, plotted, _))| {
        tables::beside_the_mean(study, &study.points[index], plotted)
    });
    let scenario = recorded.map(|(scenario, ..)| scenario);
    let split = Some(tables::in_full(study)).filter(|points| !points.is_empty());
    let split = split.unwrap_or_else(|| {
        study.featured().map(|index| &study.points[index]).into_iter().collect()
    });
    let failed = split
        .first()
        .zip(scenario)
        .map(|(point, scenario)| breakdown::failed_attempts(point, scenario));
    let page = Page {
        title: study.scenario.clone(),
        subtitle: subtitle(study),
        answer: answer::answer(study),
        warnings: warnings_beside_the_answer(study),
        assumed: study.assumed.clone(),
        sections: vec![
            ("Requirements", tables::verdicts(study)),
            ("Results", tables::results(study)),
            ("By stage and label", breakdown::work(&split)),
            ("Failed attempts in the history", failed.unwrap_or_default()),
            ("By offering", breakdown::offerings(&split, scenario)),
            ("Plots", html! { (figures(&charts)) (standing.unwrap_or_default()) }),
            ("Warnings", list(&study.warnings)),
            ("Assumptions", assumptions(scenario, scenario_toml)),
            ("Repeat and look closer", commands(study, &subject)),
        ],
    };
    let mut files: Vec<_> = charts.par_iter().flat_map_iter(Chart::files).collect();
    files.push(("report.html".to_owned(), page.html().into_bytes()));
    files
}

/// The first few of the study's warnings, led by any that only a plan's winner has.
fn warnings_beside_the_answer(study: &Study) -> Vec<Note> {
    const MOST: usize = 5;
    let of_winner = study.plan.iter().flat_map(|plan| &plan.best).flat_map(|best| &best.warnings);
    let is_new = |warning: &&Note| !study.warnings.iter().any(|known| known.is_like(warning));
    of_winner.filter(is_new).chain(&study.warnings).take(MOST).cloned().collect()
}

fn subtitle(study: &Study) -> String {
    let points = counted(study.points.len(), "point");
    let each = counted(
        study.points.iter().map(|point| point.replications).max().unwrap_or(0),
        "replication",
    );
    let work = match (&study.plan, study.kind) {
        (_, Kind::Run) if study.is_deterministic() => capitalised(NO_CHANCE),
        _ if study.is_deterministic() => format!("{points}, each {NO_CHANCE}"),
        (Some(plan), _) => {
            format!("A plan over {points}, in {}", counted(plan.replications, "replication"))
        }
        (_, Kind::Compare) => format!("A comparison of {points}, {each} each"),
        (_, Kind::Sweep) => format!("A sweep of {points}, {each} each"),
        _ => each,
    };
    let about = study.description.trim().trim_end_matches('.');
    let stop = if about.is_empty() {
        ""
    } else if about.ends_with(['?', '!']) {
        " "
    } else {
        ". "
    };
    format!("{about}{stop}{work}, seed {}.", study.seed)
}

fn assumptions(scenario: Option<&Scenario>, scenario_toml: &str) -> Markup {
    let mut items = vec![
        "These figures are simulated. Intervals cover chance alone, not error in the scenario’s inputs.".to_owned(),
        LEFT_OUT.to_owned(),
    ];
    if let Some(horizon) = scenario.and_then(|scenario| scenario.horizon) {
        items.push(format!(
            "A replication, and its bill, ends after {horizon}. Work still open then is unfinished."
        ));
    }
    if let Some(warmup) =
        scenario.map(|scenario| scenario.warmup).filter(|warmup| !warmup.is_zero())
    {
        items.push(format!("The first {warmup} is a warm-up, which the figures leave out."));
    }
    html! { (list(&items)) (listing("The scenario, with every default", scenario_toml)) }
}

fn commands(study: &Study, subject: &str) -> Markup {
    let points = tables::in_full(study);
    let missed = points
        .iter()
        .flat_map(|point| [*point].into_iter().chain(&point.stresses))
        .filter_map(|point| {
            Some((
                point,
                point
                    .requirements
                    .iter()
                    .find(|requirement| requirement.verdict != Verdict::Holds)?,
            ))
        });
    html! {
        (command("To repeat this study:", &study.command))
        @if let Some(index) = study.featured() {
            (command(&format!("To see what happened in {subject}, and why:"), &study.points[index].explain_command(0)))
        }
        @for (point, requirement) in missed.take(6) {
            @let purpose = format!("The replication of {} that did worst on `{}`:", point.name, requirement.condition.text);
            (command(&purpose, &point.explain_command(requirement.worst)))
        }
    }
}
