//! `[faults]`: when they strike, and what they do to a node.

use super::event::Event;
use super::{Change, Loss, NodeId, World};
use crate::engine::{Key, Purpose, Ticket};
use crate::scenario::spec::{self, Cause, Effect, Trigger, Victims};
use crate::units::Span;

const CHANCE: Purpose = Purpose::new("chance");
const GAP: Purpose = Purpose::new("gap");
const VICTIM: Purpose = Purpose::new("victim");
const LASTS: Purpose = Purpose::new("lasts");

pub(super) struct FaultState {
    pub(super) key: Key,
    strikes: u64,
}

impl FaultState {
    pub(super) fn new(spec: &spec::Fault, key: Key) -> Self {
        Self { key: key.table("faults", &spec.name), strikes: 0 }
    }
}

/// A fault that holds on a node.
#[derive(Clone, Copy)]
pub(super) struct Ailment {
    pub(super) fault: u16,
    pub(super) ends: Ticket,
}

impl World<'_> {
    pub(super) fn start_fault(&mut self, fault: usize) {
        match self.scenario.faults[fault].trigger {
            Trigger::At { time, .. } => _ = self.schedule_in(time, Event::FaultStrikes(fault as u32)),
            _ => self.schedule_next_strike(fault),
        }
    }

    fn schedule_next_strike(&mut self, fault: usize) {
        if let Trigger::Every { gap, .. } = &self.scenario.faults[fault].trigger {
            let state = &self.faults[fault];
            self.schedule_in(state.key.with(state.strikes).draw(GAP, gap), Event::FaultStrikes(fault as u32));
        }
    }

    pub(super) fn fault_strikes(&mut self, fault: usize) {
        let spec = &self.scenario.faults[fault];
        let state = &mut self.faults[fault];
        let key = state.key.with(state.strikes);
        state.strikes += 1;
        match (&spec.effect, &spec.trigger) {
            (Effect::NoCapacity, _) => self.strike_capacity(fault, key),
            (_, Trigger::At { nodes, .. } | Trigger::Every { nodes, .. }) => {
                for (id, key) in self.pick_victims(&spec.pools, *nodes, key) {
                    self.strike(id, fault, key);
                }
            }
            _ => {}
        }
        self.schedule_next_strike(fault);
    }

    /// Each node draws its own rank, so that two points of a comparison pick the same ones where they can.
    fn pick_victims(&self, pools: &[usize], victims: Victims, key: Key) -> Vec<(NodeId, Key)> {
        let up = pools.iter().flat_map(|pool| self.members(*pool)).filter(|(_, node)| node.state.is_up());
        let mut up: Vec<_> = up.map(|(id, node)| (id, key.and(node.launch_key))).collect();
        up.sort_by_cached_key(|(_, key)| key.rank(VICTIM));
        up.truncate(match victims {
            Victims::Count(count) => count as usize,
            Victims::Share(share) => (share.0 * up.len() as f64).round() as usize,
        });
        up
    }

    pub(super) fn strike_on_boot(&mut self, id: NodeId) {
        for (fault, spec) in self.scenario.faults.iter().enumerate() {
            let node = &self.nodes[id];
            let chance = match spec.trigger {
                Trigger::Boot { chance } => chance,
                Trigger::Return { chance } if node.returning => chance,
                _ => continue,
            };
            let key = self.faults[fault].key.and(node.boot_key());
            if spec.pools.contains(&node.pool()) && key.happens(CHANCE, chance) {
                self.strike(id, fault, key);
            }
        }
    }

    fn lasts(&self, fault: usize, key: Key) -> Option<Span> {
        self.scenario.faults[fault].lasts.as_ref().map(|lasts| key.draw(LASTS, lasts))
    }

    fn strike_capacity(&mut self, fault: usize, key: Key) {
        self.report(|_| Change::FaultStruck { fault, node: None });
        for pool in &self.scenario.faults[fault].pools {
            self.withhold_capacity(*pool, self.lasts(fault, key).unwrap_or(Span::FOREVER));
        }
    }

    fn strike(&mut self, id: NodeId, fault: usize, key: Key) {
        let effect = &self.scenario.faults[fault].effect;
        if matches!(effect, Effect::NoCapacity) {
            return self.strike_capacity(fault, key);
        }
        self.report(|_| Change::FaultStruck { fault, node: Some(id) });
        let pool = self.nodes[id].pool();
        if matches!(effect, Effect::Preempt) {
            return self.warn(id, self.pools[pool].spec.preemption.notice, Some(fault as u16));
        }
        let ends = self.lasts(fault, key).map_or(Ticket::NONE, |lasts| self.schedule_in(lasts, Event::Recovers(id)));
        let ailments = &mut self.nodes[id].ailments;
        if !ailments.iter().any(|it| usize::from(it.fault) == fault && it.ends == Ticket::NONE) {
            ailments.push(Ailment { fault: fault as u16, ends });
        }
        self.update_unusable(id);
        self.refresh(id);
        if matches!(effect, Effect::Unusable) {
            self.lose_all_on(id, Loss { fault: Some(fault as u16), ..Cause::NodeFault.into() });
        }
    }

    pub(super) fn recovers(&mut self, id: NodeId, ticket: Ticket) {
        self.nodes[id].ailments.retain(|ailment| ailment.ends != ticket);
        self.update_unusable(id);
        self.refresh(id);
    }

    pub(super) fn cure(&mut self, id: NodeId) {
        self.nodes[id].ailments.clear();
        self.update_unusable(id);
    }

    fn update_unusable(&mut self, id: NodeId) {
        let node = &mut self.nodes[id];
        let is_unusable = |it: &Ailment| matches!(self.scenario.faults[usize::from(it.fault)].effect, Effect::Unusable);
        let since = node.ailments.iter().any(is_unusable).then(|| node.unusable_since.unwrap_or(self.now));
        let count = &mut self.pools[node.pool()].unusable;
        *count = *count + u32::from(since.is_some()) - u32::from(node.unusable_since.is_some());
        node.unusable_since = since;
    }
}
