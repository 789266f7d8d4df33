//! A node for each task, as Google Batch and the CI runners that start a VM for each job have.

use std::collections::{BTreeMap, VecDeque};

use super::inventory::InventoryNode;
use super::node_pools::NodePools;
use crate::control::{
    Command, Controller, ControllerContext, Notice, Order, Restraint, Retention, Subject, View,
};
use crate::model::{Load, NodeNews, NodeRef, Tenant};
use crate::scenario::Scenario;
use crate::scenario::spec::PerTaskRule;
use crate::units::{Instant, Resources, Span};

/// A task or a pod that is owed nodes.
#[derive(Clone, Copy)]
struct NodeTicket {
    tenant: Tenant,
    /// When it began to wait. A later wait has a ticket of its own.
    heard: Instant,
    /// How many nodes; none for as many as it spans.
    nodes: Option<u32>,
    /// The place of the pool that has its other nodes.
    place: Option<usize>,
}

enum LaunchOutcome {
    Launched(Order),
    /// The limit has no room for it.
    Full,
    /// The first of its pools that had room, and the offerings there that had no capacity.
    Refused(usize, Vec<usize>),
    /// It waits no longer, or not for these pools.
    Void,
}

/// Some pools, and what holds them back.
type LaunchHoldup<'s> = (&'s [usize], Restraint);

pub(crate) struct PerTask<'s> {
    rule: &'s PerTaskRule,
    pools: NodePools<'s>,
    /// Oldest first.
    queue: VecDeque<NodeTicket>,
    /// Its head waits for a node to go.
    is_full: bool,
    /// Those that found no capacity, by the first offering that refused them.
    /// Only the oldest of each tries again.
    refused: BTreeMap<(usize, usize), VecDeque<NodeTicket>>,
    retry_at: Instant,
    /// Whose turn it is to try again.
    retrying: Vec<(usize, usize)>,
    /// The ticket of the launch under way, and of each node that has yet to take work.
    launching: Option<NodeTicket>,
    promised: BTreeMap<NodeRef, NodeTicket>,
    /// Those of these nodes that have changed since the last look.
    changed: Vec<NodeRef>,
    /// Nodes that were found idle, each with when it is due to go.
    idle: VecDeque<(Instant, NodeRef)>,
    /// Those that get no other node.
    stranded: Vec<NodeTicket>,
    /// What it last said holds back which pools, unless a refusal has said more since.
    last_said: Option<[Option<LaunchHoldup<'s>>; 3]>,
    urgent: Instant,
}

impl<'s> PerTask<'s> {
    pub(crate) fn new(scenario: &'s Scenario, rule: &'s PerTaskRule) -> Self {
        Self {
            rule,
            pools: NodePools::new(scenario, &rule.provisioner),
            queue: VecDeque::new(),
            is_full: false,
            refused: BTreeMap::new(),
            retry_at: Instant::NEVER,
            retrying: Vec::new(),
            launching: None,
            promised: BTreeMap::new(),
            changed: Vec::new(),
            idle: VecDeque::new(),
            stranded: Vec::new(),
            last_said: None,
            urgent: Instant::ZERO,
        }
    }

