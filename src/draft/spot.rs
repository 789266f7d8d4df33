//! The price and the losses of nodes: from the user's files, or else assumed.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use super::paths::Link;
use super::sheet::{Sheet, Table, from};
use crate::error::{Error, Place, Result};
use crate::formats::settings::lifetimes::{Life, Survival};
use crate::formats::settings::short_name;
use crate::formats::{CapacityTrace, capacity, prices};
use crate::note::{Code, Note};
use crate::units::Span;

/// Assumed prices of a CPU for an hour, in cents. Near Azure's for F32s_v2 in 2025.
const DEDICATED_CENTS: u32 = 5;
const SPOT_CENTS: u32 = 1;
/// The chance of losing a spot node, where no file tells.
pub(crate) const ASSUMED_RATE: &str = "5%/h";
/// About the mean life at that rate.
const ASSUMED_LIFE: Span = Span::from_secs(20 * 3_600);

/// Of several traces or price histories, the first is the base and each other a variant.
#[derive(Default)]
pub(super) struct SpotData {
    pub(super) capacities: Vec<Capacity>,
    pub(super) prices: Vec<Prices>,
    pub(super) lifetimes: Option<Lifetimes>,
    is_used: Cell<bool>,
    are_prices_used: Cell<bool>,
}

impl SpotData {
    pub(super) fn is_empty(&self) -> bool {
        self.capacities.is_empty() && self.prices.is_empty() && self.lifetimes.is_none()
    }

    /// Whether a task this long would need many tries to run unbroken.
    pub(super) fn endangers(&self, task: Span) -> bool {
        let median_life = self.lifetimes.iter().map(|lifetimes| lifetimes.survival.quantile(0.5));
        let stretch =
            self.capacities.iter().map(|capacity| capacity.mean_stretch).chain(median_life).min();
        task > stretch.unwrap_or(ASSUMED_LIFE)
    }

    /// Adds the price, boot and preemption of a pool whose nodes have this many CPUs.
    pub(super) fn describe(&self, sheet: &mut Sheet, pool: &str, cpus: u32) {
        let table = sheet.table("pools", pool);
        match self.prices.first() {
            Some(prices) => prices.set(table, "price"),
            None => assume_price(table, cpus, SPOT_CENTS),
        }
        assume_boot(table);
        self.describe_losses(sheet, pool, Some(ASSUMED_RATE));
        if self.capacities.is_empty() {
            let table = sheet.table("pools", pool);
            table.assume(
                "preemption.outage",
                "uniform(5m, 30m)",
                "until a lost node can launch again",
            );
        }
        for prices in self.prices.iter().skip(1) {
            prices.set(sheet.variant_for(&prices.file), &format!("pools.{pool}.price"));
        }
        self.are_prices_used.set(true);
    }

    /// Adds the preemption of a pool. `rate` is assumed where no file tells.
    pub(super) fn describe_losses(&self, sheet: &mut Sheet, pool: &str, rate: Option<&str>) {
        let table = sheet.table("pools", pool);
        if let Some(lifetimes) = &self.lifetimes {
            table.set(
                "preemption.lifetime",
                format!("samples({})", short_name(&lifetimes.path)),
                &lifetimes.origin,
            );
        }
        if let Some(capacity) = self.capacities.first() {
            capacity.set(table, "preemption.trace");
        } else if let Some(rate) = rate.filter(|_| self.lifetimes.is_none()) {
            table.assume("preemption.rate", rate, "the chance of losing each node");
        }
        for capacity in self.capacities.iter().skip(1) {
            capacity
                .set(sheet.variant_for(&capacity.file), &format!("pools.{pool}.preemption.trace"));
        }
        self.is_used.set(true);
    }

    /// Says what the scenario leaves out or adds.
    pub(super) fn finish(&self, sheet: &mut Sheet) {
        if !self.is_used.get() && !self.is_empty() {
            sheet
                .warn(Note::new(Code::SpotDataUnused, "no pool has spot nodes, so the files on capacity, prices and lifetimes are not used"));
        }
        if self.is_used.get() && !self.are_prices_used.get() && !self.prices.is_empty() {
            sheet.warn(Note::new(
                Code::SpotDataUnused,
                "the price history is not used: add a catalog of its instance types to --from",
            ));
        }
        self.prices
            .iter()
            .flat_map(|prices| &prices.notes)
            .for_each(|note| sheet.warn(note.clone()));
        let beyond = self.lifetimes.as_ref().map(|lifetimes| lifetimes.survival.beyond_the_data());
        if let Some((longest, alive)) = beyond.filter(|(_, alive)| *alive > 0.0) {
            sheet.warn(Note::new(Code::LifetimesExtended, format!(
                "{:.1}% of VMs outlive the longest lifetime in the data, {}; they are assumed to be lost at its mean rate",
                100.0 * alive,
                longest.rough()
            )));
        }
    }
}

