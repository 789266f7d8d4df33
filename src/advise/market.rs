//! The instance types that a team could have, and what they cost.

use std::path::Path;

use indexmap::IndexMap;

use super::document::Document;
use crate::draft::ASSUMED_RATE;
use crate::error::{Error, Result};
use crate::formats::Files;
use crate::formats::catalog::{Catalog, Filters, InstanceType, Purchase};
use crate::units::{Bytes, Resources};

/// Assumed, as `init` does, where nothing says how often spot nodes are lost.
const ASSUMED_PREEMPTION: [(&str, &str, &str); 2] = [
    ("rate", ASSUMED_RATE, "the chance of losing each spot node"),
    ("outage", "uniform(5m, 30m)", "until a lost spot node can launch again"),
];

/// Losses an hour at that rate.
pub(super) const ASSUMED_HAZARD: f64 = 0.0513;

/// A type stands for a shape if it costs at most this many times the part of it that the shape
/// takes up.
const NEAR: f64 = 1.35;

pub(super) struct Market {
    sources: Vec<String>,
    region: Option<String>,
    types: Vec<PricedType>,
    /// The catalog says how often its spot nodes are lost.
    has_rates: bool,
    pub(super) is_discount_assumed: bool,
}

pub(super) struct PricedType {
    pub(super) kind: InstanceType,
    /// Of an hour, in its cheapest zone.
    on_demand: Option<f64>,
    spot: Option<f64>,
}

impl PricedType {
    pub(super) fn cpus(&self) -> u32 {
        self.kind.size.slots.rounded_up()
    }

    fn price(&self, is_spot: bool) -> Option<f64> {
        if is_spot { self.spot } else { self.on_demand }
    }

    /// Types with about as much memory for each CPU are of one class.
    fn class(&self) -> i32 {
        let gibibytes = self.kind.size.memory.0 as f64 / f64::from(1 << 30);
        (gibibytes / self.kind.size.slots.as_f64()).log2().round() as i32
    }

    /// How many nodes of this type `shape` takes up, by its slots or by its memory.
    fn share_taken_by(&self, shape: Resources) -> f64 {
        let by_slots = shape.slots.as_f64() / self.kind.size.slots.as_f64();
        by_slots.max(shape.memory.0 as f64 / self.kind.size.memory.0 as f64)
    }
}

impl Market {
    pub(super) fn open(
        files: &Files,
        sources: &[String],
        region: Option<&str>,
        arch: &[String],
    ) -> Result<Self> {
        let mut filters = Filters {
            region: region.map(str::to_owned),
            purchase: vec![Purchase::Spot, Purchase::OnDemand],
            ..Filters::default()
        };
        if !arch.is_empty() {
            filters.arch = arch.iter().map(|name| name.parse()).collect::<Result<_>>()?;
        }
        let paths: Vec<&Path> = sources.iter().map(Path::new).collect();
        let selection = Catalog::open(files, &paths)?.select(&filters).map_err(|refusal| {
            match refusal.key {
                "region" => refusal.error.about("--region"),
                _ => refusal.error.about("--catalog"),
            }
        })?;
        let mut types: IndexMap<&str, PricedType> = IndexMap::new();
        for offering in selection.offerings.iter().filter(|it| !is_burstable(&it.instance_type)) {
            let unpriced =
                || PricedType { kind: offering.instance_type.clone(), on_demand: None, spot: None };
            let priced = types.entry(&offering.instance_type.name).or_insert_with(unpriced);
            let price = if offering.purchase == Purchase::Spot {
                &mut priced.spot
            } else {
                &mut priced.on_demand
            };
            *price = Some(price.map_or(offering.price, |known| known.min(offering.price)));
        }
        if types.is_empty() {
            let error =
                Error::new("the catalog has only burstable types, whose speed is not modelled");
            return Err(error.help("give a catalog with other families"));
        }
        Ok(Self {
            // The steps of the advice show these.
            sources: paths.iter().map(|path| files.nickname(path).display().to_string()).collect(),
            region: filters.region,
            types: types.into_values().collect(),
            has_rates: selection.offerings.iter().any(|offering| offering.preemption.is_some()),
            is_discount_assumed: selection
                .offerings
                .iter()
                .any(|offering| offering.is_price_assumed),
        })
    }

    /// The built-in catalogs are in US dollars. A file does not say.
    pub(super) fn is_in_dollars(&self) -> bool {
        self.sources.iter().all(|source| ["aws", "azure", "gcp"].contains(&source.as_str()))
    }

    pub(super) fn is_azure(&self) -> bool {
        self.types.iter().all(|priced| priced.kind.name.to_lowercase().starts_with("standard_"))
    }

    pub(super) fn find(&self, name: &str) -> Option<&PricedType> {
        self.types.iter().find(|priced| priced.kind.name.eq_ignore_ascii_case(name))
    }

    pub(super) fn fewest_cpus(&self) -> u32 {
        self.types.iter().map(PricedType::cpus).min().unwrap_or(1)
    }

