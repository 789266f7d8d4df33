//! What every command prints and writes, word for word.
//!
//! After a change that is meant, `INSTA_UPDATE=always cargo test snapshots` rewrites them. Read the
//! difference before you commit it.

use serde_json::Value;

use crate::support::Sandbox;

/// Snapshots the terminal of `command`, which is run among the samples.
fn terminal(sandbox: &Sandbox, name: &str, command: &str) {
    let output = sandbox.poolsim(command);
    let text = format!(
        "$ poolsim {command}\n{}--- standard error\n{}--- exit status {}",
        output.stdout, output.stderr, output.status
    );
    snapshot(name, &text);
}

fn snapshot(name: &str, text: &str) {
    insta::with_settings!({omit_expression => true, prepend_module_to_snapshot => false}, {
        insta::assert_snapshot!(name, text);
    });
}

/// The terminal, the JSON and the page of a command that writes a result folder.
fn study(sandbox: &Sandbox, name: &str, command: &str) {
    terminal(sandbox, name, &format!("{command} --out {name}"));
    json(name, &sandbox.read(&format!("{name}/summary.json")));
    snapshot(
        &format!("{name}.html"),
        &without_drawings(&sandbox.read(&format!("{name}/report.html"))),
    );
}

fn json(name: &str, text: &str) {
    let mut value: Value = serde_json::from_str(text).unwrap();
    condense(&mut value);
    snapshot(&format!("{name}.json"), &format!("{value:#}"));
}

/// Puts each record of figures on one line, and rounds away what may differ between processors.
fn condense(value: &mut Value) {
    let is_figure = |value: &Value| value.is_number() || value.is_null();
    match value {
        Value::Number(number) if number.is_f64() => {
            *value = format!("{:.8e}", number.as_f64().unwrap()).parse::<f64>().unwrap().into();
        }
        Value::Array(items) => items.iter_mut().for_each(condense),
        Value::Object(fields) => {
            fields.values_mut().for_each(condense);
            if fields.contains_key("mean") && fields.values().all(is_figure) {
                *value = value.to_string().replace('"', "").into();
            }
        }
        _ => {}
    }
}

/// A block to a line. The plots have tests of their own.
fn without_drawings(page: &str) -> String {
    let mut page = page.to_owned();
    for tag in ["svg", "style"] {
        while let Some(start) = page.find(&format!("<{tag}")) {
            let close = format!("</{tag}>");
            let end = start + page[start..].find(&close).unwrap() + close.len();
            page.replace_range(start..end, &format!("[{tag}]"));
        }
    }
    for tag in ["p", "li", "tr", "h1", "h2", "h3", "figure", "summary"] {
        page = page.replace(&format!("</{tag}>"), &format!("</{tag}>\n"));
    }
    page
}

#[test]
fn run_compare_and_plan() {
    let sandbox = Sandbox::new();
    study(&sandbox, "run", "run runner-scale-down --reps 3 --require 'wait_p95_s <= 5m'");
    study(&sandbox, "compare", "compare checkpointing --reps 4");
    let grid = "--vary pools.spot.nodes=44..50:3 --reps 6 --require 'wait_p95_s <= 20m'";
    study(&sandbox, "plan", &format!("plan spot-vs-dedicated {grid}"));
}

#[test]
fn sweep_and_merge() {
    let sandbox = Sandbox::new();
    let sweep = "sweep spot-vs-dedicated --vary pools.spot.nodes=40,50 --reps 3";
    study(&sandbox, "sweep", sweep);
    for part in 1..=2 {
        sandbox.poolsim(&format!("{sweep} --shard {part}/2 --out part{part}")).ok();
    }
    terminal(&sandbox, "merge", "merge part1 part2 --out merged");
}

#[test]
fn explain() {
    let sandbox = Sandbox::new();
    for example in [
        "black-hole-node",
        "consolidation-kills-jobs",
        "ignored-error-strategy",
        "instance-mix",
        "missed-running-state",
        "provider-oom",
        "runner-scale-down",
        "unusable-nodes",
    ] {
        terminal(&sandbox, &format!("explain-{example}"), &format!("explain {example}"));
    }
    terminal(&sandbox, "explain-task", "explain black-hole-node --task 3");
    json("explain", &sandbox.poolsim("explain unusable-nodes --json").stdout);
}

#[test]
fn backtest_and_calibrate() {
    let sandbox = Sandbox::with_samples();
    sandbox.poolsim("init --from pipeline-trace.tsv --out s.toml").ok();
    study(&sandbox, "backtest", "backtest s.toml --reps 3");
    terminal(&sandbox, "calibrate", "calibrate s.toml");
    json("calibrate", &sandbox.poolsim("calibrate s.toml --json").stdout);
}

#[test]
fn import_and_init() {
    let sandbox = Sandbox::with_samples();
    terminal(&sandbox, "import", "import aws-batch-jobs.json");
    terminal(&sandbox, "init", "init");
    for (name, files) in [
        ("arc", "arc-runners.yaml arc-controller.yaml"),
        ("aws-batch", "aws-batch-environments.json aws-batch-queues.json nextflow-aws-batch.tsv"),
        ("azure", "azure-pool.json azure-tasks.json pool.formula"),
        ("github", "github-jobs.json"),
        ("karpenter", "github-jobs.json nodepool.yaml runners-small.yaml runners-large.yaml"),
        ("slurm", "sacct.txt"),
        ("spot", "gitlab-jobs.json capacity.csv spot-prices.json"),
    ] {
        terminal(&sandbox, &format!("init-{name}"), &format!("init --from {files}"));
    }
}

#[test]
fn advice_on_a_pipeline() {
    let sandbox = Sandbox::with_samples();
    study(&sandbox, "advise", "advise pipeline-trace.tsv --reps 20");
    for file in ["baseline.toml", "best.toml", "apply/nextflow.config"] {
        snapshot(
            &format!("advise.{}", file.replace('/', ".")),
            &sandbox.read(&format!("advise/{file}")),
        );
    }
}

#[test]
fn advice_on_each_platform() {
    let sandbox = Sandbox::with_samples();
    for (name, files) in [
        ("aws-batch", "nextflow-aws-batch.tsv"),
        ("azure", "azure-pool.json azure-tasks.json"),
        ("github", "github-jobs.json"),
        ("karpenter", "github-jobs.json nodepool.yaml runners-small.yaml runners-large.yaml"),
        ("slurm", "sacct.txt --catalog types.csv"),
    ] {
        terminal(&sandbox, &format!("advise-{name}"), &format!("advise {files} --reps 20"));
    }
}

#[test]
fn the_commands_that_simulate_nothing() {
    let sandbox = Sandbox::with_samples();
    terminal(&sandbox, "help", "--help");
    terminal(&sandbox, "examples", "examples");
    terminal(&sandbox, "check", "check black-hole-node");
    terminal(&sandbox, "formula", "formula pool.formula --samples PendingTasks=0,4,9");
    let catalog = "catalog instance-types.json spot-prices.json spot-advisor.json";
    terminal(&sandbox, "catalog", catalog);
    json("catalog", &sandbox.poolsim(&format!("{catalog} --json")).stdout);
}
