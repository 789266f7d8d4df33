//! The `queue` autoscaler: as many nodes as the counted tasks need.

use std::collections::VecDeque;

use crate::control::snapshots::Snapshots;
use crate::control::{Command, Controller, ControllerContext, Load, Order, PoolView, View, packing};
use crate::scenario::Scenario;
use crate::scenario::spec::{Autoscaler, QueueRule};
use crate::units::{Instant, Span, counted};

#[derive(Clone)]
struct Snapshot<'s> {
    loads: Vec<Load<'s>>,
    pools: Vec<PoolView>,
}

impl<'s> Snapshot<'s> {
    fn take(rule: &QueueRule, view: &dyn View<'s>) -> Self {
        let mut loads = view.waiting();
        loads.retain(|load| rule.pools.iter().any(|scaled| load.pools.contains(&scaled.pool)));
        if rule.counts_running {
            rule.pools.iter().for_each(|scaled| loads.extend(view.placed(scaled.pool)));
        }
        packing::sort(&mut loads);
        Self { loads, pools: rule.pools.iter().map(|scaled| view.pool(scaled.pool)).collect() }
    }
}

/// The most that was wanted of late: each earlier, higher wish with when it gave way to a lower one.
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
    snapshots: Snapshots<Snapshot<'s>>,
    peaks: Vec<RecentPeak>,
}

impl<'s> QueueScaler<'s> {
    pub(super) fn new(scenario: &'s Scenario, spec: &Autoscaler, rule: &'s QueueRule, view: &dyn View<'s>) -> Self {
        let starting = rule.pools.iter().map(|scaled| scenario.pools[scaled.pool].nodes.min(scaled.max));
        let peaks = starting.map(|latest| RecentPeak { latest, higher: VecDeque::new() }).collect();
        Self { scenario, rule, snapshots: Snapshots::new(spec.interval, spec.lag, Snapshot::take(rule, view)), peaks }
    }
}

impl<'s> Controller<'s> for QueueScaler<'s> {
    fn next_look(&self) -> Instant {
        self.snapshots.next()
    }

    fn look(&mut self, view: &dyn View<'s>, context: &mut ControllerContext) -> Vec<Order> {
        let rule = self.rule;
        let Some(mut snapshot) = self.snapshots.poll(view.now(), || Snapshot::take(rule, view)) else {
            return Vec::new();
        };
        let mut orders = Vec::new();
        for ((scaled, seen), peak) in rule.pools.iter().zip(snapshot.pools).zip(&mut self.peaks) {
            let tasks = packing::count(&snapshot.loads);
            let needed =
                packing::pack(&mut snapshot.loads, scaled.pool, self.scenario.pools[scaled.pool].room(), scaled.max);
            let ordered_again = if rule.counts_booting { 0 } else { seen.booting + seen.waiting };
            let wanted = (needed + scaled.spare + ordered_again).clamp(scaled.min, scaled.max);
            let target = peak.update(view.now(), wanted, rule.idle_for);
            if target != view.pool(scaled.pool).target {
                let command = Command::Resize { pool: scaled.pool, target, removal: rule.removal };
                orders.push(context.order(command, self.snapshots.lag, || {
                    let kinds =
                        if rule.counts_running { "queued or running" } else { "queued (running ones not counted)" };
                    let booting = if ordered_again > 0 {
                        format!(", and took no account of {ordered_again} booting")
                    } else {
                        String::new()
                    };
                    format!("{} {kinds}, which needed {}{booting}", counted(tasks, "task"), counted(needed, "node"))
                }));
            }
        }
        orders
    }
}
