//! The workloads: a replay of the history, or else assumed work.

use super::inputs::Recorded;
use super::sheet::{Sheet, Table, from, slots_value};
use crate::formats::Replay;
use crate::units::Slots;

/// The name of the workload that replays the history.
pub(super) const HISTORY: &str = "history";

/// Pools or runners that one workload runs on.
pub(super) struct Site {
    pub(super) name: String,
    pub(super) runs_on: RunsOn,
    /// How many tasks it can be counted on to run at once.
    pub(super) slots: f64,
    /// The pool for tasks that keep being preempted.
    pub(super) fallback: Option<String>,
    /// A provisioner may drain the nodes under its tasks.
    pub(super) is_evictable: bool,
    /// What a runner's pod requests; zero where there are no runners.
    pub(super) pod_slots: Slots,
}

impl Site {
    pub(super) fn new(name: &str, runs_on: RunsOn, slots: f64) -> Self {
        Self { name: name.to_owned(), runs_on, slots, fallback: None, is_evictable: false, pod_slots: Slots::ZERO }
    }
}

pub(super) enum RunsOn {
    Pools(Vec<String>),
    Runners(String),
}

/// `is_alone` if the scenario has no other site.
pub(super) fn draft(sheet: &mut Sheet, site: &Site, history: Option<&Recorded>, is_alone: bool) {
    let wanted = match history {
        Some(_) => HISTORY,
        None if site.name == HISTORY => "work",
        None => &site.name,
    };
    let name = sheet.new_name("workloads", wanted);
    let table = sheet.table("workloads", &name);
    match history {
        Some(history) => replay(table, history),
        None => assume_work(table, site.slots),
    }
    let lacks_slots = history.is_none_or(|history| history.import.history.rows.iter().any(|row| row.slots.is_none()));
    if lacks_slots && (Slots::LEAST..Slots::ONE).contains(&site.pod_slots) {
        table.assume("slots", slots_value(site.pod_slots), "a job takes its whole pod");
    }
    match &site.runs_on {
        RunsOn::Runners(runners) => table.assume("runners", runners.as_str(), ""),
        RunsOn::Pools(pools) if !is_alone || site.fallback.is_some() => table.assume("pools", pools.clone(), ""),
        RunsOn::Pools(_) => {}
    }
    if site.is_evictable {
        table.assume("evictable", true, "its pods are not marked do-not-disrupt");
        table.assume("failure.free", vec!["preempted", "scale_down", "health_check", "evicted"], "these start again");
    }
    if let Some(pool) = &site.fallback {
        table.assume("failure.fallback.after_attempts", 3, "the longest tasks would seldom end on spot");
        table.assume("failure.fallback.pools", vec![pool.as_str()], "");
    }
    let Some(history) = history else { return };
    // In the words that loading the scenario uses, so that `init` tells each only once.
    let left_out = history.import.left_out.iter();
    let left_out = left_out.map(|(reason, count)| format!("left out {count} of its records: {reason}"));
    for note in left_out.chain(history.import.notes.iter().cloned()) {
        sheet.warn(format!("workloads.{name}.trace: {note}"));
    }
    // Some ten million tasks take a few seconds.
    let replications = (10_000_000 / history.import.history.rows.len()).max(5);
    if replications < 100 {
        sheet.top().assume("replications", replications as u32, "few, as the history is long");
    }
}

fn replay(table: &mut Table, history: &Recorded) {
    let import = &history.import;
    let first = &history.files[0];
    let origin = from(
        &first.name,
        format!("{} tasks, the longest {}", import.history.rows.len(), history.demand.longest.rough()),
    );
    match &history.files[..] {
        [only] => table.set("trace", only.path.as_str(), origin),
        all => table.set(
            "trace",
            all.iter().map(|file| file.path.as_str()).collect::<Vec<_>>(),
            origin.replacen(':', " and the others:", 1),
        ),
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
    table.assume("load", 1, "1.5 would add half as much work again");
}

/// A day of tasks of ten minutes on average.
fn assume_work(table: &mut Table, slots: f64) {
    const MOST_PER_HOUR: f64 = 3_000.0;
    let per_hour = (slots / 2.0 * 6.0).round().clamp(1.0, MOST_PER_HOUR);
    let why = if per_hour < MOST_PER_HOUR { "about half of what the pool can run" } else { "" };
    table.assume("arrivals", format!("{per_hour}/h"), why);
    table.assume("until", "24h", "");
    table.assume("duration", "uniform(5m, 15m)", "add a job history to --from for your own tasks");
}
