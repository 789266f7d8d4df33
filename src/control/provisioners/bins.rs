//! The free room of nodes that exist, as a plan hands it out.

use crate::control::NodeView;
use crate::model::{Load, NodeId};
use crate::units::Resources;

pub(super) struct Bin {
    pub(super) node: NodeId,
    pool: usize,
    pub(super) is_up: bool,
    free: Resources,
    /// How many more tenants it takes.
    places: u64,
}

impl Bin {
    pub(super) fn new(pool: usize, node: &NodeView) -> Self {
        Self {
            node: node.name.id,
            pool,
            is_up: node.down_since.is_none(),
            free: node.free,
            places: node.tenancies_left,
        }
    }

    fn takes(&self, size: Resources) -> bool {
        self.free.holds(size) && self.places > 0
    }
}

/// In the order in which they are tried.
#[derive(Default)]
pub(super) struct Bins {
    bins: Vec<Bin>,
    /// Each change so far: a bin, with its room and its places before.
    changes: Vec<(usize, Resources, u64)>,
}

impl Extend<Bin> for Bins {
    fn extend<T: IntoIterator<Item = Bin>>(&mut self, bins: T) {
        self.bins.extend(bins);
    }
}

impl Bins {
    /// First fit, for tasks of one node each. Takes what it places out of `load`.
    pub(super) fn fill(&mut self, load: &mut Load<'_>) {
        for index in 0..self.bins.len() {
            let bin = &self.bins[index];
            if load.count == 0 {
                break;
            } else if bin.takes(load.size) && load.pools.contains(&bin.pool) {
                let count = bin.free.times_it_holds(load.size).min(load.count);
                let count = u64::from(count).min(bin.places) as u32;
                self.take(index, load.size, count);
                load.count -= count;
            }
        }
    }

    /// Those of a pool that have room for `size`.
    pub(super) fn with_room(&self, pool: usize, size: Resources) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.bins.len()).filter(move |index| self.bins[*index].pool == pool && self.takes(*index, size))
    }

    pub(super) fn takes(&self, index: usize, size: Resources) -> bool {
        self.bins[index].takes(size)
    }

    pub(super) fn take(&mut self, index: usize, size: Resources, count: u32) {
        let bin = &mut self.bins[index];
        self.changes.push((index, bin.free, bin.places));
        bin.free -= size.times(count);
        bin.places -= u64::from(count);
    }

    /// Leaves a node out. The first bins must be in the order of their ids, and it must be among `sorted` of them.
    pub(super) fn close(&mut self, node: NodeId, sorted: usize) {
        if let Ok(index) = self.bins[..sorted].binary_search_by_key(&node, |bin| bin.node) {
            let bin = &mut self.bins[index];
            self.changes.push((index, bin.free, std::mem::take(&mut bin.places)));
        }
    }

    pub(super) fn len(&self) -> usize {
        self.bins.len()
    }

    /// Those that were given something, some more than once.
    pub(super) fn used(&self) -> impl Iterator<Item = &Bin> {
        self.changes.iter().map(|(index, ..)| &self.bins[*index])
    }

    /// Makes the changes so far stay.
    pub(super) fn commit(&mut self) {
        self.changes.clear();
    }

    /// Takes back the changes since `commit`.
    pub(super) fn undo(&mut self) {
        for (index, free, places) in self.changes.drain(..).rev() {
            self.bins[index].free = free;
            self.bins[index].places = places;
        }
    }
}
