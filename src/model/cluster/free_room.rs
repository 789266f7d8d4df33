//! The open nodes of a pool that have room, indexed at a cost that depends on neither their size nor its unit.

use super::sorted_rooms::SortedRooms;
use crate::engine::{BitSet, Id, Key, Purpose, grown_to};
use crate::model::NodeId;
use crate::scenario::spec::Placement;
use crate::units::{Bytes, Resources, Slots};

const PLACEMENT: Purpose = Purpose::new("placement");

pub(crate) struct FreeRoom {
    rule: Placement,
    /// The most room that a node of the pool can have.
    whole: Resources,
    /// The nodes that have all of that. They differ only in position, so they need no sorting.
    empty: BitSet,
    others: SortedRooms,
    /// For `random`: all the nodes in no order, and each one's place among them.
    bag: Vec<(Resources, NodeId)>,
    place_in_bag: Vec<u32>,
}

impl FreeRoom {
    pub(super) fn new(rule: Placement, whole: Resources) -> Self {
        let others = SortedRooms::default();
        Self { rule, whole, empty: BitSet::default(), others, bag: Vec::new(), place_in_bag: Vec::new() }
    }

    #[inline(always)]
    pub(super) fn insert(&mut self, node: NodeId, room: Resources) {
        if room.slots == Slots::ZERO {
            return;
        }
        if room == self.whole {
            self.empty.insert(node.index())
        } else {
            self.others.insert(room, node)
        }
        if self.rule == Placement::Random {
            self.put_in_bag(node, room);
        }
    }

    /// Takes out a node, given the room that it was put in with.
    #[inline(always)]
    pub(super) fn remove(&mut self, node: NodeId, room: Resources) {
        if room.slots == Slots::ZERO {
            return;
        }
        if room == self.whole {
            self.empty.remove(node.index())
        } else {
            self.others.remove(room, node)
        }
        if self.rule == Placement::Random {
            self.take_from_bag(node);
        }
    }

    fn put_in_bag(&mut self, node: NodeId, room: Resources) {
        *grown_to(&mut self.place_in_bag, node.index()) = self.bag.len() as u32;
        self.bag.push((room, node));
    }

    fn take_from_bag(&mut self, node: NodeId) {
        let place = self.place_in_bag[node.index()];
        self.bag.swap_remove(place as usize);
        if let Some((_, moved)) = self.bag.get(place as usize) {
            self.place_in_bag[moved.index()] = place;
        }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.empty.is_empty() && self.others.is_empty()
    }

    /// The most memory that a node with `slots` free has; none if no node has the slots.
    #[inline]
    pub(crate) fn most_memory(&self, slots: Slots) -> Option<Bytes> {
        let on_empty = (slots <= self.whole.slots && !self.empty.is_empty()).then_some(self.whole.memory);
        if self.others.is_empty() { on_empty } else { on_empty.max(self.others.most_memory(slots)) }
    }

    /// As `most_memory`, among the nodes that are `allowed`.
    pub(crate) fn most_memory_among(&self, slots: Slots, allowed: impl Fn(NodeId) -> bool) -> Option<Bytes> {
        let most = self.most_memory(slots)?;
        let mut found = None;
        for (room, _) in self.fitting(Resources { slots, memory: Bytes(0) }).filter(|(_, node)| allowed(*node)) {
            found = found.max(Some(room.memory));
            if room.memory == most {
                break;
            }
        }
        found
    }

    /// The node that the rule chooses among those with room. Ties go to the most memory under
    /// `spread`, the least under `pack`, and then to the lowest position.
    #[inline]
    pub(crate) fn pick(&self, request: Resources, key: impl FnOnce() -> Key) -> Option<NodeId> {
        match self.rule {
            Placement::Random => self.pick_at_random(request, key(), |_| true),
            _ if self.others.is_empty() => self.empty.first().filter(|_| self.whole.holds(request)).map(NodeId::new),
            _ => self.pick_in_order(request, |_| true),
        }
    }

    /// As `pick`, among the nodes that are `allowed`.
    pub(crate) fn pick_among(&self, request: Resources, key: Key, allowed: impl Fn(NodeId) -> bool) -> Option<NodeId> {
        match self.rule {
            Placement::Random => self.pick_at_random(request, key, allowed),
            _ => self.pick_in_order(request, allowed),
        }
    }

    fn pick_in_order(&self, request: Resources, allowed: impl Fn(NodeId) -> bool) -> Option<NodeId> {
        let first_empty = || self.empty_that_hold(request).find(|node| allowed(*node));
        match self.rule {
            Placement::Pack => self.others.tightest(request, &allowed).or_else(first_empty),
            _ => first_empty().or_else(|| self.others.roomiest(request, &allowed)),
        }
    }

    /// Guessing is quick while many nodes fit, and listing them is quick while few do.
    fn pick_at_random(&self, request: Resources, key: Key, allowed: impl Fn(NodeId) -> bool) -> Option<NodeId> {
        self.most_memory(request.slots).filter(|most| *most >= request.memory)?;
        let guess = |round: usize| self.bag[key.with(round as u64).below(PLACEMENT, self.bag.len())];
        let suits = |(room, node): &(Resources, NodeId)| room.holds(request) && allowed(*node);
        let listed = || self.fitting(request).filter(suits);
        let guessed = (0..=self.bag.len().isqrt()).map(guess).find(suits);
        guessed.or_else(|| listed().nth(key.below(PLACEMENT, listed().count()))).map(|(_, node)| node)
    }

    /// The nodes that hold `request`, by rising room and then position.
    pub(crate) fn fitting(&self, request: Resources) -> impl Iterator<Item = (Resources, NodeId)> {
        self.others.fitting(request).chain(self.empty_that_hold(request).map(|node| (self.whole, node)))
    }

    /// The nodes that have the most room that any can, by position.
    pub(crate) fn empty(&self) -> impl Iterator<Item = NodeId> {
        self.empty_that_hold(Resources::NONE)
    }

    fn empty_that_hold(&self, request: Resources) -> impl Iterator<Item = NodeId> {
        let first = self.empty.first().filter(|_| self.whole.holds(request));
        std::iter::successors(first, |index| self.empty.next(index + 1)).map(NodeId::new)
    }
}
