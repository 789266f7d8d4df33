//! Each change as a team would say it.

use indexmap::IndexSet;

use super::baseline::{Baseline, Platform};
use super::change::{Change, MIN_MEMORY, formula_cap, sizes};
use super::document::Document;
use super::history::rows;
use super::layout::name_of;
use super::setup::SetUp;
use crate::error::quoted;
use crate::formats::short_stage_name;
use crate::units::counted;

/// The orders that lead from one set-up to the next, by the changes that it `added`.
///
/// Several changes bear on a fixed pool's count and type, so those are told as they end up.
pub(super) fn orders(
    added: &[&Change],
    today: &Baseline,
    before: &SetUp,
    after: &SetUp,
) -> Vec<String> {
    let all = after.changes();
    let [before, after] = [before, after].map(SetUp::document);
    let is_fixed = |pool: &String| after.scaler_of(pool).is_none();
    let differs = |pool: &String| {
        let keys = ["nodes", "types"].map(|name| format!("pools.{pool}.{name}"));
        keys.iter().any(|key| before.get(key) != after.get(key))
    };
    let changed = after.names("pools").into_iter().filter(is_fixed).filter(differs);
    let fixed: Vec<String> = changed.map(|pool| fixed_pool(today, after, &pool)).collect();
    let is_told = |change: &&Change| match change {
        Change::Size { .. } => {
            !added.contains(&&Change::Provision) && !caps(today, after).is_empty()
        }
        Change::Count { key, .. } => !key.ends_with(".nodes"),
        Change::Type(_) => !after.names("pools").iter().all(is_fixed),
        _ => true,
    };
    let others = added.iter().copied().filter(is_told).map(|it| describe(it, today, after));
    // A formula counts nodes, so its cap follows their size.
    let formula =
        |document: &Document| document.text("autoscalers.batch.formula").map(str::to_owned);
    let is_rewritten = formula(before) != formula(after) && !added.iter().any(|it| it.is_elastic());
    let cap = all.iter().filter(|_| is_rewritten).find_map(|change| match change {
        Change::Formula { percent } => Some(formula_nodes(today, after, *percent)),
        _ => None,
    });
    let others = others.chain(cap.map(|nodes| format!("Let the formula ask for up to {nodes}")));
    others.chain((!fixed.is_empty()).then(|| format!("Run {}", listed(&fixed)))).collect()
}

