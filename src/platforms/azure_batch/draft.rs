//! Azure Batch pools and their formulas.

use std::sync::Arc;

use jiff::Timestamp;

use super::vm_size::VmSize;
use crate::error::{Result, quoted};
use crate::formats::catalog::{Purchase, TypeName};
use crate::formats::settings::azure_pool::AzurePool;
use crate::formats::settings::{Setting, short_name};
use crate::formula::Formula;
use crate::formula::without_comments;
use crate::inputs::Link;
use crate::inputs::{Inputs, Recorded};
use crate::note::{Code, Note};
use crate::platforms::Platform;
use crate::platforms::offers::Offers;
use crate::platforms::outline::{CopySetting, Outline, from};
use crate::platforms::routes::{self, Part, Taker};
use crate::platforms::site::{RunsOn, Site, WideJobs};
use crate::platforms::spot::describe_dedicated;
use crate::scenario::{KeyPath, Origin, Resolved, Tree};
use crate::units::{Resources, Slots};

/// For a pool that has none, and that no formula would grow.
const ASSUMED_NODES: u32 = 4;

/// What a formula sets, for the dedicated half of a pool and for the spot half.
pub(crate) const TARGET_VARIABLES: [&str; 2] = ["$TargetDedicatedNodes", "$TargetLowPriorityNodes"];

/// Formula files go to the first pool.
pub(crate) fn sites(
    outline: &mut Outline,
    inputs: &Inputs,
    is_alone: bool,
    history: Option<&Recorded>,
) -> Result<Vec<Site>> {
    let unknown = [AzurePool { name: "batch".to_owned(), ..AzurePool::default() }];
    let pools = match &inputs.azure_pools[..] {
        [] if inputs.formulas.is_empty() => return Ok(Vec::new()),
        [] => &unknown,
        pools => pools,
    };
    let offers = Offers::open(inputs, "azure", outline)?;
    let takers: Vec<Taker> = pools.iter().map(|pool| Taker::named(&pool.name)).collect();
    let parts = routes::split(outline, history, &takers, "pool");
    let sites = pools.iter().zip(parts).enumerate().map(|(index, (pool, part))| {
        let own = pool.formula.as_ref().map(parse).transpose()?;
        let files = if index == 0 { &inputs.formulas[..] } else { &[] };
        let batch = PoolDrafter {
            pool,
            own: own.as_ref(),
            files,
            history,
            part: part.as_ref(),
            offers: &offers,
        };
        let site = batch.draft(outline, inputs, is_alone);
        Ok(Site {
            part,
            platform: Some(Platform::AzureBatch),
            wide_jobs: WideJobs::AsRecorded,
            ..site
        })
    });
    sites.collect()
}

/// The names of the pools of `drafted` that are the dedicated and the spot half of the pool `id`.
pub(crate) fn halves(id: &str, drafted: &Resolved) -> Vec<String> {
    let existing = |prefix: &str| {
        let name =
            |half| Tree::empty().unused_name(&KeyPath::default(), &format!("{prefix}{half}"));
        let names = ["dedicated", "spot"].map(name);
        Vec::from_iter(names.into_iter().filter(|name| drafted.pool(name).is_some()))
    };
    let among_others = existing(&format!("{id}-"));
    if among_others.is_empty() { existing("") } else { among_others }
}

fn parse(formula: &Setting<String>) -> Result<Formula> {
    let Setting { value: text, file, key } = formula;
    Formula::parse(text).map_err(|error| error.locate(format!("{file}, {key}"), text))
}

struct PoolDrafter<'a> {
    pool: &'a AzurePool,
    /// The pool's own formula. If it has one, that is the base; the other formulas are variants.
    own: Option<&'a Formula>,
    files: &'a [(Link, Arc<Formula>)],
    history: Option<&'a Recorded>,
    part: Option<&'a Part>,
    offers: &'a Offers,
}

