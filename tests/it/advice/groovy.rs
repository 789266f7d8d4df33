//! The `nextflow.config` that `advise` writes, evaluated by real Groovy on top of a pipeline's own,
//! against what `best.toml` says of each attempt.

use std::fs::File;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::Sandbox;

const GIB: u64 = 1 << 30;
/// Each with its CPUs, the GiB that it asks for and uses, and its minutes.
const PROCESSES: [(&str, u64, u64, u64, u64); 3] =
    [("MAIN:TRIM", 4, 48, 2, 20), ("MAIN:ALIGN", 8, 120, 14, 60), ("MAIN:COUNT", 1, 2, 1, 2)];
const STORIES: [&str; 5] = [
    "ok",
    "error error error",
    "oom oom oom oom oom oom oom oom oom ok",
    "lost oom lost error ok",
    "lost",
];

/// Twelve samples, each through the three processes.
fn trace(native_id: &str) -> String {
    let mut text =
        "native_id\tprocess\ttag\tstatus\texit\tsubmit\tstart\tcomplete\trealtime\tcpus\tmemory\t%cpu\tpeak_rss\n"
            .to_owned();
    for sample in 0..12 {
        let mut submit = 1_740_819_600_000 + sample;
        for (name, cpus, asked, used, minutes) in PROCESSES {
            let (start, run) = (submit + 180_000, minutes * 60_000 + sample * 5_000);
            let times = format!("{submit}\t{start}\t{}\t{run}", start + run);
            let sizes =
                format!("{cpus}\t{}\t{}\t{}", asked * GIB, cpus * 95, used * GIB - (sample << 20));
            text += &format!("{native_id}\t{name}\ts{sample}\tCOMPLETED\t0\t{times}\t{sizes}\n");
            submit = start + run + 1_000;
        }
    }
    text
}

/// What the trace was made under, and what a draft assumes of its retries.
fn pipelines_config() -> String {
    let label = |(name, cpus, asked, ..): (&str, u64, u64, u64, u64)| {
        format!(
            "withLabel: '{name}' {{ cpus = {cpus}; memory = {asked}.GB; errorStrategy = 'retry' }}\n"
        )
    };
    format!("process {{\n{}}}\n", PROCESSES.map(label).concat())
}

/// The task keys of one process.
struct TaskTables<'a>(Vec<&'a Value>);

impl<'a> TaskTables<'a> {
    fn of(workload: &'a Value, process: &str) -> Self {
        let rules = workload["rules"].as_object().into_iter().flat_map(|rules| rules.values());
        let selects = |rule: &&Value| {
            rule["stage"] == process
                || rule["stage"].as_array().is_some_and(|it| it.contains(&json!(process)))
        };
        Self([workload].into_iter().chain(rules.filter(selects)).collect())
    }

    fn get(&self, pointer: &str) -> Option<&'a Value> {
        self.0.iter().rev().find_map(|table| table.pointer(pointer))
    }

    fn count(&self, pointer: &str) -> Option<u64> {
        self.get(pointer).map(|value| value.as_f64().unwrap() as u64)
    }

    fn bytes(&self, pointer: &str) -> Option<u64> {
        let text = self.get(pointer)?.as_str().unwrap();
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap());
        let power =
            ["B", "KiB", "MiB", "GiB", "TiB"].iter().position(|name| *name == unit).unwrap();
        Some(number.parse::<u64>().unwrap() << (10 * power))
    }

    /// By the manual's rules: each attempt's CPUs and memory, and what follows it.
    fn attempts(&self, (cpus, memory): (u64, u64), outcomes: &[&str]) -> Vec<Value> {
        let cpus = self.count("/slots").unwrap_or(cpus);
        let mut memory = self.bytes("/memory").unwrap_or(memory);
        let retries = self.count("/failure/retries").unwrap();
        let is_loss_free =
            self.get("/failure/free").unwrap().as_array().unwrap().contains(&json!("preempted"));
        let (mut used, mut free_losses, mut attempts) = (0, 0, Vec::new());
        for outcome in outcomes {
            let mut next = memory;
            if *outcome == "oom" {
                next *= self.count("/failure/grow_memory").unwrap_or(1);
                next = next.min(self.bytes("/failure/max_memory").unwrap_or(next));
            }
            let recurs = *outcome != "lost" && next == memory;
            let budget = self.count("/failure/error_retries").filter(|_| recurs).unwrap_or(retries);
            let is_free =
                is_loss_free && self.count("/failure/free_limit").is_none_or(|it| free_losses < it);
            let action = match *outcome {
                "ok" => "done",
                "lost" if is_free => "requeue",
                _ if used < budget.min(retries) => "retry",
                _ => self.get("/failure/then").unwrap().as_str().unwrap(),
            };
            attempts.push(json!([cpus, memory, action]));
            match action {
                "requeue" => free_losses += 1,
                "retry" => (used, free_losses, memory) = (used + 1, 0, next),
                _ => break,
            }
        }
        attempts
    }
}

