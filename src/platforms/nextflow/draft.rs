//! What Nextflow does with a lost attempt, which depends on its executor.

use indexmap::IndexMap;

use crate::formats::history::Format;
use crate::formats::{Outcome, Row};
use crate::inputs::Recorded;
use crate::platforms::site::Site;
use crate::platforms::{LostNode, Platform};
use crate::scenario::Tree;

/// The losses that Azure Batch makes good by itself.
pub(super) const REQUEUED: [&str; 3] = ["preempted", "scale_down", "health_check"];

/// The platform is the one that `site` calls for, or else the trace's.
pub(crate) fn set_failure_policy(table: &mut Tree, history: &Recorded, site: &Site) {
    if !history.import.formats.contains(&Format::Nextflow) {
        return;
    }
    let platform = site.platform.or(history.import.executor.map(Platform::of_executor));
    let LostNode { is_free, why, .. } = platform.unwrap_or(Platform::Other).rules().lost_node;
    table.assume("failure.free", if is_free { REQUEUED.to_vec() } else { vec![] }, why);
    match most_retries(&history.import.history.rows, |_| true) {
        0..=2 if site.fallback.is_some() && !is_free => {
            table.assume("failure.retries", 3, "enough to fall back")
        }
        0 | 1 => {
            table.assume("failure.retries", 1, "errorStrategy 'retry', with the default maxRetries")
        }
        seen => table.assume("failure.retries", seen, "the most that a task of the trace took"),
    }
    table.assume("failure.then", "terminate", "as Nextflow does when a task's retries run out");
}

/// A trace has no id for a task across its attempts, so this looks at the processes that ran once
/// for a tag.
pub(super) fn most_retries(rows: &[Row], counts: fn(&Row) -> bool) -> u32 {
    let mut successes_and_others = IndexMap::<_, (u32, u32)>::new();
    let is_counted = |row: &&Row| row.outcome == Outcome::Succeeded || counts(row);
    for row in rows.iter().filter(|row| row.sample.is_some()).filter(is_counted) {
        let counts =
            successes_and_others.entry((&row.workflow, &row.stage, &row.sample)).or_default();
        *if row.outcome == Outcome::Succeeded { &mut counts.0 } else { &mut counts.1 } += 1;
    }
    let retries = successes_and_others.into_values().filter(|(successes, _)| *successes == 1);
    retries.map(|(_, others)| others).max().unwrap_or(0)
}
