//! The rows of totals and averages that spreadsheets add.

use super::is_value;
use super::split::Cells;

const TOTALS: [&str; 4] = ["total", "totals", "grand total", "sum"];
const STATISTICS: [&str; 13] = [
    "average", "avg", "mean", "median", "min", "minimum", "max", "maximum", "stdev", "std dev",
    "std", "p95", "count",
];

/// The one cell of text in a row of figures.
/// After a figure it must have a capital, as a stage may be called `sum`.
fn label(cells: &Cells) -> Option<&str> {
    // Most rows that are nothing but figures are told by this, with no cell parsed.
    cells.iter().find(|cell| cell.bytes().any(|byte| byte.is_ascii_alphabetic()))?;
    let filled = cells.iter().filter(|cell| !cell.is_empty());
    let mut texts = filled.enumerate().filter(|(_, cell)| !is_value(cell));
    let (_, label) =
        texts.next().filter(|(at, label)| *at == 0 || label.starts_with(char::is_uppercase))?;
    texts.next().is_none().then(|| label.trim_end_matches(':'))
}

/// Whether a task's name is what a spreadsheet would call a row of totals.
pub(crate) fn is_name_of_total(name: &str) -> bool {
    name.starts_with(char::is_uppercase) && is_among(name.trim_end_matches(':'), &TOTALS)
}

fn is_among(label: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(label))
}

/// Whether the row could belong to those that close a table.
/// A task may well be called `max` or `Count`.
pub(super) fn could_close(cells: &Cells, follows_another: bool) -> bool {
    label(cells).is_some_and(|label| {
        let is_heading = label.starts_with(char::is_uppercase) && !is_among(label, &["count"]);
        is_among(label, &TOTALS)
            || ((follows_another || is_heading) && is_among(label, &STATISTICS))
    })
}

/// `Subtotal`, or a group's `align Total` with its other cells empty.
pub(super) fn is_subtotal(cells: &Cells, columns: usize) -> bool {
    let has_gap = || (0..columns).any(|column| cells.get(column).is_empty());
    label(cells).is_some_and(|label| {
        is_among(label, &["subtotal"]) || (label.ends_with(" Total") && has_gap())
    })
}
