//! A first scenario, drafted from the files that a team already has.

pub(crate) mod apply;
mod aws_batch;
mod azure;
mod catalog_pool;
mod ci;
mod cluster;

mod hosted;

mod karpenter;
mod market;
mod nextflow;
mod node_group;

mod plain;
mod replay;
mod routes;
mod runners;
mod shape;
mod sheet;
mod site;
mod spot;
mod vm_size;
mod work;

use std::path::PathBuf;

use self::routes::Part;
use self::sheet::Sheet;
use self::site::{RunsOn, Site};
pub(crate) use self::spot::ASSUMED_RATE;
use crate::error::Result;
use crate::formats::Files;
use crate::formats::history::{Executor, Format, Import};
use crate::formats::settings::short_name;
use crate::inputs::{Home, Inputs, Linker};
use crate::note::{Code, Note};

/// What `init` writes when it is given nothing.
pub(crate) const STARTER: &str = include_str!("starter.toml");

pub(crate) struct Draft {
    pub(crate) scenario: String,
    /// The files that it reads and that do not exist yet: samples, and what came through a pipe.
    pub(crate) beside: Vec<(PathBuf, Vec<u8>)>,
    /// The scenario has these as comments too.
    pub(crate) warnings: Vec<Note>,
    /// How many settings it lists as not modelled.
    pub(crate) unmodelled: usize,
    pub(crate) history: Option<DraftedHistory>,
    /// Files of settings gave the pools or the runners, so they are not worked out from a history.
    pub(crate) describes_pool: bool,
    pub(crate) is_on_azure_batch: bool,
    /// By plain pool, the instance type that its settings name.
    pub(crate) instance_types: Vec<(String, String)>,
    /// The files that are catalogs, as the user named them.
    pub(crate) catalogs: Vec<String>,
}

/// What kind of history a draft replays.
pub(crate) struct DraftedHistory {
    pub(crate) is_ci: bool,
    pub(crate) executor: Option<Executor>,
    pub(crate) formats: Vec<Format>,
    pub(crate) gpu_rows: usize,
}

impl DraftedHistory {
    pub(crate) fn of(import: &Import) -> Self {
        Self {
            is_ci: import.is_ci(),
            executor: import.executor,
            formats: import.formats.clone(),
            gpu_rows: import.gpu_rows,
        }
    }
}

impl Draft {
    /// A scenario that is ready as it is.
    pub(crate) fn of(scenario: &str) -> Self {
        Self {
            scenario: scenario.to_owned(),
            beside: Vec::new(),
            warnings: Vec::new(),
            unmodelled: 0,
            history: None,
            describes_pool: false,
            is_on_azure_batch: false,
            instance_types: Vec::new(),
            catalogs: Vec::new(),
        }
    }
}

/// Drafts a scenario from files, folders and pipes.
pub(crate) fn from_files(
    files: &Files,
    paths: &[PathBuf],
    columns: Option<&[String]>,
    home: Home,
) -> Result<Draft> {
    let mut linker = Linker::new(files, home);
    let mut inputs = Inputs::read(files, paths, columns, &mut linker)?;
    let remarks = std::mem::take(&mut inputs.remarks);
    let mut sheet = Sheet::new(remarks.warnings.into_inner(), remarks.unmodelled.into_inner());

    let history = inputs.history.as_ref();
    let mut sites = described_sites(&mut sheet, &inputs)?;
    let describes_pool = !sites.is_empty();
    if !describes_pool {
        sites = inferred_sites(&mut sheet, &inputs);
    }
    let is_alone = sites.len() == 1;
    if let Some(history) = history {
        let routes = replay::draft(&mut sheet, history, &sites, is_alone);
        if history.is_ci()
            || routes.iter().any(|route| matches!(route.site.runs_on, RunsOn::Runners(_)))
        {
            hosted::add_variant(&mut sheet, &routes);
        }
    } else {
        sites.iter().for_each(|site| work::draft(&mut sheet, site, is_alone));
    }
    inputs.spot.finish(&mut sheet);
    if let Some(catalog) = inputs.catalogs.first().filter(|_| !inputs.names_instance_types()) {
        let details = "no other file names an instance type, so this catalog is not used";
        sheet.warn(Note::new(Code::CatalogUnused, details).in_file(short_name(&catalog.name)));
    }

    Ok(Draft {
        scenario: sheet.render(&inputs.paths),
        beside: linker.files_to_save(),
        unmodelled: sheet.unmodelled_count(),
        warnings: sheet.into_warnings(),
        history: history.map(|history| DraftedHistory::of(&history.import)),
        describes_pool,
        is_on_azure_batch: !inputs.azure_pools.is_empty(),
        instance_types: sites.iter().flat_map(Site::typed_pools).collect(),
        catalogs: inputs.catalogs.iter().map(|file| file.name.clone()).collect(),
    })
}

/// The pools and runners that files of settings describe. The history goes to sites of one kind.
fn described_sites(sheet: &mut Sheet, inputs: &Inputs) -> Result<Vec<Site>> {
    let fleets = inputs.arc.as_ref().map_or(0, |arc| arc.fleets.len());
    let azure_pools = inputs.azure_pools.len().max(usize::from(!inputs.formulas.is_empty()));
    let has_batch = !inputs.aws_batch.is_empty();
    let has_node_pools = !inputs.node_pools.is_empty();
    let is_alone =
        fleets + azure_pools + usize::from(has_batch) + usize::from(has_node_pools && fleets == 0)
            <= 1;

    let mut history = inputs.history.as_ref();
    let for_runners = history
        .take_if(|history| fleets > 0 && (history.is_ci() || (azure_pools == 0 && !has_batch)));
    let for_azure = history.take_if(|_| azure_pools > 0);
    let for_batch = history.take_if(|_| has_batch);

    let node_pools = karpenter::draft(sheet, inputs)?;
    let mut sites = azure::draft(sheet, inputs, is_alone, for_azure)?;
    sites.extend(aws_batch::draft(sheet, inputs, for_batch)?);
    sites.extend(runners::draft(sheet, inputs, is_alone, for_runners, node_pools.as_ref()));
    sites.extend(
        node_pools
            .filter(|_| fleets == 0)
            .map(|site| Site { part: history.map(Part::whole), ..site }),
    );
    Ok(sites)
}

/// What the history ran on, as far as it shows; with no history, an assumed pool.
fn inferred_sites(sheet: &mut Sheet, inputs: &Inputs) -> Vec<Site> {
    let runners = ci::draft(sheet, inputs);
    if !runners.is_empty() {
        return runners;
    }
    let site = cluster::draft(sheet, inputs).unwrap_or_else(|| plain::draft(sheet, inputs));
    let history = inputs.history.as_ref();
    history.inspect(|history| cluster::set_policy(sheet, history));
    vec![Site { part: history.map(Part::whole), ..site }]
}
