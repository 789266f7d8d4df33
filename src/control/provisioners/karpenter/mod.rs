//! Karpenter, as of v1.14: launches nodes for batches of pending work, and drains them again.

mod batch;
mod consolidation;
mod disruption;
mod shortlist;

use std::collections::VecDeque;

use self::batch::PodBatch;
use self::disruption::Disruption;
use super::bins::{Bin, Bins};
use super::inventory::Set;
use super::next_tick;
use super::node_pools::{LaunchRequest, NodePools, describe_waiting};
use super::packer::{self, Claim, Rules};
use crate::control::{
    Command, Controller, ControllerContext, Notice, Order, Restraint, Subject, View,
};
use crate::model::{Load, NodeNews, NodeRef};
use crate::scenario::Scenario;
use crate::scenario::spec::KarpenterRule;
use crate::units::{Instant, Span};

/// A node that was picked for pending work is not consolidated for this long.
const NOMINATED_FOR: Span = Span::from_secs(20);
/// A node that has not registered this long after its launch is deleted.
/// One that breaks later is assumed to get as long.
const REGISTRATION_TIMEOUT: Span = Span::from_secs(15 * 60);

pub(crate) struct Karpenter<'s> {
    rule: &'s KarpenterRule,
    pools: NodePools<'s>,
    batch: PodBatch,
    last_pass: Instant,
    /// Whether the last pass found any work, and whether some of that got no room.
    had_work: bool,
    was_short: bool,
    /// When the work that is still pending asks again, with reason to hope for another answer.
    asks_again: Instant,
    /// Of the last pass, still to be launched.
    claims: VecDeque<Claim>,
    disruption: Disruption<'s>,
    /// Nodes that the provider takes, each with the place of its pool and its offering.
    interrupted: Vec<(NodeRef, usize, usize)>,
    /// Nodes by their launch, if they expire; and those that have just come up.
    launches: VecDeque<(Instant, NodeRef)>,
    booted: Vec<(Instant, NodeRef)>,
    gives_up_at: Instant,
    /// When there is something to do at once.
    urgent: Instant,
}

impl<'s> Karpenter<'s> {
    pub(crate) fn new(scenario: &'s Scenario, rule: &'s KarpenterRule) -> Self {
        Self {
            rule,
            pools: NodePools::new(scenario, &rule.provisioner),
            batch: PodBatch::default(),
            last_pass: Instant::ZERO,
            had_work: false,
            was_short: false,
            asks_again: Instant::NEVER,
            claims: VecDeque::new(),
            disruption: Disruption::new(scenario, rule),
            interrupted: Vec::new(),
            launches: VecDeque::new(),
            booted: Vec::new(),
            gives_up_at: Instant::NEVER,
            urgent: Instant::ZERO,
        }
    }

    /// Gives the orders of the first step that has any. With none, all that was due is done.
    fn act(&mut self, view: &dyn View<'s>, context: &mut ControllerContext) -> Vec<Order> {
        let mut orders = self.drain_by_force(view.now(), context);
        if !orders.is_empty() {
            self.batch.join(view.now());
            return orders;
        }
        if self.claims.is_empty() && view.now() >= self.next_pass() {
            self.pass(view, context);
        }
        orders.extend(self.launch_next(view, context));
        if !orders.is_empty() {
            return orders;
        }
        self.was_short = self.was_short && view.is_any_waiting(&self.rule.provisioner.pools);
        self.disruption.act(&mut self.pools, self.was_short, view, context)
    }

    /// Interruptions, expiry and nodes that do not work.
    /// These ignore the budget, and wait for no replacement.
    fn drain_by_force(&mut self, now: Instant, context: &ControllerContext) -> Vec<Order> {
        let mut orders: Vec<Order> = Vec::new();
        let mut drained = Vec::new();
        let mut drain = |node: NodeRef, saw: &dyn Fn() -> String| {
            if !drained.contains(&node) {
                drained.push(node);
                orders.push(context.order(Command::Evict(node.id), Span::ZERO, saw));
            }
        };
        for (node, place, offering) in std::mem::take(&mut self.interrupted) {
            self.pools.hide(place, &[offering]);
            if self.pools.inventory.get(node).is_some() {
                drain(node, &|| "a notice that the provider would take the node".to_owned());
            }
        }
        let inventory = &self.pools.inventory;
        while let Some(after) = self.rule.expire_after
            && let Some((_, node)) =
                self.launches.pop_front_if(|(launched, _)| *launched + after <= now)
        {
            if inventory.get(node).is_some_and(|member| !member.is_leaving()) {
                drain(node, &|| format!("a node that had expired, {after} after its launch"));
            }
        }
        self.gives_up_at = Instant::NEVER;
        for member in inventory.all(Set::Unusable) {
            let since =
                member.node.unusable_since.filter(|_| member.has_worked).unwrap_or(member.launched);
            if since + REGISTRATION_TIMEOUT <= now {
                drain(member.node.name, &|| {
                    format!("a node that had not been ready for {}", (now - since).rough())
                });
            } else {
                self.gives_up_at = self.gives_up_at.min(since + REGISTRATION_TIMEOUT);
            }
        }
        orders
    }

    fn next_pass(&self) -> Instant {
        self.batch.closes().unwrap_or(self.asks_again)
    }

