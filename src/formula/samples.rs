//! The metrics that a formula can read, and the history of their samples.

use std::collections::VecDeque;
use std::ops::Range;

use jiff::Timestamp;

use super::syntax::look_up;
use super::value::{SECOND, Ticks, ticks};
use crate::units::Span;

/// The time between two samples.
pub(crate) const SAMPLE_PERIOD: Span = Span::from_secs(30);
pub(super) const PERIOD: Ticks = 30 * SECOND;
/// Samples kept of each metric: a week, the longest evaluation interval.
/// Assumed, as Azure gives no figure.
const HISTORY: i64 = 7 * 2_880;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AzureMetric {
    ActiveTasks,
    RunningTasks,
    PendingTasks,
    SucceededTasks,
    FailedTasks,
    CurrentDedicatedNodes,
    CurrentLowPriorityNodes,
    PreemptedNodeCount,
    UsableNodeCount,
    SampleNodeCount,
    TaskSlotsPerNode,
    CpuPercent,
    // The simulator has no figures for the rest.
    WallClockSeconds,
    MemoryBytes,
    DiskBytes,
    DiskReadBytes,
    DiskWriteBytes,
    DiskReadOps,
    DiskWriteOps,
    NetworkInBytes,
    NetworkOutBytes,
}

const COUNT: usize = AzureMetric::NetworkOutBytes as usize + 1;
const SIMULATED: usize = AzureMetric::CpuPercent as usize + 1;

pub(super) const METRICS: &[(&str, AzureMetric)] = &[
    ("$ActiveTasks", AzureMetric::ActiveTasks),
    ("$RunningTasks", AzureMetric::RunningTasks),
    ("$PendingTasks", AzureMetric::PendingTasks),
    ("$SucceededTasks", AzureMetric::SucceededTasks),
    ("$FailedTasks", AzureMetric::FailedTasks),
    ("$CurrentDedicatedNodes", AzureMetric::CurrentDedicatedNodes),
    ("$CurrentDedicated", AzureMetric::CurrentDedicatedNodes),
    ("$CurrentLowPriorityNodes", AzureMetric::CurrentLowPriorityNodes),
    ("$PreemptedNodeCount", AzureMetric::PreemptedNodeCount),
    ("$UsableNodeCount", AzureMetric::UsableNodeCount),
    ("$SampleNodeCount", AzureMetric::SampleNodeCount),
    ("$TaskSlotsPerNode", AzureMetric::TaskSlotsPerNode),
    ("$CPUPercent", AzureMetric::CpuPercent),
    ("$WallClockSeconds", AzureMetric::WallClockSeconds),
    ("$MemoryBytes", AzureMetric::MemoryBytes),
    ("$DiskBytes", AzureMetric::DiskBytes),
    ("$DiskReadBytes", AzureMetric::DiskReadBytes),
    ("$DiskWriteBytes", AzureMetric::DiskWriteBytes),
    ("$DiskReadOps", AzureMetric::DiskReadOps),
    ("$DiskWriteOps", AzureMetric::DiskWriteOps),
    ("$NetworkInBytes", AzureMetric::NetworkInBytes),
    ("$NetworkOutBytes", AzureMetric::NetworkOutBytes),
];

impl AzureMetric {
    /// `name` lacks the `$`.
    pub(crate) fn named(name: &str) -> Option<Self> {
        look_up(METRICS, &format!("${name}"))
    }

    /// Every name that `named` knows.
    pub(crate) fn names() -> impl Iterator<Item = &'static str> {
        METRICS.iter().map(|entry| &entry.0[1..])
    }

    /// With the `$`.
    pub(crate) fn name(self) -> &'static str {
        METRICS.iter().find(|entry| entry.1 == self).map_or("", |entry| entry.0)
    }

    pub(super) fn is_simulated(self) -> bool {
        (self as usize) < SIMULATED
    }
}

/// Every metric of a pool at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Reading {
    /// Queued, with their dependencies met.
    pub(crate) active_tasks: u32,
    pub(crate) running_tasks: u32,
    /// Since the start, as are the failed ones.
    pub(crate) succeeded_tasks: u64,
    pub(crate) failed_tasks: u64,
    pub(crate) dedicated_nodes: u32,
    /// Preempted ones included.
    pub(crate) spot_nodes: u32,
    pub(crate) preempted_nodes: u32,
    /// Those that can run tasks.
    pub(crate) usable_nodes: u32,
    pub(crate) slots_per_node: u32,
    /// The share of slots that are busy, from 0 to 1.
    pub(crate) busy_share: f64,
}

impl Reading {
    /// In the order of `Metric`.
    fn values(&self) -> [f64; SIMULATED] {
        let active = f64::from(self.active_tasks);
        let running = f64::from(self.running_tasks);
        [
            active,
            running,
            active + running,
            self.succeeded_tasks as f64,
            self.failed_tasks as f64,
            self.dedicated_nodes.into(),
            self.spot_nodes.into(),
            self.preempted_nodes.into(),
            self.usable_nodes.into(),
            self.usable_nodes.into(),
            self.slots_per_node.into(),
            self.busy_share,
        ]
    }
}

