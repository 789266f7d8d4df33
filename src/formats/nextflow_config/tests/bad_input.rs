use super::*;

fn refusal(text: &str) -> String {
    NextflowConfig::parse("f.config", text).unwrap_err().to_string()
}

#[test]
fn an_error_has_its_line_and_a_remedy_and_no_value() {
    for (text, expected) in [
        (
            "a = 1\nprocess {\n cpus = 2\n",
            "a `{` is never closed\n  --> f.config:2\nhelp: add its `}`",
        ),
        ("a = 1\n}", "`}` closes nothing\n  --> f.config:2\nhelp: remove it"),
        (
            "a = [1,\n2)",
            "`)` does not close the `[` of line 1\n  --> f.config:2\nhelp: add the `]`",
        ),
        ("\n/* note", "a comment is never closed\n  --> f.config:2\nhelp: end it with `*/`"),
        (
            "aws.secretKey = 'SECRET\naws.region = 'x'\n",
            "a string is never closed\n  --> f.config:1\nhelp: add its closing quote",
        ),
        (
            "process {\n withName: A { memory = 'SECRET' } }",
            "`process.withName:A.memory` is not a size, from 1 B to 1 PB\n  --> f.config:2\n\
             help: write it like 8.GB or '8 GB'",
        ),
    ] {
        assert_eq!(refusal(text), expected);
    }
}

#[test]
fn refuses_values_that_nextflow_could_not_use() {
    for setting in [
        "process.cpus = -2",
        "process.cpus = 'many'",
        "process.memory = 9999.PB",
        "process.errorStrategy = 'retri'",
        "process.resourceLimits = [cpus: 'all']",
        "process.pod = 'a=b'",
        "executor.queueSize = 1.5",
        "google.batch.spot = 3",
        "azure.batch.pools.a.scaleInterval = '5 moons'",
    ] {
        let name = setting.split(' ').next().unwrap();
        assert!(refusal(setting).starts_with(&format!("`{name}` is not ")), "{setting}");
    }
}

#[test]
fn refuses_deep_brackets() {
    for opening in ["(", "[", "a {", "\"${"] {
        assert!(
            refusal(&opening.repeat(100_000)).contains("nested more than 64 deep"),
            "{opening}"
        );
    }
}

#[test]
fn long_chains_do_not_overflow_the_stack() {
    let cpus = |value: String| parse(&format!("process.cpus = {value}")).process.cpus;
    assert_eq!(cpus("1 + ".repeat(49_999) + "1"), Some(CpuRequest::Fixed(50_000)));
    for link in ["!", "- ", "true ? 1 : ", "null ?: ", "a.", "2 ** -"] {
        assert_eq!(cpus(link.repeat(50_000) + "1"), None, "{link}");
    }
    assert_eq!(cpus(format!("{{ {} 1 }}", "if (true) ".repeat(50_000))), None);
    let branches = "if (false) 1 else ".repeat(1_000);
    assert_eq!(cpus(format!("{{ {branches} 2 }}")), Some(CpuRequest::Fixed(2)));
    // As deep as each level allows, in every level.
    let deepest = (0..62)
        .fold("1".to_owned(), |inner, level| format!("{}\"${{{inner}}}\"", "!".repeat(level)));
    assert_eq!(cpus(deepest), None);
}

#[test]
fn a_value_that_doubles_is_given_up_on() {
    for (first, double) in [("'x'", "a + a"), ("[1]", "a + a"), ("1", "[a, a]"), ("1", "[a]")] {
        let doubling = format!("a = {double}\n").repeat(200);
        let config = parse(&format!("def a = {first}\n{doubling}process.queue = a"));
        assert_eq!(unread(&config), [(202, "process.queue", UnreadReason::Code)], "{double}");
    }
}

#[test]
fn refuses_a_file_that_takes_too_many_steps() {
    let text = format!("def a = '{}'\n{}", "x".repeat(70_000), "b = a\n".repeat(10_000));
    assert!(refusal(&text).contains("too many steps"));
}
