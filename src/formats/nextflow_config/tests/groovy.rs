//! What is written, evaluated by real Groovy. The expected attempts were worked out on paper.

use std::fs::{self, File};
use std::process::Command;

use serde_json::json;

use super::writing::{ConfigDrawer, awkward_config};
use super::*;

type Json = serde_json::Value;

/// Each case's `config` is the indexes of its files in `texts`.
fn evaluate(texts: &[String], mut cases: Vec<Json>) -> Vec<Json> {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &dyn std::fmt::Display| folder.path().join(name.to_string());
    for (index, text) in texts.iter().enumerate() {
        fs::write(path(&index), text).unwrap();
    }
    for case in &mut cases {
        for index in case["config"].as_array_mut().unwrap() {
            *index = json!(path(index));
        }
    }
    fs::write(path(&"cases"), json!(cases).to_string()).unwrap();
    let output = Command::new("groovy")
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/groovy/evaluate.groovy"))
        .stdin(File::open(path(&"cases")).unwrap())
        .output()
        .expect("groovy is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let results: Vec<Json> = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(results.len(), cases.len());
    results
}

/// Such as `4x12 spot retry, 4x24 spot done`: CPUs, GiB, queue and action.
fn story(result: &Json) -> String {
    let attempts = result["attempts"].as_array().unwrap().iter().map(|attempt| {
        let memory = attempt["memory"].as_f64().unwrap() / gib(1).0 as f64;
        let text = |key: &str| attempt[key].as_str().unwrap();
        format!("{}x{memory} {} {}", attempt["cpus"], text("queue"), text("action"))
    });
    Vec::from_iter(attempts).join(", ")
}

fn advice() -> NextflowConfig {
    let align = ProcessDirectives {
        cpus: Some(CpuRequest::Fixed(4)),
        memory: Some(MemoryRequest::GrowsOnKill { first: gib(12), factor: 2.0 }),
        ..Default::default()
    };
    let sort = ProcessDirectives {
        queue: Some(ByAttempt::Switches { first: "spot".into(), after: 2, later: "firm".into() }),
        cpus: Some(CpuRequest::PerAttempt { each: 2, cap: Some(5) }),
        memory: Some(MemoryRequest::GrowsOnKill { first: Bytes(2_048 << 20), factor: 1.5 }),
        ..Default::default()
    };
    NextflowConfig {
        process: ProcessDirectives {
            queue: fixed("spot"),
            memory: Some(MemoryRequest::PerAttempt { each: gib(25), cap: None }),
            ..ProcessDirectives::safe(4, 1, Some(gib(60)), FinalAction::Finish)
        },
        selectors: vec![
            (ProcessSelector::exactly("MAIN:ALIGN"), align),
            (ProcessSelector::exactly("SORT"), sort),
        ],
        ..Default::default()
    }
}

#[test]
#[ignore = "needs groovy"]
fn the_safe_policy_grows_memory_after_kills_alone() {
    let after_losses = "4x12 spot retry, 4x12 spot retry, 4x24 spot retry, 4x24 spot done";
    let table = [
        ("MAIN:ALIGN", "awsbatch", "lost oom lost ok", after_losses),
        ("MAIN:ALIGN", "google-batch", "lost oom lost ok", after_losses),
        ("MAIN:ALIGN", "k8s", "lost oom lost ok", after_losses),
        ("MAIN:ALIGN", "slurm", "lost oom lost ok", after_losses),
        (
            "MAIN:ALIGN",
            "azurebatch",
            "lost error error",
            "4x12 spot requeue, 4x12 spot retry, 4x12 spot finish",
        ),
        (
            "MAIN:ALIGN",
            "local",
            "oom oom oom oom ok",
            "4x12 spot retry, 4x24 spot retry, 4x48 spot retry, 4x60 spot finish",
        ),
        ("MAIN:ALIGN", "awsbatch", "lost error ok", "4x12 spot retry, 4x12 spot finish"),
        (
            "MAIN:ALIGN",
            "slurm",
            "lost lost lost lost lost ok",
            &("4x12 spot retry, ".repeat(4) + "4x12 spot finish"),
        ),
        // The closure still sees attempt 1, but maxRetries is spent.
        (
            "MAIN:ALIGN",
            "k8s",
            "vanished vanished vanished vanished oom",
            &("4x12 spot requeue, ".repeat(4) + "4x12 spot terminate"),
        ),
        (
            "MAIN:SORT",
            "awsbatch",
            "oom lost oom ok",
            "2x2 spot retry, 4x3 spot retry, 5x3 firm retry, 5x4.5 firm done",
        ),
        ("MAIN:OTHER", "k8s", "lost lost ok", "1x25 spot retry, 1x50 spot retry, 1x60 spot done"),
    ];
    let case = |process: &str, executor: &str, outcomes: &str| {
        let outcomes = Vec::from_iter(outcomes.split(' '));
        json!({"config": [0], "process": process, "executor": executor, "outcomes": outcomes})
    };
    let mut cases = Vec::from_iter(table.map(|row| case(row.0, row.1, row.2)));
    // AWS's message tells a lost host from a kill or an error that has the same status.
    for status in [137, 1] {
        cases.push(case("MAIN:ALIGN", "awsbatch", "lost oom lost ok"));
        cases.last_mut().unwrap()["lostStatus"] = json!(status);
    }
    let stories = Vec::from_iter(evaluate(&[advice().to_groovy(&[])], cases).iter().map(story));
    let expected = table.iter().map(|row| row.3).chain([after_losses; 2]);
    assert_eq!(stories, Vec::from_iter(expected));
}

#[test]
#[ignore = "needs groovy"]
fn advice_overrides_a_pipelines_labels_by_name_only() {
    let pipeline = "aws.batch.maxSpotAttempts = 2
        process {
            resourceLimits = [cpus: 3, memory: 500.GB]
            withLabel: big { cpus = 16; memory = { 40.GB * task.attempt } }
        }";
    let cases = ["MAIN:ALIGN", "MAIN:OTHER"].map(|process| {
        json!({"config": [0, 1], "process": process, "labels": ["big"], "executor": "awsbatch",
               "outcomes": ["lost", "lost", "ok"]})
    });
    let results = evaluate(&[pipeline.to_owned(), advice().to_groovy(&[])], cases.into());
    assert_eq!(story(&results[0]), "3x12 spot requeue, 3x12 spot retry, 3x12 spot done");
    assert_eq!(story(&results[1]), "3x40 spot requeue, 3x40 spot retry, 3x60 spot done");
}

#[test]
#[ignore = "needs groovy"]
fn names_and_comments_stay_text() {
    let comments = ["a\nassert false", "a\\u000aassert false", "\\unfinished"].map(str::to_owned);
    let strangers = ["AxB", "padded", "NOT"];
    let cases = AWKWARD_NAMES.iter().chain(&strangers).map(|process| {
        json!({"config": [0], "process": process, "executor": "local", "outcomes": ["ok"]})
    });
    let results = evaluate(&[awkward_config().to_groovy(&comments)], cases.collect());
    let queues = results.iter().map(|result| result["attempts"][0]["queue"].as_str());
    let expected = AWKWARD_NAMES.map(Some).into_iter().chain(strangers.map(|_| None));
    assert_eq!(Vec::from_iter(queues), Vec::from_iter(expected));
}

#[test]
#[ignore = "needs groovy"]
fn groovy_retries_as_often_as_the_record_says() {
    const FAILURES: usize = 6;
    let mut texts = Vec::new();
    let (mut cases, mut expected) = (Vec::new(), Vec::new());
    for seed in 0..40 {
        let mut config = ConfigDrawer::new(seed).config();
        (config.aws_max_spot_attempts, config.google_max_spot_attempts) = (None, None);
        texts.push(config.to_groovy(&[]));
        let directives = config.directives_for("MAIN:QC_1");
        for (executor, outcome) in
            [("awsbatch", "lost"), ("google-batch", "lost"), ("k8s", "error")]
        {
            let policy =
                directives.retry_policy(NextflowExecutor::named(executor).unwrap()).unwrap();
            let budget = if outcome == "lost" { policy.lost_node.unwrap() } else { policy.error };
            let mut actions = vec!["retry"; budget.retries as usize];
            actions.push(budget.then.word());
            actions.truncate(FAILURES);
            expected.push(actions);
            cases.push(json!({"config": [seed], "process": "MAIN:QC_1", "labels": ["big"],
                              "executor": executor, "outcomes": vec![outcome; FAILURES]}));
        }
    }
    for (index, (result, expected)) in evaluate(&texts, cases).iter().zip(expected).enumerate() {
        let actions = result["attempts"].as_array().unwrap().iter().map(|each| &each["action"]);
        assert_eq!(Vec::from_iter(actions), expected, "case {index}:\n{}", texts[index / 3]);
    }
}
