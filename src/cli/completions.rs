//! `poolsim completions`

use super::Status;
use crate::error::{Error, Result};

#[derive(clap::Args)]
pub(super) struct Args {}

pub(super) fn execute(_args: Args) -> Result<Status> {
    Err(Error::new("this command is not built yet"))
}
