//! From a list of CI jobs alone.

use serde_json::{Value, json};

use super::{list, mean};
use crate::support::Sandbox;

/// Three working days on runners that are always on: a job of ten minutes every half hour from 9 to 17, for each label.
pub(crate) fn jobs() -> String {
    let mut jobs = Vec::new();
    for (day, minute) in (3..6).flat_map(|day| (9 * 60..17 * 60).step_by(30).map(move |minute| (day, minute))) {
        for label in ["small", "large"] {
            let at = |minute: u32| format!("2025-03-{day:02}T{:02}:{:02}:00Z", minute / 60, minute % 60);
            jobs.push(json!({
                "id": jobs.len() + 1, "run_id": jobs.len() + 1, "run_attempt": 1, "name": "test", "labels": [label],
                "status": "completed", "conclusion": "success", "runner_name": format!("{label}-{}", minute / 30 % 4),
                "created_at": at(minute), "started_at": at(minute), "completed_at": at(minute + 10),
            }));
        }
    }
    json!({ "jobs": jobs }).to_string()
}

fn advise(flags: &str) -> (Sandbox, Value) {
    let sandbox = Sandbox::new();
    sandbox.write("jobs.json", jobs());
    let summary = sandbox.poolsim(&format!("advise jobs.json --reps 20 --json --out out {flags}")).ok().json();
    (sandbox, summary)
}

#[test]
fn each_label_keeps_its_wait() {
    let (_, summary) = advise("");
    let target: Vec<&str> = list(&summary["advice"]["target"]).iter().map(|it| it.as_str().unwrap()).collect();
    for label in ["small", "large"] {
        assert!(target.iter().any(|it| it.contains(&format!("{label}.wait_p95_s <= "))), "{target:?}");
    }
    assert!(mean(&summary["best"], "cost") < mean(&summary["advice"]["baseline"], "cost"));
}

#[test]
fn a_wait_shorter_than_a_boot_takes_a_warm_runner_in_working_hours() {
    let (sandbox, summary) = advise("--require 'wait_p95_s <= 20s'");
    let best: toml::Table = sandbox.poolsim("check out/best.toml").ok().stdout.parse().unwrap();
    for label in ["small", "large"] {
        let schedule = best["runners"][label]["min"].as_table().unwrap_or_else(|| panic!("{}", summary["best"]["set"]));
        assert!(schedule.iter().any(|(hours, count)| hours.starts_with("mon-fri") && count.as_integer() == Some(1)));
    }
}
