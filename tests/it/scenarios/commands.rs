use std::fs;

use serde_json::{Value, json};

use super::{EVERYTHING, SMALL, resolved};
use crate::support::Sandbox;

#[test]
fn every_example_is_listed_described_and_valid() {
    let sandbox = Sandbox::new();
    let listing = sandbox.poolsim("examples").ok().stdout;
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/scenarios"))
        .unwrap()
        .map(|file| file.unwrap().path());
    for file in files.filter(|file| file.extension().is_some_and(|extension| extension == "toml")) {
        let name = file.file_stem().unwrap().to_str().unwrap();
        let description = listing.lines().find_map(|line| line.strip_prefix(&format!("{name} ")));
        assert!(description.is_some_and(|text| !text.trim().is_empty()), "{name} in:\n{listing}");
        sandbox.poolsim(&format!("check {name}")).ok();
    }
    sandbox.poolsim("check checkpionting").refused(&["did you mean `checkpointing`?"]);
}

#[test]
fn a_file_hides_the_example_of_its_name_but_a_folder_does_not() {
    let sandbox = Sandbox::new();
    sandbox.write("ci-fleet", SMALL);
    sandbox.write("checkpointing/summary.json", "{}");
    assert!(sandbox.poolsim("check ci-fleet").ok().stdout.contains("[workloads.w]"));
    sandbox.poolsim("check checkpointing").ok();
}

/// Checks the keys, types and choices of `value`, but not patterns or ranges.
fn conforms(value: &Value, schema: &Value) -> bool {
    if let Some(cases) = schema["anyOf"].as_array() {
        return cases.iter().any(|case| conforms(value, case));
    }
    match (schema["type"].as_str(), value) {
        (None, _) => {
            schema["const"] == *value
                || schema["enum"].as_array().is_some_and(|names| names.contains(value))
        }
        (Some("object"), Value::Object(entries)) => {
            let of_key = |key: &str| {
                schema["properties"].get(key).unwrap_or(&schema["additionalProperties"])
            };
            let mut required = schema["required"].as_array().into_iter().flatten();
            required.all(|key| entries.contains_key(key.as_str().unwrap()))
                && entries.iter().all(|(key, value)| conforms(value, of_key(key)))
        }
        (Some("array"), Value::Array(items)) => {
            items.iter().all(|item| conforms(item, &schema["items"]))
        }
        (Some("integer"), Value::Number(number)) => !number.is_f64(),
        (Some("string"), Value::String(_))
        | (Some("number"), Value::Number(_))
        | (Some("boolean"), Value::Bool(_)) => true,
        _ => false,
    }
}

#[test]
fn the_schema_accepts_a_whole_scenario_and_refuses_mistakes() {
    let schema = Sandbox::new().poolsim("schema").ok().json();
    assert!(conforms(&serde_json::to_value(resolved(EVERYTHING, "").0).unwrap(), &schema));
    for mistake in [
        json!({ "pools": { "a": { "nodse": 1 } } }),
        json!({ "pools": { "a": { "boot": 5 } } }),
        json!({ "scheduler": { "placement": "tight" } }),
        json!({ "faults": { "a": { "at": "1h" } } }),
    ] {
        assert!(!conforms(&mistake, &schema), "{mistake}");
    }
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = Sandbox::new().poolsim(&format!("completions {shell}")).ok().stdout;
        assert!(script.contains("sweep") && script.contains("variant"), "{shell}");
    }
}
