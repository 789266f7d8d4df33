//! Advised requests are written out, and a run that outgrows them still ends.

use serde_json::Value;

use super::traces::{CLEAN, Executor, MAP, Process, Trace};
use super::{assert_near, list, mean, words};
use crate::support::Sandbox;

fn advise(trace: &Trace, flags: &str) -> (Sandbox, Value) {
    let sandbox = Sandbox::new();
    sandbox.write("trace.tsv", trace.text());
    let summary = sandbox
        .poolsim(&format!("advise trace.tsv --reps 20 --out out --json {flags}"))
        .ok()
        .json();
    (sandbox, summary)
}

/// The last rule of `best.toml` that names this process.
fn rule_for(sandbox: &Sandbox, process: &str) -> Option<toml::Value> {
    let best = sandbox.read("out/best.toml");
    let parsed: toml::Table = best.parse().unwrap();
    let rules = parsed["workloads"]["history"].get("rules")?.as_table()?;
    let names_it =
        |rule: &toml::Value| rule.get("stage").is_some_and(|it| it.to_string().contains(process));
    let own = rules.iter().filter(|(_, rule)| names_it(rule));
    own.max_by_key(|(name, _)| best.find(&format!("rules.{name}"))).map(|(_, rule)| rule.clone())
}

#[test]
fn a_later_run_that_needs_more_memory_is_killed_once_and_ends() {
    let (sandbox, summary) = advise(&Trace::on(Executor::AwsBatch, &[CLEAN, MAP]), "");
    // 10 GiB, a fifth more, and one to spare. `CLEAN` carries none of the saving.
    assert_eq!(rule_for(&sandbox, "MAP").unwrap()["memory"].as_str(), Some("13GiB"));
    assert!(rule_for(&sandbox, "CLEAN").is_none());

    let larger = [CLEAN, Process { used: (3.9, 15.0), ..MAP }];
    sandbox.write("later.tsv", Trace { day: 9, ..Trace::on(Executor::AwsBatch, &larger) }.text());
    let later = sandbox
        .poolsim("run out/best.toml --set workloads.history.trace=later.tsv --reps 20 --json")
        .json();
    let later = &later["points"][0];
    assert_eq!([mean(later, "lost_oom"), mean(later, "tasks_failed")], [12.0, 0.0]);
    assert_eq!(mean(later, "tasks_succeeded"), 24.0);
    assert!(mean(later, "makespan_s") < 6.0 * 3_600.0, "it starts at once, whatever its date");

    let risk = list(&summary["advice"]["risks"]).last().unwrap();
    assert_eq!(risk["kill_chance"]["run"], 1.0, "{risk}");
    assert_eq!(risk["survives"], "30%");
}

#[test]
fn a_history_with_use_and_no_requests_is_sized_from_the_use() {
    let hungry = [Process { used: (7.8, 40.0), minutes: 60, ..MAP }];
    let trace = |executor| Trace { has_requests: false, ..Trace::on(executor, &hungry) };

    let (sandbox, _) = advise(&trace(Executor::Grid), "");
    let today: toml::Table = sandbox.read("out/baseline.toml").parse().unwrap();
    let rule = &today["workloads"]["history"]["rules"]["MAP"];
    assert_eq!((rule["slots"].as_integer(), rule["memory"].as_str()), (Some(8), Some("40GiB")));
    let best = sandbox.poolsim("run out/best.toml --reps 20 --json").json();
    assert_eq!(mean(&best["points"][0], "lost_oom"), 0.0);
    assert!(mean(&best["points"][0], "memory_peak_bytes") >= 12.0 * 40.0 * f64::from(1 << 30));

    // Twelve of the cheapest node that has 8 CPUs and 40 GiB, at about 0.50, for an hour and a bit.
    let (_, summary) = advise(&trace(Executor::AwsBatch), "");
    assert_near(mean(&summary["advice"]["baseline"], "cost"), 12.0 * 0.5 * 1.08, 0.15);
}

