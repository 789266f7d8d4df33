//! Folders, pipes and `-` in the place of files, and the guard's knowledge of them.

use std::fs::{self, File};
use std::io::Write;
use std::process::Stdio;

use crate::support::{Output, Sandbox};

const TRACE: &str = "nextflow-aws-batch.tsv";

fn piped(sandbox: &Sandbox, file: &str, arguments: &str) -> Output {
    let mut command = sandbox.command(arguments);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(sandbox.read(file).as_bytes()).unwrap();
    Output::from(child.wait_with_output().unwrap())
}

#[test]
fn a_folder_stands_for_its_files_in_the_order_of_their_names() {
    let sandbox = Sandbox::new();
    sandbox.write("logs/b.csv", "task,run_s\nsecond,2\n");
    sandbox.write("logs/a.csv", "task,run_s\nfirst,1\n");
    sandbox.write("logs/notes.md", "Exported on Monday.\n");
    sandbox.write("logs/plot.png", b"\x89PNG\r\n\x1a\n\0\0");
    let output = sandbox.poolsim("import logs").ok();
    let tasks = output.stdout.lines().skip(1).map(|row| row.split(',').next().unwrap());
    assert_eq!(Vec::from_iter(tasks), ["first", "second"]);
    assert!(output.stderr.contains("logs: skipped 2 files"), "{}", output.stderr);

    sandbox.poolsim("init --from logs --out logs/s.toml").ok();
    sandbox.poolsim("init --from logs --out logs/s.toml --force").ok();
    assert!(sandbox.read("logs/s.toml").contains(r#"["a.csv", "b.csv"]"#));
    sandbox.poolsim("import logs --out logs/a.csv --force").refused(&["one of the inputs"]);
    sandbox.poolsim("catalog logs").refused(&["holds no catalog", "--> logs"]);

    sandbox.write("logs/c.csv.gz", b"\x1f\x8b\x08\0\0\0\0\0");
    sandbox.poolsim("import logs").refused(&["c.csv.gz", "cut off"]);
}

#[test]
fn a_folder_may_hold_more_files_than_stay_open() {
    let sandbox = Sandbox::new();
    (0..150).for_each(|day| sandbox.write(&format!("logs/{day}.csv"), "run_s\n5\n"));
    assert_eq!(sandbox.poolsim("import logs").ok().stdout.lines().count(), 151);
}

#[test]
fn compare_takes_a_folder_of_scenarios() {
    let sandbox = Sandbox::new();
    for (name, nodes) in [("one", 1), ("two", 2)] {
        let text =
            format!("pools.p.nodes = {nodes}\nworkloads.w = {{ tasks = 2, duration = '1m' }}");
        sandbox.write(&format!("ideas/{name}.toml"), text);
    }
    let summary = sandbox.poolsim("compare ideas --json").ok().json();
    let makespan = |point: usize| summary["points"][point]["metrics"]["makespan_s"]["mean"].clone();
    assert_eq!([0, 1].map(makespan), [120.0, 60.0]);
}

#[test]
fn advice_is_the_same_from_a_file_a_folder_and_a_pipe() {
    let sandbox = Sandbox::with_samples();
    sandbox.write("logs/trace.tsv", sandbox.read(TRACE));
    let cost = |output: Output| output.ok().json()["best"]["metrics"]["cost"].take();
    let from_file = cost(sandbox.poolsim(&format!("advise {TRACE} --reps 5 --json")));
    assert!(from_file["mean"].as_f64() > Some(0.0));
    assert_eq!(cost(sandbox.poolsim("advise logs --reps 5 --json")), from_file);
    assert_eq!(cost(piped(&sandbox, TRACE, "advise - --reps 5 --json --out out")), from_file);
    sandbox.poolsim("check out/best.toml").ok();
}

#[test]
fn a_draft_from_a_pipe_reads_a_file_beside_it() {
    let sandbox = Sandbox::with_samples();
    piped(&sandbox, TRACE, "init --from -").refused(&["pipe", "--out"]);
    piped(&sandbox, TRACE, "init --from - --out sub/s.toml").ok();
    assert!(sandbox.read("sub/s.toml").contains(r#"trace = "s-history.csv""#));
    sandbox.poolsim(&format!("init --from {TRACE} --out t.toml")).ok();
    let metrics = |output: Output| output.ok().json()["points"][0]["metrics"].take();
    let expected = metrics(sandbox.poolsim("run t.toml --reps 2 --json"));
    assert_eq!(metrics(sandbox.poolsim("run sub/s.toml --reps 2 --json")), expected);
    assert_eq!(metrics(piped(&sandbox, "t.toml", "run - --reps 2 --json")), expected);
}

#[test]
fn a_file_on_standard_input_is_guarded_and_not_named() {
    let sandbox = Sandbox::with_samples();
    let redirected = |arguments| {
        let file = File::open(sandbox.path(TRACE)).unwrap();
        Output::from(sandbox.command(arguments).stdin(file).output().unwrap())
    };
    redirected("import - --out nextflow-aws-batch.tsv --force").refused(&["one of the inputs"]);
    redirected("init --from /dev/stdin --out s.toml").ok();
    sandbox.poolsim("check s.toml").ok();
}

#[test]
fn advise_never_replaces_its_catalog() {
    let sandbox = Sandbox::with_samples();
    let catalog = sandbox.read("types.csv");
    sandbox.write("out/summary.csv", &catalog);
    let command = "advise github-jobs.json --catalog out/summary.csv --out out --force";
    sandbox.poolsim(command).refused(&["out/summary.csv", "one of the inputs"]);
    assert_eq!(sandbox.read("out/summary.csv"), catalog);
}

#[test]
fn advise_refuses_its_folder_before_it_searches() {
    let sandbox = Sandbox::with_samples();
    sandbox.write("out/mine.txt", "mine");
    for (out, cause) in [("out", "mine.txt"), ("types.csv", "not a folder")] {
        let output = sandbox.poolsim(&format!("advise {TRACE} --out {out}"));
        assert_eq!(output.stdout, "");
        output.refused(&[cause]);
    }
    assert_eq!(fs::read_dir(sandbox.path("out")).unwrap().count(), 1);
}

#[test]
fn a_file_has_one_encoding_throughout() {
    let sandbox = Sandbox::new();
    let import = |first: &[u8], last: &[u8]| {
        let filler = "a,1\n".repeat(100_000);
        sandbox.write(
            "t.csv",
            [b"stage,run_s\n", first, b",1\n", filler.as_bytes(), last, b",1\n"].concat(),
        );
        sandbox.poolsim("import t.csv")
    };
    assert!(import(b"a", b"caf\xe9").ok().stdout.contains(",café,"));
    import("café".as_bytes(), b"caf\xe9").refused(&["t.csv:100003", "not UTF-8", "iconv"]);
    let unmarked: Vec<u8> = "run_s\n1\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    sandbox.write("t.csv", unmarked);
    sandbox.poolsim("import t.csv").refused(&["t.csv", "byte-order mark"]);
}
