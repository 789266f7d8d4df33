//! When tasks waited and ran: one form for a history and for a replication, so that both are measured alike.

use crate::formats::{Outcome, Replay, Row};
use crate::scenario::spec::Trace;
use crate::sim::record::Record;
use crate::units::Span;

#[derive(Default)]
pub(crate) struct Activity {
    /// In seconds, and rising.
    pub(crate) waits: Vec<f64>,
    /// Tasks that are ready and have not yet started.
    pub(crate) waiting: Level,
    pub(crate) running: Level,
}

/// A count over time, as the moments at which it rises or falls by one. Falls come first at a tie.
#[derive(Default)]
pub(crate) struct Level(Vec<(Span, i8)>);

impl Activity {
    /// What the histories say, each moved to its workload's `at`.
    pub(super) fn recorded(traces: &[(&Trace, Span)]) -> Self {
        let mut activity = Self::default();
        for (trace, at) in traces {
            let rows = &trace.history.rows;
            // Where no row waited at all, the starts only stand in for submissions that were not exported.
            let knows_waits = rows.iter().any(|row| row.start > row.submit);
            for row in rows {
                let Some(start) = row.start else { continue };
                activity.running.add(*at + start, *at + start + row.run);
                if let Some(ready) = ready(row, trace).filter(|_| knows_waits && row.outcome != Outcome::Preempted) {
                    activity.waiting.add(*at + ready, *at + start);
                    activity.waits.push((start - ready).secs());
                }
            }
        }
        activity.sorted()
    }

    /// What the tasks of `workloads` did in one replication.
    pub(super) fn simulated(record: &Record, workloads: &[usize]) -> Self {
        let mut activity = Self::default();
        let is_replayed = |task: usize| workloads.contains(&record.workflows[record.tasks[task].workflow].workload);
        let mut first_starts = vec![record.end; record.tasks.len()];
        for attempt in record.attempts.iter().filter(|attempt| is_replayed(attempt.task)) {
            activity.running.add(attempt.start.elapsed(), attempt.end.elapsed());
            first_starts[attempt.task] = first_starts[attempt.task].min(attempt.start);
        }
        for (index, task) in record.tasks.iter().enumerate().filter(|(index, _)| is_replayed(*index)) {
            let Some(ready) = task.ready else { continue };
            let until = task.ended.map_or(record.end, |(at, _)| at).min(first_starts[index]);
            activity.waiting.add(ready.elapsed(), until.elapsed());
            activity.waits.push(task.wait.secs());
        }
        activity.sorted()
    }

    fn sorted(mut self) -> Self {
        self.waits.sort_unstable_by(f64::total_cmp);
        self.waiting.0.sort_unstable();
        self.running.0.sort_unstable();
        self
    }
}

/// When a row could first have run. The replay does not count waiting for needs, so neither does this.
fn ready(row: &Row, trace: &Trace) -> Option<Span> {
    let needs = row.needs.iter().filter(|_| trace.replay == Replay::Dependencies);
    let ends = needs.filter_map(|need| trace.history.rows[*need as usize].end());
    row.submit.map(|submit| ends.fold(submit, Span::max))
}

impl Level {
    fn add(&mut self, from: Span, to: Span) {
        if from < to {
            self.0.extend([(from, 1), (to, -1)]);
        }
    }

    /// When it last falls to zero; none if it never rose.
    pub(crate) fn end(&self) -> Option<Span> {
        self.0.last().map(|(at, _)| *at)
    }

    /// Each stretch's start and end in seconds, and the count during it.
    fn stretches(&self) -> impl Iterator<Item = (f64, f64, f64)> {
        self.0.windows(2).scan(0.0, |count, pair| {
            *count += f64::from(pair[0].1);
            Some((pair[0].0.secs(), pair[1].0.secs(), *count))
        })
    }

    pub(super) fn peak(&self) -> Option<f64> {
        self.stretches().map(|(.., count)| count).reduce(f64::max)
    }

    /// From time 0 to its end.
    pub(super) fn mean(&self) -> Option<f64> {
        Some(self.stretches().map(|(from, to, count)| (to - from) * count).sum::<f64>() / self.end()?.secs())
    }

    /// The mean over each of `steps` equal steps from time 0 to `end`.
    pub(crate) fn profile(&self, end: Span, steps: usize) -> Vec<f64> {
        let step = end.secs() / steps as f64;
        let mut means = vec![0.0; steps];
        for (from, to, count) in self.stretches() {
            let touched = (from / step) as usize..((to / step) as usize + 1).min(steps);
            for index in touched {
                let overlap = to.min((index + 1) as f64 * step) - from.max(index as f64 * step);
                means[index] += count * overlap.max(0.0) / step;
            }
        }
        means
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_that_starts_as_another_ends_does_not_overlap_it() {
        let mut activity = Activity::default();
        for (from, to) in [(10, 40), (0, 10), (20, 30)] {
            activity.running.add(Span::from_secs(from), Span::from_secs(to));
        }
        let running = activity.sorted().running;
        assert_eq!((running.peak(), running.mean()), (Some(2.0), Some(1.25)));
        assert_eq!(running.profile(Span::from_secs(60), 3), [1.0, 1.5, 0.0]);
    }
}
