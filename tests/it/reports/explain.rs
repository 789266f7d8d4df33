//! `explain` on small cases that are worked out on paper.

use serde_json::Value;

use crate::support::Sandbox;

/// One node is preempted at 10m, under its one task of 30m, and is back at 15m.
const WAVE: &str = r#"
[pools.spot]
nodes = 1
preemption.outage = "5m"
[faults.wave]
at = "10m"
effect = "preempt"
[workloads.job]
duration = "30m"
"#;

/// The finding of this kind, as one text.
#[track_caller]
fn finding(scenario: &str, kind: &str) -> String {
    let account = Sandbox::with(scenario).poolsim("explain s.toml --json").ok().json();
    let found =
        account["findings"].as_array().unwrap().iter().find(|finding| finding["kind"] == kind);
    let found = found.unwrap_or_else(|| panic!("no {kind} in {:#}", account["findings"]));
    ["headline", "true", "seen", "done", "then"]
        .map(|link| found[link].as_str().unwrap_or(""))
        .join("\n")
}

#[track_caller]
fn assert_tells(text: &str, phrases: &[&str]) {
    phrases.iter().for_each(|phrase| assert!(text.contains(phrase), "no `{phrase}` in:\n{text}"));
}

#[test]
fn its_figures_are_that_row_of_replications_csv() {
    for scenario in
        ["black-hole-node --variant quarantine", "runner-scale-down", "missed-running-state"]
    {
        let sandbox = Sandbox::new();
        sandbox.poolsim(&format!("run {scenario} --seed 9 --reps 3 --out out"));
        let metrics = sandbox
            .poolsim(&format!("explain {scenario} --seed 9 --rep 2 --json"))
            .ok()
            .json()["metrics"]
            .take();
        let mut table = csv::Reader::from_path(sandbox.path("out/replications.csv")).unwrap();
        let (header, row) =
            (table.headers().unwrap().clone(), table.records().nth(2).unwrap().unwrap());
        for (name, value) in metrics.as_object().unwrap() {
            let cell = &row[header.iter().position(|column| column == name).unwrap()];
            assert_eq!(value.as_f64(), cell.parse().ok(), "{name} of {scenario}");
        }
    }
}

#[test]
fn findings_account_for_every_lost_attempt() {
    for scenario in ["black-hole-node", "runner-scale-down", "provider-oom", "spot-vs-dedicated"] {
        let account = Sandbox::new()
            .poolsim(&format!("explain {scenario} --set warmup=0s --json"))
            .ok()
            .json();
        for cause in [
            "preempted",
            "scale_down",
            "evicted",
            "health_check",
            "node_fault",
            "oom",
            "error",
            "timeout",
        ] {
            let findings = account["findings"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|finding| finding["kind"] == cause);
            let told: f64 = findings.map(|finding| finding["count"].as_f64().unwrap()).sum();
            assert_eq!(
                Some(told),
                account["metrics"][format!("lost_{cause}")].as_f64(),
                "{cause} in {scenario}"
            );
        }
    }
}

#[test]
fn a_wave_tells_the_work_lost_and_the_place_held() {
    assert_tells(
        &finding(WAVE, "preempted"),
        &["`wave` preempted 1 busy node", "starts over", "retried 5m later", "10m of running time"],
    );
    assert_tells(
        &finding(WAVE, "preempted_members"),
        &["1 preempted and 0 ready of a target of 1, with 1 task queued"],
    );
}

#[test]
fn a_task_and_a_node_each_get_their_story() {
    let events = |flag: &str| {
        let account =
            Sandbox::with(WAVE).poolsim(&format!("explain s.toml {flag} --json")).ok().json();
        let line = |event: &Value| format!("{} {}", event["at_s"], event["text"].as_str().unwrap());
        account["events"].as_array().unwrap().iter().map(line).collect::<Vec<_>>().join("\n")
    };
    let task = [
        "0.0 attempt 1 on spot-0: lost to `preempted` after 10m",
        "900.0 attempt 2 on spot-0: succeeded after 30m",
        "2700.0 succeeded",
    ];
    assert_tells(&events("--task 0"), &task);
    let node = [
        "0.0 ready for 10m: started 1 attempt (1 preempted)",
        "600.0 struck by fault `wave`",
        "600.0 preempted for 5m",
        "900.0 ready for 30m",
    ];
    assert_tells(&events("--node spot-0"), &node);
    assert_eq!(events("--node 0"), events("--node spot-0"));
}

