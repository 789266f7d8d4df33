//! Kubernetes' cluster autoscaler: adds nodes for what is pending, and drains those that are little used.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::control::snapshots::Snapshots;
use crate::control::{Command, Controller, ControllerContext, Load, NodeView, Order, View, packing};
use crate::model::NodeRef;
use crate::scenario::Scenario;
use crate::scenario::spec::{Autoscaler, ClusterRule, Removal};
use crate::units::{Instant, Resources, Span, counted};

const LONGEST_BACKOFF: Span = Span::from_secs(30 * 60);
const BACKOFF_RESETS_AFTER: Span = Span::from_secs(3 * 3_600);
const UNREADY_FOR: Span = Span::from_secs(20 * 60);
const EMPTY_NODES_AT_ONCE: usize = 10;

/// A node, and which of the rule's pools it is in.
type Member = (usize, NodeView);

struct Snapshot<'s> {
    pending: Vec<Load<'s>>,
    members: Vec<Member>,
    /// The members that could go, each with its number of pods.
    unneeded: Vec<(Member, usize)>,
}

impl<'s> Snapshot<'s> {
    fn take(rule: &ClusterRule, view: &dyn View<'s>) -> Rc<Self> {
        let mut pending = view.waiting();
        packing::sort(&mut pending);
        let of_pool = |(group, pool): (usize, usize)| view.nodes(pool).into_iter().map(move |node| (group, node));
        let members: Vec<Member> = rule.pools.iter().map(|scaled| scaled.pool).enumerate().flat_map(of_pool).collect();
        let unneeded = find_unneeded(rule, &members, view);
        Rc::new(Self { pending, members, unneeded })
    }
}

/// Empty nodes, and those whose requests are under the threshold and whose pods all fit on nodes that stay.
fn find_unneeded(rule: &ClusterRule, members: &[Member], view: &dyn View<'_>) -> Vec<(Member, usize)> {
    let (empty, in_use): (Vec<Member>, Vec<Member>) =
        members.iter().filter(|(_, node)| node.takes_tasks).partition(|(_, node)| node.free == node.room);
    let mut unneeded: Vec<_> = empty.into_iter().map(|member| (member, 0)).collect();
    // The room that each node in use would have after the moves so far; one that is to go has none.
    let mut rooms: Vec<Resources> = in_use.iter().map(|(_, node)| node.free).collect();
    for (own, &member @ (_, node)) in in_use.iter().enumerate() {
        let takes_others = rooms[own] != node.free;
        if takes_others || utilization(&node) >= rule.utilization_threshold.0 {
            continue;
        }
        let Some(pods) = view.evictable(node.name.id) else { continue };
        let mut undo = vec![(own, std::mem::take(&mut rooms[own]))];
        let move_pod = |pod: &Load<'_>| {
            let fits = |(room, (group, _)): (&Resources, &Member)| {
                room.holds(pod.size) && pod.pools.contains(&rule.pools[*group].pool)
            };
            let Some(host) = rooms.iter().zip(&in_use).position(fits) else { return false };
            undo.push((host, rooms[host]));
            rooms[host] -= pod.size;
            true
        };
        if pods.iter().all(move_pod) {
            unneeded.push((member, pods.len()));
        } else {
            undo.into_iter().rev().for_each(|(index, room)| rooms[index] = room);
        }
    }
    unneeded
}

/// The larger of the requested shares of a node's slots and memory.
fn utilization(node: &NodeView) -> f64 {
    let memory = node.room.memory_limit().map_or(0.0, |all| 1.0 - node.free.memory.0 as f64 / all.0 as f64);
    memory.max((node.room.slots - node.free.slots).as_f64() / node.room.slots.as_f64())
}

/// An old snapshot can show a node that has since been removed.
fn still_stays(node: &NodeView, view: &dyn View<'_>) -> bool {
    view.node(node.name).is_some_and(|node| !node.is_draining)
}

/// After a failed scale-up a pool is left alone, for twice as long each time.
#[derive(Clone, Copy, Default)]
struct Backoff {
    until: Instant,
    length: Span,
}

pub(super) struct ClusterScaler<'s> {
    scenario: &'s Scenario,
    rule: &'s ClusterRule,
    snapshots: Snapshots<Rc<Snapshot<'s>>>,
    /// The newest snapshot and its version. Most looks find that nothing has changed.
    newest: (u64, Rc<Snapshot<'s>>),
    backoffs: Vec<Backoff>,
    last_added: Option<Instant>,
    unneeded_since: BTreeMap<NodeRef, Instant>,
}

impl<'s> ClusterScaler<'s> {
    pub(super) fn new(scenario: &'s Scenario, spec: &Autoscaler, rule: &'s ClusterRule, view: &dyn View<'s>) -> Self {
        let snapshot = Snapshot::take(rule, view);
        Self {
            scenario,
            rule,
            snapshots: Snapshots::new(spec.interval, spec.lag, snapshot.clone()),
            newest: (view.version(), snapshot),
            backoffs: vec![Backoff::default(); rule.pools.len()],
            last_added: None,
            unneeded_since: BTreeMap::new(),
        }
    }

