//! Axes: their range, their round ticks, and labels that do not collide.

use jiff::{SignedDuration, Timestamp};

use super::canvas::{Canvas, Font, TextAlign};
use super::palette;
use crate::scenario::{Scenario, Unit};
use crate::units::{Bytes, Span, into_week};

#[derive(Clone, Debug)]
pub(crate) struct PlotAxis {
    pub(crate) label: String,
    pub(crate) unit: Unit,
    /// Equal ratios take equal room. Zero still has a place.
    pub(crate) log: bool,
    /// Whether the range includes zero even if no value is near it.
    pub(crate) from_zero: bool,
    /// Ticks to use instead of round numbers, rising.
    pub(crate) ticks: Vec<(f64, String)>,
    /// The date of zero, on an axis of seconds that is ticked by the calendar.
    pub(crate) origin: Option<Timestamp>,
}

impl PlotAxis {
    /// Linear, from zero.
    pub(crate) fn new(label: impl Into<String>, unit: Unit) -> Self {
        Self {
            label: label.into(),
            unit,
            log: false,
            from_zero: true,
            ticks: Vec::new(),
            origin: None,
        }
    }

    /// Seconds since the start.
    pub(crate) fn time() -> Self {
        Self::new("Time since the start", Unit::Seconds)
    }

    /// Seconds since `origin`, shown as weekdays and hours.
    pub(crate) fn calendar(origin: Timestamp) -> Self {
        Self {
            origin: Some(origin),
            ..Self::new(format!("Time in UTC, from {}", origin.strftime("%F")), Unit::Seconds)
        }
    }

    /// The calendar, if the scenario keeps real dates.
    pub(crate) fn time_of(scenario: &Scenario) -> Self {
        scenario.calendar().map_or_else(Self::time, Self::calendar)
    }

    pub(crate) fn log(self) -> Self {
        Self { log: true, from_zero: false, ..self }
    }

    /// Covers only the values.
    pub(crate) fn tight(self) -> Self {
        Self { from_zero: false, ..self }
    }

    /// The scale for `values` over the pixels `along`, with about one tick per `spacing`.
    pub(super) fn scale(
        &self,
        values: impl IntoIterator<Item = f64>,
        along: (f64, f64),
        spacing: f64,
    ) -> Scale {
        let values: Vec<f64> = values.into_iter().filter(|value| value.is_finite()).collect();
        let values = || values.iter().copied().chain(self.ticks.iter().map(|tick| tick.0));
        let (low, high) = self.range(values());
        let least = values().filter(|&value| value > 0.0).fold(high, f64::min);
        let knee =
            (self.log && low >= 0.0 && high > 10.0 * least).then(|| least.max(high * 1e-6) / 2.0);
        let mut scale = Scale { low, high, knee, along, ticks: self.ticks.clone() };
        if scale.ticks.is_empty() {
            let wanted = ((along.1 - along.0).abs() / spacing).max(2.0);
            let whole = self.unit == Unit::Count && values().all(|value| value.fract() == 0.0);
            scale.ticks = match (knee, self.origin) {
                (Some(knee), _) => log_ticks(self.unit, low, high, knee),
                (None, Some(origin)) => calendar_ticks(origin, low, high, (high - low) / wanted),
                (None, None) => {
                    even_ticks(self.unit, low, high, ((high - low) / wanted).max(f64::from(whole)))
                }
            };
        }
        scale
    }

    /// Never empty, whatever the values.
    fn range(&self, values: impl Iterator<Item = f64>) -> (f64, f64) {
        let ends = values.chain(self.from_zero.then_some(0.0)).map(|value| (value, value));
        let (low, high) = ends.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
        match high - low {
            width if width > 1e-9 * high.abs().max(low.abs()) && width > 1e-12 => (low, high),
            _ if high.abs() < 1e-9 => (0.0, 1.0),
            _ => (low - low.abs() / 10.0, high + high.abs() / 10.0),
        }
    }
}

/// An axis fitted to its values and its pixels.
pub(super) struct Scale {
    low: f64,
    high: f64,
    /// On a log scale, the value below which it is about linear.
    knee: Option<f64>,
    pub(super) along: (f64, f64),
    pub(super) ticks: Vec<(f64, String)>,
}

impl Scale {
    /// The pixel of `value`, which is clamped to the range.
    pub(super) fn at(&self, value: f64) -> f64 {
        let warp = |value: f64| self.knee.map_or(value, |knee| (value / knee).ln_1p());
        let share = (warp(value.clamp(self.low, self.high)) - warp(self.low))
            / (warp(self.high) - warp(self.low));
        self.along.0 + share * (self.along.1 - self.along.0)
    }

    /// Grid lines over `down`, and tick labels below them that stay within `bounds`.
    pub(super) fn draw_across(&self, canvas: &mut Canvas, down: (f64, f64), bounds: (f64, f64)) {
        let ticks: Vec<(f64, &str)> =
            self.ticks.iter().map(|(value, text)| (self.at(*value), &text[..])).collect();
        for x in label_across(canvas, &ticks, down.1 + 11.0, bounds) {
            canvas.rule((x, down.0), (x, down.1 + 3.0), 1.0, palette::GRID);
        }
    }

    /// Grid lines over `across`, and tick labels to their left.
    pub(super) fn draw_up(&self, canvas: &mut Canvas, across: (f64, f64)) {
        let mut last = f64::INFINITY;
        for (value, text) in &self.ticks {
            let y = self.at(*value);
            if last - y >= Font::TICK.line_height() {
                canvas.rule((across.0, y), (across.1, y), 1.0, palette::GRID);
                canvas.text(text, (across.0 - 6.0, y), Font::TICK, TextAlign::Right);
                last = y;
            }
        }
    }
}

