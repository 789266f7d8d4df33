//! sacct's cut and shifted cells, its held jobs, and its JSON.

use super::columns::imported;
use super::*;

pub(super) const JSON: &str = r#"{"meta": {}, "jobs": [
  {"job_id": 58, "array": {"job_id": 50, "task_id": {"set": true, "number": 0}}, "partition": "gpu", "nodes": "n[1-2]",
   "state": {"current": ["TIMEOUT"]}, "required": {"CPUs": 2},
   "time": {"submission": 1700000000, "eligible": 1700000100, "start": 1700000130, "end": 1700000730, "elapsed": 600,
            "limit": {"set": true, "infinite": false, "number": 10}, "total": {"seconds": 1500, "microseconds": 0}},
   "tres": {"allocated": [{"type": "cpu", "count": 8}, {"type": "mem", "count": 1024}, {"type": "node", "count": 2}]},
   "steps": [{"tres": {"requested": {"max": [{"type": "mem", "count": 5000}]}}}]},
  {"job_id": 59, "array": {"job_id": 0, "task_id": null}, "state": {"current": "COMPLETED"},
   "required": {"CPUs": 3, "memory_per_cpu": {"set": true, "number": 1}},
   "time": {"submission": 1700000200, "start": 1700000200, "end": 1700000260, "elapsed": 60, "limit": null}},
  {"job_id": 60, "state": {"current": ["PENDING"]}, "time": {"submission": 1700000300, "start": 0, "elapsed": 0}}]}
"#;

/// An export in sacct's aligned form, from rows of cells that fit `widths`.
fn aligned(widths: &[usize], rows: &[&str]) -> String {
    let line = |row: &str| {
        row.split('|')
            .zip(widths)
            .map(|(cell, width)| format!("{cell:>width$} "))
            .collect::<String>()
    };
    let ruler: Vec<String> = widths.iter().map(|width| "-".repeat(*width)).collect();
    let mut lines: Vec<String> = rows.iter().map(|row| line(row)).collect();
    lines.insert(1, ruler.join(" "));
    lines.join("\n") + "\n"
}

#[test]
fn json_of_old_and_new_versions_gives_the_jobs() {
    let output = imported(JSON);
    assert_eq!(
        output.cells("task|submit_s|start_s|run_s|slots|memory_bytes|cause|nodes|limit_s|slots_used|memory_used_bytes"),
        ["50_0|0|30|600|8|1073741824|timeout|2|600|2.5|5000", "59|100|100|60|3|3145728|||||"]
    );
    output.tells_of(&["Slurm", "left out 1: had not ended"]);
}

#[test]
fn a_step_whose_dot_was_cut_off_is_no_job() {
    let export =
        |rows: &[&str]| aligned(&[12, 10, 10], &[&["JobID|JobName|Elapsed"], rows].concat());
    let members =
        ["77000000_12+|sim|00:01:00", "77000000_12+|batch|00:01:00", "77000000_12+|a.out|00:00:30"];
    let output = import(export(&[members, members].concat()));
    assert_eq!(output.cells("run_s"), ["60", "60"]);
    output.tells_of(&["left out 4: a step of a job", "cut short"]);
    assert_eq!(import(export(&[members[0]; 3])).cells("run_s").len(), 3);
    import(export(&[members[0], members[1], members[0]])).refused(&[
        "history:5",
        "a job or a step",
        "--parsable2",
    ]);
}

#[test]
fn a_cut_length_gives_way_to_the_dates_and_a_cut_amount_is_never_read() {
    let row = "5|2024-03-01T00:00:00|2024-03-13T00:00:07|12-00:00:+|1200+|cpu=16,me+";
    let output = import(aligned(
        &[5, 19, 19, 10, 6, 10],
        &["JobID|Start|End|Elapsed|ReqMem|AllocTRES", row],
    ));
    assert_eq!(output.cells("run_s|slots|memory_bytes"), ["1036807|16|"]);
    output.tells_of(&["memory that sacct cut short"]);
    import(aligned(&[5, 10], &["JobID|Elapsed", "5|12-00:00:+"])).refused(&[
        "history:3",
        "sacct cut",
        "--parsable2",
    ]);
    import(aligned(&[5, 10, 9], &["JobID|Elapsed|AllocTRES", "5|00:01:00|cpu=12+"]))
        .refused(&["`AllocTRES`", "cut"]);
}

#[test]
fn bars_in_several_columns_are_placed_by_what_the_others_hold() {
    let header = "Comment|JobID|JobName|AllocCPUS|AllocNodes|AllocTRES|Constraints|Elapsed";
    let output = import(format!(
        "{header}\np|q|3|r|s|24|2|cpu=24|intel|amd|00:01:00\n|4|t|24|2|cpu=24|u|v|00:01:00\n"
    ));
    assert_eq!(output.cells("task|slots|nodes"), ["3|24|2", "4|24|2"]);
    import("JobID|JobName|NCPUS|Comment|Elapsed\n1|a|2|4|b|00:01:00\n").refused(&[
        "history:2",
        "`NCPUS`",
        "either",
    ]);
}

#[test]
fn aligned_columns_with_no_header_may_have_empty_cells() {
    let flag = "--columns JobID,Partition,MaxRSS,Elapsed,State";
    for widths in [[12, 10, 10, 10, 10], [9, 6, 7, 9, 14]] {
        let text =
            aligned(&widths, &["", "8|long||00:02:00|FAILED", "8.batch||3K|00:02:00|FAILED"]);
        let output = import_with(text.splitn(3, '\n').last().unwrap(), flag);
        assert_eq!(output.cells("task|label|run_s|memory_used_bytes"), ["8|long|120|3072"]);
    }
}

#[test]
fn a_held_job_is_released_when_it_became_eligible() {
    let output = import(
        "JobID|Submit|Eligible|Start|Elapsed\n\
         1|2024-01-01T00:00:00|2024-03-01T00:00:00|2024-03-01T00:00:10|00:01:00\n\
         2|2024-03-01T00:05:00|Unknown|2024-03-01T00:05:00|00:01:00\n",
    );
    assert_eq!(output.cells("submit_s|start_s"), ["0|10", "300|300"]);
    output.tells_of(&["1 row has a hold"]);
}

#[test]
fn quotes_in_two_names_hide_no_cell_and_a_skipped_line_is_told() {
    let columns = "--columns JobID,Comment,NCPUS,State,Partition,JobName,Elapsed";
    let job = "1|\"a|8|FAILED|main|b\"|00:01:00\n";
    assert_eq!(import_with(job, columns).cells("task|slots"), ["1|8"]);
    import_with(format!("0|cut\n{job}"), columns).tells_of(&["is read from line 2"]);
}
