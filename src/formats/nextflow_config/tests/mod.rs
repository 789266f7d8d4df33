mod bad_input;
mod groovy;
mod precedence;
mod reading;
mod strategies;
mod writing;

use super::*;
use crate::units::Bytes;

fn parse(text: &str) -> NextflowConfig {
    NextflowConfig::parse("nextflow.config", text).unwrap()
}

/// The plain directives, of a file in which all is read.
fn process(directives: &str) -> ProcessDirectives {
    let config = parse(&format!("process {{\n{directives}\n}}"));
    assert_eq!(config.unread, []);
    config.process
}

fn unread(config: &NextflowConfig) -> Vec<(usize, &str, UnreadReason)> {
    config.unread.iter().map(|each| (each.line, &*each.setting, each.reason.clone())).collect()
}

fn gib(count: u64) -> Bytes {
    Bytes(count << 30)
}

fn fixed(text: &str) -> Option<ByAttempt<String>> {
    Some(ByAttempt::Fixed(text.to_owned()))
}

/// Names that mean something to Groovy or to a regular expression.
const AWKWARD_NAMES: [&str; 14] = [
    "MAIN:ALIGN",
    "it's",
    "say \"hi\"",
    "$HOME",
    "${1 + 1}",
    "back\\slash\\",
    "\\u0027",
    "two\nlines\r\t",
    "A.B|C*(D)[E]{2}^+?",
    "!NOT",
    " padded ",
    "é😀\u{2028}\u{1b}",
    "*/ // '''",
    "<a-b>&&#~",
];
