//! Today's set-up, and what the search needs to know of it.

use toml::Value;

use super::document::Document;
use super::history::{self, busy_hours, memory_for, rows};
use super::input::Input;
use super::market::Market;
use super::{Question, pricing, target};
use crate::error::{Error, Result};
use crate::formats::Files;
use crate::formats::history::{Executor, Format};
use crate::note::{Code, Note};
use crate::scenario::{Scenario, Source};
use crate::study::{Point, Selection};
use crate::units::{Resources, Slots};

/// Where the work runs, which decides how nodes can be started for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Platform {
    /// Also for work that runs on machines of the team's own today.
    Kubernetes,
    AwsBatch,
    AzureBatch,
    GoogleBatch,
}

pub(super) struct Baseline {
    pub(super) source: Source,
    pub(super) document: Document,
    pub(super) scenario: Scenario,
    pub(super) platform: Platform,
    pub(super) is_ci: bool,
    /// None if the pools have prices of their own, and no catalog was asked for.
    pub(super) market: Option<Market>,
    /// Plain pools that no type of the market can stand for. Only their size may change.
    pub(super) kept_pools: Vec<String>,
    /// Pools whose slots are not CPUs, so that those of another type would not be alike.
    pub(super) pools_of_one_type: Vec<String>,
    /// The tables of the workloads whose history records both what tasks asked for and what they
    /// used.
    pub(super) rightsizable: Vec<String>,
    /// Parts of the week in which most jobs come, the shortest first.
    pub(super) busy_hours: Vec<String>,
    /// These two are known once it has been simulated.
    pub(super) peak_slots: f64,
    pub(super) has_failures: bool,
    /// No file says what today's nodes cost.
    pub(super) is_price_assumed: bool,
    /// By key, for the values that calibration and pricing set.
    pub(super) comments: Vec<(String, String)>,
    pub(super) notes: Vec<Note>,
}

impl Baseline {
    /// `source` is the input's, with the user's overrides.
    pub(super) fn new(input: &Input, source: &Source, question: &Question) -> Result<Self> {
        let source = &with_catalog(source, question)?;
        let document = Document::of(source);
        let scenario = source.resolve()?;
        let platform = platform(input, &document);
        let is_ci = input.history.as_ref().is_some_and(|history| history.is_ci);
        // The boots and the billing of a CI service's own runners say nothing of a team's nodes.
        let mut hosted = document.names("pools");
        hosted.retain(|pool| is_ci && !document.has_catalog(pool) && document.is_provisioned(pool));
        let mut unpriced = pricing::unpriced_pools(input, source, &document);
        unpriced.retain(|pool| !hosted.contains(pool));
        let region = question.region.as_deref();
        let mut today = Self {
            source: source.settled(),
            market: open_market(
                source.files(),
                &document,
                &input.catalog,
                region,
                platform,
                !unpriced.is_empty(),
            )?,
            is_ci,
            kept_pools: hosted.clone(),
            pools_of_one_type: Vec::new(),
            rightsizable: Vec::new(),
            busy_hours: Vec::new(),
            peak_slots: 0.0,
            has_failures: false,
            is_price_assumed: !unpriced.is_empty()
                || input.drafted.as_ref().is_some_and(|it| it.is_environment_assumed),
            comments: input.comments.clone(),
            notes: input.notes.clone(),
            document,
            scenario,
            platform,
        };
        let mut priced = pricing::price(&mut today, input, &unpriced)?;
        target::tell_labels_apart(&mut priced, &today.scenario);
        today.become_this(priced)?;
        if !hosted.is_empty() {
            today.notes.push(Note::new(
                Code::NotTried,
                "moving jobs from hosted runners to nodes of your own is not tried",
            ));
        } else if today.market.is_none() {
            let note = "the pools have prices of their own, so other types and spot are not tried: for those, add --catalog";
            today.notes.push(Note::new(Code::NotTried, note));
        }
        today.rightsizable = today.find_rightsizable();
        today.busy_hours = today.find_busy_hours().unwrap_or_default();
        Ok(today)
    }

