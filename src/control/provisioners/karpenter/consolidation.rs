//! Which nodes could go, and what would take their work.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{displaced, shortlist};
use crate::control::View;
use crate::control::provisioners::bins::{Bin, Bins};
use crate::control::provisioners::inventory::{InventoryNode, Set};
use crate::control::provisioners::menu::Type;
use crate::control::provisioners::node_pools::{LaunchRequest, NodePools};
use crate::control::provisioners::packer::{self, Claim, Rules};
use crate::model::{Load, NodeId, NodeRef};
use crate::scenario::spec::{KarpenterRule, Offering, Purchase};

/// The most nodes that one action joins.
const MOST_AT_ONCE: usize = 100;
/// How many cheaper types one spot node needs before spot replaces it.
const SPOT_TO_SPOT_TYPES: usize = 15;

/// A node in use, all of whose work may be evicted.
pub(super) struct RemovalCandidate<'s> {
    pub(super) node: NodeRef,
    pub(super) place: usize,
    offering: &'s Offering,
    pub(super) price: f64,
    tenants: u32,
    /// Sorted for packing.
    loads: Rc<[Load<'s>]>,
}

impl RemovalCandidate<'_> {
    /// Higher goes first.
    pub(super) fn saving_for_its_trouble(&self) -> f64 {
        self.price / f64::from(1 + self.tenants)
    }
}

/// What was last read of each node's work; none if some of it is not to be disrupted.
#[derive(Default)]
pub(super) struct MovableWork<'s>(FxHashMap<NodeId, Option<Rc<[Load<'s>]>>>);

impl<'s> MovableWork<'s> {
    pub(super) fn forget(&mut self, node: NodeId) {
        self.0.remove(&node);
    }

    pub(super) fn candidate(
        &mut self,
        node: NodeRef,
        pools: &mut NodePools<'s>,
        view: &dyn View<'s>,
    ) -> Option<RemovalCandidate<'s>> {
        let InventoryNode { place, node: seen, .. } = *pools.inventory.get(node)?;
        let read = || {
            let loads = view
                .tenants(node.id)
                .into_iter()
                .map(|(load, is_movable)| is_movable.then_some(load));
            let mut loads = loads.collect::<Option<Vec<_>>>()?;
            packer::sort(&mut loads, pools);
            Some(loads.into())
        };
        let loads = self.0.entry(node.id).or_insert_with(read).clone()?;
        let menu = pools.menu(place);
        let offering = &menu.spec.offerings[seen.offering];
        Some(RemovalCandidate {
            node,
            place,
            offering,
            price: menu.price(seen.offering),
            tenants: seen.tenants,
            loads,
        })
    }
}

pub(super) enum ConsolidationVerdict {
    /// The other nodes hold the work.
    Delete,
    Replace(LaunchRequest),
}

/// The cluster as it is, for trying removals on.
pub(super) struct Trial<'a, 's> {
    rule: &'s KarpenterRule,
    pools: &'a mut NodePools<'s>,
    bins: Bins,
    /// How many of the bins are the provisioner's own.
    own_bins: usize,
    /// Every replacement would be spot, and spot may not replace spot.
    replaces_no_spot: bool,
}

fn are_all_spot(candidates: &[&RemovalCandidate]) -> bool {
    candidates.iter().all(|candidate| candidate.offering.purchase == Some(Purchase::Spot))
}

