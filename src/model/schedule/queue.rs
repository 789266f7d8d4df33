//! The tasks that wait for room, in a lane for each shape.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::line::{Entry, Line};
use super::{Destination, Request};
use crate::engine::{Arena, Id, define_id};
use crate::model::NodeRef;
use crate::scenario::spec;
use crate::units::{Bytes, Resources, Slots};

define_id!(LaneId);
define_id!(
    /// A destination and a priority.
    ClassId
);

struct Class<'s> {
    destination: Destination<'s>,
    priority: i32,
    /// The lane that its last task joined, unless that avoids nodes. The next mostly joins the same.
    last_lane: Option<(Slots, LaneId)>,
}

/// What the tasks of a lane have in common.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Shape {
    class: ClassId,
    slots: Slots,
    avoids: Option<Avoids>,
}

/// The nodes that a task keeps off.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Avoids {
    pub(super) nodes: Vec<NodeRef>,
    /// The memory of the smallest node that holds the task, which settles the pools that could take it.
    pub(super) memory: Bytes,
}

pub(super) struct Lane<'s> {
    class: ClassId,
    pub(super) destination: Destination<'s>,
    priority: i32,
    pub(super) slots: Slots,
    pub(super) avoids: Option<Avoids>,
    pub(super) line: Line,
    place_among_busy: usize,
}

/// Lower goes first: by priority, then by place.
pub(super) type Turn = (Reverse<i32>, u64);

impl Lane<'_> {
    #[inline]
    pub(super) fn turn_of(&self, entry: Entry) -> Turn {
        (Reverse(self.priority), entry.place)
    }

    #[inline]
    pub(super) fn size_of(&self, entry: Entry) -> Resources {
        Resources { slots: self.slots, memory: entry.memory }
    }
}

pub(super) struct Queue<'s> {
    pools: &'s [spec::Pool],
    classes: Vec<Class<'s>>,
    lanes: Arena<LaneId, Lane<'s>>,
    by_shape: FxHashMap<Shape, LaneId>,
    /// The lanes that are not empty.
    busy: Vec<LaneId>,
}

impl<'s> Queue<'s> {
    pub(super) fn new(pools: &'s [spec::Pool]) -> Self {
        Self { pools, classes: Vec::new(), lanes: Arena::new(), by_shape: FxHashMap::default(), busy: Vec::new() }
    }

    pub(super) fn class(&mut self, destination: Destination<'s>, priority: i32) -> ClassId {
        let known =
            self.classes.iter().position(|class| (class.destination, class.priority) == (destination, priority));
        ClassId::new(known.unwrap_or_else(|| {
            self.classes.push(Class { destination, priority, last_lane: None });
            self.classes.len() - 1
        }))
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.busy.is_empty()
    }

    /// The lanes that are not empty, in no order.
    #[inline]
    pub(super) fn lanes(&self) -> impl ExactSizeIterator<Item = (LaneId, &Lane<'s>)> {
        self.busy.iter().map(|id| (*id, &self.lanes[*id]))
    }

    #[inline(always)]
    pub(super) fn insert(&mut self, request: Request) -> LaneId {
        let id = match self.classes[request.class.index()].last_lane {
            Some((slots, lane)) if slots == request.size.slots && request.avoids.is_empty() => lane,
            _ => self.lane_for(&request),
        };
        let lane = &mut self.lanes[id];
        if lane.line.len() == 0 {
            lane.place_among_busy = self.busy.len();
            self.busy.push(id);
        }
        lane.line.insert(Entry { place: request.place, task: request.task, memory: request.size.memory });
        id
    }

    fn lane_for(&mut self, request: &Request) -> LaneId {
        let avoids = (!request.avoids.is_empty())
            .then(|| Avoids { nodes: request.avoids.to_vec(), memory: self.least_node_memory(request.size.memory) });
        let slots = request.size.slots;
        let class = &mut self.classes[request.class.index()];
        let id = *self.by_shape.entry(Shape { class: request.class, slots, avoids }).or_insert_with_key(|shape| {
            self.lanes.insert(Lane {
                class: shape.class,
                destination: class.destination,
                priority: class.priority,
                slots,
                avoids: shape.avoids.clone(),
                line: Line::new(),
                place_among_busy: 0,
            })
        });
        if request.avoids.is_empty() {
            class.last_lane = Some((slots, id));
        }
        id
    }

    fn least_node_memory(&self, needed: Bytes) -> Bytes {
        let sizes = self.pools.iter().flat_map(|pool| pool.offerings.iter()).map(|offering| offering.room.memory);
        sizes.filter(|memory| *memory >= needed).min().unwrap_or(Bytes::UNLIMITED)
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, id: LaneId, place: u64) {
        let lane = &mut self.lanes[id];
        lane.line.remove(place);
        if lane.line.len() > 0 {
            return;
        }
        let index = lane.place_among_busy;
        if lane.avoids.is_some() {
            self.forget(id);
        }
        self.busy.swap_remove(index);
        if let Some(moved) = self.busy.get(index) {
            self.lanes[*moved].place_among_busy = index;
        }
    }

    /// Sets of nodes to avoid are without number, so their lanes are not kept.
    fn forget(&mut self, id: LaneId) {
        let lane = &mut self.lanes[id];
        self.by_shape.remove(&Shape { class: lane.class, slots: lane.slots, avoids: lane.avoids.take() });
        self.lanes.release(id);
    }
}
