//! One pool of a fixed size, for files that describe no pool of their own.

use super::inputs::{Inputs, Recorded};
use super::sheet::{Sheet, Table, from};
use super::site::{RunsOn, Site};
use super::spot::{Capacity, describe_dedicated};
use crate::formats::history::Format;
use crate::limits;
use crate::units::counted;

const ASSUMED_NODES: u32 = 10;

pub(super) fn draft(sheet: &mut Sheet, inputs: &Inputs) -> Site {
    let is_spot = !inputs.spot.is_empty();
    let name = if is_spot { "spot" } else { "main" };
    let table = sheet.table("pools", name);
    let capacity = inputs.spot.capacities.first();
    let (nodes, slots) = match (&inputs.history, capacity) {
        (Some(history), _) => size_for(table, history, is_spot, capacity),
        (None, Some(capacity)) => {
            let nodes = capacity.most.min(limits::NODES);
            table.set("nodes", nodes, from(&capacity.file.name, "the most that it offers"));
            (nodes, 1)
        }
        (None, None) => {
            table.assume("nodes", ASSUMED_NODES, "");
            (ASSUMED_NODES, 1)
        }
    };
    table.assume("slots", slots, "tasks that a node runs at once");
    let mean_nodes = capacity.map_or(f64::from(nodes), |capacity| capacity.mean);
    let mut site = Site::new("work", RunsOn::Pools(vec![name.to_owned()]), mean_nodes * f64::from(slots));
    if !is_spot {
        describe_dedicated(table, slots);
        return site;
    }
    inputs.spot.describe(sheet, name, slots);
    if inputs.history.as_ref().is_some_and(|history| inputs.spot.endangers(history.demand.longest)) {
        site.fallback = Some(add_fallback(sheet, nodes, slots));
    }
    site
}

/// Sets the nodes and slots that hold the history's peak.
fn size_for(table: &mut Table, history: &Recorded, is_spot: bool, capacity: Option<&Capacity>) -> (u32, u32) {
    let demand = history.demand;
    let file = &history.files[0].name;
    let when = if demand.is_recorded { "in use at the peak" } else { "in use at once if no task waited" };
    let peak = from(file, format!("{} {when}", counted(demand.peak_slots, "slot")));
    let jobs_span_nodes = history.import.formats.iter().any(|format| matches!(format, Format::Slurm | Format::Swf));
    if jobs_span_nodes && !is_spot {
        table.assume("nodes", 1, "the cluster as one node, since a task cannot span nodes");
        table.set("slots", demand.peak_slots, peak);
        return (1, demand.peak_slots);
    }
    let nodes = demand.peak_slots.div_ceil(demand.node_slots).min(limits::NODES / 2);
    if let Some(capacity) = capacity.filter(|capacity| capacity.most < nodes) {
        let slots = nodes.div_ceil(capacity.most).saturating_mul(demand.node_slots).min(limits::SLOTS);
        table.set("nodes", capacity.most, from(&capacity.file.name, "the most that it offers"));
        table.assume("slots", slots, &format!("so that these nodes hold the {} slots that {when}", demand.peak_slots));
        return (capacity.most, slots);
    }
    table.set("nodes", nodes, peak);
    table.set("slots", demand.node_slots, history.node_slots_origin());
    (nodes, demand.node_slots)
}

/// Dedicated nodes for the tasks that are too long ever to end on spot. Returns their pool's name.
fn add_fallback(sheet: &mut Sheet, nodes: u32, slots: u32) -> String {
    let pool = sheet.table("pools", "dedicated");
    pool.assume("slots", slots, "as the spot nodes");
    describe_dedicated(pool, slots);
    let autoscaler = sheet.table("autoscalers", "fallback");
    autoscaler.assume("kind", "queue", "dedicated nodes start only for tasks that fall back");
    autoscaler.assume("pools", vec!["dedicated"], "");
    autoscaler.assume("max", nodes, "");
    "dedicated".to_owned()
}
