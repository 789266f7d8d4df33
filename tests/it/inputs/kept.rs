//! A result folder keeps what poolsim read, which reruns the same, and nothing else.

use serde_json::Value;

use super::{ACCOUNT, MARKER, assert_lacks, contents};
use crate::support::Sandbox;

#[track_caller]
fn assert_has_no_secret(sandbox: &Sandbox, folder: &str) {
    let home = sandbox.path("");
    let home = home.file_name().unwrap().to_str().unwrap();
    for (path, bytes) in contents(&sandbox.path(folder)) {
        assert_lacks(&[MARKER, ACCOUNT, home], path, &bytes);
    }
}

/// The folder's scenario gives the same figures, and a folder with the same data.
#[track_caller]
fn assert_reruns(sandbox: &Sandbox) {
    let run = |command| sandbox.poolsim(command).ok().json()["points"][0]["metrics"].take();
    let first = run("run s.toml --reps 3 --json --out out");
    assert_eq!(
        run("run out/scenario.toml --json --out again"),
        first,
        "{}",
        sandbox.read("s.toml")
    );
    let data = |folder| Vec::from_iter(contents(&sandbox.path(folder)).into_values());
    assert_eq!(data("again/data"), data("out/data"));
    assert_has_no_secret(sandbox, "out");
}

#[test]
fn every_kind_of_export_reruns_from_what_was_kept() {
    for files in [
        "aws-batch-jobs.json aws-batch-environments.json aws-batch-queues.json types.csv",
        "azure-tasks.json azure-pool.json pool.formula",
        "github-jobs.json gitlab-jobs.json",
        "log.swf",
        "sacct.txt capacity.csv spot-prices.json",
        "wfformat.json lifetimes.csv",
        "nextflow-aws-batch.tsv",
        "gitlab-jobs.json nodepool.yaml instance-types.json spot-advisor.json",
        "gitlab-jobs.json spot.yaml instance-types.json spot-prices.json spot-advisor.json",
    ] {
        let sandbox = Sandbox::with_samples();
        sandbox.write("spot.yaml", sandbox.read("nodepool.yaml").replace("on-demand", "spot"));
        sandbox.poolsim(&format!("init --from {files} --out s.toml")).ok();
        assert_reruns(&sandbox);
    }
}

#[test]
fn samples_zones_rates_and_tables_with_no_header_rerun_too() {
    let sandbox = Sandbox::with(
        "[pools.p]
        catalog = 'types.csv'
        preemption = { trace = 'zones.csv', trace_start = '0s' }
        price.file = 'prices.csv'
        [autoscalers.a]
        kind = 'karpenter'
        [workloads.drawn]
        tasks = 'samples(counts.txt)'
        slots = 'samples(slots.txt)'
        memory = 'samples(sizes.txt)'
        duration = 'samples(times.txt)'
        [workloads.replayed]
        trace = 'bare.txt'
        columns = ['task', 'queue', 'run_s', 'comment']",
    );
    let arn = format!("arn:aws:batch:us-east-1:{ACCOUNT}:job-queue/main");
    for (name, text) in [
        ("types.csv", "type,slots,memory,zone,spot_price,preemption\nm,4,16GiB,a,0.1,57.3%/h\nm,4,16GiB,b,0.2,7%/10m\n".to_owned()),
        ("zones.csv", "time_s,zone,count\n0,a,2\n0,b,1\n400.5,a,0\n900,b,3\n".to_owned()),
        ("prices.csv", format!("time_s,zone,price,note\n0,a,1.234,{MARKER}\n300,a,2.345,x\n0,b,1.5,x\n")),
        ("counts.txt", format!("# {MARKER}\n5\n12\n")),
        ("slots.txt", "0.125\n1.5\n".to_owned()),
        ("sizes.txt", "1.5GiB\n1001B\n".to_owned()),
        ("times.txt", format!("1.234s # {MARKER}\n7m\n11m\n")),
        ("bare.txt", format!("a,{arn},60,{MARKER}\nb,{arn},90,{MARKER}\n")),
    ] {
        sandbox.write(name, text);
    }
    assert_reruns(&sandbox);
}

#[test]
fn advice_keeps_no_environment_variable_or_account_and_knows_its_platform_again() {
    let sandbox = Sandbox::with_samples();
    for (history, format) in
        [("aws-batch-jobs.json", "aws_batch"), ("nextflow-aws-batch.tsv", "nextflow")]
    {
        let advise = |file: &str, out: &str| -> Value {
            sandbox
                .poolsim(&format!("advise {file} --reps 5 --json --out {out} --force"))
                .ok()
                .json()
        };
        let first = advise(history, "out");
        assert_has_no_secret(&sandbox, "out");
        let (_, kept) = contents(&sandbox.path("out/data")).pop_first().unwrap();
        assert!(String::from_utf8(kept).unwrap().contains(&format!(r#""format":"{format}""#)));

        let again = advise("out/baseline.toml", "again");
        assert_eq!(again["points"][0]["metrics"]["cost"], first["points"][0]["metrics"]["cost"]);
    }
    assert!(sandbox.path("again/apply/nextflow.config").exists());
}

#[test]
fn no_path_of_the_users_machine_reaches_a_folder() {
    let inputs = Sandbox::with_samples();
    inputs.poolsim("init --from sacct.txt --out s.toml").ok();
    for copy in ["one/s.toml", "other/s.toml"] {
        inputs.write(copy, inputs.read("s.toml").replace("\"sacct.txt", "\"../sacct.txt"));
    }
    let folder = inputs.path("");
    let home = folder.file_name().unwrap().to_str().unwrap();
    for command in [
        "run @s.toml --set workloads.history.trace=@sacct.txt",
        "compare @one/s.toml @other/s.toml",
        "sweep @s.toml --vary workloads.history.trace=@sacct.txt,@missing.txt",
        "plan @s.toml --vary pools.main.boot=1m,2m",
        "backtest @s.toml --against @sacct.txt=2",
        "advise @github-jobs.json @runners-small.yaml --catalog @types.csv",
        "advise @aws-batch-jobs.json @aws-batch-environments.json @types.csv @capacity.csv",
        "advise @s.toml --catalog @types.csv",
    ] {
        let sandbox = Sandbox::new();
        let command = command.replace('@', folder.to_str().unwrap());
        let output = sandbox.poolsim(&format!("{command} --reps 3 --out out"));
        assert!(sandbox.path("out/report.html").exists(), "{command}: {}", output.stderr);
        for (path, bytes) in contents(&sandbox.path("out")) {
            assert_lacks(&[home, MARKER], (&command, path), &bytes);
        }
    }
}
