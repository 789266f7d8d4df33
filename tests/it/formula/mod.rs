//! Azure Batch's autoscale formulas.

mod azure_results;
mod bad_input;
mod language;

use crate::support::{Output, Sandbox};

/// Runs `poolsim formula` on `text`.
fn evaluate(text: impl AsRef<[u8]>, flags: &str) -> Output {
    let sandbox = Sandbox::new();
    sandbox.write("f.formula", text);
    sandbox.poolsim(&format!("formula f.formula {flags}"))
}

/// How Azure prints the value of `expression`.
#[track_caller]
fn value_of(expression: &str, flags: &str) -> String {
    evaluate(format!("x = {expression}"), flags).ok().stdout.trim_end().split_once(";x=").unwrap().1.to_owned()
}

/// The flag that gives `metric` this many samples of one value.
fn samples(metric: &str, value: u32, count: usize) -> String {
    format!("--samples {metric}={}", vec![value.to_string(); count].join(","))
}
