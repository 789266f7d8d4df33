//! The words that schedulers use for how work ended.

use super::builder::{NEVER_RAN, NOT_ENDED};
use crate::error::{Error, Result, quoted};
use crate::formats::Outcome;

/// How a record ended, or the reason for leaving it out.
pub(super) type Ending = Result<Outcome, &'static str>;

const WORDS: [(Ending, &[&str]); 6] = [
    (
        Ok(Outcome::Succeeded),
        &[
            "succeeded",
            "completed",
            "success",
            "cached",
            "successful",
            "complete",
            "done",
            "ok",
            "finished",
            "passed",
            "pass",
            "neutral",
            "resizing",
            "cd",
        ],
    ),
    (
        Ok(Outcome::Failed),
        &[
            "failed",
            "failure",
            "fail",
            "error",
            "errored",
            "timeout",
            "timedout",
            "outofmemory",
            "outofme",
            "oom",
            "oomkilled",
            "nodefail",
            "bootfail",
            "deadline",
            "specialexit",
            "startupfailure",
            "actionrequired",
            "f",
            "to",
            "nf",
            "bf",
            "dl",
        ],
    ),
    (
        Ok(Outcome::Cancelled),
        &["cancelled", "canceled", "aborted", "killed", "terminated", "requeued", "revoked", "stale", "ca", "rq"],
    ),
    (Ok(Outcome::Preempted), &["preempted", "evicted", "interrupted", "pr"]),
    (
        Err(NOT_ENDED),
        &[
            "running",
            "pending",
            "submitted",
            "new",
            "queued",
            "inprogress",
            "waiting",
            "active",
            "suspended",
            "completing",
            "configuring",
            "requeuehold",
            "r",
            "pd",
            "s",
            "cg",
        ],
    ),
    (Err(NEVER_RAN), &["skipped"]),
];

/// Reads a status in any letter case: `COMPLETED`, `timed_out`, `CANCELLED by 1234`.
pub(super) fn parse(status: &str) -> Result<Ending> {
    let word = status.split_once(" by ").or_else(|| status.split_once(" BY ")).map_or(status, |(word, _)| word);
    let letters = || word.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase());
    let found = WORDS.iter().find(|(_, words)| words.iter().any(|word| word.chars().eq(letters())));
    found.map(|(ending, _)| *ending).ok_or_else(|| {
        Error::new(format!("{} is not an outcome that poolsim knows", quoted(status)))
            .help("write succeeded, failed, cancelled or preempted")
    })
}

/// For an exit code, or Slurm's `code:signal`.
pub(super) fn of_exit_code(code: &str) -> Outcome {
    if code.bytes().all(|b| matches!(b, b'0' | b':' | b'.')) { Outcome::Succeeded } else { Outcome::Failed }
}

impl Outcome {
    pub(crate) const ALL: [Self; 4] = [Self::Succeeded, Self::Failed, Self::Cancelled, Self::Preempted];

    pub(crate) fn name(self) -> &'static str {
        ["succeeded", "failed", "cancelled", "preempted"][self as usize]
    }
}
