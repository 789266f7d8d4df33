//! How much work a row held, given that the rows beside it slowed it down.

use crate::formats::{History, Row};
use crate::units::Span;

impl History {
    /// Each row's seconds of work, had it progressed at 1 / (1 + `contention` × the rows that were
    /// running).
    /// A row with no recorded time counts as having run alone.
    pub(crate) fn work_under(&self, contention: f64) -> Vec<f64> {
        let rate = |running: u32| 1.0 / (1.0 + contention * f64::from(running));
        let mut work: Vec<f64> =
            self.rows.iter().map(|row| in_slot(row).secs() * rate(1)).collect();
        let mut edges = Vec::new();
        for (index, row) in self.rows.iter().enumerate() {
            if let Some(end) = row.end() {
                edges.extend([(end - in_slot(row), false, index), (end, true, index)]);
            }
        }
        edges.sort_unstable();
        let mut running = 0;
        let mut now = Span::ZERO;
        // The work done so far by a row that had been running from the start.
        let mut clock = 0.0;
        for (at, is_end, row) in edges {
            clock += (at - now).secs() * rate(running);
            now = at;
            work[row] = if is_end { clock - work[row] } else { clock };
            running = if is_end { running - 1 } else { running + 1 };
        }
        work
    }
}

/// Each row's work as a share of its time in the slot.
pub(super) fn paces(history: &History, contention: f64) -> Vec<f64> {
    let pace = |(work, row): (f64, &Row)| {
        if in_slot(row).is_zero() { 1.0 } else { work / in_slot(row).secs() }
    };
    history.work_under(contention).into_iter().zip(&history.rows).map(pace).collect()
}

fn in_slot(row: &Row) -> Span {
    row.staging + row.run
}
