//! The open nodes of a pool that have a free slot, indexed so that none is ever scanned for.

use std::collections::BTreeSet;

use super::NodeId;
use crate::engine::{BitSet, Id, Key, Purpose};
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
    /// By free slots, and which of them are not empty.
    levels: Vec<Level>,
    occupied: BitSet,
    most_slots: u32,
    /// For `random`: all the nodes in no order, and each one's place among them.
    bag: Vec<Room>,
    place_in_bag: Vec<u32>,
}

impl FreeNodes {
    pub(super) fn new(rule: Placement, memory_counts: bool) -> Self {
        let (is_plain, (levels, occupied)) = (!memory_counts && rule != Placement::Random, Default::default());
        Self {
            rule,
            memory_counts,
            is_plain,
            levels,
            occupied,
            most_slots: 0,
            bag: Vec::new(),
            place_in_bag: Vec::new(),
        }
    }

    #[inline(always)]
    pub(super) fn insert(&mut self, node: NodeId, slots: u32, memory: Bytes) {
        if slots == 0 {
            return;
        }
        if self.levels.get(slots as usize).is_none_or(|level| level.count == 0) {
            self.open_level(slots);
        }
        let level = &mut self.levels[slots as usize];
        level.count += 1;
        if self.is_plain { level.by_id.insert(node.index()) } else { self.insert_room(Room { node, slots, memory }) }
    }

    fn open_level(&mut self, slots: u32) {
        if self.levels.len() <= slots as usize {
            self.levels.resize_with(slots as usize + 1, Level::default);
        }
        self.occupied.insert(slots as usize);
        self.most_slots = self.most_slots.max(slots);
    }

    #[inline(never)]
    fn insert_room(&mut self, room @ Room { node, slots, memory }: Room) {
        let level = &mut self.levels[slots as usize];
        if self.memory_counts {
            _ = level.by_memory.insert((memory, node))
        } else {
            level.by_id.insert(node.index())
        }
        if self.rule == Placement::Random {
            self.place_in_bag.resize(self.place_in_bag.len().max(node.index() + 1), 0);
            self.place_in_bag[node.index()] = self.bag.len() as u32;
            self.bag.push(room);
        }
    }

    /// Takes out a node, given the room that it was put in with.
    #[inline(always)]
    pub(super) fn remove(&mut self, node: NodeId, slots: u32, memory: Bytes) {
        if slots == 0 {
            return;
        }
        let level = &mut self.levels[slots as usize];
        level.count -= 1;
        let is_last = level.count == 0;
        if self.is_plain {
            level.by_id.remove(node.index())
        } else {
            self.remove_room(Room { node, slots, memory })
        }
        if is_last {
            self.occupied.remove(slots as usize);
            self.most_slots = self.occupied.last().unwrap_or(0) as u32;
        }
    }

    #[inline(never)]
    fn remove_room(&mut self, Room { node, slots, memory }: Room) {
        let level = &mut self.levels[slots as usize];
        if self.memory_counts {
            _ = level.by_memory.remove(&(memory, node))
        } else {
            level.by_id.remove(node.index())
        }
        if self.rule == Placement::Random {
            let place = self.place_in_bag[node.index()];
            self.bag.swap_remove(place as usize);
            if let Some(moved) = self.bag.get(place as usize) {
                self.place_in_bag[moved.node.index()] = place;
            }
        }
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
        let level = if is_roomiest { self.most_slots as usize } else { self.tightest_level(slots)? };
        self.levels[level].by_id.first().map(NodeId::new)
    }

    #[inline(never)]
    fn tightest_level(&self, slots: u32) -> Option<usize> {
        self.occupied.next(slots as usize)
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
        self.occupied.iter_from(slots as usize).map(|level| &self.levels[level])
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
