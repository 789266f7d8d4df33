//! A list of amounts with gaps, searchable for the first that is small enough.

const GAP: u64 = u64::MAX;

#[derive(Default)]
pub(super) struct Minima {
    /// The root is at 1, and `i` holds the lesser of `2i` and `2i + 1`.
    /// The second half are the amounts themselves.
    tree: Vec<u64>,
    len: usize,
    /// Each amount that is less than all before it, with its index; the last of them first. Only
    /// these can be found, and they are few, so a search stays in the processor's cache however
    /// long the list is.
    lows: Vec<(u64, usize)>,
}

impl Minima {
    #[inline]
    fn capacity(&self) -> usize {
        self.tree.len() / 2
    }

    /// Starts again with these, and with room for more.
    pub(super) fn refill(&mut self, amounts: impl ExactSizeIterator<Item = Option<u64>>) {
        self.len = amounts.len();
        let capacity = (self.len + 1).next_power_of_two().max(8);
        self.tree.clear();
        self.tree.resize(capacity, GAP);
        self.tree.extend(amounts.map(|amount| amount.unwrap_or(GAP)));
        self.tree.resize(2 * capacity, GAP);
        (1..capacity)
            .rev()
            .for_each(|at| self.tree[at] = self.tree[2 * at].min(self.tree[2 * at + 1]));
        self.lows.clear();
        self.find_lows(0);
    }

    fn amounts(&self) -> Vec<Option<u64>> {
        (0..self.len).map(|index| self.get(index)).collect()
    }

    pub(super) fn close_gaps(&mut self) {
        let mut amounts = self.amounts();
        amounts.retain(Option::is_some);
        self.refill(amounts.into_iter());
    }

    pub(super) fn push(&mut self, amount: u64) {
        if self.len == self.capacity() {
            self.refill(self.amounts().into_iter());
        }
        self.len += 1;
        self.set(self.len - 1, Some(amount));
    }

    #[inline]
    pub(super) fn get(&self, index: usize) -> Option<u64> {
        Some(self.tree[self.capacity() + index]).filter(|amount| *amount != GAP)
    }

    /// Fills a gap, or makes one.
    pub(super) fn set(&mut self, index: usize, amount: Option<u64>) {
        let mut at = self.capacity() + index;
        let mut least = amount.unwrap_or(GAP);
        while at > 0 && std::mem::replace(&mut self.tree[at], least) != least {
            least = least.min(self.tree[at ^ 1]);
            at /= 2;
        }
        // The lows before `index` stand, and so do those after it that are less than its amount.
        let later = self.lows.partition_point(|low| low.1 > index);
        let is_low = self.lows.get(later).is_some_and(|low| low.1 == index);
        match amount {
            None if is_low => {
                self.lows.remove(later);
                self.find_lows(later);
            }
            Some(amount) if self.lows.get(later).is_none_or(|earlier| amount < earlier.0) => {
                let kept = self.lows[..later].partition_point(|low| low.0 < amount);
                self.lows.splice(kept..later, [(amount, index)]);
            }
            _ => {}
        }
    }

    /// Adds the lows that are missing at this place among them.
    fn find_lows(&mut self, place: usize) {
        let next_low = place.checked_sub(1).map(|later| self.lows[later].1);
        while let Some(most) = self.lows.get(place).map_or(GAP, |earlier| earlier.0).checked_sub(1)
            && let Some(index) = self.descend_to(most).filter(|index| Some(*index) != next_low)
        {
            self.lows.insert(place, (self.tree[self.capacity() + index], index));
        }
    }

    /// The index of the first amount that is at most `most`.
    #[inline]
    pub(super) fn first_within(&self, most: u64) -> Option<usize> {
        self.lows.first().filter(|least| least.0 <= most)?;
        Some(self.lows[self.lows.partition_point(|low| low.0 <= most) - 1].1)
    }

    /// The same, by the tree.
    fn descend_to(&self, most: u64) -> Option<usize> {
        if self.tree[1] > most {
            return None;
        }
        let mut at = 1;
        // Adding the comparison takes no branch, and which way it goes cannot be foreseen.
        while let Some(earlier) = self.tree.get(2 * at) {
            at = 2 * at + usize::from(*earlier > most);
        }
        Some(at - self.capacity())
    }
}
