//! The types of the language, its operators, and how Azure prints each value.

use std::cmp::Ordering;
use std::fmt::{self, Display};
use std::sync::Arc;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::fmt::rfc2822::DateTimeParser;
use jiff::tz::Offset;

use super::outcome::DEALLOCATIONS;
use super::syntax::look_up;

/// Time in steps of 100 ns, the language's smallest unit. A timestamp counts them from 1970.
pub(super) type Ticks = i64;

pub(super) const SECOND: Ticks = 10_000_000;
const DAY: Ticks = 86_400 * SECOND;

pub(super) const INTERVALS: &[(&str, Ticks)] = &[
    ("TimeInterval_Zero", 0),
    ("TimeInterval_100ns", 1),
    ("TimeInterval_Microsecond", 10),
    ("TimeInterval_Millisecond", 10_000),
    ("TimeInterval_Second", SECOND),
    ("TimeInterval_Minute", 60 * SECOND),
    ("TimeInterval_Hour", 3_600 * SECOND),
    ("TimeInterval_Day", DAY),
    ("TimeInterval_Week", 7 * DAY),
    ("TimeInterval_Year", 365 * DAY),
];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum FormulaValue {
    Number(f64),
    Vector(Arc<Vec<f64>>),
    Text(Arc<str>),
    Time(Ticks),
    Interval(Ticks),
}

/// The value of a built-in word such as `TimeInterval_Hour` or `requeue`.
pub(super) fn constant(name: &str) -> Option<FormulaValue> {
    let interval = look_up(INTERVALS, name).map(FormulaValue::Interval);
    interval.or_else(|| look_up(DEALLOCATIONS, name).map(|_| FormulaValue::Text(name.into())))
}

impl FormulaValue {
    pub(super) fn vector(numbers: Vec<f64>) -> Self {
        Self::Vector(Arc::new(numbers))
    }

    pub(super) fn truth(holds: bool) -> Self {
        Self::Number(f64::from(holds))
    }

