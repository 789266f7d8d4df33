//! `queue` and `pod`: the pools that they name.

use super::task_keys::TaskKeys;
use super::{ConfiguredProcess, SettingsReader};
use crate::error::quoted;
use crate::formats::nextflow_config::{ByAttempt, PodOption};
use crate::note::Code;
use crate::platforms::Platform;
use crate::platforms::apply::kubernetes_name;
use crate::platforms::nextflow::names::{DO_NOT_DISRUPT, NODE_POOL_LABEL, job_queue, karpenter};
use crate::platforms::nextflow::process::ReplayedProcess;
use crate::scenario::spec::ScalingRule;

impl SettingsReader<'_> {
    pub(super) fn read_placement(&mut self, configured: &ConfiguredProcess) -> TaskKeys {
        let ConfiguredProcess { process, directives } = configured;
        let mut keys = TaskKeys::default();
        if let Some(rule) = karpenter(process.scenario, process.stage.destination.pools()) {
            let Some(pod) = &directives.pod else { return keys };
            let is_protection = |option: &PodOption| matches!(option, PodOption::Annotation { name, value } if name == DO_NOT_DISRUPT && value == "true");
            keys.set("evictable", !pod.first().iter().any(is_protection), "pod");
            let pools = pod.clone().map(|list| match PodOption::required(&list, NODE_POOL_LABEL) {
                Some(name) => self.node_pool(process, name),
                None => Some(rule.provisioner.pools.clone()),
            });
            send(process, pools, "pod", &mut keys);
        } else if let Some(queue) = &directives.queue
            && matches!(self.platform, Platform::AwsBatch | Platform::Slurm | Platform::Other)
        {
            let recorded = process.recorded_queue();
            let is_named = self.config.named_directives_for(process.name).queue.is_some();
            // A label that the trace does not show has overridden a plain queue that it did not use.
            if !is_named
                && recorded
                    .as_ref()
                    .is_some_and(|own| is_used_by_others(process, queue.first(), own))
            {
                return keys;
            }
            let pools = queue.clone().map(|name| {
                let found = queue_pools(process, &name);
                // With no record of it, the first queue is the one that the trace ran on.
                if found.is_none() && (recorded.is_some() || name != *queue.first()) {
                    self.note(Code::ObjectMissing, format!(
                        "no file describes the queue {}, so its tasks stay where the trace has them",
                        quoted(&name)
                    ));
                }
                found
            });
            send(process, pools, "queue", &mut keys);
        }
        keys
    }

    fn node_pool(&mut self, process: &ReplayedProcess, name: &str) -> Option<Vec<usize>> {
        let wanted = name.replace('.', "-");
        let found =
            process.scenario.pools.iter().position(|it| kubernetes_name(&it.name) == wanted);
        if found.is_none() {
            self.note(
                Code::ObjectMissing,
                format!(
                    "no file describes the NodePool {}, so its pods stay where the trace has them",
                    quoted(name)
                ),
            );
        }
        found.map(|pool| vec![pool])
    }
}

/// Whether the trace shows `queue` in use, though the process ran in `own`.
fn is_used_by_others(process: &ReplayedProcess, queue: &str, own: &str) -> bool {
    own != queue && process.workload.rows().iter().any(|row| row.label.as_deref() == Some(queue))
}

/// By the scenario's own names, or else by where it runs the rows that the trace has in that queue.
fn queue_pools(process: &ReplayedProcess, name: &str) -> Option<Vec<usize>> {
    let (scenario, workload) = (process.scenario, process.workload);
    let own = process.stage.destination.pools();
    let in_use = workload.stages.iter().map(|stage| stage.destination.pools());
    let mut lists = Vec::from_iter([own].into_iter().chain(in_use).map(<[usize]>::to_vec));
    for scaler in &scenario.autoscalers {
        if let ScalingRule::AwsBatch(rule) = &scaler.rule {
            lists.push(rule.provisioner.pools.clone());
        }
    }
    lists.extend((0..scenario.pools.len()).map(|pool| vec![pool]));
    let by_name = lists.into_iter().find(|pools| match job_queue(scenario, pools) {
        Some(queue) => queue == name,
        None => pools.len() == 1 && scenario.pools[pools[0]].name == name,
    });
    by_name.or_else(|| {
        if process.recorded_queue().as_deref() == Some(name) {
            return Some(own.to_vec());
        }
        let group = workload.groups.iter().find(|group| &*group.label == name)?;
        Some(workload.stages[group.stage].destination.pools().to_vec())
    })
}

/// None is a place that the scenario does not have.
fn send(
    process: &ReplayedProcess,
    pools: ByAttempt<Option<Vec<usize>>>,
    setting: &str,
    keys: &mut TaskKeys,
) {
    let names =
        |pools: &[usize]| Vec::from_iter(pools.iter().map(|it| &process.scenario.pools[*it].name));
    let own = process.stage.destination.pools();
    if let Some(first) = pools.first().as_ref().filter(|first| *first != own) {
        keys.set("pools", names(first), setting);
    }
    match pools {
        ByAttempt::Switches { after, later: Some(later), .. } => {
            keys.set("failure.fallback.after_attempts", after, setting);
            keys.set("failure.fallback.pools", names(&later), setting);
        }
        _ if process.stage.failure.fallback.is_some() => keys.unset("failure.fallback"),
        _ => {}
    }
}
