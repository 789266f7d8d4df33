//! `stages.csv` and `offerings.csv`, and what the report makes of them.

use std::collections::BTreeMap;

use super::{assert_same_files, mean};
use crate::support::Sandbox;

/// On one node of four slots at 4 an hour, so a slot-hour costs 1.
/// The report waits an hour for room.
const HISTORY: &str = "\
task,stage,label,submit_s,run_s,slots,memory_bytes,memory_used_bytes,outcome,cause
1,align,big,0,3600,2,8000,5000,failed,oom
2,align,big,0,7200,2,8000,3000,succeeded,
3,=report,,0,1800,1,1000,,succeeded,
";

fn replay(more: &str) -> Sandbox {
    let sandbox = Sandbox::with(&format!(
        "workloads.w.trace = 'h.csv'\n[pools.p]\nnodes = 1\nslots = 4\nprice = '4/h'\n{more}"
    ));
    sandbox.write("h.csv", HISTORY);
    sandbox
}

fn rows(sandbox: &Sandbox, file: &str) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_path(sandbox.path(file)).unwrap().deserialize().map(Result::unwrap).collect()
}

fn total(rows: &[BTreeMap<String, String>], column: &str) -> f64 {
    rows.iter().map(|row| row[column].parse::<f64>().unwrap()).sum()
}

#[test]
fn each_stage_has_its_cost_its_waits_and_its_use() {
    let sandbox = replay("");
    sandbox.poolsim("run s.toml --out out").ok();
    let stages = rows(&sandbox, "out/stages.csv");
    let columns = [
        "stage",
        "label",
        "tasks",
        "cost_held",
        "wait_mean_s",
        "memory_requested_bytes",
        "memory_used_bytes",
    ];
    let cells = |row: usize| columns.map(|column| &stages[row][column][..]);
    assert_eq!(cells(0), ["'=report", "", "1", "0.5", "3600", "1000", ""]);
    assert_eq!(cells(1), ["align", "big", "2", "6", "0", "8000", "4000"]);

    let page = sandbox.read("out/report.html");
    assert!(
        page.find(">align<").unwrap() < page.find(">=report<").unwrap(),
        "the largest comes first"
    );
    assert!(page.contains("1 failed attempt (1 oom)") && page.contains("they cost 2 of the 6.5"));
    for plot in ["by-stage", "by-label", "lanes-by-stage"] {
        assert!(sandbox.path(format!("out/{plot}.png")).exists(), "{plot}");
    }
}

#[test]
fn the_tables_sum_to_the_means_of_the_metrics() {
    let sandbox = replay("preemption = { rate = '50%/h', outage = '5m' }");
    let summary = sandbox.poolsim("run s.toml --reps 30 --out out --json").ok().json();
    let [stages, offerings] =
        ["out/stages.csv", "out/offerings.csv"].map(|file| rows(&sandbox, file));
    let pairs = [
        (&stages, "attempts", "attempts"),
        (&stages, "lost_preempted", "lost_preempted"),
        (&stages, "cost_lost", "cost_lost"),
        (&stages, "cost_held", "workloads.w.cost_held"),
        (&offerings, "cost", "cost"),
        (&offerings, "node_hours", "node_hours"),
        (&offerings, "preemptions", "preemptions"),
    ];
    for (table, column, metric) in pairs {
        let expected = mean(&summary["points"][0], metric);
        assert!(expected > 0.0 && (total(table, column) / expected - 1.0).abs() < 1e-9, "{column}");
    }
}

#[test]
fn a_merged_sweep_has_the_same_tables() {
    let sandbox = replay("preemption.rate = '50%/h'");
    let sweep = "sweep s.toml --vary pools.p.nodes=1..3 --reps 4";
    for flags in ["--out whole", "--shard 1/2 --out a", "--shard 2/2 --out b"] {
        sandbox.poolsim(&format!("{sweep} {flags}")).ok();
    }
    sandbox.poolsim("merge a b --out merged").ok();
    assert_same_files(&sandbox, "whole", "merged");
    assert_eq!(rows(&sandbox, "merged/stages.csv").len(), 3 * 2);
    sandbox.write("b/breakdown.jsonl", "0\n");
    sandbox.poolsim("merge a b --out again").refused(&["breakdown.jsonl", "changed"]);
}

#[test]
fn a_report_names_its_offerings_and_says_that_spot_prices_are_assumed() {
    let sandbox = Sandbox::with(
        "pools.p = { catalog = 'aws', types = ['m6i.large'] }\nautoscalers.k.kind = 'karpenter'\n\
         workloads.w = { tasks = 3, duration = '1h' }",
    );
    sandbox.poolsim("run s.toml --reps 1 --out out").ok();
    assert!(
        rows(&sandbox, "out/offerings.csv")
            .iter()
            .all(|row| row["type"] == "m6i.large" && row["purchase"] == "spot")
    );
    let page = sandbox.read("out/report.html");
    let section = page.split_once("<h2>By offering").unwrap().1.split_once("</section>").unwrap().0;
    assert!(section.contains("m6i.large") && section.contains("spot is assumed"), "{section}");
}

#[test]
fn ten_thousand_stages_make_a_small_report() {
    let sandbox = replay("");
    let history: String = (0..10_000).map(|row| format!("<i>{row},{row},1\n")).collect();
    sandbox.write("h.csv", format!("stage,submit_s,run_s\n{history}"));
    sandbox.poolsim("run s.toml --reps 2 --out out").ok();
    let page = sandbox.read("out/report.html");
    assert!(page.len() < 1_000_000 && !page.contains("<i>"), "{}", page.len());
    assert_eq!(total(&rows(&sandbox, "out/stages.csv"), "tasks"), 10_000.0);
}

#[test]
fn a_dated_history_is_plotted_on_its_calendar() {
    let sandbox = replay("");
    sandbox.write("h.csv", "submit,run_s\n2025-01-08T09:00:00Z,60\n2025-01-10T17:00:00Z,60\n");
    sandbox.poolsim("run s.toml --set workloads.w.align=calendar --out out").ok();
    assert!(sandbox.read("out/timeline.svg").contains("Thu "));
    assert!(sandbox.read("out/waits-by-hour.svg").contains("Waits by hour of the week"));
}
