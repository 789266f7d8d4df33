//! Figures as people read them: rounded, and with their units.

use crate::scenario::Unit;
use crate::study::Interval;
use crate::units::Bytes;

/// Stands for a metric with no value.
pub(crate) const NO_VALUE: &str = "-";

/// `361.2`, `8.63s`, `2h14m`, `95.1%`.
pub(crate) fn amount(value: f64, unit: Unit) -> String {
    match unit {
        _ if value < 0.0 => format!("-{}", amount(-value, unit)),
        Unit::Count | Unit::Money => rounded(value, 4),
        Unit::Bytes => Bytes::from_f64(value).rough(),
        Unit::Hours => format!("{}h", rounded(value, 4)),
        Unit::Share => format!("{}%", percent(value)),
        Unit::Seconds => duration(value),
    }
}

pub(crate) fn amount_or_dash(value: Option<f64>, unit: Unit) -> String {
    value.map_or(NO_VALUE.to_owned(), |value| amount(value, unit))
}

/// `361.2 ± 0.8`, or `97% (91.5% to 99%)` if the interval is lopsided.
pub(crate) fn with_interval(figure: Interval, unit: Unit) -> String {
    let mean = amount(figure.mean, unit);
    match interval(figure, unit) {
        Some(interval) => format!("{mean} {interval}"),
        None => mean,
    }
}

/// What `with_interval` puts after the mean. None if the figure is exact, or has no interval.
pub(crate) fn interval(figure: Interval, unit: Unit) -> Option<String> {
    let end = |end: Option<f64>| end.map_or("?".to_owned(), |end| amount(end, unit));
    match (figure.low, figure.high) {
        (None, None) => None,
        (Some(low), Some(high)) if high - low <= 1e-9 * figure.mean.abs() => None,
        (Some(low), Some(high))
            if low != 0.0 && (high + low - 2.0 * figure.mean).abs() <= 0.1 * (high - low) =>
        {
            Some(format!("± {}", amount(two_digits((high - low) / 2.0), unit)))
        }
        (low, high) => Some(format!("({} to {})", end(low), end(high))),
    }
}

/// The size of a difference, whichever way it goes.
pub(crate) fn magnitude(figure: Interval) -> Interval {
    if figure.mean >= 0.0 {
        return figure;
    }
    Interval {
        mean: -figure.mean,
        low: figure.high.map(|high| -high),
        high: figure.low.map(|low| -low),
    }
}

/// A difference, with its sign: `+12.5 ± 0.8`.
pub(crate) fn difference(figure: Interval, unit: Unit) -> String {
    format!("{}{}", if figure.mean > 0.0 { "+" } else { "" }, with_interval(figure, unit))
}

/// At least `digits` significant digits and the whole part, without trailing zeros.
fn rounded(value: f64, digits: i32) -> String {
    if value == 0.0 {
        return "0".to_owned();
    }
    if !(1e-6..1e12).contains(&value) {
        return format!("{value:.1e}");
    }
    let decimals = (digits - 1 - value.log10().floor() as i32).max(0) as usize;
    let text = format!("{value:.decimals$}");
    if decimals == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').to_owned() }
}

fn two_digits(value: f64) -> f64 {
    format!("{value:.1e}").parse().unwrap_or(value)
}

/// With enough digits that nearly all does not read as all.
fn percent(share: f64) -> String {
    let texts = (3..8).map(|digits| rounded(share * 100.0, digits));
    texts.into_iter().find(|text| text != "100").unwrap_or_else(|| "100".to_owned())
}

fn duration(seconds: f64) -> String {
    let two_units = |small: f64, per_large: u64, names: [char; 2]| {
        let count = (seconds / small).round() as u64;
        match count % per_large {
            0 => format!("{}{}", count / per_large, names[0]),
            rest => format!("{}{}{rest:02}{}", count / per_large, names[0], names[1]),
        }
    };
    match seconds {
        ..59.95 => format!("{}s", rounded(seconds, 3)),
        ..3_599.5 => two_units(1.0, 60, ['m', 's']),
        ..720_000.0 => two_units(60.0, 60, ['h', 'm']),
        _ => two_units(3_600.0, 24, ['d', 'h']),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_rounded_in_their_units() {
        let cases = [
            (361.234, Unit::Money, "361.2"),
            (36_000.4, Unit::Count, "36000"),
            (8.634, Unit::Seconds, "8.63s"),
            (-125.0, Unit::Seconds, "-2m05s"),
            (7_199.0, Unit::Seconds, "2h"),
            (0.999_96, Unit::Share, "99.996%"),
            (1.0, Unit::Share, "100%"),
        ];
        for (value, unit, text) in cases {
            assert_eq!(amount(value, unit), text);
        }
    }

    #[test]
    fn a_lopsided_interval_shows_both_ends() {
        let text = |mean, low, high| with_interval(Interval { mean, low, high }, Unit::Count);
        assert_eq!(text(10.0, Some(8.766), Some(11.234)), "10 ± 1.2");
        assert_eq!(text(0.0, Some(0.0), Some(0.037)), "0 (0 to 0.037)");
        assert_eq!(text(5.0, Some(4.0), None), "5 (4 to ?)");
    }
}
