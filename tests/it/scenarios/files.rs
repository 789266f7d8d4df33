use super::{EVERYTHING, Resolved, SMALL, check, resolved};
use crate::support::Sandbox;

const TRACED: &str =
    "[pools.p]\nnodes = 1\nslots = 4\nmemory = '8GB'\n[workloads.w]\ntrace = 'tasks.csv'\n";

fn with_trace(tasks: &str) -> Sandbox {
    let sandbox = Sandbox::with(TRACED);
    sandbox.write("tasks.csv", tasks);
    sandbox
}

#[test]
fn a_scenario_saved_on_windows_reads_like_a_clean_one() {
    let with_mark = format!("\u{feff}{}", EVERYTHING.replace('\n', "\r\n"));
    let in_utf16 = with_mark.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [with_mark.into_bytes(), in_utf16] {
        let sandbox = Sandbox::new();
        sandbox.write("s.toml", bytes);
        assert_eq!(Resolved::of(sandbox.poolsim("check s.toml")), resolved(EVERYTHING, ""));
    }
}

#[test]
fn paths_start_from_the_scenario_and_in_flags_from_the_working_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("plans/s.toml", format!("{SMALL}setup = 'samples(times.txt)'"));
    sandbox.write("plans/times.txt", "1m\n2m\n");
    sandbox.write("boots.txt", "3m\n");
    let printed = sandbox
        .poolsim("check plans/s.toml --set 'pools.spot.boot=samples(boots.txt)'")
        .ok()
        .stdout;
    check(&printed, "").ok();
    sandbox
        .poolsim("check plans/s.toml --set 'pools.spot.boot=samples(times.txt)'")
        .refused(&["no file `times.txt`"]);
}

#[test]
fn a_fault_in_a_data_file_is_marked_there() {
    let sandbox = Sandbox::with(&format!(
        "{SMALL}[autoscalers.a]\nkind = 'azure_formula'\nspot = 'spot'\nfile = 'f.txt'"
    ));
    sandbox.write("f.txt", "a = 1;\nb = ;\n");
    sandbox.poolsim("check s.toml").refused(&["autoscalers.a.file", "f.txt:2:"]);
}

#[test]
fn replay_follows_what_the_trace_records() {
    Resolved::of(with_trace("submit_s,run_s\n0,60\n5,60\n").poolsim("check s.toml")).has(
        "workloads.w.replay = 'times'\nworkloads.w.count = absent\nworkloads.w.tasks = absent",
    );
    let untimed = with_trace("task,run_s\na,60\n");
    Resolved::of(untimed.poolsim("check s.toml")).has("workloads.w.replay = 'batch'");
    untimed
        .poolsim("check s.toml --set workloads.w.replay=times")
        .refused(&["no submission times"]);
}

#[test]
fn a_row_that_fits_no_node_is_named() {
    with_trace("task,run_s,slots,memory_bytes\nsmall,60,4,1\nhuge,60,1,9000000000\nlast,60,1,5\n")
        .poolsim("check s.toml")
        .refused(&["`huge` (row 2", "9GB", "s.toml:6:"]);
}

#[test]
fn a_trace_excludes_the_keys_that_it_replaces() {
    let sandbox = with_trace("task,run_s\na,60\n");
    for setting in ["in_flight=1", "tasks=2", "duration=1m", "stages.a.duration=1m"] {
        sandbox
            .poolsim(&format!("check s.toml --set workloads.w.{setting}"))
            .refused(&["together with `trace`"]);
    }
    sandbox.poolsim("check s.toml --set 'workloads.w={at=1m, until=1h, count=1}'").ok();
}

#[test]
fn any_text_survives_printing_and_cannot_drive_a_terminal() {
    let description = r#"description = "a\\b \"\"\" \u001b[2J \u009b \u202e\n\tend\\""#;
    let output = check(&format!("{description}\n{SMALL}"), "");
    assert!(!output.stdout.contains(['\u{1b}', '\u{9b}', '\u{202e}']));
    Resolved::of(output).has(description);
}
