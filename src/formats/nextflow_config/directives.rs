//! What a process asks for, where it runs, and what happens when it fails.

use std::collections::{BTreeMap, BTreeSet};

use super::pod::{GroovyLiteral, PodOption};
use super::retries::{ErrorStrategy, FinalAction, NextflowExecutor, RetryPolicy, RetryRule};
use crate::limits;
use crate::units::Bytes;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum DirectiveName {
    Executor,
    Queue,
    MachineType,
    Accelerator,
    Pod,
    Cpus,
    Memory,
    ResourceLimits,
    MaxRetries,
    ErrorStrategy,
}

impl DirectiveName {
    pub(super) const ALL: [Self; 10] = [
        Self::Executor,
        Self::Queue,
        Self::MachineType,
        Self::Accelerator,
        Self::Pod,
        Self::Cpus,
        Self::Memory,
        Self::ResourceLimits,
        Self::MaxRetries,
        Self::ErrorStrategy,
    ];

    pub(super) fn of(key: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|name| name.key() == key)
    }

    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::Executor => "executor",
            Self::Queue => "queue",
            Self::MachineType => "machineType",
            Self::Accelerator => "accelerator",
            Self::Pod => "pod",
            Self::Cpus => "cpus",
            Self::Memory => "memory",
            Self::ResourceLimits => "resourceLimits",
            Self::MaxRetries => "maxRetries",
            Self::ErrorStrategy => "errorStrategy",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ByAttempt<T> {
    Fixed(T),
    /// `first` for `after` attempts, at least one, and from then on `later`, which differs.
    Switches {
        first: T,
        after: u32,
        later: T,
    },
}

impl<T> ByAttempt<T> {
    pub(crate) fn first(&self) -> &T {
        let (Self::Fixed(first) | Self::Switches { first, .. }) = self;
        first
    }

