//! `queue` and `pod`: what sends a task to its pools.

use super::{ConfigWriter, ProcessChange};
use crate::error::quoted;
use crate::formats::nextflow_config::{ByAttempt, DirectiveName, PodOption, ProcessDirectives};
use crate::platforms::Platform;
use crate::platforms::apply::kubernetes_name;
use crate::platforms::nextflow::names::{
    DO_NOT_DISRUPT, NODE_POOL_LABEL, consolidates, job_queue, karpenter,
};
use crate::platforms::nextflow::process::ReplayedProcess;

/// What `value` gives for the process's pools, and then for those that it falls back to.
pub(super) fn by_attempt<T: PartialEq>(
    process: &ReplayedProcess,
    value: impl Fn(&[usize]) -> Option<T>,
) -> Option<ByAttempt<T>> {
    let first = value(process.stage.destination.pools())?;
    let fallback = process.stage.failure.fallback.as_ref();
    let later = fallback.and_then(|it| Some((it.after_attempts?, value(&it.pools)?)));
    Some(match later {
        Some((after, later)) if later != first => ByAttempt::Switches { first, after, later },
        _ => ByAttempt::Fixed(first),
    })
}

impl ProcessChange<'_> {
    /// The queue of its first attempt today, by the user's name for it.
    pub(super) fn own_queue(&self) -> Option<String> {
        let configured = self.own.queue.as_ref().map(|queue| queue.first().clone());
        // A pipeline's label may override the configuration, and the trace shows what held.
        self.old.recorded_queue().or(configured)
    }
}

impl ConfigWriter<'_> {
    pub(super) fn place(&mut self, change: &ProcessChange, directives: &mut ProcessDirectives) {
        let new = &change.new;
        if new.stage.failure.fallback.as_ref().is_some_and(|it| it.after.is_some()) {
            self.comment("The scenario also moves a task once it has waited for some time, which Nextflow cannot do.");
        }
        if karpenter(new.scenario, new.stage.destination.pools()).is_some() {
            directives.pod = self.pod(change);
        } else if matches!(self.platform, Platform::AwsBatch | Platform::Slurm | Platform::Other) {
            directives.queue = self.queue(change);
        }
    }

    fn queue(&mut self, change: &ProcessChange) -> Option<ByAttempt<String>> {
        let [old, new] = [&change.old, &change.new].map(|process| {
            let scenario = process.scenario;
            by_attempt(process, |pools| {
                job_queue(scenario, pools)
                    .or_else(|| Some(scenario.pools[*pools.first()?].name.clone()))
            })
        });
        let (old, mut new) = (old?, new?);
        // The same pools are in the same queue, whatever is added beside them.
        if change.old.pools().map(|it| &it.name).eq(change.new.pools().map(|it| &it.name))
            && job_queue(change.old.scenario, change.old.stage.destination.pools()).is_some()
        {
            let (ByAttempt::Fixed(first) | ByAttempt::Switches { first, .. }) = &mut new;
            first.clone_from(old.first());
        }
        if old == new {
            return None;
        }
        let own = change.own_queue();
        if own.is_none()
            && matches!(&new, ByAttempt::Switches { first, .. } if first == old.first())
        {
            let name = quoted(old.first());
            self.comment(format!("No file names today's queue. Put its name in place of {name}."));
        }
        Some(new.map(|name| own.clone().filter(|_| name == *old.first()).unwrap_or(name)))
    }

    /// A later file replaces the whole list, so the user's entries are written again.
    fn pod(&mut self, change: &ProcessChange) -> Option<ByAttempt<Vec<PodOption>>> {
        const REPLACES: &str = "`pod` replaces your own `process.pod`. If that has volumes, tolerations or anything else, add them to each list here; or give your configuration to `poolsim advise`, which keeps them.";
        let ProcessChange { old, new, own } = change;
        let [old_pins, new_pins] =
            [old, new].map(|it| by_attempt(it, |pools| Some(pin(it, pools))));
        let new_pins = new_pins?;
        let is_protected = !new.stage.evictable;
        let was_protected =
            !old.stage.evictable && consolidates(old.scenario, old.stage.destination.pools());
        let own_list = own.pod.as_ref().map(|pod| pod.first().clone()).unwrap_or_default();
        let is_annotated = was_protected || own_list.contains(&annotation(true));
        let changes_protection = is_protected != is_annotated
            && new.destinations().any(|pools| consolidates(new.scenario, pools));
        if old_pins.as_ref() == Some(&new_pins) && !changes_protection {
            return None;
        }
        let mut labels = self.own.into_iter().flat_map(|own| own.label_selectors());
        let is_unknown = |it: &ProcessDirectives| it.unknown.contains(&DirectiveName::Pod);
        if self.own.is_none()
            || is_unknown(own)
            || labels.any(|(_, it)| it.pod.is_some() || is_unknown(it))
        {
            self.comment(REPLACES);
        }
        let was_pinned = old_pins.is_some_and(|pins| pins.first().is_some());
        Some(new_pins.map(|pin| {
            let mut list = own_list.clone();
            match pin {
                Some(name) => PodOption::require_label(&mut list, NODE_POOL_LABEL, &name),
                None if was_pinned => PodOption::drop_label(&mut list, NODE_POOL_LABEL),
                None => {}
            }
            // With the annotation either way, no list is empty.
            list.retain(
                |it| !matches!(it, PodOption::Annotation { name, .. } if name == DO_NOT_DISRUPT),
            );
            list.push(annotation(is_protected));
            list
        }))
    }
}

/// The NodePool that a pod must name. One that names none may go to any.
fn pin(process: &ReplayedProcess, pools: &[usize]) -> Option<String> {
    let rule = karpenter(process.scenario, pools)?;
    let [only] = pools else { return None };
    (rule.provisioner.pools.len() > 1).then(|| kubernetes_name(&process.scenario.pools[*only].name))
}

fn annotation(is_protected: bool) -> PodOption {
    PodOption::Annotation { name: DO_NOT_DISRUPT.to_owned(), value: is_protected.to_string() }
}
