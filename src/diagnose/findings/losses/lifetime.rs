//! Attempts whose node reached its `max_lifetime`.

use super::LostAttempts;
use super::preemption::{WorkSaved, checkpoint};
use crate::diagnose::finding::{Evidence, Finding};
use crate::diagnose::names::NamedTask;
use crate::diagnose::remedy::Remedy;
use crate::diagnose::run::node_at_fault;
use crate::diagnose::sums::grouped_by;
use crate::scenario::spec::Pool;
use crate::sim::record::{AttemptOutcome, AttemptRecord, NodeState};
use crate::units::Span;

pub(crate) struct ExpiredNodes {
    pub(crate) pool: String,
    pub(crate) lifetime: Span,
    pub(crate) notice: Span,
    /// The task that lost the most attempts, and how many.
    pub(crate) task: NamedTask,
    pub(crate) repeats: usize,
    /// It saves no work, and a node's whole life was too short for it.
    pub(crate) is_hopeless: bool,
    /// The node on which it succeeded in the end, and how long that took.
    pub(crate) success: Option<(String, Span)>,
    pub(crate) saved: WorkSaved,
}

pub(super) fn finding(lost: &LostAttempts, pool: &Pool) -> Finding {
    let run = lost.run;
    let lifetime = pool.preemption.max_lifetime.unwrap_or_default();
    let by_task = grouped_by(lost.attempts(), |attempt| attempt.task);
    let (task, repeats) = &by_task[0];
    let stage = run.stage(*task);
    let had_whole_life = |attempt: &&AttemptRecord| {
        let stays = &run.nodes[&node_at_fault(attempt)].stays;
        stays
            .iter()
            .any(|stay| stay.entry.state == NodeState::Ready && stay.entry.at == attempt.placed)
    };
    let last = run.attempts_of(*task).last().map(|index| &run.record.attempts[index]);
    let success = last.filter(|attempt| attempt.outcome == AttemptOutcome::Succeeded);
    let evidence = ExpiredNodes {
        pool: pool.name.clone(),
        lifetime,
        notice: pool.preemption.notice,
        task: run.task_name(*task),
        repeats: repeats.len(),
        is_hopeless: stage.checkpoint.is_none() && repeats.iter().any(had_whole_life),
        success: success.map(|attempt| (run.node_name(attempt.node), attempt.end - attempt.start)),
        saved: WorkSaved::by(run, *task),
    };
    let fallback = stage.failure.fallback.iter().map(|fallback| {
        let names: Vec<&str> =
            fallback.pools.iter().map(|pool| run.scenario.pools[*pool].name.as_str()).collect();
        Remedy::set(&run.table_of(*task), "pools", names.join(","))
    });
    let remedies = checkpoint(run, *task, lifetime.scaled(0.5)).into_iter().chain(fallback);
    Finding {
        task: Some(*task),
        prospects: lost.to_waste_less(remedies),
        ..lost.finding(Evidence::ExpiredNodes(evidence))
    }
}
