//! GitLab's jobs, and the lists of runs and pipelines that are taken for jobs.

use super::columns::imported;
use super::*;

pub(super) const JOBS: &str = r#"[
  {"id": 31, "name": "unit 1/2", "stage": "check", "status": "failed", "failure_reason": "job_execution_timeout",
   "created_at": "2024-03-14T09:00:00.000Z", "started_at": "2024-03-14T10:30:08.500+01:00", "pipeline": {"id": 4},
   "finished_at": "2024-03-14T09:32:08.500Z", "duration": 120.0, "queued_duration": 8.5, "tag_list": ["small", "arm"],
   "runner": {"id": 2, "description": "shed"}},
  {"id": 32, "name": "ship", "stage": "deploy", "status": "manual", "started_at": null, "pipeline": {"id": 4}},
  {"id": 33, "name": "lint", "stage": "check", "status": "canceled", "started_at": null, "pipeline": {"id": 4}}]
"#;

#[test]
fn a_job_waits_from_when_it_was_queued_and_not_from_its_pipelines_start() {
    let output = imported(format!("{JOBS}{JOBS}"));
    assert_eq!(
        output.cells("task|workflow|stage|start_s|run_s|node|label|cause|date"),
        ["unit 1/2|4|check|8.5|120|shed|arm,small|timeout|2024-03-14T09:30:00Z"]
    );
    output.tells_of(&["GitLab", "4: never ran", "1: listed twice"]);
    let table = "created_at,started_at,duration,queued_duration,tag_list\n2024-03-14 09:00,2024-03-14 09:30,120,8.5,arm\n";
    assert_eq!(import(table).cells("submit_s|start_s|label"), ["0|8.5|arm"]);
}

#[test]
fn runs_and_pipelines_are_refused_with_the_way_to_their_jobs() {
    for runs in [
        r#"{"total_count": 1, "workflow_runs": [{"id": 5, "conclusion": "success"}]}"#,
        r#"[{"databaseId": 5, "startedAt": "2024-03-14T09:00:00Z", "updatedAt": "2024-03-14T09:10:00Z"}]"#,
    ] {
        import(runs).refused(&["these are runs", "actions/runs/RUN/jobs"]);
    }
    import(r#"[{"id": 4, "sha": "ab", "ref": "main", "web_url": "x"}]"#)
        .refused(&["pipelines", "/jobs"]);
}

#[test]
fn a_lost_runner_is_no_fault_of_the_job_and_one_that_awaits_a_callback_has_not_ended() {
    for (reason, cause) in [
        ("server_timeout_running", "timeout"),
        ("no_updates_running", "node_fault"),
        ("runner_interrupted", "node_fault"),
    ] {
        let jobs = JOBS.replace("job_execution_timeout", reason);
        let output = imported(jobs.replace("manual", "waiting_for_callback"));
        assert_eq!(output.cells("cause"), [cause]);
        output.tells_of(&["1: never ran"]);
    }
}
