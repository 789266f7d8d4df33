//! Formulas that are wrong, too large, or saved in odd ways.

use super::{evaluate, value_of};

#[test]
fn text_that_does_not_parse_is_marked() {
    let cases: [(&str, &[&str]); 11] = [
        ("a = 1;\nb = 2 +;", &["expected a value", ":2:8", "b = 2 +;"]),
        ("a = 1\nb = 2", &["expected `;`", ":2:1"]),
        ("a = (1 + 2\n\n", &["expected `)`", ":1:11"]),
        ("a = 1 ? 2", &["expected `:`"]),
        ("a = 5 % 2", &["`%`", "+ - * and /"]),
        ("a = mx(1)", &["unknown function", "did you mean `max`"]),
        ("a = val(1)", &["wrong number of arguments", "give it 2"]),
        ("a = $ActiveTasks.GetSamples(1)", &["did you mean `GetSample`"]),
        ("$ActiveTasks = 1", &["read-only"]),
        ("a = time(\"2025);", &["never ends", ":1:10"]),
        ("a = 1 /* b", &["never ends"]),
    ];
    for (text, words) in cases {
        let output = evaluate(text, "");
        assert_eq!(output.stdout, "");
        output.refused(words);
    }
}

#[test]
fn values_of_the_wrong_type_fail_the_evaluation() {
    let cases = [
        ("$TargetDedicatedNodes = $ActiveTasks.GetSample(1)", "found a doubleVec"),
        ("$TargetDedicatedNodes = min(5, 0 / 0)", "dividing by 0"),
        ("$NodeDeallocationOption = 1", "Expected requeue"),
        ("$NodeDeallocationOption = taskCompletion", "did you mean `taskcompletion`"),
        ("a = time() - TimeInterval_Hour", "timestamp - timeinterval"),
        ("a = 2 * lg(2, 4)", "double * doubleVec"),
        ("a = lg(2, 4) + lg(2, 4, 8)", "differ in length"),
        ("a = val(lg(2, 4), 2)", "no element 2"),
        ("a = avg($ActiveTasks.GetSample(TimeInterval_Hour, 0))", "empty"),
        ("a = time(\"soon\")", "not a time"),
        ("a = time() + TimeInterval_Year * 20000", "out of range"),
        ("a = TimeInterval_Year * 1e300", "out of range"),
    ];
    for (text, cause) in cases {
        evaluate(text, "").refused(&["AutoScalingFormulaEvaluationError", "Line 1, Col", cause]);
    }
}

#[test]
fn azures_limits_hold_to_the_byte_and_the_statement() {
    evaluate(format!("a=1//{}", "x".repeat(8187)), "").ok();
    evaluate(format!("a=1//{}", "x".repeat(8188)), "").refused(&["8 KB"]);
    evaluate("a=1;\n".repeat(100), "").ok();
    evaluate("a=1;\n".repeat(101), "").refused(&["100 statements", ":101:1"]);
}

#[test]
fn deep_nesting_is_refused_and_long_chains_run() {
    for opening in ["(", "-", "!", "lg(", "1?"] {
        evaluate(opening.repeat(2_500), "").refused(&["64 levels"]);
    }
    assert_eq!(value_of(&format!("{}7{}", "max(".repeat(64), ")".repeat(64)), ""), "7");
    assert_eq!(value_of(&format!("{}1", "1+".repeat(3_999)), ""), "4000");
    assert_eq!(value_of(&format!("{}5", "0?1:".repeat(2_000)), ""), "5");
}

#[test]
fn a_vector_cannot_double_without_end() {
    evaluate(format!("v = lg(1, 2);{}", "v = lg(v, v);".repeat(90)), "")
        .refused(&["limit of 1000000 elements"]);
}

#[test]
fn windows_editors_change_nothing() {
    let text = "// café\na = 2; // two\n$TargetDedicatedNodes = a\n";
    let clean = evaluate(text, "").ok().stdout;
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(evaluate(&windows, "").ok().stdout, clean);
    assert_eq!(
        evaluate(windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(), "")
            .ok()
            .stdout,
        clean
    );
    evaluate(format!("\u{feff}a=1{}", "\r\n".repeat(8_189)), "").ok();
    evaluate("\u{feff}a = 1;\r\nb = c", "").refused(&["Line 2, Col 5"]);
}

#[test]
fn wrong_flags_are_named() {
    evaluate("", "--at noon").refused(&["--at", "not a time"]);
    evaluate("", "--samples ActivTasks=1").refused(&["did you mean `ActiveTasks`"]);
    evaluate("", "--samples ActiveTasks=1,x").refused(&["--samples ActiveTasks=1,x", "number"]);
    evaluate("", "--samples =1").refused(&["no `$`"]);
    evaluate("", "--var TargetDedicatedNodes=1.5").refused(&["whole number"]);
    evaluate("", "--var ActiveTasks=1 --samples ActiveTasks=2").refused(&["twice"]);
}

#[test]
fn an_empty_file_gets_a_warning() {
    assert!(evaluate(" \n", "").ok().stderr.contains("is empty"));
}