    pub(crate) fn map<U>(self, mut convert: impl FnMut(T) -> U) -> ByAttempt<U> {
        match self {
            Self::Fixed(value) => ByAttempt::Fixed(convert(value)),
            Self::Switches { first, after, later } => {
                ByAttempt::Switches { first: convert(first), after, later: convert(later) }
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum CpuRequest {
    Fixed(u32),
    /// `each` times `task.attempt`. A cap, such as that of `check_max`, is above `each`.
    PerAttempt {
        each: u32,
        cap: Option<u32>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum MemoryRequest {
    Fixed(Bytes),
    /// `each` times `task.attempt`. A cap, such as that of `check_max`, is above `each`.
    PerAttempt {
        each: Bytes,
        cap: Option<Bytes>,
    },
    /// The last attempt's, times `factor` if it was killed. The factor is above 1, and is
    /// read to six decimals.
    GrowsOnKill {
        first: Bytes,
        factor: f64,
    },
}

impl CpuRequest {
    pub(crate) fn first(self) -> u32 {
        let (Self::Fixed(first) | Self::PerAttempt { each: first, .. }) = self;
        first
    }
}

impl MemoryRequest {
    pub(crate) fn first(self) -> Bytes {
        let (Self::Fixed(first)
        | Self::PerAttempt { each: first, .. }
        | Self::GrowsOnKill { first, .. }) = self;
        first
    }
}

pub(super) fn cpu_count(cpus: f64) -> Option<u32> {
    let is_valid = cpus.fract() == 0.0 && (1.0..=limits::SLOTS.into()).contains(&cpus);
    is_valid.then_some(cpus as u32)
}

pub(super) fn memory_amount(bytes: f64) -> Option<Bytes> {
    (1.0..=Bytes::LIMIT.0 as f64).contains(&bytes).then_some(Bytes(bytes as u64))
}

/// A selector's limits replace the plain ones whole, so the others are kept to be written back.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ResourceLimits {
    pub(crate) cpus: Option<u32>,
    pub(crate) memory: Option<Bytes>,
    /// Such as `time` and `disk`.
    pub(crate) others: BTreeMap<String, GroovyLiteral>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct AcceleratorRequest {
    pub(crate) count: u32,
    /// Nextflow's `type`.
    pub(crate) model: Option<String>,
}

/// The directives of the plain `process` scope, of one selector, or of one process.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ProcessDirectives {
    pub(crate) executor: Option<String>,
    pub(crate) queue: Option<ByAttempt<String>>,
    pub(crate) machine_type: Option<ByAttempt<String>>,
    pub(crate) accelerator: Option<AcceleratorRequest>,
    pub(crate) pod: Option<ByAttempt<Vec<PodOption>>>,
    pub(crate) cpus: Option<CpuRequest>,
    pub(crate) memory: Option<MemoryRequest>,
    pub(crate) resource_limits: Option<ResourceLimits>,
    pub(crate) max_retries: Option<u32>,
    pub(crate) error_strategy: Option<ErrorStrategy>,
    /// Those that are set to something that was not read. Each is None above, and hides what a
    /// weaker scope says, since that does not hold either.
    pub(crate) unknown: BTreeSet<DirectiveName>,
}

impl ProcessDirectives {
    /// With Nextflow's defaults for what is not set. None if either directive was not read.
    pub(crate) fn retry_policy(&self, executor: NextflowExecutor) -> Option<RetryPolicy> {
        let needed = [DirectiveName::ErrorStrategy, DirectiveName::MaxRetries];
        if needed.iter().any(|name| self.unknown.contains(name)) {
            return None;
        }
        let never = RetryRule::Through { attempt: 0, then: FinalAction::Terminate };
        let strategy = self.error_strategy.unwrap_or(ErrorStrategy::uniform(never));
        // Nextflow takes 0 for unset.
        Some(strategy.policy(executor, self.max_retries.unwrap_or(1).max(1)))
    }

    /// Replaces each directive that `stronger` sets.
    pub(super) fn overlay(&mut self, stronger: &Self) {
        for name in DirectiveName::ALL {
            let is_unknown = stronger.unknown.contains(&name);
            let is_replaced = match name {
                DirectiveName::Executor => {
                    replace(&mut self.executor, &stronger.executor, is_unknown)
                }
                DirectiveName::Queue => replace(&mut self.queue, &stronger.queue, is_unknown),
                DirectiveName::MachineType => {
                    replace(&mut self.machine_type, &stronger.machine_type, is_unknown)
                }
                DirectiveName::Accelerator => {
                    replace(&mut self.accelerator, &stronger.accelerator, is_unknown)
                }
                DirectiveName::Pod => replace(&mut self.pod, &stronger.pod, is_unknown),
                DirectiveName::Cpus => replace(&mut self.cpus, &stronger.cpus, is_unknown),
                DirectiveName::Memory => replace(&mut self.memory, &stronger.memory, is_unknown),
                DirectiveName::ResourceLimits => {
                    replace(&mut self.resource_limits, &stronger.resource_limits, is_unknown)
                }
                DirectiveName::MaxRetries => {
                    replace(&mut self.max_retries, &stronger.max_retries, is_unknown)
                }
                DirectiveName::ErrorStrategy => {
                    replace(&mut self.error_strategy, &stronger.error_strategy, is_unknown)
                }
            };
            if is_unknown {
                self.unknown.insert(name);
            } else if is_replaced {
                self.unknown.remove(&name);
            }
        }
    }

    /// Takes in the same scope of a later file. Between files, maps merge key by key.
    pub(super) fn merge(&mut self, mut later: Self) {
        if let (Some(old), Some(new)) = (self.resource_limits.clone(), &mut later.resource_limits) {
            new.cpus = new.cpus.or(old.cpus);
            new.memory = new.memory.or(old.memory);
            for (key, value) in old.others {
                new.others.entry(key).or_insert(value);
            }
        }
        self.overlay(&later);
    }
}

/// Takes `stronger` if it is set, be it to something unknown, and says whether it was.
pub(super) fn replace<T: Clone>(
    own: &mut Option<T>,
    stronger: &Option<T>,
    is_unknown: bool,
) -> bool {
    let is_set = stronger.is_some() || is_unknown;
    if is_set {
        own.clone_from(stronger);
    }
    is_set
}
