//! `poolsim completions`

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Status, print};
use crate::error::Result;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  poolsim completions bash > ~/.local/share/bash-completion/completions/poolsim"
)]
pub(super) struct Args {
    /// The shell to write the script for
    shell: Shell,
}

pub(super) fn execute(args: Args) -> Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "poolsim", &mut script);
    print(script)?;
    Ok(Status::Fine)
}
