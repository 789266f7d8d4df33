//! What tasks cost each other: contention, and room that backfill keeps free.

use super::Chain;
use crate::diagnose::findings::backfill::ReservedRoom;
use crate::diagnose::findings::contention::Slowdown;
use crate::report::explain::phrases::{clock, length, percent, seconds};
use crate::report::figure::amount;
use crate::report::words::counted;
use crate::scenario::Unit;

pub(super) fn contention(slowdown: &Slowdown, peak: usize) -> Chain {
    Chain {
        headline: format!(
            "Tasks slowed each other down (`workloads.{}.contention`), which took {} of their running time",
            slowdown.workload,
            percent(slowdown.share_of_running)
        ),
        truth: Some(format!(
            "up to {} ran at once, and each then took {} times its work",
            counted(peak, "task"),
            amount(slowdown.factor_at_peak, Unit::Count)
        )),
        then: Some(format!(
            "they held their slots for {} more; however many nodes there are, they get no more done \
             than {} tasks would unhindered",
            seconds(slowdown.lost_seconds),
            amount(slowdown.throughput_limit, Unit::Count)
        )),
        ..Chain::default()
    }
}

pub(super) fn backfill(room: &ReservedRoom, tasks: usize) -> Chain {
    let outcome = match room.nodes_given {
        Some(nodes) => format!("it got {} at {}", counted(nodes, "node"), clock(room.end)),
        None => "it never started".to_owned(),
    };
    let [start, expected] = [room.start, room.expected].map(clock);
    Chain {
        headline: format!(
            "Backfill kept nodes free for {}, the longest for {}",
            counted(tasks, "task"),
            room.task
        ),
        truth: Some(format!(
            "from {start} later tasks fitted in pool `{}`, and it did not",
            room.pool
        )),
        seen: Some(format!("by the estimates of the running tasks, room for it by {expected}")),
        done: Some("only tasks that would not delay it were let past".to_owned()),
        then: Some(format!("room was kept for {}, and {outcome}", length(room.end - room.start))),
        ..Chain::default()
    }
}
