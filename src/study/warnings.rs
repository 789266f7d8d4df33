//! The warnings of many points and replications, merged into a few lines.

use indexmap::IndexMap;

use super::evaluation::PointEvaluation;
use super::samples::{Samples, WarningCount};
use super::{Axis, Setup};
use crate::note::{Code, Note};

/// A warning names this many points, and counts the rest.
const NAMED: usize = 3;

pub(super) struct Warnings {
    lines: Vec<Note>,
    names_points: bool,
    /// By topic: the first message, and the points that gave one.
    warnings: IndexMap<String, (Note, Vec<String>)>,
}

impl Warnings {
    /// Starts with what is known before any replication: invalid points, and doubtful settings.
    pub(super) fn about(setups: &[&Setup], names_points: bool) -> Self {
        const INVALID_LISTED: usize = 10;
        let invalid =
            || setups.iter().filter_map(|setup| Some((&setup.name, setup.error.as_ref()?)));
        let listed = invalid().take(INVALID_LISTED);
        let mut lines: Vec<Note> = listed
            .map(|(name, cause)| {
                Note::new(Code::PointInvalid, format!("{name} is invalid: {cause}"))
            })
            .collect();
        let invalid = invalid().count();
        if invalid > INVALID_LISTED {
            lines.push(Note::new(
                Code::PointInvalid,
                format!(
                    "{} more points are invalid; --json gives each cause",
                    invalid - INVALID_LISTED
                ),
            ));
        }
        lines.extend(setting_warnings(setups, setups.len() - invalid));
        Self { lines, names_points, warnings: IndexMap::new() }
    }

    /// Adds the warnings of a point's replications whose code `matters`.
    pub(super) fn add(
        &mut self,
        PointEvaluation { setup, samples }: &PointEvaluation,
        matters: impl Fn(Code) -> bool,
    ) {
        for (topic, warning) in
            samples.warnings.iter().filter(|(_, warning)| matters(warning.message.code))
        {
            let (_, names) = self
                .warnings
                .entry(topic.clone())
                .or_insert_with(|| (line(warning, samples), Vec::new()));
            if names.first() != Some(&setup.name) {
                names.push(setup.name.clone());
            }
        }
    }

    pub(super) fn into_lines(mut self) -> Vec<Note> {
        let line = |(message, names): (Note, Vec<String>)| {
            if self.names_points { at_points(&message, &names) } else { message }
        };
        self.lines.extend(self.warnings.into_values().map(line));
        self.lines
    }
}

pub(super) fn of_replications(samples: &Samples) -> Vec<Note> {
    samples.warnings.values().map(|warning| line(warning, samples)).collect()
}

fn line(warning: &WarningCount, samples: &Samples) -> Note {
    match samples.simulated() {
        1 => warning.message.clone(),
        n => warning
            .message
            .clone()
            .framed(&format!("in {} of {n} replications, ", warning.count), ""),
    }
}

/// A warning for each varied key whose values all gave the same figures.
///
/// `are_same` compares two points by their places in the grid, and gives none if either did not
/// run.
pub(super) fn keys_without_effect(
    axes: &[Axis],
    are_same: impl Fn(usize, usize) -> Option<bool>,
) -> Vec<Note> {
    let points: usize = axes.iter().map(|axis| axis.values.len()).product();
    let mut warnings = Vec::new();
    let mut stride = points;
    for axis in axes {
        stride /= axis.values.len();
        let has_next = |index: &usize| index / stride % axis.values.len() + 1 < axis.values.len();
        let mut pairs = (0..points)
            .filter(has_next)
            .filter_map(|index| are_same(index, index + stride))
            .peekable();
        if pairs.peek().is_some() && pairs.all(|is_same| is_same) {
            warnings.push(Note::new(Code::VariedWithoutEffect, format!(
                "--vary {} changes no figure: check that the scenario uses the key, or try values further apart",
                axis.key
            )).about(&axis.key));
        }
    }
    warnings
}

/// The scenarios' own warnings. Those that differ only in their numbers are one.
fn setting_warnings(setups: &[&Setup], valid: usize) -> impl Iterator<Item = Note> {
    struct Alike<'a> {
        first: &'a Note,
        points: Vec<&'a String>,
        last_point: Option<usize>,
        is_same: bool,
    }
    let mut groups: Vec<Alike> = Vec::new();
    for (point, setup) in setups.iter().enumerate() {
        for warning in &setup.warnings {
            // Two warnings of one point are of different troubles, however alike they are.
            let takes =
                |group: &Alike| group.last_point != Some(point) && group.first.is_like(warning);
            let place = groups.iter().position(takes).unwrap_or_else(|| {
                groups.push(Alike {
                    first: warning,
                    points: Vec::new(),
                    last_point: None,
                    is_same: true,
                });
                groups.len() - 1
            });
            let group = &mut groups[place];
            group.points.push(&setup.name);
            group.last_point = Some(point);
            group.is_same &= group.first.to_string() == warning.to_string();
        }
    }
    groups.into_iter().map(move |Alike { first, points, is_same, .. }| {
        if is_same && points.len() == valid { first.clone() } else { at_points(first, &points) }
    })
}

/// `message`, which is the first point's, and where else the like was seen.
fn at_points(message: &Note, names: &[impl AsRef<str>]) -> Note {
    let others: Vec<&str> = names[1..].iter().take(NAMED).map(AsRef::as_ref).collect();
    let elsewhere = match names.len() - 1 {
        0 => String::new(),
        1..=NAMED => format!(" (likewise {})", others.join(", ")),
        count => format!(" (likewise {} and {} more)", others.join(", "), count - NAMED),
    };
    message.clone().framed(&format!("{}: ", names[0].as_ref()), &elsewhere)
}
