//! The warnings of `check`.

use super::{pool_under, real_formulas};

const KILLS: &str = "kills their tasks";
const NODE_PER_TASK: &str = "one node per task";
const PREEMPTED: &str = "preempted nodes still count";
const TRUNCATES: &str = "truncates to 0";
const NEW_POOL: &str = "on a new pool";
const UNDEFINED: &str = "Undefined variable";

/// Asserts that `check` gives just these warnings, in this order.
#[track_caller]
fn assert_warnings(formula: &str, flags: &str, expected: &[&str]) {
    let stderr = pool_under(formula, r#"duration = "10m""#)
        .poolsim(&format!("check s.toml {flags}"))
        .ok()
        .stderr;
    let warnings: Vec<&str> =
        stderr.lines().filter(|line| line.starts_with("warning: autoscalers.batch")).collect();
    let is_as_expected = warnings.len() == expected.len()
        && warnings.iter().zip(expected).all(|(line, words)| line.contains(words));
    assert!(is_as_expected, "expected {expected:?} of\n{formula}\n{stderr}");
}

#[test]
fn a_signal_without_running_tasks_is_a_trap_only_if_removal_kills_them() {
    let formula = "$TargetDedicatedNodes = min(20, ceil($ActiveTasks / 4));";
    assert_warnings(formula, "", &[KILLS]);
    assert_warnings(
        &format!("{formula} $NodeDeallocationOption = terminate"),
        "",
        &["`terminate` kills"],
    );
    assert_warnings(&format!("{formula} $NodeDeallocationOption = taskcompletion"), "", &[]);
    assert_warnings(&formula.replace("$ActiveTasks", "($ActiveTasks + $RunningTasks)"), "", &[]);
}

#[test]
fn a_node_per_task_is_a_trap_only_if_a_node_holds_several() {
    let formula = "$TargetDedicatedNodes = min(20, $PendingTasks + 1)";
    assert_warnings(formula, "", &[NODE_PER_TASK]);
    assert_warnings(formula, "--set workloads.work.slots=4", &[]);
    assert_warnings("$TargetDedicatedNodes = 3 + ceil($PendingTasks / $TaskSlotsPerNode)", "", &[]);
    assert_warnings("$TargetDedicatedNodes = $PendingTasks > 10 ? 50 : 2", "", &[]);
}

#[test]
fn preempted_nodes_are_a_trap_unless_the_formula_makes_up_for_them() {
    let formula = "$TargetLowPriorityNodes = min(20, ceil($PendingTasks / 4))";
    assert_warnings(formula, "", &[PREEMPTED]);
    assert_warnings(formula, "--set pools.spot.preemption.then=replace", &[]);
    assert_warnings(&format!("{formula} + max(0, $PreemptedNodeCount.GetSample(1))"), "", &[]);
}

#[test]
fn a_fraction_of_a_node_is_a_trap() {
    assert_warnings("$TargetDedicatedNodes = $PendingTasks / 4", "", &["the target is 0.25"]);
    assert_warnings("$TargetDedicatedNodes = ($PendingTasks + 3) / 4", "", &[]);
}

#[test]
fn an_unguarded_sample_is_a_trap() {
    let nodes = "ceil(avg($PendingTasks.GetSample(TimeInterval_Hour)) / 4)";
    assert_warnings(&format!("$TargetDedicatedNodes = {nodes}"), "", &[NEW_POOL]);
    let too_short = "time() - time(\"2025-01-06\") < TimeInterval_Minute * 10";
    assert_warnings(
        &format!("$TargetDedicatedNodes = {too_short} ? 1 : {nodes}"),
        "",
        &["received 16.6667%"],
    );
    let guard = "$PendingTasks.GetSamplePercent(TimeInterval_Hour) < 70";
    assert_warnings(&format!("$TargetDedicatedNodes = {guard} ? 1 : {nodes}"), "", &[]);
}

#[test]
fn formulas_that_cannot_work_are_named() {
    assert_warnings(
        "$TargetDedicatedNodes = ceil($PendingTask / 4)",
        "",
        &["did you mean `$PendingTasks`"],
    );
    assert_warnings(
        "$TargetDedicatedNodes = 1 + $DiskBytes",
        "",
        &["does not simulate $DiskBytes"],
    );
    assert_warnings("TargetDedicatedNodes = 3", "", &["sets no target"]);
    assert_warnings(
        "$TargetDedicatedNodes = $PendingTasks.GetSample(1)",
        "",
        &["found a doubleVec"],
    );
    assert_warnings(
        "$TargetLowPriorityNodes = 3",
        "--set autoscalers.batch.spot=default",
        &["never gets"],
    );
}

/// Each list is from reading the formula.
#[test]
#[ignore = "needs the shared data"]
fn real_formulas_get_the_warnings_that_they_deserve() {
    for (name, formula) in real_formulas() {
        let expected: &[&str] = match &name[..2] {
            "01" | "05" | "13" => &[NODE_PER_TASK],
            "02" | "09" => &[NEW_POOL],
            "04" => &[TRUNCATES, NEW_POOL],
            "06" | "11" => &[NODE_PER_TASK, PREEMPTED],
            "07" | "10" | "18" => &[PREEMPTED],
            "08" => &[UNDEFINED],
            "14" => &[NODE_PER_TASK, PREEMPTED, TRUNCATES],
            "15" => &[NEW_POOL],
            _ => &[],
        };
        assert_warnings(&formula, "", expected);
    }
}
