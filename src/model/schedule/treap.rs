//! Waiting tasks in order of place, searchable for the first that needs no more than some amount.

use super::line::LineEntry;
use crate::engine::{Arena, Key, define_id};

define_id!(BranchId);
type TreapLink = Option<BranchId>;

struct Branch {
    entry: LineEntry,
    /// Heavier branches sit higher. Weights that look random keep the tree shallow.
    weight: u32,
    least_need: u64,
    earlier: TreapLink,
    later: TreapLink,
}

pub(super) struct Treap {
    branches: Arena<BranchId, Branch>,
    root: TreapLink,
}

impl Treap {
    pub(super) fn new() -> Self {
        Self { branches: Arena::new(), root: None }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.root.is_none()
    }

    pub(super) fn insert(&mut self, entry: LineEntry) {
        let weight = Key::new(entry.place).bits() as u32;
        let new = self.branches.insert(Branch {
            entry,
            weight,
            least_need: entry.need,
            earlier: None,
            later: None,
        });
        let (earlier, later) = self.split(self.root, entry.place);
        let earlier = self.join(earlier, Some(new));
        self.root = self.join(earlier, later);
    }

    pub(super) fn remove(&mut self, place: u64) {
        self.root = self.without(self.root, place);
    }

    pub(super) fn first_within(&self, most: u64) -> Option<LineEntry> {
        let has_one = |link: TreapLink| link.filter(|id| self.branches[*id].least_need <= most);
        let mut branch = &self.branches[has_one(self.root)?];
        loop {
            branch = match has_one(branch.earlier) {
                Some(earlier) => &self.branches[earlier],
                None if branch.entry.need <= most => return Some(branch.entry),
                None => &self.branches[branch.later?],
            };
        }
    }

    /// The entries, in no stated order.
    pub(super) fn entries(&self) -> impl Iterator<Item = LineEntry> {
        let mut unvisited: Vec<BranchId> = self.root.into_iter().collect();
        std::iter::from_fn(move || {
            let branch = &self.branches[unvisited.pop()?];
            unvisited.extend(branch.earlier.into_iter().chain(branch.later));
            Some(branch.entry)
        })
    }

    fn without(&mut self, link: TreapLink, place: u64) -> TreapLink {
        let id = link?;
        let Branch { entry, earlier, later, .. } = self.branches[id];
        let (earlier, later) = match place.cmp(&entry.place) {
            std::cmp::Ordering::Less => (self.without(earlier, place), later),
            std::cmp::Ordering::Greater => (earlier, self.without(later, place)),
            std::cmp::Ordering::Equal => {
                self.branches.release(id);
                return self.join(earlier, later);
            }
        };
        self.attach(id, earlier, later)
    }

    /// The entries before `place`, and the rest.
    fn split(&mut self, link: TreapLink, place: u64) -> (TreapLink, TreapLink) {
        let Some(id) = link else { return (None, None) };
        let Branch { entry, earlier, later, .. } = self.branches[id];
        if entry.place < place {
            let (middle, rest) = self.split(later, place);
            (self.attach(id, earlier, middle), rest)
        } else {
            let (before, middle) = self.split(earlier, place);
            (before, self.attach(id, middle, later))
        }
    }

    fn join(&mut self, first: TreapLink, second: TreapLink) -> TreapLink {
        let (Some(a), Some(b)) = (first, second) else { return first.or(second) };
        if self.branches[a].weight >= self.branches[b].weight {
            let later = self.join(self.branches[a].later, second);
            self.attach(a, self.branches[a].earlier, later)
        } else {
            let earlier = self.join(first, self.branches[b].earlier);
            self.attach(b, earlier, self.branches[b].later)
        }
    }

    fn attach(&mut self, id: BranchId, earlier: TreapLink, later: TreapLink) -> TreapLink {
        let least = |link: TreapLink| link.map_or(u64::MAX, |id| self.branches[id].least_need);
        let least_below = least(earlier).min(least(later));
        let branch = &mut self.branches[id];
        branch.earlier = earlier;
        branch.later = later;
        branch.least_need = least_below.min(branch.entry.need);
        Some(id)
    }
}
