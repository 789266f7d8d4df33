//! What any Kubernetes manifest has: objects, and the requests of a pod.

use super::setting::{Field, Setting};
use crate::error::{Error, Result, quoted};
use crate::limits;
use crate::units::{Bytes, parse_number};

/// The objects of a document, which may be a `List` of them.
pub(super) fn objects<'a>(document: &Field<'a>) -> Vec<Field<'a>> {
    let is_list = document.peek("kind").text().is_some_and(|kind| kind.ends_with("List"));
    match if is_list { document.peek("items").items() } else { document.items() } {
        items if items.is_empty() => vec![document.clone()],
        items => items.iter().flat_map(objects).collect(),
    }
}

/// What the scheduler and the cluster autoscaler see of a pod.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pod {
    pub(crate) cpus: Option<Setting<f64>>,
    pub(crate) memory: Option<Setting<Bytes>>,
    pub(crate) evictable: Option<Setting<bool>>,
}

impl Pod {
    /// Reads a pod's template, with the keys that ARC adds to it.
    pub(super) fn read(template: &Field) -> Result<Self> {
        let spec = template.get("spec");
        let mut resources = vec![spec.get("resources"), spec.get("dockerdContainerResources")];
        let sidecars =
            spec.peek("initContainers").items().into_iter().filter(|init| init.peek("restartPolicy").is("Always"));
        let containers = [spec.get("containers").items(), spec.get("sidecarContainers").items(), sidecars.collect()];
        for container in containers.concat() {
            container.skip(&["name"]);
            resources.push(container.get("resources"));
        }
        template.skip(&["metadata.labels"]);
        let annotations = template.at("metadata.annotations");
        let pinned = annotations.get("karpenter.sh/do-not-disrupt");
        let evictable = annotations.get("cluster-autoscaler.kubernetes.io/safe-to-evict").flag()?;
        Ok(Self {
            cpus: total(&resources, "cpu", parse_cpus)?,
            memory: total(&resources, "memory", parse_memory)?.map(|bytes| bytes.map(Bytes::from_f64)),
            evictable: evictable.or(pinned.is("true").then(|| pinned.gives(false))),
        })
    }
}

/// The sum of the containers' requests. As in Kubernetes, a limit stands in for a missing request.
fn total<'a>(resources: &[Field<'a>], name: &'a str, parse: fn(&str) -> Result<f64>) -> Result<Option<Setting<f64>>> {
    let mut total: Option<Setting<f64>> = None;
    for resources in resources {
        let request = resources.get("requests").get(name);
        let amount = if request.exists() { request } else { resources.get("limits").get(name) };
        if let Some(amount) = amount.parse(parse)? {
            total = Some(amount.map(|amount| amount + total.map_or(0.0, |total| total.value)));
        }
    }
    Ok(total)
}

/// A number, or thousandths with an `m`.
fn parse_plain(text: &str) -> Result<f64> {
    match text.trim().strip_suffix('m') {
        Some(thousandths) => Ok(parse_number(thousandths)? / 1e3),
        None => parse_number(text),
    }
}

fn parse_cpus(text: &str) -> Result<f64> {
    let cpus = parse_plain(text)?;
    if cpus > f64::from(limits::SLOTS / 100) {
        return Err(
            Error::new(format!("{} is more CPUs than any node has", quoted(text))).help("write it like 2 or 500m")
        );
    }
    Ok(cpus)
}

fn parse_memory(text: &str) -> Result<f64> {
    parse_plain(text).or_else(|_| text.parse().map(|Bytes(bytes)| bytes as f64))
}
