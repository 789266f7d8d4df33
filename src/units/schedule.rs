//! Values that follow the week, such as `"mon-fri 09:00-17:00"`.

use std::str::FromStr;

use jiff::Timestamp;

use super::Span;
use crate::error::{Error, Result, quoted};

const DAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const DAY_MINUTES: usize = 24 * 60;
const WEEK_MINUTES: usize = 7 * DAY_MINUTES;

/// How far `moment` is into its week, which starts on Monday at 00:00 UTC.
pub(crate) fn into_week(moment: Timestamp) -> Span {
    // The epoch was a Thursday.
    let since_a_monday = moment.as_microsecond() + (Span::DAY * 3).micros() as i64;
    Span::from_micros(since_a_monday.rem_euclid(Span::WEEK.micros() as i64) as u64)
}

/// Days of the week and a time of day. Hours that end before they start run into the next day.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Window {
    days: Vec<usize>,
    start_minute: usize,
    minutes: usize,
}

/// A value for every moment of the week.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Schedule<T> {
    /// When each value starts; the first starts at zero.
    steps: Vec<(Span, T)>,
}

impl<T: Copy + PartialEq> Schedule<T> {
    pub(crate) fn constant(value: T) -> Self {
        Self { steps: vec![(Span::ZERO, value)] }
    }

    /// Where windows overlap, the one listed first wins.
    pub(crate) fn new(windows: &[(Window, T)], otherwise: T) -> Self {
        let mut by_minute = vec![otherwise; WEEK_MINUTES];
        for (window, value) in windows.iter().rev() {
            for start in window.days.iter().map(|day| day * DAY_MINUTES + window.start_minute) {
                (start..start + window.minutes)
                    .for_each(|minute| by_minute[minute % WEEK_MINUTES] = *value);
            }
        }
        let mut steps: Vec<_> = (0..).map(|minute| Span::MINUTE * minute).zip(by_minute).collect();
        steps.dedup_by_key(|step| step.1);
        Self { steps }
    }

    /// The value at `time` after a Monday's start, and how much longer it surely holds.
    pub(crate) fn at(&self, time: Span) -> (T, Span) {
        if let [(_, only)] = self.steps[..] {
            return (only, Span::FOREVER);
        }
        let time = time % Span::WEEK;
        let next = self.steps.partition_point(|step| step.0 <= time);
        (self.steps[next - 1].1, self.steps.get(next).map_or(Span::WEEK, |step| step.0) - time)
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = T> {
        self.steps.iter().map(|step| step.1)
    }
}

impl FromStr for Window {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.trim().to_lowercase();
        let (days, hours) =
            lower.split_at(lower.find(|c: char| c.is_ascii_digit()).unwrap_or(lower.len()));
        match (parse_days(days.trim()), parse_hours(hours)) {
            (Some(days), Some((start_minute, minutes))) if !lower.is_empty() => {
                Ok(Self { days, start_minute, minutes })
            }
            _ => Err(Error::new(format!("{} is not a part of the week", quoted(text))).help(
                r#"write it like "mon-fri 09:00-17:00", "sat,sun", "22:00-06:00" or otherwise"#,
            )),
        }
    }
}

fn parse_days(text: &str) -> Option<Vec<usize>> {
    if text.is_empty() {
        return Some((0..7).collect());
    }
    let day = |name: &str| DAYS.iter().position(|day| name.len() >= 3 && day.starts_with(name));
    let mut days = Vec::new();
    for range in text.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let first = day(first.trim())?;
        let last = day(last.trim())?;
        days.extend((0..=(last + 7 - first) % 7).map(|offset| (first + offset) % 7));
    }
    days.sort_unstable();
    days.dedup();
    Some(days)
}

fn parse_hours(text: &str) -> Option<(usize, usize)> {
    if text.is_empty() {
        return Some((0, DAY_MINUTES));
    }
    let minute_of_day = |clock: &str| {
        let (hour, minute) = clock.trim().split_once(':')?;
        let hour = usize::from(hour.parse::<u8>().ok()?);
        let minute = usize::from(minute.parse::<u8>().ok()?);
        Some(hour * 60 + minute).filter(|total| minute < 60 && *total <= DAY_MINUTES)
    };
    let (start, end) = text.split_once('-')?;
    let start = minute_of_day(start)?;
    let end = minute_of_day(end)?;
    let minutes = if end >= start { end - start } else { end + DAY_MINUTES - start };
    (minutes > 0).then_some((start, minutes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn first_window_wins_and_nights_cross_midnight() {
        let windows = [("mon-fri 09:00-17:00", 60), ("fri", 9), ("sun 22:00-02:00", 1)];
        let schedule =
            Schedule::new(&windows.map(|(text, value)| (text.parse().unwrap(), value)), 5);
        let at = |day, hour| schedule.at(Span::DAY * day + Span::HOUR * hour);
        assert_eq!(at(0, 1), (1, Span::HOUR));
        assert_eq!(at(0, 9), (60, Span::HOUR * 8));
        assert_eq!([at(4, 10).0, at(4, 17).0, at(5, 12).0, at(7, 9).0], [60, 9, 5, 60]);
    }

    #[test]
    fn refuses_unknown_days_and_hours() {
        for text in ["", "weekdays", "mon 9-5", "mon 09:00-25:00", "09:00-09:00", "24:00-00:00"] {
            assert!(text.parse::<Window>().is_err(), "{text}");
        }
    }

    #[test]
    fn the_week_starts_on_monday() {
        assert_eq!(into_week("2025-01-07T01:00:00Z".parse().unwrap()), Span::HOUR * 25);
    }
}
