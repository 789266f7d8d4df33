//! Sizes of memory.

use std::fmt::{self, Display};
use std::str::FromStr;

use super::number::{bad_unit, split_number};
use crate::error::{Error, Result, quoted};
use crate::limits;

/// An amount of memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Bytes(pub(crate) u64);

const UNITS: [(&str, u64); 11] = [
    ("PiB", 1 << 50),
    ("PB", 1_000_000_000_000_000),
    ("TiB", 1 << 40),
    ("TB", 1_000_000_000_000),
    ("GiB", 1 << 30),
    ("GB", 1_000_000_000),
    ("MiB", 1 << 20),
    ("MB", 1_000_000),
    ("KiB", 1 << 10),
    ("kB", 1_000),
    ("B", 1),
];

impl Bytes {
    /// Rounded up to a size that one would write: a quarter of a GiB, or from 8 GiB a whole one.
    pub(crate) fn as_request(self) -> Self {
        let step = if self.0 > 8 << 30 { 1 << 30 } else { 256 << 20 };
        Self(self.0.max(1).next_multiple_of(step)).min(Self::LIMIT)
    }

    /// The most that a user may write or a draw may give.
    pub(crate) const LIMIT: Self = Self(limits::MEMORY_BYTES);

    /// The memory of a node that has no limit.
    pub(crate) const UNLIMITED: Self = Self(u64::MAX);

    pub(crate) fn from_f64(bytes: f64) -> Self {
        Self((bytes + 0.5) as u64).min(Self::LIMIT)
    }

    /// Rounded for reading: `4.13GB`.
    pub(crate) fn rough(self) -> String {
        let mut decimal = UNITS.iter().filter(|(name, _)| !name.contains('i'));
        let (name, size) = decimal.find(|(_, size)| self.0 >= *size).unwrap_or(&("B", 1));
        format!("{}{name}", (self.0 as f64 / *size as f64 * 100.0).round() / 100.0)
    }
}

impl FromStr for Bytes {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        const EXAMPLE: &str = r#""512MiB", "4GB" or "10Gi""#;
        let (number, unit) = split_number(text, EXAMPLE)?;
        // Kubernetes leaves the B off, and its lone `m` is a thousandth, not a million.
        let names_it = |name: &str| {
            name.eq_ignore_ascii_case(unit)
                || (!matches!(unit, "" | "m") && name[..name.len() - 1].eq_ignore_ascii_case(unit))
        };
        let size = match UNITS.iter().find(|(name, _)| names_it(name)) {
            Some((_, size)) => *size as f64,
            None if number == 0.0 && unit.is_empty() => 0.0,
            None => return Err(bad_unit(text, unit, EXAMPLE)),
        };
        if number * size > Self::LIMIT.0 as f64 {
            let cause = format!("{} is more than the limit of {}", quoted(text), Self::LIMIT);
            return Err(Error::new(cause).help("use a smaller size"));
        }
        Ok(Self::from_f64(number * size))
    }
}

/// The exact text form, in the largest unit that divides it.
impl Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fits = |size: u64| self.0 >= size && self.0.is_multiple_of(size);
        let (name, size) = UNITS.iter().find(|(_, size)| fits(*size)).unwrap_or(&("B", 1));
        write!(f, "{}{name}", self.0 / size)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_binary_from_decimal_units() {
        for (text, bytes) in
            [("512MiB", 512 << 20), ("4GB", 4_000_000_000), ("10Gi", 10 << 30), ("1.5 k", 1_500)]
        {
            assert_eq!(text.parse(), Ok(Bytes(bytes)));
            assert_eq!(Bytes(bytes).to_string().parse(), Ok(Bytes(bytes)));
        }
        for text in ["512", "100m", "-1GB", "9PiB"] {
            assert!(text.parse::<Bytes>().is_err(), "{text}");
        }
    }
}
