//! `[faults]`: when they strike, whom, and which of them hold on each node.

use super::NodeId;
use super::cluster::{Cluster, Health, Node};
use super::context::Context;
use super::event::Event;
use super::market::Market;
use crate::engine::{Id, Key, Purpose, Ticket, grown_to};
use crate::scenario::spec::{self, Effect, FaultGroup, Trigger, Victims};
use crate::units::Span;

const CHANCE: Purpose = Purpose::new("chance");
const GAP: Purpose = Purpose::new("gap");
const VICTIM: Purpose = Purpose::new("victim");
const LASTS: Purpose = Purpose::new("lasts");
const FAILS_AFTER: Purpose = Purpose::new("fails after");

pub(crate) struct Faults<'s> {
    faults: Vec<FaultState<'s>>,
    schedules: Vec<FaultSchedule<'s>>,
    /// By node.
    active: Vec<Vec<ActiveFault>>,
}

struct FaultState<'s> {
    spec: &'s spec::Fault,
    key: Key,
}

/// The strikes of one fault on one of its groups.
struct FaultSchedule<'s> {
    fault: u16,
    group: &'s FaultGroup,
    key: Key,
    strikes: u64,
}

/// A fault that holds on a node.
#[derive(Clone, Copy)]
struct ActiveFault {
    fault: u16,
    /// None if it lasts as long as the node is up.
    ends: Ticket,
}

/// One occasion on which a fault takes effect.
#[derive(Clone, Copy)]
pub(crate) struct Strike<'s> {
    fault: u16,
    spec: &'s spec::Fault,
    group: &'s FaultGroup,
    key: Key,
}

fn is_in(group: &FaultGroup, node: &Node, market: &Market) -> bool {
    group.has(node.pool(), market.index_in_pool(node.offering()))
}

impl<'s> Strike<'s> {
    pub(crate) fn fault(&self) -> u16 {
        self.fault
    }

    pub(crate) fn spec(&self) -> &'s spec::Fault {
        self.spec
    }

    pub(crate) fn offerings(&self) -> &'s [(usize, usize)] {
        self.group.offerings()
    }

    pub(crate) fn lasts(&self) -> Option<Span> {
        self.spec.lasts.as_ref().map(|lasts| self.key.draw(LASTS, lasts))
    }

    /// Each node draws its own rank, so that two points of a comparison pick the same ones where
    /// they can.
    pub(crate) fn victims(&self, cluster: &Cluster, market: &Market) -> Vec<(NodeId, Self)> {
        let (Trigger::At { nodes, .. } | Trigger::Every { nodes, .. }) = self.spec.trigger else {
            return Vec::new();
        };
        let members = self.spec.pools.iter().flat_map(|pool| cluster.members(*pool));
        let takes_booting = matches!(self.spec.effect, Effect::Shortage);
        let is_exposed = |node: &Node| {
            if takes_booting { node.state().is_billed() } else { node.state().is_up() }
        };
        let up = members.filter(|(_, node)| is_exposed(node) && is_in(self.group, node, market));
        let mut up: Vec<_> = up
            .map(|(id, node)| (id, Self { key: self.key.and(node.launch_key()), ..*self }))
            .collect();
        up.sort_by_cached_key(|(_, strike)| strike.key.rank(VICTIM));
        up.truncate(match nodes {
            Victims::Count(count) => count as usize,
            Victims::Share(share) => (share.0 * up.len() as f64).round() as usize,
        });
        up
    }
}

impl<'s> Faults<'s> {
    pub(crate) fn new(specs: &'s [spec::Fault], key: Key) -> Self {
        let faults: Vec<_> = specs
            .iter()
            .map(|spec| FaultState { spec, key: key.table("faults", &spec.name) })
            .collect();
        let mut schedules = Vec::new();
        for (index, fault) in (0..).zip(&faults) {
            schedules.extend(fault.spec.groups.iter().map(|group| {
                // By name, so that a group is struck at the same times in every point that has it.
                let key =
                    if group.name.is_empty() { fault.key } else { fault.key.named(&group.name) };
                FaultSchedule { fault: index, group, key, strikes: 0 }
            }));
        }
        Self { faults, schedules, active: Vec::new() }
    }

