//! One launch of a node: its boot, reboots and end.

use super::event::Event;
use super::node::Life;
use super::{Loss, NodeId, World};
use crate::engine::{Purpose, Ticket};
use crate::scenario::spec::Cause;
use crate::units::Span;

const BOOT: Purpose = Purpose::new("boot");

impl World<'_> {
    pub(super) fn leave_if_empty(&mut self, id: NodeId) {
        let node = &self.nodes[id];
        if node.tenants == 0 && node.life == Life::Up {
            let kept_until = node.last_vacated.map_or(self.now, |at| at + node.draining.unwrap_or_default());
            self.nodes[id].next_step = self.schedule(kept_until.max(self.now), Event::Emptied(id));
        }
    }

    pub(super) fn emptied(&mut self, id: NodeId) {
        let node = &self.nodes[id];
        if node.is_leaving() && node.tenants == 0 {
            let pool = node.pool();
            self.remove(id, Cause::ScaleDown.into());
            self.fill(pool, Span::ZERO);
        }
    }

    /// Starts the bill and the node's lifetime. One that is `ready` skips its boot.
    pub(super) fn launch(&mut self, id: NodeId, ready: bool) {
        let node = &mut self.nodes[id];
        let pool = &self.pools[node.pool()];
        node.returning = node.life == Life::Preempted;
        node.launches += 1;
        node.launch_key = pool.key.with(node.position).with(node.launches);
        node.launched = self.now;
        node.boots = 0;
        node.tenancies_left = pool.spec.max_tasks.map_or(u64::MAX, u64::from);
        node.last_vacated = None;
        self.start_lifetime(id);
        if ready { self.booted(id) } else { self.boot(id) }
    }

    fn boot(&mut self, id: NodeId) {
        let node = &mut self.nodes[id];
        node.life = Life::Booting;
        let takes = node.boot_key().draw(BOOT, &self.pools[node.pool()].spec.boot);
        self.nodes[id].next_step = self.schedule_in(takes, Event::Booted(id));
        self.refresh(id);
    }

    pub(super) fn booted(&mut self, id: NodeId) {
        let node = &mut self.nodes[id];
        (node.life, node.healing) = (Life::Up, false);
        self.refresh(id);
        if self.nodes[id].is_leaving() {
            self.leave_if_empty(id);
        }
        self.strike_on_boot(id);
    }

    /// Ends all that runs on a node, and clears what ailed it. The caller sets its next `life`.
    fn shut_down(&mut self, id: NodeId, loss: Loss) {
        self.lose_all_on(id, loss);
        self.cure(id);
        let node = &mut self.nodes[id];
        if node.life == Life::Up {
            node.down_since = self.now;
        }
        (node.excluded, node.failures_in_a_row, node.next_step) = (false, 0, Ticket::NONE);
    }

    pub(super) fn end_launch(&mut self, id: NodeId, loss: Loss) {
        self.shut_down(id, loss);
        let node = &mut self.nodes[id];
        let pool = &mut self.pools[node.pool()];
        if node.state.is_billed() {
            pool.ledger.bill_launch(node.launched, self.now, loss.cause == Cause::Preempted);
        }
        pool.warned -= u32::from(std::mem::take(&mut node.warned));
        (node.doom, node.doomed_by) = (Ticket::NONE, None);
    }

    pub(crate) fn reboot(&mut self, id: NodeId) {
        self.shut_down(id, Cause::HealthCheck.into());
        let node = &mut self.nodes[id];
        (node.boots, node.returning, node.healing) = (node.boots + 1, false, true);
        self.boot(id);
    }

    pub(crate) fn exclude(&mut self, id: NodeId) {
        self.nodes[id].excluded = true;
        self.refresh(id);
        self.wind_down_pods(id);
    }

    pub(super) fn close_nodes(&mut self) {
        let billed: Vec<NodeId> = self.nodes.iter().filter(|(_, node)| node.state.is_billed()).map(|it| it.0).collect();
        for id in billed {
            let node = &mut self.nodes[id];
            let pool = &mut self.pools[node.pool()];
            pool.account_for(node, self.now);
            pool.ledger.bill_launch(node.launched, self.now, false);
        }
    }
}
