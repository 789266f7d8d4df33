//! The Helm values of a scale set, or the bounds of a HorizontalRunnerAutoscaler.

use serde_json::{Value, json};

use crate::platforms::apply::{File, kubernetes_name, yaml};
use crate::scenario::Scenario;
use crate::scenario::spec::{Runners, ScalingRule};
use crate::units::{Schedule, Span};

pub(in crate::platforms) fn values(scenario: &Scenario, runners: &Runners) -> File {
    let Runners { name, max, .. } = runners;
    let min = runners.min.values().min().unwrap_or(0);
    if runners.arc().is_some() {
        let name = kubernetes_name(name);
        let mut notes = vec![
            "Merge this into your own autoscaler, and keep its metrics and triggers.".to_owned(),
        ];
        notes.extend(
            changes(&runners.min)
                .map(|changes| format!("Add scheduledOverrides for minReplicas: {changes}.")),
        );
        let document = json!({
            "apiVersion": "actions.summerwind.dev/v1alpha1",
            "kind": "HorizontalRunnerAutoscaler",
            "metadata": {"name": name},
            "spec": {"scaleTargetRef": {"name": name}, "minReplicas": min, "maxReplicas": max},
        });
        return (format!("{}-autoscaler.yaml", runners.name), yaml(&notes, &document));
    }
    let mut notes = vec![
        "Merge this into your values. Helm replaces a whole list, so keep your containers' other keys.".to_owned(),
    ];
    notes.extend(changes(&runners.min).map(|changes| {
        format!(
            "A scale set has no schedule, so minRunners is the least of the week. Have a CronJob set it: {changes}."
        )
    }));
    let template = template(scenario, runners);
    let document = json!({"runnerScaleSetName": name, "minRunners": min, "maxRunners": max, "template": template});
    (format!("{name}-values.yaml"), yaml(&notes, &document))
}

fn template(scenario: &Scenario, runners: &Runners) -> Value {
    let mut requests = json!({"cpu": runners.pod.slots.to_string()});
    if runners.pod.memory.0 > 0 {
        // Kubernetes writes 4GiB as 4Gi, and 4kB as 4k.
        requests["memory"] = json!(runners.pod.memory.to_string().trim_end_matches('B'));
    }
    let mut template =
        json!({"spec": {"containers": [{"name": "runner", "resources": {"requests": requests}}]}});
    let scalers = runners.pools.iter().filter_map(|pool| scenario.autoscaler_of(*pool));
    let is_under_karpenter =
        scalers.into_iter().any(|(scaler, _)| matches!(scaler.rule, ScalingRule::Karpenter(_)));
    match (is_under_karpenter, runners.evictable) {
        (true, false) => {
            template["metadata"] = json!({"annotations": {"karpenter.sh/do-not-disrupt": "true"}})
        }
        (false, true) => {
            template["metadata"] =
                json!({"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}});
        }
        _ => {}
    }
    template
}

/// Each change in a week, as in `Mon 08:00 UTC to 4`; none if there is none.
fn changes(schedule: &Schedule<u32>) -> Option<String> {
    const DAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
    let mut changes = Vec::new();
    let mut before = schedule.values().last()?;
    let mut time = Span::ZERO;
    while time < Span::WEEK {
        let (value, lasts) = schedule.at(time);
        if value != std::mem::replace(&mut before, value) {
            let minute = time.micros() / Span::MINUTE.micros();
            let day = DAYS[(time.micros() / Span::DAY.micros()) as usize];
            changes.push(format!(
                "{day} {:02}:{:02} UTC to {value}",
                minute / 60 % 24,
                minute % 60
            ));
        }
        time += lasts;
    }
    (!changes.is_empty()).then(|| changes.join(", "))
}
