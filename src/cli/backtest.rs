//! `poolsim backtest`

use super::options::{Options, operand};
use super::simulate::{gate, open_folder, replication_files, simulate};
use super::{Status, print, warn};
use crate::error::{Place, Result};
use crate::report::backtest as report;
use crate::study::backtest::{Backtest, require_history};
use crate::study::{self, Design, Kind};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  \
    poolsim init --from trace.txt --out pipeline.toml\n  \
    poolsim backtest pipeline.toml --out backtest")]
pub(super) struct Args {
    /// A scenario with a `trace`
    scenario: String,
    #[command(flatten)]
    options: Options,
}

pub(super) fn execute(Args { scenario, options }: Args) -> Result<Status> {
    let (selection, given) = options.select(&scenario)?;
    let request = options.request(Kind::Run, &["backtest".to_owned(), operand(&scenario)], Vec::new());
    let design = Design::new(request, [selection].into_iter())?;
    let simulator = design.setups[0].simulator()?;
    require_history(simulator.scenario()).map_err(|error| error.at(Place::whole(&scenario)))?;
    let mut folder = open_folder(&options, &design, &[given], None)?;
    let study = simulate(folder.as_mut(), |runner| study::sweep(&design, None, runner))?;
    let backtest = Backtest::new(&simulator, &study.points[0]);
    let saved = folder.map(|folder| {
        let mut files = replication_files(&folder, &study, &simulator, options.attempts);
        let own = report::files(&study, &backtest, folder.scenario_text());
        files.retain(|(name, _)| own.iter().all(|(replacement, _)| replacement != name));
        folder.finish(&design, &study, [files, own].concat())
    });
    print(if options.output.json { report::json(&study, &backtest) } else { report::text(&study, &backtest) })?;
    study.warnings.iter().for_each(|warning| warn(warning));
    saved.transpose()?;
    Ok(gate(&study, &options.require))
}
