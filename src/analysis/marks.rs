//! A dense map that is emptied in constant time, for scratch state about a few blocks of a large function.

use cranelift_entity::{EntityRef, SecondaryMap};

#[derive(Clone, Debug)]
pub struct Marks<K: EntityRef, V: Copy + Default = ()> {
    /// An entry counts only if it was made in the current round.
    entries: SecondaryMap<K, (u32, V)>,
    round: u32,
}

impl<K: EntityRef, V: Copy + Default> Default for Marks<K, V> {
    fn default() -> Self {
        Self { entries: SecondaryMap::new(), round: 1 }
    }
}

impl<K: EntityRef, V: Copy + Default> Marks<K, V> {
    pub fn clear(&mut self) {
        self.round += 1;
    }

    pub fn get(&self, key: K) -> Option<V> {
        let (round, value) = self.entries[key];
        (round == self.round).then_some(value)
    }

    pub fn contains(&self, key: K) -> bool {
        self.entries[key].0 == self.round
    }

    pub fn set(&mut self, key: K, value: V) {
        self.entries[key] = (self.round, value);
    }
}

impl<K: EntityRef> Marks<K> {
    /// Returns whether the key is new.
    pub fn insert(&mut self, key: K) -> bool {
        std::mem::replace(&mut self.entries[key].0, self.round) != self.round
    }
}
