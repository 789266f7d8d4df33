//! `backtest`, on histories small enough to replay on paper.

use serde_json::{Value, json};

use super::*;

/// Three tasks of 100 s that took turns on one slot: they waited 0, 90 and 180 s.
const ONE_SLOT: &str = "submit_s,start_s,run_s\n0,0,100\n10,100,100\n20,200,100\n";

/// A figure's recorded value, simulated mean and verdict.
fn figure(summary: &Value, name: &str) -> Value {
    let figure = &summary["backtest"]["figures"][name];
    json!([figure["recorded"], figure["simulated"]["mean"], figure["verdict"]])
}

#[test]
fn the_pool_that_made_a_history_agrees_with_it() {
    let summary = replay_of(ONE_SLOT, 1).poolsim("backtest s.toml --json").ok().json();
    for (name, value) in
        [("wait_mean_s", 90.0), ("wait_max_s", 180.0), ("makespan_s", 300.0), ("running_peak", 1.0)]
    {
        assert_eq!(figure(&summary, name), json!([value, value, "agrees"]), "{name}");
    }
    assert_eq!(summary["backtest"]["findings"], json!([]));
}

#[test]
fn a_larger_pool_is_said_to_differ() {
    let sandbox = replay_of(ONE_SLOT, 3);
    let summary = sandbox.poolsim("backtest s.toml --json").ok().json();
    assert_eq!(figure(&summary, "wait_mean_s"), json!([90.0, 0.0, "lower"]));
    assert_eq!(figure(&summary, "makespan_s"), json!([300.0, 120.0, "lower"]));
    assert_eq!(figure(&summary, "running_mean"), json!([1.0, 2.5, "higher"]));
    let text = sandbox.poolsim("backtest s.toml").ok().stdout;
    assert!(text.contains("differs from the history in waits, makespan and concurrency"), "{text}");
    assert_eq!(sandbox.poolsim("backtest s.toml --require 'makespan_s < 1m'").status, 1);
}

#[test]
fn a_history_without_times_says_only_its_makespan() {
    let summary = replay_of(WFFORMAT, 4).poolsim("backtest s.toml --json").ok().json();
    assert_eq!(figure(&summary, "makespan_s"), json!([90.0, 45.5, "lower"]));
    assert_eq!(figure(&summary, "wait_mean_s"), json!([null, 0.0, "not_recorded"]));
    assert!(
        summary["backtest"]["answer"]
            .as_str()
            .unwrap()
            .ends_with("On waits and concurrency the history cannot say.")
    );
}

#[test]
fn starts_that_stand_in_for_submissions_are_no_record_of_waits() {
    let summary =
        replay_of("start_s,run_s\n0,10\n5,10\n", 1).poolsim("backtest s.toml --json").ok().json();
    assert_eq!(figure(&summary, "wait_max_s"), json!([null, 5.0, "not_recorded"]));
    let summary =
        replay_of("submit_s,run_s\n0,10\n5,10\n", 1).poolsim("backtest s.toml --json").ok().json();
    assert_eq!(figure(&summary, "running_peak"), json!([null, 1.0, "not_recorded"]));
}

#[test]
fn unfinished_work_and_a_changed_load_are_named() {
    let flags = "--set horizon=150s --set workloads.w.load=2";
    let text = replay_of(ONE_SLOT, 1).poolsim(&format!("backtest s.toml {flags}")).ok().stdout;
    assert!(
        text.contains("left its work unfinished") && text.contains("`load` is not 1"),
        "{text}"
    );
}

#[test]
fn the_folder_has_the_report_and_its_plots() {
    let sandbox = replay_of(ONE_SLOT, 2);
    let printed = sandbox.poolsim("backtest s.toml --out out --json").ok().stdout;
    assert_eq!(sandbox.read("out/backtest.json"), printed);
    assert!(sandbox.read("out/report.html").contains("The replay differs from the history"));
    for plot in ["out/backtest.svg", "out/backtest-waits.svg"] {
        let svg = sandbox.read(plot);
        let labels: Vec<String> = roxmltree::Document::parse(&svg)
            .unwrap()
            .descendants()
            .filter_map(|node| Some(node.text()?.trim().to_owned()))
            .collect();
        assert!(
            ["recorded", "simulated"].iter().all(|side| labels.iter().any(|label| label == side)),
            "{labels:?}"
        );
    }
    assert_eq!(sandbox.poolsim("backtest s.toml --out out --json").ok().stdout, printed);
}

#[test]
fn a_scenario_with_no_trace_has_nothing_to_test() {
    let sandbox = Sandbox::with("pools.p.nodes = 1\nworkloads.w.duration = \"1m\"");
    sandbox.poolsim("backtest s.toml --out out").refused(&["s.toml", "no workload has a `trace`"]);
    assert!(!sandbox.path("out").exists());
}

