//! The columns from `staging_s` on, from each source and back from the table.

use super::*;

/// Imports `history`, and checks that its table reads back whole.
#[track_caller]
pub(super) fn imported(history: impl AsRef<[u8]>) -> Output {
    let output = import(history).ok();
    let again = import(&output.stdout);
    assert_eq!(again.stdout, output.stdout);
    assert!(!again.stderr.contains("not used"), "{}", again.stderr);
    output
}

#[test]
fn nextflow_gives_staging_use_sample_and_cause() {
    let output = imported(
        "task_id,tag,queue,status,exit,submit,start,complete,realtime,%cpu,peak_rss,time\n\
         1,liver,big,FAILED,137,1700000000000,1700000010000,1700000110000,60000,250.5%,2 GB,3600000\n\
         2,-,-,COMPLETED,0,1700000115500,1700000116000,1700000117000,1200,-,-,-\n\
         3,lung,big,FAILED,50001,1700000120000,1700000120000,1700000130000,10000,-,-,-\n\
         4,lung,big,ABORTED,137,1700000120000,1700000120000,1700000130000,10000,-,-,-\n",
    );
    assert_eq!(
        output.cells(
            "staging_s|slots_used|memory_used_bytes|label|sample|outcome|cause|limit_s|date"
        ),
        [
            "40|2.505|2147483648|big|liver|failed|oom|3600|2023-11-14T22:13:20Z",
            "|||||succeeded|||2023-11-14T22:15:15.5Z",
            "|||big|lung|preempted|preempted||2023-11-14T22:15:20Z",
            "|||big|lung|cancelled|||2023-11-14T22:15:20Z",
        ]
    );
    // The gap counts from when the first left its slot, or a replay would pay for staging twice.
    assert_eq!(output.cells("needs|delay_s")[1], "1|5.5");
}

#[test]
fn a_tag_is_found_in_the_name_but_a_tasks_number_is_none() {
    let output =
        imported("hash,name,realtime\nab/1,trim (liver (2)),1s\nab/2,trim (2),1s\nab/3,index,1s\n");
    assert_eq!(output.cells("sample"), ["liver (2)", "", ""]);
}

#[test]
fn sacct_gives_use_from_its_steps_and_the_time_asked_for() {
    let output = imported(
        "JobID|Partition|Elapsed|State|NNodes|NCPUS|TotalCPU|MaxRSS|Timelimit\n\
         1|gpu|00:10:00|OUT_OF_MEMORY|3|12|15:00.000||1-00:00:00\n\
         1.batch||00:10:00|FAILED|1|4|00:01.000|2048K|\n\
         1.0||00:10:00|FAILED|3|12|14:59.000|1.50G|\n\
         2|cpu|00:01:00|TIMEOUT|1|1|00:00:00||UNLIMITED\n\
         3|cpu|00:00:00|CANCELLED|1|1|00:00:00||01:00\n\
         3.batch||00:00:00|CANCELLED|1|1|00:00:00|9G|\n",
    );
    assert_eq!(
        output.cells("slots_used|memory_used_bytes|label|cause|nodes|limit_s|date"),
        ["1.5|1610612736|gpu|oom|3|86400|", "||cpu|timeout|1||"]
    );
}

#[test]
fn swf_gives_use_limit_queue_and_date() {
    let output =
        imported("; UnixStartTime: 1000000000\n1 20 5 60 4 30 100 4 900 -1 1 1 1 -1 2 -1 -1 -1\n");
    assert_eq!(
        output.cells("submit_s|slots_used|memory_used_bytes|label|limit_s|date"),
        ["0|2|409600|2|900|2001-09-09T01:47:00Z"]
    );
}

#[test]
fn wfformat_gives_use_and_old_versions_give_memory_in_kilobytes() {
    let old = r#"{"workflow": {"tasks": [{"name": "a", "runtime": 9, "memory": 1500, "avgCPU": 97.64}]}}"#;
    assert_eq!(
        imported(old).cells("memory_bytes|memory_used_bytes|slots_used"),
        ["1500000|1500000|0.976"]
    );
}

#[test]
fn a_multi_instance_task_has_its_nodes_and_the_slots_of_all() {
    let wide = r#""multiInstanceSettings": {"numberOfInstances": 5}, "constraints": {"maxWallClockTime": "PT2H"},"#;
    let unlimited = r#""constraints": {"maxWallClockTime": "P10675199DT2H48M5.4775807S"},"#;
    let tasks = AZURE.replace(r#""id": "1","#, &format!(r#""id": "1", {wide}"#));
    let output = imported(tasks.replace(r#""id": "2","#, &format!(r#""id": "2", {unlimited}"#)));
    assert_eq!(output.cells("slots|nodes|limit_s|cause"), ["10|5|7200|", "|||error"]);
    output.tells_of(&["1 row ran on 5 nodes"]);
}

#[test]
fn runner_labels_are_sorted() {
    let output = imported(GITHUB.replace(r#""id": 1,"#, r#""id": 1, "labels": ["x64", "linux"],"#));
    assert_eq!(output.cells("label|cause|date"), ["linux,x64|timeout|2024-03-14T09:00:00Z"]);
}

#[test]
fn a_column_of_the_users_own_with_one_of_these_names_stays_unused() {
    let output = import(
        "submit_s,run_s,outcome,staging,limit,nodes,cause,date,slots_used\n\
         0,5,failed,7,7,2,oom,2024-03-14,1\n\
         900,5,failed,7,7,n[1-2],a typo,2024-03-14,most\n",
    );
    assert_eq!(
        output.cells("submit_s|staging_s|limit_s|nodes|cause|date|slots_used"),
        ["0||||||", "900||||||"]
    );
    output.tells_of(&["not used: `staging`, `limit`, `nodes`, `cause`, `date`, `slots_used`"]);
}

#[test]
fn tables_with_dates_keep_their_distance_as_their_sources_do() {
    let sandbox = Sandbox::new();
    sandbox.write("a", import(CSV).stdout);
    sandbox.write("b", import(CSV.replace("03-14", "03-15")).stdout);
    assert_eq!(
        sandbox.poolsim("import a b").cells("submit_s|start_s"),
        ["0|5", "60|605", "86400|86405", "86460|87005"]
    );
}
