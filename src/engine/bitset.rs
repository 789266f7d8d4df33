//! A set of small numbers that finds its next member quickly.

use super::grown_to;

/// A bit per number, and above those a bit per word that is not empty.
#[derive(Clone, Debug, Default)]
pub(crate) struct BitSet {
    words: Vec<u64>,
    /// The bits for the first 64 words, which are all that most sets have, and for the rest.
    /// `far[0]` stays empty.
    near: u64,
    far: Vec<u64>,
}

impl BitSet {
    #[inline(always)]
    pub(crate) fn insert(&mut self, number: usize) {
        let word = number / 64;
        *grown_to(&mut self.words, word) |= 1 << (number % 64);
        if word < 64 {
            self.near |= 1 << word
        } else {
            *grown_to(&mut self.far, word / 64) |= 1 << (word % 64)
        }
    }

    /// Removes a member.
    #[inline(always)]
    pub(crate) fn remove(&mut self, number: usize) {
        let word = number / 64;
        self.words[word] &= !(1 << (number % 64));
        let emptied = u64::from(self.words[word] == 0) << (word % 64);
        if word < 64 { self.near ^= emptied } else { self.far[word / 64] ^= emptied }
    }

    #[inline(always)]
    pub(crate) fn first(&self) -> Option<usize> {
        if self.near == 0 {
            self.first_from_group(1)
        } else {
            Some(self.first_in_word(self.near.trailing_zeros() as usize))
        }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.near == 0 && self.far.iter().all(|bits| *bits == 0)
    }

    /// The least member that is at least `from`.
    #[inline(always)]
    pub(crate) fn next(&self, from: usize) -> Option<usize> {
        let rest = self.words.get(from / 64)? >> (from % 64);
        if rest != 0 {
            return Some(from + rest.trailing_zeros() as usize);
        }
        let word = from / 64 + 1;
        let group = if word < 64 { self.near } else { *self.far.get(word / 64)? };
        let rest = group >> (word % 64);
        if rest != 0 {
            return Some(self.first_in_word(word + rest.trailing_zeros() as usize));
        }
        self.first_from_group(word / 64 + 1)
    }

    fn first_from_group(&self, from: usize) -> Option<usize> {
        let group = (from..self.far.len()).find(|group| self.far[*group] != 0)?;
        Some(self.first_in_word(group * 64 + self.far[group].trailing_zeros() as usize))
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
        let mut bits = BitSet::default();
        let mut peer = BTreeSet::new();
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
            assert_eq!(bits.is_empty(), peer.is_empty());
            assert_eq!(bits.first(), peer.first().copied());
            assert_eq!(bits.next(number), peer.range(number..).next().copied());
        }
    }
}
