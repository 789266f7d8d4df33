//! Reads, once, the comments that say where a file's values are from.

use std::ops::Range;
use std::sync::Arc;

use toml_parser::lexer::TokenKind;

use super::{Origin, Tree};

/// A header, or a key with its value over however many lines, or a line with neither.
#[derive(Default)]
struct TomlLine<'a> {
    code: Option<Range<usize>>,
    is_header: bool,
    comment: Option<&'a str>,
}

/// Comment lines, and the statements below them up to the next blank line or comment line.
#[derive(Default)]
struct Paragraph<'a> {
    comment: Vec<&'a str>,
    code: Option<Range<usize>>,
}

/// Gives each value the origin that its comment marks: the one beside it, or else the one above.
/// Returns the comments that assume something, and stand above no key.
pub(in crate::scenario) fn read_marks(tree: &mut Tree, text: &str) -> Vec<Arc<str>> {
    let mut beside = Vec::new();
    let mut paragraphs = vec![Paragraph::default()];
    for TomlLine { code, is_header, comment } in statements(text) {
        let mark = comment.and_then(Origin::marked_by);
        let has_code = paragraphs.last().is_some_and(|last| last.code.is_some());
        let starts_paragraph = match code {
            Some(_) => is_header && mark.is_some(),
            None => has_code || comment.is_none() || mark.is_some(),
        };
        if starts_paragraph {
            paragraphs.push(Paragraph::default());
        }
        let paragraph = paragraphs.last_mut().expect("there is always one");
        if code.is_none() || starts_paragraph {
            paragraph.comment.extend(comment);
        } else {
            beside.extend(code.clone().zip(mark));
        }
        if let Some(code) = code {
            paragraph.code.get_or_insert(code.clone()).end = code.end;
        }
    }

    let mut above = Vec::new();
    let mut of_the_whole = Vec::new();
    for Paragraph { comment, code } in paragraphs {
        match (Origin::marked_by(&comment.join(" ")), code) {
            (Some(origin), Some(code)) => above.push((code, origin)),
            (Some(Origin::Assumed(comment)), None) => of_the_whole.push(comment),
            _ => {}
        }
    }
    if !(beside.is_empty() && above.is_empty()) {
        tree.for_each_value_mut(&mut |value| {
            let position = value.location.position();
            if let Some(origin) = mark_at(&beside, position).or(mark_at(&above, position)) {
                value.origin = origin.clone();
            }
        });
    }
    of_the_whole
}

/// `marks` are in order, and do not overlap.
fn mark_at(marks: &[(Range<usize>, Origin)], position: usize) -> Option<&Origin> {
    let (range, origin) = marks.get(marks.partition_point(|(range, _)| range.end <= position))?;
    range.contains(&position).then_some(origin)
}

fn statements(text: &str) -> Vec<TomlLine<'_>> {
    let mut statements = Vec::new();
    let mut current = TomlLine::default();
    let mut depth = 0_usize;
    for token in toml_parser::Source::new(text).lex() {
        let range = token.span().start()..token.span().end();
        match token.kind() {
            TokenKind::Newline | TokenKind::Eof if depth == 0 => {
                statements.push(std::mem::take(&mut current));
            }
            TokenKind::Comment if depth == 0 => {
                current.comment = Some(text[range].trim_start_matches('#').trim());
            }
            TokenKind::Comment | TokenKind::Newline | TokenKind::Whitespace | TokenKind::Eof => {}
            kind => {
                current.is_header |= current.code.is_none() && kind == TokenKind::LeftSquareBracket;
                current.code.get_or_insert(range.clone()).end = range.end;
                match kind {
                    TokenKind::LeftSquareBracket | TokenKind::LeftCurlyBracket => depth += 1,
                    TokenKind::RightSquareBracket | TokenKind::RightCurlyBracket => {
                        depth = depth.saturating_sub(1);
                    }
                    _ => {}
                }
            }
        }
    }
    statements
}
