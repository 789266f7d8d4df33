//! Groovy's statements. Any that is not understood is kept as such, since it may not matter.

use std::rc::Rc;

use super::expressions::{self, GroovyExpression};
use super::tokens::{Atom, Lexeme};
use crate::limits;

pub(super) type Body = Rc<[GroovyStatement]>;

pub(super) struct GroovyStatement {
    pub(super) line: usize,
    pub(super) form: StatementForm,
}

pub(super) enum StatementForm {
    /// `a.b = value`
    Assign(Vec<String>, GroovyExpression),
    /// `def a = value`
    Define(String, GroovyExpression),
    /// `a.b { … }`. A selector is one key, such as `withName:ALIGN`.
    Block(Vec<String>, Body),
    /// Each condition with its body. That of a last `else` is `true`.
    If(Vec<(GroovyExpression, Body)>),
    Return(GroovyExpression),
    /// An expression, a loop, a `try`, or anything else.
    Other {
        /// The dotted name that it starts with, which it may change.
        subject: Vec<String>,
        value: GroovyExpression,
        bodies: Vec<Body>,
    },
}

/// `depth` is how deep in brackets the statements stand.
pub(super) fn parse(lexemes: &[Lexeme], depth: usize) -> Body {
    let mut parser = StatementParser { rest: lexemes };
    let mut statements = Vec::new();
    while !parser.rest.is_empty() {
        statements.extend(parser.statement(depth));
    }
    statements.into()
}

struct StatementParser<'a> {
    rest: &'a [Lexeme],
}

impl<'a> StatementParser<'a> {
    /// Takes at least one lexeme, if there is one. None for a statement that does nothing.
    fn statement(&mut self, depth: usize) -> Option<GroovyStatement> {
        let line = self.rest.first()?.line;
        let form = match self.conditional(depth).or_else(|| self.block()) {
            Some(form) => form,
            None => simple_statement(self.take_statement(), depth)?,
        };
        Some(GroovyStatement { line, form })
    }

    fn take_word(&mut self, word: &str) -> bool {
        let is_there = self.rest.first().and_then(Lexeme::word) == Some(word);
        if is_there {
            self.rest = &self.rest[1..];
        }
        is_there
    }

    fn condition(&mut self, depth: usize) -> Option<GroovyExpression> {
        let [keyword, Lexeme { atom: Atom::Parentheses(inside), .. }, rest @ ..] = self.rest else {
            return None;
        };
        if keyword.word() != Some("if") || depth >= limits::NESTING {
            return None;
        }
        self.rest = rest;
        Some(expressions::parse(inside, depth))
    }

    fn conditional(&mut self, depth: usize) -> Option<StatementForm> {
        let mut branches = vec![(self.condition(depth)?, self.branch(depth))];
        while self.take_word("else") {
            let Some(condition) = self.condition(depth) else {
                branches.push((GroovyExpression::Name("true".to_owned()), self.branch(depth)));
                break;
            };
            branches.push((condition, self.branch(depth)));
        }
        Some(StatementForm::If(branches))
    }

    fn branch(&mut self, depth: usize) -> Body {
        if let [Lexeme { atom: Atom::Braces(body), .. }, rest @ ..] = self.rest {
            self.rest = rest;
            return body.clone();
        }
        self.statement(depth + 1).into_iter().collect()
    }

    fn block(&mut self) -> Option<StatementForm> {
        let (path, after) = match self.rest {
            [first, colon, pattern, after @ ..] if colon.is(":") => {
                let kind = first.word().filter(|word| matches!(*word, "withName" | "withLabel"))?;
                (vec![format!("{kind}:{}", pattern.key()?)], after)
            }
            [first, ..] if matches!(first.word(), Some("try" | "finally" | "do" | "return")) => {
                return None;
            }
            all => dotted_name(all),
        };
        let [Lexeme { atom: Atom::Braces(body), .. }, rest @ ..] = after else { return None };
        if path.is_empty() {
            return None;
        }
        self.rest = rest;
        Some(StatementForm::Block(path, body.clone()))
    }

