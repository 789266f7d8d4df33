//! Plots of a sweep or a plan along its keys: lines and heat maps.

use super::palette;
use super::points::{limits, telling};
use super::{Chart, Curve, CurveStyle, Heat, Panel, Plot, PlotAxis, Whiskered, Xy};
use crate::report::figure::{NO_VALUE, amount};
use crate::report::words::{heading, joined};
use crate::scenario::Unit;
use crate::study::{Point, Study, Verdict};
use crate::units::{Bytes, Span};

/// Of one chart, unless more metrics are required; and then.
const PANELS: usize = 4;
const MOST_PANELS: usize = 10;
/// The most keys that get a chart of lines each.
const MOST_KEYS: usize = 8;
const MOST_MAPS: usize = 4;
/// The most columns, and rows, of a heat map.
const MOST_CELLS: usize = 50;

/// The points along one or two keys, with every other key as it is in the featured point.
pub(super) struct Slice<'a> {
    study: &'a Study,
    /// Indices into `Study::varied`: the key with the most values, and the next.
    across: usize,
    down: Option<usize>,
    featured: usize,
}

impl<'a> Slice<'a> {
    pub(super) fn new(study: &'a Study) -> Option<Self> {
        let mut keys: Vec<usize> =
            (0..study.varied.len()).filter(|&key| study.varied[key].values.len() > 1).collect();
        keys.sort_by_key(|&key| {
            let values = &study.varied[key].values;
            (quantities(values).is_none(), std::cmp::Reverse(values.len()))
        });
        Some(Self {
            study,
            across: *keys.first()?,
            down: keys.get(1).copied(),
            featured: study.featured()?,
        })
    }

    /// Whether there is one key, whose values are names and not amounts.
    pub(super) fn is_list(&self) -> bool {
        self.down.is_none() && quantities(self.values(self.across)).is_none()
    }

    fn values(&self, key: usize) -> &'a [String] {
        &self.study.varied[key].values
    }

    fn stride(&self, key: usize) -> usize {
        self.study.varied[key + 1..].iter().map(|axis| axis.values.len()).product()
    }

    /// Which of its values `key` has in the featured point.
    fn place(&self, key: usize) -> usize {
        self.featured / self.stride(key) % self.values(key).len()
    }

    fn point(&self, column: usize, row: usize) -> &'a Point {
        let moved = |index: usize, key, to: usize| {
            index + to * self.stride(key) - self.place(key) * self.stride(key)
        };
        let index = moved(self.featured, self.across, column);
        &self.study.points[self.down.map_or(index, |key| moved(index, key, row))]
    }

    /// Sentences on the keys that are held still, and on a plan's uneven effort.
    fn caveats(&self) -> String {
        let others = (0..self.study.varied.len())
            .filter(|&key| key != self.across && Some(key) != self.down);
        let setting = |key: usize| {
            format!("{}={}", self.study.varied[key].key, self.values(key)[self.place(key)])
        };
        let fixed: Vec<String> = others.map(setting).collect();
        let mut text =
            if fixed.is_empty() { String::new() } else { format!(" All with {}.", joined(&fixed)) };
        if self.study.plan.is_some() {
            text += " Points that left the race early had few replications, so their figures are rough.";
        }
        text
    }

    /// One chart for one or two keys.
    /// Of more, each gets its own, with the others as they are in the featured point.
    pub(super) fn lines(&self) -> Vec<Chart> {
        let keys: Vec<usize> =
            (0..self.study.varied.len()).filter(|&key| self.values(key).len() > 1).collect();
        if keys.len() <= 2 {
            return self.chart_of_lines("lines").into_iter().collect();
        }
        let mut charts = Vec::new();
        for across in keys.into_iter().take(MOST_KEYS) {
            let name = if charts.is_empty() {
                "lines".to_owned()
            } else {
                format!("lines-{}", charts.len() + 1)
            };
            charts.extend(Self { across, down: None, ..*self }.chart_of_lines(&name));
        }
        charts
    }

    /// The leading metrics, but for those that only the keys that are held still move.
    fn metrics(&self) -> Vec<(&'a str, Unit)> {
        let featured = &self.study.points[self.featured];
        let rows = self.down.map_or(1, |down| self.values(down).len());
        let points = || {
            (0..rows).flat_map(|row| {
                (0..self.values(self.across).len()).map(move |at| self.point(at, row))
            })
        };
        let varies = |metric: &str| {
            points()
                .any(|it| it.mean(metric).is_some_and(|mean| Some(mean) != featured.mean(metric)))
        };
        let mut metrics = telling(self.study);
        let is_one_of_many =
            self.down.is_none() && self.study.points.len() > self.values(self.across).len();
        if is_one_of_many && metrics.iter().any(|(metric, _)| varies(metric)) {
            metrics.retain(|(metric, _)| varies(metric));
        }
        let required =
            metrics.iter().filter(|(metric, _)| limits(featured, metric).next().is_some()).count();
        metrics.truncate((1 + required).clamp(PANELS, MOST_PANELS));
        metrics
    }

    /// A panel for each leading metric, with a line for each value of the second key if those are
    /// few.
    fn chart_of_lines(&self, name: &str) -> Option<Chart> {
        let key = &self.study.varied[self.across].key;
        let values = self.values(self.across);
        let names = match self.down {
            Some(down) => self
                .values(down)
                .iter()
                .map(|value| format!("{}={value}", self.study.varied[down].key))
                .collect(),
            None => vec![String::new()],
        };
        let places = quantities(values).filter(|_| names.len() <= palette::SERIES.len())?;
        let mut order: Vec<usize> = (0..values.len()).collect();
        order.sort_by(|&a, &b| places[a].total_cmp(&places[b]));
        let panel = |(metric, unit): (&str, Unit)| {
            let line = |(row, name): (usize, &String)| {
                let value = |column| {
                    self.point(column, row).figure(metric).map_or(f64::NAN.into(), Whiskered::from)
                };
                Curve::new(
                    name,
                    palette::SERIES[row],
                    CurveStyle::Line,
                    order.iter().map(|&at| (places[at], value(at))),
                )
            };
            let mut series: Vec<Curve> = names.iter().enumerate().map(line).collect();
            let required = limits(&self.study.points[self.featured], metric);
            series.extend(
                required
                    .map(|limit| Curve::guide("required", palette::RED, CurveStyle::Level(limit))),
            );
            if self.study.plan.as_ref().is_some_and(|plan| plan.best.is_some()) {
                series.push(Curve::guide(
                    "chosen",
                    palette::SLATE,
                    CurveStyle::Upright(places[self.place(self.across)]),
                ));
            }
            Panel::new(metric_axis(heading(metric, unit), unit, &series), series)
        };
        let panels: Vec<Panel> = self.metrics().into_iter().map(panel).collect();
        let x = key_axis(key, order.iter().map(|&at| (places[at], values[at].clone())).collect());
        let note = format!("Means with 95% intervals.{}", self.caveats());
        let title = format!("{}: the effect of {key}", self.study.scenario);
        (!panels.is_empty()).then(|| Chart::new(name, title, note, Plot::Xy(Xy { x, panels })))
    }

    pub(super) fn heat(&self) -> Option<Chart> {
        let thinned = |key: usize| {
            let values = self.values(key);
            let places: Vec<usize> =
                (0..values.len()).step_by(values.len().div_ceil(MOST_CELLS)).collect();
            (
                (
                    self.study.varied[key].key.clone(),
                    places.iter().map(|&at| values[at].clone()).collect(),
                ),
                places,
            )
        };
        let ((columns, across), (rows, down)) = (thinned(self.across), thinned(self.down?));
        let points: Vec<&Point> = down
            .iter()
            .flat_map(|&row| across.iter().map(move |&at| self.point(at, row)))
            .collect();
        let is_flagged = |point: &Point| point.verdict() == Some(Verdict::Holds);
        let map = |(metric, unit): (&str, Unit)| {
            let cell = |point: &&Point| {
                let mean = point.mean(metric);
                (
                    mean,
                    mean.map_or(NO_VALUE.to_owned(), |mean| amount(mean, unit)),
                    is_flagged(point),
                )
            };
            let means = points.iter().filter_map(|point| point.mean(metric)).collect();
            let value = spread_axis(heading(metric, unit), unit, means).tight();
            Heat {
                value,
                columns: columns.clone(),
                rows: rows.clone(),
                cells: points.iter().map(cell).collect(),
            }
        };
        let maps: Vec<Heat> = telling(self.study).into_iter().take(MOST_MAPS).map(map).collect();
        let mut note = "Means across replications.".to_owned();
        if points.iter().any(|point| is_flagged(point)) {
            note += " An orange corner marks a point that meets every requirement.";
        }
        if across.len() < self.values(self.across).len()
            || down.len() < self.values(self.down?).len()
        {
            note += &format!(" At most {MOST_CELLS} evenly spaced values of each key are shown.");
        }
        let title = format!("{}: {} against {}", self.study.scenario, rows.0, columns.0);
        (!maps.is_empty())
            .then(|| Chart::new("heatmap", title, note + &self.caveats(), Plot::Heat(maps)))
    }
}

