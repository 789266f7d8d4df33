//! Records behind typed ids.
//! A place is used again, but under a new id, so that a stale id is caught.

use std::num::NonZeroU32;
use std::ops::{Index, IndexMut};

/// The low bits of an id are its place, counted from 1 so that an `Option` of it is no larger.
/// The rest count the uses of that place, and wrap round.
const PLACE_BITS: u32 = 26;

pub(crate) trait Id: Copy + Eq {
    fn from_bits(bits: NonZeroU32) -> Self;
    fn bits(self) -> NonZeroU32;

    /// The first id of a place.
    #[inline]
    fn new(index: usize) -> Self {
        assert!(index + 1 < 1 << PLACE_BITS, "the limits keep places few");
        Self::from_bits(NonZeroU32::MIN.saturating_add(index as u32))
    }

    #[inline]
    fn index(self) -> usize {
        ((self.bits().get() - 1) % (1 << PLACE_BITS)) as usize
    }

    /// The next id of the same place.
    #[inline]
    fn successor(self) -> Self {
        NonZeroU32::new(self.bits().get().wrapping_add(1 << PLACE_BITS))
            .map_or(self, Self::from_bits)
    }
}

macro_rules! define_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) struct $name(std::num::NonZeroU32);

        impl $crate::engine::Id for $name {
            fn from_bits(bits: std::num::NonZeroU32) -> Self {
                Self(bits)
            }

            fn bits(self) -> std::num::NonZeroU32 {
                self.0
            }
        }
    };
}
pub(crate) use define_id;

/// The item at `index`, in a list that grows to have one.
#[inline(always)]
pub(crate) fn grown_to<T: Default>(items: &mut Vec<T>, index: usize) -> &mut T {
    #[cold]
    #[inline(never)]
    fn grow<T: Default>(items: &mut Vec<T>, index: usize) -> &mut T {
        items.resize_with(index + 1, T::default);
        &mut items[index]
    }
    if index < items.len() { &mut items[index] } else { grow(items, index) }
}

/// Debug builds panic when it is indexed by an id that has been released.
/// An id that may be stale goes through `get`.
pub(crate) struct Arena<I, T> {
    places: Vec<ArenaPlace<I, T>>,
    /// The next id of each place that is free.
    free: Vec<I>,
}

struct ArenaPlace<I, T> {
    /// None while it is free.
    id: Option<I>,
    record: T,
}

impl<I: Id, T> Arena<I, T> {
    pub(crate) fn new() -> Self {
        Self { places: Vec::new(), free: Vec::new() }
    }

    /// The id that `insert` will give next.
    #[inline]
    pub(crate) fn next_id(&self) -> I {
        self.free.last().copied().unwrap_or_else(|| I::new(self.places.len()))
    }

    #[inline(always)]
    pub(crate) fn insert(&mut self, record: T) -> I {
        self.insert_with(|| record)
    }

    /// As `insert`, but builds a large record where it is to lie. Copying it there would stall the
    /// processor, which cannot read at once what it has just written in smaller pieces.
    #[inline(always)]
    pub(crate) fn insert_with(&mut self, record: impl FnOnce() -> T) -> I {
        match self.free.pop() {
            Some(id) => {
                let place = &mut self.places[id.index()];
                place.id = Some(id);
                drop(std::mem::replace(&mut place.record, record()));
                id
            }
            None => {
                let id = I::new(self.places.len());
                self.places.push(ArenaPlace { id: Some(id), record: record() });
                id
            }
        }
    }

    /// None if it has been released.
    /// After 64 more uses of its place an id comes round, so events check tickets too.
    #[inline]
    pub(crate) fn get(&self, id: I) -> Option<&T> {
        let place = &self.places[id.index()];
        (place.id == Some(id)).then_some(&place.record)
    }

    #[inline]
    pub(crate) fn release(&mut self, id: I) {
        debug_assert!(self.get(id).is_some(), "a stale id");
        self.places[id.index()].id = None;
        self.free.push(id.successor());
    }

    pub(crate) fn len(&self) -> usize {
        self.places.len() - self.free.len()
    }

    /// The most records that there have been at once.
    pub(crate) fn peak(&self) -> usize {
        self.places.len()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (I, &T)> {
        self.places.iter().filter_map(|place| Some((place.id?, &place.record)))
    }
}

impl<I: Id, T> Index<I> for Arena<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        debug_assert!(self.get(id).is_some(), "a stale id");
        &self.places[id.index()].record
    }
}

impl<I: Id, T> IndexMut<I> for Arena<I, T> {
    #[inline]
    fn index_mut(&mut self, id: I) -> &mut T {
        debug_assert!(self.get(id).is_some(), "a stale id");
        &mut self.places[id.index()].record
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    define_id!(WordId);

    #[test]
    #[cfg_attr(debug_assertions, should_panic(expected = "a stale id"))]
    fn an_id_does_not_reach_the_next_record_in_its_place() {
        let mut words = Arena::<WordId, _>::new();
        let first = words.insert("first");
        words.release(first);
        let second = words.insert("second");
        assert_eq!(
            (second.index(), words.get(first), words.get(second)),
            (first.index(), None, Some(&"second"))
        );
        let _ = words[first];
    }
}
