//! The grammar, with C's precedence.

use std::ops::Range;

use winnow::combinator::{alt, not, opt, terminated};
use winnow::stream::Location;
use winnow::token::take;
use winnow::{LocatingSlice, Parser};

use super::functions::FUNCTIONS;
use super::samples::METRICS;
use super::syntax::{
    ChainLink, Expr, ExpressionKind, Formula, METHODS, Statement, Variable, VariableNames,
    WRITABLE, look_up, names_in,
};
use super::tokens::{
    LexerState, LexerStop, Parsed, SyntaxError, TokenInput, blanks, expected, name, number, refuse,
    string, take_symbol, word,
};
use super::value::{FormulaValue, MEMBERS, OPERATORS, constant};
use crate::error::{did_you_mean, quoted};
use crate::limits::{FORMULA_BYTES, FORMULA_STATEMENTS, NESTING};

impl Formula {
    /// Parses `text`. As in Azure, a name that is never assigned fails only when it is evaluated.
    pub(crate) fn parse(text: &str) -> Result<Self, SyntaxError> {
        let mut input =
            TokenInput { input: LocatingSlice::new(text), state: LexerState::default() };
        match check_size(text).and_then(|()| statements(&mut input)) {
            Ok(statements) => {
                Ok(Self { text: text.to_owned(), statements, names: input.state.names })
            }
            Err(LexerStop::Refused(error)) => Err(error),
            Err(LexerStop::NoMatch) => {
                unreachable!("every rule that must match refuses what it cannot read")
            }
        }
    }
}

/// A byte-order mark and the CR of CRLF do not count, so that a formula's size does not depend on
/// its editor.
fn check_size(text: &str) -> Parsed<()> {
    let start = text.len() - text.strip_prefix('\u{feff}').unwrap_or(text).len();
    let mut counted = (start..text.len()).filter(|&at| !text.as_bytes()[at..].starts_with(b"\r\n"));
    let Some(at) = counted.nth(FORMULA_BYTES) else { return Ok(()) };
    let cause = format!("the formula passes Azure's limit of {} KB here", FORMULA_BYTES / 1024);
    Err(refuse(text.floor_char_boundary(at)..text.len(), cause, "shorten it: comments count too"))
}

fn statements(input: &mut TokenInput<'_>) -> Parsed<Vec<Statement>> {
    let mut statements = Vec::new();
    blanks(input)?;
    while !input.input.is_empty() {
        if take_symbol(input, ';')?.is_some() {
            continue;
        }
        let statement = statement(input)?;
        if statements.len() == FORMULA_STATEMENTS {
            let cause =
                format!("the formula passes Azure's limit of {FORMULA_STATEMENTS} statements here");
            return Err(refuse(
                statement.at,
                cause,
                "join statements, or remove those that set no target",
            ));
        }
        statements.push(statement);
        if !input.input.is_empty() && take_symbol(input, ';')?.is_none() {
            return Err(expected(
                input,
                "`;` or an operator",
                "end each statement with `;`, and pair every bracket",
            ));
        }
    }
    Ok(statements)
}

fn statement(input: &mut TokenInput<'_>) -> Parsed<Statement> {
    let start = input.current_token_start();
    let assigns = match opt(terminated(word(name), word(('=', not('='))))).parse_next(input)? {
        Some((name, at)) => match resolve(&mut input.state.names, name) {
            ExpressionKind::Variable(variable) => Some(variable),
            _ => {
                return Err(refuse(
                    at,
                    format!("{} is read-only", quoted(name)),
                    "give your variable another name",
                ));
            }
        },
        None => None,
    };
    let value = expression(input)?;
    input.state.names.assigned.extend(assigns);
    Ok(Statement { assigns, value, at: start..input.state.word_end })
}