    /// Takes in what simulating it showed.
    pub(super) fn learn(&mut self, point: &Point) {
        self.peak_slots = point.mean("slots_peak").unwrap_or(0.0).max(1.0);
        self.has_failures = point.mean("tasks_failed") > Some(0.0);
    }

    pub(super) fn require(&mut self, conditions: Vec<String>) -> Result<()> {
        let mut document = self.document.clone();
        document.set("require", conditions);
        self.become_this(document)
    }

    pub(super) fn selection(&self) -> Selection {
        Selection::new(self.source.clone(), &[], vec![super::BASELINE_FILE.to_owned()])
    }

    pub(super) fn is_in_dollars(&self) -> bool {
        let is_listed = |pool: &String| self.is_price_assumed || self.document.has_catalog(pool);
        self.market.as_ref().is_some_and(Market::is_in_dollars)
            && self.pool_names().iter().all(is_listed)
    }

    /// In the scenario's order.
    pub(super) fn pool_names(&self) -> Vec<String> {
        self.scenario.pools.iter().map(|pool| pool.name.clone()).collect()
    }

    /// Makes a plain pool one of the type that it is most like.
    /// None if the catalog has nothing for it.
    pub(super) fn move_to_catalog(&self, document: &mut Document, pool: &str) -> Option<()> {
        if document.has_catalog(pool) {
            return Some(());
        }
        let market = self.market.as_ref().filter(|_| !self.is_kept(pool))?;
        let shape = self.shape(pool)?;
        let is_spot = document.is_spot(pool);
        if let Some(priced) = market.type_like(shape, is_spot) {
            market.convert_to_type(document, pool, is_spot, &priced.kind, shape);
            return Some(());
        }
        let (priced, _) = market.cheapest_holding(shape, is_spot)?;
        let nodes = format!("pools.{pool}.nodes");
        if let Some(count) = document.number(&nodes) {
            document.set(
                &nodes,
                (count * shape.slots.as_f64() / f64::from(priced.cpus())).ceil() as u32,
            );
        }
        market.convert_to_type(document, pool, is_spot, &priced.kind, priced.kind.size);
        Some(())
    }

    pub(super) fn is_kept(&self, pool: &str) -> bool {
        self.kept_pools.iter().any(|kept| kept == pool)
    }

    /// Those of the pools of `document` whose nodes may be bought otherwise.
    pub(super) fn movable_pools(&self, document: &Document) -> Vec<String> {
        document.names("pools").into_iter().filter(|pool| !self.is_kept(pool)).collect()
    }

    /// A node of a plain pool. One with no limit on memory has what its work needs.
    pub(super) fn shape(&self, pool: &str) -> Option<Resources> {
        let room = self.scenario.pools.iter().find(|own| own.name == pool)?.room();
        Some(Resources {
            memory: room.memory_limit().unwrap_or(memory_for(&self.scenario, room.slots)),
            ..room
        })
    }

    /// The market lists the types of one catalog and one architecture, and none with an
    /// accelerator.
    pub(super) fn may_change_types(&self, pool: &str) -> bool {
        let is_free = !self.pools_of_one_type.iter().any(|own| own == pool);
        let Some(market) = self.market.as_ref().filter(|_| is_free) else { return false };
        let offerings = self
            .scenario
            .pools
            .iter()
            .filter(|own| own.name == pool)
            .flat_map(|own| &*own.offerings);
        let mut types = offerings.map(|offering| &offering.instance_type);
        !self.document.has_catalog(pool) || types.any(|name| market.find(name).is_some())
    }