    fn load_of(ticket: NodeTicket, view: &dyn View<'s>) -> Option<Load<'s>> {
        view.request_of(ticket.tenant)
            .filter(|(_, since)| *since <= ticket.heard)
            .map(|(load, _)| load)
    }

    /// Since when a node has had nothing to do.
    fn idle_since(member: &InventoryNode) -> Option<Instant> {
        let is_idle =
            member.node.tenants == 0 && member.node.down_since.is_none() && !member.is_leaving();
        is_idle.then_some(member.changed)
    }

    /// Starts the clocks of idle nodes, and orders again for those whose node has gone, or has gone
    /// to another.
    fn follow_changes(&mut self, view: &dyn View<'s>) {
        for node in std::mem::take(&mut self.changed) {
            let member = self.pools.inventory.get(node);
            self.idle.extend(
                member.and_then(Self::idle_since).map(|since| (since + self.rule.idle_for, node)),
            );
            let is_still_promised =
                member.is_some_and(|member| member.node.tenants == 0 && !member.is_leaving());
            if !is_still_promised
                && let Some(ticket) = self.promised.remove(&node)
                && Self::load_of(ticket, view).is_some()
            {
                match self.rule.reorder {
                    true => self.queue.push_front(NodeTicket { nodes: Some(1), ..ticket }),
                    false => self.stranded.push(ticket),
                }
            }
        }
    }

    fn remove_idle(&mut self, view: &dyn View<'s>, context: &ControllerContext) -> Option<Order> {
        let now = view.now();
        while let Some((_, node)) = self.idle.pop_front_if(|(due, _)| *due <= now) {
            let Some(member) = self.pools.inventory.get(node) else { continue };
            let Some(since) =
                Self::idle_since(member).filter(|since| *since + self.rule.idle_for <= now)
            else {
                continue;
            };
            // One of a set stays while its task waits for the rest.
            let waiting = self.promised.get(&node).and_then(|ticket| Self::load_of(*ticket, view));
            if member.node.takes_tasks && waiting.is_some() {
                self.idle.push_back((now + self.rule.idle_for.max(PerTaskRule::RETRY), node));
                continue;
            }
            let state = if member.is_unusable() { "unusable" } else { "idle" };
            let saw = || format!("a node that had been {state} for {}", (now - since).rough());
            return Some(context.order(Command::Evict(node.id), Span::ZERO, saw));
        }
        None
    }

    /// Those that were refused are older than any in the queue, and go first.
    fn launch_next(
        &mut self,
        view: &dyn View<'s>,
        context: &mut ControllerContext,
    ) -> Option<Order> {
        let now = view.now();
        if now >= self.retry_at {
            self.retrying = self.refused.keys().rev().copied().collect();
            self.retry_at =
                if self.refused.is_empty() { Instant::NEVER } else { now + PerTaskRule::RETRY };
        }
        while let Some(&key) = self.retrying.last() {
            let Some(ticket) = self.refused.get_mut(&key).and_then(VecDeque::pop_front) else {
                self.refused.remove(&key);
                self.retrying.pop();
                continue;
            };
            match self.launch(ticket, view, context) {
                LaunchOutcome::Launched(order) => return Some(order),
                LaunchOutcome::Void => {}
                LaunchOutcome::Full | LaunchOutcome::Refused(..) => {
                    self.refused.entry(key).or_default().push_front(ticket);
                    self.retrying.pop();
                }
            }
        }
        self.is_full = false;
        while let Some(ticket) =
            self.queue.pop_front_if(|ticket| ticket.heard + self.rule.delay <= now)
        {
            match self.launch(ticket, view, context) {
                LaunchOutcome::Launched(order) => return Some(order),
                LaunchOutcome::Void => {}
                LaunchOutcome::Full => {
                    self.queue.push_front(ticket);
                    self.is_full = true;
                    break;
                }
                LaunchOutcome::Refused(place, short) => {
                    self.refused.entry((place, short[0])).or_default().push_back(ticket);
                    self.retry_at = self.retry_at.min(now + PerTaskRule::RETRY);
                    self.last_said = None;
                    return Some(self.pools.refusal(place, &short, self.retry_at, context));
                }
            }
        }
        None
    }

    /// Says what holds back the oldest of each kind of ticket that is left.
    /// The last word on a pool stands.
    fn account_for_waiting(&mut self, view: &dyn View<'s>, context: &mut ControllerContext) {
        while self.stranded.pop_if(|ticket| Self::load_of(*ticket, view).is_none()).is_some() {}
        let is_at_max = self.rule.max.is_some_and(|max| self.pools.inventory.len() >= max as usize);
        let cap = if is_at_max || self.rule.provisioner.max_slots.of(0).is_none() {
            "max"
        } else {
            "max_slots"
        };
        let holdups = [
            (self.stranded.last().copied(), Restraint::Stranded),
            (self.refused.values().find_map(VecDeque::front).copied(), Restraint::NoCapacity),
            (self.queue.front().filter(|_| self.is_full).copied(), Restraint::Cap(cap)),
        ];
        let holdups = holdups
            .map(|(ticket, restraint)| Some((Self::load_of(ticket?, view)?.pools, restraint)));
        if self.last_said.replace(holdups) != Some(holdups) {
            self.pools.lift_restraints(context);
            for (pools, restraint) in holdups.into_iter().flatten() {
                self.pools.restrain(pools, restraint, context);
            }
        }
    }

    fn launch(
        &mut self,
        ticket: NodeTicket,
        view: &dyn View<'s>,
        context: &ControllerContext,
    ) -> LaunchOutcome {
        let Some(load) = Self::load_of(ticket, view) else { return LaunchOutcome::Void };
        let load = if load.pieces > 1 { self.on_fewest_nodes(load) } else { load };
        let nodes = ticket.nodes.unwrap_or(load.nodes);
        let most_nodes = self.rule.max.map_or(usize::MAX, |max| max as usize);
        if load.nodes as usize > most_nodes {
            return LaunchOutcome::Void;
        } else if self.pools.inventory.len() + nodes as usize > most_nodes {
            return LaunchOutcome::Full;
        }
        let mut outcome = LaunchOutcome::Void;
        let places = self.pools.places_among(load.pools);
        for &place in places.iter().filter(|place| ticket.place.is_none_or(|own| own == **place)) {
            if matches!(outcome, LaunchOutcome::Full) && self.pools.is_at_limit(place) {
                continue;
            }
            match self.launch_in(place, ticket, load, nodes, view, context) {
                LaunchOutcome::Launched(order) => {
                    let ticket = NodeTicket { place: (load.nodes > 1).then_some(place), ..ticket };
                    self.launching = Some(ticket);
                    if nodes > 1 {
                        self.queue.push_front(NodeTicket { nodes: Some(nodes - 1), ..ticket });
                    }
                    return LaunchOutcome::Launched(order);
                }
                LaunchOutcome::Void => {}
                other if !matches!(outcome, LaunchOutcome::Refused(..)) => outcome = other,
                _ => {}
            }
        }
        outcome
    }

    /// A task whose pieces may share nodes, spread evenly over the fewest that its first pool could
    /// hold it on.
    fn on_fewest_nodes(&mut self, load: Load<'s>) -> Load<'s> {
        let slots = u64::from(load.size.slots.thousandths()) * u64::from(load.pieces);
        let limit = &self.rule.provisioner.max_slots;
        let places = self.pools.places_among(load.pools);
        let places =
            places.iter().copied().filter(|it| limit.of(*it).is_none_or(|most| most >= slots));
        let mut most = places.filter_map(|it| {
            self.pools.menu(it).shapes().map(|it| it.room.times_it_holds(load.size)).max()
        });
        let nodes = load.pieces.div_ceil(most.find(|pieces| *pieces > 0).unwrap_or(1));
        Load {
            size: load.size.times(load.pieces.div_ceil(nodes)),
            nodes,
            pieces: 1,
            count: 1,
            ..load
        }
    }

    fn launch_in(
        &mut self,
        place: usize,
        ticket: NodeTicket,
        load: Load<'s>,
        nodes: u32,
        view: &dyn View<'s>,
        context: &ControllerContext,
    ) -> LaunchOutcome {
        let most_slots = self.pools.slots_left(place) / u64::from(nodes);
        let for_what = || describe(load.size, (view.now() - ticket.heard).rough());
        let (order, refused) = self.pools.launch_any(
            place,
            (load.size, most_slots),
            Some(ticket.tenant),
            view,
            context,
            for_what,
        );
        if let Some(order) = order {
            return LaunchOutcome::Launched(order);
        }
        let limit = self.pools.spec.max_slots.of(place).unwrap_or(u64::MAX) / u64::from(load.nodes);
        match refused.is_empty() {
            false => LaunchOutcome::Refused(place, refused),
            true if self.pools.menu(place).shapes().any(|shape| shape.suits(load.size, limit)) => {
                LaunchOutcome::Full
            }
            true => LaunchOutcome::Void,
        }
    }
}

fn describe(size: Resources, waited: Span) -> String {
    match waited.is_zero() {
        true => format!("a request for {size}"),
        false => format!("a request for {size} that had waited for {waited}"),
    }
}

impl<'s> Controller<'s> for PerTask<'s> {
    fn next_look(&self) -> Instant {
        let due = self
            .queue
            .front()
            .filter(|_| !self.is_full)
            .map(|ticket| ticket.heard + self.rule.delay);
        let idle = self.idle.front().map(|(due, _)| *due);
        due.into_iter().chain(idle).fold(self.urgent.min(self.retry_at), Instant::min)
    }

    fn look(&mut self, view: &dyn View<'s>, context: &mut ControllerContext) -> Vec<Order> {
        self.pools.catch_up(view);
        if view.now() == Instant::ZERO {
            self.pools.retain_all(Retention::Delay("idle_for"), context);
        }
        self.follow_changes(view);
        let order = self.remove_idle(view, context).or_else(|| self.launch_next(view, context));
        self.urgent = if order.is_some() { view.now() } else { Instant::NEVER };
        if order.is_none() {
            self.account_for_waiting(view, context);
        }
        order.into_iter().collect()
    }

    fn subjects(&self) -> Vec<Subject> {
        self.pools.subjects()
    }

    fn notice(&mut self, now: Instant, notice: Notice) {
        if let Notice::Waits(tenant) = notice {
            return self.queue.push_back(NodeTicket {
                tenant,
                heard: now,
                nodes: None,
                place: None,
            });
        }
        let Some((_, node, news)) = self.pools.notice(now, notice) else { return };
        if news == NodeNews::Launched {
            self.promised.extend(self.launching.take().map(|ticket| (node, ticket)));
        }
        if self.changed.last() != Some(&node) {
            self.changed.push(node);
        }
        self.urgent = now;
    }
}
