//! Variants and files, on the same random numbers.

use serde_json::json;

use super::{BATCH, BUSY, mean, names};
use crate::support::Sandbox;

#[test]
fn a_change_of_price_moves_nothing_but_the_costs() {
    let summary = Sandbox::with(BUSY).poolsim("compare s.toml --json").ok().json();
    assert_eq!(names(&summary), ["base", "dear", "large"]);
    let (base, dear) = (&summary["points"][0], &summary["points"][1]);
    assert!(base["metrics"]["wait_mean_s"]["p05"] != base["metrics"]["wait_mean_s"]["p95"]);
    for (metric, delta) in dear["delta"].as_object().unwrap() {
        match base["metrics"][metric]["mean"].as_f64() {
            None => assert_eq!(delta["mean"], json!(null), "{metric}"),
            // The price doubles, so the difference is the base's cost.
            Some(cost) if metric.contains("cost") => {
                assert!((delta["mean"].as_f64().unwrap() - cost).abs() < 1e-9)
            }
            Some(_) => {
                assert_eq!(*delta, json!({"mean": 0.0, "low": 0.0, "high": 0.0}), "{metric}")
            }
        }
    }
}

#[test]
fn a_variant_flag_applies_under_every_point_and_only_chooses_points() {
    let sandbox = Sandbox::with(BUSY);
    let summary = sandbox.poolsim("compare s.toml --variant large --json").ok().json();
    assert_eq!(names(&summary), ["large", "large+dear"]);
    assert_eq!(mean(&summary["points"][1], "nodes_peak"), 12.0);
    assert_eq!(
        names(&sandbox.poolsim("compare s.toml --only large --json").ok().json()),
        ["base", "large"]
    );
    sandbox.poolsim("compare s.toml --only larg").refused(&["large"]);
    sandbox.poolsim("compare s.toml --variant large --variant dear").refused(&["--only"]);
}

#[test]
fn files_take_the_seed_and_replications_of_the_first() {
    let sandbox = Sandbox::with(BUSY);
    sandbox.write("other.toml", BUSY.replace("replications = 20", "replications = 3\nseed = 9"));
    let summary = sandbox.poolsim("compare s.toml other.toml --json").ok().json();
    assert_eq!(names(&summary), ["s", "other"]);
    assert_eq!(summary["points"][0]["metrics"], summary["points"][1]["metrics"]);
}

#[test]
fn a_variant_may_add_a_table() {
    let sandbox =
        Sandbox::with(&format!("{BATCH}\n[variants.more.pools.q]\nnodes = 10\nprice = '6/h'"));
    let output = sandbox.poolsim(
        "compare s.toml --only more --reps 2 --require 'pools.q.cost <= 51' --json --out out",
    );
    let summary = output.json();
    let (base, more) = (&summary["points"][0], &summary["points"][1]);
    assert_eq!(
        (
            more["delta"]["makespan_s"]["mean"].as_f64(),
            more["delta"]["pools.q.cost"]["mean"].as_f64()
        ),
        (Some(-3e3), None)
    );
    assert_eq!(
        (&base["requirements"][0]["verdict"], &more["requirements"][0]["verdict"]),
        (&json!("fails"), &json!("holds"))
    );
    let rows = csv::Reader::from_path(sandbox.path("out/replications.csv")).unwrap().into_records();
    assert_eq!(rows.map(Result::unwrap).count(), 4);
}

#[test]
fn only_the_require_flag_gates_a_comparison() {
    let sandbox = Sandbox::with(&format!("require = ['makespan_s <= 2h']\n{BATCH}"));
    assert!(sandbox.poolsim("compare s.toml").ok().stdout.contains("fails"));
    assert_eq!(sandbox.poolsim("compare s.toml --require 'makespan_s <= 2h'").status, 1);
    sandbox.poolsim("compare s.toml --require 'makespan_s <= 4h'").ok();
}

#[test]
fn eight_points_fit_a_hundred_columns() {
    let variants: String = (1..=5)
        .map(|n| format!("[variants.a-rather-long-name-{n}]\npools.p.nodes = {}\n", n + 6))
        .collect();
    let text = Sandbox::with(&format!("{BUSY}\n{variants}")).poolsim("compare s.toml").ok().stdout;
    assert!(text.lines().all(|line| line.chars().count() <= 100), "{text}");
    assert_eq!(text.matches("a-rather-long-name-5").count(), 2, "{text}");
}
