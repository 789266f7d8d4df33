//! A heat map: a grid of cells, darker where the value is larger.

use super::axis::{PlotAxis, label_across};
use super::canvas::{Canvas, Font, Primitive, TextAlign};
use super::palette::{self, shade};

#[derive(Clone, Debug)]
pub(crate) struct Heat {
    /// What the colour shows.
    pub(crate) value: PlotAxis,
    /// What the columns are, and the name of each; likewise the rows, from the top.
    pub(crate) columns: (String, Vec<String>),
    pub(crate) rows: (String, Vec<String>),
    /// Row by row:
    /// the value if there is one, the text to write if it fits, and whether to flag its corner.
    pub(crate) cells: Vec<(Option<f64>, String, bool)>,
}

impl Heat {
    pub(super) fn draw(&self, canvas: &mut Canvas) {
        let columns = &self.columns.1;
        let rows = &self.rows.1;
        canvas.paragraph(&self.value.label, Font::HEADING);
        let values = || self.cells.iter().filter_map(|cell| cell.0);
        let key = self.value.scale(values(), (canvas.left(), canvas.left() + 300.0), 60.0);
        let level = |x: f64| (x - key.along.0) / (key.along.1 - key.along.0);
        if values().next().is_some() {
            let (top, _) = canvas.advance(36.0);
            key.draw_across(canvas, (top + 3.0, top + 13.0), (canvas.left(), canvas.right()));
            for x in (key.along.0 as u32..key.along.1 as u32).step_by(5).map(f64::from) {
                canvas.fill((x, x + 5.0), (top + 3.0, top + 13.0), shade(level(x + 2.5)));
            }
        }
        canvas.paragraph(&self.rows.0, Font::LABEL);
        let gutter = canvas.gutter(rows);
        let left = canvas.left() + gutter;
        let width = (canvas.right() - left) / columns.len() as f64;
        let height = (300.0 / rows.len() as f64).clamp(6.0, 28.0);
        let (top, bottom) = canvas.advance(height * rows.len() as f64 + 6.0);
        let top = top + 6.0;
        for (row, name) in rows.iter().enumerate().step_by((15.0 / height).ceil() as usize) {
            canvas.name_row(name, gutter, top + (row as f64 + 0.5) * height);
        }
        let has_room = height >= 14.0
            && Font::TICK.widest(self.cells.iter().map(|cell| &cell.1)) + 6.0 <= width;
        let gap = if width.min(height) >= 12.0 { 1.0 } else { 0.0 };
        for (place, (value, text, is_flagged)) in self.cells.iter().enumerate() {
            let x = left + (place % columns.len()) as f64 * width;
            let y = top + (place / columns.len()) as f64 * height;
            let level = value.map(|value| level(key.at(value)));
            canvas.fill(
                (x, x + width - gap),
                (y, y + height - gap),
                level.map_or(palette::WHITE, shade),
            );
            if *is_flagged {
                let side = (width.min(height) * 0.7).min(9.0);
                let outline = vec![(x, y), (x + side, y), (x, y + side)];
                canvas.shapes.push(Primitive::Area {
                    outline,
                    colour: palette::ORANGE,
                    opacity: 1.0,
                });
            }
            if has_room {
                let colour = if level.is_some_and(|level| level > 0.68) {
                    palette::WHITE
                } else {
                    palette::INK
                };
                canvas.text(
                    text,
                    (x + width / 2.0, y + height / 2.0),
                    Font { colour, ..Font::TICK },
                    TextAlign::Centre,
                );
            }
        }
        let centre = |column: usize| left + (column as f64 + 0.5) * width;
        let labels: Vec<_> =
            columns.iter().enumerate().map(|(column, name)| (centre(column), &name[..])).collect();
        label_across(canvas, &labels, bottom + 11.0, (left - 6.0, canvas.right()));
        canvas.advance(22.0);
        canvas.caption(&self.columns.0, (left, canvas.right()));
        canvas.advance(8.0);
    }
}
