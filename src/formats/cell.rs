//! Cells that a spreadsheet shows as text, and never runs as a formula.

use std::borrow::Cow;

/// Text that already looks escaped is escaped again, so that `unescape` restores any text exactly.
fn is_risky(text: &str) -> bool {
    text.trim_start_matches('\'')
        .trim_start_matches(' ')
        .starts_with(['=', '+', '-', '@', '\t', '\r', '\n'])
}

/// Users' text for a CSV cell: an apostrophe goes before anything that could start a formula.
/// Not for numbers.
pub(crate) fn escape(text: &str) -> Cow<'_, str> {
    if is_risky(text) { format!("'{text}").into() } else { text.into() }
}

/// The inverse of [`escape`].
pub(crate) fn unescape(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| is_risky(text)).unwrap_or(cell)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_become_text_and_come_back() {
        for (text, cell) in
            [("=1+1", "'=1+1"), ("@a", "'@a"), ("'-x", "''-x"), ("'a", "'a"), ("a=b", "a=b")]
        {
            assert_eq!(escape(text), cell);
            assert_eq!(unescape(cell), text);
        }
    }
}
