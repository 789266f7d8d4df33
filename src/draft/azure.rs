//! Azure Batch pools and their formulas.

use jiff::Timestamp;

use super::inputs::{Inputs, Recorded};
use super::paths::Link;
use super::sheet::{Sheet, Table, from};
use super::spot::describe_dedicated;
use super::work::{Site, Venue};
use crate::error::Result;
use crate::formats::settings::azure_pool::AzurePool;
use crate::formats::settings::{Setting, short_name};
use crate::formula::Formula;

/// For a pool that has none, and that no formula would grow.
const ASSUMED_NODES: u32 = 4;

/// Formula files go to the first pool, as does the history if `replays`.
pub(super) fn draft(sheet: &mut Sheet, inputs: &Inputs, is_alone: bool, replays: bool) -> Result<Vec<Site>> {
    let unknown = [AzurePool { name: "batch".to_owned(), ..AzurePool::default() }];
    let pools =
        if inputs.azure_pools.is_empty() && !inputs.formulas.is_empty() { &unknown[..] } else { &inputs.azure_pools };
    let sites = pools.iter().enumerate().map(|(index, pool)| {
        let own = pool.formula.as_ref().map(parse).transpose()?;
        let files = if index == 0 { &inputs.formulas[..] } else { &[] };
        let history = inputs.history.as_ref().filter(|_| index == 0 && replays);
        Ok(Batch { pool, own: own.as_ref(), files, history }.draft(sheet, inputs, is_alone))
    });
    sites.collect()
}

fn parse(formula: &Setting<String>) -> Result<Formula> {
    let Setting { value: text, file, key } = formula;
    Formula::parse(text).map_err(|error| error.locate(format!("{file}, {key}"), text))
}

struct Batch<'a> {
    pool: &'a AzurePool,
    /// The pool's own formula. If it has one, that is the base; the other formulas are variants.
    own: Option<&'a Formula>,
    files: &'a [(Link, Formula)],
    history: Option<&'a Recorded>,
}

