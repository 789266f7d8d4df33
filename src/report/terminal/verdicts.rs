//! Requirements, with the figures that decided them and the command that shows a failure.

use super::table::wrapped;
use crate::error::printable;
use crate::report::figure::with_interval;
use crate::study::{Point, Requirement, Verdict};

const INDENT: &str = "             ";

/// A line or two for each of the point's requirements, those under its stresses included.
pub(super) fn of_point(point: &Point) -> String {
    let stressed = point.stresses.iter().map(|stress| (stress, format!(" under {}", stress.name)));
    let lines = [(point, String::new())]
        .into_iter()
        .chain(stressed)
        .flat_map(|(point, under)| point.requirements.iter().map(move |requirement| line(point, requirement, &under)));
    lines.collect()
}

fn line(point: &Point, requirement: &Requirement, under: &str) -> String {
    let Requirement { condition, verdict, found, note, worst } = requirement;
    let figure = found.zip(point.unit(&condition.metric)).map(|(found, unit)| with_interval(found, unit));
    let advice = (*verdict == Verdict::Undecided).then(|| "more --reps may decide it".to_owned());
    let details: Vec<String> = figure.into_iter().chain(note.clone().or(advice)).collect();
    let mut text =
        wrapped(&format!("  {:<11}", verdict.name()), &format!("{}{under}: {}", condition.text, details.join("; ")));
    if *verdict == Verdict::Fails && point.unit(&condition.metric).is_some() {
        // One line however long, so that it can be pasted.
        text += &format!("{INDENT}{}\n", printable(&point.explain_command(*worst)));
    }
    text
}
