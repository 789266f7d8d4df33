//! For programs that quote nothing, though some of their columns hold separators and line breaks.

use std::ops::Range;

use super::split::Cells;
use super::{Header, is_missing, is_value};

/// Whether a cell could be a value of its column.
pub(crate) type Check = fn(&str) -> bool;

pub(crate) fn is_value_or_missing(cell: &str) -> bool {
    is_value(cell) || is_missing(cell)
}

pub(super) struct FreeText {
    /// The columns of free text, in order; at least one.
    columns: Vec<usize>,
    /// The columns that are read, by which a record's cells are put in their places.
    checks: Vec<(usize, Check)>,
    /// The columns up to the last that has a name, and all of them.
    named: usize,
    width: usize,
}

#[derive(PartialEq)]
pub(super) enum Fit {
    None,
    /// For each column of free text, how many cells too many it was split into.
    One(Vec<(usize, usize)>),
    /// Several, which disagree on this column.
    Ambiguous(usize),
}

impl FreeText {
    pub(super) fn new(header: &Header, free: &[&str], checks: &[(&[&str], Check)]) -> Option<Self> {
        let find = |name: &&str| header.find(&[name]).map(|column| column.0);
        let mut columns: Vec<usize> = free.iter().filter_map(find).collect();
        columns.sort_unstable();
        let checks: Vec<(usize, Check)> = checks
            .iter()
            .flat_map(|(names, check)| names.iter().filter_map(find).map(|at| (at, *check)))
            .collect();
        let is_needed = !columns.is_empty() && !checks.is_empty();
        is_needed.then(|| Self {
            columns,
            checks,
            named: header.named(),
            width: header.names().len(),
        })
    }

    pub(super) fn first_column(&self) -> usize {
        self.columns[0]
    }

    /// Whether no column that is read comes after the last free text.
    pub(super) fn ends_record(&self) -> bool {
        self.checks.iter().all(|(column, _)| Some(column) < self.columns.last())
    }

    pub(super) fn could_start_record(&self, cells: &Cells) -> bool {
        self.holds(cells, 0..self.columns[0], 0)
    }

    pub(super) fn fit(&self, cells: &Cells) -> Fit {
        let Some(most) =
            cells.len().checked_sub(self.named).filter(|_| self.could_start_record(cells))
        else {
            return Fit::None;
        };
        // Empty cells at the end may be a closing separator, or the last columns.
        // The header shows which is likelier.
        let padding = (cells.len() - cells.filled()).min(most);
        let closings = [self.width - self.named, 1, 0, padding]
            .into_iter()
            .filter(|closing| *closing <= padding);
        let mut fits = closings.map(|closing| self.fit_surplus(cells, most - closing));
        fits.find(|fit| *fit != Fit::None).unwrap_or(Fit::None)
    }

    /// The columns after each free one are shifted by all the surplus up to there, so shifts only
    /// rise.
    fn fit_surplus(&self, cells: &Cells, surplus: usize) -> Fit {
        let stretch_ends = self.columns[1..].iter().copied().chain([self.named]);
        let stretches: Vec<Range<usize>> =
            self.columns.iter().zip(stretch_ends).map(|(at, end)| at + 1..end).collect();
        let mut least_shifts = Vec::new();
        for stretch in &stretches {
            let from = if stretch.end == self.named {
                surplus
            } else {
                least_shifts.last().copied().unwrap_or(0)
            };
            let Some(shift) =
                (from..=surplus).find(|shift| self.holds(cells, stretch.clone(), *shift))
            else {
                return Fit::None;
            };
            least_shifts.push(shift);
        }
        let mut most = surplus;
        for (stretch, &least) in stretches.iter().zip(&least_shifts).rev() {
            let others: Vec<usize> =
                (least + 1..=most).filter(|it| self.holds(cells, stretch.clone(), *it)).collect();
            let differs = |column: &usize| {
                others.iter().any(|it| cells.get(column + it) != cells.get(column + least))
            };
            if let Some(column) = self
                .checks
                .iter()
                .map(|(at, _)| *at)
                .filter(|at| stretch.contains(at))
                .find(differs)
            {
                return Fit::Ambiguous(column);
            }
            most = others.last().copied().unwrap_or(least);
        }
        let shifts_before = std::iter::once(&0).chain(&least_shifts);
        let extras = least_shifts.iter().zip(shifts_before).map(|(shift, before)| shift - before);
        Fit::One(self.columns.iter().copied().zip(extras).collect())
    }

    fn holds(&self, cells: &Cells, stretch: Range<usize>, shift: usize) -> bool {
        let mut checks = self.checks.iter().filter(|(column, _)| stretch.contains(column));
        checks.all(|(column, check)| check(cells.get(column + shift)))
    }
}
