//! Where a table starts, below any titles, and what separates its cells.

use super::Header;
use super::split::{Cells, Separator, lines};

/// How many lines may stand above a table, comments aside.
const TITLE_LINES: usize = 50;
/// A longer line is not a header, nor the first record of a table with none.
const FIRST_LINE_BYTES: usize = 32 << 10;
const SEPARATORS: [Separator; 5] = [
    Separator::Byte(b'\t'),
    Separator::Byte(b'|'),
    Separator::Byte(b';'),
    Separator::Byte(b','),
    Separator::Blank,
];

#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub(super) separator: Separator,
    /// The bytes and the lines before the first record.
    pub(super) skip: (usize, usize),
    /// The cells of the line that was found.
    pub(crate) header: Header,
}

impl Layout {
    /// The likeliest header near the top of `text` that `is_header` accepts.
    pub(crate) fn with_header(text: &str, is_header: impl Fn(&Header) -> bool) -> Option<Self> {
        let mut best = None;
        let mut splitters = SEPARATORS.map(|separator| (separator, Cells::default()));
        for (number, line, end) in first_lines(text).filter(|(_, line, _)| !line.starts_with("; "))
        {
            for (separator, cells) in &mut splitters {
                let (end, last_line) = split_header(text, line, end, separator, cells);
                let next = lines(&text[end..])
                    .map(|(line, _)| line)
                    .find(|line| !line.trim().is_empty())
                    .unwrap_or("");
                let header = Header::new(cells.iter());
                let rank = (!cells.iter().any(is_value), !line.starts_with('#'), cells.filled());
                if !is_header(&header) {
                    continue;
                }
                let Some(separator) = confirm(separator.clone(), cells.len(), next) else {
                    continue;
                };
                let rank = (separator != Separator::Blank, rank);
                if best.as_ref().is_none_or(|(best, _)| rank > *best) {
                    best = Some((
                        rank,
                        Self { separator, skip: (end, number + last_line + 1), header },
                    ));
                }
            }
        }
        best.map(|(_, layout)| layout)
    }

    /// The first record of a table with no header, under the separator for which `fit` is highest.
    /// A line for which `fit` gives none is a title.
    /// The cells of the record stand in for the header.
    pub(crate) fn headless(text: &str, fit: impl Fn(&[String]) -> Option<usize>) -> Option<Self> {
        let mut splitters = SEPARATORS.map(|separator| (separator, Cells::default()));
        // Only sacct separates by bars, and it quotes nothing.
        let by_bars =
            splitters.iter_mut().filter(|(separator, _)| *separator == Separator::Byte(b'|'));
        by_bars.for_each(|(_, cells)| cells.split_within_quotes());
        first_lines(text).filter(|(_, line, _)| !is_comment(line)).find_map(|(number, line, _)| {
            let skip = (line.as_ptr().addr() - text.as_ptr().addr(), number);
            let fits = splitters.iter_mut().rev().filter_map(|(separator, cells)| {
                cells.split(line, separator);
                let header = Header::new(
                    cells.iter().take(cells.filled().max(cells.len().saturating_sub(1))),
                );
                Some((fit(header.names())?, Self { separator: separator.clone(), skip, header }))
            });
            fits.max_by_key(|(fit, _)| *fit).map(|(_, layout)| layout)
        })
    }

    pub(crate) fn named(self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self { header: Header::new(names), ..self }
    }

    /// For records with no header that end in a separator:
    /// adds the nameless column that a header would have.
    pub(crate) fn with_closing_separator(self, text: &str) -> Self {
        let Separator::Byte(separator) = self.separator else { return self };
        let counts =
            self.records(text).map(|line| line.bytes().filter(|byte| *byte == separator).count());
        let is_closed = self.records(text).all(|line| line.as_bytes().ends_with(&[separator]));
        if !is_closed || counts.min() < Some(self.header.names().len()) {
            return self;
        }
        let names = [self.header.names(), &[String::new()]].concat();
        self.named(names)
    }