/// On a log scale if a linear one would press most of the values flat.
pub(super) fn metric_axis(label: String, unit: Unit, series: &[Curve]) -> PlotAxis {
    let means = series.iter().flat_map(|series| &series.points).map(|point| point.1.mean);
    spread_axis(label, unit, means.collect())
}

pub(super) fn spread_axis(label: String, unit: Unit, mut values: Vec<f64>) -> PlotAxis {
    values.retain(|&value| value > 0.0);
    values.sort_by(f64::total_cmp);
    match values[..] {
        [.., most] if unit != Unit::Share && most > 30.0 * values[(values.len() - 1) / 2] => {
            PlotAxis::new(label + ", log scale", unit).log()
        }
        _ => PlotAxis::new(label, unit),
    }
}

/// Ticked at the key's own values, as they were written; on a log scale if they grow by ratios.
fn key_axis(key: &str, ticks: Vec<(f64, String)>) -> PlotAxis {
    let low = ticks[0].0;
    let middle = ticks[(ticks.len() - 1) / 2].0;
    let high = ticks[ticks.len() - 1].0;
    let is_geometric = ticks.len() > 3
        && high > 10.0 * ticks[usize::from(low == 0.0)].0
        && middle - low < (high - low) / 4.0;
    let axis = match is_geometric {
        true => PlotAxis::new(format!("{key} (log scale)"), Unit::Count).log(),
        false => PlotAxis::new(key, Unit::Count).tight(),
    };
    PlotAxis { ticks, ..axis }
}

/// The values as numbers, if all are amounts of one kind.
fn quantities(values: &[String]) -> Option<Vec<f64>> {
    let all = |read: &dyn Fn(&str) -> Option<f64>| {
        values.iter().map(|value| read(value)).collect::<Option<Vec<_>>>()
    };
    let unit = values.first()?.trim_start_matches(|c: char| c.is_ascii_digit() || "-.".contains(c));
    all(&|value| value.parse().ok().map(Span::secs))
        .or_else(|| all(&|value| value.parse().ok().map(|Bytes(bytes)| bytes as f64)))
        .or_else(|| {
            all(&|value| {
                value.strip_suffix(unit)?.parse().ok().filter(|number: &f64| number.is_finite())
            })
        })
}
