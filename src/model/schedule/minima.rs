//! What the entries of a list need, searchable for the first that needs little enough.

use super::line::LineEntry;

/// The amount of an entry that has left.
const GAP: u64 = u64::MAX;
/// So many amounts fill one line of the processor's cache.
const FAN: usize = 8;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct MinimaBlock([u64; FAN]);

impl MinimaBlock {
    const EMPTY: Self = Self([GAP; FAN]);

    #[inline]
    fn least(&self) -> u64 {
        self.0.iter().copied().fold(GAP, u64::min)
    }

    /// How many amounts come before the first that is below `bound`.
    /// Where that is cannot be foreseen, so it is counted with no branch.
    #[inline]
    fn before_first_below(&self, bound: u64) -> usize {
        let below = self.0.iter().rev().fold(1, |bits: u32, it| 2 * bits + u32::from(*it < bound));
        below.trailing_zeros() as usize
    }
}

#[derive(Default)]
pub(super) struct Minima {
    /// The first level has the amounts themselves. Each of the others has the least of each block of
    /// the one before, and the last is a single block.
    levels: Vec<Vec<MinimaBlock>>,
    /// Each entry that needs less than all before it; the last of them first. Only these can be
    /// found, and they are few, so a search stays in the processor's cache however long the list is.
    lows: Vec<LineEntry>,
    /// Kept only to use its memory again.
    found: Vec<LineEntry>,
}

impl Minima {
    pub(super) fn clear(&mut self) {
        self.levels.truncate(1);
        self.levels.iter_mut().for_each(Vec::clear);
        self.lows.clear();
    }

    #[inline]
    pub(super) fn get(&self, index: usize) -> Option<u64> {
        Some(self.levels.first()?.get(index / FAN)?.0[index % FAN]).filter(|amount| *amount != GAP)
    }

    /// Fills a gap, or adds to the end.
    pub(super) fn insert(&mut self, entry: LineEntry) {
        let mut at = entry.index as usize;
        while self.levels.first().is_none_or(|amounts| at >= amounts.len() * FAN) {
            self.grow();
        }
        for level in &mut self.levels {
            let least = &mut level[at / FAN].0[at % FAN];
            if *least <= entry.need {
                break;
            }
            *least = entry.need;
            at /= FAN;
        }
        // The lows before it stand, and so do those after it that need less.
        let later = self.lows.iter().take_while(|low| low.index > entry.index).count();
        if self.lows.get(later).is_none_or(|earlier| entry.need < earlier.need) {
            let kept = self.lows[..later].partition_point(|low| low.need < entry.need);
            self.lows.drain(kept..later);
            self.lows.insert(kept, entry);
        }
    }

    /// Makes room for one more block of amounts.
    fn grow(&mut self) {
        let mut blocks = self.levels.first().map_or(0, Vec::len) + 1;
        for height in 0.. {
            if height == self.levels.len() {
                let mut top = MinimaBlock::EMPTY;
                top.0[0] = self.levels.last().map_or(GAP, |below| below[0].least());
                self.levels.push(vec![top]);
            }
            self.levels[height].resize(blocks, MinimaBlock::EMPTY);
            if blocks == 1 {
                break;
            }
            blocks = blocks.div_ceil(FAN);
        }
    }

    /// Makes a gap. `entry` gives the entry that has an index and a need.
    #[inline]
    pub(super) fn remove(&mut self, index: usize, entry: impl Fn(usize, u64) -> LineEntry) {
        let mut at = index;
        let mut least = GAP;
        for level in &mut self.levels {
            let block = &mut level[at / FAN];
            block.0[at % FAN] = least;
            least = block.least();
            at /= FAN;
        }
        let place = self.lows.partition_point(|low| low.index as usize > index);
        if self.lows.get(place).is_none_or(|low| low.index as usize != index) {
            return;
        }
        // Those that it hid lie before the next low.
        let next_low = place.checked_sub(1).map(|later| self.lows[later].index as usize);
        let mut bound = self.lows.get(place + 1).map_or(GAP, |earlier| earlier.need);
        while least < bound
            && let (index, need) = self.first_below(bound)
            && Some(index) != next_low
        {
            self.found.push(entry(index, need));
            bound = need;
        }
        match self.found[..] {
            [] => _ = self.lows.remove(place),
            [only] => self.lows[place] = only,
            _ => _ = self.lows.splice(place..=place, self.found.iter().rev().copied()),
        }
        self.found.clear();
    }

    /// The index and the amount of the first that is below `bound`, of which there must be one.
    #[inline]
    fn first_below(&self, bound: u64) -> (usize, u64) {
        self.levels.iter().rev().fold((0, GAP), |(at, _), level| {
            let before = level[at].before_first_below(bound);
            (at * FAN + before, level[at].0[before % FAN])
        })
    }

    /// The first entry that needs no more than `most`.
    #[inline]
    pub(super) fn first_within(&self, most: u64) -> Option<LineEntry> {
        self.lows.first().filter(|least| least.need <= most)?;
        Some(self.lows[self.lows.partition_point(|low| low.need <= most) - 1])
    }
}
