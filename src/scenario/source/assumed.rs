//! The values that a scenario's comments mark as assumed.

use std::collections::BTreeMap;

use super::Source;
use crate::error::shortened;
use crate::scenario::tree::{Node, dotted, inline};

/// Comment lines, and the keys below them up to the next blank line or comment line.
#[derive(Default)]
struct Paragraph {
    comment: String,
    has_code: bool,
    settings: Vec<String>,
}

impl Source {
    /// Each marked value that this point uses, with its comment: `` `pools.spot.boot = 3m`:
    /// assumed, from one launch ``.
    pub(crate) fn assumed(&self) -> Vec<String> {
        // As the tree was parsed, so that positions agree.
        let text =
            self.file.text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let mut settings = BTreeMap::new();
        collect_settings(&self.tree, "", &mut settings);
        let mut found = Vec::new();
        let mut paragraph = Paragraph::default();
        let opening: Vec<&str> =
            text.split_inclusive('\n').take_while(|line| line.starts_with('#')).collect();
        let mut start = 0;
        // Several lines that open the file are about all of it, and not about the keys that happen
        // to follow.
        if opening.len() > 1 {
            start = opening.concat().len();
            let words: Vec<&str> = opening.iter().map(|line| line[1..].trim()).collect();
            let words = words.join(" ");
            found.extend(
                words
                    .split_inclusive(". ")
                    .filter(|it| is_mark(it))
                    .map(|it| shortened(it.trim(), 300)),
            );
        }
        for line in text[start..].split_inclusive('\n').chain([""]) {
            let on_line: Vec<String> =
                settings.range(start..start + line.len()).map(|(_, it)| it.clone()).collect();
            start += line.len();
            let (code, comment) = split_comment(line);
            if code.is_empty() && (comment.is_none() || paragraph.has_code) {
                found.extend(std::mem::take(&mut paragraph).entry());
            }
            match comment {
                Some(comment) if code.is_empty() => paragraph.comment += &format!(" {comment}"),
                Some(comment) if is_mark(comment) && code.starts_with('[') => {
                    paragraph.comment += &format!(" {comment}")
                }
                Some(comment) if is_mark(comment) => {
                    found.extend(
                        Paragraph {
                            comment: comment.to_owned(),
                            has_code: true,
                            settings: on_line,
                        }
                        .entry(),
                    );
                }
                _ => paragraph.settings.extend(on_line),
            }
            paragraph.has_code |= !code.is_empty();
        }
        found
    }
}

impl Paragraph {
    /// None if it marks nothing, or only values that are overridden or in another variant.
    fn entry(self) -> Option<String> {
        if !is_mark(&self.comment) || (self.has_code && self.settings.is_empty()) {
            return None;
        }
        let comment = shortened(self.comment.trim(), 300);
        let settings = self.settings.join(", ");
        Some(match comment.trim_end_matches('.').to_lowercase().as_str() {
            _ if settings.is_empty() => comment,
            "assumed" => settings,
            _ => format!("{settings}: {comment}"),
        })
    }
}

fn is_mark(comment: &str) -> bool {
    let comment = comment.to_lowercase();
    comment.contains("assum") && !comment.contains("not assum")
}

/// A line's code and its comment, both trimmed. A `#` between quotes starts none.
fn split_comment(line: &str) -> (&str, Option<&str>) {
    let is_outside_quotes = |at: &usize| line[..*at].matches('"').count().is_multiple_of(2);
    match line.match_indices('#').map(|(at, _)| at).find(is_outside_quotes) {
        Some(at) => (line[..at].trim(), Some(line[at + 1..].trim())),
        None => (line.trim(), None),
    }
}

/// Each value as `` `key = value` ``, by where its key is in the file.
fn collect_settings(table: &Node, path: &str, settings: &mut BTreeMap<usize, String>) {
    for (key, node) in
        table.given().filter(|(key, _)| !matches!(&***key, "name" | "description" | "show"))
    {
        let path = dotted(path, key);
        if node.is_table() {
            collect_settings(node, &path, settings);
        } else {
            let value = node.scalar().map_or_else(|| inline(node).replace('"', ""), str::to_owned);
            settings
                .insert(node.origin.position(), format!("`{path} = {}`", shortened(&value, 60)));
        }
    }
}