/// Adds the price and boot of a pool that is never preempted.
pub(super) fn describe_dedicated(table: &mut Table, cpus: u32) {
    assume_price(table, cpus, DEDICATED_CENTS);
    assume_boot(table);
}

fn assume_price(table: &mut Table, cpus: u32, cents: u32) {
    let per_cpu = f64::from(cents) / 100.0;
    table.assume(
        "price",
        format!("{}/h", f64::from(cpus * cents) / 100.0),
        &format!("{per_cpu} a CPU-hour"),
    );
}

fn assume_boot(table: &mut Table) {
    table.assume("boot", "uniform(2m, 5m)", "from launch to ready");
}

pub(super) struct Capacity {
    pub(super) file: Link,
    pub(super) most: u32,
    pub(super) mean: f64,
    span: Span,
    /// Node time on offer, per node lost.
    mean_stretch: Span,
}

impl Capacity {
    /// Only a provisioner `chooses_zones`. The figures of several are summed.
    pub(super) fn parse(file: Link, text: &str, chooses_zones: bool) -> Result<Self> {
        let traces = match chooses_zones {
            true => capacity::parse_zones(&file.name, text)?.into_values().collect(),
            false => vec![capacity::parse(&file.name, text)?],
        };
        let offered: f64 = traces.iter().map(node_seconds).sum();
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

    fn set(&self, table: &mut Table, key: &str) {
        let detail = format!(
            "{:.1} of {} nodes on average, over {}",
            self.mean,
            self.most,
            self.span.rough()
        );
        table.set(key, self.file.path.as_str(), from(&self.file.name, detail));
    }
}

fn node_seconds(trace: &CapacityTrace) -> f64 {
    let ends = trace.ticks.iter().skip(1).map(|tick| tick.0).chain([trace.span]);
    trace.ticks.iter().zip(ends).map(|(tick, end)| f64::from(tick.1) * (end - tick.0).secs()).sum()
}

pub(super) struct Prices {
    pub(super) file: Link,
    /// The file, and the names that pick one series from it.
    choice: Vec<(&'static str, toml::Value)>,
    changes: usize,
    notes: Vec<Note>,
}

impl Prices {
    /// Of several series it takes the longest for Linux.
    pub(super) fn parse(file: Link, text: &str) -> Result<Self> {
        let history = prices::parse(&file.name, text)?;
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

    fn set(&self, table: &mut Table, key: &str) {
        table.set_inline(
            key,
            &self.choice,
            from(&self.file.name, format!("{} prices", self.changes)),
        );
    }
}

pub(super) struct Lifetimes {
    survival: Survival,
    /// Of the `samples` file.
    path: PathBuf,
    origin: String,
}

impl Lifetimes {
    /// Pools the VMs of every file. Each comes with its name, and there is at least one.
    pub(super) fn estimate(files: Vec<(Vec<Life>, String)>, out: Option<&Path>) -> Result<Self> {
        let (lives, names): (Vec<_>, Vec<_>) = files.into_iter().unzip();
        let lives = lives.concat();
        let place = Place::whole(&names[0]);
        let censored = lives.iter().filter(|life| !life.was_preempted).count();
        let sources: Vec<String> = names.iter().map(short_name).collect();
        let origin = format!(
            "from {}: Kaplan-Meier on {} VMs, {censored} of them censored",
            sources.join(", "),
            lives.len()
        );
        let Some(survival) = Survival::estimate(lives) else {
            let error = Error::new("no VM here was preempted, so there is no lifetime to estimate");
            return Err(error.at(place).help("leave the file out, or export a longer period"));
        };
        let Some(out) = out else {
            let error = Error::new(
                "lifetimes go into a samples file beside the scenario, so the scenario needs a place",
            );
            return Err(error.at(place).help("add --out scenario.toml"));
        };
        // The name goes inside `samples(...)`.
        let stem = out
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .replace(|c: char| !c.is_alphanumeric() && c != '_', "-");
        Ok(Self { survival, path: out.with_file_name(format!("{stem}-lifetimes.csv")), origin })
    }

    /// Equally likely lifetimes, enough to give each share to four digits.
    pub(super) fn samples_file(&self) -> (PathBuf, String) {
        const COUNT: u32 = 10_000;
        let lifetimes = (0..COUNT)
            .map(|rank| self.survival.quantile((f64::from(rank) + 0.5) / f64::from(COUNT)));
        let lines: String =
            lifetimes.map(|life| format!("{}\n", life.max(Span::SECOND).secs())).collect();
        (self.path.clone(), format!("lifetime_s\n{lines}"))
    }
}
