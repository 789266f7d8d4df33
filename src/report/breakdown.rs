//! A point's figures summed by stage, by label or by offering, the largest first.

use indexmap::IndexMap;

use super::words::counted;
use crate::formats::short_stage_names;
use crate::study::Point;
use crate::study::breakdown::{BreakdownLayout, BreakdownNames, BreakdownTable};

/// The most groups that a table or a plot names. One more stands for the rest.
const NAMED: usize = 15;

/// What the tasks of a stage or a label did, or what the nodes of an offering did.
#[derive(Clone, Default)]
pub(super) struct Subtotal {
    pub(super) name: String,
    pub(super) hours: f64,
    pub(super) cost: f64,
    pub(super) tasks: f64,
    waited_s: f64,
    pub(super) attempts_lost: f64,
    pub(super) hours_lost: f64,
    pub(super) cost_lost: f64,
    pub(super) failed_rows: f64,
    pub(super) cost_failed_rows: f64,
    /// The most that a task requested, and the most that one used.
    pub(super) memory_requested: f64,
    pub(super) memory_used: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum By {
    Stage,
    Label,
}

impl By {
    pub(super) const ALL: [Self; 2] = [Self::Stage, Self::Label];

    pub(super) fn word(self) -> &'static str {
        if self == Self::Stage { "stage" } else { "label" }
    }
}

impl Subtotal {
    pub(super) fn mean_wait(&self) -> Option<f64> {
        (self.tasks > 0.0).then(|| self.waited_s / self.tasks)
    }

    fn add(&mut self, other: &Self) {
        self.hours += other.hours;
        self.cost += other.cost;
        self.tasks += other.tasks;
        self.waited_s += other.waited_s;
        self.attempts_lost += other.attempts_lost;
        self.hours_lost += other.hours_lost;
        self.cost_lost += other.cost_lost;
        self.failed_rows += other.failed_rows;
        self.cost_failed_rows += other.cost_failed_rows;
        self.memory_requested = self.memory_requested.max(other.memory_requested);
        self.memory_used = self.memory_used.max(other.memory_used);
    }

    pub(super) fn total<'a>(groups: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut total = Self::default();
        groups.into_iter().for_each(|group| total.add(group));
        total
    }
}

/// Each row's names, and its figures by the names of their columns.
fn rows<'a>(
    table: &'a BreakdownTable,
    layout: &'a BreakdownLayout,
) -> impl Iterator<Item = (&'a BreakdownNames, IndexMap<&'a str, f64>)> {
    let columns = || layout.figures.iter().map(String::as_str);
    table.rows().map(move |(names, figures)| {
        (names, columns().zip(figures.iter().map(|it| it.unwrap_or(0.0))).collect())
    })
}

/// Every stage or label of the point, in no order.
pub(super) fn all_work(point: &Point, by: By) -> Vec<Subtotal> {
    let Some(breakdown) = &point.breakdown else { return Vec::new() };
    let layout = BreakdownLayout::of_stages();
    let has_one_workload = breakdown.stages.names.windows(2).all(|pair| pair[0][0] == pair[1][0]);
    let mut groups: IndexMap<String, Subtotal> = IndexMap::new();
    for (names, figures) in rows(&breakdown.stages, &layout) {
        let name = match (by, &*names[0], &*names[1], &*names[2]) {
            (By::Label, .., "") => "(no label)".to_owned(),
            (By::Label, .., label) => label.to_owned(),
            (By::Stage, workload, "", _) => workload.to_owned(),
            (By::Stage, _, stage, _) if has_one_workload => stage.to_owned(),
            (By::Stage, workload, stage, _) => format!("{workload}:{stage}"),
        };
        groups.entry(name).or_default().add(&Subtotal {
            name: String::new(),
            hours: figures["slot_hours_held"],
            cost: figures["cost_held"],
            tasks: figures["tasks"],
            waited_s: figures["wait_mean_s"] * figures["tasks"],
            attempts_lost: figures
                .iter()
                .filter(|(name, _)| name.starts_with("lost_"))
                .map(|(_, lost)| lost)
                .sum(),
            hours_lost: figures["slot_hours_lost"],
            cost_lost: figures["cost_lost"],
            failed_rows: figures["failed_rows"],
            cost_failed_rows: figures["cost_failed_rows"],
            memory_requested: figures["memory_requested_max_bytes"],
            memory_used: figures["memory_used_max_bytes"],
        });
    }
    groups.into_iter().map(|(name, group)| Subtotal { name, ..group }).collect()
}

/// Empty unless there are several.
pub(super) fn work(point: &Point, by: By) -> Vec<Subtotal> {
    let groups = all_work(point, by);
    if groups.len() < 2 {
        return Vec::new();
    }
    let mut groups = largest(groups, by.word());
    if by == By::Stage {
        let names = short_stage_names(groups.iter().map(|group| group.name.as_str()));
        groups.iter_mut().zip(names).for_each(|(group, name)| group.name = name);
    }
    groups
}

/// Empty unless a pool has a catalog. `tasks` counts launches, and `attempts_lost` preemptions.
pub(super) fn offerings(point: &Point) -> Vec<Subtotal> {
    let has_types = |table: &&BreakdownTable| table.names.iter().any(|names| !names[1].is_empty());
    let Some(table) = point.breakdown.as_ref().map(|it| &it.offerings).filter(has_types) else {
        return Vec::new();
    };
    let has_one_pool = table.names.windows(2).all(|pair| pair[0][0] == pair[1][0]);
    let group = |(names, figures): (&BreakdownNames, IndexMap<&str, f64>)| {
        let parts = names
            .iter()
            .skip(has_one_pool.into())
            .map(|name| &**name)
            .filter(|name| !name.is_empty());
        Subtotal {
            name: parts.collect::<Vec<_>>().join(", "),
            hours: figures["node_hours"],
            cost: figures["cost"],
            tasks: figures["launches"],
            attempts_lost: figures["preemptions"],
            ..Subtotal::default()
        }
    };
    largest(rows(table, &BreakdownLayout::of_offerings()).map(group).collect(), "offering")
}

/// By cost, and where nothing has a price, by time.
fn largest(mut groups: Vec<Subtotal>, noun: &str) -> Vec<Subtotal> {
    groups.sort_by(|a, b| b.cost.total_cmp(&a.cost).then(b.hours.total_cmp(&a.hours)));
    if groups.len() > NAMED + 1 {
        let others = groups.split_off(NAMED);
        groups.push(Subtotal {
            name: format!("the other {}", counted(others.len(), noun)),
            ..Subtotal::total(&others)
        });
    }
    groups
}
