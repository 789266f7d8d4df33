//! Where the idle time went.

use super::waiting::{pace, queue_order, supply};
use super::{Chain, portions};
use crate::diagnose::findings::idle::IdleCause;
use crate::diagnose::findings::idle::nodes::IdleNodes;
use crate::diagnose::findings::idle::runners::IdleRunners;
use crate::diagnose::findings::moments::Supply;
use crate::report::explain::phrases::{clock, percent, seconds, sighting};
use crate::report::words::counted;

pub(super) fn nodes(idle: &IdleNodes) -> Chain {
    let state = if idle.includes_thin { "empty or under half used" } else { "empty" };
    let headline = format!(
        "Nodes stood {state} for {} in all, {} of their billed time",
        seconds(idle.causes.total_seconds),
        percent(idle.share_of_billed)
    );
    Chain { headline, parts: portions(&idle.causes, clause), ..Chain::default() }
}

pub(super) fn runners(
    IdleRunners { table, causes, share_of_life, runaway }: &IdleRunners,
) -> Chain {
    let time = format!(
        "idle for {} in all, {} of their time",
        seconds(causes.total_seconds),
        percent(*share_of_life)
    );
    let parts = portions(causes, clause);
    let Some(runaway) = runaway else {
        return Chain {
            headline: format!("The runners of `{table}` were {time}"),
            parts,
            ..Chain::default()
        };
    };
    let done = "each pass scaled the last number, which had the reservations in it, \
                and then added them again";
    Chain {
        headline: format!(
            "`{table}` grew to {} for at most {} at once: its `reservation` compounds with its busy `metric`",
            counted(runaway.most_runners, "runner"),
            counted(runaway.most_jobs, "job")
        ),
        truth: Some(format!(
            "at {} {}",
            clock(runaway.at),
            supply(&Supply::Runners(runaway.fleet))
        )),
        seen: runaway.last_decision.as_ref().map(sighting),
        done: Some(done.to_owned()),
        then: Some(format!("runners were {time}")),
        parts,
    }
}

/// A clause that names the key.
pub(crate) fn clause(cause: &IdleCause) -> String {
    use IdleCause::*;
    match cause {
        FixedSize { pool, nodes } => {
            format!("pool `{pool}` has no autoscaler (`pools.{pool}.nodes` = {nodes})")
        }
        ForUnfitTask { pool } => {
            format!("nodes of pool `{pool}` were kept for a task that fits none of them")
        }
        ForWideTask { pool } => {
            format!("nodes of pool `{pool}` waited for the rest that a task spans")
        }
        QueueOrder(policy) => queue_order(*policy),
        NodeFloor { pool, scaler, key } => format!("`{scaler}.{key}` kept nodes in pool `{pool}`"),
        NodeDelay { pool, scaler, key } => {
            format!("`{scaler}.{key}` had not passed in pool `{pool}`")
        }
        AboutToGo { scaler } => format!("`{scaler}` was about to remove them"),
        NoConsolidation { pool, scaler } => {
            format!("`{scaler}.consolidation` = never kept nodes in pool `{pool}`")
        }
        DisruptionBudget { pool, scaler } => {
            format!("`{scaler}.budget` let no more nodes go at once in pool `{pool}`")
        }
        Formula { scaler, pace: keys } => {
            format!("`{scaler}.formula` asked for them at its last evaluation ({})", pace(*keys))
        }
        EmptyUnseen { scaler, pace: keys } => {
            format!("`{scaler}` had not yet seen that they were empty ({})", pace(*keys))
        }
        Pinned { pool } => format!("work that is not `evictable` kept nodes of pool `{pool}` up"),
        ConsolidatesOnlyEmpty { scaler } => {
            format!("`{scaler}.consolidation` leaves nodes alone that have work")
        }
        NoCheaperPlace { scaler } => {
            format!(
                "`{scaler}` had found no cheaper place for the work (`consolidate_after`, `spot_to_spot`)"
            )
        }
        StillNeeded { scaler } => {
            format!("pods fitted on no other node, or `{scaler}.unneeded_for` had not passed")
        }
        RunnerFloor { fleet, key } => format!("`{fleet}.{key}` kept them"),
        RunnerDelay { fleet, key } => format!("`{fleet}.{key}` had not passed"),
        Compounding => {
            "of the idle time: reservations were added on top of the busy metric".to_owned()
        }
        BusyMetric { fleet } => {
            format!(
                "the busy metric shrinks a step at a time, and only under `{fleet}.scale_down_threshold`"
            )
        }
        Reserved { fleet } => {
            format!("they were reserved, on top of `min` or of the metric (`{fleet}.reservation`)")
        }
        EndsUnseen { fleet, pace: keys } => {
            format!("`{fleet}` had not yet seen that jobs had ended ({})", pace(*keys))
        }
        NoQuietPoll { fleet } => {
            format!("a scale set drops idle runners only after a quiet poll (`{fleet}.interval`)")
        }
    }
}
