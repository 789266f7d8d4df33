//! An autoscaler, drawn at random.

use super::{Drawer, PERIODS};

pub(super) fn autoscaler(draw: &mut Drawer, kind: &str) {
    if kind == "none" {
        return;
    }
    draw.line(format!("[autoscalers.s]\nkind = '{kind}'"));
    draw.maybe(2, &[("lag", &["30s", "5m", "12m"])]);
    draw.set("interval", if kind == "azure_formula" { &["5m", "15m"] } else { PERIODS });
    match kind {
        "azure_formula" => {
            let signal = draw.pick(&[
                "$ActiveTasks.GetSample(1)",
                "$PendingTasks.GetSample(TimeInterval_Minute * 3)",
                "rand() * 6",
            ]);
            let removal = draw.pick(&["requeue", "terminate", "taskcompletion", "retaineddata"]);
            draw.line(format!("dedicated = 'a'\nspot = 'b'\nformula = '''n = min(6, max(0, {signal}));"));
            draw.line(format!(
                "$TargetDedicatedNodes = n; $TargetLowPriorityNodes = n / 2; $NodeDeallocationOption = {removal}'''"
            ));
        }
        "deadline" => {
            draw.set("policy", &["greedy", "uniform_progress"]);
            draw.line(
                "workload = 'job'\nspot = 'a'\ndedicated = 'b'\n[workloads.job]\npools = ['a', 'b']\ndeadline = '90m'",
            );
            draw.set("duration", &["50m", "uniform(20m, 1h)"]);
            draw.maybe(2, &[("tasks", &["5"]), ("checkpoint.every", &["0s", "10m"])]);
        }
        _ => {
            draw.pools("pools");
            draw.set("max", &["2", "6"]);
            draw.maybe(2, &[("min", &["1"])]);
            draw.maybe(4, &[("max_slots", &["24", "{ a = 16 }"])]);
            if kind == "queue" {
                draw.maybe(
                    3,
                    &[
                        ("spare", &["1"]),
                        ("idle_for", PERIODS),
                        ("counts", &["queued"]),
                        ("counts_booting", &["false"]),
                    ],
                );
                draw.set("removal", &["drain", "requeue", "terminate"]);
            } else {
                draw.maybe(
                    1,
                    &[("unneeded_for", PERIODS), ("delay_after_add", PERIODS), ("provision_timeout", PERIODS)],
                );
                draw.maybe(2, &[("expander", &["least_waste", "price"]), ("shortage_seen_after", &["never", "0s"])]);
                draw.set("utilization_threshold", &["50%", "100%"]);
            }
        }
    }
}
