//! The number at the front of every quantity.

use crate::error::{Error, Result, quoted};

/// A finite number that is not negative.
pub(crate) fn parse_number(text: &str) -> Result<f64> {
    match split_number(text, "3 or 0.25")? {
        (number, "") => Ok(number),
        _ => Err(Error::new(format!("{} is not a plain number", quoted(text)))
            .help("write it like 3 or 0.25")),
    }
}

/// Splits `text` into its leading number and the rest. `example` shows the right form.
pub(super) fn split_number<'a>(text: &'a str, example: &str) -> Result<(f64, &'a str)> {
    let text = text.trim();
    let refuse = |why: &str| {
        Error::new(format!("{} {why}", quoted(text))).help(format!("write it like {example}"))
    };
    if text.starts_with('-') {
        return Err(refuse("is negative"));
    }
    let (digits, rest) = text.split_at(number_length(text));
    if rest.strip_prefix(',').is_some_and(|after| after.starts_with(|c: char| c.is_ascii_digit())) {
        return Err(refuse(
            "has a comma in its number: use a point for decimals, and nothing for thousands",
        ));
    }
    match digits.parse::<f64>() {
        Ok(number) if number.is_finite() => Ok((number, rest.trim_start())),
        _ => Err(refuse("does not start with a finite number")),
    }
}

fn number_length(text: &str) -> usize {
    let digits = |text: &str| text.bytes().take_while(|b| b.is_ascii_digit() || *b == b'.').count();
    let mantissa = digits(text);
    let Some(exponent) = text[mantissa..].strip_prefix(['e', 'E']) else { return mantissa };
    let unsigned = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
    match digits(unsigned) {
        0 => mantissa,
        length => text.len() - unsigned.len() + length,
    }
}

/// The error for a quantity whose `unit` is missing or unknown.
pub(super) fn bad_unit(text: &str, unit: &str, example: &str) -> Error {
    let cause = match unit {
        "" => format!("{} has no unit", quoted(text)),
        _ => format!("{} has the unknown unit {}", quoted(text), quoted(unit)),
    };
    Error::new(cause).help(format!("write it like {example}"))
}
