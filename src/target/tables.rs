//! The flat containers that target tables are kept in.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::PhysReg;

/// Many short lists in one allocation.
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
    /// From names with a space between each two.
    pub fn new(joined: String) -> Self {
        Self::starting_at(0, joined)
    }

    /// The names before `first` are placeholders, which cannot be looked up.
    pub fn starting_at(first: usize, joined: String) -> Self {
        let list = split_names(joined);
        let numbers = list.iter().copied().zip(0..).skip(first).collect();
        Self { list, numbers }
    }

    pub fn find<Id: cranelift_entity::EntityRef>(&self, name: &str) -> Option<Id> {
        self.numbers.get(name).map(|&n| Id::new(n as usize))
    }
}

#[inline]
pub(super) fn has_bit(words: &[u32], bit: usize) -> bool {
    words.get(bit / 32).is_some_and(|word| word >> (bit % 32) & 1 != 0)
}

pub(super) fn split_names(joined: String) -> Vec<&'static str> {
    let text: &'static str = joined.leak();
    let ends = memchr::memchr_iter(b' ', text.as_bytes()).chain([text.len()]);
    let mut start = 0;
    ends.map(|end| &text[std::mem::replace(&mut start, end + 1)..end]).collect()
}

/// A list of registers, as the first and last of each ascending run.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Runs(Vec<(u16, u16)>);

impl Runs {
    pub fn iter(&self) -> impl Iterator<Item = PhysReg> {
        self.0.iter().flat_map(|&(first, last)| first..=last).map(PhysReg)
    }

    pub fn all_below(&self, count: usize) -> bool {
        self.0.iter().all(|&(_, last)| usize::from(last) < count)
    }
}
