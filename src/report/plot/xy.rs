//! Lines, steps, stacked areas and dots, in panels that share their level axis.

use std::collections::BTreeSet;

use super::Whiskered;
use super::axis::{PlotAxis, Scale};
use super::canvas::{Canvas, Font, Frame, Position, Primitive, Swatch, Text, TextAlign};
use super::palette::{self, Colour};
use crate::scenario::Unit;

/// Past this many points a series gets a band, not a dot and a whisker each.
const MARKED_POINTS: usize = 40;

#[derive(Clone, Debug)]
pub(crate) struct Xy {
    pub(crate) x: PlotAxis,
    /// One above the other.
    pub(crate) panels: Vec<Panel>,
}

#[derive(Clone, Debug)]
pub(crate) struct Panel {
    pub(crate) y: PlotAxis,
    /// Drawn in this order.
    pub(crate) series: Vec<Curve>,
    /// Names to write beside places, as far as they fit, the first first.
    pub(crate) labels: Vec<(f64, f64, String)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Curve {
    /// An empty name stays out of the legend.
    pub(crate) name: String,
    pub(crate) colour: Colour,
    pub(crate) mark: CurveStyle,
    /// Rising in x, unless they are dots. A mean that is NaN leaves a gap.
    pub(crate) points: Vec<(f64, Whiskered)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum CurveStyle {
    Line,
    /// Each value holds until the next.
    Steps,
    /// Steps, filled, on top of the panel's earlier stacked series, which have the same x values.
    Stacked,
    Dots,
    Rings,
    /// Large dots, to go behind others.
    Halos,
    /// A dashed line across the panel at this y, without points.
    Level(f64),
    /// A dashed line up the panel at this x, without points.
    Upright(f64),
}

impl Curve {
    pub(crate) fn new<V: Into<Whiskered>>(
        name: impl Into<String>,
        colour: Colour,
        mark: CurveStyle,
        points: impl IntoIterator<Item = (f64, V)>,
    ) -> Self {
        Self {
            name: name.into(),
            colour,
            mark,
            points: points.into_iter().map(|(x, y)| (x, y.into())).collect(),
        }
    }

    /// A `Level` or an `Upright`.
    pub(crate) fn guide(name: impl Into<String>, colour: Colour, mark: CurveStyle) -> Self {
        Self { name: name.into(), colour, mark, points: Vec::new() }
    }

    /// The share at or below each value, from values and how often each occurred.
    pub(crate) fn distribution(
        name: impl Into<String>,
        colour: Colour,
        mut counts: Vec<(f64, u64)>,
    ) -> Self {
        counts.sort_by(|a, b| a.0.total_cmp(&b.0));
        let total: u64 = counts.iter().map(|(_, count)| count).sum();
        let shares = counts.iter().scan(0, |below, &(value, count)| {
            *below += count;
            Some((value, *below as f64 / total as f64))
        });
        Self::new(
            name,
            colour,
            CurveStyle::Steps,
            counts.first().map(|&(least, _)| (least, 0.0)).into_iter().chain(shares),
        )
    }

    fn swatch(&self) -> (&str, Colour, Swatch) {
        let swatch = match self.mark {
            CurveStyle::Line | CurveStyle::Steps => Swatch::Line,
            CurveStyle::Stacked => Swatch::Box,
            CurveStyle::Dots | CurveStyle::Halos => Swatch::Dot,
            CurveStyle::Rings => Swatch::Ring,
            CurveStyle::Level(_) | CurveStyle::Upright(_) => Swatch::Dashes,
        };
        (&self.name, self.colour, swatch)
    }

    fn draw(&self, canvas: &mut Canvas, x: &Scale, y: &Scale) {
        let colour = self.colour;
        match self.mark {
            CurveStyle::Level(at) => {
                return canvas.dashes((x.along.0, y.at(at)), (x.along.1, y.at(at)), colour);
            }
            CurveStyle::Upright(at) => {
                return canvas.dashes((x.at(at), y.along.0), (x.at(at), y.along.1), colour);
            }
            _ => {}
        }
        let is_few = self.points.len() <= MARKED_POINTS;
        for run in self
            .points
            .split(|(x, y)| !x.is_finite() || !y.mean.is_finite())
            .filter(|run| !run.is_empty())
        {
            let trace = |end: usize| {
                run.iter().map(move |(at, value)| (x.at(*at), y.at(value.extent()[end])))
            };
            match self.mark {
                CurveStyle::Steps => canvas.shapes.push(Primitive::Line {
                    points: steps(trace(1)),
                    colour,
                    width: 1.5,
                }),
                CurveStyle::Stacked => {
                    let floor = [run[run.len() - 1].0, run[0].0].map(|at| (x.at(at), y.at(0.0)));
                    let outline = [&steps(trace(1))[..], &floor].concat();
                    canvas.shapes.push(Primitive::Area { outline, colour, opacity: 1.0 });
                }
                CurveStyle::Line => {
                    if !is_few && run.iter().any(|(_, value)| value.interval.is_some()) {
                        let outline = [thinned(trace(0)), thinned(trace(2).rev())].concat();
                        canvas.shapes.push(Primitive::Area { outline, colour, opacity: 0.2 });
                    }
                    canvas.shapes.push(Primitive::Line {
                        points: thinned(trace(1)),
                        colour,
                        width: 1.5,
                    });
                }
                _ => {}
            }
            if matches!(self.mark, CurveStyle::Dots | CurveStyle::Rings | CurveStyle::Halos)
                || (self.mark == CurveStyle::Line && (is_few || run.len() == 1))
            {
                if is_few {
                    trace(0)
                        .zip(trace(2))
                        .for_each(|(low, high)| canvas.whisker(low, high, colour));
                }
                self.draw_dots(canvas, trace(1));
            }
        }
    }

    fn draw_dots(&self, canvas: &mut Canvas, centres: impl Iterator<Item = Position>) {
        let mut taken = BTreeSet::new();
        for centre in centres.filter(|(x, y)| taken.insert((*x as i32 / 6, *y as i32 / 6))) {
            match self.mark {
                CurveStyle::Rings => canvas.ring(centre, 4.0, self.colour),
                CurveStyle::Dots => canvas.dot(centre, 4.0, self.colour),
                CurveStyle::Halos => canvas.dot(centre, 7.5, self.colour),
                _ => canvas.dot(centre, 3.0, self.colour),
            }
        }
    }
}

/// At most the first, highest, lowest and last point of each column of pixels, which draws the same
/// line.
fn thinned(points: impl Iterator<Item = Position>) -> Vec<Position> {
    let points: Vec<Position> = points.map(|(x, y)| (x.round(), y)).collect();
    let outline = |column: &[Position]| {
        let ys = || column.iter().map(|point| point.1);
        let first = column[0];
        let last = column[column.len() - 1];
        let least = ys().fold(first.1, f64::min);
        let most = ys().fold(first.1, f64::max);
        let (near, far) = if first.1 <= last.1 { (least, most) } else { (most, least) };
        [first, (first.0, near), (first.0, far), last]
    };
    let mut kept: Vec<Position> = points.chunk_by(|a, b| a.0 == b.0).flat_map(outline).collect();
    kept.dedup();
    kept
}

fn steps(points: impl Iterator<Item = Position>) -> Vec<Position> {
    let mut corners: Vec<Position> = Vec::new();
    for (x, y) in points {
        match corners[..] {
            [.., (_, before), ref mut last] if before == last.1 => last.0 = x,
            [.., (_, level)] => corners.push((x, level)),
            [] => {}
        }
        if corners.last() != Some(&(x, y)) {
            corners.push((x, y));
        }
    }
    thinned(corners.into_iter())
}

impl Panel {
    pub(crate) fn new(y: PlotAxis, series: Vec<Curve>) -> Self {
        Self { y, series, labels: Vec::new() }
    }

    /// The series in the order to draw them:
    /// the stacked ones first, as totals, the highest at the back.
    fn layers(&self) -> Vec<Curve> {
        let (mut stack, rest): (Vec<_>, Vec<_>) =
            self.series.iter().cloned().partition(|s| s.mark == CurveStyle::Stacked);
        for upper in 1..stack.len() {
            let (below, above) = stack.split_at_mut(upper);
            above[0]
                .points
                .iter_mut()
                .zip(&below[upper - 1].points)
                .for_each(|(a, b)| a.1.mean += b.1.mean);
        }
        stack.into_iter().rev().chain(rest).collect()
    }

    fn scale(&self, along: (f64, f64)) -> Scale {
        let layers = self.layers();
        let levels = layers.iter().filter_map(|series| {
            if let CurveStyle::Level(y) = series.mark { Some(y) } else { None }
        });
        let values = layers.iter().flat_map(|series| &series.points).flat_map(|(_, y)| y.extent());
        self.y.scale(values.chain(levels), along, 36.0)
    }

    fn draw(&self, canvas: &mut Canvas, x: &Scale, across: (f64, f64), height: f64) {
        canvas.paragraph(&self.y.label, Font::HEADING);
        canvas.legend(self.series.iter().map(Curve::swatch));
        canvas.advance(6.0);
        let down = canvas.advance(height);
        let y = self.scale((down.1, down.0 + 8.0));
        x.draw_across(canvas, down, (across.0 - 4.0, canvas.right()));
        canvas.rule((across.0, down.1), (across.1, down.1), 1.0, palette::GREY);
        canvas.advance(22.0);
        if !self.series.iter().flat_map(|series| &series.points).any(|(_, y)| y.mean.is_finite()) {
            let middle = (across.0.midpoint(across.1), down.0.midpoint(down.1));
            return canvas.text("no values", middle, Font::NOTE, TextAlign::Centre);
        }
        y.draw_up(canvas, across);
        self.layers().iter().for_each(|series| series.draw(canvas, x, &y));
        for (at_x, at_y, label) in &self.labels {
            place_label(canvas, label, (x.at(*at_x), y.at(*at_y)), Frame::new(across, down));
        }
    }
}

/// Writes `label` at the first corner of `place` where it covers no dot and no other text, if there
/// is one.
fn place_label(canvas: &mut Canvas, label: &str, (x, y): Position, within: Frame) {
    let font = Font { colour: palette::INK, ..Font::TICK };
    let label = font.fitted(label, ((within.right - within.left) * 0.6).min(220.0));
    let corners = [
        (9.0, -12.0, TextAlign::Left),
        (-9.0, 12.0, TextAlign::Right),
        (9.0, 12.0, TextAlign::Left),
        (-9.0, -12.0, TextAlign::Right),
    ];
    let is_clear = |Text { frame, .. }: &Text| {
        let covers = |shape: &Primitive| match *shape {
            Primitive::Dot { centre: (x, y), radius: r, .. } => {
                frame.overlaps(&Frame::new((x - r, x + r), (y - r, y + r)))
            }
            _ => false,
        };
        let padded = Frame::new(
            (frame.left - 6.0, frame.right + 6.0),
            (frame.top - 2.0, frame.bottom + 2.0),
        );
        (within.left <= frame.left && frame.right <= within.right)
            && (within.top <= frame.top && frame.bottom <= within.bottom)
            && !canvas.texts.iter().any(|other| other.frame.overlaps(&padded))
            && !canvas.shapes.iter().any(covers)
    };
    let mut choices =
        corners.into_iter().map(|(dx, dy, align)| Text::new(&label, (x + dx, y + dy), font, align));
    let found = choices.find(is_clear);
    canvas.texts.extend(found);
}

impl Xy {
    /// One panel of `Curve::distribution`s, under the heading `share`.
    pub(crate) fn distributions(x: PlotAxis, share: &str, series: Vec<Curve>) -> Self {
        Self { x, panels: vec![Panel::new(PlotAxis::new(share, Unit::Share), series)] }
    }

    pub(super) fn draw(&self, canvas: &mut Canvas) {
        let height = (canvas.room() * 0.7).min(if self.panels.len() == 1 { 300.0 } else { 150.0 });
        let tick_width = |panel: &Panel| {
            Font::TICK.widest(panel.scale((height, 8.0)).ticks.iter().map(|tick| &tick.1))
        };
        let across = (
            canvas.left() + self.panels.iter().map(tick_width).fold(16.0, f64::max).ceil() + 8.0,
            canvas.right(),
        );
        let series = || self.panels.iter().flat_map(|panel| &panel.series);
        let uprights = series().filter_map(|series| {
            if let CurveStyle::Upright(x) = series.mark { Some(x) } else { None }
        });
        let values =
            series().flat_map(|series| &series.points).map(|point| point.0).chain(uprights);
        let inset =
            if series().any(|series| series.mark == CurveStyle::Stacked) { 0.0 } else { 12.0 };
        let x = self.x.scale(values, (across.0 + inset, across.1 - inset), 75.0);
        for panel in &self.panels {
            panel.draw(canvas, &x, across, height);
            canvas.advance(4.0);
        }
        canvas.caption(&self.x.label, across);
    }
}