#[test]
fn a_scale_in_tells_the_old_picture_beside_the_truth() {
    // At 5m the autoscaler sees the world of 1m, before the task that arrived at 2m.
    let scenario = r#"
        [pools.main]
        nodes = 1
        [autoscalers.late]
        kind = "queue"
        max = 1
        lag = "4m"
        interval = "5m"
        idle_for = "5m"
        removal = "terminate"
        [workloads.job]
        at = "2m"
        duration = "1h"
    "#;
    let phrases = [
        "`autoscalers.late` scaled in",
        "1 task",
        "at 5m, in a picture 4m old",
        "from 1 to 0",
        "1 task failed for good",
    ];
    assert_tells(&finding(scenario, "scale_down"), &phrases);
}

#[test]
fn cancellations_are_laid_at_the_failure_behind_them() {
    let scenario = r#"
        [pools.main]
        nodes = 4
        [workloads.run]
        failure = { then = "ignore", fatal = ["error"] }
        stages.bad = { duration = "5m", bug_chance = "100%" }
        stages.good = { tasks = 3, duration = "1h" }
    "#;
    let phrases = [
        "which cancelled 3 other tasks",
        "overriding `failure.then` = ignore",
        "3 while running",
        "20m of running time",
    ];
    assert_tells(&finding(scenario, "error"), &phrases);
    assert_tells(
        &Sandbox::with(scenario).poolsim("explain s.toml --task 2").ok().stdout,
        &["cancelled, because task 0 (`bad`) failed", "fatal"],
    );
}

#[test]
fn trouble_that_loses_no_attempt_is_told() {
    let fault = |effect: &str| {
        format!(
            "horizon = \"2h\"\n[pools.main]\nnodes = 2\ncold_start = true\nboot = \"1h\"\n\
             [workloads.job]\ntasks = 2\nduration = \"1m\"\n[faults.bad]\n{effect}\n"
        )
    };
    let unusable = fault("on = \"boot\"\neffect = \"unusable\"");
    assert_tells(
        &finding(&unusable, "unusable"),
        &["2 nodes became unusable", "billed for 2h", "50% of all billed node time"],
    );
    let hung = fault("on = \"boot\"\neffect = \"hang_tasks\"");
    assert_tells(&finding(&hung, "hung"), &["2 attempts hung", "no `timeout`", "for 2h in all"]);
    let polled = format!(
        "{WAVE}[apis.batch]\nlimit = \"5/h\"\n[monitors.client]\nworkload = \"job\"\napi = \"batch\"\ntimeout = \"50m\"\n"
    );
    assert_tells(
        &finding(&polled, "api_budget"),
        &[
            "5 calls in 1h, ran out",
            "`monitors.client` made 5 calls",
            "it could do nothing until 1h",
        ],
    );
    assert_tells(
        &finding(&polled, "monitor_timeout"),
        &["gave up at 50m, though the workflow succeeded at 45m"],
    );
}

#[test]
fn find_takes_the_first_replication_that_matches() {
    let sandbox = Sandbox::with(
        "[pools.a]\nnodes = 1\n[workloads.w]\nduration = \"1m\"\nerror_chance = \"10%\"\n",
    );
    sandbox.poolsim("run s.toml --out out").ok();
    let mut table = csv::Reader::from_path(sandbox.path("out/replications.csv")).unwrap();
    let column = table.headers().unwrap().iter().position(|name| name == "tasks_failed").unwrap();
    let first = table.records().position(|row| row.unwrap()[column].parse() == Ok(1.0)).unwrap();
    assert_eq!(
        sandbox.poolsim("explain s.toml --find 'tasks_failed > 0' --json").ok().json()["replication"],
        first
    );
    let none = sandbox.poolsim("explain s.toml --find 'tasks_failed > 1' --reps 7");
    assert_eq!((none.status, &none.stdout[..]), (1, ""));
    assert_tells(&none.stderr, &["none of 7 replications", "--reps"]);
}

