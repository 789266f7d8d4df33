//! The runners of ARC's older controller, and their HorizontalRunnerAutoscaler.

use serde_json::{Value, json};

use super::{schedule, values};
use crate::error::quoted;
use crate::formats::settings::objects::{ObjectKind, SettingsObject};
use crate::platforms::apply::{Instruction, Revision, kubernetes_name};
use crate::scenario::spec::{FleetSpec, RunnerMetric, ScaleStep};

pub(super) fn instructions(
    revision: &Revision,
    old: Option<&FleetSpec>,
    new: &FleetSpec,
) -> Vec<Instruction> {
    let [runners, autoscaler] = [ObjectKind::Runners, ObjectKind::RunnerAutoscaler]
        .map(|kind| revision.own.behind(kind, &new.name));
    let has_same_bounds = old.is_some_and(|old| (&old.min, old.max) == (&new.min, new.max));
    let is_fixed =
        runners.is_some() && autoscaler.is_none() && new.min.values().all(|min| min == new.max);
    let mut instructions = Vec::new();
    if let Some((old, own)) = old.zip(runners) {
        let mut wanted = own.body.clone();
        if let Some(template) = values::pod_changes(revision, &[own], old, new) {
            json_patch::merge(&mut wanted, &json!({"spec": {"template": template}}));
        }
        if is_fixed && !has_same_bounds {
            json_patch::merge(&mut wanted, &json!({"spec": {"replicas": new.max}}));
        }
        let file = format!("{}-runners.yaml", new.name);
        instructions.extend(Instruction::merge_patch(file, &own.name, &own.body, &wanted));
    }
    if has_same_bounds || is_fixed {
        return instructions;
    }
    let file = format!("{}-autoscaler.yaml", new.name);
    match old.zip(autoscaler) {
        Some((old, own)) => {
            instructions.extend(Instruction::merge_patch(
                file,
                &own.name,
                &own.body,
                &changed(own, old, new),
            ));
        }
        None => {
            let name = runners.map_or_else(|| kubernetes_name(&new.name), |own| own.name.clone());
            let title = format!("A whole HorizontalRunnerAutoscaler {}", quoted(&name));
            let note = "No file describes an autoscaler for these runners. If they have one, give it to `poolsim advise` for a patch. The queue metric of an organisation's runners also needs `repositoryNames`.";
            instructions
                .push(Instruction::created(file, title, &[whole(new, &name, runners)]).note(note));
        }
    }
    instructions
}

/// Overrides that are neither daily nor weekly, such as one for a holiday, stay and come first.
fn changed(own: &SettingsObject, old: &FleetSpec, new: &FleetSpec) -> Value {
    let mut spec = json!({});
    if new.max != old.max {
        spec["maxReplicas"] = json!(new.max);
    }
    if new.min != old.min {
        let is_modelled = |entry: &Value| {
            let frequency = &entry["recurrenceRule"]["frequency"];
            (frequency == "Daily" || frequency == "Weekly") && !entry["minReplicas"].is_null()
        };
        let given = own.body["spec"]["scheduledOverrides"].as_array().into_iter().flatten();
        let kept = given.filter(|entry| !is_modelled(entry)).cloned();
        let overrides = Vec::from_iter(kept.chain(schedule::overrides(new)));
        spec["minReplicas"] = json!(new.min.values().min());
        spec["scheduledOverrides"] = json!(Some(overrides).filter(|all| !all.is_empty()));
    }
    let mut body = own.body.clone();
    json_patch::merge(&mut body, &json!({"spec": spec}));
    body
}

/// `runners` are those that it scales, if a file describes them.
pub(super) fn whole(fleet: &FleetSpec, name: &str, runners: Option<&SettingsObject>) -> Value {
    let mut spec = json!({
        "scaleTargetRef": {"kind": "RunnerDeployment", "name": name},
        "minReplicas": fleet.min.values().min(),
        "maxReplicas": fleet.max,
    });
    if let Some(arc) = fleet.arc() {
        if arc.stateful_set {
            spec["scaleTargetRef"]["kind"] = json!("RunnerSet");
        }
        spec["scaleDownDelaySecondsAfterScaleOut"] =
            json!(arc.scale_down_delay.secs().round() as u64);
        let mut busy = json!({
            "type": "PercentageRunnersBusy",
            "scaleUpThreshold": arc.scale_up_threshold.0.to_string(),
            "scaleDownThreshold": arc.scale_down_threshold.0.to_string(),
        });
        for (way, step) in [("scaleUp", arc.scale_up), ("scaleDown", arc.scale_down)] {
            match step {
                ScaleStep::Factor(factor) => {
                    busy[format!("{way}Factor")] = json!(factor.to_string())
                }
                ScaleStep::Adjustment(count) => busy[format!("{way}Adjustment")] = json!(count),
            }
        }
        let queue = json!({"type": "TotalNumberOfQueuedAndInProgressWorkflowRuns"});
        match arc.metric {
            RunnerMetric::Busy => spec["metrics"] = json!([busy]),
            RunnerMetric::Queue => spec["metrics"] = json!([queue]),
            RunnerMetric::BusyThenQueue => spec["metrics"] = json!([busy, queue]),
            RunnerMetric::Webhook | RunnerMetric::None => {}
        }
        if let Some(lasts) = arc.reservation {
            let duration = format!("{}s", lasts.secs().round());
            spec["scaleUpTriggers"] =
                json!([{"githubEvent": {"workflowJob": {}}, "duration": duration}]);
        }
    }
    let overrides = schedule::overrides(fleet);
    if !overrides.is_empty() {
        spec["scheduledOverrides"] = json!(overrides);
    }
    let mut metadata = json!({"name": name});
    if let Some(namespace) = runners.and_then(SettingsObject::namespace) {
        metadata["namespace"] = json!(namespace);
    }
    json!({
        "apiVersion": "actions.summerwind.dev/v1alpha1",
        "kind": "HorizontalRunnerAutoscaler",
        "metadata": metadata,
        "spec": spec,
    })
}