    /// Up to a semicolon, an `else`, or the end of a line that does not run on.
    fn take_statement(&mut self) -> &'a [Lexeme] {
        let all = self.rest;
        let ends_before = |at: usize| {
            let is_break = || {
                all[at].word() == Some("else")
                    || (all[at].starts_line && !runs_on(&all[at - 1], &all[at]))
            };
            all[at].is(";") || (at > 0 && is_break())
        };
        let end = (0..all.len()).find(|&at| ends_before(at)).unwrap_or(all.len());
        let has_semicolon = all.get(end).is_some_and(|next| next.is(";"));
        self.rest = &all[end + usize::from(has_semicolon)..];
        &all[..end]
    }
}

fn runs_on(last: &Lexeme, next: &Lexeme) -> bool {
    // `import a.*` ends in an operator's symbol, and so does `count++`.
    let awaits_operand = matches!(
        last.symbol(),
        Some(
            "=" | "?" | ":" | "?:" | "," | "." | "&&" | "||" | "+" | "-" | "==" | "!=" | "<" | ">"
        )
    ) || (last.is("*") && !matches!(next.atom, Atom::Word(_)));
    let opens_body = matches!((&last.atom, &next.atom), (Atom::Parentheses(_), Atom::Braces(_)));
    awaits_operand
        || opens_body
        || matches!(next.symbol(), Some("." | "?." | "?" | ":" | "?:" | "&&" | "||" | "="))
}

/// The keys of a leading `a.'b'.c`, and what follows them.
fn dotted_name(lexemes: &[Lexeme]) -> (Vec<String>, &[Lexeme]) {
    let Some(first) = lexemes.first().and_then(Lexeme::key) else { return (Vec::new(), lexemes) };
    let mut path = vec![first.to_owned()];
    let mut rest = &lexemes[1..];
    while let [dot, next, after @ ..] = rest
        && dot.is(".")
        && let Some(key) = next.key()
    {
        path.push(key.to_owned());
        rest = after;
    }
    (path, rest)
}

fn simple_statement(lexemes: &[Lexeme], depth: usize) -> Option<StatementForm> {
    let value = |lexemes| expressions::parse(lexemes, depth);
    match lexemes.first()?.word() {
        Some("import") => return None,
        Some("return") => return Some(StatementForm::Return(value(&lexemes[1..]))),
        _ => {}
    }
    // A declaration has a type or `def` before its name.
    let words = lexemes.iter().take_while(|lexeme| lexeme.word().is_some()).count();
    if words > 1 {
        let name = lexemes[words - 1].word()?.to_owned();
        match &lexemes[words..] {
            [equals, rest @ ..] if equals.is("=") => {
                return Some(StatementForm::Define(name, value(rest)));
            }
            // A function does nothing until it is called.
            [Lexeme { atom: Atom::Parentheses(_), .. }, Lexeme { atom: Atom::Braces(_), .. }] => {
                return None;
            }
            [] if lexemes[0].word() == Some("def") => {
                return Some(StatementForm::Define(name, GroovyExpression::Name("null".into())));
            }
            _ => {}
        }
    }
    let (mut subject, after) = dotted_name(lexemes);
    match after {
        [equals, rest @ ..] if equals.is("=") && !subject.is_empty() => {
            return Some(StatementForm::Assign(subject, value(rest)));
        }
        [Lexeme { atom: Atom::Parentheses(_), .. }, ..] if subject.len() > 1 => {
            // The last key is a method's name.
            subject.pop();
        }
        _ => {}
    }
    let bodies = lexemes.iter().filter_map(|lexeme| match &lexeme.atom {
        Atom::Braces(body) => Some(body.clone()),
        _ => None,
    });
    Some(StatementForm::Other { subject, value: value(lexemes), bodies: bodies.collect() })
}
