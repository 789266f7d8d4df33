//! Simulated time, in whole microseconds.

use std::fmt::{self, Display};
use std::ops::{Add, AddAssign, Mul, Rem, Sub};
use std::str::FromStr;

use super::number::{bad_unit, split_number};
use crate::error::{Error, Result, quoted};
use crate::limits;

/// A length of time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Span(u64);

/// A moment, counted from the start of the replication.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Instant(u64);

impl Span {
    pub(crate) const ZERO: Self = Self(0);
    pub(crate) const SECOND: Self = Self(1_000_000);
    pub(crate) const MINUTE: Self = Self::from_secs(60);
    pub(crate) const HOUR: Self = Self::from_secs(3_600);
    pub(crate) const DAY: Self = Self::from_secs(86_400);
    pub(crate) const WEEK: Self = Self::from_secs(7 * 86_400);
    /// The longest span that a user may write, and the longest run.
    pub(crate) const LIMIT: Self = Self::from_secs(limits::DAYS * 86_400);
    /// Longer than any run. Computed spans stop here, so that sums of them cannot overflow.
    pub(crate) const FOREVER: Self = Self(1 << 53);

    pub(crate) const fn from_micros(micros: u64) -> Self {
        Self(micros)
    }

    pub(crate) const fn from_secs(seconds: u64) -> Self {
        Self(seconds * 1_000_000)
    }

    /// Rounds to the microsecond (a half to the even one), within zero and `FOREVER`.
    #[inline]
    pub(crate) fn from_micros_f64(micros: f64) -> Self {
        // From 2^52 on a float's last bit is worth 1, so this sum rounds, at a third of the cost of
        // a cast.
        const WHOLE: f64 = (1_u64 << 52) as f64;
        if micros.to_bits() < WHOLE.to_bits() {
            return Self((micros + WHOLE).to_bits() - WHOLE.to_bits());
        }
        std::hint::cold_path();
        Self(micros as u64).min(Self::FOREVER)
    }

    pub(crate) fn from_secs_f64(seconds: f64) -> Self {
        Self::from_micros_f64(seconds * 1e6)
    }

    pub(crate) const fn micros(self) -> u64 {
        self.0
    }

    #[inline]
    pub(crate) fn micros_f64(self) -> f64 {
        self.0 as i64 as f64
    }

    pub(crate) fn secs(self) -> f64 {
        self.micros_f64() / 1e6
    }

    pub(crate) fn hours(self) -> f64 {
        self.secs() / 3_600.0
    }

    pub(crate) fn is_zero(self) -> bool {
        self.0 == 0
    }

    pub(crate) fn scaled(self, factor: f64) -> Self {
        Self::from_micros_f64(self.micros_f64() * factor)
    }

    /// The least multiple of `step` that is no shorter; itself, if `step` is zero.
    pub(crate) fn rounded_up_to(self, step: Self) -> Self {
        if step.is_zero() { self } else { Self(self.0.next_multiple_of(step.0)) }
    }

    /// Rounded for reading, to two units or so: `2h14m`, `7m30s`, `1.5s`.
    pub(crate) fn rough(self) -> Self {
        let step = match self {
            span if span >= Self::DAY * 2 => Self::HOUR.0,
            span if span >= Self::HOUR => Self::MINUTE.0,
            span if span >= Self::SECOND * 10 => Self::SECOND.0,
            span if span >= Self::SECOND => 100_000,
            _ => 1_000,
        };
        Self((self.0 + step / 2) / step * step)
    }
}

impl Instant {
    pub(crate) const ZERO: Self = Self(0);
    /// Later than the end of any run.
    pub(crate) const NEVER: Self = Self(1 << 58);

    /// The moment `span` after the start.
    pub(crate) const fn at(span: Span) -> Self {
        Self(span.0)
    }

    /// The time since the start.
    pub(crate) const fn elapsed(self) -> Span {
        Span(self.0)
    }

    pub(crate) fn secs(self) -> f64 {
        self.elapsed().secs()
    }
}