/// Writes as many of the labels as fit side by side, evenly thinned, and returns their places.
pub(super) fn label_across(
    canvas: &mut Canvas,
    labels: &[(f64, &str)],
    y: f64,
    bounds: (f64, f64),
) -> Vec<f64> {
    const GAP: f64 = 8.0;
    let room = (bounds.1 - bounds.0) / labels.len().clamp(1, 5) as f64 - GAP;
    let place = |&(x, text): &(f64, &str)| {
        let text = Font::TICK.fitted(text, room.max(70.0).min(bounds.1 - bounds.0));
        let half = Font::TICK.width(&text) / 2.0;
        (x, x.max(bounds.0 + half).min(bounds.1 - half), half, text)
    };
    let thinned = |stride| labels.iter().step_by(stride).map(place).collect::<Vec<_>>();
    let mut choices = (labels.len().div_ceil(60).max(1)..=labels.len()).map(thinned);
    let placed = choices.find(|placed| {
        placed.windows(2).all(|two| two[0].1 + two[0].2 + GAP <= two[1].1 - two[1].2)
    });
    let write = |(x, centre, _, text): (f64, f64, f64, String)| {
        canvas.text(&text, (centre, y), Font::TICK, TextAlign::Centre);
        x
    };
    placed.into_iter().flatten().map(write).collect()
}

/// The round steps of a clock, in seconds.
const CLOCK_STEPS: [u32; 17] =
    [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1_800, 3_600, 7_200, 10_800, 21_600, 43_200];
const DAY: f64 = 86_400.0;

/// The least of 1, 2 and 5 times a power of ten that is at least `least`.
fn round_step(least: f64) -> f64 {
    let power = 10_f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0]
        .into_iter()
        .map(|digit| digit * power)
        .find(|&step| step >= least)
        .unwrap_or(10.0 * power)
}

fn even_ticks(unit: Unit, low: f64, high: f64, least_step: f64) -> Vec<(f64, String)> {
    let step = match CLOCK_STEPS.into_iter().map(f64::from).find(|&step| step >= least_step) {
        _ if unit != Unit::Seconds || least_step < 1.0 => round_step(least_step),
        Some(step) => step,
        None => DAY * round_step((least_step / DAY).max(1.0)),
    };
    let multiples = (low / step - 1e-9).ceil() as i64..=(high / step + 1e-9).floor() as i64;
    if multiples.clone().count() < 2 && least_step > (high - low) / 20.0 {
        return even_ticks(unit, low, high, least_step / 1.5);
    }
    multiples
        .map(|multiple| multiple as f64 * step)
        .map(|value| (value, tick_text(value, step, unit)))
        .collect()
}

/// On whole hours, midnights or Mondays.
fn calendar_ticks(origin: Timestamp, low: f64, high: f64, least_step: f64) -> Vec<(f64, String)> {
    const WEEK: f64 = 7.0 * DAY;
    let mut steps = CLOCK_STEPS.into_iter().map(f64::from).chain([DAY, 2.0 * DAY, WEEK]);
    let step = steps
        .find(|&step| step >= least_step)
        .unwrap_or_else(|| WEEK * round_step(least_step / WEEK));
    let form = match step {
        ..60.0 => "%a %T",
        ..DAY => "%a %H:%M",
        _ => "%a %-d %b",
    };
    let monday = -into_week(origin).secs();
    let multiples = ((low - monday) / step).ceil() as i64..=((high - monday) / step).floor() as i64;
    let tick = |at: f64| {
        let moment =
            origin.checked_add(SignedDuration::from_micros((at * 1e6).round() as i64)).ok()?;
        Some((at, moment.strftime(form).to_string()))
    };
    multiples.filter_map(|multiple| tick(monday + multiple as f64 * step)).collect()
}

fn log_ticks(unit: Unit, low: f64, high: f64, knee: f64) -> Vec<(f64, String)> {
    let tens = |powers: std::ops::RangeInclusive<i32>| powers.map(|power| 10_f64.powi(power));
    let round: Vec<f64> = match unit {
        Unit::Seconds => tens(-6..=1)
            .chain([60.0, 600.0, 3_600.0, 21_600.0])
            .chain(tens(0..=4).map(|days| days * DAY))
            .collect(),
        _ => tens(knee.log10() as i32 - 1..=high.log10() as i32).collect(),
    };
    let shown = round.into_iter().filter(|value| (low.max(knee)..=high).contains(value));
    (low == 0.0)
        .then_some(0.0)
        .into_iter()
        .chain(shown)
        .map(|value| (value, tick_text(value, value, unit)))
        .collect()
}

/// A round value, with no more digits than tell it from its neighbours `step` away.
fn tick_text(value: f64, step: f64, unit: Unit) -> String {
    let digits = |factor: f64| {
        format!("{:.*}", (-(step * factor).log10() - 1e-9).ceil() as usize, value * factor)
    };
    match unit {
        Unit::Share if value == 0.0 => "0%".to_owned(),
        _ if value == 0.0 => "0".to_owned(),
        Unit::Seconds if value < 0.0 => format!("-{}", tick_text(-value, step, unit)),
        Unit::Seconds if step < DAY && value < 4.0 * DAY && value % 3_600.0 == 0.0 => {
            format!("{}h", value / 3_600.0)
        }
        Unit::Seconds => Span::from_secs_f64(value).to_string(),
        Unit::Share => digits(100.0) + "%",
        Unit::Bytes => Bytes::from_f64(value).rough(),
        Unit::Hours => digits(1.0) + "h",
        _ if step >= 1e12 => format!("{:e}", value as f32),
        _ if step >= 1e6 => digits(1e-6) + "M",
        _ if step >= 1e3 => digits(1e-3) + "k",
        _ => digits(1.0),
    }
}
