//! Attempts that used more memory than they had requested, on nodes with memory to spare.

use super::LostAttempts;
use crate::diagnose::finding::{Evidence, Finding};
use crate::diagnose::names::NamedTask;
use crate::diagnose::remedy::Remedy;
use crate::diagnose::run::stage_name;
use crate::diagnose::sums::grouped_by;
use crate::units::Bytes;

pub(crate) struct OverRequest {
    /// The key that set the limit.
    pub(crate) key: String,
    /// The first task of the stage that had the most kills.
    pub(crate) task: NamedTask,
    pub(crate) stage_kills: usize,
    pub(crate) requested: Bytes,
    /// Known only if it is replayed from a history.
    pub(crate) used: Option<Bytes>,
}

pub(super) fn finding(lost: &LostAttempts) -> Finding {
    let run = lost.run;
    let by_stage =
        grouped_by(lost.attempts(), |attempt| stage_name(run.scenario, run.record, attempt.task));
    let (_, alike) = &by_stage[0];
    let attempt = alike[0];
    let table = run.table_of(attempt.task);
    let (key, remedies) = if run.stage(attempt.task).rightsize.memory.is_some() {
        let roomier = Remedy::set(&table, "rightsize.headroom", "50%");
        ("rightsize.memory", vec![roomier, Remedy::set(&table, "rightsize.memory", "max")])
    } else {
        let doubled = Bytes(attempt.size.memory.0.saturating_mul(2));
        ("memory_enforced", vec![Remedy::set(&table, "memory", doubled)])
    };
    let evidence = OverRequest {
        key: format!("{table}.{key}"),
        task: run.task_name(attempt.task),
        stage_kills: alike.len(),
        requested: attempt.size.memory,
        used: run.row(attempt.task).and_then(|row| row.memory_used),
    };
    Finding {
        task: Some(attempt.task),
        prospects: lost.to_prevent(remedies),
        ..lost.finding(Evidence::OverRequest(evidence))
    }
}
