//! `poolsim examples`

use super::{Status, print, tell};
use crate::error::Result;
use crate::scenario::examples;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  poolsim examples\n  poolsim compare spot-vs-dedicated")]
pub(super) struct Args {}

pub(super) fn execute(_: Args) -> Result<Status> {
    let width = examples::ALL.iter().map(|example| example.name.len()).max().unwrap_or_default();
    let lines = examples::ALL
        .iter()
        .map(|example| format!("{:width$}  {}\n", example.name, example.description()));
    print(lines.collect::<String>())?;
    tell("");
    tell("Run one with `poolsim compare NAME`, or copy it with `poolsim init NAME --out my.toml`.");
    Ok(Status::Fine)
}
