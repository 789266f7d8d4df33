//! The loop that consolidates: it finds one action, waits, and carries it out if it still holds.

use std::collections::BTreeMap;

use super::consolidation::{ConsolidationVerdict, MovableWork, Trial};
use crate::control::provisioners::inventory::{InventoryNode, Set};
use crate::control::provisioners::next_tick;
use crate::control::provisioners::node_pools::NodePools;
use crate::control::{Command, ControllerContext, Order, Retention, View};
use crate::model::{NodeNews, NodeRef};
use crate::scenario::Scenario;
use crate::scenario::spec::{Consolidation, KarpenterRule};
use crate::units::{Instant, Span, counted};

/// From finding an action to carrying it out.
const VALIDATION_WAIT: Span = Span::from_secs(15);
/// A search that found nothing is repeated after this long, even if nothing has changed.
const SEARCH_AGAIN_AFTER: Span = Span::from_secs(5 * 60);
const REPLACEMENT_TIMEOUT: Span = Span::from_secs(10 * 60);

pub(super) struct Disruption<'s> {
    rule: &'s KarpenterRule,
    /// Whether it may remove nodes that are in use, and there is any work that could let it.
    moves_work: bool,
    work: MovableWork<'s>,
    /// The loop runs every `POLL` from `origin`. Rounds that would find nothing new are skipped.
    origin: Instant,
    next_round: Instant,
    /// What the next round carries out, if it still holds.
    proposal: Option<DisruptionProposal>,
    replacements: Vec<Replacement>,
    /// A replacement has come up, or has been lost.
    has_news: Option<Instant>,
}

enum DisruptionProposal {
    Empty(Vec<NodeRef>),
    InUse { nodes: Vec<NodeRef>, is_replaced: bool },
}

/// The old nodes are closed, and drain once the new one is ready.
struct Replacement {
    old: Vec<NodeRef>,
    /// None until the watch tells of its launch.
    new: Option<NodeRef>,
    deadline: Instant,
}

/// How many more nodes of each pool may be disrupted.
struct Budgets<'a, 's> {
    rule: &'a KarpenterRule,
    pools: &'a NodePools<'s>,
    spent: BTreeMap<usize, u32>,
}

impl<'a, 's> Budgets<'a, 's> {
    fn new(rule: &'a KarpenterRule, pools: &'a NodePools<'s>) -> Self {
        Self { rule, pools, spent: BTreeMap::new() }
    }

    fn allows(&self, place: usize) -> bool {
        let counts = self.pools.inventory.counts(place);
        counts.disrupted + self.spent.get(&place).unwrap_or(&0)
            < self.rule.budget.of(counts.initialized)
    }

    /// Says if there was any left.
    fn spend(&mut self, place: usize) -> bool {
        let is_allowed = self.allows(place);
        *self.spent.entry(place).or_default() += u32::from(is_allowed);
        is_allowed
    }
}

impl<'s> Disruption<'s> {
    pub(super) fn new(scenario: &Scenario, rule: &'s KarpenterRule) -> Self {
        let mut stages = scenario.workloads.iter().flat_map(|workload| &workload.stages);
        let has_evictable =
            stages.any(|stage| stage.evictable) || scenario.runners.iter().any(|it| it.evictable);
        Self {
            rule,
            moves_work: has_evictable && rule.consolidation == Consolidation::WhenUnderutilized,
            work: MovableWork::default(),
            origin: Instant::ZERO,
            next_round: Instant::NEVER,
            proposal: None,
            replacements: Vec::new(),
            has_news: None,
        }
    }

    pub(super) fn next_look(&self) -> Instant {
        let deadline = self.replacements.first().map(|replacement| replacement.deadline);
        deadline.into_iter().chain(self.has_news).fold(self.next_round, Instant::min)
    }

    pub(super) fn notice(&mut self, now: Instant, node: NodeRef, news: NodeNews) {
        self.look_after(now);
        self.work.forget(node.id);
        if news == NodeNews::Tenants {
            return;
        }
        if let Some(last) = self.replacements.last_mut().filter(|_| news == NodeNews::Launched) {
            last.new.get_or_insert(node);
        }
        if self.replacements.iter().any(|replacement| replacement.new == Some(node)) {
            self.has_news = Some(now);
        }
    }

    fn look_after(&mut self, time: Instant) {
        if self.proposal.is_none() && time < self.next_round {
            self.next_round =
                self.next_round.min(next_tick(self.origin, KarpenterRule::POLL, time));
        }
    }

