//! The workload that replays the history, with a rule for each label.

mod kept;
mod requests;

use std::sync::Arc;

use super::{plain, work};
use crate::error::quoted;
use crate::formats::Replay;
use crate::formats::settings::short_name;
use crate::inputs::Recorded;
use crate::note::{Code, Note};
use crate::platforms::nextflow;
use crate::platforms::outline::{Outline, from};
use crate::platforms::site::{Site, SiteRoute, WideJobs};
use crate::scenario::{KeyPath, Origin, Tree};
use crate::units::counted;

const WORKLOAD: &str = "history";
/// With more labels than this, those of a site share one rule.
const MOST_RULES: usize = 30;

/// One of `sites` has the default part. `is_alone` if there is no other site.
pub(super) fn draft<'a>(
    outline: &mut Outline,
    history: &Recorded,
    sites: &'a [Site],
    is_alone: bool,
) -> Vec<SiteRoute<'a>> {
    let default = sites.iter().find(|site| site.part.as_ref().is_some_and(|part| part.is_default));
    let Some(default) = default else { return Vec::new() };
    set_trace(outline.table("workloads", WORKLOAD), history);
    set_calendar(outline, history);
    let table = outline.table("workloads", WORKLOAD);
    set_nodes(table, history, default.wide_jobs);
    fit_to_pod(table, default);
    work::place(table, default, is_alone);
    nextflow::draft::set_failure_policy(table, history, default);
    let mut routes = vec![SiteRoute { table: KeyPath::workload(WORKLOAD), site: default }];
    routes.extend(add_rules(outline, history, sites));
    requests::from_use(outline, history, &KeyPath::workload(WORKLOAD), default);
    kept::draft(outline, history, &KeyPath::workload(WORKLOAD), default);
    warn_of_idle_sites(outline, history, sites);
    pass_on_notes(outline, history);
    // Some ten million tasks take a few seconds.
    let replications = (10_000_000 / history.import.history.rows.len()).max(5);
    if replications < 100 {
        outline.tree.assume("replications", replications as u32, "few, as the history is long");
    }
    routes
}

fn set_trace(table: &mut Tree, history: &Recorded) {
    let import = &history.import;
    let first = &history.files[0];
    let tasks = counted(import.history.rows.len(), "task");
    let detail = format!("{tasks}, the longest {}", history.demand.longest.rough());
    match &history.files[..] {
        [only] => table.set("trace", only.path.as_str(), from(&first.name, detail)),
        all => {
            let paths: Vec<&str> = all.iter().map(|file| file.path.as_str()).collect();
            let first = short_name(&first.name);
            table.set("trace", paths, Origin::measured(format!("{first} and the others"), detail));
        }
    }
    if let Some(columns) = &history.columns {
        table.set("columns", columns.clone(), Origin::measured("--columns", ""));
    }
    let (mode, meaning) = match import.replay {
        Replay::Times => ("times", "each task at its recorded submission"),
        Replay::Dependencies => ("dependencies", "each task when those that it needs have ended"),
        Replay::Batch => ("batch", "it has no submission times, so all tasks at once"),
    };
    table.set("replay", mode, from(&first.name, meaning));
    plain::describe_replay(table, history);
    table.set("load", 1, from(&first.name, "as recorded; 1.5 would add half as much work again"));
}

/// A formula that counts from a date of its own has set the clock already, and the history then
/// starts with it.
fn set_calendar(outline: &mut Outline, history: &Recorded) {
    let mut layers =
        outline.tree.keys_of(&KeyPath::new("variants")).into_iter().chain([KeyPath::default()]);
    let is_set = layers.any(|layer| outline.tree.find(&layer.at("start_time")).is_some());
    let Some(start) = history.start().filter(|_| !is_set) else { return };
    let file = &history.files[0].name;
    let origin = from(file, format!("its first submission, a {}", start.strftime("%A")));
    outline.tree.set("start_time", start.to_string(), origin);
    // A pipeline is the same on any date, so another of its runs can take this one's place.
    if history.import.replay == Replay::Times {
        outline.table("workloads", WORKLOAD).set(
            "align",
            "calendar",
            from(file, "each task keeps its date"),
        );
    }
}

fn set_nodes(table: &mut Tree, history: &Recorded, wide_jobs: WideJobs) {
    let file = &history.files[0].name;
    match wide_jobs {
        WideJobs::OnAnyNodes => {
            table.set("nodes", "any", from(file, "it gives each job's processors, not its nodes"))
        }
        WideJobs::AsRecorded if history.has_wide_jobs() => {
            table.set("nodes", "recorded", from(file, "each job takes as many nodes as it did"));
        }
        _ => {}
    }
}

fn fit_to_pod(table: &mut Tree, site: &Site) {
    if site.part.as_ref().is_some_and(|part| part.lacks_slots) {
        work::fit_to_pod(table, site);
    }
}

/// CI jobs get rules even on one site, for the sake of each label's metrics.
fn add_rules<'a>(
    outline: &mut Outline,
    history: &Recorded,
    sites: &'a [Site],
) -> Vec<SiteRoute<'a>> {
    let parts = sites
        .iter()
        .filter_map(|site| Some((site, site.part.as_ref().filter(|part| part.jobs > 0)?)));
    let parts: Vec<_> = parts.collect();
    let labels: usize = parts.iter().map(|(_, part)| part.labels.len()).sum();
    let has_rule_per_label =
        (2..=MOST_RULES).contains(&labels) && (history.is_ci() || parts.len() > 1);
    let mut routes = Vec::new();
    for (site, part) in parts {
        let groups: Vec<(&str, &[_])> = match has_rule_per_label {
            true => part.labels.chunks(1).map(|label| (&*label[0].0, label)).collect(),
            false if part.is_default => continue,
            false => vec![(&site.name, &part.labels)],
        };
        for (name, labels) in groups {
            let rules = KeyPath::workload(WORKLOAD).at("rules");
            let key = rules
                .named(&outline.tree.unused_name(&rules, name.trim_start_matches("self-hosted,")));
            let table = outline.tree.table_mut(&key);
            set_labels(table, history, labels);
            site.runs_on.write(table, from(&history.files[0].name, "where those jobs ask to run"));
            fit_to_pod(table, site);
            routes.push(SiteRoute { table: key, site });
        }
    }
    routes
}

fn set_labels(table: &mut Tree, history: &Recorded, labels: &[(Arc<str>, usize)]) {
    let jobs: usize = labels.iter().map(|(_, jobs)| jobs).sum();
    let origin = from(&history.files[0].name, counted(jobs, "job"));
    match &Vec::from_iter(labels.iter().map(|(label, _)| glob::Pattern::escape(label)))[..] {
        [only] => table.set("label", only.as_str(), origin),
        globs => table.set("label", globs.to_vec(), origin),
    }
}

fn warn_of_idle_sites(outline: &mut Outline, history: &Recorded, sites: &[Site]) {
    let file = short_name(&history.files[0].name);
    for site in sites.iter().filter(|site| site.part.as_ref().is_none_or(|part| part.jobs == 0)) {
        let name = quoted(&site.name);
        outline.warn(Note::new(Code::SiteIdle, format!(
            "{file}: no job asks for {name}, so it gets no work, though its idle nodes count in the cost"
        )));
    }
}

/// In the words that loading the scenario uses, so that `init` tells each only once.
fn pass_on_notes(outline: &mut Outline, history: &Recorded) {
    for note in history.import.all_notes() {
        outline.warn(note.under(KeyPath::workload(WORKLOAD).at("trace")));
    }
}
