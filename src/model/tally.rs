//! Counts of work, into which tasks and workflows are folded as they end.

use super::TaskOutcome;
use crate::engine::Histogram;
use crate::scenario::Scenario;
use crate::scenario::spec::Cause;
use crate::units::{Instant, Span};

/// Attempts started, and lost by cause.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Losses {
    pub(crate) attempts: u64,
    pub(crate) lost: [u64; Cause::ALL.len()],
}

#[derive(Clone, Debug, Default)]
pub(crate) struct WorkTally {
    pub(crate) tasks_submitted: u64,
    /// By `TaskOutcome`.
    pub(crate) tasks_ended: [u64; 3],
    pub(crate) tasks_unfinished: u64,
    pub(crate) workflows_submitted: u64,
    pub(crate) workflows_succeeded: u64,
    pub(crate) workflows_failed: u64,
    pub(crate) workflows_unfinished: u64,
    pub(crate) losses: Losses,
    pub(crate) retry_delay_hours: f64,
    pub(crate) waits: Histogram,
    pub(crate) turnarounds: Histogram,
    pub(crate) last_end: Option<Instant>,
    pub(crate) deadlines_met: u64,
    pub(crate) deadlines_missed: u64,
}

impl WorkTally {
    fn merge(mut self, other: &Self) -> Self {
        let add_each = |mine: &mut [u64], theirs: &[u64]| mine.iter_mut().zip(theirs).for_each(|(a, b)| *a += b);
        self.tasks_submitted += other.tasks_submitted;
        add_each(&mut self.tasks_ended, &other.tasks_ended);
        self.tasks_unfinished += other.tasks_unfinished;
        self.workflows_submitted += other.workflows_submitted;
        self.workflows_succeeded += other.workflows_succeeded;
        self.workflows_failed += other.workflows_failed;
        self.workflows_unfinished += other.workflows_unfinished;
        self.losses.attempts += other.losses.attempts;
        add_each(&mut self.losses.lost, &other.losses.lost);
        self.retry_delay_hours += other.retry_delay_hours;
        self.waits.merge(&other.waits);
        self.turnarounds.merge(&other.turnarounds);
        self.last_end = self.last_end.max(other.last_end);
        self.deadlines_met += other.deadlines_met;
        self.deadlines_missed += other.deadlines_missed;
        self
    }

    #[inline(always)]
    pub(super) fn count_workflow(&mut self, now: Instant, took: Span, succeeded: bool, deadline: Option<Span>) {
        self.last_end = Some(now);
        if succeeded {
            self.workflows_succeeded += 1;
            self.turnarounds.record(took);
        } else {
            self.workflows_failed += 1;
        }
        match deadline {
            Some(deadline) if succeeded && took <= deadline => self.deadlines_met += 1,
            Some(_) => self.deadlines_missed += 1,
            None => {}
        }
    }
}

/// Which tally a workflow counts in. Each workload has two: one for its warm-up, and one that is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Book(u16);

impl Book {
    #[inline]
    pub(super) fn new(workload: usize, is_measured: bool) -> Self {
        Self(2 * workload as u16 + u16::from(is_measured))
    }

    #[inline]
    pub(super) fn workload(self) -> usize {
        usize::from(self.0 / 2)
    }

    #[inline]
    pub(super) fn is_measured(self) -> bool {
        self.0 % 2 == 1
    }
}

pub(crate) struct Tally {
    books: Vec<WorkTally>,
}

impl Tally {
    pub(super) fn new(scenario: &Scenario) -> Self {
        Self { books: vec![WorkTally::default(); 2 * scenario.workloads.len()] }
    }

    #[inline]
    pub(super) fn book(&mut self, book: Book) -> &mut WorkTally {
        &mut self.books[usize::from(book.0)]
    }

    pub(crate) fn of_workload(&self, workload: usize) -> &WorkTally {
        &self.books[2 * workload + 1]
    }

    pub(crate) fn total(&self) -> WorkTally {
        self.books.iter().skip(1).step_by(2).fold(WorkTally::default(), WorkTally::merge)
    }

    /// A workload's tasks that have succeeded and failed, those of the warm-up too.
    pub(crate) fn ended_since_start(&self, workload: usize) -> (u64, u64) {
        let count =
            |outcome| self.books[2 * workload..][..2].iter().map(|book| book.tasks_ended[outcome as usize]).sum();
        (count(TaskOutcome::Succeeded), count(TaskOutcome::Failed))
    }
}
