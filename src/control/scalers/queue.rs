//! The `queue` autoscaler: as many nodes as the counted tasks need.

use std::collections::VecDeque;
use std::rc::Rc;

use super::allowance::Allowance;
use super::demand::{NodeCapacity, SlotDemand};
use crate::control::snapshots::{Latest, Snapshots};
use crate::control::{
    Command, Controller, ControllerContext, Order, Restraint, Retention, View, packing,
};
use crate::scenario::Scenario;
use crate::scenario::spec::{Autoscaler, QueueRule, ScaledPool};
use crate::units::{Instant, Span, counted};

/// What one pool was seen to need.
struct Need {
    /// The counted tasks that earlier pools did not take.
    tasks: u64,
    nodes: u32,
    /// Its nodes that were not up yet.
    starting: u32,
    has_queue: bool,
}

/// The most that was wanted of late:
/// each earlier, higher wish with when it gave way to a lower one.
struct RecentPeak {
    latest: u32,
    higher: VecDeque<(Instant, u32)>,
}

impl RecentPeak {
    fn update(&mut self, now: Instant, wanted: u32, memory: Span) -> u32 {
        self.higher.push_back((now, std::mem::replace(&mut self.latest, wanted)));
        self.higher.retain(|&(gave_way, wish)| wish > wanted && now - gave_way < memory);
        self.higher.front().map_or(wanted, |(_, wish)| *wish)
    }
}

pub(super) struct QueueScaler<'s> {
    scenario: &'s Scenario,
    rule: &'s QueueRule,
    capacity: NodeCapacity,
    snapshots: Snapshots<Rc<Vec<Need>>>,
    latest: Latest<Vec<Need>>,
    peaks: Vec<RecentPeak>,
}

impl<'s> QueueScaler<'s> {
    pub(super) fn new(
        scenario: &'s Scenario,
        spec: &Autoscaler,
        rule: &'s QueueRule,
        view: &dyn View<'s>,
    ) -> Self {
        let starting = rule
            .bounds
            .pools
            .iter()
            .map(|scaled| scenario.pools[scaled.pool].nodes.min(scaled.max));
        let peaks = starting.map(|latest| RecentPeak { latest, higher: VecDeque::new() }).collect();
        let capacity = NodeCapacity::new(scenario, &rule.bounds.pools);
        let mut latest = Latest::default();
        let before_start = latest.get(view, || needs(scenario, rule, &capacity, view));
        let snapshots = Snapshots::new(spec.interval, spec.lag, before_start);
        Self { scenario, rule, capacity, snapshots, latest, peaks }
    }
}

/// Packs the counted tasks onto each pool in turn.
fn needs<'s>(
    scenario: &Scenario,
    rule: &QueueRule,
    capacity: &NodeCapacity,
    view: &dyn View<'s>,
) -> Vec<Need> {
    let pools = &rule.bounds.pools;
    let placed = if rule.counts_running { view.placed(capacity.pools()) } else { Vec::new() };
    let running = packing::count(&placed);
    let mut demand = SlotDemand::gather(capacity, placed, view);
    let has_queue = demand.tasks() > running;
    let mut allowance = Allowance::new(scenario, &rule.bounds, view);
    let need = |scaled: &ScaledPool| {
        let tasks = demand.tasks();
        let (most, _) = allowance.most(scaled);
        let nodes =
            packing::pack(&mut demand.loads, scaled.pool, scenario.pools[scaled.pool].room(), most);
        allowance.claim(scaled, nodes);
        let seen = view.pool(scaled.pool);
        Need { tasks, nodes, starting: seen.booting + seen.waiting, has_queue }
    };
    pools.iter().map(need).collect()
}

impl<'s> Controller<'s> for QueueScaler<'s> {
    fn next_look(&self) -> Instant {
        self.snapshots.next()
    }

    fn look(&mut self, view: &dyn View<'s>, context: &mut ControllerContext) -> Vec<Order> {
        let Self { scenario, rule, .. } = *self;
        let take = || self.latest.get(view, || needs(scenario, rule, &self.capacity, view));
        let Some(needs) = self.snapshots.poll(view.now(), take) else { return Vec::new() };
        let mut allowance = Allowance::new(scenario, &rule.bounds, view);
        let is_growing = needs.iter().any(|need| need.starting > 0);
        let mut orders = Vec::new();
        for ((scaled, need), peak) in
            rule.bounds.pools.iter().zip(needs.iter()).zip(&mut self.peaks)
        {
            let (most, cap) = allowance.most(scaled);
            let ordered_again = if rule.counts_booting { 0 } else { need.starting };
            let wanted = (need.nodes + scaled.spare + ordered_again).clamp(scaled.min, most);
            let target = peak.update(view.now(), wanted, rule.idle_for).min(most);
            allowance.claim(scaled, target);
            let before = view.pool(scaled.pool).target;
            let reasons = context.pool_reasons(scaled.pool);
            reasons.restrain(if target == most {
                cap
            } else if need.has_queue && !is_growing && target <= before {
                Restraint::Satisfied
            } else {
                Restraint::Unaware
            });
            reasons.retain(retention(scaled, need, wanted, target));
            if target != before {
                let command = Command::Resize { pool: scaled.pool, target, removal: rule.removal };
                orders
                    .push(context.order(command, self.snapshots.lag, || {
                        in_words(rule, need, ordered_again)
                    }));
            }
        }
        orders
    }
}

fn retention(scaled: &ScaledPool, need: &Need, wanted: u32, target: u32) -> Retention {
    if target > wanted {
        Retention::Delay("idle_for")
    } else if scaled.min > need.nodes + scaled.spare {
        Retention::Floor("min")
    } else if scaled.spare > 0 {
        Retention::Floor("spare")
    } else {
        Retention::Unaware
    }
}

fn in_words(rule: &QueueRule, need: &Need, ordered_again: u32) -> String {
    let kinds =
        if rule.counts_running { "queued or running" } else { "queued (running ones not counted)" };
    let mut text = format!(
        "{} {kinds}, which needed {}",
        counted(need.tasks, "task"),
        counted(need.nodes, "node")
    );
    if ordered_again > 0 {
        text += &format!(", and took no account of {ordered_again} booting");
    }
    text
}