/// An order with no full stop. `document` has the change, and those that go with it.
pub(super) fn describe(change: &Change, today: &Baseline, document: &Document) -> String {
    match change {
        Change::Provision => provision(today, document),
        Change::ScaleSets => "Move the runners to scale sets".to_owned(),
        Change::Families { families, largest } => {
            let sizes = largest.map_or(String::new(), |cpus| format!(", up to {cpus} CPUs a node"));
            format!("Launch from {}{sizes}", listed(families))
        }
        Change::Type(name) => format!("Use nodes of {name}"),
        Change::OnDemand => "Buy on-demand nodes".to_owned(),
        Change::Spot => {
            let falls_back = document
                .names("pools")
                .iter()
                .any(|it| document.list(&format!("pools.{it}.purchase")).len() > 1);
            let fallback = if falls_back { ", and on-demand ones when spot is short" } else { "" };
            format!("Buy spot nodes{fallback}{}", retries(today, document))
        }
        Change::Formula { percent } => format!(
            "Size the pool by its pending tasks every 5 minutes, with an autoscale formula, up to {}",
            formula_nodes(today, document, *percent)
        ),
        Change::Size { .. } => format!("Run {}", listed(&caps(today, document))),
        Change::Count { key, count } => match key.split('.').collect::<Vec<_>>()[..] {
            [.., "spare"] => format!("Keep {} beyond those needed", counted(*count, "node")),
            [.., "min_slots"] => format!("Keep at least {} up", counted(*count, "CPU")),
            _ => format!("Keep at least {} up", counted(*count, "node")),
        },
        Change::Strategy(name) => {
            format!("Allocate by {}", name.replace('_', " ").replace("price ", "price and "))
        }
        Change::IdleFor("0s") => "Remove a node as soon as it is idle".to_owned(),
        Change::IdleFor(time) => format!("Remove a node once it has been idle for {time}"),
        Change::Eviction(true) => {
            let delay = first_delay(today, document);
            format!("Let consolidation evict running tasks{delay}{}", retries(today, document))
        }
        Change::Eviction(false) => {
            let delay = first_delay(today, document);
            format!("Consolidate only empty nodes{delay}, so that no running task is evicted")
        }
        Change::Rightsize { memory, slots, headroom } => {
            let used = |percentile: &str, what: &str| match percentile {
                "max" => format!("largest {what} use"),
                "p50" => format!("median {what} use"),
                _ => format!("{percentile} {what} use"),
            };
            let uses = [memory.map(|it| used(it, "memory")), slots.map(|it| used(it, "CPU"))];
            let uses: Vec<String> = uses.into_iter().flatten().collect();
            let is_tight = memory.is_some_and(|percentile| percentile != "max");
            let again =
                if is_tight { "; retry a task that is killed with twice the memory" } else { "" };
            let floor = memory.map_or(String::new(), |_| format!(", and at least {MIN_MEMORY}"));
            format!("Request each stage's {}, plus {headroom}%{floor}{again}", listed(&uses))
        }
        Change::Retries(count) => format!("Retry a failed task up to {count} times"),
        Change::Fallback { after_attempts } => {
            format!(
                "Move a task to on-demand nodes after {}",
                counted(*after_attempts, "lost attempt")
            )
        }
        Change::OnDemandStages(count) => {
            let kept = today.longest_stages(*count).into_iter().flat_map(|(_, stages)| stages);
            let names: Vec<String> = kept.map(|stage| quoted(&short_name(today, &stage))).collect();
            format!("Keep {} on demand", listed(&names))
        }
        Change::Warm { fleet, count: 0, .. } => {
            format!("Keep no runner of {} warm", quoted(name_of(fleet)))
        }
        Change::Warm { fleet, count, hours } => {
            let when =
                hours.as_ref().map_or("at all hours".to_owned(), |hours| format!("{hours} UTC"));
            format!("Keep {} of {} warm, {when}", counted(*count, "runner"), quoted(name_of(fleet)))
        }
    }
}

/// A few words for the first sentence. None for a detail of another of the `changes`.
pub(super) fn in_short(change: &Change, changes: &[Change]) -> Option<&'static str> {
    let is_elastic = changes.iter().any(Change::is_elastic);
    Some(match change {
        Change::Provision | Change::Formula { .. } => "start nodes only when work waits",
        Change::ScaleSets => "move to runner scale sets",
        Change::Families { .. } | Change::Type(_) => "change the instance types",
        Change::Spot => "move to spot",
        Change::OnDemand => "move to on-demand nodes",
        Change::Size { .. } | Change::Count { .. } | Change::IdleFor(_) | Change::Strategy(_)
            if is_elastic =>
        {
            return None;
        }
        Change::Size { .. } | Change::Count { .. } => "resize the pool",
        Change::IdleFor(_) => "change how long idle nodes stay",
        Change::Strategy(_) => "change the allocation strategy",
        Change::Eviction(true) => "let consolidation evict tasks",
        Change::Eviction(false) => "stop consolidation from evicting tasks",
        Change::Rightsize { .. } => "request what tasks really use",
        Change::Retries(_) => "retry failed tasks",
        Change::Fallback { .. } => "fall back to on-demand nodes",
        Change::OnDemandStages(_) => "keep the longest stages on demand",
        Change::Warm { count: 0, .. } => "keep fewer runners warm",
        Change::Warm { .. } => "set the warm runners",
    })
}

