//! Advice as text, as JSON and as a page.

mod answer;
mod page;
mod rows;

use serde_json::{Value, json};

pub(crate) use self::page::files;
use super::json::{settings, write_summary};
use super::terminal::table::{table, wrapped};
use super::terminal::verdicts;
use crate::advise::{Advice, Alternative, Risk, Step};

/// Blocks of lines with a blank line between them.
pub(crate) fn text(advice: &Advice) -> String {
    let under = |heading: &str, block: String| {
        if block.is_empty() { block } else { format!("{heading}\n{block}") }
    };
    let labelled =
        |label: &str, text: String| if text.is_empty() { text } else { wrapped(label, &text) };
    let bullets =
        |lines: Vec<String>| lines.iter().map(|line| wrapped("- ", line)).collect::<String>();
    let step = |(number, step): (usize, &Step)| {
        let changes: Vec<String> = step.changes.iter().map(|change| format!("{change}.")).collect();
        let caveats: String =
            step.caveats.iter().map(|caveat| wrapped("   ", &format!("({caveat}.)"))).collect();
        wrapped(&format!("{number}. "), &changes.join(" "))
            + &wrapped("   ", &rows::outcome(advice, number))
            + &caveats
    };
    let risk = |risk: &Risk| {
        wrapped(
            &format!("  {:<11}", risk.verdict.name()),
            &format!("{}: {}", risk.assumption, rows::effect(advice, risk)),
        )
    };
    let blocks = [
        wrapped("", &answer::answer(advice)),
        table(&rows::side_by_side(advice), 1),
        labelled("the bill is for: ", rows::types(advice.end()).unwrap_or_default())
            + &labelled("", answer::on_demand(advice).unwrap_or_default().to_owned()),
        under(&answer::target(advice), verdicts::of_requirements(advice.end())),
        under(answer::steps_heading(advice), (1..).zip(&advice.steps).map(step).collect()),
        under("risks: does the target survive?", advice.risks.iter().map(risk).collect()),
        under(
            "tried, and not advised",
            bullets(advice.passed_over.iter().map(rows::alternative).collect()),
        ),
        labelled("backtest: ", answer::backtest(advice).unwrap_or_default())
            + &labelled("assumed: ", answer::assumed(advice)),
        wrapped("", &format!("{}: {}", advice.study.scenario, answer::effort(advice))),
    ];
    blocks.into_iter().filter(|block| !block.is_empty()).collect::<Vec<_>>().join("\n")
}

/// `summary.json`, with one more key.
pub(crate) fn json(advice: &Advice) -> String {
    let mut bytes = Vec::new();
    write_summary(&advice.study, &mut bytes).expect("memory can be written to");
    let mut summary: Value = serde_json::from_slice(&bytes).expect("the summary is JSON");
    let step = |step: &Step| {
        json!({
            "change": step.changes.join(". "),
            "set": settings(&step.set),
            "saving": step.saving,
            "verdict": step.verdict.name(),
            "caveats": step.caveats,
        })
    };
    let risk = |risk: &Risk| {
        json!({
            "assumption": risk.assumption,
            "set": settings(&risk.set),
            "verdict": risk.verdict.name(),
            "cost": risk.cost,
            "survives": risk.survives,
            "breaks": risk.breaks,
        })
    };
    let alternative = |it: &Alternative| json!({ "change": it.change, "extra_cost": it.extra_cost, "verdict": it.verdict.name(), "evicted": it.evicted });
    let figure = |(name, recorded, simulated): (String, f64, f64)| {
        let error = Some(simulated / recorded - 1.0).filter(|error| error.is_finite());
        (name, json!({ "recorded": recorded, "simulated": simulated, "error": error }))
    };
    let target: Vec<&str> =
        advice.end().requirements.iter().map(|judged| judged.condition.text.as_str()).collect();
    summary["advice"] = json!({
        "answer": answer::answer(advice),
        "target": target,
        "baseline": summary["points"][0],
        "steps": advice.steps.iter().map(step).collect::<Vec<_>>(),
        "risks": advice.risks.iter().map(risk).collect::<Vec<_>>(),
        "passed_over": advice.passed_over.iter().map(alternative).collect::<Vec<_>>(),
        "backtest": advice.backtest.as_ref().map(|it| Value::Object(rows::backtest(it).into_iter().map(figure).collect())),
        "replications": advice.replications,
    });
    format!("{summary:#}\n")
}
