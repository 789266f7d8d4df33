//! AWS Batch's files, against the model of its API that botocore ships. It makes no call.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;

use super::teams::{Habits, Job, Stack};
use crate::support::{Output, Sandbox, files_under};

#[test]
#[ignore = "needs Debian's python3-botocore"]
fn aws_batchs_files_pass_botocores_validator() {
    let jobs = Vec::from_iter((0..16).map(|job| Job {
        gap_minutes: 5 * (job % 4),
        run_minutes: 20 + job,
        cpus: 2,
    }));
    let mut operations = BTreeSet::new();
    let whole = Stack::Nextflow("0a1b2c3d-1111-2222-3333-444455556666", "s3://work");
    for (stack, is_old) in [(Stack::AwsBatch, false), (Stack::AwsBatch, true), (whole, false)] {
        let sandbox = Sandbox::new();
        let (files, _) = stack.write(
            &sandbox,
            &jobs,
            Habits { name: "ci", spare: 4, is_on_spot: false, is_old },
        );
        sandbox
            .poolsim(&format!("advise {files} --require 'wait_p95_s <= 1h' --reps 4 --out out"))
            .ok();
        let checked = validate(files_under(&sandbox.path("out/apply"), "json")).ok();
        operations.extend(checked.stdout.lines().map(str::to_owned));
    }
    for operation in ["CreateComputeEnvironment", "UpdateComputeEnvironment", "UpdateJobQueue"] {
        assert!(operations.contains(operation), "{operations:?}");
    }

    let sandbox = Sandbox::new();
    sandbox
        .write("bad.json", r#"{"computeEnvironment": "a", "computeResources": {"maxVcpus": 1}}"#);
    assert!(validate(vec![sandbox.path("bad.json")]).stderr.contains("maxVcpus"));
}

fn validate(files: Vec<PathBuf>) -> Output {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/botocore/validate.py");
    Command::new("/usr/bin/python3").arg(script).args(files).output().unwrap().into()
}
