//! The rows of totals and averages that spreadsheets add.

use super::is_value;
use super::split::Cells;

const TOTALS: [&str; 4] = ["total", "totals", "grand total", "sum"];
const STATISTICS: [&str; 13] =
    ["average", "avg", "mean", "median", "min", "minimum", "max", "maximum", "stdev", "std dev", "std", "p95", "count"];

/// The first cell that is filled, if only figures follow it.
fn label(cells: &Cells) -> Option<&str> {
    let mut filled = cells.iter().filter(|cell| !cell.is_empty());
    let label = filled.next().filter(|label| !is_value(label))?;
    filled.all(is_value).then(|| label.trim_end_matches(':'))
}

fn is_among(label: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(label))
}

/// Whether the row could belong to those that close a table. A task may well be called `max` or `Count`.
pub(super) fn could_close(cells: &Cells, follows_another: bool) -> bool {
    label(cells).is_some_and(|label| {
        let is_heading = label.starts_with(char::is_uppercase) && !is_among(label, &["count"]);
        is_among(label, &TOTALS) || ((follows_another || is_heading) && is_among(label, &STATISTICS))
    })
}

/// `Subtotal`, or a group's `align Total` with its other cells empty.
pub(super) fn is_subtotal(cells: &Cells, columns: usize) -> bool {
    let has_gap = || (0..columns).any(|column| cells.get(column).is_empty());
    label(cells).is_some_and(|label| is_among(label, &["subtotal"]) || (label.ends_with(" Total") && has_gap()))
}
