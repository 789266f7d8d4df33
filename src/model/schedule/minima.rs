//! A list of amounts with gaps, searchable for the first that is small enough.

/// So many amounts fill a line of the processor's cache.
const FAN: usize = 8;
const GAP: u64 = u64::MAX;

/// The amounts, then the least of each eight of them, and so on up to a level of one block.
#[derive(Default)]
pub(super) struct Minima {
    levels: Vec<Vec<[u64; FAN]>>,
    len: usize,
    least: u64,
}

fn least_of(block: &[u64; FAN]) -> u64 {
    block.iter().copied().fold(GAP, u64::min)
}

impl Minima {
    /// Starts again with these.
    pub(super) fn refill(&mut self, amounts: impl Iterator<Item = Option<u64>>) {
        self.levels.truncate(1);
        self.levels.iter_mut().for_each(Vec::clear);
        self.len = 0;
        self.least = GAP;
        amounts.for_each(|amount| self.push(amount.unwrap_or(GAP)));
    }

    pub(super) fn close_gaps(&mut self) {
        let amounts = std::mem::take(&mut self.levels[0]);
        self.refill(amounts.as_flattened().iter().copied().filter(|amount| *amount != GAP).map(Some));
    }

    pub(super) fn push(&mut self, amount: u64) {
        let mut index = self.len;
        if index == FAN.pow(self.levels.len() as u32) || self.levels.is_empty() {
            self.levels.push(vec![std::array::from_fn(|place| if place == 0 { self.least } else { GAP })]);
        }
        self.len += 1;
        self.least = self.least.min(amount);
        for level in &mut self.levels {
            if level.len() == index / FAN {
                level.push([GAP; FAN]);
            }
            let least = &mut level[index / FAN][index % FAN];
            *least = amount.min(*least);
            index /= FAN;
        }
    }

    #[inline]
    pub(super) fn get(&self, index: usize) -> Option<u64> {
        Some(self.levels[0][index / FAN][index % FAN]).filter(|amount| *amount != GAP)
    }

    pub(super) fn set(&mut self, mut index: usize, amount: Option<u64>) {
        let mut least = amount.unwrap_or(GAP);
        for level in &mut self.levels {
            let block = &mut level[index / FAN];
            if std::mem::replace(&mut block[index % FAN], least) == least {
                return;
            }
            least = least_of(block);
            index /= FAN;
        }
        self.least = least;
    }

    /// The index of the first amount that is at most `most`.
    #[inline]
    pub(super) fn first_within(&self, most: u64) -> Option<usize> {
        let most = most.min(GAP - 1);
        // Counting bits takes no branch, and which of eight it is cannot be foreseen.
        let first_in = |block: &[u64; FAN]| {
            let within =
                block.iter().enumerate().fold(0_u32, |bits, (place, it)| bits | u32::from(*it <= most) << place);
            within.trailing_zeros() as usize
        };
        (self.least <= most)
            .then(|| self.levels.iter().rev().fold(0, |index, level| index * FAN + first_in(&level[index])))
    }
}
