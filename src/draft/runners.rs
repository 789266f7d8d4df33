//! CI runners, and the Kubernetes nodes under them.

use super::inputs::{Inputs, Recorded};
use super::sheet::{Sheet, Table, from};
use super::spot::describe_dedicated;
use super::work::{Site, Venue};
use crate::formats::settings::arc::{Fleet, Installation};
use crate::formats::settings::{Pod, short_name};
use crate::limits;
use crate::units::Bytes;

/// For a fleet with no bound of its own.
const ASSUMED_MAX: u32 = 50;
const LEAST_NODE_CPUS: u32 = 8;
const MEMORY_PER_CPU: u64 = 4 << 30;

/// The history goes to the first fleet, if `replays`.
pub(super) fn draft(sheet: &mut Sheet, inputs: &Inputs, is_alone: bool, replays: bool) -> Vec<Site> {
    let Some(arc) = &inputs.arc else { return Vec::new() };
    let sites = arc.fleets.iter().enumerate().map(|(index, fleet)| {
        let history = inputs.history.as_ref().filter(|_| index == 0 && replays);
        let name = sheet.new_name("runners", &fleet.name);
        let pool = sheet.new_name("pools", if is_alone { "nodes" } else { &name });
        let table = sheet.table("runners", &name);
        set_controller(table, fleet, arc);
        let max = set_bounds(table, fleet, history.map_or(ASSUMED_MAX, |history| history.demand.peak_slots));
        table.assume("pools", vec![pool.as_str()], "");
        let pod = set_pod(table, &fleet.pod, history);
        set_scaling(table, fleet);
        add_nodes(sheet, inputs, &pool, pod, max);
        if let Some(risk) = strands_jobs(fleet) {
            sheet.warn(format!("{}: {risk}: raise minReplicas, or add the queue metric", short_name(&fleet.file)));
        }
        let work = if is_alone { "jobs".to_owned() } else { name.clone() };
        Site { name: work, venue: Venue::Runners(name), slots: max.into(), fallback: None }
    });
    sites.collect()
}

fn whole_cpus(cpus: f64) -> u32 {
    // The sum of requests such as 0.1 and 0.9 may be a hair above the whole number.
    ((cpus - 1e-9).ceil() as u32).max(1)
}

fn set_controller(table: &mut Table, fleet: &Fleet, arc: &Installation) {
    if fleet.is_scale_set {
        return table.set("controller", "scale-set", from(&fleet.file, "a runner scale set"));
    }
    table.copy_as("controller", &arc.minor_version, |minor| format!("arc-0.{}", minor.clamp(&20, &22)));
    table.assume("controller", "arc-0.22", "the newest that is modelled; or arc-0.20, arc-0.21");
    table.copy_as("interval", &arc.sync_period, ToString::to_string);
    table.copy_as("cache", &arc.cache, ToString::to_string);
    if fleet.is_stateful_set {
        table.set("stateful_set", true, from(&fleet.file, "a RunnerSet"));
    }
}

/// Returns the most runners. `usual` stands in for a bound that is missing.
fn set_bounds(table: &mut Table, fleet: &Fleet, usual: u32) -> u32 {
    let min = fleet.min.as_ref().map_or(0, |min| min.value);
    let given = fleet.max.clone().filter(|max| max.value > 0);
    let max = given.as_ref().map_or(usual.max(min), |max| max.value);
    if let Some(schedule) = &fleet.scaling.schedule {
        let windows = schedule.value.iter().map(|(window, least)| (window.as_str(), (*least).min(max).into()));
        let entries: Vec<_> = windows.chain([("otherwise", min.into())]).collect();
        table.set_inline("min", &entries, from(&schedule.file, "scheduledOverrides, in UTC"));
    }
    table.copy("min", &fleet.min);
    table.assume("min", min, "");
    table.copy("max", &given);
    table.assume(
        "max",
        max,
        if fleet.max.is_some() { "the file's 0 would run nothing" } else { "the file sets no bound" },
    );
    max
}

