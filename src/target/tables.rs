//! The flat containers that target tables are kept in.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// Many short lists in one allocation.
#[derive(Serialize, Deserialize)]
pub(super) struct Lists<T> {
    ends: Vec<u32>,
    items: Vec<T>,
}

impl<T> Lists<T> {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn get(&self, list: usize) -> &[T] {
        let start = list.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.items[start as usize..self.ends[list] as usize]
    }
}

impl<T, List: IntoIterator<Item = T>> FromIterator<List> for Lists<T> {
    fn from_iter<I: IntoIterator<Item = List>>(lists: I) -> Self {
        let (mut ends, mut items) = (Vec::new(), Vec::new());
        for list in lists {
            items.extend(list);
            ends.push(items.len() as u32);
        }
        Self { ends, items }
    }
}

/// Names by number and numbers by name.
pub(super) struct Names {
    pub list: Vec<&'static str>,
    numbers: FxHashMap<&'static str, u32>,
}

impl Names {
    pub fn find<Id: cranelift_entity::EntityRef>(&self, name: &str) -> Option<Id> {
        self.numbers.get(name).map(|&n| Id::new(n as usize))
    }
}

#[inline]
pub(super) fn has_bit(words: &[u32], bit: usize) -> bool {
    words.get(bit / 32).is_some_and(|word| word >> (bit % 32) & 1 != 0)
}
