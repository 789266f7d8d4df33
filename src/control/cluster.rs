//! Kubernetes' cluster autoscaler: adds nodes for what is pending, and drains those that are little used.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::lookout::Lookout;
use super::{Command, Controller, Load, NodeView, Office, Order, View, packing};
use crate::model::NodeId;
use crate::scenario::Scenario;
use crate::scenario::spec::{Autoscaler, ClusterRule, Removal};
use crate::units::{Bytes, Instant, Span, counted};

const LONGEST_BACKOFF: Span = Span::from_secs(30 * 60);
const BACKOFF_RESETS_AFTER: Span = Span::from_secs(3 * 3_600);
const UNREADY_FOR: Span = Span::from_secs(20 * 60);
const EMPTY_NODES_AT_ONCE: usize = 10;

/// A node, and which of the rule's pools it is in.
type Member = (usize, NodeView);

struct Picture<'s> {
    pending: Vec<Load<'s>>,
    members: Vec<Member>,
    /// The members that could go, each with its number of pods.
    unneeded: Vec<(Member, usize)>,
}

impl<'s> Picture<'s> {
    fn take(scenario: &Scenario, rule: &ClusterRule, view: &dyn View<'s>) -> Rc<Self> {
        let mut pending = view.waiting();
        packing::sort(&mut pending);
        let of_pool = |(group, pool): (usize, usize)| view.nodes(pool).into_iter().map(move |node| (group, node));
        let members: Vec<Member> = rule.pools.iter().map(|scaled| scaled.pool).enumerate().flat_map(of_pool).collect();
        let unneeded = find_unneeded(scenario, rule, &members, view);
        Rc::new(Self { pending, members, unneeded })
    }
}

