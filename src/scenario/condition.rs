//! Requirements such as `wait_p95_s <= 2m`.

use serde::{Deserialize, Serialize};

use super::{Metric, Unit};
use crate::error::{Error, Result, did_you_mean, quoted};
use crate::units::{Bytes, Share, Span, parse_number};

const FORM: &str =
    "write it like `wait_p95_s <= 2m`, `deadline_met >= 95%` or `p95(makespan_s) <= 8h`";

/// `METRIC OP VALUE`, about a statistic across replications.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Condition {
    /// As the user wrote it.
    pub(crate) text: String,
    /// The name of one of the scenario's metrics.
    pub(crate) metric: String,
    pub(crate) statistic: Statistic,
    pub(crate) comparison: Comparison,
    /// In the metric's own unit.
    pub(crate) value: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Statistic {
    Mean,
    /// `p95(...)` is 0.95.
    Quantile(f64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Comparison {
    Below,
    AtMost,
    Above,
    AtLeast,
    Equal,
}

impl Condition {
    /// Reads `text`, which must be about one of `metrics`.
    pub(crate) fn parse(text: &str, metrics: &[Metric]) -> Result<Self> {
        let text = text.trim();
        let Some((subject, comparison, value)) = split(text) else {
            return Err(Error::new(format!(
                "{} compares with none of <, <=, >, >= and ==",
                quoted(text)
            ))
            .help(FORM));
        };
        let (statistic, name) = parse_subject(subject.trim())?;
        let metric = Metric::find(name, metrics)?;
        let value = parse_value(value.trim(), metric)
            .map_err(|error| error.about(format!("in {}", quoted(text))))?;
        Ok(Self {
            text: text.to_owned(),
            metric: metric.name.clone(),
            statistic,
            comparison,
            value,
        })
    }
}

impl Metric {
    /// The metric called `name`, or an error that offers the nearest.
    pub(crate) fn find<'a>(name: &str, metrics: &'a [Self]) -> Result<&'a Self> {
        metrics.iter().find(|metric| metric.name == name).ok_or_else(|| {
            let names = metrics.iter().map(|metric| &metric.name);
            Error::new(format!("unknown metric {}", quoted(name))).help(did_you_mean(name, names))
        })
    }
}

fn split(text: &str) -> Option<(&str, Comparison, &str)> {
    use Comparison::*;
    let (subject, rest) = text.split_at(text.find(['<', '>', '='])?);
    [("<=", AtMost), (">=", AtLeast), ("==", Equal), ("<", Below), (">", Above)]
        .into_iter()
        .find_map(|(sign, comparison)| Some((subject, comparison, rest.strip_prefix(sign)?)))
}

fn parse_subject(text: &str) -> Result<(Statistic, &str)> {
    let Some((function, name)) = text.strip_suffix(')').and_then(|text| text.split_once('('))
    else {
        return Ok((Statistic::Mean, text));
    };
    let share =
        function.strip_prefix('p').and_then(|percent| Some(parse_number(percent).ok()? / 100.0));
    let statistic = match (function.trim(), share) {
        ("mean", _) => Statistic::Mean,
        (_, Some(share)) if share > 0.0 && share < 1.0 => Statistic::Quantile(share),
        _ => {
            let cause = format!("{} is not a percentile above 0 and below 100", quoted(function));
            return Err(Error::new(cause).help(FORM));
        }
    };
    Ok((statistic, name.trim()))
}

/// A plain number is in the metric's own unit.
fn parse_value(text: &str, metric: &Metric) -> Result<f64> {
    if text.is_empty() {
        return Err(Error::new("the value is missing").help(FORM));
    }
    match (metric.measure.unit(), parse_number(text)) {
        (Unit::Share, Ok(number)) if number > 1.0 => {
            Err(Error::new(format!("{} is a share, from 0 to 1", metric.name))
                .help("for a percentage, add `%`"))
        }
        (_, Ok(number)) => Ok(number),
        (Unit::Seconds, _) => text.parse().map(Span::secs),
        (Unit::Bytes, _) => text.parse().map(|Bytes(bytes)| bytes as f64),
        (Unit::Hours, _) => text.parse().map(Span::hours),
        (Unit::Share, _) => text.parse().map(|Share(share)| share),
        (Unit::Money, _) => parse_number(text.trim_start_matches(['$', '€', '£'])),
        (Unit::Count, not_a_number) => not_a_number,
    }
}

#[cfg(test)]
mod tests {
    use super::Comparison::*;
    use super::Statistic::*;
    use super::*;
    use crate::scenario::Source;

    fn parse(text: &str) -> Result<Condition> {
        let scenario = Source::from_text("s", "pools.spot.nodes = 1\nworkloads.w.duration = '1m'")?
            .resolve()?;
        Condition::parse(text, &scenario.metrics())
    }

    #[test]
    fn values_are_read_in_the_unit_of_the_metric() {
        for (text, expected) in [
            ("wait_p95_s <= 2m", (Mean, AtMost, 120.0)),
            ("wait_p95_s<90", (Mean, Below, 90.0)),
            ("deadline_met >= 95%", (Mean, AtLeast, 0.95)),
            ("utilization > 0.5", (Mean, Above, 0.5)),
            ("p95(makespan_s) <= 8h", (Quantile(0.95), AtMost, 28_800.0)),
            ("pools.spot.node_hours < 2d", (Mean, Below, 48.0)),
            ("p5( cost ) < $10", (Quantile(0.05), Below, 10.0)),
            ("lost_oom == 0", (Mean, Equal, 0.0)),
        ] {
            let condition = parse(text).unwrap();
            assert_eq!(
                (condition.statistic, condition.comparison, condition.value),
                expected,
                "{text}"
            );
        }
    }

    #[test]
    fn a_doubtful_condition_is_refused() {
        for (text, words) in [
            ("wait_p95 <= 2m", "did you mean `wait_p95_s`?"),
            ("cost = 3", "none of"),
            ("cost <", "missing"),
            ("cost < 2m", "plain number"),
            ("cost < nan", "finite"),
            ("deadline_met >= 95", "add `%`"),
            ("wait_mean_s < 5%", "unit"),
            ("p100(cost) < 3", "percentile"),
            ("p1e-323(cost) < 3", "percentile"),
        ] {
            assert!(parse(text).unwrap_err().to_string().contains(words), "{text}");
        }
    }
}
