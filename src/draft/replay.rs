//! The workload that replays the history, with a rule for each label.

use std::sync::Arc;

use super::sheet::{Sheet, Table, from};
use super::site::{Site, WideJobs};
use super::{nextflow, plain, work};
use crate::error::quoted;
use crate::formats::Replay;
use crate::formats::settings::short_name;
use crate::inputs::Recorded;
use crate::note::{Code, Note};
use crate::units::counted;

pub(super) const WORKLOAD: &str = "workloads.history";
/// With more labels than this, those of a site share one rule.
const MOST_RULES: usize = 30;

/// The table of the workload or of a rule, with the site that it sends its jobs to.
pub(super) struct Route<'a> {
    pub(super) header: String,
    pub(super) site: &'a Site,
}

/// One of `sites` has the default part. `is_alone` if there is no other site.
pub(super) fn draft<'a>(
    sheet: &mut Sheet,
    history: &Recorded,
    sites: &'a [Site],
    is_alone: bool,
) -> Vec<Route<'a>> {
    let default = sites.iter().find(|site| site.part.as_ref().is_some_and(|part| part.is_default));
    let Some(default) = default else { return Vec::new() };
    set_trace(sheet.at(WORKLOAD), history);
    set_calendar(sheet, history);
    let table = sheet.at(WORKLOAD);
    set_nodes(table, history, default.wide_jobs);
    fit_to_pod(table, default);
    work::place(table, default, is_alone);
    nextflow::set_failure_policy(table, history, default);
    let mut routes = vec![Route { header: WORKLOAD.to_owned(), site: default }];
    routes.extend(add_rules(sheet, history, sites));
    warn_of_idle_sites(sheet, history, sites);
    pass_on_notes(sheet, history);
    // Some ten million tasks take a few seconds.
    let replications = (10_000_000 / history.import.history.rows.len()).max(5);
    if replications < 100 {
        sheet.top().assume("replications", replications as u32, "few, as the history is long");
    }
    routes
}

fn set_trace(table: &mut Table, history: &Recorded) {
    let import = &history.import;
    let first = &history.files[0];
    let tasks = counted(import.history.rows.len(), "task");
    let detail = format!("{tasks}, the longest {}", history.demand.longest.rough());
    match &history.files[..] {
        [only] => table.set("trace", only.path.as_str(), from(&first.name, detail)),
        all => {
            let paths: Vec<&str> = all.iter().map(|file| file.path.as_str()).collect();
            let first = short_name(&first.name);
            table.set("trace", paths, format!("from {first} and the others: {detail}"));
        }
    }
    if let Some(columns) = &history.columns {
        table.set("columns", columns.clone(), "from --columns");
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
fn set_calendar(sheet: &mut Sheet, history: &Recorded) {
    let Some(start) = history.start().filter(|_| !sheet.sets("start_time")) else { return };
    let file = &history.files[0].name;
    let origin = from(file, format!("its first submission, a {}", start.strftime("%A")));
    sheet.top().set("start_time", start.to_string(), origin);
    sheet.at(WORKLOAD).set("align", "calendar", from(file, "each task keeps its date"));
}

fn set_nodes(table: &mut Table, history: &Recorded, wide_jobs: WideJobs) {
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

fn fit_to_pod(table: &mut Table, site: &Site) {
    if site.part.as_ref().is_some_and(|part| part.lacks_slots) {
        work::fit_to_pod(table, site);
    }
}

/// CI jobs get rules even on one site, for the sake of each label's metrics.
fn add_rules<'a>(sheet: &mut Sheet, history: &Recorded, sites: &'a [Site]) -> Vec<Route<'a>> {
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
            let kind = format!("{WORKLOAD}.rules");
            let header = format!(
                "{kind}.{}",
                sheet.new_name(&kind, name.trim_start_matches("self-hosted,"))
            );
            let table = sheet.at(&header);
            set_labels(table, history, labels);
            site.runs_on.write(table, from(&history.files[0].name, "where those jobs ask to run"));
            fit_to_pod(table, site);
            routes.push(Route { header, site });
        }
    }
    routes
}

fn set_labels(table: &mut Table, history: &Recorded, labels: &[(Arc<str>, usize)]) {
    let jobs: usize = labels.iter().map(|(_, jobs)| jobs).sum();
    let origin = from(&history.files[0].name, counted(jobs, "job"));
    match &Vec::from_iter(labels.iter().map(|(label, _)| glob::Pattern::escape(label)))[..] {
        [only] => table.set("label", only.as_str(), origin),
        globs => table.set_list("label", globs, origin),
    }
}

fn warn_of_idle_sites(sheet: &mut Sheet, history: &Recorded, sites: &[Site]) {
    let file = short_name(&history.files[0].name);
    for site in sites.iter().filter(|site| site.part.as_ref().is_none_or(|part| part.jobs == 0)) {
        let name = quoted(&site.name);
        sheet.warn(Note::new(Code::SiteIdle, format!(
            "{file}: no job asks for {name}, so it gets no work, though its idle nodes count in the cost"
        )));
    }
}

/// In the words that loading the scenario uses, so that `init` tells each only once.
fn pass_on_notes(sheet: &mut Sheet, history: &Recorded) {
    for note in history.import.all_notes() {
        sheet.warn(note.under(format!("{WORKLOAD}.trace")));
    }
}
