//! The words of the language, and the error for text that does not parse.

use std::fmt::Display;
use std::ops::Range;

use winnow::ascii::{digit0, digit1};
use winnow::combinator::{alt, opt, preceded, repeat, terminated};
use winnow::error::ParserError;
use winnow::stream::Location;
use winnow::token::{one_of, take_till, take_until, take_while};
use winnow::{LocatingSlice, Parser, Stateful};

use super::syntax::VariableNames;
use crate::error::{Error, Place, quoted};

/// Why a formula does not parse.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SyntaxError {
    /// The bytes at fault, in the text that was parsed.
    pub(crate) range: Range<usize>,
    /// The cause and the remedy, with no place.
    pub(crate) error: Error,
}

impl SyntaxError {
    /// The error with its line marked. `text` is what was parsed, and `source` names its file.
    pub(crate) fn locate(self, source: impl Display, text: &str) -> Error {
        self.error.at(Place::span(source, text, self.range))
    }
}

#[derive(Debug, Default)]
pub(super) struct LexerState {
    pub(super) names: VariableNames,
    pub(super) depth: usize,
    /// Where the last word ended, before the blanks that follow it.
    pub(super) word_end: usize,
}

pub(super) type TokenInput<'a> = Stateful<LocatingSlice<&'a str>, LexerState>;
pub(super) type Parsed<T> = Result<T, LexerStop>;

#[derive(Debug)]
pub(super) enum LexerStop {
    /// Another branch of the grammar may match.
    NoMatch,
    Refused(SyntaxError),
}

impl<'a> ParserError<TokenInput<'a>> for LexerStop {
    type Inner = Self;

    fn from_input(_: &TokenInput<'a>) -> Self {
        Self::NoMatch
    }

    fn is_backtrack(&self) -> bool {
        matches!(self, Self::NoMatch)
    }

    fn into_inner(self) -> Result<Self, Self> {
        Ok(self)
    }
}

pub(super) fn refuse(
    range: Range<usize>,
    cause: impl Into<String>,
    remedy: impl Into<String>,
) -> LexerStop {
    LexerStop::Refused(SyntaxError { range, error: Error::new(cause).help(remedy) })
}

/// Refuses whatever comes next, where `wanted` should be.
pub(super) fn expected(input: &TokenInput<'_>, wanted: &str, remedy: &str) -> LexerStop {
    let rest: &str = &input.input;
    let Some(first) = rest.chars().next() else {
        let end = input.state.word_end;
        return refuse(end..end, format!("expected {wanted}, but the formula ends here"), remedy);
    };
    let length =
        rest.find(|c| !is_in_name(c) && c != '$').unwrap_or(rest.len()).max(first.len_utf8());
    let remedy = match first {
        '%' | '^' => "the arithmetic operators are + - * and /",
        '&' | '|' => "the logical operators are && and ||",
        '=' => "compare with ==, and put a `;` between two assignments",
        '[' => "take an element of a vector with val(v, i)",
        '{' | '}' => {
            "the language has no blocks or placeholders: fill in the value, or choose with `a ? b : c`"
        }
        '#' => "a comment starts with //",
        '\'' | '“' | '”' | '\\' => "write strings in plain double quotes, with no backslash",
        _ => remedy,
    };
    let start = input.current_token_start();
    refuse(
        start..start + length,
        format!("expected {wanted}, found {}", quoted(&rest[..length])),
        remedy,
    )
}

/// Skips white space and comments.
pub(super) fn blanks(input: &mut TokenInput<'_>) -> Parsed<()> {
    let spaces = take_while(1.., |c: char| c.is_whitespace() || c == '\u{feff}').void();
    let comment = ("//", take_till(0.., ['\r', '\n'])).void();
    repeat(0.., alt((spaces, comment, block_comment))).parse_next(input)
}

fn block_comment(input: &mut TokenInput<'_>) -> Parsed<()> {
    let opening = "/*".span().parse_next(input)?;
    let closed: Parsed<_> = terminated(take_until(0.., "*/"), "*/").void().parse_next(input);
    closed.map_err(|_| refuse(opening, "this comment never ends", "close it with */"))
}

/// `parser`, with the bytes that it took, and then any blanks.
pub(super) fn word<'a, T>(
    parser: impl Parser<TokenInput<'a>, T, LexerStop>,
) -> impl Parser<TokenInput<'a>, (T, Range<usize>), LexerStop> {
    let mut parser = parser.with_span();
    move |input: &mut TokenInput<'a>| {
        let (output, range) = parser.parse_next(input)?;
        input.state.word_end = range.end;
        blanks(input)?;
        Ok((output, range))
    }
}

/// Takes `symbol` if it comes next.
pub(super) fn take_symbol(
    input: &mut TokenInput<'_>,
    symbol: char,
) -> Parsed<Option<Range<usize>>> {
    opt(word(symbol).map(|(_, range)| range)).parse_next(input)
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

pub(super) fn name<'a>(input: &mut TokenInput<'a>) -> Parsed<&'a str> {
    let initial = one_of(|c: char| c.is_ascii_alphabetic() || c == '_');
    (opt('$'), initial, take_while(0.., is_in_name)).take().parse_next(input)
}

pub(super) fn number(input: &mut TokenInput<'_>) -> Parsed<f64> {
    let mantissa = alt(((digit1, opt(('.', digit0))).void(), ('.', digit1).void()));
    let exponent = opt((one_of(['e', 'E']), opt(one_of(['+', '-'])), digit1));
    match (mantissa, exponent).take().parse_to::<f64>().with_span().parse_next(input)? {
        (number, _) if number.is_finite() => Ok(number),
        (_, range) => Err(refuse(range, "this number is too large", "use one below 1e308")),
    }
}

pub(super) fn string<'a>(input: &mut TokenInput<'a>) -> Parsed<&'a str> {
    let start = input.current_token_start();
    match preceded('"', (take_till(0.., ['"', '\r', '\n']), opt('"'))).parse_next(input)? {
        (text, Some(_)) => Ok(text),
        (text, None) => {
            Err(refuse(start..start + 1 + text.len(), "this string never ends", "close it with \""))
        }
    }
}
