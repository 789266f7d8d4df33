//! The events that the wheel cannot take, in order.

use std::collections::{BinaryHeap, VecDeque};

use super::queue::Due;

/// Most come in order, as when a thousand nodes are ordered at one instant, and those need no heap.
pub(super) struct Overflow<E> {
    in_order: VecDeque<Due<E>>,
    others: BinaryHeap<Due<E>>,
}

impl<E: Copy> Overflow<E> {
    pub(super) fn new() -> Self {
        Self { in_order: VecDeque::new(), others: BinaryHeap::new() }
    }

    pub(super) fn len(&self) -> usize {
        self.in_order.len() + self.others.len()
    }

    pub(super) fn push(&mut self, due: Due<E>) {
        // One far off must not keep out all that are nearer.
        if let Some(far) = self.in_order.pop_back_if(|last| last.order() > due.order()) {
            self.others.push(far);
        }
        match self.in_order.back() {
            Some(last) if last.order() > due.order() => self.others.push(due),
            _ => self.in_order.push_back(due),
        }
    }

    #[inline]
    fn is_first_in_order(&self) -> bool {
        self.in_order.front().is_some_and(|first| {
            self.others.peek().is_none_or(|other| first.order() < other.order())
        })
    }

    #[inline]
    pub(super) fn peek(&self) -> Option<&Due<E>> {
        if self.is_first_in_order() { self.in_order.front() } else { self.others.peek() }
    }

    pub(super) fn pop(&mut self) -> Option<Due<E>> {
        if self.is_first_in_order() { self.in_order.pop_front() } else { self.others.pop() }
    }

    /// In no stated order.
    pub(super) fn iter(&self) -> impl Iterator<Item = &Due<E>> {
        self.in_order.iter().chain(&self.others)
    }

    /// All of them, in no stated order.
    pub(super) fn take(&mut self) -> impl Iterator<Item = Due<E>> + use<E> {
        std::mem::take(&mut self.in_order).into_iter().chain(std::mem::take(&mut self.others))
    }
}