fn resolve(names: &mut VariableNames, name: &str) -> ExpressionKind {
    let known = (look_up(WRITABLE, name).map(ExpressionKind::Variable))
        .or_else(|| look_up(METRICS, name).map(ExpressionKind::Metric))
        .or_else(|| constant(name).map(ExpressionKind::Constant));
    known.unwrap_or_else(|| {
        let index = names.users.iter().position(|user| user == name).unwrap_or_else(|| {
            names.users.push(name.to_owned());
            names.users.len() - 1
        });
        ExpressionKind::Variable(Variable::User(index))
    })
}

/// Runs `rule` one level deeper. All recursion passes through here.
fn nested<'a>(
    input: &mut TokenInput<'a>,
    rule: fn(&mut TokenInput<'a>) -> Parsed<Expr>,
) -> Parsed<Expr> {
    if input.state.depth == NESTING {
        let at = input.current_token_start();
        let cause = format!("the formula nests deeper than the limit of {NESTING} levels");
        return Err(refuse(
            at..at,
            cause,
            "give the inner parts names, in statements of their own",
        ));
    }
    input.state.depth += 1;
    let expr = rule(input);
    input.state.depth -= 1;
    expr
}

fn expression(input: &mut TokenInput<'_>) -> Parsed<Expr> {
    let start = input.current_token_start();
    let mut arms = Vec::new();
    let mut last = chain(input, 0)?;
    while take_symbol(input, '?')?.is_some() {
        arms.push((last, nested(input, expression)?));
        if take_symbol(input, ':')?.is_none() {
            return Err(expected(
                input,
                "`:`",
                "a choice has the form `condition ? value : other_value`",
            ));
        }
        last = chain(input, 0)?;
    }
    if arms.is_empty() {
        return Ok(last);
    }
    Ok(Expr { kind: ExpressionKind::Choice(arms, Box::new(last)), at: start..input.state.word_end })
}

/// Operands joined by the operators of one level of precedence.
fn chain(input: &mut TokenInput<'_>, level: usize) -> Parsed<Expr> {
    let Some(operators) = OPERATORS.get(level) else { return unary(input) };
    let start = input.current_token_start();
    let first = chain(input, level + 1)?;
    let mut links = Vec::new();
    while let Some(&(symbol, operator)) =
        operators.iter().find(|(symbol, _)| input.input.starts_with(symbol))
    {
        let (_, at) = word(take(symbol.len())).parse_next(input)?;
        links.push(ChainLink { operator, at, operand: chain(input, level + 1)? });
    }
    if links.is_empty() {
        return Ok(first);
    }
    Ok(Expr {
        kind: ExpressionKind::Chain(Box::new(first), links),
        at: start..input.state.word_end,
    })
}

fn unary(input: &mut TokenInput<'_>) -> Parsed<Expr> {
    let Some((sign, at)) = opt(word(alt(('-', '!')))).parse_next(input)? else {
        return postfix(input);
    };
    let operand = Box::new(nested(input, unary)?);
    Ok(Expr {
        kind: if sign == '-' {
            ExpressionKind::Negate(operand)
        } else {
            ExpressionKind::Not(operand)
        },
        at,
    })
}

/// A value, perhaps with a method, perhaps with a member. No longer run of them has a meaning.
fn postfix(input: &mut TokenInput<'_>) -> Parsed<Expr> {
    let mut expr = primary(input)?;
    while take_symbol(input, '.')?.is_some() {
        let Some((name, at)) = opt(word(name)).parse_next(input)? else {
            return Err(expected(
                input,
                "a method or a member",
                "write it like $ActiveTasks.GetSample(1) or now.hour",
            ));
        };
        if let Some(member) = look_up(MEMBERS, name) {
            return Ok(Expr { kind: ExpressionKind::Member(Box::new(expr), member), at });
        }
        let Some((method, least, most)) = look_up(METHODS, name) else {
            let remedy = did_you_mean(name, names_in(METHODS).chain(names_in(MEMBERS)));
            return Err(refuse(at, format!("unknown method or member {}", quoted(name)), remedy));
        };
        if !matches!(expr.kind, ExpressionKind::Metric(_) | ExpressionKind::Variable(_)) {
            return Err(refuse(
                at,
                format!("only a metric has the method `{name}`"),
                "call it on one such as $ActiveTasks",
            ));
        }
        // Azure's messages point at the opening bracket.
        let bracket = input.current_token_start();
        let arguments = arguments(input, name, at, least, most)?;
        expr = Expr {
            kind: ExpressionKind::Method(Box::new(expr), method, arguments),
            at: bracket..input.state.word_end,
        };
    }
    Ok(expr)
}

