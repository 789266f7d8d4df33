//! Requirements, with the figures that decided them and the command that shows a failure.

use super::table::wrapped;
use crate::error::printable;
use crate::report::figure::with_interval;
use crate::study::{Point, Requirement, Verdict};

/// Standard error has them all.
const MOST_WARNINGS: usize = 3;
const INDENT: &str = "             ";

/// A line or two for each of the point's requirements, those under its stresses included;
/// then its warnings.
pub(super) fn of_point(point: &Point) -> String {
    let mut text = String::new();
    for (point, under) in with_stresses(point) {
        text.extend(point.requirements.iter().map(|requirement| line(point, requirement, &under)));
        let warnings = point.warnings.iter().chain(&point.setting_warnings).take(MOST_WARNINGS);
        let place =
            if under.is_empty() { String::new() } else { format!("{}: ", under.trim_start()) };
        text.extend(warnings.map(|warning| wrapped("  warning    ", &format!("{place}{warning}"))));
    }
    text
}

/// The same without warnings, and without commands.
pub(crate) fn of_requirements(point: &Point) -> String {
    let lines = |(point, under): (&Point, String)| {
        point.requirements.iter().map(|it| verdict(point, it, &under)).collect::<String>()
    };
    with_stresses(point).map(lines).collect()
}

fn with_stresses(point: &Point) -> impl Iterator<Item = (&Point, String)> {
    let stressed = point.stresses.iter().map(|stress| (stress, format!(" under {}", stress.name)));
    [(point, String::new())].into_iter().chain(stressed)
}

fn verdict(point: &Point, requirement: &Requirement, under: &str) -> String {
    let Requirement { condition, verdict, found, .. } = requirement;
    let figure =
        found.zip(point.unit(&condition.metric)).map(|(found, unit)| with_interval(found, unit));
    let details: Vec<String> =
        figure.into_iter().chain(point.note_on(requirement).cloned()).collect();
    wrapped(
        &format!("  {:<11}", verdict.name()),
        &format!("{}{under}: {}", condition.text, details.join("; ")),
    )
}

fn line(point: &Point, requirement: &Requirement, under: &str) -> String {
    let mut text = verdict(point, requirement, under);
    let Requirement { condition, verdict, worst, .. } = requirement;
    if *verdict == Verdict::Fails && point.unit(&condition.metric).is_some() {
        // One line however long, so that it can be pasted.
        text += &format!("{INDENT}{}\n", printable(&point.explain_command(*worst)));
    }
    text
}
