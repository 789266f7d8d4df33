//! Files that allow no advice, and folders that must not be written.

use super::{TRACE, with_trace};
use crate::support::Sandbox;

#[test]
fn a_history_that_is_too_short_says_what_to_export() {
    let sandbox = Sandbox::new();
    sandbox.write("short.tsv", TRACE.split_inclusive('\n').take(4).collect::<String>());
    sandbox.poolsim("advise short.tsv").refused(&["only 3 tasks", "trace.fields"]);
}

#[test]
fn a_history_that_shows_no_pool_gets_no_saving() {
    let sandbox = Sandbox::new();
    sandbox.write("runs.csv", format!("run_s\n{}", "600\n".repeat(50)));
    sandbox.poolsim("advise runs.csv").refused(&["today's pool is unknown", "export"]);
}

#[test]
fn settings_without_a_history_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "values.yaml",
        "githubConfigUrl: https://github.com/example\nminRunners: 1\nmaxRunners: 5\n",
    );
    sandbox.poolsim("advise values.yaml").refused(&["no work to advise on"]);
}

#[test]
fn mistaken_flags_are_named() {
    let sandbox = with_trace();
    sandbox.write("s.toml", "pools.p.nodes = 1\nworkloads.w.duration = '1m'");
    sandbox.poolsim("advise s.toml trace.tsv").refused(&["s.toml", "alone"]);
    sandbox.poolsim("advise trace.tsv --catalog amazon").refused(&["amazon", "aws, azure or gcp"]);
    sandbox.poolsim("advise trace.tsv --require 'makespan <= 1h'").refused(&["makespan_s"]);
    sandbox.poolsim("advise s.toml --stress busy").refused(&["no variant"]);
}

#[test]
fn an_input_is_never_replaced() {
    let text = "pools.p = { nodes = 2, price = '1/h' }\nworkloads.w.duration = '1m'\n";
    for name in ["baseline.toml", "best.toml"] {
        let sandbox = Sandbox::new();
        sandbox.write(name, text);
        sandbox.poolsim(&format!("advise {name} --out . --force")).refused(&["one of the inputs"]);
        assert_eq!(sandbox.read(name), text);
    }
}