/// Empty nodes, and those whose requests are under the threshold and whose pods all fit on nodes that stay.
fn find_unneeded(
    scenario: &Scenario,
    rule: &ClusterRule,
    members: &[Member],
    view: &dyn View<'_>,
) -> Vec<(Member, usize)> {
    let utilization = |(group, node): &Member| {
        let pool = &scenario.pools[rule.pools[*group].pool];
        let memory = pool.memory.map_or(0.0, |all| 1.0 - node.free_memory.0 as f64 / all.0 as f64);
        memory.max(f64::from(pool.slots - node.free_slots) / f64::from(pool.slots))
    };
    let (empty, in_use): (Vec<Member>, Vec<Member>) =
        members.iter().filter(|(_, node)| node.takes_tasks).partition(|member| utilization(member) == 0.0);
    let mut unneeded: Vec<_> = empty.into_iter().map(|member| (member, 0)).collect();
    // The room that each node in use would have after the moves so far; one that is to go has none.
    let mut rooms: Vec<(u32, Bytes)> = in_use.iter().map(|(_, node)| (node.free_slots, node.free_memory)).collect();
    for (own, &member @ (_, node)) in in_use.iter().enumerate() {
        let takes_others = rooms[own].0 != node.free_slots;
        if takes_others || utilization(&member) >= rule.utilization_threshold.0 {
            continue;
        }
        let Some(pods) = view.evictable(node.id) else { continue };
        let mut undo = vec![(own, std::mem::take(&mut rooms[own]))];
        let move_pod = |pod: &Load<'_>| {
            let fits = |((slots, memory), (group, _)): (&(u32, Bytes), &Member)| {
                pod.slots <= *slots && pod.memory <= *memory && pod.pools.contains(&rule.pools[*group].pool)
            };
            let Some(host) = rooms.iter().zip(&in_use).position(fits) else { return false };
            let (slots, memory) = rooms[host];
            undo.push((host, std::mem::replace(&mut rooms[host], (slots - pod.slots, Bytes(memory.0 - pod.memory.0)))));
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

/// After a failed scale-up a pool is left alone, for twice as long each time.
#[derive(Clone, Copy, Default)]
struct Backoff {
    until: Instant,
    length: Span,
}

pub(super) struct ClusterScaler<'s> {
    scenario: &'s Scenario,
    rule: &'s ClusterRule,
    lookout: Lookout<Rc<Picture<'s>>>,
    /// The newest picture and its version. Most looks find that nothing has changed.
    newest: (u64, Rc<Picture<'s>>),
    backoffs: Vec<Backoff>,
    last_added: Option<Instant>,
    unneeded_since: BTreeMap<(NodeId, u32), Instant>,
}

impl<'s> ClusterScaler<'s> {
    pub(super) fn new(scenario: &'s Scenario, spec: &Autoscaler, rule: &'s ClusterRule, view: &dyn View<'s>) -> Self {
        let picture = Picture::take(scenario, rule, view);
        Self {
            scenario,
            rule,
            lookout: Lookout::new(spec.interval, spec.lag, picture.clone()),
            newest: (view.version(), picture),
            backoffs: vec![Backoff::default(); rule.pools.len()],
            last_added: None,
            unneeded_since: BTreeMap::new(),
        }
    }

    /// Gives up on nodes that did not come in time, or stay unusable.
    fn give_up(&mut self, picture: &Picture<'s>, seen_at: Instant, view: &dyn View<'s>, office: &Office) -> Vec<Order> {
        let mut orders = Vec::new();
        for (group, node) in picture.members.iter().filter(|(_, node)| !node.is_draining) {
            let (trouble, since, limit) = match (node.down_since, node.unusable_since) {
                (Some(since), _) => ("had not come up", since, self.rule.provision_timeout),
                (_, Some(since)) => ("was still unusable", since, UNREADY_FOR),
                _ => continue,
            };
            if seen_at - since < limit || !self.still_exists(*group, node, view) {
                continue;
            }
            let saw = || format!("a node that {trouble} after {}", (seen_at - since).rough());
            orders.push(office.order(Command::Drain(node.id), self.lookout.lag, saw));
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

    /// An old picture can show a node that has since been removed.
    fn still_exists(&self, group: usize, node: &NodeView, view: &dyn View<'s>) -> bool {
        let is_it = |it: &NodeView| (it.id, it.generation) == (node.id, node.generation) && !it.is_draining;
        self.lookout.lag.is_zero() || view.nodes(self.rule.pools[group].pool).iter().any(is_it)
    }

    fn scale_up(&mut self, picture: &Picture<'s>, view: &dyn View<'s>, office: &Office) -> Vec<Order> {
        let mut pending = picture.pending.clone();
        for (group, scaled) in self.rule.pools.iter().enumerate().filter(|_| !picture.pending.is_empty()) {
            let has_come = |(its, node): &&Member| *its == group && node.down_since.is_none() && !node.is_draining;
            let coming =
                view.pool(scaled.pool).target.saturating_sub(picture.members.iter().filter(has_come).count() as u32);
            packing::pack(&mut pending, scaled.pool, &self.scenario.pools[scaled.pool], coming);
        }
        let mut orders = Vec::new();
        for (scaled, _) in self.rule.pools.iter().zip(&self.backoffs).filter(|(_, backoff)| view.now() >= backoff.until)
        {
            let (before, homeless) = (view.pool(scaled.pool).target, packing::count(&pending));
            let spec = &self.scenario.pools[scaled.pool];
            let added = packing::pack(&mut pending, scaled.pool, spec, scaled.max.saturating_sub(before));
            let target = (before + added).max(scaled.min);
            if target > before {
                self.last_added = Some(view.now());
                let command = Command::Resize { pool: scaled.pool, target, removal: Removal::Drain };
                orders.push(
                    office.order(command, self.lookout.lag, || format!("{homeless} pending with no node on its way")),
                );
            }
        }
        orders
    }

    /// Empty nodes go several at a time, and nodes with pods one at a time.
    fn scale_down(&self, picture: &Picture<'s>, view: &dyn View<'s>, office: &Office) -> Vec<Order> {
        let now = view.now();
        if picture.unneeded.is_empty() || self.last_added.is_some_and(|added| now - added < self.rule.delay_after_add) {
            return Vec::new();
        }
        let is_draining = picture.members.iter().any(|(_, node)| node.is_draining);
        let mut above_min: Vec<u32> =
            self.rule.pools.iter().map(|it| view.pool(it.pool).target.saturating_sub(it.min)).collect();
        let mut orders = Vec::new();
        for &((group, node), pods) in &picture.unneeded {
            let unneeded_for = now - self.unneeded_since[&(node.id, node.generation)];
            let has_turn =
                if pods == 0 { orders.len() < EMPTY_NODES_AT_ONCE } else { orders.is_empty() && !is_draining };
            if has_turn
                && unneeded_for >= self.rule.unneeded_for
                && above_min[group] > 0
                && self.still_exists(group, &node, view)
            {
                above_min[group] -= 1;
                orders.push(office.order(Command::Drain(node.id), self.lookout.lag, || match pods {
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
        self.lookout.next()
    }

    /// A scan does one thing: it gives up on nodes, or adds some, or removes some.
    fn look(&mut self, view: &dyn View<'s>, office: &mut Office) -> Vec<Order> {
        let now = view.now();
        let take = || {
            if self.newest.0 != view.version() {
                self.newest = (view.version(), Picture::take(self.scenario, self.rule, view));
            }
            self.newest.1.clone()
        };
        let Some(picture) = self.lookout.poll(now, take) else { return Vec::new() };
        let keys = picture.unneeded.iter().map(|((_, node), _)| (node.id, node.generation));
        self.unneeded_since = keys.map(|key| (key, *self.unneeded_since.get(&key).unwrap_or(&now))).collect();
        let mut orders = self.give_up(&picture, now - self.lookout.lag, view, office);
        if orders.is_empty() {
            orders = self.scale_up(&picture, view, office);
        }
        if orders.is_empty() { self.scale_down(&picture, view, office) } else { orders }
    }
}
