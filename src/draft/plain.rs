//! One pool, for files that describe none of their own:
//! as their history shows it to have been, if they have one.

use super::shape;
use crate::formats::history::observed::{self, ColdStart};
use crate::formats::history::{Executor, Format};
use crate::inputs::{CapacityFile, Inputs, Recorded};
use crate::limits;
use crate::platforms::outline::{Outline, from};
use crate::platforms::site::{RunsOn, Site};
use crate::platforms::spot::describe_dedicated;
use crate::scenario::{Origin, Tree};
use crate::units::{Bytes, counted};

const ASSUMED_NODES: u32 = 10;

pub(super) fn draft(outline: &mut Outline, inputs: &Inputs) -> Site {
    let is_spot = !inputs.spot.is_empty();
    let name = if is_spot { "spot" } else { "main" };
    let capacity = inputs.spot.capacities.first();
    let (nodes, slots) = match (&inputs.history, capacity) {
        (Some(history), _) => as_it_ran(outline, name, history, is_spot, capacity),
        (None, Some(capacity)) => {
            let nodes = capacity.most.min(limits::NODES);
            outline.table("pools", name).set(
                "nodes",
                nodes,
                from(&capacity.file.name, "the most that it offers"),
            );
            (nodes, 1)
        }
        (None, None) => {
            outline.table("pools", name).assume("nodes", ASSUMED_NODES, "");
            (ASSUMED_NODES, 1)
        }
    };
    let table = outline.table("pools", name);
    table.assume("slots", slots, "tasks that a node runs at once");
    let mean_nodes = capacity.map_or(f64::from(nodes), |capacity| capacity.mean);
    let mut site =
        Site::new("work", RunsOn::Pools(vec![name.to_owned()]), mean_nodes * f64::from(slots));
    if !is_spot {
        describe_dedicated(table, slots);
        return site;
    }
    inputs.spot.describe(outline, name, slots);
    if inputs.history.as_ref().is_some_and(|history| inputs.spot.endangers(history.demand.longest))
    {
        site.fallback = Some(add_fallback(outline, nodes, slots));
    }
    site
}

/// Writes the keys of a replay that can be read off its history.
pub(super) fn describe_replay(table: &mut Tree, history: &Recorded) {
    let file = &history.files[0].name;
    let history = &history.import.history;
    if !history.has_needs() {
        return;
    }
    if observed::knows_waits(&history.rows) {
        table.set(
            "order",
            "recorded",
            from(file, "waiting tasks go in the order in which they really started"),
        );
    }
    if history.suits_stage_needs() {
        table.assume(
            "infer",
            "stages",
            "the history names no needs, so they follow its stages and samples",
        );
    }
}

/// Writes the pool that the history shows. Returns its most nodes, and the slots of each.
fn as_it_ran(
    outline: &mut Outline,
    name: &str,
    history: &Recorded,
    is_spot: bool,
    capacity: Option<&CapacityFile>,
) -> (u32, u32) {
    let file = &history.files[0].name;
    let rows = history.rows_to_hold();
    let is_cluster =
        history.import.formats.iter().any(|format| matches!(format, Format::Slurm | Format::Swf));
    if is_cluster && !is_spot {
        return as_one_node(outline.table("pools", name), history);
    }
    let (nodes, origin) = most_nodes(history);
    let slots = history.demand.node_slots;
    if let Some(capacity) = capacity.filter(|capacity| capacity.most < nodes) {
        return within_capacity(outline.table("pools", name), history, nodes, capacity);
    }
    let hosts = history.demand.hosts.filter(|_| !is_cluster);
    // A local or grid executor starts no nodes, whatever its first task waited for.
    let is_on_premises = is_cluster || history.import.executor == Some(Executor::LocalOrGrid);
    let is_fixed = is_on_premises || hosts.is_some_and(|hosts| !hosts.were_replaced());
    let cold_start = if is_fixed { None } else { ColdStart::of(rows) };

    let is_unknown =
        hosts.is_none() && cold_start.is_none() && !is_cluster && history.demand.is_recorded;
    let shape = if is_unknown { shape::find(rows, nodes) } else { None };
    let (nodes, slots) =
        shape.map_or((nodes, slots), |(nodes, size)| (nodes, size.slots.rounded_up()));

    let table = outline.table("pools", name);
    if let Some((_, size)) = shape {
        table.assume(
            "nodes",
            nodes,
            "the history names no hosts; these are the smallest nodes that hold it as it ran",
        );
        table.assume(
            "slots",
            slots,
            &format!("a share of the {} in use at the peak", history.demand.peak_slots),
        );
        table.assume(
            "memory",
            rounded_up(size.memory).to_string(),
            "a share of the most that was requested at once",
        );
    }
    match cold_start {
        Some(_) => table.set("nodes", 0, from(file, "its waits show nodes starting")),
        None => table.set("nodes", nodes, origin.clone()),
    }
    table.set("slots", slots, history.node_slots_origin());
    if let Some(memory) = hosts.map(|hosts| hosts.size.memory).filter(|memory| memory.0 > 0) {
        let memory = rounded_up(memory.max(history.demand.largest_memory));
        table.set("memory", memory.to_string(), from(file, "the most requested on one node"));
    }
    let dispatch = cold_start.map(|cold| cold.warm_wait).or_else(|| observed::dispatch(rows));
    if let Some(dispatch) = dispatch.filter(|dispatch| !is_cluster && !dispatch.is_zero()) {
        table.set(
            "dispatch",
            dispatch.to_string(),
            from(file, "the usual time from a free slot to a start"),
        );
    }
    if let Some(cold) = cold_start {
        let boot = (cold.first_wait - cold.warm_wait).to_string();
        table.assume("boot", boot, "as long as the first task waited; `poolsim calibrate` fits it");
        let autoscaler = outline.table("autoscalers", name);
        autoscaler.assume("kind", "queue", "nodes start for the tasks that wait");
        autoscaler.assume("pools", vec![name], "");
        autoscaler.set("max", nodes, origin);
        autoscaler.assume("idle_for", "2m", "how long an idle node is kept");
    }
    (nodes, slots)
}