#[test]
fn a_replayed_task_goes_by_its_name_too() {
    let sandbox = Sandbox::with("[pools.a]\nnodes = 1\n[workloads.w]\ntrace = \"tasks.csv\"\n");
    sandbox.write(
        "tasks.csv",
        "task,workflow,submit_s,run_s\nalign,x,0,60\nsort,x,1,60\nalign,y,2,60\n",
    );
    assert_eq!(
        sandbox.poolsim("explain s.toml --task sort --json").ok().json()["subject"],
        "task 1 (`sort`)"
    );
    sandbox
        .poolsim("explain s.toml --task align")
        .refused(&["2 tasks are named `align`", "--task 2 in workflow `y`"]);
    sandbox.poolsim("explain s.toml --task srot").refused(&["did you mean `sort`?"]);
}

#[test]
fn what_it_cannot_find_is_refused_with_the_choices() {
    let sandbox = Sandbox::with(&format!("{WAVE}[pools.spare]\nnodes = 2\n"));
    sandbox.poolsim("explain s.toml --task 1").refused(&["no task `1`", "from 0 to 0"]);
    sandbox.poolsim("explain s.toml --node 0").refused(&["spot-0, spare-0"]);
    sandbox
        .poolsim("explain s.toml --node spot-9")
        .refused(&["no node `spot-9`", "spot-0 to spare-1"]);
    sandbox.poolsim("explain s.toml --find 'cots > 1'").refused(&["--find", "`cost`"]);
    sandbox
        .poolsim("explain s.toml --find 'p95(cost) > 1'")
        .refused(&["one replication at a time"]);
}

#[test]
fn under_a_capacity_trace_missing_nodes_are_blamed_on_it() {
    let sandbox = Sandbox::with(
        "pools.spot = { nodes = 5, preemption = { trace = 'c.json', trace_start = '0s' } }
         workloads.job = { tasks = 20, duration = '50m' }",
    );
    sandbox.write("c.json", r#"{"metadata": {"gap_seconds": 3600}, "data": [2, 1, 1, 1]}"#);
    let text = sandbox.poolsim("explain s.toml --json").ok().stdout;
    assert_tells(&text, &["for want of capacity", "`preemption.trace` offers 2 nodes at best"]);
    assert!(
        !text.contains("preemption.then") && text.matches("no_capacity").count() == 1,
        "{text}"
    );
}

#[test]
fn a_replayed_task_has_the_stage_that_its_history_gives() {
    let sandbox = Sandbox::with("pools.p.nodes = 1\nworkloads.w.trace = 'h.csv'");
    sandbox.write("h.csv", "task,stage,run_s\nt7,align,60\n");
    assert_tells(
        &sandbox.poolsim("explain s.toml --task t7").ok().stdout,
        &["task 0 (`t7` of stage `align`)"],
    );
    sandbox.poolsim("run s.toml --reps 1 --out out --attempts").ok();
    assert_eq!(
        sandbox.read("out/attempts.csv").lines().nth(1).unwrap().split(',').nth(4),
        Some("align")
    );
}

#[test]
fn out_gets_the_account_and_its_plots_and_replaces_nothing_unasked() {
    let sandbox = Sandbox::with(WAVE);
    sandbox.write("out/lanes.svg", "mine");
    sandbox.poolsim("explain s.toml --rep 3 --out out").refused(&["lanes.svg", "--force"]);
    assert!(sandbox.read("out/lanes.svg") == "mine" && !sandbox.path("out/explain.txt").exists());
    let printed = sandbox.poolsim("explain s.toml --rep 3 --out out --force").ok().stdout;
    assert_eq!(sandbox.read("out/explain.txt"), printed);
    ["out/timeline.svg", "out/lanes.svg"]
        .map(|plot| sandbox.read(plot))
        .iter()
        .for_each(|svg| assert_tells(svg, &["replication 3"]));
    sandbox.poolsim("explain s.toml --out s.toml --force").refused(&["not a folder"]);
}

#[test]
fn a_saved_account_has_no_absolute_path() {
    let sandbox = Sandbox::with(WAVE);
    sandbox.poolsim(&format!("explain {} --out out", sandbox.path("s.toml").display())).ok();
    assert_tells(&sandbox.read("out/explain.txt"), &["poolsim explain s.toml --rep 0 --"]);
}
