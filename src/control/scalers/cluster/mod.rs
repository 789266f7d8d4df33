//! Kubernetes' cluster autoscaler:
//! adds nodes for what is pending, and drains those that are little used.

mod backoff;
mod expander;
mod pending;
mod snapshot;

use std::collections::BTreeMap;
use std::rc::Rc;

use self::backoff::Backoff;
use self::pending::Pending;
use self::snapshot::{ClusterSnapshot, GroupNode, Survey};
use super::allowance::Allowance;
use crate::control::snapshots::{Latest, Snapshots};
use crate::control::{
    Command, Controller, ControllerContext, NodeView, Order, Restraint, Retention, View,
};
use crate::model::NodeRef;
use crate::scenario::Scenario;
use crate::scenario::spec::{Autoscaler, ClusterRule, Removal};
use crate::units::{Instant, Span, counted};

const UNREADY_FOR: Span = Span::from_secs(20 * 60);
const EMPTY_NODES_AT_ONCE: usize = 10;

/// Why a node may be given up on.
struct Trouble {
    words: &'static str,
    since: Instant,
    limit: Span,
    /// None if the pool is not backed off for it.
    backoff: Option<Restraint>,
}

pub(super) struct ClusterScaler<'s> {
    scenario: &'s Scenario,
    rule: &'s ClusterRule,
    survey: Survey<'s>,
    snapshots: Snapshots<Rc<ClusterSnapshot<'s>>>,
    latest: Latest<ClusterSnapshot<'s>>,
    /// For each of the rule's pools.
    backoffs: Vec<Backoff>,
    /// No node is removed before this.
    holds_until: Instant,
    unneeded_since: BTreeMap<NodeRef, Instant>,
    /// The versions of the snapshot and of the world at the last scan that did nothing, and when a
    /// timer next runs out.
    quiet: ([u64; 2], Instant),
}

impl<'s> ClusterScaler<'s> {
    pub(super) fn new(
        scenario: &'s Scenario,
        spec: &Autoscaler,
        rule: &'s ClusterRule,
        view: &dyn View<'s>,
    ) -> Self {
        let survey = Survey::new(scenario, rule, spec.lag);
        let mut latest = Latest::default();
        let before_start = latest.get(view, || survey.take(view));
        Self {
            scenario,
            rule,
            survey,
            snapshots: Snapshots::new(spec.interval, spec.lag, before_start),
            latest,
            backoffs: vec![Backoff::default(); rule.bounds.pools.len()],
            holds_until: Instant::ZERO,
            unneeded_since: BTreeMap::new(),
            quiet: ([0; 2], Instant::ZERO),
        }
    }

    fn trouble(
        &self,
        snapshot: &ClusterSnapshot<'s>,
        GroupNode { group, node }: &GroupNode,
    ) -> Option<Trouble> {
        if node.is_draining {
            return None;
        }
        let Some(since) = node.down_since else {
            let since = node.unusable_since?;
            return Some(Trouble {
                words: "was still unusable",
                since,
                limit: UNREADY_FOR,
                backoff: None,
            });
        };
        let timeout = self.rule.provision_timeout;
        let is_refused = node.is_waiting && snapshot.groups[*group].is_short;
        let (words, limit) = match self.rule.shortage_seen_after {
            Some(seen_after) if is_refused => {
                ("the cloud had no capacity for", seen_after.min(timeout))
            }
            _ => ("had not come up", timeout),
        };
        let backoff = if node.is_waiting {
            Restraint::BackoffAfterShortage
        } else {
            Restraint::BackoffAfterBoot
        };
        Some(Trouble { words, since, limit, backoff: Some(backoff) })
    }

    /// Gives up on nodes that were refused, did not come in time, or stay unusable.
    fn give_up(
        &mut self,
        snapshot: &ClusterSnapshot<'s>,
        view: &dyn View<'s>,
        context: &ControllerContext,
    ) -> Vec<Order> {
        let lag = self.snapshots.lag;
        let mut orders = Vec::new();
        for member in &snapshot.irregular {
            let Some(trouble) = self.trouble(snapshot, member) else { continue };
            let lasted = view.now() - lag - trouble.since;
            if lasted < trouble.limit || !still_stays(&member.node, view) {
                continue;
            }
            let saw = || format!("a node that {} after {}", trouble.words, lasted.rough());
            orders.push(context.order(Command::Drain(member.node.name.id), lag, saw));
            if let Some(reason) = trouble.backoff {
                self.backoffs[member.group].begin(view.now(), self.rule.backoff, reason);
            }
        }
        orders
    }

    fn scale_up(
        &mut self,
        snapshot: &ClusterSnapshot<'s>,
        view: &dyn View<'s>,
        context: &ControllerContext,
    ) -> Vec<Order> {
        let Self { scenario, rule, .. } = *self;
        let pools = &rule.bounds.pools;
        if snapshot.pending.loads.is_empty() && pools.iter().all(|scaled| scaled.min == 0) {
            return Vec::new();
        }
        let mut pending = Pending::new(scenario, pools, snapshot, self.survey.may_span(), view);
        let mut allowance = Allowance::new(scenario, &rule.bounds, view);
        let is_open = |group: &usize| self.backoffs[*group].reason(view.now()).is_none();
        let mut open: Vec<usize> = (0..pools.len()).filter(is_open).rev().collect();
        let mut orders = Vec::new();
        loop {
            let may_add = |group: usize| {
                allowance.most(&pools[group]).0.saturating_sub(view.pool(pools[group].pool).target)
            };
            let Some(group) =
                expander::take_next(rule.expander, &mut open, &pending, may_add, view.now())
            else {
                break;
            };
            let scaled = &pools[group];
            let before = view.pool(scaled.pool).target;
            let homeless = pending.tasks();
            let target = (before + pending.add_nodes(group, may_add(group))).max(scaled.min);
            if target > before {
                allowance.claim(scaled, target);
                self.holds_until = view.now() + rule.delay_after_add;
                let command =
                    Command::Resize { pool: scaled.pool, target, removal: Removal::Drain };
                let saw = || {
                    format!(
                        "{homeless} pending with no node on its way{}",
                        expander::grounds(rule.expander)
                    )
                };
                orders.push(context.order(command, self.snapshots.lag, saw));
            }
        }
        orders
    }

