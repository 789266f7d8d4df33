//! Azure Batch pools, whichever API or template describes them, in the REST API's terms.

use serde_json::{Value, json};

use super::{ObjectKind, SettingsObject, name_in};
use crate::error::Result;
use crate::formats::settings::azure_pool::{self, AzurePool};
use crate::formats::settings::{Remarks, Setting};
use crate::formats::{FileKind, detect};

/// What the reader takes as no size.
pub(super) const UNKNOWN_SIZE: &str = "${VM_SIZE}";

const TARGETS: [&str; 2] = ["targetDedicatedNodes", "targetLowPriorityNodes"];
const AUTOSCALE: [&str; 3] = ["enableAutoScale", "autoScaleFormula", "autoScaleEvaluationInterval"];

pub(super) fn find(file: &str, text: &str, documents: &[Value]) -> Result<Vec<SettingsObject>> {
    let as_patch = |document: &Value| {
        let name = name_in(&document["id"]).filter(|_| document["vmSize"].is_null())?;
        let mut keys =
            TARGETS.iter().chain(&AUTOSCALE).chain(&["taskSlotsPerNode", "taskSchedulingPolicy"]);
        keys.any(|key| document.get(key).is_some()).then(|| object(&name, file, document.clone()))
    };
    let patches = Vec::from_iter(documents.iter().filter_map(as_patch));
    if !patches.is_empty() || detect(text) != FileKind::AzurePool {
        return Ok(patches);
    }
    let pools = azure_pool::parse(file, text, &Remarks::default())?;
    Ok(pools.iter().map(|pool| object(&pool.name, file, body(pool))).collect())
}

fn object(name: &str, file: &str, body: Value) -> SettingsObject {
    let has_scaling = TARGETS.iter().chain(&AUTOSCALE).any(|key| !body[key].is_null());
    let is_complete = has_scaling && !body["vmSize"].is_null();
    SettingsObject { is_complete, ..SettingsObject::new(ObjectKind::AzurePool, name, file, body) }
}

fn body(pool: &AzurePool) -> Value {
    fn given<T: Clone + Into<Value>>(setting: &Option<Setting<T>>) -> Option<Value> {
        setting.as_ref().map(|setting| setting.value.clone().into())
    }
    let policy = |packs: &Setting<bool>| json!({"nodeFillType": if packs.value { "pack" } else { "spread" }});
    let interval = pool.interval.as_ref().map(|it| json!(format!("PT{}S", it.value.secs())));
    let keys = [
        ("id", Some(json!(pool.name))),
        ("vmSize", given(&pool.vm_size)),
        ("taskSlotsPerNode", given(&pool.slots)),
        ("taskSchedulingPolicy", pool.packs.as_ref().map(policy)),
        (TARGETS[0], given(&pool.dedicated)),
        (TARGETS[1], given(&pool.spot)),
        ("autoScaleFormula", given(&pool.formula)),
        ("autoScaleEvaluationInterval", interval),
    ];
    keys.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}

/// A pool has either targets or a formula, so a patch that gives one ends the other.
pub(super) fn drop_other_scaling(pool: &mut Value, patch: &Value) {
    let Some(entries) = pool.as_object_mut() else { return };
    if !patch["autoScaleFormula"].is_null() {
        entries.retain(|key, _| !TARGETS.contains(&key.as_str()) && key != "enableAutoScale");
    } else if TARGETS.iter().any(|key| !patch[key].is_null()) {
        entries.retain(|key, _| !AUTOSCALE.contains(&key.as_str()));
    }
}
