//! A canvas as SVG or PNG, through plotters and a font that is built in.

use std::sync::Once;

use maud::html;
use plotters::backend::{BitMapBackend, DrawingBackend, SVGBackend};
use plotters::coord::Shift;
use plotters::drawing::{DrawingArea, DrawingAreaErrorKind, IntoDrawingArea};
use plotters::element::{Circle, PathElement, Polygon, Rectangle};
use plotters::style::text_anchor::{HPos, Pos, VPos};
use plotters::style::{Color, FontDesc, FontFamily, FontStyle, register_font};
use unicode_width::UnicodeWidthChar;

use super::canvas::{Canvas, Font, Position, Primitive, Text, TextAlign, drawable};
use super::palette::WHITE;

/// No wider than DejaVu, which is what text is measured in, so a reader without it loses nothing.
const FAMILY: &str = "DejaVu Sans, Helvetica, Arial, sans-serif";
/// plotters draws on whole pixels, so both forms are drawn at twice their size.
const ZOOM: f64 = 2.0;
/// plotters' font size for an em of 1:
/// in a bitmap it is DejaVu's line, in SVG a constant of its own.
const BITMAP_EM: f64 = 1.164;
const SVG_EM: f64 = 1.24;

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    Svg,
    Bitmap,
}

fn face(font: Font, size: f64) -> FontDesc<'static> {
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| {
        for (style, bytes) in
            [(FontStyle::Normal, dejavu::sans::regular()), (FontStyle::Bold, dejavu::sans::bold())]
        {
            assert!(register_font(FAMILY, style, bytes).is_ok(), "the built-in font is valid");
        }
    });
    FontDesc::new(
        FontFamily::Name(FAMILY),
        size,
        if font.bold { FontStyle::Bold } else { FontStyle::Normal },
    )
}

pub(super) fn text_width(text: &str, font: Font) -> f64 {
    const EM: f64 = 100.0;
    let (width, _) = face(font, EM * BITMAP_EM).box_size(text).expect("the font is registered");
    // DejaVu has no Chinese or Japanese.
    // A browser draws those an em wide, which is more than DejaVu's blank.
    let wide = text.chars().filter(|c| c.width() == Some(2)).count();
    (f64::from(width) / EM + 0.45 * wide as f64) * font.size
}

pub(super) fn svg(canvas: &Canvas, title: &str) -> String {
    let mut drawn = String::new();
    let size = pixels(canvas);
    draw(canvas, SVGBackend::with_string(&mut drawn, size).into_drawing_area(), Encoding::Svg)
        .expect("drawn in memory");
    // plotters' own first line has no room for a title or the zoom, and it spells out defaults on
    // every shape.
    let body = drawn.split_once('\n').map_or("", |(_, body)| body);
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" role=\"img\" width=\"{}\" height=\"{}\" viewBox=\"0 0 {} {}\">\n{}\n{}",
        canvas.width,
        canvas.height(),
        size.0,
        size.1,
        html! { title { (drawable(title)) } }.into_string(),
        body.replace(" opacity=\"1\"", "").replace(" stroke=\"none\"", ""),
    )
}

pub(super) fn png(canvas: &Canvas) -> Vec<u8> {
    let (width, height) = pixels(canvas);
    let mut rgb = vec![0; width as usize * height as usize * 3];
    draw(
        canvas,
        BitMapBackend::with_buffer(&mut rgb, (width, height)).into_drawing_area(),
        Encoding::Bitmap,
    )
    .expect("drawn in memory");
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    encoder.set_filter(png::Filter::Up);
    encoder
        .write_header()
        .and_then(|mut writer| writer.write_image_data(&rgb))
        .expect("encoded in memory");
    file
}

fn pixels(canvas: &Canvas) -> (u32, u32) {
    ((canvas.width * ZOOM) as u32, (canvas.height() * ZOOM) as u32)
}

fn pixel((x, y): Position) -> (i32, i32) {
    ((x * ZOOM).round() as i32, (y * ZOOM).round() as i32)
}

type Drawn<B> = Result<(), DrawingAreaErrorKind<<B as DrawingBackend>::ErrorType>>;

fn draw<B: DrawingBackend>(
    canvas: &Canvas,
    area: DrawingArea<B, Shift>,
    form: Encoding,
) -> Drawn<B> {
    area.fill(&WHITE)?;
    canvas.shapes.iter().try_for_each(|shape| draw_shape(shape, &area, form))?;
    canvas.texts.iter().try_for_each(|text| draw_text(text, &area, form))?;
    area.present()
}

fn draw_shape<B: DrawingBackend>(
    shape: &Primitive,
    area: &DrawingArea<B, Shift>,
    form: Encoding,
) -> Drawn<B> {
    let path = |points: &[Position]| points.iter().copied().map(pixel).collect::<Vec<_>>();
    match shape {
        Primitive::Box(frame, colour) => {
            let from = pixel((frame.left, frame.top));
            let to = pixel((frame.right, frame.bottom));
            if to.0 <= from.0 || to.1 <= from.1 {
                return Ok(());
            }
            area.draw(&Rectangle::new([from, to], colour.filled()))
        }
        Primitive::Area { outline, colour, opacity } => {
            area.draw(&Polygon::new(path(outline), colour.mix(*opacity)))
        }
        Primitive::Dot { centre, radius, colour } => {
            area.draw(&Circle::new(pixel(*centre), (radius * ZOOM) as u32, colour.filled()))
        }
        Primitive::Line { points, colour, width } => {
            let path = path(points);
            let style = colour.stroke_width((width * ZOOM) as u32);
            match form {
                Encoding::Svg => area.draw(&PathElement::new(path, style)),
                // Drawn whole, a thick line grows spikes at its sharp turns.
                Encoding::Bitmap => {
                    path.windows(2).try_for_each(|ends| area.draw(&PathElement::new(ends, style)))
                }
            }
        }
    }
}

fn draw_text<B: DrawingBackend>(
    text: &Text,
    area: &DrawingArea<B, Shift>,
    form: Encoding,
) -> Drawn<B> {
    let Text { text, font, align, frame } = text;
    let (x, anchor) = match align {
        TextAlign::Left => (frame.left, HPos::Left),
        TextAlign::Centre => (frame.left.midpoint(frame.right), HPos::Center),
        TextAlign::Right => (frame.right, HPos::Right),
    };
    let (em, drop) = if form == Encoding::Svg { (SVG_EM, 0.08) } else { (BITMAP_EM, 0.26) };
    let style =
        face(*font, font.size * em * ZOOM).color(&font.colour).pos(Pos::new(anchor, VPos::Center));
    area.draw_text(text, &style, pixel((x, frame.top.midpoint(frame.bottom) + drop * font.size)))
}
