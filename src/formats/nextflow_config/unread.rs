//! What a configuration sets that would matter, and that could not be read.

use std::fmt::{self, Display};

use crate::error::{printable, quoted, shortened};

/// A setting that was not read. It never holds the setting's value, which may be a secret.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct UnreadSetting {
    pub(crate) file: String,
    pub(crate) line: usize,
    /// Such as `process.withName:ALIGN.memory`.
    pub(crate) setting: String,
    pub(crate) reason: UnreadReason,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum UnreadReason {
    Include,
    Profile,
    /// It needs this parameter, which the file does not set.
    Parameter(String),
    Environment,
    Condition,
    /// It needs this property of a task, or this input.
    TaskProperty(String),
    Code,
    /// It was worked out, and is none of the forms that the record has.
    Form,
    Pattern,
    NotModelled,
}

/// A value, or why it is not known.
pub(super) type Resolvable<T> = Result<T, UnreadReason>;

impl UnreadReason {
    /// Whether what `nextflow config` prints would be free of it.
    pub(crate) fn is_resolved_by_nextflow(&self) -> bool {
        matches!(
            self,
            Self::Include
                | Self::Profile
                | Self::Parameter(_)
                | Self::Environment
                | Self::Condition
        )
    }
}

impl Display for UnreadReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Include => f.write_str("included files are not opened"),
            Self::Profile => f.write_str("profiles are not applied"),
            Self::Parameter(name) => write!(f, "the file does not set {}", quoted(name)),
            Self::Environment => f.write_str("it depends on the environment"),
            Self::Condition => f.write_str("it is set under a condition that cannot be decided"),
            Self::TaskProperty(name) => write!(f, "it depends on {}", quoted(name)),
            Self::Code => f.write_str("it uses Groovy that poolsim does not evaluate"),
            Self::Form => f.write_str("poolsim has no model for a value of this form"),
            Self::Pattern => f.write_str("poolsim cannot match its regular expression"),
            Self::NotModelled => f.write_str("poolsim does not model it"),
        }
    }
}

impl Display for UnreadSetting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, line, setting, reason } = self;
        let setting = shortened(setting, 120);
        f.write_str(&printable(&format!("{file}:{line}: `{setting}` is not read: {reason}")))
    }
}
