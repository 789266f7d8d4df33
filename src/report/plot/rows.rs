//! Charts with a named row for each thing compared: bars, differences, and wholes split into parts.

use super::Whiskered;
use super::axis::{PlotAxis, Scale};
use super::canvas::{Canvas, Font, Swatch, TextAlign};
use super::palette::{self, Colour};

const ROW: f64 = 22.0;
const BAR: f64 = 14.0;
const FIGURE: Font = Font { colour: palette::INK, ..Font::TICK };

/// Small charts side by side, as many to a line as fit, with the same rows in each.
#[derive(Clone, Debug)]
pub(crate) struct DotRows {
    pub(crate) names: Vec<String>,
    pub(crate) columns: Vec<DotColumn>,
    /// Dots about a line at zero, hollow where the interval includes it, instead of bars.
    pub(crate) are_differences: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct DotColumn {
    pub(crate) axis: PlotAxis,
    /// For each row, its value if it has one, and the text to write beside it.
    pub(crate) cells: Vec<(Option<Whiskered>, String)>,
    /// Required levels, drawn as dashed lines.
    pub(crate) limits: Vec<f64>,
}

/// A bar for each row, split into the same parts.
#[derive(Clone, Debug)]
pub(crate) struct StackedBars {
    pub(crate) axis: PlotAxis,
    pub(crate) parts: Vec<(String, Colour)>,
    /// Each row's name, the size of each part, and the text to write beside it.
    pub(crate) rows: Vec<(String, Vec<f64>, String)>,
}

fn middle(row: usize, down: (f64, f64)) -> f64 {
    down.0 + (row as f64 + 0.5) * ROW
}

impl DotRows {
    pub(super) fn draw(&self, canvas: &mut Canvas) {
        const GAP: f64 = 22.0;
        let gutter = canvas.gutter(&self.names);
        let room = canvas.room() - gutter + GAP;
        let lines = self.columns.len().div_ceil(((room / 230.0) as usize).max(1)).max(1);
        let per_line = self.columns.len().div_ceil(lines).max(1);
        let width = room / per_line as f64 - GAP;
        for line in self.columns.chunks(per_line) {
            let left = canvas.left() + gutter;
            let across = |place: usize| {
                (left + place as f64 * (width + GAP), left + place as f64 * (width + GAP) + width)
            };
            let headings: Vec<_> = line
                .iter()
                .map(|column| Font::HEADING.wrapped(&column.axis.label, width, 3))
                .collect();
            let step = Font::HEADING.line_height();
            let (top, _) = canvas
                .advance(step * headings.iter().map(Vec::len).max().unwrap_or(0) as f64 + 4.0);
            let down = canvas.advance(ROW * self.names.len() as f64);
            self.names
                .iter()
                .enumerate()
                .for_each(|(row, name)| canvas.name_row(name, gutter, middle(row, down)));
            for (place, column) in line.iter().enumerate() {
                for (row, text) in headings[place].iter().enumerate() {
                    canvas.text(
                        text,
                        (across(place).0, top + step * (row as f64 + 0.5)),
                        Font::HEADING,
                        TextAlign::Left,
                    );
                }
                column.draw(canvas, across(place), down, self.are_differences);
            }
            canvas.advance(28.0);
        }
    }
}

/// Writes each row's figure at the right of `across`, and returns the scale for the room that is
/// left.
fn frame<'a>(
    canvas: &mut Canvas,
    axis: &PlotAxis,
    values: impl Iterator<Item = f64>,
    figures: impl Iterator<Item = &'a String> + Clone,
    across: (f64, f64),
    down: (f64, f64),
) -> Scale {
    let room = FIGURE.widest(figures.clone()).min((across.1 - across.0) / 2.0);
    for (row, figure) in figures.enumerate() {
        canvas.text(
            &FIGURE.fitted(figure, room),
            (across.1, middle(row, down)),
            FIGURE,
            TextAlign::Right,
        );
    }
    let scale = axis.scale(values, (across.0 + 4.0, across.1 - room - 10.0), 60.0);
    scale.draw_across(canvas, down, (across.0 - 6.0, across.1));
    canvas.rule((scale.at(0.0), down.0), (scale.at(0.0), down.1), 1.0, palette::GREY);
    scale
}

impl DotColumn {
    fn draw(
        &self,
        canvas: &mut Canvas,
        across: (f64, f64),
        down: (f64, f64),
        are_differences: bool,
    ) {
        let values = self
            .cells
            .iter()
            .filter_map(|cell| cell.0)
            .flat_map(Whiskered::extent)
            .chain(self.limits.clone());
        let scale =
            frame(canvas, &self.axis, values, self.cells.iter().map(|cell| &cell.1), across, down);
        for (row, value) in
            self.cells.iter().enumerate().filter_map(|(row, cell)| Some((row, cell.0?)))
        {
            let ([low, mean, high], zero, y) =
                (value.extent().map(|x| scale.at(x)), scale.at(0.0), middle(row, down));
            if !are_differences {
                canvas.fill(
                    (zero.min(mean), zero.max(mean)),
                    (y - BAR / 2.0, y + BAR / 2.0),
                    palette::SKY,
                );
            }
            canvas.whisker((low, y), (high, y), palette::INK);
            match value.interval {
                _ if !are_differences => {}
                Some((low, high)) if low > 0.0 || high < 0.0 => {
                    canvas.dot((mean, y), 4.0, palette::BLUE)
                }
                _ => canvas.ring((mean, y), 4.0, palette::SLATE),
            }
        }
        for &limit in &self.limits {
            canvas.dashes((scale.at(limit), down.0), (scale.at(limit), down.1), palette::RED);
        }
    }
}

impl StackedBars {
    pub(super) fn draw(&self, canvas: &mut Canvas) {
        canvas.legend(self.parts.iter().map(|(name, colour)| (&name[..], *colour, Swatch::Box)));
        canvas.advance(6.0);
        let gutter = canvas.gutter(self.rows.iter().map(|row| &row.0));
        let across = (canvas.left() + gutter, canvas.right());
        let down = canvas.advance(ROW * self.rows.len() as f64);
        let totals = self.rows.iter().map(|row| row.1.iter().sum());
        let scale =
            frame(canvas, &self.axis, totals, self.rows.iter().map(|row| &row.2), across, down);
        for (row, (name, sizes, _)) in self.rows.iter().enumerate() {
            let y = middle(row, down);
            let mut sum = 0.0;
            canvas.name_row(name, gutter, y);
            for (size, (_, colour)) in sizes.iter().zip(&self.parts) {
                canvas.fill(
                    (scale.at(sum), scale.at(sum + size)),
                    (y - BAR / 2.0, y + BAR / 2.0),
                    *colour,
                );
                sum += size;
            }
        }
        canvas.advance(22.0);
        canvas.caption(&self.axis.label, across);
    }
}