    /// While work `is_short` of room, it would take whatever a removal freed, so nodes in use are
    /// left alone.
    pub(super) fn act(
        &mut self,
        pools: &mut NodePools<'s>,
        is_short: bool,
        view: &dyn View<'s>,
        context: &mut ControllerContext,
    ) -> Vec<Order> {
        let now = view.now();
        let mut orders = self.finish_replacements(pools, now, context);
        if !orders.is_empty() || now < self.next_round {
            return orders;
        }
        self.origin = now;
        self.next_round = Instant::NEVER;
        match self.proposal.take() {
            Some(proposal) => {
                orders = self.carry_out(proposal, pools, view, context);
                self.next_round = if orders.is_empty() { now + KarpenterRule::POLL } else { now };
            }
            None if self.rule.consolidation == Consolidation::Never => {}
            None => {
                self.proposal = self.find_empty(pools, now, context);
                if self.proposal.is_none() && self.moves_work && !is_short {
                    self.proposal = self.find_in_use(pools, view);
                }
                if self.proposal.is_some() {
                    self.next_round = now + VALIDATION_WAIT;
                }
            }
        }
        orders
    }

    /// Why empty nodes stay, while the budget would let them go.
    pub(super) fn usual_retention(&self) -> Retention {
        match self.rule.consolidation {
            Consolidation::Never => Retention::NoConsolidation,
            _ if self.rule.consolidate_after.is_zero() => Retention::Unaware,
            _ => Retention::Delay("consolidate_after"),
        }
    }

    /// When a node may first be consolidated.
    fn due(&self, member: &InventoryNode) -> Instant {
        member.nominated_until.max(member.quiet_since + self.rule.consolidate_after)
    }

