//! What is written, and where.

use super::{Drafted, JOBS, init_from};
use crate::support::Sandbox;

#[test]
fn the_starter_runs_and_an_example_is_copied_as_it_is() {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", sandbox.poolsim("init").ok().stdout);
    sandbox.poolsim("compare s.toml --reps 2").ok();
    assert_eq!(
        sandbox.poolsim("init checkpointing").ok().stdout,
        include_str!("../../../scenarios/checkpointing.toml")
    );
    sandbox.poolsim("init chekpointing").refused(&["did you mean `checkpointing`"]);
    sandbox.poolsim("init s.toml").refused(&["--from"]);
}

#[test]
fn a_file_is_replaced_only_by_force_and_an_input_never() {
    let sandbox = Sandbox::with("mine");
    sandbox.write("jobs.csv", JOBS);
    sandbox.poolsim("init --out s.toml").refused(&["s.toml", "--force"]);
    assert_eq!(sandbox.read("s.toml"), "mine");
    sandbox.poolsim("init --out s.toml --force").ok();
    assert!(sandbox.read("s.toml").contains("[pools."));
    sandbox
        .poolsim("init --from jobs.csv --out ./jobs.csv --force")
        .refused(&["one of the inputs"]);
    assert_eq!(sandbox.poolsim("init --out jobs.csv/s.toml").status, 4);
}

#[test]
fn paths_are_relative_to_the_scenario() {
    let sandbox = Sandbox::new();
    sandbox.write("data/jobs.csv", JOBS);
    assert!(
        sandbox
            .poolsim("init --from data/jobs.csv")
            .ok()
            .stdout
            .contains(r#"trace = "data/jobs.csv""#)
    );
    sandbox.poolsim("init --from data/jobs.csv --out plans/new/s.toml").ok();
    assert!(sandbox.read("plans/new/s.toml").contains(r#"trace = "../../data/jobs.csv""#));
    sandbox.poolsim("run plans/new/s.toml --reps 1").ok();
}

#[test]
#[cfg(unix)]
fn paths_are_right_through_a_linked_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("jobs.csv", JOBS);
    sandbox.write("deep/down/here", "");
    std::os::unix::fs::symlink("deep/down", sandbox.path("link")).unwrap();
    sandbox.poolsim("init --from jobs.csv --out link/s.toml").ok();
    sandbox.poolsim("run link/s.toml --reps 1").ok();
}

#[test]
#[cfg(unix)]
fn names_from_files_stay_text() {
    let name = "a\"\nseed = 7 # \u{1b}[2J'''.csv";
    let manifest = "apiVersion: v1\nkind: RunnerDeployment\nmetadata: {name: \"x]\\nseed = 7\"}\nspec: {\"k\\nseed = 7\": 1}";
    for files in [(name, JOBS), ("m.yaml", manifest)] {
        let (sandbox, output) = init_from(&[files]);
        let text = sandbox.read("s.toml");
        assert!(!text.contains('\u{1b}') && !output.ok().stderr.contains('\u{1b}'));
        assert!(!text.parse::<toml::Table>().unwrap().contains_key("seed"));
        sandbox.poolsim("run s.toml --reps 1").ok();
    }
}

#[test]
fn a_file_of_another_kind_gets_the_list_and_nothing_is_written() {
    let (sandbox, output) =
        init_from(&[("jobs.csv", JOBS), ("notes.txt", "Dear all,\nthe pool is slow.\n")]);
    output.refused(&["notes.txt", "Nextflow", "ARC manifests", "lifetimes"]);
    assert!(!sandbox.path("s.toml").exists());
    init_from(&[("pool.json", "\n")]).1.refused(&["pool.json", "empty"]);
}

#[test]
fn files_of_every_kind_make_one_scenario() {
    let files = [
        ("jobs.csv", JOBS),
        ("pool.formula", "$TargetLowPriorityNodes = 2"),
        ("values.yaml", "maxRunners: 3"),
        ("vms.csv", "lifetime_s,preempted\n7200,1\n"),
    ];
    Drafted::from(&files).has(
        r#"workloads.history = { trace = "jobs.csv", pools = ["batch-spot"] }
           pools.batch-spot = { slots = 6, preemption.lifetime = "samples(s-lifetimes.csv)" }
           runners.values.max = 3"#,
    );
}

#[test]
fn a_path_that_is_escaped_for_the_terminal_still_names_its_file() {
    let sandbox = Sandbox::new();
    let name = "a\\b\u{9b}\u{202e}.csv";
    sandbox.write(name, JOBS);
    let output = sandbox.poolsim(&format!("init --from '{name}'")).ok();
    assert!(!format!("{}{}", output.stdout, output.stderr).contains(['\u{9b}', '\u{202e}']));
    sandbox.write("s.toml", &output.stdout);
    sandbox.poolsim("check s.toml").ok();
}
