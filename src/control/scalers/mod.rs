//! Autoscalers that set the targets of pools. Each kind is a file, and a line here.

mod allowance;
mod azure_formula;
mod cluster;
mod deadline;
mod demand;
mod queue;

use super::provisioners::{AwsBatch, Karpenter, PerTask};
use super::{Controller, View};
use crate::engine::Key;
use crate::scenario::Scenario;
use crate::scenario::spec::ScalingRule;

/// `view` is the world before time 0.
pub(super) fn new<'s>(
    scenario: &'s Scenario,
    index: usize,
    view: &dyn View<'s>,
    key: Key,
) -> Box<dyn Controller<'s> + 's> {
    let spec = &scenario.autoscalers[index];
    match &spec.rule {
        ScalingRule::Queue(rule) => Box::new(queue::QueueScaler::new(scenario, spec, rule, view)),
        ScalingRule::AzureFormula(rule) => {
            Box::new(azure_formula::FormulaScaler::new(scenario, index, rule, view, key))
        }
        ScalingRule::Deadline(rule) => {
            Box::new(deadline::DeadlineScaler::new(scenario, spec, rule, view))
        }
        ScalingRule::Cluster(rule) => {
            Box::new(cluster::ClusterScaler::new(scenario, spec, rule, view))
        }
        ScalingRule::Karpenter(rule) => Box::new(Karpenter::new(scenario, rule)),
        ScalingRule::AwsBatch(rule) => Box::new(AwsBatch::new(scenario, spec, rule)),
        ScalingRule::PerTask(rule) => Box::new(PerTask::new(scenario, rule)),
    }
}
