//! Azure Batch's autoscale formulas.

mod azure_results;
mod bad_input;
mod language;
mod pools;
mod traps;

use crate::support::{Output, Sandbox, shared_data};

/// Runs `poolsim formula` on `text`.
fn evaluate(text: impl AsRef<[u8]>, flags: &str) -> Output {
    let sandbox = Sandbox::new();
    sandbox.write("f.formula", text);
    sandbox.poolsim(&format!("formula f.formula {flags}"))
}

/// How Azure prints the value of `expression`.
#[track_caller]
fn value_of(expression: &str, flags: &str) -> String {
    evaluate(format!("x = {expression}"), flags)
        .ok()
        .stdout
        .trim_end()
        .split_once(";x=")
        .unwrap()
        .1
        .to_owned()
}

/// The flag that gives `metric` this many samples of one value.
fn samples(metric: &str, value: u32, count: usize) -> String {
    format!("--samples {metric}={}", vec![value.to_string(); count].join(","))
}

/// A file of the real formulas.
fn real(name: &str) -> String {
    std::fs::read_to_string(shared_data(&format!("formulas/{name}"))).unwrap()
}

/// The name and text of each real formula, in order.
fn real_formulas() -> Vec<(String, String)> {
    let files = std::fs::read_dir(shared_data("formulas")).unwrap();
    let mut names: Vec<String> =
        files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
    names.retain(|name| name.ends_with(".formula"));
    names.sort();
    assert_eq!(names.len(), 18);
    names.into_iter().map(|name| (name.clone(), real(&name))).collect()
}

/// A scenario in which `formula` sizes a dedicated and a spot pool of four slots a node.
/// `work` is the workload's keys.
fn pool_under(formula: &str, work: &str) -> Sandbox {
    let sandbox = Sandbox::with(&format!(
        r#"
        pools.dedicated = {{ slots = 4, boot = "2m" }}
        pools.spot = {{ slots = 4, boot = "2m", preemption = {{ rate = "5%/h", outage = "10m" }} }}
        autoscalers.batch = {{ kind = "azure_formula", file = "f", dedicated = "dedicated", spot = "spot", interval = "5m" }}
        workloads.work = {{ {work} }}
        "#
    ));
    sandbox.write("f", formula);
    sandbox
}