    /// For each class, from the least memory to the most, its families from the cheapest CPU to the
    /// dearest.
    pub(super) fn families_by_class(&self, is_spot: bool) -> Vec<Vec<String>> {
        let per_cpu = |priced: &PricedType| {
            priced.price(is_spot).map(|price| price / f64::from(priced.cpus()))
        };
        let mut ranked: Vec<_> =
            self.types.iter().filter_map(|it| Some((it.class(), per_cpu(it)?, it))).collect();
        ranked.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let mut classes: IndexMap<&str, i32> = IndexMap::new();
        for (class, _, priced) in ranked {
            classes.entry(&priced.kind.family).or_insert(class);
        }
        let families: Vec<(&str, i32)> = classes.into_iter().collect();
        let names =
            |class: &[(&str, i32)]| class.iter().map(|(family, _)| (*family).to_owned()).collect();
        families.chunk_by(|a, b| a.1 == b.1).map(names).collect()
    }

    /// The types of these families, the smallest first in each.
    pub(super) fn types_of<'a>(
        &'a self,
        families: &'a [String],
    ) -> impl Iterator<Item = &'a PricedType> {
        self.types.iter().filter(|priced| families.contains(&priced.kind.family))
    }

    /// The cheapest type that holds `shape`, if `shape` takes up most of it.
    pub(super) fn type_like(&self, shape: Resources, is_spot: bool) -> Option<&PricedType> {
        let (priced, price) = self.cheapest_holding(shape, is_spot)?;
        (price <= NEAR * self.pro_rata(shape, is_spot)?).then_some(priced)
    }

    pub(super) fn cheapest_holding(
        &self,
        shape: Resources,
        is_spot: bool,
    ) -> Option<(&PricedType, f64)> {
        let holding = self.types.iter().filter(|priced| priced.kind.size.holds(shape));
        holding
            .filter_map(|priced| Some((priced, priced.price(is_spot)?)))
            .min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// The least that an hour of `shape` costs, as its share of some type.
    pub(super) fn pro_rata(&self, shape: Resources, is_spot: bool) -> Option<f64> {
        let prices = self
            .types
            .iter()
            .filter_map(|priced| Some(priced.price(is_spot)? * priced.share_taken_by(shape)));
        prices.min_by(f64::total_cmp)
    }

    /// Makes a plain pool launch from the catalog.
    pub(super) fn convert(&self, document: &mut Document, pool: &str, is_spot: bool) {
        let key = |name: &str| format!("pools.{pool}.{name}");
        let purchase = if is_spot { "spot" } else { "on_demand" };
        for name in ["slots", "memory", "price"] {
            document.remove(&key(name));
        }
        match &self.sources[..] {
            [only] => document.set(&key("catalog"), only.as_str()),
            all => document.set(&key("catalog"), all.to_vec()),
        }
        if let Some(region) = &self.region {
            document.set(&key("region"), region.as_str());
        }
        document.set(&key("purchase"), vec![purchase]);
    }

    /// The same, with one type, of which tasks can use `usable`.
    pub(super) fn convert_to_type(
        &self,
        document: &mut Document,
        pool: &str,
        is_spot: bool,
        kind: &InstanceType,
        usable: Resources,
    ) {
        let key = |name: &str| format!("pools.{pool}.{name}");
        self.convert(document, pool, is_spot);
        document.set(&key("types"), vec![literal(&kind.name)]);
        if usable.slots < kind.size.slots {
            document.set(&key("reserved.slots"), (kind.size.slots - usable.slots).as_f64());
        }
        if usable.memory < kind.size.memory {
            document.set(
                &key("reserved.memory"),
                Bytes(kind.size.memory.0 - usable.memory.0).to_string(),
            );
        }
    }

    /// The keys to assume, each with its value and its meaning, so that `pool` loses nodes if it
    /// moves to spot.
    pub(super) fn missing_preemption(
        &self,
        document: &Document,
        pool: &str,
    ) -> Vec<(String, &str, &str)> {
        let table = format!("pools.{pool}.preemption");
        if self.has_rates || document.has(&table) || document.is_spot(pool) {
            return Vec::new();
        }
        ASSUMED_PREEMPTION
            .iter()
            .map(|(name, value, why)| (format!("{table}.{name}"), *value, *why))
            .collect()
    }
}

/// A glob that matches only `name`.
pub(super) fn literal(name: &str) -> String {
    glob::Pattern::escape(name)
}

/// These run at full speed only while their credits last:
/// AWS's T families, Azure's B series and GCP's shared cores.
fn is_burstable(kind: &InstanceType) -> bool {
    let name = kind.name.to_lowercase();
    let is_aws = name.contains('.')
        && name.strip_prefix('t').is_some_and(|it| it.starts_with(|c: char| c.is_ascii_digit()));
    let is_gcp = ["e2-micro", "e2-small", "e2-medium", "f1-micro", "g1-small"].contains(&&*name);
    is_aws || is_gcp || name.starts_with("standard_b")
}
