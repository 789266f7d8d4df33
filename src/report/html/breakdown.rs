//! The sections of a report that split a point by stage, label and offering.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::{table, text};
use crate::formats::{Outcome, Row};
use crate::report::breakdown::{self, By, Group};
use crate::report::figure::{NO_VALUE, amount};
use crate::report::words::{capitalised, counted, grouped, joined};
use crate::scenario::{Scenario, Unit};
use crate::study::Point;
use crate::units::Bytes;

/// The most points that get tables. All but the first are folded away.
const MOST_POINTS: usize = 4;

fn for_each(
    points: &[&Point],
    file: &str,
    note: &str,
    tables: impl Fn(&Point) -> Markup,
) -> Markup {
    let tables = points
        .iter()
        .map(|point| (&point.name, tables(point)))
        .filter(|(_, tables)| !tables.0.is_empty());
    let tables: Vec<_> = tables.take(MOST_POINTS).collect();
    html! {
        @if let Some(((name, first), others)) = tables.split_first() {
            @if points.len() > 1 || *name != "base" { p { "For " (text(name)) ":" } }
            (first)
            @for (name, tables) in others { details { summary { "For " (text(name)) } (tables) } }
            p.note { "Means across replications, the largest first. " (note) " " code { (file) } " has every row." }
        }
    }
}

fn with_share(part: f64, whole: f64, unit: Unit) -> Markup {
    html! { (amount(part, unit)) @if whole > 0.0 { " " small { (amount(part / whole, Unit::Share)) } } }
}

pub(super) fn work(points: &[&Point]) -> Markup {
    let note =
        "Cost is that of the slots that attempts held, so it leaves out idle and booting nodes.";
    for_each(
        points,
        "stages.csv",
        note,
        |point| html! { @for by in By::ALL { (work_table(point, by)) } },
    )
}

fn work_table(point: &Point, by: By) -> Markup {
    let groups = breakdown::work(point, by);
    let total = Group::total(&groups);
    let has_use = total.memory_used > 0.0 && by == By::Stage;
    let size =
        |bytes: f64| if bytes > 0.0 { Bytes::from_f64(bytes).rough() } else { NO_VALUE.to_owned() };
    let row = |group: &Group| {
        let mut cells = vec![
            html! { (text(&group.name)) },
            html! { (amount(group.tasks, Unit::Count)) },
            with_share(group.cost, total.cost, Unit::Money),
            html! { (amount(group.hours, Unit::Hours)) },
            html! { (group.mean_wait().map_or(NO_VALUE.to_owned(), |wait| amount(wait, Unit::Seconds))) },
            html! { (amount(group.attempts_lost, Unit::Count)) },
            html! { (amount(group.cost_lost, Unit::Money)) },
        ];
        cells
            .extend(has_use.then(
                || html! { (size(group.memory_used)) " of " (size(group.memory_requested)) },
            ));
        cells
    };
    let first = capitalised(by.word());
    let mut header = vec![
        &first[..],
        "Tasks",
        "Cost",
        "Slot time",
        "Mean wait",
        "Attempts lost",
        "Cost of lost work",
    ];
    header.extend(has_use.then_some("Most memory used, of requested"));
    table(&header, &groups.iter().map(row).collect::<Vec<_>>())
}

/// `scenario` is that of the first point.
pub(super) fn offerings(points: &[&Point], scenario: Option<&Scenario>) -> Markup {
    let assumptions =
        scenario.iter().flat_map(|scenario| &scenario.pools).flat_map(|pool| pool.assumptions());
    let note: String =
        assumptions.map(|assumption| format!("In {assumption}. ").replace('`', "")).collect();
    for_each(points, "offerings.csv", &text(&note), |point| {
        let groups = breakdown::offerings(point);
        let total = Group::total(&groups);
        let row = |group: &Group| {
            vec![
                html! { (text(&group.name)) },
                with_share(group.cost, total.cost, Unit::Money),
                html! { (amount(group.hours, Unit::Hours)) },
                html! { (amount(group.tasks, Unit::Count)) },
                html! { (amount(group.attempts_lost, Unit::Count)) },
            ]
        };
        table(
            &["Offering", "Cost", "Node time", "Launches", "Preemptions"],
            &groups.iter().map(row).collect::<Vec<_>>(),
        )
    })
}

/// A replay runs the attempts that failed in its history as work, so no `lost_` metric shows them.
pub(super) fn failed_attempts(point: &Point, scenario: &Scenario) -> Markup {
    let histories = scenario
        .workloads
        .iter()
        .filter_map(|workload| workload.trace())
        .map(|trace| &trace.history);
    let rows: Vec<&Row> = histories.flat_map(|history| &history.rows).collect();
    let failed: Vec<&Row> =
        rows.iter().copied().filter(|row| row.outcome == Outcome::Failed).collect();
    if failed.is_empty() {
        return html! {};
    }
    let mut causes: BTreeMap<&str, usize> = BTreeMap::new();
    failed.iter().for_each(|row| {
        *causes.entry(row.cause.map_or("of no known cause", |it| it.name())).or_default() += 1
    });
    let mut causes = Vec::from_iter(causes);
    causes.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let causes: Vec<String> = causes
        .into_iter()
        .map(|(cause, count)| format!("{} {cause}", grouped(count as u64)))
        .collect();
    let slot_hours = |rows: &[&Row]| -> f64 {
        rows.iter()
            .map(|row| row.slots.map_or(1.0, |it| it.as_f64()) * (row.staging + row.run).hours())
            .sum()
    };
    let mut stages = breakdown::all_work(point, By::Stage);
    let total = Group::total(&stages);
    stages.retain(|stage| stage.failed_rows > 0.0);
    stages.sort_by(|a, b| {
        b.cost_failed_rows
            .total_cmp(&a.cost_failed_rows)
            .then(b.failed_rows.total_cmp(&a.failed_rows))
    });
    let row = |stage: &Group| {
        let cost = with_share(stage.cost_failed_rows, stage.cost, Unit::Money);
        vec![
            html! { (text(&stage.name)) },
            html! { (amount(stage.failed_rows, Unit::Count)) },
            cost,
        ]
    };
    let is_enforced =
        scenario.workloads.iter().flat_map(|it| &it.stages).any(|stage| stage.memory_enforced);
    html! {
        p {
            "The history has " (counted(failed.len(), "failed attempt")) " (" (joined(&causes)) "). They held "
            (amount(slot_hours(&failed), Unit::Hours)) " of its " (amount(slot_hours(&rows), Unit::Hours)) " of slot time. "
            @if total.failed_rows > 0.0 {
                "The replay runs " (amount(total.failed_rows, Unit::Count)) " such attempts as work, and they cost "
                (amount(total.cost_failed_rows, Unit::Money)) " of the " (amount(total.cost, Unit::Money))
                " that all attempts held. "
            }
            @if is_enforced {
                "Where memory is enforced, those that ran out of it are left out, and the model makes its own."
            }
        }
        (table(&["Stage", "Failed attempts", "Their cost, and its share of the stage’s"], &stages.iter().take(10).map(row).collect::<Vec<_>>()))
    }
}
