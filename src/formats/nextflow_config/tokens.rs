//! Groovy's words, numbers, strings and brackets.
//!
//! Only what leaves the structure in doubt is refused. An error gives its line and no excerpt,
//! since the line may hold a secret.

use std::rc::Rc;

use super::expressions::{Accessor, GroovyExpression};
use super::statements::{self, Body};
use crate::error::{Error, Place, Result};
use crate::limits;

/// Longer symbols come before those that they start with.
const SYMBOLS: [&str; 44] = [
    "==~", "<=>", "..<", "?.", "?:", "..", "==", "!=", "<=", ">=", "&&", "||", "**", "=~", "->",
    "<<", ">>", "+=", "-=", "*=", "/=", "++", "--", "*.", "=", "?", ":", ".", ",", ";", "<", ">",
    "+", "-", "*", "/", "%", "!", "&", "|", "^", "~", "@", "\\",
];
/// Stands for anything that no rule of the grammar takes.
const STRAY: Atom = Atom::Symbol("@");
const MOST_LEXEMES: usize = 4 * limits::SETTINGS_VALUES;

pub(super) struct Lexeme {
    pub(super) atom: Atom,
    pub(super) line: usize,
    pub(super) starts_line: bool,
}

pub(super) enum Atom {
    Word(String),
    Number(f64),
    Text(String),
    /// A string with `$` in it, as the parts to join.
    Template(Rc<[GroovyExpression]>),
    Symbol(&'static str),
    Parentheses(Vec<Lexeme>),
    Brackets(Vec<Lexeme>),
    /// Parsed as soon as it closes, so that no later choice between readings parses it twice.
    Braces(Body),
}

impl Lexeme {
    pub(super) fn word(&self) -> Option<&str> {
        if let Atom::Word(word) = &self.atom { Some(word) } else { None }
    }

    /// A word or a plain string: either may name a setting.
    pub(super) fn key(&self) -> Option<&str> {
        if let Atom::Word(key) | Atom::Text(key) = &self.atom { Some(key) } else { None }
    }

    pub(super) fn symbol(&self) -> Option<&'static str> {
        if let Atom::Symbol(symbol) = self.atom { Some(symbol) } else { None }
    }

    pub(super) fn is(&self, symbol: &str) -> bool {
        self.symbol() == Some(symbol)
    }
}

pub(super) fn parse(file: &str, text: &str) -> Result<Body> {
    let rest = text.trim_start_matches('\u{feff}');
    let mut scanner = Scanner { file, rest, line: 1, depth: 0, lexemes: 0, runaway_string: None };
    if rest.starts_with("#!") {
        scanner.take_while(|c| c != '\n');
    }
    Ok(statements::parse(&scanner.sequence(None)?, 0))
}

pub(super) fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '$')
}

struct Scanner<'a> {
    file: &'a str,
    rest: &'a str,
    line: usize,
    depth: usize,
    lexemes: usize,
    /// The line of the first one-line string that ran past its line. `nextflow config` prints such
    /// strings, so they pass, but if the file then makes no sense it is the likely cause.
    runaway_string: Option<usize>,
}

