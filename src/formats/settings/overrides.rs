//! ARC's scheduled overrides, as windows of the week.

use jiff::Timestamp;

use super::setting::{Setting, SettingField};
use crate::error::{Error, Result, quoted};
use crate::note::Code;
use crate::units::{Span, into_week};

pub(crate) const DAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

/// Windows in UTC, such as `sat 09:00-17:00`, each with its least count of runners;
/// the first that holds wins.
pub(super) type Windows = Vec<(String, u32)>;

pub(super) fn read(overrides: &SettingField) -> Result<Option<Setting<Windows>>> {
    let mut all = Windows::new();
    for (index, entry) in overrides.items().iter().enumerate() {
        let start = entry.get("startTime").parse(parse_time)?;
        let end = entry.get("endTime").parse(parse_time)?;
        entry.warn_of_unmodelled(&[("recurrenceRule.untilTime", "the override goes on for ever")]);
        let frequency = entry.at("recurrenceRule.frequency");
        let period = [("Daily", Span::DAY), ("Weekly", Span::WEEK)]
            .into_iter()
            .find(|(name, _)| frequency.is(name));
        let (Some(start), Some(end), Some(min), Some((_, period))) =
            (start, end, entry.get("minReplicas").size()?, period)
        else {
            entry.warn(
                Code::SettingLeftOut,
                format!(
                    "scheduled override {} is left out: only daily and weekly ones are modelled",
                    index + 1
                ),
            );
            continue;
        };
        let minutes = end.value.duration_since(start.value).as_mins();
        if minutes <= 0 || Span::MINUTE * minutes as u64 > period {
            let cause = "an override must last at least a minute, and no longer than its period";
            return Err(entry.refuse(Error::new(cause).help("change its endTime")));
        }
        let first = into_week(start.value).micros() / Span::MINUTE.micros();
        for window in windows(first, minutes as u64, period == Span::DAY) {
            if all.iter().all(|known| known.0 != window) {
                all.push((window, min.value));
            }
        }
    }
    Ok((!all.is_empty()).then(|| overrides.gives(all)))
}

fn parse_time(text: &str) -> Result<Timestamp> {
    let refuse = |_| {
        Error::new(format!("{} is not a time", quoted(text)))
            .help("write it like 2025-01-06T09:00:00+01:00")
    };
    text.trim().parse().map_err(refuse)
}

/// Cuts the `minutes` that start at minute `first` of the week at each midnight.
fn windows(first: u64, minutes: u64, is_daily: bool) -> Vec<String> {
    const DAY: u64 = 24 * 60;
    let clock = |minute: u64| format!("{:02}:{:02}", minute / 60, minute % 60);
    let last = first + minutes;
    let pieces = (first / DAY..last.div_ceil(DAY)).map(|day| {
        let hours = format!(
            "{}-{}",
            clock(first.saturating_sub(day * DAY)),
            clock((last - day * DAY).min(DAY))
        );
        if is_daily { hours } else { format!("{} {hours}", DAYS[day as usize % 7]) }
    });
    pieces.collect()
}