    /// What tasks can use of a node of a pool of one type.
    pub(super) fn node_slots(&self, document: &Document, pool: &str) -> Option<f64> {
        let key = |name: &str| format!("pools.{pool}.{name}");
        let listed = document.list(&key("types"));
        match listed.first().and_then(|name| self.market.as_ref()?.find(name)) {
            Some(priced) => Some(
                f64::from(priced.cpus()) - document.number(&key("reserved.slots")).unwrap_or(0.0),
            ),
            None => self.shape(pool).map(|shape| shape.slots.as_f64()),
        }
    }

    /// For CI jobs that go straight to a pool of one type, and all have one size.
    pub(super) fn runners_a_node(&self, document: &Document, pool: &str) -> Option<u64> {
        let [workload] = &document.paths("workloads")[..] else { return None };
        let states_size = |table: &String| document.has(&format!("{table}.slots"));
        let is_alike = rows(&self.scenario).all(|row| row.slots.is_none() && row.memory.is_none())
            && !document.task_tables(workload)[1..].iter().any(states_size);
        (self.is_ci && is_alike && !document.has("runners")).then_some(())?;
        let job = self.largest_request(document, workload).slots.as_f64();
        Some((self.node_slots(document, pool)? / job) as u64)
    }

    /// The slots of these pools' nodes; for pools that scale, today's peak.
    pub(super) fn slots_of(&self, pools: &[String]) -> f64 {
        let pools = || self.scenario.pools.iter().filter(|pool| pools.contains(&pool.name));
        if pools().any(|pool| self.document.scaler_of(&pool.name).is_some()) {
            return self.peak_slots;
        }
        pools().map(|pool| f64::from(pool.nodes) * pool.room().slots.as_f64()).sum()
    }

    /// What holds any task of a workload.
    pub(super) fn largest_request(&self, document: &Document, workload: &str) -> Resources {
        let usual =
            document.number(&format!("{workload}.slots")).map_or(Slots::ONE, Slots::from_f64);
        let slots =
            rows(&self.scenario).map(|row| row.slots.unwrap_or(usual)).max().unwrap_or(usual);
        Resources {
            slots,
            memory: rows(&self.scenario).filter_map(|row| row.memory).max().unwrap_or_default(),
        }
    }

    /// For each workload of more than `count` stages, its table and the `count` stages with the
    /// longest tasks.
    pub(super) fn longest_stages(&self, count: usize) -> Vec<(String, Vec<String>)> {
        let of_workload = |workload| {
            let mut stages: Vec<String> =
                history::longest_stages(workload).into_iter().map(|(name, _)| name).collect();
            stages.retain(|name| !name.is_empty());
            (stages.len() > count)
                .then(|| (format!("workloads.{}", workload.name), stages[..count].to_vec()))
        };
        self.scenario.workloads.iter().filter_map(of_workload).collect()
    }

    pub(super) fn become_this(&mut self, document: Document) -> Result<()> {
        self.source = self.document.changed_to(&self.source, &document)?;
        self.scenario = self.source.resolve()?;
        self.document = document;
        Ok(())
    }

    fn find_rightsizable(&self) -> Vec<String> {
        let is_recorded = |row: &crate::formats::Row| {
            (row.memory.is_some() && row.memory_used.is_some())
                || (row.slots.is_some() && row.slots_used.is_some())
        };
        let workloads = self.scenario.workloads.iter();
        let recorded = workloads.filter(|it| {
            it.trace().is_some_and(|trace| trace.history.rows.iter().any(is_recorded))
        });
        let tables = recorded.map(|workload| format!("workloads.{}", workload.name));
        let is_open = |table: &String| {
            !self.document.is_on_runners(table) && !self.document.has(&format!("{table}.rightsize"))
        };
        tables.filter(is_open).collect()
    }

