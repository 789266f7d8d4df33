//! Snapshots at even steps, of a run whose length is not known in advance.

use super::record::{FleetSnapshot, PoolSnapshot, Snapshot};
use crate::model::World;
use crate::units::{Instant, Span};

const MOST_SNAPSHOTS: usize = 1_200;
/// Each step is a multiple of the one before, so that a longer one keeps some of the snapshots:
/// 1 s, 5 s, 10 s, 30 s, 1 m, 5 m, 10 m, 30 m, 1 h, and from there twice as long each time.
const STEP_GROWTH: [usize; 8] = [5, 2, 3, 2, 5, 2, 3, 2];

pub(super) struct Timeline {
    step: Span,
    times_grown: usize,
    snapshots: Vec<Snapshot>,
}

impl Timeline {
    pub(super) fn new() -> Self {
        Self { step: Span::SECOND, times_grown: 0, snapshots: Vec::new() }
    }

    pub(super) fn next_snapshot(&self) -> Instant {
        Instant::at(self.step * self.snapshots.len() as u64)
    }

    pub(super) fn snapshot_if_due(&mut self, world: &World<'_>) {
        if world.now() < self.next_snapshot() {
            return;
        }
        self.snapshots.push(snapshot(world));
        if self.snapshots.len() > MOST_SNAPSHOTS {
            let growth = STEP_GROWTH.get(self.times_grown).copied().unwrap_or(2);
            self.snapshots = self.snapshots.drain(..).step_by(growth).collect();
            self.step = self.step * growth as u64;
            self.times_grown += 1;
        }
    }

    pub(super) fn finish(mut self, world: &World<'_>) -> Vec<Snapshot> {
        self.snapshots.pop_if(|last| last.at == world.now());
        self.snapshots.push(snapshot(world));
        self.snapshots
    }
}

pub(super) fn snapshot(world: &World<'_>) -> Snapshot {
    let work = world.work();
    let pools = world.cluster().pools().iter().enumerate().map(|(index, pool)| PoolSnapshot {
        target: pool.target(),
        nodes: pool.by_state(),
        busy_slots: work.busy_slots_in(index),
    });
    let fleets = world.runners().fleets().iter().map(|fleet| {
        let idle = fleet.idle_pods().value() as u32;
        let starting = fleet.pods().value() as u32 - idle - fleet.busy();
        FleetSnapshot { target: fleet.target(), starting, idle, busy: fleet.busy() }
    });
    Snapshot {
        at: world.now(),
        queued: world.waiting_tasks(),
        running: work.running(),
        pools: pools.collect(),
        fleets: fleets.collect(),
    }
}
