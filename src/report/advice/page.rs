//! `report.html` for advice, and its plot.

use maud::{Markup, html};

use super::{answer, rows};
use crate::advise::Advice;
use crate::report::figure::{NO_VALUE, amount};
use crate::report::folder::NamedFile;
use crate::report::html::{LEFT_OUT, Page, command, figures, list, listing, table, text};
use crate::report::plot::{Axis, Chart, Column, Plot, Rows, Value};
use crate::report::words::capitalised;
use crate::scenario::Statistic;
use crate::study::{Point, shell_words};

/// `apply` are the files of `apply/`, each with its name and its text.
pub(crate) fn files(
    advice: &Advice,
    apply: &[(String, String)],
    baseline_toml: &str,
) -> Vec<NamedFile> {
    let chart = steps_chart(advice);
    let page = Page {
        title: advice.study.scenario.clone(),
        subtitle: capitalised(&answer::effort(advice)),
        answer: answer::answer(advice),
        warnings: Vec::new(),
        assumed: Vec::new(),
        sections: vec![
            ("Today and the advice", comparison(advice)),
            ("Steps", html! { (steps(advice)) (figures(chart.as_slice())) }),
            ("Risks", risks(advice)),
            (
                "Tried, and not advised",
                list(&advice.passed_over.iter().map(rows::alternative).collect::<Vec<_>>()),
            ),
            (
                "Files to apply",
                html! { @for (name, contents) in apply { (listing(name, contents)) } },
            ),
            ("How far to trust it", trust(advice, baseline_toml)),
            ("Repeat and look closer", commands(advice)),
        ],
    };
    chart
        .iter()
        .flat_map(Chart::files)
        .chain([("report.html".to_owned(), page.html().into_bytes())])
        .collect()
}

fn cells(row: &[String]) -> Vec<Markup> {
    row.iter().map(|cell| html! { (text(cell)) }).collect()
}

fn comparison(advice: &Advice) -> Markup {
    let mut rows = rows::side_by_side(advice);
    rows[0][0] = "figure".to_owned();
    rows.iter_mut().for_each(|row| row[0] = capitalised(&row[0]));
    let header: Vec<String> = rows[0].iter().map(|name| capitalised(name)).collect();
    let end = advice.end();
    let stressed = end.stresses.iter().map(|stress| (stress, format!(" under {}", stress.name)));
    let verdicts = [(end, String::new())].into_iter().chain(stressed).flat_map(|(point, under)| {
        point
            .requirements
            .iter()
            .map(move |it| format!("`{}`{under}: {}", it.condition.text, it.verdict.name()))
    });
    html! {
        (table(&header, &rows[1..].iter().map(|row| cells(row)).collect::<Vec<_>>()))
        @if let Some(types) = rows::types(end) { p { "The bill is for " (text(&types)) "." } }
        @if let Some(sentence) = answer::on_demand(advice) { p { (sentence) } }
        p { (capitalised(&answer::target(advice))) }
        (list(&verdicts.collect::<Vec<_>>()))
    }
}

fn steps(advice: &Advice) -> Markup {
    html! {
        @for (number, step) in (1..).zip(&advice.steps) {
            h3 { "Step " (number) }
            (list(&step.changes))
            p { strong { (rows::outcome(advice, number)) } @for caveat in &step.caveats { " " (text(&caveat.to_string())) "." } }
        }
    }
}

fn risks(advice: &Advice) -> Markup {
    let row = |risk: &crate::advise::Risk| {
        cells(&[
            risk.assumption.clone(),
            risk.verdict.name().to_owned(),
            capitalised(&rows::effect(advice, risk)),
        ])
    };
    table(&["If", "The target", "Effect"], &advice.risks.iter().map(row).collect::<Vec<_>>())
}

fn trust(advice: &Advice, baseline_toml: &str) -> Markup {
    let backtest = answer::backtest(advice)
        .map(|figures| format!("The replay of today’s set-up gives: {figures}."));
    let circularity = advice.backtest.as_ref().and_then(|backtest| backtest.circularity.clone());
    let general = [
        "These figures are simulated. Intervals cover chance alone, not error in what is assumed.",
        LEFT_OUT,
    ];
    let points: Vec<String> = backtest
        .into_iter()
        .chain(circularity.map(|note| note.to_string()))
        .chain(general.map(str::to_owned))
        .collect();
    html! {
        (list(&points))
        @for (heading, items) in [("It rests on assumed values:", &advice.study.assumed), ("Warnings:", &advice.study.warnings)] {
            @if !items.is_empty() { p { (heading) } (list(items)) }
        }
        (listing("Today’s set-up, as a scenario", baseline_toml))
    }
}

fn commands(advice: &Advice) -> Markup {
    let last = if advice.holds() { "best.toml" } else { "nearest.toml" };
    html! {
        (command("To repeat this advice:", &advice.study.command))
        (command("In this folder, to check it on other random numbers:", &shell_words(["poolsim", "run", last, "--seed", "2"])))
        (command("To see what happens in one replication, and why:", &shell_words(["poolsim", "explain", last])))
    }
}

/// The cost and each figure of the target, today and after each step.
fn steps_chart(advice: &Advice) -> Option<Chart> {
    const MOST_COLUMNS: usize = 6;
    advice.steps.first()?;
    let end = advice.end();
    let column = |metric: &String| {
        let unit = end.unit(metric)?;
        let cell = |point: &Point| {
            let figure = point.figure(metric);
            (
                figure.map(Value::from),
                figure.map_or(NO_VALUE.to_owned(), |figure| amount(figure.mean, unit)),
            )
        };
        let conditions = end.requirements.iter().map(|judged| &judged.condition);
        let limits = conditions
            .filter(|it| it.metric == *metric && it.statistic == Statistic::Mean)
            .map(|it| it.value);
        let varies = advice.study.points.iter().any(|point| point.mean(metric) != end.mean(metric));
        (varies && metric != "cost_per_month").then(|| Column {
            axis: Axis::new(capitalised(&rows::name(metric)), unit),
            cells: advice.study.points.iter().map(cell).collect(),
            limits: limits.collect(),
        })
    };
    let named = |(number, step): (usize, &crate::advise::Step)| {
        let more = if step.in_short.len() > 1 { ", and more" } else { "" };
        format!("{number}. {}{more}", step.in_short.first().unwrap_or(&"adjust the pool"))
    };
    let names =
        ["today".to_owned()].into_iter().chain((1..).zip(&advice.steps).map(named)).collect();
    let columns: Vec<Column> =
        advice.study.shown.iter().filter_map(column).take(MOST_COLUMNS).collect();
    columns.first()?;
    let note = "Each step includes those above it. Whiskers are 95% intervals, and dashed lines the target.";
    Some(Chart::new(
        "steps",
        "Today, and after each step",
        note,
        Plot::Rows(Rows { names, columns, are_differences: false }),
    ))
}