impl<'a, 's> Trial<'a, 's> {
    pub(super) fn new(
        rule: &'s KarpenterRule,
        pools: &'a mut NodePools<'s>,
        candidates: &[RemovalCandidate<'s>],
        view: &dyn View<'s>,
    ) -> Self {
        let now = view.now();
        let settled = pools
            .inventory
            .all(Set::WithRoom)
            .filter(|it| it.quiet_since + rule.consolidate_after <= now);
        let mut bins: Vec<Bin> =
            settled.map(|member| Bin::new(pools.spec.pools[member.place], &member.node)).collect();
        let own_bins = bins.len();
        let mut allowed: Vec<&[usize]> =
            candidates.iter().flat_map(|it| &*it.loads).map(|load| load.pools).collect();
        allowed.dedup_by(|one, other| std::ptr::eq(*one, *other));
        let allowed: BTreeSet<&[usize]> = allowed.into_iter().collect();
        let others: BTreeSet<usize> = allowed
            .into_iter()
            .flatten()
            .copied()
            .filter(|it| pools.place_of(*it).is_none())
            .collect();
        for pool in others {
            bins.extend(
                view.nodes(pool)
                    .iter()
                    .filter(|node| node.takes_tasks)
                    .map(|node| Bin::new(pool, node)),
            );
        }
        let mut bins: Bins = bins.into_iter().collect();
        displaced(pools, view).iter_mut().for_each(|load| bins.fill(load));
        bins.commit();
        Self {
            rule,
            replaces_no_spot: !rule.spot_to_spot && pools.is_all_spot_first(),
            pools,
            bins,
            own_bins,
        }
    }

    /// The longest prefix of the ordered `candidates` that a binary search finds can go, as its
    /// length.
    pub(super) fn of_several(
        &mut self,
        candidates: &[&RemovalCandidate<'s>],
    ) -> Option<(usize, ConsolidationVerdict)> {
        let mut found = None;
        let mut shortest = 2;
        let mut longest = candidates.len().min(MOST_AT_ONCE);
        while shortest <= longest {
            let length = shortest.midpoint(longest);
            match self.of(&candidates[..length]) {
                Some(verdict) => {
                    found = Some((length, verdict));
                    shortest = length + 1;
                }
                None => longest = length - 1,
            }
        }
        found
    }

    /// None unless their work fits on the other nodes and at most one new one, which is cheaper.
    pub(super) fn of(
        &mut self,
        candidates: &[&RemovalCandidate<'s>],
    ) -> Option<ConsolidationVerdict> {
        let mut joined = Vec::new();
        let loads = if let [only] = candidates {
            &*only.loads
        } else {
            joined.extend(candidates.iter().flat_map(|candidate| &*candidate.loads));
            packer::sort(&mut joined, self.pools);
            &joined
        };
        candidates.iter().for_each(|candidate| self.bins.close(candidate.node.id, self.own_bins));
        let most_claims = if self.replaces_no_spot && are_all_spot(candidates) { 0 } else { 1 };
        let rules = Rules { most_claims: Some(most_claims), ..Rules::KARPENTER };
        let plan = packer::plan(loads, &mut self.bins, self.pools, rules);
        self.bins.undo();
        match &plan.claims[..] {
            _ if !plan.short.is_empty() => None,
            [] => Some(ConsolidationVerdict::Delete),
            [claim, ..] => self.replacement(candidates, claim).map(ConsolidationVerdict::Replace),
        }
    }

    /// It is priced, and may launch, only under its pool's first purchase option.
    fn replacement(
        &mut self,
        candidates: &[&RemovalCandidate<'s>],
        claim: &Claim,
    ) -> Option<LaunchRequest> {
        let menu = &*self.pools.menu(claim.place);
        let purchase = menu.purchases[0];
        let is_spot_to_spot = purchase == Some(Purchase::Spot) && are_all_spot(candidates);
        if is_spot_to_spot && !self.rule.spot_to_spot {
            return None;
        }
        // A type counts at the price of its dearest zone.
        let price = |listed: &Type| {
            menu.offerings(listed, purchase).map(|index| menu.price(index)).reduce(f64::max)
        };
        let cheaper_than = |limit: f64| {
            // Prices that add up to another's may differ from it by a rounding error.
            let limit = limit * (1.0 - 1e-9);
            let within = menu.by_price().take_while(move |listed| listed.cheapest < limit);
            let fitting =
                within.filter(|listed| listed.shape.suits(claim.request, claim.most_slots));
            fitting.filter(move |listed| price(listed).is_some_and(|price| price < limit))
        };
        let mut limit: f64 = candidates.iter().map(|candidate| candidate.price).sum();
        if candidates.len() > 1 {
            let names: Vec<&str> = cheaper_than(limit).map(|listed| menu.name_of(listed)).collect();
            let again =
                candidates.iter().filter(|it| names.contains(&it.offering.instance_type.as_str()));
            limit = again.map(|candidate| candidate.price).fold(limit, f64::min);
        }
        let is_fussy = is_spot_to_spot && candidates.len() == 1;
        if is_fussy && cheaper_than(limit).nth(SPOT_TO_SPOT_TYPES - 1).is_none() {
            return None;
        }
        let most = if is_fussy { SPOT_TO_SPOT_TYPES } else { shortlist::MOST_TYPES };
        let offerings = shortlist::of_types(menu, cheaper_than(limit), purchase, most);
        (!offerings.is_empty()).then_some(LaunchRequest {
            place: claim.place,
            offerings,
            tenant: None,
        })
    }
}
