//! The open nodes of a pool that have a free slot, indexed so that none is ever scanned for.

use std::collections::BTreeSet;

use super::NodeId;
use crate::engine::{BitSet, Id, Key, Purpose, grown_to};
use crate::scenario::spec::Placement;
use crate::units::Bytes;

const PLACEMENT: Purpose = Purpose::new("placement");

/// The nodes that have the same number of free slots.
#[derive(Default)]
struct Level {
    count: u32,
    /// One of these two is kept: `by_memory` where memory has a limit.
    by_id: BitSet,
    by_memory: BTreeSet<(Bytes, NodeId)>,
}

#[derive(Clone, Copy)]
struct Room {
    node: NodeId,
    slots: u32,
    memory: Bytes,
}

pub(super) struct FreeNodes {
    rule: Placement,
    memory_counts: bool,
    /// Neither memory nor chance has a say, so the levels' ids are all that is kept.
    is_plain: bool,
    /// By free slots.
    levels: Vec<Level>,
    /// The highest level that is not empty, or 0, and the others that are not.
    most_slots: u32,
    lower_levels: BitSet,
    /// For `random`: all the nodes in no order, and each one's place among them.
    bag: Vec<Room>,
    place_in_bag: Vec<u32>,
}

impl FreeNodes {
    pub(super) fn new(rule: Placement, memory_counts: bool) -> Self {
        Self {
            rule,
            memory_counts,
            is_plain: !memory_counts && rule != Placement::Random,
            levels: Vec::new(),
            lower_levels: BitSet::default(),
            most_slots: 0,
            bag: Vec::new(),
            place_in_bag: Vec::new(),
        }
    }

    #[inline(always)]
    pub(super) fn is_plain(&self) -> bool {
        self.is_plain
    }

    /// As `remove` and then `insert`, in an index that `is_plain`.
    #[inline(always)]
    pub(super) fn move_plain(&mut self, node: NodeId, slots_before: u32, slots: u32) {
        if slots > 0 {
            self.join_level(slots).by_id.insert(node.index());
        }
        if slots_before > 0 {
            self.leave_level(slots_before).by_id.remove(node.index());
        }
    }

    #[inline(always)]
    pub(super) fn insert(&mut self, node: NodeId, slots: u32, memory: Bytes) {
        if slots == 0 {
            return;
        }
        if self.memory_counts {
            self.join_level(slots).by_memory.insert((memory, node));
        } else {
            self.join_level(slots).by_id.insert(node.index());
        }
        if self.rule == Placement::Random {
            *grown_to(&mut self.place_in_bag, node.index()) = self.bag.len() as u32;
            self.bag.push(Room { node, slots, memory });
        }
    }

    /// Takes out a node, given the room that it was put in with.
    #[inline(always)]
    pub(super) fn remove(&mut self, node: NodeId, slots: u32, memory: Bytes) {
        if slots == 0 {
            return;
        }
        if self.memory_counts {
            self.leave_level(slots).by_memory.remove(&(memory, node));
        } else {
            self.leave_level(slots).by_id.remove(node.index());
        }
        if self.rule == Placement::Random {
            let place = self.place_in_bag[node.index()];
            self.bag.swap_remove(place as usize);
            if let Some(moved) = self.bag.get(place as usize) {
                self.place_in_bag[moved.node.index()] = place;
            }
        }
    }

    /// Counts a node in, and gives the level that the caller must add it to.
    #[inline(always)]
    fn join_level(&mut self, slots: u32) -> &mut Level {
        let level = grown_to(&mut self.levels, slots as usize);
        level.count += 1;
        if level.count == 1 {
            match self.most_slots {
                0 => {}
                most => self.lower_levels.insert(most.min(slots) as usize),
            }
            self.most_slots = self.most_slots.max(slots);
        }
        level
    }

    #[inline(always)]
    fn leave_level(&mut self, slots: u32) -> &mut Level {
        let level = &mut self.levels[slots as usize];
        level.count -= 1;
        if level.count == 0 {
            if slots < self.most_slots {
                self.lower_levels.remove(slots as usize);
            } else {
                self.most_slots = self.lower_levels.pop_last().unwrap_or(0) as u32;
            }
        }
        level
    }

    #[inline(always)]
    pub(super) fn has_room(&self) -> bool {
        self.most_slots > 0
    }

