//! Dates and times, as other programs write them.

use jiff::civil::Date;

use super::duration::fraction_micros;
use crate::error::{Error, Result, quoted};
use crate::units::Span;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
/// Abbreviations that mean one offset only, in hours.
const ZONES: [(&str, i64); 13] = [
    ("Z", 0),
    ("UTC", 0),
    ("GMT", 0),
    ("CET", 1),
    ("CEST", 2),
    ("EET", 2),
    ("EEST", 3),
    ("EST", -5),
    ("EDT", -4),
    ("MST", -7),
    ("MDT", -6),
    ("PST", -8),
    ("PDT", -7),
];

/// Which orders of day and month the dates of a table show beyond doubt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct DateOrder {
    day_first: bool,
    month_first: bool,
}

impl DateOrder {
    pub(super) fn is_known(self) -> bool {
        self.day_first || self.month_first
    }

    /// Learns from `cell`. Returns whether it could be read two ways.
    pub(super) fn learn(&mut self, cell: &str) -> bool {
        let Some(Day::YearLast { first, second, .. }) = split_day(cell).map(|(day, _)| day) else {
            return false;
        };
        self.day_first |= first > 12 && second <= 12;
        self.month_first |= second > 12 && first <= 12;
        first != second && first.max(second) <= 12
    }
}

enum Day {
    Sure { year: i16, month: i16, day: i16 },
    YearLast { first: i16, second: i16, year: i16 },
}

/// The span since 1970, taking a time with no zone as UTC.
/// None for the year 1, which means "never".
pub(crate) fn parse(text: &str, order: DateOrder) -> Result<Option<Span>> {
    let refuse = |why: &str| {
        Error::new(format!("{} {why}", quoted(text)))
            .help("write dates with the year first, like 2025-01-31 14:05:00")
    };
    let unreadable = || refuse("is not a date and time");
    let split = split_day(text);
    let rewritten = split.is_none().then(|| rewrite(text)).flatten();
    let (day, time) = split.or_else(|| split_day(rewritten.as_deref()?)).ok_or_else(unreadable)?;
    let (year, month, day) = match day {
        Day::Sure { year, month, day } => (year, month, day),
        Day::YearLast { first, second, year } => match (order.day_first, order.month_first) {
            (true, true) => {
                return Err(refuse(
                    "is among dates of which some have the day first, and some the month",
                ));
            }
            _ if first > 12 || first == second => (year, second, first),
            _ if second > 12 => (year, first, second),
            (true, false) => (year, second, first),
            (false, true) => (year, first, second),
            (false, false) => {
                return Err(refuse(
                    "is ambiguous: no date shows whether the day or the month comes first",
                ));
            }
        },
    };
    if year <= 1 {
        return Ok(None);
    }
    let date = i8::try_from(month)
        .ok()
        .zip(i8::try_from(day).ok())
        .and_then(|(m, d)| Date::new(year, m, d).ok());
    let midnight =
        date.ok_or_else(unreadable)?.duration_since(Date::constant(1970, 1, 1)).as_secs();
    let micros = midnight * 1_000_000 + time_of_day(time).ok_or_else(unreadable)?;
    let span =
        u64::try_from(micros).ok().map(Span::from_micros).filter(|span| *span < Span::FOREVER);
    span.map(Some).ok_or_else(|| refuse("is not between the years 1970 and 2255"))
}

/// A time of day, as the span since midnight.
pub(crate) fn parse_time(text: &str) -> Result<Span> {
    let micros = time_of_day(text).and_then(|micros| u64::try_from(micros).ok());
    let unreadable = || {
        Error::new(format!("{} is not a time of day", quoted(text))).help("write it like 14:05:00")
    };
    micros.map(Span::from_micros).ok_or_else(unreadable)
}

/// The number that `text` starts with, if it has at most `most` digits; how many it has;
/// and the rest.
#[inline(always)]
fn digits(text: &str, most: usize) -> Option<(i16, usize, &str)> {
    let length = text.bytes().take_while(u8::is_ascii_digit).count();
    let number = || {
        text.as_bytes()[..length]
            .iter()
            .fold(0, |number, digit| number * 10 + i16::from(digit - b'0'))
    };
    (1..=most).contains(&length).then(|| (number(), length, &text[length..]))
}

fn split_day(text: &str) -> Option<(Day, &str)> {
    let (first, first_digits, rest) = digits(text, 4)?;
    let mark = rest.chars().next().filter(|mark| matches!(mark, '-' | '/' | '.'))?;
    let (second, _, rest) = digits(&rest[1..], 2)?;
    let (third, third_digits, rest) = digits(rest.strip_prefix(mark)?, 4)?;
    let year = if third_digits == 2 { full_year(third) } else { third };
    let day = match (first_digits, third_digits, mark) {
        (4, 1 | 2, _) => Day::Sure { year: first, month: second, day: third },
        (1 | 2, 2 | 4, '.') => Day::Sure { year, month: second, day: first },
        (1 | 2, 4, _) | (1 | 2, 2, '/') => Day::YearLast { first, second, year },
        _ => return None,
    };
    Some((day, rest))
}

fn full_year(two_digits: i16) -> i16 {
    two_digits + if two_digits < 70 { 2000 } else { 1900 }
}

/// `20250131T140500Z`, and dates with a month's name, in the form that `split_day` reads.
fn rewrite(text: &str) -> Option<String> {
    match text.bytes().take_while(u8::is_ascii_digit).count() {
        8 | 14 if text.is_ascii() => {
            let time = text[8..].trim_start_matches(['T', ' ', '_', '-']);
            let date = format!("{}-{}-{}", &text[..4], &text[4..6], &text[6..8]);
            let rest = time.get(4..)?;
            Some(format!("{date} {}:{}:{rest}", &time[..2], &time[2..4]))
        }
        _ => with_month_name(text),
    }
}

