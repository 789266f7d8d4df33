//! Operators, functions and methods, on cases worked out on paper.

use super::{evaluate, value_of};

#[track_caller]
fn assert_values(flags: &str, cases: &[(&str, &str)]) {
    for (expression, value) in cases {
        assert_eq!(value_of(expression, flags), *value, "{expression}");
    }
}

#[test]
fn operators_bind_as_in_c() {
    let cases = [
        ("2 + 3 * 4", "14"),
        ("10 - 4 - 3", "3"),
        ("24 / 4 / 2", "3"),
        ("-2 * -(1 + 2)", "6"),
        ("1 || 0 && 0", "1"),
        ("0 == 1 < 0", "1"),
        ("!0 + !7", "1"),
        ("(2 <= 2) + (2 >= 3) + (2 != 3)", "2"),
        ("0 ? 1 : 0 ? 2 : 3", "3"),
        ("1 ? 0 ? 4 : 5 : 6", "5"),
        ("0 && nothing", "0"),
        (r#""a" < "b""#, "1"),
        ("1 /* one */ + // two\n 2", "3"),
    ];
    assert_values("", &cases);
}

#[test]
fn numbers_print_with_six_digits() {
    let cases = [
        ("2 / 3", "0.666667"),
        ("100000", "100000"),
        ("16777216", "1.67772e+07"),
        ("1e-5", "1e-05"),
        ("-0", "0"),
    ];
    assert_values("", &cases);
}

#[test]
fn functions_give_their_textbook_values() {
    let cases = [
        ("min(3, 1, 2) + max(3, 5, 4)", "6"),
        ("sum(1, 2, 3) * len(1, 2)", "12"),
        ("range(4, 9, 2)", "7"),
        ("norm(3, 4)", "5"),
        ("std(2, 4, 6)", "2"),
        ("lg(8) + log(100) + ln(1)", "5"),
        ("lg(2, 4)", "[1,2]"),
        ("ceil(1.1) * 100 + floor(1.9) * 10 + round(2.5)", "213"),
        ("percentile($ActiveTasks.GetSample(5), 40)", "20"),
        ("percentile($ActiveTasks.GetSample(5), 100)", "50"),
        ("val($ActiveTasks.GetSample(5), 1)", "15"),
        ("rand() >= 0 && rand() < 1 && rand() != rand()", "1"),
    ];
    assert_values("--samples ActiveTasks=50,15,35,20,40", &cases);
}

#[test]
fn samples_are_picked_by_count_interval_or_time() {
    let cases = [
        ("$ActiveTasks", "6"),
        ("$ActiveTasks.GetSample(2)", "[5,6]"),
        ("$ActiveTasks.GetSample(99)", "[1,2,3,4,5,6]"),
        ("$ActiveTasks.GetSample(TimeInterval_Minute)", "[5,6]"),
        ("$ActiveTasks.GetSample(TimeInterval_Minute, TimeInterval_Minute * 2, 100)", "[3,4]"),
        (r#"$ActiveTasks.GetSample(time("2025-01-06T11:58:30Z"))"#, "[4,5,6]"),
        ("$ActiveTasks.GetSamplePercent(TimeInterval_Minute * 2, TimeInterval_Minute * 4)", "50"),
        ("$ActiveTasks.GetSample(2) * 2 - $ActiveTasks.GetSample(2) / 2", "[7.5,9]"),
        ("$ActiveTasks.Count()", "6"),
        ("$ActiveTasks.HistoryBeginTime()", "2025-01-06T11:57:30.000Z"),
        ("$ActiveTasks.HistoryBeginTime().minute", "57"),
        ("$ActiveTasks.GetSamplePeriod()", "PT30S"),
    ];
    assert_values("--at 2025-01-06T12:00:00Z --samples ActiveTasks=1,2,3,4,5,6", &cases);
}

#[test]
fn times_follow_the_calendar_in_utc() {
    let cases = [
        ("time() + TimeInterval_Day", "2024-02-29T22:30:15.000Z"),
        ("-TimeInterval_Hour / 2 + time()", "2024-02-28T22:00:15.000Z"),
        (r#"time() - time("Tue, 27 Feb 2024 20:30:15 GMT")"#, "P1DT2H"),
        (r#"time("2024-03") - time("2024-02-01") == 29 * TimeInterval_Day"#, "1"),
        ("time().year * 10000 + time().month * 100 + time().day - 20000000", "240228"),
        ("time().hour * 10000 + time().minute * 100 + time().second", "223015"),
        (r#"time("2025-01-05").weekday"#, "7"),
        ("TimeInterval_100ns * 10 == TimeInterval_Microsecond", "1"),
        ("TimeInterval_Zero", "PT0S"),
    ];
    assert_values("--at 2024-02-28T23:30:15+01:00", &cases);
}

#[test]
fn a_target_reads_as_the_pool_has_it_until_it_is_assigned() {
    let text = "a = $TargetLowPriority; $TargetLowPriorityNodes = 2.5; b = $TargetLowPriority; $TargetLowPriority = 9";
    let output = evaluate(text, "--var TargetLowPriorityNodes=4 --var TargetDedicated=7").ok();
    let expected = "$TargetDedicatedNodes=7;$TargetLowPriorityNodes=2;$NodeDeallocationOption=requeue;a=4;b=2.5\n";
    assert_eq!(output.stdout, expected);
}

#[test]
fn stop_keeps_what_was_assigned_before_it() {
    let output =
        evaluate("$TargetDedicatedNodes = 2; 1 ? stop() : 0; $TargetDedicatedNodes = 5", "").ok();
    assert!(output.stdout.starts_with("$TargetDedicatedNodes=2;"));
}

#[test]
fn a_metric_that_was_not_given_is_named() {
    let output = evaluate("x = $RunningTasks + $ActiveTasks", "--var ActiveTasks=3").ok();
    assert!(
        output.stderr.contains("$RunningTasks was not given")
            && !output.stderr.contains("$ActiveTasks")
    );
}
