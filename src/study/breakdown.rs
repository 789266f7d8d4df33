//! Figures by stage and by offering, as tables with names in them:
//! of one replication, and their means over many.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::scenario::Scenario;
use crate::scenario::spec::Cause;
use crate::sim::{self, OfferingFigures, Spread, StageFigures};

/// What a row is about.
pub(crate) type BreakdownNames = Box<[Arc<str>]>;

/// The names of a table's columns: those that name a row, and those of its figures.
pub(crate) struct BreakdownLayout {
    pub(crate) names: &'static [&'static str],
    pub(crate) figures: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct BreakdownTable {
    pub(crate) names: Vec<BreakdownNames>,
    /// Row by row.
    pub(crate) figures: Vec<Option<f64>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct MeanBreakdown {
    pub(crate) stages: BreakdownTable,
    pub(crate) offerings: BreakdownTable,
}

type BreakdownColumn<T> = (&'static str, fn(&T) -> Option<f64>);

/// They are followed by the losses of each cause.
const OF_A_STAGE: [BreakdownColumn<StageFigures>; 20] = [
    ("tasks", |it| Some(it.tasks as f64)),
    ("tasks_failed", |it| Some(it.tasks_failed as f64)),
    ("attempts", |it| Some(it.attempts as f64)),
    ("wait_mean_s", |it| mean(it.waits_s)),
    ("wait_max_s", |it| max(it.waits_s)),
    ("slot_hours_held", |it| Some(it.slot_hours.iter().sum())),
    ("slot_hours_lost", |it| Some(it.slot_hours[1])),
    ("cost_held", |it| Some(it.cost.iter().sum())),
    ("cost_useful", |it| Some(it.cost[0])),
    ("cost_lost", |it| Some(it.cost[1])),
    ("cost_overhead", |it| Some(it.cost[2])),
    ("failed_rows", |it| Some(it.failed_rows as f64)),
    ("cost_failed_rows", |it| Some(it.cost_of_failed_rows)),
    ("slots_requested", |it| mean(it.sizes.slots)),
    ("slots_used", |it| mean(it.sizes.slots_used)),
    ("slots_used_max", |it| max(it.sizes.slots_used)),
    ("memory_requested_bytes", |it| mean(it.sizes.memory_bytes)),
    ("memory_requested_max_bytes", |it| max(it.sizes.memory_bytes)),
    ("memory_used_bytes", |it| mean(it.sizes.memory_used_bytes)),
    ("memory_used_max_bytes", |it| max(it.sizes.memory_used_bytes)),
];

const OF_AN_OFFERING: [BreakdownColumn<OfferingFigures>; 4] = [
    ("node_hours", |it| Some(it.node_hours)),
    ("cost", |it| Some(it.cost)),
    ("launches", |it| Some(it.launches as f64)),
    ("preemptions", |it| Some(it.preemptions as f64)),
];

fn mean(spread: Spread) -> Option<f64> {
    (spread.count > 0).then(|| spread.sum / spread.count as f64)
}

fn max(spread: Spread) -> Option<f64> {
    (spread.count > 0).then_some(spread.max)
}

impl BreakdownLayout {
    pub(crate) fn of_stages() -> Self {
        let lost = Cause::ALL.map(|cause| format!("lost_{}", cause.name()));
        let figures = OF_A_STAGE.iter().map(|(name, _)| (*name).to_owned()).chain(lost).collect();
        Self { names: &["workload", "stage", "label"], figures }
    }

    pub(crate) fn of_offerings() -> Self {
        let figures = OF_AN_OFFERING.iter().map(|(name, _)| (*name).to_owned()).collect();
        Self { names: &["pool", "type", "zone", "purchase"], figures }
    }
}

impl MeanBreakdown {
    pub(crate) fn new(scenario: &Scenario, figures: &sim::Breakdown) -> Self {
        let mut stages = BreakdownTable::default();
        for stage in &figures.stages {
            let workload = scenario.workloads[stage.workload].name.as_str();
            let lost = stage.lost.map(|lost| Some(lost as f64));
            let values = OF_A_STAGE.iter().map(|(_, of)| of(stage)).chain(lost);
            stages.push([workload.into(), stage.name.clone(), stage.label.clone()].into(), values);
        }
        let mut offerings = BreakdownTable::default();
        for used in &figures.offerings {
            let pool = &scenario.pools[used.pool];
            let offering = &pool.offerings[used.offering];
            let purchase = offering.purchase.map_or("", |purchase| purchase.name());
            let names = [pool.name.as_str(), &offering.instance_type, &offering.zone, purchase];
            offerings
                .push(names.map(Arc::from).into(), OF_AN_OFFERING.iter().map(|(_, of)| of(used)));
        }
        Self { stages, offerings }
    }
}

impl BreakdownTable {
    /// It keeps only what a journal can give back: finite values, and no negative zero.
    fn push(&mut self, names: BreakdownNames, figures: impl Iterator<Item = Option<f64>>) {
        self.names.push(names);
        self.figures
            .extend(figures.map(|figure| figure.filter(|it| it.is_finite()).map(|it| it + 0.0)));
    }

    /// The figures in a row.
    pub(crate) fn width(&self) -> usize {
        self.figures.len().checked_div(self.names.len()).unwrap_or(1)
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = (&BreakdownNames, &[Option<f64>])> {
        self.names.iter().zip(self.figures.chunks(self.width()))
    }
}

/// The breakdowns of some replications, added up.
#[derive(Clone, Default)]
pub(super) struct BreakdownTotals {
    replications: u32,
    stages: Sums,
    offerings: Sums,
}

/// For each figure of each row, its sum and the replications in which it had no value.
/// A row that a replication lacks counts as zero.
#[derive(Clone, Default)]
struct Sums(IndexMap<BreakdownNames, Vec<(f64, u32)>>);

impl BreakdownTotals {
    pub(super) fn add(&mut self, breakdown: &MeanBreakdown) {
        self.replications += 1;
        self.stages.add(&breakdown.stages);
        self.offerings.add(&breakdown.offerings);
    }

    pub(super) fn means(&self) -> MeanBreakdown {
        MeanBreakdown {
            stages: self.stages.means(self.replications),
            offerings: self.offerings.means(self.replications),
        }
    }
}

impl Sums {
    fn add(&mut self, table: &BreakdownTable) {
        for (place, (names, figures)) in table.rows().enumerate() {
            // Rows nearly always come in the same order, which spares the hashing.
            let sums = match self.0.get_index_mut(place) {
                Some((known, sums)) if known == names => sums,
                _ => self.0.entry(names.clone()).or_insert_with(|| vec![(0.0, 0); figures.len()]),
            };
            for ((sum, nulls), figure) in sums.iter_mut().zip(figures) {
                *sum += figure.unwrap_or(0.0);
                *nulls += u32::from(figure.is_none());
            }
        }
    }

    fn means(&self, replications: u32) -> BreakdownTable {
        let mean = |(sum, nulls): &(f64, u32)| {
            (*nulls < replications).then(|| sum / f64::from(replications - nulls))
        };
        BreakdownTable {
            names: self.0.keys().cloned().collect(),
            figures: self.0.values().flatten().map(mean).collect(),
        }
    }
}
