//! Which failures are retried, how often, and what happens then.

use crate::units::Bytes;

/// Exit statuses: SIGKILL, SIGTERM, Google Batch's for a preemption, and Nextflow's for none.
pub(super) const KILLED: u32 = 137;
pub(super) const TERMINATED: u32 = 143;
pub(super) const PREEMPTED: u32 = 50_001;
pub(super) const NO_STATUS: u32 = i32::MAX as u32;
/// How AWS Batch's reason for a failure starts when the instance went away.
pub(super) const AWS_HOST_MESSAGE: &str = "Host EC2";

/// Executors, by how a lost node shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NextflowExecutor {
    AwsBatch,
    GoogleBatch,
    AzureBatch,
    Kubernetes,
    /// Slurm, and schedulers like it.
    Grid,
    Local,
}

impl NextflowExecutor {
    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(match name.to_lowercase().as_str() {
            "awsbatch" => Self::AwsBatch,
            "google-batch" => Self::GoogleBatch,
            "azurebatch" => Self::AzureBatch,
            "k8s" => Self::Kubernetes,
            "slurm" | "sge" | "uge" | "lsf" | "pbs" | "pbspro" | "condor" | "moab" | "oar" => {
                Self::Grid
            }
            "local" => Self::Local,
            _ => return None,
        })
    }
}

/// What follows a failure that is not retried. The harshest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum FinalAction {
    Terminate,
    Finish,
    Ignore,
}

impl FinalAction {
    pub(super) fn of(word: &str) -> Option<Self> {
        [Self::Terminate, Self::Finish, Self::Ignore]
            .into_iter()
            .find(|action| action.word().eq_ignore_ascii_case(word))
    }

    pub(super) fn word(self) -> &'static str {
        match self {
            Self::Terminate => "terminate",
            Self::Finish => "finish",
            Self::Ignore => "ignore",
        }
    }
}

/// What `errorStrategy` says to one kind of failure, before `maxRetries` has its say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RetryRule {
    Always,
    /// Retry if the attempt that failed is at most this one. With 0, never.
    Through {
        attempt: u32,
        then: FinalAction,
    },
    /// The same, for the attempt `task.maxRetries - fewer`.
    ThroughMaxRetries {
        fewer: u32,
        then: FinalAction,
    },
}

impl RetryRule {
    /// The largest `attempt` that is read back as it was written.
    pub(crate) const MOST_RETRIES: u32 = 100_000;

    pub(super) fn budget(self, max_retries: u32) -> RetryBudget {
        let (retries, then) = match self {
            Self::Always => (u32::MAX, FinalAction::Terminate),
            Self::Through { attempt, then } => (attempt, then),
            Self::ThroughMaxRetries { fewer, then } => (max_retries.saturating_sub(fewer), then),
        };
        // A retry that `maxRetries` refuses ends the run, whatever the closure would say later.
        if retries > max_retries {
            return RetryBudget { retries: max_retries, then: FinalAction::Terminate };
        }
        RetryBudget { retries, then }
    }

    /// The one that stops sooner, if `maxRetries` is ample.
    pub(super) fn stricter(self, other: Self) -> Self {
        let key = |rule: Self| (rule == Self::Always, rule.budget(2 * Self::MOST_RETRIES));
        if key(other) < key(self) { other } else { self }
    }
}

/// `errorStrategy`, as a rule for each way that a failure can show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ErrorStrategy {
    /// Exit status 1.
    pub(crate) error: RetryRule,
    /// Exit status 137.
    pub(crate) memory_kill: RetryRule,
    /// Another rule for a kill of a task that has at least this much memory.
    pub(crate) kill_at_cap: Option<(Bytes, RetryRule)>,
    /// Exit status 143.
    pub(crate) terminated: RetryRule,
    /// Exit status 50001.
    pub(crate) preempted: RetryRule,
    pub(crate) no_status: RetryRule,
    /// AWS Batch's message for a lost instance, with the exit status that fares worst.
    pub(crate) aws_host_lost: RetryRule,
}

impl ErrorStrategy {
    /// One rule for every failure, as a literal such as `'retry'` gives.
    pub(crate) fn uniform(rule: RetryRule) -> Self {
        Self {
            error: rule,
            memory_kill: rule,
            kill_at_cap: None,
            terminated: rule,
            preempted: rule,
            no_status: rule,
            aws_host_lost: rule,
        }
    }

    pub(super) fn policy(&self, executor: NextflowExecutor, max_retries: u32) -> RetryPolicy {
        let budget = |rule: RetryRule| rule.budget(max_retries);
        let lost_node = match executor {
            NextflowExecutor::AwsBatch => Some(budget(self.aws_host_lost)),
            NextflowExecutor::GoogleBatch => Some(budget(self.preempted)),
            NextflowExecutor::Kubernetes => {
                Some(budget(self.terminated).min(budget(self.memory_kill)))
            }
            NextflowExecutor::Grid => Some(budget(self.terminated).min(budget(self.no_status))),
            NextflowExecutor::AzureBatch | NextflowExecutor::Local => None,
        };
        RetryPolicy {
            lost_node,
            memory_kill: budget(self.memory_kill),
            kill_at_cap: self.kill_at_cap.map(|(cap, rule)| (cap, budget(rule))),
            error: budget(self.error),
        }
    }
}

/// A failure is retried if its attempt is at most `retries`. All causes share that counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RetryBudget {
    pub(crate) retries: u32,
    pub(crate) then: FinalAction,
}

/// What `errorStrategy` and `maxRetries` do together on one executor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RetryPolicy {
    /// For a loss that reaches `errorStrategy`; where one can show in several ways, the worst.
    /// None on Azure Batch, which requeues the task itself, and locally. On Kubernetes it is for a
    /// drained pod, since one that vanished is always resubmitted.
    pub(crate) lost_node: Option<RetryBudget>,
    pub(crate) memory_kill: RetryBudget,
    /// What a kill gets instead once the task has this much memory.
    pub(crate) kill_at_cap: Option<(Bytes, RetryBudget)>,
    pub(crate) error: RetryBudget,
}
