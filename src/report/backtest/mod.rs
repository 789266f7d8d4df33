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
use crate::study::backtest::{Agreement, Backtest, Figure, TOLERANCE, TOLERANCE_S};
use crate::study::{Interval, Requirement, Study};

const HEADER: [&str; 5] = ["figure", "recorded", "simulated", "difference", "the replay"];

fn subtitle(study: &Study) -> String {
    if study.is_deterministic() {
        return format!("backtest, {NO_CHANCE}");
    }
    format!("backtest of {}, seed {}", counted(study.points[0].replications, "replication"), study.seed)
}

fn rule() -> String {
    format!(
        "A figure agrees if it is within {}% or {TOLERANCE_S} seconds of the record, or if the record lies among 9 in 10 replications.",
        TOLERANCE * 100.0
    )
}

fn as_change(ratio: f64) -> String {
    match ((ratio - 1.0) * 100.0).round() {
        0.0 => "0%".to_owned(),
        900.0.. => format!("{ratio:.0} times"),
        percent => format!("{percent:+}%"),
    }
}

fn cells(figure: &Figure) -> Vec<String> {
    let unit = figure.unit();
    let estimate = figure.simulated;
    let simulated =
        estimate.mean.map(|mean| with_interval(Interval { mean, low: estimate.low, high: estimate.high }, unit));
    let ratio = figure.recorded.zip(estimate.mean).filter(|(recorded, _)| *recorded > 0.0);
    let difference = ratio.map(|(recorded, mean)| as_change(mean / recorded));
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
    let rows: Vec<Vec<String>> =
        [HEADER.map(str::to_owned).to_vec()].into_iter().chain(backtest.figures.iter().map(cells)).collect();
    let is_far = |figure: &Figure| {
        figure
            .recorded
            .zip(figure.simulated.mean)
            .is_some_and(|(recorded, mean)| (mean - recorded).abs() > TOLERANCE * recorded)
    };
    let needs_rule = backtest.figures.iter().any(|figure| figure.agreement() == Agreement::Agrees && is_far(figure));
    let rule = Vec::from_iter(needs_rule.then(rule));
    let points = [findings(backtest), rule, backtest.caveats.clone(), requirements(study)].concat();
    let bullets: String = points.iter().map(|point| wrapped("- ", point)).collect();
    let title = wrapped("", &format!("{}: {}", study.scenario, subtitle(study)));
    [title, table(&rows, 1), wrapped("", &answer(backtest)) + &bullets].join("\n")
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
    let mut bytes = Vec::new();
    super::json::write_summary(study, &mut bytes).expect("memory can be written to");
    let mut summary: Value = serde_json::from_slice(&bytes).expect("the summary is JSON");
    summary["backtest"] = json!({
        "answer": answer(backtest),
        "figures": Value::Object(backtest.figures.iter().map(figure).collect()),
        "findings": findings(backtest),
        "caveats": backtest.caveats,
    });
    format!("{summary:#}\n")
}

/// `report.html`, its plots and `backtest.json`.
pub(crate) fn files(study: &Study, backtest: &Backtest, scenario_toml: &str) -> Vec<NamedFile> {
    let charts = charts::charts(backtest);
    let as_markup = |figure| cells(figure).iter().map(|cell| html! { (cell) }).collect();
    let rows: Vec<Vec<Markup>> = backtest.figures.iter().map(as_markup).collect();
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
            ("Recorded and simulated", html! { (html::table(&HEADER, &rows)) p { (rule()) } }),
            ("Findings", html::list(&[findings(backtest), backtest.caveats.clone()].concat())),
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
    charts.iter().flat_map(Chart::files).chain(texts.map(|(name, text)| (name.to_owned(), text.into_bytes()))).collect()
}
