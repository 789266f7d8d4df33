//! `poolsim run`

use super::Status;
use super::options::{Options, operand};
use super::simulate::{status, sweep_and_deliver};
use crate::error::Result;
use crate::study::{Design, StudyKind};

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  poolsim run spot-vs-dedicated --reps 20 --require \"wait_p95_s <= 1h\" --out results"
)]
pub(super) struct Args {
    /// A scenario file, or the name of an example
    scenario: String,
    #[command(flatten)]
    options: Options,
}

pub(super) fn execute(Args { scenario, options }: Args) -> Result<Status> {
    let (selection, given) = options.select(&scenario)?;
    let request =
        options.request(StudyKind::Run, &["run".to_owned(), operand(&scenario)], Vec::new());
    let design = options.redacted(Design::new(request, [selection].into_iter())?);
    let study = sweep_and_deliver(&options, &design, &[given], None)?;
    Ok(status(study.points[0].verdict()))
}
