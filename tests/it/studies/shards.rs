//! `sweep --shard` and `merge`.

use std::fs;

use super::{BATCH, BUSY, assert_same_files};
use crate::support::Sandbox;

#[test]
fn parts_alone_merge_to_the_bytes_of_a_plain_sweep() {
    let sandbox = Sandbox::with(&BUSY.replace("exponential(5m)", "samples(short.txt)"));
    sandbox.write("short.txt", "1m\n4m\n");
    sandbox.write("long.txt", "5m\n40m\n");
    // Two points are invalid, one is overloaded, and the last of five parts is empty.
    let sweep = "sweep s.toml --vary workloads.w.slots=2,1 --vary 'workloads.w.duration=samples(long.txt),2m' \
                 --require 'wait_mean_s <= 1m'";
    let plain = sandbox.poolsim(&format!("{sweep} --out plain"));
    for part in 1..=5 {
        sandbox.poolsim(&format!("{sweep} --shard {part}/5 --threads {part} --out {part}")).ok();
    }
    for input in ["s.toml", "short.txt", "long.txt"] {
        fs::remove_file(sandbox.path(input)).unwrap();
    }
    let merged = sandbox.poolsim("merge 3 1 5 2 4 --out merged");
    assert_eq!((merged.status, merged.stdout, merged.stderr), (1, plain.stdout, plain.stderr));
    assert_same_files(&sandbox, "merged", "plain");
}

#[test]
fn parts_that_do_not_make_one_sweep_are_named() {
    let sandbox = Sandbox::with(BATCH);
    let part = |flags: &str| {
        sandbox.poolsim(&format!("sweep s.toml --vary pools.p.nodes=1..6 --reps 2 {flags}"))
    };
    for flags in [
        "1/3 --out a",
        "2/3 --out b",
        "3/3 --out c",
        "2/3 --out twin",
        "3/3 --seed 2 --out odd",
        "3/4 --out finer",
    ] {
        part(&format!("--shard {flags}")).ok();
    }
    let merge = |parts: &str| sandbox.poolsim(&format!("merge {parts} --out out"));
    merge("b").refused(&["1/3, 3/3", "missing"]);
    merge("a b c twin").refused(&["2/3", "doubled", "twin"]);
    merge("odd a b").refused(&["odd:", "another command", "--seed 2"]);
    merge("a b finer").refused(&["finer:", "4 parts"]);
    merge("a b nowhere").refused(&["nowhere"]);
    sandbox.poolsim("merge a b c --out a --force").refused(&["input"]);
    part("--shard 2/3 --out a").refused(&["part 1/3"]);
    part("--shard 0/3 --out d").refused(&["from 1"]);

    fs::rename(
        sandbox.path("twin/replications.csv"),
        sandbox.path("twin/replications.partial.csv"),
    )
    .unwrap();
    merge("a twin c").refused(&["twin", "not finished"]);
    sandbox.write("b/replications.csv", sandbox.read("b/replications.csv").trim_end());
    merge("a b c").refused(&["replications.csv", "changed"]);
    assert!(!sandbox.path("out").exists());
}
