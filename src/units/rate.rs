//! Shares, and amounts per period: counts, money and chances.

use std::str::FromStr;

use super::Span;
use super::number::{bad_unit, split_number};
use super::time::time_unit;
use crate::error::{Error, Result, quoted};
use crate::limits;

/// A chance or a part of a whole, from 0 to 1. Written `"5%"`.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub(crate) struct Share(pub(crate) f64);

/// A count per period. Written `"1500/h"` or `"3/10m"`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Rate {
    pub(crate) count: f64,
    pub(crate) period: Span,
}

/// Money per period, in any one currency. Written `"0.31/h"`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Price {
    pub(crate) per_hour: f64,
}

/// The chance of an event within a period, at a constant rate. Written `"10%/h"`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Hazard {
    chance: Share,
    period: Span,
}

impl Rate {
    pub(crate) fn per_hour(self) -> f64 {
        self.count / self.period.hours()
    }
}

impl Hazard {
    /// Text that parses to the same hazard.
    pub(crate) fn exact_text(self) -> String {
        // Fifteen digits give back the percentage that was written.
        let percent: f64 =
            format!("{:.14e}", 100.0 * self.chance.0).parse().expect("it is a number");
        format!("{percent}%/{}s", self.period.exact_secs())
    }

    /// The mean time to the event; none if it never comes.
    pub(crate) fn mean_life(self) -> Option<Span> {
        (self.chance.0 > 0.0).then(|| self.period.scaled(-1.0 / (-self.chance.0).ln_1p()))
    }
}

impl FromStr for Share {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        const EXAMPLE: &str = r#""5%""#;
        match split_number(text, EXAMPLE)? {
            (percent, "%") if percent <= 100.0 => Ok(Self(percent / 100.0)),
            (_, "%") => {
                Err(Error::new(format!("{} is above 100%", quoted(text))).help("use 0% to 100%"))
            }
            (_, unit) => Err(bad_unit(text, unit, EXAMPLE)),
        }
    }
}

impl FromStr for Rate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (count, period) = number_per_period(text, r#""1500/h""#)?;
        Ok(Self { count, period })
    }
}

impl FromStr for Price {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let amount = text.trim().trim_start_matches(['$', '€', '£']);
        let (amount, period) = number_per_period(amount, r#""0.31/h""#)?;
        Ok(Self { per_hour: amount / period.hours() })
    }
}

impl FromStr for Hazard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (chance, period) = split_period(text, r#""10%/h" or "5%/30d""#)?;
        let chance: Share = chance.parse()?;
        if chance.0 == 1.0 {
            let cause = format!("{} is a certain loss, which no constant rate gives", quoted(text));
            return Err(
                Error::new(cause).help("use a chance below 100%, or give a `lifetime` instead")
            );
        }
        Ok(Self { chance, period })
    }
}

fn number_per_period(text: &str, example: &str) -> Result<(f64, Span)> {
    let (amount, period) = split_period(text, example)?;
    match split_number(amount, example)? {
        (number, "") if number <= limits::AMOUNT => Ok((number, period)),
        (_, "") => Err(Error::new(format!("{} is too large", quoted(text)))
            .help(format!("use at most {:e}", limits::AMOUNT))),
        (_, unit) => Err(bad_unit(text, unit, example)),
    }
}

fn split_period<'a>(text: &'a str, example: &str) -> Result<(&'a str, Span)> {
    let refuse = |why: &str| {
        Error::new(format!("{} {why}", quoted(text))).help(format!("write it like {example}"))
    };
    let (amount, period) =
        text.split_once('/').ok_or_else(|| refuse("has no unit: it needs a period"))?;
    let period = match time_unit(period.trim()) {
        Some(unit) => unit,
        None => period.parse().map_err(|_| refuse("has no length of time after its `/`"))?,
    };
    if period.is_zero() {
        return Err(refuse("has a period of zero"));
    }
    Ok((amount, period))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chance_per_period_gives_the_mean_life() {
        let hours = |text: &str| text.parse::<Hazard>().unwrap().mean_life().map(Span::hours);
        assert!((hours("10%/h").unwrap() - 9.491_222).abs() < 1e-5);
        assert!((hours("5%/730h").unwrap() - 14_232.0).abs() < 0.5);
        assert_eq!(hours("0%/h"), None);
    }

    #[test]
    fn reads_periods_with_and_without_a_count() {
        assert_eq!("3/10m".parse::<Rate>().unwrap().per_hour(), 18.0);
        assert_eq!("$24/d".parse::<Price>().unwrap().per_hour, 1.0);
    }

    #[test]
    fn refuses_missing_units_and_impossible_values() {
        assert!("0.31".parse::<Price>().is_err() && "5/0s".parse::<Rate>().is_err());
        assert!("101%".parse::<Share>().is_err() && "0.05".parse::<Share>().is_err());
        assert!("10%".parse::<Hazard>().is_err() && "100%/h".parse::<Hazard>().is_err());
    }
}
