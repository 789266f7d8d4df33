//! The flags that the commands which simulate share.

use std::path::PathBuf;

/// The flags that select a point of a scenario.
#[derive(clap::Args, Clone, Default)]
pub(super) struct Overrides {
    /// Apply one of the scenario's variants; may be repeated
    #[arg(long, value_name = "NAME")]
    pub(super) variant: Vec<String>,
    /// Set any key by its dotted path, after the variants; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    pub(super) set: Vec<String>,
    /// Seed of the random numbers [default: the scenario's]
    #[arg(long, value_name = "N")]
    pub(super) seed: Option<u64>,
}

/// Where results go.
#[derive(clap::Args, Clone, Default)]
pub(super) struct Output {
    /// Print summary.json instead of tables
    #[arg(long)]
    pub(super) json: bool,
    /// Write tables, plots and a report into this folder
    #[arg(long, value_name = "DIR")]
    pub(super) out: Option<PathBuf>,
    /// Replace other results that the folder holds
    #[arg(long, requires = "out")]
    pub(super) force: bool,
}

#[derive(clap::Args, Clone, Default)]
pub(super) struct Options {
    #[command(flatten)]
    pub(super) overrides: Overrides,
    /// Replications of each point [default: the scenario's]
    #[arg(long, value_name = "N")]
    pub(super) reps: Option<u32>,
    /// Threads to use; results do not depend on it [default: one per core]
    #[arg(long, value_name = "N")]
    pub(super) threads: Option<usize>,
    /// A condition to meet besides the scenario's own, such as "wait_p95_s <= 2m"; may be repeated
    #[arg(long, value_name = "COND")]
    pub(super) require: Vec<String>,
    #[command(flatten)]
    pub(super) output: Output,
    /// Also write attempts.csv, for replication 0
    #[arg(long, requires = "out")]
    pub(super) attempts: bool,
}