fn primary(input: &mut TokenInput<'_>) -> Parsed<Expr> {
    let literal =
        alt((number.map(FormulaValue::Number), string.map(|text| FormulaValue::Text(text.into()))));
    if let Some((value, at)) = opt(word(literal)).parse_next(input)? {
        return Ok(Expr { kind: ExpressionKind::Constant(value), at });
    }
    if let Some((name, at)) = opt(word(name)).parse_next(input)? {
        return if input.input.starts_with('(') {
            call(input, name, at)
        } else {
            Ok(read(input, name, at))
        };
    }
    if take_symbol(input, '(')?.is_none() {
        return Err(expected(input, "a value", "put a number, a name or a call here"));
    }
    let inner = nested(input, expression)?;
    match take_symbol(input, ')')? {
        Some(_) => Ok(inner),
        None => Err(expected(input, "`)`", "close every bracket that is opened")),
    }
}

fn read(input: &mut TokenInput<'_>, name: &str, at: Range<usize>) -> Expr {
    let names = &mut input.state.names;
    let kind = resolve(names, name);
    match kind {
        ExpressionKind::Metric(metric) if !names.metrics.contains(&metric) => {
            names.metrics.push(metric)
        }
        ExpressionKind::Variable(variable @ Variable::User(index))
            if !names.assigned.contains(&variable)
                && names.undefined.iter().all(|known| known.0 != index) =>
        {
            names.undefined.push((index, at.clone()));
        }
        _ => {}
    }
    Expr { kind, at }
}

fn call(input: &mut TokenInput<'_>, name: &str, at: Range<usize>) -> Parsed<Expr> {
    let Some((function, least, most)) = look_up(FUNCTIONS, name) else {
        let remedy = match name {
            "if" => "choose with `condition ? value : other_value`".to_owned(),
            _ => did_you_mean(name, names_in(FUNCTIONS)),
        };
        return Err(refuse(at, format!("unknown function {}", quoted(name)), remedy));
    };
    Ok(Expr {
        kind: ExpressionKind::Call(function, arguments(input, name, at.clone(), least, most)?),
        at,
    })
}

/// The bracketed arguments of `name`, which takes from `least` to `most`.
fn arguments(
    input: &mut TokenInput<'_>,
    name: &str,
    at: Range<usize>,
    least: usize,
    most: usize,
) -> Parsed<Vec<Expr>> {
    if take_symbol(input, '(')?.is_none() {
        return Err(expected(input, "`(`", &format!("call it as {name}(...)")));
    }
    let mut arguments = Vec::new();
    while take_symbol(input, ')')?.is_none() {
        if !arguments.is_empty() && take_symbol(input, ',')?.is_none() {
            return Err(expected(
                input,
                "`,` or `)`",
                "put commas between arguments, and close the bracket",
            ));
        }
        arguments.push(nested(input, expression)?);
    }
    if (least..=most).contains(&arguments.len()) {
        return Ok(arguments);
    }
    let wanted = match most {
        usize::MAX => format!("at least {least}"),
        _ if most == least => least.to_string(),
        _ => format!("from {least} to {most}"),
    };
    Err(refuse(
        at,
        format!("`{name}` has the wrong number of arguments: {}", arguments.len()),
        format!("give it {wanted}"),
    ))
}
