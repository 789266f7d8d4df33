//! A set of small numbers that finds its next member quickly.

/// A bit per number, and above those a bit per word that is not empty.
#[derive(Clone, Debug, Default)]
pub(crate) struct BitSet {
    words: Vec<u64>,
    summary: Vec<u64>,
}

impl BitSet {
    #[inline(always)]
    pub(crate) fn insert(&mut self, number: usize) {
        let word = number / 64;
        if word >= self.words.len() {
            self.grow(word);
        }
        self.words[word] |= 1 << (number % 64);
        self.summary[word / 64] |= 1 << (word % 64);
    }

    #[cold]
    fn grow(&mut self, word: usize) {
        self.words.resize(word + 1, 0);
        self.summary.resize(word / 64 + 1, 0);
    }

    /// Removes a member.
    #[inline(always)]
    pub(crate) fn remove(&mut self, number: usize) {
        let word = number / 64;
        self.words[word] &= !(1 << (number % 64));
        self.summary[word / 64] &= !(u64::from(self.words[word] == 0) << (word % 64));
    }

    #[inline(always)]
    pub(crate) fn first(&self) -> Option<usize> {
        let group = self.summary.iter().position(|bits| *bits != 0)?;
        Some(self.first_in_word(group * 64 + self.summary[group].trailing_zeros() as usize))
    }

    #[inline(always)]
    pub(crate) fn last(&self) -> Option<usize> {
        let group = self.summary.iter().rposition(|bits| *bits != 0)?;
        let word = group * 64 + self.summary[group].ilog2() as usize;
        Some(word * 64 + self.words[word].ilog2() as usize)
    }

    /// The least member that is at least `from`.
    #[inline(always)]
    pub(crate) fn next(&self, from: usize) -> Option<usize> {
        let rest = self.words.get(from / 64)? >> (from % 64);
        if rest != 0 {
            return Some(from + rest.trailing_zeros() as usize);
        }
        let word = from / 64 + 1;
        let rest = self.summary.get(word / 64)? >> (word % 64);
        if rest != 0 {
            return Some(self.first_in_word(word + rest.trailing_zeros() as usize));
        }
        let group = (word / 64 + 1..self.summary.len()).find(|group| self.summary[*group] != 0)?;
        Some(self.first_in_word(group * 64 + self.summary[group].trailing_zeros() as usize))
    }

    /// The members that are at least `from`, rising.
    pub(crate) fn iter_from(&self, from: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.next(from), |number| self.next(number + 1))
    }

    #[inline(always)]
    fn first_in_word(&self, word: usize) -> usize {
        word * 64 + self.words[word].trailing_zeros() as usize
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::engine::{Key, Purpose};

    #[test]
    fn agrees_with_an_ordered_set() {
        let (mut bits, mut peer) = (BitSet::default(), BTreeSet::new());
        for step in 0..20_000_u64 {
            let number = Key::new(1).with(step).below(Purpose::new("number"), 20_000);
            match peer.range(number..).next().copied() {
                Some(member) if peer.len() > 8 => {
                    peer.remove(&member);
                    bits.remove(member);
                }
                _ => {
                    peer.insert(number);
                    bits.insert(number);
                }
            }
            assert_eq!((bits.first(), bits.last()), (peer.first().copied(), peer.last().copied()));
            assert!(bits.iter_from(number).eq(peer.range(number..).copied()));
        }
    }
}
