//! Records behind typed ids, whose places are used again.

use std::ops::{Index, IndexMut};

pub(crate) trait Id: Copy {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

/// Declares an `Id`. It counts from 1 inside, so that an `Option` of it is no larger.
macro_rules! define_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) struct $name(std::num::NonZeroU32);

        impl $crate::engine::Id for $name {
            fn new(index: usize) -> Self {
                Self(std::num::NonZeroU32::new(index as u32 + 1).expect("the limits keep ids within 32 bits"))
            }

            fn index(self) -> usize {
                self.0.get() as usize - 1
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

/// A released record stays readable until its place is taken, so a record must itself say if it is alive.
pub(crate) struct Arena<I, T> {
    records: Vec<T>,
    released: Vec<I>,
}

impl<I: Id, T> Arena<I, T> {
    pub(crate) fn new() -> Self {
        Self { records: Vec::new(), released: Vec::new() }
    }

    /// The id that `insert` will give next.
    #[inline(always)]
    pub(crate) fn next_id(&self) -> I {
        self.released.last().copied().unwrap_or_else(|| I::new(self.records.len()))
    }

    #[inline(always)]
    pub(crate) fn insert(&mut self, record: T) -> I {
        self.insert_and_get(record).0
    }

    #[inline(always)]
    pub(crate) fn insert_and_get(&mut self, record: T) -> (I, &mut T) {
        match self.released.pop() {
            Some(id) => {
                let place = &mut self[id];
                *place = record;
                (id, place)
            }
            None => (I::new(self.records.len()), self.records.push_mut(record)),
        }
    }

    #[inline]
    pub(crate) fn release(&mut self, id: I) {
        self.released.push(id);
    }

    /// The records not released.
    pub(crate) fn len(&self) -> usize {
        self.records.len() - self.released.len()
    }

    /// The most records that there have been at once.
    pub(crate) fn peak(&self) -> usize {
        self.records.len()
    }

    /// Every record, the released ones too.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (I, &T)> {
        self.records.iter().enumerate().map(|(index, record)| (I::new(index), record))
    }
}

impl<I: Id, T> Index<I> for Arena<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        &self.records[id.index()]
    }
}

impl<I: Id, T> IndexMut<I> for Arena<I, T> {
    #[inline]
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.records[id.index()]
    }
}