/// What the dedicated and the spot nodes have in common.
struct PoolNode {
    slots: u32,
    slots_origin: Origin,
    vm: Option<VmSize>,
}

impl PoolDrafter<'_> {
    /// Each with the name of its file; the base's is the first.
    fn formulas(&self) -> impl Iterator<Item = (&str, &Formula)> {
        let own = self.pool.formula.as_ref().map(|setting| setting.file.as_str()).zip(self.own);
        own.into_iter()
            .chain(self.files.iter().map(|(link, formula)| (link.name.as_str(), &**formula)))
    }

    fn draft(&self, outline: &mut Outline, inputs: &Inputs, is_alone: bool) -> Site {
        let count = |nodes: &Option<Setting<u32>>| nodes.as_ref().map_or(0, |nodes| nodes.value);
        let dedicated = count(&self.pool.dedicated);
        let spot = count(&self.pool.spot);
        let has_spot = spot > 0 || self.formulas().any(|(_, formula)| formula.sets_spot());
        let has_dedicated = dedicated > 0
            || !has_spot
            || self.formulas().any(|(_, formula)| formula.sets_dedicated());
        let node = self.node(outline);
        let start = self.set_start_time(&mut outline.tree);
        let grown = self
            .formulas()
            .next()
            .map_or(0, |(_, formula)| formula.largest_pool(start, node.slots));
        let mut needs_nodes = dedicated + spot == 0 && grown == 0;
        let nodes =
            [grown, dedicated + spot].into_iter().find(|nodes| *nodes > 0).unwrap_or(ASSUMED_NODES);
        outline.tree.copy_as("scheduler.placement", &self.pool.packs, |packs| {
            if *packs { "pack" } else { "spread" }
        });

        let kinds = [
            ("dedicated", has_dedicated, &self.pool.dedicated),
            ("spot", has_spot, &self.pool.spot),
        ];
        let mut pools = Vec::new();
        for (kind, _, target) in kinds.into_iter().filter(|(_, exists, _)| *exists) {
            let wanted_name =
                if is_alone { kind.to_owned() } else { format!("{}-{kind}", self.pool.name) };
            let name = outline.new_name("pools", &wanted_name);
            if std::mem::take(&mut needs_nodes) {
                let why = "the files give none, and nothing would grow the pool from 0";
                outline.table("pools", &name).assume("nodes", ASSUMED_NODES, why);
                if let Some(Setting { file, key, .. }) = target {
                    let file = short_name(file);
                    outline.warn(Note::new(Code::SettingChanged, format!(
                        "{file}: {key} is 0, and nothing grows it; the scenario has {ASSUMED_NODES}"
                    )));
                }
            }
            let table = outline.table("pools", &name);
            table.copy("nodes", target);
            table.assume("nodes", 0, "a new pool");
            self.describe(
                outline,
                inputs,
                &name,
                &node,
                if kind == "spot" { Purchase::Spot } else { Purchase::OnDemand },
            );
            pools.push((kind, name));
        }
        self.add_autoscaler(outline, &pools, is_alone, start);
        let name = if is_alone { "work" } else { &self.pool.name };
        let runs_on = RunsOn::Pools(pools.into_iter().map(|(_, name)| name).collect());
        let site = Site::new(name, runs_on, f64::from(nodes) * f64::from(node.slots));
        let given = self.pool.vm_size.as_ref().map(|size| size.value.trim().to_owned());
        Site { instance_type: node.vm.map(|vm| vm.name).or(given), ..site }
    }

    fn describe(
        &self,
        outline: &mut Outline,
        inputs: &Inputs,
        pool: &str,
        node: &PoolNode,
        purchase: Purchase,
    ) {
        let table = outline.table("pools", pool);
        table.set("slots", node.slots, node.slots_origin.clone());
        if let Some((vm, given)) = node.vm.as_ref().zip(self.pool.vm_size.as_ref()) {
            table.set(
                "memory",
                vm.size.memory.to_string(),
                from(&given.file, format!("that of {}", vm.name)),
            );
            if purchase == Purchase::OnDemand || inputs.spot.prices.is_empty() {
                vm.set_price(table, purchase, self.offers);
            }
        }
        let named_cpus =
            self.pool.vm_size.as_ref().and_then(|size| TypeName::parse(&size.value).cpus);
        let cpus = named_cpus.unwrap_or(node.slots);
        match purchase {
            Purchase::Spot => inputs.spot.describe(outline, pool, cpus),
            Purchase::OnDemand => describe_dedicated(table, cpus),
        }
    }

    /// The pool's own node, or a larger one if a task of the history would not fit.
    fn node(&self, outline: &mut Outline) -> PoolNode {
        let stated = self.stated_slots();
        let (slots, slots_origin) = match (&stated, self.history) {
            (Some(stated), _) => (stated.value, from(&stated.file, &stated.key)),
            (None, Some(history)) => (history.demand.node_slots, history.node_slots_origin()),
            (None, None) => (1, Origin::assumed("Azure's default")),
        };
        let vm = self.pool.vm_size.as_ref().and_then(|size| self.offers.vm_size(size.value.trim()));
        let mut node = PoolNode { slots, slots_origin, vm };
        if let Some(history) = self.history {
            self.grow_to_fit(outline, &mut node, history, stated.as_ref());
        }
        if let Some(size) = &self.pool.vm_size {
            let lack = format!(
                "{}: {} has no {}",
                short_name(&size.file),
                self.offers.title,
                quoted(&size.value)
            );
            match node.vm.as_ref().map(VmSize::priced_as) {
                None => outline.warn(Note::new(
                    Code::NotInCatalog,
                    format!("{lack}: look up its price and its memory, or add a catalog to --from"),
                )),
                Some(Some(nearest)) => outline.warn(Note::new(
                    Code::NotInCatalog,
                    format!("{lack}, so each of its CPUs is priced as one of {nearest}"),
                )),
                Some(None) => {}
            }
        }
        node
    }

    fn stated_slots(&self) -> Option<Setting<u32>> {
        let implied = |(file, formula): (&str, &Formula)| {
            let (key, value) = formula.slots_constant()?;
            Some(Setting { value, file: file.to_owned(), key: key.to_owned() })
        };
        self.pool.slots.clone().or_else(|| self.formulas().find_map(implied))
    }

    fn grow_to_fit(
        &self,
        outline: &mut Outline,
        node: &mut PoolNode,
        history: &Recorded,
        stated: Option<&Setting<u32>>,
    ) {
        let task = self.part.map_or(Resources::NONE, |part| part.largest_on_a_node);
        let history_file = short_name(&history.files[0].name);
        // Azure allows more slots than CPUs, so a task that the slots hold needs no more of them.
        let is_too_wide = task.slots > Slots::whole(node.slots);
        let needed =
            Resources { slots: if is_too_wide { task.slots } else { Slots::ZERO }, ..task };
        let mut slots = node.slots.max(task.slots.rounded_up());
        if let Some(small) = node.vm.take_if(|vm| !vm.size.holds(needed)) {
            let problem = format!("{} has {}", small.name, small.size);
            let had_a_slot_a_cpu = small.size.slots == Slots::whole(node.slots);
            let large = self.offers.enlarged(small, needed);
            let asked = if is_too_wide { needed.to_string() } else { needed.memory.to_string() };
            outline.warn(Note::new(Code::SettingChanged, format!(
                "{history_file}: a task that asks for {asked} cannot run on the pool, as {problem}. \
                 The scenario has larger nodes, which cost more: {}",
                large.name
            )));
            if had_a_slot_a_cpu {
                slots = slots.max(large.size.slots.rounded_up());
            }
            node.vm = Some(large);
        }
        if slots > node.slots {
            if let Some(Setting { value, file, key }) = stated {
                let file = short_name(file);
                outline.warn(Note::new(Code::SettingChanged, format!(
                    "{file}: {key} is {value}; the scenario has {slots}, to hold the tasks of {history_file}"
                )));
            }
            node.slots_origin = from(
                &history_file,
                format!("its largest task, which the pool's {} would not hold", node.slots),
            );
            node.slots = slots;
        }
    }

    /// The calendar matters only to a formula.
    fn set_start_time(&self, top: &mut Tree) -> Timestamp {
        let Some((file, formula)) = self.formulas().next() else { return Timestamp::UNIX_EPOCH };
        set_birth(top, file, formula);
        let first_submission = self.history.and_then(Recorded::start);
        let created = self.pool.created.clone().filter(|_| first_submission.is_none());
        top.copy_as("start_time", &created, Timestamp::to_string);
        formula
            .birth()
            .or(first_submission)
            .or(created.map(|created| created.value))
            .unwrap_or(DEFAULT_START)
    }

    fn add_autoscaler(
        &self,
        outline: &mut Outline,
        pools: &[(&str, String)],
        is_alone: bool,
        start: Timestamp,
    ) {
        let Some((file, _)) = self.formulas().next() else { return };
        let name =
            outline.new_name("autoscalers", if is_alone { "batch" } else { &self.pool.name });
        let (lag, why) = self.lag(outline, start);
        let table = outline.table("autoscalers", &name);
        table.set("kind", "azure_formula", from(file, "it has a formula"));
        for (kind, pool) in pools {
            table.set(kind, pool.as_str(), from(file, format!("the formula's {kind} target")));
        }
        table.copy_as("interval", &self.pool.interval, ToString::to_string);
        table.assume("interval", "15m", "Azure's default");
        table.assume("lag", lag, why);
        table.copy_as("formula", &self.pool.formula, |text| {
            without_comments(text).replace("\r\n", "\n")
        });
        let mut files = self.files.iter();
        if self.own.is_none()
            && let Some((link, _)) = files.next()
        {
            table.set("file", link.path.as_str(), from(&link.name, "read at each run"));
        }
        for (link, formula) in files {
            let variant = outline.variant_for(&link.name);
            variant.set(
                &format!("autoscalers.{name}.file"),
                link.path.as_str(),
                from(&link.name, "read at each run"),
            );
            if self.own.is_some() {
                let origin = from(&link.name, "in place of the pool's own");
                variant.set(&format!("autoscalers.{name}.formula"), Tree::unset(), origin);
            }
            set_birth(variant, &link.name, formula);
        }
    }

    /// Azure's documents say a minute.
    /// Yet its own sample formulas would then never grow a pool, and real pools do.
    fn lag(&self, outline: &mut Outline, start: Timestamp) -> (&'static str, &'static str) {
        let would_stall =
            |formula: &Formula| formula.needs_prompt_samples(formula.birth().unwrap_or(start));
        let Some((file, _)) = self.formulas().find(|(_, formula)| would_stall(formula)) else {
            return ("1m", "Azure's samples come about this late");
        };
        outline.warn(Note::new(Code::SettingChanged, format!(
            "{}: if samples came a minute late, as Azure says they may, the formula would find too few and grow the \
             pool less. The scenario has `lag = \"30s\"`; a wider window would be safer",
            short_name(file)
        )));
        ("30s", "one sample is late, as on real pools")
    }
}

/// A scenario's, unless it says otherwise: 2025-01-06T00:00:00Z.
const DEFAULT_START: Timestamp = Timestamp::constant(1_736_121_600, 0);

fn set_birth(table: &mut Tree, file: &str, formula: &Formula) {
    if let Some(birth) = formula.birth() {
        table.set(
            "start_time",
            birth.to_string(),
            from(file, "the formula counts the pool's age from here"),
        );
    }
}
