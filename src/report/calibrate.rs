//! A calibration as text and as JSON.

use serde_json::{Value, json};

use super::backtest::change;
use super::document::{Document, Element, Grid, Margin};
use super::figure::{NO_VALUE, amount_or_dash};
use super::words::counted;
use crate::scenario::Unit;
use crate::study::calibrate::{Calibration, FIGURES, Figures, RunFit};

pub(crate) fn text(name: &str, calibration: &Calibration) -> String {
    let title = format!("{name}: calibrated on {}", counted(calibration.runs.len(), "run"));
    let settings = calibration.settings.iter().map(|fitted| {
        Element::Item(
            Margin::Indent(2),
            format!("{} = {} ({})", fitted.key, fitted.value, fitted.why),
        )
    });
    let mut digest = vec![vec![Element::text(title)], settings.collect()];
    for run in &calibration.runs {
        let size =
            run.slots.map_or(String::new(), |slots| format!(", on {}", counted(slots, "slot")));
        digest.push(Element::under(&format!("{}{size}", run.name), [errors(run)]));
    }
    digest.push(vec![Element::bullets(&calibration.notes)]);
    Document { title: name.to_owned(), digest, ..Document::default() }.terminal()
}

fn errors(run: &RunFit) -> Element {
    let seconds = |value: Option<f64>| amount_or_dash(value, Unit::Seconds);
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
    let header = ["figure", "recorded", "before", "error", "after", "error"];
    Element::Table(Grid::new(header, FIGURES.iter().enumerate().map(row)))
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
