//! The roomiest of some nodes, kept by a knockout among them, so that a change replays only one node's matches.

use std::hint::select_unpredictable;

use crate::engine::Id;
use crate::model::NodeId;
use crate::units::{Bytes, Resources, Slots};

/// The winners among some nodes, each as one number that compares at once. With no node, both are 0.
#[derive(Clone, Copy, Default, PartialEq)]
struct Winners {
    /// Slots, then memory, then the lowest position.
    by_slots: u128,
    /// Memory, then slots.
    by_memory: u128,
}

impl Winners {
    #[inline]
    fn only(node: NodeId, room: Resources) -> Self {
        let slots = u128::from(room.slots.thousandths());
        let memory = u128::from(room.memory.0);
        Self { by_slots: slots << 96 | memory << 32 | u128::from(!(node.index() as u32)), by_memory: memory << 64 | slots }
    }

    #[inline]
    fn with(self, other: Self) -> Self {
        let greater = |a: u128, b: u128| select_unpredictable(a > b, a, b);
        Self { by_slots: greater(self.by_slots, other.by_slots), by_memory: greater(self.by_memory, other.by_memory) }
    }

    /// The room of the winner by slots.
    #[inline]
    fn roomiest(self) -> Resources {
        Resources { slots: Slots::from_thousandths((self.by_slots >> 96) as u32), memory: Bytes((self.by_slots >> 32) as u64) }
    }

    #[inline]
    fn roomiest_node(self) -> NodeId {
        NodeId::new(!(self.by_slots as u32) as usize)
    }

    /// The room of the winner by memory.
    #[inline]
    fn deepest(self) -> Resources {
        Resources { slots: Slots::from_thousandths(self.by_memory as u32), memory: Bytes((self.by_memory >> 64) as u64) }
    }

    /// If not, none of the nodes holds `request`.
    #[inline]
    fn may_hold(self, request: Resources) -> bool {
        self.by_slots > 0 && self.roomiest().slots >= request.slots && self.deepest().memory >= request.memory
    }
}

/// Up to this many places, replaying every match costs less than guessing wrongly where to stop.
const FEW_PLACES: usize = 512;

pub(super) struct Tournament {
    /// The final is at 1, and match `m` is between the winners of `2m` and `2m + 1`. The second half are the nodes.
    matches: Vec<Winners>,
}

impl Tournament {
    pub(super) fn new() -> Self {
        Self { matches: vec![Winners::default(); 2] }
    }

    #[inline]
    fn places(&self) -> usize {
        self.matches.len() / 2
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.matches[1].by_slots == 0
    }

    /// Enters the node at `position` with this room, which has slots; or with none, withdraws it.
    #[inline]
    pub(super) fn set(&mut self, node: NodeId, position: usize, room: Option<Resources>) {
        if position >= self.places() {
            self.grow_past(position);
        }
        let stops_early = self.places() > FEW_PLACES;
        let mut at = self.places() + position;
        let mut winners = room.map_or(Winners::default(), |room| Winners::only(node, room));
        self.matches[at] = winners;
        while at > 1 {
            winners = winners.with(self.matches[at ^ 1]);
            at /= 2;
            if stops_early && self.matches[at] == winners {
                break;
            }
            self.matches[at] = winners;
        }
    }

    #[cold]
    fn grow_past(&mut self, position: usize) {
        let places = (position + 1).next_power_of_two();
        let mut matches = vec![Winners::default(); 2 * places];
        matches[places..][..self.places()].copy_from_slice(&self.matches[self.places()..]);
        (1..places).rev().for_each(|at| matches[at] = matches[2 * at].with(matches[2 * at + 1]));
        self.matches = matches;
    }

    /// The most memory of a node with at least `slots`, which are above zero.
    #[inline]
    pub(super) fn most_memory(&self, slots: Slots) -> Option<Bytes> {
        match self.matches[1] {
            all if all.roomiest().slots < slots => None,
            all if all.deepest().slots >= slots => Some(all.deepest().memory),
            all => Some(self.most_memory_under(1, slots, all.roomiest().memory)),
        }
    }

