//! A growing table whose newest entries can be hidden, so that creating one can be undone.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use cranelift_entity::EntityRef;

/// Hidden entries stay readable by id, because events later than the cursor still name them.
#[derive(Clone, Debug)]
pub struct Arena<K, V> {
    items: Vec<V>,
    visible: usize,
    key: PhantomData<K>,
}

impl<K, V> Default for Arena<K, V> {
    fn default() -> Self {
        Self { items: Vec::new(), visible: 0, key: PhantomData }
    }
}

impl<K: EntityRef, V> Arena<K, V> {
    /// Adds an entry after the visible ones, dropping any that were hidden.
    pub fn push(&mut self, item: V) -> K {
        self.items.truncate(self.visible);
        self.items.push(item);
        self.visible += 1;
        K::new(self.visible - 1)
    }

    pub fn len(&self) -> usize {
        self.visible
    }

    pub fn is_empty(&self) -> bool {
        self.visible == 0
    }

    /// Whether the entry exists now.
    pub fn contains(&self, key: K) -> bool {
        key.index() < self.visible
    }

    /// The entry, visible or hidden.
    pub fn get(&self, key: K) -> Option<&V> {
        self.items.get(key.index())
    }

    pub fn keys(&self) -> impl DoubleEndedIterator<Item = K> + ExactSizeIterator + use<K, V> {
        (0..self.visible).map(K::new)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (K, &V)> + ExactSizeIterator {
        self.keys().zip(&self.items[..self.visible])
    }

    /// Hides the newest entry, or shows it again.
    pub fn toggle(&mut self, key: K) {
        self.visible = key.index() + usize::from(!self.contains(key));
    }
}

impl<K: EntityRef, V> Index<K> for Arena<K, V> {
    type Output = V;

    fn index(&self, key: K) -> &V {
        &self.items[key.index()]
    }
}

impl<K: EntityRef, V> IndexMut<K> for Arena<K, V> {
    fn index_mut(&mut self, key: K) -> &mut V {
        &mut self.items[key.index()]
    }
}
