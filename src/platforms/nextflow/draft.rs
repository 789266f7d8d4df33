//! What Nextflow adds to a draft: the rules of its executor, and its configuration.

use indexmap::IndexMap;

use super::{nodes, settings};
use crate::error::Result;
use crate::formats::history::Format;
use crate::formats::{Outcome, Row};
use crate::inputs::{Inputs, Recorded};
use crate::note::{Code, Note};
use crate::platforms::outline::Outline;
use crate::platforms::site::Site;
use crate::platforms::{Client, LostNode, Platform, System};
use crate::scenario::{Edit, Resolved, Tree};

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
    if platform == Some(Platform::AzureBatch) {
        table.assume(
            "slots_cover_memory",
            true,
            "on Azure Batch, Nextflow takes slots for memory too",
        );
    }
    match most_retries(history.import.history.rows.iter(), |_| true) {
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

/// What follows from the configuration among `inputs`, and from Azure Batch's slots. `load` gives
/// the draft so far. If files describe its pools, `described` has the types that they name.
pub(crate) fn complete(
    outline: &mut Outline,
    inputs: &Inputs,
    platform: Platform,
    described: Option<&[(String, String)]>,
    load: &dyn Fn() -> Result<Resolved>,
) -> Result<Vec<Edit>> {
    let has_trace = inputs.history.iter().any(|it| it.import.formats.contains(&Format::Nextflow));
    if !has_trace && inputs.nextflow.is_some() {
        let details = "Nextflow's configuration is used only beside a trace: add one from `nextflow run -with-trace`";
        outline.warn(Note::new(Code::ConfigUnread, details));
    }
    if !has_trace || (inputs.nextflow.is_none() && platform != Platform::AzureBatch) {
        return Ok(Vec::new());
    }
    let drafted = load()?;
    let mut edits = Vec::new();
    if let Some(config) = &inputs.nextflow {
        let notes;
        let system = System { platform, client: Some(Client::Nextflow) };
        (edits, notes) = settings::edits(config, &drafted, system)?;
        outline.notes.extend(notes);
    }
    match described {
        Some(types) => outline.notes.extend(nodes::refused_pools(&drafted, types)),
        None => edits.extend(nodes::edits(&drafted.partly_edited(&edits)?, platform)?),
    }
    Ok(edits)
}

/// A trace has no id for a task across its attempts, so this looks at the processes that ran once
/// for a tag.
pub(super) fn most_retries<'a>(
    rows: impl Iterator<Item = &'a Row>,
    counts: fn(&Row) -> bool,
) -> u32 {
    let mut successes_and_others = IndexMap::<_, (u32, u32)>::new();
    let is_counted = |row: &&Row| row.outcome == Outcome::Succeeded || counts(row);
    for row in rows.filter(|row| row.sample.is_some()).filter(is_counted) {
        let counts =
            successes_and_others.entry((&row.workflow, &row.stage, &row.sample)).or_default();
        *if row.outcome == Outcome::Succeeded { &mut counts.0 } else { &mut counts.1 } += 1;
    }
    let retries = successes_and_others.into_values().filter(|(successes, _)| *successes == 1);
    retries.map(|(_, others)| others).max().unwrap_or(0)
}