    /// The nodes of a set that are due. It looks again when the next of the others is.
    fn due_among<'p>(
        &mut self,
        set: Set,
        pools: &'p NodePools<'s>,
        now: Instant,
    ) -> Vec<&'p InventoryNode> {
        let (due, later): (Vec<_>, Vec<_>) =
            pools.inventory.all(set).partition(|member| self.due(member) <= now);
        self.look_after(
            later.iter().map(|member| self.due(member)).min().unwrap_or(Instant::NEVER),
        );
        due
    }

    fn find_empty(
        &mut self,
        pools: &NodePools<'s>,
        now: Instant,
        context: &mut ControllerContext,
    ) -> Option<DisruptionProposal> {
        let mut budgets = Budgets::new(self.rule, pools);
        let mut nodes = Vec::new();
        for member in self.due_among(Set::Empty, pools, now) {
            let is_allowed = budgets.spend(member.place);
            nodes.extend(is_allowed.then_some(member.node.name));
            let retention =
                if is_allowed { self.usual_retention() } else { Retention::DisruptionBudget };
            context.pool_reasons(pools.spec.pools[member.place]).retain(retention);
        }
        (!nodes.is_empty()).then_some(DisruptionProposal::Empty(nodes))
    }

    fn find_in_use(
        &mut self,
        pools: &mut NodePools<'s>,
        view: &dyn View<'s>,
    ) -> Option<DisruptionProposal> {
        let now = view.now();
        let budgets = Budgets::new(self.rule, pools);
        let due = self
            .due_among(Set::InUse, pools, now)
            .into_iter()
            .filter(|member| budgets.allows(member.place));
        let due: Vec<NodeRef> = due.map(|member| member.node.name).collect();
        let mut candidates: Vec<_> =
            due.into_iter().filter_map(|node| self.work.candidate(node, pools, view)).collect();
        if candidates.is_empty() {
            return None;
        }
        self.look_after(now + SEARCH_AGAIN_AFTER);
        candidates.sort_by(|one, other| {
            other.saving_for_its_trouble().total_cmp(&one.saving_for_its_trouble())
        });
        let mut budgets = Budgets::new(self.rule, pools);
        let together: Vec<_> =
            candidates.iter().filter(|candidate| budgets.spend(candidate.place)).collect();
        let mut trial = Trial::new(self.rule, pools, &candidates, view);
        let several = trial
            .of_several(&together)
            .map(|(length, verdict)| (together[..length].to_vec(), verdict));
        let (chosen, verdict) = several
            .or_else(|| candidates.iter().find_map(|it| Some((vec![it], trial.of(&[it])?))))?;
        let nodes = chosen.iter().map(|candidate| candidate.node).collect();
        Some(DisruptionProposal::InUse {
            nodes,
            is_replaced: matches!(verdict, ConsolidationVerdict::Replace(_)),
        })
    }

    fn carry_out(
        &mut self,
        proposal: DisruptionProposal,
        pools: &mut NodePools<'s>,
        view: &dyn View<'s>,
        context: &ControllerContext,
    ) -> Vec<Order> {
        let now = view.now();
        let mut budgets = Budgets::new(self.rule, pools);
        let mut may_go = |member: &&InventoryNode| {
            !member.is_leaving()
                && !member.is_unusable()
                && self.due(member) <= now
                && budgets.spend(member.place)
        };
        let inventory = &pools.inventory;
        match proposal {
            DisruptionProposal::Empty(nodes) => {
                let empty = nodes
                    .iter()
                    .filter_map(|node| inventory.get(*node))
                    .filter(|it| it.node.tenants == 0);
                let remove = |member: &InventoryNode| {
                    let saw = || {
                        format!(
                            "a node to consolidate that had been empty for {}",
                            (now - member.changed).rough()
                        )
                    };
                    context.order(Command::Evict(member.id()), Span::ZERO, saw).consolidating()
                };
                empty.filter(may_go).map(remove).collect()
            }
            DisruptionProposal::InUse { nodes, is_replaced } => {
                if !nodes.iter().all(|node| inventory.get(*node).filter(&mut may_go).is_some()) {
                    return Vec::new();
                }
                self.move_work(nodes, is_replaced, pools, view, context).unwrap_or_default()
            }
        }
    }

    /// None if the test no longer gives what was proposed.
    fn move_work(
        &mut self,
        nodes: Vec<NodeRef>,
        is_replaced: bool,
        pools: &mut NodePools<'s>,
        view: &dyn View<'s>,
        context: &ControllerContext,
    ) -> Option<Vec<Order>> {
        let candidates: Vec<_> = nodes
            .iter()
            .map(|node| self.work.candidate(*node, pools, view))
            .collect::<Option<_>>()?;
        let verdict =
            Trial::new(self.rule, pools, &candidates, view).of(&Vec::from_iter(&candidates))?;
        let subject = || {
            let price: f64 = candidates.iter().map(|candidate| candidate.price).sum();
            format!("{} to consolidate, at {price:.4}/h", counted(nodes.len(), "node"))
        };
        match (verdict, is_replaced) {
            (ConsolidationVerdict::Delete, false) => {
                let saw = || format!("{}, whose work fitted on the others", subject());
                Some(
                    nodes
                        .iter()
                        .map(|node| context.order(Command::Evict(node.id), Span::ZERO, saw))
                        .map(Order::consolidating)
                        .collect(),
                )
            }
            (ConsolidationVerdict::Replace(request), true) => {
                let saw = || format!("{}, whose work fitted on a cheaper one", subject());
                let (launch, short) = pools.launch(&request, view, context, saw);
                pools.hide(request.place, &short);
                let close = |node: &NodeRef| {
                    context.order(
                        Command::Cordon { node: node.id, is_closed: true },
                        Span::ZERO,
                        saw,
                    )
                };
                let orders = nodes.iter().map(close).chain([launch?]).collect();
                self.replacements.push(Replacement {
                    old: nodes,
                    new: None,
                    deadline: view.now() + REPLACEMENT_TIMEOUT,
                });
                Some(orders)
            }
            _ => None,
        }
    }

    /// Drains the nodes whose replacement is ready, and opens those again whose replacement did not
    /// come.
    fn finish_replacements(
        &mut self,
        pools: &NodePools<'s>,
        now: Instant,
        context: &ControllerContext,
    ) -> Vec<Order> {
        self.has_news = None;
        let mut orders = Vec::new();
        self.replacements.retain(|Replacement { old, new, deadline }| {
            let new = new
                .and_then(|node| pools.inventory.get(node))
                .filter(|member| !member.is_leaving());
            let is_ready = new.is_some_and(|member| member.has_worked);
            if new.is_some() && !is_ready && now < *deadline {
                return true;
            }
            // One that was warned meanwhile has been drained.
            for member in old
                .iter()
                .filter_map(|node| pools.inventory.get(*node))
                .filter(|it| !it.node.is_warned)
            {
                let node = member.id();
                orders.push(match is_ready {
                    true => context
                        .order(Command::Evict(node), Span::ZERO, || {
                            format!(
                                "that the cheaper node was ready which consolidates {}",
                                counted(old.len(), "node")
                            )
                        })
                        .consolidating(),
                    false => context.order(
                        Command::Cordon { node, is_closed: false },
                        Span::ZERO,
                        || "that the node's replacement had not come up".to_owned(),
                    ),
                });
            }
            false
        });
        orders
    }
}
