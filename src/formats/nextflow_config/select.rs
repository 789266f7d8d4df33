//! `withName` and `withLabel`, and which directives a process ends up with.

use std::collections::BTreeSet;

use regex_lite::{Regex, RegexBuilder};

use super::directives::ProcessDirectives;
use super::record::NextflowConfig;

/// Two are the same selector if their text is the same, as they are to Nextflow.
#[derive(Clone, Debug)]
pub(crate) struct ProcessSelector {
    is_by_label: bool,
    pattern: String,
    /// None if the pattern is no regular expression, or one that needs backtracking.
    regex: Option<Regex>,
}

impl ProcessSelector {
    /// `withName`, for a regular expression that may start with `!`.
    pub(crate) fn with_name(pattern: &str) -> Self {
        Self {
            is_by_label: false,
            pattern: pattern.to_owned(),
            regex: compile(negation(pattern).1),
        }
    }

    pub(crate) fn with_label(pattern: &str) -> Self {
        Self { is_by_label: true, ..Self::with_name(pattern) }
    }

    /// `withName`, for this name and no other, whatever its characters.
    pub(crate) fn exactly(name: &str) -> Self {
        let mut pattern = String::new();
        for c in name.chars() {
            if "\\.+*?()|[]{}^$".contains(c) {
                pattern.extend(['\\', c]);
            } else if c <= ' ' || c == '!' {
                // Nextflow trims a pattern, and takes a leading `!` for "not".
                pattern += &format!("\\x{:02x}", u32::from(c));
            } else {
                pattern.push(c);
            }
        }
        Self::with_name(&pattern)
    }

    /// From a key such as `withName:ALIGN`.
    pub(super) fn of_key(key: &str) -> Self {
        match key.strip_prefix("withLabel:") {
            Some(pattern) => Self::with_label(pattern),
            None => Self::with_name(key.strip_prefix("withName:").unwrap_or(key)),
        }
    }

    pub(super) fn key(&self) -> String {
        format!("{}:{}", self.keyword(), self.pattern)
    }

    pub(super) fn keyword(&self) -> &'static str {
        if self.is_by_label { "withLabel" } else { "withName" }
    }

    pub(crate) fn pattern(&self) -> &str {
        &self.pattern
    }

    pub(super) fn can_match(&self) -> bool {
        self.regex.is_some()
    }

    fn matches_name(&self, name: &str) -> bool {
        let (is_negated, _) = negation(&self.pattern);
        !self.is_by_label
            && self.regex.as_ref().is_some_and(|regex| regex.is_match(name) != is_negated)
    }
}

impl PartialEq for ProcessSelector {
    fn eq(&self, other: &Self) -> bool {
        self.is_by_label == other.is_by_label && self.pattern == other.pattern
    }
}

/// Whether a pattern starts with `!`, and the rest of it, trimmed as Java trims.
fn negation(pattern: &str) -> (bool, &str) {
    let is_blank = |c: char| c <= ' ';
    let pattern = pattern.trim_matches(is_blank);
    match pattern.strip_prefix('!') {
        Some(rest) => (true, rest.trim_matches(is_blank)),
        None => (false, pattern),
    }
}

fn last_part(name: &str) -> &str {
    name.rsplit(':').next().unwrap_or(name)
}

/// For matching whole names.
fn compile(pattern: &str) -> Option<Regex> {
    // In proportion to the text, so that repetitions such as `(a{99}){99}` cannot fill the memory.
    let size = 2_048 + 128 * pattern.len();
    let build = |pattern: &str| RegexBuilder::new(pattern).size_limit(size).build().ok();
    // Alone first, since the added brackets would make `a)(b` valid.
    build(pattern)?;
    build(&format!("^(?:{pattern})$"))
}

impl NextflowConfig {
    /// The directives of the process that a trace calls `name`, such as `MAIN:QC:FASTQC`.
    ///
    /// Selectors that match the last part of the name override the plain directives, and those that
    /// match all of it override both. Among equals, the later wins. A trace shows neither labels,
    /// nor the name behind an alias, nor the directives in the pipeline's code: each of those would
    /// override the plain directives.
    pub(crate) fn directives_for(&self, name: &str) -> ProcessDirectives {
        let mut directives = self.process.clone();
        directives.overlay(&self.named_directives_for(name));
        directives
    }

    /// Those of them that `withName` gives, which win over the pipeline's own.
    pub(crate) fn named_directives_for(&self, name: &str) -> ProcessDirectives {
        let mut directives = ProcessDirectives::default();
        for name in [last_part(name), name] {
            for (selector, own) in &self.selectors {
                if *own != ProcessDirectives::default() && selector.matches_name(name) {
                    directives.overlay(own);
                }
            }
        }
        directives
    }

    /// The patterns of the `withName` selectors that set something, and select none of `names`.
    pub(crate) fn unmatched_names(&self, names: &BTreeSet<&str>) -> Vec<&str> {
        let selects_none = |selector: &ProcessSelector| {
            !names
                .iter()
                .any(|name| selector.matches_name(name) || selector.matches_name(last_part(name)))
        };
        let in_use = self.selectors.iter().filter(|(_, own)| *own != ProcessDirectives::default());
        let by_name =
            in_use.map(|(selector, _)| selector).filter(|it| !it.is_by_label && it.can_match());
        by_name.filter(|selector| selects_none(selector)).map(ProcessSelector::pattern).collect()
    }

    /// The `withLabel` selectors that set something, which `directives_for` cannot apply.
    pub(crate) fn label_selectors(&self) -> impl Iterator<Item = (&str, &ProcessDirectives)> {
        self.selectors
            .iter()
            .filter(|(selector, own)| selector.is_by_label && *own != ProcessDirectives::default())
            .map(|(selector, own)| (selector.pattern(), own))
    }
}