    pub(crate) fn start(&self, cx: &mut Context) {
        (0..self.schedules.len() as u32).for_each(|schedule| self.schedule_strike(schedule, cx));
    }

    /// Schedules a timed fault's next strike on one group, if it has one.
    pub(crate) fn schedule_strike(&self, index: u32, cx: &mut Context) {
        let FaultSchedule { fault, key, strikes, .. } = self.schedules[index as usize];
        let delay = match &self.faults[usize::from(fault)].spec.trigger {
            Trigger::At { time, .. } if strikes == 0 => *time,
            Trigger::Every { gap, .. } => key.with(strikes).draw(GAP, gap),
            _ => return,
        };
        cx.schedule_in(delay, Event::FaultStrikes(index));
    }

    /// The strike of a timed fault that is due.
    pub(crate) fn take_strike(&mut self, index: u32) -> Strike<'s> {
        let FaultSchedule { fault, group, key, strikes } = self.schedules[index as usize];
        self.schedules[index as usize].strikes += 1;
        Strike { fault, spec: self.faults[usize::from(fault)].spec, group, key: key.with(strikes) }
    }

    /// The faults that strike a node whose boot has ended.
    pub(crate) fn strikes_on_boot(&self, node: &Node, market: &Market) -> Vec<Strike<'s>> {
        let strike = |(index, fault): (u16, &FaultState<'s>)| {
            let chance = match fault.spec.trigger {
                Trigger::Boot { chance } => chance,
                Trigger::Return { chance } if node.is_returning() => chance,
                _ => return None,
            };
            let group = fault.spec.groups.first().filter(|group| is_in(group, node, market))?;
            let key = fault.key.and(node.boot_key());
            key.happens(CHANCE, chance).then_some(Strike {
                fault: index,
                spec: fault.spec,
                group,
                key,
            })
        };
        (0..).zip(&self.faults).filter_map(strike).collect()
    }

    /// Makes a fault hold on a node. Gives the node's health.
    #[must_use]
    pub(crate) fn afflict(&mut self, node: NodeId, strike: Strike, cx: &mut Context) -> Health {
        let ends = strike
            .lasts()
            .map_or(Ticket::NONE, |lasts| cx.schedule_in(lasts, Event::Recovers(node)));
        let active = grown_to(&mut self.active, node.index());
        if !active.iter().any(|it| it.fault == strike.fault && it.ends == Ticket::NONE) {
            active.push(ActiveFault { fault: strike.fault, ends });
        }
        self.health(node)
    }

    /// Ends the fault whose time is up. Gives the node's health.
    #[must_use]
    pub(crate) fn recover(&mut self, node: NodeId, ticket: Ticket) -> Health {
        self.active[node.index()].retain(|active| active.ends != ticket);
        self.health(node)
    }

    /// No fault outlasts a boot.
    pub(crate) fn cure(&mut self, node: NodeId) {
        if let Some(active) = self.active.get_mut(node.index()) {
            active.clear();
        }
    }

    #[inline]
    fn on(&self, node: NodeId) -> &[ActiveFault] {
        self.active.get(node.index()).map_or(&[], Vec::as_slice)
    }

    fn health(&self, node: NodeId) -> Health {
        let under = |active: &ActiveFault| match self.faults[usize::from(active.fault)].spec.effect
        {
            Effect::Unusable => Health::Unusable,
            _ => Health::Faulty,
        };
        self.on(node).iter().map(under).max().unwrap_or(Health::Sound)
    }

    #[inline]
    pub(crate) fn afflicts(&self, node: NodeId) -> bool {
        !self.on(node).is_empty()
    }

    pub(crate) fn awaits(&self, node: NodeId, ticket: Ticket) -> bool {
        self.on(node).iter().any(|active| active.ends == ticket)
    }

    /// How soon an attempt on this node fails, which is `FOREVER` if it hangs, and by which fault.
    pub(crate) fn spoils(&self, node: NodeId, attempt: Key) -> Option<(Span, u16)> {
        let end = |active: &ActiveFault| {
            let fault = &self.faults[usize::from(active.fault)];
            match &fault.spec.effect {
                Effect::FailTasks { after } => {
                    (fault.key.and(attempt).draw(FAILS_AFTER, after), active.fault)
                }
                _ => (Span::FOREVER, active.fault),
            }
        };
        self.on(node).iter().map(end).min()
    }
}