/// Returns the pod's CPUs and memory, which grow if a task of the history would not fit.
fn set_pod(table: &mut Table, pod: &Pod, history: Option<&Recorded>) -> (u32, Bytes) {
    let mut cpus = pod.cpus.as_ref().map_or(1, |cpus| whole_cpus(cpus.value));
    let mut memory = pod.memory.as_ref().map_or(Bytes(0), |memory| memory.value);
    if let Some(Recorded { demand, files, .. }) = history {
        let origin = from(&files[0].name, "its largest task, which the manifest's pod would not hold");
        if demand.widest > cpus {
            cpus = demand.widest;
            table.set("slots", cpus, &origin);
        }
        if demand.largest > memory {
            memory = demand.largest;
            table.set("memory", memory.to_string(), origin);
        }
    }
    if let Some(request) = &pod.cpus {
        let rounding = if request.value.fract() == 0.0 { "" } else { ", rounded up" };
        table.set("slots", cpus, from(&request.file, format!("the cpu request{rounding}")));
    }
    table.assume("slots", cpus, "the pod requests no CPU");
    table.copy_as("memory", &pod.memory, Bytes::to_string);
    table.copy("evictable", &pod.evictable);
    (cpus, memory)
}

fn set_scaling(table: &mut Table, fleet: &Fleet) {
    let scaling = &fleet.scaling;
    let percent = |share: &f64| format!("{}%", (share * 1e8).round() / 1e6);
    table.copy("single_use", &fleet.single_use);
    table.copy("metric", &scaling.metric);
    table.copy_as("scale_up_threshold", &scaling.up_threshold, percent);
    table.copy("scale_up_factor", &scaling.up_factor);
    table.copy_as("scale_down_threshold", &scaling.down_threshold, percent);
    table.copy("scale_down_factor", &scaling.down_factor);
    table.copy_as("scale_down_delay", &scaling.scale_down_delay, ToString::to_string);
    table.copy_as("reservation", &scaling.reservation, ToString::to_string);
}

/// How a fleet that may shrink to nothing could stay there with jobs queued.
fn strands_jobs(fleet: &Fleet) -> Option<&'static str> {
    if fleet.min.as_ref().is_some_and(|min| min.value > 0) {
        return None;
    }
    match (fleet.scaling.metric.as_ref()?.value, &fleet.scaling.reservation) {
        ("busy", None) => Some("the busy metric alone never scales up from 0 runners"),
        ("busy" | "webhook", Some(_)) => Some("a job still queued when its reservation ends may never get a runner"),
        _ => None,
    }
}

/// A node group that holds `runners` pods with these requests, under a cluster autoscaler.
fn add_nodes(sheet: &mut Sheet, inputs: &Inputs, pool: &str, (cpus, memory): (u32, Bytes), runners: u32) {
    let node_cpus = cpus.next_power_of_two().clamp(LEAST_NODE_CPUS, limits::SLOTS).max(cpus);
    let pods = node_cpus / cpus;
    let table = sheet.table("pools", pool);
    table.assume("nodes", 1, "manifests say nothing of nodes");
    table.assume("slots", node_cpus, "CPUs");
    if memory.0 > 0 {
        let total = memory.0.saturating_mul(pods.into()).max(MEMORY_PER_CPU * u64::from(node_cpus));
        table.assume("memory", Bytes(total).min(Bytes::LIMIT).to_string(), "");
    }
    if inputs.spot.is_empty() {
        describe_dedicated(table, node_cpus)
    } else {
        inputs.spot.describe(sheet, pool, node_cpus)
    }
    let name = sheet.new_name("autoscalers", pool);
    let table = sheet.table("autoscalers", &name);
    table.assume("kind", "cluster_autoscaler", "");
    table.assume("pools", vec![pool], "");
    table.assume("min", 1, "");
    table.assume("max", runners.div_ceil(pods), "enough for every runner");
}
