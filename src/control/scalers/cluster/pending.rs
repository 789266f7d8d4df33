//! The pending work of one scan, as it is given nodes.

use super::snapshot::{ClusterSnapshot, NodeGroup};
use crate::control::scalers::demand::SlotDemand;
use crate::control::{Load, View, packing};
use crate::scenario::Scenario;
use crate::scenario::spec::{Offering, ScaledPool};

pub(super) struct Pending<'a, 's> {
    scenario: &'s Scenario,
    pools: &'s [ScaledPool],
    groups: &'a [NodeGroup],
    /// What has no node yet.
    left: SlotDemand<'s>,
    /// For each group, if tasks may span nodes:
    /// the nodes on their way, and how many of each load they took.
    promised: Vec<(u32, Vec<u32>)>,
}

impl<'a, 's> Pending<'a, 's> {
    /// Leaves out what the nodes on their way will hold.
    pub(super) fn new(
        scenario: &'s Scenario,
        pools: &'s [ScaledPool],
        snapshot: &'a ClusterSnapshot<'s>,
        may_span: bool,
        view: &dyn View<'s>,
    ) -> Self {
        let mut left = snapshot.pending.clone();
        let mut promised = Vec::new();
        for (scaled, group) in pools.iter().zip(&snapshot.groups) {
            let coming = view.pool(scaled.pool).target.saturating_sub(group.arrived);
            let before = if may_span { left.loads.clone() } else { Vec::new() };
            packing::pack_beside(
                &mut left.loads,
                scaled.pool,
                &group.free,
                scenario.pools[scaled.pool].room(),
                coming,
            );
            let taken =
                before.iter().zip(&left.loads).map(|(before, after)| before.count - after.count);
            promised.extend(may_span.then(|| (coming, taken.collect())));
        }
        Self { scenario, pools, groups: &snapshot.groups, left, promised }
    }

    pub(super) fn loads(&self) -> &[Load<'s>] {
        &self.left.loads
    }

    pub(super) fn tasks(&self) -> u64 {
        self.left.tasks()
    }

    pub(super) fn offering(&self, group: usize) -> &'s Offering {
        &self.scenario.pools[self.pools[group].pool].offerings[0]
    }

    /// Gives the work up to `most` new nodes of a group, and says how many it takes.
    pub(super) fn add_nodes(&mut self, group: usize, most: u32) -> u32 {
        let mut loads = std::mem::take(&mut self.left.loads);
        let added = self.pack(&mut loads, group, most);
        self.left.loads = loads;
        added
    }

    /// As `add_nodes`, on a copy of its `loads`.
    pub(super) fn pack(&self, loads: &mut [Load<'s>], group: usize, most: u32) -> u32 {
        let pool = self.pools[group].pool;
        let room = self.offering(group).room;
        let Some((coming, taken)) = self.promised.get(group).filter(|_| packing::count(loads) > 0)
        else {
            return packing::pack(loads, pool, room, most);
        };
        // A task may lie on old nodes and new ones at once, so all that goes to this pool is packed
        // anew.
        let mut all = loads.to_vec();
        all.iter_mut().zip(taken).for_each(|(load, taken)| load.count += taken);
        let used =
            packing::pack_beside(&mut all, pool, &self.groups[group].free, room, coming + most);
        loads
            .iter_mut()
            .zip(all)
            .for_each(|(load, after)| load.count = load.count.min(after.count));
        used.saturating_sub(*coming)
    }
}
