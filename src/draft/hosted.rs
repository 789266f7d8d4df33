//! A variant that runs a CI history on GitHub's own runners.

use super::sheet::Sheet;
use crate::units::Slots;

/// The CPUs of GitHub's Linux runners on x64, and their list prices in US dollars a minute.
const RUNNERS: [(u32, f64); 7] =
    [(2, 0.006), (4, 0.012), (8, 0.022), (16, 0.042), (32, 0.082), (64, 0.162), (96, 0.252)];
/// What says which jobs there are, and not where they run.
const KEPT_KEYS: [&str; 4] = ["trace", "columns", "replay", "load"];

/// `workload` replays the history, whose jobs need at most `slots`. All else that the scenario has is unset.
pub(super) fn draft(sheet: &mut Sheet, workload: &str, slots: Slots) {
    let Some((cpus, price)) = RUNNERS.into_iter().find(|(cpus, _)| Slots::whole(*cpus) >= slots) else {
        return sheet.warn(format!("there is no variant `hosted`: none of GitHub's runners has {slots} CPUs"));
    };
    let own = format!("workloads.{workload}");
    let mut unset = sheet.headers();
    unset.retain(|header| *header != own && !header.starts_with("variants."));
    let keys = sheet.table("workloads", workload).keys();
    unset.extend(keys.iter().filter(|key| !KEPT_KEYS.contains(&key.as_str())).map(|key| format!("{own}.{key}")));
    let pool = sheet.new_name("pools", "hosted");
    let provisioner = sheet.new_name("autoscalers", "hosted");
    let name = sheet.new_name("variants", "hosted");

    let variant = sheet.table("variants", &name);
    variant.assume(&format!("pools.{pool}.slots"), cpus, "the smallest of GitHub's Linux runners that holds a job");
    variant.assume(&format!("pools.{pool}.price"), format!("{price}/1m"), "its list price, with no minutes included");
    variant.assume(&format!("pools.{pool}.billing.increment"), "1m", "each job is rounded up");
    variant.assume(&format!("autoscalers.{provisioner}.kind"), "per_task", "a fresh machine for each job, at once");
    variant.assume(&format!("autoscalers.{provisioner}.max"), 1_000, "your plan may allow fewer at once");
    for path in unset {
        variant.assume(&path, "default", "not needed there");
    }
}
