//! A place of its own for work that needs a GPU or another system, which no catalog here prices.

use crate::error::quoted;
use crate::formats::Row;
use crate::formats::history::observed::highest_total;
use crate::inputs::Recorded;
use crate::limits;
use crate::note::{Code, Note};
use crate::platforms::outline::{Outline, from};
use crate::platforms::routes::request_on_each_node;
use crate::platforms::site::Site;
use crate::scenario::KeyPath;
use crate::units::{Span, joined};

/// For the special work that would share the `usual` site. It runs as it did, and costs nothing.
pub(super) fn draft(outline: &mut Outline, history: &Recorded, workload: &KeyPath, usual: &Site) {
    let mut work = history.demand.special.clone();
    let labels = usual.part.as_ref().map_or(&[][..], |part| &part.labels);
    let is_all_special =
        !labels.is_empty() && labels.iter().all(|(label, _)| work.labels.contains(label));
    let has_others =
        usual.part.as_ref().is_some_and(|part| part.jobs > labels.iter().map(|it| it.1).sum());
    work.labels.retain(|label| labels.iter().any(|(own, _)| own == label));
    if work.is_empty() || (is_all_special && !has_others) {
        return;
    }
    let rows = Vec::from_iter(history.import.history.rows.iter().filter(|row| work.has(row)));
    let file = &history.files[0].name;
    let pool = outline.new_name("pools", "kept");
    describe_pool(outline, &pool, &rows, file);

    usual.runs_on.write(outline.tree.table_mut(workload), from(file, "where the other work runs"));
    let rules = workload.at("rules");
    for (key, names) in [("label", &work.labels), ("stage", &work.stages)] {
        if !names.is_empty() {
            let rule = rules.named(&outline.tree.unused_name(&rules, "kept"));
            let globs = Vec::from_iter(names.iter().map(|name| glob::Pattern::escape(name)));
            let table = outline.tree.table_mut(&rule);
            table.set(key, globs, from(file, "the name shows a GPU or another system"));
            table.set("pools", vec![&pool], from(file, "it keeps its own nodes"));
        }
    }
    let names =
        Vec::from_iter(work.labels.iter().chain(&work.stages).take(5).map(|name| quoted(name)));
    let details = format!(
        "{} keeps its own nodes, whose cost is left out: give them a `price`",
        joined(&names)
    );
    outline.warn(Note::new(Code::NotModelled, details).under(KeyPath::pool(&pool)));
}

fn describe_pool(outline: &mut Outline, pool: &str, rows: &[&Row], file: &str) {
    let nodes_of = |row: &Row| row.nodes.map_or(1, u32::from);
    let run = |row: &&Row| {
        let submitted = row.submit.unwrap_or_default();
        let start = row.start.unwrap_or(submitted);
        (start, start + row.staging + row.run, nodes_of(row).into())
    };
    let at_once = u32::try_from(highest_total(rows.iter().map(run))).unwrap_or(u32::MAX);
    let widest = rows.iter().map(|row| nodes_of(row)).max().unwrap_or(1);
    let used = |row: &Row| {
        row.slots_used.filter(|_| row.slots.is_none()).map_or(1, |used| used.ceil() as u32)
    };
    let slots =
        rows.iter().map(|row| request_on_each_node(row).slots.rounded_up().max(used(row))).max();
    let waits = rows.iter().filter_map(|row| Some(row.start? - row.submit?));

    let table = outline.table("pools", pool);
    table.set(
        "nodes",
        at_once.max(widest).min(limits::NODES / 4),
        from(file, "the most in use at once"),
    );
    table.set("slots", slots.unwrap_or(1).max(1), from(file, "its widest task"));
    table.set("dispatch", waits.min().unwrap_or(Span::ZERO), from(file, "its shortest wait"));
    table.set("price", "0/h", from(file, "no price is known, so it is left out of the bill"));
}
