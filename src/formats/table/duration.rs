//! Lengths of time, as other programs write them.

use super::number::{self, Marks};
use crate::error::{Error, Result, quoted};
use crate::limits;
use crate::units::{Span, time_unit};

/// The length of a unit named in lower case.
pub(crate) fn unit(name: &str) -> Option<Span> {
    time_unit(match name {
        "micros" | "microseconds" => "us",
        "msec" | "millis" | "millisecond" | "milliseconds" => "ms",
        _ => name,
    })
}

/// `1h 30m`, `1-02:03:04`, `7 days, 0:00:00`, `PT5M`, or a bare number of `bare_unit`s.
pub(crate) fn parse(text: &str, bare_unit: Option<Span>, marks: Marks) -> Result<Span> {
    let micros = signed_micros(text, bare_unit, marks)?;
    if micros < 0.0 {
        return Err(Error::new(format!("{} is negative", quoted(text)))
            .help("correct it, or empty the cell"));
    }
    if micros > Span::LIMIT.micros_f64() {
        let cause = format!("{} is longer than the limit of {} days", quoted(text), limits::DAYS);
        return Err(Error::new(cause).help("check the value and its unit"));
    }
    Ok(Span::from_micros_f64(micros))
}

pub(crate) fn signed_micros(text: &str, bare_unit: Option<Span>, marks: Marks) -> Result<f64> {
    match (number::bare(text, marks)?, bare_unit) {
        (Some(count), Some(unit)) => return Ok(count * unit.micros_f64()),
        (Some(0.0), None) => return Ok(0.0),
        (Some(_), None) => {
            return Err(Error::new(format!("{} has no unit", quoted(text))).help(
                "write it like 90s, or end the column's name with the unit, as in `_s` or `_h`",
            ));
        }
        (None, _) => {}
    }
    let (sign, rest) = number::split_sign(text);
    let micros = if rest.contains(':') {
        clock(rest, bare_unit)?
    } else if let Some(period) = rest.strip_prefix(['P', 'p']) {
        iso_period(period)
    } else {
        with_units(rest, marks)?
    };
    micros.map(|micros| sign * micros).ok_or_else(|| {
        Error::new(format!("{} is not a length of time", quoted(text)))
            .help("write it like 90s, 1h 30m or 01:30:00")
    })
}

fn with_units(mut text: &str, marks: Marks) -> Result<Option<f64>> {
    let mut micros = 0.0;
    loop {
        let Some((count, rest)) = number::leading(text, marks)? else { return Ok(None) };
        let (name, rest) =
            rest.split_at(rest.find(|c: char| !c.is_alphabetic()).unwrap_or(rest.len()));
        let Some(unit) = unit(name).or_else(|| unit(&name.to_lowercase())) else { return Ok(None) };
        micros += count * unit.micros_f64();
        text = rest.trim_start_matches([' ', ',', '\u{a0}']).trim_start_matches("and ");
        if text.is_empty() {
            return Ok(Some(micros));
        }
    }
}

/// Before the `T`, an `M` is a month, which has no fixed length.
fn iso_period(text: &str) -> Option<f64> {
    let (days, time) = text.split_once(['T', 't']).unwrap_or((text, ""));
    with_units(&format!("{days}{time}"), Marks::POINT).ok()?.filter(|_| !days.contains(['M', 'm']))
}

fn clock(text: &str, bare_unit: Option<Span>) -> Result<Option<f64>> {
    let hours_at =
        text.split(':').next().and_then(|head| head.rfind(['-', '.', ' '])).map_or(0, |at| at + 1);
    let (days, time) = text.split_at(hours_at);
    let smallest = match (time.matches(':').count(), bare_unit) {
        (2, _) => 1.0,
        (1, _) if !days.is_empty() => 60.0,
        (1, _) if time.contains(['.', ',']) => 1.0,
        (1, Some(Span::SECOND)) => 1.0,
        (1, Some(Span::HOUR)) => 60.0,
        (1, _) => {
            return Err(Error::new(format!(
                "{} could be hours and minutes, or minutes and seconds",
                quoted(text)
            ))
            .help("write all three parts, like 01:30:00"));
        }
        _ => return Ok(None),
    };
    let count = || {
        days.trim_end_matches(['-', '.', ' ', ',']).trim_end_matches("days").trim_end_matches("day")
    };
    let days = if hours_at == 0 {
        Some(0)
    } else {
        count().trim_end_matches([' ', 'd']).parse::<u32>().ok()
    };
    let (whole, fraction) = time.split_once(['.', ',']).unwrap_or((time, ""));
    let seconds = whole.split(':').enumerate().try_fold(0.0, |sum, (place, part)| {
        part.parse::<u32>()
            .ok()
            .filter(|part| place == 0 || *part < 60)
            .map(|part| sum * 60.0 + f64::from(part))
    });
    Ok((|| {
        Some(
            (f64::from(days?) * 86_400.0 + seconds? * smallest) * 1e6
                + fraction_micros(fraction)? as f64,
        )
    })())
}

/// The digits after a second's decimal mark, rounded to microseconds.
pub(super) fn fraction_micros(digits: &str) -> Option<u64> {
    let padded = digits.bytes().chain(std::iter::repeat(b'0')).take(7);
    let is_digits = digits.bytes().all(|b| b.is_ascii_digit());
    is_digits.then(|| (padded.fold(0, |sum, digit| sum * 10 + u64::from(digit - b'0')) + 5) / 10)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_same_length() {
        for text in [
            "1d 2h 3m 4s",
            "1-02:03:04",
            "1.02:03:04",
            "26:03:04",
            "1 day, 2:03:04",
            "1 days 02:03:04.000",
            "P1DT2H3M4S",
            "1 Day, 2 hours, 3 minutes and 4 seconds",
            "93784000ms",
            "93784,0 s",
        ] {
            assert_eq!(parse(text, None, Marks::default()), Ok(Span::from_secs(93_784)), "{text}");
        }
    }

    #[test]
    fn doubtful_or_impossible_lengths_are_refused() {
        for text in
            ["12:30", "90", "P1M", "1:75:00", "-5s", "5 parsecs", "1e30h", "1:2:3:4", "1:00:00 AM"]
        {
            assert!(parse(text, None, Marks::default()).is_err(), "{text}");
        }
    }
}
