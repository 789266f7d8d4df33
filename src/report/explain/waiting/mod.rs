//! Where the waiting went.
//! Every cause gets its share, and one that is a fault of the set-up gets a chain too.

mod gave_up;
pub(super) mod pools;
pub(super) mod runners;

use std::collections::BTreeMap;

use super::Figures;
use super::finding::{Finding, clock, length, percent, seconds, share, sighting, were};
use super::reading::Reading;
use super::remedy::{Candidates, Remedy};
use crate::report::words::{capitalised, counted, grouped};
use crate::scenario::spec::Policy;
use crate::sim::holdups::{Holdup, PoolHoldup, Spent};
use crate::sim::record::Snapshot;
use crate::units::Span;

pub(super) use gave_up::has_given_up_on;

/// A cause with less of the waiting than this gets no chain, and no remedy.
const NOTABLE_SHARE: f64 = 0.1;
/// Short waits are told only if this share of the tasks was still queued at the end.
const NOTABLE_BACKLOG: f64 = 0.01;

/// A cause in words.
#[derive(Default)]
pub(super) struct Description {
    /// A clause that names the key.
    pub(super) clause: String,
    pub(super) remedies: Vec<Remedy>,
    /// If it deserves a finding of its own: its `kind`, and how it comes about.
    pub(super) fault: Option<(&'static str, String)>,
}

impl Description {
    pub(super) fn new(clause: String, remedies: impl IntoIterator<Item = Remedy>) -> Self {
        Self { clause, remedies: remedies.into_iter().collect(), fault: None }
    }

    pub(super) fn at_fault(mut self, kind: &'static str, mechanism: impl Into<String>) -> Self {
        self.fault = Some((kind, mechanism.into()));
        self
    }
}

/// All the waiting of a replication.
struct Waits<'a> {
    reading: &'a Reading<'a>,
    by_holdup: BTreeMap<Holdup, Spent>,
    total: f64,
    seconds_run: f64,
}

pub(super) fn findings(reading: &Reading, figures: &Figures) -> Vec<Finding> {
    let waits = Waits::new(reading);
    let left = reading.record.timeline.last().map_or(0, |last| last.queued);
    let wait_p95 = Span::from_secs_f64(figures.get("wait_p95_s"));
    let is_long = wait_p95 >= Span::MINUTE || waits.total > waits.seconds_run * NOTABLE_SHARE;
    if waits.total <= 0.0
        || !(is_long || share(left.into(), figures.get("tasks_submitted")) >= NOTABLE_BACKLOG)
    {
        return Vec::new();
    }
    let mut findings = gave_up::findings(&waits);
    let mut causes: Vec<_> = waits.by_holdup.iter().collect();
    causes.sort_by(|a, b| b.1.seconds.total_cmp(&a.1.seconds));
    let mut queue = waits.queue(wait_p95, left);
    let mut most_for_a_start: f64 = 0.0;
    for (holdup, spent) in causes {
        let description = tell(reading, *holdup);
        queue.add_part(&description.clause, spent.seconds, waits.total);
        match &description.fault {
            _ if !waits.is_notable(spent.seconds) => {}
            Some(_) => findings.push(waits.fault(*holdup, spent, description)),
            None => {
                let is_start =
                    matches!(holdup, Holdup::Pool(_, PoolHoldup::Booting) | Holdup::RunnerStart(_));
                most_for_a_start = most_for_a_start.max(if is_start { spent.seconds } else { 0.0 });
                queue.candidates.remedies.extend(description.remedies);
            }
        }
    }
    // A cause that has less of the waiting than plain starting up comes after the account that
    // shows both.
    for finding in findings.iter_mut().filter(|finding| finding.waited < most_for_a_start) {
        finding.harm = Finding::AFTER_QUEUEING;
    }
    findings.push(queue);
    findings
}

fn tell(reading: &Reading, holdup: Holdup) -> Description {
    let scenario = reading.scenario;
    match holdup {
        Holdup::MaxParallel(workload) => {
            let workload = &scenario.workloads[workload];
            let table = format!("workloads.{}", workload.name);
            let most = workload.max_parallel.unwrap_or_default();
            let clause = format!("`{table}.max_parallel` let only {most} through at a time");
            Description::new(clause, [Remedy::set(&table, "max_parallel", most.saturating_mul(2))])
        }
        Holdup::QueueOrder => queue_order(reading),
        Holdup::Pool(pool, holdup) => pools::tell(reading, pool, holdup),
        Holdup::RunnerStart(fleet) => runners::tell_start(reading, fleet),
        Holdup::Fleet(fleet, restraint) => runners::tell(reading, fleet, restraint),
    }
}

