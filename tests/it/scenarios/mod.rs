//! Scenario files: what they mean, how overrides change them, and what is refused.

mod commands;
mod defaults;
mod files;
mod overrides;
mod refusals;
mod warnings;

use toml::Value;

use crate::support::{Output, Sandbox};

/// Ends within `[workloads.w]`, on line 6.
const SMALL: &str =
    "[pools.spot]\nnodes = 2\nslots = 4\nmemory = \"8GB\"\n[workloads.w]\nduration = \"5m\"\n";
const EVERYTHING: &str = include_str!("everything.toml");

fn check(scenario: &str, flags: &str) -> Output {
    Sandbox::with(scenario).poolsim(&format!("check s.toml {flags}"))
}

/// What `check` printed.
#[derive(Debug, PartialEq)]
struct Resolved(Value);

impl Resolved {
    #[track_caller]
    fn of(output: Output) -> Self {
        Self(toml::from_str(&output.ok().stdout).unwrap())
    }

    fn get(&self, path: &str) -> Option<&Value> {
        path.split('.').try_fold(&self.0, |table, key| table.get(key))
    }

    /// Asserts each `KEY = VALUE` line, where the value `absent` says that there is no such key.
    #[track_caller]
    fn has(&self, lines: &str) {
        for (path, value) in lines.trim().lines().map(|line| line.trim().split_once(" = ").unwrap())
        {
            let expected = (value != "absent").then(|| value.parse::<Value>().unwrap());
            assert_eq!(self.get(path), expected.as_ref(), "{path}");
        }
    }
}

#[track_caller]
fn resolved(scenario: &str, flags: &str) -> Resolved {
    Resolved::of(check(scenario, flags))
}
