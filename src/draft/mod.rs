//! A first scenario, drafted from the files that a team already has.

mod aws_batch;
mod azure;
mod catalog_pool;
mod demand;
mod hosted;
mod inputs;
mod karpenter;
mod market;
mod node_group;
mod paths;
mod plain;
mod runners;
mod sheet;
mod spot;
mod vm_size;
mod work;

use std::path::{Path, PathBuf};

use self::inputs::Inputs;
use self::sheet::Sheet;
use crate::error::Result;
use crate::formats::history::{Executor, Format};
use crate::formats::settings::short_name;

/// What `init` writes when it is given nothing.
pub(crate) const STARTER: &str = include_str!("starter.toml");

pub(crate) struct Draft {
    pub(crate) scenario: String,
    /// The path and text of a `samples` file that the scenario reads.
    pub(crate) samples: Option<(PathBuf, String)>,
    /// The scenario has these as comments too.
    pub(crate) warnings: Vec<String>,
    /// How many settings it lists as not modelled.
    pub(crate) unmodelled: usize,
    pub(crate) history: Option<DraftedHistory>,
    /// Files of settings gave the pools or the runners, so they are not worked out from a history.
    pub(crate) describes_pool: bool,
}

/// What kind of history a draft replays.
pub(crate) struct DraftedHistory {
    pub(crate) is_ci: bool,
    pub(crate) executor: Option<Executor>,
    pub(crate) formats: Vec<Format>,
}

impl Draft {
    /// A scenario that is ready as it is.
    pub(crate) fn of(scenario: &str) -> Self {
        Self {
            scenario: scenario.to_owned(),
            samples: None,
            warnings: Vec::new(),
            unmodelled: 0,
            history: None,
            describes_pool: false,
        }
    }
}

/// Drafts the scenario that will be saved as `out`, or else in the working folder.
pub(crate) fn from_files(files: &[PathBuf], columns: Option<&[String]>, out: Option<&Path>) -> Result<Draft> {
    let mut inputs = Inputs::read(files, columns, out)?;
    let remarks = std::mem::take(&mut inputs.remarks);
    let mut sheet = Sheet::new(remarks.warnings.into_inner(), remarks.unmodelled.into_inner());

    let history = inputs.history.as_ref();
    let is_github = history.is_some_and(|history| history.import.formats.contains(&Format::GitHub));
    let fleets = inputs.arc.as_ref().map_or(0, |arc| arc.fleets.len());
    let azure_pools = inputs.azure_pools.len().max(usize::from(!inputs.formulas.is_empty()));
    let node_pools = karpenter::draft(&mut sheet, &inputs)?;
    let batch_queues = aws_batch::draft(&mut sheet, &inputs)?;
    let pools = azure_pools + batch_queues.len() + usize::from(node_pools.is_some() && fleets == 0);
    let history_on_runners = fleets > 0 && (is_github || pools == 0);
    let is_alone = fleets + pools <= 1;

    let mut sites = azure::draft(&mut sheet, &inputs, is_alone, history.filter(|_| !history_on_runners))?;
    sites.extend(batch_queues);
    let first_fleet = sites.len();
    let runners_history = history.filter(|_| history_on_runners);
    sites.extend(runners::draft(&mut sheet, &inputs, is_alone, runners_history, node_pools.as_ref()));
    sites.extend(node_pools.filter(|_| fleets == 0));
    let describes_pool = !sites.is_empty();
    if sites.is_empty() {
        sites.push(plain::draft(&mut sheet, &inputs));
    }
    let replaying = if history_on_runners { first_fleet } else { 0 };
    for (index, site) in sites.iter().enumerate() {
        work::draft(&mut sheet, site, history.filter(|_| index == replaying), is_alone);
    }
    if let Some(history) = history.filter(|_| is_github || history_on_runners) {
        let job = history.demand.largest_task.slots.max(sites[replaying].pod_slots);
        hosted::draft(&mut sheet, work::HISTORY, job);
    }
    inputs.spot.finish(&mut sheet);
    if let Some(catalog) = inputs.catalogs.first().filter(|_| !inputs.names_instance_types()) {
        let file = short_name(&catalog.name);
        sheet.warn(format!("{file}: no other file names an instance type, so this catalog is not used"));
    }

    Ok(Draft {
        scenario: sheet.render(files),
        samples: inputs.spot.lifetimes.as_ref().map(spot::Lifetimes::samples_file),
        unmodelled: sheet.unmodelled_count(),
        warnings: sheet.into_warnings(),
        history: history.map(|history| DraftedHistory {
            is_ci: history.is_ci(),
            executor: history.import.executor,
            formats: history.import.formats.clone(),
        }),
        describes_pool,
    })
}
