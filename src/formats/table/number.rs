//! Numbers with either decimal mark, and with marks between the thousands.

use crate::error::{Error, Result, quoted};

/// Which decimal marks the numbers of a column or a table show beyond doubt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Marks {
    pub(super) point: bool,
    pub(super) comma: bool,
    /// The separator hints at decimal commas, though no number shows one.
    pub(super) comma_likely: bool,
}

impl Marks {
    pub(crate) const POINT: Self = Self { point: true, comma: false, comma_likely: false };

    pub(super) fn is_known(self) -> bool {
        self.point || self.comma
    }

    /// Learns from the number that `cell` starts with. Returns whether it could be read two ways.
    pub(crate) fn learn(&mut self, cell: &str) -> bool {
        let (digits, rest) = split(cell);
        if !rest.chars().all(|c| c.is_alphabetic() || matches!(c, ' ' | '%')) {
            return false;
        }
        match mark_of(digits) {
            Mark::Decimal(mark) if value(digits, mark).is_some() => {
                *(if mark == '.' { &mut self.point } else { &mut self.comma }) = true;
                false
            }
            mark => matches!(mark, Mark::Doubtful(_)),
        }
    }

    /// The decimal mark, for a number whose one `mark` is followed by three digits.
    fn settle(self, mark: char) -> Option<char> {
        match (self.point, self.comma, mark) {
            (true, false, _) | (true, true, '.') => Some('.'),
            (false, true, _) => Some(','),
            (false, false, '.') if !self.comma_likely => Some('.'),
            (false, false, ',') if self.comma_likely => Some(','),
            _ => None,
        }
    }
}

enum Mark {
    None,
    Decimal(char),
    /// As in `1,234`.
    Doubtful(char),
}

fn mark_of(digits: &str) -> Mark {
    let Some(at) = digits.rfind(['.', ',']) else { return Mark::None };
    let whole = &digits[..at];
    let mark = char::from(digits.as_bytes()[at]);
    let fraction = &digits[at + 1..];
    if whole.contains(mark) {
        Mark::Decimal(if mark == '.' { ',' } else { '.' })
    } else if fraction.len() == 3 && (1..=3).contains(&whole.len()) && !whole.starts_with('0') {
        Mark::Doubtful(mark)
    } else {
        Mark::Decimal(mark)
    }
}

/// Splits off the leading digits, with the marks among them.
pub(super) fn split(text: &str) -> (&str, &str) {
    let is_part = |at: usize, c: char| match c {
        '0'..='9' | '.' => true,
        ',' | ' ' | '\'' | '’' | '_' | '\u{a0}' | '\u{202f}' => {
            at > 0 && text[at + c.len_utf8()..].starts_with(|next: char| next.is_ascii_digit())
        }
        _ => false,
    };
    text.split_at(
        text.char_indices().find(|&(at, c)| !is_part(at, c)).map_or(text.len(), |(at, _)| at),
    )
}

/// None unless the digits before `decimal` are ungrouped, or in threes.
fn value(digits: &str, decimal: char) -> Option<f64> {
    if digits.bytes().all(|b| b.is_ascii_digit() || (b == b'.' && decimal == '.')) {
        return digits.parse().ok();
    }
    let (whole, fraction) = digits.split_once(decimal).unwrap_or((digits, ""));
    let groups: Vec<&str> = whole.split(|c: char| !c.is_ascii_digit()).collect();
    let in_threes =
        (1..=3).contains(&groups[0].len()) && groups[1..].iter().all(|group| group.len() == 3);
    (groups.len() == 1 || in_threes)
        .then(|| format!("{}.{fraction}", groups.concat()).parse().ok())?
}

/// The unsigned, finite number that `text` starts with, and what follows it.
pub(crate) fn leading(text: &str, marks: Marks) -> Result<Option<(f64, &str)>> {
    let (digits, rest) = split(text);
    let (exponent, rest) = split_exponent(rest);
    let decimal = match mark_of(digits) {
        Mark::None => '.',
        Mark::Decimal(mark) => mark,
        Mark::Doubtful(mark) if exponent != 0 => mark,
        Mark::Doubtful(mark) => marks.settle(mark).ok_or_else(|| {
            Error::new(format!("in {} the `{mark}` could mark the decimals or the thousands", quoted(text)))
                .help("save the file with commas between cells, points for decimals and nothing between thousands")
        })?,
    };
    let number = value(digits, decimal).and_then(|number| match exponent {
        0 => Some(number),
        _ => format!("{number}e{exponent}").parse().ok(),
    });
    Ok(number.filter(|number| number.is_finite()).map(|number| (number, rest.trim_start())))
}

fn split_exponent(text: &str) -> (i32, &str) {
    let Some(signed) = text.strip_prefix(['e', 'E']) else { return (0, text) };
    let rest = signed
        .strip_prefix(['+', '-'])
        .unwrap_or(signed)
        .trim_start_matches(|c: char| c.is_ascii_digit());
    signed[..signed.len() - rest.len()].parse().map_or((0, text), |exponent| (exponent, rest))
}

/// The sign as a factor, and the rest.
pub(super) fn split_sign(text: &str) -> (f64, &str) {
    match text.strip_prefix(['-', '−']) {
        Some(rest) => (-1.0, rest),
        None => (1.0, text.strip_prefix('+').unwrap_or(text)),
    }
}

/// None if `text` is anything but a number.
pub(super) fn bare(text: &str, marks: Marks) -> Result<Option<f64>> {
    // Dates and clock times are the commonest cells that are no number.
    if text.bytes().rev().take(16).any(|byte| byte == b':') {
        return Ok(None);
    }
    if let Ok(whole) = text.parse::<i64>() {
        return Ok(Some(whole as f64));
    }
    let (sign, text) = split_sign(text);
    Ok(leading(text, marks)?.filter(|(_, rest)| rest.is_empty()).map(|(number, _)| sign * number))
}

pub(crate) fn parse(text: &str, marks: Marks) -> Result<f64> {
    bare(text, marks)?.ok_or_else(|| {
        Error::new(format!("{} is not a number", quoted(text))).help("write it like 3 or 0.25")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_numbers_that_leave_no_doubt() {
        for text in [
            "1234.5",
            "1234,5",
            "1,234.5",
            "1.234,5",
            "1 234,5",
            "1'234.5",
            "1.2345E+03",
            "+1234.50",
        ] {
            assert_eq!(parse(text, Marks::default()), Ok(1234.5), "{text}");
        }
        for text in ["1,2,3", "12 34", "1.2.3", "inf", "1e999", ".", "5x"] {
            assert!(parse(text, Marks::default()).is_err(), "{text}");
        }
    }

    #[test]
    fn three_digits_after_a_mark_follow_the_other_numbers() {
        let after = |cell| {
            let mut marks = Marks::default();
            marks.learn(cell);
            parse("1,234", marks).ok()
        };
        assert_eq!([after("2,5"), after("2.5"), after("25")], [Some(1.234), Some(1234.0), None]);
    }
}
