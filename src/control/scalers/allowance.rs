//! How many nodes each pool may have, where one `max_slots` caps several together.

use crate::control::{Restraint, View};
use crate::scenario::Scenario;
use crate::scenario::spec::{Bounds, ScaledPool};

/// The slots that an autoscaler's pools hold during one look, in thousandths.
pub(super) struct Allowance<'s> {
    scenario: &'s Scenario,
    cap: Option<u64>,
    /// By pool; empty with no cap.
    held: Vec<u64>,
    total: u64,
}

impl<'s> Allowance<'s> {
    /// Nodes that are on their way out still count, and so does the `min` that a pool has yet to
    /// reach.
    pub(super) fn new(scenario: &'s Scenario, bounds: &Bounds, view: &dyn View<'_>) -> Self {
        let cap = bounds.shared_slots.map(|slots| slots.thousandths().into());
        let mut allowance = Self { scenario, cap, held: Vec::new(), total: 0 };
        if cap.is_some() {
            allowance.held = vec![0; scenario.pools.len()];
            for scaled in &bounds.pools {
                let pool = view.pool(scaled.pool);
                allowance.claim(scaled, pool.members.max(pool.target).max(scaled.min));
            }
        }
        allowance
    }

    /// The most nodes that a pool may have beside the others, and the cap that says so.
    pub(super) fn most(&self, scaled: &ScaledPool) -> (u32, Restraint) {
        let shared = self.cap.map(|cap| {
            let left = cap.saturating_sub(self.total - self.held[scaled.pool]);
            (left / self.slots_of_node(scaled)) as u32
        });
        match shared {
            Some(nodes) if nodes < scaled.max => {
                (nodes.max(scaled.min), Restraint::Cap("max_slots"))
            }
            _ => (scaled.max, Restraint::Cap(scaled.max_key)),
        }
    }

    /// The pool is to have at least this many nodes.
    pub(super) fn claim(&mut self, scaled: &ScaledPool, nodes: u32) {
        if self.cap.is_some() {
            let more = (u64::from(nodes) * self.slots_of_node(scaled))
                .saturating_sub(self.held[scaled.pool]);
            self.held[scaled.pool] += more;
            self.total += more;
        }
    }

    fn slots_of_node(&self, scaled: &ScaledPool) -> u64 {
        self.scenario.pools[scaled.pool].offerings[0].size.slots.thousandths().into()
    }
}
