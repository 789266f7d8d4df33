//! The task table as CSV.

use std::fmt::Write;

use crate::formats::{History, cell};
use crate::units::Span;

const HEADER: &str = "task,workflow,stage,submit_s,start_s,run_s,slots,memory_bytes,outcome,node,needs,delay_s\n";

impl History {
    /// The table's text, some thousand rows to a piece.
    pub(crate) fn csv_pieces(&self) -> impl Iterator<Item = String> {
        const ROWS_IN_A_PIECE: usize = 4_096;
        let has_needs = self.has_needs();
        let pieces = self.rows.chunks(ROWS_IN_A_PIECE).map(move |rows| {
            let mut line = Line(String::new());
            for row in rows {
                let needs = row.needs.iter().map(|need| escape_need(&self.rows[*need as usize].task));
                line.text(Some(&row.task)).text(row.workflow.as_deref()).text(row.stage.as_deref());
                line.seconds(row.submit).seconds(row.start).seconds(Some(row.run));
                line.whole(row.slots.map(u64::from)).whole(row.memory.map(|memory| memory.0));
                line.text(Some(row.outcome.name())).text(row.node.as_deref());
                line.text(Some(&needs.collect::<Vec<_>>().join(";")));
                line.seconds(Some(row.delay).filter(|delay| has_needs || !delay.is_zero())).end();
            }
            line.0
        });
        std::iter::once(HEADER.to_owned()).chain(pieces)
    }
}

/// Text in which each cell is followed by a comma.
struct Line(String);

impl Line {
    fn text(&mut self, text: Option<&str>) -> &mut Self {
        let text = cell::escape(text.unwrap_or_default());
        // A spreadsheet may split at semicolons, and would then take the rest for a cell of its own.
        if text.contains([',', '"', ';']) {
            self.0.extend(["\"", &text.replace('"', "\"\""), "\","]);
        } else {
            self.0.extend([&text, ","]);
        }
        self
    }

    fn whole(&mut self, number: Option<u64>) -> &mut Self {
        if let Some(number) = number {
            let _ = write!(self.0, "{number}");
        }
        self.0.push(',');
        self
    }

    /// Exact, with no more decimals than it takes.
    fn seconds(&mut self, span: Option<Span>) -> &mut Self {
        self.whole(span.map(|span| span.micros() / 1_000_000));
        if let Some(fraction @ 1..) = span.map(|span| span.micros() % 1_000_000) {
            self.0.pop();
            let _ = write!(self.0, ".{fraction:06}");
            self.0.truncate(self.0.trim_end_matches('0').len());
            self.0.push(',');
        }
        self
    }

    fn end(&mut self) {
        self.0.pop();
        self.0.push('\n');
    }
}

fn escape_need(name: &str) -> String {
    if name.contains(['\\', ';']) { name.replace('\\', "\\\\").replace(';', "\\;") } else { name.to_owned() }
}

/// The names in a `needs` cell. A backslash keeps a semicolon, or another backslash, within a name.
pub(super) fn split_needs(cell: &str) -> impl Iterator<Item = String> {
    let mut letters = cell.chars().peekable();
    std::iter::from_fn(move || {
        letters.peek()?;
        let mut name = String::new();
        while let Some(letter) = letters.next().filter(|letter| *letter != ';') {
            name.push(letters.next_if(|next| letter == '\\' && matches!(next, '\\' | ';')).unwrap_or(letter));
        }
        Some(name)
    })
}
