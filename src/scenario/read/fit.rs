//! Whether tasks and pods fit where they may run.

use super::files::Traced;
use super::table::Table;
use crate::error::{Error, Result, quoted};
use crate::scenario::spec::{Destination, Pool, Runners, Stage};
use crate::units::Resources;

/// The places that work can go to.
#[derive(Clone, Copy)]
pub(crate) struct Hosts<'a> {
    pub(crate) pools: &'a [Pool],
    pub(crate) runners: &'a [Runners],
}

/// Why a request does not fit.
struct Misfit {
    /// `slots` or `memory`.
    key: &'static str,
    /// Follows the thing that asks: "a task ...".
    cause: String,
    remedy: String,
}

pub(crate) fn check_pod(table: &Table, runners: &Runners, pools: &[Pool]) -> Result<()> {
    misfit_on_nodes(runners.pod, &runners.pools, pools).map_or(Ok(()), |misfit| Err(misfit.of_key(table, "a pod")))
}

pub(crate) fn check_stage(table: &Table, stage: &Stage, hosts: Hosts) -> Result<()> {
    misfit(stage.largest_request(), stage, hosts).map_or(Ok(()), |misfit| Err(misfit.of_key(table, "a task")))
}

/// A row without slots or memory takes the stage's.
pub(crate) fn check_trace(table: &Table, stage: &Stage, traced: &Traced, hosts: Hosts) -> Result<()> {
    let usual = stage.largest_request();
    for &index in &traced.largest_rows {
        let row = &traced.history.rows[index];
        let request = Resources { slots: row.slots.unwrap_or(usual.slots), memory: row.memory.unwrap_or(usual.memory) };
        if let Some(Misfit { cause, remedy, .. }) = misfit(request, stage, hosts) {
            let cause = format!("the task {} (row {} of the trace) {cause}", quoted(&row.task), index + 1);
            return Err(table.blame("trace", Error::new(cause).help(remedy)));
        }
    }
    Ok(())
}

fn misfit(request: Resources, stage: &Stage, hosts: Hosts) -> Option<Misfit> {
    match &stage.destination {
        Destination::Runners(runners) => misfit_in_pod(request, &hosts.runners[*runners]),
        Destination::Pools(allowed) => misfit_on_nodes(request, allowed, hosts.pools)
            .or_else(|| misfit_on_nodes(request, &stage.failure.fallback.as_ref()?.pools, hosts.pools)),
    }
}

fn misfit_on_nodes(request: Resources, allowed: &[usize], pools: &[Pool]) -> Option<Misfit> {
    const LISTED: usize = 5;
    let allowed = || allowed.iter().map(|pool| &pools[*pool]);
    if allowed().any(|pool| pool.holds(request)) {
        return None;
    }
    let key = if allowed().any(|pool| pool.room().slots >= request.slots) { "memory" } else { "slots" };
    let node = |pool: &Pool| format!("`{}` has {}", pool.name, pool.room());
    let nodes: Vec<_> = allowed().take(LISTED).map(node).collect();
    let cause = format!("asks for {request}, and fits no node: {}", nodes.join(", "));
    Some(Misfit { key, cause, remedy: format!("ask for less, or raise pools.{}.{key}", allowed().next()?.name) })
}

fn misfit_in_pod(request: Resources, runners: &Runners) -> Option<Misfit> {
    let key = match request {
        Resources { slots, .. } if slots > runners.pod.slots => "slots",
        Resources { memory, .. } if memory > runners.pod.memory && runners.pod.memory.0 > 0 => "memory",
        _ => return None,
    };
    let cause = format!("asks for {request}, and fits no runner: a pod of `{}` has {}", runners.name, runners.pod);
    Some(Misfit { key, cause, remedy: format!("ask for less, or raise runners.{}.{key}", runners.name) })
}

impl Misfit {
    fn of_key(self, table: &Table, asker: &str) -> Error {
        table.blame(self.key, Error::new(format!("{asker} {}", self.cause)).help(self.remedy))
    }
}
