//! Whatever the command and its flags, no input changes, and nothing unread reaches an output.

use std::fs;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::{ACCOUNT, MARKER, assert_lacks, contents};
use crate::support::Sandbox;

/// A history, and what may go with it.
const SETS: &[&[&str]] = &[
    &["aws-batch-jobs.json", "aws-batch-environments.json", "aws-batch-queues.json", "types.csv"],
    &["azure-tasks.json", "azure-pool.json", "pool.formula"],
    &["github-jobs.json", "runners-small.yaml", "runners-large.yaml"],
    &["gitlab-jobs.json", "arc-controller.yaml", "arc-runners.yaml"],
    &["log.swf", "capacity.csv"],
    &["sacct.txt", "lifetimes.csv", "spot-prices.json"],
    &["wfformat.json"],
    &["nextflow-aws-batch.tsv"],
    &["gitlab-jobs.json", "nodepool.yaml", "instance-types.json", "spot-advisor.json"],
];

/// Each with whether its `--out` is a folder.
const COMMANDS: &[(&str, bool)] = &[
    ("import HISTORY", false),
    ("init --from FILES", false),
    ("calibrate s.toml", false),
    ("run s.toml --reps 2 --attempts", true),
    ("compare s.toml s.toml --reps 2", true),
    ("sweep s.toml --vary seed=1,2 --reps 2 --shard 1/2", true),
    ("plan s.toml --vary seed=1,2 --reps 2", true),
    ("backtest s.toml --reps 2", true),
    ("explain s.toml", true),
    ("advise FILES --reps 2", true),
    ("advise HISTORY --catalog CATALOG --reps 2", true),
];

/// Where an input may lie in the way of the output.
const PLACES: &[&str] = &[
    "out/summary.csv",
    "out/replications.csv",
    "out/report.html",
    "out/explain.txt",
    "out/data/x",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, max_shrink_iters: 20, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_input_changes_and_nothing_unread_is_written(
        set in select(SETS),
        (command, writes_folder) in select(COMMANDS),
        in_the_way in prop::option::of((any::<Index>(), select(PLACES))),
        force in prop::bool::weighted(0.8),
        json: bool,
    ) {
        let sandbox = Sandbox::with_samples();
        let takes_catalog = command.contains("CATALOG");
        let mut files = match command.contains("HISTORY") {
            true => vec![set[0]],
            false => set.to_vec(),
        };
        if takes_catalog {
            files.push("types.csv");
        }
        let mut out = "out";
        if let Some((index, place)) = in_the_way {
            let moved = index.get_mut(&mut files);
            sandbox.write(place, sandbox.read(moved));
            *moved = place;
            out = if writes_folder { out } else { place };
        }
        let mut inputs = files.clone();
        if command.contains("s.toml") {
            sandbox.poolsim(&format!("init --from {} --out s.toml", files.join(" "))).ok();
            // Settings are copied into the scenario, and are no input of it.
            let scenario = sandbox.read("s.toml");
            inputs.retain(|file| scenario.contains(&format!("\"{file}\"")));
            inputs.push("s.toml");
        }
        let before = contents(&sandbox.path(""));

        let mut line = command.replace("FILES", &files.join(" ")).replace("HISTORY", files[0]).replace("CATALOG", files[files.len() - 1]);
        line += &format!(" --out {out}");
        line += if force { " --force" } else { "" };
        line += if json && writes_folder { " --json" } else { "" };
        let output = sandbox.poolsim(&line);
        prop_assert!(output.status <= 3 && !output.stderr.contains("Usage:"), "{line}: {}", output.stderr);

        for input in inputs.iter().map(|input| sandbox.path(input)) {
            prop_assert!(fs::read(&input).ok().as_ref() == before.get(&input), "{line} changed {input:?}");
        }
        let secrets = [MARKER, ACCOUNT];
        assert_lacks(&secrets, &line, (output.stdout + &output.stderr).as_bytes());
        for (path, bytes) in contents(&sandbox.path("")) {
            if before.get(&path) != Some(&bytes) {
                assert_lacks(&secrets, (&line, path), &bytes);
            }
        }
    }
}