    /// Plans nodes for all pending work, and for that of nodes that are being deleted.
    fn pass(&mut self, view: &dyn View<'s>, context: &mut ControllerContext) {
        let now = view.now();
        self.batch = PodBatch::default();
        self.last_pass = now;
        self.asks_again = Instant::NEVER;
        if self.pools.inventory.all(Set::Empty).len() == 0 && self.pools.is_full() {
            self.had_work = true;
            self.was_short = true;
            return self.pools.restrain(
                &self.rule.provisioner.pools,
                Restraint::Cap("max_slots"),
                context,
            );
        }
        let displaced = displaced(&self.pools, view);
        // It cannot tell a node that will never register from one that is slow to.
        let unregistered =
            self.pools.inventory.all(Set::Unusable).filter(|member| !member.has_worked);
        let unregistered =
            unregistered.map(|member| Bin::new(self.pools.spec.pools[member.place], &member.node));
        let mut bins: Bins = self
            .pools
            .bins(Set::WithRoom)
            .chain(self.pools.bins(Set::Booting))
            .chain(unregistered)
            .collect();
        let plan =
            packer::plan_waiting(&displaced, &mut bins, &mut self.pools, Rules::KARPENTER, view);
        bins.used().for_each(|bin| self.pools.inventory.nominate(bin.node, now + NOMINATED_FOR));
        self.pools.account_for(&plan.short, context);
        self.was_short = !plan.short.is_empty();
        self.had_work = self.was_short || !plan.claims.is_empty() || bins.used().next().is_some();
        if plan.is_tentative {
            self.batch.join(now);
        } else if plan.lacks_a_set() || bins.used().any(|bin| bin.is_up) {
            self.asks_again = now + KarpenterRule::POLL;
        } else if self.was_short {
            self.ask_again_after(self.pools.next_return());
        }
        self.claims = plan.claims.into();
    }

    fn ask_again_after(&mut self, time: Instant) {
        if time < self.asks_again {
            let first = self.last_pass + KarpenterRule::POLL;
            self.asks_again = self.asks_again.min(next_tick(first, KarpenterRule::POLL, time));
        }
    }

    /// A claim that gets no node is dropped, and its work joins the next batch.
    fn launch_next(
        &mut self,
        view: &dyn View<'s>,
        context: &mut ControllerContext,
    ) -> Option<Order> {
        while let Some(claim) = self.claims.pop_front() {
            let offerings = shortlist::for_claim(self.pools.menu(claim.place), &claim);
            let request = LaunchRequest { place: claim.place, offerings, tenant: None };
            let (order, short) = self
                .pools
                .launch(&request, view, context, || describe_waiting(claim.tenants, claim.request));
            self.pools.hide_refused(claim.place, &short, view);
            if order.is_some() {
                return order;
            }
            self.batch.join(view.now());
            if !short.is_empty() {
                return Some(self.pools.refusal(claim.place, &short, self.next_pass(), context));
            }
        }
        None
    }
}

/// The work on nodes that are being deleted.
fn displaced<'s>(pools: &NodePools<'s>, view: &dyn View<'s>) -> Vec<Load<'s>> {
    pools
        .inventory
        .all(Set::Leaving)
        .flat_map(|member| view.tenants(member.id()))
        .map(|(load, _)| load)
        .collect()
}

impl<'s> Controller<'s> for Karpenter<'s> {
    fn next_look(&self) -> Instant {
        let expires = self
            .launches
            .front()
            .zip(self.rule.expire_after)
            .map(|((launched, _), after)| *launched + after);
        let times = [self.urgent, self.next_pass(), self.gives_up_at, self.disruption.next_look()];
        times.into_iter().fold(expires.unwrap_or(Instant::NEVER), Instant::min)
    }

    fn look(&mut self, view: &dyn View<'s>, context: &mut ControllerContext) -> Vec<Order> {
        self.pools.catch_up(view);
        if view.now() == Instant::ZERO {
            self.pools.retain_all(self.disruption.usual_retention(), context);
        }
        // Pending work has asked for these nodes until they came up.
        for (at, node) in self.booted.drain(..) {
            if self
                .pools
                .inventory
                .get(node)
                .is_some_and(|member| member.nominated_until < at + NOMINATED_FOR)
            {
                self.pools.inventory.nominate(node.id, at + NOMINATED_FOR);
            }
        }
        let orders = self.act(view, context);
        self.urgent = if orders.is_empty() { Instant::NEVER } else { view.now() };
        orders
    }

    fn subjects(&self) -> Vec<Subject> {
        self.pools.subjects()
    }

    fn notice(&mut self, now: Instant, notice: Notice) {
        if let Notice::Waits(_) = notice {
            return self.batch.join(now);
        }
        let Some((place, node, news)) = self.pools.notice(now, notice) else { return };
        self.disruption.notice(now, node, news);
        match news {
            NodeNews::Tenants => return,
            NodeNews::Launched => self.launches.extend(self.rule.expire_after.map(|_| (now, node))),
            NodeNews::Booted => self.booted.push((now, node)),
            NodeNews::Interrupted { offering } => {
                self.interrupted.push((node, place, offering));
                self.urgent = now;
            }
            NodeNews::Changed => {}
        }
        if self.had_work {
            self.ask_again_after(now);
        }
    }
}
