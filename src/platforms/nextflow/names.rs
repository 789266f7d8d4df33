//! The names by which Nextflow's settings mean a scenario's pools.

use crate::formats::nextflow_config::NextflowExecutor;
use crate::platforms::Platform;
use crate::platforms::aws_batch::apply::queue_name;
use crate::scenario::spec::{Consolidation, KarpenterRule, Pool, ScalingRule};
use crate::scenario::{Resolved, Scenario};

pub(super) const NODE_POOL_LABEL: &str = "karpenter.sh/nodepool";
pub(super) const DO_NOT_DISRUPT: &str = "karpenter.sh/do-not-disrupt";

/// Where nothing shows the platform, a loss is taken to look as it does on a grid.
pub(super) fn executor_of(platform: Platform) -> NextflowExecutor {
    match platform {
        Platform::AwsBatch => NextflowExecutor::AwsBatch,
        Platform::AzureBatch => NextflowExecutor::AzureBatch,
        Platform::GoogleBatch => NextflowExecutor::GoogleBatch,
        Platform::Kubernetes => NextflowExecutor::Kubernetes,
        Platform::Slurm | Platform::Other => NextflowExecutor::Grid,
    }
}

pub(super) fn platform_of(executor: NextflowExecutor) -> Platform {
    match executor {
        NextflowExecutor::AwsBatch => Platform::AwsBatch,
        NextflowExecutor::AzureBatch => Platform::AzureBatch,
        NextflowExecutor::GoogleBatch => Platform::GoogleBatch,
        NextflowExecutor::Kubernetes => Platform::Kubernetes,
        NextflowExecutor::Grid | NextflowExecutor::Local => Platform::Slurm,
    }
}

pub(super) fn rule_of<'a>(scenario: &'a Scenario, pools: &[usize]) -> Option<&'a ScalingRule> {
    Some(&scenario.autoscaler_of(*pools.first()?)?.0.rule)
}

/// The scenario's name for the job queue of `pools`; none unless AWS Batch launches them.
pub(super) fn job_queue(scenario: &Scenario, pools: &[usize]) -> Option<String> {
    let (scaler, _) = scenario.autoscaler_of(*pools.first()?)?;
    let ScalingRule::AwsBatch(rule) = &scaler.rule else { return None };
    Some(queue_name(scenario, &scaler.name, rule, pools))
}

pub(super) fn karpenter<'a>(scenario: &'a Scenario, pools: &[usize]) -> Option<&'a KarpenterRule> {
    if let ScalingRule::Karpenter(rule) = rule_of(scenario, pools)? { Some(rule) } else { None }
}

/// Whether Karpenter would drain a node of `pools` under a task that lets it.
pub(super) fn consolidates(scenario: &Scenario, pools: &[usize]) -> bool {
    karpenter(scenario, pools)
        .is_some_and(|rule| rule.consolidation == Consolidation::WhenUnderutilized)
}

/// Whether it was drafted from an Azure pool's JSON. Nextflow uses such a pool as it finds it.
pub(super) fn is_from_pool_file(scenario: &Resolved, pool: &Pool) -> bool {
    let half = pool.name.rsplit('-').next().unwrap_or_default();
    let is_stated = |key: &str| {
        let key = pool.key().at(key);
        scenario.is_given(&key) && !scenario.source().is_assumed(&key)
    };
    matches!(half, "dedicated" | "spot") && (is_stated("types") || is_stated("slots"))
}
