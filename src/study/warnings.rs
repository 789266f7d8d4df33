//! The warnings of many points and replications, merged into a few lines.

use indexmap::IndexMap;

use super::evaluation::Evaluation;
use super::samples::{Samples, WarningCount};
use super::{Axis, Setup};

/// A warning names this many points, and counts the rest.
const NAMED: usize = 3;

pub(super) struct Warnings {
    lines: Vec<String>,
    names_points: bool,
    /// By topic: the first message, and the points that gave one.
    warnings: IndexMap<String, (String, Vec<String>)>,
}

impl Warnings {
    /// Starts with what is known before any replication: invalid points, and doubtful settings.
    pub(super) fn about(setups: &[&Setup], names_points: bool) -> Self {
        const INVALID_LISTED: usize = 10;
        let invalid =
            || setups.iter().filter_map(|setup| Some((&setup.name, setup.error.as_ref()?)));
        let listed = invalid().take(INVALID_LISTED);
        let mut lines: Vec<String> =
            listed.map(|(name, cause)| format!("{name} is invalid: {cause}")).collect();
        let invalid = invalid().count();
        if invalid > INVALID_LISTED {
            lines.push(format!(
                "{} more points are invalid; --json gives each cause",
                invalid - INVALID_LISTED
            ));
        }
        lines.extend(setting_warnings(setups, setups.len() - invalid));
        Self { lines, names_points, warnings: IndexMap::new() }
    }

    /// Adds the warnings of a point's replications whose topic `matters`.
    pub(super) fn add(
        &mut self,
        Evaluation { setup, samples }: &Evaluation,
        matters: impl Fn(&str) -> bool,
    ) {
        for (topic, warning) in samples.warnings.iter().filter(|(topic, _)| matters(topic)) {
            let (_, names) = self
                .warnings
                .entry(topic.clone())
                .or_insert_with(|| (line(warning, samples), Vec::new()));
            if names.first() != Some(&setup.name) {
                names.push(setup.name.clone());
            }
        }
    }

    pub(super) fn into_lines(mut self) -> Vec<String> {
        let line = |(message, names): (String, Vec<String>)| match self.names_points {
            true => at_points(&message, &names),
            false => message,
        };
        self.lines.extend(self.warnings.into_values().map(line));
        self.lines
    }
}

pub(super) fn of_replications(samples: &Samples) -> Vec<String> {
    samples.warnings.values().map(|warning| line(warning, samples)).collect()
}

fn line(warning: &WarningCount, samples: &Samples) -> String {
    match samples.simulated() {
        1 => warning.message.clone(),
        n => format!("in {} of {n} replications, {}", warning.count, warning.message),
    }
}

/// A warning for each varied key whose values all gave the same figures.
///
/// `are_same` compares two points by their places in the grid, and gives none if either did not
/// run.
pub(super) fn keys_without_effect(
    axes: &[Axis],
    are_same: impl Fn(usize, usize) -> Option<bool>,
) -> Vec<String> {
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
            warnings.push(format!(
                "--vary {} changes no figure: check that the scenario uses the key, or try values further apart",
                axis.key
            ));
        }
    }
    warnings
}

/// The scenarios' own warnings. Those that differ only in their numbers are one.
fn setting_warnings(setups: &[&Setup], valid: usize) -> impl Iterator<Item = String> {
    let mut setting_warnings: IndexMap<String, (&String, Vec<&String>, bool)> = IndexMap::new();
    for setup in setups {
        for (index, warning) in setup.warnings.iter().enumerate() {
            let shape = |text: &str| text.replace(|c: char| c.is_ascii_digit() || c == '.', "");
            // Two warnings of one point are about different tables, however alike they are.
            let twins = setup.warnings[..index]
                .iter()
                .filter(|earlier| shape(earlier) == shape(warning))
                .count();
            let entry = setting_warnings.entry(format!("{twins}{}", shape(warning)));
            let (first, names, is_same) = entry.or_insert((warning, Vec::new(), true));
            names.push(&setup.name);
            *is_same &= *first == warning;
        }
    }
    setting_warnings.into_values().map(move |(warning, names, is_same)| {
        match is_same && names.len() == valid {
            true => warning.clone(),
            false => at_points(warning, &names),
        }
    })
}

/// `message`, which is the first point's, and where else the like was seen.
fn at_points(message: &str, names: &[impl AsRef<str>]) -> String {
    let others: Vec<&str> = names[1..].iter().take(NAMED).map(AsRef::as_ref).collect();
    let elsewhere = match names.len() - 1 {
        0 => String::new(),
        1..=NAMED => format!(" (likewise {})", others.join(", ")),
        count => format!(" (likewise {} and {} more)", others.join(", "), count - NAMED),
    };
    format!("{}: {message}{elsewhere}", names[0].as_ref())
}
