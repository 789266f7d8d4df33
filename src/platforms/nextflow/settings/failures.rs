//! `errorStrategy`, `maxRetries` and `maxSpotAttempts`.

use super::task_keys::TaskKeys;
use super::{ConfiguredProcess, SettingsReader};
use crate::formats::nextflow_config::{
    DirectiveName, FinalAction, NextflowExecutor, ProcessDirectives,
};
use crate::note::Code;
use crate::platforms::Platform;
use crate::scenario::spec::Cause;

/// What reaches `errorStrategy` as a lost node.
const LOSSES: [&str; 5] = ["preempted", "scale_down", "evicted", "health_check", "node_fault"];

impl SettingsReader<'_> {
    pub(super) fn read_failures(&mut self, configured: &ConfiguredProcess, keys: &mut TaskKeys) {
        let ConfiguredProcess { process, directives } = configured;
        let failure = &process.stage.failure;
        let restarts = self.spot_restarts();
        match restarts {
            Some(0) => {
                keys.set("failure.free", Vec::<&str>::new(), "maxSpotAttempts");
                keys.unset("failure.free_limit");
            }
            Some(restarts) => {
                keys.set("failure.free", vec!["preempted"], "maxSpotAttempts");
                keys.set("failure.free_limit", restarts, "maxSpotAttempts");
            }
            None => {}
        }
        if directives.error_strategy.is_none() {
            // The pipeline's own strategy stays, which is the one that the scenario has.
            let is_known = !directives.unknown.contains(&DirectiveName::ErrorStrategy);
            if let Some(most) =
                directives.max_retries.filter(|_| is_known && failure.retries != Some(0))
            {
                keys.set("failure.retries", most.max(1), "maxRetries");
            }
            return;
        }
        let max_retries = directives.max_retries.or(failure.retries);
        let directives = ProcessDirectives { max_retries, ..directives.clone() };
        let Some(policy) = directives.retry_policy(self.executor) else { return };
        // Azure Batch hides a preemption, but a node can fail a task in other ways.
        let on_a_grid = || directives.retry_policy(NextflowExecutor::Grid)?.lost_node;
        let lost = policy.lost_node.or_else(on_a_grid).unwrap_or(policy.error);
        let budgets = [policy.error, policy.memory_kill, lost];
        let most = budgets.into_iter().max_by_key(|budget| budget.retries).unwrap_or(lost);
        keys.set("failure.retries", most.retries, "errorStrategy and maxRetries");
        keys.set("failure.error_retries", policy.error.retries, "errorStrategy and maxRetries");
        let then = match most.then {
            FinalAction::Terminate => "terminate",
            FinalAction::Finish => "finish",
            FinalAction::Ignore => "ignore",
        };
        keys.set("failure.then", then, "errorStrategy");

        let is_restarted = restarts.map_or(failure.free.contains(&Cause::Preempted), |it| it > 0);
        let is_short = policy.lost_node.is_some_and(|lost| lost.retries < most.retries);
        let is_loss_fatal =
            is_short && lost.retries == 0 && lost.then != FinalAction::Ignore && !is_restarted;
        if is_short && !is_loss_fatal {
            self.note(Code::Approximated, "`errorStrategy` retries a lost node less often than other failures; in the scenario it gets as many retries");
        }
        let kill = policy.memory_kill;
        let is_kill_fatal =
            kill.retries == 0 && most.retries > 0 && kill.then != FinalAction::Ignore;
        let losses = LOSSES.into_iter().filter(|_| is_loss_fatal);
        let fatal = Vec::from_iter(losses.chain(is_kill_fatal.then_some("oom")));
        if !fatal.is_empty() || !failure.fatal.is_empty() {
            keys.set("failure.fatal", fatal, "errorStrategy");
        } else {
            keys.unset("failure.fatal");
        }
    }

    /// AWS counts attempts, and Google restarts.
    fn spot_restarts(&self) -> Option<u32> {
        let restarts = match self.platform {
            Platform::AwsBatch => self.config.aws_max_spot_attempts?.saturating_sub(1),
            Platform::GoogleBatch => self.config.google_max_spot_attempts?,
            _ => return None,
        };
        Some(restarts.min(self.platform.rules().lost_node.spot_restarts?))
    }
}
