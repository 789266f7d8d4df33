//! Results that Azure documents, or that real pools were seen to give.

use super::{evaluate, real, samples, value_of};

/// The result string, up to the user's variables.
fn head(dedicated: u32, spot: u32, option: &str) -> String {
    format!(
        "$TargetDedicatedNodes={dedicated};$TargetLowPriorityNodes={spot};$NodeDeallocationOption={option}"
    )
}

#[test]
#[ignore = "needs the shared data"]
fn working_hours_give_the_documented_string() {
    for now in ["2016-10-13T19:18:47.805Z", "2016-10-14T18:36:43.282Z"] {
        let output = evaluate(real("03-docs-working-hours.formula"), &format!("--at {now}")).ok();
        let variables = format!("$curTime={now};$isWeekday=1;$isWorkingWeekdayHour=0;$workHours=0");
        assert_eq!(output.stdout, format!("{};{variables}\n", head(10, 0, "requeue")));
    }
}

#[test]
fn a_constant_gives_both_targets_and_the_default_option() {
    assert_eq!(
        evaluate("$TargetDedicatedNodes=3", "").ok().stdout.trim_end(),
        head(3, 0, "requeue")
    );
}

#[test]
fn an_undefined_name_fails_and_leaves_the_pool_alone() {
    for text in ["$something_useless", "$TargetDedicatedNodes = 9; $something_useless"] {
        let output = evaluate(text, "--var TargetDedicatedNodes=2");
        assert_eq!(output.stdout.trim_end(), head(2, 0, "requeue"));
        output.refused(&[
            "AutoScalingFormulaEvaluationError",
            "$something_useless",
            "f.formula:1:",
        ]);
    }
}

#[test]
#[ignore = "needs the shared data"]
fn an_idle_pool_with_one_sample_missing_gives_the_observed_string() {
    let oracles = real("ORACLES.md");
    let formula = oracles.split("```").nth(1).unwrap();
    let output = evaluate(
        formula,
        &format!("--var TargetDedicatedNodes=1 {}", samples("ActiveTasks", 0, 29)),
    )
    .ok();
    let variables = "$samples=96.6667;$targetVMs=0.5;$tasks=0;cappedPoolSize=3";
    assert_eq!(output.stdout, format!("{};{variables}\n", head(1, 0, "taskcompletion")));
}

#[test]
#[ignore = "needs the shared data"]
fn an_idle_pool_with_a_full_window_gives_the_observed_string() {
    let formula = real("01-docs-pending-tasks.formula").replace("= 25", "= 2");
    let output = evaluate(
        formula.split_once("$NodeDeallocationOption").unwrap().0,
        &samples("PendingTasks", 0, 6),
    )
    .ok();
    let variables =
        "maxNumberofVMs=2;pendingTaskSamplePercent=100;pendingTaskSamples=0;startingNumberOfVMs=1";
    assert_eq!(output.stdout, format!("{};{variables}\n", head(0, 0, "requeue")));
}

#[test]
fn a_new_pool_lacks_seventy_percent_of_its_samples() {
    let start =
        "sli = TimeInterval_Minute * 10;\n\n\n\n\n\n\nlast = val($PendingTasks.GetSample(1), 0);\n";
    let call = "avg($PendingTasks.GetSample(sli))";
    let output = evaluate(format!("{start}samplevecavg = {call}"), "");
    assert!(output.stdout.starts_with(&head(0, 0, "requeue")));
    let detail =
        "Line 9, Col 43: Insufficient data from data set: $PendingTasks wanted 70%, received 0%";
    output.refused(&["InsufficientSampleData", detail]);
    evaluate(format!("{start}mean = $PendingTasks.GetSamplePercent(sli) < 70 ? last : {call}"), "")
        .ok();
}

#[test]
#[ignore = "needs the shared data"]
fn do_azure_parallel_gives_the_observed_string() {
    let flags = format!("--var TargetDedicatedNodes=1 {}", samples("ActiveTasks", 0, 30));
    let variables = "$maxTasksPerNode=4;$round=3;$samples=100;$targetVMs=1;$tasks=0";
    let output = evaluate(real("07-doazureparallel-queue.formula"), &flags).ok();
    assert_eq!(output.stdout, format!("{};{variables}\n", head(2, 5, "taskcompletion")));
}

#[test]
fn targets_are_truncated() {
    let output =
        evaluate("$TargetDedicatedNodes = 1 / 2; $TargetLowPriorityNodes = 4 / 2 + 0.9", "").ok();
    assert_eq!(output.stdout.trim_end(), head(0, 2, "requeue"));
}

#[test]
fn lists_are_flattened() {
    assert_eq!(value_of("avg($ActiveTasks.GetSample(3))", "--samples ActiveTasks=1,2,3"), "2");
    assert_eq!(
        value_of("avg($ActiveTasks.GetSample(3), 7)", "--samples ActiveTasks=1,2,3"),
        "3.25"
    );
}

#[test]
fn windows_hold_two_samples_a_minute() {
    let length =
        |percent| format!("len($CPUPercent.GetSample(TimeInterval_Minute * 10, {percent}))");
    let percent = "$CPUPercent.GetSamplePercent(TimeInterval_Minute * 10)";
    assert_eq!(value_of(&length(100), "--var CPUPercent=1"), "20");
    assert_eq!(value_of(&length(80), &samples("CPUPercent", 1, 18)), "18");
    evaluate(length(95), &samples("CPUPercent", 1, 18)).refused(&["wanted 95%, received 90%"]);
    assert_eq!(value_of(percent, &samples("CPUPercent", 1, 18)), "90");
    assert_eq!(value_of(percent, &samples("CPUPercent", 1, 15)), "75");
    let between = "$RunningTasks.GetSample(1 * TimeInterval_Minute, 6 * TimeInterval_Minute)";
    assert_eq!(value_of(between, "--var RunningTasks=1"), "[1,1,1,1,1,1,1,1,1,1]");
}

#[test]
fn monday_is_weekday_one() {
    for (day, nodes) in [("2025-01-05", 1), ("2025-01-06", 5), ("2025-01-07", 1)] {
        let output = evaluate(
            "$TargetDedicatedNodes = (time().weekday == 1 ? 5:1);",
            &format!("--at {day}"),
        )
        .ok();
        assert_eq!(output.stdout.trim_end(), head(nodes, 0, "requeue"));
    }
}
