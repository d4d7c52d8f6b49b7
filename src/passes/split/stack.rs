//! A stack of known greatest depth, for loops in which the processor cannot guess whether an item is pushed.

use std::ops::{Deref, DerefMut};

pub struct Stack<T> {
    /// One more than can be in use, so that there is always a place to write.
    places: Vec<T>,
    len: usize,
}

impl<T: Copy> Stack<T> {
    pub fn new(depth: usize, filler: T) -> Self {
        Self { places: vec![filler; depth + 1], len: 0 }
    }

    /// Takes no branch on `condition`.
    pub fn push_if(&mut self, condition: bool, item: T) {
        self.places[self.len] = item;
        self.len += usize::from(condition);
    }

    /// As [`Self::push_if`] for each item.
    pub fn extend_if(&mut self, items: &[T], mut condition: impl FnMut(T) -> bool) {
        let (places, mut len) = (&mut self.places[..], self.len);
        for &item in items {
            places[len] = item;
            len += usize::from(condition(item));
        }
        self.len = len;
    }

    pub fn pop(&mut self) -> Option<T> {
        self.len = self.len.checked_sub(1)?;
        Some(self.places[self.len])
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }
}

impl<T> Deref for Stack<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.places[..self.len]
    }
}

impl<T> DerefMut for Stack<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.places[..self.len]
    }
}