    /// Empty nodes go several at a time, and nodes with pods one at a time.
    fn scale_down(
        &self,
        snapshot: &ClusterSnapshot<'s>,
        view: &dyn View<'s>,
        context: &ControllerContext,
    ) -> Vec<Order> {
        let now = view.now();
        if snapshot.unneeded.is_empty() || now < self.holds_until {
            return Vec::new();
        }
        let is_draining = snapshot.irregular.iter().any(|member| member.node.is_draining);
        let pools = self.rule.bounds.pools.iter();
        let mut above_min: Vec<u32> =
            pools.map(|it| view.pool(it.pool).target.saturating_sub(it.min)).collect();
        let mut orders = Vec::new();
        for &(GroupNode { group, node }, pods) in &snapshot.unneeded {
            let unneeded_for = now - self.unneeded_since[&node.name];
            let has_turn = if pods == 0 {
                orders.len() < EMPTY_NODES_AT_ONCE
            } else {
                orders.is_empty() && !is_draining
            };
            if has_turn
                && unneeded_for >= self.rule.unneeded_for
                && above_min[group] > 0
                && still_stays(&node, view)
            {
                above_min[group] -= 1;
                let saw = || unneeded_in_words(unneeded_for.rough(), pods);
                orders.push(context.order(Command::Drain(node.name.id), self.snapshots.lag, saw));
            }
        }
        orders
    }

    /// The first moment at which a scan could act though nothing has changed.
    fn next_timer(&self, snapshot: &ClusterSnapshot<'s>, now: Instant) -> Instant {
        let troubles =
            snapshot.irregular.iter().filter_map(|member| self.trouble(snapshot, member));
        let overdue = troubles.map(|trouble| trouble.since + trouble.limit + self.snapshots.lag);
        let ripe = self.unneeded_since.values().map(|since| *since + self.rule.unneeded_for);
        let timers = overdue
            .chain(ripe)
            .chain(self.backoffs.iter().map(Backoff::until))
            .chain([self.holds_until]);
        timers.filter(|at| *at > now).min().unwrap_or(Instant::NEVER)
    }

    fn give_reasons(&self, view: &dyn View<'s>, context: &mut ControllerContext) {
        let now = view.now();
        let allowance = Allowance::new(self.scenario, &self.rule.bounds, view);
        let is_ripe = |since: &Instant| now - *since >= self.rule.unneeded_for;
        let is_held = now < self.holds_until && self.unneeded_since.values().any(is_ripe);
        let delay = Retention::Delay(if is_held { "delay_after_add" } else { "unneeded_for" });
        for (scaled, backoff) in self.rule.bounds.pools.iter().zip(&self.backoffs) {
            let target = view.pool(scaled.pool).target;
            let (most, cap) = allowance.most(scaled);
            let reasons = context.pool_reasons(scaled.pool);
            reasons.restrain(backoff.reason(now).unwrap_or(if target >= most {
                cap
            } else {
                Restraint::Unaware
            }));
            reasons.retain(if target <= scaled.min { Retention::Floor("min") } else { delay });
        }
    }
}

impl<'s> Controller<'s> for ClusterScaler<'s> {
    fn next_look(&self) -> Instant {
        self.snapshots.next()
    }

    /// A scan does one thing: it gives up on nodes, or adds some, or removes some.
    fn look(&mut self, view: &dyn View<'s>, context: &mut ControllerContext) -> Vec<Order> {
        let now = view.now();
        let take = || self.latest.get(view, || self.survey.take(view));
        let Some(snapshot) = self.snapshots.poll(now, take) else { return Vec::new() };
        let versions = [snapshot.version, view.version()];
        if versions == self.quiet.0 && now < self.quiet.1 {
            return Vec::new();
        }
        let unneeded = snapshot.unneeded.iter().map(|(member, _)| member.node.name);
        self.unneeded_since =
            unneeded.map(|node| (node, *self.unneeded_since.get(&node).unwrap_or(&now))).collect();
        let mut orders = self.give_up(&snapshot, view, context);
        if orders.is_empty() {
            orders = self.scale_up(&snapshot, view, context);
        }
        if orders.is_empty() {
            orders = self.scale_down(&snapshot, view, context);
        }
        if orders.is_empty() {
            self.quiet = (versions, self.next_timer(&snapshot, now));
        }
        self.give_reasons(view, context);
        orders
    }
}

/// An old snapshot can show a node that has since been removed.
fn still_stays(node: &NodeView, view: &dyn View<'_>) -> bool {
    view.node(node.name).is_some_and(|node| !node.is_draining)
}

fn unneeded_in_words(time: Span, pods: usize) -> String {
    match pods {
        0 => format!("a node that had been empty for {time}"),
        _ => format!(
            "a node little used for {time}, with only {} on it",
            counted(pods, "evictable pod")
        ),
    }
}
