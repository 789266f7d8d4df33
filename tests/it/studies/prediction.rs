//! Real runs, predicted from runs on other pools.
//! With `--nocapture` it prints the tables of `docs/validation.md`.

use std::collections::BTreeMap;

use crate::support::{Sandbox, shared_data};

type Run = BTreeMap<String, String>;

/// In percent: of the makespan, the mean wait and the p95 wait.
type Errors = [f64; 3];

/// A run's pool, and its figures as they were computed apart from poolsim.
fn run(name: &str) -> Run {
    let mut runs = csv::Reader::from_path(shared_data("runs/runs.csv")).unwrap();
    runs.deserialize()
        .map(Result::<Run, _>::unwrap)
        .find(|run| run["file"] == format!("{name}.csv.gz"))
        .unwrap()
}

fn file(run: &Run) -> String {
    shared_data(&format!("runs/{}", run["file"]))
}

/// Calibrates on the runs `seen`, with their true pool, and predicts each of the others.
fn predict(seen: &[String], unseen: &[String]) -> Vec<Errors> {
    let first = run(&seen[0]);
    let pool = format!(
        "nodes = {}, slots = {}, memory = '{}GiB'",
        first["nodes"], first["slots"], first["memory_gib"]
    );
    let sandbox =
        Sandbox::with(&format!("pools.p = {{ {pool} }}\nworkloads.w.trace = '{}'", file(&first)));
    let with = seen[1..]
        .iter()
        .map(|name| run(name))
        .map(|run| format!(" --with '{}={}'", file(&run), run["nodes"]));
    sandbox
        .poolsim(&format!("calibrate s.toml{} --out fitted.toml", with.collect::<String>()))
        .ok();
    let errors = |name: &String| {
        let run = run(name);
        let command = format!(
            "run fitted.toml --set pools.p.nodes={} --reps {} --json",
            run["nodes"],
            seen.len()
        );
        let metrics = &sandbox.poolsim(&command).ok().json()["points"][0]["metrics"];
        let pairs = [
            ("makespan_s", "makespan_s"),
            ("queued_mean_s", "wait_mean_s"),
            ("queued_p95_s", "wait_p95_s"),
        ];
        let errors = pairs.map(|(metric, recorded)| {
            100.0
                * (metrics[metric]["mean"].as_f64().unwrap()
                    / run[recorded].parse::<f64>().unwrap()
                    - 1.0)
        });
        println!(
            "{name} from {}: {:+.0} / {:+.0} / {:+.0}",
            seen.join(" and "),
            errors[0],
            errors[1],
            errors[2]
        );
        errors
    };
    unseen.iter().map(errors).collect()
}

fn on(family: &str, nodes: &[u32]) -> Vec<String> {
    nodes.iter().map(|nodes| format!("{family}-n{nodes}-r1")).collect()
}

/// How many of the errors in one figure are within 10%.
fn close(errors: &[Errors], figure: usize) -> usize {
    errors.iter().filter(|errors| errors[figure].abs() <= 10.0).count()
}

const ON_SHARED_STORAGE: [&str; 4] = ["chain-ceph", "chain-nfs", "chipseq-ceph", "chipseq-nfs"];

#[test]
#[ignore = "reads the real runs beside the checkout"]
fn a_size_between_two_runs_is_predicted() {
    let errors =
        ON_SHARED_STORAGE.map(|family| predict(&on(family, &[1, 8]), &on(family, &[4]))).concat();
    assert!(close(&errors, 0) == 4 && close(&errors, 1) >= 3, "{errors:?}");
}

#[test]
#[ignore = "reads the real runs beside the checkout"]
fn most_makespans_and_half_the_waits_beyond_two_runs_are_predicted() {
    let both_ways = |family| {
        [([1, 4], 8), ([4, 8], 1)]
            .map(|(seen, unseen)| predict(&on(family, &seen), &on(family, &[unseen])))
    };
    let errors = ON_SHARED_STORAGE.map(both_ways).concat().concat();
    assert!(close(&errors, 0) >= 6 && close(&errors, 1) >= 4, "{errors:?}");
}

#[test]
#[ignore = "reads the real runs beside the checkout"]
fn one_run_predicts_sizes_near_its_own() {
    let near: [(u32, &[u32]); 4] = [(3, &[5]), (5, &[3, 10]), (10, &[5, 21]), (21, &[10])];
    let errors = near
        .map(|(seen, unseen)| predict(&on("rangeland", &[seen]), &on("rangeland", unseen)))
        .concat();
    assert_eq!([close(&errors, 0), close(&errors, 1)], [6, 6], "{errors:?}");
}

#[test]
#[ignore = "reads the real runs beside the checkout"]
fn one_run_is_enough_only_where_storage_is_not_the_limit() {
    let both_ways = |family| {
        [(4, 8), (8, 4)].map(|(seen, unseen)| predict(&on(family, &[seen]), &on(family, &[unseen])))
    };
    let close_makespans = ON_SHARED_STORAGE.map(|family| close(&both_ways(family).concat(), 0));
    assert_eq!(close_makespans, [0, 0, 2, 0]);
}

#[test]
#[ignore = "reads the real runs beside the checkout"]
fn one_run_of_short_tasks_predicts_its_repeat() {
    let repeat = |family| predict(&on(family, &[4]), &[format!("{family}-n4-r2")]);
    let errors = ["short-eager", "short-rnaseq"].map(repeat).concat();
    assert_eq!(close(&errors, 0), 2, "{errors:?}");
    let back = |family| predict(&[format!("{family}-n4-r2")], &on(family, &[4]));
    assert_eq!(close(&["short-eager", "short-rnaseq"].map(back).concat(), 1), 2);
}

#[test]
#[ignore = "reads the real runs beside the checkout"]
fn a_run_on_aws_batch_is_repeated_by_its_calibrated_draft() {
    for trace in ["a", "b"] {
        let sandbox = Sandbox::new();
        let file = shared_data(&format!("nextflow/openproblems-awsbatch-{trace}.tsv"));
        sandbox.poolsim(&format!("init --from '{file}' --out s.toml")).ok();
        sandbox.poolsim("calibrate s.toml --out fitted.toml").ok();
        let summary = sandbox.poolsim("backtest fitted.toml --json").ok().json();
        let errors = ["makespan_s", "wait_mean_s", "wait_p95_s"].map(|name| {
            let figure = &summary["backtest"]["figures"][name];
            100.0
                * (figure["simulated"]["mean"].as_f64().unwrap()
                    / figure["recorded"].as_f64().unwrap()
                    - 1.0)
        });
        println!("AWS Batch {trace}: {:+.0} / {:+.0} / {:+.0}", errors[0], errors[1], errors[2]);
        assert!(errors[..2].iter().all(|error| error.abs() <= 20.0), "{errors:?}");
    }
}
