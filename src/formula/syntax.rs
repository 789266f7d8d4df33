//! A parsed formula.
//! Runs of operators are lists, so the tree is only as deep as the text's nesting.

use std::ops::Range;

use super::functions::Function;
use super::samples::AzureMetric;
use super::value::{FormulaOperator, FormulaValue, TimestampMember};

/// A formula that parsed.
#[derive(Debug)]
pub(crate) struct Formula {
    pub(super) text: String,
    pub(super) statements: Vec<Statement>,
    pub(super) names: VariableNames,
}

impl Formula {
    pub(crate) fn text(&self) -> &str {
        &self.text
    }
}

/// What the parser learns about the names in a formula.
#[derive(Debug, Default)]
pub(super) struct VariableNames {
    /// User variables, as written; `Variable::User` indexes them.
    pub(super) users: Vec<String>,
    /// Every variable that a statement assigns.
    pub(super) assigned: Vec<Variable>,
    /// Every metric that is read.
    pub(super) metrics: Vec<AzureMetric>,
    /// The first read of each user variable that no earlier statement assigns.
    pub(super) undefined: Vec<(usize, Range<usize>)>,
}

#[derive(Debug)]
pub(super) struct Statement {
    pub(super) assigns: Option<Variable>,
    pub(super) value: Expr,
    pub(super) at: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Variable {
    User(usize),
    /// `is_alias` for the old names, which lack `Nodes`.
    Target {
        half: Half,
        is_alias: bool,
    },
    Deallocation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Half {
    Dedicated,
    Spot,
}

#[derive(Debug)]
pub(super) struct Expr {
    pub(super) kind: ExpressionKind,
    /// The bytes that an error in this expression marks.
    pub(super) at: Range<usize>,
}

#[derive(Debug)]
pub(super) enum ExpressionKind {
    Constant(FormulaValue),
    Variable(Variable),
    Metric(AzureMetric),
    Negate(Box<Expr>),
    Not(Box<Expr>),
    /// Operators of one precedence, applied from the left.
    Chain(Box<Expr>, Vec<ChainLink>),
    /// `a ? b : c ? d : e`, as its conditions with their values, and the last value.
    Choice(Vec<(Expr, Expr)>, Box<Expr>),
    Call(Function, Vec<Expr>),
    Method(Box<Expr>, SampleMethod, Vec<Expr>),
    Member(Box<Expr>, TimestampMember),
}

#[derive(Debug)]
pub(super) struct ChainLink {
    pub(super) operator: FormulaOperator,
    pub(super) at: Range<usize>,
    pub(super) operand: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SampleMethod {
    Sample,
    SamplePercent,
    SamplePeriod,
    Count,
    HistoryBeginTime,
}

/// Each with the least and the most arguments that it takes.
pub(super) const METHODS: &[(&str, (SampleMethod, usize, usize))] = &[
    ("GetSample", (SampleMethod::Sample, 1, 3)),
    ("GetSamplePercent", (SampleMethod::SamplePercent, 1, 2)),
    ("GetSamplePeriod", (SampleMethod::SamplePeriod, 0, 0)),
    ("Count", (SampleMethod::Count, 0, 0)),
    ("HistoryBeginTime", (SampleMethod::HistoryBeginTime, 0, 0)),
];

pub(super) const WRITABLE: &[(&str, Variable)] = &[
    ("$TargetDedicatedNodes", Variable::Target { half: Half::Dedicated, is_alias: false }),
    ("$TargetDedicated", Variable::Target { half: Half::Dedicated, is_alias: true }),
    ("$TargetLowPriorityNodes", Variable::Target { half: Half::Spot, is_alias: false }),
    ("$TargetLowPriority", Variable::Target { half: Half::Spot, is_alias: true }),
    ("$NodeDeallocationOption", Variable::Deallocation),
];

pub(super) fn look_up<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
}

pub(super) fn names_in<T>(
    table: &'static [(&'static str, T)],
) -> impl Iterator<Item = &'static str> {
    table.iter().map(|entry| entry.0)
}

impl Formula {
    /// Each metric that the formula reads, once.
    pub(crate) fn metrics(&self) -> impl Iterator<Item = AzureMetric> {
        self.names.metrics.iter().copied()
    }

    /// Whether any statement assigns `$TargetDedicatedNodes`.
    pub(crate) fn sets_dedicated(&self) -> bool {
        self.sets(Half::Dedicated)
    }

    /// Whether any statement assigns `$TargetLowPriorityNodes`.
    pub(crate) fn sets_spot(&self) -> bool {
        self.sets(Half::Spot)
    }

    fn sets(&self, wanted: Half) -> bool {
        self.names
            .assigned
            .iter()
            .any(|variable| matches!(variable, Variable::Target { half, .. } if *half == wanted))
    }

    /// The line and column of a byte, both counted from 1.
    pub(super) fn position(&self, offset: usize) -> (usize, usize) {
        let before = self.text[..offset].trim_start_matches('\u{feff}');
        let line_start = before.rfind('\n').map_or(0, |at| at + 1);
        (before.matches('\n').count() + 1, before[line_start..].chars().count() + 1)
    }
}
