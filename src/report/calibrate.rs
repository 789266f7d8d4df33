//! A calibration as text and as JSON.

use serde_json::{Value, json};

use super::backtest::change;
use super::figure::{NO_VALUE, amount};
use super::terminal::table::{table, wrapped};
use super::words::counted;
use crate::scenario::Unit;
use crate::study::calibrate::{Calibration, FIGURES, Figures, RunFit};

pub(crate) fn text(name: &str, calibration: &Calibration) -> String {
    let title =
        wrapped("", &format!("{name}: calibrated on {}", counted(calibration.runs.len(), "run")));
    let settings = calibration
        .settings
        .iter()
        .map(|it| wrapped("  ", &format!("{} = {} ({})", it.key, it.value, it.why)));
    let runs = calibration.runs.iter().map(|run| {
        let size =
            run.slots.map_or(String::new(), |slots| format!(", on {}", counted(slots, "slot")));
        wrapped("", &format!("{}{size}", run.name)) + &errors(run)
    });
    let notes = calibration.notes.iter().map(|note| wrapped("- ", &note.to_string()));
    [title, settings.collect()]
        .into_iter()
        .chain(runs)
        .chain([notes.collect()])
        .collect::<Vec<String>>()
        .join("\n")
}

fn errors(run: &RunFit) -> String {
    let seconds = |value: Option<f64>| {
        value.map_or(NO_VALUE.to_owned(), |value| amount(value, Unit::Seconds))
    };
    let row = |(index, name): (usize, &&str)| {
        let recorded = run.recorded[index];
        let error = |simulated: Option<f64>| {
            change(recorded, simulated).unwrap_or_else(|| NO_VALUE.to_owned())
        };
        let [before, after] = [run.before[index], run.after[index]];
        vec![
            (*name).to_owned(),
            seconds(recorded),
            seconds(before),
            error(before),
            seconds(after),
            error(after),
        ]
    };
    let header =
        ["figure", "recorded", "before", "error", "after", "error"].map(str::to_owned).to_vec();
    table(&[header].into_iter().chain(FIGURES.iter().enumerate().map(row)).collect::<Vec<_>>(), 1)
}

/// `scenario` is the calibrated scenario's text.
pub(crate) fn json(calibration: &Calibration, scenario: &str) -> String {
    let figures = |values: &Figures| {
        Value::Object(
            FIGURES
                .iter()
                .zip(values)
                .map(|(name, value)| ((*name).to_owned(), json!(value)))
                .collect(),
        )
    };
    let run = |run: &RunFit| {
        json!({
            "name": run.name,
            "slots": run.slots,
            "recorded": figures(&run.recorded),
            "before": figures(&run.before),
            "after": figures(&run.after),
        })
    };
    let settings = calibration
        .settings
        .iter()
        .map(|it| json!({ "key": it.key, "value": it.value, "why": it.why }));
    let whole = json!({
        "settings": settings.collect::<Vec<_>>(),
        "runs": calibration.runs.iter().map(run).collect::<Vec<_>>(),
        "notes": calibration.notes,
        "scenario": scenario,
    });
    format!("{whole:#}\n")
}
