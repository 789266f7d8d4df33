//! The provider takes a node: its lifetime, the notice, the loss and the outage.

use super::event::Event;
use super::node::Life;
use super::{Loss, NodeId, World};
use crate::engine::Purpose;
use crate::scenario::spec::{AfterPreemption, Cause};
use crate::units::Span;

const LIFETIME: Purpose = Purpose::new("lifetime");
const OUTAGE: Purpose = Purpose::new("outage");

impl World<'_> {
    fn lifetime(&self, id: NodeId) -> Option<Span> {
        let node = &self.nodes[id];
        let spec = &self.pools[node.pool()].spec.preemption;
        let drawn = spec.lifetime.as_ref().map(|lifetime| node.launch_key.draw(LIFETIME, lifetime));
        drawn.into_iter().chain(spec.max_lifetime).min()
    }

    pub(super) fn start_lifetime(&mut self, id: NodeId) {
        let Some(lifetime) = self.lifetime(id) else { return };
        let notice = self.pools[self.nodes[id].pool()].spec.preemption.notice;
        let event = if notice.is_zero() { Event::Preempted(id) } else { Event::Warned(id) };
        self.nodes[id].doom = self.schedule_in(lifetime - notice, event);
    }

    /// A life shorter than the notice gets what notice there is.
    pub(super) fn life_runs_out(&mut self, id: NodeId) {
        let ends = self.nodes[id].launched + self.lifetime(id).unwrap_or_default();
        self.warn(id, ends - self.now, None);
    }

    /// Dooms a billed node, unless it is doomed already. `fault` is the wave that takes it.
    pub(super) fn warn(&mut self, id: NodeId, notice: Span, fault: Option<u16>) {
        let node = &mut self.nodes[id];
        if node.warned {
            return;
        }
        (node.warned, node.doomed_by) = (true, fault);
        self.pools[node.pool()].warned += 1;
        self.nodes[id].doom = self.schedule_in(notice, Event::Preempted(id));
        self.refresh(id);
        if !notice.is_zero() {
            self.save_on_notice(id);
            self.wind_down_pods(id);
        }
    }

    pub(super) fn preempt(&mut self, id: NodeId) {
        let node = &self.nodes[id];
        let (pool, loss) = (node.pool(), Loss { fault: node.doomed_by, ..Cause::Preempted.into() });
        let spec = &self.pools[pool].spec.preemption;
        let outage = node.launch_key.draw(OUTAGE, &spec.outage);
        self.pools[pool].preemptions += u64::from(self.now >= self.measured_from);
        if spec.then == AfterPreemption::Replace || node.is_leaving() {
            self.remove(id, loss);
            self.fill(pool, outage);
        } else {
            self.end_launch(id, loss);
            self.nodes[id].life = Life::Preempted;
            self.refresh_after(id, true);
            self.launch_after(id, outage);
            self.offer_freed_capacity(pool);
        }
    }
}
