//! Whether tasks and pods fit where they may run.

use super::files::Traced;
use super::table::Table;
use crate::error::{Error, Result, quoted};
use crate::scenario::spec::{Pool, Runners, Stage, Venue};
use crate::units::Bytes;

/// The places that work can go to.
#[derive(Clone, Copy)]
pub(super) struct Hosts<'a> {
    pub(super) pools: &'a [Pool],
    pub(super) runners: &'a [Runners],
}

/// What a task or a pod asks of a node.
#[derive(Clone, Copy)]
struct Request {
    slots: u32,
    memory: Bytes,
}

/// Why a request does not fit.
struct Misfit {
    /// `slots` or `memory`.
    key: &'static str,
    /// Follows the thing that asks: "a task ...".
    cause: String,
    remedy: String,
}

pub(super) fn check_pod(table: &Table, runners: &Runners, pools: &[Pool]) -> Result<()> {
    let request = Request { slots: runners.slots, memory: runners.memory };
    misfit_on_nodes(request, &runners.pools, pools).map_or(Ok(()), |misfit| Err(misfit.of_key(table, "a pod")))
}

pub(super) fn check_stage(table: &Table, stage: &Stage, hosts: Hosts) -> Result<()> {
    misfit(largest_request(stage), stage, hosts).map_or(Ok(()), |misfit| Err(misfit.of_key(table, "a task")))
}

/// A row without slots or memory takes the stage's.
pub(super) fn check_trace(table: &Table, stage: &Stage, traced: &Traced, hosts: Hosts) -> Result<()> {
    let usual = largest_request(stage);
    for &index in &traced.largest_rows {
        let row = &traced.history.rows[index];
        let request = Request { slots: row.slots.unwrap_or(usual.slots), memory: row.memory.unwrap_or(usual.memory) };
        if let Some(Misfit { cause, remedy, .. }) = misfit(request, stage, hosts) {
            let cause = format!("the task {} (row {} of the trace) {cause}", quoted(&row.task), index + 1);
            return Err(table.blame("trace", Error::new(cause).help(remedy)));
        }
    }
    Ok(())
}

/// Draws with no upper bound are cut to fit, so they ask for the least.
fn largest_request(stage: &Stage) -> Request {
    Request { slots: stage.slots.max().unwrap_or(1), memory: stage.memory.max().unwrap_or_default() }
}

fn misfit(request: Request, stage: &Stage, hosts: Hosts) -> Option<Misfit> {
    match &stage.venue {
        Venue::Runners(runners) => misfit_in_pod(request, &hosts.runners[*runners]),
        Venue::Pools(allowed) => misfit_on_nodes(request, allowed, hosts.pools)
            .or_else(|| misfit_on_nodes(request, &stage.failure.fallback.as_ref()?.pools, hosts.pools)),
    }
}

fn misfit_on_nodes(request: Request, allowed: &[usize], pools: &[Pool]) -> Option<Misfit> {
    const LISTED: usize = 5;
    let allowed = || allowed.iter().map(|pool| &pools[*pool]);
    if allowed().any(|pool| pool.holds(request.slots, request.memory)) {
        return None;
    }
    let key = if allowed().any(|pool| pool.slots >= request.slots) { "memory" } else { "slots" };
    let node = |pool: &Pool| format!("`{}` has {}", pool.name, describe(pool.slots, pool.memory.unwrap_or_default()));
    let nodes: Vec<_> = allowed().take(LISTED).map(node).collect();
    let cause = format!("asks for {}, and fits no node: {}", describe(request.slots, request.memory), nodes.join(", "));
    Some(Misfit { key, cause, remedy: format!("ask for less, or raise pools.{}.{key}", allowed().next()?.name) })
}

fn misfit_in_pod(request: Request, pod: &Runners) -> Option<Misfit> {
    let key = match request {
        Request { slots, .. } if slots > pod.slots => "slots",
        Request { memory, .. } if memory > pod.memory && pod.memory.0 > 0 => "memory",
        _ => return None,
    };
    let (asked, held) = (describe(request.slots, request.memory), describe(pod.slots, pod.memory));
    let cause = format!("asks for {asked}, and fits no runner: a pod of `{}` has {held}", pod.name);
    Some(Misfit { key, cause, remedy: format!("ask for less, or raise runners.{}.{key}", pod.name) })
}

fn describe(slots: u32, memory: Bytes) -> String {
    let slots = if slots == 1 { "1 slot".to_owned() } else { format!("{slots} slots") };
    if memory.0 == 0 { slots } else { format!("{slots} and {memory}") }
}

impl Misfit {
    fn of_key(self, table: &Table, asker: &str) -> Error {
        table.blame(self.key, Error::new(format!("{asker} {}", self.cause)).help(self.remedy))
    }
}
