//! `poolsim schema`

use super::{Status, print};
use crate::error::Result;
use crate::scenario::json_schema;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  poolsim schema > poolsim.schema.json\n\n\
    Editors that use Taplo then check a scenario whose first line is:\n  #:schema ./poolsim.schema.json")]
pub(super) struct Args {}

pub(super) fn execute(_: Args) -> Result<Status> {
    print(format!("{:#}\n", json_schema()))?;
    Ok(Status::Fine)
}