fn with_month_name(text: &str) -> Option<String> {
    let text = text.to_lowercase();
    let place = |names: &[&str], word: &str| {
        names.iter().position(|name| word.len() >= 3 && name.starts_with(word))
    };
    let mut month = None;
    let mut numbers = Vec::new();
    let mut time = String::new();
    for word in text.split(' ').map(|word| word.trim_end_matches(',')) {
        if word.contains(':') || word.starts_with(['+', '-']) {
            time += word;
            continue;
        }
        for part in word.split(['-', '/', '.', ',']).filter(|part| !matches!(*part, "" | "at")) {
            match (digits(part, 4), place(&MONTHS, part)) {
                (Some((number, _, "" | "st" | "nd" | "rd" | "th")), _) => numbers.push(number),
                (_, Some(index)) => month = Some(index + 1),
                _ if place(&WEEKDAYS, part).is_some() => {}
                _ => time += part,
            }
        }
    }
    let (year, day) = match numbers[..] {
        [year @ 1000..=9999, day] | [day, year @ 1000..=9999] => (year, day),
        [day, year @ 0..=99] => (full_year(year), day),
        _ => return None,
    };
    Some(format!("{year}-{}-{day} {time}", month?))
}

/// Microseconds from midnight UTC.
fn time_of_day(text: &str) -> Option<i64> {
    let text = text.trim_start_matches(['T', 't', ' ', ',', '_', '\u{a0}']);
    if text.is_empty() {
        return Some(0);
    }
    let (hour, _, rest) = digits(text, 2)?;
    let (minute, _, rest) =
        digits(rest.strip_prefix(':')?, 2).filter(|(_, length, _)| *length == 2)?;
    let (second, _, rest) = match rest.strip_prefix(':') {
        Some(rest) => digits(rest, 2).filter(|(_, length, _)| *length == 2)?,
        None => (0, 0, rest),
    };
    let (fraction, rest) = match rest.strip_prefix(['.', ',']) {
        Some(rest) => rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count()),
        None => ("", rest),
    };
    let rest = rest.trim_start();
    let (hour, zone) = match rest.split_at_checked(2) {
        Some((half, zone)) if half.eq_ignore_ascii_case("am") && hour <= 12 => (hour % 12, zone),
        Some((half, zone)) if half.eq_ignore_ascii_case("pm") && hour <= 12 => {
            (hour % 12 + 12, zone)
        }
        _ => (hour, rest),
    };
    let seconds = i64::from(hour) * 3_600 + i64::from(minute) * 60 + i64::from(second)
        - offset_s(zone.trim_start())?;
    (hour <= 24 && minute < 60 && second <= 60)
        .then_some(seconds * 1_000_000 + fraction_micros(fraction)? as i64)
}

fn offset_s(zone: &str) -> Option<i64> {
    let Some(sign_at) = zone.find(['+', '-']) else {
        let named = || {
            ZONES
                .iter()
                .find(|(name, _)| name.eq_ignore_ascii_case(zone))
                .map(|(_, hours)| hours * 3_600)
        };
        return if zone.is_empty() { Some(0) } else { named() };
    };
    let (number, length, rest) = digits(&zone[sign_at + 1..], 4)?;
    let (hours, minutes) = match rest.strip_prefix(':') {
        Some(rest) => (number, digits(rest, 2)?.0),
        None if length > 2 => (number / 100, number % 100),
        None => (number, 0),
    };
    let sign = if zone[sign_at..].starts_with('-') { -1 } else { 1 };
    (hours <= 14 && minutes < 60)
        .then(|| sign * (i64::from(hours) * 3_600 + i64::from(minutes) * 60))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_same_moment() {
        // `date -ud @1706709900` prints this moment.
        for text in [
            "2024-01-31T14:05:00Z",
            "2024-01-31 14:05",
            "2024/1/31 14:05:00.000",
            "2024-01-31T19:35:00+05:30",
            "2024-01-31 09:05:00 -0500 EST",
            "31.01.2024 14:05:00,0",
            "31/01/24 14:05",
            "1/31/2024 2:05:00 PM",
            "31-Jan-2024 14:05",
            "January 31st, 2024 at 2:05 pm",
            "Wed Jan 31 15:05:00 CET 2024",
            "Wed, 31 Jan 2024 13:05:00 -0100",
            "20240131T140500Z",
        ] {
            assert_eq!(
                parse(text, DateOrder::default()),
                Ok(Some(Span::from_secs(1_706_709_900))),
                "{text}"
            );
        }
    }

    #[test]
    fn day_and_month_follow_the_other_dates() {
        let after = |cell| {
            let mut order = DateOrder::default();
            order.learn(cell);
            parse("01/02/1970", order).ok().flatten()
        };
        assert_eq!(after("13/02/1970"), Some(Span::DAY * 31));
        assert_eq!(after("01/13/1970"), Some(Span::DAY));
        assert_eq!(after("03/02/1970"), None);
    }

    #[test]
    fn impossible_dates_are_refused() {
        for text in [
            "2023-02-29 10:00",
            "2024-01-31 25:00",
            "2024-01-31 10:0",
            "2024-01",
            "10:00:00",
            "soon",
        ] {
            assert!(parse(text, DateOrder::default()).is_err(), "{text}");
        }
    }
}