#[test]
#[ignore = "needs groovy"]
fn each_executor_gets_the_requests_and_retries_that_were_simulated() {
    let sandbox = Sandbox::new();
    sandbox.write("pipeline.config", pipelines_config());
    let pod = "nf-0123456789abcdef0123456789abcdef";
    let (mut cases, mut expected) = (Vec::new(), Vec::new());
    for (executor, native_id) in [
        ("awsbatch", "0a1b2c3d-1111-2222-3333-444455556666"),
        ("google-batch", "nf-0a1b2c3d-1700000000000/0/nf-0a1b2c3d-170000-1a2b"),
        ("azurebatch", &format!("job-7/{pod}")),
        ("k8s", pod),
        ("slurm", "4711"),
    ] {
        sandbox.write(&format!("{executor}.tsv"), trace(native_id));
        sandbox.poolsim(&format!("advise {executor}.tsv --out {executor}")).ok();
        let best: Value = toml::from_str(&sandbox.read(&format!("{executor}/best.toml"))).unwrap();
        let workload = best["workloads"].as_object().unwrap().values().next().unwrap();
        let files = ["pipeline.config", &format!("{executor}/apply/nextflow.config")]
            .map(|it| sandbox.path(it));
        for (process, cpus, asked, ..) in PROCESSES {
            let keys = TaskTables::of(workload, process);
            for story in STORIES {
                // The last story goes on until the retries are spent.
                let outcomes = if story == "lost" {
                    vec![story; 300]
                } else {
                    Vec::from_iter(story.split(' '))
                };
                // The scenario kills only a task whose request is enforced.
                if story.contains("oom") && keys.get("/memory_enforced") != Some(&json!(true)) {
                    continue;
                }
                expected.push(keys.attempts((cpus, asked * GIB), &outcomes));
                cases.push(json!({"config": files, "process": process, "labels": [process],
                                  "executor": executor, "outcomes": outcomes}));
            }
        }
    }
    let grows = |attempts: &&Vec<Value>| attempts.iter().any(|it| it[1] != attempts[0][1]);
    assert!(expected.iter().filter(grows).count() >= 6, "too little was resized to tell");

    sandbox.write("cases.json", json!(cases).to_string());
    let output = Command::new("groovy")
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/groovy/evaluate.groovy"))
        .stdin(File::open(sandbox.path("cases.json")).unwrap())
        .output()
        .expect("groovy is installed");
    let results = crate::support::Output::from(output).ok().json();
    for (index, (case, expected)) in cases.iter().zip(expected).enumerate() {
        let attempts = results[index]["attempts"].as_array().unwrap().iter();
        let found =
            Vec::from_iter(attempts.map(|it| json!([it["cpus"], it["memory"], it["action"]])));
        let text = std::fs::read_to_string(case["config"][1].as_str().unwrap()).unwrap();
        assert_eq!(found, expected, "{} on {}:\n{text}", case["process"], case["executor"]);
    }
}
