//! Studies that give every point all its replications: a run, a comparison or a sweep.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::evaluation::PointEvaluation;
use super::warnings::{Warnings, keys_without_effect};
use super::{Design, Point, Runner, Selection, Setup, Study, StudyKind, StudyRequest};
use crate::error::Result;
use crate::limits;

/// Part `number` of `count`, from 1.
/// It has every `count`th point, so that parts take about as long.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Shard {
    pub(crate) number: usize,
    pub(crate) count: usize,
}

/// The figures and verdicts of each selection, on the same random numbers.
/// Deltas are from the first.
pub(crate) fn compare(
    selections: Vec<Selection>,
    required: &[String],
    runner: &mut Runner,
) -> Result<Study> {
    let request = StudyRequest {
        kind: StudyKind::Compare,
        command: String::new(),
        varied: Vec::new(),
        required: required.into(),
    };
    sweep(&Design::new(request, selections.into_iter())?, None, runner)
}

/// Runs the design's points, or those of one shard.
/// Only one point's values are held at a time, and a comparison's base.
pub(crate) fn sweep(design: &Design, shard: Option<Shard>, runner: &mut Runner) -> Result<Study> {
    let Shard { number, count } = shard.unwrap_or(Shard { number: 1, count: 1 });
    let setups: Vec<&Setup> = design.setups.iter().skip(number - 1).step_by(count).collect();
    let layouts = design.shared_layouts();
    let mut points: Vec<Point> = setups.iter().map(|setup| Point::blank(setup)).collect();
    let mut warnings = Warnings::about(&setups, design.setups.len() > 1);
    let mut base = None;
    let targets =
        setups.iter().map(|setup| (PointEvaluation::new(setup, &layouts), setup.replications));
    runner.evaluate(targets, |index, evaluation| {
        points[index] = Point::new(&evaluation, base.as_ref());
        warnings.add(&evaluation, |_| true);
        if design.request.kind == StudyKind::Compare {
            base.get_or_insert(evaluation.samples);
        }
    })?;
    let mut warnings = warnings.into_lines();
    if count == 1 {
        let both_ran = |a: usize, b: usize| points[a].error.is_none() && points[b].error.is_none();
        let are_same =
            |a, b| both_ran(a, b).then(|| points[a].estimates().eq(points[b].estimates()));
        warnings.extend(keys_without_effect(&design.request.varied, are_same));
    }
    Ok(Study { points, warnings, ..design.blank_study() })
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = |(number, count): (&str, &str)| {
            Some((number.trim().parse().ok()?, count.trim().parse().ok()?))
        };
        match text.split_once('/').and_then(parse) {
            Some((_, count)) if count > limits::POINTS => {
                Err(format!("there can be at most {} parts", limits::POINTS))
            }
            Some((number, count)) if (1..=count).contains(&number) => Ok(Self { number, count }),
            _ => {
                Err("write it like 2/4, for the second of four parts; they count from 1".to_owned())
            }
        }
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

impl Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}
