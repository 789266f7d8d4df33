//! The user's files, sorted by kind and read.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::demand::Demand;
use super::paths::Link;
use super::sheet::from;
use super::spot::{Capacity, Lifetimes, Prices, SpotData};
use crate::error::{Error, Place, Result};
use crate::formats::Kind;
use crate::formats::history::{self, Import};
use crate::formats::settings::arc::Installation;
use crate::formats::settings::aws_batch::AwsBatch;
use crate::formats::settings::azure_pool::{self, AzurePool};
use crate::formats::settings::node_pool::NodePool;
use crate::formats::settings::{self, Remarks, lifetimes, manifests};
use crate::formula::Formula;

#[derive(Default)]
pub(super) struct Inputs {
    pub(super) history: Option<Recorded>,
    pub(super) arc: Option<Installation>,
    pub(super) node_pools: Vec<NodePool>,
    pub(super) aws_batch: AwsBatch,
    pub(super) azure_pools: Vec<AzurePool>,
    pub(super) formulas: Vec<(Link, Formula)>,
    pub(super) catalogs: Vec<Link>,
    pub(super) spot: SpotData,
    pub(super) remarks: Remarks,
}

/// All the job histories, as one.
pub(super) struct Recorded {
    /// At least one.
    pub(super) files: Vec<Link>,
    pub(super) columns: Option<Vec<String>>,
    pub(super) import: Import,
    pub(super) demand: Demand,
}

impl Recorded {
    /// The first submission, if the history has dates.
    pub(super) fn start(&self) -> Option<Timestamp> {
        Timestamp::from_microsecond(self.import.history.origin?.micros() as i64).ok()
    }

    pub(super) fn has_wide_jobs(&self) -> bool {
        self.import.history.rows.iter().any(|row| row.nodes.is_some_and(|nodes| nodes.get() > 1))
    }

    pub(super) fn is_ci(&self) -> bool {
        self.import.is_ci()
    }

    /// The comment on `demand.node_slots`.
    pub(super) fn node_slots_origin(&self) -> String {
        let is_widest = self.demand.node_slots == self.demand.widest;
        from(
            &self.files[0].name,
            if is_widest { "its widest task" } else { "the most in use on one node" },
        )
    }
}

impl Inputs {
    pub(super) fn read(
        files: &[PathBuf],
        columns: Option<&[String]>,
        out: Option<&Path>,
    ) -> Result<Self> {
        let mut inputs = Self::default();
        let mut histories = Vec::new();
        let mut manifests = Vec::new();
        let mut lives = Vec::new();
        let mut capacities = Vec::new();
        for file in files {
            let name = file.display().to_string();
            let (kind, text) = settings::open(file)?;
            let link = || Link::new(file, out);
            match kind {
                Kind::History => histories.push((file, link()?)),
                Kind::Unknown if columns.is_some() => histories.push((file, link()?)),
                Kind::Manifest => manifests.push((name, text)),
                Kind::AzurePool => {
                    inputs.azure_pools.extend(azure_pool::parse(&name, &text, &inputs.remarks)?)
                }
                Kind::AwsBatch => inputs.aws_batch.add(&name, &text, &inputs.remarks)?,
                Kind::Formula => {
                    let formula =
                        Formula::parse(&text).map_err(|error| error.locate(&name, &text))?;
                    inputs.formulas.push((link()?, formula));
                }
                Kind::Catalog => inputs.catalogs.push(link()?),
                Kind::Capacity => capacities.push((link()?, text)),
                Kind::Prices => inputs.spot.prices.push(Prices::parse(link()?, &text)?),
                Kind::Lifetimes => lives.push((lifetimes::parse(&name, &text)?, name)),
                Kind::Unknown => return Err(unknown_kind(&name)),
            }
        }
        if !histories.is_empty() {
            let (paths, files): (Vec<_>, Vec<_>) = histories.into_iter().unzip();
            let import = history::read(&paths, columns)?;
            let demand = Demand::of(&import);
            inputs.history =
                Some(Recorded { files, columns: columns.map(<[_]>::to_vec), import, demand });
        } else if columns.is_some() {
            let error =
                Error::new("none of the files is a job history").at(Place::whole("--columns"));
            return Err(error
                .help("leave the flag out: it names the columns of a history that has no header"));
        }
        if !manifests.is_empty() {
            let read = manifests::parse(&manifests, &inputs.remarks)?;
            inputs.arc = read.arc;
            inputs.node_pools = read.node_pools;
        }
        for (link, text) in capacities {
            inputs.spot.capacities.push(Capacity::parse(link, &text, inputs.has_provisioner())?);
        }
        if inputs.has_provisioner() && !inputs.catalogs.is_empty() {
            // They price the catalog's types.
            inputs.catalogs.extend(inputs.spot.prices.drain(..).map(|prices| prices.file));
        }
        if !lives.is_empty() {
            inputs.spot.lifetimes = Some(Lifetimes::estimate(lives, out)?);
        }
        Ok(inputs)
    }

    fn has_provisioner(&self) -> bool {
        !(self.node_pools.is_empty() && self.aws_batch.is_empty())
    }

    pub(super) fn names_instance_types(&self) -> bool {
        self.has_provisioner() || !self.azure_pools.is_empty()
    }
}

fn unknown_kind(name: &str) -> Error {
    Error::new("this is no kind of file that `init` reads").at(Place::whole(name)).help(
        "it reads job histories (Nextflow traces, Slurm sacct, SWF, WfFormat, Azure Batch task lists,\n\
         the jobs of AWS Batch, GitHub Actions or GitLab, CSV with a run_s column),\n\
         ARC manifests and Helm values, Azure Batch pool JSON,\n\
         autoscale formulas, Karpenter NodePools, AWS Batch compute environments and job queues,\n\
         capacity traces, price histories, VM lifetimes and catalogs of instance types.\n\
         For a history with no header, name its columns with --columns",
    )
}
