//! Whatever the data, no text leaves the picture or covers other text, and the SVG is well formed.

use super::palette::{BLUE, ORANGE};
use super::*;
use crate::scenario::Unit;

const UNITS: [Unit; 5] = [Unit::Count, Unit::Seconds, Unit::Hours, Unit::Money, Unit::Share];

/// One chart of each kind, with a row, a point or a cell for each value.
fn every_kind(name: &str, values: &[f64], unit: Unit) -> Vec<Chart> {
    let names: Vec<String> = (0..values.len()).map(|index| format!("{name}{index}")).collect();
    let axis = PlotAxis::new(name, unit);
    let value = |&mean: &f64| {
        mean.is_finite().then_some(Whiskered { mean, interval: Some((mean * 0.9, mean * 1.1)) })
    };
    let points =
        || values.iter().enumerate().map(|(x, y)| (x as f64, value(y).unwrap_or(f64::NAN.into())));
    let xy = |y: PlotAxis| {
        let series = [CurveStyle::Stacked, CurveStyle::Line, CurveStyle::Steps, CurveStyle::Rings]
            .map(|mark| Curve::new(name, BLUE, mark, points()));
        let labels = points().zip(&names).map(|((x, y), name)| (x, y.mean, name.clone())).collect();
        let ticks = names.iter().enumerate().map(|(x, name)| (x as f64, name.clone())).collect();
        Plot::Xy(Xy {
            x: PlotAxis { ticks, ..axis.clone() },
            panels: vec![Panel { y, series: series.to_vec(), labels }],
        })
    };
    let cells = values.iter().map(|mean| (value(mean), mean.to_string())).collect();
    let column = DotColumn { axis: axis.clone(), cells, limits: vec![0.5] };
    let rows = names
        .iter()
        .zip(values)
        .map(|(name, &size)| (name.clone(), vec![size, size], size.to_string()));
    let stretch = |(start, length): (usize, &f64)| Bar {
        start: start as f64,
        end: start as f64 + length,
        kind: start % 2,
    };
    let lane = |name: &String| TimeLane {
        name: name.clone(),
        tracks: vec![values.iter().enumerate().map(stretch).collect()],
        strip: Vec::new(),
    };
    let kinds = vec![(name.to_owned(), BLUE), (name.to_owned(), ORANGE)];
    let cells = values
        .iter()
        .cycle()
        .take(values.len().pow(2))
        .map(|mean| (value(mean).map(|it| it.mean), mean.to_string(), true));
    let keys = (name.to_owned(), names.clone());
    let plots = [
        xy(axis.clone()),
        xy(axis.clone().log()),
        Plot::DotRows(DotRows {
            names: names.clone(),
            columns: vec![column; 4],
            are_differences: values[0] < 0.0,
        }),
        Plot::StackedBars(StackedBars {
            axis: axis.clone(),
            parts: kinds.clone(),
            rows: rows.collect(),
        }),
        Plot::Lanes(Lanes {
            time: PlotAxis::time(),
            period: (0.0, values.len() as f64),
            kinds,
            lanes: names.iter().map(lane).collect(),
        }),
        Plot::Heat(vec![Heat {
            value: axis.clone().tight(),
            columns: keys.clone(),
            rows: keys,
            cells: cells.collect(),
        }]),
    ];
    plots.into_iter().map(|plot| Chart::new("chart", name, name, plot)).collect()
}

fn assert_legible(chart: &Chart, width: f64) {
    let canvas = chart.lay_out(width);
    for (place, text) in canvas.texts.iter().enumerate() {
        let frame = text.frame;
        let is_inside = frame.left >= 0.0
            && frame.top >= 0.0
            && frame.right <= width
            && frame.bottom <= canvas.height();
        assert!(is_inside, "{text:?} leaves the picture");
        let covered = canvas.texts[..place].iter().find(|other| other.frame.overlaps(&frame));
        assert!(covered.is_none(), "{text:?} covers {covered:?}");
    }
}

#[test]
fn text_stays_inside_and_apart_whatever_the_values() {
    let thirty: Vec<f64> = (0..30).map(|step| 1.7_f64.powi(step)).collect();
    let cases: [&[f64]; 7] = [
        &[0.0; 3],
        &[7.0],
        &[f64::NAN; 2],
        &[-3e5, 1e-7, f64::NAN],
        &[1e15, 1e15 + 1.0],
        &[1e-9, 2e-9],
        &thirty,
    ];
    for (values, unit) in cases.into_iter().flat_map(|values| UNITS.map(|unit| (values, unit))) {
        for chart in every_kind("base", values, unit) {
            [WIDE, NARROW].into_iter().for_each(|width| assert_legible(&chart, width));
        }
    }
}

