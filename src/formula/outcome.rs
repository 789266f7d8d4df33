//! What an evaluation gives: a decision or a failure, and Azure's result string.

use std::fmt::{self, Display};
use std::ops::Range;

use super::samples::AzureMetric;
use super::syntax::{Formula, WRITABLE, names_in};
use super::value::{FormulaValue, INTERVALS, six_digits};
use crate::error::{Error, Place, did_you_mean, quoted};

/// What happens to the tasks of a node that the pool gives up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Deallocation {
    Requeue,
    Terminate,
    TaskCompletion,
    RetainedData,
}

/// In the order of `Deallocation`.
pub(super) const DEALLOCATIONS: &[(&str, Deallocation)] = &[
    ("requeue", Deallocation::Requeue),
    ("terminate", Deallocation::Terminate),
    ("taskcompletion", Deallocation::TaskCompletion),
    ("retaineddata", Deallocation::RetainedData),
];

impl Deallocation {
    pub(super) fn name(self) -> &'static str {
        DEALLOCATIONS[self as usize].0
    }
}

/// The pool that a formula asks for. The targets are truncated, and may be above any quota.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FormulaTargets {
    pub(crate) dedicated: u32,
    pub(crate) spot: u32,
    pub(crate) deallocation: Deallocation,
}

/// One run of a formula.
#[derive(Debug)]
pub(crate) struct Evaluation<'a> {
    pub(super) formula: &'a Formula,
    /// After a failure, the pool as it was.
    pub(super) decision: FormulaTargets,
    /// The larger of the two targets, before truncation.
    pub(super) largest_target: f64,
    pub(super) users: Vec<Option<FormulaValue>>,
    pub(super) fault: Option<FormulaFault>,
}

impl Evaluation<'_> {
    /// A failure must leave the pool alone.
    pub(crate) fn outcome(&self) -> Result<FormulaTargets, FormulaFailure<'_>> {
        self.fault
            .as_ref()
            .map_or(Ok(self.decision), |fault| Err(FormulaFailure { formula: self.formula, fault }))
    }

    /// The text of Azure's `autoScaleRun.results`.
    pub(crate) fn results(&self) -> String {
        let FormulaTargets { dedicated, spot, deallocation } = self.decision;
        let mut text = format!(
            "$TargetDedicatedNodes={dedicated};$TargetLowPriorityNodes={spot};$NodeDeallocationOption={}",
            deallocation.name()
        );
        let users = self.formula.names.users.iter().zip(&self.users);
        let mut assigned: Vec<_> =
            users.filter_map(|(name, value)| Some((name, value.as_ref()?))).collect();
        assigned.sort_by_key(|(name, _)| *name);
        text.extend(assigned.iter().map(|(name, value)| format!(";{name}={value}")));
        text
    }
}

#[derive(Clone, Debug)]
pub(super) struct FormulaFault {
    pub(super) at: Range<usize>,
    pub(super) cause: FailureCause,
}

#[derive(Clone, Debug)]
pub(super) enum FailureCause {
    /// Both figures are percentages.
    TooFewSamples {
        metric: AzureMetric,
        wanted: f64,
        received: f64,
    },
    /// The index of a user variable.
    Undefined(usize),
    Other(String),
}

/// Why an evaluation failed. It displays as Azure's detail: `Line 9, Col 43: Insufficient data...`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FormulaFailure<'a> {
    pub(super) formula: &'a Formula,
    pub(super) fault: &'a FormulaFault,
}

impl FormulaFailure<'_> {
    /// Azure's error code.
    pub(crate) fn code(&self) -> &'static str {
        match self.fault.cause {
            FailureCause::TooFewSamples { .. } => "InsufficientSampleData",
            _ => "AutoScalingFormulaEvaluationError",
        }
    }

    /// The metric that lacked samples, without its `$`, if that was the cause.
    pub(crate) fn lacking(&self) -> Option<&'static str> {
        match self.fault.cause {
            FailureCause::TooFewSamples { metric, .. } => Some(&metric.name()[1..]),
            _ => None,
        }
    }

    pub(super) fn remedy(&self) -> String {
        match self.fault.cause {
            FailureCause::TooFewSamples { metric, wanted, .. } => format!(
                "guard the call: `{}.GetSamplePercent(window) < {} ? fallback : ...`",
                metric.name(),
                six_digits(wanted)
            ),
            FailureCause::Undefined(index) => {
                let users = &self.formula.names.users;
                let others = users.iter().filter(|name| **name != users[index]).cloned();
                let built_in =
                    names_in(WRITABLE).chain(names_in(INTERVALS)).chain(names_in(DEALLOCATIONS));
                let metrics = AzureMetric::names().map(|name| format!("${name}"));
                match did_you_mean(
                    &users[index],
                    others.chain(metrics).chain(built_in.map(str::to_owned)),
                ) {
                    near if near.ends_with('?') => format!("assign it first, or {near}"),
                    _ => "assign it first".to_owned(),
                }
            }
            FailureCause::Other(_) => {
                "change the formula so that it holds for every state of the pool".to_owned()
            }
        }
    }

    /// The failure with its line marked. `source` names the formula's file.
    pub(crate) fn locate(&self, source: impl Display) -> Error {
        let place = Place::span(source, &self.formula.text, self.fault.at.clone());
        Error::new(self.to_string()).about(self.code()).at(place).help(self.remedy())
    }
}

impl Display for FormulaFailure<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (line, column) = self.formula.position(self.fault.at.start);
        write!(f, "Line {line}, Col {column}: ")?;
        match &self.fault.cause {
            FailureCause::TooFewSamples { metric, wanted, received } => {
                let name = metric.name();
                let wanted = six_digits(*wanted);
                let received = six_digits(*received);
                write!(
                    f,
                    "Insufficient data from data set: {name} wanted {wanted}%, received {received}%"
                )
            }
            FailureCause::Undefined(index) => {
                write!(f, "Undefined variable {}", quoted(&self.formula.names.users[*index]))
            }
            FailureCause::Other(cause) => f.write_str(cause),
        }
    }
}
