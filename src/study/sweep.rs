//! Studies that give every point all its replications: a run, a comparison or a sweep.

use std::fmt::{self, Display};
use std::str::FromStr;

use indicatif::ProgressBar;
use serde::{Deserialize, Serialize};

use super::runner::Job;
use super::samples::Samples;
use super::warnings::Warnings;
use super::{Design, Kind, Point, Request, Runner, Selection, Setup, Study};
use crate::error::Result;
use crate::limits;
use crate::scenario::Source;

/// Part `number` of `count`, from 1. It has every `count`th point, so that parts take about as long.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Shard {
    pub(crate) number: usize,
    pub(crate) count: usize,
}

/// Runs the replications of one scenario.
pub(crate) fn run(source: &Source) -> Result<Study> {
    let request = Request { kind: Kind::Run, command: String::new(), varied: Vec::new(), required: Vec::new() };
    let design = Design::new(request, [Selection::new(source.clone(), &[], Vec::new())].into_iter())?;
    sweep(&design, None, &mut Runner::new(None, ProgressBar::hidden())?)
}

/// Runs the design's points, or those of one shard. Only one point's values are held at a time, and a comparison's base.
pub(crate) fn sweep(design: &Design, shard: Option<Shard>, runner: &mut Runner) -> Result<Study> {
    let Shard { number, count } = shard.unwrap_or(Shard { number: 1, count: 1 });
    let setups: Vec<&Setup> = design.setups.iter().skip(number - 1).step_by(count).collect();
    let layouts = design.shared_layouts();
    let mut points: Vec<Point> = setups.iter().map(|setup| Point::blank(setup)).collect();
    let mut warnings = Warnings::about(&setups, design.setups.len() > 1);
    let (mut current, mut base) = (None, None);
    let jobs = setups.iter().map(|setup| Job { setup, numbers: 0..setup.replications });
    runner.run(jobs.collect(), |index, replication| {
        let setup = setups[index];
        current.get_or_insert_with(|| Samples::new(layouts[setup.layout].clone(), 0)).push(replication);
        let Some(samples) = current.take_if(|samples| samples.len == setup.replications) else { return };
        points[index] = Point::new(setup, &samples, base.as_ref());
        warnings.add(setup, &samples, |_| true);
        if design.request.kind == Kind::Compare {
            base.get_or_insert(samples);
        }
    })?;
    Ok(Study { points, warnings: warnings.into_lines(), ..design.blank_study() })
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = |(number, count): (&str, &str)| Some((number.trim().parse().ok()?, count.trim().parse().ok()?));
        match text.split_once('/').and_then(parse) {
            Some((_, count)) if count > limits::POINTS => Err(format!("there can be at most {} parts", limits::POINTS)),
            Some((number, count)) if (1..=count).contains(&number) => Ok(Self { number, count }),
            _ => Err("write it like 2/4, for the second of four parts; they count from 1".to_owned()),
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