#[test]
fn long_names_are_cut_to_fit_and_keep_their_ends() {
    for name in ["W".repeat(500), "many words ".repeat(40), "節".repeat(60)] {
        for chart in every_kind(&name, &[1.0, 2.0, 3.0], Unit::Seconds) {
            [WIDE, NARROW].into_iter().for_each(|width| assert_legible(&chart, width));
            assert!(chart.svg(WIDE).contains("2\n</text>"), "the last name lost its end");
        }
    }
}

#[test]
fn users_text_stays_text_in_svg() {
    for chart in every_kind("<b>&\u{1b}\u{0}\u{ffff}", &[1.0], Unit::Count) {
        let svg = chart.svg(WIDE);
        let document = roxmltree::Document::parse(&svg).unwrap();
        assert!(!document.descendants().any(|node| node.has_tag_name("b")));
        assert!(
            document
                .descendants()
                .any(|node| node.text().is_some_and(|text| text.contains("<b>&\u{fffd}")))
        );
    }
}

#[test]
fn ticks_are_round_in_their_unit() {
    let ticks = |axis: PlotAxis, high: f64| {
        let scale = axis.scale([0.0, 0.9, high], (0.0, 400.0), 100.0);
        scale.ticks.into_iter().map(|tick| tick.1).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(ticks(PlotAxis::time(), 86_400.0), "0 6h 12h 18h 24h");
    assert_eq!(ticks(PlotAxis::time().log(), 4_000.0), "0 1s 10s 1m 10m 1h");
    assert_eq!(ticks(PlotAxis::new("", Unit::Share), 1.0), "0% 50% 100%");
    assert_eq!(ticks(PlotAxis::new("", Unit::Count), 36_000.0), "0 10k 20k 30k");
}

#[test]
fn calendar_ticks_fall_on_the_clock_and_name_their_weekdays() {
    // A Tuesday, at half past nine.
    let axis = PlotAxis::calendar("2024-07-23T09:30:00Z".parse().unwrap());
    let ticks = |high: f64| axis.scale([0.0, high], (0.0, 400.0), 100.0).ticks;
    assert_eq!(ticks(86_400.0)[0], (9_000.0, "Tue 12:00".to_owned()));
    assert_eq!(ticks(3.0 * 86_400.0)[0], (52_200.0, "Wed 24 Jul".to_owned()));
    assert_eq!(ticks(20.0 * 86_400.0)[0].1, "Mon 29 Jul");
}

#[test]
fn a_bar_is_as_long_as_its_value() {
    let cells = [1.0, 4.0].map(|mean| (Some(mean.into()), String::new())).to_vec();
    let columns =
        vec![DotColumn { axis: PlotAxis::new("", Unit::Count), cells, limits: Vec::new() }];
    let plot = Plot::DotRows(DotRows {
        names: vec!["a".into(), "b".into()],
        columns,
        are_differences: false,
    });
    let [_, (_, png)] = Chart::new("bars", "", "", plot).files();
    let mut reader = png::Decoder::new(std::io::Cursor::new(png)).read_info().unwrap();
    let mut rgb = vec![0; reader.output_buffer_size().unwrap()];
    let line = reader.next_frame(&mut rgb).unwrap().line_size;
    let palette::Colour(red, green, blue) = palette::SKY;
    let lengths = rgb
        .chunks(line)
        .map(|line| line.chunks(3).filter(|pixel| *pixel == [red, green, blue]).count());
    let mut lengths: Vec<usize> = lengths.filter(|&length| length > 0).collect();
    lengths.dedup();
    assert!(matches!(lengths[..], [short, long] if long.abs_diff(4 * short) <= 8), "{lengths:?}");
}

#[test]
fn a_million_points_make_a_small_file() {
    let noise = (0..1_000_000_u64).map(|x| (x as f64, (x * 7_919 % 1_009) as f64));
    let panels = vec![Panel::new(
        PlotAxis::new("", Unit::Count),
        vec![Curve::new("", BLUE, CurveStyle::Steps, noise)],
    )];
    let svg = Chart::new("noise", "", "", Plot::Xy(Xy { x: PlotAxis::time(), panels })).svg(WIDE);
    assert!(svg.len() < 50_000, "{} bytes", svg.len());
}
