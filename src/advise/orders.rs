//! A step's changes, as a team would say them together.

use super::baseline::Baseline;
use super::levers::Move;
use super::levers::formula::FollowPending;
use super::levers::retries;
use super::levers::size::new_caps;
use super::proposal::Proposal;
use super::work::largest_request;
use crate::error::quoted;
use crate::scenario::Resolved;
use crate::scenario::spec::Pool;
use crate::units::{counted, joined};

/// The orders that lead from one set-up to the next, by the changes that it `added`.
///
/// Several changes bear on a fixed pool's count and type, so those are told as they end up.
pub(super) fn orders(
    added: &[&Move],
    today: &Baseline,
    before: &Proposal,
    after: &Proposal,
) -> Vec<String> {
    let formula =
        after.chosen::<FollowPending>().filter(|_| !added.iter().any(|it| it.is_elastic()));
    let [before, after] = [before, after].map(Proposal::set_up);
    let is_told = |change: &&&Move| match change {
        Move::Resize(_) => {
            !added.iter().any(|other| matches!(other, Move::Provision(_)))
                && !new_caps(after, today).is_empty()
        }
        Move::KeepUp(keep) => keep.of.fixed_pool.is_none(),
        Move::OneType(_) => after.fixed_pools().count() < after.pools.len(),
        Move::RetryUpTo(_) => false,
        _ => true,
    };
    let mut orders =
        Vec::from_iter(added.iter().filter(is_told).map(|it| it.lever().order(after, today)));

    // A formula counts nodes, so its cap follows their size.
    if let Some(formula) = formula {
        let [old, new] = [before, after].map(|set_up| formula.most_nodes(set_up, today));
        orders.extend(
            (old != new).then(|| format!("Let the formula ask for up to {}", counted(new, "node"))),
        );
    }
    let differs = |pool: &&Pool| {
        before
            .pool(&pool.name)
            .is_none_or(|old| (old.nodes, old.only_type()) != (pool.nodes, pool.only_type()))
    };
    let mut changed = Vec::from_iter(after.fixed_pools().filter(differs));
    changed.sort_by_key(|pool| &pool.name);
    let fixed = Vec::from_iter(changed.into_iter().map(|pool| fixed_pool(today, after, pool)));
    orders.extend((!fixed.is_empty()).then(|| format!("Run {}", joined(&fixed))));
    orders.extend(retries::order_between(before, after));
    orders
}

/// None for a detail of another of the `changes`.
pub(super) fn in_short(change: &Move, changes: &[Move]) -> Option<&'static str> {
    let is_detail = change.lever().is_tuning() && changes.iter().any(Move::is_elastic);
    (!is_detail).then(|| change.lever().in_short())
}

/// `3 nodes of c6a.xlarge in ...`, and for CI how many runners that makes.
fn fixed_pool(today: &Baseline, after: &Resolved, pool: &Pool) -> String {
    let kind = pool.only_type().map_or(String::new(), |name| format!(" of {name}"));
    let runners = runners_a_node(today, after, pool).map_or(String::new(), |each| {
        format!(" ({})", counted(u64::from(pool.nodes) * each, "runner"))
    });
    format!("{}{kind} in {}{runners}", counted(pool.nodes, "node"), quoted(&pool.name))
}

/// For CI jobs that go straight to a pool of one type, and all have one size.
fn runners_a_node(today: &Baseline, after: &Resolved, pool: &Pool) -> Option<u64> {
    let [workload] = &after.workloads[..] else { return None };
    let is_alike = workload.rows().iter().all(|row| row.slots.is_none() && row.memory.is_none())
        && workload.stages.iter().all(|stage| !stage.overrides.slots);
    if !(today.system.is_ci() && is_alike && after.runners.is_empty()) {
        return None;
    }
    Some((pool.room().slots.as_f64() / largest_request(after, workload).slots.as_f64()) as u64)
}
