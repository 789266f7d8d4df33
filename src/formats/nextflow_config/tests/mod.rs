mod bad_input;
mod groovy;
mod precedence;
mod reading;
mod strategies;
mod writing;

use super::directives::AcceleratorRequest;
use super::pod::GroovyLiteral;
use super::retries::{RetryBudget, RetryPolicy};
use super::unread::UnreadReason;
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

impl ProcessDirectives {
    /// `ErrorStrategy::safe`, with the `maxRetries` and the `resourceLimits` that it relies on.
    fn safe(
        retries: u32,
        error_retries: u32,
        memory_cap: Option<Bytes>,
        then: FinalAction,
    ) -> Self {
        Self {
            error_strategy: Some(ErrorStrategy::safe(retries, error_retries, memory_cap, then)),
            max_retries: Some(retries),
            resource_limits: memory_cap
                .map(|cap| ResourceLimits { memory: Some(cap), ..ResourceLimits::default() }),
            ..Self::default()
        }
    }
}

impl ErrorStrategy {
    /// Retries a lost node, and a kill below `memory_cap`, through attempt `retries`; any other
    /// failure through attempt `error_retries`. `ProcessDirectives::safe` adds what it relies on.
    fn safe(
        retries: u32,
        error_retries: u32,
        memory_cap: Option<Bytes>,
        then: FinalAction,
    ) -> Self {
        let retries = retries.min(RetryRule::MOST_RETRIES);
        let generous = RetryRule::Through { attempt: retries, then };
        let error = RetryRule::Through { attempt: error_retries.min(retries), then };
        let kill_at_cap = memory_cap.filter(|_| error != generous).map(|cap| (cap, error));
        Self { error, kill_at_cap, ..Self::uniform(generous) }
    }
}
