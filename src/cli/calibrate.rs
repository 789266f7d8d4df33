//! `poolsim calibrate`

use std::path::{Path, PathBuf};

use super::options::{Overrides, use_threads};
use super::simulate::progress_bar;
use super::{Status, print, tell};
use crate::draft;
use crate::error::{Place, Result};
use crate::report::calibrate as report;
use crate::report::guard::Guard;
use crate::study::Runner;
use crate::study::calibrate::{Request, calibrate};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    poolsim calibrate pipeline.toml --out fitted.toml\n  \
    poolsim calibrate pipeline.toml --with trace-8.txt=8 --out fitted.toml\n  \
    poolsim calibrate pipeline.toml --fit pools.main.boot=1m..10m --out fitted.toml")]
pub(super) struct Args {
    /// A scenario with a `trace`, and the pool that it really ran on
    scenario: String,
    /// Another run of the same work, on NODES nodes of that pool [default: its hosts];
    /// may be repeated
    #[arg(long, value_name = "FILE[=NODES]")]
    with: Vec<String>,
    /// Also fit this key, within this range; may be repeated
    #[arg(long, value_name = "KEY=LOW..HIGH")]
    fit: Vec<String>,
    /// Set any key by its dotted path first; it is written too, and may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Threads to use; results do not depend on it [default: one per core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Print the fit and the scenario as JSON
    #[arg(long)]
    json: bool,
    /// Where to write the calibrated scenario [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Replace the file if it exists; never an input
    #[arg(long, requires = "out")]
    force: bool,
}

pub(super) fn execute(args: Args) -> Result<Status> {
    use_threads(args.threads)?;
    let request = Request {
        with: args.with.iter().map(|text| text.parse()).collect::<Result<_>>()?,
        fit: args.fit.iter().map(|text| text.parse()).collect::<Result<_>>()?,
    };
    let source = Overrides { set: args.set, ..Overrides::default() }.open(&args.scenario)?;
    let others = request.with.iter().map(|other| other.file.clone());
    let guard = Guard::new(source.named_files().into_iter().chain(others), args.force);
    let out = args.out.as_deref();
    out.iter().try_for_each(|out| guard.check(out))?;

    let bar = progress_bar();
    let calibration = calibrate(&source, &request, &mut Runner::new(None, Some(&bar)));
    drop(bar);
    let calibration = calibration.map_err(|error| error.at(Place::whole(&args.scenario)))?;
    let text = calibration
        .source
        .edited(&calibration.comments(), &|file| path_for(file, &args.scenario, out));
    out.iter().try_for_each(|out| guard.write(out, [&text]))?;

    let account = report::text(&args.scenario, &calibration);
    match out {
        _ if args.json => print(report::json(&calibration, &text))?,
        Some(_) => print(account)?,
        None => {
            print(&text)?;
            account.lines().for_each(tell);
        }
    }
    out.iter().for_each(|out| tell(&format!("wrote {}", out.display())));
    Ok(Status::Fine)
}

/// How the scenario at `out` names a file. A path that the user wrote in full stays so.
fn path_for(file: &Path, scenario: &str, out: Option<&Path>) -> String {
    let folder = Path::new(scenario).parent().filter(|folder| folder.is_absolute());
    let is_written_in_full =
        file.is_absolute() && !folder.is_some_and(|folder| file.starts_with(folder));
    let relative = if is_written_in_full { None } else { draft::path_from(file, out) };
    relative.unwrap_or_else(|| file.to_string_lossy().into_owned())
}
