//! `poolsim import`

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::{Status, print, tell};
use crate::error::{Error, Result};
use crate::formats::history::{self, Import};
use crate::formats::{History, Outcome, Replay};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    poolsim import trace.txt --out tasks.csv\n  \
    poolsim import jobs.log --columns JobID,Submit,Start,End,State,NCPUS")]
pub(super) struct Args {
    /// Nextflow traces, Slurm sacct, SWF, WfFormat, Azure Batch tasks, GitHub Actions jobs or CSV; gzipped or not
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Write the table here, not to standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The names of the columns, in order, for files with no header
    #[arg(long, value_name = "A,B,...", value_delimiter = ',')]
    columns: Option<Vec<String>>,
    /// Replace the --out file if it exists
    #[arg(long)]
    force: bool,
}

pub(super) fn execute(args: Args) -> Result<Status> {
    if let Some(out) = args.out.as_deref().filter(|out| out.is_dir() || (out.is_file() && !args.force)) {
        return Err(is_in_the_way(out));
    }
    let import = history::read(&args.files, args.columns.as_deref())?;
    match &args.out {
        Some(out) => save(&import.history, out, args.force)?,
        None => import.history.csv_pieces().try_for_each(print)?,
    }
    for (file, format) in args.files.iter().zip(&import.formats) {
        tell(&format!("read {}, a {}", file.display(), format.name()));
    }
    account(&import).iter().for_each(|line| tell(line));
    if let Some(out) = &args.out {
        tell(&format!("wrote {}; for a scenario that replays it, give it to `poolsim init --from`", out.display()));
    }
    Ok(Status::Fine)
}

fn is_in_the_way(path: &Path) -> Error {
    let remedy = if path.is_dir() { "it is a folder: give --out a file's name" } else { "add --force to replace it" };
    Error::new(format!("{} already exists", path.display())).help(remedy)
}

/// The file appears whole or not at all, so a failure never leaves half a table or damages an older one.
fn save(history: &History, path: &Path, force: bool) -> Result<()> {
    let failed = |error| Error::write(path, error);
    let fill = |file: &mut dyn Write| history.csv_pieces().try_for_each(|piece| file.write_all(piece.as_bytes()));
    if path.exists() && !path.is_file() {
        // A pipe or a device must be written to, not replaced.
        return std::fs::File::create(path).and_then(|mut device| fill(&mut device)).map_err(failed);
    }
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder).map_err(failed)?;
    let mut file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path)).map_err(failed)?;
    fill(&mut file).map_err(failed)?;
    let saved = if force { file.persist(&target) } else { file.persist_noclobber(&target) };
    saved.map(drop).map_err(|error| match error.error.kind() {
        ErrorKind::AlreadyExists => is_in_the_way(path),
        _ => failed(error.error),
    })
}

/// What was kept, what was left out and why, and how it will replay.
fn account(import: &Import) -> Vec<String> {
    let rows = &import.history.rows;
    let left_out: usize = import.left_out.iter().map(|(_, count)| count).sum();
    let counts = Outcome::ALL.map(|outcome| (rows.iter().filter(|row| row.outcome == outcome).count(), outcome.name()));
    let outcomes: Vec<String> =
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, name)| format!("{count} {name}")).collect();
    let mut lines = vec![format!("kept {} of {} records: {}", rows.len(), rows.len() + left_out, outcomes.join(", "))];
    lines.extend(import.left_out.iter().map(|(reason, count)| format!("left out {count}: {reason}")));
    let replay = match import.replay {
        Replay::Times => "`times`: each task is released at its recorded submission",
        Replay::Dependencies => "`dependencies`: each task is released when its `needs` have ended",
        Replay::Batch => "`batch`: with no submission times, every task is released at once",
    };
    lines.push(format!("replays by {replay}"));
    lines.extend(import.notes.iter().map(|note| format!("note: {note}")));
    lines
}