#[test]
fn no_request_is_cut_to_fit_smaller_types() {
    let processes = [Process { used: (0.95, 1.0), minutes: 10, ..CLEAN }];
    let mut text =
        Trace { has_requests: false, ..Trace::on(Executor::AwsBatch, &processes) }.text();
    text = text.replacen("\t95\t", "\t1650\t", 1);
    let sandbox = Sandbox::new();
    sandbox.write("trace.tsv", text);
    sandbox.poolsim("advise trace.tsv --reps 20 --out out").ok();
    let slots = rule_for(&sandbox, "CLEAN").unwrap()["slots"].as_integer().unwrap();
    // A scenario in which a request fits no type is refused, and this one is not.
    let rerun = sandbox.poolsim("run out/best.toml --reps 20 --json").json();
    assert_eq!(mean(&rerun["points"][0], "tasks_succeeded"), 12.0);
    assert!(mean(&rerun["points"][0], "slots_peak") >= slots as f64);
    assert!(!sandbox.read("out/best.toml").contains("rightsize"));
}

#[test]
fn work_on_gpus_keeps_its_place_and_stays_out_of_the_saving() {
    let call = Process {
        name: "CALL",
        queue: "gpu-queue",
        minutes: 120,
        request: (8, 32.0),
        used: (1.5, 6.0),
    };
    let processes = [call, Process { queue: "cpu-queue", ..MAP }];
    let (sandbox, summary) = advise(&Trace::on(Executor::AwsBatch, &processes), "");
    assert!(rule_for(&sandbox, "CALL").is_none());
    assert!(!sandbox.read("out/apply/nextflow.config").contains("withName: 'CALL'"));
    assert_eq!(mean(&summary["advice"]["baseline"], "pools.kept.cost"), 0.0);
    assert_eq!(mean(&summary["best"], "pools.kept.cost"), 0.0);
    assert!(!summary["best"]["set"].to_string().contains("pools.kept"));
    let answer = summary["advice"]["answer"].as_str().unwrap();
    assert!(answer.contains("no part of the saving: `gpu-queue`"), "{answer}");
}

#[test]
fn the_answer_names_the_platform_and_uses_its_prices() {
    let sandbox = Sandbox::new();
    sandbox.write("trace.tsv", Trace::on(Executor::Google, &[CLEAN, MAP]).text());
    let text = words(&sandbox.poolsim("advise trace.tsv --reps 20").ok().stdout);
    assert!(text.contains("Nextflow on Google Batch") && text.contains("gcp"), "{text}");
}

#[test]
fn where_a_loss_spends_a_retry_there_are_enough() {
    let (sandbox, summary) =
        advise(&Trace::on(Executor::Kubernetes, &[MAP]), "--require 'makespan_s <= 8h'");
    assert!(mean(&summary["best"], "lost_preempted") > 0.0);
    let best: toml::Table = sandbox.read("out/best.toml").parse().unwrap();
    let failure = &best["workloads"]["history"]["failure"];
    assert!(failure["retries"].as_integer() >= Some(10), "{failure}");
    assert_eq!(failure["error_retries"].as_integer(), Some(1));
    assert!(!failure["free"].to_string().contains("preempted"));
}

#[test]
fn on_google_batch_each_task_has_a_node_and_the_files_hold_the_advice() {
    let sandbox = Sandbox::new();
    sandbox.write("trace.tsv", Trace::on(Executor::Google, &[CLEAN, MAP]).text());
    let line = "advise trace.tsv --reps 20 --require 'makespan_s <= 8h' --out out";
    let output = sandbox.poolsim(line).ok();
    assert!(!output.stderr.contains("cannot hold"), "{}", output.stderr);
    assert!(sandbox.read("out/apply/nextflow.config").contains("google.batch.spot = true"));
    for file in ["out/baseline.toml", "out/best.toml"] {
        let scenario: toml::Table = sandbox.read(file).parse().unwrap();
        assert_eq!(scenario["format"].as_integer(), Some(2));
        let scalers = scenario["autoscalers"].as_table().unwrap().values();
        assert_eq!(Vec::from_iter(scalers.map(|it| it["kind"].as_str())), [Some("per_task")]);
    }
}
