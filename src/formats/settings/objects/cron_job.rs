//! A CronJob that runs `kubectl patch` to set the warm runners of a scale set.

use serde_json::Value;

use super::SettingsObject;
use crate::error::Result;

/// What one such job does.
pub(crate) struct WarmStep {
    pub(crate) scale_set: String,
    pub(crate) runners: u32,
    /// When it runs, from Monday at 00:00 UTC.
    pub(crate) minutes_of_week: Vec<u32>,
}

impl WarmStep {
    pub(super) fn is_set_by(cron_job: &Value) -> bool {
        command(cron_job).is_some()
    }

    pub(crate) fn read(object: &SettingsObject) -> Result<Self> {
        let spec = &object.body["spec"];
        let is_in_utc = spec["timeZone"].as_str().is_none_or(|zone| zone.ends_with("UTC"));
        let times = spec["schedule"].as_str().filter(|_| is_in_utc).and_then(minutes_of_week);
        let Some(((scale_set, runners), minutes_of_week)) = command(&object.body).zip(times) else {
            let error = object
                .refuse("its schedule is not one time of day in UTC, on some days of the week");
            return Err(error.help("write it like `30 7 * * 1-5`, with `timeZone: Etc/UTC`"));
        };
        Ok(Self { scale_set, runners, minutes_of_week })
    }
}

/// The scale set that it patches, and the `minRunners` that it gives it.
fn command(cron_job: &Value) -> Option<(String, u32)> {
    let words = cron_job.pointer("/spec/jobTemplate/spec/template/spec/containers/0/args")?;
    let mut words = words.as_array()?.iter().filter_map(Value::as_str);
    words.find(|word| word.starts_with("autoscalingrunnerset"))?;
    let name = words.next()?;
    let patch: Value = words.find_map(|word| word.parse().ok())?;
    Some((name.to_owned(), patch["spec"]["minRunners"].as_u64()?.try_into().ok()?))
}

fn minutes_of_week(schedule: &str) -> Option<Vec<u32>> {
    let [minute, hour, "*", "*", days] = schedule.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    let up_to = |text: &str, most: u32| text.parse::<u32>().ok().filter(|number| *number <= most);
    let time_of_day = up_to(hour, 23)? * 60 + up_to(minute, 59)?;
    let mut minutes = Vec::new();
    for range in if days == "*" { "0-6" } else { days }.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        // Cron counts from Sunday.
        let days = up_to(first, 7)?..=up_to(last, 7)?;
        minutes.extend(days.map(|day| (day + 6) % 7 * 24 * 60 + time_of_day));
    }
    Some(minutes).filter(|minutes| !minutes.is_empty())
}