fn provision(today: &Baseline, document: &Document) -> String {
    let nodes = match today.platform {
        Platform::AwsBatch => "let AWS Batch start nodes for waiting tasks and remove idle ones",
        Platform::GoogleBatch => "let Google Batch start a node for each task",
        _ => "let Karpenter start nodes for waiting work and remove empty ones",
    };
    let caps = caps(today, document);
    match document.has("runners") && !today.document.has("runners") {
        true => format!(
            "Start a runner for each job, from a scale set for each label, and {nodes}, {}",
            listed(&caps)
        ),
        false => format!("L{}, {}", &nodes[1..], listed(&caps)),
    }
}

/// `3 nodes of c6a.xlarge in ...`, and for CI how many runners that makes.
fn fixed_pool(today: &Baseline, document: &Document, pool: &str) -> String {
    let nodes = document.number(&format!("pools.{pool}.nodes")).unwrap_or(0.0) as u64;
    let kind = match &document.list(&format!("pools.{pool}.types"))[..] {
        [only] => format!(" of {only}"),
        _ => String::new(),
    };
    let runners = today
        .runners_a_node(document, pool)
        .map_or(String::new(), |each| format!(" ({})", counted(nodes * each, "runner")));
    format!("{}{kind} in {}{runners}", counted(nodes, "node"), quoted(pool))
}

fn formula_nodes(today: &Baseline, document: &Document, percent: u32) -> String {
    let pools = document.names("pools");
    let pool = pools.iter().find(|pool| document.scaler_of(pool).is_some());
    let slots = pool.and_then(|pool| today.node_slots(document, pool)).unwrap_or(1.0);
    counted(formula_cap(today, percent, slots), "node")
}

/// Those that are not today's.
fn caps(today: &Baseline, document: &Document) -> Vec<String> {
    let is_new = |key: &String| document.get(key) != today.document.get(key);
    let keys = sizes(document).into_iter().filter(|key| !key.ends_with(".nodes") && is_new(key));
    keys.map(|key| cap(document, &key)).collect()
}

/// `up to 256 CPUs`.
fn cap(document: &Document, key: &str) -> String {
    let count = document.number(key).unwrap_or(0.0) as u64;
    match key.split('.').collect::<Vec<_>>()[..] {
        ["runners", fleet, _] => format!("up to {} of {}", counted(count, "runner"), quoted(fleet)),
        [_, _, "max_slots", pool] => format!("up to {} in {}", counted(count, "CPU"), quoted(pool)),
        [_, _, "max_slots"] => format!("up to {}", counted(count, "CPU")),
        [_, _, _, pool] => format!("up to {} in {}", counted(count, "node"), quoted(pool)),
        _ => format!("up to {}", counted(count, "node")),
    }
}

/// For consolidation that is off today, and so has no delay of the user's.
fn first_delay(today: &Baseline, document: &Document) -> &'static str {
    let has_none = |table: &String| {
        today.document.text(&format!("{table}.consolidation")) == Some("never")
            && !document.has(&format!("{table}.consolidate_after"))
    };
    if document.autoscalers(&["karpenter"]).iter().any(has_none) { ", with no delay" } else { "" }
}

/// `; retry a lost task up to 5 times`, if that is more than today.
fn retries(today: &Baseline, document: &Document) -> String {
    let keys = document
        .paths("workloads")
        .into_iter()
        .map(|workload| format!("{workload}.failure.retries"));
    let raised = keys
        .filter(|key| document.get(key) != today.document.get(key))
        .find_map(|key| document.number(&key));
    raised.map_or(String::new(), |count| format!("; retry a lost task up to {count} times"))
}

fn short_name(today: &Baseline, stage: &str) -> String {
    let stages: IndexSet<&str> =
        rows(&today.scenario).filter_map(|row| row.stage.as_deref()).collect();
    short_stage_name(stage, stages.iter().copied())
}

fn listed(items: &[String]) -> String {
    match items {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => items.concat(),
    }
}
