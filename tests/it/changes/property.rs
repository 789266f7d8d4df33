//! On any platform, `apply/` changes only what was advised, and gives the advised figures.

use std::fs;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::Value;

use super::teams::{Habits, Job, SECRET, STACKS, Stack};
use crate::support::Sandbox;

/// Each key that a patch may change, with the keys of a scenario of which one must have been advised.
const CAUSES: [(&str, &[&str]); 25] = [
    ("requirements", &["types", "purchase"]),
    ("cpu", &["max_slots"]),
    ("consolidateAfter", &["consolidate_after"]),
    ("consolidationPolicy", &["consolidation"]),
    ("weight", &["pools"]),
    ("minRunners", &["min"]),
    ("maxRunners", &["max"]),
    ("minReplicas", &["min"]),
    ("maxReplicas", &["max"]),
    ("scheduledOverrides", &["min"]),
    ("karpenter.sh/do-not-disrupt", &["evictable", "kind"]),
    ("type", &["purchase"]),
    ("allocationStrategy", &["strategy", "purchase"]),
    ("instanceTypes", &["types"]),
    ("minvCpus", &["min_slots"]),
    ("maxvCpus", &["max_slots"]),
    ("computeEnvironmentOrder", &["purchase", "types", "strategy"]),
    ("vmSize", &["types"]),
    ("taskSlotsPerNode", &["types"]),
    ("nodeFillType", &["placement"]),
    ("targetDedicatedNodes", &["nodes", "purchase"]),
    ("targetLowPriorityNodes", &["nodes", "purchase"]),
    ("enableAutoScale", &["formula"]),
    ("autoScaleFormula", &["formula"]),
    ("autoScaleEvaluationInterval", &["formula"]),
];

fn team() -> impl Strategy<Value = (Vec<Job>, Habits)> {
    let job = (0..25i64, 5..70i64, select(&[1, 2, 4][..]))
        .prop_map(|(gap_minutes, run_minutes, cpus)| Job { gap_minutes, run_minutes, cpus });
    let habits =
        (select(&["ci", "default", "build-22.04"][..]), 0..6u32, any::<bool>(), any::<bool>())
            .prop_map(|(name, spare, is_on_spot, is_old)| Habits {
                name,
                spare,
                is_on_spot,
                is_old,
            });
    (prop::collection::vec(job, 12..20), habits)
}

#[test]
fn advice_on_any_platform_is_what_its_files_give() {
    let mut failures = Vec::new();
    for (seed, stack) in (1..).zip(STACKS) {
        let config = ProptestConfig {
            cases: 3,
            max_shrink_iters: 0,
            rng_seed: RngSeed::Fixed(seed),
            failure_persistence: None,
            ..ProptestConfig::default()
        };
        let advised = std::cell::Cell::new(0);
        let check = |(jobs, habits): (Vec<Job>, Habits)| {
            advised.set(advised.get() + u32::from(check(stack, &jobs, habits)));
            Ok(())
        };
        if let Err(error) = TestRunner::new(config).run(&team(), check) {
            failures.push(format!("{stack:?}: {error:?}"));
        } else if advised.get() == 0 {
            failures.push(format!("no case of {stack:?} gave any advice"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// False if the advice is to change nothing.
fn check(stack: Stack, jobs: &[Job], habits: Habits) -> bool {
    let sandbox = Sandbox::new();
    let (files, own) = stack.write(&sandbox, jobs, habits);
    // A loose target lets more changes in.
    let target = if habits.spare.is_multiple_of(3) { "" } else { "--require 'wait_p95_s <= 1h'" };
    let output = sandbox.poolsim(&format!("advise {files} {target} --reps 4 --out out --json"));
    let Ok(readme) = fs::read_to_string(sandbox.path("out/apply/README.md")) else { return false };
    assert!(!output.stderr.contains("cannot hold"), "{readme}\n{}", sandbox.read("out/best.toml"));
    let advice = output.json();
    let points = advice["points"].as_array().unwrap();
    let (today, advised) = (&points[0], &points[points.len() - 1]);
    let line = format!(
        "compare --from {files} --patch out/apply --reps {} --out again --json",
        advised["replications"]
    );
    let again = sandbox.poolsim(&line).ok().json();
    for (point, expected) in again["points"].as_array().unwrap().iter().zip([today, advised]) {
        for metric in ["cost", "wait_mean_s", "makespan_s", "tasks_failed"] {
            let mean = |point: &Value| point["metrics"][metric]["mean"].clone();
            assert_eq!(
                mean(point),
                mean(expected),
                "{metric} of {}:\n{}",
                point["name"],
                sandbox.read("out/best.toml")
            );
        }
    }
    // With this, a request that fits none of its nodes is an error.
    sandbox.poolsim("check again/scenario-2.toml --set scheduler.unfit=refuse").ok();

    let steps = advice["advice"]["steps"].as_array().unwrap();
    let advised_keys = Vec::from_iter(steps.iter().flat_map(|step| keys_in(&step["set"])));
    for entry in fs::read_dir(sandbox.path("out/apply")).unwrap() {
        let text = fs::read_to_string(entry.unwrap().path()).unwrap();
        assert!(!text.contains(SECRET), "{text}");
        let Ok(patch) = serde_saphyr::from_str::<Value>(&text) else { continue };
        if let Some(before) = own.iter().find(|own| is_patch_of(&patch, own)) {
            let mut after = before.clone();
            json_patch::merge(&mut after, &patch);
            assert_only_advised("", before, &after, &advised_keys);
        }
    }
    true
}

/// Each part of each key, also of a table that is set whole.
fn keys_in(set: &Value) -> Vec<&str> {
    let entries = set.as_object().into_iter().flatten();
    entries.flat_map(|(key, value)| key.split('.').chain(keys_in(value))).collect()
}

fn is_patch_of(patch: &Value, own: &Value) -> bool {
    let has_same =
        |theirs: &str, ours: &str| patch[theirs].is_string() && patch[theirs] == own[ours];
    (has_same("kind", "kind") && patch["metadata"]["name"] == own["metadata"]["name"])
        || has_same("runnerScaleSetName", "runnerScaleSetName")
        || has_same("computeEnvironment", "computeEnvironmentName")
        || has_same("jobQueue", "jobQueueName")
        || has_same("id", "id")
}

fn assert_only_advised(key: &str, before: &Value, after: &Value, advised: &[&str]) {
    // These name what an update of AWS Batch is about.
    if before == after
        || ["computeEnvironment", "jobQueue"].contains(&key)
        || (before.is_null() && after == 0)
    {
        return;
    }
    if let Some(entries) = after.as_object() {
        let old = before.as_object().into_iter().flat_map(|old| old.keys());
        return entries
            .keys()
            .chain(old)
            .for_each(|key| assert_only_advised(key, &before[key], &after[key], advised));
    }
    let causes = CAUSES.iter().find(|(name, _)| *name == key).map_or(&[][..], |(_, causes)| causes);
    assert!(
        causes.iter().any(|cause| advised.contains(cause)),
        "{key} went from {before} to {after} for {advised:?}"
    );
    if key == "requirements" {
        assert!(after.as_array().unwrap().contains(&before[2]), "the zones are gone from {after}");
    }
}
