//! A calibrated scenario and a result folder with a breakdown, as users stored them.
//! The fixtures are never rewritten.

use std::collections::BTreeMap;
use std::path::Path;

use super::{mean, points};
use crate::support::Sandbox;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/calibrated");

fn rows(file: impl AsRef<Path>) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_path(file).unwrap().deserialize().map(Result::unwrap).collect()
}

#[test]
fn a_calibrated_scenario_repeats_its_runs_and_knows_their_sizes() {
    for scenario in ["scenario.toml", "results/scenario.toml"] {
        let command = format!("sweep '{FIXTURES}/{scenario}' --vary pools.main.nodes=1..3 --json");
        let summary = Sandbox::new().poolsim(&command).ok().json();
        for (point, recorded) in points(&summary).iter().zip([441.0, 336.0]) {
            assert!((mean(point, "makespan_s") - recorded).abs() < 0.01, "{scenario}");
        }
        assert!(summary["warnings"].to_string().contains("outside the 2 to 4 slots"));
    }
}

#[test]
fn a_stored_part_merges_to_its_own_stages_and_offerings() {
    let sandbox = Sandbox::new();
    sandbox.poolsim(&format!("merge '{FIXTURES}/results' --out merged")).ok();
    for file in ["stages.csv", "offerings.csv"] {
        let stored = rows(format!("{FIXTURES}/results/{file}"));
        let merged = rows(sandbox.path("merged").join(file));
        assert!(!stored.is_empty() && stored.len() == merged.len());
        // More columns may have been added.
        for (stored, merged) in stored.iter().zip(&merged) {
            stored
                .iter()
                .for_each(|(column, cell)| assert_eq!(merged[column], *cell, "{file}: {column}"));
        }
    }
}