    /// For records with no header that are padded with spaces, where an empty cell leaves no word
    /// to count.
    /// The columns have `widths`, if the records agree;
    /// or else they are what the spaces common to all records part.
    pub(crate) fn aligned(self, text: &str, widths: &[usize]) -> Self {
        if self.separator != Separator::Blank {
            return self;
        }
        let mut is_inked = Vec::new();
        for line in self.records(text) {
            is_inked.resize(is_inked.len().max(line.trim_end().len()), false);
            is_inked.iter_mut().zip(line.bytes()).for_each(|(inked, byte)| *inked |= byte != b' ');
        }
        let next_start =
            |start: &mut usize, width: &usize| Some(std::mem::replace(start, *start + width + 1));
        let starts: Vec<usize> = widths.iter().scan(0, next_start).collect();
        let line_bytes = widths.iter().sum::<usize>() + widths.len();
        let has_full_lines =
            self.records(text).all(|line| (line_bytes - 1..=line_bytes).contains(&line.len()));
        if has_full_lines && starts[1..].iter().all(|start| is_inked.get(start - 1) != Some(&true))
        {
            return Self { separator: Separator::Fixed(starts), ..self };
        }
        // Cells are set to the right, so a column starts just after the one before it ends.
        let after_ends =
            (1..is_inked.len()).filter(|at| is_inked[at - 1] && !is_inked[*at]).map(|at| at + 1);
        let starts: Vec<usize> = std::iter::once(0).chain(after_ends).collect();
        let has_gaps =
            self.records(text).any(|line| line.split_whitespace().count() < widths.len());
        if has_gaps && starts.len() == widths.len() {
            Self { separator: Separator::Fixed(starts), ..self }
        } else {
            self
        }
    }

    /// The whole lines of `text` from the first record on.
    fn records<'a>(&self, text: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
        let text = &text[self.skip.0..];
        let whole = &text[..text.rfind(['\n', '\r']).unwrap_or(text.len())];
        lines(whole).map(|(line, _)| line).filter(|line| !line.trim().is_empty())
    }

    /// Whether a line that is no comment was passed over.
    pub(crate) fn has_title(&self, text: &str) -> bool {
        first_lines(&text[..self.skip.0]).any(|(_, line, _)| !is_comment(line))
    }

    /// The line of the first record, counted from 1.
    pub(crate) fn first_line(&self) -> usize {
        self.skip.1 + 1
    }

    pub(crate) fn is_separated_by(&self, byte: u8) -> bool {
        self.separator == Separator::Byte(byte)
    }
}

/// Numbers, dates and durations start with a digit.
pub(crate) fn is_value(cell: &str) -> bool {
    cell.trim_start_matches(['-', '+']).starts_with(|c: char| c.is_ascii_digit())
}

/// Whether `text` starts with `#DIV/0!` or the like: a damaged value, and no comment.
pub(crate) fn is_spreadsheet_error(text: &str) -> bool {
    ["#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#N/A"]
        .iter()
        .any(|error| text.starts_with(error))
}

pub(super) fn is_comment(line: &str) -> bool {
    let line = line.trim_start();
    (line.starts_with(['#', ';']) && !is_spreadsheet_error(line))
        || line.starts_with("//")
        || line.starts_with("```")
}

/// The lines that could start a table: each one's index, text, and the offset of the next.
fn first_lines(text: &str) -> impl Iterator<Item = (usize, &str, usize)> {
    const COMMENT_LINES: usize = 2_000;
    let numbered = lines(text)
        .enumerate()
        .take(COMMENT_LINES)
        .map(|(number, (line, end))| (number, line, end));
    let mut seen = 0;
    numbered.filter(|(_, line, _)| !line.trim().is_empty()).take_while(move |(_, line, _)| {
        seen += usize::from(!is_comment(line));
        seen <= TITLE_LINES && line.len() <= FIRST_LINE_BYTES
    })
}

/// Splits `line`, which ends at the offset `end` of `text`.
/// A spreadsheet's heading may hold line breaks, in quotes.
/// Returns where the header ends, and how many more lines it took.
fn split_header(
    text: &str,
    line: &str,
    end: usize,
    separator: &Separator,
    cells: &mut Cells,
) -> (usize, usize) {
    if !cells.split(line, separator) {
        return (end, 0);
    }
    let start = line.as_ptr().addr() - text.as_ptr().addr();
    let ends = lines(&text[end..]).map(|(_, next)| end + next).take(TITLE_LINES);
    for (index, end) in ends.take_while(|end| end - start <= FIRST_LINE_BYTES).enumerate() {
        if !cells.split(text[start..end].trim_end_matches(['\n', '\r']), separator) {
            return (end, index + 1);
        }
    }
    cells.split(line, separator);
    (end, 0)
}

/// Any sentence splits at its spaces, so such a header needs a ruler below it, or a record of its
/// own width.
fn confirm(separator: Separator, width: usize, next_line: &str) -> Option<Separator> {
    if separator != Separator::Blank {
        return Some(separator);
    }
    if next_line.split_whitespace().count() != width {
        return None;
    }
    if next_line.bytes().all(|b| matches!(b, b'-' | b' ')) {
        let starts = next_line.match_indices(" -").map(|(at, _)| at + 1);
        return Some(Separator::Fixed(
            next_line.starts_with('-').then_some(0).into_iter().chain(starts).collect(),
        ));
    }
    next_line.split_whitespace().any(is_value).then_some(separator)
}
