//! Shapes and measured text, laid out from the top down.

use super::palette::{self, Colour};
use super::render::text_width;
use crate::error::{printable, shortened};

const MARGIN: f64 = 10.0;
const NAME_GAP: f64 = 10.0;

pub(super) type Position = (f64, f64);

pub(super) struct Canvas {
    pub(super) width: f64,
    /// Everything so far is above this.
    pub(super) y: f64,
    pub(super) shapes: Vec<Primitive>,
    pub(super) texts: Vec<Text>,
}

pub(super) enum Primitive {
    Box(Frame, Colour),
    Area { outline: Vec<Position>, colour: Colour, opacity: f64 },
    Line { points: Vec<Position>, colour: Colour, width: f64 },
    Dot { centre: Position, radius: f64, colour: Colour },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Frame {
    pub(super) left: f64,
    pub(super) top: f64,
    pub(super) right: f64,
    pub(super) bottom: f64,
}

impl Frame {
    pub(super) fn new((left, right): (f64, f64), (top, bottom): (f64, f64)) -> Self {
        Self { left, top, right, bottom }
    }

    pub(super) fn overlaps(&self, other: &Self) -> bool {
        self.left < other.right
            && other.left < self.right
            && self.top < other.bottom
            && other.top < self.bottom
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Font {
    /// Pixels to the em.
    pub(super) size: f64,
    pub(super) bold: bool,
    pub(super) colour: Colour,
}

impl Font {
    pub(super) const TITLE: Self = Self { size: 15.0, bold: true, colour: palette::INK };
    pub(super) const HEADING: Self = Self { size: 12.0, bold: true, colour: palette::INK };
    pub(super) const LABEL: Self = Self { size: 12.0, bold: false, colour: palette::INK };
    pub(super) const NOTE: Self = Self { size: 11.5, bold: false, colour: palette::SLATE };
    pub(super) const TICK: Self = Self { size: 11.0, bold: false, colour: palette::SLATE };

    pub(super) fn width(self, text: &str) -> f64 {
        text_width(&drawable(text), self)
    }

    pub(super) fn widest<'a>(self, texts: impl IntoIterator<Item = &'a String>) -> f64 {
        texts.into_iter().map(|text| self.width(text)).fold(0.0, f64::max)
    }

    pub(super) fn line_height(self) -> f64 {
        (self.size * 1.4).round()
    }

    /// `text` within `room`, with its middle left out if need be:
    /// names often differ only at their ends.
    pub(super) fn fitted(self, text: &str, room: f64) -> String {
        const LONGEST: usize = 160;
        let chars: Vec<char> = text.chars().collect();
        let cut = |kept: usize| -> String {
            chars[..kept / 2]
                .iter()
                .chain(&['…'])
                .chain(&chars[chars.len() - kept.div_ceil(2)..])
                .collect()
        };
        if chars.len() <= LONGEST && self.width(text) <= room {
            return text.to_owned();
        }
        let lengths: Vec<usize> = (1..chars.len().min(LONGEST)).collect();
        cut(lengths.partition_point(|&kept| self.width(&cut(kept)) <= room))
    }

    /// `text` in at most `most` lines of `room`.
    pub(super) fn wrapped(self, text: &str, room: f64, most: usize) -> Vec<String> {
        let mut lines: Vec<String> = Vec::new();
        for word in shortened(text, 1_000).split_whitespace() {
            let is_full = lines.len() == most;
            match lines.last_mut() {
                Some(line) if is_full || self.width(&format!("{line} {word}")) <= room => {
                    *line += &format!(" {word}")
                }
                _ => lines.push(word.to_owned()),
            }
        }
        lines.iter().map(|line| self.fitted(line, room)).collect()
    }
}

/// Users' text without the characters that XML forbids or that reorder their neighbours.
pub(super) fn drawable(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

#[derive(Clone, Copy, Debug)]
pub(super) enum TextAlign {
    Left,
    Centre,
    Right,
}

#[derive(Debug)]
pub(super) struct Text {
    pub(super) text: String,
    pub(super) font: Font,
    pub(super) align: TextAlign,
    pub(super) frame: Frame,
}

impl Text {
    /// `y` is the middle of the line.
    pub(super) fn new(text: &str, (x, y): Position, font: Font, align: TextAlign) -> Self {
        let width = font.width(text);
        let left = match align {
            TextAlign::Left => x,
            TextAlign::Centre => x - width / 2.0,
            TextAlign::Right => x - width,
        };
        let frame = Frame::new((left, left + width), (y - font.size / 2.0, y + font.size / 2.0));
        Self { text: drawable(text), font, align, frame }
    }
}

/// The sample beside a name in a legend.
#[derive(Clone, Copy, Debug)]
pub(super) enum Swatch {
    Box,
    Line,
    Dashes,
    Dot,
    Ring,
}

impl Canvas {
    pub(super) fn new(width: f64) -> Self {
        Self { width, y: MARGIN, shapes: Vec::new(), texts: Vec::new() }
    }

    pub(super) fn left(&self) -> f64 {
        MARGIN
    }

    pub(super) fn right(&self) -> f64 {
        self.width - MARGIN
    }

    pub(super) fn room(&self) -> f64 {
        self.right() - self.left()
    }

    pub(super) fn height(&self) -> f64 {
        (self.y + MARGIN).ceil()
    }

    /// Takes `height` of the page, and returns its top and bottom.
    pub(super) fn advance(&mut self, height: f64) -> (f64, f64) {
        self.y += height;
        (self.y - height, self.y)
    }

    pub(super) fn text(&mut self, text: &str, at: Position, font: Font, align: TextAlign) {
        if !text.is_empty() {
            self.texts.push(Text::new(text, at, font, align));
        }
    }

    pub(super) fn paragraph(&mut self, text: &str, font: Font) {
        for line in font.wrapped(text, self.room(), 8) {
            let (top, bottom) = self.advance(font.line_height());
            self.text(&line, (self.left(), top.midpoint(bottom)), font, TextAlign::Left);
        }
    }

    /// The name of a level axis, centred under `across`.
    pub(super) fn caption(&mut self, text: &str, across: (f64, f64)) {
        for line in Font::LABEL.wrapped(text, across.1 - across.0, 3) {
            let (top, bottom) = self.advance(Font::LABEL.line_height());
            self.text(
                &line,
                (across.0.midpoint(across.1), top.midpoint(bottom)),
                Font::LABEL,
                TextAlign::Centre,
            );
        }
    }

    /// The room that names take to the left of their rows, gap included.
    pub(super) fn gutter<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> f64 {
        Font::LABEL.widest(names).min(self.room() * 0.36).ceil() + NAME_GAP
    }

    /// Writes a row's name in a `gutter`, at height `y`.
    pub(super) fn name_row(&mut self, name: &str, gutter: f64, y: f64) {
        let name = Font::LABEL.fitted(name, gutter - NAME_GAP);
        self.text(&name, (self.left() + gutter - NAME_GAP, y), Font::LABEL, TextAlign::Right);
    }

    pub(super) fn fill(&mut self, across: (f64, f64), down: (f64, f64), colour: Colour) {
        self.shapes.push(Primitive::Box(Frame::new(across, down), colour));
    }

    /// A level or upright line, drawn as a box so that it stays crisp.
    pub(super) fn rule(&mut self, from: Position, to: Position, width: f64, colour: Colour) {
        let widened = |a: f64, b: f64| (a.min(b) - width / 2.0, a.max(b) + width / 2.0);
        self.fill(widened(from.0, to.0), widened(from.1, to.1), colour);
    }

    pub(super) fn dashes(&mut self, from: Position, to: Position, colour: Colour) {
        let length = (to.0 - from.0).hypot(to.1 - from.1);
        let along = |distance: f64| {
            let share = (distance / length).min(1.0);
            (from.0 + (to.0 - from.0) * share, from.1 + (to.1 - from.1) * share)
        };
        for start in (0..length as u32).step_by(8).map(f64::from) {
            self.rule(along(start), along(start + 3.5), 1.0, colour);
        }
    }

    pub(super) fn dot(&mut self, centre: Position, radius: f64, colour: Colour) {
        self.shapes.push(Primitive::Dot { centre, radius, colour });
    }

    pub(super) fn ring(&mut self, centre: Position, radius: f64, colour: Colour) {
        self.dot(centre, radius, colour);
        self.dot(centre, radius - 1.5, palette::WHITE);
    }

    /// A level or upright interval, with a cap at each end.
    pub(super) fn whisker(&mut self, from: Position, to: Position, colour: Colour) {
        let (dx, dy) = match (to.0 - from.0, to.1 - from.1) {
            (across, _) if across.abs() >= 2.0 => (0.0, 2.5),
            (_, down) if down.abs() >= 2.0 => (2.5, 0.0),
            _ => return,
        };
        self.rule(from, to, 1.0, colour);
        for (x, y) in [from, to] {
            self.rule((x - dx, y - dy), (x + dx, y + dy), 1.0, colour);
        }
    }

    /// Names beside their swatches, in as many lines as they need.
    pub(super) fn legend<'a>(
        &mut self,
        entries: impl IntoIterator<Item = (&'a str, Colour, Swatch)>,
    ) {
        const SWATCH: f64 = 19.0;
        let mut x = f64::INFINITY;
        for (name, colour, swatch) in entries.into_iter().filter(|(name, ..)| !name.is_empty()) {
            let name = Font::TICK.fitted(name, self.room() - SWATCH);
            let width = SWATCH + Font::TICK.width(&name);
            if x + width > self.right() {
                x = self.left();
                self.advance(17.0);
            }
            let y = self.y - 8.0;
            match swatch {
                Swatch::Box => self.fill((x + 2.0, x + 14.0), (y - 5.0, y + 5.0), colour),
                Swatch::Line => self.rule((x + 1.0, y), (x + 14.0, y), 2.0, colour),
                Swatch::Dashes => self.dashes((x + 1.0, y), (x + 14.0, y), colour),
                Swatch::Dot => self.dot((x + 9.0, y), 4.0, colour),
                Swatch::Ring => self.ring((x + 9.0, y), 4.0, colour),
            }
            self.text(
                &name,
                (x + SWATCH, y),
                Font { colour: palette::INK, ..Font::TICK },
                TextAlign::Left,
            );
            x += width + 14.0;
        }
    }
}
