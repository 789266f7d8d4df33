//! Google Batch's nodes, which Nextflow alone describes.

use indexmap::IndexSet;

use super::placement::by_attempt;
use super::{ConfigWriter, ProcessChange};
use crate::formats::nextflow_config::ProcessDirectives;
use crate::platforms::nextflow::names::rule_of;
use crate::platforms::nextflow::process::ReplayedProcess;
use crate::scenario::spec::{PerTaskRule, Pool, ScalingRule};

impl ConfigWriter<'_> {
    pub(super) fn set_google_nodes(
        &mut self,
        changes: &[ProcessChange],
        wanted: &mut [ProcessDirectives],
        keeps_some: bool,
    ) {
        for (ProcessChange { old, new, .. }, directives) in changes.iter().zip(wanted) {
            let [old_types, new_types] = [old, new].map(|process| {
                by_attempt(process, |pools| machine_type(&process.scenario.pools[*pools.first()?]))
            });
            if old_types != new_types && per_task(new).is_none() {
                self.comment("The scenario shares nodes among tasks. Google Batch starts one for each task, so this costs more than was simulated: test it with `poolsim compare --patch`.");
            }
            if old_types != new_types || (per_task(old).is_none() && per_task(new).is_some()) {
                directives.machine_type = new_types;
            }
        }
        let Some(first) = changes.first() else { return };
        let [old_cap, new_cap] = [&first.old, &first.new].map(|it| per_task(it)?.max);
        self.config.queue_size = new_cap.filter(|_| new_cap != old_cap);

        let was_spot = changes.iter().any(|change| purchases(&change.old).any(|is_spot| is_spot));
        let is_spot = IndexSet::<bool>::from_iter(changes.iter().flat_map(|it| purchases(&it.new)));
        if is_spot.contains(&true) != was_spot {
            self.config.google_spot = Some(!was_spot);
        }
        if is_spot.len() > 1 {
            self.comment("The scenario keeps some tasks off spot, but google.batch.spot holds for the whole run.");
        }
        if keeps_some && self.config.google_spot == Some(true) {
            self.comment("google.batch.spot holds for the whole run, so the processes that stay as they are move to spot too. Make sure that they retry exit status 50001.");
        }
    }
}

fn per_task<'a>(process: &ReplayedProcess<'a>) -> Option<&'a PerTaskRule> {
    let rule = rule_of(process.scenario, process.stage.destination.pools())?;
    if let ScalingRule::PerTask(rule) = rule { Some(rule) } else { None }
}

/// For each of its destinations, whether that is spot.
fn purchases<'a>(process: &ReplayedProcess<'a>) -> impl Iterator<Item = bool> + use<'a> {
    let scenario = process.scenario;
    process.destinations().flatten().map(|pool| scenario.pools[*pool].is_spot())
}

/// The pool's types, a whole series such as `e2-standard` as a pattern. A family's pattern would
/// also match its types with a shared core, which give a task a fraction of the CPUs that they list.
fn machine_type(pool: &Pool) -> Option<String> {
    const SHARED_CORE: [&str; 3] = ["micro", "small", "medium"];
    let catalog = pool.catalog.as_ref()?.catalog();
    let names = pool.offerings.iter().map(|offering| offering.instance_type.as_str());
    let has_own_cores = |name: &&str| !SHARED_CORE.iter().any(|size| name.ends_with(size));
    let chosen = IndexSet::<&str>::from_iter(names.filter(has_own_cores));
    let pattern = |name: &&str| {
        let series = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let listed = Vec::from_iter(catalog.types().filter(|it| it.name.starts_with(series)));
        let is_whole = series.ends_with('-')
            && series.matches('-').count() > 1
            && listed.len() > 1
            && listed.iter().all(|listed| chosen.contains(listed.name.as_str()));
        if is_whole { format!("{series}*") } else { (*name).to_owned() }
    };
    let patterns = Vec::from_iter(IndexSet::<String>::from_iter(chosen.iter().map(pattern)));
    (!patterns.is_empty()).then(|| patterns.join(","))
}
