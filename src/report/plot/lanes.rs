//! A lane for each thing, with what it did over time.

use super::axis::{PlotAxis, Scale};
use super::canvas::{Canvas, Swatch};
use super::palette::{self, Colour};

/// The least width of a stretch, in pixels. It also bounds the size of the file.
const CELL: f64 = 2.0;
const STRIP: f64 = 3.0;

#[derive(Clone, Debug)]
pub(crate) struct Lanes {
    pub(crate) time: PlotAxis,
    /// In seconds.
    pub(crate) period: (f64, f64),
    /// The names and colours that stretches refer to.
    /// Where stretches share a pixel, the later kind shows.
    pub(crate) kinds: Vec<(String, Colour)>,
    pub(crate) lanes: Vec<TimeLane>,
}

#[derive(Clone, Debug)]
pub(crate) struct TimeLane {
    pub(crate) name: String,
    /// One above the other.
    pub(crate) tracks: Vec<Vec<Bar>>,
    /// A thin track under the others.
    pub(crate) strip: Vec<Bar>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Bar {
    pub(crate) start: f64,
    pub(crate) end: f64,
    pub(crate) kind: usize,
}

impl Lanes {
    pub(super) fn draw(&self, canvas: &mut Canvas) {
        let mut is_used = vec![false; self.kinds.len()];
        for lane in &self.lanes {
            lane.tracks
                .iter()
                .flatten()
                .chain(&lane.strip)
                .for_each(|stretch| is_used[stretch.kind] = true);
        }
        let used = self.kinds.iter().zip(is_used).filter(|(_, is_used)| *is_used);
        canvas.legend(used.map(|((name, colour), _)| (&name[..], *colour, Swatch::Box)));
        canvas.advance(8.0);
        let gutter = canvas.gutter(self.lanes.iter().map(|lane| &lane.name));
        let across = (canvas.left() + gutter, canvas.right());
        let axis = self.time.clone().tight();
        let scale = axis.scale([self.period.0, self.period.1], across, 75.0);
        let work_height = |lane: &TimeLane| (lane.tracks.len() as f64 * 5.0).max(12.0);
        let lane_height = |lane: &TimeLane| work_height(lane) + STRIP + 7.0;
        let height: f64 = self.lanes.iter().map(lane_height).sum();
        scale.draw_across(canvas, (canvas.y, canvas.y + height), (across.0 - 6.0, across.1));
        for lane in &self.lanes {
            let (top, _) = canvas.advance(lane_height(lane));
            let bottom = top + work_height(lane);
            let step = work_height(lane) / lane.tracks.len() as f64;
            canvas.name_row(&lane.name, gutter, top.midpoint(bottom + STRIP));
            for (place, track) in lane.tracks.iter().enumerate() {
                let top = top + step * place as f64;
                self.draw_track(canvas, track, &scale, (top, top + step - 1.0));
            }
            self.draw_track(canvas, &lane.strip, &scale, (bottom, bottom + STRIP));
            canvas.rule((across.0, canvas.y - 3.5), (across.1, canvas.y - 3.5), 1.0, palette::GRID);
        }
        canvas.advance(22.0);
        canvas.caption(&axis.label, across);
    }

    fn draw_track(&self, canvas: &mut Canvas, stretches: &[Bar], scale: &Scale, down: (f64, f64)) {
        let left = scale.along.0;
        // Each cell's kind, and which stretch it is of if that is long enough to be set apart by a
        // gap.
        let mut cells = vec![None; ((scale.along.1 - left) / CELL) as usize];
        let count = cells.len();
        let cell = |time: f64| ((scale.at(time) - left) / CELL).round() as usize;
        for (number, stretch) in stretches.iter().enumerate() {
            let first = cell(stretch.start).min(count - 1);
            let end = cell(stretch.end).clamp(first + 1, count);
            let mark = Some((stretch.kind, (end - first >= 4).then_some(number)));
            cells[first..end].iter_mut().for_each(|cell| *cell = mark.max(*cell));
        }
        let mut x = left;
        for run in cells.chunk_by(|a, b| a == b) {
            let end = x + run.len() as f64 * CELL;
            if let Some((kind, number)) = run[0] {
                canvas.fill(
                    (x, end - if number.is_some() { 0.5 } else { 0.0 }),
                    down,
                    self.kinds[kind].1,
                );
            }
            x = end;
        }
    }
}