    /// From the history, or else from the part of a schedule that has the highest rate.
    fn find_busy_hours(&self) -> Option<Vec<String>> {
        let workload = self.scenario.workloads.first()?;
        if let Some(trace) = workload.trace() {
            let start = self.scenario.start_time.as_second() + workload.at.secs() as i64;
            return Some(
                [0.8, 0.96]
                    .into_iter()
                    .filter_map(|share| busy_hours(trace, start, share))
                    .collect(),
            );
        }
        let schedule =
            self.document.get(&format!("workloads.{}.arrivals", workload.name))?.as_table()?;
        let per_hour = |rate: &Value| {
            rate.as_str()?.parse::<crate::units::Rate>().ok().map(|it| it.count / it.period.hours())
        };
        let parts = schedule.iter().filter_map(|(part, rate)| Some((part, per_hour(rate)?)));
        parts
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map(|(part, _)| part.clone())
            .filter(|part| part != "otherwise")
            .map(|part| vec![part])
    }
}

/// The catalog and the region that were asked for take the place of the pools' own.
fn with_catalog(source: &Source, question: &Question) -> Result<Source> {
    let given = Document::of(source);
    let mut document = given.clone();
    for pool in given.names("pools").into_iter().filter(|pool| given.has_catalog(pool)) {
        let key = format!("pools.{pool}.catalog");
        if !question.catalog.is_empty() && given.list(&key) != question.catalog {
            document.set(&key, question.catalog.clone());
        }
        if let Some(region) = &question.region {
            document.set(&format!("pools.{pool}.region"), region.as_str());
        }
    }
    given.changed_to(source, &document)
}

fn platform(input: &Input, document: &Document) -> Platform {
    let has = |kind| !document.autoscalers(&[kind]).is_empty();
    let on_azure = document
        .names("pools")
        .iter()
        .any(|pool| document.list(&format!("pools.{pool}.catalog")) == ["azure"]);
    let is_from = |format| input.history.as_ref().is_some_and(|it| it.formats.contains(&format));
    let has_azure_pool = input.drafted.as_ref().is_some_and(|it| it.is_on_azure_batch);
    match input.history.as_ref().and_then(|history| history.executor) {
        _ if document.has("runners") || has("karpenter") || has("cluster_autoscaler") => {
            Platform::Kubernetes
        }
        _ if has("aws_batch") => Platform::AwsBatch,
        _ if has("azure_formula") || on_azure || has_azure_pool => Platform::AzureBatch,
        _ if is_from(Format::AzureBatch) => Platform::AzureBatch,
        _ if is_from(Format::AwsBatch) => Platform::AwsBatch,
        Some(Executor::AwsBatch) => Platform::AwsBatch,
        Some(Executor::AzureBatch) => Platform::AzureBatch,
        Some(Executor::GoogleBatch) => Platform::GoogleBatch,
        _ => Platform::Kubernetes,
    }
}

/// The catalog that the pools already have, or the one asked for, or where a price is needed the
/// platform's own.
fn open_market(
    files: &Files,
    document: &Document,
    catalog: &[String],
    region: Option<&str>,
    platform: Platform,
    is_needed: bool,
) -> Result<Option<Market>> {
    if let Some(pool) = document.names("pools").into_iter().find(|pool| document.has_catalog(pool))
    {
        let key = |name: &str| format!("pools.{pool}.{name}");
        let own = document.list(&key("catalog"));
        let region = document.text(&key("region")).or(region);
        return Market::open(files, &own, region, &document.list(&key("arch"))).map(Some);
    }
    let usual = match platform {
        Platform::AzureBatch => "azure",
        Platform::GoogleBatch => "gcp",
        Platform::Kubernetes | Platform::AwsBatch => "aws",
    };
    match (catalog, is_needed) {
        ([], true) => Market::open(files, &[usual.to_owned()], region, &[]).map(Some),
        ([], false) if region.is_some() => {
            Err(Error::new("--region has no effect, as the pools have prices of their own")
                .help("add --catalog"))
        }
        ([], false) => Ok(None),
        (given, _) => Market::open(files, given, region, &[]).map(Some),
    }
}
