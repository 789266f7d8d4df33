//! Sizes and durations as Nextflow writes them. Its `GB` is 1,024 `MB`.

use crate::units::Bytes;

const SIZE_UNITS: [&str; 6] = ["B", "KB", "MB", "GB", "TB", "PB"];

/// Milliseconds, and the unit's names, the shortest first.
const DURATION_UNITS: [(u64, &[&str]); 5] = [
    (86_400_000, &["d", "day", "days"]),
    (3_600_000, &["h", "hour", "hours"]),
    (60_000, &["m", "min", "minute", "minutes"]),
    (1_000, &["s", "sec", "second", "seconds"]),
    (1, &["ms", "milli", "millis"]),
];

pub(super) fn bytes_in(unit: &str) -> Option<f64> {
    let power = SIZE_UNITS.iter().position(|name| name.eq_ignore_ascii_case(unit))?;
    Some((1_u64 << (10 * power)) as f64)
}

pub(super) fn milliseconds_in(unit: &str) -> Option<f64> {
    DURATION_UNITS.iter().find(|(_, names)| names.contains(&unit)).map(|(size, _)| *size as f64)
}

/// The number, the unit and the rest of `8 GB`, `8.GB` or `1h 30m`.
fn split_quantity(text: &str) -> Option<(f64, &str, &str)> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let number = text[..text.len() - rest.len()].parse().ok()?;
    let rest = rest.trim_start();
    let after = rest.trim_start_matches(|c: char| c.is_ascii_alphabetic());
    Some((number, &rest[..rest.len() - after.len()], after.trim_start()))
}

/// In bytes.
pub(super) fn parse_size(text: &str) -> Option<f64> {
    // Each comparison with a size parses the text anew.
    if text.len() > 64 {
        return None;
    }
    let (number, unit, "") = split_quantity(text.trim())? else { return None };
    let unit = bytes_in(unit).or_else(|| bytes_in(&format!("{unit}B")))?;
    Some((number * unit).round()).filter(|bytes| bytes.is_finite())
}

/// In milliseconds.
pub(super) fn parse_duration(text: &str) -> Option<f64> {
    let mut rest = text.trim();
    let mut total = 0.0;
    loop {
        let (number, unit, after) = split_quantity(rest)?;
        total += number * milliseconds_in(&unit.to_lowercase())?;
        if after.is_empty() {
            return Some(total);
        }
        rest = after;
    }
}

/// Exact, in the largest unit that divides it: `8.GB`.
pub(super) fn size_literal(Bytes(bytes): Bytes) -> String {
    let power = (bytes.trailing_zeros() as usize / 10).min(SIZE_UNITS.len() - 1);
    format!("{}.{}", bytes >> (10 * power), SIZE_UNITS[power])
}

/// Exact, in the largest unit that divides it: `90m`.
pub(super) fn duration_text(milliseconds: u64) -> String {
    let (size, names) = DURATION_UNITS
        .into_iter()
        .find(|(size, _)| milliseconds.is_multiple_of(*size))
        .unwrap_or((1, &["ms"]));
    format!("{}{}", milliseconds / size, names[0])
}
