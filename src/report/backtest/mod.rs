//! A backtest as text, as JSON and as a page.

mod charts;
mod findings;

use maud::{Markup, html};
use serde_json::{Value, json};

use self::findings::{answer, findings};
use super::figure::{NO_VALUE, amount, with_interval};
use super::folder::NamedFile;
use super::html::{self, LEFT_OUT, Page};
use super::plot::Chart;
use super::terminal::table::{table, wrapped};
use super::words::{NO_CHANCE, counted};
use crate::note::Note;
use crate::scenario::Unit;
use crate::study::backtest::{Agreement, Backtest, Figure, LabelFit, TOLERANCE, TOLERANCE_S};
use crate::study::{Interval, Requirement, Study};

const HEADER: [&str; 5] = ["figure", "recorded", "simulated", "difference", "the replay"];
const LABELS_SHOWN: usize = 12;

fn subtitle(study: &Study) -> String {
    if study.is_deterministic() {
        return format!("backtest, {NO_CHANCE}");
    }
    format!(
        "backtest of {}, seed {}",
        counted(study.points[0].replications, "replication"),
        study.seed
    )
}

fn rule(backtest: &Backtest) -> String {
    match backtest.within {
        Some(share) => {
            format!(
                "A figure agrees if it is within {} or 1 second of the record.",
                amount(share, Unit::Share)
            )
        }
        None => format!(
            "A figure agrees if it is within {}% or {TOLERANCE_S} seconds of the record, \
             or if the record lies among 9 in 10 replications.",
            TOLERANCE * 100.0
        ),
    }
}

/// How `simulated` differs from `recorded`: `-12%`, or `14 times`.
pub(super) fn change(recorded: Option<f64>, simulated: Option<f64>) -> Option<String> {
    let ratio = simulated? / recorded.filter(|recorded| *recorded > 0.0)?;
    Some(match ((ratio - 1.0) * 100.0).round() {
        0.0 => "0%".to_owned(),
        900.0.. => format!("{ratio:.0} times"),
        percent => format!("{percent:+}%"),
    })
}

fn cells(figure: &Figure) -> Vec<String> {
    let unit = figure.unit();
    let estimate = figure.simulated;
    let simulated = estimate
        .mean
        .map(|mean| with_interval(Interval { mean, low: estimate.low, high: estimate.high }, unit));
    let difference = change(figure.recorded, estimate.mean);
    let verdict = match figure.agreement() {
        Agreement::Agrees => "agrees",
        Agreement::Lower => "is lower",
        Agreement::Higher => "is higher",
        Agreement::NotRecorded => "cannot be tested",
        Agreement::NotSimulated => "has no value",
    };
    let values = [figure.recorded.map(|value| amount(value, unit)), simulated, difference];
    let values = values.into_iter().map(|value| value.unwrap_or_else(|| NO_VALUE.to_owned()));
    [figure.name.to_owned()].into_iter().chain(values).chain([verdict.to_owned()]).collect()
}

/// The header, and a row for each figure of the labels that are furthest off.
fn label_rows(backtest: &Backtest) -> Vec<Vec<String>> {
    let rows = backtest.labels.iter().take(LABELS_SHOWN).flat_map(|label| {
        label.figures.iter().map(|figure| {
            [vec![label.name.clone(), label.tasks.to_string()], cells(figure)].concat()
        })
    });
    let header = ["label", "tasks"].into_iter().chain(HEADER).map(str::to_owned).collect();
    [header].into_iter().chain(rows).collect()
}

fn labels_left_out(backtest: &Backtest) -> Option<String> {
    let left = backtest.labels.len().checked_sub(LABELS_SHOWN).filter(|left| *left > 0)?;
    Some(format!(
        "The table leaves out the {} that agree best; --json has them all.",
        counted(left, "label")
    ))
}

/// What follows the tables, but for the requirements.
fn remarks(backtest: &Backtest) -> Vec<String> {
    let others = backtest.caveats.iter().chain(&backtest.circularity).map(Note::to_string);
    findings(backtest).into_iter().chain(others).chain(labels_left_out(backtest)).collect()
}

/// A line for each requirement.
fn requirements(study: &Study) -> Vec<String> {
    let point = &study.points[0];
    let line = |requirement: &Requirement| {
        let note = point.note_on(requirement).map_or(String::new(), |note| format!(" ({note})"));
        format!("`{}`: {}{note}", requirement.condition.text, requirement.verdict.name())
    };
    point.requirements.iter().map(line).collect()
}

