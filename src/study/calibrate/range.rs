//! `--fit KEY=LOW..HIGH`: the values that a search may give a key.

use std::str::FromStr;

use crate::error::{Error, Place, Result, shortened};
use crate::units::Span;

const FORM: &str =
    "write it like pools.main.boot=1m..10m or pools.main.nodes=2..20 or pools.main.speed=0.5..2.0";

#[derive(Clone, Debug)]
pub(crate) struct Range {
    /// They all get the same value. Never empty.
    pub(super) keys: Vec<String>,
    low: f64,
    high: f64,
    notation: RangeNotation,
}

#[derive(Clone, Debug)]
enum RangeNotation {
    Whole,
    /// A number and what follows it: nothing, `%`, `GB`, `/h`.
    Unit(String),
    /// In seconds.
    Time,
}

impl Range {
    pub(super) fn of_times(keys: Vec<String>, low: Span, high: Span) -> Self {
        Self { keys, low: low.secs(), high: high.secs(), notation: RangeNotation::Time }
    }

    /// Lets a range whose ends are whole numbers have the values between them too.
    pub(super) fn with_fractions(&self) -> Self {
        let is_whole = matches!(self.notation, RangeNotation::Whole);
        Self {
            notation: if is_whole {
                RangeNotation::Unit(String::new())
            } else {
                self.notation.clone()
            },
            ..self.clone()
        }
    }

    /// The value at `share` of the way from the low end to the high, as `--set` takes it.
    /// A range that spans a factor of ten or more is walked by ratios.
    pub(super) fn value(&self, share: f64) -> String {
        let number = match self.low > 0.0 && self.high >= 10.0 * self.low {
            true => self.low * (self.high / self.low).powf(share),
            false => self.low + (self.high - self.low) * share,
        };
        let rounded = match share {
            0.0 => self.low,
            1.0 => self.high,
            _ => three_digits(number).clamp(self.low, self.high),
        };
        match &self.notation {
            RangeNotation::Whole => number.round().to_string(),
            RangeNotation::Unit(unit) => format!("{rounded}{unit}"),
            RangeNotation::Time => Span::from_secs_f64(rounded).to_string(),
        }
    }
}

pub(super) fn three_digits(number: f64) -> f64 {
    format!("{number:.2e}").parse().unwrap_or(number)
}

impl FromStr for Range {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refuse = |cause: &str, remedy: &str| {
            Error::new(cause)
                .at(Place::whole(format!("--fit {}", shortened(text, 100))))
                .help(remedy)
        };
        let (key, range) =
            text.split_once('=').ok_or_else(|| refuse("there is no `=` after the key", FORM))?;
        let (low, high) =
            range.split_once("..").ok_or_else(|| refuse("this is not a range", FORM))?;
        let (low, high, notation) = ends(low.trim(), high.trim())
            .ok_or_else(|| refuse("its ends are not numbers in one unit", FORM))?;
        if low >= high {
            return Err(refuse(
                "this range leaves nothing to search",
                "put the lower end first; for one value, use --set",
            ));
        }
        Ok(Self { keys: vec![key.trim().to_owned()], low, high, notation })
    }
}

fn ends(low: &str, high: &str) -> Option<(f64, f64, RangeNotation)> {
    if let (Ok(low), Ok(high)) = (low.parse::<u32>(), high.parse::<u32>()) {
        return Some((low.into(), high.into(), RangeNotation::Whole));
    }
    let (from, from_unit) = split_unit(low)?;
    let (to, unit) = split_unit(high)?;
    // Zero is zero in any unit.
    let is_bare_zero = from == 0.0 && from_unit.is_empty();
    let low_time = if is_bare_zero { Some(Span::ZERO) } else { low.parse().ok() };
    match low_time.zip(high.parse::<Span>().ok()).filter(|_| !unit.is_empty()) {
        Some((low, high)) => Some((low.secs(), high.secs(), RangeNotation::Time)),
        None => (is_bare_zero || from_unit == unit)
            .then(|| (from, to, RangeNotation::Unit(unit.to_owned()))),
    }
}

fn split_unit(text: &str) -> Option<(f64, &str)> {
    let (number, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    Some((number.parse().ok().filter(|number: &f64| number.is_finite())?, unit.trim()))
}
