//! What users stored in format 1 opens, whole. The fixtures are never rewritten.

use std::fs;

use serde_json::Value;

use crate::support::Sandbox;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1");

const ROUTES: [(&str, &str); 6] = [
    ("route_a", "restart_race"),
    ("route_b", "listed_offline"),
    ("route_c", "listed_idle"),
    ("route_d", "highest_ordinal"),
    ("route_e", "agent_exiting"),
    ("route_f", "with_node"),
];

/// Every metric of every stored point is still there, with its stored mean.
/// More may have been added, and the routes of loss go by their names.
#[track_caller]
fn assert_has_the_stored_figures(summary: &Value) {
    let stored: Value = serde_json::from_str(
        &fs::read_to_string(format!("{FIXTURES}/results/summary.json")).unwrap(),
    )
    .unwrap();
    let points = stored["points"].as_array().unwrap();
    assert_eq!(points.len(), 2);
    for (index, point) in points.iter().enumerate() {
        assert_eq!(summary["points"][index]["requirements"], point["requirements"]);
        for (stored_name, estimate) in point["metrics"].as_object().unwrap() {
            let name =
                ROUTES.iter().fold(stored_name.clone(), |name, (old, new)| name.replace(old, new));
            let metrics = &summary["points"][index]["metrics"];
            let found = metrics
                .get(&name)
                .or(metrics.get(stored_name))
                .unwrap_or_else(|| panic!("{name} is gone"));
            assert_eq!(found["mean"], estimate["mean"], "{name}");
        }
    }
}

#[test]
fn the_scenario_and_the_folders_copy_of_it_run_to_the_stored_figures() {
    for scenario in ["scenario.toml", "results/scenario.toml"] {
        let command = format!("sweep '{FIXTURES}/{scenario}' --vary pools.spot.nodes=1,2 --json");
        assert_has_the_stored_figures(&Sandbox::new().poolsim(&command).ok().json());
    }
    Sandbox::new().poolsim(&format!("run '{FIXTURES}/scenario.toml' --variant calm")).ok();
}

#[test]
fn the_result_folder_merges_into_a_whole_report() {
    let sandbox = Sandbox::new();
    assert_has_the_stored_figures(
        &sandbox.poolsim(&format!("merge '{FIXTURES}/results' --out merged --json")).ok().json(),
    );
    assert!(sandbox.read("merged/report.html").contains("<svg"));
}
