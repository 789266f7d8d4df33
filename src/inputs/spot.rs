//! What a user's files say of spot nodes: their capacity, their prices and their lifetimes.

use std::cell::Cell;
use std::path::Path;
use std::sync::Arc;

use super::{Link, Linker};
use crate::error::{Error, Place, Result};
use crate::formats::settings::lifetimes::{Survival, VmLife};
use crate::formats::settings::short_name;
use crate::formats::{CapacityTrace, Files, capacity, prices};
use crate::note::{Code, Note};
use crate::scenario::Origin;
use crate::units::Span;

/// Of several traces or price histories, the first is the base and each other a variant.
#[derive(Default)]
pub(crate) struct SpotData {
    pub(crate) capacities: Vec<CapacityFile>,
    pub(crate) prices: Vec<PriceFile>,
    pub(crate) lifetimes: Option<Lifetimes>,
    pub(crate) is_used: Cell<bool>,
    pub(crate) are_prices_used: Cell<bool>,
}

impl SpotData {
    pub(crate) fn is_empty(&self) -> bool {
        self.capacities.is_empty() && self.prices.is_empty() && self.lifetimes.is_none()
    }
}

pub(crate) struct CapacityFile {
    pub(crate) file: Link,
    pub(crate) most: u32,
    pub(crate) mean: f64,
    pub(crate) span: Span,
    /// Node time on offer, per node lost.
    pub(crate) mean_stretch: Span,
}

impl CapacityFile {
    /// Only a provisioner `chooses_zones`. The figures of several are summed.
    pub(super) fn read(files: &Files, file: Link, chooses_zones: bool) -> Result<Self> {
        let path = Path::new(&file.name);
        let traces: Vec<Arc<CapacityTrace>> = if chooses_zones {
            capacity::read_zones(files, path)?.values().cloned().map(Arc::new).collect()
        } else {
            vec![capacity::read(files, path)?]
        };
        let offered: f64 = traces.iter().map(|trace| node_seconds(trace)).sum();
        if offered == 0.0 {
            let error = Error::new("this trace never has a node to offer, so no work could run");
            return Err(error
                .at(Place::whole(&file.name))
                .help("use the trace of another zone or period"));
        }
        let span = traces[0].span;
        let lost: f64 = traces
            .iter()
            .flat_map(|trace| trace.ticks.windows(2))
            .map(|pair| f64::from(pair[0].1.saturating_sub(pair[1].1)))
            .sum();
        Ok(Self {
            file,
            most: traces
                .iter()
                .filter_map(|trace| trace.ticks.iter().map(|tick| tick.1).max())
                .fold(0, u32::saturating_add),
            mean: offered / span.secs(),
            span,
            mean_stretch: Span::from_secs_f64(offered / lost.max(1.0)),
        })
    }
}

fn node_seconds(trace: &CapacityTrace) -> f64 {
    let ends = trace.ticks.iter().skip(1).map(|tick| tick.0).chain([trace.span]);
    trace.ticks.iter().zip(ends).map(|(tick, end)| f64::from(tick.1) * (end - tick.0).secs()).sum()
}

pub(crate) struct PriceFile {
    pub(crate) file: Link,
    /// The file, and the names that pick one series from it.
    pub(crate) choice: Vec<(&'static str, String)>,
    pub(crate) changes: usize,
    pub(crate) notes: Vec<Note>,
}

impl PriceFile {
    /// Of several series it takes the longest for Linux.
    pub(super) fn read(files: &Files, file: Link) -> Result<Self> {
        let history = prices::read(files, Path::new(&file.name))?;
        let rank = |series: &&prices::Series| {
            (series.product.starts_with("Linux"), series.prices.steps.len())
        };
        let Some(series) = history.series.iter().rev().max_by_key(rank) else {
            return Err(Error::new("this history has no price")
                .at(Place::whole(&file.name))
                .help("export a longer period"));
        };
        let names = [("file", file.path.as_str())].into_iter().chain(history.keys(series));
        let choice = names.map(|(key, name)| (key, name.into())).collect();
        let name = short_name(&file.name);
        let mut notes = Vec::new();
        if history.series.len() > 1 {
            let count = history.series.len();
            notes.push(Note::new(Code::FirstOfSeveral, format!(
                "{name}: of its {count} series the longest is used: set the price's zone, type and product to yours"
            )));
        }
        if history.is_partial {
            notes.push(Note::new(
                Code::PartialReply,
                format!(
                    "{name}: this is one page of a longer reply, so the oldest prices are missing"
                ),
            ));
        }
        Ok(Self { choice, changes: series.prices.steps.len(), notes, file })
    }
}

pub(crate) struct Lifetimes {
    pub(crate) survival: Survival,
    /// As the scenario names it.
    pub(crate) samples_file: String,
    pub(crate) origin: Origin,
}

impl Lifetimes {
    /// Pools the VMs of every file. Each comes with its name, and there is at least one.
    pub(super) fn estimate(files: Vec<(Vec<VmLife>, String)>, linker: &mut Linker) -> Result<Self> {
        let (lives, names): (Vec<_>, Vec<_>) = files.into_iter().unzip();
        let lives = lives.concat();
        let place = Place::whole(&names[0]);
        let censored = lives.iter().filter(|life| !life.was_preempted).count();
        let sources: Vec<String> = names.iter().map(short_name).collect();
        let detail = format!("Kaplan-Meier on {} VMs, {censored} of them censored", lives.len());
        let origin = Origin::measured(sources.join(", "), detail);
        let Some(survival) = Survival::estimate(lives) else {
            let error = Error::new("no VM here was preempted, so there is no lifetime to estimate");
            return Err(error.at(place).help("leave the file out, or export a longer period"));
        };
        let Some(samples_file) = linker.make_up("lifetimes.csv", samples(&survival)) else {
            let error = Error::new(
                "lifetimes go into a samples file beside the scenario, so the scenario needs a place",
            );
            return Err(error.at(place).help("add --out scenario.toml"));
        };
        Ok(Self { survival, samples_file, origin })
    }
}

/// Equally likely lifetimes, enough to give each share to four digits.
fn samples(survival: &Survival) -> String {
    const COUNT: u32 = 10_000;
    let lifetimes =
        (0..COUNT).map(|rank| survival.quantile((f64::from(rank) + 0.5) / f64::from(COUNT)));
    let lines: String =
        lifetimes.map(|life| format!("{}\n", life.max(Span::SECOND).secs())).collect();
    format!("lifetime_s\n{lines}")
}
