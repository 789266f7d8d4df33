//! A batch cluster as its real nodes, where its history shows their size.

use indexmap::IndexMap;

use crate::formats::Row;
use crate::formats::history::observed::highest_total;
use crate::formats::history::{Format, Machine, count_hosts};
use crate::formats::settings::short_name;
use crate::inputs::{Inputs, Recorded};
use crate::limits;
use crate::note::{Code, Note};
use crate::platforms::outline::{Outline, from};
use crate::platforms::routes::request_on_each_node;
use crate::platforms::site::{RunsOn, Site, WideJobs};
use crate::platforms::spot::describe_dedicated;
use crate::units::Slots;

const POOL: &str = "main";

/// Each count comes with what shows it.
struct ClusterShape {
    nodes: (u32, &'static str),
    slots: (u32, &'static str),
    wide_jobs: WideJobs,
}

/// None for other histories, and where the files ask about spot nodes, which a cluster does not
/// have.
pub(crate) fn site(outline: &mut Outline, inputs: &Inputs) -> Option<Site> {
    let history = inputs.history.as_ref().filter(|_| inputs.spot.is_empty())?;
    let rows = history.rows_to_hold();
    let is_of_a_cluster = has_scheduler(history) || history.has_wide_jobs();
    let shape = is_of_a_cluster
        .then(|| from_header(history.import.machine, rows).or_else(|| from_jobs(rows)))??;
    let nodes = shape.nodes.0.min(limits::NODES);
    let slots = shape.slots.0;
    let file = &history.files[0].name;
    let table = outline.table("pools", POOL);
    table.set("nodes", nodes, from(file, shape.nodes.1));
    table.set("slots", slots, from(file, shape.slots.1));
    describe_dedicated(table, slots);
    let site = Site::new(
        "work",
        RunsOn::Pools(vec![POOL.to_owned()]),
        f64::from(nodes) * f64::from(slots),
    );
    Some(Site { wide_jobs: shape.wide_jobs, ..site })
}

/// For a pool that is drafted from the history alone.
pub(crate) fn set_policy(outline: &mut Outline, history: &Recorded) {
    if has_scheduler(history) {
        outline.tree.assume("scheduler.policy", "backfill", "as on most clusters");
        outline.warn(Note::new(Code::NotModelled, format!(
            "{}: on a shared cluster, waits depend on priorities, fair share and reservations, which are not \
             modelled. The replay's waits can be far from the recorded ones",
            short_name(&history.files[0].name)
        )));
    }
}

fn has_scheduler(history: &Recorded) -> bool {
    history.import.formats.iter().any(|format| matches!(format, Format::Slurm | Format::Swf))
}

fn from_header(machine: Machine, rows: &[Row]) -> Option<ClusterShape> {
    let (processors, nodes) = machine.processors.zip(machine.nodes)?;
    let holds_every_job =
        rows.iter().all(|row| row.slots.map_or(1, Slots::rounded_up) <= processors);
    (processors % nodes == 0 && processors <= limits::SLOTS && holds_every_job).then_some(
        ClusterShape {
            nodes: (nodes, "MaxNodes"),
            slots: (processors / nodes, "MaxProcs, over MaxNodes"),
            wide_jobs: WideJobs::OnAnyNodes,
        },
    )
}

/// None unless every job says how many nodes it took.
fn from_jobs(rows: &[Row]) -> Option<ClusterShape> {
    let widest = rows
        .iter()
        .map(|row| row.nodes.map(u32::from))
        .try_fold(1, |most, nodes| Some(nodes?.max(most)))?;
    let slots =
        rows.iter().map(slots_on_each_node).fold(fullest_host(rows), u32::max).min(limits::SLOTS);
    let by_slots = most_held(rows, |row| nodes_of(row).saturating_mul(slots_on_each_node(row)))
        .div_ceil(slots);
    // Jobs that each take over half a node cannot share one.
    let by_nodes =
        most_held(rows, |row| if 2 * slots_on_each_node(row) > slots { nodes_of(row) } else { 0 });
    let needed = widest.max(by_slots).max(by_nodes);
    let named = rows
        .iter()
        .map(|row| row.node.as_deref())
        .collect::<Option<Vec<_>>>()
        .and_then(count_hosts);
    Some(ClusterShape {
        nodes: match named.filter(|named| *named >= needed) {
            Some(named) => (named, "the nodes that it names"),
            None => (needed, "the fewest that hold its peak; the cluster may have more"),
        },
        slots: (slots, "the most in use on one node"),
        wide_jobs: WideJobs::AsRecorded,
    })
}

fn nodes_of(row: &Row) -> u32 {
    row.nodes.map_or(1, u32::from)
}

fn slots_on_each_node(row: &Row) -> u32 {
    request_on_each_node(row).slots.rounded_up().max(1)
}

fn most_held<'a>(rows: impl IntoIterator<Item = &'a Row>, held: impl Fn(&Row) -> u32) -> u32 {
    let runs = rows.into_iter().filter_map(|row| Some((row.start?, row.end()?, held(row).into())));
    u32::try_from(highest_total(runs)).unwrap_or(u32::MAX)
}

fn fullest_host(rows: &[Row]) -> u32 {
    let mut by_host: IndexMap<&str, Vec<&Row>> = IndexMap::new();
    for row in rows.iter().filter(|row| nodes_of(row) == 1) {
        // A name that sacct has cut may stand for many.
        if let Some(host) = row.node.as_deref().filter(|host| !host.ends_with('+')) {
            by_host.entry(host).or_default().push(row);
        }
    }
    by_host.into_values().map(|rows| most_held(rows, slots_on_each_node)).max().unwrap_or(1)
}
