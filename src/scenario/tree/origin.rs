//! Where a value is from.

use std::fmt::Display;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Origin {
    /// The user wrote it in a scenario.
    File,
    /// The user gave it on the command line.
    Flag,
    /// It was read from another of the user's files. `detail` may be empty.
    Measured {
        source: Arc<str>,
        detail: Arc<str>,
    },
    /// With its whole comment. The values under one comment share it.
    Assumed(Arc<str>),
    Calibrated {
        why: Arc<str>,
    },
    /// With the number of its step, once the steps are in order.
    Advised(Option<usize>),
}

impl Origin {
    pub(crate) fn measured(source: impl Display, detail: impl Display) -> Self {
        Self::Measured { source: source.to_string().into(), detail: detail.to_string().into() }
    }

    /// `why` may be empty.
    pub(crate) fn assumed(why: &str) -> Self {
        Self::Assumed(if why.is_empty() {
            "assumed".into()
        } else {
            format!("assumed: {why}").into()
        })
    }

    pub(crate) fn is_assumed(&self) -> bool {
        matches!(self, Self::Assumed(_))
    }

    /// What a comment in a scenario file marks its values as, by its first word.
    pub(in crate::scenario) fn marked_by(comment: &str) -> Option<Self> {
        let length = comment.find(|letter: char| !letter.is_alphabetic()).unwrap_or(comment.len());
        match comment.split_at(length) {
            (word, _) if word.eq_ignore_ascii_case("assumed") => {
                Some(Self::Assumed(comment.into()))
            }
            ("calibrated", rest) => Some(Self::Calibrated { why: rest.strip_prefix(": ")?.into() }),
            ("advised", rest) => {
                Some(Self::Advised(Some(rest.strip_prefix(", step ")?.parse().ok()?)))
            }
            _ => None,
        }
    }

    /// What a scenario file says beside such a value. The user's own need no comment.
    pub(in crate::scenario) fn comment(&self) -> Option<String> {
        Some(match self {
            Self::File | Self::Flag => return None,
            Self::Measured { source, detail } if detail.is_empty() => format!("from {source}"),
            Self::Measured { source, detail } => format!("from {source}: {detail}"),
            Self::Assumed(comment) => comment.to_string(),
            Self::Calibrated { why } => format!("calibrated: {why}"),
            Self::Advised(None) => "advised".to_owned(),
            Self::Advised(Some(step)) => format!("advised, step {step}"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_word_of_a_comment_marks_a_value() {
        for comment in ["assumed", "Assumed: one launch", "ASSUMED, roughly"] {
            assert_eq!(Origin::marked_by(comment), Some(Origin::Assumed(comment.into())));
        }
        for comment in [
            "from our invoice, no assumptions here",
            "not assumed",
            "assumedly",
            "calibrated by hand",
            "advised by our vendor",
        ] {
            assert_eq!(Origin::marked_by(comment), None, "{comment}");
        }
    }
}