    /// Gives up on nodes that did not come in time, or stay unusable.
    fn give_up(
        &mut self,
        snapshot: &Snapshot<'s>,
        seen_at: Instant,
        view: &dyn View<'s>,
        context: &ControllerContext,
    ) -> Vec<Order> {
        let mut orders = Vec::new();
        for (group, node) in snapshot.members.iter().filter(|(_, node)| !node.is_draining) {
            let (trouble, since, limit) = match (node.down_since, node.unusable_since) {
                (Some(since), _) => ("had not come up", since, self.rule.provision_timeout),
                (_, Some(since)) => ("was still unusable", since, UNREADY_FOR),
                _ => continue,
            };
            if seen_at - since < limit || !still_stays(node, view) {
                continue;
            }
            let saw = || format!("a node that {trouble} after {}", (seen_at - since).rough());
            orders.push(context.order(Command::Drain(node.name.id), self.snapshots.lag, saw));
            let (backoff, now) = (&mut self.backoffs[*group], view.now());
            if node.down_since.is_some() && now >= backoff.until {
                let is_fresh =
                    backoff.length.is_zero() || now - (backoff.until - backoff.length) >= BACKOFF_RESETS_AFTER;
                let length = self.rule.backoff.max(if is_fresh {
                    Span::ZERO
                } else {
                    (backoff.length * 2).min(LONGEST_BACKOFF)
                });
                *backoff = Backoff { until: now + length, length };
            }
        }
        orders
    }

    fn scale_up(&mut self, snapshot: &Snapshot<'s>, view: &dyn View<'s>, context: &ControllerContext) -> Vec<Order> {
        let mut pending = snapshot.pending.clone();
        for (group, scaled) in self.rule.pools.iter().enumerate().filter(|_| !snapshot.pending.is_empty()) {
            let has_come = |(its, node): &&Member| *its == group && node.down_since.is_none() && !node.is_draining;
            let coming =
                view.pool(scaled.pool).target.saturating_sub(snapshot.members.iter().filter(has_come).count() as u32);
            packing::pack(&mut pending, scaled.pool, self.scenario.pools[scaled.pool].room(), coming);
        }
        let mut orders = Vec::new();
        for (scaled, _) in self.rule.pools.iter().zip(&self.backoffs).filter(|(_, backoff)| view.now() >= backoff.until)
        {
            let (before, homeless) = (view.pool(scaled.pool).target, packing::count(&pending));
            let room = self.scenario.pools[scaled.pool].room();
            let added = packing::pack(&mut pending, scaled.pool, room, scaled.max.saturating_sub(before));
            let target = (before + added).max(scaled.min);
            if target > before {
                self.last_added = Some(view.now());
                let command = Command::Resize { pool: scaled.pool, target, removal: Removal::Drain };
                orders.push(
                    context
                        .order(command, self.snapshots.lag, || format!("{homeless} pending with no node on its way")),
                );
            }
        }
        orders
    }

    /// Empty nodes go several at a time, and nodes with pods one at a time.
    fn scale_down(&self, snapshot: &Snapshot<'s>, view: &dyn View<'s>, context: &ControllerContext) -> Vec<Order> {
        let now = view.now();
        if snapshot.unneeded.is_empty() || self.last_added.is_some_and(|added| now - added < self.rule.delay_after_add)
        {
            return Vec::new();
        }
        let is_draining = snapshot.members.iter().any(|(_, node)| node.is_draining);
        let mut above_min: Vec<u32> =
            self.rule.pools.iter().map(|it| view.pool(it.pool).target.saturating_sub(it.min)).collect();
        let mut orders = Vec::new();
        for &((group, node), pods) in &snapshot.unneeded {
            let unneeded_for = now - self.unneeded_since[&node.name];
            let has_turn =
                if pods == 0 { orders.len() < EMPTY_NODES_AT_ONCE } else { orders.is_empty() && !is_draining };
            if has_turn && unneeded_for >= self.rule.unneeded_for && above_min[group] > 0 && still_stays(&node, view) {
                above_min[group] -= 1;
                orders.push(context.order(Command::Drain(node.name.id), self.snapshots.lag, || match pods {
                    0 => format!("a node that had been empty for {}", unneeded_for.rough()),
                    _ => {
                        format!(
                            "a node little used for {}, with only {} on it",
                            unneeded_for.rough(),
                            counted(pods, "evictable pod")
                        )
                    }
                }));
            }
        }
        orders
    }
}

impl<'s> Controller<'s> for ClusterScaler<'s> {
    fn next_look(&self) -> Instant {
        self.snapshots.next()
    }

    /// A scan does one thing: it gives up on nodes, or adds some, or removes some.
    fn look(&mut self, view: &dyn View<'s>, context: &mut ControllerContext) -> Vec<Order> {
        let now = view.now();
        let take = || {
            if self.newest.0 != view.version() {
                self.newest = (view.version(), Snapshot::take(self.rule, view));
            }
            self.newest.1.clone()
        };
        let Some(snapshot) = self.snapshots.poll(now, take) else { return Vec::new() };
        let keys = snapshot.unneeded.iter().map(|((_, node), _)| node.name);
        self.unneeded_since = keys.map(|key| (key, *self.unneeded_since.get(&key).unwrap_or(&now))).collect();
        let mut orders = self.give_up(&snapshot, now - self.snapshots.lag, view, context);
        if orders.is_empty() {
            orders = self.scale_up(&snapshot, view, context);
        }
        if orders.is_empty() { self.scale_down(&snapshot, view, context) } else { orders }
    }
}