/// The history's hosts, or else the nodes that hold its peak; and the origin of that count.
fn most_nodes(history: &Recorded) -> (u32, Origin) {
    let demand = &history.demand;
    let file = &history.files[0].name;
    let (nodes, origin) = match demand.hosts {
        Some(hosts) if hosts.were_replaced() => (
            hosts.nodes(),
            from(file, format!("the most in use at once, of its {} hosts", hosts.named)),
        ),
        Some(hosts) => (hosts.nodes(), from(file, "its hosts")),
        None => (demand.peak_slots.div_ceil(demand.node_slots), peak_origin(history)),
    };
    (nodes.min(limits::NODES / 2), origin)
}

fn peak_origin(history: &Recorded) -> Origin {
    let when = if history.demand.is_recorded {
        "in use at the peak"
    } else {
        "in use at once if no task waited"
    };
    from(&history.files[0].name, format!("{} {when}", counted(history.demand.peak_slots, "slot")))
}

/// For a cluster whose jobs span nodes, of a size that its log does not show.
fn as_one_node(table: &mut Tree, history: &Recorded) -> (u32, u32) {
    table.assume("nodes", 1, "the cluster as one node, since the size of its nodes is not known");
    let stated = history
        .import
        .machine
        .processors
        .filter(|it| (history.demand.widest..=limits::SLOTS).contains(it));
    let slots = stated.unwrap_or(history.demand.peak_slots);
    table.set(
        "slots",
        slots,
        stated.map_or_else(|| peak_origin(history), |_| from(&history.files[0].name, "MaxProcs")),
    );
    (1, slots)
}

/// Fewer and larger nodes than the history had, as the capacity trace offers no more.
fn within_capacity(
    table: &mut Tree,
    history: &Recorded,
    nodes: u32,
    capacity: &CapacityFile,
) -> (u32, u32) {
    let slots =
        nodes.div_ceil(capacity.most).saturating_mul(history.demand.node_slots).min(limits::SLOTS);
    table.set("nodes", capacity.most, from(&capacity.file.name, "the most that it offers"));
    table.assume(
        "slots",
        slots,
        &format!("so that these nodes hold the history's {} slots", history.demand.peak_slots),
    );
    (capacity.most, slots)
}

/// To a size that is easy to read, and that holds no other mix of tasks to speak of.
fn rounded_up(memory: Bytes) -> Bytes {
    let step = if memory.0 >= 32 << 30 { 1 << 30 } else { 1 << 20 };
    Bytes(memory.0.next_multiple_of(step))
}

/// Dedicated nodes for the tasks that are too long ever to end on spot. Returns their pool's name.
fn add_fallback(outline: &mut Outline, nodes: u32, slots: u32) -> String {
    let pool = outline.table("pools", "dedicated");
    pool.assume("slots", slots, "as the spot nodes");
    describe_dedicated(pool, slots);
    let autoscaler = outline.table("autoscalers", "fallback");
    autoscaler.assume("kind", "queue", "dedicated nodes start only for tasks that fall back");
    autoscaler.assume("pools", vec!["dedicated"], "");
    autoscaler.assume("max", nodes, "");
    "dedicated".to_owned()
}
