//! Autoscale formulas that failed.

use crate::diagnose::MetricValues;
use crate::diagnose::finding::{Evidence, Finding, FindingKind};
use crate::diagnose::run::IndexedRun;
use crate::diagnose::sums::share;
use crate::scenario::spec::ScalingRule;
use crate::sim::record::Decision;

pub(crate) struct FailedFormula {
    pub(crate) table: String,
    pub(crate) evaluations: u64,
    pub(crate) first_failure: Option<Decision>,
}

pub(super) fn find(run: &IndexedRun, values: &MetricValues) -> Vec<Finding> {
    let autoscalers = run.scenario.autoscalers.iter();
    let formulas =
        autoscalers.filter(|autoscaler| matches!(autoscaler.rule, ScalingRule::AzureFormula(_)));
    formulas
        .filter_map(|formula| of_table(run, values, format!("autoscalers.{}", formula.name)))
        .collect()
}

fn of_table(run: &IndexedRun, values: &MetricValues, table: String) -> Option<Finding> {
    let failed = values.get(&format!("{table}.evaluations_failed"));
    if failed <= 0.0 {
        return None;
    }
    let all = values.get(&format!("{table}.evaluations"));
    let first_failure = run.stand_bys().find(|decision| decision.controller == table).cloned();
    let evidence = FailedFormula { table, evaluations: all as u64, first_failure };
    Some(Finding {
        harm: share(failed, all) / 2.0,
        ..Finding::new(
            FindingKind::FormulaFailed,
            failed as usize,
            Evidence::FailedFormula(evidence),
        )
    })
}
