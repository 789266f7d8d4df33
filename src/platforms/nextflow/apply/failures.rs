//! `errorStrategy`, `maxRetries` and `maxSpotAttempts`.

use super::requests::{ceiling, growth};
use super::{ConfigWriter, ProcessChange};
use crate::formats::Outcome;
use crate::formats::nextflow_config::{
    ErrorStrategy, FinalAction, MemoryRequest, ProcessDirectives, RetryRule,
};
use crate::platforms::Platform;
use crate::platforms::nextflow::draft::most_retries;
use crate::platforms::nextflow::names::executor_of;
use crate::platforms::nextflow::process::ReplayedProcess;
use crate::scenario::spec::{AfterFailure, Cause, Failure};

/// Nextflow has no word for no limit.
const UNLIMITED: u32 = 1_000;

impl ConfigWriter<'_> {
    /// Growth relies on retries, so a process that gets the one gets the other.
    pub(super) fn set_retries(
        &mut self,
        change: &ProcessChange,
        directives: &mut ProcessDirectives,
    ) {
        let keys = |Failure { retries, error_retries, then, fatal, .. }: &Failure| {
            (*retries, *error_retries, *then, fatal.clone())
        };
        let failure = &change.new.stage.failure;
        let grows = matches!(directives.memory, Some(MemoryRequest::GrowsOnKill { .. }));
        if keys(&change.old.stage.failure) != keys(failure) || grows {
            self.write_retries(change, directives);
        }
    }

    pub(super) fn write_retries(
        &mut self,
        change: &ProcessChange,
        directives: &mut ProcessDirectives,
    ) {
        const DRAINED: &str = "A pod that is drained can exit with 137, as one that runs out of memory does. So 137 is retried as often as a lost node, and memory that grows does so after either.";
        let failure = &change.new.stage.failure;
        // The scenario has one `then` for all causes, and a replay makes no errors of its own.
        let own = change.own.retry_policy(executor_of(self.platform));
        let ignores_errors = own.is_some_and(|own| own.error.then == FinalAction::Ignore)
            || has_ignored_error(&change.new);
        let (strategy, most) = strategy(&change.new, self.platform, ignores_errors);
        directives.error_strategy = Some(strategy);
        directives.max_retries = (most > 0).then_some(most);
        if self.platform == Platform::Kubernetes && strategy.memory_kill != strategy.error {
            self.comment(DRAINED);
        }
        if failure.then != AfterFailure::Ignore && ignores_errors {
            self.comment("Errors stay ignored where your configuration ignores them, or the trace shows that the run went on after one.");
        }
    }

    /// The setting holds for the whole run. A task falls back by `task.attempt`, which the service's
    /// own restarts do not raise, so a run in which any does gets none.
    pub(super) fn set_spot_attempts(&mut self, changes: &[ProcessChange]) {
        let Some(most) = self.platform.rules().lost_node.spot_restarts else { return };
        let restarts = |process: &ReplayedProcess| {
            let Failure { free, free_limit, .. } = &process.stage.failure;
            if free.contains(&Cause::Preempted) { free_limit.unwrap_or(most).min(most) } else { 0 }
        };
        let old = changes.iter().map(|change| restarts(&change.old)).max();
        let falls_back = self.platform == Platform::AwsBatch
            && changes.iter().any(|change| change.new.stage.failure.fallback.is_some());
        let new = changes.iter().map(|it| if falls_back { 0 } else { restarts(&it.new) }).max();
        let is_same = |it: &ProcessChange| {
            it.old.stage.failure.fallback.is_some() == it.new.stage.failure.fallback.is_some()
                && restarts(&it.old) == restarts(&it.new)
        };
        if changes.iter().all(is_same) {
            return;
        }
        let Some(restarts) = new.filter(|_| new != old) else { return };
        if self.platform == Platform::AwsBatch {
            // AWS counts attempts, and Google restarts.
            self.config.aws_max_spot_attempts = Some(if restarts == 0 { 0 } else { restarts + 1 });
        } else {
            self.config.google_max_spot_attempts = Some(restarts);
        }
    }
}

/// With the `maxRetries` that it needs.
fn strategy(
    process: &ReplayedProcess,
    platform: Platform,
    ignores_errors: bool,
) -> (ErrorStrategy, u32) {
    let failure = &process.stage.failure;
    let then = match failure.then {
        AfterFailure::Terminate => FinalAction::Terminate,
        AfterFailure::Finish => FinalAction::Finish,
        AfterFailure::Continue | AfterFailure::Ignore => FinalAction::Ignore,
    };
    let retries = failure.retries.unwrap_or(UNLIMITED).min(RetryRule::MOST_RETRIES);
    let error_retries = failure.error_retries.unwrap_or(retries).min(retries);
    let rule = |cause: Cause, attempt: u32| {
        if failure.fatal.contains(&cause) {
            return RetryRule::Through {
                attempt: 0,
                then: if then == FinalAction::Finish { then } else { FinalAction::Terminate },
            };
        }
        let is_ignored = cause == Cause::Error && ignores_errors;
        RetryRule::Through { attempt, then: if is_ignored { FinalAction::Ignore } else { then } }
    };
    let grows = growth(process).is_some();
    // The pipeline's own growth stays, and so do the retries that the trace shows it to need.
    let kills_seen =
        most_retries(process.rows.iter().copied(), |row| row.cause == Some(Cause::Oom));
    let kill_retries = if grows || platform == Platform::Kubernetes {
        retries
    } else {
        error_retries.max(kills_seen).min(retries)
    };
    let memory_kill = rule(Cause::Oom, kill_retries);
    let at_cap = rule(Cause::Oom, error_retries);
    let cap = ceiling(process).and_then(|ceiling| ceiling.memory_limit());
    let strategy = ErrorStrategy {
        error: rule(Cause::Error, error_retries),
        memory_kill,
        kill_at_cap: cap.filter(|_| grows && at_cap != memory_kill).map(|cap| (cap, at_cap)),
        ..ErrorStrategy::uniform(rule(Cause::Preempted, retries))
    };
    (strategy, retries)
}

/// Whether a sample's task failed for good, and its run still started other tasks afterwards.
/// A replay runs such a row like any other, so no key of the scenario tells of it.
fn has_ignored_error(process: &ReplayedProcess) -> bool {
    let failed = process.rows.iter().filter(|row| row.cause == Some(Cause::Error));
    let mut last_attempts = failed.filter(|row| {
        let mut others = process.rows.iter();
        row.sample.is_some()
            && !others.any(|other| {
                (&other.workflow, &other.sample) == (&row.workflow, &row.sample)
                    && (other.outcome == Outcome::Succeeded || other.submit > row.submit)
            })
    });
    last_attempts.any(|row| {
        let Some(end) = row.start.map(|start| start + row.staging + row.run) else { return false };
        let mut all = process.workload.rows().iter();
        all.any(|other| other.workflow == row.workflow && other.submit > Some(end))
    })
}
