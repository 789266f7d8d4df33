//! How a table writes numbers and dates, learnt from the cells that leave no doubt.

use super::date::DateOrder;
use super::number::Marks;
use super::split::{Cells, Separator, lines};
use crate::error::Result;
use crate::formats::text::Reader;

#[derive(Clone, Debug)]
pub(super) struct Style {
    /// For each column.
    pub(super) marks: Vec<Marks>,
    pub(super) order: DateOrder,
}

impl Style {
    /// Looks ahead without consuming, and only as far as it takes to settle the doubtful cells it
    /// has met.
    pub(super) fn survey(reader: &mut Reader, separator: &Separator, width: usize) -> Result<Self> {
        let comma_likely = *separator == Separator::Byte(b';');
        let unknown = Marks { comma_likely, ..Marks::default() };
        let mut style = Self { marks: vec![unknown; width], order: DateOrder::default() };
        let mut cells = Cells::default();
        let mut seen = 0;
        let mut doubts_marks = false;
        let mut doubts_order = false;
        loop {
            let text = &reader.pending()[seen..];
            let whole =
                if reader.is_at_end() { text.len() } else { text.rfind(['\n', '\r']).unwrap_or(0) };
            for (line, _) in lines(&text[..whole]) {
                cells.split(line, separator);
                for (cell, marks) in cells.iter().zip(&mut style.marks) {
                    doubts_marks |= marks.learn(cell) && (comma_likely || cell.contains(','));
                    doubts_order |= style.order.learn(cell);
                }
            }
            seen += whole;
            let is_open = (doubts_marks && !style.marks.iter().any(|marks| marks.is_known()))
                || (doubts_order && !style.order.is_known());
            if !is_open || whole == 0 || !reader.read_more()? {
                break;
            }
        }
        let point = style.marks.iter().any(|marks| marks.point);
        let comma = style.marks.iter().any(|marks| marks.comma);
        // A comma in another column may be a list, such as `1,2`, so without semicolons it is only
        // a hint.
        let shared = match (point, comma) {
            (false, true) => Marks { point, comma: comma_likely, comma_likely: true },
            (true, false) => Marks::POINT,
            _ => unknown,
        };
        style.marks.iter_mut().filter(|marks| !marks.is_known()).for_each(|marks| *marks = shared);
        Ok(style)
    }
}