    /// The most memory that a node with `slots` free has; none if no node has the slots.
    #[inline(always)]
    pub(super) fn most_memory(&self, slots: u32) -> Option<Bytes> {
        if slots > self.most_slots {
            None
        } else if self.memory_counts {
            self.most_memory_among(slots, |_| true)
        } else {
            Some(Bytes::UNLIMITED)
        }
    }

    /// As `most_memory`, among the nodes that are `allowed`.
    pub(super) fn most_memory_among(&self, slots: u32, allowed: impl Fn(NodeId) -> bool) -> Option<Bytes> {
        let most = |level: &Level| match level.by_memory.iter().rfind(|(_, node)| allowed(*node)) {
            None => level.by_id.iter_from(0).map(NodeId::new).any(&allowed).then_some(Bytes::UNLIMITED),
            roomiest => roomiest.map(|(memory, _)| *memory),
        };
        self.levels_from(slots).filter_map(most).max()
    }

    /// The node that the rule chooses among those with room. Ties go to the most memory under
    /// `spread`, the least under `pack`, and then to the lowest position.
    #[inline(always)]
    pub(super) fn pick(&self, slots: u32, memory: Bytes, key: impl FnOnce() -> Key) -> Option<NodeId> {
        if slots > self.most_slots {
            return None;
        }
        if !self.is_plain {
            return self.pick_any(slots, memory, key());
        }
        let is_roomiest = self.rule == Placement::Spread || slots == self.most_slots;
        let level = if is_roomiest { self.most_slots as usize } else { self.tightest_level(slots) };
        self.levels[level].by_id.first().map(NodeId::new)
    }

    #[inline(never)]
    fn tightest_level(&self, slots: u32) -> usize {
        self.lower_levels.next(slots as usize).unwrap_or(self.most_slots as usize)
    }

    #[inline(never)]
    fn pick_any(&self, slots: u32, memory: Bytes, key: Key) -> Option<NodeId> {
        self.pick_among(slots, memory, key, |_| true)
    }

    /// As `pick`, among the nodes that are `allowed`.
    pub(super) fn pick_among(
        &self,
        slots: u32,
        memory: Bytes,
        key: Key,
        allowed: impl Fn(NodeId) -> bool,
    ) -> Option<NodeId> {
        let tightest = |level: &Level| level.rising_from(memory).find(|node| allowed(*node));
        match self.rule {
            Placement::Pack => self.levels_from(slots).find_map(tightest),
            Placement::Spread if self.memory_counts => {
                self.levels_from(slots).filter_map(|level| level.roomiest(memory, &allowed)).last()
            }
            Placement::Spread => self.levels_from(slots).filter_map(tightest).last(),
            Placement::Random => {
                self.most_memory(slots).filter(|most| *most >= memory)?;
                // Guessing is quick while many nodes fit, and listing them is quick while few do.
                let guess = |round: usize| self.bag[key.with(round as u64).below(PLACEMENT, self.bag.len())];
                let fits = |room: &Room| room.slots >= slots && room.memory >= memory && allowed(room.node);
                (0..=self.bag.len().isqrt()).map(guess).find(fits).map(|room| room.node).or_else(|| {
                    let all =
                        || self.levels_from(slots).flat_map(|it| it.rising_from(memory)).filter(|it| allowed(*it));
                    all().nth(key.below(PLACEMENT, all().count()))
                })
            }
        }
    }

    fn levels_from(&self, slots: u32) -> impl Iterator<Item = &Level> {
        let highest = (self.has_room() && slots <= self.most_slots).then_some(self.most_slots as usize);
        self.lower_levels.iter_from(slots as usize).chain(highest).map(|level| &self.levels[level])
    }
}

impl Level {
    /// The nodes with at least `memory` free, by rising memory and then position.
    fn rising_from(&self, memory: Bytes) -> impl Iterator<Item = NodeId> {
        let limited = self.by_memory.range((memory, NodeId::new(0))..).map(|(_, node)| *node);
        self.by_id.iter_from(0).map(NodeId::new).chain(limited)
    }

    fn roomiest(&self, memory: Bytes, allowed: impl Fn(NodeId) -> bool) -> Option<NodeId> {
        let (most, _) = self.by_memory.range((memory, NodeId::new(0))..).rfind(|(_, node)| allowed(*node))?;
        self.rising_from(*most).find(|node| allowed(*node))
    }
}
