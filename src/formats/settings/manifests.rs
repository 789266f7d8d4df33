//! Kubernetes manifests and Helm values, sorted by whose they are.

use super::arc::{self, Installation};
use super::document::SettingsFile;
use super::kubernetes;
use super::node_pool::{self, NodePool};
use super::setting::{Remarks, SettingField, check_count};
use crate::error::{Error, Place, Result};

/// At least one set of runners or one NodePool.
pub(crate) struct Manifests {
    pub(crate) arc: Option<Installation>,
    pub(crate) node_pools: Vec<NodePool>,
}

/// Reads names and texts together, since an autoscaler and its runners are often in different
/// files.
pub(crate) fn parse(texts: &[(String, String)], remarks: &Remarks) -> Result<Manifests> {
    let files = texts
        .iter()
        .map(|(name, text)| SettingsFile::parse(name, text))
        .collect::<Result<Vec<_>>>()?;
    let documents = files.iter().flat_map(|file| SettingField::documents(file, remarks));
    let objects = documents.flat_map(|document| kubernetes::objects(&document));
    let (karpenters, others): (Vec<_>, Vec<_>) = objects.partition(node_pool::is_karpenters);
    let first_file = texts.first().map_or("", |(name, _)| name);

    let node_pools = karpenters
        .iter()
        .map(node_pool::read)
        .filter_map(Result::transpose)
        .collect::<Result<Vec<_>>>()?;
    check_count(node_pools.len(), "NodePools", first_file)?;
    let arc = Some(arc::read(&others, first_file)?).filter(|arc| !arc.fleets.is_empty());
    if arc.is_none() && node_pools.is_empty() {
        let remedy = "add a RunnerDeployment, a RunnerSet, the values of a gha-runner-scale-set, or a NodePool";
        return Err(Error::new("no runners are described here, and no nodes")
            .at(Place::whole(first_file))
            .help(remedy));
    }
    Ok(Manifests { arc, node_pools })
}
