//! Slurm's and SWF's histories, on real nodes.

use super::Drafted;

fn makespan_s(drafted: &Drafted) -> f64 {
    let run = drafted.sandbox.poolsim("run s.toml --reps 1 --json").ok().json();
    run["points"][0]["metrics"]["makespan_s"]["mean"].as_f64().unwrap()
}

/// Each job is its first and last hour, its nodes, its CPUs and its hosts.
fn export(jobs: &[(u32, u32, u32, u32, &str)]) -> String {
    let line = |(id, (first, last, nodes, cpus, hosts)): (usize, &(u32, u32, u32, u32, &str))| {
        format!(
            "{id}|2025-02-03T0{first}:00:00|2025-02-03T0{last}:00:00|COMPLETED|{nodes}|{cpus}|{hosts}\n"
        )
    };
    "JobID|Start|End|State|NNodes|NCPUS|NodeList\n".to_owned()
        + &String::from_iter(jobs.iter().enumerate().map(line))
}

#[test]
fn a_slurm_history_gets_the_nodes_that_it_names_under_backfill() {
    let jobs = export(&[
        (0, 2, 3, 48, "n[08-10]"),
        (0, 1, 1, 12, "n11"),
        (0, 1, 1, 12, "n11"),
        (2, 3, 2, 4, "n10,n14"),
    ]);
    let drafted = Drafted::from(&[("jobs.txt", &jobs)]);
    drafted.has(
        "scheduler.policy = 'backfill'\npools.main = { nodes = 5, slots = 24 }\nworkloads.history.nodes = 'recorded'",
    );
    drafted.warns(&["waits depend on priorities"]);
    assert_eq!(makespan_s(&drafted), 3.0 * 3_600.0);
}

#[test]
fn with_no_hosts_it_gets_the_fewest_nodes_that_hold_its_peak() {
    // 48 CPUs would fit three nodes of 16, but no two of these jobs could share one.
    let jobs = export(&[(0, 1, 1, 16, ""), (1, 2, 2, 24, ""), (1, 2, 2, 24, "")]);
    Drafted::from(&[("jobs.txt", &jobs)]).has("pools.main = { nodes = 4, slots = 16 }");
}

#[test]
fn a_log_gets_the_machine_in_its_header() {
    let job =
        |id, processors| format!("{id} 0 0 100 {processors} -1 -1 -1 -1 -1 1 1 1 -1 -1 -1 -1 -1\n");
    let drafted = Drafted::from(&[(
        "a.swf",
        &format!("; MaxNodes: 4\n; MaxProcs: 16\n{}{}", job(1, 10), job(2, 6)),
    )]);
    drafted
        .has("scheduler.policy = 'backfill'\npools.main = { nodes = 4, slots = 4 }\nworkloads.history.nodes = 'any'");
    assert_eq!(makespan_s(&drafted), 100.0);
}