pub(crate) fn text(study: &Study, backtest: &Backtest) -> String {
    let rows: Vec<Vec<String>> = [HEADER.map(str::to_owned).to_vec()]
        .into_iter()
        .chain(backtest.figures.iter().map(cells))
        .collect();
    let is_far = |figure: &Figure| {
        figure
            .recorded
            .zip(figure.simulated.mean)
            .is_some_and(|(recorded, mean)| (mean - recorded).abs() > TOLERANCE * recorded)
    };
    let needs_rule = backtest
        .figures
        .iter()
        .any(|figure| figure.agreement() == Agreement::Agrees && is_far(figure));
    let rule = Vec::from_iter(needs_rule.then(|| rule(backtest)));
    let points = [remarks(backtest), rule, requirements(study)].concat();
    let bullets: String = points.iter().map(|point| wrapped("- ", point)).collect();
    let title = wrapped("", &format!("{}: {}", study.scenario, subtitle(study)));
    let labels =
        Vec::from_iter((!backtest.labels.is_empty()).then(|| table(&label_rows(backtest), 1)));
    [vec![title, table(&rows, 1)], labels, vec![wrapped("", &answer(backtest)) + &bullets]]
        .concat()
        .join("\n")
}

/// `summary.json`, with one more key.
pub(crate) fn json(study: &Study, backtest: &Backtest) -> String {
    let figure = |figure: &Figure| {
        let verdict = match figure.agreement() {
            Agreement::Agrees => "agrees",
            Agreement::Lower => "lower",
            Agreement::Higher => "higher",
            Agreement::NotRecorded => "not_recorded",
            Agreement::NotSimulated => "not_simulated",
        };
        (
            figure.name.to_owned(),
            json!({ "recorded": figure.recorded, "simulated": figure.simulated, "verdict": verdict }),
        )
    };
    let label = |label: &LabelFit| {
        let figures = Value::Object(label.figures.iter().map(figure).collect());
        (label.name.clone(), json!({ "tasks": label.tasks, "figures": figures }))
    };
    let mut bytes = Vec::new();
    super::json::write_summary(study, &mut bytes).expect("memory can be written to");
    let mut summary: Value = serde_json::from_slice(&bytes).expect("the summary is JSON");
    summary["backtest"] = json!({
        "answer": answer(backtest),
        "figures": Value::Object(backtest.figures.iter().map(figure).collect()),
        "findings": findings(backtest),
        "caveats": backtest.caveats,
        "labels": Value::Object(backtest.labels.iter().map(label).collect()),
        "circular": backtest.circularity,
    });
    format!("{summary:#}\n")
}

/// `report.html`, its plots and `backtest.json`.
pub(crate) fn files(study: &Study, backtest: &Backtest, scenario_toml: &str) -> Vec<NamedFile> {
    let charts = charts::charts(backtest);
    let as_markup =
        |row: &Vec<String>| row.iter().map(|cell| html! { (cell) }).collect::<Vec<Markup>>();
    let rows: Vec<_> = backtest.figures.iter().map(|figure| as_markup(&cells(figure))).collect();
    let labels = label_rows(backtest);
    let label_header: Vec<&str> = labels[0].iter().map(String::as_str).collect();
    let label_cells: Vec<_> = labels[1..].iter().map(as_markup).collect();
    let assumptions = [
        "A replay takes its run times and its releases from the history, so a backtest tests the pool and not the work.",
        LEFT_OUT,
    ];
    let page = Page {
        title: study.scenario.clone(),
        subtitle: format!("A {}.", subtitle(study)),
        answer: answer(backtest),
        warnings: study.warnings.clone(),
        assumed: study.assumed.clone(),
        sections: vec![
            (
                "Recorded and simulated",
                html! { (html::table(&HEADER, &rows)) p { (rule(backtest)) } },
            ),
            (
                "By label",
                html! { @if !label_cells.is_empty() { (html::table(&label_header, &label_cells)) } },
            ),
            ("Findings", html::list(&remarks(backtest))),
            ("Plots", html::figures(&charts)),
            ("Requirements", html::list(&requirements(study))),
            (
                "Assumptions",
                html! { (html::list(&assumptions)) (html::listing("The scenario, with every default", scenario_toml)) },
            ),
            ("Repeat", html::command("To repeat this backtest:", &study.command)),
        ],
    };
    let texts = [("report.html", page.html()), ("backtest.json", json(study, backtest))];
    charts
        .iter()
        .flat_map(Chart::files)
        .chain(texts.map(|(name, text)| (name.to_owned(), text.into_bytes())))
        .collect()
}