impl Batch<'_> {
    /// Each with the name of its file; the base's is the first.
    fn formulas(&self) -> impl Iterator<Item = (&str, &Formula)> {
        let own = self.pool.formula.as_ref().map(|setting| setting.file.as_str()).zip(self.own);
        own.into_iter().chain(self.files.iter().map(|(link, formula)| (link.name.as_str(), formula)))
    }

    fn draft(&self, sheet: &mut Sheet, inputs: &Inputs, is_alone: bool) -> Site {
        let count = |nodes: &Option<Setting<u32>>| nodes.as_ref().map_or(0, |nodes| nodes.value);
        let (dedicated, spot) = (count(&self.pool.dedicated), count(&self.pool.spot));
        let has_spot = spot > 0 || self.formulas().any(|(_, formula)| formula.sets_spot());
        let has_dedicated = dedicated > 0 || !has_spot || self.formulas().any(|(_, formula)| formula.sets_dedicated());
        let (slots, slots_origin) = self.slots();
        let start = self.set_start_time(sheet.top());
        let grown = self.formulas().next().map_or(0, |(_, formula)| formula.largest_pool(start, slots));
        let mut needs_nodes = dedicated + spot == 0 && grown == 0;
        let nodes = if needs_nodes {
            ASSUMED_NODES
        } else if grown > 0 {
            grown
        } else {
            dedicated + spot
        };
        sheet.top().copy_as("scheduler.placement", &self.pool.packs, |packs| if *packs { "pack" } else { "spread" });

        let mut halves = Vec::new();
        let cpus = self.pool.vm_size.as_ref().and_then(|size| cpus_of(&size.value)).unwrap_or(slots);
        for (half, exists, target) in
            [("dedicated", has_dedicated, &self.pool.dedicated), ("spot", has_spot, &self.pool.spot)]
        {
            if !exists {
                continue;
            }
            let name =
                sheet.new_name("pools", &if is_alone { half.to_owned() } else { format!("{}-{half}", self.pool.name) });
            let table = sheet.table("pools", &name);
            if std::mem::take(&mut needs_nodes) {
                table.assume("nodes", ASSUMED_NODES, "the files give none, and nothing would grow the pool from 0");
            }
            table.copy("nodes", target);
            table.assume("nodes", 0, "a new pool");
            table.set("slots", slots, &slots_origin);
            if half == "spot" {
                inputs.spot.describe(sheet, &name, cpus)
            } else {
                describe_dedicated(table, cpus)
            }
            halves.push((half, name));
        }
        if let Some(size) = &self.pool.vm_size {
            sheet.warn(format!(
                "{}: look up the price of {}, which the file does not give",
                short_name(&size.file),
                size.value
            ));
        }
        self.add_autoscaler(sheet, &halves, is_alone);
        let venue = Venue::Pools(halves.into_iter().map(|(_, name)| name).collect());
        let name = if is_alone { "work" } else { &self.pool.name }.to_owned();
        Site { name, venue, slots: f64::from(nodes) * f64::from(slots), fallback: None }
    }

    /// With the comment on it.
    fn slots(&self) -> (u32, String) {
        let stated = self.pool.slots.as_ref().map(|slots| (slots.value, from(&slots.file, &slots.key)));
        let implied = || {
            self.formulas()
                .find_map(|(file, formula)| formula.slots_constant().map(|(name, slots)| (slots, from(file, name))))
        };
        match (stated.or_else(implied), self.history) {
            (Some((slots, _)), Some(history)) if slots < history.demand.widest => (
                history.demand.widest,
                from(&history.files[0].name, format!("its widest task, which the pool's {slots} would not hold")),
            ),
            (Some(given), _) => given,
            (None, Some(history)) => (history.demand.node_slots, history.node_slots_origin()),
            (None, None) => (1, "assumed: Azure's default".to_owned()),
        }
    }

    /// The calendar matters only to a formula.
    fn set_start_time(&self, top: &mut Table) -> Timestamp {
        let Some((file, formula)) = self.formulas().next() else { return Timestamp::UNIX_EPOCH };
        set_birth(top, file, formula);
        top.copy_as("start_time", &self.pool.created, Timestamp::to_string);
        formula.birth().or(self.pool.created.as_ref().map(|created| created.value)).unwrap_or(DEFAULT_START)
    }

    fn add_autoscaler(&self, sheet: &mut Sheet, halves: &[(&str, String)], is_alone: bool) {
        let Some((file, _)) = self.formulas().next() else { return };
        let name = sheet.new_name("autoscalers", if is_alone { "batch" } else { &self.pool.name });
        let table = sheet.table("autoscalers", &name);
        table.set("kind", "azure_formula", from(file, "it has a formula"));
        for (half, pool) in halves {
            table.set(half, pool.as_str(), from(file, format!("the formula's {half} target")));
        }
        table.copy_as("interval", &self.pool.interval, ToString::to_string);
        table.assume("interval", "15m", "Azure's default");
        table.copy_as("formula", &self.pool.formula, |text| text.replace("\r\n", "\n"));
        let mut files = self.files.iter();
        if let Some((link, _)) = self.own.is_none().then(|| files.next()).flatten() {
            table.set("file", link.path.as_str(), from(&link.name, "read at each run"));
        }
        for (link, formula) in files {
            let variant = sheet.variant_for(link);
            variant.set(&format!("autoscalers.{name}.file"), link.path.as_str(), from(&link.name, "read at each run"));
            if self.own.is_some() {
                variant.set(
                    &format!("autoscalers.{name}.formula"),
                    "default",
                    from(&link.name, "in place of the pool's own"),
                );
            }
            set_birth(variant, &link.name, formula);
        }
    }
}

/// A scenario's, unless it says otherwise: 2025-01-06T00:00:00Z.
const DEFAULT_START: Timestamp = Timestamp::constant(1_736_121_600, 0);

fn set_birth(table: &mut Table, file: &str, formula: &Formula) {
    if let Some(birth) = formula.birth() {
        table.set("start_time", birth.to_string(), from(file, "the formula counts the pool's age from here"));
    }
}

/// The 32 of `Standard_F32s_v2`. Some older sizes are numbered otherwise, so it only serves to assume a price.
fn cpus_of(vm_size: &str) -> Option<u32> {
    let digits = vm_size.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty())?;
    digits.parse().ok().filter(|cpus| (1..=1_000).contains(cpus))
}