impl Add for Span {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl AddAssign for Span {
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

/// Stops at zero.
impl Sub for Span {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

/// Stops at `FOREVER`.
impl Mul<u64> for Span {
    type Output = Self;
    fn mul(self, times: u64) -> Self {
        Self(self.0.saturating_mul(times)).min(Self::FOREVER)
    }
}

impl Rem for Span {
    type Output = Self;
    fn rem(self, period: Self) -> Self {
        Self(self.0 % period.0)
    }
}

impl Add<Span> for Instant {
    type Output = Self;
    fn add(self, span: Span) -> Self {
        Self(self.0 + span.0)
    }
}

/// Stops at the start.
impl Sub<Span> for Instant {
    type Output = Self;
    fn sub(self, span: Span) -> Self {
        Self(self.0.saturating_sub(span.0))
    }
}

/// Zero if `earlier` is in fact later.
impl Sub for Instant {
    type Output = Span;
    fn sub(self, earlier: Self) -> Span {
        Span(self.0.saturating_sub(earlier.0))
    }
}

/// The length of a unit of time, such as `h` or `min`.
pub(crate) fn time_unit(name: &str) -> Option<Span> {
    Some(match name {
        "us" | "µs" => Span(1),
        "ms" => Span(1_000),
        "s" | "sec" | "secs" | "second" | "seconds" => Span::SECOND,
        "m" | "min" | "mins" | "minute" | "minutes" => Span::MINUTE,
        "h" | "hr" | "hrs" | "hour" | "hours" => Span::HOUR,
        "d" | "day" | "days" => Span::DAY,
        "w" | "week" | "weeks" => Span::WEEK,
        _ => return None,
    })
}

impl FromStr for Span {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        const EXAMPLE: &str = r#""250ms", "90s", "1h30m" or "2d""#;
        let mut rest = text;
        let mut micros = 0.0;
        loop {
            let (number, after) = split_number(rest, EXAMPLE)?;
            let (unit, after) =
                after.split_at(after.find(|c: char| !c.is_alphabetic()).unwrap_or(after.len()));
            micros +=
                number * time_unit(unit).ok_or_else(|| bad_unit(text, unit, EXAMPLE))?.micros_f64();
            rest = after.trim_start();
            if rest.is_empty() {
                break;
            }
        }
        if micros > Self::LIMIT.micros_f64() {
            let cause =
                format!("{} is longer than the limit of {} days", quoted(text), limits::DAYS);
            return Err(Error::new(cause).help("use a shorter time"));
        }
        if micros > 0.0 && micros <= 0.5 {
            let cause = format!("{} is less than a microsecond, the clock's step", quoted(text));
            return Err(Error::new(cause).help(r#"write "0s", or at least "1us""#));
        }
        Ok(Self::from_micros_f64(micros))
    }
}

/// The exact text form, which parses back to the same span.
impl Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if (1_000..1_000_000).contains(&self.0) {
            return f.pad(&format!("{}ms", self.0 as f64 / 1e3));
        }
        let mut text = String::new();
        let mut rest = *self;
        for (unit, name) in [(Self::DAY, "d"), (Self::HOUR, "h"), (Self::MINUTE, "m")] {
            if rest >= unit {
                text += &format!("{}{name}", rest.0 / unit.0);
                rest = rest % unit;
            }
        }
        if !rest.is_zero() || text.is_empty() {
            text += &format!("{}s", rest.secs());
        }
        f.pad(&text)
    }
}

impl Display for Instant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.elapsed().fmt(f)
    }
}

impl Span {
    /// Its seconds, with no more decimals than it takes.
    pub(crate) fn exact_secs(self) -> impl fmt::Display {
        Seconds(self)
    }
}

struct Seconds(Span);

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whole = self.0.micros() / 1_000_000;
        match self.0.micros() % 1_000_000 {
            0 => write!(f, "{whole}"),
            fraction => {
                let zeros = (1..6).take_while(|places| fraction % 10_u64.pow(*places) == 0).count();
                write!(
                    f,
                    "{whole}.{:0digits$}",
                    fraction / 10_u64.pow(zeros as u32),
                    digits = 6 - zeros
                )
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_unit_and_sums_of_them() {
        for (text, seconds) in [
            ("250ms", 0.25),
            ("1h30m", 5400.0),
            ("1.5 h", 5400.0),
            ("2d", 172_800.0),
            ("1e3s", 1e3),
        ] {
            assert_eq!(text.parse::<Span>().unwrap().secs(), seconds, "{text}");
        }
    }

    #[test]
    fn refuses_what_is_not_a_span() {
        let cases = [
            ("90", "no unit"),
            ("1h30", "no unit"),
            ("-1s", "negative"),
            ("nan", "finite"),
            ("1e999s", "finite"),
        ];
        for (text, cause) in cases.into_iter().chain([
            ("1,5h", "comma"),
            ("3y", "unknown unit"),
            ("99999d", "limit"),
        ]) {
            assert!(text.parse::<Span>().unwrap_err().cause().contains(cause), "{text}");
        }
    }

    #[test]
    fn text_form_reads_back_exactly() {
        for micros in
            [0, 1, 999, 1_001, 59_999_999, 3_600_000_000, 90_061_000_001, Span::LIMIT.0 - 1]
        {
            assert_eq!(Span(micros).to_string().parse(), Ok(Span(micros)));
        }
        assert_eq!(Span::from_secs(8_049).rough().to_string(), "2h14m");
    }
}
