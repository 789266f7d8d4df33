//! Compute environments and job queues, as they are described, created or updated.

use serde_json::Value;

use super::{ObjectKind, SettingsObject, name_in};

pub(super) fn find(file: &str, value: &Value, objects: &mut Vec<SettingsObject>) {
    let has = |key: &str| {
        let mut keys = value.as_object().into_iter().flat_map(|entries| entries.keys());
        keys.any(|own| own.replace('_', "").eq_ignore_ascii_case(key))
    };
    let (kind, subject, unnamed) = if has("computeEnvironmentOrder") {
        (ObjectKind::Queue, "jobQueue", "queue")
    } else if has("computeResources") || has("computeEnvironmentName") {
        (ObjectKind::Environment, "computeEnvironment", "batch")
    } else {
        let entries = value.as_object().into_iter().flat_map(|entries| entries.values());
        let children = entries.chain(value.as_array().into_iter().flatten());
        return children.for_each(|child| find(file, child, objects));
    };
    let mut body = in_camel_case(value);
    let name_key = format!("{subject}Name");
    // An update names its subject under a shorter key, perhaps by an ARN, which ends in the name.
    let updated = body.as_object_mut().and_then(|entries| entries.shift_remove(subject));
    let given = name_in(updated.as_ref().unwrap_or(&body[&name_key]));
    let name = given.as_deref().and_then(|name| name.rsplit('/').next()).unwrap_or(unnamed);
    body[name_key] = name.into();
    let object = SettingsObject::new(kind, name, file, body);
    objects.push(SettingsObject { is_complete: updated.is_none(), ..object });
}

/// With the keys as the API spells them, where CloudFormation or an SDK has spelt them otherwise.
fn in_camel_case(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(in_camel_case).collect(),
        Value::Object(entries) => {
            let entry = |(key, value): (&String, &Value)| {
                let key = camel_case(key);
                let value = if key == "tags" { value.clone() } else { in_camel_case(value) };
                (key, value)
            };
            entries.iter().map(entry).collect()
        }
        _ => value.clone(),
    }
}

fn camel_case(key: &str) -> String {
    let mut spelt = String::new();
    for word in key.split('_') {
        let mut letters = word.chars();
        let Some(first) = letters.next() else { continue };
        let is_first = spelt.is_empty();
        spelt.push(if is_first { first.to_ascii_lowercase() } else { first.to_ascii_uppercase() });
        spelt.extend(letters);
    }
    spelt.replace("Vcpus", "vCpus").replace("VCpus", "vCpus")
}
