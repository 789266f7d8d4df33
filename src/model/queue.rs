//! The tasks that wait for room, in a lane per shape.

use rustc_hash::FxHashMap;

use super::NodeId;
use super::line::{Entry, Line};
use crate::engine::{Arena, define_id};
use crate::scenario::spec::Venue;
use crate::units::Bytes;

define_id!(LaneId);
define_id!(VenueId);

/// A `Venue` that is cheap to copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Site<'s> {
    Pools(&'s [usize]),
    Runners(usize),
}

impl<'s> Site<'s> {
    pub(crate) fn of(venue: &'s Venue) -> Self {
        match venue {
            Venue::Pools(pools) => Self::Pools(pools),
            Venue::Runners(fleet) => Self::Runners(*fleet),
        }
    }

    pub(crate) fn pools(self) -> Option<&'s [usize]> {
        if let Self::Pools(pools) = self { Some(pools) } else { None }
    }
}

/// What the scheduler must know of a task, but for its memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Shape {
    pub(super) venue: VenueId,
    pub(super) priority: i32,
    pub(super) slots: u32,
    pub(super) avoids: Option<Avoids>,
}

/// The nodes that a task keeps off, each with its generation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Avoids {
    pub(super) nodes: Vec<(NodeId, u32)>,
    /// The memory of the smallest node that holds the task, which settles the pools that could take it.
    pub(super) memory: Bytes,
}

pub(super) struct Lane {
    pub(super) shape: Shape,
    pub(super) line: Line,
    place_among_busy: usize,
}

pub(super) struct Queue<'s> {
    pub(super) venues: Arena<VenueId, Site<'s>>,
    pub(super) lanes: Arena<LaneId, Lane>,
    by_shape: FxHashMap<Shape, LaneId>,
    /// The lanes that are not empty.
    pub(super) busy: Vec<LaneId>,
    places_given: u64,
}

impl<'s> Queue<'s> {
    pub(super) fn new() -> Self {
        Self {
            venues: Arena::new(),
            lanes: Arena::new(),
            by_shape: FxHashMap::default(),
            busy: Vec::new(),
            places_given: 0,
        }
    }

    pub(super) fn venue_id(&mut self, venue: Site<'s>) -> VenueId {
        let known = self.venues.iter().find(|(_, known)| **known == venue).map(|(id, _)| id);
        known.unwrap_or_else(|| self.venues.insert(venue))
    }

    pub(super) fn lane_for(&mut self, shape: Shape) -> LaneId {
        let new =
            |shape: &Shape| self.lanes.insert(Lane { shape: shape.clone(), line: Line::new(), place_among_busy: 0 });
        *self.by_shape.entry(shape).or_insert_with_key(new)
    }

    /// A place behind all others. Places count from 1.
    #[inline]
    pub(super) fn next_place(&mut self) -> u64 {
        self.places_given += 1;
        self.places_given
    }

    #[inline(always)]
    pub(super) fn insert(&mut self, id: LaneId, entry: Entry) {
        let lane = &mut self.lanes[id];
        if lane.line.len() == 0 {
            lane.place_among_busy = self.busy.len();
            self.busy.push(id);
        }
        lane.line.insert(entry);
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, id: LaneId, place: u64) {
        let line = &mut self.lanes[id].line;
        line.remove(place);
        if line.len() == 0 {
            self.close(id);
        }
    }

    /// Removes the lane's `plain_first`.
    #[inline(always)]
    pub(super) fn remove_first(&mut self, id: LaneId) {
        let line = &mut self.lanes[id].line;
        line.remove_plain_first();
        if line.len() == 0 {
            self.close(id);
        }
    }

    fn close(&mut self, id: LaneId) {
        let lane = &self.lanes[id];
        let index = lane.place_among_busy;
        // Sets of nodes to avoid are without number, so their lanes are not kept.
        if lane.shape.avoids.is_some() {
            self.by_shape.remove(&lane.shape);
            self.lanes.release(id);
        }
        self.busy.swap_remove(index);
        if let Some(moved) = self.busy.get(index) {
            self.lanes[*moved].place_among_busy = index;
        }
    }

    /// The lanes that are not empty, each with its venue.
    pub(super) fn busy_lanes(&self) -> impl Iterator<Item = (&Lane, Site<'s>)> {
        self.busy.iter().map(|id| &self.lanes[*id]).map(|lane| (lane, self.venues[lane.shape.venue]))
    }
}