#[test]
fn long_waits_are_put_down_to_the_setting_that_limits_the_replay() {
    let advice = |scenario: &str| {
        let sandbox =
            Sandbox::with(&format!("replications = 2\nworkloads.w.trace = 'history'\n{scenario}"));
        sandbox.write("history", "submit_s,start_s,run_s\n0,1,600\n0,2,600\n0,3,600\n");
        sandbox.write("c.json", r#"{"metadata": {"gap_seconds": 3600}, "data": [1, 1]}"#);
        let summary = sandbox.poolsim("backtest s.toml --json").ok().json();
        summary["backtest"]["findings"][0]
            .as_str()
            .unwrap()
            .split_once("try raising ")
            .unwrap()
            .1
            .to_owned()
    };
    assert_eq!(advice("pools.p.nodes = 1"), "`pools.p.nodes` or `pools.p.slots`.");
    assert_eq!(
        advice("pools.p = { nodes = 3, preemption.trace = 'c.json' }"),
        "`pools.p.preemption.trace_scale` or `pools.p.slots`."
    );
    assert_eq!(
        advice(
            "pools.p.nodes = 3\nrunners.r = { controller = 'scale-set', max = 1 }\nworkloads.w.runners = 'r'"
        ),
        "`runners.r.max`."
    );
}

#[test]
fn staging_is_running_and_setup_is_waiting_on_both_sides() {
    let staged = replay_of("submit_s,start_s,staging_s,run_s\n0,0,60,40\n0,100,60,40\n", 1);
    let summary = staged.poolsim("backtest s.toml --json").ok().json();
    assert_eq!(figure(&summary, "running_mean"), json!([1.0, 1.0, "agrees"]));

    // Each task held the slot for 30 s before its recorded start.
    let sandbox = replay_of("submit_s,start_s,run_s\n0,30,70\n0,130,70\n", 1);
    let summary = sandbox
        .poolsim("backtest s.toml --set workloads.w.setup=30s --within 1% --json")
        .ok()
        .json();
    assert_eq!(figure(&summary, "wait_mean_s"), json!([80.0, 80.0, "agrees"]));
    assert_eq!(figure(&summary, "running_mean"), json!([0.7, 0.7, "agrees"]));
}

#[test]
fn time_held_by_max_parallel_is_no_wait() {
    let sandbox = replay_of("submit_s,start_s,run_s\n0,0,100\n0,100,100\n0,200,100\n", 1);
    let summary =
        sandbox.poolsim("backtest s.toml --set workloads.w.max_parallel=2 --json").ok().json();
    assert_eq!(figure(&summary, "wait_max_s"), json!([200.0, 100.0, "lower"]));
}

#[test]
fn within_sets_the_tolerance_and_the_exit_status() {
    // On two slots the tasks end at 200 s and not at 300 s, and the longest wait falls from 180 s
    // to 80 s.
    let sandbox = replay_of(ONE_SLOT, 2);
    let status = |flags: &str| sandbox.poolsim(&format!("backtest s.toml {flags}")).status;
    assert_eq!(["", "--within 10%", "--within 100%", "--within ten"].map(status), [0, 1, 0, 2]);
    assert!(sandbox.poolsim("backtest s.toml").stdout.contains("poolsim calibrate"));
    assert_eq!(replay_of("run_s\n10\n", 1).poolsim("backtest s.toml --within 10%").status, 3);
}

#[test]
fn a_label_that_is_far_off_is_not_hidden_by_the_total() {
    // The gpu job waited a minute, and each of the others a second; the replay has no waits at all.
    let small: String =
        (0..40).map(|job| format!("small,{},{},10\n", job * 20, job * 20 + 1)).collect();
    let sandbox = replay_of(&format!("label,submit_s,start_s,run_s\ngpu,0,60,10\n{small}"), 2);
    let summary = sandbox.poolsim("backtest s.toml --json").ok().json();
    assert_eq!(summary["backtest"]["figures"]["wait_mean_s"]["verdict"], "agrees");
    let verdict = |label: &str| {
        summary["backtest"]["labels"][label]["figures"]["wait_mean_s"]["verdict"].clone()
    };
    assert_eq!(["gpu", "small"].map(verdict), ["lower", "agrees"]);
    assert!(summary["backtest"]["answer"].as_str().unwrap().contains("the label `gpu`"));
}

#[test]
fn a_replay_in_the_recorded_order_is_said_to_be_circular() {
    let text = |flags: &str| {
        replay_of(ONE_SLOT, 1).poolsim(&format!("backtest s.toml {flags}")).ok().stdout
    };
    assert!(
        text("--set workloads.w.order=recorded").contains("nearly circular")
            && !text("").contains("circular")
    );
}
