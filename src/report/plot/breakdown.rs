//! Plots of one point by stage, by label and by offering.

use super::{Chart, DotColumn, DotRows, Plot, PlotAxis};
use crate::report::breakdown::{By, Subtotal, offerings, work};
use crate::report::figure::{NO_VALUE, amount};
use crate::scenario::Unit;
use crate::study::Point;

type Facet = (&'static str, Unit, fn(&Subtotal) -> Option<f64>);

const COST: Facet = ("Cost (currency)", Unit::Money, |it| Some(it.cost));

pub(super) fn charts(point: &Point) -> Vec<Option<Chart>> {
    let of = if point.name == "base" { String::new() } else { format!(" For {}.", point.name) };
    let of_work = |by: By| {
        let groups = work(point, by);
        let held: Facet = ("Slot time held", Unit::Hours, |it| Some(it.hours));
        let size = if groups.iter().any(|group| group.cost > 0.0) { COST } else { held };
        let lost: Facet = ("Slot time lost", Unit::Hours, |it| Some(it.hours_lost));
        let plot = plot(&groups, &[size, ("Mean wait", Unit::Seconds, Subtotal::mean_wait), lost])?;
        let note = format!(
            "Means across replications, the largest first. Idle and booting nodes are in none of them.{of}"
        );
        Some(Chart::new(
            &format!("by-{}", by.word()),
            format!("Cost, waits and lost work by {}", by.word()),
            note,
            plot,
        ))
    };
    let figures: [Facet; 3] = [
        COST,
        ("Node time", Unit::Hours, |it| Some(it.hours)),
        ("Preemptions", Unit::Count, |it| Some(it.attempts_lost)),
    ];
    let by_offering = plot(&offerings(point), &figures).map(|plot| {
        let note = format!("Means across replications, the largest first.{of}");
        Chart::new("by-offering", "Cost and node time by offering", note, plot)
    });
    By::ALL.into_iter().map(of_work).chain([by_offering]).collect()
}

/// A figure that is zero throughout is left out.
fn plot(groups: &[Subtotal], figures: &[Facet]) -> Option<Plot> {
    let column = |&(label, unit, of): &Facet| {
        let cell = |group| {
            (
                of(group).map(Into::into),
                of(group).map_or(NO_VALUE.to_owned(), |it| amount(it, unit)),
            )
        };
        DotColumn {
            axis: PlotAxis::new(label, unit),
            cells: groups.iter().map(cell).collect(),
            limits: Vec::new(),
        }
    };
    let seen = figures.iter().filter(|(.., of)| groups.iter().any(|group| of(group) > Some(0.0)));
    let columns: Vec<DotColumn> = seen.map(column).collect();
    let names = groups.iter().map(|group| group.name.clone()).collect();
    (!columns.is_empty()).then_some(Plot::DotRows(DotRows {
        names,
        columns,
        are_differences: false,
    }))
}
