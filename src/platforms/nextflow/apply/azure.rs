//! `azure.batch.pools`, and the `queue` that names each.

use indexmap::IndexMap;

use super::{ConfigWriter, ProcessChange};
use crate::error::quoted;
use crate::formats::nextflow_config::{ByAttempt, NextflowPool, ProcessDirectives};
use crate::platforms::azure_batch::vm_size_of;
use crate::platforms::nextflow::names::is_from_pool_file;
use crate::platforms::nextflow::process::ReplayedProcess;
use crate::scenario::spec::{Pool, ScalingRule};

impl ConfigWriter<'_> {
    pub(super) fn set_azure_pools(
        &mut self,
        changes: &[ProcessChange],
        wanted: &mut [ProcessDirectives],
    ) {
        // By the first of the scenario's pools that it stands for, each pool's id.
        let mut ids = IndexMap::new();
        for (change, directives) in changes.iter().zip(wanted) {
            let ProcessChange { old, new, .. } = change;
            let Some((old_pool, pool)) = old.pools().next().zip(new.pools().next()) else {
                continue;
            };
            let stays = old.pools().any(|old| old.name == pool.name);
            let [before, after] = [old, new].map(describe);
            if stays && before == after {
                continue;
            }
            if stays && is_from_pool_file(old.scenario, old_pool) {
                if before.vm_type != after.vm_type {
                    self.comment("Your pool changes by its own file. If that gives it a new id, set `process.queue` to that.");
                }
                continue;
            }
            let queue = change.own_queue();
            let id = ids.entry(&pool.name).or_insert_with(|| {
                let id = queue.clone().filter(|_| stays).unwrap_or(pool.name.clone());
                self.add_pool(&id, (before, after), pool, queue.is_some() && stays);
                id
            });
            if queue.as_ref() != Some(id) {
                directives.queue = Some(ByAttempt::Fixed(id.clone()));
            }
            // In that mode Nextflow makes up its own pools, and ignores `queue`.
            if queue.is_none() || self.own.is_some_and(|own| own.azure_auto_pool_mode == Some(true))
            {
                self.config.azure_auto_pool_mode = Some(false);
            }
        }
        if changes.iter().any(|change| change.new.stage.failure.fallback.is_some()) {
            self.comment("The scenario moves a task after lost attempts. Azure Batch requeues those itself, so Nextflow cannot.");
        }
    }

    fn add_pool(
        &mut self,
        id: &str,
        (old, mut new): (NextflowPool, NextflowPool),
        pool: &Pool,
        may_exist: bool,
    ) {
        let name = quoted(id);
        if may_exist {
            self.comment(format!(
                "Nextflow creates a pool, but never changes one. If {name} exists, delete it once it has no tasks, or give this pool a new name here and in `process.queue`. Settings that were made outside Nextflow, such as a start task or a network, must be added here."
            ));
        }
        if pool.room().slots != pool.offerings[0].size.slots {
            self.comment(format!(
                "Nextflow gives {name} a slot for each core. The scenario has fewer."
            ));
        }
        if new.auto_scale == Some(true) && new.scale_formula.is_none() {
            self.comment(format!("{name} scales by Nextflow's formula, which asks for a node for each task. The scenario has another rule, which may cost less."));
        }
        if new.auto_scale == Some(false) {
            self.comment(format!("{name} has a fixed size, and is billed until you delete it. The figures count only the time of the run."));
        }
        let is_own = self.own.is_some_and(|own| own.azure_pools.contains_key(id));
        if is_own {
            new.vm_type.take_if(|name| old.vm_type.as_ref() == Some(name));
            let scaling = |pool: &NextflowPool| NextflowPool { vm_type: None, ..pool.clone() };
            if scaling(&old) == scaling(&new) {
                new = NextflowPool { vm_type: new.vm_type, ..NextflowPool::default() };
            }
        }
        self.config.azure_pools.insert(id.to_owned(), new);
        if self.own.is_none_or(|own| own.azure_allow_pool_creation != Some(true)) {
            self.config.azure_allow_pool_creation = Some(true);
        }
    }
}

/// The process's pool. Its spot and its dedicated nodes are of one size.
fn describe(process: &ReplayedProcess) -> NextflowPool {
    let Some(&index) = process.stage.destination.pools().first() else {
        return NextflowPool::default();
    };
    let pool = &process.scenario.pools[index];
    let scaler = process.scenario.autoscaler_of(index);
    let mut described = NextflowPool {
        vm_type: vm_size_of(pool).map(str::to_owned),
        low_priority: Some(pool.is_spot()),
        auto_scale: Some(scaler.is_some()),
        ..NextflowPool::default()
    };
    match scaler.map(|(scaler, sized)| (&scaler.rule, scaler.interval, sized.max)) {
        Some((ScalingRule::AzureFormula(rule), interval, _)) => {
            described.scale_formula = Some(rule.formula.text().to_owned());
            described.scale_interval = Some(interval);
        }
        Some((_, _, most)) => described.max_vm_count = most,
        None => described.vm_count = Some(pool.nodes),
    }
    described
}
