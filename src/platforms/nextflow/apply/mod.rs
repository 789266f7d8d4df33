//! `nextflow.config`: what must change in Nextflow's settings, and nothing else.

mod azure;
mod failures;
mod google;
mod placement;
mod requests;
mod selectors;

use indexmap::{IndexMap, IndexSet};

use super::process::ReplayedProcess;
use crate::error::quoted;
use crate::formats::nextflow_config::{NextflowConfig, ProcessDirectives};
use crate::platforms::apply::ApplyFile;
use crate::platforms::{Platform, System};
use crate::scenario::Resolved;

/// One process, as it is and as it is advised.
struct ProcessChange<'a> {
    old: ReplayedProcess<'a>,
    new: ReplayedProcess<'a>,
    /// What the user's configuration gives it.
    own: ProcessDirectives,
}

/// The file while it is filled in.
struct ConfigWriter<'a> {
    platform: Platform,
    own: Option<&'a NextflowConfig>,
    /// Its selectors are made last.
    config: NextflowConfig,
    comments: IndexSet<String>,
}

/// What turns `today` into `advised` when it is given with `-c` on top of `own`, the user's
/// configuration. None if Nextflow has nothing to change.
pub(in crate::platforms) fn config(
    today: &Resolved,
    advised: &Resolved,
    system: System,
    own: Option<&NextflowConfig>,
) -> Option<ApplyFile> {
    let (kept, changes): (Vec<_>, Vec<_>) =
        changes(today, advised, own).into_iter().partition(ProcessChange::keeps_its_place);
    let mut writer = ConfigWriter {
        platform: system.platform,
        own,
        config: NextflowConfig::default(),
        comments: IndexSet::new(),
    };
    let mut wanted = Vec::from_iter(changes.iter().map(requests::directives));

    for (change, directives) in changes.iter().zip(&mut wanted) {
        writer.place(change, directives);
        writer.set_retries(change, directives);
    }
    match system.platform {
        Platform::AzureBatch => writer.set_azure_pools(&changes, &mut wanted),
        Platform::GoogleBatch => writer.set_google_nodes(&changes, &mut wanted, !kept.is_empty()),
        _ => {}
    }
    for (change, directives) in changes.iter().zip(&mut wanted) {
        writer.set_limits(change, directives);
    }
    writer.shield_namesakes(&changes, &mut wanted);
    writer.set_spot_attempts(&changes);
    writer.set_queue_size(&changes);
    let names = changes.iter().map(|change| change.new.name);
    writer.select(&Vec::from_iter(names.zip(wanted)), kept.is_empty());
    if !kept.is_empty() {
        let names = Vec::from_iter(kept.iter().map(|change| quoted(change.new.name)));
        writer.comment(format!("These processes stay as they are: {}.", names.join(", ")));
    }
    writer.finish()
}

/// A process that several workloads have counts as it is in the first.
fn changes<'a>(
    today: &'a Resolved,
    advised: &'a Resolved,
    own: Option<&NextflowConfig>,
) -> Vec<ProcessChange<'a>> {
    let by_name = |scenario: &'a Resolved| {
        let mut all = IndexMap::new();
        for workload in &scenario.workloads {
            for process in ReplayedProcess::all_of(scenario, workload) {
                all.entry(process.name).or_insert(process);
            }
        }
        all
    };
    let mut olds = by_name(today);
    let change = |(name, new)| {
        let own = own.map(|own| own.directives_for(name)).unwrap_or_default();
        Some(ProcessChange { old: olds.swap_remove(name)?, new, own })
    };
    by_name(advised).into_iter().filter_map(change).collect()
}

impl ProcessChange<'_> {
    fn keeps_its_place(&self) -> bool {
        let [old, new] = [&self.old, &self.new].map(|process| {
            let source = process.scenario.source();
            Vec::from_iter(process.pools().map(|pool| (&pool.name, source.given(&pool.key()))))
        });
        self.new.is_set_apart() && old == new
    }

    /// Whether the types or the sizes of node that it may run on are others.
    fn has_other_nodes(&self) -> bool {
        let [old, new] = [&self.old, &self.new].map(|process| {
            let pools = process.destinations().flatten().map(|pool| &process.scenario.pools[*pool]);
            let nodes = pools.flat_map(|pool| pool.offerings.iter());
            IndexSet::<_>::from_iter(nodes.map(|node| (&node.instance_type, node.room)))
        });
        old != new
    }
}

impl ConfigWriter<'_> {
    fn comment(&mut self, text: impl Into<String>) {
        self.comments.insert(text.into());
    }

    /// `withName: 'SORT'` also selects `ALIGN:SORT`, which must then state what it has itself.
    fn shield_namesakes(&mut self, changes: &[ProcessChange], wanted: &mut [ProcessDirectives]) {
        for (index, change) in changes.iter().enumerate() {
            let Some((_, last_part)) = change.new.name.rsplit_once(':') else { continue };
            let Some(other) = changes.iter().position(|it| it.new.name == last_part) else {
                continue;
            };
            let (other, own) = (wanted[other].clone(), &mut wanted[index]);
            if other.cpus.is_some() {
                own.cpus = Some(requests::cpus(&change.new));
            }
            if other.memory.is_some() {
                own.memory = requests::memory(&change.new);
            }
            if other.error_strategy.is_some() && own.error_strategy.is_none() {
                self.write_retries(change, own);
            }
            if other.resource_limits.is_some() && own.resource_limits.is_none() {
                own.resource_limits = requests::limits(change, true, false);
            }
            let is_moved = |it: &ProcessDirectives| {
                it.queue.is_some() || it.pod.is_some() || it.machine_type.is_some()
            };
            if is_moved(&other) && !is_moved(own) {
                self.comment(format!(
                    "What places {} also selects {}. Give that its present place at the end.",
                    quoted(last_part),
                    quoted(change.new.name)
                ));
            }
        }
    }

    /// `max_parallel`, unless Google's nodes have given a lower one.
    fn set_queue_size(&mut self, changes: &[ProcessChange]) {
        let Some(ProcessChange { old, new, .. }) = changes.first() else { return };
        let size = new.workload.max_parallel;
        let changed = size.filter(|_| size != old.workload.max_parallel);
        let Some(size) = changed.into_iter().chain(self.config.queue_size).min() else { return };
        self.config.queue_size = Some(size);
        // The size for one executor wins over the plain one.
        let named = self.own.into_iter().flat_map(|own| {
            own.executor().filter(|name| own.queue_size_by_executor.contains_key(*name))
        });
        self.config.queue_size_by_executor.extend(named.map(|name| (name.to_owned(), size)));
    }

    fn finish(self) -> Option<ApplyFile> {
        const USE: &str = "Give this to `nextflow run` with -c, after any other, so that it overrides the pipeline's own settings. It needs Nextflow 24.10 or later.";
        const WIDTH: usize = 97;
        if self.config == NextflowConfig::default() {
            return None;
        }
        let texts = [USE].into_iter().chain(self.comments.iter().map(String::as_str));
        let paragraphs = texts.map(|text| textwrap::wrap(text, WIDTH));
        let lines = Vec::from_iter(paragraphs).join(&std::borrow::Cow::default());
        let lines = Vec::from_iter(lines.into_iter().map(String::from));
        Some(("nextflow.config".to_owned(), self.config.to_groovy(&lines)))
    }
}
