//! `poolsim sweep`

use super::Status;
use super::options::{Options, flags, operand};
use super::simulate::{gate, sweep_and_deliver};
use crate::error::Result;
use crate::study::{Design, Shard, StudyKind, parse_axes};

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  poolsim sweep spot-vs-dedicated --vary pools.spot.nodes=40..60:5 --reps 20 --out results"
)]
pub(super) struct Args {
    /// A scenario file, or the name of an example
    scenario: String,
    /// A key and its values: a list a,b,c or a range such as 10..50:5 or 5m..30m:5m;
    /// may be repeated
    #[arg(long, required = true, value_name = "KEY=VALUES")]
    vary: Vec<String>,
    /// Run only part K of N, counted from 1, for `poolsim merge` to join
    #[arg(long, value_name = "K/N", requires = "out", conflicts_with = "attempts")]
    shard: Option<Shard>,
    #[command(flatten)]
    options: Options,
}

pub(super) fn execute(Args { scenario, vary, shard, options }: Args) -> Result<Status> {
    let axes = parse_axes(&vary)?;
    let (base, given) = options.select(&scenario)?;
    let words = [vec!["sweep".to_owned(), operand(&scenario)], flags("--vary", &vary)].concat();
    let design = options.redacted(Design::new(
        options.request(StudyKind::Sweep, &words, axes.clone()),
        base.across(&axes),
    )?);
    let study = sweep_and_deliver(&options, &design, &[given], shard)?;
    // A part that has finished has done its job, so that a scheduler goes on to the merge, which
    // gates.
    Ok(if shard.is_some() { Status::Fine } else { gate(&study, &options.require) })
}
