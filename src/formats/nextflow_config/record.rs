//! The settings of a configuration that bear on a simulation.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::directives::{ProcessDirectives, replace};
use super::select::ProcessSelector;
use super::unread::UnreadSetting;
use crate::units::Span;

/// None is a setting that the file leaves alone, unless `unread` lists it.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct NextflowConfig {
    /// `executor.name`. See `executor()` for the one in force.
    pub(crate) executor_name: Option<String>,
    /// `executor.queueSize`. See `queue_size_of()` for the one in force.
    pub(crate) queue_size: Option<u32>,
    /// `executor.$NAME.queueSize`.
    pub(crate) queue_size_by_executor: BTreeMap<String, u32>,
    pub(crate) aws_region: Option<String>,
    pub(crate) aws_max_spot_attempts: Option<u32>,
    pub(crate) google_spot: Option<bool>,
    pub(crate) google_max_spot_attempts: Option<u32>,
    pub(crate) azure_auto_pool_mode: Option<bool>,
    pub(crate) azure_allow_pool_creation: Option<bool>,
    pub(crate) azure_pools: BTreeMap<String, NextflowPool>,
    /// The directives outside any selector.
    pub(crate) process: ProcessDirectives,
    /// In the order in which Nextflow applies them. No selector comes twice.
    pub(crate) selectors: Vec<(ProcessSelector, ProcessDirectives)>,
    pub(crate) unread: Vec<UnreadSetting>,
}

/// `azure.batch.pools.NAME`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct NextflowPool {
    pub(crate) vm_type: Option<String>,
    pub(crate) vm_count: Option<u32>,
    pub(crate) max_vm_count: Option<u32>,
    pub(crate) auto_scale: Option<bool>,
    pub(crate) low_priority: Option<bool>,
    pub(crate) scale_formula: Option<String>,
    pub(crate) scale_interval: Option<Span>,
}

impl NextflowConfig {
    /// The executor of a process that names none of its own.
    pub(crate) fn executor(&self) -> Option<&str> {
        self.process.executor.as_deref().or(self.executor_name.as_deref())
    }

    pub(crate) fn queue_size_of(&self, executor: &str) -> Option<u32> {
        self.queue_size_by_executor.get(executor).copied().or(self.queue_size)
    }

    /// Takes in a file given after this one, as `-c` does. A selector that both have keeps its
    /// place. A setting that `later` has and that was not read becomes unknown.
    pub(crate) fn merge(&mut self, later: Self) {
        let unread: HashSet<&str> = later.unread.iter().map(|unread| &*unread.setting).collect();
        self.merge_executor_settings(&later, &unread);
        for (name, pool) in &later.azure_pools {
            let is_unknown =
                |key: &str| unread.contains(&*format!("azure.batch.pools.{name}.{key}"));
            self.azure_pools.entry(name.clone()).or_default().merge(pool, is_unknown);
        }
        self.process.merge(later.process);
        let places: HashMap<String, usize> =
            self.selectors.iter().map(|(selector, _)| selector.key()).zip(0..).collect();
        for (selector, directives) in later.selectors {
            match places.get(&selector.key()) {
                Some(&place) => self.selectors[place].1.merge(directives),
                None => self.selectors.push((selector, directives)),
            }
        }
        self.unread.extend(later.unread);
    }

    fn merge_executor_settings(&mut self, later: &Self, unread: &HashSet<&str>) {
        let is_unknown = |setting: &str| unread.contains(setting);
        let is_name_unknown = is_unknown("executor") || is_unknown("executor.name");
        replace(&mut self.executor_name, &later.executor_name, is_name_unknown);
        replace(&mut self.aws_region, &later.aws_region, is_unknown("aws.region"));
        self.queue_size_by_executor
            .retain(|name, _| !is_unknown(&format!("executor.${name}.queueSize")));
        self.queue_size_by_executor.extend(later.queue_size_by_executor.clone());
        for (own, stronger, setting) in [
            (&mut self.queue_size, later.queue_size, "executor.queueSize"),
            (
                &mut self.aws_max_spot_attempts,
                later.aws_max_spot_attempts,
                "aws.batch.maxSpotAttempts",
            ),
            (
                &mut self.google_max_spot_attempts,
                later.google_max_spot_attempts,
                "google.batch.maxSpotAttempts",
            ),
        ] {
            replace(own, &stronger, is_unknown(setting));
        }
        for (own, stronger, setting) in [
            (&mut self.google_spot, later.google_spot, "google.batch.spot"),
            (
                &mut self.azure_auto_pool_mode,
                later.azure_auto_pool_mode,
                "azure.batch.autoPoolMode",
            ),
            (
                &mut self.azure_allow_pool_creation,
                later.azure_allow_pool_creation,
                "azure.batch.allowPoolCreation",
            ),
        ] {
            replace(own, &stronger, is_unknown(setting));
        }
    }
}

impl NextflowPool {
    fn merge(&mut self, later: &Self, is_unknown: impl Fn(&str) -> bool) {
        replace(&mut self.vm_type, &later.vm_type, is_unknown("vmType"));
        replace(&mut self.vm_count, &later.vm_count, is_unknown("vmCount"));
        replace(&mut self.max_vm_count, &later.max_vm_count, is_unknown("maxVmCount"));
        replace(&mut self.auto_scale, &later.auto_scale, is_unknown("autoScale"));
        replace(&mut self.low_priority, &later.low_priority, is_unknown("lowPriority"));
        replace(&mut self.scale_formula, &later.scale_formula, is_unknown("scaleFormula"));
        replace(&mut self.scale_interval, &later.scale_interval, is_unknown("scaleInterval"));
    }
}
