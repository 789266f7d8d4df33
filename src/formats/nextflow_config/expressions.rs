//! The part of Groovy's expressions that configurations use.
//!
//! Chains of operators and of accessors are lists, so that no tree is deeper than the limit on
//! nesting, however long its text.

use std::rc::Rc;

use super::statements::Body;
use super::tokens::{Atom, Lexeme};
use crate::limits;

pub(super) enum GroovyExpression {
    Number(f64),
    Text(String),
    Template(Rc<[Self]>),
    /// `${…}` in a string.
    Inline(Body),
    Name(String),
    List(Vec<Self>),
    Map(Vec<(String, Self)>),
    Closure(Body),
    /// A call of a function that belongs to no object.
    Call(String, Vec<Self>),
    Access(Box<Self>, Vec<Accessor>),
    Not(Box<Self>),
    /// Operators with their right sides, to be applied from left to right.
    Chain(Box<Self>, Vec<(&'static str, Self)>),
    /// A condition, and the values if it holds and if not.
    Ternary(Box<[Self; 3]>),
    Elvis(Box<[Self; 2]>),
    /// Anything else.
    Opaque,
}

/// `.name`, `?.name` or `.name(arguments)`. An index is a call of `getAt`, as it is in Groovy.
pub(super) struct Accessor {
    pub(super) name: String,
    pub(super) arguments: Option<Vec<GroovyExpression>>,
    pub(super) is_null_safe: bool,
}

/// From the loosest to the tightest.
const PRECEDENCE: [&[&str]; 8] = [
    &["||"],
    &["&&"],
    &["==", "!="],
    &["<", "<=", ">", ">=", "in", "!in", "as"],
    &["..", "..<"],
    &["+", "-"],
    &["*", "/", "%"],
    &["**"],
];
const POWER: usize = PRECEDENCE.len() - 1;

pub(super) fn parse(lexemes: &[Lexeme], depth: usize) -> GroovyExpression {
    let mut parser = ExpressionParser { rest: lexemes };
    parser.expression(depth).filter(|_| parser.rest.is_empty()).unwrap_or(GroovyExpression::Opaque)
}

struct ExpressionParser<'a> {
    rest: &'a [Lexeme],
}

impl<'a> ExpressionParser<'a> {
    fn next(&mut self) -> Option<&'a Lexeme> {
        self.rest.split_off_first()
    }

    fn take(&mut self, symbol: &str) -> bool {
        let is_there = self.rest.first().is_some_and(|next| next.is(symbol));
        if is_there {
            self.next();
        }
        is_there
    }

    fn expression(&mut self, depth: usize) -> Option<GroovyExpression> {
        let first = self.chain(0, depth)?;
        if self.take("?:") {
            return Some(GroovyExpression::Elvis(Box::new([first, self.expression(depth + 1)?])));
        }
        if !self.take("?") {
            return Some(first);
        }
        let if_true = self.expression(depth + 1)?;
        if !self.take(":") {
            return None;
        }
        Some(GroovyExpression::Ternary(Box::new([first, if_true, self.expression(depth + 1)?])))
    }

    /// Takes the next operator if its level is at least `loosest`.
    fn operator(&mut self, loosest: usize) -> Option<(&'static str, usize)> {
        let (text, length) = match self.rest {
            [not, next, ..] if not.is("!") && next.word() == Some("in") => ("!in", 2),
            [next, ..] => (next.symbol().or(next.word())?, 1),
            [] => return None,
        };
        let found = (loosest..PRECEDENCE.len()).find_map(|level| {
            Some((*PRECEDENCE[level].iter().find(|operator| **operator == text)?, level))
        })?;
        self.rest = &self.rest[length..];
        Some(found)
    }

    fn chain(&mut self, loosest: usize, depth: usize) -> Option<GroovyExpression> {
        let first = self.operand(depth)?;
        let mut rest = Vec::new();
        while let Some((operator, level)) = self.operator(loosest) {
            rest.push((operator, self.chain(level + 1, depth + 1)?));
        }
        Some(if rest.is_empty() { first } else { GroovyExpression::Chain(Box::new(first), rest) })
    }

    fn operand(&mut self, depth: usize) -> Option<GroovyExpression> {
        if depth > limits::NESTING {
            return None;
        }
        if self.take("!") {
            return Some(GroovyExpression::Not(Box::new(self.operand(depth + 1)?)));
        }
        if self.take("-") {
            let subtraction = vec![("-", self.chain(POWER, depth + 1)?)];
            return Some(GroovyExpression::Chain(
                GroovyExpression::Number(0.0).into(),
                subtraction,
            ));
        }
        let base = self.primary(depth)?;
        let mut accessors = Vec::new();
        loop {
            let is_null_safe = self.take("?.");
            if is_null_safe || self.take(".") {
                let name = self.next()?.key()?.to_owned();
                accessors.push(Accessor { name, arguments: self.arguments(depth), is_null_safe });
            } else if let Some(Lexeme { atom: Atom::Brackets(index), .. }) = self.rest.first() {
                self.next();
                let arguments = Some(vec![parse(index, depth + 1)]);
                accessors.push(Accessor { name: "getAt".to_owned(), arguments, is_null_safe });
            } else if accessors.is_empty() {
                return Some(base);
            } else {
                return Some(GroovyExpression::Access(Box::new(base), accessors));
            }
        }
    }

    fn arguments(&mut self, depth: usize) -> Option<Vec<GroovyExpression>> {
        let Atom::Parentheses(inside) = &self.rest.first()?.atom else { return None };
        self.next();
        Some(items(inside).map(|item| parse(item, depth + 1)).collect())
    }

    fn primary(&mut self, depth: usize) -> Option<GroovyExpression> {
        Some(match &self.next()?.atom {
            Atom::Number(number) => GroovyExpression::Number(*number),
            Atom::Text(text) => GroovyExpression::Text(text.clone()),
            Atom::Template(parts) => GroovyExpression::Template(parts.clone()),
            Atom::Word(name) => match self.arguments(depth) {
                Some(arguments) => GroovyExpression::Call(name.clone(), arguments),
                None => GroovyExpression::Name(name.clone()),
            },
            Atom::Parentheses(inside) => parse(inside, depth + 1),
            Atom::Brackets(inside) => collection(inside, depth + 1)?,
            Atom::Braces(body) => GroovyExpression::Closure(body.clone()),
            Atom::Symbol(_) => return None,
        })
    }
}

fn items(lexemes: &[Lexeme]) -> impl Iterator<Item = &[Lexeme]> {
    lexemes.split(|lexeme| lexeme.is(",")).filter(|item| !item.is_empty())
}

fn collection(inside: &[Lexeme], depth: usize) -> Option<GroovyExpression> {
    match inside {
        [colon] if colon.is(":") => Some(GroovyExpression::Map(Vec::new())),
        [_, colon, ..] if colon.is(":") => {
            let entries = items(inside).map(|item| match item {
                [key, colon, value @ ..] if colon.is(":") => {
                    Some((key.key()?.to_owned(), parse(value, depth)))
                }
                _ => None,
            });
            Some(GroovyExpression::Map(entries.collect::<Option<_>>()?))
        }
        _ => Some(GroovyExpression::List(items(inside).map(|item| parse(item, depth)).collect())),
    }
}
