//! Advice on public runs.

use crate::support::{Sandbox, shared_data};

const HISTORIES: [&str; 6] = [
    "runs/rnaseq-ceph-n8-r1.csv.gz",
    "runs/chipseq-ceph-n4-r1.csv.gz",
    "runs/rangeland-n10-r1.csv.gz",
    "runs/ci-week.jsonl.gz",
    "nextflow/openproblems-awsbatch-a.tsv",
    "nextflow/openproblems-awsbatch-b.tsv",
];

#[test]
#[ignore = "needs the real data"]
fn the_best_set_up_meets_its_target_on_another_seed() {
    for history in HISTORIES {
        let sandbox = Sandbox::new();
        let summary = sandbox
            .poolsim(&format!("advise {} --catalog aws --out out --json", shared_data(history)))
            .ok()
            .json();
        eprintln!("{history}: {}", summary["advice"]["answer"]);
        sandbox.poolsim("run out/best.toml --seed 2").ok();
    }
}
