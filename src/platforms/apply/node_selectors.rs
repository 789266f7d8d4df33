//! The names of NodePools in Nextflow's node selectors.
//!
//! The rest of poolsim knows a NodePool by its table, whose name may not be the real one: `default`
//! becomes `default-2`, and a dot a hyphen. A pod that asked for that name would never start.

use super::{OwnSettings, kubernetes_name};
use crate::formats::nextflow_config::{NextflowConfig, PodOption};
use crate::formats::settings::objects::ObjectKind;
use crate::platforms::kubernetes::draft::NODE_POOL;

/// Each NodePool's real name, with that of its table.
fn names(own: &OwnSettings) -> impl Iterator<Item = (&str, String)> {
    let all = own.of_kind(ObjectKind::NodePool);
    all.map(|pool| (pool.object.name.as_str(), kubernetes_name(pool.table())))
}

/// The text of a written configuration, with the real names.
pub(super) fn by_real_name(mut text: String, own: &OwnSettings) -> String {
    // Kubernetes takes no other names, and these need no escapes.
    let is_plain =
        |name: &str| name.chars().all(|it| it.is_ascii_alphanumeric() || "-.".contains(it));
    let selector = |name: &str| format!("'{NODE_POOL}': '{name}'");
    for (real, table) in names(own).filter(|(real, _)| is_plain(real)) {
        text = text.replace(&selector(&table), &selector(real));
    }
    text
}

pub(crate) fn by_table(mut config: NextflowConfig, own: &OwnSettings) -> NextflowConfig {
    let rename = |mut options: Vec<PodOption>| {
        let asked = PodOption::required(&options, NODE_POOL);
        if let Some((_, table)) = names(own).find(|(real, _)| asked == Some(real)) {
            PodOption::require_label(&mut options, NODE_POOL, &table);
        }
        options
    };
    let selected = config.selectors.iter_mut().map(|(_, directives)| directives);
    for directives in selected.chain([&mut config.process]) {
        directives.pod = directives.pod.take().map(|pod| pod.map(rename));
    }
    config
}
