//! The built-in functions.

use super::value::{FormulaValue, parse_time, six_digits, ticks};
use crate::error::quoted;

#[derive(Clone, Copy, Debug)]
pub(super) enum Function {
    /// Of a list, flattened. `None` if the list is too short.
    Reduce(fn(&[f64]) -> Option<f64>),
    /// Of one double, or of each element of a list.
    Each(fn(f64) -> f64),
    /// Of a vector and a double.
    Pick(fn(&[f64], f64) -> Result<f64, String>),
    Time,
    Rand,
    Stop,
}

const ANY: usize = usize::MAX;

/// Each with the least and the most arguments that it takes.
pub(super) const FUNCTIONS: &[(&str, (Function, usize, usize))] = &[
    ("avg", (Function::Reduce(mean), 1, ANY)),
    ("min", (Function::Reduce(least), 1, ANY)),
    ("max", (Function::Reduce(greatest), 1, ANY)),
    ("sum", (Function::Reduce(|list| Some(list.iter().sum())), 1, ANY)),
    ("len", (Function::Reduce(|list| Some(list.len() as f64)), 1, ANY)),
    ("range", (Function::Reduce(|list| Some(greatest(list)? - least(list)?)), 1, ANY)),
    (
        "norm",
        (Function::Reduce(|list| Some(list.iter().map(|x| x * x).sum::<f64>().sqrt())), 1, ANY),
    ),
    ("std", (Function::Reduce(deviation), 1, ANY)),
    ("lg", (Function::Each(f64::log2), 1, ANY)),
    ("ln", (Function::Each(f64::ln), 1, ANY)),
    ("log", (Function::Each(f64::log10), 1, ANY)),
    ("ceil", (Function::Each(f64::ceil), 1, 1)),
    ("floor", (Function::Each(f64::floor), 1, 1)),
    ("round", (Function::Each(f64::round), 1, 1)),
    ("percentile", (Function::Pick(percentile), 2, 2)),
    ("val", (Function::Pick(element), 2, 2)),
    ("time", (Function::Time, 0, 1)),
    ("rand", (Function::Rand, 0, 0)),
    ("stop", (Function::Stop, 0, 0)),
];

/// Adds a double, or the elements of a vector, to a list of arguments.
pub(super) fn flatten(value: &FormulaValue, list: &mut Vec<f64>) -> Result<(), String> {
    match value {
        FormulaValue::Vector(numbers) => list.extend_from_slice(numbers),
        other => list.push(other.number()?),
    }
    Ok(())
}

pub(super) fn time_from(value: &FormulaValue) -> Result<FormulaValue, String> {
    let FormulaValue::Text(text) = value else {
        return Err(format!("Expected a string, found a {}", value.type_name()));
    };
    parse_time(text).map(|time| FormulaValue::Time(ticks(time))).ok_or_else(|| {
        format!(
            "{} is not a time like 2025-01-06T09:00:00Z or Mon, 06 Jan 2025 09:00:00 GMT",
            quoted(text)
        )
    })
}

fn mean(list: &[f64]) -> Option<f64> {
    (!list.is_empty()).then(|| list.iter().sum::<f64>() / list.len() as f64)
}

// Unlike `f64::min`, these two keep a NaN, so that 0 / 0 cannot pass for a target.
fn least(list: &[f64]) -> Option<f64> {
    list.iter().copied().reduce(|a, b| if b < a || b.is_nan() { b } else { a })
}

fn greatest(list: &[f64]) -> Option<f64> {
    list.iter().copied().reduce(|a, b| if b > a || b.is_nan() { b } else { a })
}

fn deviation(list: &[f64]) -> Option<f64> {
    let mean = mean(list)?;
    let squares: f64 = list.iter().map(|x| (x - mean).powi(2)).sum();
    Some((squares / (list.len() - 1).max(1) as f64).sqrt())
}

/// By nearest rank.
fn percentile(list: &[f64], percent: f64) -> Result<f64, String> {
    if !(0.0..=100.0).contains(&percent) {
        return Err(format!("The percentile {} is not from 0 to 100", six_digits(percent)));
    }
    if list.is_empty() {
        return Err("The vector is empty".to_owned());
    }
    let rank = (percent * list.len() as f64 / 100.0).ceil() as usize;
    Ok(*list.to_vec().select_nth_unstable_by(rank.clamp(1, list.len()) - 1, f64::total_cmp).1)
}

fn element(list: &[f64], index: f64) -> Result<f64, String> {
    let found = list.get(index as usize).filter(|_| index >= 0.0);
    found.copied().ok_or_else(|| {
        format!("A vector of length {} has no element {}", list.len(), six_digits(index))
    })
}