    /// The type's name in Azure's documentation.
    pub(super) fn type_name(&self) -> &'static str {
        match self {
            Self::Number(_) => "double",
            Self::Vector(_) => "doubleVec",
            Self::Text(_) => "string",
            Self::Time(_) => "timestamp",
            Self::Interval(_) => "timeinterval",
        }
    }

    pub(super) fn number(&self) -> Result<f64, String> {
        match self {
            Self::Number(number) => Ok(*number),
            Self::Vector(_) => {
                Err("Expected a double, found a doubleVec: reduce it with avg, min or max"
                    .to_owned())
            }
            other => Err(format!("Expected a double, found a {}", other.type_name())),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FormulaOperator {
    Or,
    And,
    /// Holds when the operands' order is this one; or, with `false`, when it is another.
    Compare(Ordering, bool),
    Add,
    Subtract,
    Multiply,
    Divide,
}

/// By precedence, loosest first. A symbol comes before any that is its prefix.
pub(super) const OPERATORS: &[&[(&str, FormulaOperator)]] = &[
    &[("||", FormulaOperator::Or)],
    &[("&&", FormulaOperator::And)],
    &[
        ("==", FormulaOperator::Compare(Ordering::Equal, true)),
        ("!=", FormulaOperator::Compare(Ordering::Equal, false)),
    ],
    &[
        ("<=", FormulaOperator::Compare(Ordering::Greater, false)),
        (">=", FormulaOperator::Compare(Ordering::Less, false)),
        ("<", FormulaOperator::Compare(Ordering::Less, true)),
        (">", FormulaOperator::Compare(Ordering::Greater, true)),
    ],
    &[("+", FormulaOperator::Add), ("-", FormulaOperator::Subtract)],
    &[("*", FormulaOperator::Multiply), ("/", FormulaOperator::Divide)],
];

impl FormulaOperator {
    pub(super) fn apply(
        self,
        left: &FormulaValue,
        right: &FormulaValue,
    ) -> Result<FormulaValue, String> {
        use FormulaValue::{Interval, Number, Text, Time, Vector};
        let on_vectors = matches!(self, Self::Add | Self::Subtract | Self::Multiply | Self::Divide);
        let value = match (left, self, right) {
            (Number(a), _, Number(b)) => Some(Number(self.on_numbers(*a, *b))),
            (Vector(a), _, Number(b)) if on_vectors => {
                Some(FormulaValue::vector(a.iter().map(|a| self.on_numbers(*a, *b)).collect()))
            }
            (Vector(a), _, Vector(b)) if on_vectors => {
                if a.len() != b.len() {
                    return Err(format!(
                        "The vectors differ in length: {} and {}",
                        a.len(),
                        b.len()
                    ));
                }
                Some(FormulaValue::vector(
                    a.iter().zip(b.iter()).map(|(a, b)| self.on_numbers(*a, *b)).collect(),
                ))
            }
            (Text(a), Self::Compare(order, is), Text(b)) => {
                Some(FormulaValue::truth((a.cmp(b) == order) == is))
            }
            (Time(a), Self::Compare(order, is), Time(b))
            | (Interval(a), Self::Compare(order, is), Interval(b)) => {
                Some(FormulaValue::truth((a.cmp(b) == order) == is))
            }
            (Number(factor), Self::Multiply, Interval(ticks))
            | (Interval(ticks), Self::Multiply | Self::Divide, Number(factor)) => {
                let scaled = self.on_numbers(*ticks as f64, *factor).round();
                (scaled.abs() < Ticks::MAX as f64).then_some(Interval(scaled as Ticks))
            }
            (Interval(a), Self::Add, Interval(b)) => a.checked_add(*b).map(Interval),
            (Interval(a), Self::Subtract, Interval(b)) | (Time(a), Self::Subtract, Time(b)) => {
                a.checked_sub(*b).map(Interval)
            }
            (Time(a), Self::Add, Interval(b)) | (Interval(b), Self::Add, Time(a)) => {
                a.checked_add(*b).filter(|sum| timestamp(*sum).is_some()).map(Time)
            }
            _ => return Err(self.mismatch(left, right)),
        };
        value.ok_or_else(|| "The time is out of range".to_owned())
    }

    fn on_numbers(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Or => f64::from(a != 0.0 || b != 0.0),
            Self::And => f64::from(a != 0.0 && b != 0.0),
            Self::Compare(Ordering::Equal, is) => f64::from((a == b) == is),
            Self::Compare(order, is) => {
                f64::from(a.partial_cmp(&b).is_some_and(|found| (found == order) == is))
            }
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
        }
    }

    fn mismatch(self, left: &FormulaValue, right: &FormulaValue) -> String {
        let symbol = OPERATORS
            .iter()
            .copied()
            .flatten()
            .find(|entry| entry.1 == self)
            .map_or("", |entry| entry.0);
        let cure = match (left, right) {
            (FormulaValue::Time(_), FormulaValue::Interval(_)) if self == Self::Subtract => {
                ": add a negative interval"
            }
            (FormulaValue::Vector(_), _) | (_, FormulaValue::Vector(_)) => {
                ": reduce the vector with avg, min or max"
            }
            _ => "",
        };
        format!("There is no operation {} {symbol} {}{cure}", left.type_name(), right.type_name())
    }
}

/// Reads one field of a timestamp.
pub(super) type TimestampMember = fn(DateTime) -> i16;

pub(super) const MEMBERS: &[(&str, TimestampMember)] = &[
    ("year", |time| time.year()),
    ("month", |time| time.month().into()),
    ("day", |time| time.day().into()),
    ("weekday", |time| time.weekday().to_monday_one_offset().into()),
    ("hour", |time| time.hour().into()),
    ("minute", |time| time.minute().into()),
    ("second", |time| time.second().into()),
];

pub(super) fn ticks(time: Timestamp) -> Ticks {
    time.as_second() * SECOND + Ticks::from(time.subsec_nanosecond() / 100)
}

fn timestamp(ticks: Ticks) -> Option<Timestamp> {
    Timestamp::new(ticks.div_euclid(SECOND), ticks.rem_euclid(SECOND) as i32 * 100).ok()
}

/// The date and time in UTC.
pub(super) fn civil(ticks: Ticks) -> DateTime {
    Offset::UTC.to_datetime(timestamp(ticks).unwrap_or(Timestamp::MIN))
}

/// Reads W3C-DTF (`2025-01-06T09:00:00Z`, or its leading parts) or RFC 1123.
/// With no zone, the time is UTC.
pub(crate) fn parse_time(text: &str) -> Option<Timestamp> {
    let text = text.trim();
    let civil = || {
        let date =
            ["-01", "-01-01"].iter().find_map(|rest| format!("{text}{rest}").parse::<Date>().ok());
        text.parse().ok().or(date.map(DateTime::from))
    };
    (text.parse().ok())
        .or_else(|| DateTimeParser::new().parse_timestamp(text).ok())
        .or_else(|| Offset::UTC.to_timestamp(civil()?).ok())
}

impl Display for FormulaValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => f.write_str(&six_digits(*number)),
            Self::Vector(numbers) => {
                write!(
                    f,
                    "[{}]",
                    numbers.iter().map(|number| six_digits(*number)).collect::<Vec<_>>().join(",")
                )
            }
            Self::Text(text) => f.write_str(text),
            Self::Time(ticks) => write!(f, "{:.3}Z", civil(*ticks)),
            Self::Interval(ticks) => write_interval(f, *ticks),
        }
    }
}

/// As C's `%g`.
pub(super) fn six_digits(number: f64) -> String {
    let scientific = format!("{:.5e}", number + 0.0);
    let Some((mantissa, exponent)) = scientific.split_once('e') else {
        return scientific.to_lowercase();
    };
    match exponent.parse::<i32>().unwrap_or(0) {
        -4..6 => scientific.parse::<f64>().unwrap_or(number).to_string(),
        exponent => {
            format!("{}e{exponent:+03}", mantissa.trim_end_matches('0').trim_end_matches('.'))
        }
    }
}

/// As ISO 8601, which Batch uses for its other durations: `PT15M`, `P1DT2H`.
fn write_interval(f: &mut fmt::Formatter<'_>, ticks: Ticks) -> fmt::Result {
    let days = (ticks / DAY).abs();
    let rest = (ticks % DAY).abs();
    f.write_str(if ticks < 0 { "-P" } else { "P" })?;
    if days > 0 {
        write!(f, "{days}D")?;
    }
    if rest > 0 || days == 0 {
        f.write_str(&jiff::SignedDuration::from_nanos(rest * 100).to_string()[1..])?;
    }
    Ok(())
}