/// The last week of samples. Sample number `k` is taken `k` periods after number 0.
#[derive(Clone, Debug)]
pub(crate) struct MetricSamples {
    origin: Ticks,
    /// The number of the next sample.
    next: i64,
    /// By metric, each change of value with the number of its first sample:
    /// most metrics seldom change.
    changes: [VecDeque<(i64, f64)>; COUNT],
}

impl MetricSamples {
    /// An empty history, whose first sample will be taken at `first`.
    pub(crate) fn new(first: Timestamp) -> Self {
        Self { origin: ticks(first), next: 0, changes: Default::default() }
    }

    /// An empty history that `give` and `hold` fill, backwards from `last`.
    pub(crate) fn until(last: Timestamp) -> Self {
        Self { next: 1, ..Self::new(last) }
    }

    /// The history of a pool that has been like `reading` for `count` samples, the last of them at
    /// `last`.
    pub(super) fn steady(reading: &Reading, count: i64, last: Timestamp) -> Self {
        let mut samples = Self::until(last);
        if count > 0 {
            let values = reading.values().into_iter().chain([0.0; COUNT - SIMULATED]);
            samples
                .changes
                .iter_mut()
                .zip(values)
                .for_each(|(changes, value)| changes.push_back((1 - count, value)));
        }
        samples
    }

    /// Adds the next sample of every metric, one `SAMPLE_PERIOD` after the last.
    pub(crate) fn push(&mut self, reading: &Reading) {
        if self.next == 0 {
            self.changes[SIMULATED..].iter_mut().for_each(|changes| changes.push_back((0, 0.0)));
        }
        for (changes, value) in self.changes.iter_mut().zip(reading.values()) {
            if changes.back().is_none_or(|last| last.1 != value) {
                changes.push_back((self.next, value));
                while changes.get(1).is_some_and(|second| second.0 <= self.next - HISTORY) {
                    changes.pop_front();
                }
            }
        }
        self.next += 1;
    }

    /// Replaces the history of `metric` with `values`, oldest first.
    pub(crate) fn give(&mut self, metric: AzureMetric, values: &[f64]) {
        self.changes[metric as usize] =
            (self.next - values.len() as i64..).zip(values.iter().copied()).collect();
    }

    /// Replaces the history of `metric` with a full one that never changes.
    pub(crate) fn hold(&mut self, metric: AzureMetric, value: f64) {
        self.changes[metric as usize] = [(self.next - HISTORY, value)].into();
    }

    pub(super) fn newest(&self, metric: AzureMetric) -> Option<f64> {
        self.changes[metric as usize].back().map(|last| last.1)
    }

    /// The numbers of the samples that are kept.
    pub(super) fn held(&self, metric: AzureMetric) -> Range<i64> {
        let oldest = self.changes[metric as usize].front().map_or(self.next, |first| first.0);
        oldest.max(self.next - HISTORY)..self.next
    }

    /// The numbers of the samples taken after `start`, up to and at `end`.
    pub(super) fn between(&self, metric: AzureMetric, start: Ticks, end: Ticks) -> Range<i64> {
        let held = self.held(metric);
        let first_after = |time: Ticks| {
            (time.saturating_sub(self.origin).div_euclid(PERIOD) + 1).clamp(held.start, held.end)
        };
        first_after(start)..first_after(end)
    }

    pub(super) fn time_of(&self, number: i64) -> Ticks {
        self.origin + number * PERIOD
    }

    /// The values of samples that are kept, oldest first.
    pub(super) fn values(&self, metric: AzureMetric, numbers: Range<i64>) -> Vec<f64> {
        let changes = &self.changes[metric as usize];
        let length = (numbers.end - numbers.start) as usize;
        let mut values = Vec::with_capacity(length);
        let mut at = changes.partition_point(|change| change.0 <= numbers.start);
        while values.len() < length {
            let until = changes.get(at).map_or(numbers.end, |next| next.0.min(numbers.end));
            values.resize((until - numbers.start) as usize, changes[at - 1].1);
            at += 1;
        }
        values
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_the_last_week_and_no_more() {
        let mut samples = MetricSamples::new(Timestamp::UNIX_EPOCH);
        for number in 0..60_000 {
            samples.push(&Reading {
                active_tasks: number / 3,
                running_tasks: 1,
                ..Reading::default()
            });
        }
        let held = samples.held(AzureMetric::PendingTasks);
        assert_eq!(held, 60_000 - 20_160..60_000);
        let expected: Vec<f64> = held.clone().map(|number| (number / 3 + 1) as f64).collect();
        assert_eq!(samples.values(AzureMetric::PendingTasks, held.clone()), expected);
        assert_eq!(samples.values(AzureMetric::DiskBytes, held), [0.0; 20_160]);
        assert!(samples.changes.iter().all(|changes| changes.len() <= 20_160 / 3 + 2));
    }
}
