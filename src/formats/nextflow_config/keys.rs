//! Which settings bear on a simulation.

use super::directives::DirectiveName;

const POOL_KEYS: [&str; 7] = [
    "vmType",
    "vmCount",
    "maxVmCount",
    "autoScale",
    "lowPriority",
    "scaleFormula",
    "scaleInterval",
];

/// What a dotted name stands for. A selector is its whole key, such as `withName:ALIGN`.
#[derive(Clone, Copy)]
pub(super) enum ConfigKey<'a> {
    ExecutorName,
    /// For all executors, or for the one named.
    QueueSize(Option<&'a str>),
    AwsRegion,
    AwsSpotAttempts,
    GoogleSpot,
    GoogleSpotAttempts,
    AzureAutoPoolMode,
    AzureAllowPoolCreation,
    Pool {
        name: &'a str,
        key: &'a str,
    },
    /// `below` is what follows the directive's name, as in `resourceLimits.cpus`.
    Directive {
        selector: Option<&'a str>,
        name: DirectiveName,
        below: &'a [String],
    },
    MaxErrors,
    MaxForks,
    /// A scope that holds some of the above.
    Scope,
}

impl<'a> ConfigKey<'a> {
    pub(super) fn of(path: &'a [String]) -> Option<Self> {
        let keys: Vec<&str> = path.iter().take(6).map(String::as_str).collect();
        Some(match keys[..] {
            ["executor"] | ["executor", "name"] => Self::ExecutorName,
            ["executor", "queueSize"] => Self::QueueSize(None),
            ["executor", name, "queueSize"] => Self::QueueSize(Some(name.strip_prefix('$')?)),
            ["aws", "region"] => Self::AwsRegion,
            ["aws", "batch", "maxSpotAttempts"] => Self::AwsSpotAttempts,
            ["google", "batch", "spot"] => Self::GoogleSpot,
            ["google", "batch", "maxSpotAttempts"] => Self::GoogleSpotAttempts,
            ["azure", "batch", "autoPoolMode"] => Self::AzureAutoPoolMode,
            ["azure", "batch", "allowPoolCreation"] => Self::AzureAllowPoolCreation,
            ["azure", "batch", "pools", name, key] if POOL_KEYS.contains(&key) => {
                Self::Pool { name, key }
            }
            ["process" | "aws" | "google" | "azure"]
            | ["aws" | "google" | "azure", "batch"]
            | ["azure", "batch", "pools"]
            | ["azure", "batch", "pools", _] => Self::Scope,
            ["process", key, ..] if is_selector(key) => Self::in_process(Some(key), &path[2..])?,
            ["process", ..] => Self::in_process(None, &path[1..])?,
            _ => return None,
        })
    }

    fn in_process(selector: Option<&'a str>, path: &'a [String]) -> Option<Self> {
        let Some((key, below)) = path.split_first() else { return Some(Self::Scope) };
        Some(match key.as_str() {
            "maxErrors" => Self::MaxErrors,
            "maxForks" => Self::MaxForks,
            _ => Self::Directive { selector, name: DirectiveName::of(key)?, below },
        })
    }
}

/// The selector or the Azure pool that a name is within.
pub(super) enum NamedScope<'a> {
    Selector(&'a str),
    Pool(&'a str),
}

impl<'a> NamedScope<'a> {
    pub(super) fn of(path: &'a [String]) -> Option<Self> {
        match path {
            [process, key, ..] if process == "process" && is_selector(key) => {
                Some(Self::Selector(key))
            }
            [_, _, _, name, ..] if path[..3] == ["azure", "batch", "pools"] => {
                Some(Self::Pool(name))
            }
            _ => None,
        }
    }
}

fn is_selector(key: &str) -> bool {
    key.starts_with("withName:") || key.starts_with("withLabel:")
}
