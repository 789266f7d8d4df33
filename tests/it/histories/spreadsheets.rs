//! What spreadsheets do to a table.

use super::*;

#[test]
fn totals_and_averages_are_no_tasks() {
    let output =
        import("task,stage,run_s\nsum,x,1\nx Total,,1\nmax,y,3\nTotal,,4\n\nMean,,2\nmax,,3\n");
    assert_eq!(output.cells("task"), ["sum", "max"]);
    output.tells_of(&["left out 4: a row of totals"]);
    assert_eq!(import("task,run_s\na,1\nmean,2\n").cells("task"), ["a", "mean"]);
    assert_eq!(import("run_s,task\n1,a\n3,b\n4,Total\n2,Average\n").cells("task"), ["a", "b"]);
    import("task,run_s,remark\na,1,ok\nTotal,1,ok\n").tells_of(&["1 row has the name of a total"]);
}

#[test]
fn a_heading_may_be_wrapped() {
    let header = "\"Task\r\nname\";\"Run time\n(h)\"\r\n";
    assert_eq!(import(format!("{header}a;2\r\n")).cells("task|run_s"), ["a|7200"]);
    import(format!("{header}a;soon\r\n")).refused(&["history:4"]);
}

#[test]
fn day_numbers_are_never_taken_for_seconds() {
    import("submit,run_s\n45365,5\n45365.5,5\n").refused(&[
        "history:2",
        "spreadsheet's number",
        "_days",
    ]);
    assert_eq!(
        import("submit_days,run_s\n45365,5\n45365.5,5\n").cells("submit_s|date"),
        ["0|2024-03-14T00:00:00Z", "43200|2024-03-14T12:00:00Z"]
    );
}