pub(super) fn queue_order(reading: &Reading) -> Description {
    let (clause, others): (_, &[&str]) = match reading.scenario.scheduler.policy {
        Policy::FirstFit => {
            ("there was room only on nodes that tasks kept off (`failure.avoid_node`)", &[])
        }
        Policy::Fifo => (
            "there was room, but no task may pass another (`scheduler.policy` = fifo)",
            &["backfill", "first_fit"],
        ),
        Policy::Backfill => (
            "room was kept free for an earlier task (`scheduler.policy` = backfill)",
            &["first_fit"],
        ),
    };
    // A scenario gives fifo by one key or the other, and allows only one of them.
    let by_either_key = |policy: &&str| {
        let plain = Remedy::set("scheduler", "policy", policy);
        [plain.clone(), plain.and("scheduler", "overtake", "default")]
    };
    Description::new(clause.to_owned(), others.iter().flat_map(by_either_key))
}

impl<'a> Waits<'a> {
    fn new(reading: &'a Reading<'a>) -> Self {
        let mut by_holdup = reading.record.holdups.waiting.clone();
        let mut seconds_run = 0.0;
        for attempt in &reading.record.attempts {
            seconds_run += (attempt.end - attempt.start).secs();
            if attempt.start > attempt.placed {
                let spent = by_holdup
                    .entry(Holdup::Pool(attempt.node.pool, PoolHoldup::Dispatch))
                    .or_default();
                spent.seconds += (attempt.start - attempt.placed).secs();
            }
        }
        let total = by_holdup.values().map(|spent| spent.seconds).sum();
        Self { reading, by_holdup, total, seconds_run }
    }

    fn is_notable(&self, seconds: f64) -> bool {
        share(seconds, self.total) >= NOTABLE_SHARE
    }

    /// A finding that lays this much of the waiting at one cause.
    fn finding(
        &self,
        kind: &'static str,
        count: usize,
        headline: String,
        waited: f64,
        remedies: Vec<Remedy>,
    ) -> Finding {
        let part = percent(waited, self.total);
        Finding {
            then: Some(format!(
                "this was {part} of all waiting: {}, summed over tasks",
                seconds(waited)
            )),
            waited,
            candidates: Candidates::to_lower("wait_mean_s", remedies),
            // A delay is as grave as lost work only where it takes most of the time.
            harm: share(waited, self.total + self.seconds_run).powi(2) / 2.0,
            ..Finding::new(kind, count, headline)
        }
    }

    fn fault(&self, holdup: Holdup, spent: &Spent, description: Description) -> Finding {
        let (kind, mechanism) = description.fault.unwrap_or_default();
        let headline = capitalised(&description.clause);
        let mut finding = self.finding(
            kind,
            spent.peak.ceil() as usize,
            headline,
            spent.seconds,
            description.remedies,
        );
        finding.done = Some(mechanism);
        if let Some(moment) = &spent.at_peak {
            let (table, state) = match holdup {
                Holdup::Pool(pool, _) => pools::state(self.reading, pool, moment),
                Holdup::Fleet(fleet, _) => runners::state(self.reading, fleet, moment),
                _ => return finding,
            };
            finding.truth =
                Some(format!("at {} {} queued, and {state}", clock(moment.at), queued(moment)));
            finding.seen =
                table.and_then(|table| self.reading.last_decision(&table, moment.at)).map(sighting);
        }
        finding
    }

    fn queue(&self, wait_p95: Span, left: u32) -> Finding {
        let peak = self.reading.record.timeline.iter().rev().max_by_key(|moment| moment.queued);
        let most = peak.map_or(0, |peak| peak.queued);
        let mut headline = format!("Work queued for {}, summed over tasks", seconds(self.total));
        if let Some(peak) = peak.filter(|_| most > 0) {
            headline +=
                &format!("; up to {} waited at once, at {}", counted(most, "task"), clock(peak.at));
        }
        let mut then = format!("the p95 wait was {}", length(wait_p95));
        if left > 0 {
            then += &format!(
                "; {} {} still queued at the end",
                grouped(left.into()),
                were(left as usize)
            );
        }
        Finding {
            then: Some(then),
            candidates: Candidates::to_lower("wait_mean_s", []),
            harm: Finding::QUEUEING,
            ..Finding::new("queue", most as usize, headline)
        }
    }
}

/// `3 tasks were`.
fn queued(moment: &Snapshot) -> String {
    format!("{} {}", counted(moment.queued, "task"), were(moment.queued as usize))
}