    /// The greater of that and `found`.
    fn most_memory_under(&self, at: usize, slots: Slots, found: Bytes) -> Bytes {
        [2 * at, 2 * at + 1].into_iter().fold(found, |found, at| match self.matches[at] {
            some if some.roomiest().slots < slots || some.deepest().memory <= found => found,
            some if some.deepest().slots >= slots => some.deepest().memory,
            some => self.most_memory_under(at, slots, found.max(some.roomiest().memory)),
        })
    }

    /// Whether the node with the most slots holds `request`.
    #[inline]
    pub(super) fn roomiest_holds(&self, request: Resources) -> bool {
        self.matches[1].roomiest().holds(request)
    }

    /// Of the nodes that hold `request` and are `allowed`: the one with the most slots, then memory, then the first.
    #[inline]
    pub(super) fn roomiest(&self, request: Resources, allowed: &impl Fn(NodeId) -> bool) -> Option<NodeId> {
        let best = self.roomiest_under(1, request, allowed, Winners::default());
        (best.by_slots > 0).then(|| best.roomiest_node())
    }

    fn roomiest_under(&self, at: usize, request: Resources, allowed: &impl Fn(NodeId) -> bool, best: Winners) -> Winners {
        let some = self.matches[at];
        if some.by_slots <= best.by_slots || !some.may_hold(request) {
            return best;
        }
        if some.roomiest().holds(request) && allowed(some.roomiest_node()) {
            return some;
        }
        if at >= self.places() {
            return best;
        }
        let best = self.roomiest_under(2 * at, request, allowed, best);
        self.roomiest_under(2 * at + 1, request, allowed, best)
    }

    /// The nodes that hold `request`, by position.
    pub(super) fn fitting(&self, request: Resources) -> impl Iterator<Item = (Resources, NodeId)> {
        // From a match to the next that is not under it; 0 past the last.
        let beyond = |at: usize| Some((at + 1) >> (at + 1).trailing_zeros()).filter(|next| *next > 1).unwrap_or(0);
        let mut at = 1;
        std::iter::from_fn(move || {
            while at > 0 {
                let some = self.matches[at];
                let may_hold = some.may_hold(request);
                let is_node = at >= self.places();
                at = if may_hold && !is_node { 2 * at } else { beyond(at) };
                if may_hold && is_node {
                    return Some((some.roomiest(), some.roomiest_node()));
                }
            }
            None
        })
    }
}

#[cfg(test)]
mod tests {
    use std::cmp::Reverse;

    use super::*;
    use crate::engine::{Key, Purpose};

    #[test]
    fn agrees_with_a_scan_of_a_plain_list() {
        for nodes in [1, 7, 700] {
            let mut rooms = Tournament::new();
            let mut peer: Vec<Option<Resources>> = vec![None; nodes];
            for step in 0..3_000_u64 {
                let draw = |purpose, bound| Key::new(4).with(step).below(Purpose::new(purpose), bound);
                let size = |slots, memory| Resources {
                    slots: Slots::from_thousandths(1 + draw(slots, 20) as u32),
                    memory: Bytes(draw(memory, 20) as u64),
                };
                let position = draw("node", nodes);
                peer[position] = (draw("stays", 3) > 0).then(|| size("slots", "memory"));
                rooms.set(NodeId::new(position), position, peer[position]);
                let request = size("slots asked", "memory asked");
                let all = || peer.iter().enumerate().filter_map(|(index, room)| Some(((*room)?, NodeId::new(index))));
                let fitting = || all().filter(|(room, _)| room.holds(request));
                let is_odd = |node: NodeId| node.index() % 2 == 1;
                let roomiest = fitting().filter(|it| is_odd(it.1)).max_by_key(|(room, node)| (*room, Reverse(*node)));
                let most_memory = all().filter(|it| it.0.slots >= request.slots).map(|(room, _)| room.memory).max();
                assert!(rooms.fitting(request).eq(fitting()));
                assert_eq!(rooms.roomiest(request, &is_odd), roomiest.map(|(_, node)| node));
                assert_eq!(rooms.most_memory(request.slots), most_memory);
            }
        }
    }
}