impl<'a> Scanner<'a> {
    fn advance(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.line += taken.matches('\n').count();
        self.rest = rest;
        taken
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        self.advance(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()))
    }

    fn take(&mut self, prefix: &str) -> bool {
        let is_there = self.rest.starts_with(prefix);
        if is_there {
            self.advance(prefix.len());
        }
        is_there
    }

    fn take_character(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.advance(next.len_utf8());
        Some(next)
    }

    fn refuse(&self, line: usize, cause: String, remedy: &str) -> Error {
        Error::new(cause).at(Place::line(self.file, line)).help(remedy)
    }

    fn unclosed_string(&self, line: usize) -> Error {
        let line = self.runaway_string.unwrap_or(line);
        self.refuse(line, "a string is never closed".to_owned(), "add its closing quote")
    }

    fn unbalanced(&self, line: usize, cause: String, remedy: &str) -> Error {
        match self.runaway_string {
            Some(start) => self.refuse(
                line,
                cause,
                &format!("{remedy}, or close the string that starts on line {start}"),
            ),
            None => self.refuse(line, cause, remedy),
        }
    }

    /// Passes spaces and comments, and says whether a line ended among them.
    fn skip_blanks(&mut self) -> Result<bool> {
        let mut ends_line = false;
        loop {
            ends_line |= self.take_while(char::is_whitespace).contains(['\n', '\r']);
            let line = self.line;
            if self.take("//") {
                self.take_while(|c| !matches!(c, '\n' | '\r'));
            } else if self.take("/*") {
                let Some(length) = self.rest.find("*/") else {
                    let cause = "a comment is never closed".to_owned();
                    return Err(self.refuse(line, cause, "end it with `*/`"));
                };
                ends_line |= self.advance(length + 2).contains('\n');
            } else if !self.take("\\\n") && !self.take("\\\r\n") {
                return Ok(ends_line);
            }
        }
    }

    /// All up to the second of `brackets`, whose first has been taken; or up to the end.
    fn sequence(&mut self, brackets: Option<(char, char)>) -> Result<Vec<Lexeme>> {
        let first_line = self.line;
        let mut lexemes: Vec<Lexeme> = Vec::new();
        loop {
            let starts_line = self.skip_blanks()?;
            let line = self.line;
            match (self.rest.chars().next(), brackets) {
                (None, None) => return Ok(lexemes),
                (None, Some((open, close))) => {
                    let cause = format!("a `{open}` is never closed");
                    return Err(self.unbalanced(first_line, cause, &format!("add its `{close}`")));
                }
                (Some(next), Some((_, close))) if next == close => {
                    self.advance(1);
                    return Ok(lexemes);
                }
                (Some(next @ (')' | ']' | '}')), Some((open, close))) => {
                    let cause =
                        format!("`{next}` does not close the `{open}` of line {first_line}");
                    return Err(self.unbalanced(line, cause, &format!("add the `{close}`")));
                }
                (Some(next @ (')' | ']' | '}')), None) => {
                    let cause = format!("`{next}` closes nothing");
                    return Err(self.unbalanced(line, cause, "remove it"));
                }
                (Some(next), _) => {
                    self.count_lexeme()?;
                    let atom = self.atom(next, lexemes.last())?;
                    lexemes.push(Lexeme { atom, line, starts_line });
                }
            }
        }
    }

    fn count_lexeme(&mut self) -> Result<()> {
        self.lexemes += 1;
        if self.lexemes > MOST_LEXEMES {
            let cause = format!("there are more than {MOST_LEXEMES} words and symbols");
            return Err(self.refuse(
                self.line,
                cause,
                "keep only `process` and the executor's scope",
            ));
        }
        Ok(())
    }

    fn group(&mut self, open: char, close: char) -> Result<Vec<Lexeme>> {
        if self.depth == limits::NESTING {
            let cause = format!("brackets are nested more than {} deep", limits::NESTING);
            return Err(self.refuse(self.line, cause, "check that each is closed"));
        }
        self.advance(1);
        self.depth += 1;
        let lexemes = self.sequence(Some((open, close)))?;
        self.depth -= 1;
        Ok(lexemes)
    }

    fn braces(&mut self) -> Result<Body> {
        Ok(statements::parse(&self.group('{', '}')?, self.depth))
    }

    fn atom(&mut self, first: char, previous: Option<&Lexeme>) -> Result<Atom> {
        // After a value a slash divides. Elsewhere it opens a regular expression.
        let expects_value = previous.is_none_or(|last| last.symbol().is_some() && !last.is("\\"));
        Ok(match first {
            '(' => Atom::Parentheses(self.group('(', ')')?),
            '[' => Atom::Brackets(self.group('[', ']')?),
            '{' => Atom::Braces(self.braces()?),
            '\'' | '"' => self.string(first)?,
            '0'..='9' => self.number(),
            '/' if expects_value => self.slashy_string().unwrap_or_else(|| self.symbol()),
            _ if is_word_character(first) => Atom::Word(self.take_while(is_word_character).into()),
            _ => self.symbol(),
        })
    }

    fn symbol(&mut self) -> Atom {
        if let Some(symbol) = SYMBOLS.into_iter().find(|symbol| self.take(symbol)) {
            return Atom::Symbol(symbol);
        }
        self.take_character();
        STRAY
    }

    fn number(&mut self) -> Atom {
        let mut digits = self.take_while(is_word_character).to_owned();
        let is_octal = digits.starts_with('0') && digits[1..].starts_with(char::is_numeric);
        if self.rest.strip_prefix('.').is_some_and(|after| after.starts_with(char::is_numeric)) {
            digits += self.advance(1);
            digits += self.take_while(is_word_character);
        }
        let digits = digits.replace('_', "");
        match digits.trim_end_matches(['L', 'l', 'D', 'd', 'F', 'f']).parse::<f64>() {
            Ok(number) if number.is_finite() && !is_octal => Atom::Number(number),
            _ => STRAY,
        }
    }

    fn slashy_string(&mut self) -> Option<Atom> {
        let bytes = self.rest.as_bytes();
        let end = (1..bytes.len())
            .find(|&at| bytes[at] == b'\n' || (bytes[at] == b'/' && bytes[at - 1] != b'\\'))?;
        if bytes[end] == b'\n' {
            return None;
        }
        let inside = &self.advance(end + 1)[1..end];
        if inside.trim_end_matches('$').contains('$') {
            return Some(Atom::Template([GroovyExpression::Opaque].into()));
        }
        Some(Atom::Text(inside.replace("\\/", "/")))
    }

    fn string(&mut self, quote: char) -> Result<Atom> {
        let first_line = self.line;
        let triple = quote.to_string().repeat(3);
        let is_triple = self.rest.starts_with(&triple);
        let delimiter = self.advance(if is_triple { 3 } else { 1 });
        let mut parts = Vec::new();
        let mut text = String::new();
        while !self.take(delimiter) {
            match self.take_character() {
                None => return Err(self.unclosed_string(first_line)),
                Some('\\') => self.escape(&mut text),
                Some('$') if quote == '"' => match self.interpolation()? {
                    Some(part) => {
                        parts.extend([GroovyExpression::Text(std::mem::take(&mut text)), part]);
                    }
                    None => text.push('$'),
                },
                Some('\r') if self.rest.starts_with('\n') => {}
                Some(other) => {
                    if other == '\n' && !is_triple {
                        self.runaway_string.get_or_insert(first_line);
                    }
                    text.push(other);
                }
            }
        }
        if parts.is_empty() {
            return Ok(Atom::Text(text));
        }
        parts.push(GroovyExpression::Text(text));
        Ok(Atom::Template(parts.into()))
    }

    /// What follows a `$`: `{code}` or `a.b.c`.
    fn interpolation(&mut self) -> Result<Option<GroovyExpression>> {
        let starts_name = |c: char| c.is_alphabetic() || c == '_';
        let in_name = |c: char| c.is_alphanumeric() || c == '_';
        self.count_lexeme()?;
        if self.rest.starts_with('{') {
            return Ok(Some(GroovyExpression::Inline(self.braces()?)));
        }
        if !self.rest.starts_with(starts_name) {
            return Ok(None);
        }
        let name = GroovyExpression::Name(self.take_while(in_name).to_owned());
        let mut accessors = Vec::new();
        while self.rest.strip_prefix('.').is_some_and(|after| after.starts_with(starts_name)) {
            self.count_lexeme()?;
            self.advance(1);
            let name = self.take_while(in_name).to_owned();
            accessors.push(Accessor { name, arguments: None, is_null_safe: false });
        }
        Ok(Some(GroovyExpression::Access(Box::new(name), accessors)))
    }

    /// What follows a backslash.
    fn escape(&mut self, text: &mut String) {
        if self.rest.starts_with('u') && self.code_units(text) {
            return;
        }
        match self.take_character() {
            Some('n') => text.push('\n'),
            Some('r') => text.push('\r'),
            Some('t') => text.push('\t'),
            Some('b') => text.push('\u{8}'),
            Some('f') => text.push('\u{c}'),
            Some('\r') => drop(self.take("\n")),
            Some('\n') | None => {}
            Some(plain @ ('\\' | '\'' | '"' | '$')) => text.push(plain),
            // Not Groovy, but `nextflow config` prints a selector's backslashes undoubled.
            Some(other) => text.extend(['\\', other]),
        }
    }

    /// Takes `u00e9`, or the two halves of a surrogate pair. False if neither is there.
    fn code_units(&mut self, text: &mut String) -> bool {
        let unit = |text: &str| u16::from_str_radix(text.get(..4)?, 16).ok();
        let Some(first) = unit(&self.rest[1..]) else { return false };
        let second = self.rest[5..].strip_prefix("\\u").and_then(unit);
        let Some(Ok(decoded)) = char::decode_utf16([first].into_iter().chain(second)).next() else {
            return false;
        };
        self.advance(decoded.len_utf16() * "\\u0000".len() - 1);
        text.push(decoded);
        true
    }
}
